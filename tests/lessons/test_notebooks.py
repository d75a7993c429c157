"""After a change to the lessons or to their numbers: python -m notebooks.build"""

import html
import re

import nbformat
import pytest
from IPython.utils.capture import capture_output
from ipywidgets import Widget
from matplotlib import pyplot

from ascend_nb.lessons import Course, Exercise
from notebooks import build
from tests.reference import shared

ALL = [(name, lang) for name in build.NAMES for lang in ("en", "zh")]
NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?")
KINDS = ("text/markdown", "text/html", "text/plain")


def stored(name, lang):
    return nbformat.read(build.path_of(name, lang), as_version=4)


def code(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def prose(notebook):
    return [cell.source for cell in notebook.cells if cell.cell_type == "markdown"]


def text_of(bundle):
    text = next((bundle[kind] for kind in KINDS if kind in bundle), "")
    return html.unescape(re.sub(r"(?s)<style.*?</style>|<[^>]+>", " ", text))


def stored_text(cell):
    return " ".join(each.get("text") or text_of(each.data) for each in cell.outputs)


def numbers(text):
    return [float(each) for each in NUMBER.findall(text)]


def run(shell, source):
    """A cell's text, as the build would store it. None for an explorer."""
    with capture_output() as captured:
        result = shell.run_cell(source, store_history=True)
    result.raise_error()
    pyplot.close("all")
    printed = re.split(r"Out\[\d+\]", captured.stdout)[0]
    if isinstance(result.result, Widget):
        assert getattr(result.result, "error", None) is None
        return None
    if result.result is None or isinstance(result.result, Exercise):
        return " ".join([printed, *(text_of(each.data) for each in captured.outputs[:1])])
    return f"{printed} {text_of(shell.display_formatter.format(result.result)[0])}"


@pytest.fixture
def kernel(shell):
    pyplot.switch_backend("agg")
    shell.display_formatter.active_types = shell.display_formatter.format_types
    return shell


@pytest.mark.parametrize(("name", "lang"), ALL)
def test_a_notebook_is_made_from_its_source_and_reads_without_a_kernel(name, lang):
    notebook, file = stored(name, lang), build.path_of(name, lang)
    nbformat.validate(notebook)
    fresh = build.unexecuted(name, lang)
    assert [cell.source for cell in notebook.cells] == [cell.source for cell in fresh.cells]
    assert notebook.metadata == fresh.metadata
    assert file.stat().st_size < 300 * 1024
    shown = [cell for cell in code(notebook)[1:] if build.is_stored(notebook, cell)]
    assert all(cell.outputs for cell in shown)
    for output in (output for cell in shown for output in cell.outputs):
        assert output.get("name") == "stdout" or {*output.data} <= {*KINDS, "image/png"}
        assert not re.search(
            r"<(svg|script)|/(tmp|home|root)/", str(output.get("data", {}).get("text/html"))
        )
    for link in re.findall(r"\]\((.*?)\)", " ".join(prose(notebook))):
        assert (file.parent / link).is_file()


@pytest.mark.parametrize("name", build.NAMES)
def test_the_languages_share_their_code_and_their_figures(name):
    english, chinese = stored(name, "en"), stored(name, "zh")
    assert [c.source for c in code(english)[1:]] == [c.source for c in code(chinese)[1:]]
    assert len(prose(english)) == len(prose(chinese))
    bold = [re.findall(r"\*\*([\d.]+)\*\*", " ".join(prose(each))) for each in (english, chinese)]
    assert bold[0] == bold[1]
    outputs = numbers(" ".join(map(stored_text, code(english))))
    for figure in bold[0]:
        digits = len(figure.partition(".")[2])
        scaled = {round(each * scale, digits) for each in outputs for scale in (1, 100, 1e-3)}
        assert float(figure) in scaled


@pytest.mark.parametrize("name", build.NAMES)
def test_the_stored_outputs_are_todays(kernel, name):
    notebook, explorers = stored(name, "en"), 0
    for cell in code(notebook):
        text = run(kernel, cell.source)
        if text is None:
            explorers += build.is_stored(notebook, cell)
        elif build.is_stored(notebook, cell):
            assert numbers(text) == pytest.approx(numbers(stored_text(cell)), 1e-3), cell.source
    assert explorers
    assert code(notebook)[-1].source.startswith(("path = anb.sample(", "%%ascend_c"))


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_each_exercise_stands_in_one_lesson_with_todays_task(lang):
    course, found = Course(lang=lang), []
    for cell in (cell for name in build.NAMES for cell in code(stored(name, lang))):
        if match := re.fullmatch(r'course\["(.*)"\]', cell.source):
            found.append(match[1])
            assert cell.outputs[0].data["text/markdown"].endswith(course[match[1]].task)
            assert "image/png" in cell.outputs[1].data
    assert found == list(course)


@pytest.mark.parametrize("dump", ["raw/910b-spmm-l2", "exports/pt-train-level2-rank2"])
def test_the_last_cells_take_a_real_profile(kernel, dump):
    path = shared(f"profile/real/{dump}")
    run(kernel, "import ascend_nb as anb\nfrom ascend_nb.chips import Tile\nsheet = 'COUNT()'")
    cells = [code(stored(name, "en"))[-1].source for name in build.NAMES]
    cells = [cell for cell in cells if "anb.sample()" in cell]
    assert len(cells) == 7
    for cell in cells:
        assert "synthetic" not in (run(kernel, cell.replace("anb.sample()", repr(str(path)))) or "")

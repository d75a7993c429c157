"""Make the notebooks of both languages from source/, and store their outputs.

python -m notebooks.build [NAME ...] [--keep-pictures]

A source is a series of cells, each under a line "::: KIND". The kinds are en and zh (prose), code,
setup, contents, and "exercise NAME". GitHub runs no widget and drops style sheets, so an explorer
is stored as a screenshot from JupyterLab. That needs Chromium on PATH, and the dev extra.
"""

import argparse
import base64
import io
import re
import shutil
import tempfile
import tomllib
from itertools import product
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from PIL import Image, ImageOps

from ascend_nb.lessons import Course
from ascend_nb.lessons.api import FOLDERS
from notebooks.run import execute

HERE = Path(__file__).parent
LESSONS = sorted(file.stem for file in HERE.glob("source/[0-9]*.md"))
NAMES = ["tour", *LESSONS]
WORDS = tomllib.loads((HERE / "source/words.toml").read_text(encoding="utf-8"))
WIDGET = "application/vnd.jupyter.widget-view+json"
SETUP = """\
%load_ext ascend_nb
import ascend_nb as anb

anb.set_language("{0}")
course = anb.lessons.Course(seed=0, lang="{0}")"""
METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
WINDOW_PX, TALLEST_PX, COLOURS = 1060, 1150, 48


def path_of(name, lang):
    return HERE / FOLDERS[lang] / f"{name}.ipynb"


def blocks(name):
    """Each block's kind, argument and text."""
    text = (HERE / "source" / f"{name}.md").read_text(encoding="utf-8")
    parts = re.split(r"^::: (\w+) ?(.*)\n", text, flags=re.MULTILINE)[1:]
    return list(zip(parts[::3], parts[1::3], map(str.strip, parts[2::3]), strict=True))


def heading(name, lang):
    """A lesson's title and its question."""
    title, question, *_ = next(text for kind, _, text in blocks(name) if kind == lang).split("\n\n")
    return title.removeprefix("# "), question.strip("*")


def contents(lang):
    rows = ["| [{1}]({0}.ipynb) | {2} |".format(name, *heading(name, lang)) for name in LESSONS]
    return "\n".join([WORDS[lang]["contents"], *rows])


def links(name, lang):
    words = WORDS[lang]
    found = [words["other_language"].format(name=name), *[words["tour"]] * (name != "tour")]
    for following in NAMES[NAMES.index(name) + 1 :][:1]:
        found.append(words["next"].format(name=following, title=heading(following, lang)[0]))
    return " · ".join(found)


def unexecuted(name, lang):
    cells = []
    for kind, argument, text in blocks(name):
        if kind == lang:
            cells.append(new_markdown_cell(text))
        elif kind == "contents":
            cells.append(new_markdown_cell(contents(lang)))
        elif kind == "exercise":
            cells += map(new_code_cell, [f'course["{argument}"]', Course()[argument].blank])
        elif kind not in FOLDERS:
            cells.append(new_code_cell({"code": text, "setup": SETUP.format(lang)}[kind]))
    cells[0].source = cells[0].source.replace("\n\n", f"\n\n{links(name, lang)}\n\n", 1)
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    return new_notebook(cells=cells, metadata=METADATA)


def executed(name, lang):
    notebook = unexecuted(name, lang)
    with tempfile.TemporaryDirectory() as scratch:
        execute(notebook, Path(scratch))
    notebook.metadata = nbformat.from_dict(METADATA)
    return notebook


def is_stored(notebook, cell):
    """The last cell is for the reader's own dump, and a blank has nothing to show."""
    is_blank = cell.source.startswith("course[") and ".check(" in cell.source
    return cell.cell_type == "code" and cell is not notebook.cells[-1] and not is_blank


def is_explorer(cell):
    return any(WIDGET in output.get("data", {}) for output in cell.get("outputs", []))


def framed(picture):
    """A tall explorer fades out at the bottom."""
    if picture.height > TALLEST_PX:
        picture = picture.crop((0, 0, picture.width, TALLEST_PX))
        fade = Image.linear_gradient("L").resize((picture.width, 80))
        picture.paste("white", (0, TALLEST_PX - fade.height), fade)
    return ImageOps.expand(ImageOps.expand(picture, 10, "white"), 1, "silver")


def small(png, finish=lambda picture: picture):
    picture, file = finish(Image.open(io.BytesIO(png)).convert("RGB")), io.BytesIO()
    picture.quantize(COLOURS, Image.Quantize.FASTOCTREE).save(file, "png", optimize=True)
    return base64.b64encode(file.getvalue()).decode()


def screenshots(notebooks):
    """For each notebook's name and cell's source, the explorer as JupyterLab shows it."""
    from tests.browser.lab import CHROMIUM_NAMES, KERNEL_IS_IDLE, running

    pictures, chromium = {}, next(filter(None, map(shutil.which, CHROMIUM_NAMES)))
    with tempfile.TemporaryDirectory() as scratch, running(Path(scratch), chromium) as lab:
        for name, notebook in notebooks.items():
            cells = [cell for cell in notebook.cells if is_stored(notebook, cell)]
            sources = [cell.source for cell in cells]
            with lab.notebook(*sources, width=WINDOW_PX, height=2400) as page:
                for at, cell in enumerate(cells):
                    if is_explorer(cell):
                        explorer = page.locator(".jp-CodeCell").nth(at).locator(".anb").first
                        explorer.scroll_into_view_if_needed()
                        page.wait_for_function(KERNEL_IS_IDLE)
                        page.wait_for_timeout(2000)  # for the parts that draw themselves
                        pictures[name, cell.source] = small(explorer.screenshot(), framed)
    return pictures


def stored_pictures(names, lang):
    return {
        (name, cell.source): cell.outputs[-1].data["image/png"]
        for name in names
        for cell in nbformat.read(path_of(name, lang), 4).cells
        if cell.get("outputs") and "image/png" in cell.outputs[-1].get("data", {})
    }


def make_static(notebook, name, lang, pictures):
    for cell in notebook.cells:
        if cell.cell_type != "code":
            continue
        if not is_stored(notebook, cell):
            cell.outputs, cell.execution_count = [], None
        elif is_explorer(cell):
            caption = {"text/markdown": WORDS[lang]["picture"]}
            shown = caption, {"image/png": pictures[name, cell.source]}
            cell.outputs = [new_output("display_data", data) for data in shown]
        else:
            # Progress that has ended leaves an empty output.
            cell.outputs = [each for each in cell.outputs if each.get("data") != {}]
            for data in (output.data for output in cell.outputs if "data" in output):
                if "image/png" in data:
                    data["image/png"] = small(base64.b64decode(data["image/png"]))
                if len(data) > 1:
                    del data["text/plain"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}")
    parser.add_argument("--keep-pictures", action="store_true", help="take no new screenshots")
    options = parser.parse_args()
    names = options.names or NAMES
    made = {lang: {name: executed(name, lang) for name in names} for lang in FOLDERS}
    for lang, name in product(FOLDERS, names):  # JupyterLab starts on the course, so it must exist
        if not path_of(name, lang).exists():
            nbformat.write(unexecuted(name, lang), path_of(name, lang))
    for lang, notebooks in made.items():
        pictures = stored_pictures(names, lang) if options.keep_pictures else screenshots(notebooks)
        for name, notebook in notebooks.items():
            make_static(notebook, name, lang, pictures)
            nbformat.write(notebook, file := path_of(name, lang))
            print(f"{file.relative_to(HERE)}: {file.stat().st_size // 1024} KiB")


if __name__ == "__main__":
    main()

"""A student works through a Chinese lesson, makes typos, and meets no English sentence."""

import nbformat
import pytest
from playwright.sync_api import expect

from tests.browser.lab import KERNEL_IS_IDLE
from tests.english import english_in
from tests.lessons.solutions import FORMULAS

# The library's tooltips are left out, as they show formulas.
READ = """() => [...document.querySelectorAll(".jp-RenderedMarkdown, .jp-OutputArea")]
.flatMap((part) => [
  part.innerText,
  ...[...part.querySelectorAll(".anb *:not(.anb-library *)")].flatMap((node) =>
    ["title", "aria-label", "placeholder"].map((name) => node.getAttribute(name) ?? "")),
]).join(" | ")"""


def answered(lab, lesson, answers):
    """The name of a copy of the lesson, with some of its blanks filled in."""
    notebook = nbformat.read(lab.folder / "zh" / f"{lesson}.ipynb", as_version=4)
    for cell in notebook.cells:
        for name, answer in answers.items():
            if cell.source.startswith(f'course["{name}"].check('):
                cell.source = f"course[{name!r}].check({answer!r})"
    nbformat.write(notebook, lab.folder / f"answered-{lesson}.ipynb")
    return f"answered-{lesson}.ipynb"


def read(page):
    page.wait_for_function(KERNEL_IS_IDLE)
    return page.evaluate(READ)


@pytest.mark.parametrize(
    ("lesson", "answers", "opener", "box", "typo"),
    [
        (
            "04-formulas",
            {"slack": FORMULAS["slack"][0], "cube-mean": "MEAN(aic_mac_ratioo)"},
            None,
            "公式",
            "x = SUM(duration_uss)",
        ),
        (
            "06-reductions",
            {"long": "count 64\nvabss dst, src", "precise-sum": "vadd dst, src, src"},
            "自己编写",
            "指令排布",
            "vcaddd dst, src",
        ),
    ],
)
def test_a_lesson_with_typos(lab, lesson, answers, opener, box, typo):
    with lab.notebook(name=answered(lab, lesson, answers)) as page:
        expect(page.get_by_text("无法解析这个答案").first).to_be_visible()
        assert english_in(read(page)) == []
        if opener:
            page.get_by_role("button", name=opener).first.click()
        page.locator(".anb").get_by_role("textbox", name=box).first.fill(typo)
        expect(page.locator(".anb").get_by_role("alert").first).to_contain_text("是否想输入")
        assert english_in(read(page)) == []

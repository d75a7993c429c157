"""Style sheets apply to the whole page, so one explorer's classes can restyle another."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

import ascend_nb
from ascend_nb.views.templates import static

# Each explorer's cell, a text that shows it is drawn, and the sheets that are meant for it.
EXPLORERS = [
    (
        "anb.widgets.ProfileExplorer(selection='MatMulV2', baseline=anb.sample())",
        "Upload a dump",
        {"profile", "chips", "sheet"},
    ),
    ("anb.widgets.ChipSelector('910B3', other='910B2')", "Buffer budget", {"chips"}),
    ("%ascend_schedule rowsum 64x64 f32 --search", "vcgadd", {"schedule"}),
    ("%ascend_latency", "Download trace", {"latency", "profile", "schedule"}),
    ("%ascend_precision", "Modules", {"precision", "sheet"}),
    ("anb.widgets.DumpConfigEditor()", "The config is valid", {"config", "sheet"}),
]
PACKAGE = Path(ascend_nb.__file__).parent
SHEETS = {
    file.stem: static(str(file.relative_to(PACKAGE)))
    for file in PACKAGE.rglob("*.css")
    if any(file.stem in own for *_, own in EXPLORERS)
}
MATCHING_RULES = """(root, css) => {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(css);
  const rules = [...sheet.cssRules].flatMap((r) => (r.selectorText ? r : [...r.cssRules]));
  return rules.map((rule) => rule.selectorText.replace(/::?(before|after|hover)/g, ""))
    .filter((selector) => root.querySelector(selector));
}"""


@pytest.mark.parametrize("width", [700, 1400])
def test_explorers_on_one_page_leave_each_other_alone(lab, width):
    cells = [cell for cell, *_ in EXPLORERS]
    with lab.notebook("%load_ext ascend_nb\nimport ascend_nb as anb", *cells, width=width) as page:
        for at, (cell, text, own) in enumerate(EXPLORERS, 1):
            output = page.locator(".jp-CodeCell").nth(at).locator(".jp-OutputArea-output").first
            expect(output.get_by_text(text).locator("visible=true").first).to_be_visible()
            for tab in output.get_by_role("tab").all_inner_texts() or [None]:
                if tab:
                    output.get_by_role("tab", name=tab).click()
                    expect(output.get_by_role("tab", selected=True)).to_have_text(tab)
                assert output.evaluate(MATCHING_RULES, "".join(SHEETS[s] for s in own)), cell
                for sheet in SHEETS.keys() - own:
                    assert output.evaluate(MATCHING_RULES, SHEETS[sheet]) == [], cell
                assert output.evaluate("box => box.scrollWidth - box.clientWidth") <= 1, cell

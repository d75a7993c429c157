"""A rank that came without its kernel table still shows what it has."""

from bs4 import BeautifulSoup

import ascend_nb as anb
from ascend_nb.cli import main
from tests.profile.test_communication import OUTPUT, real
from tests.profile.test_memory import written
from tests.widgets import user


def tabs(explorer):
    return [tab.get_text(strip=True) for tab in user.page(explorer).select("[role=tab]")]


def test_memory_files_alone_open_in_the_explorer(tmp_path):
    root = written(tmp_path)
    (root / OUTPUT / "kernel_details.csv").unlink()
    explorer = anb.widgets.ProfileExplorer(root)
    assert explorer.error is None
    assert set(tabs(explorer)) - {"Findings"} == {"Memory"}
    user.act(explorer, "Memory")
    explorer.chip = "Ascend910B3"
    assert explorer.error is None
    assert "Tensors took at most 154 MiB" in user.text(explorer)
    assert "154 MiB" in explorer.snapshot().data
    explorer.baseline = written(tmp_path / "other")
    assert "has no table tasks" in str(explorer.error)


def test_real_communication_files_give_a_report(tmp_path):
    main(["report", str(real("llm-4rank", 1)), "-o", str(tmp_path / "rank.html")])
    page = BeautifulSoup((tmp_path / "rank.html").read_text("utf-8"), "html.parser")
    assert [tile.get_text() for tile in page.select(".anb-total")][:3] == [
        "231 ms",
        "442 ms",
        "137 ms",
    ]
    assert "15 collectives took 442 ms" in " ".join(page.get_text().split())
    assert all(page.select(link["href"]) for link in page.select("nav a"))

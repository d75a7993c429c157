import pytest
from ipywidgets.widgets.widget import _instances as open_widgets

CELLS = [
    "%ascend",
    "%ascend_chip 910B3",
    "%%ascend_formula\nCOUNT()",
    "%ascend_schedule rowsum 64x128 f32",
    "%ascend_latency",
    "%ascend_precision",
    "import ascend_nb as anb\neditor = anb.widgets.DumpConfigEditor()",
]


@pytest.mark.parametrize("cell", CELLS)
def test_running_a_cell_again_leaks_no_widgets(shell, cell):
    counts = [len(open_widgets)]
    for _ in range(3):
        shell.run_cell(cell, cell_id="a").raise_error()
        counts.append(len(open_widgets))
    assert counts[0] < counts[1] == counts[2] == counts[3]


def test_a_widget_that_is_still_wanted_stays_open(shell):
    shell.run_cell("import ascend_nb as anb\nkept = []", cell_id="a")
    shown = shell.run_cell("%ascend_chip", cell_id="b").result
    for _ in range(2):
        shell.run_cell("kept.append(anb.widgets.ChipSelector())", cell_id="c")
        shell.run_cell("kept[0]", cell_id="d")
    assert all(widget.comm for widget in (shown, *shell.user_ns["kept"]))


@pytest.mark.parametrize("place", ["_kept", "holder.widget", "Holder.widget", "deep['a'][0][0]"])
def test_a_widget_stays_open_wherever_it_is_kept(shell, place):
    setup = "import ascend_nb as anb\nclass Holder: pass\nholder, deep = Holder(), {'a': [[0]]}"
    shell.run_cell(f"{setup}\n{place} = None", cell_id="a").raise_error()
    cell = f"new = anb.widgets.ChipSelector()\n{place} = {place} or new\nnew"
    first, second, third = (shell.run_cell(cell, cell_id="b").result for _ in range(3))
    assert [bool(widget.comm) for widget in (first, second, third)] == [True, False, True]


def test_the_saved_view_follows_changes_made_by_code(shell, monkeypatch):
    outputs = []
    monkeypatch.setattr(shell.display_pub, "publish", lambda **output: outputs.append(output))
    shell.run_cell("import ascend_nb as anb\nw = anb.widgets.ProfileExplorer()\nw").raise_error()
    shell.run_cell("w.editor.formula = 'later = COUNT()'")
    shell.run_cell("unrelated = 1")
    _, first, update = outputs
    assert update["update"]
    assert update["transient"] == first["transient"]
    assert ["later = COUNT()" in o["data"]["text/html"] for o in (first, update)] == [False, True]

import json

import pytest
import traitlets

import ascend_nb as anb
from ascend_nb.widgets import ChipSelector, ProfileExplorer
from tests.conversions import write_texts
from tests.dumps import HOSTILE, KERNELS, hostile_dump, write

MATMUL = ("MatMulV3", "512,1024;1024,2048")
TABS = ["Hotspots", "Findings", "Roofline", "Compare"]


def act(explorer, action, value=None):
    explorer._on_message(explorer._main, {"action": action, "value": value}, [])
    return explorer._main.html


def test_it_is_what_explore_and_the_magic_open(dump, shell):
    assert isinstance(anb.explore(dump), ProfileExplorer)
    shell.user_ns["old"] = anb.load(dump)
    explorer = shell.run_line_magic("ascend", "--baseline old")
    assert explorer.baseline is shell.user_ns["old"]
    assert "synthetic" in repr(explorer) == repr(ProfileExplorer())


def test_one_selection_runs_through_every_view(profile):
    explorer = ProfileExplorer(profile, baseline=profile)
    act(explorer, "select", json.dumps(["Sort", "512,1024"]))
    assert explorer.selection == ("Sort", "512,1024")
    assert "AI CPU fallback" in explorer._detail.html
    assert "the same kernel in the baseline" in explorer._detail.html
    for tab in TABS:
        (marked,) = act(explorer, "tab", tab).split("aria-current")[1:]
        assert "<b>Sort</b>" in marked.partition("</tr>")[0]
    assert len(explorer.editor.result.rows) == 3
    explorer.selection = None
    assert (explorer.explanation, explorer.editor.where) == (None, None)


def test_a_filter_that_the_user_typed_is_kept(profile):
    explorer = ProfileExplorer(profile)
    explorer.editor.where = "task > 3"
    explorer.selection = MATMUL
    assert explorer.editor.where == "task > 3"


def test_a_view_turns_to_the_page_of_the_selection():
    explorer = ProfileExplorer()
    assert "1–10 of 29" in explorer._main.html
    explorer.selection = tuple(explorer.profile.hotspots().iloc[-1, :2])
    assert "21–29 of 29" in explorer._main.html
    assert "11–20 of 29" in act(explorer, "page", "1")


def test_two_kernels_of_one_run_are_compared_by_pinning(profile):
    explorer = ProfileExplorer(profile, selection="Add")
    act(explorer, "pin")
    explorer.selection = MATMUL
    assert "Beside the pinned Add" in explorer._detail.html
    act(explorer, "unpin")
    assert "Beside" not in explorer._detail.html


@pytest.mark.parametrize(
    ("trait", "value", "message"),
    [
        ("selection", ("Ad", None), "Did you mean Add"),
        ("baseline", "/no/run", "no file"),
        ("baseline", 3, "a path"),
    ],
)
def test_an_error_shows_beside_the_last_good_view(profile, trait, value, message):
    explorer = ProfileExplorer(profile, selection=MATMUL, baseline=profile)
    act(explorer, "tab", "Compare")
    setattr(explorer, trait, value)
    assert message in str(explorer.error)
    assert 'role="alert"' in explorer._main.html
    assert "The runs share 4 kernels" in explorer._main.html
    assert explorer.explanation.type == MATMUL[0]


def test_the_chip_links_and_changes_the_roofs(profile):
    explorer, selector = ProfileExplorer(profile, selection=MATMUL), ChipSelector()
    traitlets.link((selector, "value"), (explorer, "chip"))
    selector.value = "910b4"
    assert explorer.explanation.peaks["peak"][1] == 0.8
    assert explorer.editor.chip == "Ascend910B4"
    explorer.editor.chip = "910b1"
    assert (selector.value, explorer.profile.chips[0].name) == ("Ascend910B1",) * 2
    for rate in (2.5, 3.5):
        explorer.chip = anb.chips.get("910b3").replace(hbm_bw_tb_s=rate)
        assert explorer.explanation.peaks["peak"][1] == rate
    act(explorer, "chip", "")
    assert explorer.editor.chip is explorer.chip is None


def test_it_turns_to_a_dump_that_the_editor_takes(profile, tmp_path):
    explorer = ProfileExplorer(profile, selection=MATMUL)
    explorer.editor._open(write(tmp_path / "PROF_2", KERNELS[1:2]))
    assert len(explorer.profile.tasks) == 3
    assert (explorer.selection, explorer.error, explorer.editor.where) == (None, None, None)
    assert "PROF_2" in explorer._main.html


def test_what_goes_to_the_browser_does_not_grow_with_the_dump(tmp_path):
    def size(rounds):
        explorer = ProfileExplorer(write(tmp_path / str(rounds), KERNELS, rounds), selection=MATMUL)
        views = (act(explorer, "tab", tab) for tab in TABS)
        return len("".join([*views, explorer._detail.html, explorer.snapshot().data]))

    assert size(5000) < 1.05 * size(50)


def test_hotspots_by_other_keys_and_their_download(profile, monkeypatch):
    explorer, sent = ProfileExplorer(profile), []
    monkeypatch.setattr(explorer._main, "send", lambda _, buffers: sent.extend(buffers))
    assert "AI_CPU" in act(explorer, "grouping", "Core type")
    act(explorer, "export")
    assert sent[0].decode("utf-8-sig").startswith("core_type,calls,total_us")
    assert "no communication tasks" in act(explorer, "kind", "communication")


@pytest.mark.parametrize("name", HOSTILE)
def test_names_stay_text_in_the_views_and_the_snapshot(tmp_path, name):
    profile = anb.load(hostile_dump(tmp_path / "PROF")).assuming(flops={name: 1e6})
    explorer = ProfileExplorer(profile, selection=name, baseline=profile)
    static = explorer._repr_mimebundle_()["text/html"]
    assert "<img" not in static + explorer._main.html
    assert all(f">{tab}</h4>" in static for tab in [*TABS, "Formulas"])
    assert len(explorer.editor.result.rows) == 1


def test_a_chip_that_the_dump_names_is_not_called_assumed(profile, tmp_path):
    folder = write_texts(tmp_path) / "OPPROF_1"
    (folder / "dump").mkdir()
    (folder / "dump/op_basic_info.txt").write_text("Soc Version=Ascend910B2\n")
    for opened, label in ((folder, "Ascend910B2 (named)"), (profile, "Ascend910B3 (assumed)")):
        explorer = ProfileExplorer(opened)
        for chip in (None, "910B4"):
            explorer.chip = chip
            assert label in explorer._main.html
            assert explorer.editor._picker.options[0] == (label, None)

import shutil

import pytest
import traitlets

import ascend_nb as anb
from ascend_nb.widgets import ChipSelector, ProfileExplorer
from tests.analysis.exports import loaded, task
from tests.conversions import write_texts
from tests.dumps import HOSTILE, KERNELS, hostile_dump, write
from tests.widgets.user import act, column, control, exported, page, text, upload

MATMUL = ("MatMulV3", "512,1024;1024,2048")
TABS = ["Hotspots", "Findings", "Roofline", "Compare"]


def test_it_is_what_explore_and_the_magic_open(dump, shell):
    assert isinstance(anb.explore(dump), ProfileExplorer)
    shell.user_ns["old"] = anb.load(dump)
    explorer = shell.run_line_magic("ascend", "--baseline old")
    assert explorer.baseline is shell.user_ns["old"]
    assert "synthetic" in repr(explorer) == repr(ProfileExplorer())


def test_one_selection_runs_through_every_view(profile):
    explorer = ProfileExplorer(profile, baseline=profile)
    act(explorer, "Sort")
    assert explorer.selection == ("Sort", "512,1024")
    assert "AI CPU fallback" in text(explorer)
    assert "the same kernel in the baseline" in text(explorer)
    for tab in TABS:
        act(explorer, tab)
        (marked,) = page(explorer).select("tr[aria-current]")
        assert marked.b.text == "Sort"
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
    assert "1–10 of 29" in text(explorer)
    explorer.selection = tuple(explorer.profile.hotspots().iloc[-1, :2])
    assert "21–29 of 29" in text(explorer)
    act(explorer, "Previous page")
    assert "11–20 of 29" in text(explorer)


def test_two_kernels_of_one_run_are_compared_by_pinning(profile):
    explorer = ProfileExplorer(profile, selection="Add")
    act(explorer, "Pin to compare")
    explorer.selection = MATMUL
    assert "Compared with the pinned Add" in text(explorer)
    act(explorer, "Unpin")
    assert "Compared with the" not in text(explorer)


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
    act(explorer, "Compare")
    setattr(explorer, trait, value)
    assert message in str(explorer.error)
    assert message in page(explorer).find(role="alert").text
    assert "The runs share 4 kernels" in text(explorer)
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
    act(explorer, "Peaks of", "")
    assert explorer.editor.chip is explorer.chip is None


def test_it_turns_to_a_dump_that_the_editor_takes(profile, tmp_path):
    explorer = ProfileExplorer(profile, selection=MATMUL)
    archive = shutil.make_archive(tmp_path / "PROF_2", "zip", write(tmp_path / "P", KERNELS[1:2]))
    assert upload(explorer.editor, "dump", tmp_path / archive)
    assert len(explorer.profile.tasks) == 3
    assert (explorer.selection, explorer.error, explorer.editor.where) == (None, None, None)
    assert "PROF_2" in text(explorer)


def test_what_goes_to_the_browser_does_not_grow_with_the_dump(tmp_path):
    def size(rounds):
        explorer = ProfileExplorer(write(tmp_path / str(rounds), KERNELS, rounds), selection=MATMUL)
        views = (str([act(explorer, tab), page(explorer)]) for tab in TABS)
        return len("".join([*views, explorer.snapshot().data]))

    assert size(5000) < 1.05 * size(50)


def test_hotspots_by_other_keys_and_their_download(profile):
    explorer = ProfileExplorer(profile)
    act(explorer, "Rows", "Core type")
    assert "AI_CPU" in column(explorer, "Core type")
    assert list(exported(explorer))[:3] == ["core_type", "calls", "total_us"]
    act(explorer, "Tasks", "communication")
    assert "no communication tasks" in text(explorer)


@pytest.mark.parametrize("tab", TABS)
def test_every_column_sorts_and_the_export_follows(tab):
    explorer = ProfileExplorer(anb.sample("transformer-slow"), baseline=anb.sample())
    act(explorer, tab)
    for button in page(explorer).table.select("th button"):
        act(explorer, button.text, within="th")
        values = exported(explorer)[button["data-value"]]
        known = values.dropna()
        assert (
            known.is_monotonic_decreasing
            if values.dtype.kind in "if"
            else known.is_monotonic_increasing
        )
        assert values[: len(known)].notna().all()


def test_a_sorted_table_turns_to_the_selection():
    explorer = ProfileExplorer()
    act(explorer, "Calls", within="th")
    explorer.selection = tuple(explorer.profile.hotspots().nsmallest(1, "calls").iloc[0, :2])
    assert len(page(explorer).select("tr[aria-current]")) == 1
    assert "1–10 of" not in text(explorer)


def test_a_finding_over_many_shapes_leads_to_its_kernels(tmp_path):
    rows = [task("Rope", 30 + n, f"{n},8", scalar=0.95, core="AI_VECTOR_CORE") for n in range(50)]
    explorer = ProfileExplorer(loaded(tmp_path, *rows))
    assert set(column(explorer, "Finding")) == {"Scalar-bound"}
    act(explorer, "Findings")
    act(explorer, "Scalar-bound Rope 50 shapes")
    assert "1–6 of 50" in text(explorer)
    act(explorer, "Scalar-bound Rope 48,8")
    assert explorer.selection == ("Rope", "48,8")
    act(explorer, "All findings")
    assert "1–1 of 1" in text(explorer)


def test_an_error_stays_while_its_cause_does_and_marks_the_view(profile):
    explorer = ProfileExplorer(profile, baseline="/no/run")
    act(explorer, "Hotspots")
    act(explorer, "Sort")
    assert "no file" in str(explorer.error)
    assert explorer.explanation.type == "Sort"
    assert "out of date" in text(explorer)
    explorer.baseline = None
    assert (explorer.error, page(explorer).find(role="alert")) == (None, None)


def test_a_tab_that_fails_says_so(profile, monkeypatch):
    explorer = ProfileExplorer(profile)
    monkeypatch.setattr("ascend_nb.views.profile.roofline.html", lambda *_: 1 / 0)
    act(explorer, "Roofline")
    assert "ZeroDivisionError" in page(explorer).find(role="alert").text


@pytest.mark.parametrize("name", HOSTILE)
def test_names_stay_text_in_the_views_and_the_snapshot(tmp_path, name):
    profile = anb.load(hostile_dump(tmp_path / "PROF")).assuming(flops={name: 1e6})
    explorer = ProfileExplorer(profile, selection=name, baseline=profile)
    static = explorer.snapshot().data
    assert "<img" not in static + str(page(explorer))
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
            assert label in text(explorer)
            assert control(explorer.editor, "Chip").options[0] == (label, None)


def test_the_saved_view_has_the_opened_tabs_and_the_snapshot_has_all(profile):
    def titles(html):
        return [tab for tab in TABS if f">{tab}</h4>" in html]

    explorer = ProfileExplorer(profile, baseline=profile, selection=MATMUL)
    assert titles(explorer._repr_mimebundle_()["text/html"]) == ["Hotspots"]
    act(explorer, "Roofline")
    assert titles(explorer._repr_mimebundle_()["text/html"]) == ["Hotspots", "Roofline"]
    assert titles(explorer.snapshot().data) == TABS


def test_a_large_profile_runs_its_rules_when_findings_is_opened(profile, monkeypatch):
    expected = page(ProfileExplorer(profile)).select(".anb-total")[-1].text
    monkeypatch.setattr("ascend_nb.views.profile.analyses.QUICK_TASKS", 5)
    with monkeypatch.context() as patch:
        patch.setattr(anb.Profile, "findings", lambda *_: 1 / 0)
        assert "open Findings to" in ProfileExplorer(profile)._repr_mimebundle_()["text/html"]
    explorer = ProfileExplorer(profile)
    act(explorer, "Estimated saving")
    assert page(explorer).select(".anb-total")[-1].text == expected
    assert "AI CPU fallback" in text(explorer)


def test_runs_are_compared_when_the_first_kernel_has_no_shapes(tmp_path):
    def run(name, us):
        (folder := tmp_path / name).mkdir()
        return loaded(folder, task("Fill", us, start=0), task("Add", 10, "8;8", "8", start=500))

    explorer = ProfileExplorer(run("new", 300), baseline=run("old", 100))
    act(explorer, "Compute", within=".anb-waterfall")
    assert column(explorer, "Change")[0] == "+200 µs"
    assert exported(explorer).set_index("type")["median_us"].to_dict() == {"Fill": 300, "Add": 10}

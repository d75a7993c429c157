import shutil

import numpy as np
import pytest

import ascend_nb as anb
from ascend_nb.lanes.api import BOX
from ascend_nb.widgets import JobExplorer, ProfileExplorer, TimelineViewer
from tests.lanes.tasks import EPOCH_NS, TASKS, profile_of, write
from tests.lanes.test_trace import checked
from tests.reference import shared
from tests.simulator import in_turns, write_logs
from tests.widgets.user import act, column, control, page, parts, send, text, with_trait


@pytest.fixture
def profile(tmp_path):
    return profile_of(tmp_path, TASKS)


def canvas(viewer):
    return with_trait(viewer, "overview")


def line(viewer, label):
    return [own["label"] for own in canvas(viewer).lines].index(label)


def tell(viewer, action, value=""):
    return send(canvas(viewer), {"action": action, "value": value})


def click(viewer, label, time):
    tell(viewer, "click", {"line": line(viewer, label), "time": time, "reach": 10})


def picture(viewer, label, window, moves=None):
    moves = canvas(viewer).state["moves"] if moves is None else moves
    request = {"window": window, "moves": moves, "pixels": 1000, "first": line(viewer, label)}
    ((answer, (data,)),) = send(canvas(viewer), {"action": "picture", "count": 1, **request})
    return answer["picture"], np.frombuffer(data, BOX)


def test_lanes_fold(profile):
    viewer = TimelineViewer(profile)
    band = ["Steps", "Compute", "Communication", "Idle"]
    streams = ["Stream 2", "Stream 3", "Collectives"]
    assert viewer.lanes == ["Device", *band, *streams, "Collectives by group"]
    _, idle = picture(viewer, "Idle", [0, 92_000])
    assert (idle["right"] - idle["left"]).sum() * 92 == pytest.approx(9_999 + 9_500 + 17_655)
    tell(viewer, "fold", 0)
    assert viewer.lanes == ["Device", "Collectives by group"]
    assert len(picture(viewer, "Device", [0, 92_000])[1]) == 4


def test_the_window_follows_the_buttons_the_canvas_and_code(profile):
    viewer = TimelineViewer(profile)
    act(viewer, "Zoom in")
    assert viewer.window == (EPOCH_NS + 23_000, EPOCH_NS + 69_000)
    act(viewer, "Zoom out")
    assert viewer.window is None
    picture(viewer, "Stream 3", [25_000, 25_010])
    assert viewer.window == (EPOCH_NS + 25_000, EPOCH_NS + 25_010)
    before = canvas(viewer).state["moves"]
    viewer.window = (EPOCH_NS, EPOCH_NS + 500)
    assert picture(viewer, "Stream 2", [7, 9], moves=before)[0]["window"] == [0, 500]
    act(viewer, "Show all")
    assert viewer.window is None


def test_a_click_and_the_keys_pick_an_event(profile):
    viewer = TimelineViewer(profile)
    click(viewer, "Stream 2", 61_000)
    assert (viewer.selection, viewer.event["start"]) == (("MatMul", "8,8"), EPOCH_NS + 60_000)
    assert "MatMul2 took 12.345 µs (measured)." in text(viewer)
    assert "2 of 2" in text(viewer)
    names = []
    for way in ([-1, 0], [0, 1], [0, 1], [0, 1]):
        tell(viewer, "step", way)
        names.append(viewer.event["name"])
    assert names == ["Add1", "Cast1", "hcom_allReduce__1_0_1", "hcom_allReduce__1_0_1"]
    tell(viewer, "clear")
    assert (viewer.event, viewer.selection) == (None, None)


def test_search_goes_round_the_matches(profile):
    viewer = TimelineViewer(profile, window=(EPOCH_NS, EPOCH_NS + 10))
    control(viewer, "Search").value = "cast"
    assert viewer.window == (EPOCH_NS + 24_993, EPOCH_NS + 25_014)
    viewer.search = "matmul"
    seen = []
    for label in ("Next match", "Next match", "Next match", "Previous match"):
        act(viewer, label)
        seen.append(viewer.event["name"])
    assert seen == ["MatMul1", "MatMul2", "MatMul1", "MatMul2"]
    viewer.search = "nothing"
    assert "No name contains this text." in text(viewer)


def test_a_formula_gives_the_colours(profile):
    viewer = TimelineViewer(profile)
    control(viewer, "Colour by").value = "duration_us > 5"
    long, short, long_too, short_too = picture(viewer, "Stream 2", [0, 92_000])[1]["colour"]
    assert long == long_too != short == short_too
    viewer.colour_by = "duratoin_us"
    assert "duration_us" in str(viewer.error)
    viewer.colour_by = None
    assert viewer.error is None
    assert "MatMul" in page(viewer).select_one("[aria-label=Colours]").text


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("window", (5, 5), "a start and a later end"),
        ("window", (0, float("nan")), "a start and a later end"),
        ("range", "all", "a start and a later end"),
        ("selection", "Conv", "Nothing in this timeline is 'Conv'"),
        ("selection", 3, "selection is a name"),
        ("colour_by", "SUM(duration_us)", "one value for all rows"),
        ("thing", 3, "cannot show this int"),
    ],
)
def test_a_bad_input_shows_until_it_is_mended(profile, name, value, words):
    viewer = TimelineViewer(profile)
    good = getattr(viewer, name)
    setattr(viewer, name, value)
    assert words in text(viewer)
    setattr(viewer, name, good)
    assert viewer.error is None


def test_names_stay_text_in_the_still_form(tmp_path):
    viewer = TimelineViewer(profile_of(tmp_path, [("<b>Op1", 0, 500), ("Op2", 900, 100)]))
    assert "&lt;b&gt;Op1" in viewer.snapshot().data
    assert "<b>Op" not in viewer.snapshot().data


def test_ranks_are_aligned_on_their_collectives_through_each_other(tmp_path):
    first, second = ("hcom_allReduce__1_0_1", 1_000, 9_000), ("hcom_allReduce__2_0_1", 20_000, 500)
    late = ("hcom_allReduce__1_0_1", 8_000, 2_000)
    ranks = [[first], [second, ("Far1", 21_000, 5)], [late, second], [("Alone1", 0, 5)]]
    paths = [write(tmp_path / f"r{n}", own, shift=n * 10**9) for n, own in enumerate(ranks)]
    viewer = TimelineViewer(anb.load_many(paths))
    assert [title for title in viewer.lanes if "Rank" in title] == [f"Rank {n}" for n in range(4)]
    viewer.search = "far"
    act(viewer, "Next match")
    assert (viewer.event["rank"], viewer.event["start"]) == (1, EPOCH_NS + 21_000)
    assert "so they stay on their own clocks: 3." in text(viewer)


def test_a_rank_with_only_collectives_has_a_lane_of_them():
    viewer = TimelineViewer(anb.load_many(job := shared("step/real/llm-4rank")))
    assert viewer.lanes[3:5] == ["Rank 1", "Collectives"]
    assert "only their collectives are shown: 1, 3." in text(viewer)
    assert "could not be read" not in text(viewer)
    first = anb.load(job / "rank_1_ascend_pt").tables["collectives"].iloc[0]
    viewer = TimelineViewer(anb.load_many([job / "rank_1_ascend_pt"]))
    viewer.search = first["name"]
    act(viewer, "Next match")
    assert (viewer.event["rank"], viewer.event["start"]) == (1, first["start_ns"])


def test_a_rank_with_nothing_timed_is_told_from_one_that_cannot_be_read(tmp_path):
    job, others = shared("step/real/llm-4rank"), shutil.ignore_patterns("communication*", "*.db")
    bare = shutil.copytree(job / "rank_3_ascend_pt", tmp_path / "bare", ignore=others)
    ranks = anb.load_many([job / "rank_1_ascend_pt", bare, tmp_path / "absent"])
    shown = text(TimelineViewer(ranks))
    assert "no task or collective with a start time" in shown
    assert "pass it as table" not in shown
    assert list(ranks.failures) == [tmp_path / "absent"]


def test_a_modelled_timeline_is_in_cycles():
    timeline = anb.latency.softmax((32, 100), tile_rows=8).simulate()
    viewer = TimelineViewer(timeline, selection="EXP")
    viewer.zoom_to_longest()
    row = timeline.frame.iloc[viewer.event["position"]]
    assert (row["op"], row["start"]) == ("EXP", viewer.event["start"])
    assert f"EXP took {row['cycles']:,} cycles (modelled)." in text(viewer)
    assert {"Vector", "Critical path", "UB data"} <= set(viewer.lanes)


@pytest.mark.parametrize("own", ["duration_us > 1", "(duration_us > 1) or (duration_us > 2)"])
def test_a_new_range_replaces_an_edited_or_restored_one(profile, own):
    explorer = ProfileExplorer(profile)
    tell(explorer.timeline, "range", [20_000, 60_000])
    first = explorer.editor.where
    explorer.editor.where = f"{first} and {own}"
    act(explorer, "Use the whole run")
    assert explorer.editor.where == own
    explorer.editor.where = first
    tell(explorer.timeline, "range", [60_000, 92_000])
    assert first not in explorer.editor.where


def test_hotspots_and_the_editor_recompute_over_a_range(profile):
    explorer = ProfileExplorer(profile)
    explorer.editor.formula = "total = SUM(duration_us)"

    def total():
        return explorer.editor.result.frame["total"].item()

    act(explorer, "Timeline")
    click(explorer.timeline, "Stream 2", 20_100)
    assert (explorer.selection, total()) == (("Add", "8,8"), pytest.approx(3.003))
    tell(explorer.timeline, "range", [20_000, 60_000])
    assert total() == pytest.approx(1.003 + 30 + 0.007)
    assert column(explorer, "Calls") == ["1", "1"]
    assert "starts between 20.000 µs and 60.000 µs" in text(explorer)
    explorer.selection = "Cast"
    assert (explorer.timeline.selection, total()) == (("Cast", "8,8"), pytest.approx(0.007))
    act(explorer, "Use the whole run")
    explorer.editor.where = 'type == "Add" or type == "Cast"'
    tell(explorer.timeline, "range", [24_000, 92_000])
    assert total() == pytest.approx(2.007)
    act(explorer, "Use the whole run")
    assert explorer.editor.where == 'type == "Add" or type == "Cast"'
    assert column(explorer, "Calls") == ["2", "2", "1"]


def test_the_colours_follow_a_formula_of_the_editor(profile):
    explorer = ProfileExplorer(profile)
    explorer.editor.formula = "twice = 2 * duration_us\nn = COUNT()"
    viewer = explorer.timeline
    viewer.colour_by = "twice"
    click(viewer, "Stream 2", 20_100)
    assert viewer.error is None
    assert "twice: 2.006" in text(viewer)
    explorer.editor.formula = "twice = 3 * duration_us"
    assert "twice: 3.009" in text(viewer)


def test_an_explanation_leads_to_the_longest_call(profile):
    explorer = ProfileExplorer(profile, selection="MatMul")
    act(explorer, "Show in timeline")
    assert explorer.timeline.event["name"] == "MatMul2"
    assert explorer.timeline.window[0] > EPOCH_NS + 20_000
    click(explorer.timeline, "Collectives", 30_000)
    assert (explorer.error, explorer.timeline.selection[0]) == (None, "hcom_allReduce_")


def test_a_clicked_kernel_is_marked_after_a_search(profile):
    explorer = ProfileExplorer(profile)
    explorer.timeline.search = "Idle"
    act(explorer, "Cast")
    explorer.timeline.zoom_to_longest()
    assert explorer.timeline.event["type"] == "Cast"


def test_an_arrow_joins_a_wait_to_its_flag(tmp_path):
    profile = anb.load(write_logs(tmp_path, in_turns(4)))
    viewer = TimelineViewer(profile, selection="WAIT_FLAG", colour_by="end_cycle - start_cycle")
    viewer.zoom_to_longest()
    table = profile.tables["instructions"]
    wait = table[(table["name"] == "WAIT_FLAG") & (table["start_cycle"] == viewer.event["start"])]
    flag = table.loc[wait["released_by"].iloc[0]]
    ((cause, effect, at_ends),) = canvas(viewer).state["arrows"]
    assert (cause["span"][1], effect["span"][1]) == (flag["end_cycle"], viewer.event["end"])
    assert (cause["line"], at_ends) == (line(viewer, f"{flag['pipe']} waits"), True)
    assert "cycles (simulated)" in text(viewer)
    assert viewer.error is None


def test_each_core_has_lanes_for_the_buffers_that_it_uses(tmp_path):
    cube = [
        ("MTE2", "MOV_OUT_TO_L1_MULTI_ND2NZ", 0, 100, "XD:X1=0"),
        ("MTE1", "LOAD_2D", 100, 150, "Src:L1, Dst:L0A"),
        ("MTE1", "LOAD_2D", 120, 160, "Src:L1, Dst:L0B"),
        ("CUBE", "MMAD", 160, 300, "XD:X1=0"),
        ("FIXP", "FIX_L0C_TO_DST", 300, 350, "Src:L0C, Dst:OUT"),
    ]
    write_logs(tmp_path, cube, "core0.cubecore0")
    profile = anb.load(write_logs(tmp_path, in_turns(1)))
    assert {"UB", "L1", "L0A", "L0B", "L0C"} <= set(TimelineViewer(profile).lanes)
    events, _ = checked(profile, tmp_path / "saved.json")
    cores = {e["pid"]: e["args"]["name"][6:9] for e in events if e["name"] == "process_name"}
    assert {
        (cores[e["pid"]], e["args"]["buffer"], e["name"], e["ts"] * 1000, e["dur"] * 1000)
        for e in events
        if e.get("cat") == "buffers"
    } == {
        ("cub", "L1", "Copy in", 0, 100),
        ("cub", "L1", "Copy out", 100, 60),
        ("cub", "L0A", "Copy in", 100, 50),
        ("cub", "L0B", "Copy in", 120, 40),
        *(("cub", buffer, "Compute", 160, 140) for buffer in ("L0A", "L0B", "L0C")),
        ("cub", "L0C", "Copy out", 300, 50),
        ("vec", "UB", "Copy in", 1100, 200),
        ("vec", "UB", "Compute", 1301, 150),
        ("vec", "UB", "Copy out", 1453, 147),
    }


@pytest.mark.parametrize("step", [None, "mean", 7])
def test_a_range_takes_the_place_of_the_step(step):
    explorer = ProfileExplorer(shared("step/real/five-steps_ascend_pt"), step=step)
    tell(explorer.timeline, "range", [219_306, 5_482_647])
    assert column(explorer, "Calls") == ["9", "7"]


def test_a_real_kernel_is_joined_to_its_launch():
    viewer = TimelineViewer(shared("step/real/cnn-db-level1/rank0_ascend_pt"), selection="Conv2D")
    viewer.zoom_to_longest()
    assert {"Steps", "Framework", "CANN", "PTA allocated"} <= set(viewer.lanes)
    assert "called from: Conv2D launched by: launch" in text(viewer)
    (op, task, _), (launch, _, _) = canvas(viewer).state["arrows"]
    assert op["span"][0] < launch["span"][0] < task["span"][0]


def test_the_job_explorer_opens_the_ranks_lanes(tmp_path):
    job = JobExplorer([write(tmp_path / f"r{n}", TASKS, shift=n * 7_000) for n in range(2)])
    act(job, "Timeline of all ranks")
    assert job.timeline in parts(job, nested=True)
    assert job.timeline.extent == (EPOCH_NS, EPOCH_NS + 92_000)
    act(job, "Timeline of all ranks")
    assert job.timeline not in parts(job, nested=True)


def test_a_finding_about_idle_time_leads_to_the_longest_gap():
    explorer = ProfileExplorer()
    profile, findings = explorer.profile, explorer.profile.findings()
    act(explorer, "Findings")
    is_idle = [profile.rules[rule].time == "idle" for rule in findings["rule"]]
    act(explorer, findings["title"][is_idle].iloc[0])
    gaps = profile.tables["gaps"]
    assert explorer.timeline.event["start"] == gaps["start_ns"][gaps["duration_us"].idxmax()]

"""Findings and replays of a run in the vendor's simulator."""

import tarfile

import pytest

import ascend_nb as anb
from ascend_nb.cli import main
from ascend_nb.widgets import ProfileExplorer, ScheduleVisualizer
from tests.reference import shared
from tests.simulator import in_turns, mask, vadd, write_logs, write_trace
from tests.widgets.user import act, text


def overlapped(tiles=4, lanes=64):
    """The same work as in_turns, with the next tile loading while this one is added."""
    run = mask(1000, 2**lanes - 1)
    for at in range(1100, 1100 + 200 * tiles, 200):
        run += [
            ("MTE2", "MOV_OUT_TO_UB", at, at + 200, ""),
            vadd(at + 201, at + 351),
            ("MTE3", "MOV_UB_TO_OUT", at + 353, at + 500, ""),
        ]
    return run


def found(folder):
    return anb.load(folder).findings().set_index("rule")


def test_a_well_overlapped_kernel_has_no_finding(tmp_path):
    for core in ("core0.veccore0", "core0.veccore1"):
        write_logs(tmp_path, overlapped(20), core)
    write_logs(tmp_path, [("SCALAR", "ADD", 1000, 1900, "")], "core0.cubecore0")
    assert found(tmp_path).empty


def test_pipes_that_take_turns_could_hide_all_but_the_busiest(tmp_path):
    write_trace(tmp_path, in_turns(20), mhz=1800)
    (finding,) = found(tmp_path).itertuples()
    assert finding.Index == "pipes_take_turns"
    assert finding.at_stake_us == pytest.approx((20 * (150 + 147) + 17) / 1800, rel=0.01)


def test_with_no_clock_a_saving_is_missing(tmp_path):
    assert found(write_logs(tmp_path, in_turns(20)))["at_stake_us"].isna().tolist() == [True]


def test_idle_cores_and_low_lane_use(tmp_path):
    write_logs(tmp_path, overlapped(20, lanes=16))
    write_logs(tmp_path, [("SCALAR", "ADD", 1000, 1100, "")], "core0.veccore1")
    assert found(tmp_path)["value"].to_dict() == {"idle_cores": 0.5, "low_lane_use": 0.25}


def test_other_profiles_are_not_asked_to_run_the_simulator():
    profile = anb.load(anb.sample())
    assert "simulator" not in repr(profile.findings())
    assert profile.checks().set_index("rule")["outcome"]["idle_cores"] == "not applicable"


def test_a_replay_writes_where_the_log_says_under_its_mask(tmp_path):
    run = [vadd(1, 5), *mask(10, 255), vadd(30, 60, 2), *mask(70, 100), vadd(90, 111, 1)]
    run.append(("VEC", "VBITSORT", 120, 130, ""))
    profile = anb.load(write_logs(tmp_path, run))
    schedule = profile.replay("core0.veccore0")
    frame = schedule.frame.dropna(subset="simulator_cycles")
    assert frame["simulator_cycles"].tolist() == [4, 30, 21, 10]
    assert frame["instruction"].str.contains("not understood").tolist() == [1, 0, 0, 1]
    assert "inferred" in frame["note"].iloc[2]
    steps = [step for step in ScheduleVisualizer(schedule).run.steps if step.repeats]
    masked, counted = (sorted(step.writes["UB@0x800"]) for step in steps)
    assert masked == [*range(8), *range(64, 72)]
    assert counted == list(range(100))
    part = profile.replay("core0.veccore0", between=(80, 100)).frame
    assert part["simulator_cycles"].dropna().tolist() == [21]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["core9"], "These did: core0.veccore0"),
        (["core0.veccore0", 5], "a first and a last cycle"),
        (["core0.veccore0", (1, 2)], "ran from cycle 1000"),
    ],
)
def test_a_replay_of_nothing_says_what_there_is(tmp_path, arguments, message):
    with pytest.raises(anb.AscendError, match=message):
        anb.load(write_logs(tmp_path, in_turns())).replay(*arguments)


def test_a_real_kernel_replays_whole_and_has_idle_cores(tmp_path):
    with tarfile.open(shared("kernel/real/simulator-gemv.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    profile = anb.load(tmp_path)
    listing = profile.replay("core0.veccore0").frame["instruction"]
    assert not listing.str.contains("not understood").any()
    ran = profile.tables["instructions"].query("core == 'core0.veccore0' and name == 'VAXPY'")
    assert listing.str.startswith("vaxpy").sum() == len(ran) > 0
    assert "idle_cores" in set(profile.findings()["rule"])


def with_sums(folder, run):
    write_logs(folder / "dump", run)
    (core := folder / "simulator" / "core0.veccore0").mkdir(parents=True)
    (core / "core0.veccore0_instr_exe.csv").write_text(
        "instr,addr,pipe,call_count,cycles,running_time(us),detail\n"
        "MOV_OUT_TO_UB,0x10,MTE2,4,800,0.48,\n"
    )
    return folder


def test_a_whole_run_opens_in_the_explorer_and_an_unknown_saving_is_not_zero(tmp_path):
    folder = with_sums(tmp_path / "run", in_turns(20))
    explorer = ProfileExplorer(folder)
    act(explorer, "Findings")
    assert "Pipes take turns" in text(explorer)
    assert "Estimated saving \u2013 modelled, in 1 finding" in text(explorer)
    assert "not the kernel's time" in text(explorer)
    assert "Communication" not in text(explorer)
    stakes = explorer.profile.checks().set_index("rule")["at_stake_us"]
    assert stakes[stakes.isna()].index.tolist() == ["pipes_take_turns"]
    assert main(["report", str(folder), "-o", str(tmp_path / "report.html")]) == 0
    assert "Pipes take turns" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_run_whose_rules_all_pass_was_checked(tmp_path):
    assert "in 0 findings" in text(ProfileExplorer(with_sums(tmp_path, overlapped(20))))


def test_logs_alone_say_each_note_once_and_ask_for_no_device(tmp_path):
    notes = anb.load(write_logs(tmp_path, in_turns())).notes
    assert len(notes) == len(set(notes))
    assert "OPPROF" in notes[-1]
    assert "--task-time" not in notes[-1]


def test_a_renamed_run_keeps_its_logs_and_two_runs_are_not_mixed(tmp_path):
    whole = anb.load(with_sums(tmp_path / "renamed", in_turns()))
    assert {"tasks", "instructions"} <= set(whole.tables)
    for name in ("before", "after"):
        write_logs(tmp_path / "both" / name, in_turns())
    with pytest.raises(anb.AscendError, match=r"(?s)after.*before"):
        anb.load(tmp_path / "both")

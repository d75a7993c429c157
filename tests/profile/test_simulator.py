"""The simulator's executions, from its logs and its traces."""

import random
import tarfile

import numpy as np
import pandas as pd
import pytest

import ascend_nb as anb
from tests.reference import shared
from tests.simulator import addressed, flag, in_turns, mask, vadd, write_logs, write_trace

KEYS = ["core", "pipe", "name", "address", "is_wait"]


def executions(path):
    return anb.load(path).tables["instructions"]


def test_logs_alone_give_work_apart_from_waiting_and_its_cause(tmp_path):
    pipes = anb.load(write_logs(tmp_path, in_turns(4))).pipes().set_index("pipe")
    assert pipes["busy_cycles"].to_dict() == {"VECTOR": 17 + 600, "MTE2": 800, "MTE3": 4 * 147}
    assert pipes["wait_cycles"].to_dict() == {"VECTOR": 4 * 202, "MTE2": 0, "MTE3": 4 * 53}
    assert set(pipes["span_cycles"]) == {2100}
    assert pipes["waits_for"].dropna().to_dict() == {
        "VECTOR": "MTE2: MOV_OUT_TO_UB",
        "MTE3": "VECTOR: VADD",
    }


def test_each_wait_names_the_set_that_released_it(tmp_path):
    table = executions(write_logs(tmp_path, in_turns(3)))
    waits = table[table["name"] == "WAIT_FLAG"]
    sets = table.loc[waits["released_by"]]
    assert set(sets["name"]) == {"SET_FLAG"}
    assert (waits["end_cycle"].to_numpy() - sets["end_cycle"].to_numpy()).tolist() == [1] * 6


@pytest.mark.parametrize("seed", range(8))
def test_busy_and_waiting_are_those_of_counting_each_cycle(tmp_path, seed):
    pick, run = random.Random(seed), []
    for number in range(60):
        start = pick.randrange(500)
        name = pick.choice(["VABS", "BAR", "WAIT_FLAG"])
        run.append((pick.choice(["MTE2", "MTE3"]), name, start, start + pick.randrange(40), number))
    for row in anb.load(write_logs(tmp_path, run)).pipes().itertuples():
        work, waits = (
            {c for p, n, a, b, _ in run for c in range(a, b) if p == row.pipe and (n in names)}
            for names in (["VABS"], ["BAR", "WAIT_FLAG"])
        )
        assert (row.busy_cycles, row.wait_cycles) == (len(work), len(waits - work))


@pytest.mark.parametrize(("low", "share"), [(2**64 - 1, 1), (255, 1 / 8), (96, 0.75)])
def test_lane_use_follows_the_mask_or_the_count(tmp_path, low, share):
    run = [vadd(5, 9, 1), *mask(10, low), vadd(30, 60, 1)]
    used = executions(write_logs(tmp_path, run)).query("name == 'VADD'")["lane_use"]
    assert np.isnan(used.iloc[0])
    assert used.iloc[1] == share


@pytest.mark.parametrize("mhz", [1650, 1850])
def test_a_trace_gives_the_logs_table_to_a_cycle(tmp_path, mhz):
    exact = executions(write_logs(tmp_path / "logs", in_turns()))
    stack = "/opt/cann/tikcpp/tikcfw/impl/kernel_reg.h:9\nadd.cpp:37\nadd.cpp:54"
    traced = executions(write_trace(tmp_path / "trace", in_turns(), mhz=mhz, code=stack))
    exact, traced = (t.sort_values(["address", "start_cycle"]) for t in (exact, traced))
    assert exact[KEYS].to_numpy().tolist() == traced[KEYS].to_numpy().tolist()
    cycles = ["start_cycle", "end_cycle"]
    assert np.abs(exact[cycles].to_numpy() - traced[cycles].to_numpy()).max() <= 1
    assert set(traced["source"]) == {"add.cpp:37"}


def test_a_merged_trace_takes_its_clock_from_the_sums_or_says_that_it_has_none(tmp_path):
    file = write_trace(tmp_path / "simulator", in_turns(), mhz=1650, merged=True)
    with pytest.raises(anb.AscendError, match="the clock is unknown"):
        executions(file)
    address = next(row[0] for row in addressed(in_turns()) if row[2] == "MOV_OUT_TO_UB")
    (core := file.parent / "core0.veccore0").mkdir()
    (core / "core0.veccore0_instr_exe.csv").write_text(
        "instr,addr,pipe,call_count,cycles,running_time(us),detail\n"
        f"MOV_OUT_TO_UB,{address},MTE2,4,800,0.48,\n"
    )
    pipes = anb.load(tmp_path).pipes()
    assert "1650 MHz" in repr(pipes)
    assert pipes.set_index("pipe")["busy_cycles"]["MTE2"] == pytest.approx(800, abs=4)


def test_source_lines_keep_commas_in_their_paths(tmp_path):
    file = write_trace(tmp_path, in_turns()).with_name("core0.veccore0_code_exe.csv")
    file.write_text("code,call_count,cycles,running_time(us)\n")
    assert "source_lines" not in anb.load(tmp_path).tables
    file.write_text(file.read_text() + "a,b/add.cpp:37,384,6272,1.07\n")
    lines = anb.load(tmp_path).tables["source_lines"]
    assert lines.to_numpy().tolist() == [["core0.veccore0", "a,b/add.cpp:37", 384, 6272]]


def test_a_log_in_pieces_or_with_windows_line_ends_reads_the_same(tmp_path):
    whole = executions(write_logs(tmp_path, in_turns()))
    log = tmp_path / "core0.veccore0.instr_log.dump"
    lines = log.read_bytes().replace(b"\n", b"\r\n").splitlines(keepends=True)
    for piece, own in (("", lines[:9]), (".2", lines[9:20]), (".10", lines[20:])):
        log.with_name(f"core0.veccore0.instr_log{piece}.dump").write_bytes(b"".join(own))
    pd.testing.assert_frame_equal(executions(tmp_path), whole)


def test_what_is_left_out_is_named(tmp_path):
    write_logs(tmp_path, in_turns())
    write_logs(tmp_path, in_turns(), "core1.veccore0")
    (tmp_path / "core1.veccore0.instr_log.dump").unlink()
    log = tmp_path / "core0.veccore0.instr_log.dump"
    log.write_bytes(log.read_bytes()[:-700])
    said = repr(anb.load(tmp_path).pipes())
    assert "may be cut off" in said
    assert "instr_log: core1.veccore0" in said


def test_a_wait_with_no_set_has_no_guessed_release(tmp_path):
    table = executions(write_logs(tmp_path, [flag("WAIT_FLAG", "MTE2", "VEC", 1, 9)]))
    assert table["released_by"].isna().all()
    assert table["waits_for"].tolist() == ["MTE2"]


def test_other_profiles_say_how_to_get_pipes():
    with pytest.raises(anb.AscendError, match="msprof op simulator"):
        anb.load(anb.sample()).pipes()


@pytest.mark.parametrize("write", [write_logs, write_trace])
def test_damaged_files_give_a_table_or_a_clear_error(tmp_path, write):
    pick, outcomes = random.Random(5), set()
    for _ in range(60):
        write(tmp_path, in_turns(2))
        file = pick.choice(sorted(f for f in tmp_path.rglob("*") if f.is_file()))
        data = bytearray(file.read_bytes())
        for _ in range(pick.randrange(1, 4)):
            at = pick.randrange(len(data))
            data[at : at + pick.choice([1, 1, 5, 300])] = pick.choice(
                [b"", b"9" * 30, b"\xff", b"-", b"e400", b"null", b"[]", b"0"]
            )
        file.write_bytes(data)
        try:
            pipes = anb.load(tmp_path).pipes()
        except anb.AscendError:
            outcomes.add("refused")
        else:
            outcomes.add("read")
            assert (pipes["busy_cycles"] + pipes["wait_cycles"] <= pipes["span_cycles"]).all()
    assert "read" in outcomes


@pytest.fixture(scope="module")
def gemv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gemv")
    with tarfile.open(shared("kernel/real/simulator-gemv.tar.gz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


def test_real_logs_add_up_to_the_simulators_own_sums(gemv):
    table = executions(gemv)
    table = table.assign(cycles=table["end_cycle"] - table["start_cycle"])
    ours = table.groupby(["core", "address"])["cycles"].sum()
    checked = 0
    for file in gemv.rglob("core[01].veccore*_instr_exe.csv"):
        for row in pd.read_csv(file).itertuples():
            assert ours[file.parent.name, int(row.addr, 16)] == row.cycles
            checked += 1
    assert checked > 500


def test_a_real_trace_agrees_with_the_logs_of_its_core(gemv):
    (file,) = gemv.rglob("core2.veccore0/trace.json")
    exact, traced = (
        anb.load(path).pipes().set_index(["core", "pipe"]).loc[file.parent.name]
        for path in (gemv, file)
    )
    assert traced["busy_cycles"]["SCALAR"] == pytest.approx(
        exact["busy_cycles"]["SCALAR"], rel=0.02
    )
    assert traced["span_cycles"]["SCALAR"] == pytest.approx(exact["span_cycles"]["SCALAR"], abs=2)

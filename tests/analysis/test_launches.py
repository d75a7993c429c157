import pandas as pd
import pytest

import ascend_nb as anb
from tests.reference import export, shared


@pytest.fixture
def operator(tmp_path):
    """Four vector cores, of which the last has most of the work."""
    (tmp_path / "OpBasicInfo.csv").write_text(
        "Op Name,Op Type,Task Duration(us),Block Dim,Rated Freq\nadd,vector,100,4,1800\n"
    )
    rows = [
        f"{n},vector0,{us},{us * 1800},{us / 2},{us / 200}"
        for n, us in enumerate([20, 20, 20, 100])
    ]
    header = "block_id,sub_block_id,aiv_time(us),aiv_total_cycles,aiv_vec_time(us),aiv_vec_ratio"
    (tmp_path / "PipeUtilization.csv").write_text("\n".join([header, *rows]))
    return tmp_path


def test_a_launch_has_the_counters_of_its_cores(operator):
    one = anb.load(operator).explain("add")
    assert one.pipes.iloc[0].tolist() == ["Vector", 50, 0.5, 80 * 1800]
    rules = one.rules.set_index("rule")
    assert rules.loc["uneven_cores", ["outcome", "value", "at_stake_us"]].tolist() == [
        "fired",
        0.4,
        60,
    ]


def test_a_named_soc_is_the_only_candidate(operator):
    assert len(anb.load(operator).chips) > 1
    (operator / "dump").mkdir()
    (operator / "dump/op_basic_info.txt").write_text("Soc Version=Ascend910B3\n")
    assert [chip.name for chip in anb.load(operator).chips] == ["Ascend910B3"]
    assert [chip.name for chip in anb.load(operator, "910b2").chips] == ["Ascend910B2"]


def test_the_real_gemv_leaves_most_cores_waiting():
    folder = export("opprof-gemv")
    pipes, memory = (
        pd.read_csv(next(folder.rglob(f"{n}.csv"))) for n in ("PipeUtilization", "Memory")
    )
    profile = anb.load(folder)
    (finding,) = profile.findings().itertuples()
    times = pipes["aiv_time(us)"]
    assert (finding.rule, finding.value) == (
        "uneven_cores",
        pytest.approx(times.mean() / times.max()),
    )
    one = profile.explain(finding.type)
    assert one.pipes.set_index("pipe")["time_us"]["Vector"] == pytest.approx(
        pipes["aiv_vec_time(us)"][times.idxmax()]
    )
    assert one.bytes == pytest.approx(1024 * memory.filter(like="main_memory_datas").sum().sum())


def test_the_simulators_times_say_that_they_are_modelled():
    profile = anb.load(export("simulator-gemv"))
    for shown in (profile.hotspots(["core", "pipe"]), profile.findings(), profile.explain("VAXPY")):
        assert "modelled by the vendor's simulator" in repr(shown)


def launch(folder, times, duration, blocks=None, mhz=1650):
    """A vector kernel whose MTE2 is busy for 90% of each block."""
    (folder / "OpBasicInfo.csv").write_text(
        "Op Name,Op Type,Task Duration(us),Block Dim,Rated Freq\n"
        f"k,vector,{duration},{blocks or len(times)},{mhz}\n"
    )
    header = "block_id,sub_block_id,aiv_time(us),aiv_total_cycles,aiv_mte2_time(us),aiv_mte2_ratio"
    rows = [f"{n},vector0,{us},{us * (mhz or 1650)},{0.9 * us},0.9" for n, us in enumerate(times)]
    (folder / "PipeUtilization.csv").write_text("\n".join([header, *rows]))
    return folder


@pytest.mark.parametrize("chip", [None, "910B4"])
@pytest.mark.parametrize(("blocks", "rounds"), [(8, 1), (40, 1), (41, 2), (1024, 26)])
def test_blocks_take_turns_on_the_cores(tmp_path, chip, blocks, rounds):
    profile = anb.load(launch(tmp_path, [30] * blocks, 30 * rounds), chip)
    (pipe,) = profile.explain("k").pipes.itertuples()
    assert (pipe.time_us, pipe.share) == pytest.approx((27 * rounds, 0.9))
    assert "no_bound" not in set(profile.findings()["rule"])
    assert f"{blocks:,} cores" not in repr(profile)


def test_with_no_chip_the_rounds_are_unknown(tmp_path):
    one = anb.load(launch(tmp_path, [30] * 400, 300, mhz=0)).explain("k")
    assert one.pipes["time_us"].isna().all()
    assert one.pipes["share"].tolist() == pytest.approx([0.9])
    assert "the number of cores is unknown" in repr(one)


def test_a_capture_that_lost_blocks_gives_no_diagnosis(tmp_path):
    profile = anb.load(launch(tmp_path, [30] * 9, 6000, blocks=8192), "910B4")
    assert profile.explain("k").pipes.empty
    assert (
        "Blocks launched: 8,192; rows in its table: 9"
        in profile.checks().set_index("rule")["needs"]["no_bound"]
    )


@pytest.mark.parametrize("chip", [None, "910B4"])
def test_sixty_blocks_on_twenty_cores(chip):
    profile = anb.load(shared("faults/opprof-more-blocks-than-cores"), chip)
    shares = profile.explain("my_kernel").pipes.set_index("pipe")["share"]
    assert shares[["Vector", "Scalar (vector side)"]].round(2).tolist() == [0.31, 0.58]
    assert "180 cores" not in repr(profile)


def test_uneven_cores_do_not_hide_the_busy_pipe():
    profile = anb.load(shared("faults/opprof-uneven-cores-hide-busy-pipe"))
    rules = profile.explain("spmm_kernel").rules.set_index("rule")
    assert set(rules.query("outcome == 'fired'").index) == {"uneven_cores", "memory_bound"}
    assert rules["value"]["memory_bound"] == pytest.approx(0.99, abs=0.005)
    assert profile.efficiency().loc[0, ["bound", "pipe"]].tolist() == ["memory", "MTE2"]


def test_lost_rows_are_said_wherever_a_result_is_read():
    profile = anb.load(shared("faults/opprof-lost-rows-no-note"))
    cause = "Blocks launched: 8,192; rows in its table: 9"
    assert cause in repr(profile)
    assert cause in profile.findings().notes[0]
    assert cause in repr(profile.explain("log_kernel"))
    assert "msprof op" not in repr(profile.findings())


def test_a_short_last_block_leaves_little_to_balance(tmp_path):
    profile = anb.load(launch(tmp_path, [100] * 40 + [10], 111, mhz=1800), "910B3")
    stakes = profile.explain("k").rules.set_index("rule")["at_stake_us"]
    assert stakes["uneven_blocks"] == pytest.approx(111 - 4010 / 40)

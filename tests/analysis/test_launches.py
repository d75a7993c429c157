import pandas as pd
import pytest

import ascend_nb as anb
from tests.reference import export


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
    assert one.pipes.iloc[0].tolist() == ["Vector", 20, 0.2, 80 * 1800]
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
        pipes["aiv_vec_time(us)"].mean()
    )
    assert one.bytes == pytest.approx(1024 * memory.filter(like="main_memory_datas").sum().sum())


def test_the_simulators_times_say_that_they_are_modelled():
    profile = anb.load(export("simulator-gemv"))
    for shown in (profile.hotspots(["core", "pipe"]), profile.findings(), profile.explain("VAXPY")):
        assert "modelled by the vendor's simulator" in repr(shown)

"""Which chip a profile is taken for, and what a baseline takes from the run beside it."""

import re

import pytest

import ascend_nb as anb
from ascend_nb import cli
from tests.conversions import write_texts
from tests.dumps import notes
from tests.profile.test_counted_time import fault, written
from tests.reference import shared
from tests.widgets.user import exported


def test_a_real_910b4_is_not_taken_for_a_950():
    chips = anb.load(fault("opprof-910b4-taken-for-950")).chips
    assert {chip.platform_version for chip in chips} == {5}
    assert "Ascend910B4" in [chip.name for chip in chips]


@pytest.mark.parametrize(
    ("column", "first", "all_of"),
    [("r0_read_cache_hit", 5, {5}), ("read_close_hit", 15, {15}), ("other", 5, {5, 15})],
)
def test_msprof_ops_columns_tell_the_family(tmp_path, column, first, all_of):
    folder = write_texts(tmp_path) / "OPPROF_1"
    (info := folder / "OpBasicInfo.csv").write_text(info.read_text().replace("1800", "1650"))
    rows = [f"block_id,sub_block_id,aiv_time(us),aiv_{column}", "0,vector0,10,4"]
    written(folder, rows, "L2Cache.csv")
    versions = [chip.platform_version for chip in anb.load(folder).chips]
    assert (versions[0], set(versions)) == (first, all_of)


def assert_names_can_be_given_back(path, shell):
    printed = re.search(r"fits (Ascend910B \(first generation\))\.", notes(anb.load(path)))[1]
    for name in (printed, "Ascend910B", "910B-first-generation"):
        editor = shell.run_cell_magic("ascend_formula", f'{path} --chip "{name}"', "chip.ai_cores")
        for profile in (anb.load(path, chip=name), editor.profile):
            assert [(chip.family, chip.ai_cores) for chip in profile.chips] == [("910A", 30)]
        assert len(anb.load_many([path], chip=name).hotspots()) == 1
        assert shell.run_line_magic("ascend_chip", name).value == "Ascend910B"


def test_a_real_first_generation_910(shell):
    assert_names_can_be_given_back(fault("first-generation-910-named-910b"), shell)


def test_a_first_generation_910(tmp_path, shell):
    header = "Op Name,Task Duration(us),Block Num,aicore_time(us),total_cycles,mac_ratio"
    file = written(tmp_path, [header, "a,1010,30,1000,27000000,0.5"])
    assert_names_can_be_given_back(file, shell)


def test_an_a2_profile_does_not_take_the_older_chip_by_accident(dump):
    with pytest.raises(anb.AscendError, match=r"Ascend910B3.*write Ascend910B-first-generation"):
        anb.load(dump, chip="Ascend910B")
    assert "(first generation)" in notes(anb.load(dump, chip="Ascend910B-first-generation"))


def assert_pipes_are_equal(table):
    pipes = [name for name in table if re.fullmatch(r"ai[cv]_\w+_us", name)]
    assert table[pipes].count().sum() > 0
    assert all(table[name].equals(table[f"baseline_{name}"]) for name in pipes)


def test_the_real_baseline_takes_the_blocks(shell):
    path = shared("profile/real/raw/910b-matmul-torch")
    explorer = shell.run_line_magic("ascend", f"{path} --blocks 20 --baseline {path}")
    assert_pipes_are_equal(exported(explorer))


def test_a_baseline_takes_the_blocks_that_are_given(level0, shell, tmp_path):
    name = anb.load(level0).tasks["name"][0]
    for blocks in (20, {name: 20}):
        assert_pipes_are_equal(anb.load(level0, blocks=blocks).compare(level0))
    explorer = shell.run_line_magic("ascend", f"{level0} --blocks 20 --baseline {level0}")
    explorer.editor.blocks = 10
    assert_pipes_are_equal(exported(explorer))
    report = tmp_path / "report.html"
    cli.main(["report", str(level0), "--blocks=20", f"--baseline={level0}", f"--output={report}"])
    assert "The baseline has pipe times from the block count" in report.read_text(encoding="utf-8")


def test_a_loaded_baseline_is_compared_as_it_is(level0):
    table = anb.load(level0, blocks=20).compare(anb.load(level0))
    assert "The baseline lacks block counts" in notes(table)

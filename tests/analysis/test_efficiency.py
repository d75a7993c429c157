import math
import pickle

import numpy as np
import pandas as pd
import pytest

import ascend_nb as anb
from tests.analysis.exports import PEAK, loaded, real_rank, row_of, task
from tests.reference import export, shared

COUNTERS = "^ai[cv]"
NZ = "FRACTAL_NZ"
MNK = 2 * 64 * 96 * 160


@pytest.mark.parametrize("rank", [0, 2])
def test_every_real_matmul_agrees_with_the_study(rank):
    theirs = pd.read_csv(shared("profile/peer_results/pandas_matmul_mfu.csv")).query(
        "rank == @rank"
    )
    ours = anb.load(real_rank(rank)).efficiency()
    assert len(theirs) > 10
    for each in theirs.to_dict("records"):
        row = row_of(ours, (each["Type"], each["Input Shapes"]))
        assert (row.calls, row.flops, row.bytes) == (
            each["calls"],
            each["flops"],
            each["min_bytes"],
        )
        assert row.mfu == pytest.approx(each["mfu"], abs=0.0006)
        assert row.intensity == pytest.approx(each["flop_per_byte"], abs=0.001)


def test_the_counters_show_that_the_real_attention_is_causal():
    table = anb.load(real_rank(2)).efficiency().drop_duplicates("type").set_index("type")
    dense = 4 * 16 * 4096 * 4096 * 128
    assert table["flops"]["FlashAttentionScore"] == dense / 2
    assert table["flops"]["FlashAttentionScoreGrad"] == 2.5 * dense / 2
    assert np.isnan(table["bytes"]["IndexPutV2"])
    assert table["tb_s"].max() < 4


def test_real_convolutions_have_flops_and_fp32_is_not_held_to_the_fp16_peak():
    profile = anb.load(export("pt-text-level1"))
    kernel = ("Conv2D", "32,48,13,13,8;432,16,16,8;256")
    row = row_of(profile.efficiency(), kernel)
    assert row.flops == 2 * (32 * 256 * 13 * 13) * 384 * 3 * 3
    assert np.isnan(row.mfu)
    assert profile.efficiency().query("type.str.contains('Conv2D')")["flops"].notna().all()


@pytest.mark.parametrize(
    ("kind", "ins", "outs", "formats", "flops"),
    [
        ("MatMul", "64,96;96,160", "64,160", "ND;ND;ND", MNK),
        ("MatMulV2", "64,96;160,96;160", "64,160", "ND;ND;ND", MNK),
        ("MatMulV3", "96,64;96,160", "64,160", "ND;ND;ND", MNK),
        ("MatMulV3", "96,64;160,96", None, "ND;ND;ND", MNK),
        ("MatMulV3", "96,64;96,64", None, "ND;ND;ND", math.nan),
        ("BatchMatMulV2", "3,5,64,96;3,5,160,96", "3,5,64,160", "ND;ND;ND", 15 * MNK),
        ("BatchMatMulV2", "7,64,96;96,160", "7,64,160", "ND;ND;ND", 7 * MNK),
        ("BatchMatMul", "3,1,64,96;5,96,160", "3,5,64,160", "ND;ND;ND", 15 * MNK),
        ("MatMulV2", "6,4,16,16;10,6,16,16", "10,4,16,16", f"{NZ};{NZ};{NZ}", MNK),
        ("MatMulV2", "2,96;6,10,16,16", "2,150", f"ND;{NZ};ND", 2 * 2 * 96 * 150),
        ("BatchMatMul", "3,6,4,16,16;3,96,160", "3,64,160", f"{NZ};ND;ND", 3 * MNK),
        ("MatMul", "64,97;96,160", "64,160", "ND;ND;ND", math.nan),
        ("MatMul", "-1,96;96,160", "-1,160", "ND;ND;ND", math.nan),
        ("GroupedMatmul", "64,96;8,96,160", "64,160", "ND;ND;ND", MNK),
        ("Conv2D", "8,32,9,9;64,16,3,3", "8,64,7,7", "NCHW;NCHW;NCHW", 2 * 8 * 64 * 49 * 144),
        ("Conv2D", "8,9,9,16;3,3,16,64", "8,7,7,64", "NHWC;HWCN;NHWC", 2 * 8 * 64 * 49 * 144),
        ("Conv2D", "8,9,9,16;3,3,16,64", "8,7,7,64", "ND;ND;ND", math.nan),
        ("Add", "64,96;64,96", "64,96", "ND;ND;ND", math.nan),
    ],
)
def test_flops_from_shapes(tmp_path, kind, ins, outs, formats, flops):
    profile = loaded(tmp_path, task(kind, 50, ins, outs, formats=formats), without=COUNTERS)
    np.testing.assert_equal(profile.efficiency()["flops"][0], flops)
    np.testing.assert_allclose(profile.efficiency()["mfu"][0], flops / 50e-6 / PEAK)


@pytest.mark.parametrize(
    ("query", "key", "statistics"),
    [
        ("256,2,1024", "512,2,256", "2,8,256,8"),  # SBH, with grouped keys
        ("2,256,1024", "2,512,1024", "2,8,256,8"),
        ("2,8,256,128", "2,8,512,128", "2,8,256,8"),
        ("2,256,8,128", "2,512,8,128", "2,8,256,8"),
        ("2,8,256,128", "2,8,512,128", ""),
    ],
)
@pytest.mark.parametrize(("busy", "part"), [(1.05, 1), (0.56, 0.5), (0.2, 0.2)])
def test_attention_in_any_layout_and_the_counters_decide(
    tmp_path, query, key, statistics, busy, part
):
    dense = 4 * 2 * 8 * 256 * 512 * 128
    ins, outs = f"{query};{key};{key}", f"{statistics};;;{query}"
    row = task("FlashAttentionScore", 100, ins, outs, mac=busy * dense / PEAK / 100e-6)
    assert loaded(tmp_path, row).efficiency()["flops"][0] == pytest.approx(part * dense)


def test_attention_without_counters_gets_a_range(tmp_path):
    row = task("FlashAttentionScore", 900, ";".join(["1000,1,1000"] * 3), "1000,1,1000")
    one = loaded(tmp_path, row, without=COUNTERS).explain("FlashAttentionScore")
    assert np.isnan(one.flops)
    assert "2 GFLOP if causal and 4 GFLOP if dense" in repr(one)


def test_without_shapes_the_counters_give_an_estimate(tmp_path, level0):
    row = loaded(tmp_path, task("MyKernel", 100, mac=0.4)).efficiency().iloc[0]
    assert (row["mfu"], row["flops"]) == pytest.approx((0.4, 0.4 * PEAK * 100e-6))
    assert row["flops_from"] == "counters"
    table = anb.load(level0).efficiency()
    assert table["mfu"].max() == pytest.approx(0.67, abs=0.05)
    assert "--task-time=l1" in repr(table)


def test_impossible_estimates_are_withheld_and_coverage_is_stated(tmp_path):
    table = loaded(
        tmp_path,
        task("Add", 70, "1000,1000;1000,1000", "1000,1000", core="AI_VECTOR_CORE", mte2=0.9),
        task("MatMul", 20, "8192,8192;8192,8192", "8192,8192", mac=0.9),
        task("Gather", 10, "1000,1000;4", "4,1000", core="AI_VECTOR_CORE"),
    ).efficiency()
    assert table["bytes"].fillna(0).tolist() == [6e6, 0, 0]
    assert table["bound"][0] == "memory"
    assert table[["flops", "mfu"]].isna().all(axis=None)
    assert (table["flops_from"][1], table["bytes_from"][1]) == ("withheld", "withheld")
    assert "bytes 70%" in table.notes[0]


def test_the_user_supplies_what_is_missing(tmp_path):
    rows = task("Mine", 100, "8", dtype="FLOAT"), task("Mine", 50, "4", dtype="FLOAT")
    plain = loaded(tmp_path, *rows)
    profile = plain.assuming(flops={("Mine", "4"): 1e9, "Mine": 4e9}, bytes={"Mine": 1e6})
    assert profile.efficiency()["intensity"].tolist() == [4000, 1000]
    assert "peak_tflops" in repr(profile.efficiency())
    profile = pickle.loads(pickle.dumps(profile.assuming(peak_tflops={"float32": 80})))
    assert profile.efficiency()["mfu"].tolist() == pytest.approx([0.5, 0.25])
    found = row_of(profile.findings(), ("Mine", "8"))
    assert (found.rule, found.at_stake_us) == ("low_mfu", pytest.approx(100 * (1 - 0.5 / 0.8)))
    assert plain.efficiency()["flops"].isna().all()
    for bad in (
        {"flops": {"Nine": 1}},
        {"flops": 3},
        {"bytes": {"Mine": -1}},
        {"peak_tflops": "x"},
    ):
        with pytest.raises(anb.AscendError):
            plain.assuming(**bad)


def test_flops_bytes_and_mfu_are_names_in_formulas(profile):
    def value(text):
        return profile.evaluate(text, where='type == "MatMulV3"').frame.iloc[0, -1]

    assert value("MEAN(flops)") == 2 * 512 * 1024 * 2048
    assert value("MEAN(Bytes)") == 2 * (512 * 1024 + 1024 * 2048 + 512 * 2048)
    mfu = value("MEAN(mfu)")
    assert value("flops = shape_flops / 2\nx = MEAN(mfu)") == pytest.approx(mfu / 2)
    assert value("aic_core_num = 40\nx = MEAN(mfu)") == pytest.approx(mfu / 2)
    assert "estimate" in " ".join(profile.evaluate("mfu").notes)
    profile.tasks["flops"] = 512 * 1024 * 2048
    assert value("MEAN(mfu)") == pytest.approx(mfu / 2)


def test_loading_works_none_of_it_out(profile):
    assert len(profile.tasks) == len(profile.evaluate("x = duration_us").frame)
    assert vars(profile._scope.work).keys() == {"_cleaned"}


def test_with_no_chip_what_no_chip_could_do_is_withheld(tmp_path):
    row = task("MatMul", 20, "8192,8192;8192,8192", "8192,8192")
    table = loaded(tmp_path, row, without=COUNTERS, chip=None).efficiency()
    assert table.loc[0, ["flops_from", "bytes_from"]].tolist() == ["withheld"] * 2
    chips = anb.chips.table()
    assert chips.filter(like="_bw_tb_s").max(axis=None) < 10
    assert chips.filter(like="_tops").max(axis=None) < 2200

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ascend_nb as anb
from ascend_nb.ops.tensors import Shapes
from tests.analysis.exports import PEAK, loaded, task
from tests.reference import shared

COUNTERS = "^ai[cv]"
NOT_TOLD_BY_SHAPES = {"fa-TND", "fa-causal-window", "fa-causal-S256", "fia-prefill-TND"}
PADDED = {"conv-stem", "conv-depthwise"}


def kernel(folder, kind, ins, outs, us=1e5, **more):
    """Its row of efficiency(), with no counters."""
    return loaded(folder, task(kind, us, ins, outs, **more), without=COUNTERS).efficiency().iloc[0]


def by_name(file, formula):
    profile = anb.load(shared(f"faults/llm-flops/{file}.csv"), "910B3")
    return profile.evaluate(f"x = MEAN({formula})", by="name").frame.set_index("name")["x"]


@pytest.fixture
def expected():
    return pd.read_csv(shared("faults/llm-flops/expected.csv"), index_col="name")["true_flops"]


def test_the_llm_ops_wherever_shapes_determine_them(expected):
    told = expected.drop([*NOT_TOLD_BY_SHAPES, *PADDED])
    for file, name in (("no_counters", "shape_flops"), ("kernel_details", "flops")):
        assert by_name(file, name)[told.index].to_dict() == told.to_dict()


def test_the_other_llm_ops_are_right_or_called_a_bound(expected):
    flops = by_name("kernel_details", "flops")
    for name in ("fa-TND", "fia-prefill-TND"):
        assert flops[name] == pytest.approx(expected[name], rel=1e-3)
    is_bound = by_name("no_counters", "shape_flops_is_bound")
    for name in NOT_TOLD_BY_SHAPES | PADDED:
        assert is_bound[name] == 1
        assert flops[name] >= expected[name] * 0.999
    assert (flops <= by_name("kernel_details", "cube_share * peak_flops * duration_us") / 0.97e6)[
        [name for name in flops.index if name.startswith("fa")]
    ].all()


@pytest.mark.parametrize(
    ("kind", "ins", "outs", "flops"),
    [
        ("GroupedMatmul", "96,64;4,64,160;;;;;;4", "96,160", 2 * 96 * 64 * 160),
        ("GroupedMatmulV4", "96,64;4,160,64", "96,160", 2 * 96 * 64 * 160),
        ("GroupedMatmul", "96,64;96,160", "4,64,160", 2 * 96 * 64 * 160),
        ("GroupedMatmul", "96,64;32,64;64,160;64,160", "96,160;32,160", math.nan),
        ("GroupedMatmulAdd", "96,64;96,160;4;256,160", "256,160", 2 * 96 * 64 * 160),
        ("GroupedMatmulSwigluQuant", "96,64;4,64,160", "96,80;96", 2 * 96 * 64 * 160),
        ("GroupedMatmulFinalizeRouting", "96,64;4,64,160", "12,160", 2 * 96 * 64 * 160),
        ("AllGatherMatmul", "12,64;160,64", "96,160;96,64", 2 * 96 * 64 * 160),
        ("MatmulReduceScatterV2", "96,64;160,64", "12,160", 2 * 96 * 64 * 160),
        ("TransposeBatchMatMul", "3,96,64;3,64,160", "96,1,480", 6 * 96 * 64 * 160),
        ("FFN", "2,48,64;64,320;160,64", "2,48,64", 6 * 96 * 64 * 160),
        ("FFN", "96,64;4,64,160;4,160,64;4", "96,64", 4 * 96 * 64 * 160),
        ("PromptFlashAttention", "2,300,8,64;2,500,2,64;2,500,2,64", "2,300,8,64", 614_400_000),
        ("IncreFlashAttention", "2,1,512;2,500,128;2,500,128", "2,1,512", 4 * 2 * 512 * 500),
        ("FlashAttentionScore", "900,8,64;900,2,64;900,2,64;;;;;;1;1", "900,8,8", 2048 * 900**2),
    ],
)
def test_flops_of_llm_ops(tmp_path, kind, ins, outs, flops):
    np.testing.assert_equal(kernel(tmp_path, kind, ins, outs)["flops"], flops)


@given(
    batch=st.integers(1, 4),
    heads=st.sampled_from([(8, 8), (32, 8), (32, 1), (40, 40)]),
    queries=st.sampled_from([1, 8, 32, 40, 300, 4096]),
    sizes=st.sampled_from([(64, 64), (128, 128), (192, 128)]),
    layout=st.sampled_from(["BNSD", "BSND", "BSH", "SBH"]),
    is_gradient=st.booleans(),
)
def test_self_attention_in_any_layout(
    tmp_path_factory, batch, heads, queries, sizes, layout, is_gradient
):
    def shape(n, d):
        return ",".join(
            str({"B": batch, "N": n, "S": queries, "D": d, "H": n * d}[a]) for a in layout
        )

    (n, kv), (d, dv) = heads, sizes
    ins, statistics = f"{shape(n, d)};{shape(kv, d)};{shape(kv, dv)}", f"{batch},{n},{queries},8"
    kind, outs, widths = "FlashAttentionScore", f"{statistics};{statistics};;{shape(n, dv)}", d + dv
    if is_gradient:
        kind, outs, widths = "FlashAttentionScoreGrad", ins, 3 * d + 2 * dv
        ins += f";{shape(n, dv)};{statistics};{statistics};;{shape(n, dv)}"
    row = kernel(tmp_path_factory.getbasetemp(), kind, ins, outs)
    assert (row["flops"], row["flops_is_bound"]) == (2 * batch * n * queries**2 * widths, False)


PAGED = "16,32,1,128;900,128,1024;900,128,1024;;;16;16;;;;;;;;16,32"


@pytest.mark.parametrize(
    ("kind", "ins", "outs", "words"),
    [
        ("FusedInferAttentionScore", PAGED, "16,32,1,128", "paged KV cache"),
        ("FlashAttentionScore", "900,8,64;900,8,64;900,8,64;;;;;;3;3", "900,8,8", "packed"),
        ("PromptFlashAttention", ";".join(["1,8,900,64"] * 3) + ";;900,900", "1,8,900,64", "mask"),
        ("MatMul", "64,97;96,160", "64,160", "do not fit"),
        ("MatMul", "-1,96;96,160", "-1,160", "not recorded as a number"),
        ("FusedInferAttentionScore", ";".join(["900,16,128"] * 3), "900,16,128", "which axis"),
        ("MatMul", None, None, "no shapes"),
        ("Add", "8;8", "8", "No formula"),
    ],
)
def test_an_op_with_no_figure_gets_a_reason(tmp_path, kind, ins, outs, words):
    row = kernel(tmp_path, kind, ins, outs)
    assert np.isnan(row["flops"])
    assert words in row["flops_note"]


def test_a_paged_cache_bounds_the_counters_and_has_no_bytes(tmp_path):
    most = 4 * 16 * 32 * 128 * 32 * 128
    row = task("FusedInferAttentionScore", 900, PAGED, "16,32,1,128", mac=4 * most / PEAK / 900e-6)
    found = loaded(tmp_path, row).efficiency().iloc[0]
    assert (found["flops"], found["flops_is_bound"]) == (most, True)
    assert np.isnan(found["bytes"])
    assert "only a part" in found["bytes_note"]


def test_a_grouped_matmul_is_called_an_upper_bound(tmp_path):
    profile = loaded(tmp_path, task("GroupedMatmul", 90, "96,64;4,64,160", "96,160"))
    assert profile.efficiency()["bytes"][0] == 2 * (96 * 64 + 4 * 64 * 160 + 96 * 160)
    assert "upper bounds for 1 kernel (GroupedMatmul)" in repr(profile.efficiency())
    assert "upper bound" in repr(profile.explain("GroupedMatmul"))


@pytest.mark.parametrize(
    ("label", "op_class", "has_bytes"),
    [
        ("matmulv3", "matmul", True),
        ("aclnnMm_MatMulCommon_MatMulV2", "matmul", True),
        ("aclnnMm_MatMulCommon_MemSet", "other", True),
        ("Conv2DBackpropFilter6", "convolution", True),
        ("Conv2DBackpropFilter6_MemSet", "other", True),
        ("trans_TransData_12", "layout", True),
        ("Default/network-Net/Cast-op12", "cast", True),
        ("GatherV2", "other", False),
        ("PpMatMulBf16NdNzNdKernel", "matmul", True),
        ("PpMatmulF16NzM300Kernel", "matmul", True),
        ("UnpadFlashAttentionBF16NdKernel", "attention", True),
        ("MLAKernel", "attention", False),
        ("ReshapeAndCacheNzKernel", "other", False),
        ("ScatterElementsV2Float16Int32Kernel", "other", False),
        ("TransdataNdToNzKernel", "layout", True),
        ("CastBF16F32Kernel", "cast", True),
        ("GenAttentionMaskKernel", "other", True),
        ("AllGatherMatmul", "matmul", True),
        ("GemmaRmsNorm", "other", True),
        ("NormRopeCache", "other", True),
        ("RotaryPositionEmbedding", "other", True),
        ("matmul_kernel", "other", True),
        ("my_cast", "other", True),
        ("AttentionUpdate", "other", True),
    ],
)
def test_types_match_by_declared_names_and_never_by_fragments(tmp_path, label, op_class, has_bytes):
    profile = loaded(tmp_path, task(label, 50, "8,8;8,8", "8,8"))
    assert profile.hotspots("op_class")["op_class"].tolist() == [op_class]
    assert profile.efficiency()["bytes"].notna().tolist() == [has_bytes]


def test_the_scale_of_an_mx_matmul_is_one_byte():
    table = anb.load(shared("faults/mx-scale-dtype-drops-roofline")).efficiency()
    assert table["bytes"].tolist() == [4_331_520]


def test_an_unknown_dtype_is_named(tmp_path):
    table = loaded(tmp_path, task("Add", 9, "8;8", "8", dtype="DT_FLOAT5")).efficiency()
    assert np.isnan(table["bytes"][0])
    assert "DT_FLOAT5" in table["bytes_note"][0]
    assert any("DT_FLOAT5" in note for note in table.notes)


def test_analysis_and_latency_count_one_nz_matmul_alike(tmp_path):
    formats = "FRACTAL_NZ;FRACTAL_NZ;ND"
    row = task("MatMulV2", 50, "256,1,16,16;256,256,16,16", "1,4096", formats=formats)
    profile = loaded(tmp_path, row)
    assert profile.efficiency()["flops"].tolist() == [2 * 4096 * 4096]
    assert anb.latency.fit(profile).points["size"].tolist() == [2 * 4096 * 4096]


@given(st.lists(st.text("0123456789,;- x宽", max_size=24), max_size=6))
def test_shapes_parse_as_plain_python_would(labels):
    shapes = Shapes(labels)
    for code, label in enumerate(labels):
        tensors = label.replace(" ", "").split(";")
        assert shapes.lengths[code] == len(tensors)
        for slot, tensor in enumerate(tensors):
            at, words = shapes.firsts[code] + slot, tensor.split(",") if tensor else []
            expected = [float(w) if w.isdigit() and len(w) <= 15 else math.nan for w in words]
            found = shapes.dims[shapes.starts[at] :][: shapes.ranks[at]]
            np.testing.assert_equal(found, np.array(expected))


@pytest.mark.parametrize(
    ("kind", "ins", "dtypes"),
    [
        ("QuantBatchMatmulV3", "96,8;160,8", "INT32;INT32"),
        ("WeightQuantBatchMatmulV2", "96,64;64,20", "DT_BF16;INT32"),
        ("GroupedMatmul", "96,64;4,64,20", "INT8;INT32"),
    ],
)
def test_int4_that_is_packed_in_int32(tmp_path, kind, ins, dtypes):
    row = kernel(tmp_path, kind, ins, "96,160", columns={"Input Data Types": dtypes})
    assert row["flops"] == 2 * 96 * 64 * 160


def test_heads_are_not_taken_for_misaligned_keys(tmp_path):
    row = task("PromptFlashAttention", 900, ";".join(["64,20,32,128"] * 3), "64,20,32,128")
    assert loaded(tmp_path, row, without=COUNTERS).findings().empty


def test_a_decode_step_reads_no_more_experts_than_it_has_rows(tmp_path):
    row = task("GroupedMatmul", 40, "8,2048;128,2048,1536", "8,1536", mac=0.05, mte2=0.75)
    profile = loaded(tmp_path, row)
    assert profile.efficiency()["bytes"][0] == 2 * (8 * 2048 + 8 * 2048 * 1536 + 8 * 1536)
    assert "low_mfu" not in set(profile.findings()["rule"])


def test_a_bound_gives_way_to_what_the_cube_did(tmp_path):
    row = task("GroupedMatmul", 80, "768,2048;16,2048,1536", "768,1536", mac=0.1)
    assert loaded(tmp_path, row).efficiency()["mfu"][0] == pytest.approx(0.1)

"""Each call of Ascend C against NumPy."""

import ml_dtypes
import numpy as np
import pytest

from ascend_nb.schedule import from_ascendc, plan, search
from tests.schedule.softmax import BROKEN, SOFTMAX, TENSORS, WANTED

RANDOM = np.random.default_rng(1)
A, B, OLD = (RANDOM.uniform(0.5, 2, 256).astype("f4") for _ in range(3))
SIGNED = A - 1
LANE = np.arange(256) % 64
ELEMENTWISE = {
    "Add(z, a, b": A + B,
    "Sub(z, a, b": A - B,
    "Mul(z, a, b": A * B,
    "Div(z, a, b": A / B,
    "Max(z, a, b": np.maximum(A, B),
    "Min(z, a, b": np.minimum(A, B),
    "MulAddDst(z, a, b": A * B + OLD,
    "Adds(z, a, 3.0f": A + 3,
    "Muls(z, a, -2": A * -2,
    "Maxs(z, a, (float)1": np.maximum(A, 1),
    "Mins(z, a, static_cast<float>(1)": np.minimum(A, 1),
    "LeakyRelu(z, s, 0.25f": np.where(SIGNED < 0, SIGNED / 4, SIGNED),
    "Axpy(z, a, 2.0f": 2 * A + OLD,
    "Abs(z, s": np.abs(SIGNED),
    "Relu(z, s": np.maximum(SIGNED, 0),
    "Exp(z, a": np.exp(A),
    "Ln(z, a": np.log(A),
    "Sqrt(z, a": np.sqrt(A),
    "Rsqrt(z, a": A**-0.5,
    "Reciprocal(z, a": 1 / A,
    "Cast(z, a, RoundMode::CAST_FLOOR": np.floor(A),
    "Duplicate(z, 7.0f": np.full(256, 7),
    "Select(z, bits, a, b, SELMODE::VSEL_TENSOR_TENSOR_MODE": np.where(A < B, A, B),
    "Select(z, bits, a, 9.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE": np.where(A < B, A, 9),
    "Select(z, bits, a, b, SELMODE::VSEL_CMPMASK_SPR": np.where((A < B)[LANE], A, B),
}


def result(text, name="z", **tensors):
    bits = np.packbits(A < B, bitorder="little")
    schedule = from_ascendc(text, {"a": A, "b": B, "s": SIGNED, "bits": bits, "z": OLD} | tensors)
    assert schedule.problems == []
    run = schedule.run()
    assert all(step.sentence and step.text for step in run.steps)
    assert schedule.cycles() > 0
    return run.tensors[name]


@pytest.mark.parametrize("call", ELEMENTWISE)
def test_the_count_mask_and_bit_forms(call):
    strides = "1, 8" if call.startswith("Duplicate") else "{}"
    for rest, active in {
        "200": np.arange(256) < 200,
        f"50, 4, {strides}": LANE < 50,
        f"odd, 4, {strides}": LANE % 2 == 1,
    }.items():
        got = result(f"uint64_t odd[2] = {{0xAAAAAAAAAAAAAAAA, 0}}; AscendC::{call}, {rest});")
        assert np.allclose(got, np.where(active, ELEMENTWISE[call], OLD), rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "wanted"),
    [
        ("WholeReduceSum(z, a, 50, 4, 1, 1, 8)", A.reshape(4, 64)[:, :50].sum(1)),
        ("ReduceRepeat<ReduceType::SUM>(z, a, 50, 4, 1, 1, 8)", A.reshape(4, 64)[:, :50].sum(1)),
        ("BlockReduceSum(z, a, 4, 64, 1, 1, 8)", A.reshape(-1, 8).sum(1)),
        ("BlockReduceMax(z, a, 1, 20, 1, 1, 8)", [A[:8].max(), A[8:16].max(), A[16:20].max()]),
        ("BlockReduceMin(z, a, 1, 64, 1, 2, 8)", A.reshape(-1, 16)[:8, :8].min(1)),
        ("ReduceDataBlock<ReduceType::MIN>(z, a, 64, 4, 1, 1, 8)", A.reshape(-1, 8).min(1)),
        ("PairReduceSum(z, a, 4, 64, 1, 1, 8)", A[::2] + A[1::2]),
        ("ReducePairElem<ReduceType::SUM>(z, a, 64, 4, 1, 1, 8)", A[::2] + A[1::2]),
        ("ReduceSum(z, a, b, 200)", [A[:200].sum()]),
        ("ReduceSum(z, a, b, 50, 2, 16)", [A[:50].sum() + A[128:178].sum()]),
        ("ReduceMax(z, a, b, 200)", [A[:200].max()]),
        ("ReduceMin(z, a, b, 50, 4, 8, false)", [A[LANE < 50].min()]),
        ("Brcb(z, a, 2, {1, 8})", A[:16].repeat(8)),
        ("Copy(z, a, 8, 4, {1, 1, 1, 8})", A[LANE < 8]),
        ("DataCopy(z, a[8], 16)", A[8:24]),
        ("DataCopy(z, a, {2, 1, 3, 0})", [*A[:8], *A[32:40]]),
        (
            "SetMaskCount(); SetVectorMask<float, MaskMode::COUNTER>(72);"
            "Copy<float, false>(z, a, MASK_PLACEHOLDER, 2, {1, 1, 9, 16}); SetMaskNorm()",
            [*A[:72], *A[128:200]],
        ),
    ],
)
def test_reductions_and_copies_write_just_their_results(call, wanted):
    assert np.allclose(result(f"{call};"), [*wanted, *OLD[len(wanted) :]], rtol=1e-6)


@pytest.mark.parametrize(("dtype", "bits"), [("f4", "u4"), ("f2", "u2")])
def test_a_maximum_comes_with_its_index(dtype, bits):
    x = RANDOM.standard_normal(9000).astype(dtype)
    tensors = {"x": x, "work": np.zeros(512, dtype), "z": np.zeros(16, dtype)}
    rows = x[: 512 // x.itemsize].reshape(2, -1)
    call = f"WholeReduceMax(z, x, {rows.shape[1]}, 2, 1, 1, 8"
    pairs = result(f"{call});", **tensors)[:4]
    assert [*pairs[::2], *pairs.view(bits)[1::2]] == [*rows.max(1), *rows.argmax(1)]
    swapped = result(f"{call}, ReduceOrder::ORDER_INDEX_VALUE);", **tensors)[:4]
    assert swapped.tobytes() == pairs[[1, 0, 3, 2]].tobytes()
    lanes = result(f"{call}, ReduceOrder::ORDER_ONLY_INDEX);", **tensors).view("u4")[:2]
    assert lanes.tolist() == rows.argmax(1).tolist()
    least = result("ReduceMin(z, x, work, 9000, true);", **tensors)
    assert (least[0], least.view(bits)[1]) == (x.min(), x.argmin())


@pytest.mark.parametrize(
    ("mode", "wanted"), [("LT", A < B), ("GE", A >= B), ("EQ", A == B), ("NE", A != B)]
)
def test_comparisons_pack_bits(mode, wanted):
    out = np.zeros(32, "u1")
    for rest in ("256", "64, 4, {1, 1, 1, 8, 8, 8}"):
        got = result(f"Compare(z, a, b, CMPMODE::{mode}, {rest});", z=out)
        assert np.array_equal(np.unpackbits(got, bitorder="little"), wanted)
    got = result("CompareScalar(z, a, 1.0f, CMPMODE::GT, 256);", z=out)
    assert np.array_equal(np.unpackbits(got, bitorder="little"), A > 1)


@pytest.mark.parametrize(
    ("mode", "whole", "ulps"),
    [
        ("RINT", [2, -2, 2, -1], [0, 0, 1, 2]),
        ("FLOOR", [2, -3, 1, -2], [0, -1, 0, 1]),
        ("CEIL", [3, -2, 2, -1], [1, 0, 1, 2]),
        ("ROUND", [3, -3, 2, -1], [1, -1, 1, 2]),
        ("TRUNC", [2, -2, 1, -1], [0, 0, 0, 1]),
    ],
)
def test_cast_rounds_as_asked(mode, whole, ulps):
    call = f"Cast(z, x, RoundMode::CAST_{mode}, 4);"
    x = np.array([2.5, -2.5, 1.75, -1.25], "f2")
    assert result(call, x=x, z=np.zeros(4, "i4")).tolist() == whole
    for dtype, ulp in (("f2", 2**-10), (ml_dtypes.bfloat16, 2**-7)):
        signs = np.array([1, -1, 1, 1])
        x = (signs + np.array([0.5, -0.5, 0.75, 1.5]) * ulp).astype("f4")
        got = result(call, x=x, z=np.zeros(4, dtype))
        assert ((got.astype(float) - signs) / ulp).tolist() == ulps


def test_mixed_dtypes_take_their_lanes_from_the_wider():
    half = A.astype("f2")
    wide = result("Cast(z, h, RoundMode::CAST_NONE, 64, 4, {1, 1, 8, 4});", h=half)
    assert np.array_equal(wide, half)
    assert np.allclose(result("Axpy(z, h, (half)2, 256);", h=half), 2 * wide + OLD)
    big = np.array([300, -300, np.nan, 1], "f2")
    small = result("Cast(z, h, RoundMode::CAST_NONE, 4);", h=big, z=np.zeros(4, "i1"))
    assert small.tolist() == [127, -128, 0, 1]
    source = "constexpr RoundMode mode = RoundMode::CAST_NONE; Cast(z, a, mode, 1);"
    assert result(source, a=A * 1e6, z=half)[0] == 65504


def test_a_softmax_and_a_broken_one():
    sound = from_ascendc(SOFTMAX, TENSORS, expected={"z": WANTED})
    run = sound.run()
    assert (sound.problems, run.error < 1e-7) == ([], True)
    inputs = run.inputs_of("z", 3, 5)
    assert (set(inputs["tile"]), set(inputs["row"]), len(inputs)) == ({"x"}, {3}, 64)
    assert not TENSORS["z"].any()
    assert from_ascendc(BROKEN, TENSORS, expected={"z": WANTED}).problems == [
        "Wrong result: 448 of 512 elements of z (first z[1, 0]) are not as expected."
    ]


@pytest.mark.parametrize(
    "make",
    [
        lambda: plan("rowsum", (64, 128)),
        lambda: plan("rowsum", (5, 320), valid=(5, 300)),
        lambda: plan("rowmax", (8, 256), "f16", valid=(7, 200)),
        lambda: plan("rowprod", (3, 32), "f16"),
        lambda: plan("rowmin", (3, 16), "i32", valid=(3, 13)),
        lambda: plan("rowsum", (3, 32), "i16"),
        lambda: plan("colsum_binary", (7, 72)),
        lambda: plan("colmax", (4, 104), valid=(4, 100)),
        lambda: plan("sub", (4, 200), valid=(4, 150)),
        lambda: plan("rdivs", (4, 64), scalar=-0.1),
        lambda: plan("mins", (4, 64), scalar=-np.inf, inplace=True),
        lambda: search("rowsum", (16, 200)),
        lambda: search("rowmax", (20, 48), "f16"),
    ],
)
def test_an_export_reads_back_to_the_same_result(make):
    schedule = make()
    run, job = schedule.run(), schedule._job
    tensors = {name: np.zeros(shape, job.numpy) for name, shape in job.tiles.items()}
    for name, values in zip(job.inputs, run._inputs, strict=True):
        tensors[name][: job.valid[0], : job.valid[1]] = values
    back = from_ascendc(schedule.ascendc, tensors)
    rows, columns = job.output_shape
    got = back.run().tensors[job.output][:rows, :columns]
    assert np.array_equal(got.ravel(), run.output.ravel())
    assert np.array_equal(got, run.tensors[job.output][:rows, :columns])
    assert back.problems == []
    assert "Not compiled" in schedule.ascendc

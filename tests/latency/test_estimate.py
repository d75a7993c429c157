import pytest

import ascend_nb as anb
from ascend_nb.latency import estimate, fit
from tests.analysis.exports import loaded, task
from tests.reference import shared

SHAPE = "16384,8192"


def add(kind, us, shape=SHAPE, **more):
    return task(
        kind, us, f"{shape};{shape}", shape, core="AI_VECTOR_CORE", vec=0.6, mte2=0.6, **more
    )


@pytest.mark.parametrize(
    ("arguments", "bound", "outputs"),
    [
        (("MatMulV3", "4096,4096;4096,1024", "DT_BF16"), "cube", "4096,1024 bf16"),
        (("MatMulV2", [(1, 8192), (8192, 8192)], "f16"), "memory", "1,8192 f16"),
        (("Less", "64;64", "FLOAT;FLOAT"), "launch", "64 bool"),
        (("Cast", SHAPE, "f32", None, "bf16"), "memory", f"{SHAPE} bf16"),
        (("ReduceSum", f"{SHAPE};1", "FLOAT;INT64"), "memory", "1 f32"),
        (("Mish", SHAPE, "f16"), "vector", f"{SHAPE} f16"),
        (("RmsNorm", "1000000,8;8", "f16"), "vector", "1000000,8 f16"),
    ],
)
def test_bounds_and_outputs(arguments, bound, outputs):
    found = estimate(*arguments)
    assert (found.bound, found.outputs) == (bound, outputs)
    assert found.low_us < found.duration_us < found.high_us
    assert "modelled" in repr(found)


@pytest.mark.parametrize("name", ["910B1", "910B4"])
def test_large_kernels_stay_a_little_under_the_roofs(name):
    chip = anb.chips.get(name)
    product = estimate("MatMul", "8192,8192;8192,8192", "f16", chip=name).duration_us
    assert 1 < product / (2 * 8192**3 / chip.peak_cube_tops["fp16"] / 1e6) < 1.4
    copy = estimate("TensorMove", SHAPE, "f32", chip=name).duration_us
    assert 1 < copy / (8 * 16384 * 8192 / chip.hbm_bw_tb_s / 1e6) < 1.5


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("FlashAttentionScore", "8,8", "f16"), "No measurements support"),
        (("Gelu", "8", "bool"), "No measurements support"),
        (("Mul", "8;8", "i64"), "No measurements support"),
        (("MatMul", "8,8;8,8", "i8"), "No measurements support"),
        (("Add", "8;8", "f16", None, None, "310P3"), "needs an A2 or A3"),
        (("Add", "8;8", "f16", None, None, "910_9382"), "hbm_bw_tb_s"),
        (("Cast", "8", "f16"), "Give output_dtypes"),
        (("Add", "8;9", "f16"), "cannot be worked out"),
        (("MatMul", "8,9;10,11", "f16", "8,11"), "cannot take"),
        (("Add", "big", "f16"), "Shapes look like"),
    ],
)
def test_refusals(arguments, words):
    with pytest.raises(anb.AscendError, match=words):
        estimate(*arguments)


def test_a_custom_add_at_half_the_librarys_speed_is_flagged(tmp_path):
    us = estimate("Add", [(16384, 8192)] * 2, "f16").duration_us
    slow = ["add_kernel", "triton_poi_fused_add_0"]
    rows = [add("Add", us), *(add(kind, 2 * us) for kind in [*slow, "triton_poi_fused_add_erf"])]
    profile = loaded(tmp_path, *rows)
    expected = profile.evaluate("us = expected_us").frame["us"]
    assert expected.tolist() == pytest.approx([us, us, us, float("nan")], nan_ok=True)
    found = profile.findings()
    assert sorted(found["type"][found["rule"] == "slower_than_library"]) == slow


@pytest.mark.parametrize(
    "dump",
    ["profile/real/exports/pt-train-level2-rank2", "step/real/cnn-text-level1/rank0_ascend_pt"],
)
def test_real_library_kernels_are_not_called_slower_than_the_library(dump):
    found = anb.load(shared(dump)).findings()
    assert len(found)
    assert "slower_than_library" not in set(found["rule"])


def test_a_chip_with_no_measurements_has_no_expected_time(tmp_path):
    profile = loaded(tmp_path, add("Add", 100), chip=anb.chips.get("910B2C"))
    assert profile.evaluate("us = expected_us").frame["us"].isna().all()


def test_a_fit_learns_a_correction_from_one_size_and_tests_it_on_other_types(tmp_path):
    def us(shape):
        return estimate("Add", f"{shape};{shape}", "f16").duration_us

    found = fit(loaded(tmp_path, add("Add", 2 * us(SHAPE)), add("Mul", 3 * us(SHAPE))))
    assert set(found.frame["model"]) == {"corrected estimate"}
    assert (found.points["held_out_us"] / us(SHAPE)).tolist() == pytest.approx([3, 2])
    assert found.predict("Add", f"{SHAPE};{SHAPE}") == pytest.approx(2 * us(SHAPE), rel=0.01)
    small = found.predict("Add", "8192,8192;8192,8192")
    assert (small / us("8192,8192"), small.extrapolated) == (pytest.approx(2), True)


def test_a_fit_learns_from_the_sizes_with_the_same_dtypes_first(tmp_path):
    def kernel(rows, dtype, slowdown):
        shape = f"{rows},8192"
        us = slowdown * estimate("Add", f"{shape};{shape}", dtype).duration_us
        return add("Add", us, shape, dtype=dtype)

    kernels = [(1000, "FLOAT", 3), (4000, "FLOAT", 3), (3000, "FLOAT16", 1), (5000, "FLOAT16", 1)]
    found = fit(loaded(tmp_path, *(kernel(*each) for each in kernels)))
    for dtype, slowdown in [("f32", 3), ("f16", 1)]:
        asked = "Add", "2000,8192;2000,8192", dtype
        assert found.predict(*asked) == pytest.approx(slowdown * estimate(*asked).duration_us)


def test_only_rows_that_are_not_whole_data_blocks_cost_extra():
    def us(rows, width):
        return estimate("RmsNorm", [(rows, width), (width,)], "bf16").duration_us

    assert us(65536, 128) == pytest.approx(us(8192, 1024), rel=0.01)
    assert us(65536, 127) > 2 * us(65536, 128)


def test_a_range_never_beats_the_chips_peaks():
    weights = 2 * 8192 * 151936 - anb.chips.get("910B3").l2_bytes
    assert estimate("MatMul", "1,8192;8192,151936", "f16").low_us >= weights / 1.6e6
    peak_us = 2 * 8192**3 / anb.chips.get("910B3").peak_cube_tops["fp16"] / 1e6
    assert estimate("MatMul", "8192,8192;8192,8192", "f16").low_us >= 0.9999 * peak_us


def test_a_fit_tells_flat_buffers_from_tensors_of_the_same_size(tmp_path):
    def us(shape):
        return estimate("Add", f"{shape};{shape}", "f16").duration_us

    slowdowns = {"8000000": 3, "32000000": 3, "1500,8000": 1, "2500,8000": 1}
    found = fit(loaded(tmp_path, *(add("Add", by * us(at), at) for at, by in slowdowns.items())))
    for shape, slowdown in [("16000000", 3), ("2000,8000", 1)]:
        assert found.predict("Add", f"{shape};{shape}") == pytest.approx(slowdown * us(shape))


def test_a_fit_tells_the_transposes_of_a_matmul_apart(tmp_path):
    def us(shapes, m):
        return estimate("MatMulV2", shapes, "f16", f"{m},2048").duration_us

    def product(form, m, slowdown):
        return task("MatMulV2", slowdown * us(form.format(m), m), form.format(m), f"{m},2048")

    plain, transposed = "{},1024;1024,2048", "1024,{};1024,2048"
    kernels = [(plain, 3000, 1), (plain, 6000, 1), (transposed, 4000, 2), (transposed, 9000, 2)]
    found = fit(loaded(tmp_path, *(product(*each) for each in kernels)))
    for form, slowdown in [(plain, 1), (transposed, 2)]:
        shapes = form.format(5000)
        assert found.predict("MatMulV2", shapes) == pytest.approx(slowdown * us(shapes, 5000))


def test_a_line_through_launches_does_not_predict_a_large_kernel(tmp_path):
    tiny = [add("Add", 1.5 + size / 5000, str(size)) for size in (100, 300, 600, 1000)]
    expected = estimate("Add", f"{SHAPE};{SHAPE}", "f16").duration_us
    found = fit(loaded(tmp_path, *tiny))
    assert found.predict("Add", f"{SHAPE};{SHAPE}") == pytest.approx(expected, rel=0.2)
    tested = fit(loaded(tmp_path, *tiny, add("Add", expected))).points
    assert tested["held_out_us"].iloc[-1] == pytest.approx(expected, rel=0.2)


def test_a_core_takes_the_same_bytes_of_any_dtype():
    def us(count, dtype):
        return estimate("Cast", str(count), dtype, None, dtype).duration_us

    assert us(4096, "i64") == pytest.approx(us(8192, "f32"))
    assert us(8192, "f32") == pytest.approx(us(16384, "f16"))


def test_a_reduction_pays_for_unaligned_rows_unless_it_gives_one_number():
    def us(width, output):
        return estimate("ReduceSum", f"65536,{width}", "f32", output).duration_us

    assert us(63, "65536") > 2 * us(64, "65536")
    assert us(63, "1") == pytest.approx(us(64, "1"), rel=0.05)

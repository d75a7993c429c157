import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ascend_nb as anb
from ascend_nb.latency import fit, op_cycles
from ascend_nb.latency.fitting.line import fit_line
from tests.analysis.exports import loaded, real_rank, task


def add(rows, us=None, kind="Add"):
    """3 µs, and 1 µs for each megabyte read or written."""
    shape = f"{rows},1000"
    return task(kind, us or 3 + rows * 0.006, f"{shape};{shape}", shape, core="AI_VECTOR_CORE")


def product(m):
    """5 µs, and 4 µs for each GFLOP."""
    return task("MatMulV2", 5 + 4 * m * 1e-3, f"{m},1000;500,1000", f"{m},500")


@pytest.fixture
def fitted(tmp_path):
    rows = [*map(add, (1000, 2000, 4000, 8000)), *map(product, (2000, 4000, 16000))]
    rows += [add(n, kind="Sub") for n in (1000, 9000)] + [add(n, kind="Mul") for n in (10, 11, 12)]
    return fit(loaded(tmp_path, *rows, add(1000), add(1000, us=900)))


def test_planted_lines_are_found_despite_a_slow_call(fitted):
    lines = fitted.frame.set_index("type").loc[["Add", "MatMulV2"]]
    assert lines["unit"].tolist() == ["bytes", "flops"]
    assert lines["start_up_us"].tolist() == pytest.approx([3, 5])
    assert lines["slope_us"].tolist() == pytest.approx([1e-6, 4e-9])
    assert lines["held_out_error"].tolist() == pytest.approx([0, 0], abs=1e-6)
    assert "4 of 4 op types fitted" in repr(fitted)


def test_collectives_and_their_helper_kernels_are_left_out(tmp_path):
    sizes = 1000, 2000, 8000
    helpers = [add(rows, kind="allreduceAicpuKernel") for rows in sizes]
    collective = task("hcom_allReduce_", core="COMMUNICATION")
    found = fit(loaded(tmp_path, *map(add, sizes), *helpers, collective))
    assert found.frame["type"].tolist() == ["Add"]
    assert "Communication and waiting tasks left out: 4." in found.notes


def test_too_few_sizes_or_too_close_get_no_line(fitted):
    with pytest.raises(
        anb.AscendError, match=r"Sub has no fitted line\. It has 2 sizes, and a line needs 3"
    ):
        fitted.predict("Sub", size=1)
    with pytest.raises(anb.AscendError, match="less than a factor of 2"):
        fitted.predict("Mul", size=1)
    assert fitted.frame.query("type in ['Sub', 'Mul']")["slope_us"].isna().all()


def test_one_size_of_an_op_with_no_estimate_gets_no_fit(tmp_path):
    result = fit(loaded(tmp_path, add(1000), add(1000, kind="Mine")))
    with pytest.raises(anb.AscendError, match=r"Mine has no fit\. It has 1 size"):
        result.predict("Mine", "8,8;8,8")


@pytest.mark.parametrize(
    ("arguments", "us", "is_extrapolated"),
    [
        (("Add", "3000,1000;3000,1000"), 21, False),
        (("Add", [(3000, 1000)] * 2, "f32"), 39, False),
        (("Add", '"10, 1000; 10, 1000"'), 3.06, True),
        (("Add", [(9000, 1000)] * 2), 57, True),
        (("MatMulV2", "8000,1000;1000,500"), 37, False),
        (("MatMulV2", "8000,1000;500,1000", "i8"), 37, True),
    ],
)
def test_predictions(fitted, arguments, us, is_extrapolated):
    found = fitted.predict(*arguments)
    assert (found, found.extrapolated) == (pytest.approx(us), is_extrapolated)
    assert repr(found).endswith("(modelled, extrapolated)" if is_extrapolated else "(modelled)")


def test_a_held_out_size_has_no_say_in_its_own_prediction(tmp_path):
    twin = add(4000, us=500) | {"Input Shapes": "1000,4000;1000,4000"}
    result = fit(loaded(tmp_path, *map(add, (1000, 2000, 8000)), add(4000, us=500), twin))
    odd = result.points[result.points["measured_us"] == 500]
    assert odd["held_out_us"].tolist() == pytest.approx([27, 27])
    assert (odd["predicted_us"] > 27.1).all()


def test_a_type_that_is_no_line_says_so(tmp_path):
    result = fit(loaded(tmp_path, add(10, us=500), add(1000, us=2), add(9000, us=90)))
    assert result.frame["note"][0].endswith("fits it poorly.")
    assert "whose error is over 50%: Add" in repr(result)


@given(
    st.lists(
        st.tuples(st.integers(1, 10**6), st.floats(1, 1e4)), min_size=4, unique_by=lambda p: p[0]
    )
)
def test_no_other_line_is_closer_and_leaving_out_is_refitting(points):
    sizes, times = np.array(points).T
    start_up, slope, held_out = fit_line(sizes, times)

    def loss(a, b):
        return (((a + b * sizes) / times - 1) ** 2).sum()

    assert min(start_up, slope) >= 0
    for a, b in [(1.01, 1), (0.99, 1), (1, 1.01), (1, 0.99)]:
        assert loss(start_up, slope) <= loss(start_up * a + 1e-3, slope * b) + 1e-6
    a, b, _ = fit_line(sizes[1:], times[1:])
    assert held_out[0] == pytest.approx(a + b * sizes[0], rel=1e-3)


def test_the_vendors_time_is_that_of_the_busiest_pipe_of_one_core(fitted):
    loads = 2 * op_cycles("COPY_IN", [(1, 1000 * 1000 // 40)], "f16")
    assert fitted.points["vendor_us"][0] == pytest.approx(loads / 1800)


def test_another_profile_is_checked(fitted, tmp_path):
    checked = fitted.check(loaded(tmp_path, add(3000, us=42), add(90000), add(5, kind="Div")))
    assert checked["error"].tolist() == pytest.approx([-0.5, 0], abs=1e-6)
    assert checked["extrapolated"].tolist() == [False, True]


def test_a_profile_without_shapes_says_how_to_collect_them(level0):
    assert "profiler_level=Level1" in fit(anb.load(level0))._repr_html_()


def test_the_sample_is_called_synthetic():
    assert "from synthetic durations" in repr(fit(anb.load(anb.sample())))


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda f: f.predict("add", size=1), "Did you mean Add"),
        (lambda f: f.predict("Add"), "either input_shapes"),
        (lambda f: f.predict("Add", size=-1), "0 or more"),
        (lambda f: f.predict("Add", "big"), "Shapes (look|must be)"),
        (lambda f: f.predict("Add", "8,8"), "at least 2 inputs"),
        (lambda f: f.predict("MatMulV2", "8,9;10,11"), "cannot be worked out"),
        (lambda f: fit(3), "Expected a Profile"),
    ],
)
def test_refusals(fitted, attempt, words):
    with pytest.raises(anb.AscendError, match=words):
        attempt(fitted)


def test_an_output_follows_the_broadcast_of_the_inputs(tmp_path):
    def outer(rows):
        us = 3 + (rows + 1000 + rows * 1000) * 2e-6
        return task("Mul", us, f"{rows},1;1,1000", f"{rows},1000", core="AI_VECTOR_CORE")

    found = fit(loaded(tmp_path, *map(outer, (1000, 4000, 9000)))).predict(
        "Mul", "2000x1000;2000x1000"
    )
    assert found == pytest.approx(15)
    assert "2000,1000 f16; 2000,1000 f16 -> 2000,1000 f16" in repr(found)


def test_the_real_ranks_mul():
    found = fit(anb.load(real_rank(0))).predict("Mul", "4096,1024;4096,1024")
    assert (found, found.outputs) == (pytest.approx(92.8, abs=1), "4096,1024 f32")

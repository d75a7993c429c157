import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ascend_nb as anb
from ascend_nb.schedule import parse, plan
from ascend_nb.schedule.api import OPS
from tests.schedule.cases import BLOCK, equals_numpy


@settings(max_examples=150)
@given(st.data())
def test_random_shapes_equal_numpy_on_a_poisoned_buffer(data):
    op = data.draw(st.sampled_from(list(OPS)))
    dtype = data.draw(st.sampled_from(list(BLOCK)[: 2 if OPS[op].get("floats_only") else 4]))
    rows = data.draw(st.sampled_from([*range(1, 18), 255, 257]))
    columns = BLOCK[dtype] * data.draw(st.integers(1, 24 if rows < 250 else 2))
    valid = data.draw(st.none() | st.tuples(st.integers(1, rows), st.integers(1, columns)))
    schedule = plan(op, (rows, columns), dtype, valid, data.draw(st.booleans()), scalar=3)
    assert schedule.problems == []
    assert equals_numpy(schedule)
    # The same instructions in a user's words pass the checks that only those get.
    typed = parse(schedule.text + "barrier", like=schedule)
    assert (typed.path, typed.problems) == ("custom", [])


def test_sums_are_pairwise_in_the_tiles_dtype():
    row = np.array([[2048, 1, 1, 1] + [0] * 12])
    run = plan("rowsum", (1, 16), "f16").run(row)
    assert run.output.tolist() == [2050]  # one by one gives 2048, and rounding once 2052
    assert (run.expected.tolist(), run.error, run.relative_error) == ([2051], 1, 1 / 2051)
    assert "Error against float64" in repr(run)


def test_all_ones_hide_the_error_that_other_data_shows():
    schedule = plan("rowsum", (16, 1024), "f16")
    ones, random, cancelling = (
        schedule.run(each).error for each in ("ones", "random", "cancelling")
    )
    assert 0 == ones < random < cancelling / 10


def test_overflow_wrapping_and_nan():
    assert plan("rowsum", (1, 16), "f16").run(np.full((1, 16), 60000)).output[0] == np.inf
    assert plan("rowsum", (1, 16), "i16").run(np.full((1, 16), 4097)).output[0] == 16
    assert np.isnan(plan("rowmax", (1, 8)).run([[1, np.nan, *range(6)]]).output[0])


def test_steps_record_reads_writes_and_lane_use():
    step = plan("rowmax", (2, 16), valid=(2, 3)).run().steps[1]
    assert (step.text[:5], step.repeats, step.lane_use) == ("vcmax", 2, 3 / 64)
    assert step.reads["src"].tolist() == [0, 1, 2, 16, 17, 18]
    assert step.writes["dst"].tolist() == [0, 1]


def test_repeats_run_in_order():
    text = "vector_dup dst, 0\nbarrier\nvadd dst, src, dst, repeat=4, dst_rep=0, src1_rep=0"
    run = parse(text, like=plan("colsum", (4, 64))).run(np.arange(256).reshape(4, 64))
    assert (run.problems, run.error) == ([], 0)
    assert run.inputs_of("dst", 0, 5, step=3, repeat=2)["row"].tolist() == [0, 1]


def test_inputs_are_traced_to_any_element_at_any_step():
    run = plan("rowsum", (64, 128)).run()
    assert run.inputs_of("dst", 5).to_numpy().tolist() == [["src", 5, at, 1] for at in range(128)]
    assert run.inputs_of("tmp", 0, 1, step=1)["column"].tolist() == list(range(8, 16))
    with pytest.raises(anb.AscendError, match="row must be a whole number from 0 to 63"):
        run.inputs_of("dst", 64)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("vcgadd tmp, src, repeat=8\nvcgadd dst, tmp", "Line 2: missing barrier.*line 1"),
        ("vcgadd tmp, src, repeat=7\nbarrier\nvcgadd dst, tmp", r"Line 3.*unwritten.*tmp\[7, 0\]"),
        ("vcadd dst, src, repeat=9", "Line 1: overrun: vcadd reads past the end of src"),
        ("vcadd dst, src+4", "Line 1: src.4 is misaligned"),
        ("vcgadd dst+4, src", "Line 1: dst.4 is misaligned"),
        ("vcadd dst, src, repeat=256", "Line 1: the hardware cannot encode repeat=256"),
        ("vabs tmp, src, src_rep=256", "Line 1: the hardware cannot encode a stride of 256"),
        ("count 512\nvcadd dst, src", "Line 2: the mask is left set"),
        ("vcadd dst, src, repeat=7", r"1 result of 8 unwritten, first dst\[7, 0\]"),
        ("mask 63\nvcadd dst, src, repeat=8\nmask all", r"leaves out 8 inputs.*src\[0, 63\]"),
        ("vcmax dst, src, repeat=8", "Wrong result"),
        ("vcgadd tmp, src, repeat=8\nbarrier\nvcadd dst, tmp, repeat=8, src_rep=0", "Wrong result"),
    ],
)
def test_the_machine_reports(text, words):
    run = parse(text, like=plan("rowsum", (8, 64))).run()
    assert re.search(words, "\n".join(run.problems))


def test_a_maximum_that_takes_in_another_row_is_caught():
    text = "mask 16\nvcmax dst, src\nmask 8\nvcmax dst+4, src+32\nmask all"
    assert "Wrong result: dst[0, 0]" in parse(text, like=plan("rowmax", (2, 8))).problems[0]


@pytest.mark.parametrize(
    ("job", "arrays", "words"),
    [
        (("rowsum", (2, 8)), [np.ones((8, 2))], r"2x8 array.*\(8, 2\)"),
        (("rowsum", (2, 8)), [[[1], [1, 2]]], "differ in length"),
        (("rowsum", (2, 8)), [np.ones((2, 8), complex)], "complex"),
        (("rowsum", (2, 8), "i32"), [np.full((2, 8), 0.5)], "cannot hold"),
        (("rowsum", (2, 16), "f16"), [np.full((2, 16), 1e6)], "cannot hold"),
        (("add", (2, 8)), [np.ones((2, 8))], "takes two arrays"),
        (("abs", (2, 8)), [np.ones((2, 8))] * 2, "takes one array"),
        (("abs", (2, 8)), ["zeros"], "Unknown data"),
        (("abs", (2**15, 2**15)), [], "too large to execute"),
    ],
)
def test_bad_data_is_refused(job, arrays, words):
    with pytest.raises(anb.AscendError, match=words):
        plan(*job).run(*arrays)

import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ascend_nb import AscendError
from ascend_nb.latency import op_curves, op_cycles

SQUARES = [(64, 64)] * 3


@pytest.mark.parametrize(
    ("op", "cycles"),
    {"ADD": 117, "EXP": 167, "COPY_IN": 1491, "UB_COPY_IN": 91, "COPY_OUT": 412}.items(),
)
def test_ops_of_the_table(op, cycles):
    found = op_cycles(op, SQUARES, "f16")
    assert (found, found.fallback, repr(found)) == (cycles, False, f"{cycles} cycles (modelled)")


def test_a_fall_back_says_so():
    found = copy.deepcopy(op_cycles("RSQRT", SQUARES, "f16"))
    assert (repr(found), f"{found}", found + 1) == ("73 cycles (modelled, fall-back)", "73", 74)
    assert op_cycles("EXP", SQUARES, "f16", "a5").fallback


def test_an_unknown_name_warns_at_the_caller_with_near_matches():
    with pytest.warns(UserWarning, match="'add' is in none.*Did you mean ADD") as caught:
        assert op_cycles("add", SQUARES, "f16") == 73
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="Did you mean SQRT"):
        op_curves(["SQRTT"])


def test_how_shapes_count():
    def add(*shapes):
        return op_cycles("ADD", shapes, "f16")

    assert add((-1, 0)) == add((-1, -1)) == add((256, 256))
    assert add((4096,)) == add((1, 1))
    assert add((3, 64, 64), (2, 128, 128)) == 2 * add((64, 64))
    assert op_cycles("ADD", np.array(SQUARES), np.float16) == 117
    assert add((2**40, 2**40)) > 2**70


@given(
    st.sampled_from(["ADD", "DIV", "COPY_IN", "RSQRT"]), st.integers(1, 2**20), st.integers(0, 99)
)
def test_a_larger_operand_never_costs_less(op, size, more):
    assert 0 < op_cycles(op, [(4, size)], "f32") <= op_cycles(op, [(4, size + more)], "f32")


def test_the_curves_are_the_ops_cycles():
    curves = op_curves(["ADD", "RSQRT", "ADD"], "float32", "A5")
    assert curves.groupby("op")["source"].agg(set).tolist() == [{"table"}, {"fall-back"}]
    for row in curves.itertuples():
        assert row.cycles == op_cycles(row.op, [(1, row.bytes // 4)], "f32", "A5")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("ADD", [], "f16"), "shape of each operand"),
        (("ADD", [()], "f16"), "empty"),
        (("ADD", (64, 64), "f16"), "A shape must be"),
        (("ADD", [(64, 1.5)], "f16"), "whole numbers"),
        (("ADD", [(64, True)], "f16"), "whole numbers"),
        (("ADD", [(1, 2**41)], "f16"), "at most"),
        (("ADD", SQUARES, "f17"), "Unknown dtype"),
        (("ADD", SQUARES, "f16", "A4"), "A2A3, A5"),
        ((None, SQUARES, "f16"), "Expected an opcode"),
    ],
)
def test_refusals(arguments, words):
    with pytest.raises(AscendError, match=words):
        op_cycles(*arguments)

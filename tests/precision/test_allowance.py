"""Each term of the error that needs no fault to explain it."""

import numpy as np
import pytest

from ascend_nb.precision.comparing import allowance
from ascend_nb.precision.comparing.pair import Pair
from ascend_nb.precision.overflow import Overflows
from ascend_nb.precision.readers.json_dump import read_json_dump
from tests.precision.runs import write

ONES = np.ones(16, np.float32)
OFF = ONES * 1.25
HALF = ONES.astype(np.float16)


@pytest.fixture
def evidence(tmp_path_factory):
    """Of a target and a bench, which is the same by default. ``peers`` are other ranks' pairs."""

    def make(target, bench=None, mode="statistics", peers=()):
        files = (
            write(tmp_path_factory.mktemp("run") / "a", calls, mode) / "dump.json"
            for calls in (target, bench or target)
        )
        pair = Pair(*(Overflows(read_json_dump(file)) for file in files))
        return allowance.Evidence(pair, allowance.sent_errors([pair, *peers]))

    return make


def test_a_call_inherits_from_its_neighbours_only_if_its_inputs_are_not_known(evidence):
    def calls(made):
        return [("T.a", [ONES], made), ("T.b", [ONES], ONES), ("T.c", [HALF], HALF)]

    assert allowance.inherited_error(evidence(calls(OFF), calls(ONES))).tolist() == [0, 0, 0.25]


def test_an_error_is_recent_for_a_fixed_number_of_entries(evidence):
    rest = [("T.b", [ONES], ONES)] * (allowance.RECENT + 1)
    seen = evidence([("T.a", [ONES], OFF), *rest], [("T.a", [ONES], ONES), *rest])
    assert seen.recent_error.tolist() == [0, *[0.25] * allowance.RECENT, 0]


def test_a_backward_call_has_the_error_of_its_own_forward_call(evidence):
    rest = [("T.b", [ONES], ONES), *((op, [ONES], ONES, "backward") for op in ("T.b", "T.a"))]
    seen = evidence([("T.a", [OFF], ONES), *rest], [("T.a", [ONES], ONES), *rest])
    assert allowance.saved_error(seen).tolist() == [0, 0, 0, 0.25]


def test_an_exchange_has_the_error_that_another_rank_sent(evidence):
    calls = [("T.a", [ONES], ONES), ("Distributed.all_reduce", [ONES], ONES)]
    peer = evidence([("Distributed.all_reduce", [OFF], ONES)], calls[1:]).pair
    assert allowance.received_error(evidence(calls, peers=[peer])).tolist() == [0, 0.25]


def test_exponentials_and_quotients_are_steep(evidence):
    wide = np.linspace(0.5, 20, 16, dtype=np.float32)
    calls = [(op, [ONES, wide], ONES) for op in ("Torch.exp", "Torch.div", "Torch.add")]
    assert allowance.steepness(evidence(calls)).tolist() == [20, 40, 1]


def test_a_result_that_is_smaller_than_every_operand_has_cancelled(evidence):
    calls = [("T.sub", [ONES, ONES * 4], ONES / 64), ("T.mul", [ONES, 1 / 64], ONES / 64)]
    seen = evidence(calls)
    assert seen.cancellation[seen.pair.is_result].tolist() == [64, 1]


def test_equal_statistics_hide_a_rounding_of_a_narrow_type_and_equal_tensors_do_not(evidence):
    calls = [("T.a", [ONES], ONES), ("T.b", [HALF], HALF)]
    assert allowance.unseen_rounding(evidence(calls)).tolist() == [0, 2**-11]
    assert allowance.unseen_rounding(evidence(calls, mode="tensor")).tolist() == [0, 0]


def test_the_error_of_a_sum_grows_as_the_root_of_its_terms(evidence):
    calls = [("T.sum", [np.ones(size, np.float32)], ONES) for size in (2**10, 2**16)]
    assert allowance.accumulation_error(evidence(calls)).tolist() == [2**-16, 2**-13]


@pytest.mark.parametrize(("mode", "of_a_sum"), [("tensor", 0), ("statistics", 0.2)])
def test_only_gradients_switch(evidence, mode, of_a_sum):
    backward = [(op, [ONES], ONES, "backward") for op in ("T.relu", "T.add")]
    seen = evidence([("T.relu", [ONES], ONES), *backward], mode=mode)
    assert allowance.switching_error(seen, np.full(3, 0.01)) == pytest.approx([0, 0.2, of_a_sum])


def test_a_result_rounds_as_the_coarsest_type_of_its_call(evidence):
    seen = evidence([("T.a", [ONES], ONES), ("T.float", [HALF], ONES)])
    assert allowance.own_rounding(seen)[seen.pair.is_result] == pytest.approx(
        [2**-21 + 2**-16, 2**-8]
    )


def test_an_index_flips_with_its_input_and_then_changes_what_uses_it(evidence):
    def calls(x, index):
        same, index = np.arange(2), np.array([0, index])
        return [("T.max", [ONES], same), ("T.max", [x], index), ("T.take", [ONES, index], ONES)]

    seen = evidence(calls(OFF, 2), calls(ONES, 1))
    assert allowance.may_flip(seen)[seen.pair.is_result].tolist() == [False, True, True]


def test_the_terms_add_up(evidence):
    seen = evidence([("Torch.exp", [OFF * 2], ONES)], [("Torch.exp", [ONES * 2], ONES)])
    inherited, steepness, cancellation, summing, rounding = 0.25, 2, 2, 2**-16, 2**-21 + 2**-16
    unseen = 2**-24
    expected = (8 * inherited * steepness + unseen + summing) * cancellation + rounding
    assert allowance.allowed_error(seen)[-1] == pytest.approx(expected, rel=1e-9)

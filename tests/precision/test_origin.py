import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ascend_nb as anb
from ascend_nb.precision.comparing.align import align
from ascend_nb.precision.trace import Entry, Trace
from ascend_nb.samples.overflow import Model
from tests.precision.runs import X, chain, compared, model, sample_pair, write

SCALE, TANH, SHIFT = (
    ("Tensor.mul", lambda x: x * 1.5),
    ("Torch.tanh", np.tanh),
    ("Tensor.add", lambda x: x + 1),
)
MASK = np.where(np.tri(8, 16, dtype=bool), 0, -np.inf).astype(np.float32)
NAN, INF = X * np.float32("nan"), np.where(X > 1, np.inf, X)


def test_the_sample_overflows_in_one_layer_and_its_masks_do_not_count():
    comparison = sample_pair()
    for origin in (comparison.origin, comparison.target.first_overflow()):
        assert (origin.step, origin.module, origin.kind) == (1, "blocks.1.fc2", "overflow")
        assert "self.fc2(h)" in origin.source
    assert comparison.bench.first_overflow() is None
    assert "synthetic" in comparison.notes[0]
    frame = comparison.target.frame
    assert frame.loc[frame["state"] == "source", "entry"].tolist() == [comparison.origin.name]
    assert set(frame.loc[frame["op"] == "Tensor.masked_fill", "state"]) == {
        "finite",
        "meant",
        "spread",
    }
    assert 1 < frame.loc[frame["step"] == 0, "headroom"].min() < 2
    assert set(comparison.frame.query("step == 0")["verdict"]) == {"pass"}


@pytest.mark.parametrize("mode", ["statistics", "tensor"])
@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_a_deep_model_in_a_narrow_type_alarms_only_if_it_has_a_fault(tmp_path, dtype, mode):
    class Faulty(Model):
        def _op(self, op, compute, inputs, frame):
            self.relus = getattr(self, "relus", 0) + (op == "Functional.relu")
            is_wrong = op == "Functional.relu" and self.relus == 9
            return super()._op(
                op, (lambda h: 2 * compute(h)) if is_wrong else compute, inputs, frame
            )

    bench = anb.precision.load(model(tmp_path / "b", np.float32, mode, blocks=10))
    assert (
        anb.precision.compare(model(tmp_path / "t", dtype, mode, blocks=10), bench).origin is None
    )
    faulty = anb.precision.compare(
        model(tmp_path / "f", dtype, mode, blocks=10, kind=Faulty), bench
    )
    assert faulty.origin.name == "Functional.relu.8.forward"


def test_other_weights_are_the_origin_where_they_enter(tmp_path):
    runs = (
        model(tmp_path / "t", "float32", gains={"blocks.1.fc1": 2}),
        model(tmp_path / "b", "float32"),
    )
    origin = anb.precision.compare(*runs).origin
    assert (origin.module, origin.kind) == ("blocks.1.fc1", "input")
    assert "input.1" in origin.reason


def test_a_sum_that_cancels_raises_no_alarm(tmp_path):
    calls = [[("Tensor.sum", [X], np.float32(total))] for total in (3e-7, -1e-8)]
    assert compared(tmp_path, *calls).origin is None


def test_an_index_may_flip_only_if_its_input_moved(tmp_path):
    def calls(x, index):
        return [("Tensor.mul", [X], x), ("Torch.argmax", [x], np.int64(index))]

    assert compared(tmp_path / "a", calls(X * np.float32(1 + 2e-7), 3), calls(X, 9)).origin is None
    assert (
        compared(tmp_path / "b", calls(X, 3), calls(X, 9)).origin.name == "Torch.argmax.0.forward"
    )


@pytest.mark.parametrize("mode", ["tensor", "md5"])
def test_a_permutation_is_found_at_its_source(tmp_path, mode):
    last = ("Torch.matmul", lambda x: x @ X.T)
    target = chain([SCALE, ("Tensor.clone", np.fliplr), TANH, last])
    bench = chain([SCALE, ("Tensor.clone", np.copy), TANH, last])
    origin = compared(tmp_path, target, bench, mode).origin
    assert origin.name == "Tensor.clone.0.forward"
    assert "another order" in origin.reason


def test_checksums_show_a_permutation_whose_first_effect_the_dump_leaves_out(tmp_path):
    def calls(move):
        return [*chain([SCALE, ("Tensor.clone", move)]), *chain([TANH], X + move(X * 1.5))]

    origin = compared(tmp_path, calls(np.fliplr), calls(np.copy), "md5").origin
    assert (origin.name, origin.kind) == ("Tensor.clone.0.forward", "output")


def test_a_gradient_that_sums_to_nothing_raises_no_alarm(tmp_path):
    """As does the gradient of a bias that a batch norm follows."""
    batch = np.random.default_rng(1).normal(size=(4096, 16)).astype(np.float32)
    batch -= batch.mean(axis=0)
    calls = [
        [("Functional.conv2d", [each], each.astype(float).sum(0).astype(each.dtype), "backward")]
        for each in (batch.astype(ml_dtypes.bfloat16), batch)
    ]
    assert compared(tmp_path, *calls).origin is None


@pytest.mark.parametrize("is_recorded", [True, False])
def test_rounding_may_send_a_gradient_the_other_way(tmp_path, is_recorded):
    x, gradient = np.random.default_rng(1).normal(size=(2, 64, 256)).astype(np.float32)

    def calls(dtype, factor=1):
        y = x.astype(dtype) - np.ones_like(x, dtype)
        passed = np.where(y > 0, factor * gradient, 0).astype(dtype)
        relu = [("Functional.relu", [gradient.astype(dtype)], passed, "backward")]
        subtraction = ("Tensor.sub", [passed], passed, "backward")
        return [("Tensor.sub", [x.astype(dtype)], y), *relu * is_recorded, subtraction]

    bench = calls(np.float32)
    assert compared(tmp_path / "a", calls(ml_dtypes.bfloat16), bench, "tensor").origin is None
    assert compared(tmp_path / "b", calls(ml_dtypes.bfloat16, 2), bench, "tensor").origin


def test_a_fault_reaches_other_ranks_only_through_a_later_exchange(tmp_path):
    def calls(dtype, factor):
        x = X.astype(dtype).astype(np.float32)
        before = [("Tensor.float", [X.astype(dtype)], x), ("Distributed.all_reduce", [x], x)]
        return [*before, ("Tensor.mul", [x], x * factor)]

    for run, dtype, factor in (("t", np.float16, 3), ("b", np.float32, 1)):
        write(tmp_path / run / "step0/rank0", calls(dtype, 1))
        write(tmp_path / run / "step0/rank1", calls(dtype, factor))
    failed = anb.precision.compare(tmp_path / "t", tmp_path / "b").frame.query("verdict == 'fail'")
    assert failed[["rank", "op"]].drop_duplicates().to_numpy().tolist() == [[1, "Tensor.mul"]]


@pytest.mark.parametrize("mode", ["statistics", "tensor"])
def test_each_type_may_mask_with_its_own_lowest_value(tmp_path, mode):
    def calls(dtype, factor=1):
        filled = np.full(X.shape, np.finfo(dtype).min)
        mask, x = np.where(MASK < 0, filled, 0).astype(dtype), X.astype(dtype)
        masking = [("Torch.full", [], filled), ("Tensor.triu", [filled], mask)]
        return [*masking, ("Tensor.add", [x, mask], factor * x + mask)]

    bench = calls(np.float32)
    assert compared(tmp_path / "a", calls(np.float16), bench, mode).origin is None
    origin = compared(tmp_path / "b", calls(np.float16, 2), bench, mode).origin
    assert origin.name == "Tensor.add.0.forward"


@pytest.mark.parametrize(("noise", "is_fault"), [(1e-6, False), (0, True)])
def test_a_small_divisor_enlarges_the_error_that_it_is_given(tmp_path, noise, is_fault):
    divisor = np.geomspace(1e-6, 1, 16, dtype=np.float32)

    def calls(shift):
        moved = divisor + np.float32(shift and noise)
        quotient = X / (divisor + np.float32(shift))
        return [("Tensor.add", [divisor], moved), ("Tensor.__truediv__", [X, moved], quotient)]

    assert bool(compared(tmp_path, calls(1e-6), calls(0), "tensor").origin) == is_fault


def test_a_wrong_gradient(tmp_path):
    def calls(factor):
        return [
            *chain([SCALE, TANH]),
            ("Torch.tanh", [X], X * factor, "backward"),
            ("Tensor.mul", [X * factor], X * factor * 2, "backward"),
        ]

    comparison = compared(tmp_path, calls(1.01), calls(1))
    assert comparison.origin.name == "Torch.tanh.0.backward"
    assert comparison.frame["cause"].tolist()[-3:] == ["source", "spread", "spread"]


@pytest.mark.parametrize("at", range(4))
def test_a_harmless_extra_call_of_the_same_op_shifts_nothing(tmp_path, at):
    steps = [SCALE] * 3 + [TANH]
    comparison = compared(
        tmp_path, chain([*steps[:at], ("Tensor.mul", np.copy), *steps[at:]]), chain(steps)
    )
    frame = comparison.frame
    assert comparison.origin is None
    assert set(frame.loc[frame["verdict"] != "pass", "entry"]) == {f"Tensor.mul.{at}.forward"}
    assert "pass" in set(comparison.msprobe_table()["Result"])


@pytest.mark.parametrize("side", ["target", "bench"])
def test_an_extra_call_that_changes_values_is_the_origin(tmp_path, side):
    runs = chain([SCALE, TANH, SHIFT, SCALE]), chain([SCALE, SHIFT, SCALE])
    comparison = compared(tmp_path, *(runs if side == "target" else runs[::-1]))
    assert (comparison.origin.name, comparison.origin.kind) == ("Torch.tanh.0.forward", "extra")
    assert set(comparison.frame.query("verdict == 'unmatched'")["note"]) == {
        f"Only the {side} has it."
    }


def test_an_extra_call_is_not_blamed_for_a_later_call_that_makes_the_same_tensor(tmp_path):
    sound, faulty = chain([TANH, SCALE]), chain([TANH, ("Tensor.mul", lambda x: x * 5)])
    extra = ("Tensor.__mul__", *sound[1][1:])
    origin = compared(tmp_path, faulty, [sound[0], extra, sound[1]]).origin
    assert (origin.name, origin.kind) == ("Tensor.mul.0.forward", "output")


def test_an_extra_call_is_not_blamed_once_both_runs_have_made_its_result(tmp_path):
    made, other = chain([TANH]), chain([SCALE], np.tanh(X) * 3)
    extra = ("Tensor.tanh", *made[0][1:])
    bench = [extra, *made, *chain([SCALE], np.tanh(X))]
    origin = compared(tmp_path, [*made, *other], bench).origin
    assert (origin.name, origin.kind) == ("Tensor.mul.0.forward", "input")


def test_a_fused_op_and_a_logged_mean_are_no_faults(tmp_path):
    fused = chain([TANH, ("NPU.fused", lambda x: x * 1.5 + 1), TANH])
    fused.insert(1, ("Tensor.mean", [X], X.mean()))
    assert compared(tmp_path, fused, chain([TANH, SCALE, SHIFT, TANH])).origin is None


@given(st.lists(st.sampled_from("abc"), max_size=30), st.lists(st.sampled_from("abc"), max_size=30))
def test_an_alignment_holds_every_call_once_and_pairs_like_with_like(ours, theirs):
    runs = Trace(None), Trace(None)
    for run, ops in zip(runs, (ours, theirs), strict=True):
        for number, op in enumerate(ops):
            run.add(Entry(f"{op}.{number}", op), [])
    links = align(*runs)
    assert [t for t, _ in links if t >= 0] == list(range(len(ours)))
    assert sorted(b for _, b in links if b >= 0) == list(range(len(theirs)))
    assert all(ours[t] == theirs[b] for t, b in links if t >= 0 and b >= 0)


def test_the_rank_that_made_the_fault_comes_before_those_that_received_it(tmp_path):
    for run, wrong in (("t", INF), ("b", X)):
        write(tmp_path / run / "step0/rank0", [("Distributed.all_reduce", [X], X + wrong)])
        write(
            tmp_path / run / "step0/rank1",
            [
                ("Torch.exp", [X], X),
                ("Tensor.mul", [X], wrong),
                ("Distributed.all_reduce", [wrong], X + wrong),
            ],
        )
    comparison = anb.precision.compare(tmp_path / "t", tmp_path / "b")
    for origin in (comparison.origin, comparison.target.first_overflow()):
        assert (origin.rank, origin.name) == (1, "Tensor.mul.0.forward")
    assert anb.precision.load(tmp_path / "t/step0/rank0").first_overflow().kind == "received"
    assert comparison.frame.query("cause == 'source'")["rank"].tolist() == [1]
    assert comparison.target.frame.query("state == 'source'")["rank"].tolist() == [1]


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([("Tensor.add", [X, MASK], X + MASK), ("Torch.softmax", [X + MASK], X)], None),
        ([("Torch.full", [-np.inf], MASK - np.inf), ("Tensor.triu", [MASK - np.inf], MASK)], None),
        ([("NPU.scores", [X], X + MASK), ("Torch.softmax", [X + MASK], X)], None),
        (
            [("Torch.empty", [], NAN), ("Tensor.view", [NAN], NAN), ("Tensor.copy_", [NAN, X], X)],
            None,
        ),
        ([("Distributed._all_gather_base", [NAN, X], X)], None),
        ([("Tensor.mul", [X], np.full(9, 6e4, np.float16))], None),
        (
            [("Tensor.add", [X, MASK], X + MASK), ("Torch.softmax", [X + MASK], NAN)],
            "Torch.softmax",
        ),
        ([("Tensor.add", [X, MASK], X + MASK), ("Torch.exp", [X + MASK], INF)], "Torch.exp"),
        ([("Torch.log", [X], -INF), ("Tensor.mul", [-INF], NAN)], "Torch.log"),
        ([("Torch.empty", [], NAN), ("Torch.sqrt", [X], NAN)], "Torch.sqrt"),
        ([("Torch.tanh", [X], X), ("Tensor.mul", [INF], INF)], "Tensor.mul"),
    ],
)
def test_first_overflow(tmp_path, calls, expected):
    found = anb.precision.load(write(tmp_path / "run", calls)).first_overflow()
    assert (found and found.name) == (expected and f"{expected}.0.forward")

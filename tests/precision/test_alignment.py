"""Runs that are too long to align in one table, and that differ in the calls that they make."""

import json
from collections import Counter

import numpy as np
import pytest

import ascend_nb as anb
from ascend_nb.precision.comparing import align

CALLS, LAYER = 6000, 40
EVERY = np.arange(CALLS)
RANDOM = np.random.default_rng(0).random(CALLS)
FAULTY = int(np.argmax(RANDOM[4500:4600])) + 4500
DIFFERENCES = {
    "missing": (EVERY, EVERY[RANDOM > 0.01]),
    "extra": (EVERY[RANDOM > 0.2], EVERY),
    "every third": (EVERY, EVERY[(EVERY % 3 > 0) | (EVERY == FAULTY)]),
    "whole layers": (EVERY, np.delete(EVERY, slice(400, 400 + 60 * LAYER))),
    "starts later": (EVERY[2013:], EVERY),
    "ends earlier": (EVERY[:5000], EVERY),
    "a block each": (np.delete(EVERY, slice(300, 1500)), np.delete(EVERY, slice(2500, 3703))),
    "recomputed": (np.concatenate([EVERY[:3000], EVERY[1000:3000], EVERY[3000:]]), EVERY),
}


def run(folder, calls, *, period=CALLS, noise=0.0, faulty=None, numbers=None):
    """Layers of the same few ops, numbered afresh. The values repeat after ``period`` calls."""
    ops = np.random.default_rng(1).choice(["add", "mul", "mul", "view", "tanh"], LAYER)
    values = np.random.default_rng(2).uniform(1, 2, (period, 2))[calls % period]
    values *= 1 + noise * np.random.default_rng(3).uniform(-1, 1, values.shape)
    values[calls == faulty, 1] *= 3
    data, counts = {}, Counter()
    for at, (op, sizes) in enumerate(zip(ops[calls % LAYER], values.tolist(), strict=True)):
        given, made = (
            [{"dtype": "torch.bfloat16", "shape": [4], "Max": n, "Min": -n, "Norm": 2 * n}]
            for n in sizes
        )
        number = counts[op] if numbers is None else numbers[at]
        data[f"Torch.{op}.{number}.forward"] = {"input_args": given, "output": made}
        counts[op] += 1
    folder.mkdir()
    (folder / "dump.json").write_text(json.dumps({"data": data}))
    return anb.precision.load(folder)


@pytest.mark.parametrize("noise", [0, 0.001])
@pytest.mark.parametrize("difference", DIFFERENCES)
def test_the_origin_is_the_fault_whatever_else_differs(tmp_path, difference, noise):
    ours, theirs = DIFFERENCES[difference]
    target = run(tmp_path / "t", ours, noise=noise, faulty=FAULTY)
    comparison = anb.precision.compare(target, run(tmp_path / "b", theirs))
    name = target.frame["entry"][2 * ours.tolist().index(FAULTY)]
    assert comparison.frame.query("verdict == 'fail'")["entry"].tolist() == [name]
    assert comparison.origin.name == name


@pytest.mark.parametrize("period", [LAYER, 25 * LAYER])
@pytest.mark.parametrize("difference", DIFFERENCES)
def test_a_run_that_repeats_itself_has_no_origin(tmp_path, difference, period):
    ours, theirs = DIFFERENCES[difference]
    runs = run(tmp_path / "t", ours, period=period), run(tmp_path / "b", theirs, period=period)
    comparison = anb.precision.compare(*runs)
    assert comparison.origin is None
    assert set(comparison.frame["verdict"]) == {"pass", "unmatched"}


def test_numbers_that_agree_settle_which_of_many_equal_repeats_are_missing(tmp_path):
    theirs = np.delete(EVERY, slice(1000, 3013))
    target = run(tmp_path / "t", EVERY, period=LAYER, faulty=FAULTY, numbers=EVERY)
    bench = run(tmp_path / "b", theirs, period=LAYER, numbers=theirs)
    assert anb.precision.compare(target, bench).origin.name.endswith(f".{FAULTY}.forward")


def test_neighbours_that_each_run_has_alone_do_not_pair(tmp_path):
    for first in range(LAYER - 1):
        ours, theirs = np.delete(EVERY[:LAYER], first), np.delete(EVERY[:LAYER], first + 1)
        # With one more call, the two runs do not make the very same ops.
        calls = {"t": ours, "b": np.append(theirs, LAYER)}
        runs = (run(tmp_path / f"{side}{first}", own, numbers=own) for side, own in calls.items())
        assert anb.precision.compare(*runs).origin is None


def test_equal_values_settle_which_call_is_missing_next_to_another_gap(tmp_path):
    for first in range(LAYER - 3):
        ours = EVERY[:LAYER]
        theirs = np.delete(ours, [first, first + 2])
        runs = run(tmp_path / f"t{first}", ours), run(tmp_path / f"b{first}", theirs)
        frame = anb.precision.compare(*runs).frame
        assert set(frame.query("verdict != 'pass'")["position"]) == {first, first + 2}


def test_a_call_that_moved_pairs_by_its_name(tmp_path):
    def saved(name, order):
        entries = json.loads((tmp_path / "a/dump.json").read_text())["data"]
        data = dict(list(entries.items())[at] for at in order)
        (file := tmp_path / f"{name}.json").write_text(json.dumps({"data": data}))
        return file

    ops = run(tmp_path / "a", EVERY[:LAYER]).frame["op"][::2].tolist()
    moved = LAYER - 1 - ops[::-1].index("Torch.tanh")
    order = [moved, *np.delete(EVERY[:LAYER], moved)]
    frame = anb.precision.compare(saved("t", order), saved("b", range(LAYER))).frame
    assert set(frame["verdict"]) == {"pass"}


@pytest.mark.parametrize("is_alike", [True, False])
def test_the_tables_of_scores_grow_with_the_entries(tmp_path, monkeypatch, is_alike):
    cells, best_path = [], align._best_path

    def counting(ours, theirs):
        if len(ours.keys) <= len(theirs.keys):
            cells.append(len(ours.keys) * len(theirs.keys))
        return best_path(ours, theirs)

    monkeypatch.setattr(align, "_best_path", counting)
    ours = np.arange(2 * CALLS)
    theirs = ours[ours % 7 > 0] if is_alike else np.random.default_rng(0).permutation(ours)
    anb.precision.compare(run(tmp_path / "t", ours), run(tmp_path / "b", theirs))
    assert 0 < sum(cells) <= 1024 * (len(ours) + len(theirs))

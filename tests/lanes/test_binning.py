import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from ascend_nb.lanes.api import MARKED, Curve, Events, Group, Lane, Scene, View

EPOCH = 1_760_000_000_000_000_001
QUICK = settings(max_examples=150, deadline=None, derandomize=True)
INTERVALS = st.lists(
    st.tuples(st.integers(0, 3000), st.sampled_from([0, 1, 3, 40, 900])), min_size=1, max_size=40
)


def view_of(starts, lengths, *curves):
    starts = EPOCH + np.asarray(starts, np.int64)
    names = pd.DataFrame({"name": [f"event {n}." for n in range(len(starts))]})
    events = Events("events", names, starts, starts + lengths, key=("name",))
    return View(Scene("", "synthetic", "ns", events, [Group("", [Lane.of("", events), *curves])]))


@QUICK
@given(INTERVALS)
def test_rows_hold_every_event_once_and_never_two_at_a_time(intervals):
    rows = view_of(*np.transpose(intervals)).scene.lanes[0].rows
    assert sorted(np.concatenate([row.positions for row in rows])) == list(range(len(intervals)))
    assert all((row.starts[1:] >= row.ends[:-1]).all() for row in rows)


def test_a_call_lies_under_its_caller():
    rows = view_of([10, 0, 0, 50, 12], [20, 5, 100, 50, 3]).scene.lanes[0].rows
    assert [row.positions.tolist() for row in rows] == [[2], [1, 0, 3], [4]]


@QUICK
@given(INTERVALS, st.integers(-50, 3000), st.integers(1, 4000), st.integers(1, 300))
def test_boxes_cover_every_event_in_view_and_at_most_a_bin_more(intervals, start, length, pixels):
    view = view_of(*np.transpose(intervals))
    lines = view.lines[1:]
    pictures, _ = view.picture((EPOCH + start, EPOCH + start + length), pixels, lines)
    for line, boxes in zip(lines, pictures, strict=True):
        left, right = (
            (t - EPOCH - start) * pixels / length for t in (line.content.starts, line.content.ends)
        )
        in_view = (right > 0) & (left < pixels)
        for a, b in zip(left[in_view].clip(0), right[in_view].clip(max=pixels), strict=True):
            assert ((boxes["left"] <= a + 1e-3) & (boxes["right"] >= b - 1e-3)).any()
        for box in boxes:
            is_one = (left <= max(box["left"], 0) + 1e-3) & (
                right >= min(box["right"], pixels) - 1e-3
            )
            assert is_one.any() or box["right"] - box["left"] <= 2 * (3 + pixels / length)
        assert len(boxes) <= pixels + 2


def test_a_picture_does_not_grow_with_the_events_and_keeps_a_marked_one():
    sizes = []
    for count in (2_000, 100_000):
        view = view_of(np.arange(count) * 100, 25)
        view.mark(search="EVENT 1234.")
        (boxes,), _ = view.picture(view.scene.extent, 400, view.lines[1:])
        (marked,) = boxes[boxes["ink"] >= MARKED]
        assert marked["left"] <= 1234 / count * 400 + 0.1 <= marked["right"] + 0.2
        assert np.median(boxes["ink"]) / MARKED < 0.3  # they are busy for a quarter of the time
        sizes.append(len(boxes))
    assert sizes[0] == sizes[1] <= 201


def test_one_nanosecond_is_exact_an_hour_into_a_run():
    hour = 3_600 * 10**9
    view = view_of([0, hour + 3], [5, 1])
    (boxes,), names = view.picture((EPOCH + hour, EPOCH + hour + 10), 1000, view.lines[1:])
    assert (boxes["left"].tolist(), boxes["right"].tolist(), names) == (
        [300],
        [400],
        ["", "event 1."],
    )
    facts = view.facts_at(1, EPOCH + hour + 3, 0)
    assert (facts["start"], facts["duration"]) == ("3,600,000,000.003 µs", "0.001 µs")


def test_a_curve_keeps_its_shortest_peak_and_is_missing_before_its_first_sample():
    curve = Curve("", EPOCH + np.array([300, 510, 511]), np.array([2.0, 8, 4]), 8)
    view = view_of([0], [1000], curve)
    (heights,), _ = view.picture(view.scene.extent, 8, view.lines[2:])
    np.testing.assert_array_equal(heights, [np.nan, 0.25, 1, 0.5])


def test_the_overview_is_the_busy_share():
    overview = view_of([0, 2000, 3990], [1000, 500, 10]).overview
    assert (overview[0], overview[150], overview[220], sum(overview)) == (1, 0, 1, 151)

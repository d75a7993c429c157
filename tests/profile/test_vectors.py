"""The sheets against values that msprof's own calculators gave."""

from itertools import groupby

import numpy as np
import pytest

import ascend_nb as anb
from ascend_nb.profile.metrics.layout import family_sheet, side
from ascend_nb.profile.metrics.platforms import platform
from tests.reference import facts, json_lines


def kind(case):
    return case["platform"], case["group"], case["events"]


@pytest.mark.parametrize("file", ["task_native", "task_python", "task_platform0", "sample"])
def test_every_vector_matches(file):
    cases = sorted(json_lines(f"profile/reference/vectors/{file}.jsonl"), key=kind)
    assert len(cases) > 100
    for (version, group, events), alike in groupby(cases, kind):
        alike = list(alike)
        mode = {("task_python", 5): "fallback"}.get((file, version), file.partition("_")[0])
        counters = tuple(f"r{event[2:]}" for event in events)
        inputs = {
            **{name: [case["counters"][at] for case in alike] for at, name in enumerate(counters)},
            "task_cyc": [case["cycles"] for case in alike],
            "base_freq": [case["freq_mhz"] * 1e6 for case in alike],
            "freq": [case.get("end_freq_mhz", case["freq_mhz"]) * 1e6 for case in alike],
            "block_num": [case.get("block_num") for case in alike],
            "core_num": [case.get("core_num") for case in alike],
            "record_time": [case.get("core_time_us") for case in alike],
        }
        names = list(alike[0]["expected"])
        sheet = side(platform(version), "", group, counters, mode).msprof_sheet(
            map(str.lower, names)
        )
        values = anb.formula.evaluate(sheet, inputs).per_task
        for name in names:
            expected = np.array([case["expected"][name] for case in alike], float)
            np.testing.assert_allclose(
                values[name.lower()], expected, rtol=1e-14, err_msg=f"{version} {group} {name}"
            )


@pytest.mark.parametrize(("family", "version"), [("DEFAULT", 5), ("V6", 15)])
def test_every_event_and_metric_is_known(family, version):
    events = platform(version).events
    listed = facts("profile/facts/events.json")[family]
    assert list(events) == [f"r{number[2:]}" for number in listed]
    for number, event in listed.items():
        assert event["name"].removesuffix("(GB/s)") in events[f"r{number[2:]}"]["names"]
    for name, metric in facts("profile/facts/metrics.json")[family].items():
        assert family_sheet(family)[name].unit == metric["unit"]


@pytest.mark.parametrize("version", [0, 1, 2, 3, 4, 5, 7, 8, 11, 15, 16])
def test_the_data_is_consistent(version):
    chip = platform(version)
    assert all(event["meaning"] for event in chip.events.values())
    assert all(line.comment for line in family_sheet(chip.family).values())
    for mode in chip.engines:
        for group, about in chip.groups.items():
            own = side(chip, "", group, chip.default_counters(group), mode)
            # A group that stands in for another exists on split chips alone.
            for metric in about["metrics"] if chip.split or "option" not in about else ():
                assert set(own.counters_of(metric.lower())) <= set(own.counters) <= set(chip.events)


def test_an_unknown_family_is_refused_by_name():
    with pytest.raises(anb.AscendError, match="platform 9"):
        platform(9)

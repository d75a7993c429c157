"""Against what the vendor's own code emitted and charged."""

from collections import defaultdict
from statistics import median

import pytest

import ascend_nb as anb
from tests.reference import json_lines
from tests.schedule.cases import MANUAL, equals_numpy, padded, planned, table


@pytest.fixture(scope="module")
def cases():
    return [(case, planned(case)) for case in json_lines("schedule/reference/npu_traces.jsonl")]


def test_paths_instructions_and_pto_cycles(cases):
    assert len(cases) > 300
    for case, schedule in cases:
        assert schedule.path == case["path"], case["id"]
        assert schedule.to_list() == case["trace"], case["id"]
        assert schedule.cycles("pto") == case["cycles_head"], case["id"]


def test_legacy_traces_and_cycles():
    cases = json_lines("schedule/reference/seed_traces.jsonl")
    assert len(cases) > 300
    for case in cases:
        schedule = planned(case)
        assert schedule.legacy_trace() == case["trace"], case["id"]
        assert schedule.cycles("pto-legacy") == case["cycles_seed"], case["id"]


def test_sound_cases_equal_numpy_and_the_others_name_the_upstream_bug(cases):
    for case, schedule in cases:
        assert equals_numpy(schedule, case.get("inplace")) == case["matches_numpy"], case["id"]
        overflows = [each for each in schedule.problems if each.startswith("UB overflow")]
        assert bool(overflows) != case["fits_ub"], case["id"]
        if case["matches_numpy"]:
            assert schedule.problems == overflows, case["id"]
        else:
            assert any("Known upstream bug" in each for each in schedule.problems), case["id"]


def test_every_case_survives_the_text_form(cases):
    for case, schedule in cases:
        assert anb.schedule.parse(schedule.text, like=schedule) == schedule, case["id"]


def error_table():
    families = {"row": "row reductions", "col": "column reductions"}
    errors = defaultdict(lambda: defaultdict(list))
    for row in table("schedule/reference/cycle_figures.csv"):
        op, dtype, family = row["op"], row["dtype"], families.get(row["op"][:3], "elementwise")
        if group := {
            "fitted_line": f"Fitted lines, {family}",
            "test_expectation": f"Tests, {family.split()[-1]}",
        }.get(row["kind"]):
            valid = int(row["rows"]), int(row["cols"])
            tile = padded(*valid, dtype)
            static = group == "Fitted lines, elementwise"
            schedule = anb.schedule.plan(op, tile, dtype, valid, static, tmp_tile=tile)
            for model in ("stage", "stage-harsh", "pto", "pto-legacy"):
                errors[group][model].append(
                    100 * abs(schedule.cycles(model) / float(row["value"]) - 1)
                )
    for group, models in sorted(errors.items()):
        cells = [f"{median(each):.1f} ({max(each):.0f})" for each in models.values()]
        yield f"| {group} | {len(models['stage'])} | {' | '.join(cells)} |"


def test_the_manual_gives_each_models_error():
    rows = list(error_table())
    assert len(rows) == 5
    assert "\n".join(rows) in MANUAL.read_text(encoding="utf-8")

"""Files from real runs, and the traps that they hold for plain pandas."""

import csv
from decimal import Decimal

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import ascend_nb as anb
from tests.dumps import notes
from tests.reference import assert_same_summary, export, read_summary, shared


@pytest.fixture(scope="module")
def rank0():
    return anb.load(export("pt-train-level2-rank0"))


def raw(name, **options):
    return anb.load(shared("profile/real/raw") / name, **options)


def value(profile, text, **options):
    return profile.evaluate(text, **options).frame.iloc[0, -1]


def test_communication_rows_are_told_apart_under_either_tag(rank0):
    share = "SUM(duration_us * (core_type == 'COMMUNICATION')) / SUM(duration_us)"
    assert value(rank0, share) == pytest.approx(0.64, abs=0.005)
    kinds = anb.load(export("pt-text-level1")).tasks["core_type"]
    assert (kinds == "COMMUNICATION").sum() == 4
    assert "HCCL" not in set(kinds)


def test_counters_that_do_not_apply_are_missing(rank0):
    assert rank0.op_summary()["aic_mac_ratio"].mean() == pytest.approx(0.113, abs=5e-4)
    assert rank0.tasks["aic_mac_ratio"].mean() == pytest.approx(0.708, abs=5e-4)
    weighted = "SUM(aic_mac_ratio * aic_total_cycles) / SUM(aic_total_cycles)"
    assert value(rank0, weighted) == pytest.approx(0.532, abs=5e-4)


def test_pipes_overlap_and_are_not_normalised(rank0):
    busy = rank0.evaluate(
        "aiv_vec_ratio + aiv_scalar_ratio + aiv_mte2_ratio + aiv_mte3_ratio"
    ).frame["value"]
    assert (busy.count(), (busy > 1).sum(), round(busy.max(), 2)) == (2112, 1223, 2.59)


def test_shapes_lose_their_quotes_and_keep_their_empty_slots(rank0):
    shapes = set(rank0.tasks["input_shapes"].dropna())
    assert not any('"' in shape for shape in shapes)
    assert "4096,1,2048;4096,1,1024;4096,1,1024;;;;2048,2048;;;;;;;;" in shapes
    other = anb.load(export("pt-train-level2-rank2")).tasks
    tiled = other[other["input_formats"].str.contains("FRACTAL_NZ", na=False)]
    assert any(
        shape.count(",") == 3 for shapes in tiled["input_shapes"] for shape in shapes.split(";")
    )


def test_one_name_covers_many_shapes(rank0):
    assert len(rank0.evaluate("COUNT()", by="name").frame) == 59
    assert len(rank0.evaluate("COUNT()", by=["name", "input_shapes"]).frame) == 126


def test_missing_keys_are_not_dropped():
    profile = anb.load(export("pt-text-level0"))
    assert profile.evaluate("n = COUNT()", by="core_type").frame["n"].sum() == 191
    assert profile.evaluate("n = COUNT()", by=["type", "input_shapes"]).frame["n"].sum() == 191
    assert profile.tasks["type"].notna().all()


def test_units_in_headers(rank0):
    assert value(rank0, "SUM(`aic_mac_time(us)`)") == pytest.approx(
        rank0.tasks["aic_mac_time"].sum()
    )
    with pytest.raises(anb.AscendError, match="backticks"):
        rank0.evaluate("aic_mac_time(us) * 2")


def test_zero_divisors_give_missing(rank0):
    ratios = rank0.evaluate("aiv_mte2_ratio / aiv_vec_ratio").frame["value"]
    assert ratios.isna().sum() == 351 + 106
    assert value(rank0, "MEAN(aiv_mte2_ratio / aiv_vec_ratio)") == pytest.approx(ratios.mean())


def test_names_and_units_vary():
    folder = export("pt-both-exports")
    details, summary = (anb.load(next(folder.rglob(name))) for name in ("kernel_d*", "op_summ*"))
    assert_frame_equal(details.tasks.drop(columns="step"), summary.tasks.drop(columns="step"))
    assert_same_summary(details.op_summary(), read_summary(next(folder.rglob("op_summ*"))))
    assert anb.load(export("matmul-basic-op-summary")).tasks["blocks"].tolist() == [2]
    assert anb.load(export("arithmetic-kernel-details")).tasks["input_formats"][0] == "ND"


def test_no_bytes_are_made_up_from_shapes():
    profile = anb.load(export("pt-train-level2-rank2"))
    assert not [name for name in profile.tasks if "bytes" in name or "_bw" in name]
    with pytest.raises(anb.AscendError, match="--aic-metrics=Memory"):
        profile.evaluate("main_mem_read_bw", where="contains(type, 'IndexPut')")


def test_present_but_empty_counters_stay_missing(tmp_path):
    lines = next(export("pt-text-level1").rglob("kernel_details.csv")).read_text().splitlines()
    file = tmp_path / "kernel_details.csv"
    file.write_text("\n".join([f"{lines[0]},Hit Rate", *(f"{line},N/A" for line in lines[1:])]))
    result = anb.load(file).evaluate("SUM(`Hit Rate`)")
    assert np.isnan(result.frame["value"][0])
    assert result.coverage.iloc[0].tolist() == ["value", 0, 0]


@pytest.mark.parametrize(
    ("name", "chip"),
    [
        ("310p-op-summary-excerpt", "310P1"),
        ("advisor-kernel-details", "910B3"),
        ("arithmetic-kernel-details", "910B1"),
        ("matmul-basic-op-summary", "910B3"),
        ("memoryl0-kernel-details", "910B1"),
        ("memoryl0-op-summary", "910B1"),
        ("pt-both-exports", "910B3"),
        ("pt-text-level0", None),
        ("pt-text-level1", "910B2"),
        ("pt-train-level2-rank0", "910B4"),
        ("pt-train-level2-rank2", "910B4"),
        ("vllm-inflated-cycles-excerpt", "910B2"),
    ],
)
def test_every_export_has_its_exact_times_and_its_chip(name, chip):
    profile = anb.load(export(name))
    with profile._table.sources[0].open() as file:
        rows = [
            {k.removeprefix("Task "): v for k, v in row.items()}
            for row in csv.DictReader(file)
            if None not in row.values()
        ]
    times = [
        (round(Decimal(row["Start Time(us)"]) * 1000), float(row["Duration(us)"])) for row in rows
    ]
    assert sorted(
        zip(profile.tasks["start_ns"], profile.tasks["duration_us"], strict=True)
    ) == sorted(times)
    assert profile.tasks["start_ns"].is_monotonic_increasing
    assert [each.name for each in profile.chips[:1]] == ([f"Ascend{chip}"] if chip else [])
    assert ("absurd" in notes(profile)) == ("inflated" in name)
    assert ("line 17" in notes(profile)) == ("memoryl0" in name)


def test_the_rank_comes_from_the_profilers_own_file(rank0):
    assert set(rank0.tasks["rank"]) == {0}
    assert set(anb.load(export("pt-train-level2-rank2")).tasks["rank"]) == {2}


def test_absurd_cycles_of_a_real_dump():
    assert "absurd for 1 task (Eye)" in notes(raw("910b-eye-2025"))
    assert "absurd" not in notes(raw("910b-spmm-l2"))


def test_blocks_recover_times_that_fit_the_duration():
    assert raw("910b-spmm-l2").tasks["aicore_time"].isna().all()
    tasks = raw("910b-spmm-l2", blocks=20).tasks
    for side in ("aicore_time", "aiv_time"):
        assert (tasks[side] / tasks["duration_us"]).between(0.9, 1).all()


@pytest.mark.parametrize(
    "name", ["910b-spmm-l2", "910b-add-pypto", "910b-div-torch", "910b-eye-2025"]
)
def test_a_raw_dump_and_its_recorded_export_give_the_same_tasks(name):
    recorded = anb.load(next((shared("profile/real/raw") / name).rglob("op_summary*.csv")))
    # Older releases round the times otherwise, and msprof prints no rank.
    differing = ["start_ns", "wait_us", "rank"]
    ours, theirs = (each.tasks.drop(columns=differing) for each in (raw(name), recorded))
    assert_frame_equal(ours, theirs, rtol=1e-6, atol=0.0051)

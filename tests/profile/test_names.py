"""What formulas mean over a profile."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ascend_nb as anb
from ascend_nb.profile import library
from tests.dumps import exported, notes


def values(profile, text, **options):
    return profile.evaluate(text, **options).frame.iloc[:, -1].to_numpy()


def test_every_column_and_header_is_a_name(profile):
    for name, column in profile.tasks.select_dtypes("number").items():
        assert_array_equal(values(profile, name), column.to_numpy(float, na_value=np.nan), name)
    assert_array_equal(
        values(profile, "`aic_mac_time(us)` / `Task Duration(us)`"),
        values(profile, "aic_mac_time / duration_us"),
    )
    assert_array_equal(
        values(profile, "`aiv_time(us)` + `cube_utilization(%)`"),
        values(profile, "aiv_time + cube_utilization"),
    )


def test_a_bare_name_is_the_main_side(profile):
    tasks = profile.tasks
    main = tasks["aic_scalar_ratio"].fillna(tasks["aiv_scalar_ratio"])
    assert_array_equal(values(profile, "scalar_busy_cycles / task_cyc"), main)
    assert_array_equal(values(profile, "scalar_ratio"), main)
    assert_array_equal(values(profile, "core_num + block_num")[:4], [40, 80, 40, np.nan])
    assert_array_equal(values(profile, "aiv_block_num")[:3], [np.nan, 40, 40])
    assert np.isnan(values(profile, "r8")[:3]).tolist() == [True, False, True]
    assert_array_equal(
        values(profile, "AIV_VEC_BUSY_CYCLES / aiv_task_cyc"), tasks["aiv_vec_ratio"]
    )


@pytest.mark.parametrize("form", ["raw", "export"])
@pytest.mark.parametrize(
    ("redefinition", "factor"),
    [
        ("freq = 900e6", 2),
        ("core_num = 10", 2),
        ("aic_core_num = 5", 4),
        ("block_num = 10", 2),
        ("blocks = 5", 4),
    ],
)
def test_a_redefinition_reaches_the_metrics(dump, form, redefinition, factor):
    profile = anb.load(dump if form == "raw" else exported(dump))
    built_in = profile.tasks["aic_mac_time"][0]
    assert values(profile, f"{redefinition}\nt = aic_mac_time")[0] == pytest.approx(
        factor * built_in, rel=2e-3
    )
    assert values(profile, "aic_mac_time")[0] == built_in


def test_a_bare_redefinition_leaves_the_other_side_alone(profile):
    changed = values(profile, "scalar_busy_cycles = 0\naiv_scalar_time")
    assert changed[1] == 0
    assert changed[2] == profile.tasks["aiv_scalar_time"][2]


@pytest.mark.parametrize(
    "text",
    [
        "total_time = SUM(aic_mac_time)",
        "total_cycles = SUM(task_cyc)",
        "mac_ratio = SUM(aic_mac_time) / SUM(aicore_time)",
    ],
)
def test_natural_names_for_totals_are_not_circular(profile, text):
    assert_array_equal(values(profile, text), values(profile, text.partition("=")[2]))


def test_chip_figures_name_the_chip_that_they_assume(dump, profile):
    result = profile.evaluate("chip.l2_bytes")
    assert result.frame["value"][0] == 192 * 2**20
    assert "assume Ascend910B3" in repr(result)
    other = anb.load(dump, chip="910b1")
    assert [chip.name for chip in other.chips] == ["Ascend910B1"]
    assert "not from the chosen Ascend910B1" in notes(other)
    assert (values(other, "core_num")[0], values(other, "chip.ai_cores")[0]) == (20, 24)
    assert values(other, "core_num = chip.ai_cores\naic_core_num")[0] == 24
    unknown = anb.load(dump, chip="910B2C").evaluate("chip.hbm_bw_tb_s")
    assert np.isnan(unknown.frame["value"][0])
    assert "no source gives it" in repr(unknown)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("r49", "--aic-metrics=ArithmeticUtilization"),
        ("bank_stall_cycles", "--aic-metrics=ResourceConflictRatio"),
        ("aiv_ub_read_bw", "--aic-metrics=Memory "),
        ("scalar_waitflag_ratio", "--aic-metrics=Custom:0x57"),
        ("aic_r8", "This profile has aiv_r8"),
        ("aic_vec_ratio", "cube side has no unit"),
        ("task_cycs", "Did you mean task_cyc"),
        ("chip.ub_byte", "Did you mean chip.ub_bytes"),
    ],
)
def test_a_name_without_values_says_how_to_get_them(profile, name, words):
    with pytest.raises(anb.AscendError) as caught:
        profile.evaluate(f"1 + {name}")
    assert words in str(caught.value)
    assert caught.value.span == (4, 4 + len(name))


def test_counters_of_an_export_are_recovered_and_marked(dump, profile):
    export = anb.load(exported(dump))
    assert_allclose(values(export, "rc / task_cyc"), values(profile, "rc / task_cyc"), atol=0.00051)
    assert "aic_rc is approximate" in repr(export.evaluate("rc"))
    assert export.evaluate("aic_mte2_ratio").notes == []
    with pytest.raises(anb.AscendError, match="cannot be recovered"):
        export.evaluate("r416")


def test_vendor_sql_divides_integers_over_a_profile(profile):
    waves = "(block_num + core_num - 1) / core_num"
    assert values(profile, waves, dialect="msprof")[:3].tolist() == [1, 1, 1]
    assert values(profile, "SUM(r9) / SUM(task_cyc)", dialect="msprof")[0] == 0
    assert values(profile, waves)[0] == 1.95


def test_a_column_added_to_tasks_is_a_name_and_edits_change_nothing_else(profile):
    total = values(profile, "SUM(duration_us + aic_mac_ratio)")
    for factor in (2, 3):
        profile.tasks["Layer"] = profile.tasks.index // 4 * factor
        assert profile.evaluate("COUNT()", by="layer").frame.iloc[:, 0].tolist() == [
            0,
            factor,
            2 * factor,
        ]
    profile.tasks.loc[0, ["duration_us", "aic_mac_ratio"]] = 0
    assert values(profile, "SUM(duration_us + aic_mac_ratio)") == total


def test_a_profile_can_go_to_another_process(profile):
    assert pickle.loads(pickle.dumps(profile)).tasks.equals(profile.tasks)


@pytest.mark.parametrize("form", ["raw", "export"])
def test_all_that_the_editor_offers_works(dump, form):
    profile = anb.load(dump if form == "raw" else exported(dump))
    for name in library.completions(profile._scope):
        assert name["meaning"]
        if name["kind"] != "function":
            assert len(values(profile, name["word"])) in (1, 12)
    metrics = library.metrics(profile._scope)
    assert sum("line" in metric for metric in metrics) > 20
    for metric in metrics:
        if "line" in metric:
            assert_allclose(
                values(profile, metric["line"]),
                values(profile, metric["word"]),
                rtol=0.02,
                atol=0.02,
            )
        else:
            assert any(words in metric["problem"] for words in ("--aic-metrics", "raw PROF")), (
                metric
            )

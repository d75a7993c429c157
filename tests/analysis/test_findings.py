import shutil
from dataclasses import replace

import numpy as np
import pytest

import ascend_nb as anb
from ascend_nb import report
from ascend_nb.profile import Profile, Rules
from tests.analysis.exports import FAST_TWIN, PEAK, SLOW_MATMUL, loaded, real_rank, row_of, task
from tests.reference import shared

VECTOR = {"core": "AI_VECTOR_CORE"}
SQUARE = "2048,2048;2048,2048", "2048,2048"
SQUARE_US = 2 * 2048**3 / PEAK * 1e6
HEALTHY = task("MatMul", SQUARE_US / 0.85, *SQUARE, mac=0.86, mte2=0.95)


def outcomes(profile, kind):
    return profile.explain(kind).rules.set_index("rule")


def test_the_slow_matmul_is_found_from_the_one_csv_and_its_twin_is_not_slow(tmp_path):
    profile = anb.load(shutil.copy(next(real_rank(2).rglob("kernel_details.csv")), tmp_path))
    table = profile.findings()
    row = row_of(table[table["table"] != "collectives"][:5], SLOW_MATMUL)
    assert row.rule == "low_mfu"
    assert "25.6%" in row.evidence
    assert row.at_stake_us == pytest.approx(36818.62 * (1 - 0.2561 / 0.8), rel=1e-3)
    assert FAST_TWIN[1] not in set(table["input_shapes"])
    assert "fired" not in set(profile.explain(*FAST_TWIN).rules["outcome"])


def test_the_samples_planted_faults_are_found():
    table = anb.load(anb.sample()).findings()
    assert list(table)[:6] == ["rule", "type", "input_shapes", "at_stake_us", "evidence", "advice"]
    assert table["at_stake_us"].is_monotonic_decreasing
    assert set(zip(table["rule"], table["type"].fillna(""), strict=True)) >= {
        ("misaligned_matmul", "MatMulV2"),
        ("scalar_bound", "RotaryMul"),
        ("few_blocks", "ReduceSum"),
        ("ai_cpu", "IndexPut"),
        ("cast_overhead", "Cast"),
        ("host_gaps", ""),
    }
    assert "MatMulV3" not in set(table["type"])
    assert "before ApplyAdamW" in table.set_index("rule")["evidence"]["host_gaps"]


CASES = {
    "ai_cpu": (task("X", 100, core="AI_CPU"), 90),
    "few_blocks": (task("X", 100, blocks=10, vec=0.7, **VECTOR), 75),
    "uneven_blocks": (task("X", 100, blocks=25, mac=0.01, mte2=0.7), 37.5),
    "scalar_bound": (task("X", 100, scalar=0.95, vec=0.3, **VECTOR), 70),
    "icache_misses": (task("X", 100, icache=0.2, vec=0.7, **VECTOR), 20),
    "low_mfu": (task("MatMulV2", SQUARE_US / 0.4, *SQUARE, mac=0.4, mte2=0.7), SQUARE_US * 1.25),
    "misaligned_matmul": (
        task("MatMulV2", SQUARE_US / 0.4, "2048,2048;2048,2047", "2048,2047", mac=0.4, mte2=0.7),
        SQUARE_US * 1.25,
    ),
    "misaligned_attention": (
        task("FlashAttentionScore", 100, ";".join(["1,8,200,64"] * 3), "1", mac=0.7),
        50,
    ),
    "low_attention_mfu": (task("PagedAttention", 100, mac=0.25, mte2=0.7), 50),
    "cast_overhead": (task("Cast", 100, mte2=0.7, **VECTOR), 50),
    "layout_overhead": (task("TransData", 100, mte2=0.7, **VECTOR), 50),
    "memory_bound": (task("X", 100, "17500000", "17500000", mte2=0.99, vec=0.1, **VECTOR), 50),
    "staging_bound": (task("X", 100, mac=0.04, fixpipe=0.94), 45),
    "vector_bound": (task("X", 100, vec=0.9, mte2=0.3, **VECTOR), 30),
    "no_bound": (task("X", 100, vec=0.4, mte2=0.3, **VECTOR), 50),
    "host_gaps": (task("X", 5, start=SQUARE_US / 0.85 + 510, **VECTOR), 500),
}


@pytest.mark.parametrize("rule", CASES)
def test_each_rule_fires_on_its_fault_alone_with_its_stated_stake(tmp_path, rule):
    row, stake = CASES[rule]
    table = loaded(tmp_path, HEALTHY, row).findings()
    assert table["rule"].tolist() == [rule]
    assert table["at_stake_us"][0] == pytest.approx(stake, rel=0.002)
    assert all(table[name][0] for name in ("evidence", "advice", "source", "method"))


def test_bank_conflicts_are_found_where_they_are_counted(tmp_path):
    counted = {"aiv_vec_bankgroup_cflt_ratio": 0.01, "aiv_vec_bank_cflt_ratio": 0.3}
    row = task("X", 100, columns=counted | {"aiv_vec_resc_cflt_ratio": 0}, **VECTOR)
    rules = outcomes(
        loaded(tmp_path, row, without="_(mac|scalar|mte.|fixpipe|vec)_[tr][ia]|icache"), "X"
    )
    assert rules.loc["bank_conflicts", ["outcome", "at_stake_us"]].tolist() == ["fired", 30]
    assert rules["outcome"]["bank_group_conflicts"] == "passed"
    assert rules["outcome"]["scalar_bound"] == "not collected"
    assert "PipeUtilization" in rules["advice"]["scalar_bound"]


def test_a_clock_drop_is_found_in_a_raw_dump(profile):
    table = profile._table
    slowed = replace(table, counts=table.counts | {"logged_freq": np.full(table.size, 900e6)})
    one = Profile(slowed, profile._path, None, None).explain("Add")
    assert one.rules.iloc[0][["rule", "value"]].tolist() == ["clock_drop", 0.5]
    assert one.rules["at_stake_us"][0] == pytest.approx(one.total_us / 2)


def test_every_rule_ends_in_one_of_four_ways(tmp_path):
    profile = loaded(tmp_path, HEALTHY, CASES["few_blocks"][0])
    rules = outcomes(profile, "X")
    assert set(rules.index) == {name for name, rule in Rules().items() if rule.table == "tasks"}
    assert rules["outcome"][
        ["few_blocks", "scalar_bound", "bank_conflicts", "ai_cpu"]
    ].tolist() == [
        "fired",
        "passed",
        "not collected",
        "not applicable",
    ]
    assert "ResourceConflictRatio" in repr(profile.findings())
    checks = profile.checks().set_index("rule")
    assert checks.loc["few_blocks", ["fired", "passed", "time_share"]].tolist() == [1, 1, 1]


def test_no_time_is_counted_twice(tmp_path):
    row = task("Cast", 100, blocks=2, scalar=0.99, icache=0.9, **VECTOR)
    profile = loaded(tmp_path, row)
    assert outcomes(profile, "Cast")["at_stake_us"].sum() > 200
    (finding,) = profile.findings().itertuples()
    assert (finding.rule, finding.at_stake_us) == ("few_blocks", 95)
    assert finding.also == "scalar_bound, icache_misses, cast_overhead"
    assert profile.checks()["at_stake_us"].sum() == 95


def everything(profile):
    tables = profile.hotspots(), profile.efficiency(), profile.findings(), profile.compare(profile)
    savings, talks = tables[2]["at_stake_us"], tables[2]["table"].isin(["collectives", "links"])
    assert savings[talks].sum() <= profile.breakdown()["communication_us"].sum() + 0.01
    assert savings[~talks].sum() <= tables[0]["total_us"].sum() + np.nansum(
        profile._timed._scope.numbers("idle_us")
    )
    assert not (tables[1]["mfu"] > 1).any()
    assert all(repr(table) for table in (*tables, profile.checks(), profile.breakdown()))
    for kernel in tables[0].iloc[:2, :2].to_numpy():
        assert profile.explain(*kernel)._repr_html_()


@pytest.mark.parametrize(
    "without",
    [
        "Start",
        "Shapes",
        "Data Types|Formats",
        "Core$",
        "^Type",
        "Block",
        "^ai[cv]",
        "^(?!Name|Dur)",
    ],
)
def test_any_column_may_be_missing(tmp_path, without):
    profile = loaded(tmp_path, HEALTHY, task("Cast", 0, "8", **VECTOR), without=without, chip=None)
    everything(profile)
    assert profile.hotspots()["total_us"][0] == pytest.approx(SQUARE_US / 0.85)
    assert "Hotspots" in report.html(profile, profile)


def test_timings_alone_are_told_what_to_capture(tmp_path):
    profile = loaded(tmp_path, HEALTHY, without="^(?!Name|Dur|Start)", chip=None)
    told = repr(profile.findings())
    assert "--aic-metrics=PipeUtilization" in told
    assert "--task-time=l1" in told
    assert outcomes(profile, "MatMul")["outcome"]["low_mfu"] == "not collected"


def test_a_profile_with_no_tasks(tmp_path):
    (file := tmp_path / "kernel_details.csv").write_text("Name,Type,Start Time(us),Duration(us)\n")
    profile = anb.load(file)
    everything(profile)
    assert profile.findings().empty
    assert "no tasks" in report.html(profile, profile)
    assert "no tasks" in anb.explore(profile).snapshot().data


def test_every_real_profile_that_loads_is_analysed():
    analysed = 0
    for folder in shared("profile/real").glob("*/*"):
        try:
            profile = anb.load(folder)
        except anb.AscendError:
            continue
        everything(profile)
        analysed += 1
    assert analysed >= 23


def test_a_short_kernel_is_judged_once_it_takes_a_share_of_the_time(tmp_path):
    short = task("X", 10, scalar=0.95, vec=0.1, **VECTOR)
    assert loaded(tmp_path, *[HEALTHY] * 20, short).findings().empty
    (finding,) = loaded(tmp_path, *[HEALTHY, short] * 20).findings().itertuples()
    assert (finding.rule, finding.at_stake_us) == ("scalar_bound", pytest.approx(20 * 7))


def test_a_matmul_that_waits_for_its_weights_is_not_blamed_on_the_cube(tmp_path):
    row = task("MatMul", 300, "2,2048;2048,12288", "2,12288", mac=0.05, mte2=0.9)
    roofless = anb.chips.get("910B3").replace(hbm_bw_tb_s=None)
    (finding,) = loaded(tmp_path, row, chip=roofless).findings().itertuples()
    assert (finding.rule, finding.at_stake_us) == ("memory_bound", pytest.approx(30))


def test_a_misaligned_matmul_has_a_stake_with_no_peak(tmp_path):
    row = task("MatMul", 100, "64,192;192,256", "64,256")
    (finding,) = loaded(tmp_path, row, without="^ai[cv]", chip=None).findings().itertuples()
    assert (finding.rule, finding.at_stake_us) == ("misaligned_matmul", 25)


def test_the_finding_on_idle_time_says_why_it_has_no_kernel(tmp_path):
    profile = loaded(tmp_path, HEALTHY, CASES["host_gaps"][0])
    with pytest.raises(anb.AscendError, match="idle time between kernels"):
        profile.explain(*profile.findings().loc[0, ["type", "input_shapes"]])

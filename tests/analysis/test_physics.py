"""What no diagnosis may claim, over generated profiles and over every real one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ascend_nb as anb
from tests.analysis.exports import loaded, task
from tests.reference import real_profiles, shared

UNITS = ["cube", "vector", "scalar", "mte1", "mte2", "mte3", "fixpipe"]
# The pipes whose time a rule's fix leaves as it is. Of a nested list, all but the busiest.
LEFT = {
    "vector_bound": ["cube", "scalar", "mte1", "mte2", "mte3", "fixpipe"],
    "scalar_bound": ["cube", "vector", "mte1", "mte2", "mte3", "fixpipe"],
    "icache_misses": ["cube", "vector", "mte1", "mte2", "mte3", "fixpipe"],
    "memory_bound": ["cube", "vector", "scalar", "mte1", "fixpipe", ["mte2", "mte3"]],
    "staging_bound": ["cube", "vector", "scalar", "mte2", "mte3", ["mte1", "fixpipe"]],
    "no_bound": UNITS,
    "low_mfu": ["vector", "scalar"],
    "misaligned_matmul": ["vector", "scalar"],
    "low_attention_mfu": ["vector"],
}
REMOVE_THE_OP = {"cast_overhead", "layout_overhead", "host_gaps"}


def assert_physical(profile, most_kernels):
    for kernel in profile.efficiency()[:most_kernels].itertuples():
        one = profile.explain(kernel.type, kernel.input_shapes)
        assert not (one.pipes["share"] > 1).any()
        assert not (one.pipes["time_us"] > one.durations.max() * (1 + 1e-9)).any()
        assert not kernel.mfu > 1
        roofs = one.peaks.set_index("roof")["share"]
        fired = one.rules.query("outcome == 'fired'").set_index("rule")["at_stake_us"]
        if max(roofs[["Cube", "Memory"]].fillna(0)) >= 0.9 and one.spread["std_us"] < 1:
            assert kernel.bound in ("compute", "memory")
            assert "no_bound" not in fired
        busy = {unit: busy_us(one, unit) for unit in UNITS}
        for rule, stake in fired.drop(REMOVE_THE_OP, errors="ignore").items():
            kept = [
                busy[each]
                if isinstance(each, str)
                else 0
                if one.calls > 1
                else min(map(busy.get, each))
                for each in LEFT.get(rule, [])
            ]
            at_roof = min(1, np.nan_to_num(roofs["Memory"])) if one.calls == 1 else 0
            floor = max([*kept, at_roof * one.total_us])
            assert not stake > one.total_us - floor + 1e-3 * one.total_us, (kernel.type, rule)


def busy_us(explanation, unit):
    own = explanation.pipes[explanation.pipes["pipe"].str.lower().str.startswith(unit)]
    return own["share"].max() * explanation.total_us if len(own) else 0


shares = st.sampled_from([0, 0.03, 0.3, 0.55, 0.79, 0.85, 0.99])
sizes = st.sampled_from([16, 250, 1024, 4096])


@st.composite
def kernels(draw):
    m, k, n = draw(sizes), draw(sizes), draw(sizes)
    kind, ins, outs = draw(
        st.sampled_from(
            [
                ("MatMulV3", f"{m},{k};{k},{n}", f"{m},{n}"),
                ("Add", f"{m},{k};{m},{k}", f"{m},{k}"),
                (
                    "PromptFlashAttention",
                    ";".join([f"1,8,{m + 300},128"] * 3),
                    f"1,8,{m + 300},128",
                ),
                ("Mine", None, None),
            ]
        )
    )
    us = draw(st.floats(2, 3000))
    pipes = {name: draw(shares) for name in ("mac", "scalar", "mte1", "mte2", "fixpipe", "icache")}
    blocks = draw(st.sampled_from([1, 7, 20, 21, 400]))
    cube = task(kind, us, ins, outs, blocks=blocks, **pipes)
    pipes = {name: draw(shares) for name in ("vec", "scalar", "mte2", "mte3")}
    vector = task(kind, us, ins, outs, blocks=2 * blocks, core="AI_VECTOR_CORE", **pipes)
    both = {name: value for name, value in vector.items() if name.startswith("aiv")}
    mixed = cube | both | {"Accelerator Core": "MIX_AIC"}
    row = draw(st.sampled_from([cube, vector, mixed]))
    return row | {"Duration(us)": us / draw(st.sampled_from([1, 1, 0.9, 1.6, 2.5, 400]))}


@settings(max_examples=60)
@given(kernels())
def test_generated_profiles(tmp_path_factory, row):
    assert_physical(loaded(tmp_path_factory.getbasetemp(), row), 1)


@pytest.mark.parametrize("path", real_profiles(), ids=str)
def test_real_profiles(path):
    assert_physical(anb.load(shared(path)), 12)


def test_a_kernel_that_communicates_is_not_blamed_for_its_wait(tmp_path):
    row = task("MatmulAllReduce", 9000, "1024,1024;1024,1024", "1024,1024", mac=0.01)
    table = loaded(tmp_path, row).findings()
    assert table.empty
    assert "waiting for other ranks" in repr(table)


def test_a_fix_to_the_cube_leaves_the_vector_unit_its_time():
    profile = anb.load(shared("faults/low-mfu-on-vector-bound-kernel"))
    assert profile.findings()["rule"].tolist() == ["vector_bound"]
    assert profile.efficiency()["bound"].tolist() == ["compute"]
    anyway = profile.assuming(rules=profile.rules.change("low_mfu", applies="1"))
    stakes = anyway.explain("NormRopeCache").rules.set_index("rule")["at_stake_us"]
    assert stakes["low_mfu"] == pytest.approx(17.4, abs=0.1)


def test_a_name_does_not_change_the_verdict(tmp_path):
    file = shared("faults/low-mfu-on-vector-bound-kernel/op_summary.csv")
    (tmp_path / file.name).write_text(file.read_text().replace("NormRopeCache", "NormRope"))
    ours, renamed = (
        anb.load(path).findings()[["rule", "at_stake_us"]] for path in (file, tmp_path)
    )
    assert ours.equals(renamed)


def test_a_copy_at_the_roof_is_bound_by_memory(tmp_path):
    own = task("TensorMove", 80, "33000000", "33000000", core="AI_VECTOR_CORE", mte2=0.5)
    assert loaded(tmp_path, own).efficiency()["bound"].tolist() == ["memory"]
    profile = anb.load(shared("faults/copy-at-roof-called-latency"), "910B3")
    row = profile.efficiency().iloc[0]
    assert (row["bound"], round(row["tb_s"], 2)) == ("memory", 1.56)
    assert profile.findings()["rule"].tolist() == ["memory_bound"]


def test_core_time_above_the_duration_is_noted_and_left_out():
    profile = anb.load(shared("faults/core-time-above-duration-no-note"))
    assert "751 µs of core time in a task of 295 µs" in repr(profile)
    times = profile.explain("add_kernel").pipes.set_index("pipe")["time_us"]
    assert times["MTE2 (vector side)"] == pytest.approx((97.05 + 123.086) / 2)


def test_a_kernel_with_only_such_counters_is_not_judged(tmp_path):
    row = task("X", 700, core="AI_VECTOR_CORE", mte2=0.6) | {"Duration(us)": 300}
    rules = loaded(tmp_path, row).explain("X").rules.set_index("rule")
    assert rules["outcome"]["no_bound"] == "not collected"
    assert "more cycles than fit" in rules["advice"]["no_bound"]


@pytest.mark.parametrize(("hf32", "us", "mfu"), [("NO", 5900, 0.985), ("YES", 900, 0.807)])
def test_the_950s_fp32_peak(tmp_path, hf32, us, mfu):
    shape, more = "4096,4096", {"dtype": "FLOAT", "columns": {"HF32 Eligible": hf32}, "blocks": 28}
    row = task("MatMulV3", us, f"{shape};{shape}", shape, **more)
    profile = loaded(tmp_path, row, without="^ai[cv]", chip="950PR_9579")
    assert profile.efficiency()["mfu"][0] == pytest.approx(mfu, abs=0.001)
    assert profile.findings().empty
    assert profile.chips[0].peak_cube_tops["fp32"] == pytest.approx(23.7, abs=0.05)


def test_a_sound_fp32_matmul_on_a_950_is_not_blamed():
    assert anb.load(shared("faults/950-fp32-cube-rate"), "950PR_9579").findings().empty

import pytest

import ascend_nb as anb
from tests.profile.test_communication import KERNELS, capture, entry, link, moved, real
from tests.profile.test_memory import SAMPLES, T, written

RULES = ["exposed_communication", "waiting_for_ranks", "small_messages", "slow_link"]


def job(folder, calls=1, mb=20, duration_us=5000, transfer_ms=1, link_ms=1):
    """Collectives that follow one kernel, and three links of which the last takes ``link_ms``."""
    kernels, ops = KERNELS[:1], {}
    for call in range(calls):
        name, start = f"hcom_allReduce__001_{call}_1", 2000 + call * duration_us
        kernels.append(f"7,{name},hcom_allReduce_,HCCL,{start}.001,{duration_us}")
        ops[f"{name}@1"] = entry(
            start, duration_us / 1000, transfer_ms, HCCS=moved(mb, transfer_ms)
        )
    links = {"0-1": link(mb, 1), "0-2": link(mb, 1), "0-3": link(mb, link_ms)}
    return anb.load(capture(folder, kernels, ops, {"allreduce-total@1": links}))


def savings(profile):
    found = profile.findings()
    return found[found["rule"].isin(RULES)].groupby("rule")["at_stake_us"].sum().to_dict()


def test_waiting_and_transfer_share_the_exposed_time(tmp_path):
    assert savings(job(tmp_path)) == {"waiting_for_ranks": 4000, "exposed_communication": 1000}


def test_findings_follow_a_table_that_the_user_changes(tmp_path):
    profile = job(tmp_path, link_ms=4)
    assert "slow_link" in savings(profile)
    links = profile.tables["links"]
    assert "slow_link" in savings(profile)
    links.iloc[2] = links.iloc[1]
    assert "slow_link" not in savings(profile)


def test_many_small_messages(tmp_path):
    small = {"mb": 0.001, "duration_us": 30, "transfer_ms": 0.002}
    assert savings(job(tmp_path / "a", 10, **small)) == {"small_messages": pytest.approx(270)}
    assert savings(job(tmp_path / "b", 3, **small)) == {}


def test_a_slow_link_is_named_and_saves_no_more_than_is_exposed(tmp_path):
    profile = job(tmp_path / "a", link_ms=4)
    assert savings(profile)["slow_link"] == pytest.approx(3000)
    assert "dst_rank 3" in profile.findings().set_index("rule")["evidence"]["slow_link"]
    assert sum(savings(profile).values()) == pytest.approx(5000)
    assert sum(savings(job(tmp_path / "b", link_ms=400)).values()) == pytest.approx(5000)
    assert "slow_link" not in savings(job(tmp_path / "c", mb=0.001, link_ms=4))


def test_rules_without_data_name_the_capture_option(tmp_path):
    checks = anb.load(capture(tmp_path, KERNELS)).checks().set_index("rule")
    assert all("Level1" in checks["needs"][rule] for rule in RULES[1:])
    assert set(checks["outcome"][RULES[1:]]) == {"not collected"}
    assert "profile_memory=True" in checks["needs"]["fragmentation"]


@pytest.mark.parametrize(("allocated_mb", "outcome"), [(1000, "fired"), (3500, "passed")])
def test_fragmentation(tmp_path, allocated_mb, outcome):
    samples = [SAMPLES[0], f"PTA,{T}100.001,{allocated_mb},4000,NPU:3"]
    checks = anb.load(written(tmp_path, samples)).checks().set_index("rule")
    assert checks["outcome"]["fragmentation"] == outcome


@pytest.mark.parametrize("name", ["cnn-text-level0", "cnn-db-level1", "llm-4rank"])
def test_communication_leads_the_real_findings(name):
    profile = anb.load(real(name))
    assert profile.findings()["rule"][0] in RULES[:2]
    assert "slow_link" not in (own := savings(profile))
    assert sum(own.values()) <= profile.breakdown()["communication_us"].sum() + 0.01


def test_waiting_in_several_types_of_collective_is_one_finding(tmp_path):
    kernels, ops = KERNELS[:1], {}
    for start, kind, duration_ms in ((2000, "allReduce", 3), (9000, "allGather", 5)):
        name = f"hcom_{kind}__001_0_1"
        kernels.append(f"7,{name},hcom_{kind}_,HCCL,{start}.001,{duration_ms * 1000}")
        ops[f"{name}@1"] = entry(start, duration_ms, 1, HCCS=moved(20, 1))
    found = anb.load(capture(tmp_path, kernels, ops)).findings()
    (waiting,) = found[found["rule"] == "waiting_for_ranks"].itertuples()
    assert waiting.at_stake_us == pytest.approx(6000)
    assert "by type: hcom_allGather_, 4 ms; hcom_allReduce_, 2 ms." in waiting.evidence


def test_waiting_leads_on_the_later_pipeline_stage_too():
    assert anb.load(real("llm-4rank", 2)).findings()["rule"][0] == "waiting_for_ranks"

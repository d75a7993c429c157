import re

import pandas as pd
import pytest

import ascend_nb as anb
from tests.analysis.exports import loaded, task
from tests.analysis.jobs import write_job, write_run
from tests.english import chinese_in

PROSE = ["evidence", "advice", "title", "method", "source"]


def is_chinese(text):
    return chinese_in(text) and not re.search("( [a-z]{2,}){4}", text)


@pytest.fixture
def scalar_bound(tmp_path):
    return loaded(tmp_path, task("A", 100, "8", scalar=0.95), task("A", 100, "8", start=900))


def test_findings_follow_the_language_and_keep_their_figures(scalar_bound):
    english = scalar_bound.findings()
    anb.set_language("zh")
    found = scalar_bound.findings()
    assert len(found) > 1
    assert all(map(is_chinese, [*found[PROSE].to_numpy().ravel(), *found.notes]))
    pd.testing.assert_frame_equal(found.drop(columns=PROSE), english.drop(columns=PROSE))
    assert all(map(is_chinese, scalar_bound.explain("A").notes))


def test_a_users_rule_text_stays_even_if_the_catalogue_has_it(scalar_bound, chinese):
    rules = anb.Rules({}).add(
        "mine", title="Memory", advice="idle", value="1", threshold=0, at_stake="1"
    )
    row = scalar_bound.findings(rules).iloc[0]
    assert row[["title", "advice", "source"]].tolist() == ["Memory", "idle", "自定义规则"]


def test_stored_files_are_the_same_in_both_languages(tmp_path):
    stored = []
    for language in ("en", "zh"):
        anb.set_language(language)
        anb.Rules().save(tmp_path / "rules.toml")
        anb.save_baseline(anb.sample(), tmp_path / "baseline.json")
        stored.append([(tmp_path / name).read_text() for name in ("rules.toml", "baseline.json")])
    assert stored[0] == stored[1]
    assert "synthetic" in stored[1][1]


def test_the_verdict_is_chinese_and_its_parts_are_not(tmp_path, chinese):
    verdict = anb.check(write_run(tmp_path / "slow", gap=190), write_run(tmp_path / "base"))
    assert repr(verdict).startswith("不通过")
    assert all(map(is_chinese, verdict.notes))
    assert verdict.frame["part"][verdict.frame["regressed"]].tolist() == ["step", "idle"]


def test_a_late_rank_is_named_in_chinese(tmp_path, chinese):
    table = anb.load_many(write_job(tmp_path / "job", idle={3: 300})).stragglers()
    assert table.loc[3, ["verdict", "cause"]].tolist() == ["late", "host"]
    assert table.notes[0].startswith("Rank 3 是慢卡")
    assert all(map(is_chinese, table.notes))


def test_a_bad_rule_is_refused_in_chinese(chinese):
    with pytest.raises(anb.AscendError, match="规则 mine 缺少 threshold"):
        anb.Rules().add("mine", value="1", at_stake="1")

import pytest

import ascend_nb as anb
from ascend_nb.profile import Rules

LONG = {"value": "duration_us", "threshold": 50, "at_stake": "duration_us - threshold"}


def test_a_rule_can_be_changed_added_and_removed(profile):
    assert "MatMulV3" not in set(profile.findings()["type"])
    strict = profile.rules.change("low_mfu", threshold=0.99, applies='op_class == "matmul"')
    assert "MatMulV3" in set(profile.findings(strict)["type"])
    mine = Rules({}).add("long", **LONG, advice="Shorten it.")
    (finding,) = profile.assuming(rules=mine).findings().itertuples()
    assert (finding.rule, finding.type, finding.advice) == ("long", "Sort", "Shorten it.")
    assert finding.at_stake_us == pytest.approx(profile.explain("Sort").total_us - 150)
    assert "ai_cpu" not in set(profile.findings(Rules().without("ai_cpu"))["rule"])
    assert profile.findings(Rules({})).empty
    assert Rules({"long": LONG}) == Rules({}).add("long", **LONG)


def test_aggregates_are_over_the_kernel_and_a_stake_never_passes_its_time(profile):
    rules = Rules({}).add("all", value="COUNT()", threshold=2, at_stake="9 * SUM(duration_us)")
    assert list(profile.findings(rules)["at_stake_us"]) == pytest.approx(
        list(profile.hotspots()["total_us"])
    )


def test_a_rule_sees_a_column_as_it_is_now(profile):
    mine = profile.assuming(rules=Rules({}).add("flagged", value="flag", threshold=0, at_stake="1"))
    for flag, findings in ((1, 4), (0, 0)):
        mine.tasks["flag"] = flag
        assert len(mine.findings()) == findings


def test_rules_survive_a_file(tmp_path, profile):
    rules = Rules().add("慢", **LONG, advice="a \"b\" 'c' \\ \n\x7f 😀", applies='type == "Sort"')
    rules.save(file := tmp_path / "rules.toml")
    assert Rules.load(file) == rules
    file.write_bytes(file.read_text("utf-8").replace("\n", "\r\n").encode("utf-8-sig"))
    assert profile.assuming(rules=file).rules == rules


def test_a_file_as_people_type_it(tmp_path):
    lines = ["format = '1'", "[a]", "value = 'mfu'", "fires = 'Below'", "threshold = '0.5'"]
    (file := tmp_path / "rules.toml").write_bytes("\r".join([*lines, "at_stake = '1'"]).encode())
    rule = Rules.load(file)["a"]
    assert (rule.fires, rule.threshold) == ("below", 0.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format = 3", "format is 3"),
        ("", "holds no rule"),
        ("[a", "line 1|end of document"),
        ("[a]\nvalue = mfu\n", "not valid TOML.*line 2.*value = mfu"),
        ("a = 1", "not a rule"),
        ("[a]\nvalue = '1'", "lacks threshold, at_stake"),
        ("[a]\nvalu = '1'", "Did you mean value"),
        ("[a]\nthreshold = 'high'", "is a number"),
        ("[a]\nfires = 'over'", "'above' or 'below'"),
        ("[a]\nvalue = '1 +'\nthreshold = 1\nat_stake = '1'", "In value of rule a"),
        ("[a]\nvalue = 'mfuu'\nthreshold = 1\nat_stake = '1'", "In rule a.*Did you mean mfu"),
        ("[a]\nvalue = 'type'\nthreshold = 1\nat_stake = '1'", "must give a number"),
    ],
)
def test_a_bad_rule_is_named(tmp_path, profile, text, message):
    (file := tmp_path / "rules.toml").write_text(text)
    with pytest.raises(anb.AscendError, match=message):
        profile.findings(file)


def test_a_misspelt_rule_gets_near_matches():
    with pytest.raises(anb.AscendError, match="Did you mean low_mfu"):
        Rules().change("lowmfu", threshold=1)

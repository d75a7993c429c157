"""CONTRIBUTING's recipes work as they are printed."""

import re
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

import ascend_nb as anb
from ascend_nb import report
from ascend_nb.profile.readers.formats import READERS
from ascend_nb.views.profile.tabs import PROFILE_TABS
from tests.analysis.exports import loaded, task
from tests.profile.test_counted_time import written
from tests.widgets import user


def printed(title, language):
    page = (Path(__file__).parents[1] / "CONTRIBUTING.md").read_text(encoding="utf-8")
    return re.search(rf"## {title}\n.*?```{language}\n(.*?)```", page, re.DOTALL)[1]


@pytest.fixture
def follow():
    def add(title):
        exec(printed(title, "python"), module := {})
        READERS.append(module["READER"])

    before = list(READERS)
    yield add
    READERS[:] = before


def test_add_a_format(follow, tmp_path):
    follow("Add a format")
    rows = ["b,1782291497409510.001,5", "a,1782291497409494.491,2", "a,1782291497409520,4", "c,,9"]
    file = written(tmp_path, ["Kernel,Began(us),Took(us)", *rows], "kernel_log_1.csv")
    profile = anb.load(tmp_path)
    assert profile.hotspots("name")["total_us"].tolist() == [6, 5]
    assert (profile.tasks["start_ns"] - 1782291497409_000_000).tolist() == [494491, 510001, 520000]
    assert "Left out 1 row of kernel_log_1.csv with no time: line 5." in profile.notes
    assert len(anb.load(file.rename(tmp_path / "sent.csv")).tasks) == 3


def test_an_added_format_refuses_another_header_in_sentences(follow, tmp_path):
    follow("Add a format")
    written(tmp_path, ["Kernel,Colour", "a,red"], "kernel_log_1.csv")
    with pytest.raises(anb.AscendError, match=r"csv\. It is not a log of kernel times, .*\. None"):
        anb.load(tmp_path)


def test_add_a_table(follow, dump):
    follow("Add a table")
    with pytest.raises(anb.AscendError, match="--l2=on"):
        anb.load(dump).tables["l2_cache"]
    written(dump, ["Task Id,Hit Rate,Op Name", "1,0.25,a", "2,N/A,a", "3,0.75,a"], "l2_cache.csv")
    for opened in (anb.load(dump), anb.load_many([dump])):
        result = opened.evaluate("MEAN(hit_rate)", by="name", table="l2_cache")
        assert result.frame.values.tolist() == [["a", 0.5]]
    rule = {"value": "hit_rate", "fires": "below", "threshold": 0.6, "at_stake": "0"}
    rules = anb.Rules({}).add("misses", table="l2_cache", **rule)
    assert anb.load(dump).findings(rules)["value"].tolist() == [0.5]


def test_add_a_rule(tmp_path):
    rules = anb.Rules({**anb.Rules(), **tomllib.loads(printed("Add a rule", "toml"))})
    rows = [task(kind, us) for kind, first in (("Cold", 19), ("Warm", 3)) for us in (first, 2, 2)]
    table = loaded(tmp_path, *rows).findings(rules)
    assert table[["rule", "type", "at_stake_us"]].values.tolist() == [
        ["slow_first_call", "Cold", 17]
    ]


def test_add_a_tab(tmp_path, request):
    exec(printed("Add a tab", "python"), module := {})
    PROFILE_TABS.append(SimpleNamespace(**module))
    request.addfinalizer(PROFILE_TABS.pop)
    rows = [task("X", 5 * stream, columns={"Stream ID": stream}) for stream in (1, 2)]
    assert "Streams" not in user.text(anb.explore(loaded(tmp_path, rows[0])))
    explorer = anb.explore(loaded(tmp_path, *rows))
    user.act(explorer, "Streams")
    assert user.column(explorer, "Total") == ["10 µs", "5 µs"]
    assert user.exported(explorer)["stream"].tolist() == [2, 1]
    assert "Streams" in explorer.snapshot().data
    assert "Streams" in report.html(explorer.profile)

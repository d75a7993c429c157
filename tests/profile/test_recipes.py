"""CONTRIBUTING's recipes for a format and a table work as they are printed."""

import re
from pathlib import Path

import pytest

import ascend_nb as anb
from ascend_nb.profile.readers.formats import READERS
from tests.profile.test_counted_time import written


@pytest.fixture
def follow():
    def add(title):
        page = (Path(__file__).parents[2] / "CONTRIBUTING.md").read_text(encoding="utf-8")
        exec(re.search(rf"## {title}\n.*?```python\n(.*?)```", page, re.DOTALL)[1], module := {})
        READERS.append(module["READER"])

    before = list(READERS)
    yield add
    READERS[:] = before


def test_add_a_format(follow, tmp_path):
    follow("Add a format")
    file = written(tmp_path, ["Kernel,Took(us)", "a,2", "b,5", "a,4"], "kernel_log_1.csv")
    assert anb.load(tmp_path).hotspots("name")["total_us"].tolist() == [6, 5]
    assert len(anb.load(file.rename(tmp_path / "sent.csv")).tasks) == 3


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

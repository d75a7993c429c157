"""After a change to any text for people: python -m translations"""

import ast
import os
import re
import subprocess
import sys

import pytest
from bs4 import BeautifulSoup

import ascend_nb as anb
from tests.english import english_in
from tests.reference import shared
from tests.widgets import user
from translations import catalogues, source

SENTENCE = re.compile(r"[A-Za-z,] [a-z]+ [a-z]+[.?](\s|$)")
PAIR = "precision-target", "precision-bench"
EXPLORERS = {
    "profile": lambda: anb.widgets.ProfileExplorer(baseline=anb.sample("transformer-slow")),
    "rank": lambda: anb.explore(anb.sample("job") / "rank0_ascend_pt"),
    "job": lambda: anb.widgets.JobExplorer(),
    "formulas": lambda: anb.widgets.FormulaEditor(anb.sample(), formula="x = SUM(r4a) + mfuu"),
    "chips": lambda: anb.widgets.ChipSelector("910B3"),
    "schedule": lambda: anb.widgets.ScheduleVisualizer(),
    "latency": lambda: anb.widgets.LatencyExplorer(),
    "fit": lambda: anb.widgets.LatencyExplorer(anb.load(anb.sample())),
    "timeline": lambda: anb.widgets.TimelineViewer(),
    "precision": lambda: anb.explore(anb.precision.compare(*map(anb.sample, PAIR))),
    "config": lambda: anb.widgets.DumpConfigEditor(),
}


def read_by_people(html):
    page = BeautifulSoup(str(html), "html.parser")
    for code in page.select("style, script, pre, code, textarea, metadata"):
        code.decompose()
    hints = [tag.get(name, "") for tag in page() for name in ("title", "aria-label", "placeholder")]
    return " | ".join([*page.stripped_strings, *filter(None, hints)])


def test_no_translation_is_missing_or_stale():
    assert list(catalogues.faults()) == []


def test_the_check_sees_a_missing_a_stale_and_a_broken_translation(tmp_path, monkeypatch):
    (tmp_path / "a.py").write_text('tr("New.")\ntr("Has {x}.", x=tr("Inner."))')
    entries = {"Old.": "旧。", "Has {x}.": "有 {y}。", "Inner.": "内。"}
    text = "".join(f'msgid "{key}"\nmsgstr "{value}"\n\n' for key, value in entries.items())
    (tmp_path / "main.po").write_text(text, encoding="utf-8")
    monkeypatch.setattr(source, "PACKAGE", tmp_path)
    monkeypatch.setattr(catalogues, "FOLDER", tmp_path)
    assert list(catalogues.faults()) == [
        "main.po has no translation of 'New.'.",
        "main.po translates 'Old.', which the source no longer has.",
        "main.po changes the placeholders of 'Has {x}.'.",
    ]


def test_no_translation_leaves_a_sentence_in_english():
    texts = [
        catalogues.chinese(m) for c in catalogues.read().values() for m in catalogues.messages(c)
    ]
    assert len(texts) > 1000
    assert [found for text in texts for found in english_in(text)] == []


def test_every_sentence_in_the_source_is_marked():
    writers = {"lanes/trace.py", "schedule/text/export.py", "schedule/ascendc/export.py"}
    unmarked = []
    for path in source.PACKAGE.rglob("*.py"):
        if path.relative_to(source.PACKAGE).as_posix() in writers:  # stored files stay in English
            continue
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        known = {node.value for node in nodes if isinstance(node, ast.Expr)}  # docstrings
        for node in nodes:
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) in source.KEYWORDS:
                known.update(node.args)
        unmarked += [
            f"{path.relative_to(source.PACKAGE)}:{node.lineno}"
            for node in nodes
            if isinstance(node, ast.Constant) and node not in known
            if SENTENCE.search(str(node.value))
        ]
    assert not unmarked, " ".join(unmarked)


@pytest.mark.parametrize("name", EXPLORERS)
def test_an_explorer_has_no_english_sentence(name):
    assert english_in(read_by_people(EXPLORERS[name]().snapshot().data))
    anb.set_language("zh")
    explorer = EXPLORERS[name]()
    assert english_in(read_by_people(explorer.snapshot().data)) == []
    assert english_in(read_by_people(user.page(explorer))) == []


@pytest.mark.parametrize("dump", ["raw/910b-spmm-l2", "exports/pt-train-level2-rank2"])
def test_the_report_of_a_real_profile_has_no_english_sentence(chinese, dump):
    explorer = anb.explore(shared(f"profile/real/{dump}"))
    assert english_in(read_by_people(explorer.snapshot().data)) == []


def test_a_loaded_profile_follows_the_language_and_keeps_its_keys():
    profile = anb.load(anb.sample())
    english = profile.findings()
    anb.set_language("zh_CN")
    chinese = profile.findings()
    assert list(chinese) == list(english)
    assert chinese[["rule", "type", "at_stake_us"]].equals(english[["rule", "type", "at_stake_us"]])
    assert english_in(" ".join([*chinese["advice"], *chinese["evidence"]])) == []
    anb.set_language("en")
    assert profile.findings().equals(english)


@pytest.mark.parametrize(("value", "words"), [("zh_CN.UTF-8", "没有"), ("fr", "no sample")])
def test_the_environment_chooses_the_language(value, words):
    command = [sys.executable, "-c", "import ascend_nb; ascend_nb.sample('?')"]
    variables = os.environ | {"ASCEND_NB_LANG": value, "PYTHONUTF8": "1"}
    done = subprocess.run(
        command, env=variables, capture_output=True, encoding="utf-8", check=False
    )
    assert words in done.stderr.rpartition("AscendError")[2]


def test_an_unknown_language_is_refused():
    with pytest.raises(anb.AscendError, match="en, zh"):
        anb.set_language("fr")

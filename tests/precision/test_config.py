import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ascend_nb as anb
from ascend_nb.precision import check_config
from ascend_nb.precision.config.schema import Schema
from tests.reference import facts

BASE = {"dump_path": "out"}
API, MODULE = "Tensor.add.0.forward", "Module.fc.Linear.forward.0"
LOAD = {"path": ".", "modules": [MODULE]}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"step": [0, " 2 - 4 ", "7"], "rank": None, "level": ""}, None),
        ({"task": "tensor", "level": "L2", "tensor": {"list": [API]}}, None),
        ({"level": "mix", "statistics": {"scope": [API, MODULE]}}, None),
        ({"task": "acc_check", "acc_check": {"white_list": ["anything"]}}, None),
        ({"task": "structure", "structure": {"data_mode": ["both"]}}, None),
        ({"dump_path": "", "load": LOAD}, None),
        ({"dump_path": "", "load": LOAD | {"dump_after_load": True}}, "dump_path is required"),
        ({"task": "tensor", "tensor": {"bench_path": "absent"}}, "a folder that exists"),
        ({"level": "debug", "statistics": {"scope": [API, MODULE]}}, "statistics.scope must be"),
        ({"level": "l1"}, 'level must be one of L0, L1, L2, mix, debug. It is now "l1"'),
        ({"task": "overflow_check"}, "overflow_check belongs to the legacy schema"),
        ({"dump_path": ""}, "dump_path is required"),
        ({"step": [1.0]}, "step must be a list of integers"),
        ({"async_dump": None}, "async_dump must be true or false"),
        ({"statistics": {"data_mode": ["all", "input"]}}, "all must be the only one"),
        ({"statistics": {"scope": [MODULE, MODULE]}}, "statistics.scope must be"),
        ({"task": "tensor", "level": "L2"}, "exactly one name"),
        ({"task": "tensor", "async_dump": True}, "needs a name in tensor.list"),
        ({"task": "nan_check", "level": "L0"}, "level must be L1"),
        ({"load": {"path": ".", "modules": [MODULE, MODULE]}}, "load.modules must be"),
    ],
)
def test_the_current_schema(config, message):
    errors = check_config(BASE | config).errors
    assert [message in error for error in errors] == [True] if message else errors == []


def test_ignored_and_retired_keys_get_warnings():
    check = check_config(BASE | {"seed": 1, "levle": "L0", "scope": [], "tensor": {"data_mode": 5}})
    assert check.ok
    for warning, part in zip(
        check.warnings,
        ["no longer", "Did you mean level", "belongs in", "not the task"],
        strict=True,
    ):
        assert part in warning


def test_the_editions_and_the_frameworks_differ():
    old = {"tasks": ["overflow_check", "tensor"], "level": "L1", "tensor": {"data_mode": ["both"]}}
    assert check_config(old, "legacy").ok
    assert not check_config(old | {"overflow_check": {"check_mode": "x"}}, "legacy").ok
    assert not check_config(old).ok
    listed = BASE | {"statistics": {"summary_mode": ["max", "nan count"]}}
    assert check_config(listed, framework="mindspore").ok
    assert not check_config(listed).ok
    with pytest.raises(anb.AscendError, match="'current' or 'legacy'"):
        check_config(BASE, "new")


def test_the_legacy_schema_has_upstreams_vocabulary():
    upstream, schema = facts("precision/facts/legacy_config.json"), Schema("legacy", "PyTorch")
    keys, options = schema.table(), schema.table("options")
    assert keys.keys() == upstream["top_level"].keys()
    assert keys["task"]["values"] == upstream["top_level"]["task"]
    assert options["summary_mode"]["or_list_of"] == upstream["options"]["summary_mode"]["list_of"]
    for name, about in (upstream["top_level"] | upstream["options"]).items():
        for part in {"values", "default"} & set(about if isinstance(about, dict) else ()):
            assert (keys | options)[name][part] == about[part]
    for task in ("statistics", "tensor", "overflow_check"):
        assert list(schema.options(task)) == upstream["options_by_task"][task]


def test_files(tmp_path):
    file = tmp_path / "config.json"
    with pytest.raises(anb.AscendError, match="Cannot read"):
        check_config(file)
    file.write_text(json.dumps(BASE), encoding="utf-8")
    assert check_config(file).ok
    file.write_text('{"task": "tensor",\n}')
    assert "line" in check_config(file).errors[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16", "utf-16-le", "utf-32"])
def test_msprobe_reads_only_plain_utf8(tmp_path, encoding):
    config = {"dump_path": "/home/数据", "task": "tensor", "level": "L2"}
    file = tmp_path / "config.json"
    file.write_text(json.dumps(config, ensure_ascii=False), encoding=encoding)
    errors = check_config(file).errors
    assert ("not plain UTF-8" in errors[0]) == (encoding != "utf-8")
    assert len(errors) == 1 + (encoding != "utf-8")


def test_the_editor_warns_of_the_encoding_until_it_has_saved(tmp_path):
    (file := tmp_path / "config.json").write_text(json.dumps(BASE), encoding="utf-8-sig")
    editor = anb.widgets.DumpConfigEditor(file)
    assert "not plain UTF-8" in editor.check.warnings[0]
    editor.save(file)
    assert editor.check == check_config(file) == anb.precision.ConfigCheck()


_TABLES = [
    Schema(edition, "MindSpore").table(name)
    for edition in ("current", "legacy")
    for name in ("keys", "options")
]
_WORDS = st.sampled_from(
    sorted(
        {
            word
            for table in _TABLES
            for name, key in table.items()
            for word in (name, *key.get("values", ()))
        }
    )
)
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3) | _WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_WORDS, inner, max_size=3),
    max_leaves=6,
)


@given(st.dictionaries(_WORDS, _JSON, max_size=3), st.dictionaries(_WORDS, _JSON, max_size=2))
def test_every_error_names_a_key(top, options):
    config = BASE | {"statistics": options} | top
    for edition in ("current", "legacy"):
        for error in check_config(config, edition).errors:
            assert error.split()[0].split(".")[0] in config

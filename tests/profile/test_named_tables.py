"""Tables beside the tasks: in formulas, the editor, many ranks and the command line."""

import shutil

import numpy as np
import pandas as pd
import pytest

import ascend_nb as anb
from ascend_nb import cli, report
from tests.conversions import as_sampled
from tests.dumps import notes
from tests.profile.test_counted_time import written
from tests.profile.test_exports import rows_of
from tests.reference import export, shared
from tests.widgets import user

STATISTIC = [
    "Device_id,OP Type,Core Type,Count,Total Time(us),Ratio(%)",
    "0,MatMul,AI_CORE,4,60,60",
    "0,Add,AI_VECTOR_CORE,10,30,30",
    "0,Add,AI_CPU,2,10,10",
    ",合计,,16,100,100",
]


@pytest.fixture
def statistic(dump):
    (output := dump / "mindstudio_profiler_output").mkdir()
    return written(output, STATISTIC, "op_statistic_1.csv")


def test_a_table_is_read_on_first_use_and_only_then(dump, statistic):
    profile = anb.load(dump)
    assert list(profile.tables) == ["tasks", "op_statistic", "host", "gaps"]
    assert profile.tables["tasks"] is profile.tasks
    assert "first use: op_statistic" in notes(profile)
    statistic.write_text(statistic.read_text(encoding="utf-8").replace("60,60", "70,60"), "utf-8")
    assert profile.tables["op_statistic"]["total_us"].tolist() == [70, 30, 10]
    statistic.unlink()
    assert profile.tables["op_statistic"]["share"].tolist() == [0.6, 0.3, 0.1]
    with pytest.raises(TypeError):
        profile.tables["mine"] = profile.tasks


def test_a_damaged_table_costs_only_itself(dump, statistic):
    statistic.write_text("Device_id,OP Ty")
    profile = anb.load(dump)
    assert len(profile.tasks) == 12
    with pytest.raises(anb.AscendError, match=r"Cannot read op_statistic_1\.csv"):
        profile.tables["op_statistic"]


def test_formulas_over_a_table(dump, statistic):
    profile = anb.load(dump)
    profile.tables["op_statistic"]["weight"] = [1, 2, 3]
    result = profile.evaluate("SUM(total_us * weight)", "type", "calls < 9", table="op_statistic")
    assert result.frame.values.tolist() == [["Add", 30], ["MatMul", 60]]
    assert "Left out the totals" in notes(result)


def test_an_absent_table_names_its_capture_option(profile):
    for ask in (profile.tables.__getitem__, lambda name: profile.evaluate("COUNT()", table=name)):
        with pytest.raises(anb.AscendError, match=r"^This profile.*--aic-mode=sample-based"):
            ask("core_utilization")
        with pytest.raises(anb.AscendError, match="Did you mean tasks"):
            ask("task")
    assert "core_utilization" not in profile.tables
    assert profile.tables.get("core_utilization") is None


def test_op_statistic_alone(statistic, tmp_path):
    profile = anb.load(shutil.copy(statistic, tmp_path / "sent.csv"))
    assert list(profile.tables) == ["op_statistic"]
    assert profile.hotspots().values.tolist() == [
        ["MatMul", 4, 60, 15, 0.6],
        ["Add", 12, 40, 40 / 12, 0.4],
    ]
    assert "with no tasks" in repr(profile)
    for ask in (lambda: profile.tasks, profile.findings, lambda: profile.evaluate("COUNT()")):
        with pytest.raises(anb.AscendError, match=r'--task-time=l1.*table="op_statistic"'):
            ask()


def test_a_real_op_statistic_agrees_with_its_tasks():
    folder = export("pt-train-level2-rank0")
    (file,) = folder.rglob("op_statistic.csv")
    ours, theirs = (anb.load(p).hotspots("type").set_index("type") for p in (folder, file))
    assert theirs["calls"].to_dict() == ours["calls"].to_dict()
    np.testing.assert_allclose(theirs["total_us"], ours["total_us"][theirs.index], atol=0.01)


def test_core_utilization_alone(dump, tmp_path):
    summary = anb.load(as_sampled(dump)[0]).core_summary("aic")
    summary.to_csv(file := tmp_path / "ai_core_utilization_1.csv", index=False)
    cores = anb.load(file).tables["core_utilization"]
    assert cores["core_id"].map("Core{}".format).tolist() == summary["Core ID"].tolist()[:-1]
    assert set(cores["core_type"]) == {"AI_CORE"}
    np.testing.assert_array_equal(cores.iloc[:, 2:-1], summary.iloc[:-1, 2:])


def test_msprofs_own_core_utilization():
    archive = shared("profile/reference/dumps/syn-p5-sample-Memory.tar.gz")
    profile = anb.load(archive / "expected/ai_vector_core_utilization.shipped.csv")
    mean = profile.evaluate("MEAN(ub_read_bw)", table="core_utilization").frame["value"][0]
    assert mean == pytest.approx(95.305, abs=0.0005)  # its own row of averages


def test_many_ranks_over_a_table(dump, level0, statistic):
    paths = [dump, statistic, level0]
    for result in (
        anb.load_many(paths).evaluate("SUM(calls)", by="rank", table="op_statistic"),
        anb.load_many(paths, table="op_statistic").evaluate("SUM(calls)", by="rank"),
    ):
        assert result.frame.values.tolist() == [[0, 16], [1, 16]]
        assert "Over 2 of 3 ranks" in notes(result)
        assert "no table op_statistic. Capture with" in notes(result)


def test_the_editor_keeps_what_was_typed_for_each_table(dump, statistic):
    editor = anb.widgets.FormulaEditor(dump, formula="n = COUNT()", by="stream")
    user.control(editor, "Table").value = "op_statistic"
    assert editor.result.frame.values.tolist() == [[3, 60]]
    editor.formula = "each = total_us / calls"
    assert editor.result.frame["each"].tolist() == [15, 3, 5]
    assert "MatMul" in user.text(editor)
    assert "total_us" in [name["word"] for name in user.with_trait(editor, "names").names]
    exec(user.with_trait(editor, "python").python, names := {})
    assert names["result"].frame.equals(editor.result.frame)
    user.control(editor, "Table").value = "tasks"
    assert (editor.formula, editor.by, editor.error) == ("n = COUNT()", "stream", None)
    editor.table = "core_utilization"
    assert "sample-based" in str(editor.error)


def test_a_profile_with_no_tasks_opens_in_the_editor(statistic, shell, dump):
    editor = shell.run_line_magic("ascend", str(statistic))
    assert (editor.table, editor.error, editor.result.frame["rows"][0]) == ("op_statistic", None, 3)
    editor = shell.run_cell_magic("ascend_formula", f"{dump} --table op_statistic", "SUM(calls)")
    assert editor.result.frame["value"][0] == 16


def test_an_upload_with_no_tasks(profile, statistic):
    explorer = anb.widgets.ProfileExplorer(profile)
    user.upload(explorer.editor, "dump", statistic)
    assert (explorer.editor.table, explorer.editor.error) == ("op_statistic", None)
    assert "has no table tasks" in str(explorer.error)


@pytest.mark.parametrize("name", ["tasks", "op_statistic"])
def test_the_command_line_exports_any_table(dump, statistic, tmp_path, name):
    file = tmp_path / "out.csv"
    assert cli.main(["export", str(dump), "--table", name, "-o", str(file)]) == 0
    table = anb.load(dump).tables[name]
    cells = table.astype(object).map(lambda cell: "" if pd.isna(cell) else str(cell))
    assert rows_of(file) == [list(table.columns), *cells.values.tolist()]


def table_rules():
    slow = {"value": "SUM(total_us) / SUM(calls)", "threshold": 3, "table": "op_statistic"}
    rules = anb.Rules().add("slow_types", at_stake="total_us - threshold * calls", **slow)
    rules = rules.add("whole", applies="calls < 9", at_stake="SUM(total_us) / 2", **slow)
    return rules.add("idle_core", value="1", threshold=0, at_stake="0", table="core_utilization")


def test_rules_over_a_table(dump, statistic, tmp_path):
    profile = anb.load(dump).assuming(rules=table_rules())
    findings = profile.findings()
    own = findings[findings["table"] == "op_statistic"][["rule", "type", "at_stake_us"]]
    assert own.values.tolist() == [
        ["whole", "MatMul", 30],
        ["slow_types", "MatMul", 18],
        ["slow_types", "Add", 4],
        ["whole", "Add", 1],
    ]
    assert len(findings) == len(anb.load(dump).findings()) + 4
    assert findings["at_stake_us"].dropna().is_monotonic_decreasing
    assert "Not checked: idle_core. It needs the table core_utilization. Capture" in notes(findings)
    assert profile.checks()["outcome"].tolist()[-3:] == ["fired", "fired", "not collected"]
    assert anb.load(statistic).findings(table_rules())["at_stake_us"].tolist() == [30, 18, 4, 1]
    assert "Where: type MatMul." in report.html(profile)


def test_rules_are_saved_in_the_oldest_format_that_holds_them(tmp_path):
    on_tasks = anb.Rules({n: rule for n, rule in anb.Rules().items() if rule.table == "tasks"})
    for rules, version in ((on_tasks, 1), (table_rules(), 2)):
        rules.save(file := tmp_path / "rules.toml")
        text = file.read_text(encoding="utf-8")
        assert f"format = {version}\n" in text
        assert ("\ntable = " in text) == (version == 2)
        assert anb.Rules.load(file) == rules
    with pytest.raises(anb.AscendError, match=r"In rule mine.*Did you mean op_statistic"):
        anb.Rules().add("mine", value="1", threshold=0, at_stake="0", table="op_statistics")

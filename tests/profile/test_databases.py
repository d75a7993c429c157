import sqlite3
from contextlib import closing

import pytest
from pandas.testing import assert_frame_equal

import ascend_nb as anb
from ascend_nb.common import progress
from ascend_nb.profile.readers.database import tables
from tests.conversions import as_database
from tests.dumps import notes


@pytest.fixture
def database(dump):
    return as_database(dump)


def changed(file, script):
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript(script)
    return file


def test_a_database_gives_the_raw_dumps_tasks_and_its_communication(database, profile):
    loaded = anb.load(database, chip="910B3")
    kernels, operation = loaded.tasks[:12].drop(columns="step"), loaded.tasks.iloc[12]
    assert_frame_equal(kernels, profile.tasks.drop(columns="step"), check_dtype=False, rtol=1e-12)
    assert operation[["core_type", "duration_us", "wait_us"]].tolist() == ["COMMUNICATION", 7, 2]
    assert loaded.tasks["step"].fillna(0).tolist() == [0] * 4 + [7] * 9
    assert set(anb.load(database).chips) >= set(profile.chips)
    assert loaded.op_summary()["aic_mac_time(us)"][:12].equals(
        profile.op_summary()["aic_mac_time(us)"]
    )


def test_counters_come_back_exactly(database, profile):
    result = anb.load(database).evaluate("aiv_r8")
    assert result.frame[:12].equals(profile.evaluate("aiv_r8").frame)
    assert result.notes == []


def test_a_replayed_task_has_the_metrics_of_each_run(database, profile):
    moved = "SET globalTaskId = 0 WHERE globalTaskId = 4;"
    tasks = anb.load(changed(database, f"UPDATE TASK {moved} UPDATE TASK_PMU_INFO {moved}")).tasks
    assert tasks["aicore_time"][:12].tolist() == pytest.approx(
        profile.tasks["aicore_time"].tolist(), nan_ok=True
    )


def test_changes_in_a_log_are_read_and_nothing_is_written(database):
    with closing(sqlite3.connect(database, isolation_level=None)) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; DELETE FROM COMMUNICATION_OP")
        before = {file: file.read_bytes() for file in database.parent.glob("*.db*")}
        assert len(anb.load(database).tasks) == 12
        assert {file: file.read_bytes() for file in database.parent.glob("*.db*")} == before
    assert len(anb.load(database).tasks) == 12
    assert list(database.parent.glob("*.db*")) == [database]


def test_a_view_is_never_run(database):
    endless = "WITH RECURSIVE n(startNs) AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT * FROM n"
    with pytest.raises(anb.AscendError, match="holds no tasks"):
        anb.load(changed(database, f"DROP TABLE TASK; CREATE VIEW TASK AS {endless}"))


def test_a_task_with_no_end_is_noted(database):
    profile = anb.load(changed(database, "UPDATE TASK SET endNs = NULL WHERE taskId = 1"))
    assert 1 not in profile.tasks["task"].dropna().tolist()
    assert "Left out 1 task" in notes(profile)


def test_a_name_with_a_question_mark_and_a_file_that_is_no_database(dump, tmp_path):
    assert len(anb.load(as_database(dump, "why? #1 %20.db")).tasks) == 13
    (tmp_path / "msprof_2.db").write_text("Name,Duration(us)\n" * 99)
    with pytest.raises(anb.AscendError, match=r"msprof_2\.db.*not SQLite"):
        anb.load(tmp_path / "msprof_2.db")


def test_a_database_stands_in_for_an_empty_export(database, tmp_path):
    output = tmp_path / "run_ascend_pt/ASCEND_PROFILER_OUTPUT"
    output.mkdir(parents=True)
    database.rename(output / "ascend_pytorch_profiler_0.db")
    (output / "kernel_details.csv").touch()
    assert "from the database" in notes(anb.load(output.parent))
    assert "kernel_details.csv. It is empty" in notes(anb.load(output.parent))


def test_batches_give_the_same_tasks_whatever_the_rowids_and_indexes(database, monkeypatch):
    whole = anb.load(database).tasks
    monkeypatch.setattr(tables, "BATCH_ROWS", 5)
    script = """
        UPDATE TASK SET rowid = rowid * 1000000007 - 5000000000;
        CREATE INDEX by_value ON TASK_PMU_INFO (value DESC);
        CREATE INDEX by_name ON TASK_PMU_INFO (name DESC);
    """
    assert_frame_equal(anb.load(changed(database, script)).tasks, whole, check_exact=True)


def test_a_metric_that_one_task_lacks_is_missing_only_there(database):
    expected = anb.load(database).tasks
    metric = "SELECT id FROM STRING_IDS WHERE value = 'aic_scalar_ratio'"
    changed(database, f"DELETE FROM TASK_PMU_INFO WHERE globalTaskId = 0 AND name = ({metric})")
    assert expected["aic_scalar_ratio"][0] > 0
    expected.loc[0, "aic_scalar_ratio"] = float("nan")
    assert_frame_equal(anb.load(database).tasks, expected)


def test_a_long_read_shows_progress(database, monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    anb.load(database)
    assert "Reading TASK_PMU_INFO" in capsys.readouterr().err

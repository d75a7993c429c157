import multiprocessing
import os
import pickle
import weakref
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from hypothesis import given, settings
from hypothesis import strategies as st

import ascend_nb as anb
from ascend_nb.formula.api import Merged, TableScope, merge, partial_of
from ascend_nb.profile.analysis.job import ranks
from tests.analysis.exports import real_rank, task, written
from tests.dumps import KERNELS, write

SHEET = """
twice = 2 * duration_us
calls = COUNT()
busy [%] = 100 * SUM(aiv_vec_time) / SUM(twice)
range = MAX(duration_us) - MIN(duration_us)
both = MEAN(aic_mac_time) + COUNT(blocks) + busy / calls
"""


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    """Five ranks that differ in their kernels. The last has no shapes."""
    folder = tmp_path_factory.mktemp("ranks")
    return [
        write(folder / f"rank{n * 3}", KERNELS[n % 3 :], rounds=n + 1, level=int(n < 4))
        for n in range(5)
    ]


def assert_as_concatenated(many, paths, **options):
    whole = pd.concat([anb.load(path).tasks for path in paths], ignore_index=True)
    ours, theirs = many.evaluate(SHEET, **options), anb.formula.evaluate(SHEET, whole, **options)
    pd.testing.assert_frame_equal(ours.frame, theirs.frame, check_dtype=False)
    pd.testing.assert_frame_equal(ours.coverage, theirs.coverage[1:].reset_index(drop=True))


@pytest.mark.parametrize("by", [None, "type", ["input_shapes", "blocks"]])
@pytest.mark.parametrize("where", [None, "duration_us > 15", "duration_us < 0"])
def test_results_equal_those_on_the_concatenated_table(paths, by, where):
    assert_as_concatenated(anb.load_many(paths), paths, by=by, where=where)


@settings(max_examples=40)
@given(
    st.lists(
        st.lists(st.tuples(st.sampled_from(["a", "b", None]), st.none() | st.integers(-99, 99))),
        min_size=1,
        max_size=4,
    )
)
def test_any_split_of_a_table_merges_to_the_whole(parts):
    text = "a = SUM(x) / COUNT()\nb = MIN(x) * MEAN(x)\nc = PERCENTILE(x, 30)\nd = MAX(x) - c"

    def table(rows):
        return pd.DataFrame(rows, columns=["k", "x"], dtype=object).astype({"x": float})

    merged = partial_of(TableScope(table(parts[0])), text, "k", None)
    for rows in parts[1:]:
        merged = merge([merged, partial_of(TableScope(table(rows)), text, "k", None)])
    ours = Merged(merged).frame
    theirs = anb.formula.evaluate(text, table([row for rows in parts for row in rows]), "k").frame
    assert (
        ours["k"].astype(object).fillna("").tolist()
        == theirs["k"].astype(object).fillna("").tolist()
    )
    np.testing.assert_allclose(ours.iloc[:, 1:], theirs.iloc[:, 1:], atol=1e-9)


def test_hotspots_and_a_glob_in_the_order_of_the_numbers(paths):
    many = anb.load_many(paths[0].parent / "rank*")
    assert many.paths == [str(path) for path in paths]
    assert anb.load_many(paths[0].parent).paths == many.paths
    assert anb.load_many([paths[0].parent / "rank?", paths[4]]).paths[:4] == many.paths[:4]
    each = pd.concat(anb.load(path).hotspots("type") for path in paths).groupby("type").sum()
    table = many.hotspots("type")
    assert table["total_us"].tolist() == pytest.approx(sorted(each["total_us"], reverse=True))
    assert many.hotspots("rank")["rank"].sort_values().tolist() == [0, 1, 2, 3, 4]


def test_what_cannot_be_merged_exactly_says_so(paths):
    many = anb.load_many(paths)
    result = many.evaluate("MEDIAN(duration_us)")
    exact = pd.concat(anb.load(path).tasks for path in paths)["duration_us"].median()
    assert result.frame["value"][0] == pytest.approx(exact, rel=0.0005)
    assert "MEDIAN(duration_us) cannot be merged exactly" in repr(result)
    for text, options in [
        ("m = MEAN(duration_us)\nv = MEAN((duration_us - m) ** 2)", {}),
        ("duration_us / SUM(duration_us)", {}),
        ("duration_us", {}),
        ("COUNT()", {"where": "duration_us > MEAN(duration_us)"}),
    ]:
        with pytest.raises(anb.AscendError, match="Each rank is read separately"):
            many.evaluate(text, **options)


def test_a_bad_rank_is_reported_while_the_rest_go_on(paths, tmp_path):
    (bad := tmp_path / "kernel_details.csv").write_text("nothing,like\na,profile\n")
    many = anb.load_many([bad, *paths, tmp_path / "absent"])
    assert_as_concatenated(many, paths)
    assert list(many.failures) == [bad, tmp_path / "absent"]
    assert "5 of 7 ranks" in repr(many.stragglers())
    with pytest.raises(anb.AscendError, match="No rank could be read"):
        anb.load_many([bad]).hotspots()
    with pytest.raises(anb.AscendError, match="No path matches"):
        anb.load_many(tmp_path / "rank*")


def test_a_counter_that_one_rank_lacks_is_missing_there(paths, tmp_path):
    bare = written(tmp_path / "bare.csv", task("A"), without="^ai[cv]")
    result = anb.load_many([bare, paths[0]]).evaluate("n = COUNT()\nx = COUNT(vec_ratio)")
    assert result.frame.iloc[0].tolist() == [5, 1]
    assert "bare.csv" in repr(result)
    with pytest.raises(anb.AscendError, match="--aic-metrics"):
        anb.load_many([bare]).evaluate("SUM(r8)")


def test_a_typo_does_not_wait_for_every_rank(paths):
    many = anb.load_many(paths * 40)
    with pytest.raises(anb.AscendError, match="Did you mean duration_us") as caught:
        many.evaluate("SUM(duraton_us)")
    assert caught.value.span == (4, 14)
    assert many._read == 8


def test_what_comes_back_does_not_grow_with_the_tasks(tmp_path):
    def size(rounds):
        scope = anb.load(write(tmp_path / str(rounds), KERNELS, rounds))._scope
        back = partial_of(scope, SHEET, "type", None), ranks.stragglers.load_of(scope)
        return len(pickle.dumps(back))

    assert size(2000) == size(2)


def test_a_large_rank_is_freed_before_the_next_is_read(paths, monkeypatch):
    read, earlier = ranks.loading.read, []

    def watched(path):
        assert all(durations() is None for durations in earlier)
        earlier.append(weakref.ref((table := read(path)).tasks.columns["duration_us"]))
        return table

    monkeypatch.setattr(ranks.loading, "read", watched)
    monkeypatch.setattr(ranks, "_COLLECT_FROM", 1)
    many = anb.load_many(paths)
    many.evaluate("SUM(flops)")
    assert (len(earlier), many.failures) == (5, {})


def test_progress_shows(paths, capsys, monkeypatch):
    monkeypatch.setattr("ascend_nb.common.progress.DELAY_SECONDS", 0)
    anb.load_many(paths).hotspots()
    assert "Reading ranks" in capsys.readouterr().err


def test_a_slow_rank_is_told_from_one_with_other_work(tmp_path):
    slow = [replace(each, core_us=each.core_us * 1.3) for each in KERNELS]
    other = [*KERNELS, replace(KERNELS[3], type="Extra")]
    runs = [KERNELS, slow, KERNELS, other, KERNELS]
    table = anb.load_many(
        [write(tmp_path / str(n), run) for n, run in enumerate(runs)]
    ).stragglers()
    assert table["verdict"].tolist() == ["typical", "slow", "typical", "other work", "typical"]
    assert table["slowdown"][1] == pytest.approx(1.3, abs=0.02)
    assert table["extra_work_us"][3] == pytest.approx(3 * 82, rel=0.05)
    pair = anb.load_many([tmp_path / "0", tmp_path / "1"]).stragglers()
    assert pair["verdict"].tolist() == ["typical", "slow"]


def test_ranks_with_no_tasks_are_alike(tmp_path):
    (file := tmp_path / "kernel_details.csv").write_text("Name,Type,Start Time(us),Duration(us)\n")
    assert set(anb.load_many([file, file]).stragglers()["verdict"]) == {"typical"}


def test_the_real_ranks_have_other_work_and_neither_is_slow():
    table = anb.load_many([real_rank(0), real_rank(2)]).stragglers().set_index("rank")
    assert table["verdict"].to_dict() == {0: "other work", 2: "other work"}
    assert table["slowdown"].tolist() == pytest.approx([1, 1], abs=0.003)
    assert table["extra_work_us"][2] // 1000 == 169


def test_any_executor(paths, monkeypatch):
    monkeypatch.setattr(ranks, "IN_FLIGHT", 2)
    monkeypatch.setattr(ranks, "_MERGE_FROM", 1)
    spawn = multiprocessing.get_context("spawn")
    for executor in (ThreadPoolExecutor(2), ProcessPoolExecutor(1, spawn)):
        with executor:
            assert_as_concatenated(anb.load_many(paths, executor), paths, by="type")
    with pytest.raises(anb.AscendError, match="does not accept work"):
        anb.load_many(paths, executor).hotspots()


def test_a_local_cluster_with_a_worker_lost_midway(paths, tmp_path):
    mark = tmp_path / "lost"

    class Fatal(WorkerPlugin):
        """Ends the first worker that starts on a third rank."""

        started = 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing"
            if self.started == 3 and not mark.exists():
                mark.touch()
                os._exit(1)

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        client.register_plugin(Fatal())
        many = anb.load_many([*paths * 2, tmp_path / "absent"], client)
        assert_as_concatenated(many, paths * 2, by="type")
        assert mark.exists()
        assert list(many.failures) == [tmp_path / "absent"]

        file = tmp_path / "again.csv"
        for us in (10, 20):
            assert (
                anb.load_many([written(file, task("A", us))], client).hotspots()["total_us"][0]
                == us
            )


def test_only_a_question_that_takes_a_table_advises_one(tmp_path):
    file = tmp_path / "op_statistic.csv"
    file.write_text("OP Type,Core Type,Count,Total Time(us)\nAdd,AI_CORE,2,5.0\n")
    many = anb.load_many([file])
    for question, cause in [
        (many.stragglers, "neither tasks nor collectives"),
        (many.hotspots, "no kernel table"),
    ]:
        with pytest.raises(anb.AscendError, match=f"{cause}.*op_statistic.*--task-time") as error:
            question()
        assert "pass it as table" not in str(error.value)
    with pytest.raises(anb.AscendError, match="pass it as table"):
        many.evaluate("COUNT()")

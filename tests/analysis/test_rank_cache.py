"""A second question does not parse the ranks again, and never gets an old answer."""

import gc
import multiprocessing
import os
import shutil
from concurrent.futures import ProcessPoolExecutor

import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal

import ascend_nb as anb
from ascend_nb.profile import loading
from ascend_nb.profile.analysis.job import rank_cache
from tests.analysis.exports import task, written
from tests.dumps import KERNELS, write


@pytest.fixture
def reads(monkeypatch):
    """The names of the ranks that were parsed."""
    names, read = [], loading.read
    monkeypatch.setattr(loading, "read", lambda path: names.append(path.name) or read(path))
    return names


@pytest.fixture
def files(tmp_path):
    return [written(tmp_path / f"{n}.csv", task("矩阵乘", 10)) for n in range(3)]


def total_us(many):
    return many.hotspots()["total_us"].sum()


def test_other_questions_get_what_fresh_ranks_give(tmp_path, reads):
    paths = [write(tmp_path / "PROF_1", KERNELS), *anb.load_many(anb.sample("job")).paths[:2]]
    many, before = anb.load_many(paths), sorted(tmp_path.rglob("*"))
    questions = [
        lambda ranks: ranks.hotspots(),
        lambda ranks: ranks.evaluate("SUM(aic_mac_time) / SUM(flops)", by="type").frame,
        lambda ranks: ranks.stragglers(),
        lambda ranks: ranks.collectives(),
    ]
    answers = [ask(many) for ask in questions]
    assert len(reads) == 3
    assert sorted(tmp_path.rglob("*")) == before
    for ask, answer in zip(questions, answers, strict=True):
        assert_frame_equal(answer, ask(anb.load_many(paths)))


def test_a_changed_file_is_read_again(files, reads):
    assert total_us(many := anb.load_many(files)) == 30
    old = files[1].stat()
    written(files[1], task("矩阵乘", 20))
    os.utime(files[1], ns=(old.st_atime_ns, old.st_mtime_ns))
    assert total_us(many) == 40
    assert reads == ["0.csv", "1.csv", "2.csv", "1.csv"]
    files[2].unlink()
    assert (total_us(many), list(many.failures)) == (30, [files[2]])
    assert len(list(many._cache._folder.iterdir())) == 2


def test_a_file_added_to_a_folder_is_seen(tmp_path):
    written(tmp_path / "op_summary_slice_0.csv", task("A", 10))
    assert total_us(many := anb.load_many(tmp_path)) == 10
    written(tmp_path / "op_summary_slice_1.csv", task("B", 5))
    assert total_us(many) == 15


@pytest.mark.parametrize("budget", ["MAX_DISK_BYTES", "MAX_MEMORY_BYTES"])
def test_ranks_past_a_budget_are_read_again(files, reads, monkeypatch, budget):
    total_us(one := anb.load_many(files[:1]))
    (kept,) = one._cache._kept.values()
    size = kept.file.stat().st_size if "DISK" in budget else len(kept.description)
    monkeypatch.setattr(rank_cache, budget, int(1.5 * size))
    assert total_us(many := anb.load_many(files)) == total_us(many) == 30
    assert reads[4:] == ["1.csv", "2.csv"]
    assert len(list(many._cache._folder.iterdir())) == 1


def test_scratch_files_may_be_lost_and_go_with_the_ranks(files):
    total_us(many := anb.load_many(files))
    first, second, _ = (folder := many._cache._folder).iterdir()
    assert b"ascend_nb" not in first.read_bytes()  # as a pickle would have
    first.unlink()
    second.write_bytes(b"cut")
    assert (total_us(many), many.failures) == (30, {})
    del many
    gc.collect()
    assert not folder.exists()


def test_an_archive_is_unpacked_again_only_for_a_table_that_was_not_read(tmp_path, reads):
    many = anb.load_many(shutil.make_archive(tmp_path / "job", "tar", anb.sample("job")))
    assert total_us(many) == total_us(many)
    assert len(reads) == len(many)
    found = many.collectives()
    assert_frame_equal(found, many.collectives())
    assert (len(reads), many.failures) == (2 * len(many), {})
    assert_frame_equal(found, anb.load_many(anb.sample("job")).collectives())


@pytest.fixture(params=["processes", "Dask"])
def executor(request, tmp_path):
    if request.param == "processes":
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            yield pool
        return
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, **options) as cluster, Client(cluster) as client:
        yield client


def test_workers_keep_ranks_and_follow_the_language_of_the_client(files, executor):
    (empty := files[0].with_name("empty.csv")).touch()
    many = anb.load_many([*files, empty], executor)
    assert total_us(many) == 30
    kept = dict(many._cache._kept)
    assert (total_us(many), len(kept)) == (30, 3)
    assert many._cache._kept == kept
    assert "It is empty" in many.failures[empty]
    anb.set_language("zh")
    assert total_us(many) == 30
    assert "无法读取" in many.failures[empty]

"""Archives and workbooks open wherever a folder or a CSV file does."""

import bz2
import gzip
import lzma
import pickle
import shutil
import tarfile
import tempfile
import zipfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

import ascend_nb as anb
from ascend_nb import cli
from ascend_nb.common import archive as _archive
from tests.dumps import exported, notes
from tests.profile.test_counted_time import fault
from tests.profile.test_right_table import capture

KERNELS = "ASCEND_PROFILER_OUTPUT/kernel_details.csv"


def packed(folder, kind="zip", name=None):
    return Path(shutil.make_archive(name or folder, kind, folder.parent, folder.name))


@pytest.fixture
def job(dump, tmp_path):
    for rank in (2, 10):
        shutil.copy(exported(dump), capture(tmp_path / "job", rank, KERNELS) / KERNELS)
    return tmp_path / "job"


def ranks_of(paths, executor=None):
    many = anb.load_many(paths, executor)
    counts = many.evaluate("n = COUNT()", by="rank").frame
    assert (many.failures, set(counts["n"])) == ({}, {12})
    return counts["rank"].tolist()


def test_the_real_archives():
    many = anb.load_many(fault("archives/job.zip"))
    assert many.stragglers()["rank"].tolist() == [0, 1]
    assert len(anb.load(fault("archives/kernel_details.csv.gz")).tasks) > 0
    with pytest.raises(anb.AscendError, match=r"优化前.*优化后"):
        anb.load(fault("archives/gbk2.zip"))
    assert len(anb.load(fault("archives/gbk2.zip") / "优化前").tasks) > 0


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_of_ranks(job, kind):
    file = packed(job, kind)
    assert ranks_of(file) == ranks_of([file]) == ranks_of(file / "job") == [2, 10]
    with pytest.raises(anb.AscendError, match="2 runs") as refusal:
        anb.load(file)
    assert f"such as {file}/job/worker2_ascend_pt," in str(refusal.value)
    assert set(anb.load(file / "job/worker10_ascend_pt").tasks["rank"]) == {10}
    with pytest.raises(anb.AscendError, match=r"no file or folder.*worker3.*Did you"):
        anb.load(file / "job/worker3_ascend_pt")


def test_other_processes_open_their_own_rank_of_an_archive(job):
    with ProcessPoolExecutor(1) as pool:
        assert ranks_of(packed(job, "gztar"), pool) == [2, 10]


def test_an_archive_for_each_rank(job, tmp_path):
    for rank, kind in zip(sorted(job.iterdir()), ("zip", "xztar"), strict=True):
        packed(rank, kind, tmp_path / "sent" / rank.name)
    assert ranks_of(tmp_path / "sent") == ranks_of(packed(tmp_path / "sent")) == [2, 10]


@pytest.mark.parametrize("name", ["r.tar (1).gz", "r.tar.gz.1", "download", "r.zip"])
def test_an_archive_is_known_by_its_bytes(dump, profile, tmp_path, name):
    assert anb.load(packed(dump, "gztar").rename(tmp_path / name)).tasks.equals(profile.tasks)


@pytest.mark.parametrize(("suffix", "way"), [(".gz", gzip), (".bz2", bz2), (" (1).xz", lzma)])
def test_a_compressed_table_alone_and_in_its_folder(job, suffix, way):
    for file in job.rglob("*.csv"):
        (small := Path(f"{file}{suffix}")).write_bytes(way.compress(file.read_bytes()))
        file.unlink()
        assert len(anb.load(small).tasks) == 12
    assert ranks_of(job) == [2, 10]


def test_names_in_a_chinese_code_page(dump, tmp_path):
    name = "优化前/op_summary_甲.csv"
    with tarfile.open(tmp_path / "a.tar", "w", format=tarfile.GNU_FORMAT, encoding="gbk") as tar:
        tar.add(exported(dump), name)
    filler = "x" * len(name.encode("gbk"))
    with zipfile.ZipFile(file := tmp_path / "a.zip", "w") as package:
        package.write(exported(dump), filler)
    file.write_bytes(file.read_bytes().replace(filler.encode(), name.encode("gbk")))
    for archive in ("a.tar", "a.zip"):
        assert "op_summary_甲.csv" in notes(anb.load(tmp_path / archive / "优化前"))


@pytest.mark.parametrize(
    ("name", "head", "words"),
    [
        ("a.7z", b"7z\xbc\xaf\x27\x1c", "7z archive.*Unpack it"),
        ("a.rar", b"Rar!\x1a\x07\0", "rar archive.*Unpack it"),
        ("a.zip", b"Rar!\x1a\x07\0", "rar archive.*Unpack it"),
        ("a.xls", b"\xd0\xcf\x11\xe0\xa1\xb1", r"\.xls workbook.*Save it as \.xlsx"),
    ],
)
def test_what_cannot_be_opened_is_named(tmp_path, name, head, words):
    (tmp_path / name).write_bytes(head + bytes(600))
    for path in (tmp_path / name, tmp_path):
        for use in (anb.load, anb.explore, lambda path: anb.load_many(path).hotspots()):
            with pytest.raises(anb.AscendError, match=words):
                use(path)


@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_too_many_entries_are_refused_before_any_is_unpacked(dump, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(_archive, "MAX_MEMBERS", 5)
    (target := tmp_path / "target").mkdir()
    with pytest.raises(anb.AscendError, match="past the limit of 5 entries"):
        _archive.unpack(packed(dump, kind), target)
    assert not list(target.iterdir())


def test_archives_inside_archives_have_a_limit(dump, tmp_path):
    file = packed(dump)
    for depth in range(3):
        assert len(anb.load(file).tasks) == 12
        with zipfile.ZipFile(tmp_path / f"{depth}.zip", "w") as package:
            package.write(file, file.name)
        file = tmp_path / f"{depth}.zip"
    with pytest.raises(anb.AscendError, match="3 archives inside one another"):
        anb.load(file)


def test_nothing_stays_unpacked_once_it_is_read(job, tmp_path, monkeypatch):
    statistic = "OP Type,Core Type,Count,Total Time(us)\nAdd,AI_CORE,2,5"
    (job / "worker2_ascend_pt/ASCEND_PROFILER_OUTPUT/op_statistic.csv").write_text(statistic)
    file = packed(job)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    profiles = [anb.load(file / "job/worker10_ascend_pt")]
    assert not list(scratch.iterdir())
    profiles.append(pickle.loads(pickle.dumps(anb.load(file / "job/worker2_ascend_pt"))))
    assert not list(scratch.iterdir())
    assert profiles[1].tables["op_statistic"]["total_us"].tolist() == [5]


def test_every_way_in_takes_archives_and_workbooks(dump, profile, shell, tmp_path):
    archive, book = packed(dump), exported(dump, "run.xlsx")
    for first, second in ((archive, book), (book, archive)):
        assert set(anb.load(first).compare(second)["status"]) == {"both"}
    explorer = shell.run_line_magic("ascend", f"{archive} --baseline {book}")
    assert (explorer.error, len(explorer.profile.tasks)) == (None, 12)
    assert len(anb.load_many([archive, book]).stragglers()) == 2
    report = tmp_path / "report.html"
    assert cli.main(["report", str(book), "--baseline", str(archive), "-o", str(report)]) == 0
    assert ">Compare" in report.read_text(encoding="utf-8")

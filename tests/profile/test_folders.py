"""Finding a run in folders and archives."""

import io
import shutil
import tarfile
import zipfile

import pytest

import ascend_nb as anb
from ascend_nb.common import archive as _archive
from ascend_nb.common import progress as _progress
from ascend_nb.profile.readers.raw import records as rec
from tests.dumps import exported, notes, records, stream


def moved(file, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    return file.rename(target)


@pytest.mark.parametrize("kind", ["zip", "gztar"])
@pytest.mark.parametrize("wrapped", [True, False])
def test_an_archive_gives_what_its_folder_gives(dump, profile, tmp_path_factory, kind, wrapped):
    file = shutil.make_archive(
        tmp_path_factory.mktemp("sent") / "run", kind, dump.parent if wrapped else dump
    )
    assert anb.load(file).tasks.equals(profile.tasks)


def test_raw_counters_win_over_an_export(dump):
    moved(exported(dump), dump / "mindstudio_profiler_output/op_summary_1.csv")
    profile = anb.load(dump.parent)
    assert "from the raw dump" in notes(profile)
    assert "not read: op_summary_1.csv" in notes(profile)


def test_an_export_wins_where_it_has_communication_rows(dump, tmp_path):
    export = moved(exported(dump), tmp_path / "ASCEND_PROFILER_OUTPUT/kernel_details.csv")
    (tmp_path / "profiler_info_7.json").write_text("{}")
    with export.open("a") as file:
        file.write("0,1,N/A,N/A,hcom,hcom,N/A,HCCL,1767225600009000.000,5,0,0" + ",N/A" * 34)
    records(dump, rec.API)["level"][-1] = rec.COMMUNICATION_LEVEL
    assert "communication ops" in notes(anb.load(dump))
    assert anb.load(tmp_path).tasks[["core_type", "rank"]].values.tolist()[-1] == [
        "COMMUNICATION",
        7,
    ]


def test_an_export_stands_in_for_an_unreadable_dump(dump):
    moved(exported(dump), dump / "mindstudio_profiler_output/op_summary_1.csv")
    stream(dump, rec.TASK_LOG).write_bytes(b"?" * 640)
    assert len(anb.load(dump).tasks) == 12
    assert "raw dump was skipped" in notes(anb.load(dump))


def test_slices_of_an_export_are_joined(dump, tmp_path_factory):
    whole, folder = exported(dump), tmp_path_factory.mktemp("sliced")
    header, *rows = whole.read_text().splitlines()
    for number, part in ((0, rows[:5]), (2, rows[5:9]), (10, rows[9:])):
        (folder / f"op_summary_slice_{number}_2026.csv").write_text("\n".join([header, *part]))
    assert anb.load(folder).tasks.equals(anb.load(whole).tasks)


def test_several_runs_are_listed(dump, level0):
    with pytest.raises(anb.AscendError, match=r"2 runs: PROF_0, PROF_1.*load_many"):
        anb.load(dump.parent)


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("PROF_2", "no file or folder.*Did you mean PROF_1"),
        ("nothing", "is empty"),
        ("PROF_1/host", "No profile was found"),
        ("PROF_1/host/data/aging.api_event.data.slice_0", "one piece of a raw dump"),
        ("PROF_1/host/info.json", "not an op_summary"),
        ("x" * 5000, "Cannot read"),
    ],
    ids=range(6),
)
def test_a_wrong_path_says_why(dump, tmp_path, path, words):
    (tmp_path / "nothing").mkdir()
    with pytest.raises(anb.AscendError, match=words):
        anb.load(tmp_path / path)


@pytest.mark.parametrize("path", [None, 3, "", "a\0b"])
def test_what_is_no_path(path):
    with pytest.raises(anb.AscendError, match="Expected the path"):
        anb.load(path)


@pytest.mark.parametrize("kind", ["zip", "gztar"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.6, 0.998])
def test_a_truncated_archive(dump, tmp_path, kind, kept):
    file = tmp_path / shutil.make_archive(tmp_path / "run", kind, dump)
    data = file.read_bytes()
    file.write_bytes(data[: int(len(data) * kept)])
    with pytest.raises(anb.AscendError, match="Cannot unpack run"):
        anb.load(file)


def tarred(file, name, **fields):
    entry = tarfile.TarInfo(name)
    for field, given in fields.items():
        setattr(entry, field, given)
    with tarfile.open(file, "w:gz") as tar:
        tar.addfile(entry, io.BytesIO())
    return file


@pytest.mark.parametrize("name", ["../out", "a/../../out", "{}/out", "..\\out", "C:/out"])
def test_an_entry_that_escapes_is_refused(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as package:
        package.writestr(zipfile.ZipInfo(name.format(tmp_path)), "")
    (target := tmp_path / "a" / "b").mkdir(parents=True)
    for file in (tmp_path / "a.zip", tarred(tmp_path / "a.tgz", name.format(tmp_path))):
        with pytest.raises(anb.AscendError, match="escapes"):
            _archive.unpack(file, target)
    assert not list(tmp_path.rglob("out"))


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE])
@pytest.mark.parametrize("link", ["../../secret.csv", "/secret.csv"])
def test_a_link_is_skipped_and_named(dump, tmp_path, kind, link):
    entry = tarfile.TarInfo("run/latest.csv")
    entry.type, entry.linkname = kind, link
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as tar:
        tar.add(dump, "run/PROF_1")
        tar.addfile(entry)
    profile = anb.load(tmp_path / "a.tgz")
    assert len(profile.tasks) == 12
    assert "Skipped 1 link in a.tgz: run/latest.csv." in profile.notes


def test_an_archive_that_unpacks_past_the_limit(tmp_path, monkeypatch):
    with (
        zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as package,
        package.open("z", "w") as entry,
    ):
        for _ in range(257):
            entry.write(bytes(2**20))
    claim = tarfile.TarInfo("z")
    claim.size = 2**40
    (tmp_path / "a.tar").write_bytes(claim.tobuf() + bytes(1024))
    for name in ("a.zip", "a.tar"):
        with pytest.raises(anb.AscendError, match="more than 256 MiB"):
            anb.load(tmp_path / name)


def test_only_a_long_load_shows_progress(dump, capsys, monkeypatch):
    export = exported(dump)
    capsys.readouterr()
    anb.load(dump)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(_progress, "DELAY_SECONDS", 0)
    for path in (dump, export):
        anb.load(path)
        assert f"Reading {path.name}" in capsys.readouterr().err

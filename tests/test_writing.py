"""Writing files: through links, on a full disk, and never over a dump."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import ascend_nb as anb
from ascend_nb import cli
from tests.dumps import KERNELS, exported, write

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs links, modes and limits")
SHEET = anb.formula.Sheet("x = duration_us")


def test_a_link_is_followed_and_the_mode_is_kept(tmp_path):
    (target := tmp_path / "real.sheet").write_text("old")
    target.chmod(0o640)
    (link := tmp_path / "link.sheet").symlink_to("real.sheet")
    SHEET.save(link)
    assert link.is_symlink()
    assert anb.formula.Sheet.load(target).text == SHEET.text
    assert stat.S_IMODE(target.stat().st_mode) == 0o640


def test_a_new_file_has_the_usual_mode(tmp_path):
    (tmp_path / "usual").touch()
    SHEET.save(tmp_path / "new")
    assert (tmp_path / "new").stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_a_loop_of_links_is_refused(tmp_path):
    (tmp_path / "a").symlink_to("a")
    with pytest.raises(anb.AscendError, match="Cannot write"):
        SHEET.save(tmp_path / "a")


def spellings(file, folder):
    (folder / "soft.csv").symlink_to(file)
    (folder / "hard.csv").hardlink_to(file)
    (folder / "way").symlink_to(file.parent)
    relative = Path(os.path.relpath(file))
    return [file, relative, folder / "soft.csv", folder / "hard.csv", folder / "way" / file.name]


@pytest.mark.parametrize("kind", ["export", "archive", "unread file"])
def test_no_writer_replaces_a_file_of_a_dump(tmp_path, kind, capsys):
    opened = dump = write(tmp_path / "renamed", KERNELS)
    if kind == "unread file":
        (file := dump / "timeline.csv").write_text("the profiler's")
    elif kind == "archive":
        opened = file = Path(shutil.make_archive(tmp_path / "run", "zip", dump))
    else:
        opened = file = exported(dump, "mine.csv")
    before, profile = file.read_bytes(), anb.load(opened)
    for path in spellings(file, tmp_path):
        for save in (SHEET.save, profile.rules.save):
            with pytest.raises(anb.AscendError, match="is a file of a dump"):
                save(path)
        assert cli.main(["export", str(opened), "-o", str(path)]) == 1
        assert "is a file of a dump" in capsys.readouterr().err
        assert path.read_bytes() == before


def test_a_report_does_not_replace_its_baseline(dump, tmp_path, capsys):
    baseline = exported(dump, "before.csv")
    (link := tmp_path / "report.html").symlink_to(baseline)
    assert cli.main(["report", str(dump), "--baseline", str(baseline), "-o", str(link)]) == 1
    assert "is a file of a dump" in capsys.readouterr().err


@pytest.mark.parametrize(
    "name",
    [
        "a_ascend_pt/ASCEND_PROFILER_OUTPUT/step_trace_time.csv",
        "PROF_000001_2026/mindstudio_profiler_output/op_summary_1.csv",
        "OPPROF_2026_X/Memory.csv",
        "step0/rank0/anything.csv",
        "statistic.csv",
        "op_summary_20260601142441.csv",
    ],
)
def test_a_dump_that_was_never_opened_is_known_by_its_names(tmp_path, name):
    (file := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    file.write_text("the profiler's")
    with pytest.raises(anb.AscendError, match="is a file of a dump"):
        SHEET.save(file)


@pytest.mark.parametrize(
    "name",
    [
        "operator_memory.csv",
        "analysis.db",
        "communication.json",
        "api_statistic.csv",
        "step_trace_time.csv",
        "operator_details.csv",
        "aicore_intermediate_1_type.csv",
        "new_table_20260601142441.csv",
        "dump/anything.bin",
    ],
)
def test_unread_files_of_a_renamed_folder_are_kept(dump, tmp_path_factory, name):
    opened, other = (tmp_path_factory.mktemp("rank") for _ in range(2))
    table = exported(dump)
    for folder in (opened, other):
        shutil.copy(table, folder / "kernel_details.csv")
        (file := folder / name).parent.mkdir(exist_ok=True)
        file.write_text("the profiler's")
        assert cli.main(["export", str(opened), "-o", str(file)]) == 1
        assert file.read_text() == "the profiler's"


def test_a_profilers_name_away_from_any_dump_can_be_replaced(dump, tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    for name in ["op_summary.csv", "op_statistic.csv"] * 2:
        assert cli.main(["export", str(dump), "-o", str(folder / name)]) == 0


def test_the_users_own_files_beside_an_export_can_be_replaced(dump, tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    exported(dump).rename(folder / "kernel_details.csv")
    for _ in range(2):
        assert cli.main(["export", str(folder), "-o", str(folder / "out.csv")]) == 0


@pytest.mark.parametrize("case", ["out.csv", "out.xlsx", "-", "unpack"])
def test_a_full_disk_is_one_true_message(tmp_path, case):
    """A limit on the size of files fails a write just as a full disk does."""
    source = write(tmp_path / "PROF_1", KERNELS, rounds=100)
    if case == "unpack":
        source = shutil.make_archive(tmp_path / "run", "zip", source)
    (old := tmp_path / case).write_text("old")
    code = (
        "import resource, sys; from ascend_nb import cli; sys.dont_write_bytecode = True; "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)); sys.exit(cli.main())"
    )
    with (tmp_path / "stdout").open("w") as output:
        command = [sys.executable, "-c", code, "export", str(source), "-o", case]
        done = subprocess.run(command, cwd=tmp_path, stdout=output, stderr=subprocess.PIPE)
    (line,) = done.stderr.decode().splitlines()
    assert (done.returncode, old.read_text()) == (1, "old")
    assert "File too large" in line
    assert "truncated" not in line
    assert not list(tmp_path.glob(".*.part"))

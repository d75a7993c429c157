import subprocess
import sys

import pytest

import ascend_nb as anb
from tests.dumps import KERNELS, write


def test_loading_the_extension_imports_nothing_heavy():
    script = (
        "import sys; from IPython.core.interactiveshell import InteractiveShell as Shell\n"
        "shell = Shell.instance(); before = set(sys.modules)\n"
        "shell.run_line_magic('load_ext', 'ascend_nb')\n"
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before})"
    )
    new = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert set(new) - set(sys.stdlib_module_names) - {"IPython"} == {"ascend_nb"}


def test_ascend_opens_the_sample_a_path_or_a_variable(shell, tmp_path):
    assert "synthetic" in repr(shell.run_line_magic("ascend", ""))
    dump = write(tmp_path / "my run's" / "PROF", KERNELS)
    shell.user_ns.update(where=dump, loaded=anb.load(dump))
    for line in (f'"{dump}"', "where", "loaded"):
        assert len(shell.run_line_magic("ascend", line).profile.tasks) == 12
    assert shell.run_line_magic("ascend", "loaded --chip 910b2").chip == "Ascend910B2"


def test_a_path_with_spaces_needs_no_quotes(shell, tmp_path):
    dump = write(tmp_path / "my run" / "PROF", KERNELS)
    assert len(shell.run_line_magic("ascend", str(dump)).profile.tasks) == 12


def test_ascend_chip(shell):
    assert shell.run_line_magic("ascend_chip", "910b3").value == "Ascend910B3"
    assert shell.run_line_magic("ascend_chip", "").value is None


def test_ascend_formula(shell, profile):
    shell.user_ns["p"] = profile
    line = 'p --by type --where "task > 3"'
    editor = shell.run_cell_magic("ascend_formula", line, "n = COUNT()\n")
    assert editor.result.frame["n"].tolist() == [2, 2, 2, 2]


@pytest.mark.parametrize("line", ["%ascend /no/such/dump", "%ascend --bogus", "%ascend_chip 910"])
def test_a_refusal_has_no_traceback(shell, capsys, line):
    assert isinstance(shell.run_cell(line).error_in_exec, anb.AscendError)
    shown = capsys.readouterr().out
    assert shown.startswith("AscendError: ")
    assert len(shown.strip().splitlines()) == 1

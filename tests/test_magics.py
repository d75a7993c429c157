import re
import subprocess
import sys

import pytest

import ascend_nb as anb
from tests.dumps import KERNELS, write
from tests.english import chinese_in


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


def test_ascend_opens_the_explorer_that_fits(shell, tmp_path):
    target, bench = anb.sample("precision-target"), anb.sample("precision-bench")
    (config := tmp_path / "config.json").write_text('{"task": "tensor", "dump_path": "."}')
    shell.user_ns.update(
        plan=anb.schedule.plan("rowmax", (8, 64), "f32"),
        pair=anb.precision.compare(target, bench),
        chip=anb.chips.get("910b3"),
    )
    lines = [target, f"{target} --baseline {bench}", "pair", "plan", "chip", config]
    alone, both, pair, plan, chip, form = (shell.run_line_magic("ascend", str(x)) for x in lines)
    assert alone.comparison is None
    assert alone.selection == alone.dump.first_overflow().name
    assert both.selection == pair.selection == shell.user_ns["pair"].origin.name
    assert plan.schedule is shell.user_ns["plan"]
    assert chip.value == "Ascend910B3"
    assert form.value["task"] == "tensor"
    with pytest.raises(anb.AscendError, match="options are for profiles"):
        shell.run_line_magic("ascend", "plan --blocks 3")
    with pytest.raises(anb.AscendError, match="No explorer fits this int"):
        anb.explore(3)


@pytest.mark.parametrize("magic", ["ascend", "ascend_precision"])
def test_a_misspelt_variable_is_not_taken_for_a_path_alone(shell, magic):
    shell.user_ns["my_target"] = "somewhere"
    with pytest.raises(anb.AscendError, match=r"no variable, file or folder .* mean my_target"):
        shell.run_line_magic(magic, "my_targte")


def test_every_magic_has_help(shell):
    kinds = shell.magics_manager.magics.values()
    magics = {name: each for kind in kinds for name, each in kind.items() if "ascend" in name}
    assert len(magics) == 7
    assert all(f"%{name}" in each.__doc__ for name, each in magics.items())


def test_the_help_follows_the_language_and_keeps_every_option(shell):
    names = [
        prefix + name
        for kind, prefix in (("line", "%"), ("cell", "%%"))
        for name in shell.magics_manager.magics[kind]
        if "ascend" in name
    ]
    english = [shell.object_inspect(name)["docstring"] for name in names]
    anb.set_language("zh")
    assert len(names) == 8
    for name, before in zip(names, english, strict=True):
        after = shell.object_inspect(name)["docstring"]
        assert chinese_in(after)
        assert not chinese_in(before)
        assert {*re.findall("--[a-z]+", after)} == {*re.findall("--[a-z]+", before)}


def test_a_wrong_option_is_explained_in_chinese(shell, chinese):
    with pytest.raises(
        anb.AscendError, match=r"参数 --chip：需要一个值。运行 %ascend\? 可查看帮助"
    ):
        shell.run_line_magic("ascend", "--chip")

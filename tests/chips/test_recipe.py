"""CONTRIBUTING's "Add a chip", followed in a copy of the checkout."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_catalogues_tests_pass_with_the_example_added(tmp_path):
    guide = (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8")
    table = re.search(r"(?s)# Add a chip.*?```toml\n(.*?)```", guide)[1]
    heading, copy = table.splitlines()[0], tmp_path / "main"
    for folder in ("ascend_nb", "tests"):
        shutil.copytree(ROOT / folder, copy / folder)
    shutil.copy(ROOT / "pyproject.toml", copy)
    file = copy / "ascend_nb/chips/data/catalogue.toml"
    if heading not in (text := file.read_text(encoding="utf-8")):
        file.write_text(f"{text}\n{table}", encoding="utf-8")
    name = heading.strip("[]").rpartition(".")[2]
    code = (
        "import sys, pytest, ascend_nb as anb\n"
        f"assert anb.chips.get({name!r}).peak_cube_tops['fp16'] > 0\n"
        "sys.exit(pytest.main(['-q', 'tests/chips/test_catalogue.py']))"
    )
    ran = subprocess.run([sys.executable, "-c", code], cwd=copy, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr

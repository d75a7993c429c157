"""Set up this checkout in its own virtual environment, then open JupyterLab or run the tests.

python run.py lab [PATH]       JupyterLab on the sample, or on your dump
python run.py test [OPTIONS]   the tests; options go to pytest
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
COMMANDS = {
    "setup": ("[dev]", ["-c", ""]),
    "lab": ("", ["-m", "ascend_nb.cli", "lab"]),
    "test": ("[dev]", ["-m", "pytest", "-n", "auto", "--maxprocesses", "4", "--dist", "worksteal"]),
}


def install(extras: str) -> None:
    """Install the checkout, unless that was done for these requirements already."""
    stamp = ENVIRONMENT / f"installed{extras}"
    wanted = f"{ROOT}\n".encode() + (ROOT / "pyproject.toml").read_bytes()
    if PYTHON.exists() and stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {ENVIRONMENT}. The first time, this takes a minute or two.", flush=True)
    venv.create(ENVIRONMENT, with_pip=True)
    if subprocess.call([PYTHON, "-m", "pip", "install", "-q", "-e", f".{extras}"], cwd=ROOT):
        sys.exit("The installation failed. pip's message is above.")
    stamp.write_bytes(wanted)


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 (this script runs before pip can check)
        sys.exit("ascend_nb needs Python 3.11 or later.")
    if not sys.argv[1:] or sys.argv[1] not in COMMANDS:
        sys.exit(__doc__)
    extras, arguments = COMMANDS[sys.argv[1]]
    install(extras)
    if sys.argv[1] == "test":
        os.chdir(ROOT)
    command = [str(PYTHON), *arguments, *sys.argv[2:]]
    if os.name == "posix":
        os.execv(PYTHON, command)  # so that Ctrl+C and signals reach the program itself
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main())

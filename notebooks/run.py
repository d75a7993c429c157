"""Run notebooks on the installed package, and report each kernel's peak memory. Linux only.

python notebooks/run.py FILE ...
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import nbformat
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient

from ascend_nb.lessons.api import kernel_options

BINDER_MIB = 2048
MOST_MIB = BINDER_MIB // 2  # JupyterLab needs room too, and so does a second notebook
PEAK = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


def execute(notebook, folder):
    """Run a notebook in place, and keep its outputs."""
    with tempfile.TemporaryDirectory() as sockets:
        manager = AsyncKernelManager(**kernel_options(sockets))
        options = {"store_widget_state": False, "record_timing": False, "timeout": 300}
        NotebookClient(notebook, manager, **options).execute(cwd=str(folder), cleanup_kc=True)


def peak_mib(file):
    notebook = nbformat.read(file, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(PEAK))
    try:
        execute(notebook, Path(file).parent)
    except Exception as error:
        raise RuntimeError(f"{file}: {error}") from None
    return int(notebook.cells[-1].outputs[0].text) // 1024


def main(files):
    with ProcessPoolExecutor(2) as pool:
        for file, peak in zip(files, pool.map(peak_mib, files), strict=True):
            print(f"{file:36} {peak:5} MiB, {peak / BINDER_MIB:.0%} of Binder's 2 GB", flush=True)
            if peak > MOST_MIB:
                sys.exit(f"{file} takes more than {MOST_MIB} MiB.")


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))

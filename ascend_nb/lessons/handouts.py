"""The notebooks that ship with the package: copying them, and running one."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from ascend_nb.common.files import os_errors, replacing
from ascend_nb.errors import AscendError
from ascend_nb.locale import tr

FOLDERS = {"en": "", "zh": "zh"}
"""Where each language's notebooks are, inside the course's folder."""
_KEY, _FORMAT = "ascend_nb_course", 1


def home() -> Path:
    """The wheel holds the notebooks inside the package, and a checkout beside it."""
    here = Path(__file__).parent
    for folder in (here / "notebooks", here.parents[1] / "notebooks"):
        if tour(folder, "en").is_file():
            return folder
    raise AscendError(
        tr("This installation lacks the course's notebooks. Install ascend-nb again.")
    )


def tour(folder: Path, lang: str) -> Path:
    return folder / FOLDERS[lang] / "tour.ipynb"


def shipped() -> list[Path]:
    """The notebooks' paths inside the course's folder."""
    root = home()
    files = (file for part in FOLDERS.values() for file in sorted((root / part).glob("*.ipynb")))
    return [file.relative_to(root) for file in files]


def _digest(notebook: dict[str, Any]) -> str:
    """Of all but the stamp, which holds it."""
    metadata = {key: value for key, value in notebook["metadata"].items() if key != _KEY}
    text = json.dumps(notebook | {"metadata": metadata}, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


def _stamp(file: Path) -> tuple[str | None, bool]:
    """The seed with which a notebook was copied, and whether it is still just as it was then."""
    try:
        notebook = json.loads(file.read_bytes())
        stamp = notebook["metadata"][_KEY]
        return str(stamp["seed"]), stamp["digest"] == _digest(notebook)
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return None, False


def is_untouched(file: Path) -> bool:
    return _stamp(file)[1]


def seed_in(folder: Path) -> str | None:
    """The seed of the latest copy into a folder. Untouched notebooks have that one."""
    stamps = sorted((_stamp(folder / name) for name in shipped()), key=lambda stamp: not stamp[1])
    return next((seed for seed, _ in stamps if seed is not None), None)


def copy(folder: Path, seed: str) -> list[Path]:
    """Write what is absent or untouched. Return the edited notebooks that have another seed."""
    if folder.resolve() == home().resolve():
        raise AscendError(
            tr("{folder} holds the course's originals. Choose another folder.", folder=folder)
        )
    others = []
    for name in shipped():
        target = folder / name
        had, untouched = _stamp(target)
        if os.path.lexists(target) and not untouched:
            others += [target] * (had not in (None, seed))
            continue
        data = json.dumps(_seeded(home() / name, seed), indent=1, ensure_ascii=False).encode()
        with os_errors("write", target):
            target.parent.mkdir(parents=True, exist_ok=True)
            if untouched and target.read_bytes() == data:  # or an open tab would see a conflict
                continue
        with replacing(target) as scratch:
            scratch.write_bytes(data)
    return others


def _seeded(file: Path, seed: str) -> dict[str, Any]:
    notebook: dict[str, Any] = json.loads(file.read_bytes())
    if seed != "0":
        for cell in notebook["cells"]:
            cell["source"] = [
                line.replace("Course(seed=0,", f"Course(seed={seed!r},") for line in cell["source"]
            ]
            if cell["cell_type"] == "code":  # the stored tasks have the numbers of seed 0
                cell |= {"outputs": [], "execution_count": None}
    notebook["metadata"][_KEY] = {"format": _FORMAT, "seed": seed, "digest": _digest(notebook)}
    return notebook


def kernel_options(sockets: str) -> dict[str, Any]:
    """For a kernel manager: this Python whatever kernel a notebook names, and private sockets."""
    from jupyter_client.kernelspec import KernelSpecManager

    private = {"transport": "ipc", "ip": f"{sockets}/kernel"} if os.name == "posix" else {}
    return {"kernel_spec_manager": KernelSpecManager(kernel_dirs=[]), **private}

"""Writing precision dumps as msprobe does for PyTorch, with no torch."""

import json
import struct
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_STORAGES = {
    "float16": "Half",
    "bfloat16": "BFloat16",
    "float32": "Float",
    "float64": "Double",
    "int64": "Long",
    "bool": "Bool",
}


def pickled(dtype: str, shape: tuple[int, ...], strides: tuple[int, ...], offset: int = 0) -> bytes:
    """The pickle that torch.save writes for a tensor on the storage "0"."""

    def text(word: str) -> bytes:
        return b"X" + struct.pack("<I", len(word)) + word.encode()

    def numbers(*values: int) -> bytes:
        return b"".join(b"J" + struct.pack("<i", value) for value in values)

    kind = f"ctorch\n{_STORAGES[dtype]}Storage\n".encode()
    storage = text("storage") + kind + text("0") + text("cpu") + numbers(int(np.prod(shape)))
    return b"\x80\x02ctorch._utils\n_rebuild_tensor_v2\n((%btQ%b(%bt(%bt\x89%btR." % (
        storage,
        numbers(offset),
        numbers(*shape),
        numbers(*strides),
        b"ccollections\nOrderedDict\n)R",
    )


def write_pt(file: Path, array: Array) -> None:
    strides = tuple(int(np.prod(array.shape[at + 1 :])) for at in range(array.ndim))
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("archive/data.pkl", pickled(array.dtype.name, array.shape, strides))
        archive.writestr("archive/byteorder", "little")
        archive.writestr("archive/data/0", array.tobytes())
        archive.writestr("archive/version", "3\n")


class Recorder:
    """One rank's step. ``mode`` is "statistics", "md5" or "tensor"."""

    def __init__(self, folder: Path, mode: str = "statistics") -> None:
        self._folder, self._mode = folder, mode
        self._tensors = folder / "dump_tensor_data"
        (self._tensors if mode == "tensor" else folder).mkdir(parents=True)
        self._data: dict[str, Any] = {}
        self._stacks: dict[str, Any] = {}
        self._parents: dict[str, str | None] = {}
        self._calls = Counter[str]()
        self._open: list[str] = []

    def call(
        self, op: str, inputs: list[Any], output: Array, frame: str = "", direction: str = "forward"
    ) -> Array:
        """Record one call of an API, such as "Functional.linear"."""
        self._add(f"{op}.{self._number(op + direction)}.{direction}", inputs, [output], frame)
        return output

    @contextmanager
    def module(self, op: str, inputs: list[Any], frame: str = "") -> Iterator[list[Array]]:
        """Record a module, such as "fc1.Linear", around its calls. Gives a list for its outputs."""
        name, outputs = f"Module.{op}.forward.{self._number(op)}", list[Array]()
        self._open.append(name)
        yield outputs
        self._add(self._open.pop(), inputs, outputs, frame)

    def save(self) -> None:
        dump = {
            "task": "tensor" if self._mode == "tensor" else "statistics",
            "level": "mix" if any(self._parents.values()) else "L1",
            "framework": "pytorch",
            "dump_data_dir": None,
            "synthetic": True,
            "data": self._data,
        }
        for name, value in (("dump", dump), ("stack", self._stacks), ("construct", self._parents)):
            (self._folder / f"{name}.json").write_text(
                json.dumps(value, indent=1), encoding="utf-8"
            )

    def _number(self, op: str) -> int:
        self._calls[op] += 1
        return self._calls[op] - 1

    def _add(self, name: str, inputs: list[Any], outputs: list[Array], frame: str) -> None:
        given, made = (
            [self._record(f"{name}.{side}.{at}", value) for at, value in enumerate(values)]
            for side, values in (("input", inputs), ("output", outputs))
        )
        arguments = (
            {"input": given}
            if name.endswith("backward")
            else {"input_args": given, "input_kwargs": {}}
        )
        self._data[name] = {**arguments, "output": made}
        self._parents[name] = self._open[-1] if self._open else None
        if frame:
            self._stacks[str(len(self._stacks))] = [[name], [frame]]

    @np.errstate(all="ignore")
    def _record(self, name: str, value: Any) -> dict[str, Any]:
        if not isinstance(value, np.ndarray):
            return {"type": type(value).__name__, "value": value}
        wide, is_float = value.astype(np.float64), "float" in value.dtype.name
        exact = np.array([wide.max(), wide.min(), wide.mean(), np.sqrt((wide**2).sum())])
        rounded = exact.astype(value.dtype).astype(np.float64).tolist()
        statistics = rounded if is_float else [value.max().item(), value.min().item(), None, None]
        record = {
            "type": "torch.Tensor",
            "dtype": f"torch.{value.dtype.name}",
            "shape": value.shape,
        }
        record |= dict(zip(("Max", "Min", "Mean", "Norm"), statistics, strict=True))
        if self._mode == "md5":
            record["md5"] = f"{zlib.crc32(value.tobytes()):08x}"
        if self._mode == "tensor":
            record["data_name"] = f"{name}.pt"
            write_pt(self._tensors / f"{name}.pt", value)
        return {**record, "requires_grad": False}

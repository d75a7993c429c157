"""A small causal transformer, run with NumPy, in which one layer overflows float16.

The planted fault is the size of the weights of blocks.1.fc2. Its results come close to the largest
float16 in step 0, and exceed it in step 1. The infinities in the attention mask are intended.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ascend_nb.samples.precision_writer import Array, Recorder

TOKENS, WIDTH, BLOCKS = 16, 32, 3
_GAINS = ({"blocks.1.fc1": 40, "blocks.1.fc2": 500}, {"blocks.1.fc1": 40, "blocks.1.fc2": 1000})
"""For each step, the layers whose weights are larger than usual."""


def write(folder: Path, dtype: str) -> None:
    for step, gains in enumerate(_GAINS):
        recorder = Recorder(folder / f"step{step}" / "rank0", "tensor")
        Model(recorder, dtype, gains).run(seed=step)
        recorder.save()


def _frame(line: int, code: str) -> str:
    return f"File synthetic/model.py, line {line}, in forward, \n {code}"


def _softmax(x: Array) -> Any:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def _layer_norm(x: Array) -> Any:
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


class Model:
    """Each op computes in float64 and rounds once to ``dtype``, much as kernels do."""

    def __init__(self, recorder: Recorder, dtype: Any, gains: dict[str, int]) -> None:
        self._recorder, self._dtype, self._gains = recorder, dtype, gains
        self._weights = np.random.default_rng(7)

    def run(self, seed: int, blocks: int = BLOCKS) -> None:
        x = np.random.default_rng(seed).normal(size=(TOKENS, WIDTH)).astype(self._dtype)
        for number in range(blocks):
            with self._recorder.module(
                f"blocks.{number}.Block", [x], _frame(41, "x = block(x)")
            ) as outputs:
                x = self._feed_forward(self._attention(x, f"blocks.{number}"), f"blocks.{number}")
                outputs.append(x)
        frame = _frame(42, "return self.head(self.norm(x))")
        self._linear("head", self._norm("norm", x, frame), 2 * WIDTH, frame)

    def _attention(self, x: Array, block: str) -> Array:
        h = self._norm(f"{block}.norm1", x, _frame(21, "h = self.norm1(x)"))
        frame = _frame(22, "scores = self.query(h) @ h.mT")
        query = self._linear(f"{block}.query", h, WIDTH, frame, gain=WIDTH**-0.5)
        scores = self._op("Torch.matmul", np.matmul, [query, h.T], frame)
        future = np.triu(np.ones((TOKENS, TOKENS), bool), 1)
        frame = _frame(23, 'weights = scores.masked_fill(future, float("-inf")).softmax(-1)')
        masked = self._op(
            "Tensor.masked_fill",
            lambda s, m, v: np.where(m, v, s),
            [scores, future, -np.inf],
            frame,
        )
        weights = self._op("Tensor.softmax", _softmax, [masked], frame)
        frame = _frame(24, "x = x + weights @ h")
        mixed = self._op("Torch.matmul", np.matmul, [weights, h], frame)
        return self._op("Tensor.__add__", np.add, [x, mixed], frame)

    def _feed_forward(self, x: Array, block: str) -> Array:
        frame = _frame(25, "h = relu(self.fc1(self.norm2(x)))")
        h = self._linear(f"{block}.fc1", self._norm(f"{block}.norm2", x, frame), 2 * WIDTH, frame)
        h = self._op("Functional.relu", lambda h: np.maximum(h, 0), [h], frame)
        frame = _frame(26, "return x + self.fc2(h)")
        return self._op(
            "Tensor.__add__", np.add, [x, self._linear(f"{block}.fc2", h, WIDTH, frame)], frame
        )

    def _norm(self, path: str, x: Array, frame: str) -> Array:
        with self._recorder.module(f"{path}.LayerNorm", [x], frame) as outputs:
            outputs.append(self._op("Functional.layer_norm", _layer_norm, [x], frame))
        return outputs[0]

    def _linear(self, path: str, x: Array, width: int, frame: str, gain: float = 1) -> Array:
        spread = gain * self._gains.get(path, 1) / np.sqrt(x.shape[-1])
        weight = self._weights.normal(0, spread, (width, x.shape[-1])).astype(self._dtype)
        with self._recorder.module(f"{path}.Linear", [x], frame) as outputs:
            outputs.append(self._op("Functional.linear", lambda x, w: x @ w.T, [x, weight], frame))
        return outputs[0]

    @np.errstate(all="ignore")
    def _op(self, op: str, compute: Callable[..., Any], inputs: list[Any], frame: str) -> Array:
        result = compute(*(np.asarray(each, np.float64) for each in inputs)).astype(self._dtype)
        return self._recorder.call(op, inputs, result, frame)

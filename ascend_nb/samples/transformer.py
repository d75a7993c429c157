"""One training step of a 12-layer transformer, with planted faults.

The faults: a vocabulary that is not a multiple of 16, which slows three matmuls; a rotary
embedding bound by the scalar unit; a bias gradient on 4 of the 40 vector cores; an index op that
falls back to the AI CPU; needless casts; and a host gap before the optimiser. The slow run adds
layout conversions, and its attention backward is slower.
"""

from dataclasses import replace

import numpy as np

from ascend_nb.formula.api import Positions
from ascend_nb.samples.kernels import Kernel, Tensor, attention, matmul, vector

LAYERS, TOKENS, HIDDEN, VOCABULARY = 12, 4096, 2048, 50257
_WEIGHTS = [(HIDDEN, 3 * HIDDEN), (HIDDEN, HIDDEN), (HIDDEN, 4 * HIDDEN), (4 * HIDDEN, HIDDEN)]
_STATE, _GAIN = Tensor((TOKENS, HIDDEN)), Tensor((HIDDEN,))
_WIDE, _LOGITS = Tensor((TOKENS, 4 * HIDDEN)), Tensor((TOKENS, VOCABULARY))
_ADD = vector("Add", [_STATE, _STATE], [_STATE])
_ROTARY = vector("RotaryMul", [_STATE, Tensor((TOKENS, 128))], [_STATE], 4, scalar_cycles=150)


def _gradients(k: int, n: int, peak_share: float) -> list[Kernel]:
    return [matmul(TOKENS, n, k, peak_share), matmul(k, TOKENS, n, peak_share - 0.03)]


def _forward(*, slow: bool) -> list[Kernel]:
    qkv, out, up, down = (matmul(TOKENS, k, n) for k, n in _WEIGHTS)
    norm = vector("RmsNorm", [_STATE, _GAIN], [_STATE], 14)
    exact = replace(_STATE, dtype="FLOAT")
    casts = [vector("Cast", [_STATE], [exact]), vector("Cast", [exact], [_STATE])]
    tiled = Tensor((4 * HIDDEN // 16, TOKENS // 16, 16, 16), format="FRACTAL_NZ")
    layouts = [vector("TransData", [_WIDE], [tiled], 6), vector("TransData", [tiled], [_WIDE], 6)]
    return [
        *(
            norm,
            qkv,
            _ROTARY,
            attention(TOKENS, HIDDEN, backward=False, peak_share=0.52),
            out,
            _ADD,
        ),
        *(*casts, norm, up, vector("Gelu", [_WIDE], [_WIDE], 34), *layouts * slow, down, _ADD),
    ]


def _backward(*, slow: bool) -> list[Kernel]:
    qkv, out, up, down = (_gradients(k, n, 0.84) for k, n in _WEIGHTS)
    norm = vector("RmsNormGrad", [_STATE, _STATE, _GAIN], [_STATE, _GAIN], 26)
    bias = vector("ReduceSum", [_WIDE], [Tensor((4 * HIDDEN,), "FLOAT")], 3, blocks=4)
    heads = attention(TOKENS, HIDDEN, backward=True, peak_share=0.34 if slow else 0.5)
    return [
        *(*down, vector("GeluGrad", [_WIDE, _WIDE], [_WIDE], 44), bias, *up, norm, _ADD),
        *(*out, heads, _ROTARY, *qkv, norm, _ADD),
    ]


def _loss() -> list[Kernel]:
    labels = Tensor((TOKENS,), "INT64")
    return [
        matmul(TOKENS, HIDDEN, VOCABULARY, 0.27, "MatMulV2"),
        vector("LogSoftmaxV2", [_LOGITS], [_LOGITS], 24),
        Kernel(
            "aclnnIndexPut", "IndexPut", "AI_CPU", (_LOGITS, labels), (_LOGITS,), 2600, blocks=1
        ),
        vector("LogSoftmaxGrad", [_LOGITS, _LOGITS], [_LOGITS], 12),
        *(
            replace(each, name="aclnnMatmul_MatMulV2", type="MatMulV2")
            for each in _gradients(HIDDEN, VOCABULARY, 0.45)
        ),
    ]


def step(*, slow: bool) -> tuple[list[Kernel], Positions]:
    """The kernels, and the order in which they run."""
    weights = [Tensor(shape, "FLOAT") for shape in _WEIGHTS]
    updates = [vector("ApplyAdamW", [each] * 4, [each] * 3, 16) for each in weights] * LAYERS
    updates[0] = replace(updates[0], wait_us=4200)
    kernels = [*_forward(slow=slow) * LAYERS, *_loss(), *_backward(slow=slow) * LAYERS, *updates]
    return kernels, np.arange(len(kernels))

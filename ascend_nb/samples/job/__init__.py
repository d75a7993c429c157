"""Three training steps of a small transformer on four data-parallel ranks, with planted faults.

The faults: rank 2 loads its data slowly, so the others wait for it in the first allReduce; the
loop calls .item() on each gradient's norm; and the loss copies the logits to float32, which makes
the memory peak.
"""

from dataclasses import dataclass, replace
from pathlib import Path

from ascend_nb.samples.job import files
from ascend_nb.samples.job.rank import AUTOGRAD, Block, Call, Rank, all_reduce
from ascend_nb.samples.kernels import Kernel, Tensor, attention, matmul, vector

RANKS, LATE_RANK, STEPS = 4, 2, (1, 2, 3)
LAYERS, TOKENS, HIDDEN, VOCABULARY = 4, 4096, 2048, 32000
LOADING_US, LATE_LOADING_US = 900, 24_000
_STATE, _WIDE, _GAIN = Tensor((TOKENS, HIDDEN)), Tensor((TOKENS, 4 * HIDDEN)), Tensor((HIDDEN,))
_LOGITS = Tensor((TOKENS, VOCABULARY))
_EXACT = replace(_LOGITS, dtype="FLOAT")
_LOOP, _TORCH = "/workspace/train.py({}): train", "/usr/lib/python3.11/site-packages/torch/"
_FORWARD = "/workspace/model.py({}): forward"


@dataclass(frozen=True)
class _Op:
    """A line of the model: the op that it calls, and the ops of its backward."""

    line: int
    module: str
    name: str
    kernel: Kernel
    node: str
    backward: tuple[tuple[str, Kernel], ...]
    weight: Tensor | None = None


def _linear(line: int, k: int, n: int) -> _Op:
    back = [("aten::mm", matmul(*shape, 0.84)) for shape in ((TOKENS, n, k), (k, TOKENS, n))]
    forward = matmul(TOKENS, k, n)
    return _Op(line, "Linear", "aten::linear", forward, "MmBackward0", (*back,), Tensor((k, n)))


def _simple(line: int, module: str, name: str, forward: Kernel, back: Kernel) -> _Op:
    return _Op(
        line, module, name, forward, f"{forward.type}Backward0", ((f"{name}_backward", back),)
    )


def _norm(line: int) -> _Op:
    forward = vector("RmsNorm", [_STATE, _GAIN], [_STATE], 14)
    back = vector("RmsNormGrad", [_STATE, _STATE, _GAIN], [_STATE, _GAIN], 26)
    return _simple(line, "RMSNorm", "npu::npu_rms_norm", forward, back)


def _layer() -> list[_Op]:
    heads = (attention(TOKENS, HIDDEN, backward=way, peak_share=0.55) for way in (False, True))
    gelu = vector("Gelu", [_WIDE], [_WIDE], 34), vector("GeluGrad", [_WIDE] * 2, [_WIDE], 44)
    return [
        *(_norm(21), _linear(22, HIDDEN, 3 * HIDDEN)),
        _simple(23, "Attention", "npu::npu_fusion_attention", *heads),
        *(_linear(24, HIDDEN, HIDDEN), _norm(25), _linear(26, HIDDEN, 4 * HIDDEN)),
        *(_simple(27, "GELU", "aten::gelu", *gelu), _linear(28, 4 * HIDDEN, HIDDEN)),
    ]


def _head() -> list[_Op]:
    casts = vector("Cast", [_LOGITS], [_EXACT]), vector("Cast", [_EXACT], [_LOGITS])
    forward = vector("LogSoftmaxV2", [_EXACT], [_EXACT], 12)
    back = vector("LogSoftmaxGrad", [_EXACT] * 2, [_EXACT], 6)
    return [
        _linear(52, HIDDEN, VOCABULARY),
        _Op(53, "", "aten::_to_copy", casts[0], "ToCopyBackward0", (("aten::_to_copy", casts[1]),)),
        _simple(54, "CrossEntropyLoss", "aten::_log_softmax", forward, back),
    ]


_Saved = list[tuple[_Op, Call, Block]]


def _forward(rank: Rank, ops: list[_Op]) -> _Saved:
    saved = []
    for op in ops:
        with rank.function(_FORWARD.format(op.line)), rank.module(op.module):
            call = rank.launch(op.name, op.kernel, is_differentiable=True)
        saved.append((op, call, rank.allocate(call, op.kernel.outputs[0].bytes)))
    return saved


def _model(rank: Rank) -> list[_Saved]:
    """What each layer, and then the head, keeps for its backward."""
    parts = []
    with rank.function(_LOOP.format(34)), rank.module("Transformer"):
        for _ in range(LAYERS):
            with rank.function(_FORWARD.format(51)), rank.module("Block"):
                parts.append(_forward(rank, _layer()))
        return [*parts, _forward(rank, _head())]


def _backward(rank: Rank, saved: _Saved) -> None:
    for op, forward, kept in reversed(saved):
        with rank.backward(op.node, forward):
            calls = [rank.launch(name, kernel) for name, kernel in op.backward]
        rank.release(kept)
        rank.release(rank.allocate(calls[0], op.backward[0][1].outputs[0].bytes // 8))


def _update(rank: Rank, weights: list[Tensor]) -> None:
    rank.wait_for_collectives()
    for weight in weights:
        with rank.function(_LOOP.format(38)):
            rank.launch("aten::norm", vector("LpNormV2", [weight], [Tensor((1,), "FLOAT")], 3))
            rank.item()
    optimizer = rank.function(f"{_TORCH}optim/adamw.py(187): step")
    with rank.function(_LOOP.format(40)), optimizer, rank.op("Optimizer.step#AdamW.step"):
        for exact in (replace(weight, dtype="FLOAT") for weight in weights):
            rank.launch("npu::npu_apply_adam_w", vector("ApplyAdamW", [exact] * 4, [exact] * 3, 16))


def _step(ranks: list[Rank], number: int, weights: list[Tensor]) -> None:
    saved = []
    for rank in ranks:
        rank.begin_step(number)
        loader = rank.function(f"{_TORCH}utils/data/dataloader.py(630): __next__")
        batch = rank.op("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__")
        with rank.function(_LOOP.format(33)), loader, batch:
            rank.spend(LATE_LOADING_US if rank.number == LATE_RANK else LOADING_US)
        saved.append(_model(rank))
    begun = [rank.now for rank in ranks]
    for parts in reversed([*zip(*saved, strict=True)]):
        for rank, part in zip(ranks, parts, strict=True):
            rank.thread = AUTOGRAD
            _backward(rank, part)
        all_reduce(ranks, sum(op.weight.bytes for op, *_ in parts[0] if op.weight))
    for rank, start in zip(ranks, begun, strict=True):
        rank.end_backward(start, _LOOP.format(35), f"{_TORCH}_tensor.py(581): backward")
        _update(rank, weights)
        rank.end_step()


def write(folder: Path) -> None:
    weights = [op.weight for op in [*_layer() * LAYERS, *_head()] if op.weight]
    # A weight and its gradient in bfloat16, and three float32 tensors of the optimizer's.
    held = 8 * sum(weight.bytes for weight in weights)
    ranks = [Rank(number, held) for number in range(RANKS)]
    for number in STEPS:
        _step(ranks, number, weights)
    for rank in ranks:
        files.write(folder / f"rank{rank.number}_ascend_pt", rank, RANKS)

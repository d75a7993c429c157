"""The stage model, on the cases that measurements settle."""

import numpy as np
import pytest

from ascend_nb.schedule import from_ascendc, parse, plan

LIKE = plan("add", (128, 64))


@pytest.mark.parametrize(
    ("line", "cycles"),
    [
        ("vadd dst, src, src1+256, repeat=64", 22 + 64),
        ("vadd dst, src, src1, repeat=64", 22 + 128),
        ("vadd dst, src, src, repeat=64", 22 + 64),
        ("vadd dst, src, src1+256, repeat=64, src0_blk=0", 22 + 64),
        ("vadds dst, src, 1, repeat=4, src_blk=16", 22 + 32),
        ("vadd src, src, src1+256, repeat=64", 22 + 64),
        ("vadd src+16416, src, src1+256, repeat=64", 22 + 112),
    ],
)
def test_bank_conflicts(line, cycles):
    assert parse(line, like=LIKE).cycles() == cycles


def test_integers_finish_sooner():
    assert [plan("add", (1, 64), dtype).cycles() for dtype in ("f32", "i32")] == [24, 22]


def test_an_instruction_that_nobody_measured_is_marked():
    frame = parse("vcgadd dst, src\nbarrier\nvcgmax dst, src", like=LIKE).frame
    assert frame["cost_is_assumed"].tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("call", "measured"),
    [
        ("Cast(h, x, RoundMode::CAST_NONE, 256);", 22.5),
        ("Cast(x, h, RoundMode::CAST_NONE, 256);", 24.5),
        ("Ln(y, x, 256);", 38.5),
        ("Axpy(y, x, 2.0f, 256);", 34.5),
        ("Compare(bits, x, y, CMPMODE::LT, 256);", 28),
    ],
)
def test_ascend_c_calls_take_their_measured_cycles(call, measured):
    dtypes = {"x": "f4", "y": "f4", "h": "f2", "bits": "u1"}
    tensors = {name: np.ones(256, dtype) for name, dtype in dtypes.items()}
    assert from_ascendc(call, tensors).cycles() == pytest.approx(measured, abs=0.5)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ascend_nb import AscendError, chips
from ascend_nb.chips import Tile

A2, A5 = chips.get("910B3"), chips.get("950PR_9579")


def product(m, k, n, operands=1, results=1):
    return [
        Tile("L0A", (m, k), "f16", operands),
        Tile("L0B", (k, n), "f16", operands),
        Tile("L0C", (m, n), "f16", results),
    ]


@pytest.mark.parametrize(
    ("tiles", "needs", "on_a2", "on_a5"),
    [
        ([Tile("UB", (128, 128), "f16", 2)] * 3, {"UB": 196608}, True, True),
        ([Tile("UB", (128, 128), "f32", 2)] * 3, {"UB": 393216}, False, False),
        ([Tile("UB", (3, 17), "f16")], {"UB": 192}, True, True),
        (product(128, 64, 256, 2), {"L0A": 32768, "L0B": 65536, "L0C": 131072}, True, True),
        (product(128, 64, 256, 2, 2), {"L0C": 262144}, False, True),
        (product(100, 50, 100), {"L0A": 14336, "L0B": 14336, "L0C": 50176}, True, True),
        (
            [Tile("L0A", (1, 1), "int8"), Tile("L0B", (9, 1), "f32")],
            {"L0A": 512, "L0B": 1024},
            True,
            True,
        ),
        ([Tile("L1", (17, 17), "f16"), Tile("UB", 65, "int4")], {"L1": 2048, "UB": 64}, True, True),
    ],
)
def test_sizes(tiles, needs, on_a2, on_a5):
    assert needs.items() <= A2.fit(tiles).used_bytes.items()
    assert (A2.fit(tiles).ok, A5.fit(tiles).ok) == (on_a2, on_a5)


def test_an_overflow_is_told_in_bytes_and_bits_with_a_size_that_fits():
    fit = A2.fit([Tile("UB", 48000, "f32", buffers=2)])
    assert all(
        words in repr(fit) for words in ("375 KiB", "192 KiB", "3072000 bits", "1572864 bits")
    )
    assert fit.suggestion == (Tile("UB", 24576, "f32", buffers=2),)


def test_reserve_and_unknown_capacity():
    tiles = [Tile("UB", (128, 128), "f16", 6)]
    assert not A2.fit(tiles, reserve={"ub": 32}).ok
    assert A2.replace(ub_bytes=None).fit(tiles).problems == [
        "The size of UB on Ascend910B3 is unknown."
    ]
    assert (
        "up to 4095"
        in A2.replace(l0a_bytes=2**30).fit([Tile("L0A", (4096, 16), "f16")]).problems[0]
    )


@pytest.mark.parametrize(
    "dtype", ["f16", "fp16", "Float16", "half", np.float16, np.dtype("float16")]
)
def test_spellings(dtype):
    assert Tile("ub", "8 x 16", dtype) == Tile("UB", [np.int64(8), 16], "f16")


@pytest.mark.parametrize(
    "arguments",
    [
        ("L9", 1, "f16"),
        ("UB", (), "f16"),
        ("UB", (0, 4), "f16"),
        ("UB", (1.5,), "f16"),
        ("UB", "ax2", "f16"),
        ("UB", 1, "f17"),
        ("UB", 1, "f16", 0),
    ],
)
def test_bad_tiles(arguments):
    with pytest.raises(AscendError):
        Tile(*arguments)


@given(st.integers(1, 9000), st.integers(1, 9000), st.integers(1, 9000), st.integers(1, 2))
def test_a_suggested_matmul_fits_and_still_multiplies(m, k, n, buffers):
    fit = A2.fit(product(m, k, n, buffers))
    a, b, c = (tile.shape for tile in fit.suggestion or fit.tiles)
    assert A2.fit(product(*a, b[1], buffers)).ok
    assert (a[1], c) == (b[0], (a[0], b[1]))
    assert a[0] <= m
    assert a[1] <= k
    assert b[1] <= n

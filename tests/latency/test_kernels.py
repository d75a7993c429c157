import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ascend_nb import AscendError
from ascend_nb.latency import Kernel, elementwise, layer_norm, matmul, simulate, softmax
from tests.latency.graphs import additions, column


def elements(kernel, op):
    moved = (each["out"][0] for each in kernel.ops if each["op"] == op)
    return sum(math.prod(kernel.tiles[name]["shape"]) for name in moved)


def test_the_builder_writes_the_graph_that_one_would_by_hand():
    kernel = Kernel()
    for _ in range(6):
        x, y = kernel.load((128, 128)), kernel.load((128, 128))
        kernel.store(kernel.compute("ADD", x, y))
    by_hand = simulate(*additions(6, (128, 128)), "A5")
    assert kernel.simulate(arch="A5").frame.equals(by_hand.frame)
    assert simulate(kernel.tiles, kernel.ops, "A5").total_cycles == 21978


def test_results_are_broadcast_reduced_and_padded():
    kernel = Kernel()
    x, row = kernel.load((8, 100), "f32"), kernel.load([100], "f32")
    total = kernel.compute("ROWSUM_SINGLE", kernel.compute("MUL", row, x))
    assert (row.shape, total.shape, kernel.tiles[x.name]["bytes"]) == ((1, 100), (8, 1), 8 * 416)
    assert kernel.compute("CAST", x, dtype="half").dtype == "f16"


@settings(max_examples=25)
@given(*[st.integers(1, 200)] * 3, *[st.integers(30, 120)] * 3)
def test_the_tiles_cover_the_problem_once(m, k, n, tile_m, tile_k, tile_n):
    chain = elementwise((m, n), ops=["ADD", "EXP"], tile_rows=tile_m, tile_cols=tile_n)
    assert (elements(chain, "COPY_IN"), elements(chain, "COPY_OUT")) == (2 * m * n, m * n)
    assert elements(softmax((m, n), tile_rows=tile_m), "EXP") == m * n
    assert elements(layer_norm((m, n), tile_rows=tile_m), "COPY_IN") == (m + 2) * n
    product = matmul((m, k, n), tile_m=tile_m, tile_k=tile_k, tile_n=tile_n)
    assert elements(product, "COPY_OUT") == m * n
    assert elements(product, "L1_TO_L0A") == m * k * math.ceil(n / tile_n)
    assert not product.simulate("910B3").deadlock


def cube_cycles(shape, dtype="f16", **options):
    frame = matmul(shape, dtype, tile_m=256, tile_k=256, tile_n=256).simulate(**options).frame
    return frame[frame["pipe"] == "CUBE"][["cycles", "source"]].iloc[0].tolist()


def test_a_matmul_costs_by_m_k_n_and_the_cubes_rate():
    assert cube_cycles((64, 128, 32), chip="910B3") == [2 * 64 * 128 * 32 // 8192, "cube"]
    assert cube_cycles((64, 128, 32), "i8") == [2 * 64 * 128 * 32 // 16384, "cube"]
    assert cube_cycles((64, 128, 32), "f32", arch="A5") == [2 * 64 * 128 * 32 // 4096, "cube"]
    assert cube_cycles((17, 1, 16)) == [2, "cube"]
    short, long = (cube_cycles((16, k, 16), matmul_cost="vendor") for k in (16, 256))
    assert short == long == [30, "table"]


def test_a_result_is_stored_after_its_last_addition():
    found = matmul((64, 512, 64)).simulate()
    assert found.frame["op"].value_counts()["A_MULACC_B"] == 3
    assert column(found, "start")[-1] == column(found, "end")[-2] + 2


def test_retiling_keeps_the_problem():
    kernel = softmax((100, 64), "f16").retile(tile_rows=1000)
    assert (kernel.tiling, kernel.name) == (
        {"tile_rows": 100},
        "softmax of 100×64 f16, in tiles of 100",
    )


def loaded(space="UB", *shapes):
    kernel = Kernel()
    return kernel, *(kernel.load(shape, space=space) for shape in shapes or [(8, 16)])


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: Kernel().simulate(), "no ops yet"),
        (lambda: Kernel().load((0, 64)), "is empty"),
        (lambda: Kernel().load((8, 8), space="L0A"), "UB or L1"),
        (lambda: Kernel().store(loaded()[1]), "this kernel made"),
        (lambda: Kernel.store(*loaded("L1")), "in UB or L0C"),
        (lambda: Kernel.matmul(*loaded("L1", (8, 16), (8, 16))), "m×k and k×n"),
        (lambda: (k := loaded("UB", (8, 16), (4, 16)))[0].compute("ADD", *k[1:]), "broadcast"),
        (lambda: elementwise(ops=["A_MUL_B"]), "not a vector opcode"),
        (lambda: elementwise(ops=["ROWSUM_SINGLE"]), "a reduction"),
        (lambda: elementwise(ops=["exp"]), "Did you mean EXP"),
        (lambda: softmax((0, 8)), "each 1 or more"),
        (lambda: matmul((8, 8)), "m, k, n"),
        (lambda: softmax(tile_rows=0), "1 or more"),
        (lambda: softmax().retile(tile_m=8), "It has tile_rows"),
        (lambda: softmax((2**30, 8), tile_rows=1), "exceed the limit"),
        (lambda: matmul(dtype="f32").simulate("910B3"), "No source gives the cube rate"),
        (lambda: softmax().simulate(matmul_cost="fast"), '"cube" or "vendor"'),
    ],
)
def test_refusals(attempt, words):
    with pytest.raises(AscendError, match=words):
        attempt()

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ascend_nb as anb
from ascend_nb.latency import Kernel, elementwise, layer_norm, matmul, softmax, sweep
from ascend_nb.latency.api import Target
from ascend_nb.latency.kernels.refine import least_cycles


def fastest(kernel, **sizes):
    tilings = (dict(zip(sizes, each, strict=True)) for each in product(*sizes.values()))
    return min(kernel.retile(**t).simulate("910B3").total_cycles or np.inf for t in tilings)


@pytest.mark.parametrize(
    ("kernel", "sizes"),
    [
        (softmax((300, 512)), {"tile_rows": range(4, 50)}),
        (layer_norm((150, 768), "f16"), {"tile_rows": range(4, 50)}),
        (elementwise((300, 700)), {"tile_rows": range(20, 200, 3), "tile_cols": [256, 352, 700]}),
        (
            matmul((320, 320, 320)),
            dict.fromkeys(["tile_m", "tile_k", "tile_n"], range(96, 224, 32)),
        ),
    ],
)
def test_the_best_is_within_a_hundredth_of_trying_every_size(kernel, sizes):
    found = sweep(kernel, "910B3")
    cycles = kernel.retile(**found.best).simulate("910B3").total_cycles
    assert cycles == found.timeline.total_cycles == found.frame["cycles"].min()
    assert cycles <= 1.01 * fastest(kernel, **sizes)


@settings(max_examples=30)
@given(
    st.sampled_from([elementwise, softmax, layer_norm, matmul]),
    st.lists(st.integers(1, 150), min_size=3, max_size=3),
    st.integers(20, 100),
    st.sampled_from(["A2A3", "measured"]),
)
def test_the_bound_that_rules_tilings_out_never_exceeds_the_truth(ready, shape, size, arch):
    kernel = ready(shape[: 3 if ready is matmul else 2], "f16")
    kernel = kernel.retile(**dict.fromkeys(kernel.tiling, size))
    target = Target.of(None, arch, "cube")
    (least,) = least_cycles(kernel._problem, np.array([list(kernel.tiling.values())]), target)
    assert 0 < least <= kernel.simulate(arch=arch).pipes["busy_cycles"][0]


def test_where_double_buffering_starts_to_pay():
    found = sweep(elementwise((768, 256)), tile_rows=[16, 64, 128, 192, 256], tile_cols=256)
    rows = found.frame.set_index("tile_rows")
    assert found.best == found.double_buffering == {"tile_rows": 128, "tile_cols": 256}
    assert rows["status"].sort_index().tolist() == ["fits"] * 4 + ["does not fit"]
    assert (rows["saving"][192], rows["overlap"][192]) == (0, 0)
    assert "UB is full" in rows["problem"][256]
    tight = anb.chips.get("910B3").replace(ub_bytes=2 * 64 * 256 * 2)
    assert (
        rows["single_buffered_cycles"][64] == elementwise((768, 256)).simulate(tight).total_cycles
    )
    assert "starts to help at tile_rows=128" in found.advice[1]


def test_a_tiling_that_pays_only_through_its_edge_tiles_is_not_the_start():
    found = sweep(elementwise((1536, 1024)), tile_rows=[24, 32, 34, 48], tile_cols=[768, 1024])
    savings = found.frame.set_index(["tile_rows", "tile_cols"])["saving"]
    assert savings[48, 768] > 0.02 > savings[34, 1024]
    assert found.double_buffering == {"tile_rows": 32, "tile_cols": 1024}
    assert "With most larger tiles it saves under 2%" in found.advice[1]


def test_the_chip_decides_what_fits():
    kernel = elementwise((512, 256))
    sizes = {"tile_rows": [256], "tile_cols": [256]}
    none = sweep(kernel, "910B3", **sizes)
    assert (none.best, none.timeline, none.cautions) == (None, None, [])
    assert "No tiling fits. With the smallest: UB is full" in repr(none)
    assert sweep(kernel, anb.chips.get("910B3").replace(ub_bytes=2**18), **sizes).best


@pytest.mark.parametrize(
    ("kernel", "options", "words"),
    [
        (softmax((32, 64)), {}, "get the fall-back cost: ROWSUM_SINGLE. If"),
        (softmax((32, 64)), {}, "cost of EXPAND, ROWMAX_SINGLE"),
        (softmax((32, 64)), {"chip": "310P3"}, "Trust which tilings fit, but not their order"),
        (softmax((32, 64)), {"arch": "A5"}, "cannot be compared with A2A3's"),
        (elementwise((32, 64), ops=["MAXIMUM"]), {}, "128 times"),
        (matmul((32, 32, 32)), {"matmul_cost": "vendor"}, "this order may be wrong"),
    ],
)
def test_a_weakness_is_said_at_the_advice_that_it_touches(kernel, options, words):
    assert words in repr(sweep(kernel, **options))
    assert words not in repr(sweep(matmul((32, 32, 32))))


def scaled(rows):
    kernel = Kernel()
    for _ in range(512 // rows):
        kernel.store(kernel.compute("MULS", kernel.load((rows, 256))))
    return kernel


def test_a_function_of_the_users():
    found = sweep(scaled, "910B3", rows=np.array([32, 128, 256]))
    assert found.best == {"rows": 128}
    assert found.frame["cycles"].dropna().tolist() == [
        scaled(n).simulate().total_cycles for n in (128, 32)
    ]


def test_a_problem_too_long_for_any_tiling_that_fits():
    kernel = softmax((2**30, 512), tile_rows=2**30)
    assert "too many ops" in sweep(kernel).advice[0]


@pytest.mark.parametrize(
    ("kernel", "sizes", "words"),
    [
        (scaled(256), {"rows": [1]}, "a function that returns a Kernel"),
        (scaled, {}, "the sizes"),
        (lambda rows: None, {"rows": [1]}, "must return a Kernel"),
        (scaled, {"rows": []}, "one or more whole numbers"),
        (scaled, {"rows": range(10**9)}, "exceed the limit"),
        (softmax((8, 8)), {"rows": [1]}, "It has tile_rows"),
        (scaled, {"cycles": [1]}, "another name"),
    ],
)
def test_refusals(kernel, sizes, words):
    with pytest.raises(anb.AscendError, match=words):
        sweep(kernel, **sizes)


def test_the_advice_gives_the_saving_of_a_best_tiling_that_is_larger_than_most_that_gain():
    found = sweep(matmul((1024, 1024, 1024)), "910B3", arch="measured")
    assert found.frame["saving"][0] > 0.1
    assert (
        found.advice[1] == f"Double buffering saves {found.frame['saving'][0]:.0%} at this tiling."
    )

"""Any kind of kernel as one thing that can be tiled, simulated and swept, and kernels from text."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ascend_nb.common.keyboard import half_width, split_shape
from ascend_nb.errors import AscendError, listing, near_matches
from ascend_nb.latency.kernels.builder import Kernel
from ascend_nb.latency.kernels.ready import READY, Problem, TiledKernel, Tiling, problem_of
from ascend_nb.latency.kernels.sweep import Sweep, kernel_from, sweep_function, sweep_problem
from ascend_nb.latency.model import known_spelling
from ascend_nb.latency.pipeline.costs import Target
from ascend_nb.latency.pipeline.graph import Graph
from ascend_nb.latency.pipeline.timeline import Timeline
from ascend_nb.locale import tr

MOST_OPS = 100_000
"""A slider may not ask for more, so that it answers within seconds."""
KernelLike = str | Kernel | Timeline | Sweep


@dataclass(frozen=True, eq=False)
class Tunable:
    """A built-in kernel's problem, a user's function of some sizes, or a graph that has none."""

    source: Problem | Callable[..., Kernel] | Kernel | Graph
    choices: dict[str, list[int]] = field(default_factory=dict)
    most_ops: int = MOST_OPS

    def checked(self, tiling: Mapping[str, int]) -> Tiling:
        if isinstance(self.source, Problem):
            return self.source.checked(tiling)
        if unknown := tiling.keys() - self.choices.keys():
            sizes = listing(self.choices) or tr("none")
            raise AscendError(
                tr(
                    "This kernel has no size {names}. It has {sizes}.",
                    names=listing(unknown),
                    sizes=sizes,
                )
            )
        return dict(tiling)

    def simulate(self, tiling: Tiling, target: Target) -> tuple[Kernel | None, Timeline]:
        source = self.source
        if isinstance(source, Graph):
            return None, Timeline(source, target)
        if isinstance(source, Problem):
            kernel: Kernel = source.build(tiling, self.most_ops)
        else:
            kernel = source if isinstance(source, Kernel) else kernel_from(source, tiling)
        return kernel, kernel._simulate(target)

    def sweep(self, target: Target) -> Sweep | None:
        if isinstance(self.source, Problem):
            return sweep_problem(self.source, target, {}, self.most_ops)
        return sweep_function(self.source, target, self.choices) if callable(self.source) else None


def tunable_of(given: KernelLike) -> tuple[Tunable, Tiling]:
    """The kernel, and the tiling to open it on."""
    if isinstance(given, str):
        if (name := ready_name(given)) is None:
            hint = near_matches(given, READY) or " " + tr(
                "Use one of {names}.", names=listing(READY)
            )
            raise AscendError(tr("No built-in kernel is called {name!r:.60}.", name=given) + hint)
        given = READY[name]()
    if isinstance(given, TiledKernel):
        most_ops = max(MOST_OPS, 2 * len(given.ops))
        return Tunable(given._problem, given._problem.choices(), most_ops), given.tiling
    if isinstance(given, Sweep):
        sizes = {name: sorted(set(given.frame[name])) for name in given._names}
        if isinstance(given._source, Problem):
            sizes = given._source.choices()
        least = given.frame.sort_values("tile_bytes")[given._names].iloc[0]
        tiling = given.best or {str(name): int(size) for name, size in least.items()}
        most_ops = max(MOST_OPS, 2 * len(given.timeline.frame) if given.timeline else 0)
        return Tunable(given._source, sizes, most_ops), tiling
    if isinstance(given, Kernel | Timeline):
        return Tunable(given if isinstance(given, Kernel) else given._graph), {}
    raise AscendError(
        tr(
            "The latency explorer takes {names}, a Kernel, a Timeline, a Sweep, a Profile or its "
            "path, not {given!r:.60}. For sliders on your own function, give its sweep.",
            names=listing(READY),
            given=given,
        )
    )


def ready_name(word: str) -> str | None:
    """The built-in kernel that a word means: "LayerNorm" is layer_norm."""
    letters = re.sub(r"[\s_-]", "", half_width(word).casefold())
    return next((name for name in READY if name.replace("_", "") == letters), None)


def typed_kernel(name: str, words: list[str], tile: str | None, chain: str | None) -> TiledKernel:
    """A built-in kernel from a shape and a dtype, in either order. The rest takes its default."""
    default = READY[name]()
    usual = default._problem
    words = half_width(" ".join(words)).split()
    kinds = [word for word in words if word[:1].isalpha() and word.casefold() != "x"]
    if len(kinds) > 1:
        raise AscendError(
            tr("{name} takes a shape and one dtype, not {names}.", name=name, names=listing(kinds))
        )
    if chain and not usual.chain:
        raise AscendError(
            tr("Only elementwise takes a chain of opcodes, and this is {name}.", name=name)
        )
    shape = " ".join(word for word in words if word not in kinds)
    sizes = read_sizes(tile) if tile else tuple(default.tiling.values())
    if len(sizes) != len(default.tiling):
        raise AscendError(
            tr(
                "The tile of {name} must be {form}, not {tile!r:.40}.",
                name=name,
                form=" x ".join(default.tiling),
                tile=tile,
            )
        )
    problem = problem_of(
        name,
        read_sizes(shape) if shape else usual.shape,
        kinds[0] if kinds else usual.dtype,
        read_opcodes(chain) if chain else usual.chain,
    )
    return problem.build(dict(zip(default.tiling, sizes, strict=True)))


def read_sizes(text: str) -> tuple[int, ...]:
    words = split_shape(text)
    if not all(isinstance(word, int) for word in words):
        raise AscendError(
            tr("A shape must be sizes such as 1536x1024, but this one is {text!r:.60}.", text=text)
        )
    return tuple(map(int, words))


def read_opcodes(text: str) -> tuple[str, ...]:
    return tuple(map(known_spelling, re.findall(r"[\w.]+", half_width(text))))

"""How long a library kernel takes on a whole chip, before anything is run."""

import math
from dataclasses import dataclass

from ascend_nb.chips import Chip
from ascend_nb.chips.api import resolve
from ascend_nb.errors import AscendError, listing, near_matches
from ascend_nb.latency.fitting.query import Shapes, broadcast, described, product_of, read_query
from ascend_nb.latency.fitting.work import dtype_name
from ascend_nb.locale import marked, tr
from ascend_nb.ops.api import BOUNDS, Calls, Device, Durations, Load, Operand, families, family_of

_BOUND_LABELS = {
    "launch": marked("launch bound"),
    "memory": marked("memory bound"),
    "vector": marked("vector bound"),
    "cube": marked("cube bound"),
}


@dataclass(frozen=True, repr=False)
class Estimate:
    """The modelled duration of one kernel. Made by ``estimate``.

    About 8 in 10 measured kernels lie between ``low_us`` and ``high_us``. ``bound`` names the
    largest part of the time: "launch", "memory", "vector" or "cube". ``inputs`` and ``outputs``
    are the tensors that it was worked out from.
    """

    duration_us: float
    low_us: float
    high_us: float
    bound: str
    chip: str
    inputs: str
    outputs: str

    def __repr__(self) -> str:
        text = tr(
            "{duration_us:,.1f} µs ({low_us:,.1f} to {high_us:,.1f}), {bound}, for {inputs} -> "
            "{outputs} (modelled, {chip})",
            **vars(self) | {"bound": tr(_BOUND_LABELS[self.bound])},
        )
        return f"<Estimate: {text}>"


def estimate(
    type: str,
    input_shapes: Shapes,
    input_dtypes: object,
    output_shapes: Shapes | None = None,
    output_dtypes: object = None,
    chip: str | Chip = "910B3",
) -> Estimate:
    """How long the library's kernel for an op takes on a whole chip, with a range and its bound.

    Shapes are text as in ``tasks`` ("4096,1024;1024,512") or a list of shapes. Dtypes are one for
    all, or one for each. An output that is left out follows from the inputs, where it can.
    It covers matmuls, elementwise ops, casts, copies, reductions, softmax and norms. An op, a dtype
    or a chip that the measurements do not support is refused.
    """
    family, chosen = family_of(str(type)), resolve(chip)
    if not family["names"]:
        names = [name for each in families() for name in each["names"]]
        hint = near_matches(str(type), names) or " " + tr(
            "These types have an estimate: {names}.", names=listing(sorted(names), 99)
        )
        raise AscendError(tr("No measurements support an estimate for {op!r:.60}.", op=type) + hint)
    if (device := Device.of(chosen)) is None:
        raise AscendError(
            tr(
                "No measurements support an estimate for {chip}. An estimate needs an A2 or A3 "
                "chip whose memory bandwidth is known. If you know it, use "
                "chip.replace(hbm_bw_tb_s=...).",
                chip=chosen.name,
            )
        )
    inputs = read_query(input_shapes, input_dtypes)
    if dtype_name(inputs[0]) not in family["dtypes"]:
        raise AscendError(
            tr(
                "No measurements support an estimate for {op} in {input_dtypes!r:.60}. Use one of "
                "{names}.",
                op=type,
                input_dtypes=input_dtypes,
                names=listing(family["dtypes"], 99),
            )
        )
    if family["output"] == "cast" and output_dtypes is None:
        raise AscendError(
            tr("Give output_dtypes, because the time of {op} depends on them.", op=type)
        )
    if output_shapes is None:
        output_shapes = [_output_shape(type, family["output"], inputs)]
    if output_dtypes is None:
        output_dtypes = "bool" if family["output"] == "mask" else inputs[0].dtype
    outputs = read_query(output_shapes, output_dtypes)
    found = Durations(Load.of(Calls.one(type, inputs, outputs)), device)
    if math.isnan(found.us[0]):
        raise AscendError(
            tr(
                "{op} cannot take {inputs} and give {outputs}. Check the shapes and the dtypes.",
                op=type,
                inputs=described(inputs),
                outputs=described(outputs),
            )
        )
    times = (float(each[0]) for each in (found.us, found.limit("low"), found.limit("high")))
    us, low, high = times
    bound = BOUNDS[found.bounds[0]]
    return Estimate(us, low, high, bound, chosen.name, described(inputs), described(outputs))


def _output_shape(kind: str, rule: str, inputs: list[Operand]) -> tuple[int, ...]:
    shape: tuple[int, ...] | None = None
    match rule:
        case "broadcast" | "mask":
            shape = broadcast(inputs)
        case "first" | "cast":
            shape = inputs[0].shape
        case "scalar":
            shape = ()
        case "joined":
            shape = (sum(each.elements for each in inputs),)
        case "product":
            shape = next((each.shape for each in product_of(inputs)), None)
    if shape is None:
        raise AscendError(
            tr(
                "The output of {op} cannot be worked out from {inputs}. Check the shapes, or give "
                "output_shapes too.",
                op=kind,
                inputs=described(inputs),
            )
        )
    return shape or (1,)

"""The errors of the stage model, of the copies and of the cube."""

import numpy as np
import pandas as pd

import ascend_nb as anb
from ascend_nb.latency.model import MODEL
from ascend_nb.latency.pipeline.measured import MEASURED
from ascend_nb.schedule.api import stage_model
from ascend_nb.schedule.isa import Operand
from calibration.measurements import errors, read

_REDUCTIONS = ("vcadd", "vcmax", "vcmin", "vcgadd")
# The op of PyPTO's table that gives the depth of each instruction's unit. A minimum counts as a
# maximum, and a scalar operand changes nothing.
_OPCODES = {
    **dict.fromkeys(["vmax", "vmin", "vmaxs", "vmins"], "UB_MAXIMUM"),
    **dict.fromkeys(["vcmax", "vcmin"], "UB_ROWMAX"),
    "vadd": "UB_ADD",
    "vadds": "UB_ADDS",
    "vsub": "UB_SUB",
    "vmul": "UB_MUL",
    "vmuls": "UB_MULS",
    "vdiv": "UB_DIV",
    "vexp": "UB_EXP",
    "vsqrt": "UB_SQRT",
    "vrsqrt": "UB_RSQRT",
    "vrec": "UB_RECIPROCAL",
    "vcadd": "UB_ROWSUM",
    "vector_dup": "UB_EXPAND",
}


def depth(instruction, dtype):
    """The vendor's cycles for an instruction's own unit, or NaN."""
    return MODEL["fallback"]["base_of"].get(_OPCODES.get(instruction), {}).get(dtype, np.nan)


def _busy(row):
    """The cycles apart from the latency. A partial mask is charged, as in a schedule."""
    model = stage_model("stage", row.dtype)
    lanes = 64 if "32" in row.dtype else 128
    sources = [
        Operand("ub", int(at), blk, rep)
        for at, blk, rep in (
            (row.src0, row.src0_blk, row.src0_rep),
            (row.src1, row.src1_blk, row.src1_rep),
        )
        if not np.isnan(at)
    ]
    active = lanes if np.isnan(row.lanes) else int(row.lanes)
    dst = None if row.instr in _REDUCTIONS else Operand("ub", row.dst)
    busy = model.streaming(row.instr, dst, sources, [(row.repeat, 2**active - 1)], lanes)
    busy -= row.measure == "issue_to_retire"  # the barrier's cycle, which a latency includes
    return busy + model.partial_mask * (row.mode == "norm" and active < lanes)


def vector_points():
    """Each latency is taken anew from the other sources. If they lack it, it is its unit's depth
    plus what theirs add to their depths. With no depth either, it is their median."""
    rows = read("vector_instructions")
    rows["busy"] = list(map(_busy, rows.itertuples()))
    rows["latency"] = rows["cycles"] - rows["busy"]
    rows["kind"] = rows["instr"] + rows["dtype"].isin(["i16", "i32"]).astype(str)
    rows["depth"] = list(map(depth, rows["instr"], rows["dtype"]))
    for source, own in rows.groupby("source"):
        others = rows[rows["source"] != source]
        known = own["kind"].map(others.groupby("kind")["latency"].median())
        usual = others.groupby("kind")["latency"].median().median()
        by_depth = own["depth"] + (others["latency"] - others["depth"]).median()
        basis = np.select([known.notna(), by_depth.notna()], ["known", "depth"], "usual")
        rows.loc[own.index, "basis"] = basis
        rows.loc[own.index, "predicted"] = own["busy"] + known.fillna(by_depth).fillna(usual)
        rows.loc[own.index, "without_depths"] = own["busy"] + known.fillna(usual)
    shipped = (stage_model("stage", row.dtype).latency(row.instr) for row in rows.itertuples())
    return rows.assign(shipped=rows["busy"] + list(shipped))


def vector_table():
    rows = vector_points()
    parts = {
        "Of those: latency known from another source": rows[rows["basis"] == "known"],
        "Of those: latency from the unit's depth": rows[rows["basis"] == "depth"],
        "Of those: the median latency": rows[rows["basis"] == "usual"],
    }
    return [
        errors("Source left out, all instructions", rows["predicted"], rows["cycles"]),
        *(errors(what, own["predicted"], own["cycles"]) for what, own in parts.items()),
        errors("Source left out, and no depths used", rows["without_depths"], rows["cycles"]),
        errors("The constants as shipped, on their own sources", rows["shipped"], rows["cycles"]),
    ]


def _chip(name):
    return name if name in ("910B1", "910B3") else "910B2"


def _copy_cycles(row):
    source, target = row.path.split("_TO_")
    code = {"L0A": "L1_TO_L0A", "L0B": "L1_TO_L0B", "GM": "COPY_OUT"}.get(target, "COPY_IN")
    tiles = {
        space: {"space": space, "shape": [1, row.bytes], "dtype": "i8"}
        for space in (source, target)
    }
    ops = [{"op": code, "in": [source], "out": [target]}]
    chip = anb.chips.get(_chip(row.chip))
    cores = min(row.cores, chip.vector_cores) if "UB" in row.path else row.cores
    return anb.latency.simulate(tiles, ops, "measured", chip, cores=cores).frame["cycles"][0]


def copy_points():
    """Repeated timings of one copy count once, at their median."""
    rows = read("copies").query("chip != '950' and measure != 'overlapped'")
    rows = rows[rows["path"].isin(list(MEASURED["copy"]))]
    keys = ["source", "chip", "path", "bytes", "cores"]
    rows = rows.groupby(keys)["cycles"].median().reset_index()
    return rows.assign(predicted=list(map(_copy_cycles, rows.itertuples())))


def _cube_cycles(row):
    kernel = anb.latency.Kernel()
    a, b = (kernel.load(shape, row.dtype, "L1") for shape in ((row.m, row.k), (row.k, row.n)))
    kernel.matmul(a, b)
    return kernel.simulate(_chip(row.chip), arch="measured").frame["cycles"].iloc[-1]


def cube_points():
    rows = read("mmad").query("chip != '950'")
    return rows.assign(predicted=list(map(_cube_cycles, rows.itertuples())))


def _own_and_others(what, rows: pd.DataFrame):
    own, others = rows[rows["source"] == "mskpp"], rows[rows["source"] != "mskpp"]
    return [
        errors(f"{what}, on the tables used for fitting", own["predicted"], own["cycles"]),
        errors(f"{what}, on the other sources", others["predicted"], others["cycles"]),
    ]


def pipe_table():
    return [*_own_and_others("Copies", copy_points()), *_own_and_others("Cube", cube_points())]

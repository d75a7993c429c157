"""Small exports of a 910B3, written row by row."""

import pandas as pd

import ascend_nb as anb
from tests.reference import export

CORES, MHZ = 20, 1800
PEAK = CORES * MHZ * 1e6 * 8192
SLOW_MATMUL = ("MatMulV3", "4096,151936;151936,1024")
FAST_TWIN = ("MatMulV2", "9496,256,16,16;64,256,16,16")
_PIPES = {
    "aic_": ("mac", "scalar", "mte1", "mte2", "fixpipe"),
    "aiv_": ("vec", "scalar", "mte2", "mte3"),
}


def real_rank(number):
    return export(f"pt-train-level2-rank{number}")


def task(kind, us=100.0, ins=None, outs=None, *, core="AI_CORE", dtype="FLOAT16", **more):
    """One row. Of ``more``, names of pipes are the main side's ratios, and the rest are columns."""
    formats = more.pop("formats", "ND;ND;ND").split(";")
    row = {"Name": more.pop("name", kind), "Type": kind, "Accelerator Core": core}
    row |= {"Start Time(us)": more.pop("start", None), "Duration(us)": us}
    main = {"AI_CORE": "aic_", "AI_VECTOR_CORE": "aiv_"}.get(core)
    cores = CORES * (2 if main == "aiv_" else 1)
    blocks = row["Block Dim"] = more.pop("blocks", cores)
    for way, shapes, own in (("Input", ins, formats[:-1]), ("Output", outs, formats[-1:])):
        count = len((shapes or "").split(";"))
        row[f"{way} Shapes"] = shapes
        row[f"{way} Data Types"] = ";".join([dtype] * count)
        row[f"{way} Formats"] = ";".join((own + ["ND"] * count)[:count])
    counters = {}
    for side, pipes in _PIPES.items():
        time = us * (side == main)
        counters["aicore_time(us)" if side == "aic_" else "aiv_time(us)"] = time
        counters[f"{side}total_cycles"] = round(time * MHZ * blocks / -(-blocks // cores))
        for pipe in pipes:
            ratio = more.get(pipe, 0) * (side == main)
            counters |= {f"{side}{pipe}_time(us)": time * ratio, f"{side}{pipe}_ratio": ratio}
        counters[f"{side}icache_miss_rate"] = more.get("icache", 0) * (side == main)
    return row | counters | more.get("columns", {})


def written(file, *rows, without=None):
    """Rows with no start of their own run back to back. ``without`` matches headers to drop."""
    table = pd.DataFrame(rows)
    ends = table["Duration(us)"].cumsum() - table["Duration(us)"]
    table["Start Time(us)"] = table["Start Time(us)"].astype(float).fillna(ends) + 1000
    if without:
        table = table.drop(columns=table.filter(regex=without).columns)
    table.to_csv(file, index=False, na_rep="N/A")
    return file


def loaded(folder, *rows, without=None, chip="910B3"):
    return anb.load(written(folder / "kernel_details.csv", *rows, without=without), chip=chip)


def row_of(table, kernel):
    (row,) = table[(table["type"] == kernel[0]) & (table["input_shapes"] == kernel[1])].itertuples()
    return row

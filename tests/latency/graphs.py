"""Small graphs, random graphs, and the rules of the timeline followed to the letter."""

import math

from hypothesis import strategies as st

import ascend_nb as anb

CAPACITY = {"UB": 196608, "L1": 524288, "L0A": 65536, "L0B": 65536, "L0C": 262144}
PIPE_OF = {
    "COPY_IN": "MTE_IN",
    "UB_COPY_IN": "MTE_IN",
    "L1_TO_L0A": "MTE1",
    "ADD": "VECTOR_ALU",
    "RSQRT": "VECTOR_ALU",
    "A_MUL_B": "CUBE",
    "COPY_OUT": "MTE_OUT",
    "VIEW": "PIPE_S",
}
LANES = [*CAPACITY, *dict.fromkeys(PIPE_OF.values())]


def tile(space="UB", shape=(64, 64), dtype="f16"):
    return {"space": space, "shape": list(shape), "dtype": dtype}


def op(code, reads="", writes=""):
    return {"op": code, "in": reads.split(), "out": writes.split()}


def additions(count=1, shape=(64, 64)):
    tiles, ops = {}, []
    for n in range(count):
        for name in "xyz":
            tiles |= {f"g{name}{n}": tile("GM", shape), f"{name}{n}": tile("UB", shape)}
        ops += [op("COPY_IN", f"gx{n}", f"x{n}"), op("COPY_IN", f"gy{n}", f"y{n}")]
        ops += [op("ADD", f"x{n} y{n}", f"z{n}"), op("COPY_OUT", f"z{n}", f"gz{n}")]
    return tiles, ops


@st.composite
def graphs(draw):
    """Acyclic, since an op writes only tiles that come after those it reads, but in any order."""
    spaces = st.sampled_from(["GM", "UB", "UB", "UB", "L1", "L0A"])
    shapes = st.sampled_from([(1, 16), (16, 16), (64, 128), (128, 256)])
    made = draw(st.lists(st.builds(tile, spaces, shapes), min_size=2, max_size=14))
    tiles, ops = {f"t{n}": each for n, each in enumerate(made)}, []
    for _ in range(draw(st.integers(1, 14))):
        cut = draw(st.integers(1, len(tiles) - 1))
        reads = draw(st.lists(st.sampled_from(list(tiles)[:cut]), max_size=3, unique=True))
        later = st.sampled_from(list(tiles)[cut:])
        writes = draw(st.lists(later, min_size=not reads, max_size=2, unique=True))
        ops.append({"op": draw(st.sampled_from(list(PIPE_OF))), "in": reads, "out": writes})
    return tiles, ops


def by_the_rules(tiles, ops):
    """Each op's start or None, and the total or None. It looks again where the engine counts."""
    names = list(dict.fromkeys(name for each in ops for name in each["in"] + each["out"]))
    writers = {name: [n for n, each in enumerate(ops) if name in each["out"]] for name in names}
    readers = {name: [n for n, each in enumerate(ops) if name in each["in"]] for name in names}
    on_chip = [name for name in names if tiles[name]["space"] != "GM"]
    allocated, written, done, queued = set(names) - set(on_chip), set(), set(), set()
    queues, running, starts = {lane: [] for lane in LANES}, {}, {}

    def is_written(name):
        return all((n, name) in written for n in writers[name])

    def enqueue(n):
        queued.add(n)
        queues[PIPE_OF[ops[n]["op"]]].append(n)

    def test(numbers):
        for n in numbers:
            reads, writes = ops[n]["in"], ops[n]["out"]
            if n not in queued and allocated >= {*reads, *writes} and all(map(is_written, reads)):
                enqueue(n)

    def has_room(space, wanted):
        held = [
            name
            for name in allocated
            if tiles[name]["space"] == space and not done >= {*writers[name], *readers[name]}
        ]
        return (
            sum(2 * math.prod(tiles[name]["shape"]) for name in [*held, wanted]) <= CAPACITY[space]
        )

    def cycles(job):
        if job in tiles or ops[job]["op"] == "VIEW":
            return 1
        shapes = [tiles[name]["shape"] for name in ops[job]["in"] + ops[job]["out"]]
        return anb.latency.op_cycles(ops[job]["op"], shapes, "f16")

    for name in on_chip:
        queues[tiles[name]["space"]].append(name)
    for n, each in enumerate(ops):
        ends_off_chip = not each["out"] or not set(each["out"]) <= set(on_chip)
        if ends_off_chip and not any(writers[name] for name in each["in"]):
            enqueue(n)
    now = 0
    while True:
        for lane in [lane for lane in LANES if lane in running and running[lane][0] == now]:
            if (job := running.pop(lane)[1]) in tiles:
                allocated.add(job)
                test(writers[job] + readers[job])
                continue
            done.add(job)
            for name in ops[job]["out"]:
                written.add((job, name))
                test(readers[name] if is_written(name) else [])
        for lane, queue in queues.items():
            if queue and lane not in running and (lane not in CAPACITY or has_room(lane, queue[0])):
                job = queue.pop(0)
                starts[job], running[lane] = now + 1, (now + 2 + cycles(job), job)
        if len(done) == len(ops) or not running:
            return [starts.get(n) for n in range(len(ops))], now if len(done) == len(ops) else None
        now = min(time for time, _ in running.values())


def column(timeline, name):
    return [None if value != value else value for value in timeline.frame[name].astype(float)]

import pandas as pd
import pytest

import ascend_nb as anb
from tests.analysis.exports import loaded, real_rank, task

VECTOR = {"core": "AI_VECTOR_CORE"}


def test_one_finding_covers_a_types_many_shapes_and_leads_to_them(tmp_path):
    rows = [task("Rope", 10 + n / 10, f"{n},8", scalar=0.95, vec=0.1, **VECTOR) for n in range(200)]
    rows += [task("Few", 100, f"{n},8", scalar=0.95, vec=0.1, **VECTOR) for n in (1, 2)]
    profile = loaded(tmp_path, *rows)
    table, each = profile.findings(), profile.findings(type="Rope")
    assert table[["type", "kernels"]].to_numpy().tolist() == [["Rope", 200], ["Few", 1], ["Few", 1]]
    assert pd.isna(table["input_shapes"][0])
    assert len(each) == 200
    assert table["at_stake_us"][0] == pytest.approx(each["at_stake_us"].sum())
    assert each["input_shapes"][0] in table["evidence"][0]
    assert "findings(type='Rope')" in repr(table)
    assert profile.checks()["at_stake_us"].sum() == pytest.approx(table["at_stake_us"].sum())
    assert profile.explain(*table.loc[0, ["type", "input_shapes"]]).type == "Rope"


def test_attention_is_among_the_first_with_dynamic_shapes(tmp_path):
    header, *rows = next(real_rank(2).rglob("kernel_details.csv")).read_text().splitlines()
    place = header.split(",").index("Start Time(us)")
    lines = [header]
    for n in range(100_000):
        cells = rows[n % len(rows)].split(",")
        cells[place] = str(float(cells[place].strip('"\t')) % 1e7 + n // len(rows) * 9e5)
        lines.append(",".join(cells).replace("4096,", f"{3000 + n // 200},"))
    (tmp_path / "kernel_details.csv").write_text("\n".join(lines))
    table = anb.load(tmp_path).findings()
    assert len(table) < 150
    table = table[table["table"] != "collectives"]
    assert {"FlashAttentionScore", "FlashAttentionScoreGrad"} <= set(table["type"][:6])
    assert table["at_stake_us"][:15].sum() > 0.9 * table["at_stake_us"].sum()


def test_idle_time_is_added_up_by_type(tmp_path):
    starts = {("A", "1"): 0, ("A", "2"): 111, ("A", "3"): 222, ("B", "1"): 383}
    rows = [task(kind, 1, shape, start=at, **VECTOR) for (kind, shape), at in starts.items()]
    assert "200 µs before A; 150 µs before B" in loaded(tmp_path, *rows).findings()["evidence"][0]


def test_the_real_ranks_idle_time_by_type():
    evidence = anb.load(real_rank(0)).findings().set_index("rule")["evidence"]["host_gaps"]
    assert "25.7 ms before MatMulV3; 21.2 ms before Slice; 11.9 ms before RmsNorm" in evidence


@pytest.mark.parametrize(
    ("without", "words"),
    [("^(?!Name|Dur|Start)", "Only 1 of the"), ("^(?!Name|Dur)", "None of the")],
)
def test_the_first_note_says_how_little_was_checked(tmp_path, without, words):
    table = loaded(tmp_path, task("X"), without=without, chip=None).findings()
    assert table.notes[0].startswith(words)


@pytest.mark.parametrize(("shape", "findings"), [("{0},1,64;{0},8", 1), ("{0}", 8), ("{0},{1}", 8)])
def test_a_few_bucketed_lengths_are_dynamic_too(tmp_path, shape, findings):
    shapes = [shape.format(512 * n, 100 + n) for n in range(1, 9)]
    rows = [task("X", 100, each, scalar=0.95, vec=0.1, **VECTOR) for each in shapes]
    assert len(loaded(tmp_path, *rows).findings()) == findings

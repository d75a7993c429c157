"""Dumps that msprobe wrote, with its own tables, and dumps from real runs."""

import csv
import json
import re

import pytest

import ascend_nb as anb
from ascend_nb.precision.readers.tensors import read_tensor
from ascend_nb.precision.trace import TensorFile
from tests.reference import SHARED, facts, shared


def folders(relative):
    return sorted(each.name for each in (SHARED / relative).glob("*")) or ["absent"]


CASES = folders("precision/reference/cases")


def case(name):
    folder = shared("precision/reference/cases") / name
    return folder, anb.precision.compare(folder / "target", folder / "bench")


def real(name, target, bench):
    folder = shared("precision/real") / name
    return anb.precision.compare(folder / target, folder / bench)


def same_cell(ours, theirs):
    ours, theirs = str(ours), theirs.strip()
    if ours == theirs or ours.endswith("%") != theirs.endswith("%"):
        return ours == theirs
    try:
        return float(ours.rstrip("%")) == pytest.approx(float(theirs.rstrip("%")), rel=1e-9)
    except ValueError:
        return False


def wrong_cells(table, file):
    with file.open(encoding="utf-8-sig", newline="") as text:
        headers, *rows = csv.reader(text)
    assert list(table.columns) == headers
    assert len(table) == len(rows)
    return [
        (row[0], header, ours, theirs)
        for row, cells in zip(rows, table.itertuples(index=False), strict=True)
        for header, ours, theirs in zip(headers, cells, row, strict=True)
        if not (
            len(json.loads(ours)) == len(json.loads(theirs))
            if header == "Err_message"
            else same_cell(ours, theirs)
        )
    ]


@pytest.mark.parametrize("name", CASES)
def test_the_table_is_msprobes(name):
    folder, comparison = case(name)
    files = list(folder.glob("expected/*_compare.csv"))
    assert files
    for file in files:
        step, rank = re.match(r"step(\d+)_(?:rank(\d+))?", file.name).groups()
        assert wrong_cells(comparison.msprobe_table(int(step), rank and int(rank)), file) == []


@pytest.mark.parametrize("name", CASES)
def test_the_origin_is_the_planted_fault(name):
    folder, comparison = case(name)
    about, origin = json.loads((folder / "case.json").read_text()), comparison.origin
    assert ("source" in set(comparison.frame["cause"])) == (origin is not None)
    if about["origin"] == []:
        assert origin is None
        assert set(comparison.frame["verdict"]) == {"pass"}
    elif about["origin"]:
        assert origin.name in about["origin"]
        assert (origin.step, origin.rank) == (
            about["first_faulty_step"] or 0,
            about["faulty_rank"] or 0,
        )
        assert origin.source.startswith("/home/user/project/train.py:")


@pytest.mark.parametrize("name", [name for name in CASES if "edge" not in name])
def test_an_overflow_is_found_without_the_bench(name):
    folder = shared("precision/reference/cases") / name
    about = json.loads((folder / "case.json").read_text())
    found = anb.precision.load(folder / "target").first_overflow()
    assert anb.precision.load(folder / "bench").first_overflow() is None
    if about["injected_fault"] == "overflow":
        assert (found.name, found.rank) == (about["origin"][0], about["faulty_rank"])
    else:
        assert found is None


@pytest.mark.parametrize("name", folders("precision/real"))
def test_every_real_set_loads(name):
    folder = shared("precision/real") / name
    dump = anb.precision.load(folder)
    assert dump.frame["max"].notna().mean() > 0.5
    if files := list(folder.rglob("dump.json")):
        entries = sum(len(json.loads(file.read_text())["data"]) for file in files)
        assert f"{entries:,} entries" in repr(dump)
    first = dump.first_overflow()
    expected = ("Tensor.div_.22.forward", "input") if name == "pt-vit-overflow" else None
    assert (first and (first.name, first.kind)) == expected


@pytest.mark.parametrize("name", ["pt-statistics-npu-vs-cpu", "pt-md5-npu-vs-cpu"])
def test_the_real_npu_and_cpu_runs_start_from_different_weights(name):
    origin = real(name, "npu", "cpu").origin
    assert (origin.name, origin.kind) == ("Functional.conv2d.0.forward", "input")


def test_the_real_llama_runs_part_where_a_product_is_five_times_too_large():
    comparison = real("pt-llama2-npu-vs-bench", "npu", "bench")
    frame, origin = comparison.frame, comparison.origin
    assert (origin.name, origin.kind) == ("Tensor.__mul__.16.forward", "output")
    first = frame[frame["verdict"] == "fail"].iloc[0]
    assert (first["entry"], first["slot"], first["cause"]) == (origin.name, "output.0", "source")
    assert first["norm"] == pytest.approx(5 * first["bench_norm"], rel=1e-4)


def test_every_config_gets_msprobes_verdict(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sound = {"task_acc_check.json", "task_nan_check.json", "acc_white_unknown.json"}
    for name, verdict in facts("precision/reference/config_verdicts.json").items():
        check = anb.precision.check_config(shared("precision/reference/configs") / name)
        assert check.ok == (verdict["valid"] or name in sound), (name, check)


def test_a_long_real_run_has_no_origin_against_itself_less_some_calls(tmp_path):
    folder = shared("precision/real/pt-llama2-npu-vs-bench")
    whole, other = (facts(folder / side / "dump.json")["data"] for side in ("npu", "bench"))
    for side, step in (("t", whole), ("b", {n: whole[n] for n in whole if n in other})):
        texts = [(re.split(r"(\d+)(?=\D*$)", name), json.dumps(step[name])) for name in step]
        entries = (
            f'"{start}{int(number) + 10_000 * turn}{end}": {text}'
            for turn in range(85)
            for (start, number, end), text in texts
        )
        (tmp_path / f"{side}.json").write_text('{"data": {' + ",".join(entries) + "}}")
    comparison = anb.precision.compare(tmp_path / "t.json", tmp_path / "b.json")
    assert "241,485 entries" in repr(comparison)
    assert comparison.origin is None
    assert "fail" not in set(comparison.frame["verdict"])


def fault(name):
    return shared("faults") / name


def test_mindspores_bfloat16_matmul_is_sound():
    comparison = anb.precision.compare(fault("ms-bf16-npy/target"), fault("ms-bf16-npy/bench"))
    assert (comparison.origin, set(comparison.frame["dtype"])) == (None, {"bfloat16"})


def test_the_steps_before_the_one_that_is_cut_off_are_compared():
    comparison = anb.precision.compare(fault("cut-off-step/target"), fault("cut-off-step/bench"))
    assert (comparison.origin, set(comparison.frame["step"])) == (None, {0, 1})
    assert "step 2, rank 0 was left out" in comparison.notes[0]


@pytest.mark.parametrize(
    ("name", "columns", "rows"),
    [
        ("debug", ["entry", "max", "mean"], [["x.0.debug", 1, 0.5]]),
        ("bin-e5m2", ["dtype", "max"], [["float8_e5m2", 0.5]]),
        ("bin-e4m3", ["dtype", "max"], [["float8_e4m3fn", 1]]),
        ("adump", ["step", "rank"], [[0, 0], [1, 0]]),
    ],
)
def test_other_kinds_of_dump(name, columns, rows):
    frame = anb.precision.load(fault("kernel-dumps") / name).frame
    assert frame[columns].to_numpy().tolist() == rows


def test_torchs_own_float4_and_subclass_files():
    packed, subclass = (
        read_tensor(TensorFile(fault("pt-files"), name)) for name in ("fp4.pt", "m-subclass.pt")
    )
    assert packed.shape == (2, 3, 8)
    assert packed[0, 1].astype(float).tolist() == [2, 0, 3, 0, 4, 0, 6, 0]
    assert (subclass.shape, subclass.ravel().tolist()) == ((2, 3, 4), list(range(24)))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_a_config_that_msprobe_cannot_decode(encoding):
    (error,) = anb.precision.check_config(fault(f"config-encoding/config-{encoding}.json")).errors
    assert "not plain UTF-8" in error


def test_a_zipped_dump():
    comparison = anb.precision.compare(fault("archives/prec.zip"), fault("archives/prec.zip"))
    assert (comparison.origin, comparison.frame["entry"].nunique()) == (None, 159)

"""Dumps that msprobe wrote, with its own tables, and dumps from real runs."""

import csv
import json
import re

import pytest

import ascend_nb as anb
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

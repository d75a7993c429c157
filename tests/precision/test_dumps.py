import gc
import json
import shutil

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ascend_nb as anb
from ascend_nb.precision.api import holds_a_dump
from tests.precision.runs import X, chain, compared, edit, sample_pair, write

CALLS = chain([("Torch.tanh", np.tanh), ("Torch.sin", np.sin)])
CSV = """Op Type,Op Name,Task ID,Stream ID,Timestamp,Input/Output,Slot,\
Data Size,Data Type,Format,Shape,Max Value,Min Value,NaN Count
Add,net_Add-op0,1,1,10,input,0,8,float16,ND,"(2,2)",3,-1,0,
Add,net_Add-op0,1,1,11,output,0,8,float16,ND,"(2,2)",6,-2,1,
Add,net_Add-op0,2,1,12,input,0,8,float16,ND,"(2,2)",6,-2,1,
"""


def test_every_level_of_folder_opens(tmp_path, dump):
    for place in ("step2/rank0", "step2/rank1", "step10/rank0", "step10/rank1"):
        write(tmp_path / "run" / place, CALLS)
    for path, places in {
        "": [[2, 0], [2, 1], [10, 0], [10, 1]],
        "step10": [[10, 0], [10, 1]],
        "step2/rank1": [[2, 1]],
        "step2/rank1/dump.json": [[2, 1]],
    }.items():
        frame = anb.precision.load(tmp_path / "run" / path).frame
        assert frame[["step", "rank"]].drop_duplicates().to_numpy().tolist() == places
        assert holds_a_dump(tmp_path / "run" / path)
    (dump / "libc.so.1.2.3").touch()
    assert not holds_a_dump(dump)
    assert not holds_a_dump(tmp_path / "absent")
    with pytest.raises(anb.AscendError, match="holds no precision dump"):
        anb.precision.load(dump)
    comparison = anb.precision.compare(tmp_path / "run", tmp_path / "run")
    with pytest.raises(anb.AscendError, match="Name the step and the rank"):
        comparison.msprobe_table(step=2)
    assert len(comparison.msprobe_table(2, 1)) == 4


def test_processes_pair_whatever_their_numbers(tmp_path):
    runs = [write(tmp_path / pid / f"step0/proc{pid}", CALLS).parents[1] for pid in ("17", "4242")]
    assert set(anb.precision.compare(*runs).frame["verdict"]) == {"pass"}


def test_ranks_with_no_number_in_common_pair_in_order(tmp_path):
    for run, first in (("t", 0), ("b", 8)):
        for at in range(2):
            write(tmp_path / run / f"step0/rank{first + at}", [("Torch.abs", [X + at], X + at)])
    comparison = anb.precision.compare(tmp_path / "t", tmp_path / "b")
    assert (comparison.origin, comparison.frame["rank"].tolist()) == (None, [0, 0, 1, 1])


def test_a_dump_with_sorted_keys_gets_a_note(tmp_path):
    file = write(tmp_path / "run", [("Torch.abs", [X], X)]) / "dump.json"
    assert "reordered" not in str(anb.precision.load(file).notes)
    file.write_text(json.dumps(json.loads(file.read_text()), sort_keys=True))
    assert "reordered" in str(anb.precision.load(file).notes)


def test_a_missing_rank_is_refused_and_a_missing_step_is_marked(tmp_path):
    for place in ("step0/rank0", "step0/rank1", "step1/rank0", "step1/rank1"):
        write(tmp_path / "b" / place, CALLS)
    shutil.copytree(tmp_path / "b/step0", tmp_path / "t/step0")
    comparison = anb.precision.compare(tmp_path / "t", tmp_path / "b")
    assert set(comparison.frame.query("step == 1")["verdict"]) == {"unmatched"}
    assert "The target has nothing for (step 1, rank 0), (step 1, rank 1)." in comparison.notes
    shutil.rmtree(tmp_path / "t/step0/rank1")
    with pytest.raises(anb.AscendError, match=r"Target \(step 0\): rank 1 is missing"):
        anb.precision.compare(tmp_path / "t", tmp_path / "b")


def test_runs_that_cannot_be_compared(tmp_path):
    plain = write(tmp_path / "plain", CALLS)
    with pytest.raises(anb.AscendError, match="a tensor dump and the bench a statistics dump"):
        anb.precision.compare(write(tmp_path / "tensor", CALLS, "tensor"), plain)
    with pytest.raises(anb.AscendError, match="no call in common"):
        anb.precision.compare(write(tmp_path / "other", [("Torch.cos", [X], X)]), plain)
    with pytest.raises(anb.AscendError, match="several runs"):
        anb.precision.compare(tmp_path, plain)


def test_cut_off_json(tmp_path):
    run = write(tmp_path / "run", CALLS)
    (run / "stack.json").write_text('{"0": [[')
    assert "stack.json is cut off" in anb.precision.load(run).notes[-1]
    (run / "dump.json").write_text((run / "dump.json").read_text()[:500])
    with pytest.raises(anb.AscendError, match=r"dump\.json is cut off or damaged: .* at line \d+"):
        anb.precision.load(run)


_WORDS = st.sampled_from(
    [
        "input_args",
        "output",
        "type",
        "dtype",
        "shape",
        "value",
        "Max",
        "Min",
        "Norm",
        "md5",
        "data_name",
        "torch.float16",
    ]
)
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | _WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_WORDS, inner, max_size=5),
    max_leaves=8,
)


@given(key=_WORDS, value=_JSON)
def test_any_damage_to_a_record_is_refused_or_compared(tmp_path_factory, key, value):
    folder = tmp_path_factory.mktemp("damaged")
    runs = write(folder / "t", CALLS), write(folder / "b", CALLS)
    edit(runs[0], lambda data: data["Torch.sin.0.forward"]["output"][0].update({key: value}))
    for pair in (runs, runs[::-1]):
        try:
            comparison = anb.precision.compare(*pair)
        except anb.AscendError:
            continue
        assert comparison.frame["verdict"].tolist()[:3] == ["pass"] * 3
        assert len(comparison.msprobe_table()) >= 4


def test_undefined_is_neither_pass_nor_fail(tmp_path):
    nan = np.where(X > 1, np.nan, X)
    target = [
        ("Torch.a", [X], nan),
        ("Torch.b", [X], nan),
        ("Torch.c", [X], X),
        ("Torch.d", [X], X[0, 0]),
    ]
    bench = [("Torch.a", [X], nan), ("Torch.b", [X], X), ("Torch.c", [X], nan), ("Torch.d", [X], X)]
    for mode in ("statistics", "tensor"):
        frame = compared(tmp_path / mode, target, bench, mode).frame.query("role == 'output'")
        assert frame["verdict"].tolist() == ["undefined", "fail", "fail", "fail"]
        assert "shape" in frame["note"].iloc[-1]


def test_msprobes_verdicts_and_spellings(tmp_path):
    table = compared(
        tmp_path, [("Tensor.mul", [X, 2.0], X * 2)], [("Tensor.mul", [X, 1.0], X)]
    ).msprobe_table()
    assert table["NPU Name"][2] == "Tensor.mul.0.forward.output.0"
    assert table["NormRelativeErr"].tolist() == [0, "100.0%", "100.0%"]
    assert table["Result"].tolist() == ["pass", "error", "pass"]


def test_old_stacks_and_parents_give_the_users_line(tmp_path):
    run = write(tmp_path / "run", [("Torch.exp", [X], X * np.float32("inf"), "backward")])
    frames = [
        f"File {file}, line 7, in f, \n y = g(x)"
        for file in ("/v/site-packages/torch/a.py", "/v/site-packages/lib/b.py", "/me/c.py")
    ]
    (run / "stack.json").write_text(json.dumps({"Torch.exp.0.forward": frames}))
    (run / "construct.json").write_text(
        json.dumps({"Torch.exp.0.forward": ["Cell.net.act.Exp.forward.0", 0]})
    )
    found = anb.precision.load(run).first_overflow()
    assert (found.source, found.module) == ("/me/c.py:7, in f\n    y = g(x)", "net.act")


@pytest.mark.parametrize(
    "text",
    [CSV, "\ufeffA title\n\n" + CSV.upper().replace("NET_ADD-OP", "net_Add-op").replace(",", ";")],
)
def test_statistic_csv(tmp_path, text):
    file = tmp_path / "rank_3/net/0/5/statistic.csv"
    file.parent.mkdir(parents=True)
    file.write_text(text, encoding="utf-8")
    dump = anb.precision.load(tmp_path)
    assert dump.frame["entry"].tolist() == ["net_Add-op0", "net_Add-op0", "net_Add-op0.1"]
    assert dump.frame[["step", "rank", "shape", "max"]].iloc[1].tolist() == [5, 3, "2,2", 6]
    assert dump.frame["state"].tolist() == ["finite", "source", "spread"]
    file.write_text(text[:-12], encoding="utf-8")
    with pytest.raises(anb.AscendError, match=r"line \d: The line is cut off"):
        anb.precision.load(file)


def test_statistic_csv_as_a_table_library_saves_it(tmp_path):
    (file := tmp_path / "statistic.csv").write_text(
        "Max Value;Shape;Data Type;Slot;IO;Op Name;Op Type\n6;(2);float16;1.0;input;add;Add\n"
    )
    frame = anb.precision.load(file).frame
    assert frame[["op", "slot", "max"]].iloc[0].tolist() == ["Kernel.Add", "input.1", 6]


@pytest.mark.parametrize(
    ("separator", "text", "number"),
    [(";", "1,234", 1.234), ("\t", "-0,5", -0.5), ("\t", "1,234", 0)],
)
def test_decimal_commas_in_statistic_csv(tmp_path, separator, text, number):
    table = f"Op Type|Op Name|IO|Slot|Data Type|Shape|Max Value\nAdd|a|input|0|float16|(2,3)|{text}"
    (file := tmp_path / "statistic.csv").write_text(table.replace("|", separator))
    if number:
        assert anb.precision.load(file).frame[["shape", "max"]].iloc[0].tolist() == ["2,3", number]
    else:
        with pytest.raises(anb.AscendError, match="line 2: The max value '1,234'"):
            anb.precision.load(file)


def test_exports_keep_text_as_text_and_infinity_as_infinity(tmp_path):
    comparison = compared(tmp_path, [("=cmd", [X], X * np.float32("inf"))], [("=cmd", [X], X)])
    for name, read, entry in (("a.csv", pd.read_csv, "'=cmd"), ("a.xlsx", pd.read_excel, "=cmd")):
        comparison.export(tmp_path / name)
        saved = read(tmp_path / name)
        assert saved["entry"][0] == f"{entry}.0.forward"
        assert saved["error"].astype(float).tolist() == [0, np.inf]
    with pytest.raises(anb.AscendError, match=r"\.csv or \.xlsx"):
        comparison.export(tmp_path / "a.txt")


def test_results_say_what_they_are():
    comparison = sample_pair()
    for result in (comparison, comparison.target, comparison.origin):
        assert comparison.origin.name in repr(result)
        assert "blocks.1.fc2" in result._repr_html_()


@pytest.mark.parametrize("side", ["t", "b"])
@pytest.mark.parametrize("kept_bytes", [0, 500, None])
def test_the_whole_steps_of_a_crashed_run_are_compared(tmp_path, side, kept_bytes):
    for run, factor in (("t", 2), ("b", 1)):
        for step, rank in np.ndindex(3, 2):
            calls = [("Torch.abs", [X], X * (factor if step else 1))]
            write(tmp_path / run / f"step{step}/rank{rank}", calls)
    file = tmp_path / side / "step2/rank1/dump.json"
    if kept_bytes is None:
        shutil.rmtree(file.parent)
    else:
        file.write_bytes(file.read_bytes()[:kept_bytes])
        assert "step 2, rank 1 was left out" in anb.precision.load(tmp_path / side).notes[-1]
    comparison = anb.precision.compare(tmp_path / "t", tmp_path / "b")
    assert (comparison.origin.step, set(comparison.frame["step"])) == (1, {0, 1})
    assert "(step 2): " in comparison.notes[-1]
    assert comparison.notes[-1].endswith("That step was not compared.")


def test_a_whole_step_is_not_compared_in_place_of_one_that_is_cut_off(tmp_path):
    for place in ("t/step0/rank0", "b/step1/rank0", "t/step1/rank0"):
        folder = write(tmp_path / place, CALLS)
    (folder / "dump.json").write_text('{"data": {')
    with pytest.raises(anb.AscendError, match=r"step 1\): a file cannot be read\. .* is cut off"):
        anb.precision.compare(tmp_path / "t", tmp_path / "b")


@pytest.mark.parametrize(
    "layout",
    ["rank_3/20250101/step_{}", "rank3/step{}/net", "step{}/rank3/2025/0", "rank_3/a/0/{}"],
)
def test_kernels_keep_their_steps_in_every_layout(tmp_path, layout):
    for step in (2, 10):
        (folder := tmp_path / layout.format(step)).mkdir(parents=True)
        np.save(folder / "Add.a.0.0.1700000000000001.output.0.ND.FLOAT.npy", X)
    for path, places in ((tmp_path, [[2, 3], [10, 3]]), (folder, [[10, 3]])):
        assert anb.precision.load(path).frame[["step", "rank"]].to_numpy().tolist() == places


def test_variables_saved_at_the_level_debug(tmp_path):
    def saved(name, errors):
        def record(error):
            statistics = {"Max": 1 + error, "Min": 0.0, "Mean": 0.5, "Norm": 1.0}
            return {"type": "torch.Tensor", "dtype": "torch.float16", "shape": [4], **statistics}

        x, y, z = map(record, errors)
        data = {"x.0.debug": x, "y.0.debug": [y, {"type": "int", "value": 3}]}
        data |= {"z.0.debug": {"output": [z]}, "z_grad.0.debug": None}
        (folder := tmp_path / name / "step0/rank0").mkdir(parents=True)
        (folder / "debug.json").write_text(json.dumps({"level": "debug", "data": data}))
        return tmp_path / name

    bench = anb.precision.load(saved("b", [0, 0, 0]))
    assert bench.frame["entry"].str[0].tolist() == list("xyyzz")
    assert bench.frame["max"].tolist()[:4] == [1, 1, 3, 1]
    assert anb.precision.compare(saved("grown", [0.002, 0.01, 0.05]), bench).origin is None
    origin = anb.precision.compare(saved("wrong", [0.002, 0.5, 0.5]), bench).origin
    assert origin.name == "y.0.debug"
    assert origin.reason.endswith("The dump does not record its inputs.")


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_an_archive_opens_as_its_folder_does(tmp_path, kind):
    write(tmp_path / "runs/t/step1/rank0", chain([("Torch.tanh", np.sin)]), "tensor")
    saved = write(tmp_path / "runs/b/step1/rank0", CALLS[:1], "tensor") / "dump_tensor_data"
    (saved / "Torch.tanh.0.forward.input.0.pt").unlink()
    both = shutil.make_archive(tmp_path / "both", kind, tmp_path / "runs")
    target = shutil.make_archive(tmp_path / "target", kind, tmp_path / "runs/t")
    assert holds_a_dump(target)
    assert holds_a_dump(f"{both}/b")
    assert not holds_a_dump(f"{both}/absent")
    comparison = anb.precision.compare(target, f"{both}/b")
    gc.collect()
    assert (comparison.origin.step, comparison.origin.name) == (1, "Torch.tanh.0.forward")
    assert np.array_equal(comparison.target.tensor("Torch.tanh.0.forward.output.0"), np.sin(X))
    assert f"Cannot read {both}/b/step1/rank0/dump_tensor_data/" in comparison.notes[-1]


def test_both_exports_tell_nan_from_what_was_not_recorded(tmp_path):
    calls = [[("Torch.a", [np.arange(3)], made)] for made in (X * np.float32("nan"), X)]
    comparison = compared(tmp_path, *calls)
    swapped = anb.precision.compare(comparison.bench, comparison.target)
    for result, column in ((comparison, "mean"), (swapped, "bench_mean"), (swapped.bench, "mean")):
        result.export(tmp_path / "a.csv")
        result.export(tmp_path / "a.xlsx")
        assert pd.read_csv(tmp_path / "a.csv", na_filter=False)[column].tolist() == ["", "NaN"]
        header, *rows = openpyxl.load_workbook(tmp_path / "a.xlsx").active.values
        assert [row[header.index(column)] for row in rows] == [None, "NaN"]


def test_no_export_replaces_a_file_of_either_run(tmp_path):
    files = [tmp_path / "ours.csv", tmp_path / "theirs.csv"]
    for file in files:
        file.write_text(CSV)
    (link := tmp_path / "link.xlsx").symlink_to(files[1])
    comparison = anb.precision.compare(*files)
    for result in (comparison, comparison.target):
        for file in (*files, link):
            with pytest.raises(anb.AscendError, match="file of a dump"):
                result.export(file)
        result.export(tmp_path / "beside.csv")
    assert [file.read_text() for file in files] == [CSV, CSV]

"""Rules of msprobe's table that no reference case reaches. The verdicts are those of 26.2.0."""

import json
import math

import pytest

import ascend_nb as anb


def tensor(norm=2.0):
    statistics = {"Max": 1.0, "Min": -1.0, "Mean": 0.0, "Norm": norm}
    return {"type": "torch.Tensor", "dtype": "torch.float16", "shape": [4], **statistics}


def compared(folder, target, bench, name="Torch.add.0.forward"):
    for side, entry in (("t", target), ("b", bench)):
        (folder / side).mkdir()
        (folder / side / "dump.json").write_text(json.dumps({"data": {name: entry}}))
    return anb.precision.compare(folder / "t", folder / "b")


@pytest.mark.parametrize(
    ("key", "kind", "field", "values", "dtype", "result", "verdict"),
    [
        ("alpha", "int", "value", (1, 2), "<class 'int'>", "error", "fail"),
        ("dst", "int", "value", (1, 2), "int", "pass", "fail"),
        (
            "device",
            "torch.device",
            "value",
            ("npu:0", "cpu"),
            "<class 'str'>",
            "error",
            "undefined",
        ),
        ("group", "torch.ProcessGroup", "group_ranks", ([0], [1]), None, "pass", "fail"),
    ],
)
def test_arguments_that_differ(tmp_path, key, kind, field, values, dtype, result, verdict):
    entries = [{"input_kwargs": {key: {"type": kind, field: value}}} for value in values]
    comparison = compared(tmp_path, *entries)
    (row,) = comparison.msprobe_table().to_dict("records")
    assert (row["NPU Dtype"], str(row["NPU max"])) == (dtype or kind, str(values[0]))
    assert row["Result"] == result
    assert comparison.frame["verdict"].tolist() == [verdict]


@pytest.mark.parametrize("norms", [(math.inf, 2.0), (2.0, math.inf), (2.0, 0.0)])
def test_an_infinite_error_of_the_norm_is_an_error(tmp_path, norms):
    entries = [{"input_args": [tensor()], "output": [tensor(norm)]} for norm in norms]
    assert compared(tmp_path, *entries).msprobe_table()["Result"].tolist() == ["pass", "error"]


def test_a_transfer_in_a_batch_is_its_tensor(tmp_path):
    transfer = {"class_type": "torch.distributed.P2POp", "op": "isend", "peer": 1}
    entry = {"input_args": [[transfer | {"tensor": tensor()}]]}
    table = compared(
        tmp_path, entry, entry, "Distributed.batch_isend_irecv.0.forward"
    ).msprobe_table()
    assert table["NPU Name"].tolist() == ["Distributed.batch_isend_irecv.0.forward.input.0.0"]
    assert table["NPU l2norm"].tolist() == [2.0]

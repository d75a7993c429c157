import io
import pickle
import struct
import zipfile

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ascend_nb as anb
from ascend_nb.precision import pictures
from ascend_nb.precision.comparing.difference import measure
from ascend_nb.precision.readers.tensors import CHUNK, read_tensor
from ascend_nb.precision.trace import TensorFile
from ascend_nb.samples.precision_writer import pickled, write_pt
from tests.precision.runs import X, chain, edit, write

CALLS = chain([("Torch.tanh", np.tanh), ("Torch.sin", np.sin)])
NAME = "Torch.tanh.0.forward.output.0"
PLAIN = pickled("float32", X.shape, (16, 1))


def archive(pickle_bytes, data=None):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as file:
        file.writestr("t/data.pkl", pickle_bytes)
        file.writestr("t/data/0", X.tobytes() if data is None else data)
    return buffer.getvalue()


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def read(folder, name, data):
    (folder / name).write_bytes(data)
    return read_tensor(TensorFile(folder, name))


def field(number, value):
    def varint(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def coded_file(code, shape, data):
    """One output, whose type is given by its number."""
    header = field(3, field(1, code) + field(3, field(1, bytes(shape))) + field(6, len(data)))
    return struct.pack("<Q", len(header)) + header + data


def kernel_file(given, made):
    """A float32 input, whose shape is packed, and a bfloat16 output, whose shape is not."""
    output = (
        field(1, 27) + field(3, b"".join(field(1, n) for n in made.shape)) + field(6, made.nbytes)
    )
    source = field(1, 1) + field(3, field(1, bytes(given.shape))) + field(5, given.nbytes)
    header = field(1, b"2.0") + field(2, 2**40) + field(3, output) + field(4, source)
    return struct.pack("<Q", len(header)) + header + given.tobytes() + made.tobytes()


@pytest.mark.parametrize("dtype", ["float16", ml_dtypes.bfloat16, "float32", "int64", "bool"])
def test_pt_and_npy_files(tmp_path, dtype):
    array = (X * 3).astype(dtype)
    write_pt(tmp_path / "a.pt", array)
    for found in (read_tensor(TensorFile(tmp_path, "a.pt")), read(tmp_path, "a.npy", npy(array))):
        assert (found.dtype, found.shape, found.tobytes()) == (
            array.dtype,
            array.shape,
            array.tobytes(),
        )


def test_views_parameters_and_untyped_storage(tmp_path):
    view = read(tmp_path, "a.pt", archive(pickled("float32", (15, 8), (1, 16), offset=1)))
    assert np.array_equal(view, X.T[1:])
    hooks = b"ccollections\nOrderedDict\n)R"
    parameter = b"ctorch._utils\n_rebuild_parameter\n" + PLAIN[2:-1] + b"\x88" + hooks + b"\x87R."
    assert np.array_equal(read(tmp_path, "a.pt", archive(parameter)), X)
    untyped = PLAIN.replace(b"_v2", b"_v3").replace(
        b"torch\nFloatStorage", b"torch.storage\nUntypedStorage"
    )
    small = X.astype(ml_dtypes.float8_e4m3fn)
    data = archive(untyped[:-3] + b"ctorch\nfloat8_e4m3fn\ntR.", small.tobytes())
    assert np.array_equal(read(tmp_path, "a.pt", data).astype(float), small.astype(float))


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.pt", archive(b"cos\nmkdir\nX\x03\0\0\0ran\x85R."), "asks for os.mkdir"),
        ("a.pt", archive(pickle.dumps({"a": 1}, 2)), "more than a plain tensor"),
        ("a.pt", pickle.dumps([1]), "not a zip"),
        ("a.pt", archive(pickled("float32", (9, 16), (16, 1))), "needs more data"),
        ("a.pt", archive(pickled("float32", (8, 16), (-16, 1))), "are not valid"),
        ("a.pt", archive(pickled("float32", (2**15, 2**15), (0, 0))), "far larger"),
        ("a.npy", npy(np.array([{}], object)), "Python objects"),
        ("a.npy", npy(X)[:-8], "Cannot read"),
    ],
    ids=range(8),
)
def test_anything_but_a_tensor_is_refused(tmp_path, monkeypatch, name, data, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(anb.AscendError, match=message):
        read(tmp_path, name, data)
    assert not (tmp_path / "ran").exists()


@given(
    at=st.integers(0, 127),
    byte=st.integers(0, 255),
    kind=st.sampled_from(["pt", "zip", "npy", "bin"]),
)
def test_a_damaged_byte_gives_an_array_or_a_refusal(tmp_path_factory, at, byte, kind):
    whole = {"pt": PLAIN, "zip": archive(PLAIN), "npy": npy(X), "bin": kernel_file(X, X)}[kind]
    data = whole[:at] + bytes([byte]) + whole[at + 1 :]
    folder = tmp_path_factory.getbasetemp()
    name = "damaged.pt" if kind == "zip" else f"damaged.{kind}"
    (folder / name).write_bytes(archive(data) if kind == "pt" else data)
    try:
        found = read_tensor(TensorFile(folder, name, "input.0" if kind == "bin" else None))
    except anb.AscendError:
        return
    assert found.size <= 2**26


@pytest.mark.parametrize(
    "name", [f"{NAME}.pt", "../dump.json", "/absent/a.pt", "..\\a.pt", "a\0.pt"]
)
def test_a_bad_file_or_name_spoils_only_its_row(tmp_path, name):
    runs = [write(tmp_path / side, CALLS, "tensor") for side in "tb"]
    (runs[0] / "dump_tensor_data" / f"{NAME}.pt").write_bytes(b"junk")
    edit(runs[0], lambda data: data["Torch.tanh.0.forward"]["output"][0].update(data_name=name))
    comparison = anb.precision.compare(*runs)
    assert comparison.frame["verdict"].tolist() == ["pass", "undefined", "pass", "pass"]
    assert ("outside its folder" in comparison.frame["note"][1]) == (name[0] in "./")
    assert comparison.msprobe_table()["Cosine"].tolist() == [1, "unsupported", 1, 1]


def test_kernel_tensors(tmp_path):
    for side, factor in (("t", 3), ("b", 2)):
        folder = tmp_path / side / "step0/rank0/20260101/0/net/1/0"
        folder.mkdir(parents=True)
        made = (X * factor).astype(ml_dtypes.bfloat16)
        (folder / "Mul.net_Mul.9.1.1700000000000001").write_bytes(kernel_file(X, made))
        (folder / "Add.net_Add.10.1.1700000000000002.bin").write_bytes(b"cut")
        np.save(folder / "Exp.net_Exp.11.1.1700000000000003.input.0.ND.npy", X)
    comparison = anb.precision.compare(tmp_path / "t", tmp_path / "b")
    assert comparison.origin.name == "net_Mul"
    assert comparison.frame["verdict"].tolist() == ["pass", "fail", "undefined", "pass"]
    assert np.array_equal(comparison.bench.tensor("net_Mul.output.0"), made)
    with pytest.raises(anb.AscendError, match=r"Did you mean net_Mul\.input\.0"):
        comparison.bench.tensor("net_Mul.inputs.0")


def test_a_tensor_of_several_chunks():
    bench = np.random.default_rng(0).normal(size=(CHUNK // 100, 250))
    target = bench.copy()
    target[-1, -1] += 7
    assert measure(target, bench).error == pytest.approx(7 / np.linalg.norm(bench))
    target[0, 0] = np.nan
    cells = pictures.magnitudes([target, bench]).cells
    assert (cells[0, 0], cells[-1, -1], np.count_nonzero(cells)) == (np.inf, pytest.approx(7), 2)
    assert pictures.histogram([target, bench]).left_out == [1, 0]


def text(word):
    return b"X" + struct.pack("<I", len(word)) + word.encode()


ARGUMENTS = PLAIN[PLAIN.index(b"(") : -2]
SUBCLASS = b"ctorch._tensor\n_rebuild_from_type_v2\n(ctorch._utils\n_rebuild_tensor_v2\ncme\nSub\n"
ATTRIBUTES = pickle.dumps({"parallel": True, "scale": [0.5, None], "box": np.float32(1)}, 2)[2:-1]
HOOKS = b"\x88ccollections\nOrderedDict\n)R"


@pytest.mark.parametrize("state", [b"N", ATTRIBUTES, b"cos\nmkdir\n" + text("ran") + b"\x85R"])
@pytest.mark.parametrize(
    "start",
    [
        SUBCLASS + ARGUMENTS,
        b"ctorch._utils\n_rebuild_parameter_with_state\n(" + PLAIN[2:-1] + HOOKS,
        b"ctorch._utils\n_rebuild_parameter_with_state\n(" + SUBCLASS + ARGUMENTS + b"NtR" + HOOKS,
    ],
    ids=["subclass", "parameter", "both"],
)
def test_subclasses_and_attributes_are_read_and_never_run(tmp_path, monkeypatch, start, state):
    monkeypatch.chdir(tmp_path)
    assert np.array_equal(read(tmp_path, "a.pt", archive(start + state + b"tR.")), X)
    assert not (tmp_path / "ran").exists()


def test_a_subclass_that_is_not_made_from_a_tensor_is_refused(tmp_path):
    start = SUBCLASS.replace(b"torch._utils\n_rebuild_tensor_v2", b"os\nmkdir")
    with pytest.raises(anb.AscendError, match=r"asks for os\.mkdir"):
        read(tmp_path, "a.pt", archive(start + ARGUMENTS + b"NtR."))


def test_a_float4_tensor_has_two_elements_in_each_byte(tmp_path):
    untyped = pickled("float32", (2, 2), (1, 2)).replace(b"_v2", b"_v3")
    untyped = untyped.replace(b"torch\nFloatStorage", b"torch.storage\nUntypedStorage")
    data = archive(untyped[:-3] + b"ctorch\nfloat4_e2m1fn_x2\ntR.", b"\x21\x43\x65\xf7")
    assert read(tmp_path, "a.pt", data).astype(float).tolist() == [[0.5, 1, 3, 4], [1.5, 2, 6, -6]]


@pytest.mark.parametrize(
    ("code", "dtype", "data", "values"),
    [
        (28, "int4", b"\xf7\x08", [7, -1, -8]),
        (33, "hifloat8", b"\x08\x11\x98\x6e\x01\xef", [1, 2.25, -0.5, 2**15, 2**-22, -np.inf]),
        (34, "float8_e5m2", b"\x38\x7b", [0.5, 57344]),
        (35, "float8_e4m3fn", b"\x38\xfe", [1, -448]),
        (36, "float8_e8m0", b"\x7f\x82", [1, 8]),
        (39, "float4_e2m1", b"\xf1\x03", [0.5, -6, 1.5]),
        (40, "float4_e1m2", b"\xf1\x03", [0.25, -1.75, 0.75]),
    ],
)
def test_narrow_types_in_a_kernels_file(tmp_path, code, dtype, data, values):
    (tmp_path / "Cast.c.1.2.1700000000000001").write_bytes(coded_file(code, [len(values)], data))
    dump = anb.precision.load(tmp_path)
    assert dump.tensor("c.output.0").astype(float).tolist() == values
    assert dump.frame[["dtype", "max"]].iloc[0].tolist() == [dtype, max(values)]
    assert dump.frame["headroom"].notna()[0] == ("float" in dtype)


def test_a_type_that_cannot_be_read_is_named(tmp_path):
    (tmp_path / "Cast.c.1.2.1700000000000001").write_bytes(coded_file(37, [4], b"abc"))
    assert "not supported (float6_e3m2)" in anb.precision.load(tmp_path).notes[-1]


@pytest.mark.parametrize("factor", [1, 2])
@pytest.mark.parametrize(
    ("tags", "dtype"),
    [
        ("DefaultFormat.bfloat16", ml_dtypes.bfloat16),
        ("ND.BF16", ml_dtypes.bfloat16),
        ("ND.DT_BF16", ml_dtypes.bfloat16),
        ("DefaultFormat.Float16", np.float16),
    ],
)
def test_the_type_in_a_files_name_is_the_one_that_rounded(tmp_path, tags, dtype, factor):
    narrow = X.astype(dtype).astype(np.float32)
    product = (factor * narrow @ narrow.T).astype(dtype).astype(np.float32)
    for side, end, arrays in (("t", tags, (narrow, product)), ("b", "ND.FLOAT", (X, X @ X.T))):
        (tmp_path / side).mkdir()
        for role, array in zip(("input", "output"), arrays, strict=True):
            np.save(tmp_path / side / f"MatMul.m.0.0.1700000000000001.{role}.0.{end}.npy", array)
    comparison = anb.precision.compare(tmp_path / "t", tmp_path / "b")
    assert (comparison.origin is None) == (factor == 1)


def test_no_file_of_a_kernel_is_left_out_in_silence(tmp_path):
    np.save(tmp_path / f"{'7' * 32}.npy", X)
    (tmp_path / "mapping.csv").write_text(
        f"{'7' * 32}.npy,Add.long.0.0.1700000000000001.output.0.ND.FLOAT.npy\n"
    )
    (tmp_path / "Sub.raw.0.0.1700000000000002.input.0.ND.BF16").write_bytes(b"\0\0")
    dump = anb.precision.load(tmp_path)
    assert np.array_equal(dump.tensor("long.output.0"), X)
    assert dump.frame[["dtype", "state"]].iloc[1].tolist() == ["bfloat16", "unknown"]
    assert "raw bytes do not tell their shape" in dump.notes[-1]

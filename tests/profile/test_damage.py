"""Any file of any format, cut or overwritten anywhere, gives a profile or an AscendError."""

import gzip
import shutil
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ascend_nb as anb
from tests.conversions import as_database, as_hwts, as_sampled, as_v6, write_texts
from tests.dumps import KERNELS, exported, write


def gzipped(file):
    (packed := file.with_suffix(".csv.gz")).write_bytes(gzip.compress(file.read_bytes()))
    return packed


FORMATS = {
    "910B": lambda dump: dump,
    "310P": as_hwts,
    "950": as_v6,
    "samples": lambda dump: as_sampled(dump)[0],
    "csv": exported,
    "xlsx": lambda dump: exported(dump, "op_summary.xlsx"),
    "database": as_database,
    "zip": lambda dump: dump.parent / shutil.make_archive(dump, "zip", dump),
    "tar": lambda dump: dump.parent / shutil.make_archive(dump, "tar", dump),
    "msprof op": lambda dump: write_texts(dump.parent) / "OPPROF_1",
    "simulator": lambda dump: write_texts(dump.parent) / "OPPROF_2",
    "csv.gz": lambda dump: gzipped(exported(dump)),
    "mindspore": lambda dump: write_texts(dump.parent) / "mindspore",
}
PATCHES = st.binary(max_size=16) | st.sampled_from(
    [b'"', b"\n", b",", b"\0", b"\xff" * 9, b"9e999"]
)


@pytest.fixture(scope="module", params=FORMATS)
def whole(request, tmp_path_factory):
    path = FORMATS[request.param](write(tmp_path_factory.mktemp("whole") / "PROF", KERNELS, 2))
    assert not anb.load(path).tasks.empty
    return path


@settings(max_examples=40)
@given(st.randoms(use_true_random=True), PATCHES, st.booleans())
def test_damage(whole, random, patch, is_cut):
    files = [f for f in (whole, *whole.rglob("*")) if f.is_file() and f.suffix != ".done"]
    file = random.choice(sorted(files))
    data = file.read_bytes()
    at = random.randint(0, len(data))
    file.write_bytes(data[:at] + patch + (b"" if is_cut else data[at + len(patch) :]))
    tracemalloc.start()
    try:
        profile = anb.load(whole)
        assert len(profile.tasks) <= 10
        assert len(profile.op_summary()) <= 10
        assert profile.notes
    except anb.AscendError:
        pass
    finally:
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        file.write_bytes(data)
    assert peak < 50 * 2**20

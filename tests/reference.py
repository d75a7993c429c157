"""Reference results and real dumps, read in place from the folder beside the checkout."""

import csv
import json
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"
START, WAIT = "Task Start Time(us)", "Task Wait Time(us)"


def shared(relative):
    if not SHARED.is_dir():
        pytest.skip("the reference folder ../shared is absent")
    return SHARED / relative


def facts(relative):
    return json.loads(shared(relative).read_text(encoding="utf-8"))


def json_lines(relative):
    return [json.loads(line) for line in shared(relative).read_text(encoding="utf-8").splitlines()]


def export(name):
    return shared("profile/real/exports") / name


def dump_cases(wanted):
    """The names of the reference dumps that a test wants, for parametrising it."""
    if not SHARED.is_dir():
        return ["absent"]
    with (SHARED / "profile/reference/index.csv").open(encoding="utf-8") as file:
        return [row["case"] for row in csv.DictReader(file) if wanted(row)]


def unpack_dump(case, folder):
    """A reference dump's raw folder with no export near it, and the expected table or None."""
    expected = None
    with tarfile.open(shared(f"profile/reference/dumps/{case}.tar.gz")) as archive:
        for member in archive:
            if member.name.endswith("expected/op_summary.shipped.csv"):
                expected = read_summary(archive.extractfile(member))
            elif "PROF_" in member.name and not member.name.endswith((".csv", ".db")):
                archive.extract(member, folder, filter="data")
    (dump,) = folder.rglob("PROF_*")
    return dump, expected


def expected_file(case, name):
    with tarfile.open(shared(f"profile/reference/dumps/{case}.tar.gz")) as archive:
        (member,) = (each for each in archive if each.name.endswith(f"expected/{name}"))
        return archive.extractfile(member).read()


def read_summary(file):
    table = pd.read_csv(file, dtype={START: str}, keep_default_na=False, na_values=["N/A"])
    return table.assign(**{START: table[START].str.strip()})


def assert_same_summary(actual, expected):
    assert list(actual.columns) == list(expected.columns)
    assert len(actual) == len(expected)
    for header in expected:
        if pd.api.types.is_numeric_dtype(actual[header]):
            np.testing.assert_allclose(
                actual[header].to_numpy(float, na_value=np.nan),
                expected[header].to_numpy(float),
                rtol=5e-15,  # the native writer prints 15 digits
                atol=0.5 if header == WAIT else 0,
                err_msg=header,
            )
        else:
            texts = (
                [None if pd.isna(cell) else str(cell) for cell in t[header]]
                for t in (actual, expected)
            )
            assert next(texts) == next(texts), header


def real_profiles():
    """Every real profile with tasks, as paths in the reference folder, for parametrising a test."""
    if not SHARED.is_dir():
        return ["absent"]
    patterns = ["profile/real/*/*", "step/real/*/*_ascend_pt", "step/real/raw-*", "step/real/*_pt"]
    found = (path for pattern in patterns for path in sorted(SHARED.glob(pattern)))
    without_tasks = {"empty-sliced-op-summary", "rank_1_ascend_pt", "rank_3_ascend_pt"}
    return [str(path.relative_to(SHARED)) for path in found if path.name not in without_tasks]

import io

import numpy as np
import pandas as pd
import pytest

import ascend_nb as anb
from tests.reference import assert_same_summary, dump_cases, expected_file, unpack_dump

CASES = dump_cases(lambda row: row["mode"] == "task-based")
SAMPLED = dump_cases(lambda row: row["mode"] == "sample-based")


@pytest.mark.parametrize("case", CASES)
def test_raw_dump_gives_msprofs_table(case, tmp_path):
    dump, expected = unpack_dump(case, tmp_path)
    profile = anb.load(dump)
    if expected is None:
        assert profile.op_summary().empty
        assert profile.tasks.empty
        assert "--ai-core=on" in " ".join(profile.notes)
        return
    assert_same_summary(profile.op_summary(), expected)
    assert not any(word in " ".join(profile.notes) for word in ("truncated", "damaged", "Left out"))
    # Wherever msprof prints more than a zero, the truth is that number before rounding.
    for header in expected.filter(regex="^(?![A-Z]|memory_bound)"):
        printed = expected[header].to_numpy(float)
        truth = profile.tasks[header.partition("(")[0]].to_numpy()
        if "icache_miss" in header:  # with no fetches, the Python engine prints misses a cycle
            fetches = header.replace("icache_miss_rate", "r34" if "p15" in case else "r54")
            printed = printed * (profile.evaluate(fetches).frame["value"].to_numpy() > 0)
        truth = truth[printed > 0]
        slack = 0.0151 if "time" in header else 0.00051  # the Python engine rounds core times early
        np.testing.assert_allclose(
            truth, printed[printed > 0], rtol=1e-5, atol=slack, err_msg=header
        )


@pytest.mark.parametrize("case", SAMPLED)
def test_sample_mode_gives_msprofs_tables(case, tmp_path):
    dump, expected = unpack_dump(case, tmp_path)
    profile = anb.load(dump)
    assert_same_summary(profile.op_summary(), expected)
    cores = 0
    for side, table in (("aic", "ai_core_utilization"), ("aiv", "ai_vector_core_utilization")):
        theirs = pd.read_csv(io.BytesIO(expected_file(case, f"{table}.shipped.csv")))
        assert_same_summary(profile.core_summary(side), theirs)
        cores += len(theirs) - 1
    assert len(profile.evaluate("SUM(task_cyc)", by="core_id").frame) == cores

import numpy as np
import pytest

import ascend_nb as anb
from tests.reference import assert_same_summary, dump_cases, unpack_dump

CASES = dump_cases(lambda row: row["platform"] in ("5", "7") and row["mode"] == "task-based")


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
    for header in expected.columns[21:].drop("memory_bound", errors="ignore"):
        printed = expected[header].to_numpy(float)
        truth = profile.tasks[header.partition("(")[0]].to_numpy()
        if header == "icache_miss_rate":  # with no fetches, the Python engine prints misses a cycle
            printed = printed * (profile.evaluate("r54").frame["value"].to_numpy() > 0)
        truth = truth[printed > 0]
        slack = 0.0151 if "time" in header else 0.00051  # the Python engine rounds core times early
        np.testing.assert_allclose(
            truth, printed[printed > 0], rtol=1e-5, atol=slack, err_msg=header
        )

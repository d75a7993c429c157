import numpy as np
import pytest

import ascend_nb as anb
from ascend_nb.profile import library
from tests.reference import export, shared


def assert_unchanged_formulas_give_the_built_in_values(profile):
    entries = [each for each in library.metrics(profile._scope) if "line" in each]
    assert len(entries) > 20
    for entry in entries:
        inserted, built_in = (
            profile.evaluate(text).frame.iloc[:, -1].to_numpy(float, na_value=np.nan)
            for text in (entry["line"], entry["word"])
        )
        np.testing.assert_allclose(inserted, built_in, rtol=1e-6, err_msg=entry["line"])


def test_on_a_raw_dump(profile):
    assert_unchanged_formulas_give_the_built_in_values(profile)


@pytest.mark.parametrize(
    "name", ["opprof-gemv", "pt-both-exports", "pt-db-level1", "vllm-inflated-cycles-excerpt"]
)
def test_on_every_other_format(name):
    assert_unchanged_formulas_give_the_built_in_values(anb.load(export(name)))


@pytest.mark.parametrize("is_real", [False, True])
def test_the_cubes_busy_cycles_come_from_the_counters_that_hold_them(profile, is_real):
    profile = anb.load(shared("profile/real/raw/910b-spmm-l2")) if is_real else profile
    text = "a = SUM(cube_busy_cycles)\nb = SUM(aic_r416 + aic_r417)"
    a, b = profile.evaluate(text, where="on_cube").frame.iloc[0]
    assert a == b > 0


def test_a_name_that_one_side_lacks_says_so(profile):
    assert "Only the cube side has r303" in " ".join(profile.evaluate("SUM(r303)").notes)


@pytest.mark.parametrize("blocks", [None, 8])
@pytest.mark.parametrize("name", ["pt-db-level1", "vllm-inflated-cycles-excerpt"])
def test_looking_at_a_sample_first_changes_no_line(monkeypatch, name, blocks):
    scope = anb.load(export(name), blocks=blocks)._scope
    expected = library.metrics(scope)
    monkeypatch.setattr(library, "_MANY_TASKS", 0)
    monkeypatch.setattr(library, "_SAMPLE", 2)
    assert library.metrics(scope) == expected

import shutil

import pytest

import ascend_nb as anb
from tests.reference import shared

FIVE_STEPS = "step/real/five-steps_ascend_pt"


def notes_of_a_cut(folder, names, share):
    for name in names:
        shutil.copyfile(shared(FIVE_STEPS) / "ASCEND_PROFILER_OUTPUT" / name, folder / name)
    lines = (table := folder / "kernel_details.csv").read_text().splitlines(keepends=True)
    table.write_text("".join(lines[: round(share * len(lines))]))
    return " ".join(anb.load(folder).steps().notes)


def test_a_short_last_step_is_noted(tmp_path):
    assert "last step has far fewer" in notes_of_a_cut(tmp_path, ["kernel_details.csv"], 0.9)


def test_the_profilers_totals_show_a_cut_within_the_first_step(tmp_path):
    notes = notes_of_a_cut(tmp_path, ["kernel_details.csv", "step_trace_time.csv"], 0.1)
    assert "probably cut off" in notes


@pytest.mark.parametrize("run", [FIVE_STEPS, "step/real/cnn-db-level1/rank0_ascend_pt"])
def test_a_whole_table_has_no_such_note(run):
    assert "cut off" not in " ".join(anb.load(shared(run)).steps().notes)

import json

import pandas as pd
import pytest

import ascend_nb as anb
from ascend_nb import cli
from tests.analysis.exports import task, written
from tests.analysis.jobs import write_run, write_tasks
from tests.reference import shared

SLOWER = {"compute": {"matmul": 345}, "communication": {"talk": 290}, "idle": {"gap": 190}}
ALEXNET = ["cnn-text-level0", "cnn-text-level1", "cnn-db-level0", "cnn-db-level1"]


@pytest.fixture
def base(tmp_path):
    return write_run(tmp_path / "base")


@pytest.fixture(scope="module")
def alexnet():
    return [anb.load(shared(f"step/real/{run}/rank0_ascend_pt")) for run in ALEXNET]


def failed(verdict):
    return verdict.frame["part"][verdict.frame["regressed"]].tolist()


@pytest.mark.parametrize("part", SLOWER)
def test_a_change_in_any_part_is_found_and_fails_the_check(tmp_path, base, part):
    run = anb.load(write_run(tmp_path / "run", 3, group=7, **SLOWER[part]))
    table = run.changes(base)
    assert table["part"][0] == part
    assert table["delta_us"].tolist() == pytest.approx([90, 0, 0, 0])
    assert "1 ms here and 910 µs in the baseline: +90 µs" in run.compare(base).notes[0]
    verdict = anb.check(run, base)
    assert (verdict.ok, bool(verdict), failed(verdict)) == (False, False, ["step", part])
    assert verdict.causes["what"].tolist() == [table["what"][0]]
    assert "noise between runs is unknown" in repr(verdict)
    assert anb.check(base, run).ok
    assert anb.check(run, base, tolerance=0.95).ok


def test_compare_takes_a_kind(tmp_path, base):
    run = anb.load(write_run(tmp_path / "run", talk=290))
    assert run.compare(base, kind="communication")["delta_us"].tolist() == [180]
    with pytest.raises(anb.AscendError, match="kind is"):
        run.compare(base, kind="idle")


def test_kernels_that_overlap_still_add_up(tmp_path):
    apart, together = (
        write_tasks(tmp_path / str(start), [(0, "A", 0, 100, 1), (0, "B", start, 100, 1)])
        for start in (100, 40)
    )
    table = anb.load(together).changes(apart)
    assert table["delta_us"].tolist() == [-60, 0, 0]
    assert "overlap" in table["what"][0]


def test_noise_comes_from_repeated_steps(tmp_path):
    before = write_run(tmp_path / "before", 4, talk=[150, 250, 150, 250])
    run = anb.load(write_run(tmp_path / "run", 4, 310, talk=[180, 280, 180, 280]))
    table = run.changes(before).set_index("part")[:2]
    assert table["within_noise"].to_dict() == {"communication": True, "compute": False}
    assert table["noise_us"]["communication"] == pytest.approx(3 * (2 * 10_000 / 3 / 4) ** 0.5)


def test_a_run_with_no_step_marks(tmp_path, base):
    run = anb.load(write_run(tmp_path / "run", 5, talk=290, marked=False))
    assert run.changes(base)["delta_us"].sum() == pytest.approx(90)
    assert "counts as 5 steps" in repr(run.changes(base))
    assert failed(anb.check(run, base)) == ["step", "communication"]
    assert anb.check(base, run).ok
    assert "2.5 times as often" in repr(run.changes(write_run(tmp_path / "two", marked=False)))
    other = write_tasks(tmp_path / "other", [("N/A", "Conv", 0, 100, 1)])
    with pytest.raises(anb.AscendError, match="Only one run marks its steps"):
        anb.load(other).changes(base)


def test_the_spread_and_the_floor_allow_a_slower_part(tmp_path):
    runs = [write_run(tmp_path / str(us), talk=us) for us in (170, 200, 230)]
    assert anb.check(write_run(tmp_path / "noisy", talk=290), runs).ok
    assert not anb.check(write_run(tmp_path / "slow", talk=320), runs).ok
    small, doubled = (write_run(tmp_path / f"gap{us}", gap=us) for us in (2, 4))
    assert anb.check(doubled, small).ok


def test_the_commands(tmp_path, base, capsys):
    file, slow = str(tmp_path / "baseline.json"), str(write_run(tmp_path / "slow", gap=190))
    assert cli.main(["baseline", str(base), str(write_run(tmp_path / "b", 3)), "-o", file]) == 0
    assert cli.main(["check", str(base), "--baseline", file]) == 0
    assert capsys.readouterr().out.startswith("PASS")
    assert cli.main(["check", slow, "--baseline", file, "--json"]) == 3
    answer = json.loads(capsys.readouterr().out)
    assert (answer["ok"], answer["causes"][0]["delta_us"]) == (False, 90)
    assert cli.main(["check", slow, "--baseline", str(base), "--tolerance", "1"]) == 0
    assert cli.main(["check", slow, "--baseline", file, "--tolerance", "-1"]) == 1
    assert cli.main(["baseline", slow, "-o", str(tmp_path / "baseline.txt")]) == 1


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text.replace('"format": 1', '"format": 2'), "has format 2"),
        (lambda text: text[:90], "not valid JSON"),
        (lambda _: "[]", "not a baseline file"),
        (lambda text: text.replace('"runs"', '"walks"'), "lacks 'runs'"),
        (lambda text: text.replace('"compute_us": 610.0', '"compute_us": NaN'), "damaged"),
        (lambda text: text.replace('"chip": {}', '"chip": {"names": "910B1"}'), "damaged"),
    ],
)
def test_a_bad_baseline_file_never_passes(tmp_path, base, edit, message):
    anb.save_baseline(base, file := tmp_path / "baseline.json")
    file.write_text(edit(file.read_text()))
    with pytest.raises(anb.AscendError, match=message):
        anb.check(base, file)


def test_another_workload_or_chip_never_passes(tmp_path, base):
    smaller = write_run(tmp_path / "smaller", matmul=100, shape=32)
    with pytest.raises(anb.AscendError, match="another workload"):
        anb.check(smaller, base)
    with pytest.raises(anb.AscendError, match="does not fit the other runs"):
        anb.check(base, [base, smaller])
    with pytest.raises(anb.AscendError, match="at least one run"):
        anb.check(base, [])
    anb.save_baseline(anb.load(base, chip="910B1"), file := tmp_path / "baseline.json")
    with pytest.raises(anb.AscendError, match="another chip"):
        anb.check(anb.load(base, chip="910B3"), file)


def test_a_baseline_of_many_kernels_stays_small(tmp_path):
    rows = [task("Add", 10 + at, f"{at},8", name=f"add{at}") for at in range(1000)]
    run = written(tmp_path / "kernel_details.csv", *rows)
    anb.save_baseline(run, file := tmp_path / "baseline.json")
    verdict = anb.check(run, file)
    assert file.stat().st_size < 40_000
    assert verdict.ok
    assert verdict.changes["delta_us"].abs().max() < 0.01


def test_real_runs_at_different_levels_add_up(alexnet):
    for run in alexnet[1:]:
        table = run.changes(alexnet[0])
        change = run.steps()["span_us"].mean() - alexnet[0].steps()["span_us"].mean()
        assert table["delta_us"].sum() == pytest.approx(change)
        assert set(table["status"][table["part"] != "idle"].dropna()) == {"both"}
        assert "Peak memory is 1.16 GiB" in table.notes[1]


def test_host_data_splits_a_change_by_module_and_line():
    run, before = (anb.load(anb.sample("job") / f"rank{rank}_ascend_pt") for rank in (2, 0))
    change = run.steps()["span_us"].mean() - before.steps()["span_us"].mean()
    for key in ("module", "source"):
        table = run.changes(before, by=key)
        assert table["delta_us"].sum() == pytest.approx(change)
        assert table[key].nunique() > 2
    grown = table[table["delta_us"] > 0].iloc[0]
    assert grown["part"] == "idle"
    assert grown["cause"] != "unknown"


def test_real_reruns_pass_against_the_others(alexnet, tmp_path):
    for run in alexnet:
        anb.save_baseline([own for own in alexnet if own is not run], tmp_path / "others.json")
        assert anb.check(run, tmp_path / "others.json").ok


@pytest.mark.parametrize(
    ("part", "name"), [("compute", "MatMul"), ("communication", "hcom_"), ("idle", "MatMul")]
)
def test_nine_percent_of_the_real_llm_step_fails(tmp_path, part, name):
    rank = shared("step/real/llm-4rank/rank_0_ascend_pt")
    table = pd.read_csv(rank / "ASCEND_PROFILER_OUTPUT/kernel_details.csv")
    at, added = table.index[table["Type"].str.startswith(name)][0], 0.09 * 810_022
    table.loc[at, "Duration(us)"] += added * (part != "idle")
    table.loc[at + 1 :, "Start Time(us)"] += added
    table.drop(columns="Wait Time(us)").to_csv(tmp_path / "kernel_details.csv", index=False)
    assert failed(anb.check(tmp_path, rank)) == ["step", part]


def paused(folder, steps, pause, last=4, *, marked=True):
    """A step is four matmuls of 250 µs, and a pause after it. The last step has ``last``."""
    rows = [
        (step if marked else "N/A", "MatMul", 1000 + step * (1000 + pause) + at * 250, 250, 64)
        for step in range(steps)
        for at in range(last if step == steps - 1 else 4)
    ]
    return write_tasks(folder / f"{steps}-{pause}-{last}", rows)


def test_the_number_of_steps_does_not_decide_the_check(tmp_path):
    two, five, nine = (paused(tmp_path, steps, 600) for steps in (2, 5, 9))
    assert anb.check(nine, two).frame["delta_us"].tolist() == pytest.approx([0] * 4)
    assert anb.check(paused(tmp_path, 8, 600, marked=False), two).ok
    assert not anb.check(paused(tmp_path, 8, 900, marked=False), two).ok
    anb.save_baseline([nine, five], file := tmp_path / "baseline.json")
    assert anb.check(two, file).frame["noise_us"].tolist() == pytest.approx([0] * 4, abs=0.01)
    assert failed(anb.check(paused(tmp_path, 2, 900), file)) == ["step", "idle"]
    assert "between steps is not judged" in repr(anb.check(paused(tmp_path, 1, 900), file))


def test_unmarked_captures_of_different_lengths_are_not_judged(tmp_path):
    four = write_run(tmp_path / "four", 4, marked=False)
    slow = write_run(tmp_path / "three", 3, matmul=390, marked=False)
    for run, baseline in ((slow, four), (four, slow), (four, [four, slow])):
        with pytest.raises(anb.AscendError, match="times as often"):
            anb.check(run, baseline)


def test_a_capture_that_was_cut_off_is_not_judged(tmp_path):
    whole, cut = paused(tmp_path, 3, 10), paused(tmp_path, 3, 10, last=2)
    for run, baseline in ((cut, whole), (whole, cut)):
        with pytest.raises(anb.AscendError, match="cut off"):
            anb.check(run, baseline)
    assert "cut off" in repr(anb.load(cut).changes(whole))
    assert anb.check(cut, cut).ok

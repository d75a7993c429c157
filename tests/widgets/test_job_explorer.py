import ascend_nb as anb
from ascend_nb import report
from tests.analysis.jobs import write_job, write_run, write_tasks
from tests.widgets.user import act, column, page, text


def test_a_jobs_folder_opens_on_its_late_rank(tmp_path, shell):
    write_job(tmp_path, 4, idle={2: 300})
    explorer = shell.run_line_magic("ascend", f"{tmp_path} --chip 910B3")
    assert isinstance(explorer, anb.widgets.JobExplorer)
    assert column(explorer, "Verdict") == ["late (host)", "typical", "typical", "typical"]
    assert column(explorer, "Came last") == ["Rank 2"] * 4
    for title in ("Verdict", "Collective"):
        act(explorer, title, within="th")
    act(explorer, "Rank 1")
    assert (explorer.selection, explorer.explorer.chip) == (1, "Ascend910B3")
    assert "rank1_ascend_pt" in text(explorer.explorer)
    act(explorer, "Rank 2", within="[aria-label=Waits]")
    assert "rank2_ascend_pt" in explorer.snapshot().data
    explorer.selection = 9
    assert "no rank 9" in str(explorer.error)
    act(explorer, "Close this rank")
    assert (explorer.explorer, explorer.error) == (None, None)


def test_one_run_beside_a_capture_with_no_tasks_is_no_job(tmp_path):
    write_job(tmp_path, 1)
    (tmp_path / "launcher_ascend_pt/FRAMEWORK").mkdir(parents=True)
    (tmp_path / "launcher_ascend_pt/profiler_info.json").write_text("{}")
    assert isinstance(anb.explore(tmp_path), anb.widgets.ProfileExplorer)


def test_each_bar_of_the_waterfall_leads_to_its_rows(tmp_path):
    before = anb.load(write_run(tmp_path / "before", 4, talk=[150, 250] * 2))
    run = anb.load(write_run(tmp_path / "run", 4, talk=[180, 280] * 2, gap=190))
    explorer = anb.widgets.ProfileExplorer(run, baseline=before)
    bars = [bar.get_text(" ", strip=True) for bar in page(explorer).select(".anb-waterfall > a")]
    assert bars[2:] == ["Communication +30 µs within noise", "Idle +90 µs", "This run 1.03 ms"]
    assert column(explorer, "Change") == ["+90 µs"]
    act(explorer, "Communication", within=".anb-waterfall")
    assert column(explorer, "Noise") == ["within noise"]
    act(explorer, "Compute", within=".anb-waterfall")
    act(explorer, "Match kernels by", "Name")
    assert sorted(column(explorer, "Kernel")) == ["Add_0", "MatMul_0"]
    html = report.html(run, before)
    assert html.index('href="#change-idle"') < html.index('id="change-idle"')
    assert html.index(">Compare</h2>") < html.index(">Findings</h2>")


def test_a_longer_gap_between_steps_is_not_noise(tmp_path):
    """The last step has no such gap, which must not count as a spread."""
    before, run = (
        write_tasks(tmp_path / str(gap), [(n, "Add", n * (100 + gap), 100, 8) for n in range(3)])
        for gap in (30, 90)
    )
    explorer = anb.widgets.ProfileExplorer(run, baseline=before)
    (bar,) = page(explorer).select("[data-key=part-idle]")
    assert bar.get_text(" ", strip=True) == "Idle +40 µs"
    assert column(explorer, "Noise") == ["above noise"]


def test_runs_with_no_common_step_still_show_their_kernels(tmp_path):
    other = write_tasks(tmp_path / "other", [("N/A", "Conv", 0, 100, 1)])
    explorer = anb.widgets.ProfileExplorer(write_run(tmp_path / "run"), baseline=other)
    assert "Only one run marks its steps" in text(explorer)
    assert column(explorer, "Status") == ["new", "gone", "new"]

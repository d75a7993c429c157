import shutil

import ascend_nb as anb
from ascend_nb.cli import main
from tests.profile.test_communication import KERNELS, OUTPUT, capture
from tests.profile.test_memory import written
from tests.widgets import user


def tabs(explorer):
    return {tab.get_text() for tab in user.page(explorer).select("[role=tab]")}


def test_a_profile_without_the_data_has_neither_tab(profile):
    assert not tabs(anb.explore(profile)) & {"Communication", "Memory"}


def test_the_samples_collectives_links_and_peak():
    explorer = anb.explore(anb.sample("job") / "rank0_ascend_pt")
    user.act(explorer, "Communication", within="[role=tablist]")
    said = user.text(explorer)
    assert all(words in said for words in ("15 collectives took", "To 3", "GB/s", "waiting took"))
    user.act(explorer, "Rows", "Collective")
    user.act(explorer, "Show as", "List")
    assert all(words in user.text(explorer) for words in ("hcom_allReduce__612_", "To rank"))
    user.act(explorer, "Memory", within="[role=tablist]")
    said = user.text(explorer)
    assert all(words in said for words in ("6.26 GiB", "aten::_to_copy", "HCCL", "Whole process"))
    assert explorer.error is None


def test_what_was_not_recorded_names_the_capture_option(tmp_path):
    explorer = anb.explore(written(tmp_path, samples=None))
    user.act(explorer, "Communication", within="[role=tablist]")
    assert "The links were not recorded. Capture" in user.text(explorer)
    assert "Transfers took" not in user.text(explorer)
    user.act(explorer, "Memory", within="[role=tablist]")
    assert all(words in user.text(explorer) for words in ("profile_memory=True", "HCCL"))
    assert explorer.error is None


def test_the_report_has_both_and_keeps_names_as_text(tmp_path):
    main(["report", str(written(tmp_path)), "-o", str(file := tmp_path / "report.html")])
    page = file.read_text("utf-8")
    assert all(
        words in page for words in ("2 collectives took", "Held at the peak", "&lt;b&gt;mul")
    )


def test_a_damaged_memory_file_leaves_the_rest_of_the_report(tmp_path):
    output = capture(tmp_path, KERNELS) / OUTPUT
    shutil.copy(output / "kernel_details.csv", output / "memory_record.csv")
    main(["report", str(output), "-o", str(file := tmp_path / "report.html")])
    assert "Cannot read memory_record.csv" in file.read_text("utf-8")

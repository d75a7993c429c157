"""The profile's explorers in Chinese: labels are translated, and values and files are not."""

import json
import re

import pytest

import ascend_nb as anb
from ascend_nb.cli import main
from ascend_nb.widgets import FormulaEditor, ProfileExplorer, TimelineViewer
from ascend_nb.widgets.sheet.panes import SheetPane
from tests.widgets.user import act, column, exported, page, text


def test_tabs_and_choices_show_labels_and_send_values(profile, chinese):
    explorer = ProfileExplorer(profile)
    tabs = {tab.text: tab["data-value"] for tab in page(explorer).select("[role=tab]")}
    assert tabs.items() >= {"热点": "Hotspots", "诊断结果": "Findings", "对比": "Compare"}.items()
    assert page(explorer).select_one("option[value='Core type']").text == "核类型"
    act(explorer, "汇总方式", "Type")
    assert "MatMulV3" in column(explorer, "类型")


def test_an_export_has_the_same_columns_and_numbers(profile):
    english = exported(ProfileExplorer(profile))
    anb.set_language("zh")
    chinese = exported(ProfileExplorer(profile), "导出 CSV")
    assert list(chinese) == list(english)
    assert chinese.drop(columns="finding").equals(english.drop(columns="finding"))


def test_an_open_explorer_answers_in_the_new_language(profile):
    explorer = ProfileExplorer(profile)
    anb.set_language("zh")
    act(explorer, "Findings")
    assert "依据与建议" in text(explorer)
    assert not re.search(r"\bthe\b", " ".join(column(explorer, "依据与建议")))


def test_errors_are_chinese(profile, chinese):
    assert "没有可选的 Step 7" in str(ProfileExplorer(profile, step=7).error)
    assert "此时间线中没有" in str(TimelineViewer(profile, selection="Nothing").error)


@pytest.mark.parametrize(("language", "tag"), [("en", "en"), ("zh", "zh-CN")])
def test_the_report_and_the_saved_view_name_their_language(dump, tmp_path, language, tag):
    anb.set_language(language)
    main(["report", str(dump), "-o", str(file := tmp_path / "report.html")])
    assert f'<html lang="{tag}">' in file.read_text("utf-8")
    assert f'lang="{tag}"' in FormulaEditor(dump)._repr_mimebundle_()["text/html"]


def test_a_pane_gets_only_the_translations_of_its_script():
    def sent():
        return dict(json.loads(re.search(r"new Map\((.*)\), LANGUAGE", SheetPane()._esm)[1]))

    assert sent() == {}
    anb.set_language("zh")
    assert sent()["Insert: {line}"] == "插入：{line}"
    assert "Save sheet" not in sent()

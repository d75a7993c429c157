import re

import pytest
from pandas.testing import assert_frame_equal

import ascend_nb as anb
from ascend_nb.locale import tr
from ascend_nb.profile.readers import raw
from ascend_nb.profile.readers.formats import known_tables
from tests.conversions import as_database
from tests.dumps import notes
from tests.english import chinese_in


def test_notes_are_chinese_and_the_tasks_are_the_same(dump):
    english = [anb.load(path).tasks for path in (dump, as_database(dump))]
    anb.set_language("zh")
    from_raw, from_database = anb.load(dump), anb.load(next(dump.parent.rglob("*.db")))
    assert "已从原始性能数据" in notes(from_raw)
    assert "已从数据库" in notes(from_database)
    assert_frame_equal(from_raw.tasks, english[0])
    assert_frame_equal(from_database.tasks, english[1])


@pytest.mark.usefixtures("chinese")
def test_a_missing_file_is_refused_in_chinese(dump):
    for file in dump.glob("device_0/info.json*"):
        file.unlink()
    with pytest.raises(anb.AscendError, match=r"无法读取 PROF_1。缺少 device_0/info\.json。"):
        anb.load(dump)


def test_whether_the_export_has_more_does_not_depend_on_the_language(dump):
    assert not raw.lacks_rows(raw.read(dump))
    (dump / "host" / "data" / "Framework.task_desc_info.0.slice_0").write_bytes(b"x")
    anb.set_language("zh")
    table = raw.read(dump)
    assert "不支持解析 Framework.task_desc_info" in table.notes[-1]
    assert raw.lacks_rows(table)
    anb.set_language("en")
    assert raw.lacks_rows(table)


@pytest.mark.usefixtures("chinese")
@pytest.mark.parametrize("name", known_tables())
def test_every_description_of_a_table_has_chinese(name):
    table = known_tables()[name]
    comments = re.findall("# (.*)", table.formulas)
    for text in (table.capture, *table.meanings.values(), *comments):
        assert chinese_in(tr(text)), text

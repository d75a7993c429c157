"""Prose follows the language. Text, code, columns and paths do not."""

import re

import numpy as np
import pytest

import ascend_nb as anb
from ascend_nb.schedule import from_ascendc, parse, plan, search
from ascend_nb.schedule.api import details
from ascend_nb.widgets import ScheduleVisualizer
from tests.schedule.softmax import BROKEN, TENSORS, WANTED
from tests.widgets.user import control, page, with_trait

ENGLISH = re.compile(r"\b(the|is|of|and|to|for|in|with)\b")
FAULTY = "vcgadd tmp, src, repeat=8\nvcgadd dst+4, tmp, repeat=300"


def _exports():
    schedules = plan("rowsum", (8, 128), valid=(6, 100)), search("rowmax", (8, 64))
    return [(s.path, s.text, s.intrinsics, s.ascendc, s.frame.to_csv()) for s in schedules]


def test_exports_are_the_same_in_both_languages():
    english = _exports()
    anb.set_language("zh")
    assert _exports() == english


@pytest.mark.parametrize(
    "job",
    [
        ("rowsum", "64x128"),
        ("rowmax", "8x200", "f32", "8x197"),
        ("rowsum", "2x16", "i32"),
        ("colmax", "4x72"),
        ("divs", "8x128", "f32", "8x100"),
    ],
)
def test_a_plan_and_its_steps_are_chinese(chinese, job):
    schedule = plan(*job)
    run = schedule.run()
    prose = [schedule.why, schedule.advice, repr(schedule), repr(run)]
    assert not ENGLISH.search(" ".join([*prose, *(step.sentence for step in run.steps)]))


def test_problems_follow_a_change_of_language_and_keep_their_kinds():
    typed = parse(FAULTY, like=plan("rowsum", (8, 64)))
    program = from_ascendc(BROKEN, TENSORS, expected={"z": WANTED})
    english = details(typed).problems
    assert program.problems[0].startswith("Wrong result")
    anb.set_language("zh")
    assert [(p.kind, p.line) for p in details(typed).problems] == [(k, n) for k, _, n in english]
    assert typed.problems[0].startswith("第 2 行")
    assert not ENGLISH.search(" ".join([*typed.problems, *program.problems, program.advice]))


def test_errors_are_chinese(chinese):
    with pytest.raises(anb.AscendError, match=r"^第 2 行.未知的指令 'vcad'.*vcadd"):
        parse("barrier\nvcad dst, src", like=plan("rowsum", (8, 64)))
    with pytest.raises(anb.AscendError, match=r"^第 1 行.不支持调用 'Addd'.*Add"):
        from_ascendc("Addd(x, x, x, 8);", {"x": np.ones(8, "f4")})


def test_the_visualizer_marks_lines_in_chinese(chinese):
    widget = ScheduleVisualizer(plan("rowsum", (8, 64)))
    control(widget, "自己编写").click()
    assert (control(widget, "写法").value, control(widget, "数据").value) == (
        "Instructions",
        "random",
    )
    box = with_trait(widget, "bad_lines")
    box.text = FAULTY
    assert set(box.bad_lines) == {2}
    box.text = "barrier\n\nvcad dst, src"
    assert box.bad_lines == [3]
    shown = page(widget)
    for code in shown.select("pre"):
        code.decompose()
    assert not ENGLISH.search(shown.get_text(" "))

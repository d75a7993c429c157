"""The C++ that the reader follows, what it refuses, and the mistakes that it shows."""

import contextlib
import random
import re

import numpy as np
import pytest

from ascend_nb import AscendError
from ascend_nb.schedule import from_ascendc
from ascend_nb.schedule.api import RawInstruction, RawOperand, replayed
from ascend_nb.widgets import ScheduleVisualizer
from tests.schedule.softmax import BROKEN, SOFTMAX, TENSORS
from tests.widgets.user import control, text, with_trait

X = np.arange(128, dtype="f4")
THREE = {"x": X, "y": X + 1000, "z": np.zeros(128, "f4")}
KERNEL = """\
#include "kernel_operator.h"
#define LANES (256 / sizeof(float))  // of one repeat
using namespace AscendC;
template <typename T>
__aicore__ inline void Compute(int32_t progress) {
    LocalTensor<T> xLocal = inQueueX.DeQue<T>();
    AscendC::LocalTensor<float> y = yBuf.Get<float>();
    auto z = outQueue.template AllocTensor<T>();
    const uint8_t one = 1, eight = 8;
    BinaryRepeatParams strides(one, one, one, eight, eight, eight);
    UnaryRepeatParams plain;
    plain.srcBlkStride = 1;
    for (uint32_t i = 0; i < this->tileLength / LANES; ++i) {
        if (i % 2 == 0 && tiling.adds) {
            Add<T>(z[i * LANES], xLocal[i * LANES], y, LANES, 1, strides);
            continue;
        } else {
            Muls(z[i * LANES], xLocal[i * LANES], (T)-2, LANES, 1, plain);  /* 取反 */
        }
    }
    outQueue.EnQue<T>(z);
    inQueueX.FreeTensor(xLocal);
}
"""


def test_a_compute_function_as_people_write_it():
    tensors = {"inQueueX": X, "y": X, "z": 0 * X}
    for source in (KERNEL, KERNEL.replace("\n", "\r\n"), KERNEL.replace(";", "\uff1b")):
        schedule = from_ascendc(source, tensors, {"tileLength": 128, "adds": True})
        assert schedule.run().tensors["z"].tolist() == [*2 * X[:64], *-2 * X[64:]]
        assert schedule.frame["line"].tolist() == [15, 18]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("-7 / 2 * 10 + -7 % 2", -31),
        ("1 / 2 + 1.0f / 4", 0.25),
        ("~0ULL >> 60", 15),
        ("(uint8_t)300 + 010 + 0x10", 68),
        ("0u - 1 > 5 ? 1 : 2", 1),
        ("half(0.1)", float(np.float16(0.1))),
        ("AscendC::AlignUp(5, 8) + std::min(1, 2) + sizeof(half)", 11),
        ("IsSameType<T, float>::value + 2 * std::is_same_v<T, half> + y(1)", 1002),
        ("y.GetValue(3) + x[8].GetSize()", 1123),
    ],
)
def test_arithmetic_is_that_of_c(expression, value):
    assert from_ascendc(f"Duplicate(z, {expression}, 1);", THREE).run().tensors["z"][0] == value


def test_a_result_read_by_the_scalar_unit_feeds_a_later_call():
    source = "ReduceSum(y, x, z, 128); float all = y.GetValue(0); Muls(z, x, 1 / all, 128);"
    assert np.allclose(from_ascendc(source, THREE).run().tensors["z"], X / X.sum())


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("Gather(z, x, y, 0, 64);", "'Gather' is not supported"),
        ("Addd(z, x, y, 64);", "Did you mean Add"),
        ("z.SetUserTag(4);", "'SetUserTag' is not supported"),
        ("Ceil(z, x, 64);", "Ceil on tensors is not supported"),
        ("switch (1) { default: break; }", "switch statement"),
        ("float *p = nullptr;", "not supported"),
        ("z = x + y;", "whole tensors"),
        ("DataCopy(x, xGm[0], 64);", "no global memory"),
        ("Add(z, x, y, n);", "'n' is unknown"),
        ("Add(z, x, y);", "Add takes (dst, src0, src1, count)"),
        ("Add(z, x, y, 64, 1, {1, 1, 8, 8});", "but got 4 values"),
        ("Add<half>(z, x, y, 64);", "matches none of its tensors"),
        ("Add(z, x[-8], y, 64);", "an index must be a whole number, 0 or more. It is -8."),
        ("Add(z, x, 2, 64);", "src1 of Add must be a tensor. It is 2."),
        ("Add(z, x, y, z);", "count of Add must be a whole number, 0 or more. It is a tensor."),
        ("int k; if (k) {}", "a condition must be a number. It is a variable that has no value"),
        ("int k = 1; k[0];", "must be a tensor or an array. It is 1."),
        ("z = 0;", "the right side must be a tensor. It is 0."),
        ("Add(z, x, y, 64)", "expected ';'"),
        ("Cast(z, x, RoundMode::CAST_NONE, 64);", "CAST_RINT"),
        ("LocalTensor<half> x = queue.DeQue<half>();", "but it is f32"),
        ("int n = 1 / 0;", "divides by zero"),
        ("while (true) {}", "limit"),
        ("for (uint32_t i = 1; i >= 0; i--) Abs(z, x, 64, 255, {1, 1, 0, 0});", "limit"),
        ("Abs(z, x, 1 << 30);", "limit"),
        (f"int n = {'(' * 200}1{')' * 200};", "limit"),
    ],
    ids=lambda each: each[:20],
)
def test_a_refusal_names_its_line(line, words):
    with pytest.raises(AscendError, match=rf"^Line 2: .*{re.escape(words)}"):
        from_ascendc(f"Abs(z, x, 64);  // 绝对值\n{line}\n", THREE)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((";" * 1_000_001, THREE), "limit"),
        (("Abs(z, x, 8);" * 30_000, THREE), "limit"),
        (("// nothing", THREE), "no vector call"),
        ((None, THREE), "as text"),
        (("", {}), "must map each name"),
        (("", {"x": np.zeros(8)}), "astype"),
        (("", THREE, {"n": None}), "must be a number"),
    ],
    ids=range(7),
)
def test_bad_arguments(arguments, words):
    with pytest.raises(AscendError, match=words):
        from_ascendc(*arguments)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (
            "Duplicate(x, 0, 136);",
            "writes past the end of x, which has 512 bytes and would need 544",
        ),
        ("Abs(z, x[4], 64);", "x+16 is misaligned"),
        ("Abs(x[8], x, 64);", "overlap in part"),
        ("Abs(x[64], x, 8, 2, {1, 1, 8, 8});", "a later repeat"),
        ("Add(z, z, x, 64, 2, {1, 1, 1, 0, 0, 8});", "a later repeat"),
        (
            "Abs(z, x, 64, 257, {1, 1, 8, 8});",
            "repeatTime=257: the maximum is 255, so it wraps to 1",
        ),
        ("Abs(z, x, 128, 1, {1, 1, 8, 8});", "only 64 lanes"),
        ("uint64_t m[2] = {0, 255}; Abs(z, x, m, 1, {});", "none of the 64 lanes"),
        ("DataCopy(z, x, 20);", "leaves out the last 4"),
        ("SetMaskCount();", "count mode is left on"),
    ],
)
def test_a_mistake_is_a_problem_at_its_line(line, words):
    first = from_ascendc(f"Abs(z, x, 64);\n{line}", THREE).problems[0]
    assert first.startswith("Line 2: ")
    assert words in first


def test_overlap_that_the_manual_allows():
    source = "Abs(x, x, 128); Add(z, x, z, 64, 2, {1, 1, 1, 0, 8, 0});"
    schedule = from_ascendc(source, THREE)
    assert schedule.problems == []
    assert np.array_equal(schedule.run().tensors["z"][:64], X[:64] + X[64:])
    assert "with no barrier between" in schedule.advice


def test_an_overrun_lands_in_the_next_tensor_whatever_its_dtype():
    schedule = from_ascendc("Duplicate(x, 1.0f, 130);", {"x": X, "b": np.zeros(32, "u1")})
    assert "It reaches 8 elements of b." in schedule.problems[0]
    run = schedule.run()
    assert run.tensors["b"].view("f4").tolist() == [1, 1, 0, 0, 0, 0, 0, 0]
    assert run.steps[2].writes["b"].tolist() == list(range(8))


def test_the_advised_offset_and_stride_remove_the_bank_conflict():
    tensors = {name: np.ones(2048, "f4") for name in "xyz"}
    clash = from_ascendc("Add(z, x, y, 1024);", tensors)
    assert (clash.problems, "Moving y+0 up by 256 bytes avoids it" in clash.advice) == ([], True)
    mended = from_ascendc("Add(z, x, y[64], 1024);", tensors)
    assert (mended.advice, mended.cycles() < clash.cycles()) == ("", True)
    advice = from_ascendc("Abs(z, x, 64, 1, {1, 16, 8, 8});", tensors).advice
    assert re.search("^Line 1: .*8 blocks .* A stride of 17", advice)
    assert from_ascendc("Abs(z, x, 64, 1, {1, 17, 8, 8});", tensors).advice == ""


def test_damaged_texts_are_read_or_refused():
    chance, read = random.Random(0), 0
    tensors = TENSORS | {"y": X, "xLocal": X, "h": X.astype("f2")}
    sources = [re.findall(r"\w+|\s+|.", each) for each in (SOFTMAX, KERNEL)]
    words = [*sources[0], *sources[1], "0", "300", "-1", "1e99", "h", "\0", "\ud800", "[3]"]
    for _ in range(200):
        parts = list(chance.choice(sources))
        for _ in range(chance.randint(1, 2)):
            at, word = chance.randrange(len(parts)), chance.choice(words)
            parts[at] = chance.choice(["0", "3", "300"]) if parts[at].isdigit() else word
        with contextlib.suppress(AscendError):
            schedule = from_ascendc("".join(parts), tensors, {"tileLength": 128, "adds": 1})
            assert len(schedule.run().steps) == len(schedule.frame)
            assert schedule._repr_html_()
            read += 1
    assert read > 10


def test_the_magic_takes_arrays_and_numbers_from_the_notebook(shell):
    shell.run_line_magic("load_ext", "ascend_nb")
    shell.user_ns.update(THREE, n=128, wanted=2 * X + 1000)
    widget = shell.run_cell_magic("ascend_c", "out=z --expect out=wanted", "Add(out, x, y, n);")
    assert list(widget.run.tensors) == ["out", "x", "y"]
    assert "Equals the expected out" in text(widget)
    with pytest.raises(AscendError, match="Line 2: 'm' is unknown"):
        shell.run_cell_magic("ascend_c", "", "Add(z, x, y, m);")


def test_an_edit_is_compared_with_the_first_text():
    widget = ScheduleVisualizer(from_ascendc(SOFTMAX, TENSORS))
    box = with_trait(widget, "bad_lines")
    box.text = "Abs(z, x, 8);\nNothing();"
    assert (box.bad_lines, widget.schedule.text) == ([2], SOFTMAX)
    box.text = BROKEN
    assert "Your edit changes 448 of 512 elements of z (first z[1, 0])" in text(widget)


def test_ascend_c_for_a_planned_job_is_checked_and_scored():
    widget = ScheduleVisualizer()
    control(widget, "Write your own").click()
    box = with_trait(widget, "bad_lines")
    before, control(widget, "Notation").value = box.text, "Ascend C"
    assert "a tie under stage" in widget.schedule.verdict
    box.text = "WholeReduceSum(dst, src, 64, 64, 1, 1, 16);"
    assert widget.schedule.problems[0].startswith("Wrong result: 64 of 64")
    control(widget, "Notation").value = "Instructions"
    assert (box.text, widget.error) == (before, None)


def test_a_replay_has_addresses_and_cycles_but_no_values():
    low, high = RawOperand(0x100, "f16"), RawOperand(0x2000, "f16")
    raws = [
        RawInstruction("vadd", (low, high, high), 2, mask=0xFF, cycles=20),
        RawInstruction("vmuls", (low, low), count=200, note="The mode is inferred."),
        RawInstruction("vnew", cycles=9),
    ]
    schedule = replayed(raws, "core0", "From a log.")
    assert schedule.frame["simulator_cycles"].dropna().tolist() == [20, 9]
    assert schedule.frame["stage_cycles"].isna().tolist() == [False] * 5 + [True]
    assert "no cost for them: vnew" in repr(schedule)
    widget = ScheduleVisualizer(schedule)
    written = [len(step.writes["UB@0x100"]) for step in widget.run.steps if step.repeats]
    assert written == [16, 200]
    assert "values are unknown" in text(widget)
    with pytest.raises(AscendError, match="no values"):
        _ = widget.run.tensors


def _filled(call):
    return f"Duplicate(z, {call}, 128);"


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("int n = this->n / 2;" + _filled("this->n * 10 + n"), 42),
        ("int n = tiling.n; n -= 3;" + _filled("tiling->n * 10 + n"), 41),
        ("this->n = tiling.n / 2;" + _filled("tiling.n * 10 + n"), 42),
        ("void F(int n) { n = 1;" + _filled("this->n * 10 + n") + "}", 41),
        ("void F(const float& n) {" + _filled("1 / n") + "};", 0.25),
        ("template <class U> void F(U n, LocalTensor<U>& z) {" + _filled("1 / n") + "}", 0.25),
        ("template <int K = 3> void F(int n = 9, int m = 2) {" + _filled("K * n * m") + "}", 24),
        ("namespace A { constexpr int K = 3; void F() {" + _filled("K") + "} }", 3),
        ("float n;" + _filled("1 / n"), 0.25),
        ("int k; k = 2.5;" + _filled("k"), 2),
        ("int k = 5; do { ++k; } while (k < 0);" + _filled("k"), 6),
        ("ASSERT(n); if (unlikely(n))" + _filled("abs(-3) / sqrt((float)n)"), 1.5),
        (_filled("std::numeric_limits<half>::lowest()"), -65504),
        (_filled("sizeof(B)"), 2),
        ("int k = 3;" + _filled("(n) + (k) * 2"), 10),
        ("int k = 3;" + _filled("(k < n && n > (k)) + 2 * (n < k || k > -1)"), 3),
        ("int k(3);" + _filled("max(k < n, k > (n)) + 2 * (k < n >> (1))"), 1),
        ("int k = 0; if (++k < n && n > (k))" + _filled("k"), 1),
        ("// Duplicate = fill\nDuplicate<float>(z, n, 128);", 4),
        ("#define K 3\n#define D float\nLocalTensor<D> z;" + _filled("K < n && n > (K)"), 1),
        ("using D = half;" + _filled("n * (T)-1.5f * (D)-n + 2 * (B)-1 + sizeof(T) * 2"), 30),
        (_filled("Ceil(9, n) + ops::CeilDiv<uint32_t>(9, n) + this->AlignUp(9, n)"), 18),
        (_filled("Min(n, 2) + AscendC::Max<float>(n, 1) / 8 + MIN(n, 9)"), 6.5),
        ("x.SetSize(24);" + _filled("x[8].GetSize() + x.GetValue(100) + y.GetSize()"), 244),
        ("if ASCEND_IS_AIC { return; } if ASCEND_IS_AIV {" + _filled("1") + "}", 1),
        ("if (ASCEND_IS_NOT_AIC && g_coreType == AIV)" + _filled("1"), 1),
        ("float n;" + _filled("1 / this->n"), 0.25),
        ("void F() {" + _filled("1 / this->n + 1 / n") + "}\nprivate:\nfloat n = 0;", 0.5),
        ("const int n = 2; GlobalTensor<float> xGm; void F() {" + _filled("n") + "}", 2),
        (
            "int k = 0;\n#if defined(__CCE_AICORE__) && __CCE_AICORE__ == 200\nk = 1;\n"
            "#elif __CCE_AICORE__ == 220\nk = 2;\n#else\nk = 3;\n#endif\n"
            "#ifndef DEBUG\nk *= 10;\n#endif\n#ifdef DEBUG\nk = 0;\n#endif\n" + _filled("k"),
            20,
        ),
    ],
)
def test_names_mean_what_they_do_in_cpp(source, value):
    schedule = from_ascendc(source, THREE, {"n": 4, "B": "bfloat16_t"})
    assert schedule.run().tensors["z"].tolist() == [value] * 128


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("int k;" + _filled("k"), "has no value yet"),
        (_filled("rows.n + columns.n"), "rows.n and columns.n may differ"),
        ("void F(LocalTensor<half>& z) {" + _filled("1") + "}", "takes z as half"),
        ("auto a = x.DeQue<float>(); auto b = x.DeQue<float>();", "while a is not freed"),
    ],
)
def test_a_value_that_cannot_be_known_is_refused(source, words):
    with pytest.raises(AscendError, match=words):
        from_ascendc(source, THREE, {"n": 4})


def test_a_queue_is_first_in_first_out_and_gives_a_freed_tensor_again():
    source = """q.EnQue(x); q.EnQue(y);
    auto first = q.DeQue<float>(); auto second = q.DeQue<float>();
    auto a = z.AllocTensor<float>(); z.FreeTensor(a); auto b = z.AllocTensor<float>();
    Sub(b, first, second, 128);"""
    assert from_ascendc(source, THREE).run().tensors["z"].tolist() == [-1000] * 128


def test_two_arrays_for_one_buffer_are_pointed_out():
    source = "auto x = buffer.Get<float>(); auto y = buffer.Get<float>(); Add(z, x, y, 64);"
    assert "share memory" in from_ascendc(source, THREE).advice


@pytest.mark.parametrize(
    "source",
    [
        "uint8_t k = 16448 / 64;\nAbs(z, x, 64, k, {1, 1, 8, 8});",
        "int k = 257;\nAbs(z, x, 64, 1, {1, 1, static_cast<uint8_t>(k), 8});",
        "UnaryRepeatParams p; p.srcRepStride = (uint8_t)257;\nAbs(z, x, 64, 1, p);",
    ],
)
def test_a_number_that_wraps_on_its_way_to_a_call_is_a_problem(source):
    (problem,) = from_ascendc(source, THREE).problems
    assert re.match(r"Line 2: .*257.* wraps to 1\.", problem)


def test_an_integer_reciprocal_is_pointed_out():
    source = _filled("1 / this->n")
    assert "integer division" in from_ascendc(source, THREE, {"n": 4}).advice
    assert from_ascendc(source, THREE, {"n": 4.0}).advice == ""


def test_the_block_index_is_the_users_to_give(shell):
    source = _filled("AscendC::GetBlockIdx() - 4")
    with pytest.raises(AscendError, match=r"constants=\{'GetBlockIdx': "):
        from_ascendc(source, THREE)
    shell.run_line_magic("load_ext", "ascend_nb")
    shell.user_ns.update(THREE, GetBlockIdx=3)
    assert shell.run_cell_magic("ascend_c", "", source).run.tensors["z"][0] == -1


def test_brackets_around_any_operand_change_nothing():
    chance, names = random.Random(0), {"n": 4, "k": 3, "a[1]": 7, "Min(n, k)": 3, "ns::k": 3}

    def expression(depth):
        if not depth:
            name = chance.choice(list(names))
            return f"({name})", str(names[name])
        sides = zip(expression(depth - 1), expression(chance.randrange(depth)), strict=True)
        form = chance.choice(["{} + {}", "{} - {}", "{} * {}", "{} & {}", "({} * {})", "-{} + {}"])
        return tuple(form.replace("-{", "- {").format(*side) for side in sides)

    cases = [expression(3) for _ in range(100)]
    lines = (f"z.SetValue({at}, {source});" for at, (source, _) in enumerate(cases))
    run = from_ascendc("int a[2] = {0, 7};" + "\n".join(lines), THREE, {"n": 4, "k": 3}).run()
    assert run.tensors["z"][:100].tolist() == [eval(python) for _, python in cases]

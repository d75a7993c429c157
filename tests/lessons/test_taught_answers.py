"""Right answers other than the solutions, as a student would write them after the lesson."""

import pytest

import ascend_nb as anb
from ascend_nb.lessons import Course
from tests.lessons.solutions import FORMULAS, PEAK, answers

COMPUTE = "duration_us * (core_type != 'COMMUNICATION')"
RIGHT = {
    "mean-time": [
        "SUM(duration_us) / COUNT()",
        "type = mean(duration_us)",
        "time [ms] = MEAN(duration_us) / 1000",
        "mean_us \uff1d MEAN\uff08duration_us\uff09",
    ],
    "peak": ["ai_cores * clock_mhz * 1e6 * 16 * 16 * 16 * 2 / 1_000_000_000_000"],
    "ridge": [f"ridge = peak_tflops / hbm_bw_tb_s\n{PEAK}"],
    "tile-bits": [
        "(columns * item_bytes + 31) // 32 * 256 * rows * buffers",
        "b = columns * item_bytes\nbits = 8 * (b + -b % 32) * rows\ntotal = bits * buffers",
    ],
    "compute-share": [
        f"share [%] = 100 * SUM({COMPUTE}) / SUM(duration_us)",
        f"step = SUM({COMPUTE}) / SUM(duration_us)",
        f"c = SUM({COMPUTE}) / SUM_ALL(duration_us)\nc / (SUM(duration_us) / SUM_ALL(duration_us))",
        '1 - SUM(if(contains(core_type, "COMM"), duration_us, 0)) / SUM(duration_us)',
        f"compute_share = SUM({COMPUTE}) / SUM(duration_us)\npercent = 100 * compute_share",
    ],
    "idle-time": [
        "end = start_us + duration_us\nspan = MAX(end) - MIN(start_us)\nspan - SUM(duration_us)"
    ],
    "slack": [
        "MIN(1 - aiv_vec_ratio, 1 - aiv_scalar_ratio, 1 - aiv_mte2_ratio, 1 - aiv_mte3_ratio)"
    ],
    "cube-mean": [
        "MEAN(aic_mac_ratio / (aic_total_cycles > 0))",
        "SUM_ALL(aic_mac_ratio) / SUM_ALL(aic_mac_ratio > 0)",
    ],
    "weighted-mean": [
        "SUM(aic_mac_time) / SUM(aicore_time)",
        "SUM(aic_mac_ratio * aic_total_cycles / SUM_ALL(aic_total_cycles))",
        "weight = aic_total_cycles / SUM(aic_total_cycles)\nSUM(weight * aic_mac_ratio)",
    ],
    "mfu": ["mfu [%] = 100 * 2 * m * k * n / (duration_us * 1e-6) / (peak_tflops * 1e12)"],
    "intensity": ["m * k * n / (m * k + k * n + m * n)"],
    "roof": [
        "ridge = peak_tflops / hbm_bw_tb_s\nif(intensity < ridge, intensity, ridge) * hbm_bw_tb_s"
    ],
    "rank-gap": [
        "SUM(total_us) - SUM(baseline_us)",
        "SUM_ALL(total_us) - SUM_ALL(baseline_us)",
        "a = SUM(total_us)\nb = SUM(baseline_us)\ngap_us = a - b",
        "gap [ms] = (SUM(coalesce(total_us, 0)) - SUM(coalesce(baseline_us, 0))) / 1000",
    ],
    "host-part": ["if(launch_us > previous_end_us, launch_us - previous_end_us, 0)"],
    "exposed": [
        "hidden = max(min(end_us, compute_end_us) - start_us, 0)\nend_us - start_us - hidden"
    ],
    "headroom": ["65_504 / max(max_value, -min_value)"],
}


@pytest.mark.parametrize("name", FORMULAS)
def test_formulas(name):
    for seed, text in enumerate(RIGHT[name]):
        assert (score := Course(seed)[name].check(text)).passed, (text, score)


def test_a_reading_that_the_editor_does_not_share_is_explained():
    exercise = Course()["rank-gap"]
    assert "a line of its own" in exercise.check(RIGHT["rank-gap"][0]).message
    assert "a line of its own" not in exercise.check(RIGHT["rank-gap"][2]).message


@pytest.mark.parametrize("name", FORMULAS)
def test_an_answer_may_be_named_as_any_column(name):
    exercise = Course()[name]
    for column in exercise.data:
        for body in ("SUM(duration_us)", "1", "1e308", "'a'", "COUNT()"):
            assert exercise.check(f"{column} [s] = {body}").points == 0


def test_a_percentage_must_say_that_it_is_one():
    score = Course()["compute-share"].check(f"100 * SUM({COMPUTE}) / SUM(duration_us)")
    assert (score.points, "100 times" in score.message) == (0, True)


def test_answers_read_off_data():
    course = Course(4)
    entry, _ = answers(course["first-overflow"])
    data = course["first-overflow"].data
    for answer in (f"{entry}.output.0", data["entry"][data["entry"] == entry].head(1)):
        assert course["first-overflow"].check(answer)
    assert course["cube-tile"].check("{}\u00d7{}".format(*answers(course["cube-tile"])[0]))
    totals = anb.formula.evaluate(
        "share = SUM(duration_us) / SUM_ALL(duration_us)",
        course["top-three"].data,
        by="type",
        where="core_type != 'COMMUNICATION'",
    ).frame
    assert course["top-three"].check(totals.nlargest(3, "share")["type"])


@pytest.mark.parametrize("seed", range(3))
def test_puzzles(seed):
    course = Course(seed)
    rows = {name: len(course[name].data) for name in ("add", "long", "row-sum")}
    others = {
        "add": f"count {rows['add'] * 64}\nvadd dst, src, src1 // and so on...\nmask all",
        "long": "vabs dst, src, repeat=255\n"
        f"vabs dst+255*256, src+255*256, repeat={2 * rows['long'] - 255}",
        "row-sum": f"count {rows['row-sum'] * 64}\nvcgadd tmp, src\nbarrier\n"
        f"count {rows['row-sum'] * 8}\nvcgadd dst, tmp\nmask all",
        "one-long-row": answers(course["one-long-row"])[0].replace("tmp+2048", "tmp+16384"),
    }
    for name, text in others.items():
        assert (score := course[name].check(text)).passed, (name, score)


def test_a_puzzle_counts_lines_as_its_cell_does():
    course = Course()
    for line in ("vsum dst, src", "vadd dst, src, src1, repeat=99"):
        cell = f'course["add"].check("""\nbarrier\n{line}\n""")'
        message = course["add"].check(cell.split('"""')[1]).message
        assert f"Line {cell.splitlines().index(line) + 1}: " in message
        assert message.endswith(line)

import json
import re

import pytest
import traitlets

import ascend_nb as anb
from ascend_nb import latency
from ascend_nb.widgets import ChipSelector, LatencyExplorer, ScheduleVisualizer
from tests.analysis.exports import loaded
from tests.english import chinese_in
from tests.latency.graphs import additions, op
from tests.latency.test_fit import add
from tests.latency.test_sweep import scaled
from tests.widgets.user import act, column, control, exported, is_stale, page, parts, with_trait

SMALL = latency.elementwise((768, 256))


def body(widget):
    return page(widget).select_one("[role=tabpanel]")


def shown(widget):
    parts = page(widget).select(".anb-upshot:not([role=tabpanel] *), [role=tabpanel]")
    return " ".join(" ".join(part.get_text() for part in parts).split())


def alert(widget):
    return page(widget).select_one("[role=alert]").get_text()


def sliders(widget):
    return with_trait(widget, "sizes").sizes


def steppers(widget):
    return [part for part in parts(widget, nested=True) if isinstance(part, ScheduleVisualizer)]


def test_from_overlap_to_none_to_no_fit():
    widget = LatencyExplorer(SMALL)
    assert widget.timeline.frame.equals(SMALL.simulate().frame)
    assert "Copies overlap compute" in shown(widget)
    widget.tiling = {"tile_rows": 192}
    assert widget.tiling == widget.kernel.tiling == {"tile_rows": 192, "tile_cols": 256}
    assert "No overlap" in shown(widget)
    widget.tiling = {"tile_rows": 250}
    assert (widget.timeline.deadlock, widget.error) == (True, None)
    assert widget.timeline.problems[0] in shown(widget)
    assert 250 in sliders(widget)[0]["choices"]


def test_the_form_keeps_the_last_good_view_until_it_is_mended():
    widget = LatencyExplorer(SMALL)
    before = shown(widget)
    control(widget, "Shape").value = "<b>"
    control(widget, "Dtype").value = "f32"
    assert shown(widget) == before
    assert alert(widget).startswith(
        "A shape must be sizes such as 1536x1024, but this one is '<b>'"
    )
    assert is_stale(widget)
    widget.view = "ops"
    assert ("RSQRT (fall-back)" in shown(widget), widget.error is None) == (True, False)
    assert not is_stale(widget)
    widget.view = "timeline"
    control(widget, "Shape").value = "(32, 64)"
    control(widget, "Op chain").value = "mul → sqrt"
    assert widget.error is None
    assert widget.kernel.name == "elementwise (MUL, SQRT) of 32×64 f32, in tiles of 32×64"
    control(widget, "Kernel").value = "matmul"
    assert [size["name"] for size in sliders(widget)] == list(widget.tiling)
    assert "cube" in set(widget.timeline.frame["source"])
    control(widget, "Matmul cost model").value = "vendor"
    assert "on the smallest operand, not on m·k·n" in shown(widget)


def test_a_slider_cannot_ask_for_a_graph_that_would_hang_the_kernel():
    widget = LatencyExplorer()
    widget.tiling = {"tile_rows": 1, "tile_cols": 32}
    assert "exceed the limit of 100,000" in str(widget.error)
    assert widget.kernel.tiling == {"tile_rows": 64, "tile_cols": 256}


def test_the_chip_selector_links_both_ways():
    widget, selector = LatencyExplorer(SMALL.retile(tile_rows=224)), ChipSelector()
    traitlets.link((selector, "value"), (widget, "chip"))
    assert widget.timeline.deadlock
    selector.value = "310P3"
    assert (widget.timeline.deadlock, control(widget, "Chip").label) == (False, "Ascend310P3")
    control(widget, "Chip").value = "Ascend910B3"
    assert (selector.value, widget.timeline.deadlock) == ("Ascend910B3", True)
    selector.value = None
    assert control(widget, "Chip").label == "vendor's simulator"


def test_a_changed_chip_and_the_other_table():
    widget = LatencyExplorer(SMALL, chip="910B3")
    widget.chip = anb.chips.get("910B3").replace(ub_bytes=2**15)
    assert widget.timeline.deadlock
    control(widget, "Costs").value = "A5"
    assert "cannot be compared" in shown(widget)
    widget.arch = "A9"
    assert "Unknown arch" in str(widget.error)


def test_the_sweep_warns_at_its_advice_and_sets_the_sliders():
    widget = LatencyExplorer(latency.softmax((96, 512)), view="sweep")
    advice = body(widget).select_one("[role=status]").get_text()
    assert "Best: tile_rows=" in advice
    assert "a smaller tile may be faster" in advice
    swept = widget.sweep
    act(widget, str(swept.best["tile_rows"]))
    assert (widget.tiling, widget.sweep) == (swept.best, swept)
    widget.chip = "310P3"
    assert widget.sweep is not swept


def test_a_users_function_gets_sliders_and_a_users_kernel_is_read_afresh():
    swept = latency.sweep(scaled, "910B3", rows=[32, 128, 256])
    widget = LatencyExplorer(swept)
    assert (widget.view, widget.sweep, widget.chip) == ("sweep", swept, "Ascend910B3")
    assert json.dumps(sliders(widget)[0]["choices"]) == "[32, 128, 256]"
    widget.tiling = {"rows": 256}
    assert widget.timeline.deadlock
    widget.kernel = kernel = scaled(128)
    assert "no tile sizes to vary" in shown(widget)
    kernel.load((8, 8))
    widget.kernel = kernel
    control(widget, "Kernel").value = "softmax"
    control(widget, "Kernel").value = "yours"
    assert (widget.kernel, len(widget.timeline.frame)) == (kernel, 13)


def test_a_timeline_opens_as_it_was_simulated():
    timeline = latency.simulate(*additions(30), "A5", "910B3")
    widget = LatencyExplorer(timeline)
    assert widget.timeline.frame.equals(timeline.frame)
    assert widget.viewer.window == (0, timeline.frame["end"].nsmallest(40).max())
    act(widget.viewer, "Show all")
    assert widget.viewer.window is None
    assert "Nothing is computed" in shown(LatencyExplorer(latency.simulate({}, [op("NOP")])))


def test_a_reduction_opens_its_schedule():
    widget = LatencyExplorer(latency.softmax((32, 100), tile_rows=8))
    act(widget, "Schedule of ROWSUM_SINGLE of 8×100 f32")
    (stepper,) = steppers(widget)
    assert (stepper.schedule.op, stepper.schedule.valid) == ("rowsum", (8, 100))
    act(widget, "Schedule of ROWMAX_SINGLE")
    assert stepper.schedule.op == "rowmax"
    control(widget, "Dtype").value = "f64"
    assert steppers(widget) == []
    act(widget, "Schedule of ROWMAX_SINGLE")
    assert "f64" in str(widget.error)


def test_chosen_ops():
    widget = LatencyExplorer(SMALL, ops=["ADD"])
    control(widget, "Add").value = "ROWSUMLINE"
    assert widget.ops == ("ADD", "ROWSUMLINE")
    act(widget, "Schedule of ROWSUMLINE")
    assert steppers(widget)[0].schedule.op == "colsum"
    control(widget, "Ops").value = "maximum, ADDD"
    assert "Did you mean ADD" in shown(widget)
    assert "128 times" in shown(widget)
    control(widget, "Ops").value = ""
    assert ("Name 1 to 12" in str(widget.error), "MAXIMUM" in shown(widget)) == (True, True)
    widget.ops = ["<i>$\\x$"]
    assert "<i>$\\x$ (fall-back)" in shown(widget)
    assert body(widget).select("i:not(.anb-gap)") == []


def test_a_profile_is_fitted_and_extrapolation_is_marked(tmp_path):
    kind = '<Add> "$\\x$'
    profile = loaded(tmp_path, *(add(rows, kind=kind) for rows in (1000, 2000, 8000)))
    widget = LatencyExplorer(profile)
    assert (widget.view, widget.profile, widget.chip) == ("fit", profile, "Ascend910B3")
    act(widget, "<Add>")
    control(widget, "Predict").value = "3000,1000;3000,1000"
    assert "21.00 µs modelled" in shown(widget)
    assert "Extrapolated" not in shown(widget)
    control(widget, "Predict").value = "9000,1000;9000,1000"
    assert "Extrapolated" in shown(widget)
    assert "<Add>" not in widget.snapshot().data
    control(widget, "Profile").value = str(tmp_path / "absent")
    assert (widget.profile, "absent" in str(widget.error)) == (profile, True)
    control(widget, "Profile").value = f' "{tmp_path / "kernel_details.csv"}"'
    assert (widget.error, widget.profile is profile) == (None, False)


def test_a_bad_path_stays_reported_and_marks_only_the_fit():
    widget = LatencyExplorer(SMALL, profile=anb.sample())
    control(widget, "Profile").value = "no/such/run"
    act(widget, column(widget, "Op type")[0], within="tbody")
    assert alert(widget).startswith("Profile, on the Fit tab:")
    assert ("no/such/run" in alert(widget), is_stale(widget)) == (True, True)
    act(widget, "Timeline")
    assert ("no/such/run" in alert(widget), is_stale(widget)) == (True, False)
    assert "out of date" not in alert(widget)


def test_predict_takes_x_and_its_errors_name_the_control(tmp_path):
    widget = LatencyExplorer(loaded(tmp_path, *map(add, (1000, 2000, 8000))))
    act(widget, "Add", within="tbody")
    control(widget, "Predict").value = "3000x1000;3000x1000"
    assert "21.00 µs modelled" in shown(widget)
    control(widget, "Predict").value = "3000x1000;7x9"
    assert alert(widget).startswith("Predict, on the Fit tab:")
    assert alert(widget).endswith("In Python, you can also give output_shapes.")
    assert "21.00 µs" not in shown(widget)
    control(widget, "Predict").value = "large"
    assert "Shapes look like 4096x1024;1024x512, but" in alert(widget)


def test_a_missing_cube_rate_names_the_control():
    widget = LatencyExplorer(latency.matmul((128, 128, 128)))
    control(widget, "Dtype").value = "f64"
    assert "Set the matmul cost model to the smallest operand" in alert(widget)


def test_the_sweep_is_of_the_shape_in_the_form_even_if_its_tiling_is_refused():
    widget = LatencyExplorer(latency.softmax((8, 64), tile_rows=1), view="sweep")
    control(widget, "Shape").value = "20000x64"
    assert "exceed the limit" in alert(widget)
    assert ("softmax of 20000×64" in shown(widget), is_stale(widget)) == (True, False)
    assert exported(widget)["tile_rows"][0] == widget.sweep.best["tile_rows"] > 8
    act(widget, column(widget, "tile_rows")[0], within="tbody")
    assert (widget.error, widget.timeline.total_cycles) == (None, widget.sweep.frame["cycles"][0])


def test_the_sample_and_a_profile_without_shapes(level0):
    widget = LatencyExplorer(SMALL, view="fit")
    act(widget, "Use the synthetic sample")
    assert "from synthetic durations" in shown(widget)
    widget.profile = level0
    assert "records no shapes" in shown(widget)


@pytest.mark.parametrize("view", ["timeline", "sweep", "ops", "fit"])
def test_the_static_form_has_the_chart_the_weaknesses_and_no_controls(view):
    widget = LatencyExplorer(latency.softmax((32, 64)), profile=anb.sample(), view=view)
    saved = widget._repr_mimebundle_()["text/html"].partition("</style>")[2]
    assert all(words in saved for words in ("<svg", "odelled", "A2A3 and A5 cannot be compared"))
    assert "<button" not in saved


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"kernel": "sofmax"}, "Did you mean softmax"),
        ({"kernel": "no/such/run"}, "no/such/run"),
        ({"kernel": scaled}, "give its sweep"),
        ({"tiling": {"rows": 8}}, "It has tile_rows"),
        ({"view": "chart"}, "one of timeline"),
        ({"profile": 3}, "Expected a Profile"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(anb.AscendError, match=words):
        LatencyExplorer(**options)


def test_the_magic(shell, dump):
    def run(line):
        return shell.run_line_magic("ascend_latency", line)

    shell.user_ns |= {"mine": scaled(128), "p": anb.load(dump), "softmax": latency.softmax}
    assert run("").kernel.name.startswith("elementwise")
    assert run("softmax").kernel.name.startswith("softmax")
    widget = run("MatMul 256x512x64 bf16 --tile 64x256x64 --chip 910b3")
    assert widget.kernel.name == "matmul of 256×512×64 bf16, in tiles of 64×256×64"
    assert widget.chip == "Ascend910B3"
    assert run("elementwise f32 64 x 64 --chain add,exp").kernel.name.startswith(
        "elementwise (ADD, EXP) of 64×64 f32"
    )
    assert run("--tile 32x32 64x64").tiling == {"tile_rows": 32, "tile_cols": 32}
    assert run("mine").kernel is shell.user_ns["mine"]
    assert run("p").profile is run("mine --profile p").profile is shell.user_ns["p"]
    assert (run(str(dump)).view, run("--ops add,exp").ops) == ("fit", ("ADD", "EXP"))
    for line, words in {
        "softmax --tile 8x8": "tile of softmax must be tile_rows",
        "softmax --chain EXP": "Only elementwise",
        "mine --tile 8": "built-in kernel",
        "softmax f16 f32": "one dtype",
        "sofmax 64x64": "Did you mean softmax",
    }.items():
        with pytest.raises(anb.AscendError, match=words):
            run(line)


def test_every_tab_is_chinese(chinese):
    widget = anb.widgets.LatencyExplorer(anb.latency.softmax((64, 512)), profile=anb.sample())
    for view in ("timeline", "sweep", "ops", "fit", "accuracy"):
        widget.view = view
        words = re.sub(r"<style.*?</style>|<[^>]*>", "|", widget._static_html(), flags=re.DOTALL)
        assert chinese_in(words)
        assert not re.findall(r"\b[a-z]{2,} [a-z]{2,} [a-z]{2,}\b", words)

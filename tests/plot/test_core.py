from matplotlib.figure import Figure

import ascend_nb as anb


def labels(chip):
    ax = Figure().add_subplot()
    assert anb.plot.core(chip, ax=ax) is ax
    return [text.get_text() for text in ax.texts]


def test_the_diagram_has_every_part_with_the_chips_figures():
    shown = labels("910B3")
    parts = ["Cube", "Vector", "L1", "L0A", "L0B", "L0C", "UB", "L2", "HBM", "MTE1", "MTE2", "MTE3"]
    assert set(parts) <= set(shown)
    assert shown[shown.index("UB") + 1] == "192 KiB"
    changed = labels(anb.chips.get("910B3").replace(ub_bytes=None))
    assert changed[changed.index("UB") + 1] == "unknown"

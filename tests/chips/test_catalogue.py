import pytest

from ascend_nb import AscendError, chips
from ascend_nb.chips.api import identify
from tests.reference import facts, shared


def test_every_figure_is_that_of_the_sources():
    socs = facts("chips/facts/chips.json")["socs"]
    assert set(socs) <= set(chips.table().index)
    for name, given in socs.items():
        chip = chips.get(name, family=given["family"])
        for field in ("cube_ops_per_cycle", "peak_cube_tops") if chip.cube_block_cycles else ():
            # The sources' rate is that of a block in each cycle, which FP32 does not reach.
            assert getattr(chip, field)["fp32"] == pytest.approx(given[field]["fp32"] / 8, rel=1e-3)
            given[field]["fp32"] = getattr(chip, field)["fp32"]
        for field in given.keys() - {
            "in_seed",
            "seed_device_type",
            "conflicts",
            "source_overrides",
        }:
            assert getattr(chip, field) == given[field], (name, field)
        assert chip.source_overrides.keys() == given["source_overrides"].keys()
        claims = (
            [(c["field"], c["used"], c["value"]) for c in own]
            for own in (chip.conflicts, given["conflicts"])
        )
        assert next(claims) == next(claims)


def test_every_known_figure_names_a_source():
    assert "Ascend910B3" in chips.table().index
    for name, family in chips.table()["family"].items():
        figures = chips.get(name, family).figures()
        assert (figures["value"].isna() == figures["source"].isna()).all()


def test_a_disputed_figure_shows_both_values():
    row = chips.get("910B4").figures().set_index("figure").loc["hbm_bytes"]
    assert row["value"] == 32 * 2**30
    assert row["source"].endswith("Ascend910B4.ini")
    assert row["disputed"].startswith("64 GiB in Ascend/mssanitizer")


@pytest.mark.parametrize("spelling", ["910b3", "Ascend910B3", " ASCEND 910B3 ", "ascend_910b3"])
def test_spellings(spelling):
    assert chips.get(spelling).name == "Ascend910B3"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("910B", "Ascend910B3.*write 910B-first-generation"),
        ("Ascend910B", "ambiguous"),
        ("310p", "Ascend310P3"),
        ("Ascnd910B3", "Did you mean"),
        ("", "name"),
    ],
)
def test_a_doubtful_name_lists_candidates(name, words):
    with pytest.raises(AscendError, match=words):
        chips.get(name)


def test_the_first_generation_910b():
    chip = chips.get("Ascend910B", family="910A")
    assert (chip.ai_cores, chip.hbm_bw_tb_s, chip.peak_cube_tops["fp32"]) == (30, None, None)


def test_replace_updates_what_is_derived():
    chip = chips.get("910B4").replace(clock_mhz=1650)
    assert chip.peak_cube_tops["fp16"] == 270.336
    assert chip.source_overrides == {"clock_mhz": "set by the user"}
    assert chips.get("910B4").clock_mhz == 1500
    for changes in ({"clock": 1}, {"ub_bytes": "big"}, {"ai_cores": -1}):
        with pytest.raises(AscendError):
            chip.replace(**changes)


@pytest.mark.parametrize(
    ("cores", "clock", "names"),
    [
        (24, 1850, "910B1 910_9391 910_9392"),
        (24, 1800, "910B2 910B2C 910_9381 910_9382"),
        (20, 1800, "910B3 910_9372"),
        (20, 1650, "910B4 910B4-1 910_9362 910_9363"),
        (20, 800, "910B4 910B4-1 910_9362 910_9363 910B3 910_9372"),
        (7, 1800, ""),
    ],
)
def test_candidates(cores, clock, names):
    assert [
        chip.name.removeprefix("Ascend") for chip in identify([5], cores, clock)
    ] == names.split()


@pytest.mark.parametrize("name", ["Ascend910B3", "Ascend950PR_9579"])
def test_real_platform_files_agree_with_the_catalogue(name, tmp_path):
    renamed = tmp_path / "new.ini"
    renamed.write_text(shared(f"chips/real/{name}.ini").read_text().replace(name, "AscendNew"))
    chip, listed = chips.load(renamed), chips.get(name)
    assert len(chip.source_overrides) > 15
    for field in [*chip.source_overrides, "family", "peak_cube_tops"]:
        assert getattr(chip, field) == getattr(listed, field)
    assert chip.hbm_bw_tb_s is None


def test_a_platform_file_wins_over_the_catalogue(tmp_path):
    file = tmp_path / "mine.ini"
    file.write_text("[version]\nSoC_version=Ascend910B4\n[AICoreSpec]\ncube_freq=1650\n", "utf-16")
    chip = chips.load(file)
    assert (chip.clock_mhz, chip.ub_bytes, chip.source_overrides["clock_mhz"]) == (
        1650,
        196608,
        "mine.ini",
    )


@pytest.mark.parametrize(
    "text",
    ["", "a,b", "[version]\nSoC_version=X\n[SoCInfo]\nl2_size=big", "[DtypeMKN]\nDefault=16"],
)
def test_a_file_that_is_no_platform_file(text, tmp_path):
    (tmp_path / "x.ini").write_text(text)
    with pytest.raises(AscendError, match=r"x\.ini"):
        chips.load(tmp_path / "x.ini")

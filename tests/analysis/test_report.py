import re

import pytest

import ascend_nb as anb
from ascend_nb import cli
from tests.analysis.exports import real_rank
from tests.dumps import hostile_dump


def reported(folder, *arguments):
    assert cli.main(["report", *map(str, arguments), "-o", str(folder / "report.html")]) == 0
    return (folder / "report.html").read_text(encoding="utf-8")


def test_the_report_stands_alone_and_names_chip_versions_and_method(tmp_path, dump):
    text = reported(
        tmp_path, hostile_dump(tmp_path / "PROF"), "--baseline", dump, "--chip", "910b3"
    )
    assert not re.search(r"<(script|img|link)|@import|url\((?!#)|(src|href)=\"(?!#)", text)
    assert str(tmp_path) not in text
    assert set(re.findall(r' href="#([^"]+)', text)) <= set(re.findall(r' id="([^"]+)', text))
    for part in ("Ascend910B3, as chosen", f"ascend_nb {anb.__version__}", "synthetic", "矩阵乘"):
        assert part in text
    assert anb.Rules()["low_mfu"].method in text
    assert "Gone kernels" in text


def test_the_real_report_has_the_matmul_and_the_versions_that_captured_it(tmp_path):
    text = reported(tmp_path, real_rank(2))
    assert "at 25.6% of the cube" in text
    assert "cann 8.3.RC1" in text


@pytest.mark.parametrize(
    ("output", "message"), [("PROF_1/a.html", "into the dump"), ("a.csv", "ends in .html")]
)
def test_it_overwrites_no_input(dump, capsys, output, message):
    assert cli.main(["report", str(dump), "-o", str(dump.parent / output)]) == 1
    assert message in capsys.readouterr().err
    assert not (dump.parent / output).exists()

import pickle

import distributed  # noqa: F401 (from here on, an error is pickled with its context)
import pytest

from ascend_nb import AscendError
from ascend_nb.formula import Sheet, evaluate

TABLE = {"cycles": [1, 2], "type": ["a", "b"], "time(us)": [1, 2], "耗时": [1, 2]}


@pytest.mark.parametrize(
    ("text", "culprit", "words"),
    [
        ("x = 耗时 + cylces", "cylces", "Did you mean cycles?"),
        ("x = 1\r\ny = '😀' == nope", "nope", "Unknown name"),
        ("sqr(cycles)", "sqr", "Did you mean sqrt?"),
        ("1 + (AVG(cycles))", "AVG", "MEAN"),
        ("cycles ^ 2", "^", "**"),
        ("cycles +", "+", "a value should follow"),
        ("(cycles + 1  # open", "1", "')' should follow"),
        ("cycles 2", "2", "operator is missing"),
        ("count( * )", "*", "write COUNT()"),
        ("cycles IN (1, 2)", "IN", "x == 1 or x == 2"),
        ("discount(*)", "*", "A number, a name"),
        ("cycles in us", "in", "`backticks`"),
        ("x = cycles = 2", "=", "== to compare"),
        ("cycles \ufe62 1", "\ufe62", "plain '+'"),
        ("1 if cycles else 2", "if", "if(test, a, b)"),
        ("type == 'a", "'", "not closed"),
        ("time(us) * 2", "time(us)", "`time(us)`"),
        ("type + 1", "type + 1", "given text"),
        ("type == 1", "type == 1", "mixes text"),
        ("SUM(type)", "SUM(type)", "given text"),
        ("if(1, 2)", "if(1, 2)", "if(test, a, b)"),
        ("SUM()", "SUM()", "SUM(x)"),
        ("SUM(1 + MAX(cycles))", "MAX(cycles)", "inside another"),
        ("PERCENTILE(cycles, 101)", "PERCENTILE(cycles, 101)", "0 to 100"),
        ("PERCENTILE(cycles, cycles)", "PERCENTILE(cycles, cycles)", "fixed number"),
        ("x = 1\nX = 2", "X", "defined twice"),
        ("z = x\nx = y\ny = x + 1", "x", "circular"),
        ("cycles = cycles + 1", "cycles", "circular"),
        ("1e999", "1e999", "too large"),
        ("# nothing", "", "no formula"),
    ],
)
def test_an_error_has_its_place_and_its_cure(text, culprit, words):
    with pytest.raises(AscendError) as caught:
        evaluate(text, TABLE)
    assert text[slice(*caught.value.span)] == culprit
    assert words in str(caught.value)
    assert pickle.loads(pickle.dumps(caught.value)).span == caught.value.span


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').system('touch pwned')",
        "cycles.__class__",
        "cycles.tofile('pwned')",
        "open('pwned', 'w')",
        "[x for x in cycles]",
        "lambda: 1",
        "cycles[0]",
        "import os",
        "1 if cycles else 2",
    ],
)
def test_python_is_refused(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(AscendError):
        evaluate(text, TABLE)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1+" * 1_000_000 + "1", "limit is 100,000"),
        ("1+" * 20_000 + "1", "more than 2,000 terms"),
        ("(" * 20_000 + "1" + ")" * 20_000, "nested more than 100"),
        ("-" * 20_000 + "1", "nested more than 100"),
        ("2**" * 500 + "2", "nested more than 100"),
        ("(0 < " * 40 + "1" + " < 2)" * 40, "terms"),
        ("\n".join(f"x{n} = 1" for n in range(2_000)), "more than 1,000 definitions"),
    ],
    ids=range(7),
)
def test_limits(text, words):
    with pytest.raises(AscendError, match=words):
        evaluate(text, TABLE)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"by": "typ"}, "In the grouping: Unknown name typ. Did you mean type?"),
        ({"by": 3}, "list of names"),
        ({"where": "cycles = 1"}, "compare with =="),
        ({"where": "type"}, "not a condition"),
        ({"where": "nope > 1"}, "In the filter: Unknown name nope"),
        ({"dialect": "sql"}, "Unknown dialect"),
        ({"table": {"cycles": [1], "b": [1, 2]}}, "differ in length"),
        ({"table": {"cycles": [[1], [2]]}}, "neither numbers nor text"),
        ({"table": [1]}, "DataFrame or a dict"),
    ],
)
def test_bad_arguments(options, words):
    with pytest.raises(AscendError) as caught:
        evaluate("cycles", **({"table": TABLE} | options))
    assert words in str(caught.value)


def test_a_notebook_shows_the_line_and_no_traceback():
    with pytest.raises(AscendError) as caught:
        evaluate("x = 1\ny = x + nope", TABLE)
    assert caught.value._render_traceback_()[1] == "  line 2: y = x + nope\n" + " " * 18 + "^^^^"


@pytest.mark.parametrize(
    "text", ["", "x [µs] = 耗时  # 注释\n", "a = 1\r\n\r\nb = (", "# ascend_nb sheet, format 7\n"]
)
def test_a_sheet_comes_back_as_it_was_saved(text, tmp_path):
    Sheet(text).save(tmp_path / "s")
    assert Sheet.load(str(tmp_path / "s")).text == text
    assert (tmp_path / "s").read_bytes() == b"# ascend_nb sheet, format 1\n" + text.encode()
    assert [file.name for file in tmp_path.iterdir()] == ["s"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("header", ["", "# ascend_nb sheet, format 1\r\n"])
def test_a_sheet_that_an_editor_saved_again(encoding, header, tmp_path):
    (tmp_path / "s").write_bytes(f"{header}x = 耗时\r\n".encode(encoding))
    assert evaluate(Sheet.load(tmp_path / "s"), TABLE).frame["x"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"# ascend_nb sheet, format 3\nx = 1", "Upgrade"),
        (b"# ascend_nb sheet, format 2\nx = 1", "Lines 2 and 3"),
        (b"# ascend_nb sheet, format 2\n# by: type\n# where: null\nx = 1", "Lines 2 and 3"),
        (b"# ascend_nb sheet, format 2\n# by: 7\n# where: null\nx = 1", "Lines 2 and 3"),
        (b"\x89PNG\0\0", "not text"),
        (b"#" * 10**6, "limit"),
    ],
    ids=range(6),
)
def test_a_file_that_is_no_sheet(data, words, tmp_path):
    (tmp_path / "s").write_bytes(data)
    with pytest.raises(AscendError, match=words):
        Sheet.load(tmp_path / "s")


def test_a_failed_save_leaves_nothing(tmp_path):
    (tmp_path / "folder").mkdir()
    with pytest.raises(AscendError, match="Cannot write"):
        Sheet("x = 1").save(tmp_path / "folder")
    assert [file.name for file in tmp_path.iterdir()] == ["folder"]


def test_an_aggregate_named_like_the_key_does_not_swallow_the_groups():
    with pytest.raises(AscendError, match="defines step as an aggregate"):
        evaluate("step = SUM(x)", {"step": [1, 2], "x": [3, 4]}, by="step")


@pytest.mark.parametrize(("start", "end"), [("(", ")"), ("abs(", ")"), ("-", ""), ("1 ** ", "")])
def test_nesting_is_taken_up_to_the_limit(start, end):
    assert evaluate(f"{start * 100}1{end * 100}", TABLE).frame.iloc[0, -1] == 1
    with pytest.raises(AscendError, match="nested more than 100"):
        evaluate(f"{start * 101}1{end * 101}", TABLE)

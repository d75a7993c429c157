from tests import public_api


def test_nothing_public_is_taken_away_or_changed():
    recorded = public_api.RECORD.read_text(encoding="utf-8").splitlines()
    assert sorted({*recorded} - {*public_api.lines()}) == [], "this breaks users' programs"


def test_every_public_name_is_on_record():
    recorded = public_api.RECORD.read_text(encoding="utf-8").splitlines()
    new = sorted({*public_api.lines()} - {*recorded})
    assert new == [], "make these private, or run python -m tests.public_api"


def test_every_public_name_has_a_docstring():
    assert [name for name, _, thing in public_api.names() if not thing.__doc__] == []

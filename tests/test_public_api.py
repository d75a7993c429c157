from tests import public_api


def test_the_public_api_is_as_recorded():
    recorded = set(public_api.RECORD.read_text(encoding="utf-8").splitlines())
    now = set(public_api.lines())
    assert sorted(recorded - now) == [], "these are gone or changed, and users rely on them"
    assert sorted(now - recorded) == [], "make these private, or run: python -m tests.public_api"


def test_every_public_name_has_a_docstring():
    assert [name for name, _, words in public_api.names() if not words] == []

from types import SimpleNamespace

import pytest

from ascend_nb.common.progress import progress


@pytest.fixture(autouse=True)
def _at_once(monkeypatch):
    monkeypatch.setattr("ascend_nb.common.progress.DELAY_SECONDS", 0)


def test_a_bar_counts_any_unit(capsys):
    with progress("Reading", 320, "ranks") as advance:
        advance(32)
    shown = capsys.readouterr().err
    assert "32/320" in shown
    assert "ranks/s" in shown


def test_in_a_kernel_the_bar_is_one_display_that_ends_empty(capsys, monkeypatch):
    sent = []
    publisher = SimpleNamespace(publish=lambda data, **more: sent.append((data, more)))
    shell = SimpleNamespace(kernel=object(), display_pub=publisher)
    monkeypatch.setattr("IPython.get_ipython", lambda: shell)
    with progress("Reading", 2048) as advance:
        advance(1024)
    assert sent[0][0]["text/plain"].startswith("Reading:  50%")
    assert [more["update"] for _, more in sent] == [False] + [True] * (len(sent) - 1)
    assert len({more["transient"]["display_id"] for _, more in sent}) == 1
    assert (sent[-1][0], capsys.readouterr().err) == ({}, "")

import hypothesis
import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import ascend_nb as anb
from tests.dumps import KERNELS, write

hypothesis.settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, max_examples=100
)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _own_sample_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "ascend_nb.samples.user_cache_path", lambda _: tmp_path_factory.getbasetemp() / "cache"
        )
        yield


@pytest.fixture(autouse=True)
def _english(monkeypatch):
    """Each test starts in English, and its choice of language ends with it."""
    monkeypatch.setenv("ASCEND_NB_LANG", "en")


@pytest.fixture
def chinese(_english):
    anb.set_language("zh")


@pytest.fixture
def dump(tmp_path):
    """A raw 910B dump of three rounds of a matmul, an add, a mixed kernel and an AI CPU op."""
    return write(tmp_path / "PROF_1", KERNELS)


@pytest.fixture
def level0(tmp_path):
    """The same run, with no types, shapes or block counts."""
    return write(tmp_path / "PROF_0", KERNELS, level=0)


@pytest.fixture
def profile(dump):
    return anb.load(dump)


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """An IPython shell with the extension loaded."""
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    started = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    started.run_line_magic("load_ext", "ascend_nb")
    yield started
    InteractiveShell.clear_instance()

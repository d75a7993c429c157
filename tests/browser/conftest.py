import os
import shutil

import pytest

from tests.browser.lab import CHROMIUM_NAMES, running


@pytest.fixture(scope="package")
def lab(tmp_path_factory):
    chromium = next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "browser tests need Chromium on PATH"
        )
    with running(tmp_path_factory.mktemp("lab"), chromium) as started:
        yield started

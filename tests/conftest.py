import shutil

import pytest

from tests.support.browser import Browser


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    """One headless Chromium for all tests of the page."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("there is no chromium on PATH")
    with Browser(program, tmp_path_factory.mktemp("profile")) as instance:
        yield instance

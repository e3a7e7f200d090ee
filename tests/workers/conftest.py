import pytest

from tests.workers.calls import open_handout


@pytest.fixture
def handout(tmp_path):
    return open_handout(tmp_path)


@pytest.fixture(scope="module")
def shared_handout(tmp_path_factory):
    """A hand-out for tests that write no file."""
    return open_handout(tmp_path_factory.mktemp("shared"))

import pytest

from tests.views import sample_runs


@pytest.fixture(scope="session")
def corrected_run(tmp_path_factory):
    """Shared between tests, so no test may change it."""
    return sample_runs.make_corrected_run(tmp_path_factory.mktemp("corrected"))


@pytest.fixture(scope="session")
def special_text_run(tmp_path_factory):
    return sample_runs.make_special_text_run(tmp_path_factory.mktemp("odd"))

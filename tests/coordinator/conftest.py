import pytest

from tests.coordinator.drive_harness import DriveHarness
from tests.coordinator.function_harness import FunctionHarness


@pytest.fixture
def make_command_run(tmp_path):
    """Return a factory for a `DriveHarness`, and release any waiting worker at teardown."""
    directory = tmp_path / "a café; $(x)"
    directory.mkdir()
    yield lambda plan, script=None: DriveHarness(directory, plan, script)
    (directory / "go").touch()


@pytest.fixture
def make_run(tmp_path):
    """Return a factory for a `FunctionHarness`."""
    return lambda plan, script=None: FunctionHarness(tmp_path, plan, script)

"""Facts about the content of directory inputs."""

from hornwork.datalog.syntax import Rows
from hornwork.facts.supplier import FactRows, FactSupplier, RunState, fact


class DirectoryFacts(FactSupplier):
    """Reads the last scan of each directory input."""

    def __init__(self, state: RunState) -> None:
        super().__init__(state)
        self._changes: dict[tuple[str, str, str], str] = {}

    @fact
    def directory_problem(self, address: str) -> Rows:
        self._add_dependency("file", address)
        if problem := self._state.files.get_problem(address):
            return ((problem),)
        return ()

    @fact
    def directory_change(self, address: str, old_version: str, new_version: str) -> FactRows:
        self._add_dependency("file", address)
        key, files = (address, old_version, new_version), self._state.files
        if key not in self._changes and files.is_directory(address):
            self._changes[key] = files.describe_change(
                address, old_version, self._versions, new_version
            )
        if key in self._changes:
            yield (self._changes[key],)

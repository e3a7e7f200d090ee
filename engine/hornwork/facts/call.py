"""Facts about the current call and the file system."""

from hornwork.datalog.syntax import Rows
from hornwork.facts.cache import SESSION_DEPENDENCY
from hornwork.facts.supplier import FactRows, FactSupplier, fact
from hornwork.model.records import ABSENT


class CallFacts(FactSupplier):
    """Reads the call's options and the versions of file inputs."""

    @fact
    def file_version(self, path: str) -> FactRows:
        self._add_dependency("file", path)
        if (version := self._state.files.get_version(path)) != ABSENT:
            yield (version,)

    @fact
    def on_hold(self, job: str) -> Rows:
        self._add_dependency("job", job)
        if job in self._state.call.hold:
            return ((),)
        return ()

    @fact
    def open_limit(self) -> FactRows:
        self._add_dependency("limit")
        if (max_open := self._state.call.max_open) is not None:
            yield (max_open,)

    @fact
    def runs_in_call(self, job: str) -> FactRows:
        # Each run appends a record of the job.
        self._add_dependency("job", job)
        self._add_dependency(SESSION_DEPENDENCY)
        yield (self._state.call.run_counts.get(job, 0),)

"""Facts about attempts and the operator's records."""

from hornwork.datalog.goals import make_dependency_key
from hornwork.datalog.syntax import Rows
from hornwork.facts.supplier import FactRows, FactSupplier, fact
from hornwork.model.enums import RecordKind
from hornwork.model.identifiers import (
    format_attempt_id,
    get_attempt_job,
    is_attempt_id,
)
from hornwork.model.records import JobHead
from hornwork.text import truncate_line

_JOB_PREFIX, _COMPLETED_PREFIX = make_dependency_key("job"), make_dependency_key("completed")


class RecordFacts(FactSupplier):
    """Reads records by id, which is immutable, and by job, which a new record invalidates."""

    def _read_head(self, job: str, dependency_prefix: str = _JOB_PREFIX) -> JobHead:
        # `_add_dependency`, inlined because most reads pass here.
        self._state.dependencies[dependency_prefix + job] = None
        return self._records.get_head(job)

    @fact
    def open_attempt(self, job: str) -> Rows:
        return ((attempt,),) if (attempt := self._read_head(job).open) else ()

    @fact
    def open_job(self) -> FactRows:
        self._add_dependency("open")
        return [(get_attempt_job(attempt),) for attempt in self._records.list_open_attempts()]

    @fact
    def open_count(self) -> FactRows:
        self._add_dependency("open")
        yield (self._records.count_open_attempts(),)

    @fact
    def attempts_opened(self, job: str) -> Rows:
        return ((self._read_head(job).opened,),)

    @fact
    def last_completed(self, job: str) -> Rows:
        return (
            ((attempt,),) if (attempt := self._read_head(job, _COMPLETED_PREFIX).completed) else ()
        )

    @fact
    def last_record(self, job: str) -> Rows:
        head = self._read_head(job)
        return ((head.last, head.outcome),) if head.last and head.outcome else ()

    @fact
    def baseline(self, job: str) -> Rows:
        return ((record_id,),) if (record_id := self._read_head(job).baseline) else ()

    @fact
    def read_refusal(self, job: str, version: str) -> FactRows:
        if self._read_head(job).baseline and self._records.has_consumed_refusal(job, version):
            yield ()

    @fact
    def record_of(self, record_id: str) -> Rows:
        if (record := self._records.find(record_id)) and record.job:
            return ((record.job,),)
        return ()

    @fact
    def pinned(self, record_id: str, input_name: str) -> Rows:
        record = self._records.find(record_id)
        return ((record.pins[input_name],),) if record and input_name in record.pins else ()

    @fact
    def produced(self, record_id: str) -> Rows:
        record = self._records.find(record_id)
        return (
            tuple(record.outputs.items()) if record and record.kind == RecordKind.COMPLETED else ()
        )

    @fact
    def completion_before(self, record_id: str) -> FactRows:
        if (record := self._records.find(record_id)) and record.previous_completion:
            yield (record.previous_completion,)

    @fact
    def record_before(self, record_id: str) -> FactRows:
        record = self._records.find(record_id)
        if record and (earlier := self._records.find_preceding_record(record)):
            yield (earlier.id,)

    @fact
    def failure_reason(self, record_id: str) -> FactRows:
        record = self._records.find(record_id)
        if record and record.kind in (RecordKind.FAILED, RecordKind.CANCELLED):
            yield (truncate_line(record.reason),)

    @fact
    def has_judgments(self, record_id: str) -> Rows:
        if (record := self._records.find(record_id)) and record.judgments:
            return ((),)
        return ()

    @fact
    def operator_basis(self, record_id: str) -> FactRows:
        if record := self._records.find(record_id):
            yield from ((str(kind), address) for address, kind in record.basis.items())

    @fact
    def last_attempt(self, job: str) -> FactRows:
        if count := self._read_head(job).opened:
            yield (format_attempt_id(job, count),)

    @fact
    def attempt_before(self, attempt: str) -> FactRows:
        number = attempt.rpartition("@")[2]
        if self._records.find(attempt) and is_attempt_id(attempt) and int(number) > 1:
            yield (format_attempt_id(get_attempt_job(attempt), int(number) - 1),)

    @fact
    def rerun_request(self, job: str) -> Rows:
        if record_id := self._read_head(job).rerun:
            return ((record_id, self._records.get(record_id).head.opened),)
        return ()

    @fact
    def operator_record(self, record_id: str) -> FactRows:
        if record := self._records.find(record_id):
            if record.kind == RecordKind.RERUN:
                yield (str(record.kind),)
            elif record.supplied and record.kind == RecordKind.COMPLETED:
                yield ("supplied",)

    @fact
    def produced_primary_output(self, job: str, version: str) -> FactRows:
        self._add_dependency("completed", job)
        if record := self._records.find_completion_by_output(job, version):
            yield (record.id,)

    @fact
    def reported_problem(self, job: str) -> FactRows:
        # Only a completion with a problem invalidates this, so the history is rarely read.
        self._add_dependency("problem", job)
        for record in self._records.iter_completions(job):
            if problem := record.notes.get("problem"):
                text = truncate_line(self._versions.read_text(problem))
                yield record.id, next(iter(record.outputs.values())), text

    @fact
    def stored_cause(self, record_id: str) -> FactRows:
        if (record := self._records.find(record_id)) and record.cause:
            yield (record.cause,)

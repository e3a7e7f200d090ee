"""An index over all records of a run, which the live page extends as records are appended."""

from collections import Counter

from hornwork.model.enums import Outcome, RecordKind
from hornwork.model.records import Record
from hornwork.store.record_log import RecordLog
from hornwork.views.log import CLOSING_KINDS


class RunHistory:
    """The records in order, with the counts and lookups that would otherwise need a scan."""

    def __init__(self) -> None:
        self._clear()

    def _clear(self) -> None:
        self.records: list[Record] = []
        self.counts: Counter[str] = Counter()
        self.model_attempts: set[str] = set()
        # The completions of each job, oldest first.
        self.completions: dict[str, list[Record]] = {}
        # For each completion, the outputs that differ from those of the previous completion.
        self.changed_outputs: dict[str, list[str]] = {}
        self._position = (0, 0)

    def update(self, log: RecordLog) -> None:
        """Index the records appended since the last update, or all if the run was replaced."""
        if not log.has_position(self._position):
            self._clear()
        for record in log.iter_records_after(self._position[0]):
            self._add_record(record)
        self._position = log.log_position

    def has_changed_output(self, attempt: str) -> bool:
        """Return whether `attempt` has a row in the section of changes."""
        return attempt in self.changed_outputs

    def find_next_completion(self, job: str, seq: int) -> Record | None:
        """Return the first completion of `job` after the record number `seq`."""
        for record in self.completions.get(job, []):
            if record.seq > seq:
                return record
        return None

    def find_completion(self, job: str, version: str) -> Record | None:
        """Return the last completion of `job` whose primary output is `version`."""
        for record in self.completions.get(job, [])[::-1]:
            if next(iter(record.outputs.values()), None) == version:
                return record
        return None

    def _add_record(self, record: Record) -> None:
        self.records.append(record)
        counts = self.counts
        counts["refusals"] += sum(item.outcome == Outcome.REFUSED for item in record.judgments)
        counts["failures"] += record.kind == RecordKind.FAILED
        counts["reused"] += record.kind in CLOSING_KINDS and "origin" in record.worker
        if record.kind == RecordKind.OPENED:
            self.model_attempts.add(record.id)
            counts["model attempts"] += 1
        elif record.kind == RecordKind.COMPLETED:
            completions = self.completions.setdefault(record.job, [])
            previous = completions[-1].outputs if completions else {}
            outputs = record.outputs.items()
            if names := [name for name, new in outputs if previous.get(name, new) != new]:
                self.changed_outputs[record.id] = names
            completions.append(record)

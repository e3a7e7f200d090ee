"""What the last drive recorded: its settings, and its observations of workers and jobs.

A `configured` record starts a drive and discards the previous drive's observations. Each
`observed` record holds changes, as {section: {name: value, or None to delete}}. The rules in
`rules/admission*.dl` read this state, so they reach the same conclusions in every process.
"""

from collections import defaultdict
from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from hornwork.model.enums import RecordKind
from hornwork.model.identifiers import get_key
from hornwork.model.records import Record

# The `job` of `observed` records and of `launched` records.
OBSERVATIONS, LAUNCHES = "the coordinator", "the launches"
# Rules compare integers only, so costs reach them in millionths of a dollar.
MICRODOLLARS_PER_USD = 1_000_000


class Section(StrEnum):
    """The kinds of observation."""

    # By job: `CallFailures`.
    FAILURES = "failures"
    # By worker name: `WorkerHealth`.
    WORKERS = "workers"
    # By job: `Incident`.
    INCIDENTS = "incidents"
    # By template: the instances that were exhausted since its last acceptance.
    EXHAUSTED = "exhausted"
    # By template: the instances that a judge has refused, while it has accepted none.
    REFUSED = "refused"
    # `ended`, `interrupted_calls`, `most_attempts` of one job, and the first `unpriced_job`.
    DRIVE = "drive"


class CallFailures(NamedTuple):
    """The calls of one open attempt that gave no answer. Rate-limited calls are not counted."""

    attempt: str
    call_count: int
    error: str
    is_retryable: bool
    worker: str
    # When an instance of the same template that was launched later was answered: `before` or
    # `after` the job's first failed call. None if there is no such answer.
    later_answer: str | None


class WorkerHealth(NamedTuple):
    """A worker's calls since its last answer."""

    # The job and the error of the last call.
    job: str
    error: str
    # The jobs that gave no answer on any launch.
    failed_job_count: int = 0
    rate_limited_seconds: int = 0
    # Whether the error is in the worker's configuration, so that no job can succeed.
    is_misconfigured: bool = False


class Incident(NamedTuple):
    """A stop that occurred in this drive, other than a call with no answer."""

    kind: str
    # The job's last record at that time.
    record: str
    reason: str
    uncertain: bool = False


class DriveState:
    """The result of applying one drive's `configured` and `observed` records in order."""

    def __init__(self) -> None:
        # The `configured` record, and the last record of either kind.
        self.start_seq = self.last_seq = 0
        self.settings: Mapping[str, Any] = {}
        self.sections: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        # The jobs that have an incident, by key. Jobs with no key are under "".
        self.incident_jobs: defaultdict[str, list[str]] = defaultdict(list)

    @property
    def is_closed(self) -> bool:
        """Whether no drive has started, or the last one has recorded its end."""
        return not self.start_seq or bool(self.sections[Section.DRIVE].get("ended"))

    def apply_record(self, record: Record) -> None:
        """Update the state with `record`, if it is one of a drive."""
        if record.seq <= self.last_seq:
            return
        if record.kind == RecordKind.CONFIGURED:
            self.start_seq, self.last_seq, self.settings = record.seq, record.seq, record.settings
            self.sections.clear()
            self.incident_jobs.clear()
        elif record.kind == RecordKind.OBSERVED:
            self.last_seq = record.seq
            for section, changes in record.settings.items():
                for name, value in changes.items():
                    self._set_value(section, name, value)

    def _set_value(self, section: str, name: str, value: object) -> None:
        if section == Section.INCIDENTS and name not in self.sections[section]:
            self.incident_jobs[get_key(name) or ""].append(name)
        if value is None:
            self.sections[section].pop(name, None)
        else:
            self.sections[section][name] = value

    def get_interrupted_call_count(self) -> int:
        """Return the number of calls, in the whole run, that ended before their usage was known."""
        count: int = self.sections[Section.DRIVE].get("interrupted_calls", 0)
        return count

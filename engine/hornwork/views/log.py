"""A run's records as a list of events."""

from dataclasses import dataclass
from typing import Any

from hornwork.errors import InputError
from hornwork.model.drive_state import LAUNCHES, OBSERVATIONS
from hornwork.model.enums import RecordKind
from hornwork.model.formatting import format_cost, format_duration
from hornwork.model.identifiers import format_instance, get_attempt_job, get_template
from hornwork.model.plan import Job
from hornwork.model.records import Judgment, Record, UnfinishedAttempt
from hornwork.model.results import Usage
from hornwork.text import format_suggestion, truncate_line
from hornwork.views.reader import RunReader

CLOSING_KINDS = (RecordKind.COMPLETED, RecordKind.FAILED)
_RUN_KINDS = (
    RecordKind.LAUNCHED,
    RecordKind.OBSERVED,
    RecordKind.JUDGED,
    RecordKind.RELOCATED,
    RecordKind.CONFIGURED,
    RecordKind.AMENDED,
)
# Drive's records of its own state, which the log omits.
_BOOKKEEPING_JOBS = (LAUNCHES, OBSERVATIONS)
_MAX_EXCERPT_LENGTH = 200


@dataclass(frozen=True)
class JudgmentSummary:
    """A judgment with the start of its findings on one line. `show` gives all of it."""

    id: str
    judge: str
    role: str
    version: str
    outcome: str
    scope: list[str]
    excerpt: str


@dataclass(frozen=True)
class LogEvent:
    """One record. `kind` is a `RecordKind`, and `time` is Unix time."""

    seq: int
    time: float
    kind: str
    id: str
    job: str | None
    # For a closed model attempt or a worker call, its duration.
    seconds: float | None
    # The inputs that differ from those of the previous completion.
    changed: list[str]
    outputs: dict[str, str]
    worker: dict[str, str]
    reason: str
    uncertain: bool
    judgments: list[JudgmentSummary]
    library: str | None
    # The start of the worker's problem file, on one line.
    problem: str | None
    # For a reused completion, the usage that was saved.
    usage: Usage | None
    operator: str | None
    # Whether the outputs are the operator's own.
    supplied: bool
    revision: int
    settings: dict[str, Any]

    @property
    def summary(self) -> str:
        """What happened, on one line."""
        details = [truncate_line(text, 60) for key, text in self.worker.items() if key != "origin"]
        if self.usage and self.usage.input_tokens is not None:
            details.append(f"{self.usage.input_tokens:,} tokens in")
        if self.usage and self.usage.output_tokens is not None:
            details.append(f"{self.usage.output_tokens:,} out")
        if self.usage and self.usage.cost_usd is not None:
            details.append(format_cost(self.usage.cost_usd) + " saved" * ("origin" in self.worker))
        operator = f" by {truncate_line(self.operator, 60)}" if self.operator else ""
        return self._format_action() + operator + (f" ({', '.join(details)})" if details else "")

    def _format_action(self) -> str:
        elapsed = "" if self.seconds is None else f" after {format_duration(self.seconds)}"
        match self.kind:
            case RecordKind.OPENED:
                return "handed out"
            case RecordKind.RELOCATED:
                return f"moved the library to {truncate_line(self.library or '', 300)}"
            case RecordKind.AMENDED:
                return f"amended the plan to revision {self.revision}"
            case RecordKind.CONFIGURED:
                pairs = (f"{k}={v}" for k, v in self.settings.items() if v not in (None, []))
                return f"drive started with {truncate_line(', '.join(pairs), 300)}"
            case RecordKind.LAUNCHED:
                return "drive launched workers"
            case RecordKind.OBSERVED:
                return "drive updated its state"
            case RecordKind.CALLED:
                return f"no answer for {self.job}{elapsed}"
            case RecordKind.RERUN:
                return f"rerun of {self.job} requested"
            case RecordKind.WAIVED | RecordKind.CANCELLED | RecordKind.INTERRUPTED:
                return f"{self.kind} {self.job}"
        if self.supplied:
            return "supplied"
        if origin := self.worker.get("origin"):
            return f"{self.kind} by reuse of {truncate_line(origin)}"
        return self.kind + ", with an uncertain effect" * self.uncertain + elapsed


@dataclass(frozen=True)
class EventLog:
    """The last events of a run or of one job, oldest first. `earlier` counts those left out."""

    job: str | None
    events: list[LogEvent]
    earlier: int
    # The code attempt that is running now, or that was interrupted. It has no record yet.
    unfinished_attempt: UnfinishedAttempt | None


def build_log(reader: RunReader, name: str | None, last: int | None) -> EventLog:
    """Return the `last` events of the job or template `name`, or of the run if that is None."""
    if last is not None and last < 1:
        raise InputError(f"The number of events must be 1 or more, not {last}.")
    if name is None:
        hidden_count = sum(map(reader.records.count_job_records, _BOOKKEEPING_JOBS))
        total = reader.records.log_position[0] - hidden_count
        records = reader.records.list_latest_records(min(last or total, total), _BOOKKEEPING_JOBS)
    else:
        records = _collect_job_records(reader, _resolve_jobs(reader, name))
        total, records = len(records), records[-(last or 0) :]
    events = [make_log_event(reader, record) for record in records]
    unfinished = reader.find_unfinished_attempt()
    if unfinished and name is not None:
        job = get_attempt_job(unfinished.attempt)
        unfinished = unfinished if name in (job, get_template(job)) else None
    return EventLog(name, events, total - len(records), unfinished)


def make_log_event(reader: RunReader, record: Record) -> LogEvent:
    """Return the event of `record`."""
    call, problem = record.call, record.notes.get("problem")
    usage = call and Usage(call.input_tokens, call.output_tokens, call.cached_tokens, call.cost_usd)
    return LogEvent(
        seq=record.seq,
        time=record.time,
        kind=record.kind,
        id=record.id,
        job=None if record.kind in _RUN_KINDS else record.job,
        seconds=measure_duration(reader, record),
        changed=list_changed_inputs(reader, record),
        outputs=dict(record.outputs),
        worker=({"model": call.model} if call and call.model else {}) | dict(record.worker),
        reason=record.reason or (call and call.error) or "",
        uncertain=record.uncertain,
        judgments=[summarize_judgment(reader, judgment) for judgment in record.judgments],
        library=record.library,
        problem=problem and truncate_line(reader.versions.read_text(problem), _MAX_EXCERPT_LENGTH),
        usage=usage if usage != Usage() else None,
        operator=record.operator,
        supplied=record.supplied,
        revision=record.revision,
        settings={name: value for name, value in record.settings.items() if name != "message_jobs"},
    )


def measure_duration(reader: RunReader, record: Record) -> float | None:
    """Return the seconds that a worker call took or, if unknown, that its attempt was open."""
    if record.call and record.call.duration is not None and not record.call.reused:
        return record.call.duration
    is_closing = record.kind in CLOSING_KINDS
    opening = reader.records.find_opening_record(record.id) if is_closing else None
    return None if opening is None else max(0.0, record.time - opening.time)


def list_changed_inputs(reader: RunReader, record: Record) -> list[str]:
    """Return the inputs whose pins differ from those of the previous completion."""
    if record.previous_completion is None:
        return []
    previous_pins = reader.records.get(record.previous_completion).pins
    return [name for name, version in record.pins.items() if previous_pins.get(name) != version]


def summarize_judgment(reader: RunReader, judgment: Judgment) -> JudgmentSummary:
    """Return `judgment` with an excerpt of its findings."""
    excerpt = truncate_line(reader.versions.read_text(judgment.findings), _MAX_EXCERPT_LENGTH)
    subject = (judgment.role, judgment.version, judgment.outcome)
    return JudgmentSummary(judgment.id, judgment.judge, *subject, list(judgment.scope), excerpt)


def _resolve_jobs(reader: RunReader, name: str) -> list[Job]:
    declaration = reader.declaration.find_declaring_revision(name)
    declared_job = declaration.find_declared_job(name)
    if declared_job is not None and declared_job.each and declared_job.key is None:
        return list(map(declaration.require_job, reader.records.list_recorded_instances(name)))
    job = declaration.require_job(name)
    if job.key is not None and reader.records.find_last_record(name) is None:
        keys = reader.scheduler.list_keys(job.each or "")
        if job.key not in keys:
            hint = format_suggestion(name, (format_instance(get_template(name), k) for k in keys))
            raise InputError(f"The run has no job {truncate_line(name)}. {hint}")
    return [job]


def _collect_job_records(reader: RunReader, jobs: list[Job]) -> list[Record]:
    """Return the records of `jobs`, and other records reduced to their judgments of `jobs`."""
    judgments_by_record: dict[str, list[Judgment]] = {}
    for job in jobs:
        for judgment in reader.list_output_judgments(job):
            judgments_by_record.setdefault(judgment.record, []).append(judgment)
    records = [
        reader.records.get(record_id)._replace(judgments=tuple(judgments))
        for record_id, judgments in judgments_by_record.items()
    ]
    records += [record for job in jobs for record in reader.records.list_job_records(job.name)]
    records_by_seq = {record.seq: record for record in records}
    return [records_by_seq[seq] for seq in sorted(records_by_seq)]

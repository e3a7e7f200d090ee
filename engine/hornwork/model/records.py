"""The records of a run, and their encoding. Records are only ever appended.

A record is stored as a JSON object that omits every field that has its default. A new field
with a default therefore needs no migration; renaming or removing a field does.
"""

import operator
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import compress
from typing import Any, NamedTuple

from hornwork.model.enums import RecordKind
from hornwork.model.identifiers import is_attempt_id

ABSENT = "absent"
OPERATOR = "the operator"
# The `job` of the records that concern the whole run.
RELOCATIONS = "the library"
AMENDMENTS = "the plan"
DRIVE_SETTINGS = "the drive"
# The topic of an acceptance apart from any relation.
ITSELF = "itself"

_ATTEMPT_RESULT_KINDS = frozenset((RecordKind.COMPLETED, RecordKind.FAILED))
BASELINE_KINDS = frozenset((RecordKind.COMPLETED, RecordKind.WAIVED, RecordKind.CANCELLED))
# The kinds that change the head of their job.
JOB_STATE_KINDS = BASELINE_KINDS | {RecordKind.OPENED, RecordKind.FAILED, RecordKind.RERUN}


class JobHead(NamedTuple):
    """A job's state after one of its records, stored with it so that no history need be read."""

    opened: int = 0
    open: str | None = None
    completed: str | None = None
    # The last completion, failure, waiver or cancellation, and its kind.
    last: str | None = None
    outcome: str | None = None
    # The last completion, waiver or cancellation.
    baseline: str | None = None
    # The last rerun request, unless a baseline has been recorded since.
    rerun: str | None = None

    def apply_record(self, kind: str, record_id: str) -> "JobHead":
        """Return the head that follows a record of `kind`."""
        if kind not in JOB_STATE_KINDS:
            return self
        if kind == RecordKind.OPENED:
            return JobHead(self.opened + 1, record_id, *self[2:])
        if kind == RecordKind.RERUN:
            return self._replace(rerun=record_id)
        # A code attempt has no opening record. The operator's own output is not an attempt.
        is_new_attempt = (
            kind in _ATTEMPT_RESULT_KINDS and not self.open and is_attempt_id(record_id)
        )
        is_baseline = kind in BASELINE_KINDS
        return JobHead(
            opened=self.opened + is_new_attempt,
            completed=record_id if kind == RecordKind.COMPLETED else self.completed,
            last=record_id,
            outcome=kind,
            baseline=record_id if is_baseline else self.baseline,
            rerun=None if is_baseline else self.rerun,
        )


class Judgment(NamedTuple):
    """An acceptance or refusal of one version of a role."""

    id: str
    record: str
    # The position of this judgment among all of the run's judgments.
    number: int
    judge: str
    role: str
    version: str
    outcome: str
    # Each relation, with the version at its other end.
    scope: dict[str, str]
    # The version that holds the findings.
    findings: str
    overrides: list[str]
    # The role's latest output when this was recorded.
    latest: str | None
    # For an acceptance: the role's previous acceptance, and for each topic the previous
    # acceptance with the same claim.
    before: str | None = None
    same_before: Mapping[str, str] = {}
    # For an acceptance: why the judge asks for the operator's approval of this version.
    approval_reason: str = ""

    def get_claims(self) -> dict[str, str]:
        """Return each topic of this judgment, with the version that it was judged against."""
        return {ITSELF: ITSELF, **self.scope}


class WorkerCall(NamedTuple):
    """One call of a worker for an attempt. A count or cost that is not known is None."""

    attempt: str
    worker: str | None = None
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    cost_usd: float | None = None
    # In seconds.
    duration: float | None = None
    answered: bool = True
    error: str | None = None
    # True if no call was made: the figures are those of the completion that was reused.
    reused: bool = False


class UsageTotals(NamedTuple):
    """Sums over worker calls. Each is the sum of the known values, or None if none is known."""

    calls: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    cost_usd: float | None = None
    duration: float | None = None
    # The calls that `cost_usd` includes.
    priced_calls: int = 0
    unanswered_calls: int = 0


def measure_call(call: WorkerCall) -> UsageTotals:
    """Return the totals of `call` alone."""
    tokens = (call.input_tokens, call.output_tokens, call.cached_tokens)
    is_priced = call.cost_usd is not None
    return UsageTotals(1, *tokens, call.cost_usd, call.duration, +is_priced, +(not call.answered))


def sum_usage(totals: Iterable[UsageTotals]) -> UsageTotals:
    """Add `totals` field by field, skipping unknown values."""
    sums: list[Any] = [*UsageTotals()]
    for item in totals:
        for index, value in enumerate(item):
            if value is not None:
                sums[index] = value + (sums[index] or 0)
    return UsageTotals(*sums)


class UnfinishedAttempt(NamedTuple):
    """A code attempt that has started and has not returned."""

    attempt: str
    # Seconds since the epoch.
    started_at: float
    # False if the process was killed or interrupted while the handler ran.
    is_running: bool


class Record(NamedTuple):
    """One event of a run. `kind` is a `RecordKind`, and determines which fields are set."""

    kind: str
    id: str
    job: str
    seq: int = 0
    time: float = 0.0
    pins: Mapping[str, str] = {}
    outputs: Mapping[str, str] = {}
    # The job's last completion before this attempt, whose outputs a hand-out delivers.
    previous_completion: str | None = None
    # A later attempt that was lost to an edit, whose outputs the hand-out delivers instead.
    previous_lost_attempt: str | None = None
    # For a failure, whether its only cause is that a file input changed during the attempt.
    input_changed: bool = False
    # `model`, `effort` and `origin`, where reported.
    worker: Mapping[str, str] = {}
    reason: str = ""
    uncertain: bool = False
    # The versions that hold a `traceback`, a handler's `output` or a worker's `problem`.
    notes: Mapping[str, str] = {}
    judgments: tuple[Judgment, ...] = ()
    # For the operator's judgment, the kind of each address that it pins.
    basis: Mapping[str, str] = {}
    # For a relocation, the new path of the library.
    library: str | None = None
    head: JobHead = JobHead()
    # The revision of the declaration that was in force.
    revision: int = 1
    # The worker call that closed this attempt, or that a `called` record reports.
    call: WorkerCall | None = None
    # For a `configured` record, the settings that hold until the next one.
    settings: Mapping[str, Any] = {}
    # The name of the operator who acted, and whether the outputs are the operator's own.
    operator: str | None = None
    supplied: bool = False
    # The message of the rule that made the job due, if the records do not show the cause.
    cause: str = ""
    # For a code attempt, whether the handler read the run's parameters.
    reads_parameters: bool = False
    # For a code attempt, the roles for which `is_permitted` answered True.
    assumed_roles: Sequence[str] = ()


def encode_record(record: Record) -> dict[str, Any]:
    """Return the JSON object that stores `record`."""
    data = _encode_fields(record)
    for name in ("head", "call"):
        if name in data:
            data[name] = _encode_fields(data[name])
    if record.judgments:
        data["judgments"] = [_encode_fields(judgment) for judgment in record.judgments]
    return data


def decode_record(data: dict[str, Any]) -> Record:
    """Invert `encode_record`, consuming `data`. Raises `TypeError` for an unknown field."""
    if "head" in data:
        data["head"] = JobHead(**data["head"])
    if "call" in data:
        data["call"] = WorkerCall(**data["call"])
    if "judgments" in data:
        data["judgments"] = tuple(Judgment(**fields) for fields in data["judgments"])
    return Record(**data)


@cache
def _list_defaults(record_type: Any) -> tuple[object, ...]:
    """Return the default of each field, and for a field with none, a value that equals no other."""
    return tuple(record_type._field_defaults.get(name, object()) for name in record_type._fields)


def _encode_fields(value: Any) -> dict[str, Any]:
    is_stored = map(operator.ne, value, _list_defaults(value.__class__))
    return dict(compress(zip(value._fields, value, strict=True), is_stored))

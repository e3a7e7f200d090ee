"""The details of one version, judgment or attempt, and the comparison of two versions."""

from dataclasses import dataclass
from typing import Literal

from hornwork.errors import InputError
from hornwork.facts.addresses import find_subject_job
from hornwork.model.enums import Outcome, RecordKind
from hornwork.model.records import ABSENT, Judgment, Record
from hornwork.views import names
from hornwork.views.diff import DEFAULT_CONTEXT_LINES, decode_text, iter_hunks
from hornwork.views.log import JudgmentSummary, LogEvent, make_log_event, summarize_judgment
from hornwork.views.reader import RunReader


@dataclass(frozen=True)
class VersionDetails:
    """A stored version."""

    version: str
    size: int
    # None if the bytes are not text.
    text: str | None
    kind: Literal["version"] = "version"


@dataclass(frozen=True)
class JudgmentDetails:
    """A judgment with its findings, its basis and its current status."""

    id: str
    time: float
    judge: str
    role: str
    version: str
    outcome: str
    # Each relation, with the version at its other end.
    scope: dict[str, str]
    overrides: list[str]
    # The pins of the judging attempt.
    basis: dict[str, str]
    findings: str
    # For an acceptance, `holds` or `stale`; for a refusal, `in force`, `superseded` or `past`.
    standing: str
    # The name of the operator, for an operator's judgment.
    operator: str | None
    kind: Literal["judgment"] = "judgment"


@dataclass(frozen=True)
class AttemptDetails:
    """An attempt or another record of a job, with its pins and notes."""

    event: LogEvent
    inputs: dict[str, str]
    # The inputs whose bytes are not stored.
    not_kept: list[str]
    # The judgments of the primary output that it completed.
    judged: list[JudgmentSummary]
    traceback: str | None
    # The handler's captured stdout and stderr.
    output: str | None
    # The text of the worker's problem file.
    problem: str | None
    kind: Literal["attempt"] = "attempt"


Details = VersionDetails | JudgmentDetails | AttemptDetails


@dataclass(frozen=True)
class DiffResult:
    """The comparison of the versions that the names `old` and `new` resolve to."""

    old: str
    new: str
    old_version: str
    new_version: str
    # A unified diff without line ends, or None if either version is not text.
    lines: list[str] | None


def build_details(reader: RunReader, name: str) -> Details:
    """Return the details of what `name` identifies."""
    target = names.resolve_name(reader, name)
    if isinstance(target, Judgment):
        return _build_judgment_details(reader, target)
    if isinstance(target, Record):
        return _build_attempt_details(reader, target)
    content = names.read_stored_content(reader, target, name)
    return VersionDetails(target, len(content), decode_text(content))


def get_judgment_status(reader: RunReader, judgment: Judgment) -> str:
    """Return the `standing` of `judgment`, as the rules conclude it."""
    scheduler = reader.scheduler
    if find_subject_job(reader.declaration, judgment.role) is None:
        # An amendment has removed the subject.
        return "past"
    if judgment.outcome == Outcome.ACCEPTED:
        return "holds" if scheduler.is_holding(judgment.id) else "stale"
    if judgment.id in list_refusals_in_force(reader, judgment.role):
        return "in force"
    return "superseded" if scheduler.is_superseded(judgment.id) else "past"


def list_refusals_in_force(reader: RunReader, subject: str) -> list[str]:
    """Return the ids of the refusals in force of a role, or of the output of a job with none."""
    if reader.declaration.find_role(subject) is not None:
        return reader.scheduler.list_role_refusals(subject)
    job = find_subject_job(reader.declaration, subject)
    refusals = reader.scheduler.list_output_refusals()
    return [refusal for name, refusal in refusals if job and name == job.name]


def _build_judgment_details(reader: RunReader, judgment: Judgment) -> JudgmentDetails:
    record = reader.records.get(judgment.record)
    return JudgmentDetails(
        id=judgment.id,
        time=record.time,
        judge=judgment.judge,
        role=judgment.role,
        version=judgment.version,
        outcome=judgment.outcome,
        scope=dict(judgment.scope),
        overrides=list(judgment.overrides),
        basis=dict(record.pins),
        findings=reader.versions.read_text(judgment.findings),
        standing=get_judgment_status(reader, judgment),
        operator=record.operator,
    )


def _build_attempt_details(reader: RunReader, record: Record) -> AttemptDetails:
    versions, job, judged = reader.versions, reader.declaration.find_job(record.job), []
    if record.kind == RecordKind.COMPLETED and record.outputs and job is not None:
        version = next(iter(record.outputs.values()))
        judged = [
            judgment
            for judgment in reader.list_output_judgments(job)
            if judgment.version == version
        ]
    notes = {name: versions.read_text(version) for name, version in record.notes.items()}
    return AttemptDetails(
        event=make_log_event(reader, record),
        inputs=dict(record.pins),
        not_kept=[
            name
            for name, pin in record.pins.items()
            if pin != ABSENT and not versions.has_version(pin)
        ],
        judged=[summarize_judgment(reader, judgment) for judgment in judged],
        traceback=notes.get("traceback"),
        output=notes.get("output"),
        problem=notes.get("problem"),
    )


def compare_versions(
    reader: RunReader, old: str, new: str | None, context: int = DEFAULT_CONTEXT_LINES
) -> DiffResult:
    """Compare `old` with `new` or, if `new` is None, with the completion before `old`."""
    if context < 0:
        raise InputError(f"The lines of context must be 0 or more, not {context}.")
    if new is None:
        old, new = _pair_with_previous(reader, old)
    old_version, new_version = (names.resolve_version(reader, name) for name in (old, new))
    lines: list[str] | None = []
    if old_version != new_version:
        old_text, new_text = (
            ""
            if version == ABSENT
            else decode_text(names.read_stored_content(reader, version, name))
            for name, version in ((old, old_version), (new, new_version))
        )
        if old_text is None or new_text is None:
            lines = None
        elif changes := list(iter_hunks(old_text, new_text, context)):
            lines = [f"--- {old}\t{old_version[:12]}", f"+++ {new}\t{new_version[:12]}", *changes]
    return DiffResult(old, new, old_version, new_version, lines)


def _pair_with_previous(reader: RunReader, name: str) -> tuple[str, str]:
    """Return the names of the same part in the previous completion and in `name` itself."""
    owner, colon, part = name.rpartition(":") if ":" in name else (name, "", "")
    declaration = reader.declaration
    if not declaration.find_declared_job(owner) and declaration.find_role(owner):
        owner = declaration.require_role(owner).filler or owner
    record = names.resolve_name(reader, owner)
    if not isinstance(record, Record):
        raise InputError(f"{name} is no attempt, job or role, so name a version to compare it to.")
    if record.job == owner:
        record = names.require_last_completion(reader, owner)
    if record.previous_completion is None:
        hint = "Name two versions to compare."
        raise InputError(f"No completed attempt came before {record.id}. {hint}")
    return record.previous_completion + colon + part, record.id + colon + part

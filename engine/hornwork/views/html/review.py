"""The outputs that wait for the operator's decision, and one output with its context."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from hornwork.errors import InputError
from hornwork.executor.handouts import get_handout_paths
from hornwork.executor.pins import get_pinned_members
from hornwork.facts.addresses import find_subject_job
from hornwork.model import limits as size_limits
from hornwork.model.enums import InputKind, Outcome
from hornwork.model.inspection import Inspection
from hornwork.model.plan import Input, Job, ModelJob
from hornwork.model.records import ABSENT, Record
from hornwork.session import Session
from hornwork.store.file_inputs import FileChangedError
from hornwork.text import truncate_line
from hornwork.views.html.changes import DiffBuilder, OutputDiff
from hornwork.views.html.documents import (
    AttemptSummary,
    TextExcerpt,
    make_document,
    read_output,
    summarize_attempt,
)
from hornwork.views.html.findings import EMPTY_FINDINGS, FindingBuilder, FindingRow
from hornwork.views.html.history import RunHistory
from hornwork.views.html.limits import PageLimits, TruncatedList
from hornwork.views.reader import make_reader
from hornwork.views.show import list_refusals_in_force

_JSON_KINDS = (InputKind.METADATA, InputKind.ATTEMPT, InputKind.JUDGMENT, InputKind.ITEM)
_MAX_FINDINGS = 10


class ReviewEntry(NamedTuple):
    """A role whose latest output waits for a decision, and the reason."""

    role: str
    label: str
    tone: str
    reason: str


@dataclass(frozen=True)
class ReviewItem:
    """A role's latest output, with all that the operator needs to decide on it."""

    role: str
    version: str
    reason: str
    # The refusals in force, which an acceptance must override.
    overrides: list[str]
    attempt: AttemptSummary
    content: TextExcerpt
    other_outputs: list[TextExcerpt]
    change: OutputDiff | None
    findings: list[FindingRow]
    inputs: TruncatedList[TextExcerpt]


def list_review_entries(inspection: Inspection) -> list[ReviewEntry]:
    """Return the outputs that await approval, then the refused outputs of exhausted jobs."""
    entries = {
        approval.role: ReviewEntry(approval.role, "awaits approval", "waiting", approval.reason)
        for approval in inspection.approvals
    }
    exhausted_jobs = set(inspection.exhausted_jobs)
    for refusal in inspection.refusals:
        if refusal.job in exhausted_jobs:
            entry = ReviewEntry(refusal.role, "out of attempts", "failed", refusal.findings)
            entries.setdefault(refusal.role, entry)
    return list(entries.values())


def build_review_item(
    session: Session, history: RunHistory, role_name: str, reason: str, limits: PageLimits
) -> ReviewItem:
    """Return the latest output of `role_name`. Raises `InputError` if it has none."""
    reader, job = make_reader(session), find_subject_job(session.declaration, role_name)
    version = session.scheduler.get_latest_output(job.name) if job else None
    if not job or not version or not (record := history.find_completion(job.name, version)):
        raise InputError(f"The run has no output of {truncate_line(role_name)} to review.")
    primary_name = next(iter(record.outputs))
    previous = next(
        (
            other
            for other in reversed(history.completions[job.name])
            if other.outputs.get(primary_name, version) != version
        ),
        None,
    )
    builder = FindingBuilder(reader, history, limits)
    judgments = [
        judgment
        for judgment in reversed(reader.list_output_judgments(job))
        if judgment.outcome == Outcome.REFUSED
        or (judgment.version == version and judgment.findings != EMPTY_FINDINGS)
    ]
    findings = [builder.make_record_row(record, False)] if "problem" in record.notes else []
    findings += map(builder.make_judgment_row, judgments[:_MAX_FINDINGS])
    # The operator approves these exact bytes, so none of them is left out.
    content = read_output(reader, record, primary_name, size_limits.MAX_OUTPUT_BYTES)
    return ReviewItem(
        role=role_name,
        version=version,
        reason=reason,
        overrides=list_refusals_in_force(reader, role_name),
        attempt=summarize_attempt(reader, record),
        content=content,
        other_outputs=[
            read_output(reader, record, name, limits.text_length)
            for name in list(record.outputs)[1:]
        ],
        change=previous and DiffBuilder(reader, limits).build_diff(previous, record, primary_name),
        findings=findings,
        inputs=_read_inputs(session, record, limits),
    )


def _read_inputs(
    session: Session, record: Record, limits: PageLimits
) -> TruncatedList[TextExcerpt]:
    job = session.declaration.get_revision(record.revision).require_job(record.job)
    inputs = list(_iter_inputs(session, job, record))
    excerpts = [_read_input(session, *entry, limits) for entry in inputs[: limits.review_inputs]]
    return TruncatedList(excerpts, len(inputs))


def _iter_inputs(session: Session, job: Job, record: Record) -> Iterator[tuple[str, Input, str]]:
    """Yield the name, declaration and version of each input, the instruction last."""
    instruction, hidden_names = "", []
    if isinstance(job, ModelJob) and record.revision == session.declaration.revision:
        instruction = job.instruction
        hidden_names = get_handout_paths(session, record.id).describe().ordering_inputs
    for name in sorted(job.inputs, key=lambda name: name == instruction):
        spec, version = job.inputs[name], record.pins.get(name, ABSENT)
        if version == ABSENT or name in hidden_names or spec.kind == InputKind.REFUSAL:
            continue
        if members := get_pinned_members(session, spec, version):
            for role, member in members.items():
                yield role, Input(InputKind.ROLE, role, role=role), member
        else:
            yield name, spec, version


def _read_input(
    session: Session, name: str, spec: Input, version: str, limits: PageLimits
) -> TextExcerpt:
    role = session.declaration.find_role(spec.role) if spec.role else None
    is_json = spec.origin in _JSON_KINDS or spec.fields is not None
    path = f"{name}.json" if is_json else role.path if role else spec.target
    if spec.kind == InputKind.FILE and session.files.is_directory(spec.target):
        return TextExcerpt(name, remark=f"The directory {session.files.resolve_path(spec.target)}.")
    if session.versions.has_version(version):
        content = session.versions.read(version)
    else:
        try:
            content = session.files.read(spec.target, version)
        except FileChangedError as error:
            return TextExcerpt(name, remark=str(error))
    return make_document(name, path, content, version[:12], limits.document_length)

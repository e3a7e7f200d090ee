"""Builds the record that closes an attempt, as completed or failed."""

from collections.abc import Mapping

from hornwork.executor import worker_files
from hornwork.executor.handout_paths import HandoutPaths
from hornwork.executor.pins import describe_changed_file
from hornwork.executor.worker_files import AttemptFailedError
from hornwork.model import limits
from hornwork.model.enums import RecordKind
from hornwork.model.plan import OWN_REFUSAL, Job
from hornwork.model.records import Record, WorkerCall
from hornwork.model.refusals import parse_refusal
from hornwork.model.results import AttemptResult
from hornwork.session import Session
from hornwork.text import compute_sha256, format_suggestion, mask_secrets, truncate_line

_MAX_REASON_LENGTH = 8000


class _InputChangedError(AttemptFailedError):
    """A file input no longer has the version that the attempt pinned."""


def stage_version(session: Session, content: bytes) -> str:
    """Return the version of `content`, which is stored with the first record that names it."""
    version = compute_sha256(content)
    session.pending_versions[version] = content
    return version


def with_outputs(
    session: Session, job: Job, record: Record, outputs: Mapping[str, bytes]
) -> Record:
    """Return `record` with `outputs` in the job's order. Raises `AttemptFailedError`."""
    for name, content in outputs.items():
        if name not in job.outputs:
            message = f"{job.name} has the undeclared output {truncate_line(str(name))}."
            raise AttemptFailedError(f"{message} {format_suggestion(str(name), job.outputs)}")
        worker_files.check_output_size(name, len(content))
    if not outputs:
        return record
    names = (name for name in job.outputs if name in outputs)
    return record._replace(outputs={name: stage_version(session, outputs[name]) for name in names})


def check_completion(session: Session, job: Job, record: Record) -> None:
    """Raise `AttemptFailedError` if a file input changed, or a refused output is unchanged."""
    if reason := describe_changed_file(session, job, record.pins):
        raise _InputChangedError(reason)
    with session.records.stage_record(record):
        is_unchanged = session.scheduler.is_unchanged_answer(record.id)
    if is_unchanged:
        refusal = parse_refusal(session.read_version(record.pins[OWN_REFUSAL]))
        findings = refusal.findings.decode(errors="replace").strip() if refusal else ""
        raise AttemptFailedError(f"The refused output is unchanged. The refusal said:\n{findings}")


def mark_failed(record: Record, reason: str) -> Record:
    """Return `record` as a failure. It keeps its outputs, which were paid for."""
    reason = mask_secrets(reason)
    if len(reason) > _MAX_REASON_LENGTH:
        reason = reason[:_MAX_REASON_LENGTH] + "..."
    return record._replace(kind=str(RecordKind.FAILED), reason=reason, judgments=())


def make_closing_record(
    session: Session, result: AttemptResult, call: WorkerCall | None = None
) -> Record:
    """Return the unwritten record with which `result` closes its open model attempt.

    `call` is the worker call as the coordinator measured it. By default it is built from `result`.
    """
    opened = session.records.get(result.attempt)
    job = session.declaration.require_job(opened.job)
    paths = HandoutPaths(session, job, opened)
    identity = {"model": result.model, "effort": result.effort, "origin": result.origin}
    worker = {name: value for name, value in identity.items() if value}
    call = call or _build_call(result, paths)
    record = opened._replace(kind=str(RecordKind.COMPLETED), worker=worker, call=call)
    output_error = None
    try:
        outputs = result.outputs
        outputs = worker_files.read_outputs(paths, job) if outputs is None else outputs
        record = with_outputs(session, job, record, outputs)
    except AttemptFailedError as error:
        output_error = str(error)
    if problem := _get_problem(result, paths):
        content = problem.encode(errors="backslashreplace")[: limits.MAX_FINDINGS_BYTES]
        record = record._replace(notes={"problem": stage_version(session, content)})
    if result.outcome == RecordKind.FAILED:
        reason = result.reason or problem or "The coordinator reported a failure."
        return mark_failed(record, reason)
    if (primary := job.outputs[0]) not in record.outputs:
        missing = f"The worker wrote no {primary} at {paths.get_output_path(primary)}."
        return mark_failed(record, output_error or problem or missing)
    try:
        worker_files.check_handed_inputs(paths)
        check_completion(session, job, record)
    except AttemptFailedError as error:
        input_changed = isinstance(error, _InputChangedError)
        return mark_failed(record, str(error))._replace(input_changed=input_changed)
    return record


def decode_problem(problem: bytes) -> str:
    """Return the text of a problem file, whatever bytes it holds."""
    return problem.decode("utf-8-sig", "backslashreplace").strip()


def _build_call(result: AttemptResult, paths: HandoutPaths) -> WorkerCall | None:
    """A failure that reports no usage may have had no worker, so it is not counted as a call."""
    usage = result.usage or worker_files.read_usage_file(paths.usage)
    is_answered = result.outcome == RecordKind.COMPLETED
    if usage is None and not is_answered:
        return None
    figures = vars(usage) if usage else {}
    is_reused = result.origin is not None
    return WorkerCall(
        result.attempt, model=result.model, answered=is_answered, reused=is_reused, **figures
    )


def _get_problem(result: AttemptResult, paths: HandoutPaths) -> str:
    if result.problem is None and result.outputs is None:
        return mask_secrets(decode_problem(worker_files.read_problem(paths)))
    return mask_secrets((result.problem or "").strip())

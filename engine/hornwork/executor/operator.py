"""The operator's actions on jobs: waive, cancel and rerun. Each call is one transaction."""

from collections.abc import Iterable

from hornwork.errors import InputError
from hornwork.executor.attempts import make_closing_record
from hornwork.executor.derived_files import sync_artifact, sync_handout_directories
from hornwork.executor.pins import pin_inputs
from hornwork.executor.selection import normalize_names, select_jobs
from hornwork.model.enums import RecordKind
from hornwork.model.identifiers import format_record_id
from hornwork.model.plan import Job
from hornwork.model.records import Record
from hornwork.model.results import AttemptResult
from hornwork.session import Session

_ID_PREFIXES = {
    RecordKind.WAIVED: "waiver",
    RecordKind.CANCELLED: "cancellation",
    RecordKind.RERUN: "rerun",
}


def get_login_name() -> str | None:
    """Return the login name of this process's user, or None if it has none."""
    import getpass

    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return None


def waive_jobs(session: Session, names: Iterable[str], reason: str) -> list[str]:
    """Let each job's last completion stand for its current inputs. Return the jobs' names."""
    jobs = select_jobs(session, names)
    if not isinstance(reason, str) or not reason.strip():
        raise InputError("A waiver needs a reason that is not empty.")
    for job in jobs:
        require_no_open_attempt(session, job, "waive")
    with session.transaction():
        for job in jobs:
            append_operator_record(session, job, RecordKind.WAIVED, reason)
    sync_artifact(session)
    return [job.name for job in jobs]


def cancel_jobs(session: Session, names: Iterable[str], reason: str) -> list[str]:
    """Cancel instances, closing their open attempts as failed. Return the jobs' names."""
    jobs = select_jobs(session, names)
    for job in jobs:
        if job.key is None:
            raise InputError(
                f"Only an instance of a template can be cancelled, and {job.name} is not one. "
                "To go on without it, waive it."
            )
    reason = str(reason) or "no reason was given."
    with session.transaction():
        for job in jobs:
            if attempt := session.records.get_head(job.name).open:
                result = AttemptResult(attempt, "failed", f"The operator cancelled it: {reason}")
                session.append(make_closing_record(session, result))
            append_operator_record(session, job, RecordKind.CANCELLED, reason)
    sync_handout_directories(session)
    sync_artifact(session)
    return [job.name for job in jobs]


def rerun_jobs(session: Session, names: Iterable[str], *, failed: bool) -> list[str]:
    """Make jobs ready with a new retry count. Return the jobs' names.

    With `failed`, take the jobs that caused the named ones, or their keys, to fail; no names then
    means every job. An open job, or one at `max-attempts`, is an error if it is named or if no
    other job is left, and is otherwise omitted.
    """
    scheduler, names = session.scheduler, normalize_names(names)
    if failed:
        selected = [j.name for j in select_jobs(session, names)] if names else scheduler.list_jobs()
        causes = (cause for name in selected for cause in scheduler.list_failure_causes(name))
        jobs = list(map(session.declaration.require_job, dict.fromkeys(causes)))
    else:
        jobs = select_jobs(session, names)
    eligible_jobs, errors = [], []
    for job in jobs:
        try:
            _require_rerunnable(session, job)
            eligible_jobs.append(job)
        except InputError as error:
            if job.name in names:
                raise
            errors.append(error)
    if errors and not eligible_jobs:
        raise errors[0]
    with session.transaction():
        for job in eligible_jobs:
            append_operator_record(session, job, RecordKind.RERUN)
    sync_artifact(session)
    return [job.name for job in eligible_jobs]


def _require_rerunnable(session: Session, job: Job) -> None:
    require_no_open_attempt(session, job, "rerun")
    if session.scheduler.is_attempt_limit_reached(job.name):
        count = session.records.get_head(job.name).opened
        raise InputError(
            f"{job.name} has reached max-attempts ({count}), which rerun does not lift. "
            "Raise it in the plan and run `hornwork amend`."
        )


def require_no_open_attempt(session: Session, job: Job, action: str) -> None:
    """Raise `InputError` if `job` has an open attempt. `action` is the verb for the message."""
    if attempt := session.records.get_head(job.name).open:
        raise InputError(f"{attempt} is open. Report its result before you {action} {job.name}.")


def append_operator_record(session: Session, job: Job, kind: RecordKind, reason: str = "") -> None:
    """Append a waiver, cancellation or rerun request. The first two pin the job's inputs."""
    record_id = format_record_id(_ID_PREFIXES[kind], session.records.next_seq)
    pins = {} if kind == RecordKind.RERUN else pin_inputs(session, job)
    session.append(
        Record(str(kind), record_id, job.name, pins=pins, reason=reason, operator=get_login_name())
    )

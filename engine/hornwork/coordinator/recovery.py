"""Finds the calls that a running or killed drive has in flight."""

from collections.abc import Iterable
from pathlib import Path

from hornwork.coordinator.call_log import INTERRUPTED_ERROR
from hornwork.coordinator.spool import AnswerSpool
from hornwork.errors import InputError
from hornwork.model.enums import RecordKind
from hornwork.model.identifiers import get_attempt_job, get_template
from hornwork.model.records import WorkerCall
from hornwork.model.results import AttemptResult
from hornwork.session import Session
from hornwork.store.drive_lock import DRIVE_DIRECTORY, is_drive_running


def can_resume(session: Session, spool: AnswerSpool, attempt: str) -> bool:
    """Return whether a call of an earlier drive is running for `attempt`, or left a result."""
    from hornwork.workers.launches import has_pending_launch

    is_spooled = attempt in spool.inherited
    return is_spooled or has_pending_launch(Path(session.run_dir, DRIVE_DIRECTORY, attempt))


def require_not_running(session: Session, results: Iterable[AttemptResult]) -> None:
    """Raise `InputError` if a worker of drive may still be writing the attempt of a result."""
    launch_root = Path(session.run_dir, DRIVE_DIRECTORY)
    is_driven = is_drive_running(session.run_dir)
    # Malformed results are reported by `advance`.
    attempts = [getattr(result, "attempt", None) for result in results]
    for attempt in filter(attempts.__contains__, session.records.list_open_attempts()):
        job = get_attempt_job(attempt)
        held_jobs = session.records.get_settings().get("hold", ())
        if is_driven and {job, get_template(job)}.isdisjoint(held_jobs):
            raise InputError(
                f"A drive is running {attempt}, and reports its result itself. Nothing was "
                "changed. Wait for the drive, or stop it first."
            )
        if (launch_root / attempt).exists():
            from hornwork.workers.launches import is_launch_running

            if is_launch_running(launch_root / attempt):
                raise InputError(
                    f"The worker that a drive started for {attempt} is still running. Nothing "
                    "was changed. Run `hornwork drive` again to wait for its result."
                )


def list_lost_calls(session: Session, spool: AnswerSpool) -> list[WorkerCall]:
    """Return the last call of each open attempt, if it has no result and cannot be resumed."""
    records = session.records
    open_attempts = records.list_open_attempts()
    if not open_attempts or records.drive_state.is_closed:
        return []
    launched: dict[str, tuple[str, str | None]] = {}
    first_seq = max(records.drive_state.start_seq, records.get(open_attempts[0]).seq)
    for record in records.iter_records_after(first_seq):
        if record.kind == RecordKind.LAUNCHED:
            for attempt in record.settings["attempts"]:
                launched[get_attempt_job(attempt)] = (attempt, record.settings.get("model"))
        elif record.kind == RecordKind.CALLED:
            launched.pop(record.job, None)
    models = dict(launched.values())
    return [
        WorkerCall(attempt, model=models[attempt], answered=False, error=INTERRUPTED_ERROR)
        for attempt in open_attempts
        if attempt in models and not can_resume(session, spool, attempt)
    ]

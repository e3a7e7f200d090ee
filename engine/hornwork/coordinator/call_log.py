"""Converts launches and call results to records."""

from hornwork.model.calls import CallResult
from hornwork.model.drive_state import LAUNCHES
from hornwork.model.enums import RecordKind
from hornwork.model.identifiers import format_record_id, get_attempt_job
from hornwork.model.records import Record, WorkerCall
from hornwork.session import Session

INTERRUPTED_ERROR = "The call was interrupted."
_MAX_ERROR_LENGTH = 2000


def build_call(attempt: str, worker: str, result: CallResult) -> WorkerCall:
    """Return the stored form of a call of `worker` that gave `result`."""
    return WorkerCall(
        attempt,
        worker,
        result.model,
        duration=round(result.duration, 3),
        answered=result.is_answer,
        error=result.error[:_MAX_ERROR_LENGTH] or None,
        **(vars(result.usage) if result.usage else {}),
    )


def append_call(session: Session, call: WorkerCall, *, was_sent: bool = True) -> None:
    """Record a call that closes no attempt. Unless `was_sent`, it is not counted as usage."""
    record_id = format_record_id("call", session.records.next_seq)
    record = Record(RecordKind.CALLED, record_id, get_attempt_job(call.attempt))
    session.append(
        record._replace(call=call) if was_sent else record._replace(reason=call.error or "")
    )


def append_launches(session: Session, models: dict[str, str | None]) -> None:
    """Record the calls that are about to start, so that a kill cannot hide them.

    `models` maps each attempt to the model of its worker. There is one record for each model.
    """
    for model in dict.fromkeys(models.values()):
        attempts = [attempt for attempt in models if models[attempt] == model]
        settings = {"attempts": attempts} | ({"model": model} if model else {})
        record_id = format_record_id("launch", session.records.next_seq)
        session.append(Record(RecordKind.LAUNCHED, record_id, LAUNCHES, settings=settings))

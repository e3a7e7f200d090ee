"""Checks that a result names an attempt that was handed out."""

from hornwork.errors import InputError
from hornwork.model.enums import RecordKind
from hornwork.model.plan import ModelJob
from hornwork.model.result_validation import RESULT_OUTCOMES
from hornwork.session import Session
from hornwork.store.schema import make_corruption_error
from hornwork.text import format_suggestion, truncate_line


def require_handed_out(session: Session, attempt: str) -> None:
    """Raise `InputError` unless `attempt` is an open or closed attempt of a model job."""
    records = session.records
    record = records.find(attempt)
    if record is None or record.kind not in (RecordKind.OPENED, *RESULT_OUTCOMES):
        if attempt in records.list_open_attempts():
            raise make_corruption_error(f"The record of {attempt}")
    elif isinstance(session.declaration.find_job(record.job), ModelJob):
        if (record.kind == RecordKind.OPENED) != (records.get_head(record.job).open == attempt):
            raise make_corruption_error(f"The index of the records of {record.job}")
        return
    open_attempts = records.list_open_attempts()
    hint = format_suggestion(attempt, open_attempts) if open_attempts else "None is open."
    raise InputError(
        f"No attempt {truncate_line(attempt)} was handed out. {hint} Nothing was changed."
    )

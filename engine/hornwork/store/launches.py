"""Reads the launch records of drives."""

from hornwork.model.enums import RecordKind
from hornwork.store.record_log import RecordLog


def list_launched_attempts(records: RecordLog) -> list[str]:
    """Return the open attempts for which a drive has made a call."""
    open_attempts = records.list_open_attempts()
    if not open_attempts or not records.drive_state.start_seq:
        return []
    unlaunched = set(open_attempts)
    for record in records.iter_records_after(records.get(open_attempts[0]).seq):
        if record.kind == RecordKind.LAUNCHED:
            unlaunched.difference_update(record.settings["attempts"])
            if not unlaunched:
                break
    return [attempt for attempt in open_attempts if attempt not in unlaunched]

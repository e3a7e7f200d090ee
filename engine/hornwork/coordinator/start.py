"""Records the start of a drive: its settings, and the calls that a killed drive lost."""

import os

from hornwork.coordinator import call_log
from hornwork.coordinator.config import DriveConfig
from hornwork.coordinator.monitor import Monitor
from hornwork.coordinator.recovery import list_lost_calls
from hornwork.coordinator.registry import WorkerRegistry
from hornwork.coordinator.spool import AnswerSpool
from hornwork.model.drive_state import Section
from hornwork.model.enums import RecordKind
from hornwork.model.identifiers import format_record_id
from hornwork.model.records import DRIVE_SETTINGS, Record
from hornwork.session import Session


def _count_unresolved_problems(session: Session) -> int:
    """Query the rules for every job only if a problem may have been left since the last drive."""
    state = session.records.drive_state
    may_have_problem = (
        state.settings.get("inherited_problems", True)
        or state.sections[Section.INCIDENTS]
        or any("problem" in r.notes for r in session.records.iter_records_after(state.last_seq))
    )
    return len(session.scheduler.get_unresolved_problems()) if may_have_problem else 0


def record_start(
    session: Session, config: DriveConfig, registry: WorkerRegistry, spool: AnswerSpool
) -> None:
    """Record the drive's settings, which discards the last drive's observations."""
    records = session.records
    settings = config.get_settings(records.get_settings())
    if records.count_open_attempts() or session.scheduler.find_active_job():
        jobs = list(session.declaration.iter_declared_jobs())
        registry.validate_workers(jobs, settings["max_cost"])
        settings["message_jobs"] = registry.list_message_jobs(jobs)
    settings["inherited_problems"] = _count_unresolved_problems(session) or None
    lost_calls = list_lost_calls(session, spool)
    interrupted_count = records.drive_state.get_interrupted_call_count() + len(lost_calls)
    with session.transaction():
        for call in lost_calls:
            call_log.append_call(session, call)
        record_id = format_record_id("drive", records.next_seq)
        settings["pid"] = os.getpid()
        session.append(Record(RecordKind.CONFIGURED, record_id, DRIVE_SETTINGS, settings=settings))
        monitor = Monitor(session)
        monitor.count_interrupted_calls(interrupted_count)
        monitor.flush()

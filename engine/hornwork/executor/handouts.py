"""Opens attempts of model jobs, and rebuilds the hand-out of an open attempt from its record."""

import os
from collections.abc import Callable
from contextlib import ExitStack

from hornwork.executor.handout_files import write_handout_directory
from hornwork.executor.handout_paths import HandoutPaths
from hornwork.executor.pins import pin_inputs, refresh_file_inputs
from hornwork.model.enums import RecordKind
from hornwork.model.identifiers import format_attempt_id
from hornwork.model.plan import OWN_REFUSAL, Job
from hornwork.model.records import Record
from hornwork.model.results import Handout
from hornwork.scheduler import DUE
from hornwork.session import Session
from hornwork.store import filesystem


def make_attempt_record(session: Session, job: Job, kind: RecordKind) -> Record:
    """Return the unwritten record of the next attempt of `job`, with its inputs pinned."""
    head = session.records.get_head(job.name)
    attempt = format_attempt_id(job.name, head.opened + 1)
    pins = pin_inputs(session, job)
    record = Record(str(kind), attempt, job.name, pins=pins, previous_completion=head.completed)
    # A new refusal is a cause, but the rules cannot read it until this record stores it.
    if head.last and pins.get(OWN_REFUSAL) not in session.pending_versions:
        record = _add_unrecorded_cause(session, record)
    if kind == RecordKind.OPENED and head.last and head.outcome == RecordKind.FAILED:
        failure = session.records.get(head.last)
        lost_attempt = failure.id if failure.input_changed else failure.previous_lost_attempt
        return record._replace(previous_lost_attempt=lost_attempt)
    return record


def _add_unrecorded_cause(session: Session, record: Record) -> Record:
    """Store why the job is due, if no rule could derive that from the records afterwards."""
    with session.records.stage_record(record._replace(seq=session.records.next_seq)):
        if session.scheduler.has_cause(record.id):
            return record
    # A final colon announces a proof step, and the record stores none.
    message = session.scheduler.describe(DUE, record.job)
    return record._replace(cause=message.rstrip(":.") + ".")


def open_handouts(
    session: Session, select_job: Callable[[], str | None], *, in_memory: bool
) -> list[Handout]:
    """Open an attempt of each job that `select_job` returns, in one transaction.

    It returns early if a file input has changed, since a code job may then have to run first.
    Unless `in_memory`, the directories are durable before the records are.
    """
    handouts: list[Handout] = []
    written: list[str] = []
    # A call that was killed before its commit may have left a directory.
    existing_names = set(os.listdir(session.handouts)) if os.path.isdir(session.handouts) else set()
    with ExitStack() as cleanup, session.transaction():
        while name := select_job():
            job = session.declaration.require_job(name)
            if refresh_file_inputs(session, job):
                break
            record = session.append(make_attempt_record(session, job, RecordKind.OPENED))
            paths = HandoutPaths(session, job, record)
            if record.id in existing_names:
                filesystem.remove_path(paths.directory)
            handout = paths.load()
            if not in_memory:
                cleanup.callback(filesystem.remove_path, paths.directory)
                written += write_handout_directory(handout)
            handouts.append(handout if in_memory else Handout(**handout.to_dict()))
        filesystem.fsync_paths([*written, session.handouts] if written else [])
        # A failed commit may still have reached the disk, so the next call does any cleanup.
        cleanup.pop_all()
    return handouts


def get_handout_paths(session: Session, attempt: str) -> HandoutPaths:
    """Return the layout of the open attempt `attempt`."""
    record = session.records.get(attempt)
    return HandoutPaths(session, session.declaration.require_job(record.job), record)


def restore_handout(session: Session, attempt: str, *, whole: bool) -> None:
    """Restore the missing files of the hand-out of `attempt`. `whole` rewrites the prompt."""
    paths = get_handout_paths(session, attempt)
    if whole or not all(map(os.path.exists, paths.list_written_paths())):
        filesystem.fsync_paths(write_handout_directory(paths.load(), overwrite=False))

"""Makes `artifact/` and `handouts/` agree with the records."""

import json
import os
from contextlib import closing, suppress

from hornwork.errors import BusyError
from hornwork.session import Session
from hornwork.store import filesystem
from hornwork.store.database import open_snapshot
from hornwork.store.drive_lock import is_drive_running
from hornwork.store.lock import hold_lock
from hornwork.store.record_log import RecordLog

# Holds the run directory and library for which the open prompts were written.
_LOCATION_MARKER = ".location"


def sync_artifact(session: Session) -> None:
    """Make `artifact/` hold each member at its role's path, and nothing else."""
    expected = {path: version for version, path in session.scheduler.get_artifact_files().values()}
    filesystem.mirror_directory(
        session.artifact, expected, session.artifact_digests, session.versions.read
    )


def repair_derived_files(reader: Session) -> None:
    """Restore the files that a reader's report names, if that needs no waiting and is permitted.

    A killed call or a move may have left them behind the records. An active writer will do it.
    """
    run_dir = reader.run_dir
    # Private writes mean an older format, whose migration still needs the old files.
    if reader.database.has_private_writes or not os.access(run_dir, os.W_OK):
        return
    with suppress(BusyError, PermissionError), hold_lock(run_dir, 0):
        if is_drive_running(run_dir):
            return
        with closing(open_snapshot(run_dir)) as latest:
            if RecordLog(latest).log_position != reader.records.log_position:
                return
        from hornwork.executor.handouts import restore_handout

        sync_handout_directories(reader)
        for attempt in reader.records.list_open_attempts():
            restore_handout(reader, attempt, whole=False)
        sync_artifact(reader)


def sync_handout_directories(session: Session) -> None:
    """Remove what belongs to no open attempt, and write missing or relocated hand-outs."""
    filesystem.ensure_directory(session.handouts)
    present = set(os.listdir(session.handouts))
    open_attempts = session.records.list_open_attempts()
    for name in present.difference(open_attempts, [_LOCATION_MARKER]):
        filesystem.remove_path(f"{session.handouts}/{name}")
    marker = f"{session.handouts}/{_LOCATION_MARKER}"
    location = json.dumps([session.run_dir, session.library]).encode()
    has_moved = True
    if os.path.isfile(marker):
        with open(marker, "rb") as file:
            has_moved = file.read() != location
    for attempt in open_attempts:
        # Git drops empty directories, so a cloned hand-out may lack the one for outputs.
        if has_moved or not os.path.isdir(f"{session.handouts}/{attempt}/outputs"):
            from hornwork.executor.handouts import restore_handout

            restore_handout(session, attempt, whole=True)
    if has_moved:
        filesystem.write_atomically(marker, location)

"""Reports the activity of a run's drive."""

from hornwork.model.drive_results import DriveActivity
from hornwork.model.drive_state import CallFailures, Section, WorkerHealth
from hornwork.store.drive_lock import is_drive_running
from hornwork.store.launches import list_launched_attempts
from hornwork.store.run_store import RunStore


def describe_drive(store: RunStore) -> DriveActivity:
    """Return whether a drive is running, and the worker errors that are still current."""
    state, is_running = store.records.drive_state, is_drive_running(store.run_dir)
    open_attempts = set(store.records.list_open_attempts())
    failures = (CallFailures(*entry) for entry in state.sections[Section.FAILURES].values())
    workers = {name: WorkerHealth(*row) for name, row in state.sections[Section.WORKERS].items()}
    return DriveActivity(
        running=is_running,
        pid=state.settings.get("pid") if is_running else None,
        jobs=state.settings.get("jobs") if is_running else None,
        worker_errors={
            name: health.error
            for name, health in workers.items()
            if store.records.get_head(health.job).open
        },
        attempt_errors={
            item.attempt: item.error for item in failures if item.attempt in open_attempts
        },
        abandoned_attempts=[] if is_running else list_launched_attempts(store.records),
    )

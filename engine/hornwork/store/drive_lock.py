"""The drive lock: an `flock` that a drive holds for its whole duration."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from hornwork.errors import BusyError
from hornwork.store.lock import open_lock_file, try_lock, wait_for_lock

DRIVE_DIRECTORY = "drive"
_LOCK_PATH = f"{DRIVE_DIRECTORY}/lock"
# `is_drive_running` holds the lock for an instant, which must not refuse a starting drive.
_ACQUIRE_SECONDS = 0.2


@contextmanager
def hold_drive_lock(run_dir: str) -> Iterator[None]:
    """Hold the lock, or raise `BusyError` if another drive does."""
    os.makedirs(f"{run_dir}/{DRIVE_DIRECTORY}", exist_ok=True)
    with open_lock_file(f"{run_dir}/{_LOCK_PATH}") as descriptor:
        if not wait_for_lock(descriptor, _ACQUIRE_SECONDS):
            raise BusyError(f"Another drive is running on {run_dir}. Wait for it, or stop it.")
        yield


def is_drive_running(run_dir: str) -> bool:
    """Return whether a drive holds the lock. Needs no write access."""
    try:
        with open(f"{run_dir}/{_LOCK_PATH}") as lock_file:
            return not try_lock(lock_file.fileno(), fcntl.LOCK_SH)
    except OSError:
        return False

"""The run lock: an `flock` on a file in the run, which the kernel releases if the holder dies.

The lock is on a regular file because NFS locks a directory on one machine only. The holder
writes the attempt id of the code job that it is running into the file. An id in an unlocked
file therefore names an interrupted attempt.
"""

import fcntl
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from hornwork.errors import BusyError
from hornwork.model.records import UnfinishedAttempt

LOCK_FILE = "records.lock"
# The marker is padded to a fixed size, so that replacing it is a single write.
_MARKER_BYTES = 1024
# The descriptor that each thread holds for each run, by (thread, device, inode).
_held_descriptors: dict[tuple[int, int, int], int] = {}
_open_descriptors: set[int] = set()


def _close_descriptors_in_child() -> None:
    # A lock lasts as long as any copy of its descriptor, and a child may outlive this process.
    for descriptor in _open_descriptors:
        os.close(descriptor)
    _open_descriptors.clear()
    _held_descriptors.clear()


os.register_at_fork(after_in_child=_close_descriptors_in_child)


@contextmanager
def hold_lock(run_dir: str, timeout: float) -> Iterator[int]:
    """Hold the run lock, and yield its descriptor. Re-entrant within a thread."""
    status = os.stat(run_dir)
    holder = (threading.get_ident(), status.st_dev, status.st_ino)
    if holder in _held_descriptors:
        yield _held_descriptors[holder]
        return
    with open_lock_file(f"{run_dir}/{LOCK_FILE}") as descriptor:
        if not wait_for_lock(descriptor, timeout):
            marker = read_marker(descriptor, is_running=True)
            activity = f" It is running {marker.attempt}." if marker else ""
            raise BusyError(
                f"Another call has held the lock of {run_dir} for over {timeout:g} seconds."
                f"{activity} Nothing was changed. Retry, or pass a longer --wait."
            )
        _held_descriptors[holder] = descriptor
        try:
            yield descriptor
        finally:
            _held_descriptors.pop(holder, None)


@contextmanager
def open_lock_file(path: str) -> Iterator[int]:
    """Yield a descriptor of the lock file `path`. A forked child does not inherit it."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    _open_descriptors.add(descriptor)
    try:
        yield descriptor
    finally:
        if descriptor in _open_descriptors:
            _open_descriptors.remove(descriptor)
            os.close(descriptor)


def wait_for_lock(descriptor: int, timeout: float) -> bool:
    """Lock `descriptor` exclusively. Returns False if that takes over `timeout` seconds."""
    deadline, delay = time.monotonic() + timeout, 0.001
    while not try_lock(descriptor, fcntl.LOCK_EX):
        if not time.monotonic() < deadline:
            return False
        time.sleep(delay)
        delay = min(2 * delay, 0.02)
    return True


def try_lock(descriptor: int, operation: int) -> bool:
    """Return whether the `flock` `operation` succeeded without waiting."""
    try:
        fcntl.flock(descriptor, operation | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def write_marker(descriptor: int, attempt: str | None) -> None:
    """Name `attempt` as running, or clear the marker. Not synced: it need only survive a kill."""
    text = f"{time.time():.3f} {attempt}" if attempt else ""
    os.pwrite(descriptor, text.encode().ljust(_MARKER_BYTES), 0)


def read_marker(descriptor: int, *, is_running: bool) -> UnfinishedAttempt | None:
    """Return the attempt that the lock file names."""
    text = os.pread(descriptor, _MARKER_BYTES, 0).decode(errors="replace").strip()
    started_at, _, attempt = text.partition(" ")
    try:
        return UnfinishedAttempt(attempt, float(started_at), is_running)
    except ValueError:
        return None


def read_lock_file(run_dir: str) -> UnfinishedAttempt | None:
    """Return the running or interrupted code attempt, without waiting for the lock."""
    try:
        descriptor = os.open(f"{run_dir}/{LOCK_FILE}", os.O_RDONLY)
    except OSError:
        return None
    try:
        # Probe the lock only if there is a marker, since the probe briefly excludes a writer.
        if read_marker(descriptor, is_running=True) is None:
            return None
        return read_marker(descriptor, is_running=not try_lock(descriptor, fcntl.LOCK_SH))
    finally:
        os.close(descriptor)

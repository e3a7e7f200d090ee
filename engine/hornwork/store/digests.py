"""SHA-256 digests of files, cached by a signature of each file's `stat` result."""

import hashlib
import os
import stat
import time
from collections.abc import Iterable
from functools import partial
from operator import attrgetter

# The resolution of file timestamps. A second write within one tick leaves them unchanged.
_FINE_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000
# Above this size, waiting for the tick to end is cheaper than hashing the file again later.
_MIN_BYTES_TO_WAIT = 8 * 1024 * 1024
MISSING_SIGNATURE = 0
UNKNOWN_SIGNATURE = 1
# ctime cannot be set, so it reveals a rewrite that keeps the size and restores mtime.
_get_stat_fields = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino")


def compute_signature(status: os.stat_result) -> int:
    """Return a hash of the `stat` fields that change when a file is written."""
    return hash(_get_stat_fields(status))


def compute_signatures(directory: str, paths: Iterable[str]) -> list[int]:
    """Return the signature of each path under `directory`; `UNKNOWN_SIGNATURE` if `stat` fails."""
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    # This dominates a call that finds nothing changed, so the loop runs in C.
    remaining = map(hash, map(_get_stat_fields, map(partial(os.stat, dir_fd=descriptor), paths)))
    signatures: list[int] = []
    try:
        while True:
            try:
                signatures.extend(remaining)
                return signatures
            except OSError:
                signatures.append(UNKNOWN_SIGNATURE)
    finally:
        os.close(descriptor)


def get_tick_end(status: os.stat_result) -> int:
    """Return the time, in nanoseconds, after which a write is certain to change the signature."""
    has_subseconds = status.st_ctime_ns % 1_000_000_000
    return status.st_ctime_ns + (_FINE_TICK_NS if has_subseconds else _COARSE_TICK_NS)


def hash_file(path: str) -> tuple[int, str]:
    """Return the signature and digest of a file; `UNKNOWN_SIGNATURE` if it was just written."""
    with open(path, "rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        remaining_ns = get_tick_end(status) - time.time_ns()
        if 0 < remaining_ns <= _COARSE_TICK_NS and status.st_size > _MIN_BYTES_TO_WAIT:
            time.sleep(remaining_ns / 1e9)
            remaining_ns = 0
        hasher = hashlib.sha256()
        while block := file.read(min(status.st_size + 1024, 1 << 20)):
            hasher.update(block)
    return UNKNOWN_SIGNATURE if remaining_ns > 0 else compute_signature(status), hasher.hexdigest()


class DigestCache:
    """Maps a name to `(signature, digest)`. A file is hashed again when its signature changes."""

    def __init__(self, entries: dict[str, tuple[int, str]]) -> None:
        self.entries = entries
        self.is_modified = False

    def get_digest(self, name: str, path: str, status: os.stat_result) -> str | None:
        """Return the digest of `path`, whose `stat` result is `status`; None unless a file."""
        if not stat.S_ISREG(status.st_mode):
            return None
        entry = self.entries.get(name)
        if entry is None or entry[0] != compute_signature(status):
            self.store_entry(name, entry := hash_file(path))
        return entry[1]

    def store_entry(self, name: str, entry: tuple[int, str]) -> None:
        """Set the entry of `name`."""
        if self.entries.get(name) != entry:
            self.entries[name], self.is_modified = entry, True

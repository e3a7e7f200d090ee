"""The on-disk cache: a checksummed key-value store. Deleting it costs only time.

A cache file is never modified. A save writes a copy and renames it into place, so each process
reads a consistent snapshot without a lock, and a killed writer leaves the previous file intact.
A large file is not copied for a small change: an overlay file, which names the version of the
file that it belongs to, holds the entries that have changed.
"""

import marshal
import os
import sqlite3
import zlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from hornwork.atomic_files import replace_atomically

CACHE_FILE = "cache.sqlite"
OVERLAY_FILE = f"{CACHE_FILE}.overlay"
_TEMPORARY_PREFIX = f".{CACHE_FILE}."
# Each save rewrites the whole overlay, so it is used only for a file that is larger than this.
_MAX_OVERLAY_BYTES = 1 << 20
# The entry that holds a random version of the file.
_VERSION_KEY = "cache version"
_PRAGMAS = ("locking_mode = EXCLUSIVE", "journal_mode = OFF", "synchronous = OFF")
_URI_ESCAPES = str.maketrans({"%": "%25", "?": "%3f", "#": "%23"})


class CorruptCacheError(Exception):
    """The cache file failed an integrity check, and must be discarded."""


class MemoCache:
    """A snapshot of the cache file in `directory`. Values are anything that `marshal` takes."""

    def __init__(self, directory: str) -> None:
        self._directory = os.path.abspath(directory)
        self._path = os.path.join(self._directory, CACHE_FILE)
        self._connection: sqlite3.Connection | None = None
        self._overlay_path = os.path.join(self._directory, OVERLAY_FILE)
        # Compressed values that are not in the file: the overlay, and those staged since.
        self._staged: dict[str, bytes] = {}
        if os.path.isfile(self._path) and not os.path.islink(self._path):
            with suppress(sqlite3.Error):
                uri = f"file://{self._path.translate(_URI_ESCAPES)}?immutable=1"
                self._connection = sqlite3.connect(uri, uri=True, check_same_thread=False)
            # Without its overlay, the file is an earlier snapshot.
            with suppress(OSError, CorruptCacheError):
                self._load_overlay()

    def _load_overlay(self) -> None:
        if os.path.isfile(self._overlay_path):
            with open(self._overlay_path, "rb") as file:
                checksum, content = int.from_bytes(file.read(4)), file.read()
            if content and checksum == zlib.crc32(content):
                version, entries = marshal.loads(content)
                if version == self.get(_VERSION_KEY):
                    self._staged = entries

    @property
    def is_new(self) -> bool:
        """Whether there is no snapshot, so that a save starts from an empty file."""
        return self._connection is None

    def get(self, key: str) -> Any:
        """Return the value of `key`, or None. Raises `CorruptCacheError`."""
        if key in self._staged:
            return marshal.loads(zlib.decompress(self._staged[key]))
        if self._connection is None:
            return None
        statement = "SELECT value, checksum FROM entries WHERE key = ?"
        try:
            row = self._connection.execute(statement, (key,)).fetchone()
        except (sqlite3.Error, UnicodeDecodeError) as error:
            raise CorruptCacheError from error
        if row is None:
            return None
        value, checksum = row
        if not isinstance(value, bytes) or _compute_checksum(key, value) != checksum:
            raise CorruptCacheError
        return marshal.loads(zlib.decompress(value))

    def require(self, key: str) -> Any:
        """Return the value of a `key` that is known to have been saved."""
        if (value := self.get(key)) is None:
            raise CorruptCacheError
        return value

    def stage(self, entries: Mapping[str, Any]) -> None:
        """Hold `entries` in memory, compressed, until the next save."""
        for key, value in entries.items():
            self._staged[key] = zlib.compress(marshal.dumps(value), 1)

    def save(self, entries: Mapping[str, Any]) -> bool:
        """Save this snapshot plus `entries`. Return False if the directory is not writable."""
        self.stage(entries)
        try:
            self._remove_temporary_files()
            if self._connection and self._fits_overlay():
                self._write_overlay()
                return True
        except OSError:
            return False
        return self._replace_file()

    def _fits_overlay(self) -> bool:
        overlay_bytes = sum(map(len, self._staged.values()))
        is_large = os.path.isfile(self._path) and os.path.getsize(self._path) > _MAX_OVERLAY_BYTES
        return is_large and overlay_bytes <= _MAX_OVERLAY_BYTES

    def _write_overlay(self) -> None:
        content = marshal.dumps((self.require(_VERSION_KEY), self._staged))
        with (
            replace_atomically(self._overlay_path, os.urandom(8).hex()) as temporary,
            open(temporary, "xb") as file,
        ):
            file.write(zlib.crc32(content).to_bytes(4) + content)

    def _replace_file(self) -> bool:
        self.stage({_VERSION_KEY: os.urandom(16)})
        rows = ((key, _compute_checksum(key, value), value) for key, value in self._staged.items())
        copy = None
        try:
            with replace_atomically(self._path, os.urandom(8).hex()) as temporary:
                copy = sqlite3.connect(temporary, isolation_level=None, check_same_thread=False)
                for pragma in _PRAGMAS:
                    copy.execute(f"PRAGMA {pragma}")
                if self._connection is None:
                    copy.execute("CREATE TABLE entries (key TEXT PRIMARY KEY, checksum, value)")
                else:
                    self._connection.backup(copy)
                copy.execute("BEGIN")
                copy.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
                copy.execute("COMMIT")
        except (sqlite3.Error, OSError, UnicodeDecodeError) as error:
            self._staged.pop(_VERSION_KEY)
            if copy is not None:
                copy.close()
            if isinstance(error, OSError | sqlite3.OperationalError):
                return False
            raise CorruptCacheError from error
        self.close()
        self._connection = copy
        with suppress(OSError):
            os.unlink(self._overlay_path)
        return True

    def _remove_temporary_files(self) -> None:
        """Remove what killed writers left. A concurrent writer loses its save, which is safe."""
        for name in os.listdir(self._directory):
            if name.startswith(_TEMPORARY_PREFIX):
                with suppress(OSError):
                    os.unlink(os.path.join(self._directory, name))

    def delete(self) -> None:
        """Close the snapshot and remove the file."""
        self.close()
        with suppress(OSError):
            os.unlink(self._path)

    def close(self) -> None:
        """Drop the snapshot. The cache then reads as empty."""
        self._staged.clear()
        if self._connection is not None:
            self._connection.close()
            self._connection = None


def _compute_checksum(key: str, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key.encode()))

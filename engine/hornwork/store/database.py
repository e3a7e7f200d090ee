"""The connection to a run's SQLite file: transactions, snapshots and error translation.

On a local file system the file uses a write-ahead log, so a reader and the writer never wait for
each other. That needs shared memory, so on a network file system it uses a rollback journal, and
a reader works on a private copy.

Never open the file with plain file calls in a process that may have a connection to it: closing
any descriptor of a file releases all of the process's POSIX locks on it, SQLite's included.
"""

import os
import sqlite3
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from hornwork.errors import BusyError, DamagedRunError, HornworkError, MachineError, NoRunError
from hornwork.store.filesystem import is_network_path
from hornwork.store.schema import (
    APPLICATION_ID,
    FORMAT,
    SCHEMA,
    decode_with_checksum,
    encode_with_checksum,
    make_corruption_error,
)

DATABASE_FILE = "records.sqlite"
_CORRUPTION_CODES = (
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_ERROR,
    sqlite3.SQLITE_CONSTRAINT,
)
# SQLite's message about a corrupt schema quotes the schema, which may not be valid UTF-8.
_ERRORS = (sqlite3.Error, UnicodeDecodeError)
_BUSY_TIMEOUT_SECONDS = 30.0
_URI_ESCAPES = str.maketrans({"%": "%25", "?": "%3f", "#": "%23"})


def require_run(run_dir: str) -> None:
    """Raise `NoRunError` unless `run_dir` has a database file."""
    if not os.path.isfile(os.path.join(run_dir, DATABASE_FILE)):
        hint = "Check the path, or create one with `hornwork start`."
        raise NoRunError(f"There is no run in {run_dir}. {hint}")


class Database:
    """A read-write connection. The caller holds the run lock while it writes."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._pid = os.getpid()
        self._transaction_depth = 0
        self._deferred_writes: dict[Callable[[], None], None] = {}
        # Whether this connection has written to a private copy, and so differs from the run.
        self.has_private_writes = False
        # Called after a transaction that had changed rows is rolled back.
        self.on_rollback: Callable[[], None] = lambda: None
        with self._translate_errors():
            self._connection = self._connect()

    def _connect(self) -> sqlite3.Connection:
        return _connect_uri(self.path, "mode=rwc")

    def create_schema(self) -> None:
        """Create the tables of the current format in an empty file."""
        with self.transaction():
            self.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            self.execute(f"PRAGMA user_version = {FORMAT}")
            for statement in SCHEMA.values():
                self.execute(statement)

    def read_format(self) -> int:
        """Return the store format. Raises `DamagedRunError` if this release cannot read it."""
        if self.execute("PRAGMA application_id") != [(APPLICATION_ID,)]:
            raise make_corruption_error(self.path)
        store_format: int = self.execute("PRAGMA user_version")[0][0]
        if not 1 <= store_format <= FORMAT:
            raise DamagedRunError(
                f"{self.path} has store format {store_format}, and this release reads formats 1 "
                f"to {FORMAT}. The file was not modified. Upgrade Hornwork."
            )
        return store_format

    def upgrade_format(self) -> None:
        """Migrate an older store format to the current one, in one transaction."""
        if self.read_format() < FORMAT:
            from hornwork.store.migrations import migrate_store

            migrate_store(self)

    def configure_journal(self) -> None:
        """Select the journal mode for the file system, and make every commit durable."""
        self.execute(f"PRAGMA journal_mode = {'DELETE' if is_network_path(self.path) else 'WAL'}")
        self.execute("PRAGMA synchronous = FULL")
        # Versions and judgments are indexed by hash, so each commit touches scattered pages.
        self.execute("PRAGMA cache_size = -16384")
        self.execute("PRAGMA wal_autocheckpoint = 8000")
        if sys.platform == "darwin":
            self.execute("PRAGMA fullfsync = ON")

    def execute(self, statement: str, *values: object) -> list[Any]:
        """Run `statement` with `values` as its parameters, and return all rows."""
        try:
            return self._connection.execute(statement, values).fetchall()
        except _ERRORS as error:
            raise self._translate_error(error) from error

    def execute_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        """Run `statement` once for each of `rows`."""
        try:
            self._connection.executemany(statement, rows)
        except _ERRORS as error:
            raise self._translate_error(error) from error

    def read_state(self, name: str) -> Any:
        """Return the value stored as `name` in the `state` table, or None."""
        for row in self.execute("SELECT data, checksum FROM state WHERE name = ?", name):
            return decode_with_checksum(row[0], row[1], f"The stored {name}")
        return None

    def write_state(self, name: str, value: object) -> None:
        """Store `value` as `name` in the `state` table."""
        with self.transaction():
            self.execute("REPLACE INTO state VALUES (?, ?, ?)", name, *encode_with_checksum(value))

    @property
    def in_transaction(self) -> bool:
        """Whether a `transaction` block is active."""
        return self._transaction_depth > 0

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit durably on exit, or roll back on an exception. A nested one joins the outer."""
        is_outermost = not self._transaction_depth
        if is_outermost:
            self._begin()
        self._transaction_depth += 1
        initial_change_count = self._connection.total_changes
        try:
            yield
            if is_outermost:
                for write in self._deferred_writes:
                    write()
                self.execute("COMMIT")
        except BaseException:
            if is_outermost and os.getpid() == self._pid:
                if self._connection.total_changes != initial_change_count:
                    self.on_rollback()
                self._connection.rollback()
            raise
        finally:
            self._transaction_depth -= 1
            if is_outermost:
                self._deferred_writes.clear()

    def defer_until_commit(self, write: Callable[[], None]) -> None:
        """Call `write` once, as the last step of the active transaction."""
        self._deferred_writes[write] = None

    def _begin(self) -> None:
        self.execute("BEGIN IMMEDIATE")

    def close(self) -> None:
        """Close the connection. The last one to close merges and removes the write-ahead log."""
        # A forked child holds none of the locks, so it must not checkpoint.
        if os.getpid() == self._pid:
            self._connection.close()

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except _ERRORS as error:
            raise self._translate_error(error) from error

    def _translate_error(self, error: Exception) -> HornworkError:
        # An error with no code is Python's own, about a text column that is not valid UTF-8.
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        if code in _CORRUPTION_CODES:
            return make_corruption_error(f"{self.path} ({error})")
        message = f"Cannot access {self.path}: {error}. Committed records are intact"
        if code == sqlite3.SQLITE_BUSY:
            return BusyError(f"{message}; retry when the other process has closed the file.")
        return MachineError(f"{message}; fix the error and retry.")


class Snapshot(Database):
    """The last committed state of a store. Needs neither the run lock nor write access.

    The first write copies the state to a temporary database, so no write reaches the run.
    """

    def __init__(self, path: str) -> None:
        self._is_private = False
        super().__init__(path)

    def _connect(self) -> sqlite3.Connection:
        has_log = any(os.path.exists(self.path + suffix) for suffix in ("-wal", "-journal"))
        is_writable = all(os.access(p, os.W_OK) for p in (self.path, os.path.dirname(self.path)))
        if is_writable or not has_log:
            # Without `immutable`, SQLite creates a log even to read, and fails if it cannot.
            return _begin_reading(self.path, "mode=rw" if is_writable else "immutable=1")
        with suppress(sqlite3.OperationalError):
            return _begin_reading(self.path, "mode=ro")
        self._is_private = True
        return _recover_copy(self.path)

    def release_writer(self) -> None:
        """Switch to a private copy if this snapshot would block commits: see the module's note."""
        if self.execute("PRAGMA journal_mode") != [("wal",)] and os.access(self.path, os.W_OK):
            self._make_private()

    def _begin(self) -> None:
        self._make_private()
        self.has_private_writes = True
        self.execute("BEGIN")

    def _make_private(self) -> None:
        if not self._is_private:
            with self._translate_errors():
                self._connection = _copy_and_close(self._connection)
            self._is_private = True


def open_database(run_dir: str) -> Database:
    """Open a run's store for writing, and migrate it if needed. The caller holds the run lock."""
    database = Database(os.path.join(run_dir, DATABASE_FILE))
    try:
        database.read_format()
        database.configure_journal()
        database.upgrade_format()
    except BaseException:
        database.close()
        raise
    return database


def open_snapshot(run_dir: str) -> Snapshot:
    """Open a run's last committed state. An older format is migrated in a private copy."""
    require_run(run_dir)
    snapshot = Snapshot(os.path.join(run_dir, DATABASE_FILE))
    try:
        snapshot.upgrade_format()
        snapshot.release_writer()
    except BaseException:
        snapshot.close()
        raise
    return snapshot


def _connect_uri(path: str, options: str) -> sqlite3.Connection:
    uri = f"file:{path.translate(_URI_ESCAPES)}?{options}"
    return sqlite3.connect(
        uri, _BUSY_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False, uri=True
    )


def _begin_reading(path: str, options: str) -> sqlite3.Connection:
    connection = _connect_uri(path, options)
    try:
        connection.execute("PRAGMA query_only = ON")
        connection.execute("BEGIN")
        # The first read of a transaction fixes its snapshot.
        connection.execute("PRAGMA user_version").fetchall()
    except BaseException:
        connection.close()
        raise
    return connection


def _copy_and_close(source: sqlite3.Connection) -> sqlite3.Connection:
    # The empty name selects a temporary database, which is deleted when it is closed.
    copy = sqlite3.connect("", isolation_level=None, check_same_thread=False)
    with closing(source):
        source.backup(copy)
    return copy


def _recover_copy(path: str) -> sqlite3.Connection:
    """Read a store whose log cannot be replayed in place, because its directory is read-only."""
    import shutil
    import tempfile

    with tempfile.TemporaryDirectory(prefix="hornwork-") as directory:
        copy_path = os.path.join(directory, DATABASE_FILE)
        for suffix in ("", "-wal", "-journal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(path + suffix, copy_path + suffix)
        return _copy_and_close(_connect_uri(copy_path, "mode=rw"))

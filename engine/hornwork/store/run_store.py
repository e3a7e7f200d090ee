"""A run's declaration, records and versions, on one database connection."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from hornwork.errors import HornworkError, MachineError
from hornwork.model.enums import RecordKind
from hornwork.model.identifiers import format_record_id
from hornwork.model.records import RELOCATIONS, Record, UnfinishedAttempt
from hornwork.store.database import Database
from hornwork.store.digests import DigestCache
from hornwork.store.directories import DirectoryScanner
from hornwork.store.location import RunLocation, resolve_location
from hornwork.store.lock import read_lock_file
from hornwork.store.plan_store import PlanStore
from hornwork.store.record_log import RecordLog
from hornwork.store.versions import VersionStore


@contextmanager
def translate_os_errors() -> Iterator[None]:
    """Raise each `OSError` of the block as a `MachineError`."""
    try:
        yield
    except OSError as error:
        if isinstance(error, HornworkError):
            raise
        hint = "Committed records are intact; fix the error and retry."
        raise MachineError(f"{error}. {hint}") from error


class RunStore:
    """Everything that a run has stored. It reads no input file and evaluates no rule."""

    def __init__(self, run_dir: str, database: Database) -> None:
        self.run_dir, self.database = run_dir, database
        self.records, self.versions = RecordLog(database), VersionStore(database)
        self.declaration = PlanStore(database, self.records.revision)
        # Bytes by version. Each is stored in the transaction of the first record that names it.
        self.pending_versions: dict[str, bytes] = {}

    def transaction(self) -> AbstractContextManager[None]:
        """Group the records that the block appends into one durable commit."""
        return self.database.transaction()

    def read_version(self, version: str) -> bytes:
        """Return the bytes of a pending or stored version."""
        content = self.pending_versions.get(version)
        return self.versions.read(version) if content is None else content

    def append(self, record: Record) -> Record:
        """Write `record` with the pending versions that it names, and return it as stored."""
        if not self.database.in_transaction:
            with self.database.transaction():
                return self.append(record)
        versions = [*record.pins.values(), *record.outputs.values(), *record.notes.values()]
        for judgment in record.judgments:
            versions.append(judgment.findings)
        for version in filter(self.pending_versions.__contains__, versions):
            self.versions.store_version(self.pending_versions.pop(version), version)
        return self.records.append(record)

    def find_unfinished_attempt(self) -> UnfinishedAttempt | None:
        """Return the code attempt that is running, or whose process died before it returned."""
        marker = read_lock_file(self.run_dir)
        return marker if marker and self.records.find(marker.attempt) is None else None

    def attach_legacy_listings(
        self, scanner: DirectoryScanner, digests: DigestCache
    ) -> Callable[[], None]:
        """Keep a migrated run's directory pins current. Returns the function that saves that."""
        if self.database.read_state("format_1") is None:
            return lambda: None
        from hornwork.store.legacy_listings import LegacyListings

        listings = LegacyListings(self.database, digests)
        scanner.get_pinned_version = listings.get_pinned_version
        return listings.save

    def read_location(self) -> RunLocation:
        """Return the location that the last writer stored."""
        declaration, stored = self.declaration, self.database.read_state("location") or {}
        if "library" in stored:
            return RunLocation(**stored | {"moves": tuple(map(tuple, stored["moves"]))})
        # The location of a format 1 run is in its declaration and its last relocation.
        relocation = self.records.find_last_record(RELOCATIONS)
        library = (relocation and relocation.library) or declaration.initial_library
        return RunLocation(stored.get("run_dir", self.run_dir), library, declaration.started_in)

    def resolve_location(self, library: str | os.PathLike[str] | None) -> RunLocation:
        """Return the run's location now. `library` overrides the library's path."""
        path = None if library is None else os.path.abspath(library)
        return resolve_location(
            self.read_location(), self.run_dir, path, self.declaration.type_spec
        )

    def write_location(self, location: RunLocation) -> None:
        """Store `location`, with a `relocated` record if its library differs from the last."""
        if (previous := self.read_location()) == location:
            return
        with self.database.transaction():
            self.database.write_state("location", location._asdict())
            if location.library != previous.library:
                record_id = format_record_id("relocation", self.records.next_seq)
                kind = RecordKind.RELOCATED
                self.records.append(Record(kind, record_id, RELOCATIONS, library=location.library))

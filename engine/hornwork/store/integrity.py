"""Reads the whole store, and lists every entry that is corrupt, missing or inconsistent."""

from collections.abc import Iterator
from typing import NamedTuple

from hornwork.errors import DamagedRunError
from hornwork.model.records import Record
from hornwork.store.database import Database
from hornwork.store.judgment_index import list_index_entries, make_index_row
from hornwork.store.plan_store import RUN_ENTRIES
from hornwork.store.record_log import (
    UsageTable,
    add_usage,
    get_consumed_refusal,
    read_record,
    read_usage,
)
from hornwork.store.schema import SCHEMA, decode_with_checksum, make_corruption_error
from hornwork.store.versions import VersionStore


class IntegrityReport(NamedTuple):
    """The numbers of readable records and of versions, and one message for each fault."""

    records: int
    versions: int
    damage: list[str]


def verify_store(database: Database) -> IntegrityReport:
    """Check every checksum, digest and index of the store."""
    definitions = database.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL")
    if {sql for (sql,) in definitions} != set(SCHEMA.values()):
        raise make_corruption_error(f"The schema of {database.path}")
    results = database.execute("PRAGMA integrity_check")
    damage = [f"SQLite: {result}" for (result,) in results if result != "ok"]
    records, record_damage = _check_records(database)
    damage += _check_declarations(database, records[-1].revision if records else 1)
    stored_versions = {version for (version,) in database.execute("SELECT digest FROM versions")}
    damage += _check_versions(database, stored_versions, records)
    state_damage = list(_check_state(database))
    damage += record_damage + state_damage or _check_indexes(database, records)
    return IntegrityReport(len(records), len(stored_versions), damage)


def _check_declarations(database: Database, last_revision: int) -> Iterator[str]:
    entries = {}
    for revision, kind, name, data, checksum in database.execute("SELECT * FROM declarations"):
        try:
            entries[revision, kind, name] = decode_with_checksum(data, checksum, "")
        except DamagedRunError:
            entries[revision, kind, name] = ()
            yield f"The declaration of {kind} {name} in revision {revision} is damaged."
    for revision in range(1, last_revision + 1):
        expected = [("run", name) for name in RUN_ENTRIES]
        expected += [("job", summary[0]) for summary in entries.get((revision, "run", "jobs"), ())]
        expected += [("role", name) for name in entries.get((revision, "run", "roles"), ())]
        for kind, name in expected:
            if (revision, kind, name) not in entries:
                yield f"The declaration of {kind} {name} in revision {revision} is missing."


def _check_versions(database: Database, stored: set[str], records: list[Record]) -> Iterator[str]:
    versions = VersionStore(database)
    for version in sorted(stored, key=str):
        try:
            versions.read(version)
        except DamagedRunError:
            yield f"The version {version} is damaged."
    for record in records:
        findings = (judgment.findings for judgment in record.judgments)
        for version in (*record.outputs.values(), *record.notes.values(), *findings):
            if version not in stored:
                yield f"The version {version} of {record.id} is missing."


def _check_records(database: Database) -> tuple[list[Record], list[str]]:
    records, damage, last_seq = [], [], 0
    rows = database.execute("SELECT * FROM records ORDER BY seq")
    for seq, record_id, job, refusal, data, checksum in rows:
        if seq != last_seq + 1:
            damage.append(f"The records between {last_seq} and {seq} are missing.")
        last_seq = seq
        try:
            record = read_record(seq, record_id, data, checksum)
        except DamagedRunError:
            record = None
        if record is not None and (job, refusal) == (record.job, get_consumed_refusal(record)):
            records.append(record)
        else:
            damage.append(f"Record {seq} ({record_id}) is damaged.")
    return records, damage


def _check_state(database: Database) -> Iterator[str]:
    for name, data, checksum in database.execute("SELECT * FROM state"):
        try:
            decode_with_checksum(data, checksum, "")
        except DamagedRunError:
            yield f"The stored {name} is damaged."


def _check_indexes(database: Database, records: list[Record]) -> Iterator[str]:
    heads = {record.job: record.head for record in records}
    indexed_attempts = {attempt for (attempt,) in database.execute("SELECT id FROM open_attempts")}
    open_attempts = {head.open for head in heads.values() if head.open}
    for attempt in sorted(indexed_attempts ^ open_attempts, key=str):
        yield f"The index of open attempts has a wrong entry for {attempt}."
    expected_rows = {
        entry: make_index_row(*entry, judgment.id)
        for record in records
        for judgment in record.judgments
        for entry in list_index_entries(judgment, record)
    }
    wrong_rows = set(expected_rows.values()) ^ set(database.execute("SELECT * FROM judgment_index"))
    for judgment_id in sorted({str(row[2]) for row in wrong_rows}):
        yield f"The index of judgments has a wrong entry for {judgment_id}."
    expected_usage: UsageTable = {}
    for record in records:
        add_usage(expected_usage, record)
    if read_usage(database) != expected_usage:
        yield "The usage totals differ from the sum of the recorded calls."

"""Migrates a store from an older format. The field names of old formats are frozen here."""

import json
import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from hornwork.errors import DamagedRunError
from hornwork.model.records import decode_record, encode_record
from hornwork.store.database import Database
from hornwork.store.judgment_index import make_index_row
from hornwork.store.schema import (
    FORMAT,
    SCHEMA,
    decode_with_checksum,
    encode_with_checksum,
    make_corruption_error,
)

_FORMAT_1_RECORD = (
    "kind id job seq time pins outputs previous_completion worker reason uncertain notes "
    "judgments basis library head"
)
_FORMAT_1_JUDGMENT = (
    "id record number judge role version outcome scope findings overrides latest before same_before"
)
_FORMAT_1_HEAD = "opened open completed last outcome baseline"


def migrate_store(database: Database) -> None:
    """Apply every pending migration in one transaction, so that a kill leaves the old format."""
    with database.transaction():
        for store_format in range(database.read_format(), FORMAT):
            _MIGRATIONS[store_format](database)
        database.execute(f"PRAGMA user_version = {FORMAT}")


def _migrate_format_1(database: Database) -> None:
    database.execute("ALTER TABLE records RENAME TO old_records")
    for index in ("records_by_id", "records_by_job", "records_by_refusal"):
        database.execute(f"DROP INDEX {index}")
    for name, statement in SCHEMA.items():
        if name not in ("versions", "open_attempts"):
            database.execute(statement)
    database.execute("INSERT INTO declarations SELECT 1, * FROM declared")
    database.execute_many(
        "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)", _convert_records(database)
    )
    database.execute_many(
        "INSERT INTO judgment_index VALUES (?, ?, ?, ?)", _convert_index(database)
    )
    for table in ("declared", "old_records", "pointers"):
        database.execute(f"DROP TABLE {table}")
    # Format 1 stored the run's own path only in the marker of its hand-outs.
    marker = os.path.join(os.path.dirname(database.path), "handouts", ".place")
    with suppress(OSError, ValueError, LookupError), open(marker, "rb") as file:
        database.write_state("location", {"run_dir": str(json.load(file)[0])})
    last_seq = database.execute("SELECT coalesce(max(seq), 0) FROM records")[0][0]
    database.write_state(
        "format_1", {"last_seq": last_seq, "aliases": {}, "checked_directories": []}
    )


def _convert_records(database: Database) -> Iterator[tuple[object, ...]]:
    for *columns, data, checksum in database.execute("SELECT * FROM old_records"):
        # A corrupt row is copied unchanged, so that it still fails its checksum.
        with suppress(DamagedRunError):
            fields = _name_fields(_FORMAT_1_RECORD, decode_with_checksum(data, checksum, ""))
            fields["head"] = _name_fields(_FORMAT_1_HEAD, fields["head"])
            fields["judgments"] = [_name_fields(_FORMAT_1_JUDGMENT, j) for j in fields["judgments"]]
            data, checksum = encode_with_checksum(encode_record(decode_record(fields)))
        yield *columns, data, checksum


def _convert_index(database: Database) -> Iterator[tuple[object, ...]]:
    for key, variant, judgment_id, checksum in database.execute("SELECT * FROM pointers"):
        if zlib.crc32(f"{key}\n{variant}\n{judgment_id}".encode()) != checksum:
            raise make_corruption_error(f"The index entry of the judgment {judgment_id}")
        yield make_index_row(key, variant, judgment_id)


def _name_fields(names: str, values: list[Any]) -> dict[str, Any]:
    return dict(zip(names.split(), values, strict=True))


# The function that migrates each format to the next.
_MIGRATIONS = {1: _migrate_format_1}

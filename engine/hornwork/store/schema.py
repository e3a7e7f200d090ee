"""The SQLite schema of the current store format, and the checksummed encoding of its rows."""

import json
import zlib
from typing import Any

from hornwork.errors import DamagedRunError

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"Horn")
# `open_attempts`, `judgment_index` and the `usage` row of `state` are derived from `records`, and
# `verify` checks them against it.
SCHEMA = {
    "declarations": """CREATE TABLE declarations (
    revision INTEGER, kind TEXT, name TEXT, data TEXT, checksum INTEGER,
    PRIMARY KEY (revision, kind, name))""",
    "records": """CREATE TABLE records (
    seq INTEGER PRIMARY KEY, id TEXT, job TEXT, refusal TEXT, data TEXT, checksum INTEGER)""",
    "records_by_id": "CREATE INDEX records_by_id ON records (id)",
    "records_by_job": "CREATE INDEX records_by_job ON records (job)",
    "records_by_refusal": (
        "CREATE INDEX records_by_refusal ON records (job, refusal) WHERE refusal IS NOT NULL"
    ),
    "versions": "CREATE TABLE versions (digest TEXT PRIMARY KEY, content BLOB)",
    "open_attempts": "CREATE TABLE open_attempts (seq INTEGER PRIMARY KEY, id TEXT UNIQUE)",
    "judgment_index": """CREATE TABLE judgment_index (
    key_hash BLOB, variant TEXT, judgment TEXT, checksum INTEGER,
    PRIMARY KEY (key_hash, variant)) WITHOUT ROWID""",
    "state": """CREATE TABLE state (
    name TEXT PRIMARY KEY, data TEXT, checksum INTEGER) WITHOUT ROWID""",
}
_CORRUPTION_HINT = "Restore the run from a backup; `hornwork verify` lists all damaged entries."
_encode_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def encode_with_checksum(value: object) -> tuple[str, int]:
    """Return `value` as JSON, and the CRC-32 of that text."""
    data = _encode_json(value)
    return data, zlib.crc32(data.encode())


def decode_with_checksum(data: object, checksum: object, subject: str) -> Any:
    """Invert `encode_with_checksum`. The error for a wrong `checksum` names `subject`."""
    if not isinstance(data, str) or zlib.crc32(data.encode()) != checksum:
        raise make_corruption_error(subject)
    return json.loads(data)


def make_corruption_error(subject: str) -> DamagedRunError:
    """Return the error that reports `subject` as damaged."""
    return DamagedRunError(f"{subject} is damaged. {_CORRUPTION_HINT}")

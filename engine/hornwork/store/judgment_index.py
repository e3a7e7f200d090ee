"""The index of judgments: for each index key, the last judgment of each variant.

A fact about judgments therefore costs one lookup, however long the history. The index key is
also the fact's dependency key. The table stores a 128-bit hash of it.
"""

import hashlib
import zlib

from hornwork.model.enums import Outcome
from hornwork.model.records import OPERATOR, Judgment, Record
from hornwork.store.database import Database
from hornwork.store.schema import make_corruption_error
from hornwork.text import compute_sha256, encode_canonical_json

_SEPARATOR = "\x1e"
# The rows of one key, and one more on each side. A row with a corrupt key would not match, and
# would read as "never refused"; but it keeps its position, so its checksum is still verified.
_SELECT_WITH_NEIGHBORS = """
SELECT * FROM (
    SELECT * FROM judgment_index WHERE key_hash < ?1 ORDER BY key_hash DESC, variant DESC LIMIT 1)
UNION ALL SELECT * FROM (
    SELECT * FROM judgment_index WHERE key_hash >= ?1 ORDER BY key_hash, variant
    LIMIT 1 + (SELECT count(*) FROM judgment_index WHERE key_hash = ?1))
"""


def make_index_key(*parts: str) -> str:
    """Join a kind of lookup and its arguments into one key."""
    return _SEPARATOR.join(parts)


def make_index_row(key: str, variant: str, judgment_id: str) -> tuple[bytes, str, str, int]:
    """Return the row of `judgment_index` that points to `judgment_id`."""
    key_hash = _hash_key(key)
    return key_hash, variant, judgment_id, _compute_checksum(key_hash, variant, judgment_id)


def read_index_entries(database: Database, key: str) -> dict[str, str]:
    """Return the id of the last judgment of each variant under `key`."""
    key_hash, entries = _hash_key(key), {}
    for row_hash, variant, judgment_id, checksum in database.execute(
        _SELECT_WITH_NEIGHBORS, key_hash
    ):
        is_blob = isinstance(row_hash, bytes)
        if not is_blob or checksum != _compute_checksum(row_hash, variant, judgment_id):
            raise make_corruption_error(f"The index entry of the judgment {judgment_id}")
        if row_hash == key_hash:
            entries[variant] = judgment_id
    return entries


def list_index_entries(judgment: Judgment, record: Record) -> list[tuple[str, str]]:
    """Return each `(key, variant)` under which `judgment` is indexed."""
    entries = _list_unhashed_entries(judgment, record)
    return [(key, v if isinstance(v, str) else _compute_short_hash(v)) for key, v in entries]


def list_index_keys(judgment: Judgment, record: Record) -> list[str]:
    """Return each key under which `judgment` is indexed."""
    return [key for key, _ in _list_unhashed_entries(judgment, record)]


def _list_unhashed_entries(judgment: Judgment, record: Record) -> list[tuple[str, object]]:
    # `make_index_key`, without a call for each key.
    join, role, version, judge = _SEPARATOR.join, judgment.role, judgment.version, judgment.judge
    entries: list[tuple[str, object]] = []
    for relation in judgment.scope:
        entries.append((join(("match", role, version, judgment.outcome, relation)), judge))
    if judgment.outcome == Outcome.REFUSED:
        entries.append((join(("refused", role, version)), ""))
        if judge == OPERATOR:
            entries.append((join(("vetoed", role, version)), judgment.id))
        return entries
    equivalence_key = [judge, sorted(judgment.scope), sorted(judgment.overrides)]
    entries += [
        (join(("accepted", role)), ""),
        (join(("judges", role)), judge),
        (join(("acceptances", role, version)), equivalence_key),
        (join(("by", judge)), [role, version, record.pins]),
    ]
    if judgment.approval_reason:
        entries.append((join(("approval", role)), judge))
    for topic, against in judgment.get_claims().items():
        entries.append((join(("claim", role, version, topic, against)), ""))
    return entries


def _hash_key(key: str) -> bytes:
    return hashlib.sha256(key.encode(errors="surrogatepass")).digest()[:16]


def _compute_checksum(key_hash: bytes, variant: object, judgment_id: object) -> int:
    return zlib.crc32(key_hash + f"{variant}\n{judgment_id}".encode())


def _compute_short_hash(value: object) -> str:
    return compute_sha256(encode_canonical_json(value))[:32]

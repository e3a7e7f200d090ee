"""Reads and appends a run's records, and maintains the indexes that are derived from them."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import repeat
from typing import Any

from hornwork.errors import DamagedRunError
from hornwork.lazy import LazyDict
from hornwork.model.drive_state import OBSERVATIONS, DriveState
from hornwork.model.enums import Outcome, RecordKind
from hornwork.model.identifiers import get_template, split_judgment_id
from hornwork.model.records import (
    ABSENT,
    AMENDMENTS,
    BASELINE_KINDS,
    DRIVE_SETTINGS,
    JOB_STATE_KINDS,
    JobHead,
    Judgment,
    Record,
    UsageTotals,
    decode_record,
    encode_record,
    measure_call,
    sum_usage,
)
from hornwork.store.database import Database
from hornwork.store.judgment_index import (
    list_index_entries,
    make_index_key,
    make_index_row,
    read_index_entries,
)
from hornwork.store.schema import decode_with_checksum, encode_with_checksum, make_corruption_error

# Totals by (job or template, model, whether the usage was saved by reuse).
UsageTable = dict[tuple[str, str | None, bool], UsageTotals]

_COLUMNS = "SELECT seq, id, data, checksum FROM records"
_EMPTY_HEAD = JobHead()
_PAGE_SIZE = 2000
_MAX_CACHED_RECORDS, _MAX_CACHED_INDEX_KEYS = 8192, 32768


class RecordLog:
    """The append-only log of records, with in-memory caches of what has been read."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._by_id: dict[str, Record] = {}
        # The records in `_by_id` that are not written, and so could not be read again.
        self._staged: dict[str, Record] = {}
        self._judgments: dict[str, Judgment] = {}
        self._heads = LazyDict(self._read_head)
        # Returns the state of a job after its last record.
        self.get_head: Callable[[str], JobHead] = self._heads.__getitem__
        self._index_cache: dict[str, dict[str, str]] = {}
        self._usage: UsageTable | None = None
        self._drive_state: DriveState | None = None
        # The sequence number and checksum of the last record, which identify the run's state.
        self.log_position = self._read_position()
        self.revision = read_revision(database)
        # While this object has appended every record of the log, `_heads` is complete, and this
        # holds the hash of each index key in use. A miss in either then needs no query.
        self._index_key_hashes: set[int] | None = None if self.log_position[0] else set()
        self.on_append: Callable[[Record], None] = lambda record: None

    def _read_position(self) -> tuple[int, int]:
        rows = self._database.execute("SELECT seq, checksum FROM records ORDER BY seq DESC LIMIT 1")
        return rows[0] if rows else (0, 0)

    def catch_up(self) -> None:
        """Read the records that other connections have committed, and pass each to `on_append`."""
        if (position := self._read_position()) == self.log_position:
            return
        known_seq, self.log_position = self.log_position[0], position
        self._index_cache.clear()
        self._usage = self._index_key_hashes = None
        for record in self.iter_records_after(known_seq):
            self._register_record(record)

    def clear_caches(self) -> None:
        """Discard the cached records and indexes."""
        for cache in (self._by_id, self._judgments, self._heads, self._index_cache):
            cache.clear()
        self._usage = self._drive_state = self._index_key_hashes = None

    def reset(self) -> None:
        """Read the log anew, since the caches may hold records that a rollback has removed."""
        self.clear_caches()
        self.log_position, self.revision = self._read_position(), read_revision(self._database)

    @property
    def next_seq(self) -> int:
        """The sequence number of the next record."""
        return self.log_position[0] + 1

    def has_position(self, position: tuple[int, int]) -> bool:
        """Return whether `position` is the current `log_position` or an earlier one."""
        statement = "SELECT 1 FROM records WHERE seq = ? AND checksum = ?"
        is_known = position in (self.log_position, (0, 0))
        return is_known or bool(self._database.execute(statement, *position))

    def _read_head(self, job: str) -> JobHead:
        last_record = self.find_last_record(job) if self._index_key_hashes is None else None
        return last_record.head if last_record else _EMPTY_HEAD

    def find_last_record(self, job: str) -> Record | None:
        """Return the last record of `job`, of any kind."""
        record = _find_last_record(self._database, job)
        return record and self._by_id.setdefault(record.id, record)

    def find(self, record_id: str) -> Record | None:
        """Return the last record with `record_id`: for a closed attempt, its closing record."""
        record = self._by_id.get(record_id)
        if record is None and record_id.isprintable():
            self._trim_caches()
            for record in self._select("WHERE id = ? ORDER BY seq DESC LIMIT 1", record_id):
                self._by_id[record_id] = record
        return record

    def get(self, record_id: str) -> Record:
        """Like `find`, for an id that another record names: its absence is corruption."""
        if (record := self._by_id.get(record_id) or self.find(record_id)) is None:
            raise make_corruption_error(f"The record of {record_id}")
        return record

    def find_opening_record(self, attempt: str) -> Record | None:
        """Return the record that opened `attempt`, or None if it is not a model attempt."""
        records = self._select("WHERE id = ? ORDER BY seq LIMIT 1", attempt)
        return records[0] if records and records[0].kind == RecordKind.OPENED else None

    def find_preceding_record(self, record: Record) -> Record | None:
        """Return the last record that changed the job's state before `record` began."""
        condition = "WHERE job = ? AND seq < ? AND id != ? ORDER BY seq DESC LIMIT 1"
        seq = record.seq
        while records := self._select(condition, record.job, seq, record.id):
            if records[0].kind in JOB_STATE_KINDS:
                return records[0]
            seq = records[0].seq
        return None

    def list_job_records(self, job: str) -> list[Record]:
        """Return all records of `job`, oldest first."""
        return self._select("WHERE job = ? ORDER BY seq", job)

    def list_recorded_instances(self, template: str) -> list[str]:
        """Return the instances of `template` that have a record."""
        statement = "SELECT DISTINCT job FROM records WHERE job > ? AND job < ?"
        rows = self._database.execute(statement, template + "[", template + "\\")
        return [job for (job,) in rows]

    def iter_records_after(self, seq: int = 0) -> Iterator[Record]:
        """Yield the records whose sequence number is above `seq`, in order."""
        while page := self._select("WHERE seq > ? ORDER BY seq LIMIT ?", seq, _PAGE_SIZE):
            yield from page
            seq = page[-1].seq

    def list_latest_records(self, count: int, excluded_jobs: Sequence[str] = ()) -> list[Record]:
        """Return the last `count` records whose job is not in `excluded_jobs`, oldest first."""
        condition = f"WHERE job NOT IN ({', '.join('?' * len(excluded_jobs))})"
        return self._select(f"{condition} ORDER BY seq DESC LIMIT ?", *excluded_jobs, count)[::-1]

    def count_job_records(self, job: str) -> int:
        """Return the number of records of `job`."""
        return int(self._database.execute("SELECT count(*) FROM records WHERE job = ?", job)[0][0])

    def list_latest_template_records(self, template: str, count: int) -> list[Record]:
        """Return the last `count` records of the job `template` or its instances, newest first."""
        condition = "WHERE job = ? OR (job > ? AND job < ?) ORDER BY seq DESC LIMIT ?"
        return self._select(condition, template, template + "[", template + "\\", count)

    def iter_completions(self, job: str) -> Iterator[Record]:
        """Yield the completed attempts of `job`, newest first."""
        attempt = self.get_head(job).completed
        while attempt is not None:
            yield (record := self.get(attempt))
            attempt = record.previous_completion

    def find_completion_by_output(self, job: str, version: str) -> Record | None:
        """Return the last completion of `job` whose primary output is `version`."""
        for record in self.iter_completions(job):
            if next(iter(record.outputs.values()), None) == version:
                return record
        return None

    def has_consumed_refusal(self, job: str, refusal: str) -> bool:
        """Return whether a baseline record of `job` pinned the refusal document `refusal`."""
        return bool(self._select("WHERE job = ? AND refusal = ? LIMIT 1", job, refusal))

    def list_open_attempts(self) -> list[str]:
        """Return the ids of the open attempts, oldest first."""
        rows = self._database.execute("SELECT id FROM open_attempts ORDER BY seq")
        return [attempt for (attempt,) in rows]

    def count_open_attempts(self) -> int:
        """Return the number of open attempts."""
        return int(self._database.execute("SELECT count(*) FROM open_attempts")[0][0])

    def get_settings(self) -> Mapping[str, Any]:
        """Return the drive settings of the last `configured` record."""
        record = self.find_last_record(DRIVE_SETTINGS)
        return record.settings if record else {}

    @property
    def drive_state(self) -> DriveState:
        """The settings and observations of the last drive. Earlier drives are not read."""
        if self._drive_state is None:
            state = DriveState()
            if start := self.find_last_record(DRIVE_SETTINGS):
                condition = "WHERE job = ? AND seq > ? ORDER BY seq"
                for record in (start, *self._select(condition, OBSERVATIONS, start.seq)):
                    state.apply_record(record)
            self._drive_state = state
        return self._drive_state

    def get_usage(self) -> UsageTable:
        """Return the totals of all recorded worker calls, without reading their records."""
        if self._usage is None:
            self._usage = read_usage(self._database)
        return self._usage

    def find_judgment(self, judgment_id: str) -> Judgment | None:
        """Return the judgment with `judgment_id`."""
        if judgment := self._judgments.get(judgment_id):
            return judgment
        record_id, number = split_judgment_id(judgment_id)
        record = self.find(record_id)
        if record and 0 < number <= len(record.judgments):
            judgment = record.judgments[number - 1]
            return judgment if judgment.id == judgment_id else None
        return None

    def lookup_judgments(self, key: str) -> list[Judgment]:
        """Return the last judgment of each variant under the index key `key`."""
        judgments = []
        for judgment_id in (self._index_cache.get(key) or self._read_variants(key)).values():
            if (judgment := self.find_judgment(judgment_id)) is None:
                raise make_corruption_error(f"The record of the judgment {judgment_id}")
            judgments.append(judgment)
        return judgments

    def _read_variants(self, key: str) -> dict[str, str]:
        if self._index_key_hashes is not None and hash(key) not in self._index_key_hashes:
            return {}
        if key not in self._index_cache:
            self._trim_caches()
            self._index_cache[key] = read_index_entries(self._database, key)
        return self._index_cache[key]

    @contextmanager
    def stage_record(self, record: Record) -> Iterator[None]:
        """Let `find` return `record` before it is written, so that rules can validate it."""
        if record.revision != self.revision or type(record.kind) is not str:
            record = record._replace(kind=str(record.kind), revision=self.revision)
        self._by_id[record.id] = self._staged[record.id] = record
        try:
            yield
        finally:
            self._staged.pop(record.id, None)
            self._by_id.pop(record.id, None)

    def append(self, record: Record) -> Record:
        """Write `record` and update the indexes. Returns it with `seq`, `time` and `head` set."""
        if not self._database.in_transaction:
            with self._database.transaction():
                return self.append(record)
        seq, database, kind = self.next_seq, self._database, str(record.kind)
        previous_head = self.get_head(record.job) if record.job else _EMPTY_HEAD
        record = record._replace(
            kind=kind,
            seq=seq,
            time=time.time(),
            head=previous_head.apply_record(kind, record.id),
            judgments=tuple(map(self._index_judgment, record.judgments, repeat(record))),
            revision=self.revision + (kind == RecordKind.AMENDED),
        )
        data, checksum = encode_with_checksum(encode_record(record))
        row = (seq, record.id, record.job, get_consumed_refusal(record), data, checksum)
        database.execute("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)", *row)
        if kind == RecordKind.OPENED:
            database.execute("INSERT INTO open_attempts VALUES (?, ?)", seq, record.id)
        elif previous_head.open == record.id:
            database.execute("DELETE FROM open_attempts WHERE id = ?", record.id)
        if record.call is not None:
            add_usage(self.get_usage(), record)
            database.defer_until_commit(self._write_usage)
        self.log_position = (seq, checksum)
        self._register_record(record)
        return record

    def _write_usage(self) -> None:
        rows = [[*key, *totals] for key, totals in self.get_usage().items()]
        self._database.write_state("usage", rows)

    def _trim_caches(self) -> None:
        if len(self._by_id) > _MAX_CACHED_RECORDS:
            self._by_id = dict(self._staged)
            self._judgments.clear()
        if len(self._index_cache) > _MAX_CACHED_INDEX_KEYS:
            self._index_cache.clear()

    def _register_record(self, record: Record) -> None:
        self._trim_caches()
        self._by_id[record.id], self._heads[record.job] = record, record.head
        for judgment in record.judgments:
            self._judgments[judgment.id] = judgment
        self.revision = record.revision
        if self._drive_state is not None:
            self._drive_state.apply_record(record)
        self.on_append(record)

    def _index_judgment(self, judgment: Judgment, record: Record) -> Judgment:
        """Index `judgment`, and return it with its links to the previous acceptances."""
        before, same_before = None, {}
        if judgment.outcome == Outcome.ACCEPTED:
            role = judgment.role
            for topic, against in judgment.get_claims().items():
                key = make_index_key("claim", role, judgment.version, topic, against)
                if previous_id := self._read_variants(key).get(""):
                    same_before[topic] = previous_id
            before = self._read_variants(make_index_key("accepted", role)).get("")
        outcome = str(judgment.outcome)
        judgment = judgment._replace(outcome=outcome, before=before, same_before=same_before)
        entries = list_index_entries(judgment, record)
        rows = [make_index_row(key, variant, judgment.id) for key, variant in entries]
        self._database.execute_many("REPLACE INTO judgment_index VALUES (?, ?, ?, ?)", rows)
        hashes, cache = self._index_key_hashes, self._index_cache
        for key, variant in entries:
            if key in cache:
                cache[key][variant] = judgment.id
            elif hashes is not None and hash(key) not in hashes:
                hashes.add(hash(key))
                cache[key] = {variant: judgment.id}
        return judgment

    def _select(self, condition: str, *values: object) -> list[Record]:
        rows = self._database.execute(f"{_COLUMNS} {condition}", *values)
        return [read_record(*row) for row in rows]


def get_consumed_refusal(record: Record) -> str | None:
    """Return the refusal document that a completion, waiver or cancellation pinned."""
    refusal = record.pins.get("refusal", ABSENT)
    return refusal if refusal != ABSENT and record.kind in BASELINE_KINDS else None


def read_record(seq: int, record_id: object, data: object, checksum: object) -> Record:
    """Decode one row of `records`, and check it against its checksum and its key columns."""
    subject = f"Record {seq} ({record_id})"
    try:
        record = decode_record(decode_with_checksum(data, checksum, subject))
    except TypeError as error:
        message = f"{subject} was written by a newer release ({error}). Upgrade Hornwork."
        raise DamagedRunError(message) from None
    if (record.seq, record.id) != (seq, record_id):
        raise make_corruption_error(subject)
    return record


def read_revision(database: Database) -> int:
    """Return the current revision of the declaration, counted from 1."""
    amendment = _find_last_record(database, AMENDMENTS)
    return amendment.revision if amendment else 1


def read_usage(database: Database) -> UsageTable:
    """Return the stored usage totals."""
    rows = database.read_state("usage") or ()
    return {(job, model, reused): UsageTotals(*totals) for job, model, reused, *totals in rows}


def add_usage(usage: UsageTable, record: Record) -> None:
    """Add the worker call of `record`, if it has one, to `usage`."""
    if (call := record.call) is not None:
        key = (get_template(record.job), call.model, call.reused)
        usage[key] = sum_usage([usage.get(key, UsageTotals()), measure_call(call)])


def _find_last_record(database: Database, job: str) -> Record | None:
    for row in database.execute(f"{_COLUMNS} WHERE job = ? ORDER BY seq DESC LIMIT 1", job):
        if (record := read_record(*row)).job != job:
            raise make_corruption_error(f"The last record of {job}")
        return record
    return None

"""Session: a run's store and file inputs, with a rule evaluator that is up to date with both.

A writer holds the run lock whenever it writes. A reader takes no lock, and sees one committed
state of the run.
"""

from __future__ import annotations

import gc
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING

from hornwork.datalog.evaluator import Evaluator
from hornwork.datalog.goals import make_dependency_key
from hornwork.datalog.memo_cache import MemoCache
from hornwork.errors import BusyError, InputError
from hornwork.facts.cache import RunCache
from hornwork.facts.invalidation import list_invalidated_keys
from hornwork.facts.rule_files import load_rule_set
from hornwork.model.enums import RecordKind
from hornwork.model.identifiers import format_record_id, get_attempt_job
from hornwork.model.records import Record
from hornwork.scheduler import Scheduler
from hornwork.store.database import Database, Snapshot, open_database, open_snapshot, require_run
from hornwork.store.file_inputs import FileInputs
from hornwork.store.lock import hold_lock, read_marker, write_marker
from hornwork.store.run_store import RunStore, translate_os_errors

if TYPE_CHECKING:
    from hornwork.facts.registry import FactRegistry

    StrPath = str | os.PathLike[str]

DEFAULT_WAIT = 30.0
_GC_THRESHOLD, _GC_OLD_THRESHOLD = 50_000, 100
# Each (thread, run directory) for which a session holds the run lock.
_locked_runs: set[tuple[int, str]] = set()


@contextmanager
def open_session(
    run_dir: StrPath,
    *,
    library: StrPath | None = None,
    wait: float = DEFAULT_WAIT,
    read_only: bool = False,
    locked: bool = True,
) -> Iterator[Session]:
    """Open a run for writing, waiting up to `wait` seconds for its lock.

    With `locked=False`, for a coordinator, the caller takes `Session.lock` for each round.
    With `read_only`, the session is a reader, and what it appends goes to a private copy.
    """
    run_dir = os.path.abspath(run_dir)
    require_run(run_dir)
    with translate_os_errors(), raise_gc_threshold(), ExitStack() as stack:
        lock_stack = stack.enter_context(ExitStack())
        if not read_only:
            lock_stack.enter_context(hold_lock(run_dir, wait))
        # Open the cache first, so that it cannot be newer than a reader's snapshot.
        memos = stack.enter_context(closing(MemoCache(run_dir)))
        database = open_snapshot(run_dir) if read_only else open_database(run_dir)
        stack.callback(database.close)
        session = Session(run_dir, database, memos, library, wait)
        stack.callback(session.release_memory)
        if not read_only:
            (stack if locked else lock_stack).enter_context(session.lock(refresh_files=False))
        if not locked:
            lock_stack.close()
        yield session
        if not read_only:
            session.save_cache()


@contextmanager
def open_query_session(run_dir: StrPath, library: StrPath | None, wait: float) -> Iterator[Session]:
    """Open a run as a reader that saves its memos for the next call."""
    with open_session(run_dir, library=library, wait=wait, read_only=True) as session:
        yield session
        session.save_cache()


@contextmanager
def raise_gc_threshold() -> Iterator[None]:
    """Collect garbage less often, since each pass visits the many long-lived memos."""
    thresholds = gc.get_threshold()
    if thresholds[0] < _GC_THRESHOLD:
        gc.set_threshold(_GC_THRESHOLD, _GC_OLD_THRESHOLD)
    try:
        yield
    finally:
        if thresholds[0] < _GC_THRESHOLD:
            gc.set_threshold(*thresholds)


class Session(RunStore):
    """Invalidates the evaluator's memos as records are appended and as files change."""

    def __init__(
        self,
        run_dir: str,
        database: Database,
        memos: MemoCache,
        library: StrPath | None,
        wait: float = DEFAULT_WAIT,
    ) -> None:
        super().__init__(run_dir, database)
        self.artifact, self.handouts = f"{run_dir}/artifact", f"{run_dir}/handouts"
        self.is_read_only = isinstance(database, Snapshot)
        self.location = self.resolve_location(library)
        self.library = self.location.library
        self._wait = wait
        self._lock_descriptor: int | None = None
        self._is_cache_valid, self._is_location_stored = True, False
        self._cache = cache = RunCache(self, memos)
        self.call, self.artifact_digests = cache.call_options, cache.artifact_digests
        self.files = FileInputs(self.location, cache.input_digests, cache.directories)
        # The file inputs that were refreshed since the lock was taken or a handler last ran.
        self.checked_files: set[str] = set()
        self._save_legacy_listings = self.attach_legacy_listings(
            cache.directories, cache.directory_digests
        )
        self._open_evaluator()
        self.records.on_append = lambda record: self.rules.invalidate_keys(
            list_invalidated_keys(record)
        )
        self.files.on_change = lambda address: self.rules.invalidate_keys(
            [make_dependency_key("file", address)]
        )
        self.files.on_problem_change = lambda: self.rules.invalidate_keys(
            [make_dependency_key("directory problem")]
        )
        database.on_rollback = self._discard_uncommitted_state
        if cache.last_seq != self.records.log_position[0]:
            self._invalidate_records(self.records.iter_records_after(cache.last_seq))
        self.files.refresh_all_versions()

    def _open_evaluator(self) -> None:
        self.rules = Evaluator(self._cache.memos, load_rule_set, self._build_facts)
        self.scheduler = Scheduler(self.rules)
        # A saved cache was written under these rules and this code, which were validated then.
        if self._cache.memos.is_new:
            self.scheduler.validate()

    def release_memory(self) -> None:
        """Free the memos and cached records now: reference cycles would delay that."""
        self.rules.close()
        self.records.clear_caches()

    def _build_facts(self) -> FactRegistry:
        from hornwork.facts.registry import FactRegistry

        return FactRegistry(self.declaration, self.records, self.versions, self.files, self.call)

    def _invalidate_records(self, records: Iterable[Record]) -> None:
        keys = [key for record in records for key in list_invalidated_keys(record)]
        self.rules.invalidate_keys(keys)

    def _discard_uncommitted_state(self) -> None:
        # Memos may rest on the removed records, whose ids will be used again.
        self._is_cache_valid = False
        self.versions.clear_cache()

    @property
    def is_library_relocated(self) -> bool:
        """Whether a call that names no library would use another library than this session."""
        try:
            return self.library != self.resolve_location(None).library
        except InputError:
            return True

    @property
    def plan_path(self) -> str:
        """The plan file's current path: one inside the library or project has moved with it."""
        path, library = self.declaration.plan_path, self.declaration.initial_library
        if path.startswith(library + os.sep):
            return self.library + path.removeprefix(library)
        return self.location.rebase_path(path)

    @contextmanager
    def lock(self, *, refresh_files: bool = True) -> Iterator[None]:
        """Hold the run lock, after catching up on other processes' records and on file changes."""
        if self._lock_descriptor is not None:
            yield
            return
        holder = (threading.get_ident(), os.path.realpath(self.run_dir))
        if holder in _locked_runs:
            hint = "Declare what it needs as an input."
            raise InputError(f"A handler cannot call Hornwork on its own run. {hint}")
        with translate_os_errors(), hold_lock(self.run_dir, self._wait) as descriptor:
            self._lock_descriptor = descriptor
            _locked_runs.add(holder)
            try:
                self.checked_files.clear()
                self._catch_up(descriptor)
                if refresh_files:
                    self.files.refresh_all_versions()
                yield
                self._save_legacy_listings()
            finally:
                self._lock_descriptor = None
                _locked_runs.discard(holder)

    def _catch_up(self, lock_descriptor: int) -> None:
        if not self._is_cache_valid:
            self.records.reset()
            self._cache.memos.close()
            self._open_evaluator()
            self._is_cache_valid = True
        self.records.catch_up()
        if self.records.revision != self.declaration.revision:
            raise BusyError(
                f"{self.run_dir} was amended to revision {self.records.revision} while this call "
                f"used revision {self.declaration.revision}. Repeat the call."
            )
        if not self._is_location_stored:
            self.write_location(self.location)
            self._is_location_stored = True
        if marker := read_marker(lock_descriptor, is_running=False):
            if self.records.find(marker.attempt) is None:
                record_id = format_record_id("interruption", self.records.next_seq)
                reason = f"{marker.attempt} was interrupted before its handler returned."
                job = get_attempt_job(marker.attempt)
                self.append(Record(RecordKind.INTERRUPTED, record_id, job, reason=reason))
            write_marker(lock_descriptor, None)

    @contextmanager
    def track_code_job(self, attempt: str) -> Iterator[None]:
        """Name `attempt` to readers as running. After an exception it reads as interrupted."""
        if self._lock_descriptor is not None:
            write_marker(self._lock_descriptor, attempt)
        pid = os.getpid()
        yield
        if self._lock_descriptor is not None and os.getpid() == pid:
            write_marker(self._lock_descriptor, None)

    def set_call_options(self, hold: Iterable[str], max_open: int | None) -> None:
        """Set the held jobs and the limit on open attempts, which the rules read as facts."""
        held_jobs = frozenset(hold)
        keys = [make_dependency_key("job", job) for job in held_jobs ^ self.call.hold]
        keys += [make_dependency_key("limit")] if max_open != self.call.max_open else []
        self.call.hold, self.call.max_open = held_jobs, max_open
        if keys:
            self.rules.invalidate_keys(keys)

    def save_cache(self) -> None:
        """Save the memos for the next call, unless they rest on records that the run lacks."""
        is_current = self._is_cache_valid and self.records.revision == self.declaration.revision
        if is_current and not self.database.has_private_writes:
            self._cache.save(self.rules)

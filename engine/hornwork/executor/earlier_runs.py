"""Opens an earlier run as a source for reuse.

Its library is not read: each file has the version that the run last pinned. That is sound because
the new run compares its own files with those pins, and its own checks judge whatever is reused.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager

from hornwork.datalog.evaluator import Evaluator
from hornwork.datalog.memo_cache import MemoCache
from hornwork.errors import DamagedRunError
from hornwork.facts.addresses import make_file_address
from hornwork.facts.invalidation import CallOptions
from hornwork.facts.rule_files import load_rule_set
from hornwork.model.enums import InputKind, RecordKind
from hornwork.model.plan import ModelJob
from hornwork.model.records import ABSENT
from hornwork.scheduler import Scheduler
from hornwork.session import raise_gc_threshold
from hornwork.store import database
from hornwork.store.digests import UNKNOWN_SIGNATURE, DigestCache
from hornwork.store.directories import DirectoryScanner
from hornwork.store.file_inputs import FileInputs
from hornwork.store.location import RunLocation
from hornwork.store.run_store import RunStore


class EarlierRun:
    """A snapshot of another run, which is neither locked nor written to.

    If `error` is not None, the run cannot be read and has no `store` or `scheduler`.
    """

    def __init__(self, path: str, stack: ExitStack) -> None:
        import tempfile

        from hornwork.facts.registry import FactRegistry

        self.path = path
        self.error: str | None = None
        try:
            self.store = RunStore(path, stack.enter_context(closing(database.open_snapshot(path))))
            files = _PinnedFileInputs(self.store)
        except DamagedRunError as error:
            self.error = str(error)
            return
        store = self.store
        facts = FactRegistry(store.declaration, store.records, store.versions, files, CallOptions())
        # The run's own cache reflects its live files, so the evaluator starts from an empty one.
        empty_directory = stack.enter_context(tempfile.TemporaryDirectory(prefix="hornwork-reuse-"))
        self.scheduler = Scheduler(
            Evaluator(MemoCache(empty_directory), load_rule_set, lambda: facts)
        )


class _PinnedFileInputs(FileInputs):
    """File inputs that have the version of their last pin, and never touch the file system."""

    def __init__(self, store: RunStore) -> None:
        pinned = {}
        for record in store.records.iter_records_after():
            job = store.declaration.find_job(record.job)
            # A model attempt's closing record only repeats the pins of its opening record.
            is_closing = record.kind in (RecordKind.COMPLETED, RecordKind.FAILED)
            if job and not (isinstance(job, ModelJob) and is_closing):
                for name, version in record.pins.items():
                    if name in job.inputs and job.inputs[name].kind == InputKind.FILE:
                        pinned[make_file_address(job.inputs[name])] = (UNKNOWN_SIGNATURE, version)
        scanner = DirectoryScanner({}, DigestCache({}))
        super().__init__(RunLocation("", "", ""), DigestCache(pinned), scanner)

    def refresh_version(self, address: str, *, throttle: bool = True) -> str:
        return ABSENT


@contextmanager
def open_earlier_runs(
    runs: "Iterable[str | os.PathLike[str] | EarlierRun]",
) -> Iterator[list[EarlierRun]]:
    """Open each of `runs` that is a path. Raises `NoRunError` for a path that holds no run."""
    with ExitStack() as stack:
        yield [
            run if isinstance(run, EarlierRun) else _open_earlier_run(os.path.abspath(run), stack)
            for run in ([runs] if isinstance(runs, str | os.PathLike) else runs)
        ]


def _open_earlier_run(path: str, stack: ExitStack) -> EarlierRun:
    database.require_run(path)
    with raise_gc_threshold():
        return EarlierRun(path, stack)

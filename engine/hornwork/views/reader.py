"""Read access to a run that starts the rule evaluator, and so stats input files, only on demand."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property

from hornwork.datalog.memo_cache import MemoCache
from hornwork.facts.addresses import get_subject
from hornwork.model.enums import Outcome
from hornwork.model.plan import Job
from hornwork.model.records import Judgment
from hornwork.scheduler import Scheduler
from hornwork.session import Session
from hornwork.store.database import open_snapshot
from hornwork.store.judgment_index import make_index_key
from hornwork.store.run_store import RunStore, translate_os_errors

StrPath = str | os.PathLike[str]


class RunReader:
    """A run's declaration, records and versions, with a scheduler that is created on first use."""

    def __init__(self, store: RunStore, create_scheduler: Callable[[], Scheduler]) -> None:
        self.run_dir, self.declaration = store.run_dir, store.declaration
        self.records, self.versions = store.records, store.versions
        self.find_unfinished_attempt = store.find_unfinished_attempt
        self._create_scheduler = create_scheduler

    @cached_property
    def scheduler(self) -> Scheduler:
        """The rules' conclusions. The first access needs the run's library."""
        return self._create_scheduler()

    def list_output_judgments(self, job: Job) -> list[Judgment]:
        """Return every judgment of the outputs of `job`, oldest first, without a full scan."""
        if not job.outputs:
            return []
        records, subject = self.records, get_subject(job)
        judgments = records.lookup_judgments(make_index_key("accepted", subject))[:1]
        while judgments and (previous := records.find_judgment(judgments[-1].before or "")):
            judgments.append(previous)
        completions = records.iter_completions(job.name)
        last_refusals = [
            refusal
            for version in {next(iter(record.outputs.values()), "") for record in completions}
            for refusal in records.lookup_judgments(make_index_key("refused", subject, version))
        ]
        if last_refusals:
            # Only a version's last refusal is indexed. Earlier ones are in their judges' records,
            # and the operator's records have the job "".
            declaration = self.declaration.find_declaring_revision(subject)
            reader_jobs = declaration.require_role(subject).reader_jobs if job.role else ()
            judges = {"", job.name, *(name for name, _ in reader_jobs)}
            judges |= {judgment.judge for judgment in (*judgments, *last_refusals)}
            judgments += [
                judgment
                for judge in judges
                for record in records.list_job_records(judge)
                for judgment in record.judgments
                if (judgment.role, judgment.outcome) == (subject, Outcome.REFUSED)
            ]
        return sorted(judgments, key=lambda judgment: judgment.number)


@contextmanager
def open_reader(run_dir: StrPath, library: StrPath | None) -> Iterator[RunReader]:
    """Open the last committed state of a run, with no lock."""
    path = os.path.abspath(run_dir)
    with translate_os_errors(), closing(open_snapshot(path)) as database, ExitStack() as stack:

        def create_scheduler() -> Scheduler:
            memos = stack.enter_context(closing(MemoCache(path)))
            return Session(path, database, memos, library).scheduler

        yield RunReader(RunStore(path, database), create_scheduler)


def make_reader(session: Session) -> RunReader:
    """Return a reader on an open session."""
    return RunReader(session, lambda: session.scheduler)

"""Selects the jobs to open for reuse alone, and matches hand-outs that have directories."""

import os
from collections.abc import Callable, Iterable

from hornwork.errors import InputError
from hornwork.executor.handouts import get_handout_paths
from hornwork.executor.history import History, Match
from hornwork.model.enums import RecordKind
from hornwork.session import Session
from hornwork.text import truncate_line


def select_reusable_jobs(
    history: History, jobs: Iterable[str], get_model: Callable[[str], str | None]
) -> Callable[[], str | None]:
    """Return a `select_job` for `open_handouts` that gives the `jobs` that `history` can fill."""
    matches = (history.match(job, get_model(job)) for job in jobs)
    hits = (match.job for match in matches if match and match.origin)
    return lambda: next(hits, None)


def match_open_attempts(
    session: Session, history: History, attempts: Iterable[str] | None, model: str | None
) -> list[Match]:
    """Match `attempts`, by default every open one. An attempt that a worker has begun misses."""
    matches = []
    for attempt in session.records.list_open_attempts() if attempts is None else attempts:
        if (record := session.records.find(attempt)) is None:
            raise InputError(f"The run has no attempt {truncate_line(attempt)}.")
        if record.kind == RecordKind.OPENED and (match := history.match(record.job, model)):
            handout = get_handout_paths(session, attempt).describe()
            worker_files = (*handout.outputs.values(), handout.problem)
            if match.result and any(map(os.path.lexists, worker_files)):
                match = Match(match.job, reason="a worker has already written to the hand-out")
            matches.append(match)
    return matches

"""The Python API: here, the calls that start and advance a run; the others are in submodules.

A call that writes takes the run's lock; one that only reads does not.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from hornwork.errors import BusyError
from hornwork.model.run_status import RunStatus
from hornwork.session import DEFAULT_WAIT as DEFAULT_WAIT
from hornwork.session import open_query_session, open_session, raise_gc_threshold
from hornwork.store.database import require_run
from hornwork.store.lock import hold_lock

if TYPE_CHECKING:
    from pathlib import Path

    from hornwork.executor.earlier_runs import EarlierRun
    from hornwork.executor.history import Match
    from hornwork.explanations.amendment import Amendment
    from hornwork.model.drive_results import DriveResult
    from hornwork.model.inspection import Inspection, Trial
    from hornwork.model.results import AttemptResult

StrPath = str | os.PathLike[str]

# Each function imports its own work, so that no call pays for another's start-up.


def start_run(
    run_dir: StrPath,
    plan: StrPath,
    parameters: Mapping[str, str] | None = None,
    *,
    library: StrPath | None = None,
) -> None:
    """Fix a plan and its type in a new run. Raises `FileExistsError` if there is a run already."""
    from hornwork.executor.start import create_run

    create_run(os.path.abspath(run_dir), plan, parameters or {}, library)


def amend(
    run_dir: StrPath,
    plan: StrPath | None = None,
    parameters: Mapping[str, str] | None = None,
    *,
    dry_run: bool = False,
    library: StrPath | None = None,
    wait: float = DEFAULT_WAIT,
) -> Amendment:
    """Record `plan`, by default the run's own file as it is now, as the next revision.

    Parameters that are not given keep their values. `dry_run` records nothing, and previews the
    work that would follow.
    """
    from hornwork.executor.amend import propose_amendment, record_amendment
    from hornwork.explanations.amendment import Amendment, preview_amendment
    from hornwork.store.drive_lock import is_drive_running

    with open_session(run_dir, library=library, wait=wait, read_only=dry_run) as session:
        proposal = propose_amendment(session, plan, parameters or {}, library)
        if dry_run:
            return preview_amendment(session, proposal)
        if proposal.changes is not None and is_drive_running(session.run_dir):
            raise BusyError(f"A drive is running on {run_dir}. Stop it, then amend the run.")
        revision = record_amendment(session, proposal)
        return Amendment(revision, proposal.changes is not None, proposal.changes)


def advance(
    run_dir: StrPath,
    results: Iterable[AttemptResult] = (),
    *,
    max_open: int | None = None,
    hold: Iterable[str] = (),
    set_aside: Iterable[str] = (),
    reuse_from: Iterable[StrPath | EarlierRun] | None = None,
    reuse_model: str | None = None,
    library: StrPath | None = None,
    wait: float = DEFAULT_WAIT,
) -> RunStatus:
    """Close the results, run code jobs until none can run, then open hand-outs.

    The code jobs in `set_aside` do not run, so that one that keeps failing ends no more calls.
    Unless `reuse_from` is None, hand-outs are filled from this run's history and from those runs,
    with the outputs of any model or only of `reuse_model`.
    """
    from hornwork.executor.advance import AdvanceLoop

    with ExitStack() as stack:
        session = stack.enter_context(open_session(run_dir, library=library, wait=wait))
        if results := list(results):
            from hornwork.coordinator.recovery import require_not_running

            require_not_running(session, results)
        history = None
        if reuse_from is not None:
            from hornwork.executor.history import History

            history = History(session, stack.enter_context(earlier_runs(reuse_from)))
        loop = AdvanceLoop(session, history)
        return loop.advance(list(results), max_open, hold, set_aside, reuse_model)


def drive(
    run_dir: StrPath,
    plan: StrPath | None = None,
    parameters: Mapping[str, str] | None = None,
    **options: Any,
) -> DriveResult:
    """Call workers until the run is done or needs the operator. `plan` starts a missing run.

    `options` are the fields of `DriveConfig`. Calls run in an event loop of their own, so this
    also works where a loop is already running, as in a notebook.
    """
    with raise_gc_threshold():
        from hornwork.coordinator.config import parse_config
        from hornwork.coordinator.entry_points import run_drive

        return run_drive(run_dir, plan, parameters or {}, parse_config(options))


async def drive_async(
    run_dir: StrPath,
    plan: StrPath | None = None,
    parameters: Mapping[str, str] | None = None,
    **options: Any,
) -> DriveResult:
    """Like `drive`, with calls in the running event loop. Cancelling leaves attempts open."""
    from hornwork.coordinator.config import parse_config
    from hornwork.coordinator.entry_points import run_drive_async

    return await run_drive_async(run_dir, plan, parameters or {}, parse_config(options))


def inspect(
    run_dir: StrPath, *, library: StrPath | None = None, wait: float = DEFAULT_WAIT
) -> Inspection:
    """Report a run's condition, members, open attempts and troubles."""
    from hornwork.executor.derived_files import repair_derived_files
    from hornwork.views.status import build_inspection

    if library is not None and os.access(run_dir, os.W_OK):
        # Opening the run for writing stores the library's new path.
        with suppress(BusyError), open_session(run_dir, library=library, wait=0):
            pass
    with open_query_session(run_dir, library, wait) as session:
        inspection = build_inspection(session)
        repair_derived_files(session)
        return inspection


def current_outputs(
    run_dir: StrPath, job: str, *, wait: float = DEFAULT_WAIT
) -> dict[str, bytes] | None:
    """A job's outputs while its completion is current, and otherwise None."""
    from hornwork.views.status import read_current_outputs

    with open_query_session(run_dir, None, wait) as session:
        return read_current_outputs(session, job)


@contextmanager
def run_lock(run_dir: StrPath, *, wait: float = DEFAULT_WAIT) -> Iterator[None]:
    """Keep the run still. The holding thread may go on calling Hornwork."""
    require_run(os.path.abspath(run_dir))
    with hold_lock(os.path.abspath(run_dir), wait):
        yield


def earlier_runs(
    run_dirs: Iterable[StrPath | EarlierRun],
) -> AbstractContextManager[list[EarlierRun]]:
    """Read earlier runs once, for a coordinator that calls `reuse` often."""
    from hornwork.executor.earlier_runs import open_earlier_runs

    return open_earlier_runs(run_dirs)


def reuse(
    run_dir: StrPath,
    earlier: Iterable[StrPath | EarlierRun],
    attempts: Iterable[str] | None = None,
    *,
    model: str | None = None,
    library: StrPath | None = None,
    wait: float = DEFAULT_WAIT,
) -> list[Match]:
    """Match the open attempts, or only `attempts`, with earlier completions. It records nothing.

    Each hit has a `result` to give to `advance`, and each miss a `reason`.
    """
    from hornwork.executor.earlier_runs import open_earlier_runs
    from hornwork.executor.history import History
    from hornwork.executor.reuse import match_open_attempts

    with (
        open_earlier_runs(earlier) as runs,
        open_session(run_dir, library=library, wait=wait) as session,
    ):
        names = [attempts] if isinstance(attempts, str) else attempts
        return match_open_attempts(session, History(session, runs, skip_vetoed=True), names, model)


def folder_files(
    folder: StrPath,
    *,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    library: StrPath | None = None,
) -> list[Path]:
    """Return the files of a directory input, in order. See `Handout.selections`."""
    from pathlib import Path

    from hornwork.store.directory_walk import DirectoryWalk

    walk = DirectoryWalk(
        os.path.abspath(folder), os.path.abspath(library or folder), include, exclude
    )
    return sorted(Path(folder, name) for name, _, _ in walk.iter_files())


def try_output(
    run_dir: StrPath,
    attempt: str,
    *,
    outputs: Mapping[str, bytes] | None = None,
    wait: float = DEFAULT_WAIT,
) -> list[Trial]:
    """Run the checks of an open attempt's output files, or of `outputs`, and record nothing.

    Only a handler whose `safe_to_try` attribute is true is run, since others may have effects.
    """
    from hornwork.executor.dry_run import try_checks
    from hornwork.model.results import AttemptResult

    with open_session(run_dir, wait=wait, read_only=True) as session:
        return try_checks(session, AttemptResult(attempt, outputs=outputs))

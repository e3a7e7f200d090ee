"""The advance loop: closes results, runs code jobs and opens hand-outs, as the rules select."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, cast

from hornwork.errors import InputError
from hornwork.executor import stops
from hornwork.executor.derived_files import sync_artifact, sync_handout_directories
from hornwork.model.enums import RecordKind
from hornwork.model.run_status import RunStatus, Stop
from hornwork.session import Session
from hornwork.store import filesystem

if TYPE_CHECKING:
    from hornwork.executor.code_jobs import CodeRunner
    from hornwork.executor.history import History
    from hornwork.model.plan import CodeJob
    from hornwork.model.records import Record, WorkerCall
    from hornwork.model.results import AttemptResult, Handout

# The most work of effect-free handlers that one commit covers, and so that a kill can lose.
_GROUP_COMMIT_SECONDS = 0.25


def apply_call_options(
    session: Session, hold: Iterable[str], max_open: int | None, set_aside: Iterable[str] = ()
) -> None:
    """Validate a call's options, and supply them to the rules as facts."""
    names = [hold] if isinstance(hold, str) else list(hold)
    for name in names:
        from hornwork.model.plan import ModelJob

        job = session.declaration.find_declared_job(name) or session.declaration.require_job(name)
        if not isinstance(job, ModelJob):
            raise InputError(f"{name} is a code job, and only a model job can be held.")
    for name in set_aside:
        from hornwork.model.plan import CodeJob

        if not isinstance(session.declaration.require_job(name), CodeJob):
            raise InputError(f"{name} is a model job, and only a code job can be set aside.")
        names.append(name)
    if max_open is not None and (not isinstance(max_open, int) or max_open < 0):
        raise InputError(f"max_open must be a whole number, 0 or more, not {max_open!r}.")
    session.set_call_options(names, max_open)


class AdvanceLoop:
    """One call on a session. The public attributes accumulate what its steps did.

    `advance` runs every step. A coordinator with a long-lived session makes one instance a round
    and calls the steps itself, outside any transaction: each step is durable when it returns.
    With a `history`, new outputs inherit the operator's decisions about identical ones.
    """

    def __init__(self, session: Session, history: History | None = None) -> None:
        self._session, self._scheduler, self._history = session, session.scheduler, history
        self.records: list[Record] = []
        self.ran: list[str] = []
        self.handouts: list[Handout] = []
        self.stops: list[Stop] = []
        self.closed: dict[str, str] = {}
        self.already_closed: dict[str, str] = {}
        self.problems: dict[str, str] = {}
        self.reused: dict[str, str] = {}
        self.misses: dict[str, str] = {}

    def advance(
        self,
        results: list[AttemptResult],
        max_open: int | None,
        hold: Iterable[str],
        set_aside: Iterable[str] = (),
        reuse_model: str | None = None,
    ) -> RunStatus:
        """Close `results`, then run code jobs and open hand-outs until the rules select none."""
        for number, result in enumerate(results, 1):
            from hornwork.executor.results import require_handed_out
            from hornwork.model.result_validation import validate_result

            validate_result(result, f"Result {number}")
            require_handed_out(self._session, result.attempt)
        apply_call_options(self._session, hold, max_open, set_aside)
        self.close_attempts(results)
        sync_handout_directories(self._session)
        self._run_until_idle()
        if self._history is not None:
            self._reuse_until_idle(self._history, reuse_model)
        return self.finish()

    def _run_until_idle(self) -> None:
        self.run_code_jobs()
        while not self.stops and self._select_model_job():
            self.open_handouts()
            self.run_code_jobs()

    def _reuse_until_idle(self, history: History, model: str | None) -> None:
        """Close each open attempt that `history` can fill, and each that follows from those."""
        from hornwork.executor.reuse import match_open_attempts

        attempts = self._session.records.list_open_attempts()
        while not self.stops and (attempts := attempts or self._open_for_reuse(history, model)):
            results = []
            for match in match_open_attempts(self._session, history, attempts, model):
                if match.result and match.origin:
                    results.append(match.result)
                    self.reused[match.result.attempt] = match.origin
                else:
                    self.misses[match.job] = match.reason
            self.close_attempts(results)
            handout_count = len(self.handouts)
            self._run_until_idle()
            attempts = [handout.attempt for handout in self.handouts[handout_count:]]

    def _open_for_reuse(self, history: History, model: str | None) -> list[str]:
        """Open the attempts that the budget allows only if `history` fills them."""
        from hornwork.executor.reuse import select_reusable_jobs

        jobs, handout_count = self._scheduler.list_jobs_to_reuse("advance"), len(self.handouts)
        if jobs:
            self.open_handouts(select_reusable_jobs(history, jobs, lambda job: model))
        return [handout.attempt for handout in self.handouts[handout_count:]]

    def close_attempts(
        self, results: list[AttemptResult], calls: Mapping[str, WorkerCall] = {}
    ) -> None:
        """Close each result's attempt in one commit. The first result for an attempt wins.

        `calls` has the worker call of each attempt for which the coordinator measured one.
        """
        if not results:
            return
        from hornwork.executor.attempts import decode_problem, make_closing_record

        session = self._session
        with session.transaction():
            for result in results:
                if (kind := session.records.get(result.attempt).kind) != RecordKind.OPENED:
                    self.already_closed[result.attempt] = kind
                    continue
                record = self._append(
                    make_closing_record(session, result, calls.get(result.attempt))
                )
                self.closed[record.id] = record.kind
                if problem := record.notes.get("problem"):
                    self.problems[record.id] = decode_problem(session.read_version(problem))
            # An inherited veto must be durable with the output that it applies to.
            if self._history is not None:
                self._history.carry_decisions()
        for attempt in self.closed:
            filesystem.remove_path(f"{session.handouts}/{attempt}")

    def run_code_jobs(self, max_seconds: float = math.inf) -> bool:
        """Run code jobs until the rules select none, or a stop ends the call.

        Returns False if it returned early, at the first commit after `max_seconds`.
        """
        start_time = time.monotonic()
        while self._select_code_job():
            from hornwork.executor.code_jobs import CodeRunner

            has_effects = False
            with CodeRunner(self._session) as runner:
                while job := self._select_code_job():
                    has_effects |= not runner.is_effect_free(job)
                    self._run_commit_group(runner, job)
                    if time.monotonic() - start_time > max_seconds and not self.stops:
                        return False
            # A handler may have written a file that another job reads, and so may the user.
            files = self._session.files
            if files.directories.entries:
                # The scan of a large directory is throttled, unless it may be the call's last.
                open_count = self._session.records.count_open_attempts()
                files.refresh_all_versions(throttle=bool(open_count or self._select_model_job()))
            elif has_effects or time.monotonic() - start_time > _GROUP_COMMIT_SECONDS:
                files.refresh_all_versions()
        return True

    def open_handouts(
        self, select_job: Callable[[], str | None] | None = None, *, in_memory: bool = False
    ) -> None:
        """Open an attempt of each job that `select_job`, by default the rules' choice, returns."""
        from hornwork.executor.handouts import open_handouts

        select_job = select_job or self._select_model_job
        self.handouts += open_handouts(self._session, select_job, in_memory=in_memory)

    def finish(self) -> RunStatus:
        """Bring `artifact/` up to date, and return the call's status."""
        session = self._session
        if not self.stops:
            self.stops = stops.list_idle_stops(session)
        sync_artifact(session)
        return RunStatus(
            condition=str(self._scheduler.get_condition()),
            publishable=self._scheduler.is_publishable(),
            ran=self.ran,
            handouts=[handout for handout in self.handouts if handout.attempt not in self.closed],
            open_attempts=session.records.list_open_attempts(),
            stops=self.stops,
            closed=self.closed,
            problems=self.problems,
            already_closed=self.already_closed,
            reused=self.reused,
            misses=self.misses,
        )

    def _run_commit_group(self, runner: CodeRunner, job: CodeJob) -> None:
        """Run `job` and the effect-free jobs that follow it, and commit their records together.

        A handler with effects therefore starts only when every earlier record is durable, and
        its own record is durable before the next handler starts.
        """
        deadline = time.monotonic() + _GROUP_COMMIT_SECONDS
        with self._session.transaction():
            self._run_code_job(runner, job)
            while runner.is_effect_free(job) and time.monotonic() < deadline:
                if not (next_job := self._select_code_job()) or not runner.is_effect_free(next_job):
                    break
                self._run_code_job(runner, next_job)

    def _run_code_job(self, runner: CodeRunner, job: CodeJob) -> None:
        if any("{artifact}" in text for text in job.parameters.values()):
            sync_artifact(self._session)
        run_counts = self._session.call.run_counts
        run_counts[job.name] = run_counts.get(job.name, 0) + 1
        self.ran.append(job.name)
        self._append(runner.run(job))

    def _append(self, record: Record) -> Record:
        record = self._session.append(record)
        self.records.append(record)
        if self._history is not None:
            self._history.note_record(record)
        if record.kind == RecordKind.FAILED and (
            stop := stops.find_failure_stop(self._session, record)
        ):
            self.stops.append(stop)
        return record

    def _select_code_job(self) -> CodeJob | None:
        session = self._session
        while not self.stops:
            if self._history is not None:
                self._history.carry_decisions()
            if stop := stops.find_call_stop(session):
                self.stops.append(stop)
            elif not (name := self._scheduler.find_job_to_run()):
                break
            elif stop := stops.find_pre_run_stop(session, name, self.ran):
                self.stops.append(stop)
            else:
                from hornwork.executor.pins import refresh_file_inputs

                job = cast("CodeJob", session.declaration.require_job(name))
                if not refresh_file_inputs(session, job):
                    return job
        return None

    def _select_model_job(self) -> str | None:
        if self._scheduler.is_open_limit_reached():
            return None
        return self._scheduler.find_job_to_hand_out()

"""Stores the results of calls and of code jobs, with what the monitor observes about them."""

from __future__ import annotations

import math
import time
from typing import TYPE_CHECKING

from hornwork.coordinator import call_log
from hornwork.coordinator.config import DriveConfig
from hornwork.coordinator.launch_queue import Launch, LaunchQueue, PendingAttempt
from hornwork.coordinator.monitor import Monitor
from hornwork.coordinator.registry import WorkerRegistry
from hornwork.coordinator.reporter import Reporter
from hornwork.coordinator.spool import AnswerSpool
from hornwork.executor.advance import AdvanceLoop
from hornwork.executor.history import History
from hornwork.model.calls import CallResult, Fault
from hornwork.model.drive_results import EventKind
from hornwork.model.drive_state import Section
from hornwork.model.enums import RecordKind
from hornwork.model.records import WorkerCall
from hornwork.model.results import AttemptResult
from hornwork.model.run_status import Stop
from hornwork.scheduler import CLOSING_CAUSE
from hornwork.session import Session

if TYPE_CHECKING:
    from hornwork.coordinator.loop import Arrival


class ResultRecorder:
    """Closes attempts, and returns to the queue those whose calls gave no answer."""

    def __init__(
        self,
        session: Session,
        config: DriveConfig,
        registry: WorkerRegistry,
        queue: LaunchQueue,
        monitor: Monitor,
        reporter: Reporter,
        history: History,
        spool: AnswerSpool,
    ) -> None:
        self._session, self._registry, self._queue = session, registry, queue
        self._monitor, self._reporter, self._history = monitor, reporter, history
        self._spool = spool
        self._timeout = config.timeout or math.inf
        self.arrivals: list[Arrival] = []
        # Results that need no call: reused outputs, and failures that the rules concluded.
        self.results: list[AttemptResult] = []

    def try_reuse(self, pending: PendingAttempt) -> bool:
        """Give `pending` the outputs of an earlier completion, if the rules allow one."""
        match = self._history.match(pending.job, self._registry.get_model(pending.job))
        if match and match.result:
            del self._queue.queued[pending.attempt]
            self.results.append(match.result)
            return True
        if match:
            self._reporter.add_event(EventKind.MISSED, pending.job, match.reason)
        return False

    def fail_attempt(self, pending: PendingAttempt, cause: str) -> None:
        """Close `pending` as failed in the next round, for the `cause` that the rules gave."""
        from hornwork.executor.pins import describe_changed_file

        session, job = self._session, pending.job
        reason = session.scheduler.describe(CLOSING_CAUSE, job, cause)
        failures = self._monitor.find_failures(job)
        pins = session.records.get(pending.attempt).pins
        if change := describe_changed_file(session, session.declaration.require_job(job), pins):
            reason = change
            if pending.was_launched:
                stop = Stop(job, pending.attempt, change, kind="changed")
                self._monitor.record_incident(stop)
        elif failures:
            reason = f"{reason}\n{failures.error}"
        self._monitor.set_value(Section.FAILURES, job, None)
        self.results.append(AttemptResult(pending.attempt, str(RecordKind.FAILED), reason))

    def record_results(self) -> None:
        """Store all that has arrived: the answers in one commit, then the rest in another."""
        session = self._session
        if not self.arrivals and not self.results:
            return
        # An interrupt may have cut short the recording of these arrivals.
        arrivals = [
            item for item in self.arrivals if item[0].handout.attempt in self._queue.in_flight
        ]
        results, calls = list(self.results), {}
        for launch, result in arrivals:
            if result is not None and result.is_answer:
                calls[launch.handout.attempt] = self._build_call(launch, result)
                results.append(self._build_result(launch, result))
        step = AdvanceLoop(session, self._history)
        step.close_attempts(results, calls)
        self.arrivals, self.results = [], []
        with session.transaction():
            for launch, result in arrivals:
                del self._queue.in_flight[launch.handout.attempt]
                launch.throttle.record_return()
                if result is None:
                    self._record_cancellation(launch)
                elif result.is_answer:
                    self._record_answer(launch, result, step)
                else:
                    self._record_no_answer(launch, result)
            for attempt, problem in step.problems.items():
                job = session.records.get(attempt).job
                self._monitor.record_incident(Stop(job, attempt, problem, kind="problem"))
            self._monitor.track_exhausted_keys(step.records)
            self._monitor.flush()
        self._reporter.report_closed(step, results)
        self._reporter.flush_events()

    def record_code_jobs(self, step: AdvanceLoop) -> None:
        """Observe the code jobs that `step` ran."""
        for stop in step.stops:
            self._monitor.record_incident(stop)
        self._monitor.track_exhausted_keys(step.records)
        self._monitor.flush()
        self._reporter.report_code_jobs(step)

    def _build_call(self, launch: Launch, result: CallResult) -> WorkerCall:
        worker = self._registry.labels[launch.worker]
        return call_log.build_call(launch.handout.attempt, worker, result)

    def _build_result(self, launch: Launch, result: CallResult) -> AttemptResult:
        # Reuse compares the configured name, which a provider may report in another form.
        configured_model = self._registry.get_model(launch.handout.job)
        return AttemptResult(
            launch.handout.attempt,
            model=(launch.pending.was_launched and configured_model) or result.model,
            effort=result.effort,
            outputs=result.outputs,
            problem=result.problem,
        )

    def _record_answer(self, launch: Launch, result: CallResult, step: AdvanceLoop) -> None:
        attempt, job = launch.handout.attempt, launch.handout.job
        worker, record = self._registry.labels[launch.worker], self._session.records.get(attempt)
        launch.throttle.record_answer(launch.start_time)
        self._monitor.record_answer(job, worker, launch.number, result)
        self._reporter.answer_count += 1
        self._spool.release(attempt)
        if attempt in step.already_closed:
            call_log.append_call(self._session, self._build_call(launch, result))
        elif record.input_changed and launch.pending.was_launched:
            self._monitor.record_incident(Stop(job, attempt, record.reason, kind="changed"))

    def _record_cancellation(self, launch: Launch) -> None:
        attempt, worker = launch.handout.attempt, launch.worker
        label, error = self._registry.labels[worker], call_log.INTERRUPTED_ERROR
        call = WorkerCall(attempt, label, worker.model, answered=False, error=error)
        call_log.append_call(self._session, call)
        self._monitor.count_interrupted_calls(1)
        self._reporter.add_event(EventKind.WITHDRAWN, attempt)

    def _record_no_answer(self, launch: Launch, result: CallResult) -> None:
        pending, throttle, monitor = launch.pending, launch.throttle, self._monitor
        attempt, job, worker = pending.attempt, pending.job, self._registry.labels[launch.worker]
        call, now = self._build_call(launch, result), time.monotonic()
        call_log.append_call(self._session, call, was_sent=result.was_sent)
        self._queue.push_front(pending)
        if result.usage is None and result.duration >= self._timeout:
            monitor.count_interrupted_calls(1)
        if self._session.records.get_head(job).open != attempt:
            self._reporter.add_event(EventKind.WITHDRAWN, attempt)
            return
        if result.fault == Fault.RATE_LIMIT:
            seconds = throttle.record_rate_limit(launch.start_time, now, result.retry_after)
            monitor.update_worker(worker, job, result.error, rate_limited_seconds=int(seconds))
            self._reporter.add_event(EventKind.RATE_LIMITED, attempt, result.error)
            return
        if not pending.was_launched:
            # The call of an earlier drive says nothing about this drive's worker.
            return
        monitor.record_failure(attempt, job, worker, launch.number, result)
        monitor.flush()
        failures = monitor.find_failures(job)
        if failures and monitor.is_isolated_failure(job):
            pending.retry_time = now + throttle.get_backoff(failures.call_count)
        elif result.fault == Fault.TRANSIENT:
            throttle.record_failure(launch.start_time, now)
        if failures and not self._session.scheduler.is_out_of_relaunches(job):
            self._reporter.add_event(EventKind.RELAUNCHED, attempt, result.error)
            return
        # Otherwise a few bad items would stop every resumption.
        if not pending.is_inherited:
            monitor.count_failed_job(job)
        self._reporter.add_event(EventKind.UNANSWERED, attempt, result.error)

"""The coordinator's loop. Each round records results, runs code jobs, and launches calls."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from hornwork.coordinator import call_log
from hornwork.coordinator.config import DriveConfig
from hornwork.coordinator.launch_queue import Launch, LaunchQueue, PendingAttempt
from hornwork.coordinator.launcher import Launcher
from hornwork.coordinator.monitor import Monitor
from hornwork.coordinator.recorder import ResultRecorder
from hornwork.coordinator.recovery import can_resume
from hornwork.coordinator.registry import WorkerRegistry
from hornwork.coordinator.reporter import Reporter
from hornwork.coordinator.spool import AnswerSpool
from hornwork.errors import BusyError
from hornwork.executor.advance import AdvanceLoop, apply_call_options
from hornwork.executor.history import History
from hornwork.executor.reuse import select_reusable_jobs
from hornwork.model.drive_results import DriveResult, EventKind
from hornwork.model.drive_state import Section
from hornwork.model.identifiers import get_attempt_job
from hornwork.session import Session

if TYPE_CHECKING:
    from hornwork.coordinator.dispatcher import Dispatcher
    from hornwork.model.calls import CallResult
    from hornwork.model.results import Handout

    # A call's result, which is None if the call was cancelled.
    Arrival = tuple[Launch, CallResult | None]
    # None interrupts the drive, as Ctrl-C does.
    ArrivalQueue = SimpleQueue[Arrival | None]

# A round starts at least this often, between code jobs too, to store answers, to release the
# run lock, and to see the operator's records.
POLL_SECONDS = 1.0


class Coordinator:
    """Drives one run on one session. No call starts before the records behind it are durable."""

    def __init__(
        self,
        session: Session,
        config: DriveConfig,
        registry: WorkerRegistry,
        history: History,
        spool: AnswerSpool,
        arrivals: ArrivalQueue,
        create_dispatcher: Callable[[], Dispatcher],
    ) -> None:
        self._session, self._config, self._registry = session, config, registry
        self._arrivals, self._create_dispatcher = arrivals, create_dispatcher
        self._history, self._spool = history, spool
        self._dispatcher: Dispatcher | None = None
        self._queue, self._monitor = LaunchQueue(), Monitor(session)
        self._launcher = Launcher(session, config, registry, self._queue)
        self._reporter = Reporter(session, config)
        self._recorder = ResultRecorder(
            session, config, registry, self._queue, self._monitor, self._reporter, history, spool
        )
        self._parked_position = 0
        # The dispatched calls whose results have not been received.
        self._outstanding_count = 0

    def run(self) -> DriveResult:
        """Drive until nothing can be launched. An interrupt cancels calls; an error awaits them."""
        try:
            try:
                self._run_rounds()
            except Exception:
                self._store_remaining_results()
                raise
        except KeyboardInterrupt:
            self._close_dispatcher()
            with suppress(KeyboardInterrupt):
                self._receive_results(0)
            # An interrupt may have come between a result's arrival and its count.
            self._outstanding_count = 0
            self._store_remaining_results()
            raise
        finally:
            self._close_dispatcher()
        with self._session.lock(refresh_files=False):
            self._record_end()
            return self._reporter.build_result(self._registry)

    def _run_rounds(self) -> None:
        while True:
            try:
                has_more_work = self._run_round()
            except BusyError:
                # Answers are paid for, so a long operator command must not end the drive.
                if not self._queue.in_flight or self._is_amended():
                    raise
                has_more_work = False
            launcher, in_flight_count = self._launcher, len(self._queue.in_flight)
            self._reporter.report_progress(in_flight_count, launcher.get_pause_seconds())
            if not (has_more_work or in_flight_count or launcher.wake_time < math.inf):
                return
            timeout = min(launcher.wake_time - time.monotonic(), POLL_SECONDS)
            self._receive_results(0 if has_more_work else timeout)

    def _is_amended(self) -> bool:
        return self._session.records.revision != self._session.declaration.revision

    def _receive_results(self, timeout: float | None) -> None:
        """Wait up to `timeout` seconds for a result, and take all that have arrived."""
        is_interrupted = False
        with suppress(Empty):
            arrival = self._arrivals.get(timeout=timeout and max(timeout, 0))
            while True:
                if arrival is None:
                    is_interrupted = True
                else:
                    self._recorder.arrivals.append(arrival)
                    self._outstanding_count -= 1
                arrival = self._arrivals.get_nowait()
        if is_interrupted:
            raise KeyboardInterrupt

    def _run_round(self) -> bool:
        """Run one round, and return whether the next one has work with no new result."""
        session, recorder = self._session, self._recorder
        with session.lock():
            recorder.record_results()
            if not self._run_code_jobs():
                self._reporter.flush_events()
                return True
            with session.transaction():
                position = session.records.log_position
                launches = self._adopt_open_attempts()
                launches += self._select_launches()
                self._monitor.flush()
                models = {item.handout.attempt: item.worker.model for item in launches}
                call_log.append_launches(session, models)
        if launches:
            self._dispatcher = self._dispatcher or self._create_dispatcher()
            self._dispatcher.launch(launches)
            self._outstanding_count += len(launches)
        self._reporter.flush_events()
        # With no call in flight, only a round that changes nothing ends the drive.
        is_changed = position != session.records.log_position or self._launcher.is_interrupted
        return bool(recorder.results) or (is_changed and not launches)

    def _run_code_jobs(self) -> bool:
        """Run code jobs, and return whether all have run. A failure does not end the drive."""
        while True:
            self._apply_holds()
            step = AdvanceLoop(self._session, self._history)
            is_finished = step.run_code_jobs(POLL_SECONDS)
            self._recorder.record_code_jobs(step)
            if not (step.stops and step.stops[-1].attempt):
                return is_finished

    def _apply_holds(self, paused_templates: Iterable[str] = ()) -> None:
        apply_call_options(self._session, [*self._config.hold, *paused_templates], None)

    def _adopt_open_attempts(self) -> list[Launch]:
        """Follow the attempts that others opened or closed. Returns the launches that resume."""
        queue, open_attempts = self._queue, self._session.records.list_open_attempts()
        open_set = set(open_attempts)
        for pending in queue.discard_closed(open_set):
            self._monitor.set_value(Section.FAILURES, pending.job, None)
        if self._dispatcher and (closed_attempts := queue.in_flight.keys() - open_set):
            self._dispatcher.cancel(closed_attempts)
        launches = []
        for attempt in open_attempts:
            if attempt in queue:
                continue
            pending = PendingAttempt(attempt, get_attempt_job(attempt), is_inherited=True)
            self._monitor.count_attempt(pending.job)
            queue.queued[attempt] = pending
            if can_resume(self._session, self._spool, attempt) and self._launcher.has_worker(
                pending.job
            ):
                launches.append(self._launcher.start_launch(pending))
                self._reporter.add_event(EventKind.RESUMED, attempt, "from an earlier drive")
            else:
                self._recorder.try_reuse(pending)
        return launches

    def _select_launches(self) -> list[Launch]:
        session, queue, launcher = self._session, self._queue, self._launcher
        self._monitor.flush()
        launcher.wake_time = math.inf
        position = session.records.drive_state.last_seq
        if queue.parked and (position != self._parked_position or not queue.in_flight):
            queue.unpark_all()
        self._parked_position = position
        launches, failures = launcher.take_launches([*queue.queued.values()], is_admitted=False)
        for pending, cause in failures:
            self._recorder.fail_attempt(pending, cause)
        if not failures:
            launches += self._open_attempts()
        if not queue.in_flight and not self._recorder.results:
            self._open_for_reuse()
        for launch in launches:
            self._reporter.report_launch(launch.handout)
        return launches

    def _open_attempts(self) -> list[Launch]:
        launcher, step = self._launcher, AdvanceLoop(self._session)
        paused_templates = launcher.list_paused_templates()
        self._apply_holds(paused_templates)
        launcher.reset_slots(paused_templates)
        step.open_handouts(launcher.select_job, in_memory=True)
        launcher.is_interrupted = launcher.selected_count > len(step.handouts)
        self._apply_holds()
        return launcher.take_launches(self._queue_or_reuse(step.handouts), is_admitted=True)[0]

    def _open_for_reuse(self) -> None:
        """Open the attempts that the budget allows only if the history fills them."""
        if jobs := self._session.scheduler.list_jobs_to_reuse("drive"):
            step = AdvanceLoop(self._session)
            select_job = select_reusable_jobs(self._history, jobs, self._registry.get_model)
            step.open_handouts(select_job, in_memory=True)
            self._queue_or_reuse(step.handouts)

    def _queue_or_reuse(self, handouts: list[Handout]) -> list[PendingAttempt]:
        """Fill new attempts from the history, and return the others, which are queued."""
        opened = [PendingAttempt(item.attempt, item.job, handout=item) for item in handouts]
        for pending in opened:
            self._queue.queued[pending.attempt] = pending
            self._monitor.count_attempt(pending.job)
        return [pending for pending in opened if not self._recorder.try_reuse(pending)]

    def _store_remaining_results(self) -> None:
        """Wait for the calls in flight and record them. An error leaves them to the next drive."""
        while True:
            with suppress(Exception), self._session.lock(refresh_files=False):
                self._recorder.record_results()
                if not self._queue.in_flight:
                    self._record_end()
            if not self._outstanding_count:
                return
            self._receive_results(None)

    def _record_end(self) -> None:
        apply_call_options(self._session, self._config.hold, None)
        if self._session.records.drive_state.start_seq:
            self._monitor.set_value(Section.DRIVE, "ended", True)
            self._monitor.flush()

    def _close_dispatcher(self) -> None:
        if dispatcher := self._dispatcher:
            self._dispatcher = None
            dispatcher.close()

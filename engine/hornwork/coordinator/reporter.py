"""Reports a drive to its caller: events, progress, and the result."""

from __future__ import annotations

import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from hornwork.coordinator.config import DriveConfig
from hornwork.coordinator.registry import WorkerRegistry
from hornwork.executor.advance import AdvanceLoop
from hornwork.model.drive_results import DriveEvent, DriveProgress, DriveResult, EventKind
from hornwork.model.drive_state import CallFailures, Incident, Section
from hornwork.model.enums import JobState, RecordKind
from hornwork.model.run_status import Stop
from hornwork.session import Session
from hornwork.store.usage import summarize_usage
from hornwork.text import format_count
from hornwork.views.models import list_other_models

if TYPE_CHECKING:
    from hornwork.model.results import AttemptResult, Handout

_DONE_STATES = (JobState.CURRENT, JobState.CANCELLED, JobState.EXHAUSTED)
_MIN_PROGRESS_INTERVAL_SECONDS = 0.2
# Counting the finished jobs may take at most this share of the drive's time.
_MAX_PROGRESS_SHARE = 0.03


class Reporter:
    """Accumulates what a drive did. Events wait for `flush_events`, which follows a commit."""

    def __init__(self, session: Session, config: DriveConfig) -> None:
        self._session, self._config = session, config
        self._events: list[DriveEvent] = []
        self._ran: list[str] = []
        # The launches of each attempt are listed in order, so a relaunch is a repeated entry.
        self._launched: list[str] = []
        self._started: set[str] = set()
        self._reused: list[str] = []
        self._problems: dict[str, str] = {}
        self._next_progress_time = 0.0
        self.answer_count = 0

    def add_event(self, kind: EventKind, name: str, detail: str = "") -> None:
        """Queue an event for the caller's listener."""
        if self._config.on_event:
            self._events.append(DriveEvent(kind, name, detail))

    def flush_events(self) -> None:
        """Deliver the queued events."""
        events, self._events = self._events, []
        if listener := self._config.on_event:
            for event in events:
                listener(event)

    def report_launch(self, handout: Handout) -> None:
        """Count a launch. The first one of an attempt has the findings that it answers."""
        self._launched.append(handout.attempt)
        if self._config.on_event and handout.attempt not in self._started:
            from hornwork.model.plan import OWN_REFUSAL
            from hornwork.model.refusals import parse_refusal

            self._started.add(handout.attempt)
            document = handout.read(OWN_REFUSAL) if OWN_REFUSAL in handout.inputs else None
            refusal = parse_refusal(document) if document else None
            findings = refusal.findings if refusal else b""
            self.add_event(EventKind.STARTED, handout.attempt, findings.decode(errors="replace"))

    def report_closed(self, step: AdvanceLoop, results: list[AttemptResult]) -> None:
        """Report the attempts that `step` closed with `results`."""
        self._problems |= step.problems
        for result in results:
            attempt = result.attempt
            if attempt in step.problems:
                self.add_event(EventKind.PROBLEM, attempt, step.problems[attempt])
            elif step.closed.get(attempt) == RecordKind.FAILED:
                self.add_event(EventKind.FAILED, attempt, self._session.records.get(attempt).reason)
            elif attempt in step.closed and result.origin:
                self._reused.append(attempt)
                self.add_event(EventKind.REUSED, attempt, f"from {result.origin}")
            elif attempt in step.closed:
                self.add_event(EventKind.COMPLETED, attempt)

    def report_code_jobs(self, step: AdvanceLoop) -> None:
        """Report the code jobs that `step` ran, and their failures."""
        self._ran += step.ran
        for job in step.ran:
            self.add_event(EventKind.RAN, job)
        for stop in step.stops:
            if stop.attempt:
                self.add_event(EventKind.FAILED, stop.attempt, stop.reason)

    def report_progress(self, in_flight_count: int, pause_seconds: float) -> None:
        """Give the caller's listener a snapshot, unless the last one is recent."""
        listener, start_time = self._config.on_progress, time.monotonic()
        if listener is None or start_time < self._next_progress_time:
            return
        if not in_flight_count and not pause_seconds and not self._launched:
            return
        scheduler = self._session.scheduler
        states = map(scheduler.get_state, scheduler.list_model_jobs())
        is_done = [state in _DONE_STATES for state in states if state != JobState.SKIPPED]
        interval = (time.monotonic() - start_time) / _MAX_PROGRESS_SHARE
        self._next_progress_time = start_time + max(interval, _MIN_PROGRESS_INTERVAL_SECONDS)
        usage = summarize_usage(self._session)
        counts = (sum(is_done), len(is_done), in_flight_count, self.answer_count)
        listener(DriveProgress(*counts, usage, pause_seconds))

    def build_result(self, registry: WorkerRegistry) -> DriveResult:
        """Bring `artifact/` up to date, and return the drive's result."""
        session = self._session
        status = AdvanceLoop(session).finish()
        published, publication_notices = self._list_publications()
        return DriveResult(
            condition=status.condition,
            publishable=status.publishable,
            artifact=Path(session.artifact),
            published=published,
            left_out=session.scheduler.list_dropped_roles(),
            ran=self._ran,
            launched=self._launched,
            reused=self._reused,
            open_attempts=status.open_attempts,
            stops=[self._add_details(stop) for stop in status.stops],
            problems=self._problems,
            usage=summarize_usage(session),
            notices=[*self._list_notices(registry), *publication_notices],
        )

    def _list_publications(self) -> tuple[list[str], list[str]]:
        """Return the destination of each intact publication, and a message for each other one."""
        # A `publish` job is gated, and the imports below are slow.
        if not any(job.is_gated for job in self._session.declaration.job_summaries):
            return [], []
        from hornwork.model.inspection import PublicationState
        from hornwork.views.publication import list_publications

        publications = list_publications(self._session)
        return (
            [p.destination for p in publications if p.state == PublicationState.INTACT],
            [p.message for p in publications if p.state != PublicationState.INTACT],
        )

    def _list_notices(self, registry: WorkerRegistry) -> list[str]:
        return [
            f"{format_count(len(roles), 'current member')}, such as {roles[0]}, came from the "
            f"model {model}, not from the one given. `hornwork rerun` makes a job run again."
            for model, roles in list_other_models(self._session, registry.get_model).items()
        ]

    def _add_details(self, stop: Stop) -> Stop:
        """Return `stop` with its attempt and its whole error, of which a rule has one line."""
        sections = self._session.records.drive_state.sections
        if entry := sections[Section.INCIDENTS].get(stop.job):
            incident = Incident(*entry)
            if incident.kind == stop.kind:
                reason, is_uncertain = incident.reason, incident.uncertain
                return replace(
                    stop, attempt=incident.record or None, reason=reason, uncertain=is_uncertain
                )
        if stop.kind == "outage" and (entry := sections[Section.FAILURES].get(stop.job)):
            failures = CallFailures(*entry)
            return replace(stop, attempt=failures.attempt, reason=failures.error)
        return stop

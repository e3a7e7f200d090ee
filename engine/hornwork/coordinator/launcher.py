"""Selects the calls of one round: the rules say which may be made, and the throttles say when."""

from __future__ import annotations

import math
import time
from collections import Counter
from typing import TYPE_CHECKING

from hornwork.coordinator.config import DriveConfig
from hornwork.coordinator.launch_queue import Launch, LaunchQueue, PendingAttempt
from hornwork.coordinator.registry import WorkerRegistry
from hornwork.coordinator.throttle import Throttle
from hornwork.errors import InputError
from hornwork.executor.handouts import get_handout_paths
from hornwork.executor.pins import refresh_file_inputs
from hornwork.model.identifiers import get_key, get_template
from hornwork.model.plan import ModelJob
from hornwork.session import Session
from hornwork.text import format_suggestion

if TYPE_CHECKING:
    from hornwork.workers.protocol import Worker


class Launcher:
    """Moves attempts from queued to in flight, and selects the jobs to open."""

    def __init__(
        self, session: Session, config: DriveConfig, registry: WorkerRegistry, queue: LaunchQueue
    ) -> None:
        self._session, self._config, self._registry, self._queue = session, config, registry, queue
        self._throttles: dict[Worker, Throttle] = {}
        self._launch_count = 0
        self._unchecked_instances = {name for name in config.list_named_jobs() if get_key(name)}
        self._free_slot_count = 0
        # The jobs that `select_job` returned, and whether a changed file left one unopened.
        self.selected_count, self.is_interrupted = 0, False
        # The earliest time at which a queued attempt can be launched.
        self.wake_time = math.inf

    def get_throttle(self, job: str) -> Throttle:
        """Return the throttle of the worker of `job`."""
        worker, config = self._registry.get_worker(job), self._config
        if worker not in self._throttles:
            throttle = Throttle(config.jobs, config.backoff, config.relaunches, config.max_rpm)
            self._throttles[worker] = throttle
        return self._throttles[worker]

    def get_pause_seconds(self) -> float:
        """Return the longest remaining pause of a worker."""
        now = time.monotonic()
        return max([0.0, *(throttle.paused_until - now for throttle in self._throttles.values())])

    def start_launch(self, pending: PendingAttempt) -> Launch:
        """Put `pending` in flight. The caller records the launch, and then dispatches it."""
        if pending.handout is None:
            pending.handout = get_handout_paths(self._session, pending.attempt).load()
        worker, throttle = self._registry.get_worker(pending.job), self.get_throttle(pending.job)
        throttle.record_launch(now := time.monotonic())
        self._launch_count += 1
        launch = Launch(pending, pending.handout, worker, throttle, self._launch_count, now)
        self._queue.queued.pop(pending.attempt, None)
        self._queue.in_flight[pending.attempt] = launch
        return launch

    def take_launches(
        self, candidates: list[PendingAttempt], *, is_admitted: bool
    ) -> tuple[list[Launch], list[tuple[PendingAttempt, str]]]:
        """Return the launches among `candidates`, and the attempts to fail, with their causes.

        With `is_admitted`, the rules selected the candidates in this round.
        """
        session, scheduler, queue = self._session, self._session.scheduler, self._queue
        session.call.pending_calls = pending_calls = queue.count_calls()
        launches, failures = [], []
        waiting_throttles: set[Throttle] = set()
        for pending in candidates:
            if len(queue.in_flight) >= self._config.jobs:
                break
            if self.has_worker(pending.job) and self.get_throttle(pending.job) in waiting_throttles:
                continue
            if not is_admitted:
                refresh_file_inputs(session, session.declaration.require_job(pending.job))
                if cause := scheduler.get_closing_cause(pending.job):
                    failures.append((queue.queued.pop(pending.attempt), cause))
                    continue
                if scheduler.is_parked(pending.job):
                    queue.parked[pending.attempt] = queue.queued.pop(pending.attempt)
                    continue
                if not scheduler.is_call_permitted(pending.job):
                    continue
            self._validate_instance_names(pending.job)
            throttle, now = self.get_throttle(pending.job), time.monotonic()
            if throttle.is_saturated:
                waiting_throttles.add(throttle)
            elif throttle.ready_time > now:
                waiting_throttles.add(throttle)
                self.wake_time = min(self.wake_time, throttle.ready_time)
            elif pending.retry_time > now:
                self.wake_time = min(self.wake_time, pending.retry_time)
            else:
                pending.was_launched = True
                launches.append(self.start_launch(pending))
                pending_calls[get_template(pending.job)] += 1
        return launches, failures

    def has_worker(self, job: str) -> bool:
        """Return whether `job` has a validated worker. A job that the caller holds needs none."""
        return {job, get_template(job)}.isdisjoint(self._config.hold)

    def list_paused_templates(self) -> list[str]:
        """Return the jobs and templates to hold so that a paused worker blocks no other worker."""
        now = time.monotonic()
        if len(self._registry.labels) < 2 or not self.get_pause_seconds():
            return []
        queued = {get_template(pending.job) for pending in self._queue.queued.values()}
        return [
            job.name
            for job in self._session.declaration.iter_declared_jobs()
            if isinstance(job, ModelJob)
            and job.name in queued.difference(self._config.hold)
            and self.get_throttle(job.name).paused_until > now
        ]

    def reset_slots(self, paused_templates: list[str]) -> None:
        """Count the attempts that may be opened, before `select_job` is called."""
        calls: Counter[str] = self._queue.count_calls(self._queue.queued.values())
        self._session.call.pending_calls = calls
        used_count = sum(count for name, count in calls.items() if name not in paused_templates)
        self._free_slot_count, self.selected_count = self._config.jobs - used_count, 0

    def select_job(self) -> str | None:
        """Return the next job to open, and count its call as pending."""
        scheduler = self._session.scheduler
        if self.selected_count >= self._free_slot_count:
            return None
        if not (job := scheduler.find_job_to_launch()) or not scheduler.is_call_permitted(job):
            return None
        self._validate_instance_names(job)
        self.selected_count += 1
        self._session.call.pending_calls[get_template(job)] += 1
        return job

    def _validate_instance_names(self, job: str) -> None:
        """Raise `InputError` for a misspelt key, whose job would go to the default worker."""
        if not self._unchecked_instances:
            return
        names = {
            name for name in self._unchecked_instances if get_template(name) == get_template(job)
        }
        self._unchecked_instances -= names
        if names and not self._session.scheduler.has_open_roster(job):
            jobs = self._session.scheduler.list_model_jobs()
            for name in sorted(names.difference(jobs)):
                raise InputError(f"The run has no job {name}. {format_suggestion(name, jobs)}")

"""Tracks each open attempt of a drive as queued, in flight or parked."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hornwork.model.identifiers import get_template

if TYPE_CHECKING:
    from hornwork.coordinator.throttle import Throttle
    from hornwork.model.results import Handout
    from hornwork.workers.protocol import Worker


@dataclass(eq=False)
class PendingAttempt:
    """An open attempt that this drive is responsible for."""

    attempt: str
    job: str
    # Whether it was open before this drive saw it.
    is_inherited: bool = False
    # Loaded when it is first launched, if it is inherited.
    handout: Handout | None = None
    # Whether this drive has started a call for it, as opposed to resuming one.
    was_launched: bool = False
    # The earliest `time.monotonic` of its relaunch.
    retry_time: float = 0.0


@dataclass(frozen=True)
class Launch:
    """One call of `worker` for an attempt."""

    pending: PendingAttempt
    handout: Handout
    worker: Worker
    throttle: Throttle
    # Counts the drive's launches from 1.
    number: int
    start_time: float


class LaunchQueue:
    """The three collections are disjoint, keyed by attempt, and in launch order."""

    def __init__(self) -> None:
        self.queued: dict[str, PendingAttempt] = {}
        self.in_flight: dict[str, Launch] = {}
        # Attempts that the rules hold back. They occupy none of the drive's `jobs`.
        self.parked: dict[str, PendingAttempt] = {}

    def __contains__(self, attempt: str) -> bool:
        return attempt in self.in_flight or attempt in self.queued or attempt in self.parked

    def push_front(self, pending: PendingAttempt) -> None:
        """Queue `pending` before all others."""
        self.queued = {pending.attempt: pending, **self.queued}

    def unpark_all(self) -> None:
        """Queue the parked attempts, so that the rules are evaluated for them again."""
        self.queued, self.parked = self.parked | self.queued, {}

    def discard_closed(self, open_attempts: set[str]) -> list[PendingAttempt]:
        """Remove and return the queued and parked attempts that are not in `open_attempts`."""
        return [
            collection.pop(attempt)
            for collection in (self.queued, self.parked)
            for attempt in collection.keys() - open_attempts
        ]

    def count_calls(self, extra: Iterable[PendingAttempt] = ()) -> Counter[str]:
        """Return the number of calls in flight and of attempts in `extra`, by template."""
        attempts = [*(launch.pending for launch in self.in_flight.values()), *extra]
        return Counter(get_template(pending.job) for pending in attempts)

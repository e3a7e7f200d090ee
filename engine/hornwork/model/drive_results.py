"""What a drive reports: events and progress while it runs, and its result."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from hornwork.model.run_status import Stop


class EventKind(StrEnum):
    """What a `DriveEvent` reports."""

    STARTED = "started"
    RESUMED = "resumed"
    RELAUNCHED = "relaunched"
    RATE_LIMITED = "limited"
    UNANSWERED = "unanswered"
    WITHDRAWN = "withdrawn"
    REUSED = "reused"
    MISSED = "missed"
    COMPLETED = "completed"
    FAILED = "failed"
    PROBLEM = "problem"
    RAN = "ran"


class DriveEvent(NamedTuple):
    """One step of a drive, reported once its record is durable."""

    kind: EventKind
    # An attempt, or a job.
    name: str
    detail: str = ""


@dataclass(frozen=True)
class UsageSummary:
    """Totals over worker calls. Each is the sum of the known values, or None if none is known."""

    calls: int
    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int | None
    cost_usd: float | None
    # The seconds that the calls took, added up.
    duration: float | None
    # The calls that gave no answer, and those whose cost is not in `cost_usd`.
    unanswered_calls: int
    unpriced_calls: int


@dataclass(frozen=True)
class RunUsage(UsageSummary):
    """The usage of a whole run, with its breakdowns and the stored budget."""

    # A template's instances are added up under its name.
    by_job: dict[str, UsageSummary]
    # Calls whose model is not known are under "unknown".
    by_model: dict[str, UsageSummary]
    # The original usage of the completions that were reused.
    saved: UsageSummary
    max_cost: float | None
    max_calls: int | None


@dataclass(frozen=True)
class DriveActivity:
    """What the running drive is doing, or what the last one left unresolved."""

    running: bool
    pid: int | None
    # The number of calls that it makes at once.
    jobs: int | None
    # The last error of each worker that has given no answer since.
    worker_errors: dict[str, str]
    # The last error of each open attempt whose calls gave no answer.
    attempt_errors: dict[str, str]
    # With no drive running, the open attempts that a drive launched. The next one resumes them.
    abandoned_attempts: list[str]


class DriveProgress(NamedTuple):
    """A snapshot of a running drive."""

    # Model jobs that need no more work, and all model jobs. Neither counts skipped jobs.
    done_count: int
    total_count: int
    in_flight_count: int
    # The answers that this drive has received.
    answer_count: int
    usage: RunUsage
    # The time until a paused worker is called again.
    pause_seconds: float


@dataclass(frozen=True)
class DriveResult:
    """What a drive did, and the state in which it left the run."""

    condition: str
    publishable: bool
    artifact: Path
    published: list[str]
    # The failed keys of partial roles.
    left_out: list[str]
    ran: list[str]
    # An attempt is listed once for each launch.
    launched: list[str]
    reused: list[str]
    open_attempts: list[str]
    stops: list[Stop]
    problems: dict[str, str]
    # For the whole run.
    usage: RunUsage
    # Facts that need no action, such as members that another model wrote.
    notices: list[str]


EventListener = Callable[[DriveEvent], object]
ProgressListener = Callable[[DriveProgress], object]

"""Closed sets of values shared by the records, the rules and the public API.

Each member equals its stored text. `marshal` rejects `str` subclasses, so a fact supplies
`str(member)` to the evaluator.
"""

from enum import StrEnum


class JobKind(StrEnum):
    """Whether a job is handed out to a worker or run by the executor."""

    MODEL = "model"
    CODE = "code"


class InputKind(StrEnum):
    """The kind of address that an input reads."""

    FILE = "file"
    METADATA = "metadata"
    ROLE = "role"
    OUTPUT = "output"
    ATTEMPT = "attempt"
    HANDED = "handed"
    REFUSAL = "refusal"
    JUDGMENT = "judgment"
    COVERAGE = "coverage"
    ITEM = "item"
    FOLD = "fold"


class RecordKind(StrEnum):
    """The event that a record stores."""

    OPENED = "opened"
    COMPLETED = "completed"
    FAILED = "failed"
    WAIVED = "waived"
    CANCELLED = "cancelled"
    JUDGED = "judged"
    RELOCATED = "relocated"
    RERUN = "rerun"
    CALLED = "called"
    CONFIGURED = "configured"
    # What a drive observed, and the calls that it was about to start.
    OBSERVED = "observed"
    LAUNCHED = "launched"
    AMENDED = "amended"
    INTERRUPTED = "interrupted"


class Outcome(StrEnum):
    """The outcome of a judgment."""

    ACCEPTED = "accepted"
    REFUSED = "refused"


class JobState(StrEnum):
    """The state of a job, as the rules conclude it."""

    OPEN = "open"
    SKIPPED = "skipped"
    CANCELLED = "cancelled"
    BLOCKED = "blocked"
    CURRENT = "current"
    EXHAUSTED = "exhausted"
    HALTED = "halted"
    WAITING = "waiting"
    RUNNABLE = "runnable"


class RunCondition(StrEnum):
    """The condition of a run, as the rules conclude it."""

    RUNNING = "running"
    STOPPED = "stopped"
    PUBLISHABLE = "publishable"
    STUCK = "stuck"

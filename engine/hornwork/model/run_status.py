"""What one `advance` returns. A call that finds nothing changed needs no other result type."""

from dataclasses import dataclass, field

import hornwork


@dataclass(frozen=True)
class Stop:
    """A reason for which a run needs its operator."""

    job: str
    attempt: str | None
    reason: str
    uncertain: bool = False
    # One of the kinds that the rules conclude, such as `failure` or `exhausted`.
    kind: str = "failure"


@dataclass(frozen=True)
class RunStatus:
    """What one `advance` did, and the condition in which it left the run."""

    condition: str
    publishable: bool
    ran: list[str]
    # Through the package, which imports the class only if the annotation is evaluated.
    handouts: "list[hornwork.Handout]"
    open_attempts: list[str]
    stops: list[Stop]
    # The attempts that this call's results closed, each with its outcome.
    closed: dict[str, str]
    # The text of workers' problem files, by attempt.
    problems: dict[str, str]
    # The attempts whose results were ignored as already closed, each with its recorded outcome.
    already_closed: dict[str, str] = field(default_factory=dict)
    # With `reuse_from`: the origin of each reused attempt, and the reason for each job's miss.
    reused: dict[str, str] = field(default_factory=dict)
    misses: dict[str, str] = field(default_factory=dict)

"""Labels and number formats that the terminal, the graph and the page share."""

import time
from collections.abc import Mapping

from hornwork.model.enums import JobState

# In order of urgency.
STATE_LABELS: dict[str, str] = {
    JobState.EXHAUSTED: "out of attempts",
    JobState.HALTED: "halted",
    JobState.CANCELLED: "cancelled",
    JobState.OPEN: "with a worker",
    JobState.RUNNABLE: "ready",
    JobState.WAITING: "waiting for another job",
    JobState.BLOCKED: "missing an input",
    JobState.SKIPPED: "skipped",
    JobState.CURRENT: "up to date",
}
STATE_URGENCY = {state: index for index, state in enumerate(STATE_LABELS)}


def format_state_counts(counts: Mapping[str, int]) -> str:
    """Return the number of jobs in each state, the most urgent first."""
    return ", ".join(
        f"{counts[state]:,} {label}" for state, label in STATE_LABELS.items() if counts.get(state)
    )


def format_duration(seconds: float) -> str:
    """Return `seconds` in the largest unit that gives at least 2."""
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{seconds:.{1 if seconds < 10 else 0}f} s"


def format_timestamp(seconds: float, pattern: str = "%Y-%m-%d %H:%M:%S %Z") -> str:
    """Return a Unix time as local time."""
    return time.strftime(pattern, time.localtime(seconds))


def format_cost(usd: float) -> str:
    """Return an amount in dollars, with enough digits that a single call is not $0.00."""
    return f"${usd:,.{2 if usd >= 1 or not usd else 4 if usd >= 0.001 else 6}f}"

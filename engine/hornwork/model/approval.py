"""The value with which a check function asks for the operator's approval."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NeedsApproval:
    """Yielded by a check function: accept the candidate, but publish it only once approved."""

    reason: str = ""

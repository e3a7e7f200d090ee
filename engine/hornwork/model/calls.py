"""What a worker returns from one call."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from hornwork.model.results import Usage

Outputs = str | bytes | Mapping[str, str | bytes]


@dataclass(frozen=True)
class WorkerResult:
    """The return value of a function worker. Text or bytes in `outputs` is the primary output."""

    outputs: Outputs | None = None
    usage: Usage | None = None
    model: str | None = None
    problem: str | None = None


class Fault(StrEnum):
    """Why a call gave no answer."""

    # A relaunch may succeed.
    TRANSIENT = "transient"
    # The worker must pause. No relaunch is used.
    RATE_LIMIT = "rate-limit"
    # No call of this worker can succeed: a rejected key, an unknown model, a missing program.
    CONFIGURATION = "configuration"
    # This hand-out cannot succeed unchanged: a prompt over the context, a refusal, truncation.
    REQUEST = "request"


@dataclass(frozen=True)
class CallResult:
    """The result of one call: an answer if `fault` is None, and otherwise no answer."""

    # None if the worker wrote its outputs and problem to the files of the hand-out.
    outputs: Mapping[str, bytes] | None = field(default=None, repr=False)
    problem: str | None = None
    fault: Fault | None = None
    # A complete sentence, with secrets masked.
    error: str = ""
    # In seconds, for `Fault.RATE_LIMIT`.
    retry_after: float | None = None
    usage: Usage | None = None
    model: str | None = None
    effort: str | None = None
    # In seconds.
    duration: float = 0.0
    # False if the call failed before a request was sent or a process was started.
    was_sent: bool = True

    @property
    def is_answer(self) -> bool:
        """Whether the call gave the primary output or a problem."""
        return self.fault is None

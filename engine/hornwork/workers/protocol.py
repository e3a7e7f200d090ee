"""The interface between the coordinator and every kind of worker."""

import asyncio
import math
import time
from abc import ABC, abstractmethod
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from hornwork.executor.handout_files import write_handout_directory
from hornwork.executor.in_memory_handout import InMemoryHandout
from hornwork.model.calls import CallResult, Fault
from hornwork.model.copying import copy_with
from hornwork.model.message_files import MessageError
from hornwork.model.results import Handout, Usage
from hornwork.text import mask_secrets
from hornwork.workers.prices import Price, compute_cost


class Worker(ABC):
    """Answers hand-outs. An instance serves concurrent calls, and can be pickled for Dask."""

    # Whether every call sends the hand-out's inputs as one chat message.
    sends_message = False

    def __init__(
        self, name: str, model: str | None, effort: str | None, price: Price | None
    ) -> None:
        # Identifies the worker in records and messages.
        self.name = name
        self.model, self.effort, self.price = model, effort, price

    async def call(
        self, handout: Handout, launch_directory: Path, timeout: float | None = None
    ) -> CallResult:
        """Make one call, for at most `timeout` seconds. Raises nothing but `CancelledError`.

        `launch_directory` belongs to the attempt and is created only if it is needed. Cancelling
        the task ends the worker's processes.
        """
        start_time = time.monotonic()
        try:
            async with asyncio.timeout(timeout) as deadline:
                result = await self._request_answer(handout, launch_directory, timeout)
        except MessageError as error:
            result = CallResult(fault=Fault.REQUEST, error=str(error), was_sent=False)
        except Exception as error:
            if deadline.expired():
                message = f"The worker timed out after {timeout:g} s."
            else:
                message = f"The worker raised {type(error).__name__}: {error}"
            result = CallResult(fault=Fault.TRANSIENT, error=message)
        usage = result.usage
        if usage is not None and (usage.cost_usd is None or self.price is not None):
            cost = self.compute_cost(usage, result.model)
            usage = usage if cost is None else replace(usage, cost_usd=cost)
        return copy_with(
            result,
            error=result.error and mask_secrets(result.error),
            retry_after=_parse_retry_after(result.retry_after),
            usage=usage,
            model=result.model or self.model,
            effort=result.effort or self.effort,
            duration=result.duration or time.monotonic() - start_time,
        )

    @abstractmethod
    async def _request_answer(
        self, handout: Handout, launch_directory: Path, timeout: float | None
    ) -> CallResult:
        """Return the answer to `handout`, or the reason that there is none."""

    def compute_cost(self, usage: Usage, model: str | None = None) -> float | None:
        """Return the USD that `usage` costs with this worker, or None if that is unknown."""
        return compute_cost(usage, model or self.model, self.price)

    def validate(self, *, is_local: bool = True) -> None:  # noqa: B027
        """Raise `InputError` if no call can succeed. With `is_local`, check this machine too."""

    async def close(self) -> None:  # noqa: B027
        """Release connections. Called in the event loop that made the calls."""


def _parse_retry_after(value: Any) -> float | None:
    """Return the seconds in a number, a header value or a `timedelta`; None if it has none."""
    try:
        seconds = value.total_seconds() if isinstance(value, timedelta) else float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return seconds if 0 <= seconds < math.inf else None


def ensure_handout_directory(handout: Handout) -> None:
    """Write the directory of a hand-out that is held in memory. Edited inputs are restored."""
    if isinstance(handout, InMemoryHandout):
        write_handout_directory(handout)


def classify_http_status(status: object) -> Fault:
    """Return the fault that a provider's HTTP `status` indicates."""
    if status in (429, 529):
        return Fault.RATE_LIMIT
    if status in (401, 402, 403, 404):
        return Fault.CONFIGURATION
    return Fault.REQUEST if status in (400, 413, 422) else Fault.TRANSIENT

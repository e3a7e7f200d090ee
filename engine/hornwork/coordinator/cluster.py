"""Runs worker calls on a Dask cluster that shares the run's file system."""

import asyncio
import time
from pathlib import Path

from hornwork.errors import InputError, MachineError
from hornwork.model.calls import CallResult, Fault
from hornwork.model.results import Handout
from hornwork.workers.launches import GRACE_SECONDS
from hornwork.workers.protocol import Worker

_POLL_SECONDS = 0.1
# Dask cannot cancel a running task, so the task polls for this file in its launch directory.
_CANCEL_FILE = "cancel"


class Cluster:
    """A connection to the Dask scheduler at `address`."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask: pip install 'hornwork[dask]'") from None
        try:
            self._client = Client(address, set_as_default=False)
        except ValueError as error:
            raise InputError(f"--scheduler {address} is not a Dask address: {error}") from None
        except OSError as error:
            raise MachineError(f"Cannot reach the Dask scheduler at {address}: {error}") from None
        self._address = address
        self._executor = self._client.get_executor(pure=False)

    def close(self) -> None:
        """Disconnect from the scheduler."""
        self._client.close()

    async def call_worker(
        self, worker: Worker, handout: Handout, launch_directory: Path, timeout: float | None
    ) -> CallResult:
        """Run `worker.call` on the cluster. The loss of the scheduler is a configuration fault."""
        cancel_file = launch_directory / _CANCEL_FILE
        cancel_file.unlink(missing_ok=True)
        try:
            future: asyncio.Future[CallResult] = asyncio.wrap_future(
                self._executor.submit(_run_call, worker, handout, launch_directory, timeout)
            )
            await self._wait_while_connected(future, float("inf"))
            if future.done() and not future.cancelled():
                return future.result()
        except asyncio.CancelledError:
            launch_directory.mkdir(parents=True, exist_ok=True)
            cancel_file.touch()
            await self._wait_while_connected(future, time.monotonic() + 2 * GRACE_SECONDS)
            future.cancel()
            raise
        except Exception as error:
            if self._client.status == "running":
                return CallResult(fault=Fault.TRANSIENT, error=f"The Dask task failed: {error!r}")
        message = f"The connection to the Dask scheduler at {self._address} was lost."
        return CallResult(fault=Fault.CONFIGURATION, error=message, was_sent=False)

    async def _wait_while_connected(
        self, future: asyncio.Future[CallResult], deadline: float
    ) -> None:
        # A future never completes if its scheduler dies.
        while not future.done() and self._client.status == "running":
            if time.monotonic() > deadline:
                return
            await asyncio.wait([future], timeout=_POLL_SECONDS)


def _run_call(
    worker: Worker, handout: Handout, launch_directory: Path, timeout: float | None
) -> CallResult:
    """The Dask task."""

    async def call_until_cancelled() -> CallResult:
        task = asyncio.create_task(worker.call(handout, launch_directory, timeout))
        while not task.done() and not (launch_directory / _CANCEL_FILE).exists():
            await asyncio.wait([task], timeout=_POLL_SECONDS)
        task.cancel()
        await asyncio.wait([task])
        await worker.close()
        if task.cancelled():
            return CallResult(fault=Fault.TRANSIENT, error="The call was interrupted.")
        return task.result()

    return asyncio.run(call_until_cancelled())

"""Runs worker calls on an event loop, and returns their results to the coordinator's thread."""

import asyncio
import threading
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from hornwork.coordinator.cluster import Cluster
from hornwork.coordinator.launch_queue import Launch
from hornwork.coordinator.spool import AnswerSpool
from hornwork.model.calls import CallResult, Fault
from hornwork.workers.protocol import Worker

if TYPE_CHECKING:
    from hornwork.coordinator.loop import ArrivalQueue

_CANCELLED_BY_WORKER = CallResult(fault=Fault.TRANSIENT, error="The worker raised CancelledError.")


class Dispatcher:
    """Calls workers in `loop`, or by default in a loop that runs in a thread of its own.

    The coordinator never runs in that loop, so a slow code job delays no call. Each launch is
    put in `arrivals` exactly once, with None if it was cancelled.
    """

    def __init__(
        self,
        arrivals: "ArrivalQueue",
        spool: AnswerSpool,
        launch_root: Path,
        timeout: float | None,
        cluster: Cluster | None,
        loop: asyncio.AbstractEventLoop | None,
    ) -> None:
        self._arrivals, self._spool, self._launch_root = arrivals, spool, launch_root
        self._timeout, self._cluster = timeout, cluster
        self._tasks: dict[str, asyncio.Task[CallResult | None]] = {}
        self._workers: set[Worker] = set()
        self._loop = loop or asyncio.new_event_loop()
        self._thread = None if loop else threading.Thread(target=self._run_loop, daemon=True)
        if self._thread:
            self._thread.start()

    def launch(self, launches: list[Launch]) -> None:
        """Start one call for each of `launches`."""
        self._loop.call_soon_threadsafe(self._start_tasks, launches)

    def cancel(self, attempts: Iterable[str]) -> None:
        """Cancel the calls of `attempts`, which ends their processes."""
        self._loop.call_soon_threadsafe(self._cancel_tasks, list(attempts))

    def close(self) -> None:
        """Cancel the remaining calls, wait for them, and release the workers' connections."""
        asyncio.run_coroutine_threadsafe(self._shut_down(), self._loop).result()
        if self._thread:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()

    def _run_loop(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.get_loop().run_forever()

    def _start_tasks(self, launches: list[Launch]) -> None:
        for launch in launches:
            self._workers.add(launch.worker)
            task = asyncio.create_task(self._call_worker(launch))
            task.add_done_callback(partial(self._report, launch))
            self._tasks[launch.handout.attempt] = task

    async def _call_worker(self, launch: Launch) -> CallResult | None:
        attempt = launch.handout.attempt
        if answer := self._spool.inherited.get(attempt):
            return answer
        arguments = (launch.handout, self._launch_root / attempt, self._timeout)
        try:
            if self._cluster:
                result = await self._cluster.call_worker(launch.worker, *arguments)
            else:
                result = await launch.worker.call(*arguments)
        except KeyboardInterrupt:
            # It would stop the event loop, so it is passed to the coordinator.
            self._arrivals.put(None)
            return None
        if result.is_answer and result.outputs is not None:
            self._spool.write(attempt, result)
        return result

    def _report(self, launch: Launch, task: asyncio.Task[CallResult | None]) -> None:
        del self._tasks[launch.handout.attempt]
        result: CallResult | None
        if task.cancelled():
            # Unless the task was asked to cancel, the worker itself raised `CancelledError`.
            result = None if task.cancelling() else _CANCELLED_BY_WORKER
        elif error := task.exception():
            result = CallResult(fault=Fault.TRANSIENT, error=f"The call failed with {error!r}.")
        else:
            result = task.result()
        self._arrivals.put((launch, result))

    def _cancel_tasks(self, attempts: list[str]) -> None:
        for attempt in attempts:
            if (task := self._tasks.get(attempt)) and not task.cancelling():
                task.cancel()

    async def _shut_down(self) -> None:
        self._cancel_tasks(list(self._tasks))
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)
        await asyncio.gather(*(worker.close() for worker in self._workers), return_exceptions=True)

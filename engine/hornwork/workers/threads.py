"""Runs blocking calls outside the event loop."""

import asyncio
import contextvars
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def run_in_thread(function: Callable[[], T]) -> Awaitable[T]:
    """Run `function` in a new daemon thread.

    `asyncio.to_thread` would limit concurrency to its pool's size, and delay exit after Ctrl-C.
    """
    future: Future[T] = Future()

    def run_function() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except (StopIteration, SystemExit) as error:
                # These would end the event loop, or cannot be set on an asyncio future.
                future.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                future.set_exception(error)

    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=[run_function], daemon=True).start()
    return asyncio.wrap_future(future)

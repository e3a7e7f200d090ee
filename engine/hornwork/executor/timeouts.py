"""Interrupts a handler that exceeds its job's `timeout`."""

import signal
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

# A handler may catch the first interrupt, so it is repeated at this interval.
_REPEAT_SECONDS = 1.0


class HandlerTimeoutError(BaseException):
    """Raised inside a handler at its deadline. `except Exception` does not catch it."""


def enforce_timeout(seconds: float | None) -> AbstractContextManager[None]:
    """Return a context in which `HandlerTimeoutError` is raised after `seconds`, if not None."""
    if seconds is None:
        return nullcontext()
    if threading.current_thread() is threading.main_thread():
        return _raise_by_signal(seconds)
    return _raise_from_thread(seconds)


@contextmanager
def _raise_by_signal(seconds: float) -> Iterator[None]:
    def raise_timeout(*_: object) -> None:
        raise HandlerTimeoutError

    previous_handler = signal.signal(signal.SIGALRM, raise_timeout)
    previous_timer = signal.setitimer(signal.ITIMER_REAL, seconds, _REPEAT_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *previous_timer)
        signal.signal(signal.SIGALRM, previous_handler)


@contextmanager
def _raise_from_thread(seconds: float) -> Iterator[None]:
    """Only the main thread gets signals. Any other is interrupted when it next runs bytecode."""
    import ctypes

    set_exception = ctypes.pythonapi.PyThreadState_SetAsyncExc
    thread_id, finished = ctypes.c_ulong(threading.get_ident()), threading.Event()

    def watch_deadline() -> None:
        delay = seconds
        while not finished.wait(delay):
            set_exception(thread_id, ctypes.py_object(HandlerTimeoutError))
            delay = _REPEAT_SECONDS

    watchdog = threading.Thread(target=watch_deadline, daemon=True)
    watchdog.start()
    try:
        yield
    finally:
        finished.set()
        # A pending exception is delivered here. Clearing it with NULL instead would leave Python
        # 3.11's eval breaker set, which hangs any later traced call.
        watchdog.join()

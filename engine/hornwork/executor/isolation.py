"""Isolates the caller from a handler's output, forks and changes of working directory."""

import os
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import TypeVar

from hornwork.descriptors import close_duplicate, duplicate_descriptor

_MAX_CAPTURED_BYTES = 256 * 1024
_Result = TypeVar("_Result")


class HandlerIsolation(ExitStack):
    """Shared by all the handlers of a call.

    Descriptors and the working directory belong to the whole process, so only a call on the main
    thread captures output.
    """

    def __init__(self) -> None:
        super().__init__()
        self._pid, self._original_cwd = os.getpid(), os.open(".", os.O_RDONLY)
        self.callback(os.close, self._original_cwd)
        self._streams = sys.stdout, sys.stderr
        self._originals: dict[int, int] = {}
        self._replacements: dict[int, int] = {}
        if threading.current_thread() is threading.main_thread():
            self._log = self.enter_context(tempfile.TemporaryFile("a+b", buffering=0))  # noqa: SIM115
            # Redirect stdin: stdout is captured, so an interactive prompt would block forever.
            null_descriptor = os.open(os.devnull, os.O_RDONLY)
            self.callback(os.close, null_descriptor)
            log = self._log.fileno()
            for descriptor, replacement in ((0, null_descriptor), (1, log), (2, log)):
                with suppress(OSError):
                    self._originals[descriptor] = duplicate_descriptor(descriptor)
                    self.callback(close_duplicate, self._originals[descriptor])
                    self._replacements[descriptor] = replacement

    def call(self, handler: Callable[[], _Result]) -> _Result:
        """Call `handler` with the standard streams redirected, then restore the process."""
        self._redirect_descriptors(self._replacements)
        try:
            return handler()
        finally:
            if os.getpid() != self._pid:
                # A forked child has returned from the handler. Only the parent may continue.
                self._redirect_descriptors({})
                os._exit(0)
            self._redirect_descriptors(self._originals)
            os.fchdir(self._original_cwd)

    def _redirect_descriptors(self, targets: dict[int, int]) -> None:
        for stream in self._streams:
            with suppress(OSError, ValueError, AttributeError):
                stream.flush()
        for descriptor, target in targets.items():
            os.dup2(target, descriptor)
        if targets:
            sys.stdout, sys.stderr = self._streams

    def read_captured_output(self) -> bytes:
        """Return and clear the tail of what the last handler and its children printed."""
        if not self._originals or not (size := self._log.seek(0, os.SEEK_END)):
            return b""
        content = os.pread(
            self._log.fileno(), _MAX_CAPTURED_BYTES, max(0, size - _MAX_CAPTURED_BYTES)
        )
        self._log.truncate(0)
        return content

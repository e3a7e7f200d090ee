"""Keeps each answer on disk from its arrival until it is recorded, so that a kill loses none.

Answers are appended as JSON lines to a segment file, which is removed once all of them are
recorded. A segment is not synced: it need only survive the death of the process.
"""

import json
import os
import threading
from collections.abc import Collection
from contextlib import suppress

from hornwork.model.calls import CallResult
from hornwork.model.results import Usage
from hornwork.store.drive_lock import DRIVE_DIRECTORY

# Maps each byte to one character, so that any output fits in JSON.
_ENCODING = "latin-1"
_SUFFIX = ".json"
_MAX_SEGMENT_BYTES = 1 << 20


class AnswerSpool:
    """The unrecorded answers of one drive. The event loop writes, and the coordinator releases."""

    def __init__(self, run_dir: str) -> None:
        self._directory, self._lock = f"{run_dir}/{DRIVE_DIRECTORY}", threading.Lock()
        # The answers that earlier drives left, by attempt.
        self.inherited: dict[str, CallResult] = {}
        # The path of the segment that holds each attempt's answer.
        self._segments: dict[str, str] = {}
        # The segment that is being written.
        self._path, self._descriptor, self._size = "", -1, 0

    def load(self, open_attempts: Collection[str]) -> None:
        """Read the answers for `open_attempts`, and remove the segments that have none."""
        for name in os.listdir(self._directory):
            if name.endswith(_SUFFIX) and os.path.isfile(path := f"{self._directory}/{name}"):
                with open(path, "rb") as file:
                    for line in file:
                        # A line is incomplete if the process died while it was written.
                        with suppress(ValueError):
                            attempt, result = _decode_answer(line, name.removesuffix(_SUFFIX))
                            if attempt in open_attempts:
                                self.inherited[attempt], self._segments[attempt] = result, path
                self._remove_if_unused(path)

    def write(self, attempt: str, result: CallResult) -> None:
        """Store `result`. If that fails, the answer is still in memory."""
        line = _encode_answer(attempt, result)
        with self._lock, suppress(OSError):
            if self._size > _MAX_SEGMENT_BYTES:
                self._close_segment()
            if not self._path:
                path = f"{self._directory}/{attempt}{_SUFFIX}"
                self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
                self._path = path
            self._segments[attempt] = self._path
            self._size += os.write(self._descriptor, line)

    def release(self, attempt: str) -> None:
        """Discard the answer for `attempt`, which is now recorded."""
        with self._lock:
            self.inherited.pop(attempt, None)
            if (path := self._segments.pop(attempt, self._path)) != self._path:
                self._remove_if_unused(path)

    def close(self) -> None:
        """Close the last segment. It remains if it has an unrecorded answer."""
        with self._lock:
            self._close_segment()

    def _close_segment(self) -> None:
        if path := self._path:
            os.close(self._descriptor)
            self._path, self._size = "", 0
            self._remove_if_unused(path)

    def _remove_if_unused(self, path: str) -> None:
        if path not in self._segments.values():
            with suppress(OSError):
                os.unlink(path)


def _encode_answer(attempt: str, result: CallResult) -> bytes:
    outputs = {name: content.decode(_ENCODING) for name, content in (result.outputs or {}).items()}
    usage = result.usage and vars(result.usage)
    document = {**vars(result), "attempt": attempt, "outputs": outputs, "usage": usage}
    # The newline comes first, so that it ends an incomplete line before this one.
    return f"\n{json.dumps(document)}".encode()


def _decode_answer(line: bytes, first_attempt: str) -> tuple[str, CallResult]:
    document = json.loads(line)
    attempt = document.pop("attempt", first_attempt)
    outputs = {name: text.encode(_ENCODING) for name, text in document["outputs"].items()}
    usage = document["usage"] and Usage(**document["usage"])
    return attempt, CallResult(**document | {"outputs": outputs, "usage": usage})

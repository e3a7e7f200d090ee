"""The worker that calls a Python function, synchronous or asynchronous."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from hornwork.errors import RateLimitError
from hornwork.model.calls import CallResult, Fault, Outputs, WorkerResult
from hornwork.model.copying import copy_with
from hornwork.model.result_validation import parse_usage
from hornwork.model.results import Handout, Usage
from hornwork.workers.message import render_message
from hornwork.workers.prices import Price
from hornwork.workers.protocol import Worker, ensure_handout_directory
from hornwork.workers.reply import contains_tag, parse_reply
from hornwork.workers.threads import run_in_thread

Answer = Outputs | WorkerResult
WorkerFunction = Callable[[Handout], Answer | Awaitable[Answer]]
_PATH_FIELDS = ("prompt", "problem", "workspace", "outputs", "inputs", "previous", "usage")
_DEFAULTED_FIELDS = [entry.name for entry in fields(Handout) if hasattr(Handout, entry.name)]


class FunctionWorker(Worker):
    """Calls `function(handout)`: a coroutine function in the event loop, any other in a thread."""

    def __init__(
        self,
        function: WorkerFunction,
        *,
        model: str | None = None,
        effort: str | None = None,
        price: Price | None = None,
        number_lines: bool = False,
    ) -> None:
        name = getattr(function, "__qualname__", type(function).__qualname__)
        super().__init__(name, model, effort, price)
        self._function, self._number_lines = function, number_lines
        self._is_async = inspect.iscoroutinefunction(function)

    async def _request_answer(
        self, handout: Handout, launch_directory: Path, timeout: float | None
    ) -> CallResult:
        function = partial(self._function, _LazyHandout(handout, self._number_lines))
        try:
            value = function() if self._is_async else await run_in_thread(function)
            if inspect.isawaitable(value):
                value = await value
        except RateLimitError as error:
            message = f"The worker is rate-limited. {error}".strip()
            return CallResult(fault=Fault.RATE_LIMIT, error=message, retry_after=error.retry_after)
        result = value if isinstance(value, WorkerResult) else WorkerResult(value)
        usage = None
        try:
            if isinstance(result.usage, Usage):
                usage = parse_usage(vars(result.usage), "invalid usage")
            outputs = _encode_outputs(handout, result)
        except ValueError as error:
            message = f"The worker {self.name} returned {error}".removesuffix(".") + "."
            return CallResult(fault=Fault.TRANSIENT, error=message, usage=usage)
        answer = CallResult(outputs, result.problem or None)
        if isinstance(result.outputs, str | bytes) and outputs:
            (content,) = outputs.values()
            if contains_tag(handout, content):
                # The function returned a model's reply to `handout.message`.
                answer = parse_reply(handout, content)
                answer = replace(answer, problem=result.problem or answer.problem)
        return copy_with(answer, usage=usage, model=result.model)


class _LazyHandout(Handout):
    """The argument of a function worker. Its directory is written when a path is first used."""

    def __init__(self, handout: Handout, number_lines: bool) -> None:
        vars(self).update(_handout=handout, _number_lines=number_lines, _is_written=False)
        # A field with a default is a class attribute, so `__getattr__` would never be asked for it.
        vars(self).update({name: getattr(handout, name) for name in _DEFAULTED_FIELDS})

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in _PATH_FIELDS and not self._is_written:
            ensure_handout_directory(self._handout)
            vars(self)["_is_written"] = True
        return getattr(self._handout, name)

    def read(self, name: str) -> bytes | None:
        """Return the bytes of the input `name`, or None if it is absent."""
        handout: Handout = self._handout
        return handout.read(name)

    @property
    def message(self) -> str:
        """The hand-out as one chat message."""
        return render_message(self._handout, number_lines=self._number_lines)


def _encode_outputs(handout: Handout, result: WorkerResult) -> dict[str, bytes]:
    """Return the outputs of `result` by name. `ValueError` describes an invalid result."""
    for field, expected_type in (("usage", Usage), ("model", str), ("problem", str)):
        if not isinstance(value := getattr(result, field), expected_type | None):
            raise ValueError(f"{field}={value!r}; expected {expected_type.__name__}")
    names = list(handout.outputs)
    contents = result.outputs
    if not isinstance(contents, Mapping):
        contents = {} if contents is None else {names[0]: contents}
    outputs = {}
    for name, content in contents.items():
        if name not in names:
            raise ValueError(
                f"the output {name!r}; {handout.job} has {', '.join(names)}. The keys of a dict "
                "are output names: to return JSON, use json.dumps"
            )
        if not isinstance(content, str | bytes):
            raise ValueError(f"{type(content).__name__} for {name}; expected str or bytes")
        try:
            outputs[name] = content.encode() if isinstance(content, str) else content
        except UnicodeEncodeError as error:
            raise ValueError(f"invalid Unicode for {name}: {error}") from None
    if not outputs.get(names[0], b"").strip():
        if not result.problem:
            raise ValueError(f"no content for the primary output {names[0]}, and no problem")
        return {}
    return outputs

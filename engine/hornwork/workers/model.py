"""The worker that calls a model's API from the coordinator's own process."""

import asyncio
import json
import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from hornwork.errors import InputError
from hornwork.model.calls import CallResult, Fault
from hornwork.model.copying import copy_with
from hornwork.model.results import Handout
from hornwork.model.verdict_format import convert_to_json_format
from hornwork.workers.message import render_message
from hornwork.workers.prices import compute_cost, parse_price
from hornwork.workers.protocol import Worker
from hornwork.workers.reply import parse_reply
from hornwork.workers.structured import OutputSchema, build_output_schema

if TYPE_CHECKING:
    from hornwork.workers.provider import ProviderClient

EFFORT_LEVELS = ("minimal", "low", "medium", "high", "xhigh", "max")
# An HTTP client scans its whole connection pool for each request, so pools are kept small.
_MAX_REQUESTS_PER_CLIENT = 32


def _is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        # Reading `port` validates it.
        is_valid = parts.scheme in ("http", "https") and parts.port != 0 and parts.hostname
    except (ValueError, AttributeError):
        return False
    return bool(is_valid) and url.isprintable()


class ModelWorker(Worker):
    """Sends each hand-out to `model`, given as `PROVIDER:NAME`, in one request.

    The key is read from the provider's environment variable. `price` is USD for a million input
    and output tokens. A job's own `temperature` and `max-tokens` take precedence.
    """

    sends_message = True

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        price: str | tuple[float, float] | None = None,
        effort: str | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        number_lines: bool = False,
    ) -> None:
        if not isinstance(model, str) or not all(model.partition(":")):
            raise InputError(
                f"A model is PROVIDER:NAME, such as anthropic:claude-sonnet-4-5; got {model!r}. "
                "For a local server, give openai:NAME and its base URL."
            )
        if base_url is not None and not _is_http_url(base_url):
            raise InputError(
                "The base URL must start with http:// or https://, then a valid host and port; "
                f"got {base_url!r}."
            )
        if effort is not None and effort not in EFFORT_LEVELS:
            raise InputError(f"effort must be one of {', '.join(EFFORT_LEVELS)}; got {effort!r}.")
        if temperature is not None and not 0 <= temperature < math.inf:
            raise InputError(f"temperature must be a non-negative number; got {temperature!r}.")
        if max_tokens is not None and (type(max_tokens) is not int or max_tokens < 1):
            raise InputError(f"max_tokens must be a positive integer; got {max_tokens!r}.")
        super().__init__(model, model, effort, None if price is None else parse_price(price))
        self._base_url, self._number_lines = base_url, number_lines
        self._settings = {"temperature": temperature, "max_tokens": max_tokens, "thinking": effort}
        self._clients: dict[asyncio.AbstractEventLoop, list[ProviderClient]] = {}
        # The schemas, as JSON, with which a request was rejected. Their jobs use tags instead.
        self._rejected_schemas: set[str] = set()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_clients": {}}

    def validate(self, *, is_local: bool = True) -> None:
        """Raise `InputError` if the `models` extra, the provider or its key is missing."""
        if is_local:
            self._create_client()

    async def close(self) -> None:
        """Close the connections of the running event loop."""
        for client in self._clients.pop(asyncio.get_running_loop(), ()):
            await client.close()

    def _create_client(self) -> "ProviderClient":
        try:
            from hornwork.workers.provider import ProviderClient
        except ImportError:
            command = "pip install 'hornwork[models]'"
            raise InputError(f"The model worker needs the `models` extra: {command}") from None
        return ProviderClient(self.name, self._base_url)

    def _select_client(self) -> "ProviderClient":
        clients = self._clients.setdefault(asyncio.get_running_loop(), [])
        for client in clients:
            if client.in_flight_count < _MAX_REQUESTS_PER_CLIENT:
                return client
        clients.append(self._create_client())
        return clients[-1]

    async def _request_answer(
        self, handout: Handout, launch_directory: Path, timeout: float | None
    ) -> CallResult:
        client = self._select_client()
        output = build_output_schema(handout) if client.supports_schema else None
        if output and json.dumps(output.schema) in self._rejected_schemas:
            output = None
        job_settings = {"temperature": handout.temperature, "max_tokens": handout.max_tokens}
        settings = {
            name: value
            for name, value in (*self._settings.items(), *job_settings.items())
            if value is not None
        }
        message = self._render_message(handout, output)
        response = await client.send_message(message, settings, output.schema if output else None)
        if response.failure is not None:
            result = response.failure
            if output and response.may_be_schema_error:
                self._rejected_schemas.add(json.dumps(output.schema))
                error = f"{result.error} The next call will not request structured output."
                result = replace(result, fault=Fault.TRANSIENT, error=error)
        elif output:
            result = output.parse_reply(handout, response.text)
        else:
            result = parse_reply(handout, response.text.encode(errors="replace"))
        if (usage := response.usage) is not None:
            cost = compute_cost(usage, self.name, self.price, response.cache_write_tokens)
            usage = replace(usage, cost_usd=cost)
        return replace(result, usage=usage)

    def _render_message(self, handout: Handout, output: OutputSchema | None) -> str:
        if output is None:
            return render_message(handout, number_lines=self._number_lines)
        if output.is_markdown_verdict and handout.verdict_format:
            json_format = convert_to_json_format(handout.verdict_format)
            handout = copy_with(handout, verdict_format=json_format)
        primary_name = next(iter(handout.outputs))
        reply_format = f"Reply with the output `{primary_name}` as one JSON object."
        if output.auxiliary_names:
            names = ", ".join(f"`{name}`" for name in (primary_name, *output.auxiliary_names))
            reply_format = f"Reply with one JSON object that has a key for each output: {names}."
        return render_message(handout, number_lines=self._number_lines, reply_format=reply_format)

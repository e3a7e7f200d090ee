"""Coding agents as command workers: each one's command line, and the layout of its JSON output."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from hornwork.errors import InputError
from hornwork.model.calls import CallResult
from hornwork.model.results import Usage
from hornwork.text import format_suggestion, mask_secrets, truncate_line
from hornwork.workers.protocol import classify_http_status

_TASK = "'Read the file {prompt} and do what it says.'"
_STATUS_IN_MESSAGE = re.compile(r"\bstatus:? (\d{3})\b")


@dataclass(frozen=True)
class Preset:
    """A coding agent that prints JSON, one document a line. A path is a dotted list of keys."""

    command: str
    model_option: str
    effort_option: str
    # For each field of `Usage`, the paths whose values add up to it.
    usage_paths: Mapping[str, tuple[str, ...]]
    # A document reports an error if it has this value at this path.
    error_marker: tuple[str, object]
    error_message_path: str
    # Without this path, the HTTP status is taken from the message, as in `status: 429`.
    error_status_path: str = ""
    # The path of an object whose keys are the models that were used.
    models_path: str = ""

    def build_command(self, model: str | None, effort: str | None) -> str:
        """Return the command line, with the options for `model` and `effort` if they are given."""
        options = [self.model_option if model else "", self.effort_option if effort else ""]
        return self.command.replace("OPTIONS", " ".join(options))

    def parse_output(self, stdout: bytes) -> CallResult:
        """Return the usage, the model and any error that the agent reported."""
        totals: dict[str, Any] = {}
        fault, error, model = None, "", None
        for document in _iter_documents(stdout):
            for field, paths in self.usage_paths.items():
                for value in (_get_value(document, path) for path in paths):
                    if type(value) in (int, float):
                        totals[field] = totals.get(field, 0) + value
            if isinstance(models := _get_value(document, self.models_path), dict) and models:
                model = "+".join(sorted(models))
            marker_path, marker = self.error_marker
            if _get_value(document, marker_path) == marker:
                message = _get_value(document, self.error_message_path) or json.dumps(document)
                message = truncate_line(mask_secrets(str(message)), 600)
                match = _STATUS_IN_MESSAGE.search(message)
                status = _get_value(document, self.error_status_path) or (match and int(match[1]))
                fault = classify_http_status(status)
                error = f"The agent reported an error: {message}"
        usage = Usage(**totals) if totals else None
        return CallResult(fault=fault, error=error, usage=usage, model=model)


PRESETS = {
    "claude": Preset(
        command=f"claude -p {_TASK} OPTIONS --output-format json --no-session-persistence "
        "--permission-mode acceptEdits --allowedTools Read,Glob,Grep --add-dir {directory}",
        model_option="--model {model}",
        effort_option="--effort {effort}",
        usage_paths={
            "input_tokens": (
                "usage.input_tokens",
                "usage.cache_creation_input_tokens",
                "usage.cache_read_input_tokens",
            ),
            "output_tokens": ("usage.output_tokens",),
            "cached_tokens": ("usage.cache_read_input_tokens",),
            "cost_usd": ("total_cost_usd",),
        },
        error_marker=("is_error", True),
        error_message_path="result",
        error_status_path="api_error_status",
        models_path="modelUsage",
    ),
    "codex": Preset(
        command="codex exec OPTIONS --json --ephemeral --skip-git-repo-check "
        f"--sandbox workspace-write --cd {{directory}} {_TASK}",
        model_option="--model {model}",
        effort_option="--config model_reasoning_effort={effort}",
        usage_paths={
            "input_tokens": ("usage.input_tokens",),
            "output_tokens": ("usage.output_tokens",),
            "cached_tokens": ("usage.cached_input_tokens",),
        },
        error_marker=("type", "turn.failed"),
        error_message_path="error.message",
    ),
}


def get_preset(agent: str) -> Preset:
    """Return the preset named `agent`. Raises `InputError` if there is none."""
    if agent not in PRESETS:
        raise InputError(f"There is no agent {agent}. {format_suggestion(agent, PRESETS)}")
    return PRESETS[agent]


def _iter_documents(stdout: bytes) -> Iterator[Any]:
    for line in stdout.splitlines():
        with suppress(ValueError, RecursionError):
            yield json.loads(line)


def _get_value(document: Any, path: str) -> Any:
    for key in path.split("."):
        document = document.get(key) if isinstance(document, dict) else None
    return document

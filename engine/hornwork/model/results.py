"""The data that a coordinator exchanges with the executor: results in, hand-outs out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from hornwork.errors import InputError
from hornwork.text import format_suggestion


@dataclass(frozen=True)
class Usage:
    """The tokens and cost of one model call. An unknown value is None, never 0."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    # The part of `input_tokens` that the provider read from its cache.
    cached_tokens: int | None = None
    cost_usd: float | None = None


@dataclass(frozen=True)
class AttemptResult:
    """Closes an open attempt as `completed` or `failed`, and identifies its worker."""

    attempt: str
    outcome: str = "completed"
    reason: str = ""
    model: str | None = None
    effort: str | None = None
    # The attempt and run that first produced the outputs, if they are reused.
    origin: str | None = None
    # If None, it is read from the hand-out's `usage` file.
    usage: Usage | None = None
    # If None, the outputs and the problem are read from the hand-out's files.
    outputs: Mapping[str, bytes] | None = None
    problem: str | None = None


@dataclass(frozen=True)
class Handout:
    """An open attempt of a model job: its pinned inputs, and the paths that its worker writes."""

    attempt: str
    job: str
    key: str | None
    prompt: Path
    problem: Path
    workspace: Path
    # The name of the input that holds the instruction.
    instruction: str
    parameters: dict[str, str]
    # The first entry is the primary output.
    outputs: dict[str, Path]
    # Includes the members that a fold or coverage input pins, named like `reviews[a]`.
    inputs: dict[str, Path | None]
    previous: dict[str, Path]
    # Seconds since the attempt opened.
    age: float
    # Where the worker may write the fields of `Usage` as JSON.
    usage: Path
    # For each output and for `problem`, the tag that encloses it in a chat reply.
    tags: dict[str, str]
    # The inputs that exist only to order jobs. A worker has no need to read them.
    ordering_inputs: list[str]
    # For a verifier whose verdict `hornwork.handlers.apply` reads, the format to write it in.
    verdict_format: str | None = None
    # For each file input that is a directory: the arguments of `folder_files` that list its files.
    selections: dict[str, dict[str, Any]] = field(default_factory=dict)
    # The directory against which the plan's paths resolve.
    library: Path | None = None
    # The job's sampling settings, if the plan gives them.
    temperature: float | None = None
    max_tokens: int | None = None

    def read(self, name: str) -> bytes | None:
        """Return the bytes of the input `name`, or None if it is absent."""
        if name not in self.inputs:
            suggestion = format_suggestion(name, self.inputs)
            raise InputError(f"{self.job} has no input {name}. {suggestion}")
        if (path := self.inputs[name]) is None:
            return None
        try:
            return self.read_path(path)
        except IsADirectoryError:
            hint = f"List its files with hornwork.folder_files(handout.inputs[{name!r}])."
            raise InputError(f"The input {name} is a directory. {hint}") from None

    def read_path(self, path: Path) -> bytes:
        """Return the bytes at one of the paths in `inputs` or `previous`."""
        return path.read_bytes()

    def to_dict(self) -> dict[str, Any]:
        """Return the fields of the hand-out's JSON form."""
        return {entry.name: getattr(self, entry.name) for entry in fields(Handout)}

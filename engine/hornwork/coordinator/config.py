"""The options of a drive."""

from __future__ import annotations

import math
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from hornwork.errors import InputError
from hornwork.session import DEFAULT_WAIT
from hornwork.text import format_suggestion

if TYPE_CHECKING:
    from hornwork.model.drive_results import EventListener, ProgressListener
    from hornwork.workers.function import WorkerFunction
    from hornwork.workers.protocol import Worker

    WorkerSpec = str | WorkerFunction | Worker
    StrPath = str | os.PathLike[str]

# The options that are stored with the run, and the type of each.
BUDGET_OPTIONS = {"max_cost": float, "max_calls": int}
# For each numeric option: whether it is an integer, and its minimum.
_RANGES = {
    "jobs": (True, 1),
    "relaunches": (True, 0),
    "max_attempts": (True, 1),
    "limit": (True, 1),
    "max_calls": (True, 0),
    "max_cost": (False, 0),
    "max_rpm": (False, 0.001),
    "timeout": (False, 0.001),
    "backoff": (False, 0),
    "wait": (False, 0),
}


@dataclass(frozen=True)
class DriveConfig:
    """The keyword arguments of `hornwork.drive`. Each is an option of the `drive` command too.

    A name in a mapping, in `pipe_for` or in `hold` is a job, a template or one instance.
    """

    worker: WorkerSpec | None = None
    agent: str | None = None
    # With no `worker` and no `agent`, `PROVIDER:NAME` selects the built-in model worker.
    model: str | None = None
    effort: str | None = None
    base_url: str | None = None
    # USD for a million input tokens and for a million output tokens.
    price: str | tuple[float, float] | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    pipe: bool = False
    raw: bool = False
    number_lines: bool = False
    workers: Mapping[str, WorkerSpec] = field(default_factory=dict)
    models: Mapping[str, str] = field(default_factory=dict)
    efforts: Mapping[str, str] = field(default_factory=dict)
    pipe_for: Collection[str] = ()
    jobs: int = 1
    timeout: float | None = None
    relaunches: int = 2
    backoff: float = 1.0
    max_attempts: int = 10
    # None keeps the run's stored budget, and `math.inf` removes it.
    max_cost: float | None = None
    max_calls: float | None = None
    max_rpm: float | None = None
    limit: int | None = None
    hold: Collection[str] = ()
    amend: bool = False
    reuse_from: Collection[StrPath] = ()
    reuse_any_model: bool = False
    scheduler: str | None = None
    library: StrPath | None = None
    wait: float = DEFAULT_WAIT
    on_event: EventListener | None = None
    on_progress: ProgressListener | None = None

    def list_named_jobs(self) -> set[str]:
        """Return the jobs, templates and instances that have an option of their own."""
        return {*self.workers, *self.models, *self.efforts, *self.pipe_for}

    def get_settings(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        """Return the settings that the rules read, with the `stored` budget as the default."""
        settings = {name: getattr(self, name) for name in ("jobs", "relaunches", "max_attempts")}
        settings |= {"limit": self.limit, "hold": sorted(self.hold)}
        for name, convert in BUDGET_OPTIONS.items():
            value = stored.get(name) if getattr(self, name) is None else getattr(self, name)
            settings[name] = None if value in (None, math.inf) else convert(value)
        return settings


def parse_config(options: Mapping[str, Any]) -> DriveConfig:
    """Return the `DriveConfig` for `options`. Raises `InputError` for an invalid one."""
    names = [option.name for option in fields(DriveConfig)]
    values = {name: value for name, value in options.items() if value is not None}
    for name, value in values.items():
        if name not in names:
            raise InputError(f"drive has no option {name}. {format_suggestion(name, names)}")
        if name in _RANGES:
            _validate_number(name, value)
        elif name in ("hold", "pipe_for", "reuse_from") and isinstance(value, str | os.PathLike):
            values[name] = (value,)
        elif name in ("workers", "models", "efforts") and not isinstance(value, Mapping):
            raise InputError(f"{name} must be a mapping by job name, not {type(value).__name__}.")
    config = DriveConfig(**values)
    if config.worker is not None and config.agent is not None:
        raise InputError("--worker and --agent both set the default worker. Give one of them.")
    if config.raw and not (config.pipe or config.pipe_for):
        raise InputError("--raw applies to piped commands. Add --pipe.")
    return config


def _validate_number(name: str, value: object) -> None:
    is_integer, minimum = _RANGES[name]
    if value == math.inf and name in ("max_cost", "max_calls", "wait"):
        return
    if isinstance(value, int | float) and not isinstance(value, bool):
        is_whole = isinstance(value, int) or (name == "max_calls" and value.is_integer())
        if minimum <= value < 10**12 and (is_whole or not is_integer):
            return
    noun = "an integer" if is_integer else "a number"
    raise InputError(f"{name} must be {noun} of at least {minimum:g}, not {value!r}.")

"""What Hornwork raises. Each class carries the command's exit code."""

from collections.abc import Iterable
from typing import NamedTuple


class HornworkError(Exception):
    exit_code = 1


class DamagedRunError(HornworkError):
    """A record or a version is not what was written."""


class MachineError(HornworkError, OSError):
    """The machine failed us: a full disk, say. The call can be repeated."""


class RuleError(HornworkError):
    """A rule file is wrong."""


class InputError(HornworkError, ValueError):
    """Bad usage or input. Nothing was changed."""

    exit_code = 2


class RunExistsError(InputError, FileExistsError):
    """The directory already holds a run."""


class NoRunError(InputError, FileNotFoundError):
    """The directory holds no run."""


class BusyError(HornworkError, TimeoutError):
    """Another call holds the run's lock. Nothing was changed."""

    exit_code = 5


class UncertainEffectError(Exception):
    """Raised by a handler that cannot tell whether its external effect took place."""


class RateLimitError(Exception):
    """Raised by a function worker to pause all of its jobs, for `retry_after` seconds if given."""

    def __init__(self, *args: object, retry_after: float | None = None) -> None:
        super().__init__(*args)
        self.retry_after = retry_after


class Diagnostic(NamedTuple):
    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class DefectsError(InputError):
    """A plan, a type or another document is wrong, in all the places that `defects` lists."""

    def __init__(self, defects: Iterable[Diagnostic]) -> None:
        self.defects = sorted(set(defects))
        lines = [str(defect) for defect in self.defects[:100]]
        if len(self.defects) > len(lines):
            lines.append(f"... and {len(self.defects) - len(lines):,} more")
        super().__init__("\n".join(lines))

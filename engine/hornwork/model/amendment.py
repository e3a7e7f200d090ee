"""The difference between two revisions of a run's declaration."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterator


@dataclass(frozen=True)
class PlanChanges:
    """What an amendment changes. A template is named once, for all of its keys."""

    added_jobs: list[str]
    removed_jobs: list[str]
    # The jobs that will rerun, each with the parts of its definition that differ.
    changed_jobs: dict[str, list[str]]
    # The jobs that keep their completions: only a limit, a path or an ordering differs.
    adjusted_jobs: dict[str, list[str]]
    added_roles: list[str]
    removed_roles: list[str]
    changed_roles: dict[str, list[str]]
    # The old and new value of each run parameter that differs; None where it is not set.
    parameters: dict[str, tuple[str | None, str | None]]
    # A unified diff of the plan and type files.
    diff: str

    def iter_lines(self) -> "Iterator[str]":
        """Yield one line for each change of a job, role or parameter. A comment gives none."""
        for name, values in self.parameters.items():
            old, new = ("not set" if value is None else repr(value) for value in values)
            yield f"parameter {name}: was {old}, now {new}"
        yield from (f"role {name}: added" for name in self.added_roles)
        yield from (f"role {name}: removed" for name in self.removed_roles)
        for name, parts in self.changed_roles.items():
            yield f"role {name}: changed {', '.join(parts)}"
        yield from (f"job {name}: added" for name in self.added_jobs)
        yield from (f"job {name}: removed" for name in self.removed_jobs)
        for name, parts in self.changed_jobs.items():
            yield f"job {name}: changed {', '.join(parts)}; it will rerun"
        for name, parts in self.adjusted_jobs.items():
            yield f"job {name}: changed {', '.join(parts)}; its completions stand"

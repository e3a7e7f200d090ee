"""The base class and decorator for the classes that supply base relations.

A method marked `@fact` has its predicate's name, takes the predicate's keys, and returns the
remaining columns of each row. A frequently read one returns `Rows`, which needs no copy.
Its meaning is documented where the rule files declare it.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, ClassVar, TypeAlias, TypeVar

from hornwork.datalog.goals import DEPENDENCY_PREFIX
from hornwork.datalog.syntax import Row, Rows
from hornwork.facts.invalidation import CallOptions
from hornwork.store.file_inputs import FileInputs
from hornwork.store.plan_store import PlanStore
from hornwork.store.record_log import RecordLog
from hornwork.store.versions import VersionStore

FactRows: TypeAlias = Iterable[Row]
_FIXED_CACHE_SIZE = 512
_Method = TypeVar("_Method", bound=Callable[..., object])


@dataclass
class RunState:
    """All that facts are read from."""

    declaration: PlanStore
    records: RecordLog
    versions: VersionStore
    files: FileInputs
    call: CallOptions
    # For each roster role, the version that was last parsed, with the result.
    parsed_rosters: dict[str, tuple[str, Any]] = field(default_factory=dict)
    # The dependency keys that the current goal has read. The evaluator swaps it for each goal.
    dependencies: dict[str, None] = field(default_factory=dict)


class FactSupplier:
    """A group of predicates of one `KIND`: `fixed`, `fact` or `gathered`."""

    KIND: ClassVar[str] = "fact"

    def __init__(self, state: RunState) -> None:
        self._state = state
        self._declaration, self._records = state.declaration, state.records
        self._versions = state.versions

    def make_reader(self, method: Callable[..., FactRows]) -> Callable[..., Rows]:
        """Return the function through which the evaluator reads the fact `method`."""

        def copy_rows(*keys: str) -> Rows:
            return tuple(method(*keys))

        read_rows: Any = method if method.__annotations__["return"] == Rows else copy_rows
        return lru_cache(_FIXED_CACHE_SIZE)(read_rows) if self.KIND == "fixed" else read_rows

    def _add_dependency(self, kind: str, name: str = "") -> None:
        """Record a read of mutable state. `list_invalidated_keys` must report its changes."""
        # `make_dependency_key`, inlined because every read passes here.
        self._state.dependencies[f"{DEPENDENCY_PREFIX}{kind}:{name}"] = None


def fact(method: _Method) -> _Method:
    """Register `method` as the supplier of the predicate with its name."""
    vars(method)["is_fact"] = True
    return method

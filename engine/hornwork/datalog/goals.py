"""String keys for goals and for the mutable state that base facts read."""

from collections.abc import Generator
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from hornwork.datalog.syntax import Rows

SEPARATOR = "\x1f"
DEPENDENCY_PREFIX = "!"
# Access modes, passed after a goal's keys. A scan mode replaces the last key, and selects all
# rows, the rows of the first key that has any, or only whether one exists.
ALL, FIRST, SOME = "\x1dall", "\x1dfirst", "\x1dsome"
SCAN_MODES = (ALL, FIRST, SOME)
# Follows a value of the `by` column, and selects the rows that have that value.
LOOKUP = "\x1dlookup"
# A generator that yields goal keys, is sent their answers, and returns its own result.
GoalTask: TypeAlias = "Generator[str, Rows, Any]"


def make_goal_key(name: str, *keys: str) -> str:
    """Return the memo key of the predicate `name` applied to `keys`."""
    return SEPARATOR.join((name, *keys))


def make_dependency_key(kind: str, name: str = "") -> str:
    """Return the key of one piece of mutable state, for `Evaluator.invalidate_keys`."""
    return f"!{kind}:{name}"

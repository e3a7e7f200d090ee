"""A dictionary that computes its values on demand."""

from collections.abc import Callable
from typing import TypeVar

_Value = TypeVar("_Value")


class LazyDict(dict[str, _Value]):
    """Computes the value of a key on first use. A later lookup runs no Python code."""

    def __init__(self, compute_value: Callable[[str], _Value]) -> None:
        self._compute_value = compute_value

    def __missing__(self, key: str) -> _Value:
        value = self[key] = self._compute_value(key)
        return value

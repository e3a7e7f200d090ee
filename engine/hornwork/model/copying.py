"""Copies a frozen dataclass."""

from typing import TypeVar

_Instance = TypeVar("_Instance")


def copy_with(original: _Instance, **changes: object) -> _Instance:
    """Like `dataclasses.replace`, but several times faster, since it does not call `__init__`."""
    copy = object.__new__(type(original))
    vars(copy).update(vars(original), **changes)
    return copy

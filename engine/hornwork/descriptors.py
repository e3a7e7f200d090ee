"""Duplicates of the standard streams, which no forked child may keep open."""

import os

_duplicates: set[int] = set()


def duplicate_descriptor(descriptor: int) -> int:
    """Return a duplicate of `descriptor` that points to /dev/null in any forked child."""
    duplicate = os.dup(descriptor)
    _duplicates.add(duplicate)
    return duplicate


def close_duplicate(duplicate: int) -> None:
    """Close a descriptor that `duplicate_descriptor` returned."""
    _duplicates.discard(duplicate)
    os.close(duplicate)


def _redirect_duplicates_in_child() -> None:
    # A pipe's reader waits until every duplicate is closed, and a child may outlive the call.
    if _duplicates:
        null_descriptor = os.open(os.devnull, os.O_RDWR)
        for duplicate in _duplicates:
            os.dup2(null_descriptor, duplicate, inheritable=False)
        os.close(null_descriptor)
        _duplicates.clear()


os.register_at_fork(after_in_child=_redirect_duplicates_in_child)

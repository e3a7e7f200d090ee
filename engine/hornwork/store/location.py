"""Where a run's library and working directory are, after the run or its project has moved."""

import os
from typing import NamedTuple

from hornwork.errors import InputError


class RunLocation(NamedTuple):
    """The absolute paths that a run depends on."""

    run_dir: str
    library: str
    # The base of relative destinations.
    started_in: str
    # The [old root, new root] of each move or copy of the project, oldest first.
    moves: tuple[tuple[str, str], ...] = ()

    def rebase_path(self, path: str) -> str:
        """Return where an absolute `path` of the declaration is, after the project's moves."""
        for old_root, new_root in self.moves:
            path = _replace_root(path, old_root, new_root)
        return path


def resolve_location(
    recorded: RunLocation, run_dir: str, library: str | None, type_spec: str
) -> RunLocation:
    """Return the location of the run at `run_dir`. `library` overrides the library's path.

    If the run was moved or copied together with its project, every path inside the project
    follows it, so a copy neither reads the original's library nor publishes over the original.
    """
    location = recorded._replace(run_dir=run_dir)
    if run_dir != recorded.run_dir and (move := _detect_move(recorded, run_dir, type_spec)):
        paths = (_replace_root(path, *move) for path in (recorded.library, recorded.started_in))
        location = RunLocation(run_dir, next(paths), next(paths), (*recorded.moves, move))
    hint = "Pass --library with the directory that now holds the plan's files."
    path = library or location.library
    if not os.path.isdir(path):
        raise InputError(f"The run's library, {path}, does not exist. {hint}")
    if path != location.library and not os.path.exists(os.path.join(path, type_spec)):
        raise InputError(f"{path} has no {type_spec}, so it is not this run's library. {hint}")
    return location._replace(library=path)


def _detect_move(recorded: RunLocation, run_dir: str, type_spec: str) -> tuple[str, str] | None:
    """Return the old and new root of the project, or None if only the run has moved."""
    old_prefix, new_prefix = recorded.run_dir, run_dir
    while os.path.basename(old_prefix) == os.path.basename(new_prefix) != "":
        old_prefix, new_prefix = os.path.dirname(old_prefix), os.path.dirname(new_prefix)
    paths = [p for p in (recorded.library, recorded.started_in) if _is_inside(p, old_prefix)]
    if not paths:
        return None
    old_root = os.path.commonpath([recorded.run_dir, *paths])
    new_root = _replace_root(old_root, old_prefix, new_prefix)
    if os.path.realpath(old_root) == os.path.realpath(new_root):
        return None
    if recorded.library in paths:
        library = _replace_root(recorded.library, old_root, new_root)
        type_path = _replace_root(os.path.join(recorded.library, type_spec), old_root, new_root)
        has_moved = os.path.isdir(library) and os.path.exists(type_path)
    else:
        # With an external library, only a run that has left a surviving project moved alone.
        has_moved = os.path.exists(recorded.run_dir) or not os.path.exists(old_root)
    return (old_root, new_root) if has_moved else None


def _is_inside(path: str, root: str) -> bool:
    return path == root or path.startswith(root.rstrip("/") + "/")


def _replace_root(path: str, old_root: str, new_root: str) -> str:
    if not _is_inside(path, old_root):
        return path
    return os.path.normpath(f"{new_root.rstrip('/')}/{path.removeprefix(old_root).lstrip('/')}")

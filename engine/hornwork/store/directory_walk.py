"""Selects the files of a directory input: ignore files, `include`, `exclude` and links."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from hornwork.errors import InputError
from hornwork.store.database import DATABASE_FILE
from hornwork.store.lock import LOCK_FILE
from hornwork.store.schema import APPLICATION_ID

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

    # Each ignore file in force, outermost first, with the path of its directory and a slash.
    IgnoreRules = tuple[tuple[str, GitIgnoreSpec], ...]

_IGNORE_FILE = ".gitignore"
_APPLICATION_ID_OFFSET = 68


class DirectoryWalk:
    """One walk of the directory `root`. Hidden names, bytecode and runs are never selected."""

    def __init__(
        self, root: str, library: str, include: Sequence[str] = (), exclude: Sequence[str] = ()
    ) -> None:
        self._root, self._library = os.path.normpath(root), library
        self._include = _compile_patterns(include, "`include`") if include else None
        self._exclude = _compile_patterns(exclude, "`exclude`") if exclude else None
        # The `stat` result, or None if absent, of each path that the selection depends on.
        self.watched: dict[str, os.stat_result | None] = {}
        # One message for each link that was not followed.
        self.problems: list[str] = []

    def iter_files(self) -> Iterator[tuple[str, str, os.stat_result]]:
        """Yield the relative name, path and `stat` result of each selected file."""
        root = self._root
        rules = self._load_parent_rules(root)
        # A directory that the plan names is read even if an ignore file above it lists it.
        if _is_ignored(rules, root + "/"):
            rules = ()
        pending: list[tuple[str, IgnoreRules, tuple[str, ...]]] = [(root, rules, ())]
        while pending:
            directory, rules, followed = pending.pop()
            self._watch(directory)
            with os.scandir(directory) as listing:
                entries = {entry.name: entry for entry in listing}
            if DATABASE_FILE in entries and _is_run_directory(directory):
                continue
            if _IGNORE_FILE in entries:
                rules += self._load_rules(directory)
            for entry in entries.values():
                name, is_directory = (
                    entry.path[len(root) + 1 :],
                    os.path.isdir(entry) if entry.is_symlink() else entry.is_dir(),
                )
                if not self._is_selected(entry, name, is_directory, rules):
                    continue
                links = followed
                if entry.is_symlink():
                    self._watch(entry.path)
                    if reason := self._check_link(entry.path, followed):
                        self.problems.append(f"the link {entry.path} {reason}")
                        continue
                    links += (os.path.realpath(directory),)
                if is_directory:
                    pending.append((entry.path, rules, links))
                elif (status := self._watch(entry.path)) and stat.S_ISREG(status.st_mode):
                    yield name, entry.path, status

    def _is_selected(
        self, entry: os.DirEntry[str], name: str, is_directory: bool, rules: IgnoreRules
    ) -> bool:
        suffix = "/" if is_directory else ""
        if is_hidden(entry.name) or (rules and _is_ignored(rules, entry.path + suffix)):
            return False
        if self._exclude is not None and self._exclude.match_file(name + suffix):
            return False
        return is_directory or self._include is None or self._include.match_file(name)

    def _check_link(self, path: str, followed: tuple[str, ...]) -> str | None:
        """Return why the link at `path` cannot be followed. `followed` holds its parent links."""
        target = os.path.realpath(path)
        if not os.path.exists(target):
            return f"points to {target}, which does not exist"
        bases = [os.path.realpath(base) + "/" for base in (self._root, self._library)]
        base = next((base for base in bases if f"{target}/".startswith(base)), None)
        if base is None:
            return f"points to {target}, outside the directory and the library"
        parents = (*followed, os.path.realpath(os.path.dirname(path)))
        if any(f"{parent}/".startswith(f"{target}/") for parent in parents):
            return f"points to {target}, which contains it"
        rules = self._load_parent_rules(target, base[:-1])
        is_ignored = _is_ignored(rules, target + "/" * os.path.isdir(target))
        if any(map(is_hidden, target[len(base) :].split("/"))) or (
            is_ignored and not _is_ignored(rules, base)
        ):
            return f"points to {target}, which is hidden or ignored"
        return None

    def _load_parent_rules(self, path: str, base: str | None = None) -> IgnoreRules:
        """Load the ignore files above `path`, up to its repository, or else up to `base`."""
        parents: list[str] = []
        while not os.path.exists(f"{path}/.git"):
            if path == "/":
                inside = f"{base or self._library}/"
                parents = [parent for parent in parents if f"{parent}/".startswith(inside)]
                break
            parents.append(path := os.path.dirname(path))
        return tuple(rule for parent in reversed(parents) for rule in self._load_rules(parent))

    def _load_rules(self, directory: str) -> IgnoreRules:
        path = os.path.join(directory, _IGNORE_FILE)
        if (status := self._watch(path)) is None or not stat.S_ISREG(status.st_mode):
            return ()
        with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
            # Git skips a pattern that it cannot parse.
            lines = [line for line in file.read().splitlines() if _is_valid_pattern(line)]
        return ((os.path.join(directory, ""), _compile_patterns(lines, path)),)

    def _watch(self, path: str) -> os.stat_result | None:
        try:
            status = os.stat(path)
        except OSError:
            status = None
        self.watched[path] = status
        return status


def is_hidden(name: str) -> bool:
    """Return whether a file or directory called `name` is left out of every directory input."""
    return name.startswith(".") or name == "__pycache__"


def _is_run_directory(directory: str) -> bool:
    # Test for the lock file first: reading the database would release this process's locks on it.
    if os.path.exists(f"{directory}/{LOCK_FILE}"):
        return True
    if not os.path.isfile(path := f"{directory}/{DATABASE_FILE}"):
        return False
    with open(path, "rb") as file:
        return int.from_bytes(os.pread(file.fileno(), 4, _APPLICATION_ID_OFFSET)) == APPLICATION_ID


def _is_ignored(rules: IgnoreRules, path: str) -> bool:
    for base, spec in reversed(rules):
        if (is_ignored := spec.check_file(path[len(base) :]).include) is not None:
            return is_ignored
    return False


def _is_valid_pattern(pattern: str) -> bool:
    try:
        _compile_patterns([pattern], "")
    except InputError:
        return False
    return True


def _compile_patterns(patterns: Sequence[str], source: str) -> GitIgnoreSpec:
    import re

    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(patterns)
    except (ValueError, re.error) as error:
        raise InputError(f"{source} has an invalid pattern: {error}.") from None

"""Finds the library modules that a Python file imports, without executing it."""

import ast
import os
from collections.abc import Callable, Iterator

from hornwork.text import compute_sha256

_DYNAMIC_IMPORTS = ("import_module", "__import__")
# By entry file, importing file and the digest of its source.
_candidate_cache: dict[tuple[str, str, str], list[str]] = {}


def find_imported_files(
    library: str, path: str, get_digest: Callable[[str], str] | None = None
) -> list[str]:
    """Return the library files that importing `path` may execute, transitively, without `path`.

    Paths are relative to `library`. A module is looked up in the library and, since `path` may be
    run as a script, beside `path`. With `get_digest`, a file that was parsed before is not read.
    """
    queue, visited = [path], {path}
    for current in queue:
        candidates = _candidate_cache.get(
            (path, current, get_digest(current) if get_digest else "")
        )
        if candidates is None:
            try:
                with open(os.path.join(library, current), "rb") as file:
                    source = file.read()
            except OSError:
                continue
            candidates = _list_candidate_files(path, current, source)
            _candidate_cache[path, current, compute_sha256(source)] = candidates
        for candidate in candidates:
            if candidate not in visited and os.path.isfile(os.path.join(library, candidate)):
                visited.add(candidate)
                queue.append(candidate)
    return sorted(queue[1:])


def _list_candidate_files(entry_path: str, path: str, source: bytes) -> list[str]:
    """List the files that could define a module imported by `source`, the text of `path`."""
    roots = dict.fromkeys(("", os.path.dirname(entry_path)))
    # Importing a module first imports its enclosing packages.
    stems = [os.path.dirname(path)]
    for level, name in _parse_imports(source):
        bases = [os.path.join(path, *[".."] * level)] if level else roots
        stems += (os.path.normpath(os.path.join(base, *name.split("."))) for base in bases)
    return list(dict.fromkeys(file for stem in stems for file in _iter_module_files(stem)))


def _iter_module_files(stem: str) -> Iterator[str]:
    """Yield the files that could define the module at `stem`, or a package above it."""
    if stem.split("/")[0] != "..":
        while stem not in ("", ".", "/"):
            yield from (f"{stem}.py", f"{stem}/__init__.py")
            stem = os.path.dirname(stem)


def _parse_imports(source: bytes) -> list[tuple[int, str]]:
    """Return the relative level and dotted name of each module that `source` may import."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        # The job reports the error when it imports the file.
        return []
    imports = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [(0, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            imports += [(node.level, f"{node.module or ''}.{alias.name}") for alias in node.names]
        elif isinstance(node, ast.Call) and node.args and isinstance(node.args[0], ast.Constant):
            function = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
            if function in _DYNAMIC_IMPORTS:
                imports.append((0, str(node.args[0].value)))
    return imports

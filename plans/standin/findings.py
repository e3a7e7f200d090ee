"""Measures source files, and formats each measurement as a claim that can be verified."""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping
from typing import NamedTuple

Source = Mapping[str, bytes]
CLAIM = re.compile(
    r"It has (?P<length>\d+) lines?, starting `(?P<quote>[^`]*)`\. "
    r"`(?P<path>[^`:]+):(?P<first>\d+)-(?P<last>\d+)`"
)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Finding(NamedTuple):
    """A titled range of lines, counted from 1, in the file at `path`."""

    title: str
    path: str
    first: int
    last: int

    @property
    def length(self) -> int:
        """The number of lines."""
        return self.last - self.first + 1

    def format_item(self, source: Source, *, miscount: int = 0, extra_lines: int = 0) -> str:
        """Return a list item that matches `CLAIM`. The keyword arguments plant errors in it."""
        length, start = self.length + miscount, quote_line(source[self.path], self.first)
        return (
            f"- **{self.title}.** It has {length} line{'s' * (length != 1)}, starting `{start}`. "
            f"`{self.path}:{self.first}-{self.last + extra_lines}`"
        )


def quote_line(data: bytes, line: int) -> str:
    """Return `line` of `data`, altered so that in backticks it cannot be read as a citation."""
    text = " ".join(data.splitlines()[line - 1].decode("utf-8-sig", "replace").split())
    return re.sub(r":(?=L?\d)", ": ", text.replace("`", "'"))[:100].strip()


def find_longest(source: Source, definition_kind: str, count: int) -> list[Finding]:
    """Return the `count` longest definitions of a kind: `function` or `class`."""
    kinds = _FUNCTIONS if definition_kind == "function" else ast.ClassDef
    findings = [
        _make_finding(f"A long {definition_kind}", path, node)
        for path, node in _iter_nodes(source)
        if isinstance(node, kinds)
    ]
    return sorted(findings, key=lambda finding: -finding.length)[:count]


def find_hazards(source: Source, count: int) -> list[Finding]:
    """Return the first `count` uses of constructs that are known to cause bugs."""
    findings = [
        _make_finding(title, path, node)
        for path, node in _iter_nodes(source)
        if (title := _describe_hazard(node))
    ]
    return sorted(findings, key=lambda finding: finding[1:])[:count]


def find_largest_files(source: Source, count: int) -> list[Finding]:
    """Return the `count` files with the most lines."""
    findings = []
    for path, data in source.items():
        lines = data.splitlines()
        first = next(
            (n for n, line in enumerate(lines[:100], 1) if quote_line(line + b"\n", 1)), None
        )
        if first is not None:
            findings.append(Finding("A main file", path, first, len(lines)))
    return sorted(findings, key=lambda finding: -finding.length)[:count]


def _describe_hazard(node: ast.AST) -> str | None:
    if isinstance(node, ast.ExceptHandler):
        if node.type is None:
            return "A bare except, which also catches an interrupt"
        if all(isinstance(child, ast.Pass) for child in node.body):
            return "An error that is caught and dropped"
    if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("eval", "exec"):
        return "Text that is run as code"
    if isinstance(node, _FUNCTIONS) and any(
        isinstance(child, ast.List | ast.Dict | ast.Set) for child in node.args.defaults
    ):
        return "A mutable default, which all calls share"
    return None


def _make_finding(title: str, path: str, node: ast.stmt | ast.expr | ast.ExceptHandler) -> Finding:
    return Finding(title, path, node.lineno, node.end_lineno or node.lineno)


def _iter_nodes(source: Source) -> Iterator[tuple[str, ast.stmt | ast.expr | ast.ExceptHandler]]:
    for path, data in source.items():
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(data if path.endswith(".py") else b"")
        except (SyntaxError, ValueError, RecursionError):
            continue
        for node in ast.walk(tree):
            if isinstance(node, ast.stmt | ast.expr | ast.ExceptHandler):
                yield path, node

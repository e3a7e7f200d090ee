"""Compiles a frequently used trie of the shape cache to a function that performs the same lookup.

Given some of the goal's values in advance, it is a partial evaluator: a read or comparison that
those values decide is done at compile time, and only its branch is kept. Such a value may hold
`GENERIC_KEY`, which stands for the function's `key` argument.

The source holds only numbers and the `ascii` of names and values, so no text is evaluated.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from hornwork.datalog.shape_cache import COMPARATORS, GENERIC_KEY, Node, Operand
from hornwork.datalog.syntax import Row, Rows, Value

# Returns the rows of a predicate for known arguments, or None if they depend on mutable state.
StaticReader: TypeAlias = Callable[[str, Row], Rows | None]
# The value of each slot, or None where it is known only at run time.
_Slots: TypeAlias = tuple[Value | None, ...]


def compile_trie(root: Node, keys: _Slots, read_static: StaticReader) -> Callable[..., Rows | None]:
    """Return `lookup(readers, key, *keys)`, which gives None for a shape that `root` lacks."""
    header = f"def lookup(readers, key, {_format_variables(range(len(keys)))}):"
    source = "\n ".join([header, *_Generator(keys, read_static).generate_lines(root, keys)])
    namespace: dict[str, Any] = {}
    exec(compile(source, "<shape cache>", "exec"), namespace)
    return namespace["lookup"]  # type: ignore[no-any-return]


def evaluate_statically(root: Node, keys: Row, read_static: StaticReader) -> Rows | None:
    """Return the answer for `keys`, or None unless `read_static` decides every read."""
    node, slots = _skip_static_nodes(root, keys, read_static)
    if node is None or node[0] is not None:
        return None
    return tuple(sorted({_resolve_operands(row, slots) for row in node[1]}))


def _skip_static_nodes(
    node: Node, slots: _Slots, read_static: StaticReader
) -> tuple[Node | None, _Slots]:
    """Follow the edges that are decided at compile time. The node is None if one is missing."""
    while (predicate := node[0]) is not None:
        arguments = _resolve_operands(node[1], slots)
        if None in arguments:
            break
        read = _compare_statically if predicate in COMPARATORS else read_static
        if (rows := read(predicate, arguments)) is None:
            break
        if len(rows) not in node[2]:
            return None, slots
        node, slots = node[2][len(rows)][1], slots + tuple(cell for row in rows for cell in row)
    return node, slots


def _compare_statically(operator: str, operands: Row) -> Rows | None:
    """Return the rows of a comparison, or None if they may depend on the key."""
    left, right = (str(value).partition(GENERIC_KEY) for value in operands)
    if left[1] or right[1]:
        shares_prefix = left[0].startswith(right[0]) or right[0].startswith(left[0])
        if operator != "==" or (shares_prefix and left != right):
            return None
    return ((),) if COMPARATORS[operator](*operands) else ()


def _resolve_operands(operands: Iterable[Operand], slots: _Slots) -> Any:
    return tuple(slots[o] if isinstance(o, int) else o[0] for o in operands)


class _Generator:
    """Generates the statements of one lookup function."""

    def __init__(self, keys: _Slots, read_static: StaticReader) -> None:
        self._keys, self._read_static = keys, read_static

    def generate_lines(self, start: Node, slots: _Slots) -> list[str]:
        """Return statements that always end in `return`."""
        node, slots = _skip_static_nodes(start, slots, self._read_static)
        if node is None:
            return ["return None"]
        predicate, operands, children = node
        if predicate is None:
            rows = {f"({self._format_tuple(row, slots)})," for row in operands}
            text = "".join(sorted(rows))
            return [f"return tuple(sorted({{{text}}}))" if len(rows) > 1 else f"return ({text})"]
        if predicate in COMPARATORS:
            lines, comparison = [], f" {predicate} ".join(self._format_operands(operands, slots))
            tests = {0: f"not {comparison}", 1: comparison}
        else:
            lines = [f"rows = readers[{predicate!a}]({self._format_tuple(operands, slots)})"]
            tests = {n: f"len(rows) == {n:d}" if n else "not rows" for n in children}
        branches = []
        for row_count, (column_count, child) in list(children.items()):
            child_slots = slots + (None,) * (row_count * column_count)
            starts = range(len(slots), len(child_slots), column_count or 1)
            targets = "".join(f"({_format_variables(range(s, s + column_count))})," for s in starts)
            unpacking = [f"{targets} = rows"] if targets else []
            branches.append((tests[row_count], unpacking + self.generate_lines(child, child_slots)))
        # The longest branch is not indented, which keeps the nesting depth logarithmic.
        *nested_branches, (last_test, last_lines) = sorted(branches, key=lambda b: len(b[1]))
        for test, branch_lines in nested_branches:
            lines += [f"if {test}:", *(f" {line}" for line in branch_lines)]
        return [*lines, f"if not ({last_test}): return None", *last_lines]

    def _format_tuple(self, operands: Iterable[Operand], slots: _Slots) -> str:
        return "".join(f"{text}," for text in self._format_operands(operands, slots))

    def _format_operands(self, operands: Any, slots: _Slots) -> Iterator[str]:
        for operand, value in zip(operands, _resolve_operands(operands, slots), strict=True):
            if value is None or value in self._keys:
                yield f"v{operand if value is None else self._keys.index(value):d}"
            elif isinstance(value, str):
                yield " f'{key}' ".join(map(ascii, value.split(GENERIC_KEY)))
            else:
                yield f"{value:d}"


def _format_variables(slots: Iterable[int]) -> str:
    return "".join(f"v{slot:d}," for slot in slots)

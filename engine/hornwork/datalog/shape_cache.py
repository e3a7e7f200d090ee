"""Caches pyDatalog's derivations by their shape, which is independent of the values in them.

On a miss, pyDatalog solves the goal over symbols: each key, and each cell of each row that it
reads, is a numbered slot. It can compare two slots only by reading the predicate `==` or `>=`, so
the row counts of its reads determine the answer. Each predicate has a trie of such traces:

    node    (predicate to read, its arguments, {row count: (column count, child)})
    leaf    (None, the rows of the answer, None)

An argument or a cell of the answer is a slot number or a 1-tuple with a constant. A hit performs
the reads on its path, so dependencies are recorded as on a miss. A trie depends only on the rules.

A frequently used trie is compiled. So is each *variant* of it: the goals that differ only in a key,
which is the `a` of a last argument like `review[a]`, or all of one named `Key`. A `fixed` fact may
copy a key but not examine it, so a variant reads those facts once, for all keys.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from hornwork.datalog.goals import LOOKUP, SCAN_MODES
from hornwork.lazy import LazyDict

if TYPE_CHECKING:
    from hornwork.datalog.memo_cache import MemoCache
    from hornwork.datalog.syntax import Row, Rows, RuleSet, Value

# By predicate name: takes the keys, and returns the remaining columns of each row.
Readers: TypeAlias = Mapping[str, Callable[..., "Rows"]]
Operand: TypeAlias = "int | tuple[Value]"
Node: TypeAlias = tuple[str | None, Any, Any]
COMPARATORS: dict[str, Callable[[Any, Any], bool]] = {"==": operator.eq, ">=": operator.ge}
# Larger reads and longer traces rarely recur, so their goals always go to pyDatalog.
MAX_ROWS_PER_READ = 32
_MAX_READS_PER_TRACE = 300
_MAX_NODES_PER_TRIE = 20_000
# Compiling a trie costs about as much, for each node, as this many interpreted lookups.
_LOOKUPS_PER_COMPILED_NODE = 1
_MIN_LOOKUPS_TO_COMPILE = 50
_MIN_LOOKUPS_TO_SPECIALIZE, _MAX_VARIANTS = 20, 4096
# A lone surrogate, which no text contains.
GENERIC_KEY = "\udbff"
_ACCESS_MODES = frozenset((*SCAN_MODES, LOOKUP))
_SIZES_KEY = "shape sizes"


class _Lookup:
    """The compiled form of a trie or of one of its variants."""

    def __init__(self) -> None:
        # Returns None for a shape that it lacks.
        self.function: Callable[..., Rows | None] | None = None
        # The goals that it could not answer, and the size of the trie when it was compiled.
        self.miss_count = self.node_count = 0


class _Trie:
    """The cached traces of one predicate. The keys count as the one row that leads from `root`."""

    def __init__(self, root: dict[int, tuple[int, Node]], node_count: int) -> None:
        self.root, self.node_count = root, node_count
        self.lookup = _Lookup()


class _ReadTooLargeError(Exception):
    """A traced read returned more than `MAX_ROWS_PER_READ` rows."""


class _Trace:
    """Performs reads whose arguments are symbols, and records them."""

    def __init__(self, keys: Row, readers: Readers) -> None:
        self._readers = readers
        self._values: list[Value] = []
        self._slots: dict[Value, int] = {}
        # The symbolic rows of each distinct read, in order.
        self.reads: dict[tuple[str, Row], Rows] = {}
        self.keys = self._allocate_slots(keys)

    def _allocate_slots(self, row: Row) -> Row:
        slots = range(len(self._values), len(self._values) + len(row))
        self._values += row
        self._slots.update((_format_symbol(slot), slot) for slot in slots)
        return tuple(map(_format_symbol, slots))

    def read(self, predicate: str, arguments: Row) -> Rows:
        """Return the rows of `predicate`, with a new symbol in each cell."""
        if predicate in COMPARATORS and self._slots.keys().isdisjoint(arguments):
            return _read_rows(self._readers, predicate, arguments)
        if (predicate, arguments) not in self.reads:
            rows = _read_rows(self._readers, predicate, self.resolve(arguments))
            if len(rows) > MAX_ROWS_PER_READ:
                raise _ReadTooLargeError
            self.reads[predicate, arguments] = tuple(map(self._allocate_slots, rows))
        return self.reads[predicate, arguments]

    def resolve(self, terms: Row) -> Row:
        """Replace each symbol in `terms` by its value."""
        return tuple([self._values[self._slots[t]] if t in self._slots else t for t in terms])

    def encode(self, terms: Row) -> tuple[Operand, ...]:
        """Return `terms` as the operands of a node."""
        return tuple([self._slots.get(term, (term,)) for term in terms])


_last_tries: tuple[RuleSet | None, dict[str, _Trie]] = (None, {})


class ShapeCache:
    """Solves goals of `rule_set`. Tries are shared within a process, and saved in `cache`."""

    def __init__(self, rule_set: RuleSet, cache: MemoCache) -> None:
        global _last_tries
        if (last := _last_tries)[0] is not rule_set:
            last = _last_tries = (rule_set, {})
        self._rule_set, self._cache, self._shared_tries = rule_set, cache, last[1]
        self._tries = LazyDict(self._load_trie)
        self._takes_key = LazyDict(self._has_key_parameter)
        # Unlike a trie, a variant depends on the plan.
        self._variants: dict[object, _Lookup] = {}

    def solve(self, name: str, keys: tuple[str, ...], readers: Readers) -> Rows:
        """Return the sorted rows, without `keys`, that the rules of `name` derive."""
        prefix, opening, rest = keys[-1].rpartition("[") if keys else ("", "", "")
        key, bracket, suffix = rest.partition("]")
        # Brackets around a quote are JSON.
        if not (bracket if opening else not bracket and self._takes_key[name]) or '"' in key:
            return self._solve_generally(name, keys, readers)
        identity = (name, prefix, bracket, suffix, keys[:-1])
        variant = self._variants.get(identity) or self._add_variant(identity)
        if (function := variant.function) and (answer := function(readers, key, *keys)) is not None:
            return answer
        answer = self._solve_generally(name, keys, readers)
        variant.miss_count += 1
        if variant.miss_count >= _MIN_LOOKUPS_TO_SPECIALIZE:
            last_key = f"{prefix}[{GENERIC_KEY}]{suffix}" if bracket else GENERIC_KEY
            self._compile_lookup(variant, name, (*keys[:-1], last_key), readers)
        return answer

    def _has_key_parameter(self, name: str) -> bool:
        predicate = self._rule_set.predicates[name]
        return predicate.parameters[: predicate.key_count][-1:] == ("Key",)

    def _add_variant(self, identity: object) -> _Lookup:
        if len(self._variants) >= _MAX_VARIANTS:
            self._variants = {key: item for key, item in self._variants.items() if item.function}
        return self._variants.setdefault(identity, _Lookup())

    def _solve_generally(self, name: str, keys: Row, readers: Readers) -> Rows:
        trie = self._tries[name]
        lookup = trie.lookup
        if lookup.function and (answer := lookup.function(readers, None, *keys)) is not None:
            return answer
        answer = self._interpret_trie(trie, name, keys, readers)
        lookup.miss_count += 1
        if (
            lookup.miss_count
            > _MIN_LOOKUPS_TO_COMPILE + _LOOKUPS_PER_COMPILED_NODE * trie.node_count
        ):
            self._compile_lookup(lookup, name, (None,) * len(keys), None)
        return answer

    def _compile_lookup(
        self, lookup: _Lookup, name: str, keys: tuple[str | None, ...], readers: Readers | None
    ) -> None:
        """Compile the trie of `name` if it has grown. Only with `readers` are facts built in."""
        from hornwork.datalog.shape_compiler import compile_trie, evaluate_statically

        def read_static(predicate: str, arguments: Row) -> Rows | None:
            kind = self._rule_set.predicates[predicate].kind
            if readers is None or (kind != "fixed" and predicate in active_predicates):
                return None
            if kind == "fixed":
                return readers[predicate](*arguments)
            is_plain_goal = kind == "tabled" and _ACCESS_MODES.isdisjoint(arguments)
            if not (edge := is_plain_goal and self._tries[predicate].root.get(1)):
                return None
            active_predicates.append(predicate)
            rows = evaluate_statically(edge[1], arguments, read_static)
            active_predicates.pop()
            return rows

        trie, lookup.miss_count, active_predicates = self._tries[name], 0, [name]
        if lookup.node_count != trie.node_count:
            lookup.node_count = trie.node_count
            lookup.function = compile_trie(trie.root[1][1], keys, read_static)

    def _interpret_trie(self, trie: _Trie, name: str, keys: Row, readers: Readers) -> Rows:
        values, edge = list(keys), trie.root.get(1)
        while edge is not None:
            predicate, operands, children = edge[1]
            if predicate is None:
                return tuple(sorted({_evaluate_operands(row, values) for row in operands}))
            rows = _read_rows(readers, predicate, _evaluate_operands(operands, values))
            if len(rows) > MAX_ROWS_PER_READ:
                return self.derive(name, keys, readers)
            for row in rows:
                values += row
            edge = children.get(len(rows))
        try:
            return self._trace_and_insert(trie, name, _Trace(keys, readers))
        except _ReadTooLargeError:
            return self.derive(name, keys, readers)

    def derive(self, name: str, keys: Row, readers: Readers) -> Rows:
        """Solve with pyDatalog over the actual values, bypassing the tries."""
        from hornwork.datalog.solver import get_solver

        reads: dict[tuple[str, Row], Rows] = {}

        def read(predicate: str, arguments: Row) -> Rows:
            if (rows := reads.get((predicate, arguments))) is None:
                rows = reads[predicate, arguments] = _read_rows(readers, predicate, arguments)
            return rows

        return tuple(sorted(get_solver(self._rule_set).solve(name, keys, read)))

    def _trace_and_insert(self, trie: _Trie, name: str, trace: _Trace) -> Rows:
        from hornwork.datalog.solver import get_solver

        # Replay the known prefix first, so that the slots are numbered as the trie numbers them.
        last_rows: Rows = (trace.keys,)
        children = trie.root
        while (edge := children.get(len(last_rows))) and (known := edge[1])[0] is not None:
            terms = tuple([_format_symbol(o) if type(o) is int else o[0] for o in known[1]])
            children, last_rows = known[2], trace.read(known[0], terms)
        prefix_length = len(trace.reads)
        answer = get_solver(self._rule_set).solve(name, trace.keys, trace.read)
        if len(trace.reads) <= _MAX_READS_PER_TRACE and trie.node_count < _MAX_NODES_PER_TRIE:
            node: Node = (None, tuple(map(trace.encode, answer)), None)
            for (predicate, arguments), rows in reversed([*trace.reads.items()][prefix_length:]):
                node = (predicate, trace.encode(arguments), {len(rows): _make_edge(rows, node)})
            # A nested goal or another thread may have added this branch meanwhile.
            if children.setdefault(len(last_rows), _make_edge(last_rows, node))[1] is node:
                trie.node_count += len(trace.reads) - prefix_length + 1
        return tuple(sorted(set(map(trace.resolve, answer))))

    def _load_trie(self, name: str) -> _Trie:
        if name not in self._shared_tries:
            saved: Any = self._cache.get(f"shapes {name}") or ({}, 0)
            self._shared_tries.setdefault(name, _Trie(*saved))
        return self._shared_tries[name]

    def collect_entries(self) -> dict[str, object]:
        """Return cache entries for the tries that were used and have grown since their save."""
        sizes = self._cache.get(_SIZES_KEY) or {}
        entries: dict[str, object] = {_SIZES_KEY: sizes}
        for name, trie in self._tries.items():
            if sizes.get(name) != trie.node_count:
                sizes[name] = trie.node_count
                entries[f"shapes {name}"] = (trie.root, trie.node_count)
        return entries


def _make_edge(rows: Rows, child: Node) -> tuple[int, Node]:
    return len(rows[0]) if rows else 0, child


def _format_symbol(slot: int) -> str:
    return f"\x1d{slot}"


def _evaluate_operands(operands: Any, values: list[Value]) -> Row:
    return tuple([values[operand] if type(operand) is int else operand[0] for operand in operands])


def _read_rows(readers: Readers, predicate: str, arguments: Row) -> Rows:
    if compare := COMPARATORS.get(predicate):
        return ((),) if compare(*arguments) else ()
    return readers[predicate](*arguments)

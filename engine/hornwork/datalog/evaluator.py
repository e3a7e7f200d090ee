"""Evaluates goals incrementally: memoizes tabled answers, and recomputes them when read stale.

Recursion between tabled goals happens here, so each pyDatalog query is non-recursive.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from hornwork.datalog.goals import (
    ALL,
    FIRST,
    LOOKUP,
    SCAN_MODES,
    SEPARATOR,
    SOME,
    GoalTask,
    make_dependency_key,
    make_goal_key,
)
from hornwork.datalog.memo_cache import CorruptCacheError, MemoCache
from hornwork.datalog.memo_table import CONSTANT, DIRTY, FRESH, MAYBE_STALE, UNLOADED, MemoTable
from hornwork.datalog.scans import Domain
from hornwork.errors import RuleError
from hornwork.lazy import LazyDict

if TYPE_CHECKING:
    from hornwork.datalog.shape_cache import Readers, ShapeCache
    from hornwork.datalog.syntax import Row, Rows, RuleSet, Value

# Each level uses about 5 Python frames, or 15 and some C stack inside pyDatalog.
_MAX_NESTING_DEPTH = 20
# A loaded memo takes about 300 bytes, and an evicted one about 70.
_MAX_LOADED_MEMOS = 900_000
_SCAN_MODE_SET = frozenset(SCAN_MODES)


class FactSource(Protocol):
    """Supplies the predicates that have no rules."""

    # A reader adds each dependency key that it reads. The evaluator swaps this for each goal.
    dependencies: dict[str, None]

    def get_reader(self, name: str) -> Callable[..., Rows]:
        """Return the function from the keys of the base fact `name` to its rows."""

    def get_aggregate(self, name: str) -> Callable[..., GoalTask]:
        """Return the generator function that computes the gathered predicate `name`."""


FactsT = TypeVar("FactsT", bound=FactSource)


class _NestingTooDeep(BaseException):
    """Unwinds the Python stack, so that the active goals are resumed innermost first."""


class Evaluator(Generic[FactsT]):
    """Answers queries over the rules, given base facts and the changes to them.

    `load_rule_set` and `make_facts` are called only when a goal must be evaluated.
    """

    def __init__(
        self,
        cache: MemoCache,
        load_rule_set: Callable[[MemoCache], RuleSet],
        make_facts: Callable[[], FactsT],
    ) -> None:
        self._cache, self._load_rule_set, self._make_facts = cache, load_rule_set, make_facts
        self._kinds = LazyDict(lambda name: self.rule_set.predicates[name].kind)
        self._domains: dict[str, Domain] = {}
        self._indexes: dict[int, tuple[Rows, dict[Value, Rows]]] = {}
        # The goals being refreshed, outermost first, and how many the Python stack has room for.
        self._active_nodes: dict[int, None] = {}
        self._max_active_count = _MAX_NESTING_DEPTH
        try:
            self._open_memo_table()
        except CorruptCacheError:
            self._reset_cache()

    def _open_memo_table(self) -> None:
        self.memo_table = MemoTable(self._cache)
        self.memo_table.collect_entries = self._collect_entries
        # A reader of a tabled predicate is bound to the table.
        self._readers: Readers = LazyDict(self._make_reader)

    def _collect_entries(self) -> dict[str, object]:
        return self._shape_cache.collect_entries() if "_shape_cache" in vars(self) else {}

    @cached_property
    def rule_set(self) -> RuleSet:
        """The parsed rules."""
        return self._load_rule_set(self._cache)

    @cached_property
    def facts(self) -> FactsT:
        """The source of base facts."""
        return self._make_facts()

    @cached_property
    def _shape_cache(self) -> ShapeCache:
        from hornwork.datalog.shape_cache import ShapeCache

        return ShapeCache(self.rule_set, self._cache)

    def query_rows(self, name: str, *keys: str) -> Any:
        """Return the rows of any predicate for `keys`, without the key columns."""
        table = self.memo_table
        node = table.nodes.get(SEPARATOR.join((name, *keys)))
        if node is not None and table.states[node] >= FRESH and not table.stale_indexes:
            return table.answers[node]
        # A key may be an enum member, which the cache cannot store.
        return self._run(self._resolve_goal, name, tuple(map(str, keys)))

    def query_value(self, name: str, *keys: str) -> Any:
        """Return the first column of the first row, or None."""
        rows = self.query_rows(name, *keys)
        return rows[0][0] if rows else None

    def find_first_key(self, name: str, *keys: str) -> Any:
        """Return the first value of the last key for which `name` has a row, or None."""
        return self.query_value(name, *keys, FIRST)

    def scan_rows(self, name: str, *keys: str) -> Any:
        """Return the rows of `name` for every value of its last key, each prefixed with it."""
        return self.query_rows(name, *keys, ALL)

    def run_task(self, make_task: Callable[[], GoalTask]) -> Any:
        """Run a generator that yields goal keys, and return its result. It may be restarted."""
        return self._run(lambda: self._drive_task(make_task(), {}))

    def invalidate_keys(self, keys: Iterable[str]) -> None:
        """Report that the state behind these dependency keys has changed."""
        try:
            self.memo_table.invalidate_keys(keys)
        except CorruptCacheError:
            self._reset_cache()

    def close(self) -> None:
        """Close the cache, and drop the memos and readers without saving."""
        self._reset_cache()
        self._domains.clear()

    def _reset_cache(self) -> None:
        self._cache.close()
        self._indexes.clear()
        self._open_memo_table()
        self.memo_table.is_modified = True

    def _run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call `function`, and retry it after a stack unwind or with a corrupt cache dropped."""
        suspended: list[int] = []
        while True:
            try:
                while suspended:
                    self._active_nodes = dict.fromkeys(suspended[:-1])
                    self._max_active_count = len(suspended) - 1 + _MAX_NESTING_DEPTH
                    self._refresh_memo(suspended[-1])
                    suspended.pop()
                self._active_nodes, self._max_active_count = {}, _MAX_NESTING_DEPTH
                while self.memo_table.stale_indexes:
                    self._propagate_index_changes()
                return function(*arguments)
            except _NestingTooDeep:
                suspended = list(self._active_nodes)
            except CorruptCacheError:
                suspended = []
                self._reset_cache()

    def _resolve_goal(self, name: str, keys: tuple[str, ...]) -> Rows:
        if (kind := self._kinds.get(name)) is None:
            # Looking for a memo first spares loading the rules when every answer is cached.
            node = self.memo_table.find_node(make_goal_key(name, *keys))
            if node is not None:
                return self._refresh_memo(node)
            kind = self._kinds[name]
        self.facts.dependencies = {}
        if kind == "derived" and _SCAN_MODE_SET.isdisjoint(keys):
            return self._shape_cache.solve(name, keys, self._readers)
        return self._readers[name](*keys)

    def _make_reader(self, name: str) -> Callable[..., Rows]:
        predicate, facts, table = self.rule_set.predicates[name], self.facts, self.memo_table
        if predicate.kind in ("fixed", "fact"):
            return facts.get_reader(name)
        nodes, states, answers = table.nodes, table.states, table.answers
        prefix, join = name + SEPARATOR, SEPARATOR.join

        def read_memo(*keys: str) -> Rows:
            """Return the answer for `keys`, and record the dependency on it."""
            key = prefix + join(keys) if keys else name
            node = nodes.get(key) or table.get_node(key)
            if states[node] != FRESH:
                self._refresh_memo(node, name, keys)
                if states[node] == CONSTANT:
                    return answers[node]  # type: ignore[no-any-return]
            facts.dependencies[key] = None
            return answers[node]  # type: ignore[no-any-return]

        def read_indexed(*keys: str) -> Rows:
            """Like `read_memo`, but a `LOOKUP` depends only on the rows that it selects."""
            if keys[-1:] != (LOOKUP,):
                return read_memo(*keys)
            node, value = table.get_node(join((name, *keys[:-2]))), keys[-2]
            rows = self._refresh_memo(node)
            if node not in self._indexes or self._indexes[node][0] is not rows:
                self._indexes[node] = rows, _group_rows(rows)
                table.indexed_nodes.add(node)
            facts.dependencies[make_dependency_key(str(node), value)] = None
            return self._indexes[node][1].get(value, ())

        return read_indexed if predicate.is_indexed else read_memo

    def _propagate_index_changes(self) -> None:
        """Refresh the stale indexed goals, and invalidate the lookups whose rows changed."""
        table, changed_keys = self.memo_table, []
        for node, previous_rows in table.stale_indexes.items():
            if (rows := self._refresh_memo(node)) != previous_rows:
                values = {str(row[0]) for row in set(rows).symmetric_difference(previous_rows)}
                changed_keys += [make_dependency_key(str(node), value) for value in values]
        table.stale_indexes.clear()
        table.invalidate_keys(changed_keys)

    def _refresh_memo(self, node: int, name: str = "", keys: tuple[str, ...] = ()) -> Rows:
        """Return the answer of `node`, after verifying or recomputing it if it is stale.

        `name` and `keys` are the parts of the node's key, if the caller has them already.
        """
        table, active = self.memo_table, self._active_nodes
        states = table.states
        if states[node] == UNLOADED:
            table.load_page(node)
        if states[node] >= FRESH:
            return table.answers[node]  # type: ignore[no-any-return]
        if node in active:
            raise self._make_cycle_error(node)
        active[node] = None
        if len(active) > self._max_active_count:
            raise _NestingTooDeep
        if states[node] == MAYBE_STALE and self._verify_memo(node):
            del active[node]
            return table.answers[node]  # type: ignore[no-any-return]
        facts = self.facts
        outer_dependencies = facts.dependencies
        dependencies = facts.dependencies = {}
        if not name:
            name, *rest = table.keys[node].split(SEPARATOR)
            keys = tuple(rest)
        if keys and keys[-1] in _SCAN_MODE_SET:
            answer = self._run_scan(name, keys)
        elif self._kinds[name] == "gathered":
            answer = self._drive_task(facts.get_aggregate(name)(*keys), dependencies)
        else:
            answer = self._shape_cache.solve(name, keys, self._readers)
        facts.dependencies = outer_dependencies
        table.store_memo(node, answer, dependencies)
        del active[node]
        return answer

    def _verify_memo(self, node: int) -> bool:
        """Mark the `MAYBE_STALE` `node` as fresh, and return True, unless a dependency changed."""
        table = self.memo_table
        states = table.states
        # In recorded order: once one dependency has changed, later ones may be invalid to evaluate.
        for dependency in table.dependencies[node]:
            if states[dependency] < FRESH:
                self._refresh_memo(dependency)
                if states[node] == DIRTY:
                    return False
        table.set_state(node, FRESH)
        return True

    def _make_cycle_error(self, node: int) -> RuleError:
        path = [*self._active_nodes, node]
        goals = (self.memo_table.keys[goal] for goal in path[path.index(node) :])
        goal_path = " -> ".join(goal.replace(SEPARATOR, " ") for goal in goals)
        return RuleError(f"Cyclic dependency between tabled goals: {goal_path}")

    def _run_scan(self, name: str, keys: tuple[str, ...]) -> Rows:
        predicates, table = self.rule_set.predicates, self.memo_table
        over = predicates[predicates[name].over or ""]
        domain_keys = keys[: over.key_count]
        rows = self._readers[over.name](*domain_keys)
        domain_key = make_goal_key(over.name, *domain_keys)
        if (domain := self._domains.get(domain_key)) is None or domain.rows is not rows:
            domain = self._domains[domain_key] = Domain(rows)
        bound_keys, mode = keys[:-1], keys[-1]
        prefix = make_goal_key(name, *bound_keys)
        self.facts.dependencies[make_dependency_key("scan", prefix)] = None
        nodes, key_prefix = table.nodes, prefix + SEPARATOR

        def evaluate(key: str) -> Rows:
            if len(nodes) > _MAX_LOADED_MEMOS:
                table.evict_pages(self._active_nodes)
            return self._refresh_memo(table.get_node(key_prefix + key), name, (*bound_keys, key))

        scan = table.get_scan(prefix)
        if mode == ALL:
            return scan.find_all(domain, evaluate)
        rows = scan.find_first(domain, evaluate)
        return ((),) if rows and mode == SOME else rows

    def _drive_task(self, task: GoalTask, dependencies: dict[str, None]) -> Any:
        self.facts.dependencies = dependencies
        try:
            key = next(task)
            while True:
                name, *keys = key.split(SEPARATOR)
                key = task.send(self._readers[name](*keys))
        except StopIteration as stop:
            return stop.value


def _group_rows(rows: Rows) -> dict[Value, Rows]:
    """Group `rows` by their first column, which is dropped."""
    groups: dict[Value, list[Row]] = {}
    for row in rows:
        groups.setdefault(row[0], []).append(row[1:])
    return {value: tuple(group) for value, group in groups.items()}

"""Compiles the rules to pyDatalog clauses, and solves one non-recursive goal at a time.

Base facts and tabled predicates are resolvers, so pyDatalog never meets recursion, on which it
may not terminate. Its text interface, which evaluates Python, is not used. Each thread has its
own solver, isolated from any pyDatalog state of the host program.

Values may be the symbols of a trace, so two distinct ones are compared only by reading `==`.
"""

import threading
import zlib
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from pyDatalog import Logic, pyEngine

from hornwork.datalog.goals import LOOKUP
from hornwork.datalog.shape_cache import MAX_ROWS_PER_READ
from hornwork.datalog.syntax import (
    ANY,
    COMPARISONS,
    Literal,
    Predicate,
    Row,
    Rows,
    Rule,
    RuleSet,
    Term,
    Value,
    Variable,
    select_access_mode,
)

# Takes a predicate's name and its keys, and returns the remaining columns of each row.
ReadFunction: TypeAlias = Callable[[str, Row], Rows]
_Resolver: TypeAlias = Callable[[Any, Any], None]
# No trace reads this many rows at once, so they hold actual values and can be indexed.
_MIN_INDEXED_ROWS = MAX_ROWS_PER_READ + 1
_thread_local = threading.local()


def get_solver(rule_set: RuleSet) -> "Solver":
    """Return this thread's solver for `rule_set`."""
    if getattr(_thread_local, "rule_set", None) is not rule_set:
        _thread_local.rule_set, _thread_local.solver = rule_set, Solver(rule_set)
    solver: Solver = _thread_local.solver
    return solver


class Solver:
    """A pyDatalog program whose clauses are compiled on first use. `solve` is re-entrant."""

    def __init__(self, rule_set: RuleSet) -> None:
        self._predicates = rule_set.predicates
        self._compiled: dict[tuple[object, ...], Any] = {}
        self._indexes: dict[tuple[int, int], tuple[Rows, dict[Value, list[Row]]]] = {}
        self._read: Any = None
        outer_logic = getattr(Logic.tl, "logic", None)
        self._logic = Logic()
        _restore_logic(outer_logic)

    def solve(self, name: str, keys: Row, read: ReadFunction) -> Rows:
        """Return the rows, without `keys`, that the rules of `name` derive."""
        logic, outer_logic, outer_read = self._logic, getattr(Logic.tl, "logic", None), self._read
        # The caller may be a resolver, and `Literal.ask` does not always restore the search state.
        search = logic.Tasks, logic.Recursive_Tasks, logic.Recursive, logic.Subgoals, logic.Goal
        Logic.tl.logic, self._read = logic, read
        try:
            predicate = self._predicates[name]
            columns = tuple(range(len(predicate.parameters)))
            outputs = [pyEngine.Var(f"out{column}") for column in columns[len(keys) :]]
            compiled = self._compile_predicate(predicate, columns)
            rows = pyEngine.Literal(compiled, [*map(pyEngine.Const, keys), *outputs]).ask()
        finally:
            logic.Tasks, logic.Recursive_Tasks, logic.Recursive, logic.Subgoals, logic.Goal = search
            _restore_logic(outer_logic)
            self._read = outer_read
            if outer_read is None:
                self._indexes.clear()
        if rows is True:
            return ((),)
        return tuple([row[len(keys) :] for row in rows])

    def _declare(self, identity: tuple[object, ...], arity: int, resolver: _Resolver) -> Any:
        compiled = pyEngine.insert(pyEngine.Pred(f"hornwork_{len(self._compiled)}", arity))
        compiled.prearity, compiled.prim = arity, resolver
        self._compiled[identity] = compiled
        return compiled

    def _compile_predicate(self, predicate: Predicate, columns: tuple[int, ...]) -> Any:
        """Compile the projection onto `columns`, so that one derivation satisfies a `_`."""
        identity = ("rules", predicate.name, columns)
        if identity in self._compiled:
            return self._compiled[identity]
        clauses: list[Any] = []

        # pyDatalog orders clauses by hash; this keeps the order of the rule file.
        def schedule_clauses(goal: Any, subgoal: Any) -> None:
            if not clauses:
                clauses.extend([self._compile_rule(goal.pred, columns, r) for r in predicate.rules])
            # The last task is run first.
            subgoal.clauses = [
                (pyEngine.ADD_CLAUSE, (subgoal, instance))
                for clause in clauses
                if (instance := self._match_head(clause, goal)) is not None
            ][::-1]
            if subgoal.clauses:
                subgoal.schedule((pyEngine.NEXT_CLAUSE, (subgoal,)))

        return self._declare(identity, len(columns), schedule_clauses)

    def _is_equal(self, left: Value, right: Value) -> bool:
        return left == right or bool(self._read("==", (left, right)))

    def _match_head(self, clause: Any, goal: Any) -> Any:
        """Return the instance of `clause` whose head has the constants of `goal`, or None."""
        bindings: dict[str, Any] = {}
        head_terms = list(clause.head.terms)
        for column, term in enumerate(goal.terms):
            if type(term) is pyEngine.Const:
                expected, head_terms[column] = head_terms[column], term
                if type(expected) is not pyEngine.Const:
                    expected = bindings.setdefault(expected.id, term)
                if not self._is_equal(term.id, expected.id):
                    return None
        return pyEngine.Clause(pyEngine.Literal(goal.pred, head_terms), clause.body).subst(bindings)

    def _compile_rule(self, compiled: Any, columns: tuple[int, ...], rule: Rule) -> Any:
        head_terms = [_compile_term(rule.head.terms[column], rule) for column in columns]
        bound = set(rule.head.terms[: self._predicates[rule.head.predicate].key_count])
        body = []
        for literal in rule.body:
            body.append(self._compile_literal(rule, literal, bound))
            bound.update(literal.list_variables())
        return pyEngine.Clause(pyEngine.Literal(compiled, head_terms), body)

    def _compile_literal(self, rule: Rule, literal: Literal, bound: set[Term]) -> Any:
        name, negated = literal.predicate, literal.negated
        columns = tuple(index for index, term in enumerate(literal.terms) if term != ANY)
        terms = [_compile_term(literal.terms[column], rule) for column in columns]
        if name in COMPARISONS:
            key_count, mode = 2, None
            name, negated = ("==", True) if name == "!=" else (name, False)
        else:
            mode = select_access_mode(predicate := self._predicates[name], literal, bound)
            if predicate.kind == "derived" and mode is None:
                compiled = self._compile_predicate(predicate, columns)
                return pyEngine.Literal("~" + compiled.name if negated else compiled, terms)
            key_count = predicate.key_count + {None: 0, LOOKUP: 1}.get(mode, -1)
        identity = ("resolver", name, columns, mode, negated)
        if identity not in self._compiled:
            resolver = self._make_resolver(name, key_count, columns, mode, negated)
            self._declare(identity, len(columns), resolver)
        return pyEngine.Literal(self._compiled[identity], terms)

    def _make_resolver(
        self, name: str, key_count: int, columns: tuple[int, ...], mode: str | None, negated: bool
    ) -> _Resolver:
        output_columns = [column - key_count for column in columns[key_count:]]
        suffix = () if mode is None else (mode,)

        def resolve(goal: Any, subgoal: Any) -> None:
            key_terms, output_terms = goal.terms[:key_count], goal.terms[key_count:]
            rows: Sequence[Row] = self._read(name, tuple([term.id for term in key_terms]) + suffix)
            is_ground = True
            for column, term in zip(output_columns, output_terms, strict=True) if rows else ():
                if type(term) is not pyEngine.Const:
                    is_ground = False
                elif len(rows) < _MIN_INDEXED_ROWS or type(rows) is not tuple:
                    rows = [row for row in rows if self._is_equal(row[column], term.id)]
                else:
                    rows = self._get_index(rows, column).get(term.id, ())
            if is_ground:
                if bool(rows) is not negated:
                    subgoal.fact(True)
                return
            if len(rows) >= _MIN_INDEXED_ROWS:
                rows = sorted(rows, key=_compute_shuffle_key)
            for row in rows:
                outputs = [
                    term if type(term) is pyEngine.Const else pyEngine.Const(row[column])
                    for column, term in zip(output_columns, output_terms, strict=True)
                ]
                subgoal.fact(pyEngine.Literal(goal.pred, key_terms + outputs))

        return resolve

    def _get_index(self, rows: Rows, column: int) -> dict[Value, list[Row]]:
        if (id(rows), column) not in self._indexes:
            index: dict[Value, list[Row]] = {}
            for row in rows:
                index.setdefault(row[column], []).append(row)
            # Keep a reference to `rows` so that `id(rows)` is not reused.
            self._indexes[id(rows), column] = rows, index
        return self._indexes[id(rows), column][1]


def _restore_logic(logic: object) -> None:
    if logic is None:
        del Logic.tl.logic
    else:
        Logic.tl.logic = logic


def _compute_shuffle_key(row: Row) -> int:
    """Order rows independently of the order in which their dependencies change.

    An existence test over n rows then depends on a random witness, and is re-evaluated about
    log n times, not n times, as the witnesses disappear one by one.
    """
    return zlib.crc32(repr(row).encode())


def _compile_term(term: Term, rule: Rule) -> Any:
    # No rule is re-entered within one search, so variables unique to it need no renaming.
    if isinstance(term, Variable):
        return pyEngine.Var(f"{rule.label}.{term.name}")
    return pyEngine.Const(term)

"""Predicts which mutants a test would kill, by tracing its goals under the original rules.

For each goal that the engine solves, a small interpreter solves it again without each rule and
each condition. The prediction only orders the tests: a mutant is killed when a test fails.
"""

import operator
from collections import Counter, defaultdict

from hornwork.datalog.goals import LOOKUP, SCAN_MODES
from hornwork.datalog.shape_cache import ShapeCache
from hornwork.datalog.syntax import ANY, Variable, select_access_mode

_COMPARE = {"!=": operator.ne, ">=": operator.ge}


class _UnknownError(Exception):
    """The engine has not evaluated this goal, so its rows are unknown."""


class ReadTracer:
    """Counts, for each mutant, the goals whose rows would change and those that are unknown."""

    def __init__(self, rule_set, mutants):
        self.rule_set, self.by_predicate = rule_set, defaultdict(list)
        for mutant in mutants:
            self.by_predicate[mutant.rule.head.predicate].append((mutant.name, mutant))
        self.changed_counts, self.unknown_counts, self.answers = Counter(), Counter(), {}
        self._inlined_predicates = {}

    @property
    def reached(self):
        """The predicates whose rules the engine has used."""
        return set().union(*self._inlined_predicates.values())

    def get_inlined_predicates(self, name):
        """A predicate, and the derived ones that are solved along with it."""
        if name not in self._inlined_predicates:
            predicates = self.rule_set.predicates
            used = {item.predicate for rule in predicates[name].rules for item in rule.body}
            derived = (n for n in used if n in predicates and predicates[n].kind == "derived")
            self._inlined_predicates[name] = {name}.union(
                *map(self.get_inlined_predicates, derived)
            )
        return self._inlined_predicates[name]

    def __enter__(self):
        solve = self._solve = ShapeCache.solve

        def solve_and_trace(shape_cache, name, keys, readers):
            source = _TracingSource(self, readers)
            rows = solve(shape_cache, name, keys, source)
            if name in self.rule_set.predicates:
                self.answers[name, keys] = rows
                if any(self.by_predicate[item] for item in self.get_inlined_predicates(name)):
                    source.compare(name, keys)
            return rows

        ShapeCache.solve = solve_and_trace
        return self

    def __exit__(self, *_):
        ShapeCache.solve = self._solve


class _TracingSource:
    """Proxy for the fact readers of one goal, which records the rows that they return."""

    def __init__(self, tracer, readers):
        self.tracer, self.readers = tracer, readers
        self.derived, self.compared = {}, set()

    def __getitem__(self, name):
        def read(*keys):
            rows = self.tracer.answers[name, keys] = self.readers[name](*keys)
            return rows

        return read

    def compare(self, name, keys):
        if (name, keys) in self.compared:
            return
        self.compared.add((name, keys))
        rules = self.tracer.rule_set.predicates[name].rules
        by_rule = {rule.label: self._derive_rows(rule, keys, compare=True) for rule in rules}
        for mutant_name, (rule, removed_index) in self.tracer.by_predicate[name]:
            others = [rows for label, rows in by_rule.items() if label != rule.label]
            mutated = (
                set() if removed_index is None else self._derive_rows(rule, keys, removed_index)
            )
            if None in mutated:
                self.tracer.unknown_counts[mutant_name] += 1
            elif mutated.union(*others) != by_rule[rule.label].union(*others):
                self.tracer.changed_counts[mutant_name] += 1

    def _derive_rows(self, rule, keys, removed_index=None, compare=False):
        """Return the rows of `rule` for `keys`, or `{None}` if they are unknown."""
        start = _unify(rule.head.terms, keys, {})
        bindings = [] if start is None else [start]
        try:
            for number, literal in enumerate(rule.body):
                if number != removed_index:
                    bindings = [
                        binding
                        for item in bindings
                        for binding in self._solve_literal(literal, item, compare)
                    ]
        # A fact may raise for keys that the original rules never pass to it.
        except Exception:
            return {None}
        return {tuple(item.get(t, t) for t in rule.head.terms[len(keys) :]) for item in bindings}

    def _solve_literal(self, literal, bound, compare):
        values = tuple(bound.get(term, term) for term in literal.terms)
        if literal.predicate in _COMPARE:
            return [bound] if _COMPARE[literal.predicate](*values) else []
        predicate = self.tracer.rule_set.predicates[literal.predicate]
        access_mode = select_access_mode(predicate, literal, set(bound))
        count = predicate.key_count + {None: 0, LOOKUP: 1}.get(access_mode, -1)
        rows = self._get_rows(
            predicate, values[:count] + ((access_mode,) if access_mode else ()), compare
        )
        bindings = [
            binding for row in rows if (binding := _unify(values[count:], row, bound)) is not None
        ]
        return bindings if not literal.negated else [] if bindings else [bound]

    def _get_rows(self, predicate, keys, compare):
        goal = (predicate.name, keys)
        if predicate.kind in ("fixed", "fact"):
            return self.readers[predicate.name](*keys)
        if predicate.kind != "derived" or set(keys) & set(SCAN_MODES):
            rows = self.tracer.answers.get(goal, {None})
        else:
            if compare:
                self.compare(*goal)
            if goal not in self.derived:
                item = (self._derive_rows(rule, keys) for rule in predicate.rules)
                self.derived[goal] = set().union(*item)
            rows = self.derived[goal]
        if None in rows:
            raise _UnknownError
        return rows


def _unify(terms, values, bound):
    bound = dict(bound)
    for term, value in zip(terms, values, strict=False):
        if term != ANY:
            expected = bound.setdefault(term, value) if isinstance(term, Variable) else term
            if expected != value:
                return None
    return bound

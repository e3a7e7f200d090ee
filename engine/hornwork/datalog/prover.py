"""Reconstructs proofs and failed proofs by querying one literal at a time.

Nothing is derived here: whether a literal holds is always the evaluator's answer.
"""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

from hornwork.datalog.evaluator import Evaluator
from hornwork.datalog.goals import ALL, FIRST
from hornwork.datalog.syntax import ANY, Literal, Row, Rule, Term, Value, Variable

Bindings: TypeAlias = Mapping[str, Value]
_COMPARATORS: dict[str, Any] = {"!=": operator.ne, ">=": operator.ge}


class Atom(NamedTuple):
    """A predicate applied to terms. A variable stands where no value is known."""

    predicate: str
    terms: tuple[Term, ...]


class ProofNode(NamedTuple):
    """An atom that holds, with the rule that derives it, or an atom that does not hold."""

    atom: Atom
    holds: bool
    rule: Rule | None = None
    bindings: Bindings = MappingProxyType({})
    # In a failed proof, the rule that this node defeats and the literal at which it does.
    defeats: tuple[Rule, Literal] | None = None


def make_atom(predicate: str, *terms: Term) -> Atom:
    """Return `predicate(*terms)`."""
    return Atom(predicate, terms)


def substitute_bindings(literal: Literal, bindings: Bindings) -> Atom:
    """Return the atom of `literal` with its bound variables replaced by their values."""
    terms = (bindings.get(t.name, t) if isinstance(t, Variable) else t for t in literal.terms)
    return Atom(literal.predicate, tuple(terms))


def unify(
    terms: Sequence[Term], values: Sequence[Term], bindings: Bindings
) -> dict[str, Value] | None:
    """Return `bindings` extended so that `terms` match `values`, or None if they cannot."""
    extended = dict(bindings)
    for term, value in zip(terms, values, strict=True):
        if isinstance(value, Variable) or term == ANY:
            continue
        expected = extended.setdefault(term.name, value) if isinstance(term, Variable) else term
        # A query's constants are all strings, while some columns are integers.
        if expected != value and str(expected) != str(value):
            return None
    return extended


class ConjunctionSearch:
    """A depth-first search for the solutions of `body`, with rows supplied by `match_rows`.

    With `distinct`, rows that differ only under a `_` count as one solution.
    """

    def __init__(
        self, body: Sequence[Literal], match_rows: Callable[[Atom], list[Row]], *, distinct: bool
    ) -> None:
        self._body, self._match_rows, self._distinct = body, match_rows, distinct
        # The index of the furthest literal that has failed, and its instances that did.
        self.failed_index = 0
        self.failed_atoms: dict[Atom, None] = {}

    def iter_solutions(
        self, bindings: Bindings, atoms: tuple[Atom, ...] = ()
    ) -> Iterator[tuple[Bindings, tuple[Atom, ...]]]:
        """Yield the bindings of each solution, with the instance of each literal."""
        if (index := len(atoms)) == len(self._body):
            yield bindings, atoms
            return
        literal = self._body[index]
        atom = substitute_bindings(literal, bindings)
        rows = self._match_rows(atom)
        if bool(rows) == literal.negated:
            if index > self.failed_index:
                self.failed_index, self.failed_atoms = index, {}
            if index == self.failed_index:
                self.failed_atoms[atom] = None
        elif literal.negated:
            yield from self.iter_solutions(bindings, (*atoms, atom))
        visited: set[Row] = set()
        for row in () if literal.negated else rows:
            if (extended := unify(literal.terms, row, bindings)) is None:
                continue
            if not self._distinct or tuple(extended.values()) not in visited:
                visited.add(tuple(extended.values()))
                yield from self.iter_solutions(extended, (*atoms, Atom(atom.predicate, row)))


class Prover:
    """Builds proofs from the answers of `evaluator`, whose facts must not change meanwhile."""

    def __init__(self, evaluator: Evaluator[Any]) -> None:
        self._evaluator, self.rule_set = evaluator, evaluator.rule_set
        self._answers: dict[tuple[str, ...], Sequence[Row]] = {}

    def match_rows(self, atom: Atom) -> list[Row]:
        """Return the complete rows that match `atom`. Only a scan's last key may be unbound."""
        if compare := _COMPARATORS.get(atom.predicate):
            return [atom.terms] if compare(*atom.terms) else []  # type: ignore[list-item]
        key_count = self.rule_set.predicates[atom.predicate].key_count
        keys = tuple(str(term) for term in atom.terms[:key_count] if not isinstance(term, Variable))
        goal = (atom.predicate, *keys)
        if len(keys) < key_count:
            goal += (FIRST if atom.terms[key_count - 1] == ANY else ALL,)
        if goal not in self._answers:
            self._answers[goal] = self._evaluator.query_rows(*goal)
        pattern = atom.terms[len(keys) :]
        return [(*keys, *row) for row in self._answers[goal] if unify(pattern, row, {}) is not None]

    def iter_proofs(self, atom: Atom) -> Iterator[ProofNode]:
        """Yield each derivation of `atom` in rule order, or one failed node if it has none."""
        predicate = self.rule_set.predicates.get(atom.predicate)
        if not (rows := self.match_rows(atom)):
            yield ProofNode(atom, False)
        elif predicate is None or not predicate.rules:
            yield from (ProofNode(Atom(atom.predicate, row), True) for row in rows)
        else:
            for rule in predicate.rules:
                search = ConjunctionSearch(rule.body, self.match_rows, distinct=True)
                for row in rows:
                    if (head_bindings := unify(rule.head.terms, row, {})) is not None:
                        for bindings, _ in search.iter_solutions(head_bindings):
                            yield ProofNode(Atom(atom.predicate, row), True, rule, bindings)

    def prove(self, atom: Atom) -> ProofNode:
        """Return the first derivation of `atom`, or its failed node."""
        return next(self.iter_proofs(atom))

    def iter_derivations(self, atom: Atom) -> Iterator[ProofNode]:
        """Yield each derivation of `atom`, and nothing if it does not hold."""
        return (node for node in self.iter_proofs(atom) if node.holds)

    def find_failed_literals(self, atom: Atom) -> Iterator[list[tuple[int, ProofNode]]]:
        """For each rule whose head matches `atom`, yield its furthest failures with their index."""
        predicate = self.rule_set.predicates.get(atom.predicate)
        if not predicate or any(isinstance(t, Variable) for t in atom.terms[: predicate.key_count]):
            return
        for rule in predicate.rules:
            if (bindings := unify(rule.head.terms, atom.terms, {})) is None:
                continue
            search = ConjunctionSearch(rule.body, self.match_rows, distinct=True)
            next(search.iter_solutions(bindings), None)
            index = search.failed_index
            yield [
                (index, self.prove(failed)._replace(defeats=(rule, rule.body[index])))
                for failed in search.failed_atoms
            ]

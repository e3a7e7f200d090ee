"""Answers a conjunctive query over any predicates of the rules."""

from dataclasses import dataclass
from itertools import islice

from hornwork.datalog.messages import format_query
from hornwork.datalog.parser import parse_query
from hornwork.datalog.prover import Atom, ConjunctionSearch, Prover
from hornwork.datalog.syntax import Literal, Row, Term, Value, Variable
from hornwork.errors import InputError
from hornwork.explanations.proof_trees import ProofTreeBuilder, Step
from hornwork.explanations.type_domains import TypeDomains
from hornwork.session import Session

MAX_GOALS = 200_000
_PROOF_LINES = 12


@dataclass(frozen=True)
class QueryRow:
    """One solution of a query."""

    # The value of each variable.
    values: dict[str, Value]
    # The query with those values substituted.
    text: str
    proofs: list[Step]


@dataclass(frozen=True)
class Answers:
    """The result of a query."""

    answers: list[QueryRow]
    # The failed proof, if proofs were requested and there is no solution.
    failure: Step | None = None


def run_query(session: Session, text: str, *, why: bool, depth: int | None) -> Answers:
    """Solve the query `text`. With `why`, include proofs, expanded to `depth` if that is given."""
    prover, domains = Prover(session.rules), TypeDomains(session)
    literals = [
        literal._replace(terms=tuple(map(domains.expand_version, literal.terms)))
        for literal in parse_query(text, prover.rule_set)
    ]
    for literal in literals:
        domains.check_names(prover.rule_set.predicates[literal.predicate], literal.terms)
    _check_negations(literals)
    enumerator = _KeyEnumerator(prover, domains)
    search = ConjunctionSearch(literals, enumerator.match_rows, distinct=False)
    builder, rows = ProofTreeBuilder(prover, depth), []
    signs = ["~" if literal.negated else "" for literal in literals]
    for bindings, atoms in search.iter_solutions({}):
        instances = (sign + format_query(atom) for sign, atom in zip(signs, atoms, strict=True))
        proofs = [builder.build_tree(prover.prove(atom), _PROOF_LINES) for atom in atoms if why]
        rows.append(QueryRow(dict(bindings), " & ".join(instances), proofs))
    if rows or not why or not search.failed_atoms:
        return Answers(rows)
    failed_atom = next(iter(search.failed_atoms))
    if counterexamples := enumerator.match_rows(failed_atom):
        failed_atom = Atom(failed_atom.predicate, counterexamples[0])
    return Answers([], builder.build_tree(prover.prove(failed_atom), 3 * _PROOF_LINES))


def _check_negations(literals: list[Literal]) -> None:
    bound: set[Variable] = set()
    for literal in literals:
        if literal.negated and not bound.issuperset(literal.list_variables()):
            hint = "Bind it in an earlier literal, or write `_`."
            raise InputError(f"~{literal.predicate} has a variable with no value yet. {hint}")
        bound.update(literal.list_variables())


class _KeyEnumerator:
    """Matches atoms with unbound keys by trying each value of the key's type."""

    def __init__(self, prover: Prover, domains: TypeDomains) -> None:
        self._prover, self._domains = prover, domains
        self._goal_count = 0

    def match_rows(self, atom: Atom) -> list[Row]:
        """Return the complete rows that match `atom`. Raises `InputError` beyond `MAX_GOALS`."""
        predicate, domains = self._prover.rule_set.predicates[atom.predicate], self._domains
        names = predicate.parameters[: predicate.key_count]
        pairs = zip(names, atom.terms, strict=False)
        bound: dict[str, Term] = {name: t for name, t in pairs if not isinstance(t, Variable)}
        goals = [bound] if all(domains.is_known_value(*pair) for pair in bound.items()) else []
        for name in names:
            if name not in bound and len(goals) <= MAX_GOALS:
                extended_goals = (
                    goal | {name: value}
                    for goal in goals
                    for value in domains.list_values(predicate, name, goal)
                )
                goals = list(islice(extended_goals, MAX_GOALS + 1))
        self._goal_count += len(goals)
        if self._goal_count > MAX_GOALS:
            hint = f"Give a value for {' or '.join(names)}."
            raise InputError(f"The query needs over the limit of {MAX_GOALS:,} goals. {hint}")
        outputs = atom.terms[predicate.key_count :]
        atoms = (Atom(atom.predicate, (*map(goal.__getitem__, names), *outputs)) for goal in goals)
        return [row for instance in atoms for row in self._prover.match_rows(instance)]

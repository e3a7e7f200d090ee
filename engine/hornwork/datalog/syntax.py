"""The syntax tree of rule files. docs/architecture.md describes the language."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from hornwork.datalog.goals import ALL, FIRST, LOOKUP, SOME

Value: TypeAlias = str | int
Row: TypeAlias = tuple[Value, ...]
Rows: TypeAlias = tuple[Row, ...]
COMPARISONS = ("!=", ">=")


class Variable(NamedTuple):
    """A logic variable."""

    name: str


Term: TypeAlias = Variable | Value
ANY = Variable("_")


class Literal(NamedTuple):
    """A predicate or comparison applied to terms, possibly negated."""

    predicate: str
    terms: tuple[Term, ...]
    negated: bool = False
    line: int = 0

    def list_variables(self) -> list[Variable]:
        """List the named variables among the terms."""
        return [term for term in self.terms if isinstance(term, Variable) and term != ANY]


class Rule(NamedTuple):
    """A clause, with a stable label and the message that explains its conclusion."""

    label: str
    message: str
    head: Literal
    body: tuple[Literal, ...]
    file: str
    line: int
    # The source text, from the head on.
    text: str


class Predicate(NamedTuple):
    """A predicate's declaration and rules."""

    name: str
    # fixed, fact, derived, tabled or gathered
    kind: str
    parameters: tuple[str, ...]
    # The number of leading parameters that a goal must bind.
    key_count: int
    when_true: str
    when_false: str
    # The predicate that lists the values of the last key, which may then be left unbound.
    over: str | None
    # Declared with `by`: a literal that binds the first output depends only on the matching rows.
    is_indexed: bool
    # For a gathered predicate, the tabled predicates that it aggregates.
    sources: tuple[str, ...]
    notes: str
    file: str
    line: int
    rules: list[Rule]

    def format_call(self) -> str:
        """Return `name(Parameter, ...)`."""
        return f"{self.name}({', '.join(self.parameters)})"


class RuleSet(NamedTuple):
    """All predicates of a set of rule files."""

    predicates: Mapping[str, Predicate]
    # The title and introduction of each file.
    headings: dict[str, list[str]]


def select_access_mode(predicate: Predicate, literal: Literal, bound: set[Term]) -> str | None:
    """Return how `literal` reads `predicate`, or None if it binds exactly the keys."""
    outputs = literal.terms[predicate.key_count :]
    if predicate.is_indexed and (not isinstance(outputs[0], Variable) or outputs[0] in bound):
        return LOOKUP
    last_key = literal.terms[predicate.key_count - 1] if predicate.over else None
    if not isinstance(last_key, Variable) or last_key in bound:
        return None
    if last_key != ANY:
        return ALL
    return SOME if all(term == ANY for term in outputs) else FIRST

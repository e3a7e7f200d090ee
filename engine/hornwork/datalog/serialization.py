"""Converts a rule set to and from `marshal` data, which loads faster than the rules parse."""

from collections.abc import Iterator, Mapping
from typing import Any

from hornwork.datalog.syntax import Literal, Predicate, Rule, RuleSet, Variable


def encode_rule_set(rule_set: RuleSet) -> Any:
    """Return `rule_set` as plain dicts and tuples."""
    predicates = {
        name: (*predicate[:-1], [_encode_rule(rule) for rule in predicate.rules])
        for name, predicate in rule_set.predicates.items()
    }
    return predicates, rule_set.headings


def _encode_rule(rule: Rule) -> Any:
    return (*rule[:2], _encode_literal(rule.head), [*map(_encode_literal, rule.body)], *rule[4:])


def _encode_literal(literal: Literal) -> Any:
    terms = [tuple(term) if isinstance(term, Variable) else term for term in literal.terms]
    return literal.predicate, terms, *literal[2:]


def decode_rule_set(data: Any) -> RuleSet:
    """Invert `encode_rule_set`."""
    predicates, headings = data
    return RuleSet(_LazyPredicateMap(predicates), headings)


class _LazyPredicateMap(Mapping[str, Predicate]):
    """Decodes a predicate on first access, since a small call uses few of them."""

    def __init__(self, data: dict[str, Any]) -> None:
        self._data = data
        self._built: dict[str, Predicate] = {}

    def __getitem__(self, name: str) -> Predicate:
        if name not in self._built:
            *fields, rules = self._data[name]
            self._built[name] = Predicate._make((*fields, [_decode_rule(*item) for item in rules]))
        return self._built[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._data)

    def __len__(self) -> int:
        return len(self._data)


def _decode_rule(label: str, message: str, head: Any, body: Any, *location: Any) -> Rule:
    literals = tuple(_decode_literal(*item) for item in body)
    return Rule(label, message, _decode_literal(*head), literals, *location)


def _decode_literal(predicate: str, terms: Any, negated: bool, line: int) -> Literal:
    decoded = (Variable(*term) if isinstance(term, tuple) else term for term in terms)
    return Literal(predicate, tuple(decoded), negated, line)

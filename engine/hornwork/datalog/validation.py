"""Rejects rules for which pyDatalog would silently give a wrong answer or not terminate."""

import graphlib
import re

from hornwork.datalog.syntax import ANY, COMPARISONS, Literal, Predicate, Rule, RuleSet, Variable
from hornwork.errors import RuleError
from hornwork.text import format_suggestion

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def validate_rule_set(rule_set: RuleSet, rules: list[Rule]) -> None:
    """Raise `RuleError`, with the file and line, for the first invalid rule or declaration."""
    labels: set[str] = set()
    for rule in rules:
        if rule.label in labels:
            raise _make_error(rule, rule.line, f"the label {rule.label} is used twice.")
        labels.add(rule.label)
        _check_rule(rule_set, rule)
    concluded = {rule.head.predicate for rule in rules}
    for predicate in rule_set.predicates.values():
        _check_predicate(rule_set, predicate, predicate.name in concluded)
    _check_recursion(rule_set, rules)


def _make_error(declaration: Rule | Predicate, line: int, message: str) -> RuleError:
    return RuleError(f"{declaration.file}:{line}: {message}")


def _check_predicate(rule_set: RuleSet, predicate: Predicate, has_rules: bool) -> None:
    name, line = predicate.name, predicate.line
    if has_rules != (predicate.kind in ("derived", "tabled")):
        problem = "cannot have rules" if has_rules else "has no rule"
        raise _make_error(predicate, line, f"the {predicate.kind} predicate {name} {problem}.")
    for source in filter(None, (predicate.over, *predicate.sources)):
        if source not in rule_set.predicates:
            raise _make_error(predicate, line, f"{source} is not declared.")
    for used in _PLACEHOLDER.findall(predicate.when_true + predicate.when_false):
        if used not in predicate.parameters:
            raise _make_error(predicate, line, f"a message uses {{{used}}}, which {name} lacks.")


def _require_predicate(rule_set: RuleSet, rule: Rule, literal: Literal) -> Predicate:
    name, count = literal.predicate, len(literal.terms)
    if (predicate := rule_set.predicates.get(name)) is None:
        raise _make_error(
            rule,
            literal.line,
            f"{name} is not declared. {format_suggestion(name, rule_set.predicates)}",
        )
    if count != len(predicate.parameters):
        form = predicate.format_call()
        raise _make_error(rule, literal.line, f"wrong arity: {count} terms are given to {form}.")
    return predicate


def _check_rule(rule_set: RuleSet, rule: Rule) -> None:
    concluded = _require_predicate(rule_set, rule, rule.head)
    if ANY in rule.head.terms or rule.head.negated:
        raise _make_error(rule, rule.line, "a rule's head can have neither `_` nor `~`.")
    bound = {term for term in rule.head.terms[: concluded.key_count] if isinstance(term, Variable)}
    for literal in rule.body:
        unbound = [term for term in literal.list_variables() if term not in bound]
        if literal.predicate in COMPARISONS:
            if unbound or ANY in literal.terms:
                raise _make_error(rule, literal.line, "a comparison is over an unbound variable.")
        else:
            _check_literal(_require_predicate(rule_set, rule, literal), rule, literal, unbound)
        bound.update(unbound)
    used = [term.name for term in rule.head.list_variables()] + _PLACEHOLDER.findall(rule.message)
    for name in used:
        if Variable(name) not in bound:
            raise _make_error(rule, rule.line, f"no literal binds {name}.")


def _check_literal(
    predicate: Predicate, rule: Rule, literal: Literal, unbound: list[Variable]
) -> None:
    if literal.negated and unbound:
        hint = "Bind it in an earlier literal, or write `_`."
        raise _make_error(
            rule, literal.line, f"negation over the unbound {unbound[0].name}. {hint}"
        )
    if len(set(unbound)) < len(unbound):
        raise _make_error(rule, literal.line, "one literal binds the same variable twice.")
    keys, outputs = literal.terms[: predicate.key_count], literal.terms[predicate.key_count :]
    for parameter, term in zip(
        predicate.parameters, keys[:-1] if predicate.over else keys, strict=False
    ):
        if term == ANY or term in unbound:
            message = f"{parameter} of {predicate.name} must be bound by an earlier literal."
            raise _make_error(rule, literal.line, message)
    if keys and keys[-1] == ANY and any(term != ANY and term not in unbound for term in outputs):
        message = "a literal with `_` as its last key must leave its outputs unbound."
        raise _make_error(rule, literal.line, message)


def _check_recursion(rule_set: RuleSet, rules: list[Rule]) -> None:
    """Reject cycles of derived predicates: pyDatalog would evaluate them, not the evaluator."""
    dependencies: dict[str, set[str]] = {}
    for rule in rules:
        if rule_set.predicates[rule.head.predicate].kind == "derived":
            dependencies.setdefault(rule.head.predicate, set()).update(
                t.predicate for t in rule.body
            )
    try:
        graphlib.TopologicalSorter(dependencies).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1]
        first = rule_set.predicates[cycle[0]]
        message = f"untabled recursion: {' -> '.join(cycle)}. Declare one of them `tabled`."
        raise _make_error(first, first.line, message) from None

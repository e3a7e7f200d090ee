"""Formats the rules' messages. A message that ends in a colon is continued by its cause's."""

import json
import re
from collections.abc import Callable, Mapping

from hornwork.datalog.prover import Atom, ProofNode
from hornwork.datalog.syntax import COMPARISONS, RuleSet, Term, Variable

_VERSION = re.compile("[0-9a-f]{64}")


def get_message_template(rule_set: RuleSet, node: ProofNode) -> str:
    """Return the unformatted message of `node`."""
    if node.rule:
        return node.rule.message
    if node.atom.predicate in COMPARISONS:
        is_inequality = node.atom.predicate == "!="
        phrases = ("is", "is not") if is_inequality else ("is under", "is at least")
        return f"{{Left}} {phrases[node.holds]} {{Right}}."
    predicate = rule_set.predicates[node.atom.predicate]
    return predicate.when_true if node.holds else predicate.when_false


def format_message(
    rule_set: RuleSet,
    node: ProofNode,
    format_value: Callable[[str], str] = str,
    *,
    continues: bool = False,
) -> str:
    """Return the message of `node`; with `continues`, in lower case unless a name starts it.

    `format_value` gives the text of each value but that of the variable `Text`, which is prose.
    """
    text = get_message_template(rule_set, node)
    arguments = {
        name: value if name == "Text" else format_value(value)
        for name, value in _format_arguments(rule_set, node).items()
    }
    message = (text[0].lower() + text[1:] if continues else text).format_map(arguments)
    return (
        message[0].upper() + message[1:]
        if message.startswith("each ") and not continues
        else message
    )


def _format_arguments(rule_set: RuleSet, node: ProofNode) -> Mapping[str, str]:
    if node.rule:
        return {name: _format_term(value, "") for name, value in node.bindings.items()}
    predicate = rule_set.predicates.get(node.atom.predicate)
    names, key_count = (
        (predicate.parameters, predicate.key_count) if predicate else (("Left", "Right"), 2)
    )
    # An unbound key is universally quantified: "each job is not ready", "nothing about any role".
    quantifier = "any" if get_message_template(rule_set, node).startswith("No") else "each"
    return {
        name: _format_term(term, f"{quantifier if index < key_count else 'any'} {name.lower()}")
        for index, (name, term) in enumerate(zip(names, node.atom.terms, strict=True))
    }


def _format_term(term: Term, placeholder: str) -> str:
    if isinstance(term, Variable):
        return placeholder
    text = str(term)
    return text[:12] if _VERSION.fullmatch(text) else " ".join(text.splitlines())


def format_query(atom: Atom) -> str:
    """Return `atom` in the syntax of `hornwork query`."""
    terms = [
        "_" if isinstance(term, Variable) else json.dumps(term, ensure_ascii=False)
        for term in atom.terms
    ]
    if atom.predicate in COMPARISONS:
        return f" {atom.predicate} ".join(terms)
    return f"{atom.predicate}({', '.join(terms)})"

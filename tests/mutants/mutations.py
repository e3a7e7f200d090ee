"""The mutants of a set of rule files."""

from typing import NamedTuple

from hornwork.datalog.parser import parse_rule_set
from hornwork.datalog.syntax import Rule
from hornwork.errors import RuleError


class Mutant(NamedTuple):
    """The removal of one rule, or of one of its conditions."""

    rule: Rule
    # The condition that is removed, or None for the whole rule.
    removed_index: int | None

    @property
    def name(self):
        if self.removed_index is None:
            return self.rule.label
        return f"{self.rule.label} without {_split_conditions(self.rule)[self.removed_index]}"

    def apply(self, texts):
        return tuple(
            (file, self._edit_text(text) if file == self.rule.file else text)
            for file, text in texts
        )

    def is_refused_by_loader(self, texts):
        try:
            parse_rule_set(self.apply(texts))
        except RuleError:
            return True
        return False

    def _edit_text(self, text):
        lines, start = text.split("\n"), self.rule.line - 1
        end = start + self.rule.text.count("\n") + 1
        if self.removed_index is None:
            # The line before a rule is its label.
            lines[start - 1 : end] = []
        else:
            head = self.rule.text.split("\n")[0].partition(" <= ")[0]
            conditions = [
                text
                for n, text in enumerate(_split_conditions(self.rule))
                if n != self.removed_index
            ]
            lines[start:end] = [
                f"{head} <= (\n    " + "\n    & ".join(conditions) + ")" if conditions else head
            ]
        return "\n".join(lines)


def generate_mutants(texts):
    """Return every mutant of `texts`, a tuple of (file name, rule text)."""
    rules = [
        rule for predicate in parse_rule_set(texts).predicates.values() for rule in predicate.rules
    ]
    return [Mutant(rule, index) for rule in rules for index in (None, *range(len(rule.body)))]


def _split_conditions(rule):
    first, *rest = rule.text.split("\n")
    if not rest:
        return [first.partition(" <= ")[2]]
    rest[-1] = rest[-1].rstrip().removesuffix(")")
    return [line.strip().removeprefix("& ") for line in rest]

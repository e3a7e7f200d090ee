"""Lists the rules by requirement, for the terminal and as the manual's reference page."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from hornwork.datalog.parser import parse_rule_set
from hornwork.datalog.rule_files import read_rule_files
from hornwork.datalog.syntax import Predicate
from hornwork.errors import InputError
from hornwork.text import format_suggestion, truncate_line


@dataclass(frozen=True)
class RuleFileSection:
    """The selected predicates of one rule file."""

    file: str
    title: str
    introduction: str
    predicates: list[Predicate]


@dataclass(frozen=True)
class RuleReference:
    """The selected rule files, in each form that `hornwork rules` prints."""

    sections: list[RuleFileSection]

    def iter_markdown_lines(self) -> Iterator[str]:
        """Yield the manual's reference page."""
        return render_markdown(self.sections)

    def iter_text_lines(self, *, with_bodies: bool) -> Iterator[str]:
        """Yield each predicate with the label and message of each rule, and optionally its text."""
        for section in self.sections:
            yield f"{section.title} ({section.file})"
            for predicate in section.predicates:
                yield f"  {format_signature(predicate)}  {predicate.when_true}".rstrip()
                for rule in predicate.rules:
                    yield f"    [{rule.label} {rule.file}:{rule.line}] {rule.message}"
                    if with_bodies:
                        yield textwrap.indent(rule.text.rstrip(), " " * 6)
            yield ""

    def to_dict(self) -> dict[str, object]:
        """Return the JSON form."""
        files = [
            {
                "file": section.file,
                "title": section.title,
                "predicates": list(map(_encode_predicate, section.predicates)),
            }
            for section in self.sections
        ]
        return {"files": files}


def _encode_predicate(predicate: Predicate) -> dict[str, object]:
    rules = [
        {"label": rule.label, "sentence": rule.message, "line": rule.line, "text": rule.text}
        for rule in predicate.rules
    ]
    signature = {"name": predicate.name, "kind": predicate.kind, "parameters": predicate.parameters}
    return {**signature, "rules": rules}


def list_sections(only: str | None = None) -> list[RuleFileSection]:
    """List the rules, or `only` a file, a requirement such as `r4`, a predicate or a label."""
    rule_set, selector = parse_rule_set(read_rule_files()), (only or "").lower().removesuffix(".dl")
    sections = []
    for file, (title, *introduction) in rule_set.headings.items():
        stem = file.removesuffix(".dl")
        is_file_selected = selector in ("", stem, *stem.split("/"), re.sub(r"(?<=\d)_.*", "", stem))
        predicates = [
            predicate
            for predicate in rule_set.predicates.values()
            if predicate.file == file and (is_file_selected or selector in _list_names(predicate))
        ]
        if predicates:
            sections.append(RuleFileSection(file, title, " ".join(introduction), predicates))
    if not sections:
        names = (
            name for predicate in rule_set.predicates.values() for name in _list_names(predicate)
        )
        hint = format_suggestion(selector, dict.fromkeys([*rule_set.headings, *names]))
        raise InputError(
            f"No rule file, predicate or rule is called {truncate_line(selector)}. {hint}"
        )
    return sections


def _list_names(predicate: Predicate) -> list[str]:
    return [predicate.name, *(rule.label for rule in predicate.rules)]


def format_signature(predicate: Predicate) -> str:
    """Return `name(Key, ...; Output, ...)`."""
    keys, outputs = (
        predicate.parameters[: predicate.key_count],
        predicate.parameters[predicate.key_count :],
    )
    return f"{predicate.name}({', '.join(keys)}{'; ' if outputs else ''}{', '.join(outputs)})"


def render_markdown(sections: list[RuleFileSection]) -> Iterator[str]:
    """Yield the lines of the rule reference."""
    yield "# Rule reference\n"
    yield "Generated from `rules/` by `make docs`. See also [queries](explanations.md#query) and"
    yield "[the rule language](architecture.md#the-rule-language)."
    for section in sections:
        yield f"\n## {section.title}\n\n`rules/{section.file}`. {section.introduction}".rstrip()
        if base_predicates := [
            predicate for predicate in section.predicates if not predicate.rules
        ]:
            yield "\n| predicate | meaning |\n|---|---|"
            for predicate in base_predicates:
                meaning = f"{predicate.when_true} {predicate.notes}".strip()
                yield f"| `{format_signature(predicate)}` | {meaning} |"
        for predicate in (predicate for predicate in section.predicates if predicate.rules):
            yield f"\n### `{format_signature(predicate)}`\n"
            if predicate.notes:
                yield f"{predicate.notes}\n"
            rules = (f"# [{rule.label}] {rule.message}\n{rule.text}" for rule in predicate.rules)
            yield "```\n" + "\n\n".join(rules) + "\n```"

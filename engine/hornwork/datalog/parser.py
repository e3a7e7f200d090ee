"""Parses rule files and queries. Their text is never evaluated."""

import json
import re
from collections.abc import Callable
from functools import lru_cache

from hornwork.datalog.syntax import Literal, Predicate, Rule, RuleSet, Term, Variable
from hornwork.datalog.validation import validate_rule_set
from hornwork.errors import InputError, RuleError
from hornwork.text import format_count, format_suggestion, truncate_line

_MAX_QUERY_LITERALS = 20
_TERM = r'"(?:[^"\\]|\\.)*"' + r"|'[^']*'|[^\s,()&\"']+"
_TERMS = re.compile(_TERM)
_LITERAL = re.compile(
    rf"\s*(~?)\s*(\w+)\s*(?:\(\s*((?:{_TERM})(?:\s*,\s*(?:{_TERM}))*)?\s*\))?\s*",
)
_COMPARISON = re.compile(rf"({_TERM}) (!=|>=) ({_TERM})")
_VARIABLE = re.compile(r"[A-Z_]\w*")
_DECLARATION = re.compile(
    r"(fixed|fact|derived|tabled|gathered) (\w+)\(([\w, ]*)(?:;([\w, ]*))?\)"
    r"(?: over (\w+)\([\w, ]*\)| by (\w+))?(?: from ([\w, ]+))?"
)
_LABEL = re.compile(r"# \[(\w+)\] (.+)")
_MESSAGE_PREFIXES = ("# + ", "# - ")


@lru_cache(maxsize=2)
def parse_rule_set(texts: tuple[tuple[str, str], ...]) -> RuleSet:
    """Parse and validate (file name, text) pairs. Raises `RuleError` with the file and line."""
    predicates: dict[str, Predicate] = {}
    rules: list[Rule] = []
    headings = {file: _parse_file(file, text, predicates, rules) for file, text in texts}
    rule_set = RuleSet(predicates, headings)
    validate_rule_set(rule_set, rules)
    for rule in rules:
        predicates[rule.head.predicate].rules.append(rule)
    return rule_set


def parse_query(text: str, rule_set: RuleSet) -> list[Literal]:
    """Parse literals joined by `&`. Every constant is a string. Raises `InputError`."""
    literals, position = [], 0
    while match := _LITERAL.match(text, position):
        literals.append(_build_literal(match, _parse_query_term, 0))
        position = match.end()
        if text[position:] in ("", ".", "?"):
            for literal in literals:
                _check_query_literal(literal, rule_set)
            return literals
        if text[position] != "&" or len(literals) == _MAX_QUERY_LITERALS:
            break
        position += 1
    hint = "Write it like holds(J), state(writer, S) or 'ready(J) & ~model_job(J)'."
    raise InputError(f"The query cannot be read at `{truncate_line(text[position:], 40)}`. {hint}")


def _check_query_literal(literal: Literal, rule_set: RuleSet) -> None:
    name = literal.predicate
    if (predicate := rule_set.predicates.get(name)) is None:
        hint = f"{format_suggestion(name, rule_set.predicates)} `hornwork rules` lists them."
        raise InputError(f"The rules have no predicate {truncate_line(name)}. {hint}")
    if len(literal.terms) != len(predicate.parameters):
        term_count = format_count(len(literal.terms), "term")
        raise InputError(f"{name} is given {term_count}. Its form is {predicate.format_call()}.")


def _parse_file(
    file: str, text: str, predicates: dict[str, Predicate], rules: list[Rule]
) -> list[str]:
    """Add the file's declarations to `predicates` and `rules`, and return its heading lines."""
    heading: list[str] = []
    comments: list[str] = []
    lines = enumerate(text.splitlines(), 1)
    for number, line in lines:
        if line.startswith("## "):
            heading.append(line[3:])
        elif line.startswith("#"):
            comments.append(line)
        elif match := _DECLARATION.fullmatch(line):
            predicate = _parse_predicate(match, comments, file, number)
            if predicates.setdefault(predicate.name, predicate) is not predicate:
                raise RuleError(f"{file}:{number}: {predicate.name} is declared twice.")
            comments = []
        elif line.strip():
            statement = [line]
            while line.endswith("<= (") and not _is_closed(statement):
                if (next_line := next(lines, None)) is None:
                    raise RuleError(f"{file}:{number}: the rule's parenthesis is never closed.")
                statement.append(next_line[1])
            rules.append(_parse_rule(statement, comments, file, number))
            comments = []
    return heading


def _is_closed(statement: list[str]) -> bool:
    return len(statement) > 1 and statement[-1].count(")") > statement[-1].count("(")


def _parse_predicate(match: re.Match[str], comments: list[str], file: str, line: int) -> Predicate:
    kind, name, key_text, output_text, over, index_column, sources = match.groups()
    messages = {text[2]: text[4:] for text in comments if text.startswith(_MESSAGE_PREFIXES)}
    for sign in "-" if kind in ("derived", "tabled") else "+-":
        if sign not in messages:
            raise RuleError(f"{file}:{line}: {name} needs a message: `# {sign} ...` above it.")
    keys, outputs = _split_names(key_text), _split_names(output_text)
    if index_column and (kind not in ("tabled", "gathered") or outputs[:1] != (index_column,)):
        problem = "`by` must name the first output of a tabled or gathered predicate."
        raise RuleError(f"{file}:{line}: {problem}")
    return Predicate(
        name=name,
        kind=kind,
        parameters=keys + outputs,
        key_count=len(keys),
        when_true=messages.get("+", ""),
        when_false=messages["-"],
        over=over,
        is_indexed=bool(index_column),
        sources=_split_names(sources),
        notes=" ".join(text[2:] for text in comments if not text.startswith(_MESSAGE_PREFIXES)),
        file=file,
        line=line,
        rules=[],
    )


def _split_names(text: str | None) -> tuple[str, ...]:
    return tuple((text or "").replace(",", " ").split())


def _parse_rule(lines: list[str], comments: list[str], file: str, number: int) -> Rule:
    if not (label := _LABEL.fullmatch(comments[-1] if comments else "")):
        raise RuleError(f"{file}:{number}: a rule needs `# [label] A message.` above it.")
    head_text, _, inline_body = lines[0].partition(" <= ")
    if len(lines) == 1:
        body_lines = [(number, inline_body)]
    else:
        texts = [*lines[1:-1], lines[-1].rstrip().removesuffix(")")]
        body_lines = list(enumerate((t.strip().removeprefix("& ") for t in texts), number + 1))
    body = tuple(_parse_literal(text, file, line) for line, text in body_lines if text)
    head = _parse_literal(head_text, file, number)
    return Rule(label[1], label[2], head, body, file, number, "\n".join(lines))


def _parse_literal(text: str, file: str, line: int) -> Literal:
    if match := _LITERAL.fullmatch(text):
        return _build_literal(match, _parse_rule_term, line)
    if match := _COMPARISON.fullmatch(text):
        terms = _parse_rule_term(match[1]), _parse_rule_term(match[3])
        return Literal(match[2], terms, False, line)
    raise RuleError(f"{file}:{line}: `{text}` is not a literal. Write one literal per line.")


def _build_literal(match: re.Match[str], parse_term: Callable[[str], Term], line: int) -> Literal:
    terms = tuple(map(parse_term, _TERMS.findall(match[3] or "")))
    return Literal(match[2], terms, bool(match[1]), line)


def _parse_term(text: str) -> Term:
    if _VARIABLE.fullmatch(text):
        return Variable(text)
    return str(json.loads(text)) if text[0] == '"' else text.strip("'")


def _parse_rule_term(text: str) -> Term:
    return int(text) if text.isascii() and text.isdigit() else _parse_term(text)


def _parse_query_term(text: str) -> Term:
    try:
        term = _parse_term(text)
    except ValueError:
        problem = "has an invalid escape. Write it as JSON."
        raise InputError(f"The string {truncate_line(text)} {problem}") from None
    if isinstance(term, str) and any(character < " " for character in term):
        raise InputError(f"The string {truncate_line(text)} contains a control character.")
    return term

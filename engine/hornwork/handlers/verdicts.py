"""Parses a verdict: its stated decision, its blockers by subject, and its limits.

Only the keywords of the protocol are matched; prose is never interpreted.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from hornwork.errors import InputError
from hornwork.handlers.candidates import PinnedMember
from hornwork.handlers.markdown import MarkdownDocument
from hornwork.model.identifiers import get_template
from hornwork.model.verdict_format import ACCEPT, REFUSE, list_prefixes
from hornwork.text import truncate_line

# Code fences, comments and reasoning blocks. One that is not closed extends to the end.
_QUOTED = re.compile(
    r"^ *(`{3,}|~{3,})[^`\n]*$.*?(?:^ *\1[`~]* *$|\Z)"
    r"|^(?:<!--.*?(?:-->|\Z)|<think>.*?(?:</think>|\Z))",
    re.S | re.M,
)
_ENCLOSING_FENCE = re.compile(r"\s*(`{3,})\w*\n((?:(?!\1).*\n)*)\1\s*")
# Heading marks, bullets, numbers, emoji and emphasis; not indented code, quotes or strikethrough.
_MARKUP = r"""^(?!    |\t)(?:[^\w\n>~"']|[_\d]){0,20}"""
_DECISION = re.compile(rf"{_MARKUP}decision[*_` ]*:(.*)$", re.I | re.M)
_SECTION = re.compile(
    rf"{_MARKUP}(?P<name>blockers|limits|limitations)(?![^\W_])(?P<suffix>[^:]*)(?::[*_]*(?P<text>.*))?",
    re.I,
)
_HEADING_MARKS = re.compile(r"#{1,6}(?= |$)")
_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+\S")
_STARTS_WITH_NONE = re.compile(r"(?:[\W_]|\d+[.)])*+(?:none(?![^\W_])|\Z)", re.I)
_ROLE_PREFIX = re.compile(
    r"(?:[^\w\n*`]*B?\d+[.:)] )?[^\w\n]{0,8}_{0,2}(?P<name>[^\n:*`\u2013\u2014]{1,300}?)"
    r"(?:[*_`]*:[*_`]*|[*_`]* ?[\u2013\u2014]|[*_`]* - |\*\*(?! *(?:and\b|[,&/+])))\s*"
)


class Verdict(NamedTuple):
    """A valid verdict. It accepts every subject if `blockers` is empty."""

    # The blockers of each refused subject, by role.
    blockers: dict[str, list[str]]
    limits: list[str]


class _Section(NamedTuple):
    # "blockers", "limits", or "" for any other text.
    name: str
    lines: list[str]


def parse_verdict(body: str, fields: Any, subjects: Sequence[PinnedMember]) -> Verdict:
    """Parse a verdict from its Markdown `body` and its `fields` (front matter, JSON or YAML).

    Raises `InputError`, with what the verifier must write, if the verdict is invalid.
    """
    if not fields and body.rstrip() == f"decision: {ACCEPT}":
        return Verdict({}, [])
    body = re.sub(r"(?m)^( *)\u2022 ", r"\1- ", re.sub("[\xa0\u202f]", " ", body))
    if fence := _ENCLOSING_FENCE.fullmatch(body):
        body = fence[2]
    if not fields and body.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            fields, body = json.loads(body, object_pairs_hook=_reject_duplicate_keys), ""
    fields = fields if isinstance(fields, Mapping) else {}
    unquoted = _QUOTED.sub(lambda match: "\n" * match[0].count("\n"), body)
    decision = _find_decision(body, unquoted, fields)
    sections = _split_sections(body, unquoted)
    blockers, limits = (_collect_texts(name, sections, fields) for name in ("blockers", "limits"))
    # In a refusal, "None of the claims is supported" is a blocker.
    is_empty = _is_none if decision == REFUSE else _STARTS_WITH_NONE.match
    blockers = [text for text in blockers if not is_empty(text)]

    if decision == ACCEPT and blockers:
        raise InputError(
            f'The decision is accept, but Blockers has "{truncate_line(blockers[0], 80)}". Write '
            "`decision: refuse` if something must change. Otherwise write `none` under Blockers."
        )
    if decision == ACCEPT or (decision is None and not fields and _is_bare_acceptance(sections)):
        return Verdict({}, [])
    if decision is None and not any(map(_LIST_ITEM.match, blockers)):
        raise InputError(
            "The verdict states no decision. Write `decision: accept` or `decision: refuse` on a "
            'line of its own, outside any code block; in JSON, give the key "decision".'
        )
    if blockers:
        findings = _assign_blockers("\n\n".join(blockers), subjects)
    else:
        other_text = "\n".join(line for part in sections if not part.name for line in part.lines)
        reasons = [f"{name}: {v}" for name, v in fields.items() if not _is_protocol_key(name)]
        text = "\n".join([*reasons, other_text]).strip() or "The verifier gave no reason."
        is_single = len(subjects) == 1
        findings = {subjects[0].role: [text]} if is_single else _assign_blockers(text, subjects)
    limit_text = "\n\n".join(text for text in limits if not _is_none(text))
    return Verdict(findings, [text for text, _ in _iter_blocks(limit_text)])


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(result := dict(pairs)) < len(pairs):
        raise ValueError("duplicate key")
    return result


def _is_protocol_key(name: str) -> bool:
    return name.lower() in ("decision", "blockers", "limits")


def _list_words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+|\?", text.lower())


def _is_none(text: str) -> bool:
    return _list_words(text) in ([], ["none"])


def _find_decision(body: str, unquoted: str, fields: Mapping[str, Any]) -> str | None:
    """Return the stated decision, or None. A quoted decision cannot decide, but can conflict."""
    values = [str(value) for name, value in fields.items() if name.lower() == "decision"]
    stated = [_list_words(value) for value in (*values, *_DECISION.findall(unquoted))]
    mentioned = [*stated, *map(_list_words, _DECISION.findall(body))]
    if {ACCEPT, REFUSE} <= {words[0] for words in mentioned if words}:
        raise InputError(
            "The verdict has both `decision: accept` and `decision: refuse`. Keep one."
        )
    for words in stated:
        if len(words) == 1 and words[0] not in (ACCEPT, REFUSE):
            raise InputError(
                f'"{truncate_line(words[0], 80)}" is not a decision. '
                "Write `decision: accept` or `decision: refuse`."
            )
    return next((words[0] for words in stated if len(words) == 1), None)


def _split_sections(body: str, unquoted: str) -> list[_Section]:
    """Partition the lines of `body` into sections, omitting the decision line."""
    sections, section_level = [_Section("", [])], 0
    for line, visible in zip(body.split("\n"), unquoted.split("\n"), strict=True):
        level = len(marks[0]) if (marks := _HEADING_MARKS.match(visible)) else 0
        label = _SECTION.match(visible)
        if label and (level or not re.search(r"[^\W\d_]|\.", label["suffix"])):
            name = "blockers" if label["name"].lower() == "blockers" else "limits"
            sections.append(_Section(name, [label["text"] or ""]))
            section_level = level or 2
        elif (stated := _DECISION.match(visible)) and _list_words(stated[1]) in (
            [ACCEPT],
            [REFUSE],
        ):
            continue
        elif 0 < level <= section_level:
            sections.append(_Section("", [line]))
        else:
            sections[-1].lines.append(line)
    return sections


def _collect_texts(name: str, sections: list[_Section], fields: Mapping[str, Any]) -> list[str]:
    """Return the Markdown of each section and each field called `name`."""
    texts = ["\n".join(section.lines).strip() for section in sections if section.name == name]
    for value in (value for key, value in fields.items() if key.lower() == name and value):
        if isinstance(value, list):
            texts += ["- " + _format_item(item).replace("\n", "\n  ") for item in value]
        else:
            texts.append(_format_item(value))
    return texts


def _format_item(item: Any) -> str:
    if isinstance(item, Mapping):
        values = sorted(item.items(), key=lambda entry: entry[0] != "role")
        return ": ".join(str(value) for _, value in values)
    return str(item).strip()


def _is_bare_acceptance(sections: list[_Section]) -> bool:
    """Return whether there is nothing but a title, `Blockers: none` and `Limits: none`."""
    title, *rest = sections
    return (
        re.fullmatch(r"(#.*|.*\n=+)?", "\n".join(title.lines).strip()) is not None
        and sorted(section.name for section in rest) == ["blockers", "limits"]
        and all(_list_words("\n".join(section.lines)) == ["none"] for section in rest)
    )


def _iter_blocks(text: str) -> Iterator[tuple[str, bool]]:
    """Yield `(text, starts_item)`. List items, table rows and subheadings each start an item."""
    has_heading = False
    for block in MarkdownDocument(text, references=False).blocks:
        if block.kind == "table":
            for row in block.text.split("\n")[2:]:
                cells = (cell.strip() for cell in re.split(r"(?<!\\)\|", row))
                yield ": ".join(cell for cell in cells if not re.fullmatch(r"B?\d*", cell)), True
        elif block.kind == "heading":
            has_heading = True
            yield block.text.strip("# "), True
        elif block.kind != "hr":
            yield block.text, block.kind == "list_item" and not has_heading


def _assign_blockers(text: str, subjects: Sequence[PinnedMember]) -> dict[str, list[str]]:
    """Split `text` into blockers, and group them by the subject that each one names."""
    aliases = _index_subject_aliases(subjects)
    items: list[tuple[str | None, str]] = []
    for block, starts_item in _iter_blocks(text):
        is_prose = bool(subjects[1:]) and not starts_item
        for piece in block.split("\n") if is_prose else [block]:
            role, message = _split_role_prefix(piece, aliases)
            if role is not None or starts_item:
                items.append((role, message))
            elif items:
                items[-1] = (items[-1][0], f"{items[-1][1]}\n{piece}")
            elif not is_prose:
                items.append((None, piece))
    blockers: dict[str, list[str]] = {}
    for role, message in items or [(None, text)]:
        if role is None and len(subjects) != 1:
            prefixes = list_prefixes([subject.role for subject in subjects])
            raise InputError(
                f'Under Blockers, start "{truncate_line(message, 80)}" with the one role that '
                f"must change: {prefixes or 'this verifier has no subject'}."
            )
        blockers.setdefault(role or subjects[0].role, []).append(message.strip())
    return blockers


def _split_role_prefix(text: str, aliases: Mapping[str, str]) -> tuple[str | None, str]:
    prefix = _ROLE_PREFIX.match(text)
    role = aliases.get((prefix["name"] if prefix else text).strip(" *`").casefold())
    if role is None:
        return None, text
    if prefix is None:
        return role, ""
    # Keep a leading citation such as `report.md:12` whole.
    is_citation = re.match(r":\d", text[prefix.end() - 1 :])
    return role, text if is_citation else text[prefix.end() :]


def _index_subject_aliases(subjects: Sequence[PinnedMember]) -> dict[str, str]:
    """Map each subject's role, path and, if unambiguous, template name to its role."""
    templates = {subject.role: get_template(subject.role) for subject in subjects}
    counts = Counter(templates.values())
    aliases = {template: role for role, template in templates.items() if counts[template] == 1}
    aliases |= {subject.path: subject.role for subject in subjects}
    aliases |= {role: role for role in templates}
    return {alias.casefold(): role for alias, role in aliases.items()}

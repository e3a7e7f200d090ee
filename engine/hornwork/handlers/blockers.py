"""Formats and parses the blockers in a refusal, and checks the writer's answers to them."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hornwork.model.refusals import parse_refusal
from hornwork.text import decode_utf8

_HEADING = "## Blockers to answer"
_LIMITS_HEADING = "## Limits that the verifier noted (no answer needed)"
_SECTION = re.compile(rf"^{_HEADING}\n\nRaised against version (\w+)\.\n(.*)", re.S | re.M)
_ITEM = re.compile(r"^- (.*(?:\n(?:  .*)?$)*)", re.M)
_ANSWER = re.compile(
    r"^[^\w\n]*+(?:(?:\d+[.)] +[^\w\n]*(?=B))?(?:blocker[ #]*)?B?(?P<number>\d{1,6})[\W_]+?)?"
    r"(?P<kind>corrected|declined)(?![^\W_])",
    re.I | re.M,
)
_ANSWER_INSTRUCTIONS = (
    "In your `answers` output, give each blocker a line: `- B1: corrected. What you changed.` or "
    "`- B1: declined. Why it is wrong.` Write the whole file in every attempt that has blockers."
)


class BlockerList(NamedTuple):
    """A verifier's findings on one version of a subject."""

    version: str
    items: list[str]
    limits: list[str]


class RefusalDocument(NamedTuple):
    """A parsed refusal input. `blockers` is None unless it carries a verifier's findings."""

    version: str
    scope: list[str]
    blockers: BlockerList | None


def format_list(items: Iterable[str]) -> str:
    """Return a Markdown list. Continuation lines are indented, so none parses as a heading."""
    return "".join("- " + "\n  ".join(item.strip().splitlines()) + "\n" for item in items)


def format_blockers(blockers: BlockerList, *, has_answers: bool) -> str:
    """Return the findings text. If `has_answers`, it says how to fill the `answers` output."""
    items = format_list(f"B{number}: {text}" for number, text in enumerate(blockers.items, 1))
    text = f"{_HEADING}\n\nRaised against version {blockers.version}.\n\n{items}"
    if has_answers:
        text += f"\n{_ANSWER_INSTRUCTIONS}\n"
    if blockers.limits:
        text += f"\n{_LIMITS_HEADING}\n\n{format_list(blockers.limits)}"
    return text


def read_refusal(data: bytes | None) -> RefusalDocument | None:
    """Parse a refusal input, with any findings that `format_blockers` wrote."""
    if (refusal := parse_refusal(data or b"")) is None:
        return None
    findings = re.sub(r"\r\n?", "\n", refusal.findings.decode(errors="replace"))
    blockers = None
    if section := _SECTION.search(findings):
        items, _, limits = section[2].partition(f"\n{_LIMITS_HEADING}\n")
        unnumbered = [re.sub(r"^B\d+: ?", "", item) for item in _parse_list(items)]
        blockers = BlockerList(section[1], unnumbered, _parse_list(limits))
    return RefusalDocument(refusal.version, refusal.scope, blockers)


def _parse_list(text: str) -> list[str]:
    return [item.replace("\n  ", "\n").strip() for item in _ITEM.findall(text)]


def check_answers(blockers: BlockerList, answers: bytes | None, version: str) -> Iterator[str]:
    """Yield the findings on `answers`, which were submitted with the candidate `version`."""
    try:
        by_number = _parse_answers("\n".join(decode_utf8(answers or b"").splitlines()))
    except UnicodeDecodeError:
        yield "Write the `answers` output as UTF-8 text."
        return
    for number in range(1, len(blockers.items) + 1):
        answer, name = by_number.pop(number, {}), f"B{number}"
        if not answer:
            yield f"Answer {name} in the `answers` output, as `corrected` or `declined`."
        elif len(answer) > 1:
            yield f"{name} is answered as both corrected and declined. Keep one."
        elif "corrected" in answer and version == blockers.version:
            yield f"{name} is answered as corrected, but nothing changed. Correct it or decline it."
        elif "declined" in answer and not re.search(r"[^\W_]", answer["declined"]):
            yield f"{name} is declined without a reason. Give one for the verifier to assess."
    for number in by_number:
        yield f"There is no blocker B{number}. Answer only those listed below."


def _parse_answers(text: str) -> dict[int, dict[str, str]]:
    """Return `{blocker number: {kind: reason}}`. Answers without ids are numbered in order."""
    matches = list(_ANSWER.finditer(text))
    matches = [match for match in matches if match["number"]] or matches
    ends = [match.start() for match in matches[1:]] + [len(text)]
    answers: dict[int, dict[str, str]] = {}
    for position, (match, end) in enumerate(zip(matches, ends, strict=False), 1):
        number = int(match["number"] or position)
        answers.setdefault(number, {})[match["kind"].lower()] = text[match.end() : end]
    return answers

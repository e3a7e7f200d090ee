"""Extracts outputs from a chat reply, in which each stands between `<TAG>` and `</TAG>`."""

import re
from pathlib import Path

from hornwork.model.calls import CallResult, Fault
from hornwork.model.results import Handout
from hornwork.text import mask_secrets, truncate_line

PROBLEM = "problem"
_LEADING_BLANK_LINES = re.compile(rb"\A(?:[ \t\r]*\n)+")
_CODE_BLOCK = re.compile(rb"\s*(`{3,})[ \t]*([\w+-]*)[ \t\r]*\n(.*\n)\1\s*", re.S)
# The content of a pair that only names the tags, as in "It is between <TAG> and </TAG>."
_TAG_MENTION = re.compile(rb"[`'\"*]* and [`'\"*]*| ?(?:\.\.\.|\xe2\x80\xa6) ?")
# Chat models fill in every pair that the message shows.
_NO_PROBLEM = re.compile(r"(?i)[\W_]*(?:none|n/a|null|no (?:problem|issue)s?)[\W_]*")


def contains_tag(handout: Handout, reply: bytes) -> bool:
    """Return whether `reply` has an opening or closing tag of `handout`."""
    return any(f"{tag}>".encode() in reply for tag in handout.tags.values())


def parse_reply(handout: Handout, reply: bytes) -> CallResult:
    """Return the outputs and the problem in `reply`, or no answer if it has neither."""
    contents = _find_last_pairs(reply, handout.tags)
    problem = contents.pop(PROBLEM, b"").decode(errors="replace").strip() or None
    if problem is not None and _NO_PROBLEM.fullmatch(problem):
        problem = None
    outputs = {
        name: strip_wrapping(content, handout.outputs[name]) for name, content in contents.items()
    }
    outputs = {name: content for name, content in outputs.items() if content.strip()}
    primary_name = next(iter(handout.outputs))
    if primary_name in outputs:
        return CallResult(outputs, problem)
    if problem is not None:
        return CallResult({}, problem)
    tag = handout.tags[primary_name]
    error = f"The reply has no content between <{tag}> and </{tag}>. {quote_reply(reply)}"
    return CallResult(fault=Fault.TRANSIENT, error=error)


def quote_reply(reply: bytes) -> str:
    """Return a sentence with the start of `reply`, for an error message."""
    text = truncate_line(mask_secrets(reply.decode(errors="replace")), 300)
    return f"It begins: {text}" if text else "It is empty."


def _find_last_pairs(reply: bytes, tags: dict[str, str]) -> dict[str, bytes]:
    """Return the content of the last complete pair of each tag, in one pass over `reply`.

    A pair is an opening tag and the closing tag that comes next, with no other tag between them.
    A pair that only mentions the tags is ignored.
    """
    names = {tag.encode(): name for name, tag in tags.items()}
    pattern = b"<(/?)(" + b"|".join(map(re.escape, names)) + b")>"
    contents = {}
    opening = None
    for match in re.finditer(pattern, reply):
        if match[1] and opening is not None and opening[2] == match[2]:
            content = reply[opening.end() : match.start()]
            if not _TAG_MENTION.fullmatch(content):
                contents[names[match[2]]] = content
        opening = None if match[1] else match
    return contents


def strip_wrapping(content: bytes, path: Path) -> bytes:
    """Remove leading blank lines, and a code fence that encloses all of the file at `path`."""
    content = _LEADING_BLANK_LINES.sub(b"", content)
    if not (match := _CODE_BLOCK.fullmatch(content)):
        return content
    fence, language, body = match.groups()
    if language.lower() in (b"markdown", b"md"):
        return body
    is_code_in_markdown = language and path.suffix.lower() in (".md", ".markdown")
    return content if is_code_in_markdown or re.search(rb"(?m)^" + fence, body) else body

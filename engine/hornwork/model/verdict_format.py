"""The verdict protocol as a verifier is told it. `hornwork.handlers.apply` is its reader."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

ACCEPT, REFUSE = "accept", "refuse"
APPLY_HANDLER = "hornwork.handlers.apply"
# Stands for the key in a subject that is a whole template, as in `review[KEY]`.
ANY_KEY = "KEY"

_STRINGS = {"type": "array", "items": {"type": "string"}}
# `decision` is last, so that a model that generates in order decides after listing its findings.
VERDICT_SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        "blockers": _STRINGS,
        "limits": _STRINGS,
        "decision": {"type": "string", "enum": [ACCEPT, REFUSE]},
    },
    "required": ["blockers", "limits", "decision"],
    "additionalProperties": False,
}

_MARKDOWN_FORMAT = """\
Write your verdict in Markdown. State the decision once, on a line of its own: either \
`decision: accept` or `decision: refuse`.
To refuse, list what must change under the heading `## Blockers`. To accept, leave that section out.
List doubts, and what you could not check, under `## Limits`. They do not affect the decision."""
_JSON_FORMAT = """\
Write your verdict as one JSON object, with three keys.
`decision` is "accept" or "refuse".
`blockers` is a list of strings that say what must change. It is empty if you accept.
`limits` is a list of strings: doubts, and what you could not check. They do not affect the \
decision."""


def describe_verdict_format(subjects: Sequence[str], *, is_json: bool) -> str:
    """Return the instructions for a verdict on the roles `subjects`."""
    text = _JSON_FORMAT if is_json else _MARKDOWN_FORMAT
    if len(subjects) > 1 or subjects[0].endswith(f"[{ANY_KEY}]"):
        text += (
            f"\nStart each blocker with the one role that must change: {list_prefixes(subjects)}."
        )
    return text


def convert_to_json_format(verdict_format: str) -> str:
    """Return the instructions `verdict_format` as they are for a verdict in JSON."""
    return verdict_format.replace(_MARKDOWN_FORMAT, _JSON_FORMAT)


def list_prefixes(subjects: Sequence[str], limit: int = 12) -> str:
    """Return the first `limit` prefixes with which a blocker can name its subject."""
    prefixes = ", ".join(f"`{subject}:`" for subject in subjects[:limit])
    return prefixes + (", and so on" if len(subjects) > limit else "")


def render_verdict(verdict: Mapping[str, Any]) -> str:
    """Return the Markdown equivalent of `verdict`, an instance of `VERDICT_SCHEMA`.

    Some servers do not enforce the schema, so a list may also be absent, null or one string.
    """
    text = f"decision: {verdict['decision']}\n"
    for title in ("Blockers", "Limits"):
        entries = verdict.get(title.lower()) or []
        # An indent of four keeps a continuation line from being read as a heading or a decision.
        items = [
            "-   " + textwrap.indent(item.strip(), "    ").lstrip()
            for item in ([entries] if isinstance(entries, str) else entries)
        ]
        text += f"\n## {title}\n\n" + ("\n".join(items) or "none") + "\n"
    return text

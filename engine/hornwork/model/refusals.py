"""The published format of a refusal input: YAML front matter, then the findings verbatim."""

import json
import re
from typing import NamedTuple

_FRONT_MATTER = re.compile(rb"---\nrefusal: (\".*\")\nversion: (\".*\")\nscope: (\[.*\])\n---\n")


class Refusal(NamedTuple):
    """The content of a refusal input."""

    id: str
    # The refused version.
    version: str
    scope: list[str]
    findings: bytes


def render_refusal(refusal: Refusal) -> bytes:
    """Return the bytes of `refusal`. They are hashed into pins, so the format must not change."""
    fields = {"refusal": refusal.id, "version": refusal.version, "scope": refusal.scope}
    lines = [f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in fields.items()]
    return f"---\n{''.join(lines)}---\n".encode() + refusal.findings


def parse_refusal(document: bytes) -> Refusal | None:
    """Invert `render_refusal`. Return None for any other document."""
    if not (match := _FRONT_MATTER.match(document)):
        return None
    try:
        refusal_id, version, scope = map(json.loads, match.groups())
    except ValueError:
        return None
    return Refusal(refusal_id, version, scope, document[match.end() :])

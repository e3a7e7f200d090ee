"""Placeholders such as `{run}` and `{param:name}`. Substitution is a single pass."""

import re
from collections.abc import Mapping

_PLACEHOLDER = re.compile(r"\{(param:[^{}]*|run|run-id|artifact|workspace|key)\}")


def find_placeholders(text: str) -> list[str]:
    """Return the name of each placeholder in `text`, without its braces."""
    return _PLACEHOLDER.findall(text)


def substitute_placeholders(
    text: str, parameters: Mapping[str, str], values: Mapping[str, str] = {}
) -> str:
    """Replace `{param:name}` from `parameters` and the rest from `values`; keep unknown ones."""

    def get_replacement(match: re.Match[str]) -> str:
        if match[1].startswith("param:"):
            return parameters.get(match[1].removeprefix("param:"), match[0])
        return values.get(match[1], match[0])

    return _PLACEHOLDER.sub(get_replacement, text)

"""Selects the `fields` of an input from a structured document."""

from collections.abc import Sequence
from typing import Any

from hornwork.errors import InputError
from hornwork.loader.members import has_fields, parse_member


def select_fields(path: str, data: bytes, names: Sequence[str]) -> dict[str, Any] | None:
    """Return the fields `names` that `data` has, or None if it is not a mapping of fields.

    The suffix of `path` gives the format. An output without one is identified by its content.
    """
    suffixes = [""] if has_fields(path) else [".json", ".md", ".yaml"]
    for suffix in suffixes:
        try:
            fields = parse_member(path + suffix, data).fields
        except InputError:
            continue
        if isinstance(fields, dict) and (fields or suffix != ".md"):
            return {name: fields[name] for name in names if name in fields}
    return None

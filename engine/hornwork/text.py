"""Text and hashing functions that every layer shares."""

import hashlib
import json
import os
import re
from collections.abc import Iterable

# Controls, line separators, direction overrides, and bytes that were not text.
_UNPRINTABLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_SECRET_NAME_PARTS = ("KEY", "TOKEN", "SECRET", "PASSWORD")
_MIN_SECRET_LENGTH = 8

_CANONICAL_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def compute_sha256(data: bytes) -> str:
    """Return the SHA-256 of `data` in hexadecimal."""
    return hashlib.sha256(data).hexdigest()


def encode_canonical_json(value: object) -> bytes:
    """Return `value` as compact UTF-8 JSON with sorted keys, so equal values hash equally."""
    return _CANONICAL_ENCODER.encode(value).encode("utf-8", "backslashreplace")


def decode_utf8(data: bytes) -> str:
    """Decode `data` as UTF-8, dropping a byte-order mark."""
    return data.decode("utf-8-sig")


def escape_control_characters(text: str) -> str:
    """Escape each character that a terminal would interpret, except newlines and tabs."""
    if text.isprintable():
        return text
    return re.sub(_UNPRINTABLE, lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def mask_secrets(text: str) -> str:
    """Replace the value of each environment variable that is named like a secret with its name."""
    secrets = (
        [
            (value, name)
            for name, value in os.environ.items()
            if len(value) >= _MIN_SECRET_LENGTH
            and any(p in name.upper() for p in _SECRET_NAME_PARTS)
        ]
        if text
        else []
    )
    # Longest first, since one secret may contain another.
    for value, name in sorted(secrets, key=lambda secret: -len(secret[0])):
        for form in (value, repr(value)[1:-1], json.dumps(value)[1:-1]):
            text = text.replace(form, f"[masked {name}]")
    return text


def truncate_line(text: str, length: int = 160) -> str:
    """Return `text` on one line, truncated between words to at most `length` characters."""
    line = " ".join(text[: 4 * length].split())
    if len(line) <= length:
        return line
    # A last word longer than half of `length`, such as a digest or a path, is cut instead.
    end = line.rfind(" ", length // 2, length - 2)
    return line[: end if end > 0 else length - 3] + "..."


def format_suggestion(name: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests the closest of `known`, or lists them if none is close."""
    import difflib

    names = list(known)
    if near := difflib.get_close_matches(name[:200], names, n=3):
        return f"Did you mean {' or '.join(near)}?"
    if not names:
        return "There are none."
    return f"Choose from {', '.join(names[:12])}{', ...' if len(names) > 12 else ''}."


def format_count(number: int, noun: str) -> str:
    """Return `number` followed by `noun`, in the plural unless `number` is 1."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def format_names(names: list[str], limit: int = 5) -> str:
    """Join the first `limit` of `names` with commas, and count the rest."""
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest

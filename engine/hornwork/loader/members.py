"""Parses the parts of a member that the engine reads: its fields, and a roster's items."""

import json
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from hornwork.errors import InputError
from hornwork.loader.yaml_nodes import decode_document, is_null, make_error, parse_yaml, to_python
from hornwork.model import limits
from hornwork.model.identifiers import KEY, format_instance
from hornwork.model.plan import Role
from hornwork.text import truncate_line

# An item with this field has its value as its record, so any column name can be used.
ITEM_RECORD = "$record"
# The roster field that names the item field from which the keys were derived.
KEY_FIELD = "$key"
_MARKDOWN, _YAML, _JSON = (".md", ".markdown"), (".yaml", ".yml"), (".json",)
_FRONT_MATTER = re.compile(r"(\s*)---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.S | re.M)
# The first line that is neither blank nor a comment has the form `name: value`, or opens with `{`.
_MAPPING_START = re.compile(
    r"(?:[ \t]*(?:#[^\n]*)?\n)*+[ \t]*+(?:\Z|\{|[\w\"'$][^:\n]*:(?:[ \t\xa0]|\n))"
)
_SAFE_KEY = re.compile(
    r'(?![. -]|(?i:con|prn|aux|nul|com[1-9]|lpt[1-9])(?:\.|$))[^/\\:*?"<>|\[\]]+(?<![. ])'
)
_MAX_REPORTED_ERRORS = 20


class MemberDocument(NamedTuple):
    """A parsed Markdown, YAML or JSON member."""

    # The front matter, which is a mapping; or the whole YAML or JSON value, of any type.
    fields: Any
    # The Markdown after the front matter, with line endings normalized.
    body: str


class RosterItem(NamedTuple):
    """One item of a roster. `record` is what an `item` input hands over."""

    include: bool
    record: dict[str, Any]


class Roster(NamedTuple):
    """A parsed roster: its items by key, in document order."""

    items: dict[str, RosterItem]
    open: bool
    key_field: str = ""


def has_fields(path: str) -> bool:
    """Return whether the suffix of `path` is that of Markdown, YAML or JSON."""
    return path.lower().endswith(_MARKDOWN + _YAML + _JSON)


def parse_member(path: str, data: bytes, *, as_typed: bool = False) -> MemberDocument:
    """Parse `data` in the format given by the suffix of `path`. Raise `InputError` if malformed.

    With `as_typed`, a number whose spelling would change, such as `1.10`, stays text.
    """
    text = decode_document(data, path).replace("\r\n", "\n").replace("\r", "\n")
    if path.lower().endswith(_JSON):
        return MemberDocument(parse_json(text, path, as_typed=as_typed), "")
    body = ""
    if not path.lower().endswith(_YAML):
        match = _FRONT_MATTER.match(text)
        # Text between two thematic breaks is no front matter.
        if match is None or not _MAPPING_START.match(match[2]):
            return MemberDocument({}, text)
        # Pad with blank lines, so that diagnostics have the line numbers of the file.
        text, body = "\n" * (match[1].count("\n") + 1) + match[2], text[match.end() :]
    root = parse_yaml(text, path)
    is_empty = root == "" and is_null(root)
    return MemberDocument({} if is_empty else to_python(root, path, as_typed=as_typed), body)


def parse_json(text: str, path: str, *, first_line: int = 1, as_typed: bool = False) -> Any:
    """Parse strict JSON: no repeated key and no non-finite number. Raise `DefectsError`."""

    def build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        result = dict(pairs)
        if len(result) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise ValueError(f"the key {key} is repeated")
        return result

    def parse_number(literal: str) -> float | str:
        number = float(literal)
        if as_typed:
            return number if str(number) == literal else literal
        if not math.isfinite(number):
            raise ValueError(f"{truncate_line(literal, 40)} is not a finite number")
        return number

    try:
        return json.loads(
            text,
            object_pairs_hook=build_object,
            parse_float=parse_number,
            parse_constant=parse_number,
        )
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        reason = str(error)
        if isinstance(error, json.JSONDecodeError):
            reason = f"{error.msg} (column {error.colno})"
        raise make_error(path, line, f"this is not valid JSON: {reason}.") from None


def get_field_text(fields: Any, name: str) -> str | None:
    """Return the scalar field `name` as text, or None. Parse `fields` with `as_typed`."""
    value = fields.get(name) if isinstance(fields, dict) else None
    if type(value) is str:
        return value
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, str | int | float) else None


def is_safe_key(key: str) -> bool:
    """Return whether `key` is valid in a file name on every platform, and in a job name."""
    return (
        key.isprintable()
        and _SAFE_KEY.fullmatch(key) is not None
        and len(key.encode()) <= limits.MAX_NAME_BYTES
    )


def parse_roster(role: Role, data: bytes) -> Roster:
    """Parse the member of the roster `role`. Raise `InputError` naming each invalid item.

    The result is cached, and must not be modified.
    """
    return _parse_roster(role.path, bytes(data))


# One version is parsed to check it, to install it and to list its keys.
@lru_cache(maxsize=1)
def _parse_roster(path: str, data: bytes) -> Roster:
    fields = parse_member(path, data, as_typed=True).fields
    if not isinstance(fields, dict) or not isinstance(fields.get("items"), list):
        raise InputError("a roster needs `items`, a list of records that each have a `key`.")
    if len(fields["items"]) > limits.MAX_KEYS:
        raise InputError(f"the roster is over the limit of {limits.MAX_KEYS:,} items.")
    errors = []
    if not isinstance(fields.get("open", False), bool):
        errors.append(f"`open` must be true or false, not {fields['open']!r}.")
    items: dict[str, RosterItem] = {}
    keys_by_casefold: dict[str, str] = {}
    for number, record in enumerate(fields["items"], 1):
        if not (key := get_field_text(record, "key")):
            errors.append(f"item {number} has no `key`.")
            continue
        first, include = (
            keys_by_casefold.setdefault(normalize_case(key), key),
            record.pop("include", True),
        )
        if key in items:
            errors.append(f"the key {key!r} is repeated.")
        elif first != key:
            errors.append(f"the keys {first!r} and {key!r} differ only in case.")
        if not is_safe_key(key):
            errors.append(f"the key {truncate_line(repr(key), 120)} is not safe as a file name.")
        if not isinstance(include, bool):
            errors.append(f"`include` of item {key!r} must be true or false, not {include!r}.")
        nested = record.get(ITEM_RECORD)
        items[key] = RosterItem(bool(include), nested if isinstance(nested, dict) else record)
    if errors:
        raise InputError(" ".join(errors[:_MAX_REPORTED_ERRORS]))
    return Roster(items, fields.get("open", False), get_field_text(fields, KEY_FIELD) or "")


def find_installation_errors(role: Role, data: bytes, roles: Mapping[str, Role]) -> list[str]:
    """Return the reasons why `data` cannot be the member of `role`."""
    errors = []
    fields: Any = {}
    try:
        fields = parse_member(role.path, data, as_typed=True).fields if role.choices else {}
    except InputError as error:
        errors.append(str(error))
    for name, choices in role.choices.items():
        if (value := get_field_text(fields, name)) is None or value not in choices:
            actual = "is missing" if value is None else f"is {truncate_line(repr(value), 80)}"
            errors.append(f"the field {name} {actual}; it must be one of {', '.join(choices)}.")
    if role.roster:
        try:
            errors += _find_key_collisions(role, parse_roster(role, data), roles)
        except InputError as error:
            errors.append(str(error))
    return errors


def _find_key_collisions(role: Role, roster: Roster, roles: Mapping[str, Role]) -> list[str]:
    paths = {other.name: other.path for other in roles.values() if not other.each}
    # Two paths can collide only if the prefix of one starts that of the other.
    prefixes = {name: _get_fixed_prefix(roles[name].path) for name in (*paths, *role.templates)}
    for template in role.templates:
        path, prefix = roles[template].path, prefixes[template]
        others = (other for name, other in prefixes.items() if name != template)
        if not any(prefix.startswith(other) or other.startswith(prefix) for other in others):
            continue
        paths |= {format_instance(template, key): path.replace(KEY, key) for key in roster.items}
    collisions = islice(find_path_collisions(paths), _MAX_REPORTED_ERRORS)
    return [f"the path of {name} collides with that of {other}." for name, other in collisions]


def _get_fixed_prefix(path: str) -> str:
    """Return the components of `path` that precede any key, each with a final slash."""
    return "".join(normalize_case(f"{path}/".partition(KEY)[0]).rpartition("/")[:2])


def find_path_collisions(paths: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield the pairs of roles whose paths conflict on a case-insensitive file system."""
    owners: dict[str, str] = {}
    for name, path in paths.items():
        if (other := owners.setdefault(normalize_case(path), name)) != name:
            yield name, other
    for name, path in paths.items():
        directory = normalize_case(path)
        while directory := directory.rpartition("/")[0]:
            if directory in owners:
                yield name, owners[directory]


def normalize_case(name: str) -> str:
    """Return `name` as a case-insensitive, Unicode-normalizing file system compares it."""
    return unicodedata.normalize("NFC", name).casefold()

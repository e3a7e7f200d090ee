"""Formats and parses the identifiers of instances, attempts, judgments, relations and addresses.

| identifier | form |
|---|---|
| instance of a template | `review[a]` |
| attempt | `review[a]@2` |
| judgment of a code attempt | `check@2.1` |
| record that is no attempt | `operator+17` |
| relation | `origin:kind:partner` |
| output or input address | `job:name` |
| file address | `src`, or with filters `src//include=*.py//exclude=tests/` |
"""

import json
import re
from collections.abc import Iterable
from contextlib import suppress

KEY = "{key}"
KEYED = f"[{KEY}]"
# The view of a Python file whose version covers the library modules that it imports.
IMPORTS_VIEW = "imports"
_VIEW_SEPARATOR = "//with "


def split_key(name: str) -> tuple[str, str | None]:
    """Return the template and key of `review[a]`, or `(name, None)` if `name` has no key."""
    template, _, rest = name.partition("[")
    return (template, rest[:-1]) if rest[-1:] == "]" else (name, None)


def get_template(name: str) -> str:
    """Return `name` without its key."""
    return name.partition("[")[0] if name[-1:] == "]" else name


def get_key(name: str) -> str | None:
    """Return the key of an instance, or None for any other name."""
    return split_key(name)[1]


def format_instance(template: str, key: str) -> str:
    """Return the name of the instance of `template` for `key`."""
    return f"{template}[{key}]"


def strip_key_placeholders(name: str) -> str:
    """Return a name or relation as the plan declares it, without `[{key}]`."""
    return name.replace(KEYED, "")


def format_attempt_id(job: str, number: int) -> str:
    """Return the id of attempt `number` of `job`, counted from 1."""
    return f"{job}@{number}"


def is_attempt_id(name: str) -> bool:
    """Return whether `name` has an attempt number. An `@` inside a key is part of the key."""
    return "@" in name.rpartition("]")[2]


def get_attempt_job(name: str) -> str:
    """Return the job of an attempt id, or `name` itself if it has no attempt number."""
    return name.rpartition("@")[0] if is_attempt_id(name) else name


def format_record_id(prefix: str, sequence_number: int) -> str:
    """Return the id of a record that is no attempt, such as `waiver+17`."""
    return f"{prefix}+{sequence_number}"


def format_judgment_id(attempt: str, index: int) -> str:
    """Return the id of judgment `index` of `attempt`, counted from 1."""
    return f"{attempt}.{index}"


def split_judgment_id(judgment_id: str) -> tuple[str, int]:
    """Return the record id and 1-based index of a judgment. The operator's id has no index."""
    record_id, _, index = judgment_id.rpartition(".")
    if index.isascii() and index.isdigit() and len(index) < 10:
        return record_id, int(index)
    return judgment_id, 1


def format_address(owner: str, name: str) -> str:
    """Return the address of output or input `name` of the job `owner`."""
    return f"{owner}:{name}"


def split_address(address: str) -> tuple[str, str]:
    """Return the owner and the name of `job:name`."""
    owner, _, name = address.rpartition(":")
    return owner, name


def get_relation_ends(relation: str) -> list[str]:
    """Return the origin and partner roles of `origin:kind:partner`."""
    return relation.split(":")[::2]


def format_file_address(path: str, include: Iterable[str], exclude: Iterable[str]) -> str:
    """Return the address of a file input, which holds a directory's filters after its `path`."""
    filters = [f"//include={pattern}" for pattern in include]
    return "".join([path, *filters, *(f"//exclude={pattern}" for pattern in exclude)])


def split_file_address(address: str) -> tuple[str, list[str], list[str]]:
    """Return the path, the `include` patterns and the `exclude` patterns of a file address."""
    if "//" not in address:
        return address, [], []
    address = split_file_view(address)[0]
    path, *parts = re.split("//(include|exclude)=", address)
    patterns: dict[str, list[str]] = {"include": [], "exclude": []}
    for name, pattern in zip(parts[::2], parts[1::2], strict=True):
        patterns[name].append(pattern)
    return path, patterns["include"], patterns["exclude"]


def format_file_view(path: str, view: str) -> str:
    """Return the address of a `view` of a file: `IMPORTS_VIEW`, or a JSON array of fields."""
    return f"{path}{_VIEW_SEPARATOR}{view}"


def split_file_view(address: str) -> tuple[str, str]:
    """Return the path and the view of a file address. The view is empty for a whole file."""
    path, _, view = address.partition(_VIEW_SEPARATOR)
    return path, view


def format_projection(source: str, fields: Iterable[str]) -> str:
    """Return the address of `fields` of the role, output or fold at the address `source`."""
    return f"{json.dumps(list(fields))} of {source}"


def split_projection(address: str) -> tuple[str, list[str]]:
    """Invert `format_projection`. The list is empty for any other address."""
    if match := address.startswith('["') and re.fullmatch(r'(\[".*"\]) of (.+)', address):
        with suppress(ValueError):
            return match[2], [str(name) for name in json.loads(match[1])]
    return address, []


def describe_address(address: str) -> str:
    """Return `address` as a message shows it: the path or name, then what is selected of it."""
    name, fields = split_projection(address)
    path, include, exclude = split_file_address(name)
    if (view := split_file_view(name)[1]) == IMPORTS_VIEW:
        return f"{path} (with its imports)"
    if view:
        fields = split_projection(f"{view} of {path}")[1]
    selections = {"fields": fields, "include": include, "exclude": exclude}
    details = "; ".join(f"{key} {', '.join(names)}" for key, names in selections.items() if names)
    return f"{path} ({details})" if details else address

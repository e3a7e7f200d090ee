"""`list_items` makes a roster from a table or a glob; `read_item_file` reads one key's file."""

from __future__ import annotations

import json
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from hornwork.errors import DefectsError, Diagnostic, InputError
from hornwork.handlers.metadata import declare_handler
from hornwork.handlers.tables import TABLE_SUFFIXES, Row, parse_table
from hornwork.loader.members import (
    ITEM_RECORD,
    KEY_FIELD,
    get_field_text,
    is_safe_key,
    normalize_case,
)
from hornwork.model import limits
from hornwork.model.enums import InputKind
from hornwork.text import compute_sha256, encode_canonical_json, truncate_line

if TYPE_CHECKING:
    from hornwork import CodeAttempt, CodeJob, Plan

Item = dict[str, Any]
_HASH_LENGTH = 12
_MAX_SLUG_BYTES = 60


def _validate_source_jobs(jobs: list[CodeJob], plan: Plan) -> Iterator[tuple[CodeJob, str]]:
    for job in jobs:
        source = job.inputs.get("source")
        if source is None or source.kind != InputKind.FILE or not job.outputs:
            yield job, f"{job.handler} needs the file input `source`, and an output."


def _validate_roster_jobs(
    jobs: list[CodeJob], plan: Plan
) -> Iterator[tuple[CodeJob, str | Diagnostic]]:
    """Parse each table now, so that a malformed one is reported before the run starts."""
    yield from _validate_source_jobs(jobs, plan)
    for job in jobs:
        role, source = plan.roles.get(job.role or ""), job.inputs.get("source")
        if role and not role.path.lower().endswith(".json"):
            yield job, f"`items` writes JSON, so end the path of role {role.name} in .json."
        path = os.path.join(plan.library, source.target) if source else ""
        if "glob" in job.parameters or not os.path.isfile(path):
            continue
        try:
            with open(path, "rb") as file:
                _list_rows(path, file.read(limits.MAX_DOCUMENT_BYTES + 1), job.parameters)
        except DefectsError as error:
            yield from ((job, diagnostic) for diagnostic in error.defects)
        except OSError as error:
            yield job, f"{path} cannot be read: {error.strerror}."


@declare_handler(safe_to_try=True, validate_jobs=_validate_roster_jobs)
def list_items(attempt: CodeAttempt) -> dict[str, bytes]:
    """Write a roster with one item for each row of the input `source`.

    The parameter `key` names the key column, and `columns` is a JSON array of other columns that
    must exist. With the parameter `glob`, there is one item for each file of `source` instead.
    """
    parameters, target = attempt.job_parameters, attempt.inputs["source"].target
    if "glob" in parameters:
        items, key_field = _list_files(attempt.read_tree("source"), parameters["glob"]), "path"
    else:
        items = _list_rows(target, attempt.read("source") or b"", parameters)
        key_field = parameters.get("key", "")
    lines = ",\n".join(map(json.JSONEncoder(ensure_ascii=False).encode, items))
    header = f'"{KEY_FIELD}": {json.dumps(key_field)}, ' if key_field else ""
    text = f'{{{header}"items": [\n{lines}\n]}}\n'
    return {attempt.outputs[0]: text.encode("utf-8", "backslashreplace")}


@declare_handler(safe_to_try=True, validate_jobs=_validate_source_jobs)
def read_item_file(attempt: CodeAttempt) -> dict[str, bytes]:
    """Return the file of the directory `source` that the field `path` of `item` names."""
    path, files = json.loads(attempt.read("item") or b"{}").get("path"), attempt.read_tree("source")
    if path not in files:
        raise InputError(f"{attempt.inputs['source'].target} has no file {path}.")
    return {attempt.outputs[0]: files[path]}


def _list_rows(path: str, data: bytes, parameters: Mapping[str, str]) -> list[Item]:
    if not path.lower().endswith(TABLE_SUFFIXES):
        message = f"a dataset must end in {', '.join(TABLE_SUFFIXES)}. Export it as CSV."
        raise DefectsError([Diagnostic(path, 1, message)])
    key_column = parameters.get("key")
    columns = [*filter(None, [key_column]), *json.loads(parameters.get("columns", "[]"))]
    rows = parse_table(path, data, columns)
    if len(rows) > limits.MAX_KEYS:
        message = f"{len(rows):,} rows are over the limit of {limits.MAX_KEYS:,}. Split the file."
        raise DefectsError([Diagnostic(path, 1, message)])
    keys = _read_column_keys(path, rows, key_column) if key_column else _compute_content_keys(rows)
    items = []
    for key, (_, values) in zip(keys, rows, strict=True):
        item = {"key": key} | values
        has_reserved_column = item["key"] != key or "include" in values or ITEM_RECORD in values
        items.append({"key": key, ITEM_RECORD: item} if has_reserved_column else item)
    return items


def _read_column_keys(path: str, rows: list[Row], column: str) -> list[str]:
    keys, errors = [], []
    first_rows: dict[str, int] = {}
    for number, values in rows:
        text = (get_field_text(values, column) or "").strip()
        keys.append(key := text if is_safe_key(text) else _derive_key(text, text))
        if not text:
            errors.append(Diagnostic(path, number, f"row {number} has no {column}. Give it one."))
        elif (first := first_rows.setdefault(normalize_case(key), number)) != number:
            message = (
                f"rows {first} and {number} have the same {column}, {truncate_line(text, 80)!r}, "
                "ignoring case. Make it unique, or remove `key`."
            )
            errors.append(Diagnostic(path, number, message))
    if errors:
        raise DefectsError(errors)
    return keys


def _compute_content_keys(rows: list[Row]) -> list[str]:
    """Hash each row. Identical rows are interchangeable, so numbering them is order-independent."""
    keys, counts = [], Counter[str]()
    for row in rows:
        key = compute_sha256(encode_canonical_json(row.values))[:_HASH_LENGTH]
        counts[key] += 1
        keys.append(key if counts[key] == 1 else f"{key}-{counts[key]}")
    return keys


def _list_files(files: Mapping[str, bytes], pattern: str) -> list[Item]:
    """Key each file by its path with `.` for `/`, less the suffix if `pattern` fixes that."""
    suffix = os.path.splitext(pattern)[1]
    items: dict[str, Item] = {}
    used_keys = set()
    # On a collision, the file that is least deeply nested keeps the plain key.
    for path in sorted(files, key=lambda path: (path.count("/"), path)):
        key = path.removesuffix(suffix).replace("/", ".")
        if not is_safe_key(key) or normalize_case(key) in used_keys:
            key = _derive_key(key, path)
        used_keys.add(normalize_case(key))
        content = files[path]
        items[path] = {"key": key, "path": path, "sha256": compute_sha256(content)}
        # A blank file is not worth a model call.
        items[path] |= {} if content.strip() else {"include": False}
    return [items[path] for path in sorted(items)]


def _derive_key(text: str, identity: str) -> str:
    """Return a key that is safe as a file name: a slug of `text`, and a hash of `identity`."""
    slug = re.sub(r"\W+", "_", unicodedata.normalize("NFC", text))
    slug = slug.encode()[-_MAX_SLUG_BYTES:].decode(errors="ignore") or "_"
    return f"{slug}-{compute_sha256(identity.encode(errors='backslashreplace'))[:_HASH_LENGTH]}"

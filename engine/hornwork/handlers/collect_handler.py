"""`collect`: writes the members of a template as a table, one row per key."""

from __future__ import annotations

import csv
import difflib
import io
import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from hornwork.errors import InputError
from hornwork.handlers.metadata import declare_handler
from hornwork.loader.members import has_fields, parse_member, parse_roster

if TYPE_CHECKING:
    from hornwork import CodeAttempt, CodeJob, Plan

_SUFFIXES = (".csv", ".tsv", ".jsonl")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.A)
# What a spreadsheet evaluates, also after a separator that another locale splits at.
_FORMULA_START = re.compile(r"^(?=[\t\r\n]|\s*[-=+@\uff1d\uff0b\uff0d\uff20])")
_FORMULA_AFTER_SEPARATOR = re.compile(r"(?<=[;\t])(?=[-=+@])")


def _validate_jobs(jobs: list[CodeJob], plan: Plan) -> Iterator[tuple[CodeJob, str]]:
    for job in jobs:
        role, members, roster = (
            plan.roles.get(job.role or ""),
            job.inputs.get("members"),
            job.inputs.get("roster"),
        )
        if role is None or not role.path.lower().endswith(_SUFFIXES):
            yield job, f"it must fill a single role whose path ends in {', '.join(_SUFFIXES)}."
        if not (members and members.origin == "fold" and roster and roster.origin == "role"):
            yield job, "it needs the inputs `members`, a fold, and `roster`, that fold's roster."


@declare_handler(safe_to_try=True, validate_jobs=_validate_jobs)
def collect(attempt: CodeAttempt) -> dict[str, bytes]:
    """Write one row for each succeeded key of the fold `members`, in the order of `roster`.

    A row has the key and the member's fields. The parameter `columns`, a JSON array, selects and
    orders the columns; one that the member lacks is taken from the key's item.
    """
    roster = parse_roster(attempt.role(attempt.inputs["roster"].target), _read(attempt, "roster"))
    template = attempt.role(attempt.inputs["members"].target)
    selected = json.loads(attempt.job_parameters.get("columns", "[]"))
    rows = []
    field_names: set[str] = set()
    for key, item in roster.items.items():
        if (data := attempt.read(f"members[{key}]")) is not None:
            fields = _parse_fields(template.path, data)
            row = {"key": item.record.get(roster.key_field, key)}
            if fields.get("key", row["key"]) != row["key"]:
                fields[f"{template.name}.key"] = fields.pop("key")
            row |= fields
            field_names.update(row, item.record)
            rows.append({name: row.get(name, item.record.get(name)) for name in selected} or row)
    _check_columns(selected, field_names)
    path = attempt.role(attempt.fills or "").path.lower()
    if path.endswith(".jsonl"):
        text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    else:
        columns = selected or [*dict.fromkeys(["key", *(name for row in rows for name in row)])]
        text = format_csv(columns, rows, "\t" if path.endswith(".tsv") else ",")
    return {attempt.outputs[0]: text.encode("utf-8", "backslashreplace")}


def _check_columns(columns: list[str], field_names: set[str]) -> None:
    """A column that no row has may be an optional field, so only a near miss is an error."""
    unselected = {name.casefold(): name for name in field_names.difference(columns)}
    for column in (column for column in columns if column not in field_names):
        for name in difflib.get_close_matches(column.casefold(), unselected, n=1, cutoff=0.8):
            hint = f"Did you mean {unselected[name]}? If both are meant, list both in `columns`."
            raise InputError(f"No member or item has the column {column}. {hint}")


def _read(attempt: CodeAttempt, name: str) -> bytes:
    return attempt.read(name) or b""


def _parse_fields(path: str, data: bytes) -> dict[str, Any]:
    """Return a member as columns: its fields, `value` if it is no mapping, and `text`."""
    if not has_fields(path):
        return {"text": data.decode("utf-8-sig", "replace").strip()}
    fields, body = parse_member(path, data)
    columns = fields if isinstance(fields, dict) else {"value": fields}
    if body.strip():
        columns["body" if "text" in columns else "text"] = body.strip()
    return columns


def format_csv(columns: list[str], rows: list[dict[str, Any]], delimiter: str) -> str:
    """Format `rows` under the header `columns`, with no cell that a spreadsheet would evaluate."""
    output = io.StringIO()
    writer = csv.writer(output, delimiter=delimiter)
    writer.writerow(map(_format_cell, columns))
    writer.writerows([_format_cell(row.get(name)) for name in columns] for row in rows)
    return output.getvalue()


def _format_cell(value: Any) -> str:
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if _NUMBER.fullmatch(text):
        return text
    return _FORMULA_AFTER_SEPARATOR.sub("'", _FORMULA_START.sub("'", text))

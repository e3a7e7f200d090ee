"""The artifact's members as the page shows them, each with the attempt that produced it."""

import csv
import io
import json
import os
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from hornwork.model.identifiers import get_key
from hornwork.model.records import Record
from hornwork.views.diff import decode_text
from hornwork.views.html.history import RunHistory
from hornwork.views.html.limits import PageLimits, Selection, TruncatedList
from hornwork.views.log import measure_duration
from hornwork.views.reader import RunReader

_MARKDOWN_SUFFIXES = (".md", ".markdown")
_TABLE_DIALECTS = {".csv": "excel", ".tsv": "excel-tab"}
_MAX_TABLE_ROWS, _MAX_TABLE_LENGTH = 200, 200_000
# Documents are cut to this length once a page's total is used up.
_MIN_DOCUMENT_LENGTH = 2000


class TextExcerpt(NamedTuple):
    """The start of a text. `name` is the argument of `show` that gives all of it."""

    title: str
    text: str = ""
    omitted: int = 0
    name: str = ""
    is_markdown: bool = False
    # For a CSV or TSV file, its first rows.
    table: TruncatedList[list[str]] | None = None
    # Why there is no text.
    remark: str = ""


class AttemptSummary(NamedTuple):
    """Which attempt produced a version, with which model, in what time and at what cost."""

    id: str
    model: str | None
    seconds: float | None
    cost_usd: float | None
    remark: str


@dataclass(frozen=True)
class DocumentRow:
    """One member. `status` is a key of `COVERAGE_STATUSES`."""

    role: str
    path: str
    version: str
    status: str
    attempt: AttemptSummary | None
    content: TextExcerpt


def make_excerpt(title: str, text: str, name: str, max_length: int) -> TextExcerpt:
    """Return the first `max_length` characters of `text`."""
    text = text.rstrip()
    return TextExcerpt(title, text[:max_length], max(0, len(text) - max_length), name)


def make_document(title: str, path: str, content: bytes, name: str, max_length: int) -> TextExcerpt:
    """Return an excerpt of a file, formatted according to the suffix of `path`."""
    if (text := decode_text(content)) is None:
        return TextExcerpt(title, remark=f"{len(content):,} bytes that are not text.")
    suffix = os.path.splitext(path)[1].lower()
    if suffix == ".json" and len(text) <= max_length:
        text = _indent_json(text)
    excerpt = make_excerpt(title, text, name, max_length)
    if suffix in _TABLE_DIALECTS:
        return excerpt._replace(table=_parse_table(text, _TABLE_DIALECTS[suffix]))
    return excerpt._replace(is_markdown=suffix in _MARKDOWN_SUFFIXES)


def _parse_table(text: str, dialect: str) -> TruncatedList[list[str]] | None:
    """Return the first rows of `text`, or None if it is malformed or they are too long."""
    try:
        reader = csv.reader(io.StringIO(text, newline=""), dialect, strict=True)
        rows = list(islice(reader, _MAX_TABLE_ROWS))
        total = len(rows) + sum(1 for _ in reader)
    except csv.Error:
        return None
    length = sum(1 + len(cell) for row in rows for cell in row)
    return TruncatedList(rows, total) if length <= _MAX_TABLE_LENGTH else None


def _indent_json(text: str) -> str:
    """Indent one line of JSON, unless that would respell a number or drop a duplicate key."""
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        for separators in ((",", ":"), (", ", ": ")):
            if json.dumps(value, separators=separators, ensure_ascii=False) == text.strip():
                return json.dumps(value, indent=2, ensure_ascii=False)
    return text


def read_output(reader: RunReader, record: Record, output: str, max_length: int) -> TextExcerpt:
    """Return an excerpt of one output of `record`."""
    declaration = reader.declaration.get_revision(record.revision)
    job, version = declaration.find_job(record.job), record.outputs[output]
    is_primary = job is not None and job.outputs[:1] == (output,)
    role = declaration.find_role(job.role) if job and job.role and is_primary else None
    path = role.path if role else output if "." in output else f"{output}.md"
    return make_document(output, path, reader.versions.read(version), version[:12], max_length)


def summarize_attempt(reader: RunReader, record: Record) -> AttemptSummary:
    """Return the provenance of the outputs of `record`."""
    call, origin = record.call, record.worker.get("origin")
    model = record.worker.get("model") or (call.model if call else None)
    if record.supplied:
        return AttemptSummary(record.id, None, None, None, f"supplied by {record.operator}")
    if origin:
        return AttemptSummary(record.id, model, None, None, f"reused from {origin}")
    cost_usd = call.cost_usd if call else None
    return AttemptSummary(record.id, model, measure_duration(reader, record), cost_usd, "")


def build_documents(
    reader: RunReader,
    history: RunHistory,
    statuses: dict[str, str],
    selection: Selection,
    limits: PageLimits,
) -> TruncatedList[DocumentRow]:
    """Return the selected members: those with no key first, and the end of the plan first."""
    members = reader.scheduler.get_artifact_files()
    roles = [role for role in reversed(members) if get_key(role) is None]
    roles += [role for role in members if get_key(role) is not None]
    # A roster or a verdict is not the result that a reader looks for.
    roles.sort(key=lambda role: get_key(role) is None and _is_auxiliary(reader, role))
    remaining_length = limits.total_document_length

    def make_row(role: str) -> DocumentRow:
        nonlocal remaining_length
        version, path = members[role]
        max_length = min(limits.document_length, max(remaining_length, _MIN_DOCUMENT_LENGTH))
        content = make_document(path, path, reader.versions.read(version), version[:12], max_length)
        remaining_length -= len(content.text)
        record = history.find_completion(
            reader.declaration.require_role(role).filler or "", version
        )
        attempt = summarize_attempt(reader, record) if record else None
        return DocumentRow(role, path, version, statuses[role], attempt, content)

    return selection.select_rows(
        roles, lambda role: f"{role} {members[role][1]}", make_row, limits.documents
    )


def _is_auxiliary(reader: RunReader, name: str) -> bool:
    role = reader.declaration.require_role(name)
    return role.roster or any(relation[:2] == (name, "verifies") for relation in role.relations)

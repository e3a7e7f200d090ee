"""Parses a dataset file (CSV, TSV, JSON Lines or JSON) into rows."""

import csv
import io
import itertools
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from hornwork.errors import DefectsError
from hornwork.handlers.total_rows import describe_total_row
from hornwork.loader.members import parse_json
from hornwork.loader.yaml_nodes import decode_document, make_error
from hornwork.text import format_count, truncate_line

TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".json")
_DELIMITERS = ",;\t|"
_MAX_TITLE_LINES = 50


class Row(NamedTuple):
    """One record of a dataset."""

    # The line on which the record starts. In a JSON array, its index from 1.
    number: int
    values: dict[str, Any]


def parse_table(path: str, data: bytes, required_columns: Sequence[str]) -> list[Row]:
    """Parse `data` in the format given by the suffix of `path`. Cells of a CSV or TSV stay text.

    `required_columns` are the columns that the plan reads. They identify the header row, and
    must exist. Raises `DefectsError`.
    """
    text = decode_document(data, path).replace("\r\n", "\n").replace("\r", "\n")
    suffix = os.path.splitext(path)[1].lower()
    if suffix in (".csv", ".tsv"):
        delimiters = "\t" + _DELIMITERS if suffix == ".tsv" else _DELIMITERS
        rows = list(_iter_delimited_rows(path, text, delimiters, required_columns))
        if len(rows) > 1 and (reason := describe_total_row([row.values for row in rows])):
            hint = "Remove it. If it is an item, move it above another row."
            message = f"the last row seems to be a total: {reason}. {hint}"
            raise make_error(path, rows[-1].number, message)
    else:
        rows = list(_iter_json_rows(path, text, is_array=suffix == ".json"))
    if not rows:
        raise make_error(path, 1, "the dataset has no rows.")
    columns = dict.fromkeys(itertools.chain.from_iterable(row.values for row in rows))
    if missing := [name for name in required_columns if name not in columns]:
        names = truncate_line(", ".join(map(repr, columns)), 300)
        message = f"the plan reads the column {missing[0]!r}, but the columns are {names}."
        raise make_error(path, 1, message)
    return rows


def _iter_json_rows(path: str, text: str, *, is_array: bool) -> Iterator[Row]:
    if is_array:
        records = parse_json(text, path)
        if not isinstance(records, list):
            message = "a JSON dataset must be an array of objects. Name JSON Lines files *.jsonl."
            raise make_error(path, 1, message)
        numbered = list(enumerate(records, 1))
    else:
        numbered = [
            (number, parse_json(line, path, first_line=number))
            for number, line in enumerate(text.split("\n"), 1)
            if line.strip()
        ]
    for number, record in numbered:
        if not isinstance(record, dict):
            message = f"row {number} must be a JSON object, not {truncate_line(repr(record), 60)}."
            raise make_error(path, 1 if is_array else number, message)
        yield Row(number, record)


def _iter_cells(path: str, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the first line number and the cells of each row that is not blank."""
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        hint = 'Close each quoted cell, and write a quote inside one as "".'
        raise make_error(path, line, f"invalid CSV: {error}. {hint}") from None


def _normalize_column(name: str) -> str:
    return " ".join(name.split()).casefold()


def _find_header(
    path: str, text: str, delimiters: str, required_columns: Sequence[str]
) -> tuple[str, int]:
    """Return the delimiter and the line number of the header.

    The header is the first row with the most `required_columns`, split into the most cells.
    """
    expected = set(map(_normalize_column, required_columns))
    best_rank, best = (-1, 0, 0), (delimiters[0], 1)
    for delimiter in delimiters:
        try:
            for line, cells in itertools.islice(
                _iter_cells(path, text, delimiter), _MAX_TITLE_LINES
            ):
                rank = len(expected.intersection(map(_normalize_column, cells))), -line, len(cells)
                if rank > best_rank:
                    best_rank, best = rank, (delimiter, line)
        except DefectsError:
            # Quoted cells are invalid under the wrong delimiter.
            continue
    return best


def _reject_title_line(path: str, text: str, header_line: int, delimiters: str) -> None:
    """Raise if a one-cell header is a title: the rows below it form a table of several columns."""
    lines = text.split("\n")
    for delimiter in delimiters:
        try:
            rows = [row for row in _iter_cells(path, text, delimiter) if row[0] > header_line]
        except DefectsError:
            continue
        widths = {len(cells) for _, cells in rows}
        is_table = len(rows) > 1 and min(widths) == max(widths) > 1
        # A delimiter with a space after it is punctuation.
        if is_table and f"{delimiter} " not in lines[rows[0][0] - 1]:
            raise make_error(
                path,
                header_line,
                f"this line has 1 cell, but each row below it has {max(widths)}, separated by "
                f"{delimiter!r}. Remove the title, or name a column with `key`.",
            )


def _iter_delimited_rows(
    path: str, text: str, delimiters: str, required_columns: Sequence[str]
) -> Iterator[Row]:
    delimiter, header_line = _find_header(path, text, delimiters, required_columns)
    rows = (row for row in _iter_cells(path, text, delimiter) if row[0] >= header_line)
    header = next(rows, (1, []))[1]
    if len(header) == 1 and not required_columns:
        _reject_title_line(path, text, header_line, delimiters.replace(delimiter, ""))
    spellings = {_normalize_column(name): name for name in required_columns}
    columns = [spellings.get(_normalize_column(cell), cell.strip()) for cell in header]
    for name, count in Counter(filter(None, columns)).items():
        if count > 1:
            raise make_error(path, header_line, f"{count} columns are named {name!r}. Rename one.")
    if header and not set(required_columns) <= set(columns):
        # `parse_table` reports the missing column.
        yield Row(header_line, dict.fromkeys(filter(None, columns)))
        return
    width = max((index for index, name in enumerate(columns, 1) if name), default=0)
    has_unnamed_column = not all(columns)
    for line, cells in rows:
        if cells == header:
            continue
        if len(cells) == width and not has_unnamed_column:
            yield Row(line, dict(zip(columns, cells, strict=True)))
            continue
        pairs = list(itertools.zip_longest(columns, cells, fillvalue=""))
        if len(cells) < width or any(cell.strip() for name, cell in pairs if not name):
            names = format_count(sum(map(bool, columns)), "column")
            raise make_error(
                path,
                line,
                f"this row has {format_count(len(cells), 'cell')}, but the header on line "
                f"{header_line} names {names}. Name every column, quote cells that contain "
                f"{delimiter!r}, and remove titles and footers.",
            )
        yield Row(line, {name: cell for name, cell in pairs if name})

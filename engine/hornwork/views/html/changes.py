"""The diff of each output against the same output of its job's previous completion."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from hornwork.model.records import Record
from hornwork.views.diff import decode_text, iter_hunks
from hornwork.views.html.history import RunHistory
from hornwork.views.html.limits import PageLimits, Selection, TruncatedList
from hornwork.views.log import list_changed_inputs
from hornwork.views.reader import RunReader


class DiffLine(NamedTuple):
    """One line of a unified diff. If it replaces another, `changed` is the part that differs."""

    marker: str
    prefix: str
    changed: str = ""
    suffix: str = ""


@dataclass(frozen=True)
class OutputDiff:
    """The change of `output` between the attempts `old` and `new`."""

    output: str
    old: str
    new: str
    # The inputs that differ between the two attempts.
    inputs: list[str]
    added: int
    removed: int
    lines: TruncatedList[DiffLine]
    # Why there are no lines.
    remark: str


class DiffBuilder:
    """Builds the diffs of one page, until they have read `limits.diffed_bytes`."""

    def __init__(self, reader: RunReader, limits: PageLimits) -> None:
        self._reader, self._limits = reader, limits
        self._remaining_bytes = limits.diffed_bytes

    def build_diff(self, old: Record, new: Record, output: str) -> OutputDiff:
        """Compare `output` of two completions of one job."""
        lines, remark = self._compare_versions(old.outputs[output], new.outputs[output])
        added, removed = (sum(line[0] == marker for line in lines) for marker in "+-")
        visible_lines = list(_highlight_lines(_truncate_lines(lines, self._limits)))
        inputs = list_changed_inputs(self._reader, new._replace(previous_completion=old.id))
        truncated = TruncatedList(visible_lines, len(lines))
        return OutputDiff(output, old.id, new.id, inputs, added, removed, truncated, remark)

    def _compare_versions(self, *versions: str) -> tuple[list[str], str]:
        store = self._reader.versions
        if (size := sum(map(store.get_size, versions))) > self._remaining_bytes:
            return [], "These versions are too large for this page."
        self._remaining_bytes -= size
        old_text, new_text = (decode_text(store.read(version)) for version in versions)
        if old_text is None or new_text is None:
            return [], "These versions are not both text."
        lines = list(iter_hunks(old_text, new_text))
        return lines, "" if lines else "The same text, in different bytes."


def build_output_diffs(
    reader: RunReader, history: RunHistory, selection: Selection, limits: PageLimits
) -> TruncatedList[OutputDiff]:
    """Return the selected diffs: those of model attempts first, and the newest first."""
    changes = [
        (attempt, output)
        for attempt, outputs in reversed(history.changed_outputs.items())
        for output in outputs
    ]
    changes.sort(key=lambda change: change[0] not in history.model_attempts)
    builder = DiffBuilder(reader, limits)

    def make_row(change: tuple[str, str]) -> OutputDiff:
        record = reader.records.get(change[0])
        completions = history.completions[record.job]
        previous = next(other for other in reversed(completions) if other.seq < record.seq)
        return builder.build_diff(previous, record, change[1])

    return selection.select_rows(changes, ":".join, make_row, limits.diffs)


def _truncate_lines(lines: list[str], limits: PageLimits) -> Iterator[str]:
    remaining_length = 5 * limits.text_length
    for line in lines[: limits.diff_lines]:
        if (remaining_length := remaining_length - len(line)) < 0:
            return
        yield line


def _highlight_lines(lines: Iterator[str]) -> Iterator[DiffLine]:
    for is_change, group in groupby(lines, key=lambda line: line[0] in "+-"):
        block = list(group)
        old, new = ([line[1:] for line in block if line[0] == marker] for marker in "-+")
        if is_change and len(old) == len(new):
            yield from (_highlight_difference("-", *pair) for pair in zip(old, new, strict=True))
            yield from (_highlight_difference("+", *pair) for pair in zip(new, old, strict=True))
        else:
            yield from (DiffLine(line[0], line if line[0] in "@\\" else line[1:]) for line in block)


def _highlight_difference(marker: str, line: str, other: str) -> DiffLine:
    start = _count_common_prefix(line, other)
    end = len(line) - _count_common_prefix(line[start:][::-1], other[start:][::-1])
    if (start, end) == (0, len(line)):
        return DiffLine(marker, line)
    return DiffLine(marker, line[:start], line[start:end], line[end:])


def _count_common_prefix(first: str, second: str) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))

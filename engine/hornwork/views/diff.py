"""Unified diffs of two versions, with a bound on the time spent matching lines."""

import io
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher

from hornwork.model.records import ABSENT
from hornwork.session import Session
from hornwork.text import decode_utf8

DEFAULT_CONTEXT_LINES = 3
# Line comparisons for one diff, which take under a second.
_MAX_COMPARISONS = 3_000_000
_SEARCH_WINDOW_LINES = 400


def diff_versions(session: Session, old_version: str, new_version: str) -> list[str] | None:
    """Return the two header lines and the hunks, without line ends, or [] for equal texts.

    An absent version counts as empty. Returns None if a version is not stored or is not text.
    """
    old, new = (read_stored_text(session, version) for version in (old_version, new_version))
    if old is None or new is None:
        return None
    changes = list(iter_hunks(old, new))
    return [f"--- {old_version[:12]}", f"+++ {new_version[:12]}", *changes] if changes else []


def read_stored_text(session: Session, version: str) -> str | None:
    """Return the text of `version`, or None if it is not stored or is not text."""
    if version == ABSENT:
        return ""
    is_stored = version in session.pending_versions or session.versions.has_version(version)
    return decode_text(session.read_version(version)) if is_stored else None


def decode_text(content: bytes) -> str | None:
    """Return `content` as text, or None if it is not UTF-8 or contains NUL."""
    try:
        text = decode_utf8(content)
    except UnicodeError:
        return None
    return None if "\0" in text else text


def iter_hunks(old_text: str, new_text: str, context: int = DEFAULT_CONTEXT_LINES) -> Iterator[str]:
    """Yield the lines of a unified diff, without its header and without line ends."""
    texts = [old_text, new_text]
    # Show carriage returns only if the line endings are mixed.
    if all(text.count("\n") == text.count("\r\n") for text in texts):
        texts = [text.replace("\r\n", "\n") for text in texts]
    old, new = (io.StringIO(text, newline="\n").readlines() for text in texts)
    for group in _BoundedSequenceMatcher(old, new).get_grouped_opcodes(context):
        first, last = group[0], group[-1]
        yield f"@@ -{_format_range(first[1], last[2])} +{_format_range(first[3], last[4])} @@"
        for tag, old_start, old_end, new_start, new_end in group:
            yield from _prefix_lines(" " if tag == "equal" else "-", old[old_start:old_end])
            if tag != "equal":
                yield from _prefix_lines("+", new[new_start:new_end])


def _format_range(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


def _prefix_lines(marker: str, lines: Sequence[str]) -> Iterator[str]:
    for line in lines:
        yield marker + line.removesuffix("\n")
        if not line.endswith("\n"):
            yield "\\ No newline at end of file"


class _BoundedSequenceMatcher(SequenceMatcher[str]):
    """Bounds difflib's cubic search. Past `_MAX_COMPARISONS` the diff is valid but not minimal."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__(None, old, new)
        self._old, self._new = old, new
        self._line_indexes: dict[str, list[int]] = vars(self)["b2j"]
        self._remaining_comparisons = _MAX_COMPARISONS

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        """Return a matching block, preferring one that is cheap to find over the longest."""
        ahi = len(self._old) if ahi is None else ahi
        bhi = len(self._new) if bhi is None else bhi
        if (edge_match := self._match_prefix_or_suffix(alo, ahi, blo, bhi)).size:
            return edge_match
        if ahi - alo > _SEARCH_WINDOW_LINES:
            # A match near the middle halves the remaining range.
            start = (alo + ahi - _SEARCH_WINDOW_LINES) // 2
            if (match := self._search(start, start + _SEARCH_WINDOW_LINES, blo, bhi)).size:
                return match
        return self._search(alo, ahi, blo, bhi)

    def _match_prefix_or_suffix(self, alo: int, ahi: int, blo: int, bhi: int) -> Match:
        old, new, max_size, size = self._old, self._new, min(ahi - alo, bhi - blo), 0
        while size < max_size and old[alo + size] == new[blo + size]:
            size += 1
        if size:
            return Match(alo, blo, size)
        while size < max_size and old[ahi - size - 1] == new[bhi - size - 1]:
            size += 1
        return Match(ahi - size, bhi - size, size)

    def _search(self, alo: int, ahi: int, blo: int, bhi: int) -> Match:
        if self._remaining_comparisons > 0:
            self._remaining_comparisons -= sum(
                1 + len(self._line_indexes.get(line, ())) for line in self._old[alo:ahi]
            )
        if self._remaining_comparisons <= 0:
            return Match(alo, blo, 0)
        return super().find_longest_match(alo, ahi, blo, bhi)

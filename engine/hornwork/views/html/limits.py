"""Limits on how much of a run one page holds, and the selection of rows within them."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

_Source = TypeVar("_Source")
_Row = TypeVar("_Row")


class PageLimits(NamedTuple):
    """The maximum number of rows in each section, and the maximum size of texts and diffs."""

    jobs: int = 500
    events_per_job: int = 30
    timeline_attempts: int = 4000
    coverage_rows: int = 1200
    documents: int = 500
    review_entries: int = 200
    review_inputs: int = 40
    findings: int = 200
    diffs: int = 100
    diff_lines: int = 300
    diffed_bytes: int = 4_000_000
    text_length: int = 8000
    document_length: int = 100_000
    # The characters that the documents of one page may have in all.
    total_document_length: int = 2_000_000


DEFAULT_LIMITS = PageLimits()
NO_LIMITS = PageLimits._make(sys.maxsize for _ in PageLimits._fields)
# For the live page, the row limits are page sizes.
LIVE_LIMITS = PageLimits(
    jobs=50,
    timeline_attempts=1500,
    coverage_rows=50,
    documents=20,
    review_entries=50,
    findings=20,
    diffs=20,
)


@dataclass(frozen=True)
class TruncatedList(Generic[_Row]):
    """At most `limit` of `total` rows, from the index `offset`."""

    items: list[_Row]
    total: int
    offset: int = 0
    limit: int = 0

    @property
    def omitted(self) -> int:
        """The number of rows that are not in `items`."""
        return self.total - len(self.items)


class Selection(NamedTuple):
    """The rows that a request asks for: by search text, by job state and by offset."""

    text: str = ""
    state: str = ""
    offset: int = 0

    @property
    def is_filtered(self) -> bool:
        """Whether the selection can exclude rows."""
        return bool(self.text.strip() or self.state)

    def select_rows(
        self,
        sources: Sequence[_Source],
        get_search_text: Callable[[_Source], str],
        make_row: Callable[[_Source], _Row],
        limit: int,
    ) -> TruncatedList[_Row]:
        """Build the rows of one page of the matching `sources`. Past the end, give the last."""
        if text := self.text.strip().casefold():
            sources = [source for source in sources if text in get_search_text(source).casefold()]
        offset = max(0, min(self.offset, (len(sources) - 1) // limit * limit))
        rows = [make_row(source) for source in sources[offset : offset + limit]]
        return TruncatedList(rows, len(sources), offset, limit)

"""Incremental scans: a tabled predicate is evaluated for every key of a domain, and afterwards
only for the keys whose goals were invalidated."""

from __future__ import annotations

import heapq
import zlib
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from hornwork.datalog.goals import SCAN_MODES, SEPARATOR

if TYPE_CHECKING:
    from hornwork.datalog.syntax import Rows


class Domain:
    """The ordered keys that a scan ranges over: the first column of `rows`."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.keys: list[str] = [row[0] for row in rows]  # type: ignore[misc]
        self.fingerprint = (len(rows), zlib.crc32(SEPARATOR.join(self.keys).encode()))

    @cached_property
    def positions(self) -> dict[str, int]:
        """The index of each key."""
        return dict(zip(self.keys, range(len(self.keys)), strict=True))


class IncrementalScan:
    """The progress of one scan.

    Invariant: each key before `cursor` either has no rows or is in `results`, where None marks
    a key that must be evaluated again.
    """

    def __init__(
        self,
        fingerprint: tuple[int, int] | None = None,
        cursor: int = 0,
        results: dict[str, Rows | None] | None = None,
    ) -> None:
        self._fingerprint, self._cursor, self._results = fingerprint, cursor, results or {}
        # The positions of the keys in `_results`, except those in `_unindexed_keys`.
        self._heap: list[int] = []
        self._unindexed_keys = list(self._results)

    def serialize(self) -> object:
        """Return the constructor's arguments."""
        return self._fingerprint, self._cursor, self._results

    def mark_stale(self, key: str) -> bool:
        """Schedule `key` for evaluation, and return True, unless it is a scan mode."""
        if key in SCAN_MODES:
            return False
        if key not in self._results:
            self._unindexed_keys.append(key)
        self._results[key] = None
        return True

    def _align(self, domain: Domain) -> None:
        if self._fingerprint != domain.fingerprint:
            self._fingerprint, self._cursor, self._results = domain.fingerprint, 0, {}
            self._unindexed_keys, self._heap = [], []
        for key in self._unindexed_keys:
            if (position := domain.positions.get(key, self._cursor)) < self._cursor:
                heapq.heappush(self._heap, position)
            else:
                self._results.pop(key, None)
        self._unindexed_keys.clear()

    def find_first(self, domain: Domain, evaluate: Callable[[str], Rows]) -> Rows:
        """Return the rows of the first key that has any, each prefixed with that key."""
        self._align(domain)
        heap, results, keys = self._heap, self._results, domain.keys
        while heap or self._cursor < len(keys):
            if not heap:
                heap.append(self._cursor)
                results[keys[self._cursor]] = None
                self._cursor += 1
            key = keys[heap[0]]
            if (rows := results.get(key, ())) is None:
                rows = results[key] = evaluate(key)
            if rows:
                return tuple([(key, *row) for row in rows])
            results.pop(key, None)
            heapq.heappop(heap)
        return ()

    def find_all(self, domain: Domain, evaluate: Callable[[str], Rows]) -> Rows:
        """Return the rows of every key in domain order, each prefixed with its key."""
        self._align(domain)
        results = self._results
        for key in [key for key, rows in results.items() if rows is None]:
            results[key] = evaluate(key)
            if not results[key]:
                del results[key]
        for key in domain.keys[self._cursor :]:
            if rows := evaluate(key):
                results[key] = rows
                self._unindexed_keys.append(key)
            self._cursor += 1
        ordered = sorted(results, key=domain.positions.__getitem__) if results else ()
        return tuple([(key, *row) for key in ordered for row in results[key] or ()])

"""The dependency graph of memoized answers: storage, invalidation and persistence.

A node is a goal or a dependency key, identified by its index in parallel lists. Nodes are saved
in pages and loaded on demand, so a call reads and writes only the pages that a change reaches.
"""

from __future__ import annotations

import zlib
from array import array
from bisect import bisect_left, insort
from itertools import repeat
from typing import TYPE_CHECKING, Any

from hornwork.datalog.goals import DEPENDENCY_PREFIX, SEPARATOR, make_dependency_key
from hornwork.datalog.memo_cache import CorruptCacheError, MemoCache
from hornwork.datalog.scans import IncrementalScan

if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

    from hornwork.datalog.syntax import Rows

# DIRTY: a direct dependency changed. MAYBE_STALE: only an indirect one did. CONSTANT: the answer
# has no mutable dependency, so nothing needs an edge to it.
UNLOADED, DIRTY, MAYBE_STALE, FRESH, CONSTANT = range(5)
_PAGE_SIZE = 128
# The key index is split by this many leading bits of the hash.
_INDEX_BUCKET_BITS = 8
# New nodes are indexed in batches of this size, which bounds the memory of a save.
_INDEX_BATCH_SIZE = 200_000
# Dependents are a tuple, which is compact, up to this count, and a set beyond it.
_MAX_TUPLE_DEPENDENTS = 24
_HEADER_KEY = "memo header"


class MemoTable:
    """Memoized answers with their dependencies, backed by `cache`."""

    def __init__(self, cache: MemoCache) -> None:
        self._cache = cache
        header: Any = cache.get(_HEADER_KEY) or (0, set(), set(), {}, set())
        node_count: int = header[0]
        self._scan_prefixes: set[str] = header[1]
        # Goals that are read by `LOOKUP`, and the last propagated answer of those now stale.
        self.indexed_nodes: set[int] = header[2]
        self.stale_indexes: dict[int, Rows] = header[3]
        self._saved_buckets: set[int] = header[4]
        self.nodes: dict[str, int] = {}
        self.states = bytearray(node_count)
        self.keys: list[Any] = [None] * node_count
        self.answers: list[Any] = [None] * node_count
        self.dependencies: list[Any] = [None] * node_count
        self._dependents: list[Any] = [None] * node_count
        self._has_unloaded_nodes = node_count > 0
        # Nodes from this index on are in no cached page yet.
        self._staged_count = node_count
        self._modified_nodes: set[int] = set()
        self._index_buckets: dict[int, array[int]] = {}
        self._modified_buckets: set[int] = set()
        self._scans: dict[str, IncrementalScan] = {}
        self.is_modified = False
        # Returns further entries to save in the same snapshot.
        self.collect_entries: Callable[[], Mapping[str, object]] = dict

    def get_node(self, key: str) -> int:
        """Return the loaded node of `key`, creating it if necessary."""
        node = self.nodes.get(key)
        if node is None and (
            not self._has_unloaded_nodes or (node := self._find_saved(key)) is None
        ):
            node = self.nodes[key] = len(self.keys)
            self.keys.append(key)
            self.states.append(FRESH if key[0] == DEPENDENCY_PREFIX else DIRTY)
            self.answers.append(None)
            self.dependencies.append(())
            self._dependents.append(())
        return node

    def find_node(self, key: str) -> int | None:
        """Return the loaded node of `key`, or None."""
        node = self.nodes.get(key)
        return self._find_saved(key) if node is None and self._has_unloaded_nodes else node

    def _find_saved(self, key: str) -> int | None:
        (key_hash,) = _hash_keys((key,))
        bucket = self._get_index_bucket(key_hash >> 32 - _INDEX_BUCKET_BITS)
        index = bisect_left(bucket, key_hash << 32)
        while index < len(bucket) and bucket[index] >> 32 == key_hash:
            node = bucket[index] & 0xFFFFFFFF
            if self.states[node] == UNLOADED:
                self.load_page(node)
            if self.keys[node] == key:
                return node
            index += 1
        return None

    def _get_index_bucket(self, number: int) -> array[int]:
        """Return one part of the key index: a sorted array of `hash << 32 | node`."""
        if (bucket := self._index_buckets.get(number)) is None:
            is_saved = number in self._saved_buckets
            saved = self._cache.require(f"memo index {number}") if is_saved else b""
            bucket = self._index_buckets[number] = array("Q", saved)
        return bucket

    def load_page(self, node: int) -> None:
        """Load the page that holds the `UNLOADED` `node`."""
        keys, *columns = self._cache.require(f"memo page {node // _PAGE_SIZE}")
        start = node - node % _PAGE_SIZE
        end = start + len(keys)
        self.keys[start:end] = keys
        self.nodes.update(zip(keys, range(start, end), strict=True))
        for target, values in zip(self._list_columns(), columns, strict=True):
            target[start:end] = values

    def _list_columns(self) -> list[Any]:
        return [self.states, self.answers, self.dependencies, self._dependents]

    def get_scan(self, prefix: str) -> IncrementalScan:
        """Return the state of the scan over the goals whose keys start with `prefix`."""
        if (scan := self._scans.get(prefix)) is None:
            saved = self._cache.require(f"scan {prefix}") if prefix in self._scan_prefixes else ()
            scan = self._scans[prefix] = IncrementalScan(*saved)
            self._scan_prefixes.add(prefix)
        return scan

    def store_memo(self, node: int, answer: Rows, dependency_keys: Collection[str]) -> None:
        """Store `answer`. Dependents become `DIRTY` only if it differs (early cutoff)."""
        nodes, states, all_dependents = self.nodes, self.states, self._dependents
        if answer != self.answers[node]:
            self.answers[node] = answer
            for dependent in all_dependents[node]:
                if states[dependent] == UNLOADED:
                    self.load_page(dependent)
                if states[dependent] == MAYBE_STALE:
                    self.set_state(dependent, DIRTY)
        dependencies: Any = tuple(map(nodes.get, dependency_keys))
        if None in dependencies:
            dependencies = tuple([nodes.get(key) or self.get_node(key) for key in dependency_keys])
        if dependencies != (previous := self.dependencies[node]):
            self.dependencies[node] = added = dependencies
            if previous:
                self._remove_edges(node, set(previous).difference(dependencies))
                added = set(dependencies).difference(previous)
            edge = (node,)
            for dependency in added:
                dependents = all_dependents[dependency]
                if type(dependents) is set:
                    dependents.add(node)
                elif len(dependents) < _MAX_TUPLE_DEPENDENTS:
                    all_dependents[dependency] = dependents + edge
                else:
                    all_dependents[dependency] = {*dependents, node}
            if self._staged_count:
                self._modified_nodes.update(added)
        states[node] = FRESH if dependencies else CONSTANT
        self.is_modified = True
        if self._staged_count:
            self._modified_nodes.add(node)

    def _remove_edges(self, node: int, dependencies: set[int]) -> None:
        states, all_dependents = self.states, self._dependents
        for dependency in dependencies:
            if states[dependency] == UNLOADED:
                self.load_page(dependency)
            dependents = all_dependents[dependency]
            if type(dependents) is set:
                dependents.remove(node)
            else:
                index = dependents.index(node)
                all_dependents[dependency] = dependents[:index] + dependents[index + 1 :]
        if self._staged_count:
            self._modified_nodes |= dependencies

    def set_state(self, node: int, state: int) -> None:
        """Set the state of `node`, and schedule its page for saving."""
        self.states[node] = state
        self.is_modified = True
        if node < self._staged_count:
            self._modified_nodes.add(node)

    def invalidate_keys(self, keys: Iterable[str]) -> None:
        """Mark the dependents of `keys` as `DIRTY`, and their dependents as `MAYBE_STALE`."""
        self.is_modified = True
        states, dependents = self.states, self._dependents
        nodes = map(self.find_node if self._has_unloaded_nodes else self.nodes.get, keys)
        pending = [(dependents[node], DIRTY) for node in nodes if node is not None]
        while pending:
            targets, state = pending.pop()
            for node in targets:
                if states[node] == UNLOADED:
                    self.load_page(node)
                if (previous := states[node]) <= state:
                    continue
                states[node] = state
                if node < self._staged_count:
                    self._modified_nodes.add(node)
                if previous != FRESH:
                    continue
                if dependents[node]:
                    pending.append((dependents[node], MAYBE_STALE))
                if node in self.indexed_nodes:
                    self.stale_indexes.setdefault(node, self.answers[node])
                prefix, _, last_key = self.keys[node].rpartition(SEPARATOR)
                if prefix in self._scan_prefixes and self.get_scan(prefix).mark_stale(last_key):
                    scan_node = self.get_node(make_dependency_key("scan", prefix))
                    pending.append((dependents[scan_node], DIRTY))

    def evict_pages(self, pinned_nodes: Iterable[int]) -> None:
        """Compress and unload every page except those of `pinned_nodes`, to bound memory."""
        self._stage_modified_pages()
        self.nodes.clear()
        self.states[:] = bytes(len(self.states))
        for column in (self.keys, self.answers, self.dependencies, self._dependents):
            column[:] = [None] * len(column)
        self._has_unloaded_nodes = True
        for node in pinned_nodes:
            if self.states[node] == UNLOADED:
                self.load_page(node)

    def save(self, extras: Mapping[str, object]) -> None:
        """Write the modified pages and `extras` atomically, or delete a corrupt cache."""
        try:
            self._stage_modified_pages()
            entries = {f"scan {prefix}": scan.serialize() for prefix, scan in self._scans.items()}
            self._saved_buckets |= self._modified_buckets
            indexes = (self.indexed_nodes, self.stale_indexes, self._saved_buckets)
            header = (len(self.keys), self._scan_prefixes, *indexes)
            for number in self._modified_buckets:
                entries[f"memo index {number}"] = self._index_buckets[number].tobytes()
            if self._cache.save(
                {**extras, **self.collect_entries(), **entries, _HEADER_KEY: header}
            ):
                self.is_modified = False
                self._modified_buckets.clear()
        except CorruptCacheError:
            self._cache.delete()

    def _stage_modified_pages(self) -> None:
        node_count, staged_count = len(self.keys), self._staged_count
        pages = {node // _PAGE_SIZE for node in self._modified_nodes}
        if node_count > staged_count:
            if self.states[staged_count - staged_count % _PAGE_SIZE] == UNLOADED:
                self.load_page(staged_count - 1)
            pages.update(range(staged_count // _PAGE_SIZE, (node_count - 1) // _PAGE_SIZE + 1))
            for start in range(staged_count, node_count, _INDEX_BATCH_SIZE):
                self._index_nodes(start, self.keys[start : start + _INDEX_BATCH_SIZE])
        columns = (self.keys, *self._list_columns())
        for page in sorted(pages):
            span = slice(page * _PAGE_SIZE, (page + 1) * _PAGE_SIZE)
            self._cache.stage({f"memo page {page}": [column[span] for column in columns]})
        self._staged_count = node_count
        self._modified_nodes.clear()

    def _index_nodes(self, first_node: int, keys: list[str]) -> None:
        hashes = enumerate(_hash_keys(keys), first_node)
        entries = sorted([key_hash << 32 | node for node, key_hash in hashes])
        end = 0
        for number in range(1 << _INDEX_BUCKET_BITS):
            start, end = end, bisect_left(entries, number + 1 << 64 - _INDEX_BUCKET_BITS)
            values = entries[start:end]
            if values:
                self._modified_buckets.add(number)
                bucket = self._get_index_bucket(number)
                if len(values) > len(bucket) // 16:
                    bucket[:] = array("Q", sorted([*bucket, *values]))
                else:
                    for value in values:
                        insort(bucket, value)


def _hash_keys(keys: Iterable[str]) -> Iterator[int]:
    return map(zlib.crc32, map(str.encode, keys, repeat("utf-8"), repeat("surrogatepass")))

"""What a run caches between calls: the rules' memos and the digests of files."""

from __future__ import annotations

import math
import os
import sys
import zlib
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from hornwork.datalog.goals import make_dependency_key
from hornwork.datalog.memo_cache import CorruptCacheError, MemoCache
from hornwork.facts import rule_files
from hornwork.facts.invalidation import CallOptions
from hornwork.store.digests import DigestCache
from hornwork.store.directories import DirectoryScanner

if TYPE_CHECKING:
    from hornwork.datalog.evaluator import Evaluator
    from hornwork.store.run_store import RunStore

# The dependency of facts that hold for one session only. Their readers are saved as invalid.
SESSION_DEPENDENCY = "session"
_HEADER_KEY = "\x1dheader"
_FILE_CACHE_KEYS = ("\x1dinputs", "\x1ddirectory files", "\x1dartifact", "\x1ddirectories")
# The file caches are saved in chunks of this many entries, so that an edit rewrites only one.
_CHUNK_SIZE = 1000
# The packages whose code determines the facts.
_FACT_PACKAGES = ("datalog", "facts", "store", "model", "loader")


class RunCache:
    """The saved cache if it is valid for `store`, and otherwise an empty one."""

    def __init__(self, store: RunStore, memos: MemoCache) -> None:
        self._store, self.memos = store, memos
        # Facts about the declaration have no dependency keys, so each revision has its own cache.
        self._identity = (
            _compute_engine_checksum(rule_files.read_rule_files()),
            sys.version,
            store.declaration.run_id,
            store.declaration.revision,
        )
        try:
            self._load()
        except CorruptCacheError:
            memos.close()
            self._load()

    def _load(self) -> None:
        records = self._store.records
        header: Any = self.memos.get(_HEADER_KEY)
        if not header or header[0] != self._identity or not records.has_position(header[1]):
            self.memos.close()
            header = (self._identity, records.log_position, frozenset(), None)
        # The sequence number of the last record that the memos reflect.
        self.last_seq: int = header[1][0]
        self.call_options = CallOptions(*header[2:])
        self._chunks: dict[str, dict[str, Any]] = {}
        inputs, directory_files, artifact, scans = map(self._load_chunks, _FILE_CACHE_KEYS)
        self.input_digests, self.artifact_digests = DigestCache(inputs), DigestCache(artifact)
        self.directory_digests = DigestCache(directory_files)
        self.directories = DirectoryScanner(scans, self.directory_digests)

    def _load_chunks(self, name: str) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        for index in range(self.memos.get(name) or 0):
            key = f"{name} {index}"
            entries |= self._chunks.setdefault(key, self.memos.require(key))
        return entries

    def _list_changed_chunks(self, name: str, entries: dict[str, Any]) -> dict[str, object]:
        """Return the number of chunks under `name`, and each chunk that the cache lacks."""
        items, chunk_count = iter(entries.items()), math.ceil(len(entries) / _CHUNK_SIZE)
        changes: dict[str, object] = {name: chunk_count}
        for index in range(chunk_count):
            key, chunk = f"{name} {index}", dict(islice(items, _CHUNK_SIZE))
            if self.memos.is_new or chunk != self._chunks.get(key):
                changes[key] = self._chunks[key] = chunk
        return changes

    def save(self, evaluator: Evaluator[Any]) -> None:
        """Save what has changed. A failure is ignored, since it only makes the next call slower."""
        file_caches: tuple[DigestCache | DirectoryScanner, ...] = (
            self.input_digests,
            self.directory_digests,
            self.artifact_digests,
            self.directories,
        )
        if not (evaluator.memo_table.is_modified or any(c.is_modified for c in file_caches)):
            return
        evaluator.invalidate_keys([make_dependency_key(SESSION_DEPENDENCY)])
        extras: dict[str, object] = {}
        for name, file_cache in zip(_FILE_CACHE_KEYS, file_caches, strict=True):
            if file_cache.is_modified or self.memos.is_new:
                extras |= self._list_changed_chunks(name, file_cache.entries)
        position, options = self._store.records.log_position, self.call_options
        extras[_HEADER_KEY] = (self._identity, position, options.hold, options.max_open)
        if self.memos.is_new:
            rule_texts = rule_files.read_rule_files()
            extras[rule_files.RULE_SET_KEY] = rule_files.serialize_rule_set(rule_texts)
        evaluator.memo_table.save(extras)


@cache
def _compute_engine_checksum(rule_texts: tuple[tuple[str, str], ...]) -> int:
    """Return a checksum of the rules and of the code that is validated against them."""
    checksum = zlib.crc32("".join(text for _, text in rule_texts).encode())
    root = os.path.dirname(os.path.dirname(__file__))
    paths = [entry.path for name in _FACT_PACKAGES for entry in os.scandir(f"{root}/{name}")]
    for path in [*sorted(paths), f"{root}/scheduler.py"]:
        if path.endswith(".py"):
            with open(path, "rb", buffering=0) as file:
                checksum = zlib.crc32(file.readall(), checksum)
    return checksum

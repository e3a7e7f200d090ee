"""The versions of directory inputs. A directory's content is its listing: {name: digest}."""

import os
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from hornwork.errors import InputError
from hornwork.model import limits
from hornwork.model.identifiers import split_file_address
from hornwork.store.digests import (
    UNKNOWN_SIGNATURE,
    DigestCache,
    compute_signature,
    compute_signatures,
    get_tick_end,
)
from hornwork.text import compute_sha256, encode_canonical_json, format_count

# A scan of more paths than this is rate-limited, to 1/_SCAN_INTERVAL_FACTOR of the elapsed time.
_MAX_UNTHROTTLED_PATHS = 200
_SCAN_INTERVAL_FACTOR, _MAX_SCAN_INTERVAL_SECONDS = 20, 2


class DirectoryScan(NamedTuple):
    """The result of a walk. It is valid while the `watched_paths` hash to `signature`."""

    signature: int
    watched_paths: list[str]
    version: str
    # The kind (`link` or `empty`) and description of what the listing lacks.
    problem: tuple[str, str] | None


class DirectoryScanner:
    """Walks a directory again only if a `stat` of the paths that it last read shows a change."""

    def __init__(self, scans: dict[str, Any], digests: DigestCache) -> None:
        self.entries, self._digests = scans, digests
        self.is_modified = False
        # Maps (directory, version of its listing) to the version under which it is pinned.
        self.get_pinned_version: Callable[[str, str], str] = lambda directory, version: version
        # The listing of each version that this session has computed.
        self.listings: dict[str, bytes] = {}
        self._next_scan_times: dict[str, float] = {}

    def scan(self, address: str, library: str, *, throttle: bool = False) -> DirectoryScan:
        """Return the state of the directory at the absolute `address`.

        With `throttle`, a recent result for a large directory is returned unchecked.
        """
        start_time = time.monotonic()
        scan = DirectoryScan._make(self.entries[address]) if address in self.entries else None
        if scan and throttle and start_time < self._next_scan_times.get(address, 0):
            return scan
        if not scan or scan.signature != hash(tuple(compute_signatures("/", scan.watched_paths))):
            scan = self._walk(address, library)
        if len(scan.watched_paths) > _MAX_UNTHROTTLED_PATHS:
            now = time.monotonic()
            self._next_scan_times[address] = now + min(
                _MAX_SCAN_INTERVAL_SECONDS, _SCAN_INTERVAL_FACTOR * (now - start_time)
            )
        return scan

    def read_listing(self, address: str, library: str, version: str) -> bytes | None:
        """Return the listing of `version`, or None if the directory now has another version."""
        if version not in self.listings:
            self._walk(address, library)
        return self.listings.get(version)

    def _walk(self, address: str, library: str) -> DirectoryScan:
        from hornwork.store.directory_walk import DirectoryWalk

        directory, include, exclude = split_file_address(address)
        start_ns, walk, files = (
            time.time_ns(),
            DirectoryWalk(directory, library, include, exclude),
            {},
        )
        for name, path, status in walk.iter_files():
            files[name] = self._digests.get_digest(path, path, status)
            if len(files) > limits.MAX_DIRECTORY_FILES:
                limit = f"the limit of {limits.MAX_DIRECTORY_FILES:,} files"
                raise InputError(f"The directory {directory} is over {limit}. Use `exclude`.")
        listing, statuses = encode_canonical_json(files), walk.watched.values()
        version = self.get_pinned_version(directory, compute_sha256(listing))
        self.listings[version] = listing
        signatures = tuple(compute_signature(s) if s else UNKNOWN_SIGNATURE for s in statuses)
        is_recent = any(status and get_tick_end(status) > start_ns for status in statuses)
        scan = DirectoryScan(
            UNKNOWN_SIGNATURE if is_recent else hash(signatures),
            list(walk.watched),
            version,
            _describe_problem(directory, sorted(walk.problems), len(files)),
        )
        if self.entries.get(address) != scan:
            self.entries[address], self.is_modified = tuple(scan), True
        return scan


def _describe_problem(
    directory: str, link_problems: list[str], file_count: int
) -> tuple[str, str] | None:
    if link_problems:
        count = len(link_problems)
        total = f" ({format_count(count, 'link')} cannot be followed)" if count > 1 else ""
        return "link", f"{link_problems[0]}{total}. Replace it with a copy, or add it to `exclude`."
    if not file_count:
        filters = "hidden names, .gitignore, `include` and `exclude`"
        reason = f"has no files left after {filters}" if os.listdir(directory) else "is empty"
        return "empty", f"the directory {directory} {reason}."
    return None

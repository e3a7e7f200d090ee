"""File and directory inputs: their current versions, and their content as pinned."""

import errno
import json
import os
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache

from hornwork.errors import InputError
from hornwork.model import limits
from hornwork.model.identifiers import (
    IMPORTS_VIEW,
    describe_address,
    split_file_address,
    split_file_view,
)
from hornwork.model.records import ABSENT
from hornwork.store.digests import (
    MISSING_SIGNATURE,
    UNKNOWN_SIGNATURE,
    DigestCache,
    compute_signatures,
)
from hornwork.store.directories import DirectoryScan, DirectoryScanner
from hornwork.store.file_views import compute_imports_version, render_fields
from hornwork.store.location import RunLocation
from hornwork.store.versions import VersionStore
from hornwork.text import compute_sha256

_MISSING_ERRNOS = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)
_MAX_NAMED_CHANGES = 3


class FileChangedError(Exception):
    """A file differs from the version that was pinned."""


class FileInputs:
    """Versions by file address: a path, with the filters of a directory input if it has any."""

    def __init__(
        self, location: RunLocation, digests: DigestCache, directories: DirectoryScanner
    ) -> None:
        self.library, self.location = location.library, location
        self._digests, self.directories = digests, directories
        # Called with the address of each input whose version or problem has changed.
        self.on_change: Callable[[str], None] = lambda address: None
        # Called too if a directory has a problem, or had one.
        self.on_problem_change: Callable[[], None] = lambda: None

    def resolve_path(self, address: str) -> str:
        """Return the absolute path of the file or directory at `address`."""
        return self._resolve_address(split_file_address(address)[0])

    def _resolve_address(self, address: str) -> str:
        if not address.startswith("/"):
            return f"{self.library}/{address}"
        path = split_file_address(address)[0]
        return self.location.rebase_path(path) + address.removeprefix(path)

    def is_directory(self, address: str) -> bool:
        """Return whether `address` is a directory now."""
        return os.path.isdir(self.resolve_path(address))

    def get_version(self, address: str) -> str:
        """Return the version of `address` as of its last refresh."""
        entry = self._digests.entries.get(address)
        return entry[1] if entry else self.refresh_version(address)

    def get_problem(self, address: str) -> tuple[str, str] | None:
        """Return `DirectoryScan.problem` as of the last refresh; None for a file."""
        self.get_version(address)
        problem = self._get_cached_problem(address)
        return problem if problem and self.is_directory(address) else None

    def _get_cached_problem(self, address: str) -> tuple[str, str] | None:
        scan = self.directories.entries.get(self._resolve_address(address))
        return DirectoryScan._make(scan).problem if scan else None

    def refresh_version(self, address: str, *, throttle: bool = True) -> str:
        """Return the current version. With `throttle`, a large directory's may be 2 s old."""
        old_entry, path = self._digests.entries.get(address), self.resolve_path(address)
        has_new_problem = False
        try:
            status = os.stat(path)
            if split_file_view(address)[1]:
                self._refresh_view(address)
            elif stat.S_ISDIR(status.st_mode):
                old_problem = self._get_cached_problem(address)
                absolute_address = self._resolve_address(address)
                scan = self.directories.scan(absolute_address, self.library, throttle=throttle)
                self._digests.store_entry(address, (UNKNOWN_SIGNATURE, scan.version))
                has_new_problem = scan.problem != old_problem
            elif self._digests.get_digest(address, path, status) is None:
                self._digests.store_entry(address, (MISSING_SIGNATURE, ABSENT))
        except OSError as error:
            if error.errno not in _MISSING_ERRNOS:
                message = f"The input file {error.filename or path} cannot be read"
                raise InputError(f"{message}: {error.strerror}.") from None
            self._digests.store_entry(address, (MISSING_SIGNATURE, ABSENT))
        version = self._digests.entries[address][1]
        if old_entry is not None and (old_entry[1] != version or has_new_problem):
            self.on_change(address)
            if has_new_problem or self._get_cached_problem(address):
                self.on_problem_change()
        return version

    def _refresh_view(self, address: str) -> None:
        source, view = split_file_view(address)
        if view == IMPORTS_VIEW:
            version = compute_imports_version(self.library, source, self.refresh_version)
            self._digests.store_entry(address, (UNKNOWN_SIGNATURE, version))
            return
        # The signature is a prefix of the source's digest, so an unchanged file is not parsed.
        digest = self.refresh_version(source)
        signature = MISSING_SIGNATURE if digest == ABSENT else int(digest[:15], 16)
        if self._digests.entries.get(address, (None,))[0] != signature:
            with open(self.resolve_path(source), "rb") as file:
                data = file.read(limits.MAX_DOCUMENT_BYTES + 1)
            content = render_fields(source, data, view)
            version = ABSENT if content is None else compute_sha256(content)
            self._digests.store_entry(address, (int(compute_sha256(data)[:15], 16), version))

    def _read_view(self, address: str, version: str) -> bytes:
        source, view = split_file_view(address)
        if self.refresh_version(address) != version:
            raise FileChangedError(f"{self.resolve_path(source)} changed after it was pinned.")
        data = self.read(source, self.get_version(source))
        return data if view == IMPORTS_VIEW else render_fields(source, data, view) or b""

    def refresh_all_versions(self, *, throttle: bool = True) -> bool:
        """Refresh every input that has been read. Returns whether any version changed."""
        entries = self._digests.entries
        paths = map(self._resolve_address, entries) if self.location.moves else entries
        signatures = compute_signatures(self.library, paths)
        stale_entries = [
            (address, entry[1])
            for (address, entry), signature in zip(entries.items(), signatures, strict=True)
            if entry[0] != signature or signature == UNKNOWN_SIGNATURE
        ]
        changes = [self.refresh_version(a, throttle=throttle) != old for a, old in stale_entries]
        return any(changes)

    def read(self, address: str, version: str) -> bytes:
        """Return a file's bytes or a directory's listing. Raises unless it is still `version`."""
        if split_file_view(address)[1]:
            return self._read_view(address, version)
        path = self.resolve_path(address)
        if not os.path.isdir(path):
            return _read_pinned_file(path, version)
        absolute_address = self._resolve_address(address)
        listing = self.directories.read_listing(absolute_address, self.library, version)
        if listing is None:
            raise FileChangedError(f"{path} changed after it was pinned.")
        return listing

    def read_tree(self, address: str, version: str) -> Mapping[str, bytes]:
        """Return the files of `version` by relative name. Each is read and verified on access."""
        path = self.resolve_path(address)
        if split_file_view(address)[1]:
            return {os.path.basename(path): self._read_view(address, version)}
        if os.path.isdir(path):
            return _LazyFileMap(path, _parse_listing(self.read(address, version)))
        return _LazyFileMap(os.path.dirname(path), {os.path.basename(path): version})

    def describe_change(
        self, address: str, pinned: str, versions: VersionStore, current: str | None = None
    ) -> str:
        """Name the files that differ between `pinned` and `current`, each with both digests."""
        path, current = self.resolve_path(address), current or self.get_version(address)
        if split_file_view(address)[1]:
            path = describe_address(self._resolve_address(address))
        old_files, new_files = {path: pinned}, {path: current}
        if os.path.isdir(path) and versions.has_version(pinned):
            # The pinned version is not a listing if the input was a file at that time.
            with suppress(FileChangedError, ValueError, AttributeError):
                is_stored = versions.has_version(current)
                new_listing = versions.read(current) if is_stored else self.read(address, current)
                old_files, new_files = (
                    {f"{path}/{name}": digest for name, digest in json.loads(listing).items()}
                    for listing in (versions.read(pinned), new_listing)
                )
        changes = [
            f"{name} was {old_files.get(name, ABSENT)[:12]} and is now "
            + new_files.get(name, ABSENT)[:12]
            for name in sorted({name for name, _ in old_files.items() ^ new_files.items()})
        ]
        if (omitted_count := len(changes) - _MAX_NAMED_CHANGES) > 0:
            changes[_MAX_NAMED_CHANGES:] = [f"{omitted_count:,} more changed"]
        return "; ".join(changes)


@lru_cache(maxsize=8)
def _parse_listing(listing: bytes) -> Mapping[str, str]:
    return dict(json.loads(listing))


def _read_pinned_file(path: str, version: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            content = file.readall()
    except FileNotFoundError:
        raise FileChangedError(f"{path} was removed after it was pinned.") from None
    if (digest := compute_sha256(content)) != version:
        digests = f"it was {version[:12]} and is now {digest[:12]}"
        raise FileChangedError(f"{path} changed after it was pinned: {digests}.")
    return content


class _LazyFileMap(Mapping[str, bytes]):
    """Maps a relative name to the file's bytes, verified against its pinned version."""

    def __init__(self, directory: str, versions: Mapping[str, str]) -> None:
        self._directory, self._versions = directory, versions

    def __getitem__(self, name: str) -> bytes:
        return _read_pinned_file(os.path.join(self._directory, name), self._versions[name])

    def __contains__(self, name: object) -> bool:
        return name in self._versions

    def __iter__(self) -> Iterator[str]:
        return iter(self._versions)

    def __len__(self) -> int:
        return len(self._versions)

"""Keeps the directory pins of a format 1 run current.

Format 1 listed a directory without ignore files or links, so an unchanged directory may now have
another listing. The first listing computed for it is then pinned under its format 1 version.
"""

import os

from hornwork.store.database import DATABASE_FILE, Database
from hornwork.store.digests import DigestCache
from hornwork.store.directory_walk import is_hidden
from hornwork.text import compute_sha256, encode_canonical_json

STATE_NAME = "format_1"


class LegacyListings:
    """The aliases from current listing versions to format 1 versions."""

    def __init__(self, database: Database, digests: DigestCache) -> None:
        self._database, self._digests = database, digests
        self._state = database.read_state(STATE_NAME)
        self._is_modified = False

    def get_pinned_version(self, directory: str, version: str) -> str:
        """Return the format 1 version that stands for the listing `version`, or else `version`."""
        aliases: dict[str, str] = self._state["aliases"]
        if directory not in self._state["checked_directories"]:
            self._state["checked_directories"].append(directory)
            self._is_modified = True
            old_version = compute_sha256(encode_canonical_json(self._list_files(directory, "")))
            statement = "SELECT 1 FROM records WHERE seq <= ? AND instr(data, ?) LIMIT 1"
            is_pinned = self._database.execute(statement, self._state["last_seq"], old_version)
            if is_pinned and old_version not in aliases.values():
                aliases[version] = old_version
        return aliases.get(version, version)

    def save(self) -> None:
        """Store the aliases, if they have changed."""
        if self._is_modified:
            self._database.write_state(STATE_NAME, self._state)
            self._is_modified = False

    def _list_files(self, directory: str, prefix: str) -> dict[str, str | None]:
        with os.scandir(directory) as listing:
            entries = [entry for entry in listing if not is_hidden(entry.name)]
        files: dict[str, str | None] = {}
        if any(entry.name == DATABASE_FILE for entry in entries):
            return files
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                files |= self._list_files(entry.path, f"{prefix}{entry.name}/")
            elif entry.is_file(follow_symlinks=False):
                files[prefix + entry.name] = self._digests.get_digest(
                    entry.path, entry.path, entry.stat()
                )
        return files

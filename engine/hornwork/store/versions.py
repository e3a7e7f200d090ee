"""The content-addressed store of versions."""

from hornwork.errors import InputError
from hornwork.store.database import Database
from hornwork.store.schema import make_corruption_error
from hornwork.text import compute_sha256

_MIN_PREFIX_LENGTH = 4
_MAX_CACHED_VERSION_BYTES, _MAX_CACHED_VERSIONS = 4096, 4096


class VersionStore:
    """Stores bytes under their SHA-256, and verifies that digest when it reads the store."""

    def __init__(self, database: Database) -> None:
        self._database = database
        # Small versions that were recently stored or read: the next job usually reads them.
        self._cache: dict[str, bytes] = {}

    def clear_cache(self) -> None:
        """Discard the cached versions, which a rollback may have removed from the store."""
        self._cache.clear()

    def _cache_version(self, version: str, content: bytes) -> None:
        if len(content) <= _MAX_CACHED_VERSION_BYTES:
            if len(self._cache) >= _MAX_CACHED_VERSIONS:
                self._cache.clear()
            self._cache[version] = content

    def store_version(self, content: bytes, version: str | None = None) -> str:
        """Store `content` and return its version. Storing it again repairs a corrupt copy."""
        version = version or compute_sha256(content)
        if version in self._cache:
            return version
        self._database.execute(
            "INSERT INTO versions VALUES (?1, ?2) "
            "ON CONFLICT (digest) DO UPDATE SET content = ?2 WHERE content IS NOT ?2",
            version,
            content,
        )
        self._cache_version(version, content)
        return version

    def has_version(self, version: str) -> bool:
        """Return whether `version` is stored."""
        statement = "SELECT 1 FROM versions WHERE digest = ?"
        return version in self._cache or bool(self._database.execute(statement, version))

    def get_size(self, version: str) -> int:
        """Return the size of `version` in bytes, or 0 if it is not stored."""
        statement = "SELECT length(content) FROM versions WHERE digest = ?"
        return sum(size or 0 for (size,) in self._database.execute(statement, version))

    def read(self, version: str) -> bytes:
        """Return the bytes of `version`. Raises `DamagedRunError` if it is missing or corrupt."""
        if (content := self._cache.get(version)) is not None:
            return content
        rows = self._database.execute("SELECT content FROM versions WHERE digest = ?", version)
        if not rows or not isinstance(rows[0][0], bytes) or compute_sha256(rows[0][0]) != version:
            raise make_corruption_error(f"The version {version}")
        self._cache_version(version, rows[0][0])
        return rows[0][0]

    def read_text(self, version: str) -> str:
        """Return `version` as UTF-8 text, with invalid bytes as surrogate escapes."""
        return self.read(version).decode("utf-8", "surrogateescape")

    def find_by_prefix(self, prefix: str) -> str | None:
        """Return the stored version that starts with `prefix`. Raises if several do."""
        prefix = prefix.lower()
        if len(prefix) < _MIN_PREFIX_LENGTH or prefix.strip("0123456789abcdef"):
            return None
        statement = "SELECT digest FROM versions WHERE digest >= ? AND digest < ? LIMIT 2"
        rows = self._database.execute(statement, prefix, prefix + "g")
        if len(rows) > 1:
            raise InputError(f"Several versions start with {prefix}. Give more of its digits.")
        return str(rows[0][0]) if rows else None

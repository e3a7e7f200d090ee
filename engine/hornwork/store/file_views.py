"""File inputs whose version is not the file's digest: selected fields, and Python imports."""

import json
from collections.abc import Callable

from hornwork.text import compute_sha256, encode_canonical_json


def render_fields(path: str, data: bytes, names_json: str) -> bytes | None:
    """Return the selected fields of the file `path` as JSON, or None if it is malformed."""
    from hornwork.loader.projection import select_fields

    fields = select_fields(path, data, json.loads(names_json))
    return None if fields is None else encode_canonical_json(fields)


def compute_imports_version(library: str, path: str, get_digest: Callable[[str], str]) -> str:
    """Hash a Python file and the library files that it imports; its own digest if none."""
    from hornwork.loader.imports import find_imported_files

    digests: dict[str, str] = {}
    find_imported_files(library, path, lambda name: digests.setdefault(name, get_digest(name)))
    return digests[path] if len(digests) == 1 else compute_sha256(encode_canonical_json(digests))

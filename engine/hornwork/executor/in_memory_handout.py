"""A hand-out that holds the content of its copied files, and may have no directory yet."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hornwork.model.results import Handout


class InMemoryHandout(Handout):
    """Builds each `Path` on first use, since that is slow and most workers need none.

    `paths` has the value of each path field of `Handout` as text, and `contents` is by path.
    """

    _paths: Mapping[str, Any]
    contents: Mapping[str, bytes]

    def __init__(
        self, paths: Mapping[str, Any], contents: Mapping[str, bytes], **other_fields: Any
    ) -> None:
        vars(self).update(other_fields, _paths=paths, contents=contents)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._paths:
            raise AttributeError(name)
        if isinstance(text := self._paths[name], str):
            value: object = Path(text)
        else:
            value = {key: path and Path(path) for key, path in text.items()}
        return vars(self).setdefault(name, value)

    def read(self, name: str) -> bytes | None:
        """Return the bytes of the input `name`, or None if it is absent."""
        if name in self._paths["inputs"]:
            path = self._paths["inputs"][name]
            if path is None or path in self.contents:
                return path and self.contents[path]
        return super().read(name)

    def read_path(self, path: Path) -> bytes:
        """Return the bytes at `path`, from memory if it is a copied file."""
        content = self.contents.get(str(path))
        return path.read_bytes() if content is None else content

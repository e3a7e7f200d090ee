"""Parses a hand-out from its prompt file alone, as an outside worker must."""

import json
import re
from functools import cached_property
from pathlib import Path

NOTICE = "*Written by a stand-in worker, not a model. It measures text and does not understand it.*"


class UnsupportedJobError(Exception):
    """The job cannot be done, for a reason that goes in the problem file."""


class Handout:
    """The `name = value` lines of a prompt file, and the files that they name."""

    def __init__(self, prompt: Path) -> None:
        first, *lines = prompt.read_text(encoding="utf-8").partition("\n\n")[0].split("\n")
        if not re.fullmatch("Follow (.*) with:", first):
            raise ValueError(f"{prompt} is not a hand-out's prompt.")
        pairs = (line.partition(" = ") for line in lines)
        self.values = {name: _unquote_value(value) for name, _, value in pairs if value != "absent"}
        self.job = self.values["job"].partition("[")[0]
        self.names = [line.partition(" = ")[0] for line in lines]
        self.primary = next(name for name in self.names if name.startswith("output."))[7:]
        self.blockers: list[str] = re.findall(r"(?m)^- (B\d+): ", self.read_text("refusal"))

    def get_path(self, name: str) -> Path:
        """Return the path of the input or output `name`, which must not be absent."""
        if name not in self.values:
            raise UnsupportedJobError(f"I need an input named {name}.")
        return Path(self.values[name])

    def read_text(self, name: str) -> str:
        """Return the text of the input `name`, or an empty string if it is absent."""
        return self.get_path(name).read_text("utf-8", "replace") if name in self.values else ""

    @cached_property
    def source(self) -> dict[str, bytes]:
        """The text files under review, by the path that cites them."""
        if "file" in self.values:
            return {json.loads(self.read_text("item"))["path"]: self.get_path("file").read_bytes()}
        root = self.get_path("source")
        if root.is_dir():
            from hornwork import folder_files

            paths = {str(path.relative_to(root)): path for path in sorted(folder_files(root))}
        else:
            paths = {root.name: root}
        citable = (name for name in paths if name.isprintable() and not re.search("[:`]", name))
        files = {name: paths[name].read_bytes() for name in citable}
        return {name: data for name, data in files.items() if data.strip() and b"\0" not in data}


def _unquote_value(value: str) -> str:
    return str(json.loads(value)) if value.startswith('"') else value

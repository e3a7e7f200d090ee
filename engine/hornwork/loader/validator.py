"""Validates the structure of a YAML document, collecting every diagnostic.

Each `parse_*` method takes a `subject`, the phrase that names the node in a diagnostic.
"""

import re
from collections.abc import Collection, Iterator

from hornwork.errors import Diagnostic
from hornwork.loader.yaml_nodes import (
    MappingNode,
    Node,
    ScalarNode,
    SequenceNode,
    is_null,
    to_boolean,
)
from hornwork.model import limits
from hornwork.text import format_suggestion, truncate_line

_NAME = re.compile(r"\w[\w.-]*")
_DECIMAL = re.compile(r"[0-9]{1,9}(\.[0-9]*)?|\.[0-9]+")
_MAX_SUGGESTIONS = 100


class GeneratedNode(ScalarNode):
    """The location of generated syntax, whose errors usually repeat those of its source."""

    __slots__ = ()

    @classmethod
    def from_node(cls, source: ScalarNode) -> "GeneratedNode":
        """Return a node at the line of `source`."""
        node = cls(source)
        node.line = source.line
        return node


class YamlValidator:
    """Converts the nodes of `file` to values, and appends each error to `diagnostics`."""

    def __init__(self, file: str, diagnostics: list[Diagnostic]) -> None:
        self.file, self.diagnostics = file, diagnostics
        # Errors at a `GeneratedNode`: reported only if `diagnostics` stays empty.
        self.secondary_diagnostics: list[Diagnostic] = []

    def report_error(self, node: Node, message: str) -> None:
        """Record `message` at the line of `node`."""
        target = self.secondary_diagnostics if isinstance(node, GeneratedNode) else self.diagnostics
        target.append(Diagnostic(self.file, node.line, message))

    def report_unknown(self, node: Node, message: str, name: str, known: Collection[str]) -> None:
        """Record that `name` is not in `known`, and suggest the closest matches."""
        # Fuzzy matching is slow, and only the first diagnostics are printed.
        count = len(self.diagnostics) + len(self.secondary_diagnostics)
        hint = format_suggestion(name, known) if count < _MAX_SUGGESTIONS else ""
        self.report_error(node, f"{message} {truncate_line(name, 80)}. {hint}")

    def parse_fields(
        self, node: Node, subject: str, allowed: Collection[str], required: Collection[str] = ()
    ) -> dict[str, Node]:
        """Parse a mapping with keys from `allowed`. A key with no value counts as omitted."""
        if not isinstance(node, MappingNode):
            hint = f"must be a mapping, with keys from {', '.join(allowed)}."
            self.report_error(node, f"{subject} {_describe_node(node)}, and {hint}")
            return {}
        fields: dict[str, Node] = {}
        for key, value in node.items():
            if key not in allowed:
                self.report_unknown(key, f"{subject} has the unknown key", key, allowed)
            elif value != "" or not is_null(value):
                fields[str(key)] = value
        for name in required:
            if name not in fields:
                self.report_error(node, f"{subject} has no `{name}`. Add it.")
        return fields

    def iter_entries(self, node: Node | None, subject: str) -> Iterator[tuple[ScalarNode, Node]]:
        """Yield the entries of an optional mapping whose keys are names."""
        if node is None or is_null(node):
            return
        if not isinstance(node, MappingNode):
            hint = "must be a mapping: write `name: ...` for each."
            self.report_error(node, f"{subject} {_describe_node(node)}, and {hint}")
            return
        keys_by_casefold: dict[str, str] = {}
        for key, value in node.items():
            first = keys_by_casefold.setdefault(key.casefold(), key)
            if first is not key:
                message = f"in {subject}, {key} and {first} differ only in case. Rename one."
                self.report_error(key, message)
            if self.parse_name(key, f"a name in {subject}") is not None:
                yield key, value

    def parse_scalar(self, node: Node | None, subject: str) -> ScalarNode | None:
        """Parse an optional scalar."""
        if node is None or isinstance(node, ScalarNode):
            return node
        hint = " Put it in quotes if it starts with `{`." if isinstance(node, MappingNode) else ""
        self.report_error(node, f"{subject} must be one value.{hint}")
        return None

    def parse_name(self, node: Node | None, subject: str) -> ScalarNode | None:
        """Parse an optional identifier."""
        text = self.parse_scalar(node, subject)
        if text is None or (_NAME.fullmatch(text) and len(text.encode()) <= limits.MAX_NAME_BYTES):
            return text
        self.report_error(
            text,
            f"{subject}, {truncate_line(repr(str(text)), 80)}, must be letters, digits, `_`, `.` "
            f"and `-`, start with a letter or digit, and have at most {limits.MAX_NAME_BYTES} "
            "bytes.",
        )
        return None

    def parse_scalars(self, node: Node | None, subject: str) -> list[ScalarNode]:
        """Parse an optional list of distinct scalars."""
        if node is None or is_null(node):
            return []
        if not isinstance(node, SequenceNode):
            example = truncate_line(node if isinstance(node, ScalarNode) else "a, b", 80)
            self.report_error(node, f"{subject} must be a list: write [{example}].")
            # Recover with a one-element list, to avoid follow-on diagnostics.
            return [node] if isinstance(node, ScalarNode) and _NAME.fullmatch(node) else []
        values: dict[ScalarNode, None] = {}
        for item in node:
            if (text := self.parse_scalar(item, f"each of {subject}")) is not None:
                if text in values:
                    self.report_error(text, f"{subject} lists {text} twice. Remove one.")
                values[text] = None
        return list(values)

    def parse_strings(self, node: Node | None, subject: str) -> tuple[str, ...]:
        """Parse an optional list of distinct scalars, and drop their locations."""
        return tuple(map(str, self.parse_scalars(node, subject)))

    def parse_names(self, node: Node | None, subject: str) -> list[ScalarNode]:
        """Parse an optional list of distinct identifiers."""
        values = self.parse_scalars(node, subject)
        return [text for text in values if self.parse_name(text, f"a name in {subject}")]

    def parse_boolean(self, node: Node | None, subject: str, default: bool) -> bool:
        """Parse `true` or `false`. Return `default` if `node` is omitted or invalid."""
        if node is None:
            return default
        if (value := to_boolean(node)) is None:
            self.report_error(node, f"{subject} must be true or false.")
            return default
        return value

    def parse_choice(self, node: Node | None, subject: str, choices: Collection[str]) -> str | None:
        """Parse an optional scalar from `choices`."""
        text = self.parse_scalar(node, subject)
        if text is not None and text not in choices:
            self.report_unknown(text, f"{subject} cannot be", text, choices)
            return None
        return to_optional_str(text)

    def parse_approval(self, node: Node | None, subject: str) -> bool:
        """Parse the optional key `approval` of `subject`. Return whether it is `required`."""
        choices = ("required", "none")
        return self.parse_choice(node, f"`approval` of {subject}", choices) == "required"

    def parse_count(self, node: Node | None, subject: str, minimum: int = 1) -> int | None:
        """Parse an optional integer of at least `minimum`."""
        if (text := self.parse_scalar(node, subject)) is None:
            return None
        if re.fullmatch("[0-9]{1,9}", text) and int(text) >= minimum:
            return int(text)
        self.report_error(text, f"{subject} must be a whole number, {minimum} or more.")
        return None

    def parse_number(self, node: Node | None, subject: str, *, allow_zero: bool) -> float | None:
        """Parse an optional positive decimal number."""
        if (text := self.parse_scalar(node, subject)) is None:
            return None
        if _DECIMAL.fullmatch(text) and (allow_zero or float(text) > 0):
            return float(text)
        bound = "0 or more" if allow_zero else "above 0"
        self.report_error(text, f"{subject} must be a number, {bound}.")
        return None

    def parse_percentage(self, node: Node | None, subject: str) -> float | None:
        """Parse an optional `N%`, where N is from 0 to 100. Return N."""
        if (text := self.parse_scalar(node, subject)) is None:
            return None
        number = text.removesuffix("%").strip()
        if text.endswith("%") and _DECIMAL.fullmatch(number) and float(number) <= 100:
            return float(number)
        self.report_error(text, f"{subject} must be a percentage up to 100%, as in 10%.")
        return None


def to_optional_str(node: ScalarNode | None) -> str | None:
    """Return the text of `node` as a plain `str`."""
    return None if node is None else str(node)


def _describe_node(node: Node) -> str:
    """Describe a node that stands where a mapping was expected."""
    if not isinstance(node, ScalarNode):
        return "is a list"
    if ":\xa0" in node:
        return "has a no-break space after its colon, which makes it text"
    return "is empty" if is_null(node) else "is text"

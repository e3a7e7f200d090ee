"""Parses YAML into nodes that keep their line number and the source text of each scalar."""

import math
import re
from typing import Any, TypeAlias

from hornwork.errors import DefectsError, Diagnostic
from hornwork.model import limits
from hornwork.text import decode_utf8, truncate_line

_NULLS = ("", "~", "null", "Null", "NULL")
_BOOLEANS = {"true": True, "True": True, "TRUE": True}
_BOOLEANS |= {"false": False, "False": False, "FALSE": False}
_NUMBER = re.compile(
    r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?|[-+]?\.(?i:inf|nan)"
)
_SHORT_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]{1,18})?")


class ScalarNode(str):
    """A scalar, as its text."""

    __slots__ = ("line", "plain")
    line: int
    # Unquoted and untagged, so it may denote null, a boolean or a number.
    plain: bool


class MappingNode(dict[ScalarNode, "Node"]):
    """A mapping with scalar keys."""

    __slots__ = ("line",)
    line: int


class SequenceNode(list["Node"]):
    """A sequence."""

    __slots__ = ("line",)
    line: int


Node: TypeAlias = ScalarNode | MappingNode | SequenceNode


def make_scalar(value: str, line: int, plain: bool = True) -> ScalarNode:
    """Return a scalar node with the text `value` at `line`."""
    text = ScalarNode(value)
    text.line, text.plain = line, plain
    return text


def is_null(node: Node | None) -> bool:
    """Return whether `node` is omitted or is a YAML null."""
    return node is None or (isinstance(node, ScalarNode) and node.plain and node in _NULLS)


def to_boolean(node: Node) -> bool | None:
    """Return the value of an unquoted `true` or `false`, or None for any other node."""
    return _BOOLEANS.get(node) if isinstance(node, ScalarNode) and node.plain else None


def to_python(node: Node, file: str = "", *, as_typed: bool = False) -> Any:
    """Convert `node` to plain data. Raise `DefectsError`, naming `file`, for NaN or infinity.

    Decimal numbers follow YAML 1.2, but `007` and `no` stay text. With `as_typed`, so does any
    number whose spelling would change.
    """
    if isinstance(node, MappingNode):
        return {str(key): to_python(value, file, as_typed=as_typed) for key, value in node.items()}
    if isinstance(node, SequenceNode):
        return [to_python(item, file, as_typed=as_typed) for item in node]
    if is_null(node):
        return None
    if (boolean := to_boolean(node)) is not None:
        return boolean
    if not node.plain or not (_SHORT_NUMBER if as_typed else _NUMBER).fullmatch(node):
        return str(node)
    number = math.nan if node[-1].isalpha() else float(node)
    if not math.isfinite(number):
        message = f"{truncate_line(node, 40)} is not a finite number. Quote it if it is text."
        raise make_error(file, node.line, message)
    if node.lstrip("+-").isdecimal():
        number = int(node)
    return str(node) if as_typed and str(number) != node else number


def decode_document(data: bytes, file: str) -> str:
    """Decode `data` as UTF-8 and drop its byte-order mark. Raise `DefectsError` for `file`."""
    if len(data) > limits.MAX_DOCUMENT_BYTES:
        limit = limits.MAX_DOCUMENT_BYTES // limits.MIB
        raise make_error(file, 1, f"the file is over the limit of {limit} MiB. Split it.")
    try:
        return decode_utf8(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise make_error(file, line, "the file is not UTF-8 text. Save it as UTF-8.") from None


def parse_yaml(text: str, file: str, diagnostics: list[Diagnostic] | None = None) -> Node:
    """Parse one document. Duplicate keys are appended to `diagnostics` if given, else raised."""
    # Here, since a call that reads only JSON members need not import it.
    import yaml

    builder = _NodeBuilder(file)
    try:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            builder.handle_event(event)
    except yaml.MarkedYAMLError as error:
        raise _make_syntax_error(error, text, file) from None
    except (yaml.YAMLError, UnicodeError):
        control = re.search(r"[^\t\n\r -~\x85\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]", text)
        line = text.count("\n", 0, control.start() if control else 0) + 1
        raise make_error(file, line, "YAML allows no control character. Remove it.") from None
    if diagnostics is not None:
        diagnostics += builder.duplicate_keys
    elif builder.duplicate_keys:
        raise DefectsError(builder.duplicate_keys)
    return make_scalar("", 1) if builder.root is None else builder.root


def make_error(file: str, line: int, message: str) -> DefectsError:
    """Return an exception with one diagnostic."""
    return DefectsError([Diagnostic(file, line, message)])


def _make_syntax_error(error: Any, text: str, file: str) -> DefectsError:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    hint = (
        "Check the indentation and brackets, and quote a value that holds `: ` or starts with `{`."
    )
    lines = text.split("\n")[:line]
    if re.match(r" *\t", lines[-1]):
        hint = "Indent with spaces, not tabs."
    elif text.lstrip().startswith("```"):
        hint = "Remove the Markdown fence around it."
    elif nbsp_lines := [n for n, text in enumerate(lines, 1) if re.search(r"(^ *|[:-])\xa0", text)]:
        hint = f"Line {nbsp_lines[-1]} has a no-break space. Replace it with a space."
    context = ""
    if error.context and error.context_mark and error.context_mark.line + 1 != line:
        context = f" ({error.context} from line {error.context_mark.line + 1})"
    return make_error(file, line, f"this is not valid YAML: {error.problem}{context}. {hint}")


class _OpenCollection:
    """A mapping or sequence whose end event has not been parsed yet."""

    __slots__ = ("anchor", "height", "key", "node", "start")

    def __init__(
        self, node: MappingNode | SequenceNode, anchor: str | None, start: tuple[int, int]
    ) -> None:
        self.node, self.anchor, self.start = node, anchor, start
        self.key: ScalarNode | None = None
        self.height = 0


class _NodeBuilder:
    """Builds nodes from parser events without recursion, counting what aliases expand to."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.root: Node | None = None
        self.duplicate_keys: list[Diagnostic] = []
        self.stack: list[_OpenCollection] = []
        self.anchors: dict[str, tuple[Node, int, int, int]] = {}
        self.nodes = self.characters = 0

    def handle_event(self, event: Any) -> None:
        """Consume one PyYAML parser event."""
        kind, line = type(event).__name__, event.start_mark.line + 1
        if kind == "ScalarEvent":
            text = make_scalar(event.value, line, not event.style and event.tag is None)
            if event.anchor:
                self.anchors[event.anchor] = (text, 1, len(text), 0)
            self.count_nodes(1, len(text), 0, line)
            self.add_node(text, 0)
        elif kind in ("MappingStartEvent", "SequenceStartEvent"):
            node = MappingNode() if kind == "MappingStartEvent" else SequenceNode()
            node.line = line
            self.stack.append(_OpenCollection(node, event.anchor, (self.nodes, self.characters)))
            self.count_nodes(1, 0, 0, line)
        elif kind in ("MappingEndEvent", "SequenceEndEvent"):
            self.close_collection(self.stack.pop())
        elif kind == "AliasEvent":
            if event.anchor not in self.anchors:
                hint = "Define it earlier, or quote the value."
                raise make_error(
                    self.file, line, f"*{event.anchor} refers to no complete anchor. {hint}"
                )
            aliased, nodes, characters, height = self.anchors[event.anchor]
            self.count_nodes(nodes, characters, height, line)
            self.add_node(aliased, height)

    def count_nodes(self, nodes: int, characters: int, height: int, line: int) -> None:
        """Add to the expanded size of the document. Raise `DefectsError` above a limit."""
        self.nodes += nodes
        self.characters += characters
        if self.nodes > limits.MAX_DOCUMENT_NODES or self.characters > limits.MAX_DOCUMENT_BYTES:
            max_mib = limits.MAX_DOCUMENT_BYTES // limits.MIB
            limit = f"{limits.MAX_DOCUMENT_NODES:,} values or {max_mib} MiB"
            message = f"with its aliases expanded, the document is over the limit of {limit}."
            raise make_error(self.file, line, message)
        if len(self.stack) + height > limits.MAX_NESTING_DEPTH:
            raise make_error(
                self.file, line, f"nesting is over the limit of {limits.MAX_NESTING_DEPTH} levels."
            )

    def close_collection(self, collection: _OpenCollection) -> None:
        """Apply merge keys, register the anchor, and add the collection to its parent."""
        node = collection.node
        if isinstance(node, MappingNode) and "<<" in node:
            merged = node.pop(ScalarNode("<<"))
            for source in merged if isinstance(merged, SequenceNode) else [merged]:
                if not isinstance(source, MappingNode):
                    raise make_error(self.file, source.line, "`<<` merges only mappings.")
                node.update({key: value for key, value in source.items() if key not in node})
        if collection.anchor:
            size = self.nodes - collection.start[0], self.characters - collection.start[1]
            self.anchors[collection.anchor] = (node, *size, collection.height + 1)
        self.add_node(node, collection.height + 1)

    def add_node(self, node: Node, height: int) -> None:
        """Add `node` to the innermost open collection, or make it the root."""
        if not self.stack:
            if self.root is None:
                self.root = node
            elif not is_null(node):
                raise make_error(self.file, node.line, "a second document starts here. Keep one.")
            return
        parent = self.stack[-1]
        if height > parent.height:
            parent.height = height
        if isinstance(parent.node, SequenceNode):
            parent.node.append(node)
        elif parent.key is not None:
            parent.node.setdefault(parent.key, node)
            parent.key = None
        elif isinstance(node, ScalarNode):
            if node.plain and node.startswith("\xa0"):
                hint = "Replace them with spaces."
                raise make_error(self.file, node.line, f"no-break spaces indent this line. {hint}")
            if node in parent.node:
                message = f"the key {node} is repeated. Remove or rename one."
                self.duplicate_keys.append(Diagnostic(self.file, node.line, message))
            parent.key = node
        else:
            raise make_error(self.file, node.line, "a key must be text. Quote a value with `{{`.")

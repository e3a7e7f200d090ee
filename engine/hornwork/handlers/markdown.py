"""Markdown structure for checks: headings, sections, blocks, links and anchors.

Time is linear in the input and memory is bounded: only block structure is retained, inline
content is parsed on demand, and a document over a limit is rejected rather than parsed in part.
"""

from __future__ import annotations

import re
import textwrap
import unicodedata
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from html.parser import HTMLParser
from typing import TYPE_CHECKING, Any, NamedTuple

from hornwork.errors import InputError

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_NESTING_DEPTH = 100
MAX_TOKEN_COUNT = 250_000
_TABLE_DELIMITER = re.compile(r"[^\n]*\n(?=[^\n]*\|)[ |:]*-[ |:-]*(?:\n|\Z)")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_LINK_START = r"[\[<]"
_NUMBERING = r"(?:\d+(?:\.\d+)+\.?|(?:\d+|[ivx]+|[a-z])[.)])"


class MarkdownLimitError(InputError):
    """A document exceeds `MAX_NESTING_DEPTH` or `MAX_TOKEN_COUNT`."""


class Heading(NamedTuple):
    """A heading. Line indexes are zero-based."""

    title: str
    level: int
    start: int
    # Inside a list or a block quote, where it starts no section.
    is_nested: bool


class Block(NamedTuple):
    """A top-level block, or an item of a top-level list without its marker."""

    # The markdown-it token type, such as "paragraph" or "list_item".
    kind: str
    start: int
    text: str


class _BoundedTokenList(list["Token"]):
    """Token sink that raises where markdown-it would skip input or exhaust memory."""

    def append(self, token: Token) -> None:
        if token.level >= MAX_NESTING_DEPTH:
            raise MarkdownLimitError(
                f"Lists or quotes are nested over {MAX_NESTING_DEPTH // 2} deep. Flatten them."
            )
        if len(self) >= MAX_TOKEN_COUNT:
            raise MarkdownLimitError(
                f"The Markdown has over {MAX_TOKEN_COUNT:,} elements. Shorten it."
            )
        super().append(token)


class _HtmlAttributeParser(HTMLParser):
    """Collects the link targets and the anchor names of raw HTML."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.links: list[str] = []
        self.anchors: list[str] = []
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.links += [value for name, value in attrs if value and name in ("href", "src")]
        self.anchors += [value for name, value in attrs if value and name in ("id", "name")]


@cache
def _get_block_parser(references: bool) -> MarkdownIt:
    from markdown_it import MarkdownIt, rules_block

    def parse_reference(state: Any, start: int, end: int, silent: bool) -> bool:
        is_footnote = state.src.startswith("[^", state.bMarks[start] + state.tShift[start])
        return references and not is_footnote and rules_block.reference(state, start, end, silent)

    # The table rule stays off: it allocates three tokens a cell. A table parses as a paragraph.
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING_DEPTH + 2})
    parser.block.ruler.at("reference", parse_reference)
    return parser


@cache
def _get_inline_parser() -> MarkdownIt:
    """Keep the default `maxNesting`: the cost of each unmatched `[` is proportional to it."""
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark")


def normalize_title(title: str) -> str:
    """Remove differences of case, Unicode form, emoji, apostrophes and edge punctuation."""
    text = re.sub(r"['`\xb4\u2018\u2019\u02bc]|\d\ufe0f?\u20e3|[\ufe00-\ufe0f]", "", title)
    text = unicodedata.normalize("NFKC", text).casefold()
    if not text.isascii() or "^" in text:
        text = "".join(
            char for char in text if unicodedata.category(char) not in ("So", "Sk", "Cf")
        )
    return " ".join(text.split()).strip(" *_:.") or title


def normalize_anchor(anchor: str) -> str:
    """Return `anchor` in the form in which `MarkdownDocument.anchors` holds it."""
    return unicodedata.normalize("NFC", anchor).lower()


class MarkdownDocument:
    """A parsed Markdown text. Any access may raise `MarkdownLimitError`."""

    def __init__(self, text: str, *, references: bool = True) -> None:
        """Without `references`, a line such as `[report]: wrong` is text, not a link definition."""
        self._text = text.replace("\r\n", "\n").replace("\r", "\n")
        parser = _get_block_parser(references)
        self._environment: dict[str, Any] = {}
        self._tokens = _BoundedTokenList()
        parser.block.parse(self._text, parser, self._environment, self._tokens)

    @cached_property
    def headings(self) -> list[Heading]:
        """Every heading, in order."""
        return [
            Heading(self._extract_text(title), int(token.tag[1]), token.map[0], token.level > 0)
            for token, title in zip(self._tokens, self._tokens[1:], strict=False)
            if token.type == "heading_open" and token.map
        ]

    @cached_property
    def blocks(self) -> list[Block]:
        """Every top-level block, in order. A list contributes its items."""
        blocks, lines = [], self._text.split("\n")
        for token in self._tokens:
            kind = token.type.removesuffix("_open")
            is_top_level = token.level == (1 if kind == "list_item" else 0)
            if not (is_top_level and token.map) or kind.endswith("_list"):
                continue
            first, *rest = lines[token.map[0] : token.map[1]]
            if kind == "list_item":
                first = first.lstrip().removeprefix(token.info + token.markup)
            text = (first.strip() + "\n" + textwrap.dedent("\n".join(rest))).strip()
            is_table = kind == "paragraph" and _TABLE_DELIMITER.match(text)
            blocks.append(Block("table" if is_table else kind, token.map[0], text))
        return blocks

    @cached_property
    def _sections(self) -> dict[str, list[tuple[int, int]]]:
        """The index ranges in `blocks` of the sections with each normalized title."""
        sections, starts = defaultdict(list), [block.start for block in self.blocks]
        # For each heading level, the index of the next heading that ends a section of that level.
        ends = dict.fromkeys(range(1, 7), len(starts))
        for heading in reversed(self.headings):
            if heading.is_nested:
                continue
            index, title = bisect_left(starts, heading.start), normalize_title(heading.title)
            for key in {title, re.sub(rf"^(?:{_NUMBERING}|\d+:?) [-\u2013\u2014 ]*", "", title)}:
                sections[key].append((index + 1, ends[heading.level]))
            ends |= dict.fromkeys(range(heading.level, 7), index)
        return sections

    def find_sections(self, title: str) -> list[list[Block]]:
        """Return the content of each section called `title`, with its subsections.

        Horizontal rules and comments are not content. A heading that encloses another of the same
        name, as a document's title may, is not a section.
        """
        key = re.sub(rf"^{_NUMBERING} ", "", normalize_title(title))
        ranges = sorted(self._sections.get(key, ()))
        return [
            [block for block in self.blocks[start:end] if _has_content(block)]
            for index, (start, end) in enumerate(ranges, 1)
            if index == len(ranges) or ranges[index][0] > end
        ]

    def iter_spans(self, required: str) -> Iterator[Token]:
        """Yield the inline tokens, and HTML blocks, of each block that matches regex `required`."""
        for token in self._tokens:
            if token.type == "html_block":
                yield token
            elif token.type == "inline" and re.search(required, token.content):
                is_table = _TABLE_DELIMITER.match(token.content)
                for text in token.content.split("\n") if is_table else [token.content]:
                    yield from self._parse_inline(text)

    def list_links(self, required: str = _LINK_START) -> list[str]:
        """Return the distinct targets of links and images, in Markdown or in raw HTML.

        A block that does not match regex `required` is skipped, unless it may use a definition.
        """
        targets: dict[str, None] = {}
        for span in self.iter_spans(_LINK_START if "references" in self._environment else required):
            if span.type.startswith("html_"):
                targets |= dict.fromkeys(_HtmlAttributeParser(span.content).links)
            elif target := span.attrGet("href") or span.attrGet("src"):
                targets[str(target)] = None
        return list(targets)

    @cached_property
    def anchors(self) -> set[str]:
        """The fragment identifiers: headings as GitHub names them, and ids in raw HTML."""
        counts: Counter[str] = Counter()
        anchors = set()
        for heading in self.headings:
            slug = "".join(
                char
                for char in normalize_anchor(heading.title).replace(" ", "-")
                if char in "-_" or unicodedata.category(char)[0] in "LMN"
            )
            anchors.add(f"{slug}-{counts[slug]}" if counts[slug] else slug)
            counts[slug] += 1
        for span in self.iter_spans("<"):
            if span.type.startswith("html_"):
                anchors.update(map(normalize_anchor, _HtmlAttributeParser(span.content).anchors))
        return anchors

    def _parse_inline(self, text: str) -> list[Token]:
        parser = _get_inline_parser()
        return parser.inline.parse(text, parser, self._environment, _BoundedTokenList())

    def _extract_text(self, inline: Token) -> str:
        spans = self._parse_inline(inline.content)
        return "".join(
            " " if span.type == "softbreak" else span.content
            for span in spans
            if span.type != "html_inline"
        ).strip()


def _has_content(block: Block) -> bool:
    return block.kind != "hr" and bool(_COMMENT.sub("", block.text).strip())

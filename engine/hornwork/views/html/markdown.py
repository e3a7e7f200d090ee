"""Renders a worker's Markdown as HTML that has no raw HTML and loads nothing."""

import re
from collections.abc import Sequence
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from hornwork.text import escape_control_characters

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.S)
_EXTERNAL_URL = re.compile(r"https?://|mailto:", re.I)
_MAX_NESTING, _MAX_LENGTH = 40, 200_000
# A document's headings rank below those of the page.
_HEADING_OFFSET = 3


def render_markdown(text: str) -> Markup | None:
    """Return `text` as HTML, or None if it is too long, or too deep to be parsed whole."""
    if len(text) > _MAX_LENGTH:
        return None
    text, html = escape_control_characters(text), Markup()
    if match := _FRONT_MATTER.match(text):
        html = Markup('<pre class="front-matter">{}</pre>').format(match[1])
        text = text[match.end() :]
    parser = _get_parser()
    tokens = parser.parse(text)
    if any(token.level >= _MAX_NESTING - 1 for token in tokens):
        return None
    _sanitize_tokens(tokens)
    return html + Markup(parser.renderer.render(tokens, parser.options, {}))


@cache
def _get_parser() -> MarkdownIt:
    options = {"html": False, "maxNesting": _MAX_NESTING}
    return MarkdownIt("commonmark", options).enable(["table", "strikethrough"])


def _sanitize_tokens(tokens: Sequence[Token]) -> None:
    for token in tokens:
        if token.type == "image":
            token.type, token.children = "code_inline", None
            token.content, token.attrs = f"image: {token.content} ({token.attrs['src']})", {}
        elif token.type == "link_open":
            # A relative link names a file of the artifact, which this page does not serve.
            url = str(token.attrs["href"])
            token.attrs = {"title": url}
            if _EXTERNAL_URL.match(url):
                token.attrs |= {"href": url, "rel": "noreferrer", "target": "_blank"}
        elif token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(6, int(token.tag[1]) + _HEADING_OFFSET)}"
        elif "style" in token.attrs:
            # The content security policy forbids inline styles, here a column's alignment.
            token.attrs = {"class": str(token.attrs["style"]).replace("text-align:", "align-")}
        _sanitize_tokens(token.children or ())

"""Confirms that a section has content, by parsing only that part of a Markdown text."""

import re
from functools import lru_cache

from hornwork.handlers.markdown import MarkdownDocument, normalize_title

# At the left margin, a heading or a code fence ends every block but a fence and raw HTML. A line
# whose meaning depends on its context, such as an indented fence, is `ambiguous`.
_OUTLINE = re.compile(
    r"\n(?:(?P<heading>#{1,6} .*)"
    r"|(?P<fence>(?P<mark>[`~])(?P=mark){2,}+)[^`\n]*+"
    r"(?:\n.*+)*?\n {0,3}(?P=fence)(?P=mark)*+[ \t]*+(?=\n|\Z)"
    r"|(?P<ambiguous> {0,3}(?:```|~~~|[<#])|(?<!\n\n) {0,3}(?:-+|=+)[ \t]*(?=\n|\Z)))"
)


def is_section_confirmed(text: str, title: str) -> bool:
    """Return True only if `find_sections(title)` would give content. False leaves that open."""
    headings, key = _list_headings(text), normalize_title(title)
    indexes = [index for index, (_, heading) in enumerate(headings) if key in heading]
    if len(indexes) != 1:
        return False
    # The next heading is content if it starts a subsection.
    start, _, end, *_ = [offset for offset, _ in headings[indexes[0] :][:3]] + [len(text)] * 2
    return any(MarkdownDocument(text[start:end]).find_sections(title))


@lru_cache(maxsize=1)
def _list_headings(text: str) -> list[tuple[int, str]]:
    """Return the offset and normalized line of each heading; none if a line is ambiguous."""
    matches = [] if "\r" in text else list(_OUTLINE.finditer(f"\n{text}"))
    if any(match["ambiguous"] for match in matches):
        return []
    return [(m.start(), normalize_title(m["heading"])) for m in matches if m["heading"]]

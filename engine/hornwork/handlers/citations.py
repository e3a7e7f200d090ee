"""Checks citations of source lines, such as `parser.py:12` and `lib/parser.py:12-20`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from hornwork.handlers.candidates import Candidate
from hornwork.handlers.markdown import Block, MarkdownDocument
from hornwork.text import format_count, format_suggestion, truncate_line

_RANGE = r"L?(\d{1,12})(?: ?[-\u2013] ?L?(\d{1,12}))?"
_LINES = rf"(?P<lines>{_RANGE}(?:, ?{_RANGE})*)"
_IN_CODE = re.compile(rf"(?P<path>[^:]+):{_LINES}")
# In prose, `a.py:3, 12 times` cites one line.
_IN_PROSE = re.compile(
    rf"(?<![\w./:@+-])(?P<path>[\w./@+-]{{1,1000}}\.[A-Za-z]\w*):(?P<lines>{_RANGE})"
)
_FILE_NAME = re.compile(r"[\w./@+ -]+\.[A-Za-z]\w*")
# A suggestion compares the path with every file of the source.
_MAX_SUGGESTIONS = 20


def citation_findings(
    candidate: Candidate,
    files: Mapping[str, bytes],
    sections: Iterable[str] = (),
    *,
    directory_name: str = "",
) -> Iterator[str]:
    """Yield each citation that names no lines of `files`, and each uncited claim in `sections`.

    A cited path may start with `directory_name`, the name of the directory that contains `files`.
    """

    @cache
    def count_lines(path: str) -> int:
        return len(files[path].splitlines())

    document = candidate.markdown
    for index, (cited_path, lines) in enumerate(dict.fromkeys(_iter_citations(document, files))):
        path = cited_path.removeprefix("./")
        path = path if path in files else path.removeprefix(f"{directory_name}/")
        subject = f"The citation `{truncate_line(cited_path)}:{truncate_line(lines)}`"
        if path not in files:
            hint = format_suggestion(path, files) if index < _MAX_SUGGESTIONS else ""
            if re.search(r"(^|/)\.[^./]", path):
                hint = "Hidden files are excluded from it, so name the file without a line."
            yield f"{subject} names no file of the source. {hint}"
        elif not all(
            1 <= int(first) <= int(last or first) <= count_lines(path)
            for first, last in re.findall(_RANGE, lines)
        ):
            size = format_count(count_lines(path), "line")
            yield f"{subject} does not resolve: {path} has {size}. Cite lines that exist, in order."
    for title in sections:
        claims = (
            claim for blocks in document.find_sections(title) for claim in _list_claims(blocks)
        )
        for claim in dict.fromkeys(claims):
            is_empty = claim.strip("*_. ").lower() in ("none", "")
            if not is_empty and not any(_iter_citations(MarkdownDocument(claim), files)):
                excerpt = truncate_line(claim, 80)
                yield f'In {title}, "{excerpt}" cites nothing. Add `path:line` to it.'


def _list_claims(blocks: list[Block]) -> list[str]:
    """Each list item and each subsection is a claim. So is a section that has only prose."""
    parts: list[list[Block]] = [[]]
    for block in blocks:
        if block.kind == "heading":
            parts.append([])
        parts[-1].append(block)
    claims = [block.text for block in parts[0] if block.kind == "list_item"]
    for part in parts[1:] if claims or parts[1:] else parts:
        if any(block.kind != "heading" for block in part):
            claims.append("\n\n".join(block.text for block in part))
    return claims


def _iter_citations(
    document: MarkdownDocument, files: Mapping[str, bytes]
) -> Iterator[tuple[str, str]]:
    for span in document.iter_spans(r":L?\d"):
        whole = _IN_CODE.fullmatch(span.content) if span.type == "code_inline" else None
        if whole and (whole["path"] in files or _FILE_NAME.fullmatch(whole["path"])):
            yield whole["path"], whole["lines"]
        elif span.type in ("text", "code_inline", "html_block"):
            for match in _IN_PROSE.finditer(span.content):
                yield match["path"], match["lines"]

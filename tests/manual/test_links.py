"""Every relative link of the README and the manual leads to a file, and to a heading in it."""

from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from hornwork.handlers.markdown import MarkdownDocument
from tests.manual.pages import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def find_broken_links(path):
    for block in MarkdownIt().enable("table").parse(path.read_text(encoding="utf-8")):
        for span in block.children or ():
            link = span.attrGet("href") or span.attrGet("src")
            if link and not (parts := urlsplit(link)).scheme:
                target = path.parent / unquote(parts.path) if parts.path else path
                if not target.exists() or (
                    parts.fragment and parts.fragment not in list_anchors(target)
                ):
                    yield link


def list_anchors(path):
    return MarkdownDocument(path.read_text(encoding="utf-8")).anchors


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_every_link_resolves(path):
    assert list(find_broken_links(path)) == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    path = tmp_path / "a.md"
    path.write_text("# It's here\n\n[1](#its-here) [2](a.md#gone) ![3](b.png) `[4](code.md)`\n")
    assert list(find_broken_links(path)) == ["a.md#gone", "b.png"]

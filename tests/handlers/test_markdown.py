"""Sections, links and anchors of Markdown members, and the limits of the parser."""

import pytest

from hornwork.handlers import markdown
from hornwork.handlers.markdown import MarkdownDocument, MarkdownLimitError


def make_nested_list(depth):
    return "".join("  " * level + "- item\n" for level in range(depth))


@pytest.mark.parametrize(
    ("title", "heading"),
    [
        ("Summary", "1.1 Summary"),
        ("Summary", "IV. **SUMMARY:**"),
        ("Summary", "⚠️ 2) Summary 📋"),
        ("Summary", "1\ufe0f\u20e3 Summary"),
        ("1. Summary", "Summary"),
        ("What's next", "What\u2019s next"),
        ("R\xe9sum\xe9", "Re\u0301sume\u0301"),
        ("2024 results", "2024 Results"),
    ],
)
def test_a_section_matches_across_decoration(title, heading):
    (section,) = MarkdownDocument(f"## {heading}\n\nText.").find_sections(title)
    assert [block.text for block in section] == ["Text."]


@pytest.mark.parametrize(("title", "heading"), [("2024 results", "2023 results"), ("C++", "C#")])
def test_different_titles_do_not_match(title, heading):
    assert MarkdownDocument(f"## {heading}\n\nText.").find_sections(title) == []


def test_a_section_includes_subsections_but_not_rules_or_comments():
    document = MarkdownDocument("## A\n---\n<!-- TODO -->\n## B\n### C\nText.\n# D\nOther.")
    assert document.find_sections("A") == [[]]
    assert [block.text for block in document.find_sections("B")[0]] == ["### C", "Text."]


def test_links_include_raw_html_and_table_cells_but_not_footnotes():
    text = (
        'A[^1] [b][r] <a href="a.md">x</a>\n\n<img src="b.png">\n\n<!-- <a href="no"> -->\n\n'
        "| x |\n|---|\n| ` |\n| [c](c.md) ` |\n\n[^1]: Ibid.\n\n[r]: r.md\n"
    )
    assert MarkdownDocument(text).list_links() == ["r.md", "a.md", "b.png", "c.md"]


def test_anchors_keep_combining_marks_and_number_repeats():
    document = MarkdownDocument('# सारांश\n# A b!\n# A b\n<a id="Top"></a>')
    assert document.anchors == {"सारांश", "a-b", "a-b-1", "top"}


def test_a_document_is_parsed_whole_or_rejected(monkeypatch):
    assert MarkdownDocument(make_nested_list(30) + "\n[a](a.md)").list_links() == ["a.md"]
    for text in (make_nested_list(60), ">" * 200 + " quote"):
        with pytest.raises(MarkdownLimitError, match="nested"):
            MarkdownDocument(text)
    monkeypatch.setattr(markdown, "MAX_TOKEN_COUNT", 100)
    with pytest.raises(MarkdownLimitError, match="over 100 elements"):
        MarkdownDocument("- item\n" * 100)
    table = "| a | b |\n|---|---|\n" + "| `1` | [2](x.md) |\n" * 1000
    assert MarkdownDocument(table).list_links() == ["x.md"]


def test_a_title_that_encloses_a_section_of_its_own_name_is_not_that_section():
    sections = MarkdownDocument("# a\nIntro.\n## A\nOne.\n## A\nTwo.").find_sections("A")
    assert [[block.text for block in blocks] for blocks in sections] == [["One."], ["Two."]]

"""The shortcuts that parse part of a Markdown text agree with a parse of all of it."""

import random

from hornwork.handlers.markdown import MarkdownDocument
from hornwork.handlers.sections import is_section_confirmed

COMMON_LINES = ("", "", "Text.", "## Findings", "# Findings", "## Other", "### Detail", "- item")
RARE_LINES = (
    *("```", "````", "~~~", "``` python", "  ```", "    ```", "- ```", "> ```", "```\t", "``` `"),
    *("<!--", "-->", "<div>", "<!-- comment -->", "---", "===", "  # Findings", "> # Findings"),
    *("Findings", "#", "#\tFindings", "## 1. **Findings**", "[findings]: a.md", "    code"),
)


def test_a_confirmed_section_has_content_in_the_whole_document():
    generator, confirmed_count = random.Random(0), 0
    for _ in range(10_000):
        text = "\n".join(generator.choices(COMMON_LINES * 4 + RARE_LINES, k=7))
        if is_section_confirmed(text, "Findings"):
            confirmed_count += 1
            assert any(MarkdownDocument(text).find_sections("Findings")), text
    assert confirmed_count > 300


def test_a_heading_in_a_code_block_does_not_prevent_confirmation():
    text = "# Title\n\n```sh\n# Findings\n```\n\n---\n\n## Findings\n\n### First\n"
    assert is_section_confirmed(text, "Findings")

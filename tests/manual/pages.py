"""Reads the manual's pages, and executes their examples as a reader would.

A block that starts with `# PATH.EXT` is saved as that file. A `sh` block is run, and must exit with
0 or as its comment says. The lines of a `text` block must be among its output, in order, where
`...` matches any text.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

from markdown_it import MarkdownIt

from tests.support.harness import save_file

ROOT = Path(__file__).parents[2]


def build_environment():
    """Return the current environment, with this interpreter first in `PATH`."""
    return os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}


def read_page(name):
    return (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")


def read_section(name, title):
    """Return the text under a heading, up to the next heading of any level."""
    match = re.search(rf"(?ms)^#+ {re.escape(title)}\n(.*?)(?=^#+ |\Z)", read_page(name))
    assert match, f"{name}.md has no heading {title}"
    return match[1]


def find_code_words(text):
    """Return the names and options in the code spans of `text`."""
    spans = re.findall(r"`([^`\n]+)`", text)
    return {word for span in spans for word in re.findall(r"[\w-]+", span)}


def run_script(script, directory):
    """Run `script`, check its exit code, and return its stdout and stderr."""
    process = subprocess.run(
        ["sh", "-ec", script],
        cwd=directory,
        env=build_environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    exit_code = re.search(r"# exits with (\d)", script)
    assert process.returncode == (int(exit_code[1]) if exit_code else 0), script + process.stdout
    return process.stdout


def run_examples(markdown, directory):
    """Execute the blocks of `markdown` in `directory`."""
    output = None
    # A proof stays valid when a rule moves within its file.
    for block in MarkdownIt().parse(re.sub(r"\.dl:\d+", ".dl:...", markdown)):
        if block.info == "sh":
            output = run_script(block.content, directory)
        elif block.info == "text":
            lines = iter(output.splitlines())
            for expected in block.content.splitlines():
                pattern = ".*".join(map(re.escape, expected.split("...")))
                assert any(re.fullmatch(pattern, line) for line in lines), f"{expected}\n{output}"
        elif block.type == "fence" and (name := re.match(r"# ([\w/]+\.\w+)\n", block.content)):
            save_file(directory / name[1], block.content)
    assert output is not None

import difflib
import random
import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hornwork.session import open_session
from hornwork.views import diff
from hornwork.views.diff import diff_versions, iter_hunks
from tests.support.harness import RunHarness, compute_version
from tests.support.plan_builders import make_checked_plan


def apply_patch(old, lines):
    """Applies hunks as `patch` would, checking each line that they quote."""
    source, result, index, padded_lines = re.findall(r"[^\n]*\n|[^\n]+", old), [], 0, [*lines, "@"]
    for line, next_line in pairwise(padded_lines):
        text = line[1:] + "\n" * (next_line[0] != "\\")
        if heading := re.fullmatch(r"@@ -(\d+)(,\d+)? \+\S+ @@", line):
            start = int(heading[1]) - (heading[2] != ",0")
            result, index = result + source[index:start], start
        if line[0] in " -":
            assert source[index] == text
            index += 1
        if line[0] in " +":
            result.append(text)
    return "".join(result + source[index:])


@given(st.text("ab\n\x0c", max_size=60), st.text("ab\n\x0c", max_size=60), st.integers(0, 3))
@settings(deadline=None)
def test_a_diff_turns_the_old_text_into_the_new(old, new, context):
    assert apply_patch(old, iter_hunks(old, new, context)) == new


def test_a_few_edits_to_a_long_text_give_a_short_diff():
    old = [f"line {number}\n" for number in range(50_000)]
    new = [f"edited {n}\n" if n % 5000 == 7 else line for n, line in enumerate(old)]
    lines = list(iter_hunks("".join(old), "".join(new), 0))
    assert lines[:3] == ["@@ -8 +8 @@", "-line 7", "+edited 7"]
    assert len(lines) == 30


def test_texts_that_are_hard_to_match_get_a_bounded_search_and_a_true_diff(monkeypatch):
    generator, compared = random.Random(1), []
    old, new = ("".join(f"{generator.randrange(150)}\n" for _ in range(30_000)) for _ in range(2))
    search = difflib.SequenceMatcher.find_longest_match

    def count_comparisons(self, alo, ahi, blo, bhi):
        compared.append(sum(len(self.b2j.get(line, ())) for line in self.a[alo:ahi]))
        return search(self, alo, ahi, blo, bhi)

    monkeypatch.setattr(difflib.SequenceMatcher, "find_longest_match", count_comparisons)
    monkeypatch.setattr(diff, "_MAX_COMPARISONS", 500_000)
    assert apply_patch(old, iter_hunks(old, new)) == new
    assert 0 < sum(compared) < 500_000


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("a\r\nb\r\n", "a\r\nc\r\n", ["@@ -1,2 +1,2 @@", " a", "-b", "+c"]),
        ("a\r\n", "a\n", ["@@ -1 +1 @@", "-a\r", "+a"]),
        ("a\n", "a", ["@@ -1 +1 @@", "-a", "+a", "\\ No newline at end of file"]),
    ],
)
def test_line_ends_show_only_where_they_differ(old, new, expected):
    assert list(iter_hunks(old, new)) == expected


def test_only_stored_text_has_a_diff(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    harness.submit_outputs(writer="bad\n")
    harness.submit_outputs(writer="bad \0")
    with open_session(harness.run) as session:
        text = compute_version("bad\n")
        assert diff_versions(session, "absent", text)[2:] == ["@@ -0,0 +1 @@", "+bad"]
        assert diff_versions(session, text, text) == []
        assert diff_versions(session, text, compute_version("bad \0")) is None
        assert diff_versions(session, text, compute_version("Write it.\n")) is None

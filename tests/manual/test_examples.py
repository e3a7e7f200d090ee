"""The examples of the manual run, and print what the pages show."""

import re

import pytest

import hornwork
from tests.manual.pages import read_page, read_section, run_examples

PAGES = ["tutorial", "recipes", "plans", "templates", "handlers", "coordinating", "agent-guide"]


@pytest.mark.parametrize("name", [*PAGES, "python"])
def test_the_examples_of_a_page_print_what_it_shows(tmp_path, name):
    run_examples(read_page(name), tmp_path)


def test_the_proofs_are_real_and_the_listed_queries_have_answers(tmp_path):
    run_examples(read_page("explanations"), tmp_path)
    queries = re.findall(r"(?m)^\| `(.+?)` \|", read_section("explanations", "Open keys"))
    hornwork.judge(tmp_path / "bad", "summary", outcome="refused", findings="No.")
    assert queries
    assert [query for query in queries if not hornwork.query(tmp_path / "bad", query).answers] == []

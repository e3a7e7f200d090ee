"""Library modules that a handler or a check imports are inputs, and child processes find them."""

import pytest

from hornwork.loader.imports import find_imported_files
from tests.loader.recording import RecordingRun
from tests.support.harness import save_file

CHECK = """
import helpers.words
def check(candidate, attempt):
    return [f"Remove {word}." for word in helpers.words.BANNED if word in candidate.body]
"""
POOL = """
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
def double(text):
    return text * 2
def write(attempt):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return {"page": pool.submit(double, b"ab").result()}
"""


def test_an_edit_to_a_module_imported_since_the_start_reruns_the_check(tmp_path):
    plan = "roles: {page: {instruction: i.md, checks: [checks.check]}}"
    files = {"checks.py": CHECK, "helpers/words.py": "BANNED = []", "unused.py": ""}
    run = RecordingRun(tmp_path, "page: {path: page.md}", plan, files)
    run.advance(lambda handout: "Old text.")
    run.edit("helpers/banned.py", "BANNED = []")
    run.edit("helpers/words.py", "from .banned import BANNED")
    assert (run.advance(), run.status.ran) == ([], ["check-page"])
    run.edit("unused.py", "EDITED = True")
    assert (run.advance(), run.status.ran) == ([], [])
    run.edit("helpers/banned.py", "BANNED = ['Old']")
    assert (run.advance(lambda handout: "New text."), run.status.publishable) == (["page"], True)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import os, json", []),
        ("def f():\n  import sibling", ["tools/sibling.py"]),
        ("from package import a", ["package/__init__.py", "package/a.py", "package/b.py"]),
        ("importlib.import_module('package')", ["package/__init__.py"]),
        ("import (", []),
    ],
)
def test_imports_are_found_without_running_the_file(tmp_path, source, expected):
    files = {"package/a.py": "from . import b", "package/b.py": "import package.a"}
    files |= {"tools/main.py": source, "tools/sibling.py": "", "package/__init__.py": ""}
    for name, text in files.items():
        save_file(tmp_path / name, text)
    assert find_imported_files(str(tmp_path), "tools/main.py") == expected


def test_a_handler_can_use_a_process_pool_that_does_not_fork(tmp_path):
    plan = "roles: {page: {handler: pooled.write}}"
    run = RecordingRun(tmp_path, "page: {path: page.md}", plan, {"pooled.py": POOL})
    run.advance()
    assert run.read_member("page.md") == "abab"

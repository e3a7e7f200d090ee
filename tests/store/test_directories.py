"""Directory inputs: which files count, what stops a hand-out, and what a change is called."""

import json
import os
import sqlite3
from contextlib import closing

import pytest

import hornwork
from hornwork.store import directories
from tests.support.harness import AdvanceSummary, RunHarness, compute_version, save_file
from tests.support.plan_builders import (
    make_code_job,
    make_file_input,
    make_model_job,
    make_optional,
    make_plan,
    make_roster_plan,
)

SOURCE = make_file_input("src")


def start_reader(tmp_path, files, source=SOURCE):
    return RunHarness(tmp_path, make_plan(reader=make_model_job(source=source)), files=files)


def list_pinned_files(tmp_path, files, source=SOURCE, prepare=lambda library: None):
    """Return the files that a code job reads, after checking that a hand-out lists the same."""
    jobs = {
        "lister": make_code_job(read_listing, source=source),
        "reader": make_model_job(source=source),
    }
    harness = RunHarness(tmp_path, make_plan(**jobs), files=files)
    prepare(harness.library)
    assert harness.advance() == AdvanceSummary(ran="lister", handed_out="reader")
    handout = harness.handouts["reader"]
    root, names = handout.inputs["source"], json.loads(harness.output("lister"))
    paths = hornwork.folder_files(root, **handout.selections["source"])
    assert sorted(str(path.relative_to(root)) for path in paths) == names
    return names


def read_listing(attempt):
    return {"text": json.dumps(sorted(dict(attempt.read_tree("source")))).encode()}


def test_ignore_files_apply_inside_and_above_the_directory(tmp_path):
    names = "main.py prod.env secrets.yaml build/out.js lib/a.log lib/keep.log lib/b.py top.log"
    files = {f"src/{name}": "x" for name in names.split()} | {
        ".gitignore": "*.env\n",
        "src/.gitignore": "/secrets.yaml\nbuild/\n*.log\n!\n",
        "src/lib/.gitignore": "!keep.log\n",
    }
    assert list_pinned_files(tmp_path, files) == ["lib/b.py", "lib/keep.log", "main.py"]


def test_the_ignore_file_of_an_enclosing_repository_applies(tmp_path):
    save_file(tmp_path / ".gitignore", "*.env\n")
    (tmp_path / ".git").mkdir()
    assert list_pinned_files(tmp_path, {"src/a.py": "x", "src/prod.env": "x"}) == ["a.py"]


def test_a_directory_that_the_plan_names_is_read_although_it_is_ignored(tmp_path):
    assert list_pinned_files(tmp_path, {".gitignore": "src/\n", "src/a.py": "x"}) == ["a.py"]


def test_include_and_exclude_select_files_but_admit_no_ignored_one(tmp_path):
    names = ("a.py", "a.md", "lib/b.py", "tests/c.py", "local.py")
    files = {f"src/{name}": "x" for name in names} | {"src/.gitignore": "local.py"}
    source = SOURCE | {"include": ["*.py"], "exclude": ["tests/"]}
    assert list_pinned_files(tmp_path, files, source) == ["a.py", "lib/b.py"]


def test_links_inside_the_library_are_followed(tmp_path):
    def create_links(library):
        (library / "src/note.txt").symlink_to("../store/note.txt")
        (library / "src/more").symlink_to("../store")

    files = {"src/a.py": "x", "store/note.txt": "x"}
    names = list_pinned_files(tmp_path, files, prepare=create_links)
    assert names == ["a.py", "more/note.txt", "note.txt"]


def test_a_run_is_left_out_but_a_users_own_database_is_not(tmp_path):
    def create_databases(library):
        with closing(sqlite3.connect(library / "src/records.sqlite")) as connection:
            connection.execute("CREATE TABLE patients (name)")
        hornwork.start_run(library / "src/run", library / "plan.yaml")

    names = list_pinned_files(tmp_path, {"src/a.py": "x"}, prepare=create_databases)
    assert names == ["a.py", "records.sqlite"]


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ("../../outside.txt", "outside the directory and the library"),
        ("missing.txt", "does not exist"),
        (".", "contains it"),
        ("../.env", "hidden or ignored"),
        ("secret.key", "hidden or ignored"),
    ],
)
def test_a_link_that_cannot_be_followed_stops_the_job_until_it_is_removed(tmp_path, target, reason):
    files = {"src/a.py": "x", ".env": "x", "src/secret.key": "x", "src/.gitignore": "*.key"}
    harness = start_reader(tmp_path, files)
    save_file(tmp_path / "outside.txt", "x")
    (link := harness.library / "src/link").symlink_to(target)
    assert harness.advance() == AdvanceSummary(stopped="reader")
    assert str(link) in harness.reason
    assert reason in harness.reason
    link.unlink()
    assert harness.advance() == AdvanceSummary(handed_out="reader")


def test_a_required_directory_that_comes_out_empty_stops_the_job(tmp_path):
    harness = start_reader(tmp_path, {"src/a.log": "x", "src/.gitignore": "*.log"})
    assert harness.advance() == AdvanceSummary(stopped="reader")
    assert "src has no files left" in harness.reason
    harness.edit("src/a.py", "x")
    assert harness.advance() == AdvanceSummary(handed_out="reader")


def test_an_optional_directory_may_be_empty(tmp_path):
    harness = start_reader(tmp_path, {"src/.keep": ""}, make_optional(SOURCE))
    assert harness.advance() == AdvanceSummary(handed_out="reader")


def test_an_empty_directory_stops_neither_a_code_job_nor_a_job_that_needs_no_attempt(tmp_path):
    jobs = {
        "lister": make_code_job(read_listing, source=SOURCE),
        "reader": make_model_job(source=SOURCE),
    }
    harness = RunHarness(tmp_path, make_plan(**jobs), files={"src/.keep": ""})
    harness.waive("reader")
    assert harness.advance() == AdvanceSummary(ran="lister")


@pytest.mark.parametrize(
    ("kind", "problem"), [("model", "link"), ("model", "empty"), ("code", "link")]
)
def test_a_downstream_problem_is_named_before_the_upstream_call(tmp_path, kind, problem):
    inputs = {"source": SOURCE, "draft": {"output": "writer:text"}}
    reader = make_model_job(**inputs) if kind == "model" else make_code_job(read_listing, **inputs)
    plan = make_plan(writer=make_model_job(), reader=reader)
    harness = RunHarness(tmp_path, plan, files={"src/.keep": ""})
    link = harness.library / "src/link"
    if problem == "link":
        link.symlink_to("missing.txt")
    assert harness.advance() == AdvanceSummary(stopped="reader")
    assert f"{harness.library}/src" in harness.reason
    link.unlink(missing_ok=True)
    harness.edit("src/a.py", "x")
    assert harness.advance() == AdvanceSummary(handed_out="writer")


def test_a_problem_of_a_skipped_or_cancelled_key_holds_no_other_key(tmp_path):
    plan = make_roster_plan("a", "b", "c", partial=True)
    plan["jobs"]["review"]["inputs"]["source"] = make_file_input("src/{key}")
    items = [{"key": "a"}, {"key": "b"}, {"key": "c", "include": False}]
    plan["files"] = {"roster.yaml": json.dumps({"items": items})}
    plan["files"] |= {"src/a/a.py": "x", "src/b/.keep": "", "src/c/.keep": ""}
    harness = RunHarness(tmp_path, plan)
    assert harness.advance() == AdvanceSummary(ran="list", stopped="review[b]")
    harness.cancel("review[b]")
    assert harness.advance() == AdvanceSummary(handed_out="review[a]")


def test_only_a_roster_needs_the_directory_of_a_code_job_to_have_files(tmp_path):
    plan = make_roster_plan("a", other=make_code_job(read_listing, "note", source=SOURCE))
    plan["jobs"]["list"]["inputs"]["documents"] = SOURCE
    plan["files"]["src/.keep"] = ""
    assert RunHarness(tmp_path, plan).advance() == AdvanceSummary(ran="other", stopped="list")


def test_only_a_selected_file_triggers_and_why_names_it(tmp_path):
    files = {"src/a.py": "old", "src/b.py": "x", "src/b.log": "x", "src/.gitignore": "*.log"}
    harness = start_reader(tmp_path, files)
    harness.advance()
    harness.submit_outputs(reader="Read.")
    harness.edit("src/b.log", "more")
    assert harness.advance() == AdvanceSummary()
    harness.edit("src/a.py", "new")
    explanation = str(hornwork.explain(harness.run, "reader"))
    assert (
        f"a.py was {compute_version('old')[:12]} and is now {compute_version('new')[:12]}"
        in explanation
    )
    assert "b.py" not in explanation


def test_a_change_during_an_attempt_names_the_file_and_both_digests(tmp_path):
    harness = start_reader(tmp_path, {"src/a.py": "old", "src/b.py": "x"})
    harness.advance()
    harness.edit("src/a.py", "new")
    assert harness.submit_outputs(reader="Read.").stopped == "reader"
    assert (
        f"a.py was {compute_version('old')[:12]} and is now {compute_version('new')[:12]}"
        in harness.reason
    )


def test_a_large_shared_directory_is_not_scanned_for_each_job(tmp_path, monkeypatch):
    keys = [f"k{number}" for number in range(30)]
    plan = make_roster_plan(*keys, review=make_model_job("review", each="roster", source=SOURCE))
    harness = RunHarness(tmp_path, plan, files={f"src/{number}": "" for number in range(250)})
    scanned_paths, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: scanned_paths.append(path) or scandir(path))
    monkeypatch.setattr(directories, "compute_signatures", lambda *arguments: [])
    monkeypatch.setattr(directories, "_SCAN_INTERVAL_FACTOR", 10**6)
    monkeypatch.setattr(directories, "_MAX_SCAN_INTERVAL_SECONDS", 10**6)
    assert len(harness.advance().handed_out.split()) == len(keys)
    assert scanned_paths.count(str(harness.library / "src")) == 1


def test_a_downstream_problem_is_no_stop_while_only_code_jobs_need_work(tmp_path):
    plan = make_plan(
        writer=make_code_job("join"),
        reader=make_model_job("report", source=SOURCE, draft={"output": "writer:text"}),
    )
    harness = RunHarness(tmp_path, plan, files={"src/.keep": ""})
    assert harness.condition == "running"
    assert harness.advance() == AdvanceSummary(ran="writer", stopped="reader")

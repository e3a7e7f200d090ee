"""Readers take no lock, need no write access, and see the last committed state."""

import json
import os
import shutil
import signal
import sqlite3
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib import import_module
from pathlib import Path

import pytest

import hornwork
from hornwork.session import open_session
from hornwork.store import database
from tests.faults.write_points import run_in_child
from tests.store.formats.fixture import extract_run
from tests.support.harness import AdvanceSummary, RunHarness, read_directory
from tests.support.plan_builders import make_checked_plan, make_code_job, make_role_input
from tests.support.processes import TIMEOUT_SECONDS

# Each command that only reads, with its Python call.
READ_COMMANDS = {"status": "inspect", "why": "explain"} | {
    name: name for name in ("log", "preview", "verify", "graph")
}
NOBODY = 65534
handler_barrier = threading.Barrier(2, timeout=TIMEOUT_SECONDS)


def wait_for_test(attempt):
    handler_barrier.wait()
    handler_barrier.wait()
    return {"text": b"done"}


def kill_process_once(attempt):
    if not (marker := attempt.library / "killed").exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return {"text": b"done"}


def start_with_code_job(tmp_path, handler):
    """Return a run whose next result triggers `handler`, and that result."""
    plan = make_checked_plan(slow=make_code_job(handler, report=make_role_input("report")))
    harness = RunHarness(tmp_path, plan)
    harness.advance()
    return harness, harness.write("writer", "A")


@pytest.fixture(params=["local", "network"])
def file_system(request, monkeypatch):
    monkeypatch.setattr(database, "is_network_path", lambda path: request.param == "network")
    return request.param


def test_readers_answer_during_a_code_job_and_name_it(tmp_path, file_system):
    harness, result = start_with_code_job(tmp_path, wait_for_test)
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(harness.advance, result)
        handler_barrier.wait()
        try:
            status = hornwork.inspect(harness.run, wait=0)
            assert list(status.members) == ["report"]
            assert (status.unfinished_attempt.attempt, status.unfinished_attempt.is_running) == (
                "slow@1",
                True,
            )
            for read in (hornwork.explain, hornwork.log, hornwork.preview, hornwork.report):
                assert read(harness.run, wait=0)
            with pytest.raises(hornwork.BusyError, match="running slow@1"):
                hornwork.advance(harness.run, wait=0)
        finally:
            handler_barrier.wait()
    assert call.result() == AdvanceSummary(ran="check slow")
    assert harness.status.unfinished_attempt is None


def test_an_open_reader_blocks_no_writer_and_keeps_its_snapshot(tmp_path, file_system):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    with open_session(harness.run, read_only=True) as reader:
        assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check")
        assert reader.records.list_open_attempts() == ["writer@1"]
        assert reader.scheduler.get_member("report") is None
    with closing(sqlite3.connect(harness.run / database.DATABASE_FILE)) as connection:
        (journal_mode,) = connection.execute("PRAGMA journal_mode").fetchone()
    assert journal_mode == {"local": "wal", "network": "delete"}[file_system]


def test_a_killed_code_job_shows_as_interrupted(tmp_path):
    harness, result = start_with_code_job(tmp_path, kill_process_once)
    run_in_child(tmp_path, "advance", harness.run, "--completed", result.attempt)
    unfinished = harness.status.unfinished_attempt
    assert (unfinished.attempt, unfinished.is_running) == ("slow@1", False)
    assert harness.advance() == AdvanceSummary(ran="slow")
    events = hornwork.log(harness.run, "slow").events
    assert [event.kind for event in events] == ["interrupted", "completed"]
    assert harness.status.unfinished_attempt is None


def drop_privileges():
    if os.getuid() == 0:
        os.setgid(NOBODY)
        os.setuid(NOBODY)


@pytest.mark.parametrize("state", ["closed", "killed", "killed-without-index", "format-1"])
def test_readers_work_on_a_read_only_run(tmp_path, state):
    # Pytest's own directories are private to the user, so the copy goes elsewhere.
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        if state == "format-1":
            run = extract_run("format_1_open", root)
        else:
            harness, result = start_with_code_job(root, kill_process_once)
            run = harness.run
            if state != "closed":
                run_in_child(tmp_path, "advance", run, "--completed", result.attempt)
            if state == "killed-without-index":
                (run / f"{database.DATABASE_FILE}-shm").unlink()
        # This also imports what the commands need, which the child may be unable to read.
        writable_copy = shutil.copytree(root, tmp_path / "copy") / "run"
        for command, function_name in READ_COMMANDS.items():
            import_module(f"hornwork.cli.{command}")
            getattr(hornwork, function_name)(writable_copy)
        expected_members = hornwork.inspect(writable_copy).members
        files = read_directory(run)
        for path in (root, *root.rglob("*")):
            path.chmod(0o555 if path.is_dir() else 0o444)
        results = {
            name: run_in_child(tmp_path, name, run, prepare=drop_privileges)
            for name in READ_COMMANDS
        }
        assert {name: (r.code, r.stderr) for name, r in results.items()} == dict.fromkeys(
            results, (0, "")
        )
        assert json.loads(results["status"].stdout)["members"] == expected_members
        assert read_directory(run) == files

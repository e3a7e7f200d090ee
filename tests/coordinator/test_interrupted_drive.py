"""What a run reports after a drive that ended early, and pauses that a worker asks for."""

import math
import subprocess
import sys
from datetime import timedelta

import pytest

import hornwork
from hornwork import RateLimitError
from hornwork.cli import status
from hornwork.store.drive_lock import hold_drive_lock
from hornwork.workers.function import FunctionWorker
from tests.rules.queries import query_rows
from tests.support.plan_builders import format_roster, make_checked_plan, make_roster_plan
from tests.workers.calls import call_worker, open_handout

KILLED_DRIVE = """
import os, sys, hornwork
hornwork.drive(sys.argv[1], worker=lambda handout: os._exit(9), model="small")
"""


def interrupt(handout):
    raise KeyboardInterrupt


def test_status_says_to_resume_an_interrupted_drive(make_run):
    run = make_run(make_roster_plan("a", "b"), {"*": [interrupt]})
    with pytest.raises(KeyboardInterrupt):
        run.drive()
    hornwork.advance(run.run)
    assert len(run.status.open_attempts) == 2
    assert run.status.drive.abandoned_attempts == ["review[a]@1"]
    lines = list(status._iter_lines("run", run.status))
    assert any("the last one left 1 attempt open" in line for line in lines)
    assert lines[-1].startswith("Next: hornwork drive run")
    run.script.clear()
    run.drive()
    assert run.status.drive.abandoned_attempts == []


def test_why_says_that_no_drive_is_running_only_for_a_launched_attempt(make_run):
    summaries = []

    def explain_and_interrupt(handout):
        summaries.extend(hornwork.explain(run.run, name).summary for name in (None, handout.job))
        raise KeyboardInterrupt

    run = make_run(make_roster_plan("a", "b"), {"*": [explain_and_interrupt]})
    with pytest.raises(KeyboardInterrupt):
        run.drive()
    assert "waiting for a worker" in summaries[0]
    assert "is with a worker" in summaries[1]
    hornwork.advance(run.run)
    assert "No drive is running" in hornwork.explain(run.run).summary
    assert "no longer running" in hornwork.explain(run.run, "review[a]").summary
    assert "is with a worker" in hornwork.explain(run.run, "review[b]").summary
    with hold_drive_lock(str(run.run)):
        assert "is with a worker" in hornwork.explain(run.run, "review[a]").summary


def test_the_abandoned_attempt_of_a_skipped_job_does_not_keep_the_run_running(make_run):
    run = make_run(make_roster_plan("a"), {"*": [interrupt]})
    with pytest.raises(KeyboardInterrupt):
        run.drive()
    run.edit("roster.yaml", format_roster({"key": "a", "include": False}))
    assert hornwork.advance(run.run).condition == "publishable"


def test_a_call_in_flight_at_a_kill_is_counted_under_its_model(make_run):
    run = make_run(make_checked_plan())
    run.start()
    assert subprocess.run([sys.executable, "-c", KILLED_DRIVE, run.run]).returncode == 9
    assert run.status.drive.abandoned_attempts == ["writer@1"]
    assert "no longer running" in hornwork.explain(run.run, "writer").summary
    by_model = run.drive(model="large").usage.by_model
    assert {model: usage.calls for model, usage in by_model.items()} == {"small": 1, "large": 1}


@pytest.mark.parametrize(
    ("retry_after", "expected"),
    [("20", 20), (timedelta(minutes=1), 60), ("soon", None), (math.inf, None), (-1, None)],
)
def test_retry_after_is_converted_to_seconds(tmp_path, retry_after, expected):
    def answer(handout):
        raise RateLimitError(retry_after=retry_after)

    assert call_worker(FunctionWorker(answer), open_handout(tmp_path)).retry_after == expected


def test_progress_does_not_count_skipped_jobs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    snapshots = []
    options = {"worker": lambda handout: "{}", "max_calls": 1, "on_progress": snapshots.append}
    hornwork.drive("run", "extract", **options)
    # Eight records, of which three are sampled for an audit.
    assert (snapshots[0].done_count, snapshots[0].total_count) == (0, 11)


def test_an_attempt_that_a_stopped_drive_left_open_does_not_keep_the_run_running(make_run):
    run = make_run(make_checked_plan(), {"*": [ConnectionError()]})
    run.drive(relaunches=0)
    assert query_rows(run, "condition") == {("stopped",)}

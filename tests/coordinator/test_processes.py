"""Timeouts, signals and kills spend no attempt, and never give an attempt two command workers."""

import os
import signal

import pytest

import hornwork
from tests.coordinator.drive_harness import is_alive, wait_until
from tests.support.plan_builders import make_checked_plan, make_roster_plan, make_verified_plan


def drive_in_process(run, **options):
    result = hornwork.drive(run.run, run.plan, worker=run.worker, backoff=0, **options)
    assert not (run.directory / "overlap").exists()
    return result


def kill_drive_during_launch(run, *arguments):
    """Return the journal entry of the worker that outlives the killed drive."""
    with run.start_in_background(*arguments) as process:
        (entry,) = run.wait_for_launches()
        process.kill()
    return entry


def test_a_worker_that_exits_0_with_no_output_is_relaunched(make_command_run):
    run = make_command_run(make_checked_plan(attempts=1), {"writer": ["nothing", "write"]})
    assert drive_in_process(run).launched == ["writer@1", "writer@1"]


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_the_workers_and_spends_nothing(make_command_run, signal_number):
    script = {f"review[{key}]": ["child+wait go", "write"] for key in "ab"}
    run = make_command_run(make_roster_plan("a", "b", attempts=1), script)
    with run.start_in_background("--jobs", 2) as process:
        entries = run.wait_for_launches(2)
        process.send_signal(signal_number)
    assert (process.returncode, "Traceback" in run.output) == (130, False)
    assert not any(is_alive(entry["pid"]) for entry in entries)
    result = drive_in_process(run)
    assert (result.launched, result.usage.calls) == (["review[a]@1", "review[b]@1"], 4)


def test_after_a_kill_the_running_worker_is_awaited_and_counted_once(make_command_run):
    run = make_command_run(make_verified_plan(), {"writer": ["write half+wait go+write paid for"]})
    kill_drive_during_launch(run)
    with pytest.raises(hornwork.InputError, match="still running"):
        hornwork.advance(run.run, [hornwork.AttemptResult("writer@1")])
    result = drive_in_process(run, on_event=lambda event: event.kind == "resumed" and run.release())
    assert (result.launched, result.usage.calls) == (["verifier@1"], 2)
    assert run.artifact["report.md"] == "paid for"


def test_a_result_from_while_no_drive_ran_is_taken_from_a_moved_run(make_command_run):
    run = make_command_run(make_checked_plan(), {"writer": ["wait go+print paid for"]})
    entry = kill_drive_during_launch(run, "--pipe", "--raw", "--max-calls", 1)
    run.release()
    wait_until(lambda: not is_alive(entry["wrapper_pid"]))
    run.run = run.run.rename(run.directory / "moved")
    assert drive_in_process(run).launched == []
    assert run.artifact == {"report.md": "paid for"}


def test_a_worker_that_was_killed_with_its_drive_is_launched_again(make_command_run):
    script = {"writer": ["write half+wait go", "write whole"]}
    run = make_command_run(make_checked_plan(attempts=1), script)
    entry = kill_drive_during_launch(run)
    os.killpg(entry["wrapper_pid"], signal.SIGKILL)
    wait_until(lambda: not is_alive(entry["pid"]))
    assert drive_in_process(run).usage.calls == 2
    assert run.artifact == {"report.md": "whole"}


def test_a_hung_worker_from_before_a_kill_gets_the_new_timeout(make_command_run):
    run = make_command_run(make_checked_plan(attempts=1), {"writer": ["wait go", "write"]})
    entry = kill_drive_during_launch(run)
    assert drive_in_process(run, timeout=2).publishable
    assert not is_alive(entry["pid"])

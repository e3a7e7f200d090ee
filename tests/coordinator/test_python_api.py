"""`hornwork.drive` and `drive_async`: launch order, workers by job, cancellation and options."""

import asyncio
import json
import os
import subprocess
import sys
import threading

import pytest

import hornwork
from tests.coordinator.drive_harness import ENVIRONMENT, wait_until
from tests.coordinator.function_harness import make_keys, make_two_writer_plan
from tests.support.plan_builders import (
    format_roster,
    make_apply_job,
    make_checked_plan,
    make_code_job,
    make_model_job,
    make_output_input,
    make_plan,
    make_role_input,
    make_roster_plan,
    make_verified_plan,
)


def test_drive_starts_the_run_and_corrects_a_refusal(make_run):
    run = make_run(make_verified_plan(), {"writer": ["bad", "good"]})
    events = []
    result = run.drive(on_event=events.append)
    assert run.calls == result.launched == ["writer@1", "writer@2", "verifier@1"]
    assert (result.publishable, result.usage.calls, result.usage.cost_usd) == (True, 3, None)
    assert (result.artifact / "report.md").read_text() == "good"
    assert ("started", "writer@2", "Not bad.") in [(*e[:2], e.detail.strip()) for e in events]


def test_a_drive_with_no_work_records_nothing_and_imports_no_worker(make_run):
    run = make_run(make_checked_plan())
    run.drive()
    log = hornwork.log(run.run)
    program = f"import hornwork, sys; hornwork.drive({str(run.run)!r}, model='openai:x')"
    program += "; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"asyncio", "pyDatalog", "yaml", "pydantic"} & set(modules)
    assert hornwork.log(run.run) == log


def test_a_key_is_finished_before_the_next_is_started(make_run):
    roles = {"audit": {"relations": {"verifies": ["review"]}}}
    audit = make_model_job("audit", each="roster", review=make_role_input("review"))
    apply = make_apply_job("audit", "review", each="roster")
    plan = make_roster_plan("a", "b", roles=roles, audit=audit, apply=apply)
    assert make_run(plan, {"review[a]": ["bad", "good"]}).drive().launched == [
        *("review[a]@1", "review[a]@2", "audit[a]@1"),
        *("review[b]@1", "audit[b]@1"),
    ]


def test_no_more_attempts_are_open_than_jobs_and_each_is_durable_before_its_call(make_run):
    open_counts = []

    def count_open_attempts(handout):
        attempts = [item.attempt for item in hornwork.inspect(run.run).open_attempts]
        open_counts.append(len(attempts) if handout.attempt in attempts else None)
        return "text"

    run = make_run(make_roster_plan(*"abcde"), {"*": [count_open_attempts]})
    assert run.drive(jobs=2).publishable
    assert (max(open_counts), len(open_counts), run.max_in_flight) == (2, 5, 2)


def test_a_synchronous_worker_runs_in_parallel_and_leaves_no_directory(make_run):
    barrier = threading.Barrier(2, timeout=30)
    run = make_run(make_two_writer_plan())

    def answer(handout):
        barrier.wait()
        return handout.read("instruction")

    assert run.drive(worker=answer, jobs=2).publishable
    assert [path.name for path in (run.run / "drive").iterdir()] == ["lock"]


def test_workers_and_models_are_set_by_job(make_run):
    run = make_run(make_roster_plan("a", "b"))
    workers = {"review[b]": lambda handout: "special"}
    result = run.drive(model="small", workers=workers, models={"review[b]": "large"})
    assert run.calls == ["review[a]@1"]
    assert (result.artifact / "review/b.md").read_text() == "special"
    assert list(result.usage.by_model) == ["small", "large"]


def test_drive_says_when_members_came_from_another_model(make_run):
    run = make_run(make_checked_plan())
    assert run.drive(model="tiny").notices == []
    assert "from the model tiny" in run.drive(model="large").notices[0]


def test_both_entry_points_work_inside_a_running_event_loop(make_run):
    loops = []
    run = make_run(
        make_verified_plan(), {"*": [lambda _: loops.append(asyncio.get_running_loop()) or "x"]}
    )

    async def drive_twice():
        assert run.drive(hold="verifier").condition == "running"
        assert (await hornwork.drive_async(run.run, worker=run.answer)).publishable
        assert [loop is asyncio.get_running_loop() for loop in loops] == [False, True]

    asyncio.run(drive_twice())


def test_cancellation_keeps_the_answers_and_leaves_the_attempts_open(make_run):
    run = make_run(make_roster_plan("a", "b"))

    async def cancel_in_second_call():
        is_called = asyncio.Event()
        run.script["review[b]"] = [lambda _: is_called.set() or asyncio.sleep(60), "text"]
        task = asyncio.create_task(hornwork.drive_async(run.run, run.plan, worker=run.answer))
        await is_called.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(cancel_in_second_call())
    assert [item.attempt for item in run.status.open_attempts] == ["review[b]@1"]
    result = run.drive()
    assert (result.launched, result.usage.calls) == (["review[b]@1"], 3)


@pytest.mark.parametrize("is_async", [False, True])
def test_a_keyboard_interrupt_in_a_worker_interrupts_the_drive(make_run, is_async):
    def interrupt(handout):
        raise KeyboardInterrupt

    run = make_run(make_verified_plan(), {"verifier": [interrupt, "text"]})
    with pytest.raises(KeyboardInterrupt):
        run.drive(workers={} if is_async else {"verifier": interrupt})
    run.script.clear()
    assert run.drive().launched == ["verifier@1"]


def test_a_worker_that_raises_cancelled_error_has_given_no_answer(make_run):
    async def answer(handout):
        raise asyncio.CancelledError

    result = make_run(make_checked_plan()).drive(worker=answer)
    assert (len(result.launched), result.stops[0].kind) == (3, "outage")


def test_an_error_in_the_coordinator_keeps_the_answers_in_flight(make_run):
    def fail_once(event):
        if event.kind == "started":
            raise ZeroDivisionError

    run = make_run(make_checked_plan(), {"writer": [lambda _: asyncio.sleep(0.05, "paid for")]})
    with pytest.raises(ZeroDivisionError):
        run.drive(on_event=fail_once)
    assert run.drive().launched == []


def test_attempts_that_another_coordinator_opened_are_taken_over(make_run):
    run = make_run(make_two_writer_plan())
    run.start()
    hornwork.advance(run.run)
    assert run.drive(hold="a").launched == ["b@1"]
    assert run.drive().launched == ["a@1"]


def test_a_result_from_outside_is_refused_while_drive_runs_the_attempt(make_run):
    observations = []

    def report_from_outside(handout):
        observations.append(hornwork.inspect(run.run).drive.running)
        with pytest.raises(hornwork.BusyError, match="Another drive"):
            run.drive()
        with pytest.raises(hornwork.InputError, match="drive is running"):
            hornwork.advance(run.run, [hornwork.AttemptResult(handout.attempt)])
        return "whole"

    run = make_run(make_checked_plan())
    assert run.drive(worker=report_from_outside, relaunches=0).publishable
    assert (observations, run.status.drive.running) == ([True], False)


def test_cancelling_an_item_cancels_its_call(make_run):
    async def cancel_own_job(handout):
        await asyncio.to_thread(hornwork.cancel, run.run, handout.job)
        await asyncio.sleep(60)

    run = make_run(make_roster_plan("a", "b", partial=True), {"review[a]": [cancel_own_job]})
    result = run.drive()
    assert (result.publishable, result.left_out) == (True, ["review[a]"])


def test_progress_counts_the_finished_model_jobs(make_run, monkeypatch):
    monkeypatch.setattr("hornwork.coordinator.reporter._MIN_PROGRESS_INTERVAL_SECONDS", 0)
    monkeypatch.setattr("hornwork.coordinator.reporter._MAX_PROGRESS_SHARE", 1e9)
    snapshots = []
    make_run(make_roster_plan(*make_keys(3))).drive(on_progress=snapshots.append)
    assert sorted({item[:2] for item in snapshots}) == [(0, 3), (1, 3), (2, 3), (3, 3)]


def test_a_stuck_run_is_reported(make_run):
    assert make_run(make_plan(writer=make_model_job("report"))).drive().condition == "stuck"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"job": 2}, "Did you mean jobs?"),
        ({"jobs": 0}, "jobs must be an integer of at least 1, not 0"),
        ({"max_cost": float("nan")}, "max_cost must be a number"),
        ({"max_calls": 1.5}, "max_calls must be an integer"),
        ({"workers": ["writer"]}, "workers must be a mapping"),
        ({"worker": 3}, "must be a function, a ModelWorker or a command string"),
        ({"worker": None}, "No worker is given for writer"),
        ({"agent": "claude"}, "both set the default worker"),
        ({"raw": True}, "Add --pipe"),
        ({"price": "3"}, "price must be IN,OUT"),
        ({"worker": "no-such-program {prompt}"}, "no-such-program is not on PATH"),
        ({"models": {"writter": "x"}}, "Did you mean writer?"),
        ({"workers": {"check": "cat"}}, "no model job check"),
        ({"reuse_from": "no-such-run"}, "There is no run in"),
    ],
)
def test_invalid_options_are_refused_before_a_run_is_started(make_run, options, message):
    run = make_run(make_checked_plan())
    with pytest.raises(hornwork.HornworkError) as error:
        run.drive(**options)
    assert message in str(error.value)
    assert not run.run.exists()


def test_a_missing_run_needs_a_plan(tmp_path):
    with pytest.raises(hornwork.NoRunError, match="--plan"):
        hornwork.drive(tmp_path / "run", worker="cat")


def test_a_misspelt_key_is_refused_before_the_default_worker_is_called(make_run):
    run = make_run(make_roster_plan("a", "b"))
    with pytest.raises(hornwork.InputError, match=r"Did you mean review\[b\]"):
        run.drive(workers={"review[b.py]": json.dumps})
    assert run.calls == []


def test_a_key_that_an_open_roster_may_yet_list_is_accepted(make_run):
    run = make_run(make_roster_plan() | {"files": {"roster.yaml": format_roster("a", open=True)}})
    assert run.drive(workers={"review[later]": json.dumps}).launched == ["review[a]@1"]


def check_until_killed(attempt):
    """The first call kills the process, once the other key's answer is on disk."""
    attempt.judge("candidate", outcome="accepted")
    if not (marker := attempt.library / "checking").exists():
        marker.touch()
        (segment,) = attempt.library.glob("../run/drive/*.json")
        wait_until(lambda: "review[b]@1" in segment.read_text())
        os._exit(9)


SLOW_CHECK_DRIVE = """
import os, sys, time, hornwork

def answer(handout):
    while handout.key == "b" and not os.path.exists(sys.argv[2]):
        time.sleep(0.01)
    return hornwork.WorkerResult(b"paid for \\xff", usage=hornwork.Usage(cost_usd=1))

hornwork.drive(sys.argv[1], worker=answer, jobs=2)
"""


def test_an_answer_that_arrives_during_a_slow_check_survives_a_kill(make_run):
    check = make_code_job(
        check_until_killed, outputs=None, each="roster", candidate=make_output_input("review")
    )
    run = make_run(make_roster_plan("a", "b", check=check))
    run.start()
    argv = [sys.executable, "-c", SLOW_CHECK_DRIVE, run.run, run.library / "checking"]
    assert subprocess.run(argv, env=ENVIRONMENT).returncode == 9
    result = run.drive()
    assert (run.calls, result.usage.calls, result.usage.cost_usd) == ([], 2, 2)
    assert (result.artifact / "review/b.md").read_bytes() == b"paid for \xff"
    assert not list(run.run.glob("drive/*.json"))


def test_an_error_while_launches_are_selected_does_not_wait_for_them(make_run):
    run = make_run(make_roster_plan("a", first=make_model_job("first")))
    run.start()
    hornwork.advance(run.run, hold=["review"])
    with pytest.raises(hornwork.InputError, match="no job"):
        run.drive(jobs=2, workers={"review[z]": json.dumps})
    assert run.drive().launched == ["first@1", "review[a]@1"]


def test_drive_finishes_when_code_jobs_take_several_rounds(make_run, monkeypatch):
    monkeypatch.setattr("hornwork.coordinator.loop.POLL_SECONDS", 0.0)
    assert make_run(make_roster_plan(*"abc")).drive(jobs=3).publishable

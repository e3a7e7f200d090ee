"""Calls that give no answer: relaunches, shared backoff, rate limits and failing items."""

import asyncio

import pytest

import hornwork
from hornwork import RateLimitError
from hornwork.coordinator.throttle import Throttle
from hornwork.model.calls import CallResult, Fault
from hornwork.workers.protocol import Worker
from tests.coordinator.function_harness import (
    OUTAGE,
    list_stops,
    make_folded_plan,
    make_keys,
    make_two_writer_plan,
)
from tests.support.plan_builders import make_checked_plan, make_roster_plan


class FaultWorker(Worker):
    """Gives `fault` for the jobs in `failing_jobs`, and an answer for the others."""

    def __init__(self, fault, *failing_jobs):
        super().__init__("faulty", None, None, None)
        self.fault, self.failing_jobs = fault, failing_jobs

    async def _request_answer(self, handout, launch_directory, timeout):
        if handout.job in self.failing_jobs:
            return CallResult(fault=self.fault, error="Rejected.")
        return CallResult({"text": b"text"})


@pytest.mark.parametrize("reply", [OUTAGE, "", None])
def test_no_answer_is_relaunched_and_spends_no_attempt(make_run, reply):
    run = make_run(make_checked_plan(attempts=1), {"writer": [reply, reply, "text"]})
    result = run.drive()
    assert (result.publishable, result.launched) == (True, ["writer@1"] * 3)
    assert (result.usage.calls, result.usage.unanswered_calls) == (3, 2)
    assert run.status.drive.worker_errors == run.status.drive.attempt_errors == {}


def test_an_outage_stops_the_run_and_leaves_the_attempt_open(make_run):
    run = make_run(make_two_writer_plan(), {"a": [OUTAGE] * 3 + ["text"]})
    result = run.drive()
    assert (list_stops(result), run.calls) == ([("a", "outage")], ["a@1"] * 3)
    assert (result.condition, result.open_attempts) == ("stopped", ["a@1"])
    assert "503 overloaded" in run.status.drive.attempt_errors["a@1"]
    assert "503 overloaded" in run.explain_without_cache().summary
    assert run.drive().launched == ["a@1", "b@1"]


def test_a_result_from_another_coordinator_ends_the_outage(make_run):
    run = make_run(make_checked_plan(), {"writer": [OUTAGE]})
    run.drive()
    status = hornwork.advance(run.run, [hornwork.AttemptResult("writer@1", outputs={"text": b"x"})])
    assert (status.condition, status.stops) == ("publishable", [])


def test_a_call_over_the_timeout_is_no_answer(make_run):
    run = make_run(make_checked_plan(), {"writer": [lambda _: asyncio.sleep(60)]})
    (stop,) = run.drive(timeout=0.01, relaunches=0).stops
    assert (stop.kind, stop.attempt, "timed out" in stop.reason) == ("outage", "writer@1", True)


def test_an_outage_of_every_key_stops_early_and_each_resumption_gets_further(make_run):
    keys = make_keys(22)
    run = make_run(make_roster_plan(*keys), {"*": [OUTAGE], "review[k21]": ["text"]})
    assert len(run.drive(relaunches=0).launched) == 20
    assert run.status.failed_attempts == []
    assert "review[k21]@1" in run.drive(relaunches=0, max_attempts=1).launched


def test_an_item_that_fails_while_later_siblings_succeed_is_left_out(make_run):
    plan = make_folded_plan(*"abc", fold="outcome", partial=True, attempts=2)
    run = make_run(plan, {"review[b]": [OUTAGE]})
    result = run.drive(relaunches=1)
    assert (result.publishable, result.stops, result.left_out) == (True, [], ["review[b]"])
    assert [call for call in run.calls if "[b]" in call] == ["review[b]@1"] * 2 + [
        "review[b]@2"
    ] * 2


def test_an_item_that_fails_with_no_later_sibling_spends_nothing(make_run):
    run = make_run(make_roster_plan(*"ab", partial=True), {"review[b]": [OUTAGE]})
    assert list_stops(run.drive()) == [("review[b]", "outage")]
    assert ["cancel", str(run.run), "review[b]"] in [
        remedy.command[1:] for remedy in hornwork.explain(run.run).remedies
    ]


@pytest.mark.parametrize(("last_reply", "left_out"), [("text", ["review[a]"]), (OUTAGE, [])])
def test_a_slow_failure_is_the_items_own_unless_a_later_call_fails_too(
    make_run, last_reply, left_out
):
    async def fail_after_the_others(handout):
        while not {"review[b]", "review[c]"} <= returned_jobs:
            await asyncio.sleep(0.005)
        return OUTAGE

    returned_jobs = set()

    def note_return(event):
        if event.kind in ("completed", "unanswered"):
            returned_jobs.add(event.name.partition("@")[0])

    script = {"review[a]": [fail_after_the_others], "review[c]": [last_reply]}
    run = make_run(make_roster_plan(*"abc", partial=True, attempts=1), script)
    assert run.drive(jobs=3, on_event=note_return).left_out == left_out


def test_a_rejected_request_is_not_relaunched_and_fails_once_a_sibling_is_answered(make_run):
    run = make_run(make_roster_plan(*"ab", partial=True, attempts=1))
    result = run.drive(worker=FaultWorker(Fault.REQUEST, "review[a]", "review[b]"))
    assert (result.launched, len(result.open_attempts)) == (["review[a]@1", "review[b]@1"], 2)
    assert run.drive(worker=FaultWorker(Fault.REQUEST, "review[b]")).left_out == ["review[b]"]


def test_a_rejected_request_of_a_job_with_no_key_spends_nothing(make_run):
    run = make_run(make_checked_plan())
    run.drive()
    run.edit("instruction.md", "Too long.")
    assert run.drive(worker=FaultWorker(Fault.REQUEST, "writer")).open_attempts == ["writer@2"]


def test_a_misconfigured_worker_is_called_once(make_run):
    run = make_run(make_roster_plan(*"abc"))
    result = run.drive(worker=FaultWorker(Fault.CONFIGURATION, "review[a]"))
    assert (result.launched, list_stops(result)) == (["review[a]@1"], [("review[a]", "outage")])
    hornwork.waive(run.run, "review[b]", reason="Unrelated.")
    status = hornwork.advance(
        run.run, [hornwork.AttemptResult("review[a]@1", outputs={"text": b"x"})]
    )
    assert status.stops == []


def test_a_rate_limit_uses_no_relaunch(make_run):
    run = make_run(make_checked_plan(), {"writer": [RateLimitError(retry_after=0.001)] * 4 + ["x"]})
    result = run.drive(relaunches=0)
    assert (result.publishable, result.usage.calls) == (True, 5)


def test_a_rate_limit_pauses_every_job_of_its_worker_and_no_other_worker(make_run):
    run = make_run(make_roster_plan(*"abc", **make_two_writer_plan()["jobs"]))
    run.script["review"] = [RateLimitError(retry_after=600)]

    def stop_after_other_worker(event):
        if event[:2] == ("completed", "b@1"):
            raise KeyboardInterrupt

    workers = dict.fromkeys("ab", lambda handout: "text")
    with pytest.raises(KeyboardInterrupt):
        run.drive(workers=workers, on_event=stop_after_other_worker)
    assert run.calls == ["review[a]@1"]


def test_a_rate_limit_of_a_quarter_of_an_hour_is_an_outage(make_run):
    run = make_run(make_checked_plan(), {"writer": [RateLimitError(retry_after=900.5)]})
    assert list_stops(run.drive()) == [("writer", "outage")]


def test_the_backoff_is_shared_doubles_and_is_reset_by_an_answer():
    throttle, delays = Throttle(jobs=4, backoff=5, relaunches=3, max_rpm=None), []
    for now in (100, 200, 300, 400):
        # Two calls that were in flight together count once.
        throttle.record_failure(now - 1, now)
        throttle.record_failure(now - 1, now)
        delays.append(throttle.ready_time - now)
    throttle.record_answer(500)
    throttle.record_failure(599, 600)
    assert [*delays, throttle.ready_time - 600] == [5, 10, 20, 20, 5]


def test_a_rate_limit_lowers_concurrency_until_calls_succeed():
    throttle = Throttle(jobs=4, backoff=1, relaunches=2, max_rpm=None)
    throttle.record_rate_limit(9, 10, retry_after=20)
    assert throttle.ready_time == 30
    throttle.record_launch(30)
    throttle.record_answer(9)
    assert throttle.is_saturated
    throttle.record_answer(30)
    assert not throttle.is_saturated


def test_max_rpm_spaces_launches(make_run):
    throttle = Throttle(jobs=4, backoff=1, relaunches=2, max_rpm=30)
    throttle.record_launch(10)
    assert throttle.ready_time == 12

    def interrupt(progress):
        raise KeyboardInterrupt

    run = make_run(make_roster_plan(*"abc"))
    with pytest.raises(KeyboardInterrupt):
        run.drive(jobs=3, max_rpm=0.1, on_progress=interrupt)
    assert run.status.usage.calls == 1

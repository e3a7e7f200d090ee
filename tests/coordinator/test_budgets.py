"""Usage totals, and budgets that hold over a whole run."""

import asyncio
import math
import subprocess
import sys

import pytest

import hornwork
from hornwork import AttemptResult, Usage, WorkerResult
from tests.coordinator.function_harness import OUTAGE, list_stops, make_folded_plan, make_keys
from tests.support.plan_builders import make_checked_plan, make_roster_plan


def make_reply(cost):
    return WorkerResult("text", usage=Usage(100, 10, None, cost), model="m")


def test_usage_is_summed_by_job_and_by_model_with_unknown_values_left_out(make_run):
    script = {"review": [OUTAGE, make_reply(0.1)], "summary": [make_reply(None)]}
    run = make_run(make_folded_plan(*"abc"), script)
    usage = run.drive().usage
    assert usage == run.status.usage
    assert (usage.calls, usage.unanswered_calls, usage.unpriced_calls) == (7, 3, 4)
    assert (usage.input_tokens, usage.cached_tokens, usage.cost_usd) == (400, None, 0.3)
    assert {job: row.cost_usd for job, row in usage.by_job.items()} == {
        "review": 0.3,
        "summary": None,
    }
    assert {model: row.calls for model, row in usage.by_model.items()} == {"unknown": 3, "m": 4}


def test_price_gives_a_cost_to_tokens_and_reuse_reports_what_it_saved(make_run):
    run = make_run(make_checked_plan(), {"*": [make_reply(None)]})
    assert run.drive(price=(1000, 10_000)).usage.cost_usd == 0.2
    result = hornwork.drive(
        run.run.with_name("second"),
        run.plan,
        worker=run.answer,
        reuse_from=run.run,
        reuse_any_model=True,
    )
    assert (result.reused, result.usage.calls, result.usage.saved.cost_usd) == (
        ["writer@1"],
        0,
        0.2,
    )


def test_max_calls_counts_unanswered_calls_and_holds_until_another_is_given(make_run):
    run = make_run(make_roster_plan(*make_keys(9)), {"review[k00]": [OUTAGE, "text"]})
    result = run.drive(max_calls=5, jobs=8)
    assert (len(run.calls), {kind for _, kind in list_stops(result)}) == (5, {"budget"})
    assert len(result.stops) == 1
    explanation = run.explain_without_cache()
    assert (explanation.state, "--max-calls 5" in explanation.summary) == ("stopped", True)
    assert run.drive().launched == hornwork.advance(run.run).handouts == []
    assert len(run.drive(max_calls=7, jobs=8).launched) == 2
    assert run.drive(max_calls=math.inf).publishable


def test_a_budget_that_is_exactly_enough_is_no_stop(make_run):
    run = make_run(make_roster_plan(*"abc"), {"*": [make_reply(0.1)]})
    result = run.drive(max_calls=3, max_cost=0.3, jobs=3)
    assert (result.condition, result.stops) == ("publishable", [])


def test_a_wide_drive_does_not_overshoot_max_cost(make_run):
    run = make_run(make_roster_plan(*make_keys(20)), {"*": [make_reply(0.1)]})
    result = run.drive(max_cost=0.55, jobs=16)
    assert (result.usage.cost_usd, result.open_attempts, run.max_in_flight) == (0.5, [], 4)
    assert list_stops(result) == [("review[k05]", "budget")]
    assert "would exceed" in result.stops[0].reason


def test_each_job_is_estimated_from_its_own_calls(make_run):
    plan = make_folded_plan(*"abc")
    run = make_run(plan, {"review": [make_reply(0.01)], "summary": [make_reply(1)]})
    run.drive()
    run.edit("instruction.md", "Again.")
    run.script["review"] = [WorkerResult("other", usage=Usage(cost_usd=0.01))]
    result = run.drive(max_cost=1.1)
    assert (len(result.launched), list_stops(result)) == (3, [("summary", "budget")])


def test_the_budget_holds_for_attempts_that_are_already_open(make_run):
    run = make_run(make_roster_plan(*"abcd"))
    run.start()
    hornwork.advance(run.run)
    result = run.drive(max_calls=2, jobs=4)
    assert (len(run.calls), result.condition) == (2, "stopped")
    assert list_stops(result) == [("review[c]", "budget")]


def test_advance_counts_its_open_attempts_and_reported_cost_against_the_budget(make_run):
    run = make_run(make_roster_plan(*"abcd"))
    run.drive(max_calls=3, max_cost=1, hold="review")
    assert len(hornwork.advance(run.run, max_open=1).handouts) == 1
    cheap = AttemptResult("review[a]@1", outputs={"text": b"x"}, usage=Usage(cost_usd=0.1))
    assert len(hornwork.advance(run.run, [cheap]).handouts) == 2
    run.drive(max_calls=9, hold="review")
    costly = AttemptResult("review[b]@1", outputs={"text": b"x"}, usage=Usage(cost_usd=0.9))
    status = hornwork.advance(run.run, [costly])
    assert (status.handouts, [stop.kind for stop in status.stops]) == ([], ["budget"])


def test_max_cost_stops_a_worker_that_reports_no_cost(make_run):
    run = make_run(make_roster_plan(*"abc"))
    (stop,) = run.drive(max_cost=5, jobs=3).stops
    assert (run.calls, stop.kind, "cannot be enforced" in stop.reason) == (
        ["review[a]@1"],
        "budget",
        True,
    )
    assert run.drive(max_cost=math.inf).publishable


def test_max_cost_on_a_model_with_no_price_is_refused_before_any_call(make_run):
    run = make_run(make_checked_plan())
    with pytest.raises(hornwork.InputError, match="no known price"):
        run.drive(worker=None, model="openai:local", base_url="http://127.0.0.1:9/v1", max_cost=1)


KILLED_DRIVE = """
import os, sys, hornwork

def answer(handout):
    if handout.key == "c":
        os._exit(9)
    return hornwork.WorkerResult("text", usage=hornwork.Usage(cost_usd=1))

hornwork.drive(sys.argv[1], worker=answer, max_cost=4, max_calls=9)
"""


def test_a_call_that_timed_out_counts_at_its_estimate(make_run):
    script = {"*": [make_reply(1)], "review[b]": [lambda _: asyncio.sleep(60), make_reply(1)]}
    result = make_run(make_roster_plan(*"abc"), script).drive(max_cost=3, timeout=0.2)
    assert (result.usage.cost_usd, list_stops(result)) == (2, [("review[c]", "budget")])


def test_a_call_in_flight_at_a_kill_counts_against_the_budget(make_run):
    run = make_run(make_roster_plan(*"abcde"), {"*": [make_reply(1)]})
    run.start()
    assert subprocess.run([sys.executable, "-c", KILLED_DRIVE, run.run]).returncode == 9
    result = run.drive()
    assert (result.launched, result.usage.calls, result.usage.cost_usd) == (["review[c]@1"], 4, 3)
    assert list_stops(result) == [("review[d]", "budget")]
    assert run.drive().launched == []

"""What drive holds back and where it stops. `why` gives the same cause from the records alone."""

import json

import pytest

import hornwork
from hornwork import WorkerResult
from tests.coordinator.function_harness import (
    give_refused_text,
    list_stops,
    make_folded_plan,
    make_keys,
    make_two_writer_plan,
)
from tests.support.plan_builders import (
    format_roster,
    make_check_job,
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_fold_input,
    make_model_job,
    make_optional,
    make_role_input,
    make_roster_plan,
    make_verified_plan,
)


@pytest.mark.parametrize("reply", [give_refused_text, "bad"])
def test_a_job_with_no_limit_stops_at_the_limit_of_drive(make_run, reply):
    run = make_run(make_checked_plan(), {"writer": [reply]})
    result = run.drive(max_attempts=3)
    assert (list_stops(result), len(run.calls)) == ([("writer", "limit")], 3)
    explanation = run.explain_without_cache()
    assert (explanation.state, result.open_attempts) == ("stopped", [])
    assert "--max-attempts 3" in explanation.summary
    assert run.drive(max_attempts=2).launched == ["writer@4", "writer@5"]


def test_the_limit_of_drive_holds_only_the_job_that_reached_it_and_only_drive(make_run):
    run = make_run(make_two_writer_plan(), {"a": [give_refused_text], "b": ["bad", "good"]})
    assert list_stops(run.drive(max_attempts=2)) == [("a", "limit")]
    status = hornwork.advance(run.run)
    assert ([item.attempt for item in status.handouts], status.stops) == (["a@3"], [])


@pytest.mark.parametrize(
    ("limit", "call_count"), [({"max-attempts": 3}, 3), ({"retries": 2}, 3), ({"retries": 1}, 2)]
)
def test_a_higher_limit_in_the_plan_outranks_that_of_drive(make_run, limit, call_count):
    plan = make_checked_plan(writer=make_model_job("report") | limit)
    run = make_run(plan, {"writer": [give_refused_text]})
    assert list_stops(run.drive(max_attempts=2)) == [("writer", "exhausted")]
    assert len(run.calls) == call_count


def test_success_on_the_last_allowed_attempt_is_no_stop(make_run):
    assert make_run(make_checked_plan()).drive(max_attempts=1).stops == []


def test_limit_hands_out_the_first_included_keys(make_run):
    run = make_run(make_folded_plan({"key": "a", "include": False}, "b", "c", "d"))
    result = run.drive(limit=2, jobs=8)
    assert (result.launched, result.stops) == (["review[b]@1", "review[c]@1"], [])
    assert "--limit 2" in str(run.explain_without_cache("review[d]"))
    hornwork.advance(run.run)
    assert run.drive(limit=2).launched == []
    assert run.drive().launched == ["review[d]@1", "summary@1"]


def test_three_exhausted_keys_in_a_row_stop_the_template(make_run):
    run = make_run(make_roster_plan(*make_keys(6), attempts=2), {"*": [give_refused_text]})
    result = run.drive()
    assert (len(run.calls), list_stops(result)[0]) == (6, ("review[k02]", "breaker"))
    assert "3 keys of review in a row" in run.explain_without_cache().summary
    run.script.clear()
    assert len(run.drive().launched) == 3


def test_a_wide_drive_retries_only_three_keys_until_one_is_accepted(make_run):
    run = make_run(make_roster_plan(*make_keys(12), attempts=3), {"*": [give_refused_text]})
    result = run.drive(jobs=6)
    assert "breaker" in [stop.kind for stop in result.stops]
    assert sum(call.endswith("@2") for call in run.calls) == 3
    assert len(run.calls) <= 6 + 2 + 3 * 2


def test_first_drafts_that_are_all_refused_are_all_corrected(make_run):
    run = make_run(make_roster_plan(*make_keys(8)), {"*": ["bad", "good"]})
    assert (run.drive(jobs=6).publishable, len(run.calls)) == (True, 16)


def test_an_accepted_key_ends_a_row_of_exhausted_keys(make_run):
    script = {"*": [give_refused_text], "review[k02]": ["good"]}
    run = make_run(make_roster_plan(*make_keys(6), attempts=1), script | {"review[k05]": ["good"]})
    assert {kind for _, kind in list_stops(run.drive())} == {"exhausted"}
    assert len(run.calls) == 6


def test_bad_keys_that_finish_last_do_not_stop_a_partial_role(make_run):
    keys = make_keys(10)
    script = {f"review[{key}]": [give_refused_text] for key in keys[:4]}
    run = make_run(make_roster_plan(*keys, attempts=4, partial=True), script)
    result = run.drive(jobs=10)
    assert (result.publishable, result.stops, len(result.left_out)) == (True, [], 4)


@pytest.mark.parametrize("output", [None, "half"])
def test_a_problem_of_a_job_with_no_key_suspends_all_launches(make_run, output):
    plan = make_roster_plan("k", first=make_model_job("first"), end=make_check_job("first"))
    plan["jobs"] = {"first": plan["jobs"]["first"]} | plan["jobs"]
    run = make_run(plan, {"first": [WorkerResult(output, problem="No source.\nAt all.")]})
    result = run.drive()
    assert (run.calls, result.problems) == (["first@1"], {"first@1": "No source.\nAt all."})
    assert [stop.job for stop in result.stops] == ["first"]
    assert "No source." in result.stops[0].reason


@pytest.mark.parametrize("output", [None, "half"])
def test_a_problem_of_one_key_holds_back_only_what_may_read_it(make_run, output):
    note = make_model_job("note", each="roster", review=make_role_input("review"))
    plan = make_folded_plan("a", "b", note=note, check_note=make_check_job("note", each="roster"))
    run = make_run(plan, {"review[a]": [WorkerResult(output, problem="No such module.")]})
    assert [job for job, _ in list_stops(run.drive())] == ["review[a]"]
    assert run.calls == ["review[a]@1", "review[b]@1", "note[b]@1"]


def test_the_operators_acceptance_resolves_a_problem(make_run):
    run = make_run(make_checked_plan(), {"writer": [WorkerResult("half", problem="Unsure.")]})
    run.drive()
    hornwork.judge(run.run, "report", outcome="accepted")
    assert hornwork.advance(run.run).stops == []


def test_a_failed_code_job_stops_drive_and_the_next_drive_runs_it_again(make_run):
    run = make_run(make_verified_plan())
    run.edit("outage", "check")
    result = run.drive()
    assert (list_stops(result), result.stops[0].attempt) == ([("check", "failure")], "check@1")
    (run.library / "outage").unlink()
    assert run.drive().launched == ["verifier@1"]


def test_a_check_that_fails_for_one_key_is_set_aside(make_run):
    run = make_run(make_folded_plan(*"abc"))
    run.edit("outage", "check[a]")
    result = run.drive()
    assert list_stops(result) == [("check[a]", "failure")]
    assert result.ran == ["list", "check[a]", "check[b]", "check[c]"]
    (run.library / "outage").unlink()
    assert run.drive().launched == ["summary@1"]


def list_one_more_key(attempt):
    attempt.judge("text", outcome="accepted")
    count = len(list(attempt.library.glob("call-*")))
    items = [{"key": f"k{index}"} for index in range(count + 1)]
    return {"text": json.dumps({"items": items}).encode()}


def test_a_roster_that_grows_from_its_own_items_is_stopped(make_run):
    reviews = make_optional(make_fold_input("review"))
    plan = make_roster_plan(list=make_code_job(list_one_more_key, "roster", reviews=reviews))
    run = make_run(plan, {"*": [lambda handout: run.edit(f"call-{handout.key}", "") or "text"]})
    assert list_stops(run.drive()) == [("list", "runaway")]


def make_shared_source_plan(*keys):
    plan = make_roster_plan(*keys)
    plan["jobs"]["review"]["inputs"]["source"] = make_file_input("source")
    plan["files"]["source/a.txt"] = "old"
    return plan


@pytest.mark.parametrize("reply", ["paid for", ConnectionError()])
@pytest.mark.parametrize("is_opened", [False, True])
def test_an_edit_under_a_running_worker_stops_launches(make_run, reply, is_opened):
    script = {"review[a]": [lambda _: run.edit("source/a.txt", "new") or reply, "text"]}
    run = make_run(make_shared_source_plan(*"abc"), script)
    run.start()
    hornwork.advance(run.run, max_open=3 * is_opened)
    result = run.drive()
    assert (run.calls, list_stops(result)) == (["review[a]@1"], [("review[a]", "changed")])
    assert "a.txt" in result.stops[0].reason
    assert run.drive().publishable


def test_an_attempt_that_was_lost_before_the_drive_is_replaced_with_no_call(make_run):
    run = make_run(make_checked_plan())
    run.start()
    hornwork.advance(run.run)
    run.edit("instruction.md", "Write it well.")
    assert (run.drive().publishable, run.calls) == (True, ["writer@2"])


def test_the_open_attempt_of_a_removed_key_waits_for_its_return(make_run):
    run = make_run(make_roster_plan("a"))
    run.start()
    hornwork.advance(run.run)
    run.edit("roster.yaml", format_roster("b"))
    assert run.drive().launched == ["review[b]@1"]
    run.edit("roster.yaml", format_roster("a", "b"))
    assert run.drive().launched == ["review[a]@1"]


def test_the_open_attempt_of_an_excluded_key_is_closed_if_a_fold_waits_for_it(make_run):
    run = make_run(make_folded_plan("a", "b"))
    run.start()
    hornwork.advance(run.run)
    run.edit("roster.yaml", format_roster({"key": "a", "include": False}, "b"))
    result = run.drive()
    assert (result.launched, result.open_attempts) == (["review[b]@1", "summary@1"], [])

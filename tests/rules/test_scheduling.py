"""Waiting, exhaustion, skipping and the order of code jobs."""

import pytest

from hornwork import AttemptResult
from tests.support.harness import AdvanceSummary, RunHarness
from tests.support.plan_builders import (
    BLOCKED,
    COVERAGE,
    add_disposition,
    make_attempt_input,
    make_check_job,
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_model_job,
    make_optional,
    make_output_input,
    make_plan,
    make_refusal_input,
    make_role_input,
    make_self_accepting_job,
)


def test_coverage_waits_for_the_model_jobs_that_fill_roles(tmp_path):
    covered = make_checked_plan(
        aside=make_model_job(),
        publish=make_code_job("gather", members=COVERAGE, it=make_file_input("it.md")),
    )
    harness = RunHarness(tmp_path, covered, files={"it.md": "1"})
    assert harness.advance() == AdvanceSummary(handed_out="writer aside")
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check publish")
    harness.edit("it.md", "2")
    harness.edit("instruction.md", "Again.")
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.states["publish"] == "waiting"
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="publish")


def test_a_refusal_input_waits_for_no_job(tmp_path):
    harness = RunHarness(
        tmp_path, make_checked_plan(reader=make_model_job(it=make_refusal_input("writer")))
    )
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.submit_outputs(writer="bad A") == AdvanceSummary(
        ran="check", handed_out="writer reader"
    )


def test_max_open_only_withholds_hand_outs(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_plan(
            a=make_model_job("a", attempts=1), b=make_model_job(attempts=1), c=make_model_job()
        ),
    )
    assert harness.advance(max_open=0) == AdvanceSummary()
    assert harness.last.condition == "running"
    assert harness.advance(max_open=2) == AdvanceSummary(handed_out="a b")
    assert harness.advance(max_open=2) == AdvanceSummary()
    assert harness.states == {"a": "open", "b": "open", "c": "runnable"}
    assert harness.advance(harness.write("a", "A"), max_open=2) == AdvanceSummary(handed_out="c")
    assert harness.last.open_attempts == ["b@1", "c@1"]


def test_a_held_job_stays_ready_and_is_no_stop_or_cycle(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_checked_plan(
            attempts=1, reader=make_model_job(it=make_optional(make_role_input("report")))
        ),
    )
    assert harness.advance(hold=["writer"]) == AdvanceSummary()
    assert harness.last.condition == "running"
    assert harness.states == {"writer": "runnable", "check": "blocked", "reader": "waiting"}
    assert harness.advance() == AdvanceSummary(handed_out="writer")


def test_exhaustion_stops_only_what_waits_for_the_job(tmp_path):
    jobs = make_checked_plan(
        attempts=1,
        waits=make_model_job(it=make_output_input("writer")),
        other=make_model_job(),
        after=make_code_job("echo", it=make_output_input("other")),
        last=make_model_job(it=make_output_input("after")),
    )
    harness = RunHarness(tmp_path, jobs)
    assert harness.advance() == AdvanceSummary(handed_out="writer other")
    assert harness.submit_outputs(writer="bad A", other="O") == AdvanceSummary(
        "check after", "last", stopped="writer"
    )
    assert harness.last.stops[0].kind == "exhausted"
    assert (harness.states["writer"], harness.states["waits"]) == ("exhausted", "waiting")
    assert harness.condition == "running"
    assert harness.submit_outputs(last="L") == AdvanceSummary(stopped="writer")
    assert harness.condition == "stopped"


def test_a_job_with_no_attempts_left_is_not_exhausted_until_it_is_ready(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan(attempts=1))
    harness.advance()
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check")
    assert (harness.status.exhausted_jobs, harness.condition) == ([], "publishable")
    harness.edit("instruction.md", "Again.")
    assert harness.advance() == AdvanceSummary(stopped="writer")
    assert (harness.status.exhausted_jobs, harness.condition) == (["writer"], "stopped")


def test_a_failure_ends_the_call_after_all_results_and_hides_other_stops(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_checked_plan(spent=make_model_job(attempts=1), a=make_model_job(), b=make_model_job()),
    )
    assert harness.advance() == AdvanceSummary(handed_out="writer spent a b")
    harness.fail("spent")
    failures = [AttemptResult(f"{job}@1", "failed") for job in "ab"]
    assert harness.advance(
        failures[0], harness.write("writer", "A"), failures[1]
    ) == AdvanceSummary(stopped="a b")
    assert harness.last.open_attempts == []
    assert harness.advance() == AdvanceSummary(ran="check", handed_out="a b", stopped="spent")


def test_jobs_that_require_a_skipped_jobs_work_are_skipped(tmp_path):
    jobs = make_checked_plan(
        of_record=make_code_job("echo", it=make_attempt_input("writer")),
        of_member=make_code_job("echo", it=make_role_input("report")),
        if_any=make_code_job("echo", it=make_optional(make_output_input("writer"))),
    )
    harness = RunHarness(tmp_path, add_disposition(jobs, "report"), files={"brief.md": BLOCKED})
    assert harness.advance() == AdvanceSummary(ran="brief if_any")
    skipped = dict.fromkeys(["writer", "check", "of_record"], "skipped")
    assert harness.states == skipped | {"brief": "current", "of_member": "blocked"} | {
        "if_any": "current"
    }


@pytest.mark.parametrize("failing", ["writer", "check"])
def test_the_condition_disregards_a_skipped_jobs_failure(tmp_path, failing):
    harness = RunHarness(tmp_path, add_disposition(make_checked_plan(attempts=1), "report"))
    harness.advance()
    harness.inject_handler_failure("check")
    assert harness.submit_outputs(writer="A" if failing == "check" else None).stopped == failing
    harness.edit("brief.md", BLOCKED)
    assert harness.advance() == AdvanceSummary(ran="brief")
    status = harness.status
    assert (status.failed_attempts, status.exhausted_jobs) == ([], [])
    assert status.condition == "publishable"


def test_the_condition_disregards_a_skipped_jobs_open_attempt(tmp_path):
    harness = RunHarness(tmp_path, add_disposition(make_checked_plan(), "report"))
    harness.advance()
    harness.edit("brief.md", BLOCKED)
    assert harness.advance() == AdvanceSummary(ran="brief")
    assert (harness.last.condition, harness.last.open_attempts) == ("publishable", ["writer@1"])
    assert harness.states["writer"] == "open"
    assert harness.submit_outputs(writer="A") == AdvanceSummary()
    assert harness.members == {"brief": BLOCKED}


def test_the_first_runnable_code_job_goes_each_time(tmp_path):
    backwards = make_plan(
        third=make_code_job("echo", it=make_optional(make_output_input("second"))),
        second=make_code_job("echo", it=make_output_input("first")),
        first=make_self_accepting_job("first", it=make_file_input("instruction.md")),
        last=make_code_job("echo", it=make_file_input("instruction.md")),
    )
    harness = RunHarness(tmp_path, backwards)
    assert harness.advance() == AdvanceSummary(ran="third first second third last")


def append_to_input(attempt):
    return {"text": (attempt.read("it") or b"") + b"."}


def test_code_jobs_that_trigger_each_other_stop_after_100_runs(tmp_path):
    endless = make_plan(
        calm=make_self_accepting_job("calm"),
        ping=make_code_job(append_to_input, it=make_optional(make_output_input("pong"))),
        pong=make_code_job(append_to_input, it=make_output_input("ping")),
    )
    harness = RunHarness(tmp_path, endless)
    assert harness.advance() == AdvanceSummary(ran="calm" + " ping pong" * 100, stopped="ping")
    assert harness.last.stops[0].kind == "runaway"
    assert "ping" in harness.reason
    assert "pong" in harness.reason
    assert "calm" not in harness.reason


def raise_error(attempt):
    attempt.judge("candidate", outcome="accepted")
    raise {"exit": SystemExit(0), "interrupt": KeyboardInterrupt()}[attempt.job]


def test_system_exit_is_a_recorded_failure_and_its_judgments_are_dropped(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_plan(
            writer=make_model_job("report"),
            exit=make_check_job("writer") | make_named_code_job(raise_error),
        ),
    )
    harness.advance()
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="exit", stopped="exit")
    assert "SystemExit" in harness.status.failed_attempts[0].reason
    assert harness.members == {}


def test_an_interrupt_leaves_no_record(tmp_path):
    jobs = make_plan(
        writer=make_model_job("report"),
        interrupt=make_check_job("writer") | make_named_code_job(raise_error),
    )
    harness = RunHarness(tmp_path, jobs)
    harness.advance()
    with pytest.raises(KeyboardInterrupt):
        harness.submit_outputs(writer="A")
    assert harness.states == {"writer": "current", "interrupt": "runnable"}
    assert (harness.members, harness.status.failed_attempts) == ({}, [])


def make_named_code_job(handler):
    return {"handler": make_code_job(handler)["handler"]}

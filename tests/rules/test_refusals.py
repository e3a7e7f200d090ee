"""Edge cases of refusal, cancellation and skipping."""

import json

import hornwork
from tests.rules.queries import list_remedy_commands
from tests.support.harness import AdvanceSummary, RunHarness, compute_version
from tests.support.plan_builders import (
    BLOCKED,
    VERIFIES,
    add_disposition,
    format_roster,
    make_attempt_input,
    make_check_job,
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_fold_input,
    make_handed_input,
    make_model_job,
    make_optional,
    make_output_input,
    make_role_input,
    make_roster_plan,
    make_self_accepting_job,
    make_verified_plan,
)


def start_with_draft(tmp_path, jobs, text="A"):
    harness = RunHarness(tmp_path, jobs, files={"go.md": ""})
    harness.advance()
    harness.advance(harness.write("writer", text), hold=["writer"])
    return harness


def test_an_auxiliary_output_with_refused_bytes_brings_back_no_refusal(tmp_path):
    harness = start_with_draft(
        tmp_path,
        make_checked_plan(writer=make_model_job("report", outputs=["text", "notes"])),
        "bad A",
    )
    harness.advance()
    assert harness.advance(harness.write("writer", "B", notes="bad A")) == AdvanceSummary(
        ran="check"
    )
    assert harness.status.refusals == []


def test_an_acceptance_in_the_same_scope_supersedes(tmp_path):
    harness = start_with_draft(tmp_path, make_verified_plan())
    harness.advance(harness.write("verifier", "refuse report"), hold=["writer"])
    harness.accept("report", scope=[VERIFIES])
    assert harness.advance() == AdvanceSummary()
    assert (harness.status.refusals, harness.condition) == ([], "publishable")


def test_a_lifted_veto_can_be_given_again(tmp_path):
    harness = start_with_draft(tmp_path, make_checked_plan())
    first = harness.refuse("report")
    harness.accept("report")
    assert harness.refuse("report").id != first.id
    assert not harness.status.publishable


def test_a_veto_that_another_has_followed_can_be_given_again(tmp_path):
    harness = start_with_draft(tmp_path, make_checked_plan())
    for findings in ("Too short.", "Too long.", "Too short."):
        harness.refuse("report", findings)
    harness.advance()
    assert harness.read_handout_input("writer", "refusal").endswith("\nToo short.")


def test_status_counts_the_attempts_of_model_jobs(tmp_path):
    harness = start_with_draft(
        tmp_path, make_checked_plan(attempts=3, free=make_model_job()), "bad A"
    )
    harness.advance()
    assert [
        (job.name, job.kind, job.attempts, job.max_attempts) for job in harness.status.jobs
    ] == [
        ("writer", "model", 2, 3),
        ("check", "code", None, None),
        ("free", "model", 1, None),
    ]


def accept_without_scope(attempt):
    attempt.judge("it", outcome="accepted")


accept_without_scope.safe_to_try = True


def test_a_check_that_lacks_a_required_input_is_not_tried(tmp_path):
    tried = make_code_job(
        accept_without_scope,
        outputs=None,
        it=make_output_input("writer"),
        go=make_file_input("go.md"),
    )
    harness = RunHarness(tmp_path, make_checked_plan(check=tried), files={"go.md": ""})
    harness.advance()
    harness.write("writer", "A")
    assert [each.outcome for each in hornwork.try_output(harness.run, "writer@1")] == ["accepted"]
    harness.edit("go.md", None)
    assert hornwork.try_output(harness.run, "writer@1") == []


def test_requiring_only_what_a_skipped_job_was_handed_skips_nothing(tmp_path):
    reader = make_code_job(
        "echo",
        record=make_optional(make_attempt_input("writer")),
        it=make_handed_input("instruction"),
    )
    harness = RunHarness(tmp_path, add_disposition(make_checked_plan(reader=reader), "report"))
    harness.advance()
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check reader")
    harness.edit("brief.md", BLOCKED)
    assert harness.advance() == AdvanceSummary(ran="brief")
    assert harness.states["reader"] == "current"


def test_accepting_an_older_output_does_not_end_a_cancellation(tmp_path):
    harness = RunHarness(tmp_path, make_roster_plan("a"))
    harness.advance()
    harness.submit_outputs({"review[a]": "bad 1"})
    harness.submit_outputs({"review[a]": "bad 2"})
    harness.cancel("review[a]")
    harness.accept("review[a]", version=compute_version("bad 1"))
    assert harness.advance() == AdvanceSummary(stopped="review[a]")


def test_a_cancellation_does_not_return_while_a_new_attempt_is_open(tmp_path):
    harness = RunHarness(tmp_path, make_roster_plan("a"))
    harness.advance()
    harness.cancel("review[a]")
    harness.edit("roster.yaml", format_roster({"key": "a", "title": "Other"}))
    assert harness.advance() == AdvanceSummary(ran="list", handed_out="review[a]")
    harness.edit("roster.yaml", format_roster("a"))
    assert harness.advance() == AdvanceSummary(ran="list")


def start_comparison_run(tmp_path):
    """Each `second` reads a fold of all the reviews, and has one attempt. `seconds` folds them."""
    jobs = make_roster_plan(
        "a",
        review=make_self_accepting_job("review", each="roster", it=make_file_input("review.md")),
        second=make_model_job("second", each="roster", attempts=1, all=make_fold_input("review")),
        check=make_check_job("second", each="roster"),
        seconds=make_code_job("echo", it=make_fold_input("second", "outcome")),
    )
    harness = RunHarness(tmp_path, jobs, files={"review.md": "1"})
    assert harness.advance() == AdvanceSummary(ran="list review[a]", handed_out="second[a]")
    return harness


def test_a_changed_fold_abandons_no_instance(tmp_path):
    harness = start_comparison_run(tmp_path)
    assert harness.submit_outputs({"second[a]": "S"}) == AdvanceSummary(ran="check[a] seconds")
    harness.edit("review.md", "2")
    assert harness.advance() == AdvanceSummary(ran="review[a]", stopped="second[a]")
    assert json.loads(harness.output("seconds"))["tally"]["failed"] == 0


def test_a_changed_fold_does_not_end_a_cancellation(tmp_path):
    harness = start_comparison_run(tmp_path)
    harness.cancel("second[a]")
    harness.edit("review.md", "2")
    assert harness.advance() == AdvanceSummary(ran="review[a] seconds", stopped="second[a]")
    assert (harness.last.stops[0].kind, harness.status.exhausted_jobs) == ("cancelled", [])


def start_verification_run(tmp_path, conditional):
    """The review is accepted, and its verifier has failed its only attempt."""
    jobs = make_roster_plan(
        "a",
        roles={
            "verdicts": {"relations": {"verifies": ["review"]}, "partial": True, "max-failed": 1}
        },
        verifier=make_model_job(
            "verdicts", each="roster", attempts=1, it=make_role_input("review")
        ),
    )
    harness = RunHarness(tmp_path, add_disposition(jobs, conditional))
    harness.advance()
    harness.submit_outputs({"review[a]": "RA"})
    harness.fail("verifier[a]")
    assert not harness.status.publishable
    harness.edit("brief.md", BLOCKED)
    return harness


def test_a_verifier_that_is_skipped_fails_no_key(tmp_path):
    harness = start_verification_run(tmp_path, "verdicts")
    assert harness.advance() == AdvanceSummary(ran="brief")
    assert (harness.members["review[a]"], harness.condition) == ("RA", "publishable")


def test_a_role_that_is_left_out_does_not_fail_with_its_verifier(tmp_path):
    harness = start_verification_run(tmp_path, "review")
    assert harness.advance() == AdvanceSummary(ran="brief")
    assert (set(harness.members), harness.condition) == ({"brief", "roster"}, "publishable")
    assert list_remedy_commands(harness, "review[a]") == []


def test_the_acceptance_of_a_check_does_not_end_a_cancellation(tmp_path):
    check = make_check_job("review", each="roster", criteria=make_file_input("criteria.md"))
    harness = RunHarness(tmp_path, make_roster_plan("a", check=check), files={"criteria.md": ""})
    harness.advance()
    harness.submit_outputs({"review[a]": "A"})
    harness.cancel("review[a]")
    harness.edit("criteria.md", "ban B")
    assert harness.advance() == AdvanceSummary(ran="check[a]", stopped="review[a]")
    assert harness.states["review[a]"] == "cancelled"

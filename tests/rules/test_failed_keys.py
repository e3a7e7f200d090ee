"""Exhausted and cancelled keys, the jobs downstream of them, and partial roles."""

import json

import pytest

import hornwork
from tests.support.harness import AdvanceSummary, RunHarness, read_directory
from tests.support.plan_builders import (
    COVERAGE,
    format_roster,
    make_apply_job,
    make_attempt_input,
    make_check_job,
    make_code_job,
    make_file_input,
    make_fold_input,
    make_item_input,
    make_judgment_input,
    make_model_job,
    make_optional,
    make_output_input,
    make_role_input,
    make_roster_plan,
)

RETITLED = format_roster({"key": "a", "title": "Other"})
OUTCOME = make_code_job("echo", it=make_fold_input("review", "outcome"))


def start_roster_run(tmp_path, **options):
    """The one key, `a`, is with a worker. The job `outcome` folds it."""
    harness = RunHarness(
        tmp_path, make_roster_plan("a", **options, outcome=OUTCOME), files={"style.md": "1"}
    )
    assert harness.advance().handed_out.startswith("review[a]")
    return harness


def get_key_status(harness):
    """Return the key's status in the outcome fold, or None while it is pending."""
    folded = harness.output("outcome")
    return folded and json.loads(folded)["entries"][0]["status"]


@pytest.mark.parametrize("need", ["failure", "refusal"])
def test_an_instance_that_needs_an_attempt_and_has_none_is_abandoned(tmp_path, need):
    harness = start_roster_run(tmp_path, attempts=1)
    assert get_key_status(harness) is None
    harness.submit_outputs({"review[a]": {"failure": None, "refusal": "bad"}[need]})
    assert harness.advance().stopped == "review[a]"
    assert get_key_status(harness) == "failed"
    assert (harness.last.condition, harness.last.publishable) == ("stopped", False)


def test_a_changed_judgment_input_abandons_no_instance(tmp_path):
    relation = "review:cites:roster"
    harness = start_roster_run(
        tmp_path,
        roles={"review": {"relations": {"cites": ["roster"]}}},
        review=make_model_job(
            "review",
            each="roster",
            attempts=1,
            it=make_optional(make_judgment_input("roster", relation)),
        ),
    )
    harness.submit_outputs({"review[a]": "RA"})
    harness.accept("roster", scope=["review[a]:cites:roster"])
    assert harness.advance() == AdvanceSummary(stopped="review[a]")
    assert get_key_status(harness) == "succeeded"


def test_cancelling_closes_the_open_attempt_and_stops_the_run(tmp_path):
    harness = start_roster_run(tmp_path)
    late = harness.write("review[a]", "RA")
    harness.cancel("review[a]")
    assert harness.status.open_attempts == []
    assert harness.advance(late) == AdvanceSummary(ran="outcome", stopped="review[a]")
    assert harness.last.stops[0].kind == "cancelled"
    assert (harness.states["review[a]"], get_key_status(harness)) == ("cancelled", "failed")
    assert harness.condition == "stopped"


@pytest.mark.parametrize(
    ("ending", "then"),
    [
        (lambda harness: harness.refuse("review[a]"), AdvanceSummary(handed_out="review[a]")),
        (
            lambda harness: harness.edit("roster.yaml", RETITLED),
            AdvanceSummary("list", handed_out="review[a]"),
        ),
        (lambda harness: harness.waive("review[a]"), AdvanceSummary(ran="outcome")),
        (lambda harness: harness.accept("review[a]"), AdvanceSummary(ran="outcome")),
    ],
    ids=["refusal", "change", "waiver", "acceptance"],
)
def test_what_ends_a_cancellation(tmp_path, ending, then):
    harness = start_roster_run(tmp_path)
    harness.submit_outputs({"review[a]": "RA"})
    harness.cancel("review[a]")
    assert harness.advance() == AdvanceSummary(ran="outcome", stopped="review[a]")
    ending(harness)
    assert harness.advance() == then
    assert harness.states["review[a]"] == ("open" if then.handed_out else "current")


def test_a_cancellation_does_not_come_back_over_an_open_attempt(tmp_path):
    harness = start_roster_run(tmp_path)
    harness.cancel("review[a]")
    harness.edit("roster.yaml", RETITLED)
    assert harness.advance() == AdvanceSummary(ran="list", handed_out="review[a]")
    harness.edit("roster.yaml", format_roster("a"))
    assert harness.advance() == AdvanceSummary(ran="list")
    assert (harness.states["review[a]"], get_key_status(harness)) == ("open", None)


def test_only_an_instance_can_be_cancelled(tmp_path):
    harness = start_roster_run(tmp_path)
    for job in ("list", "review[z]"):
        with pytest.raises(hornwork.InputError):
            harness.cancel(job)
    assert harness.advance() == AdvanceSummary()


@pytest.mark.parametrize(
    "address",
    [make_role_input("review"), make_output_input("review"), make_attempt_input("review")],
)
def test_no_attempt_is_spent_downstream_of_an_abandoned_job(tmp_path, address):
    harness = start_roster_run(
        tmp_path,
        second=make_model_job("second", each="roster", it=address),
        third=make_model_job("third", each="roster", it=make_output_input("second")),
        thirds=make_code_job("echo", it=make_fold_input("third", "outcome")),
    )
    harness.advance(harness.write("review[a]", "RA"), hold=["second"])
    harness.cancel("review[a]")
    assert harness.advance() == AdvanceSummary(ran="thirds outcome", stopped="review[a]")
    assert json.loads(harness.output("thirds"))["tally"]["failed"] == 1
    harness.waive("review[a]")
    assert harness.advance() == AdvanceSummary(ran="outcome", handed_out="second[a]")


def test_an_optional_input_does_not_propagate_abandonment(tmp_path):
    harness = start_roster_run(
        tmp_path,
        second=make_model_job(each="roster", it=make_optional(make_output_input("review"))),
    )
    harness.cancel("review[a]")
    assert harness.advance() == AdvanceSummary(
        ran="outcome", handed_out="second[a]", stopped="review[a]"
    )


def test_a_code_job_downstream_of_an_abandoned_one_runs_but_is_not_retried(tmp_path):
    harness = start_roster_run(
        tmp_path, check=make_check_job("review", each="roster", style=make_file_input("style.md"))
    )
    harness.submit_outputs({"review[a]": "RA"})
    harness.cancel("review[a]")
    harness.edit("style.md", "2")
    harness.inject_handler_failure("check[a]")
    assert harness.advance() == AdvanceSummary(ran="check[a]", stopped="check[a]")
    assert harness.advance() == AdvanceSummary(ran="outcome", stopped="review[a]")


def test_a_key_fails_with_the_job_that_would_verify_it(tmp_path):
    harness = start_roster_run(
        tmp_path,
        partial=True,
        roles={
            "verdicts": {"relations": {"verifies": ["review"]}, "partial": True, "max-failed": 1}
        },
        verifier=make_model_job(
            "verdicts", each="roster", attempts=1, review=make_role_input("review")
        ),
        apply=make_apply_job("verifier", "review", each="roster"),
    )
    assert harness.submit_outputs({"review[a]": "RA"}) == AdvanceSummary(
        ran="check[a] outcome", handed_out="verifier[a]"
    )
    assert harness.fail("verifier[a]") == AdvanceSummary(ran="outcome")
    assert (get_key_status(harness), harness.condition) == ("failed", "publishable")
    assert set(harness.members) == {"roster"}


def test_a_key_fails_when_its_check_is_cancelled(tmp_path):
    harness = start_roster_run(tmp_path, partial=True)
    harness.inject_handler_failure("check[a]")
    assert harness.submit_outputs({"review[a]": "RA"}) == AdvanceSummary(
        ran="check[a]", stopped="check[a]"
    )
    harness.cancel("check[a]")
    assert harness.advance() == AdvanceSummary(ran="outcome")
    assert (get_key_status(harness), harness.condition) == ("failed", "publishable")


@pytest.mark.parametrize(
    "reader",
    [
        make_code_job("echo", "copy", each="roster", it=make_output_input("review")),
        make_code_job("echo", each="roster", it=make_role_input("review")),
    ],
    ids=["fills-a-role", "reads-the-member"],
)
def test_cancelling_a_code_job_that_is_no_check_fails_no_review(tmp_path, reader):
    harness = start_roster_run(tmp_path, reader=reader)
    harness.submit_outputs({"review[a]": "RA"})
    harness.cancel("reader[a]")
    assert harness.advance() == AdvanceSummary(stopped="reader[a]")
    assert get_key_status(harness) == "succeeded"


def test_a_failed_key_blocks_publication_even_with_an_accepted_member(tmp_path):
    harness = start_roster_run(tmp_path, publish=make_code_job("echo", it=COVERAGE))
    assert harness.submit_outputs({"review[a]": "RA"}) == AdvanceSummary(
        ran="check[a] publish outcome"
    )
    harness.cancel("review[a]")
    assert not harness.status.publishable
    assert harness.states["publish"] == "blocked"
    assert harness.members["review[a]"] == "RA"


def test_a_partial_role_is_published_without_its_failed_keys(tmp_path):
    jobs = make_roster_plan(
        "a", "b", attempts=1, partial=True, publish=make_code_job("echo", it=COVERAGE)
    )
    harness = RunHarness(tmp_path, jobs)
    harness.advance()
    harness.submit_outputs({"review[a]": "RA", "review[b]": "RB"})
    harness.refuse("review[a]")
    assert harness.advance() == AdvanceSummary(ran="publish")
    assert set(read_directory(harness.run / "artifact")) == {"roster.yaml", "review/b.md"}
    coverage = json.loads(harness.output("publish"))
    assert set(coverage["members"]) == set(harness.members) == {"roster", "review[b]"}
    assert coverage["failed"] == ["review[a]"]
    assert harness.condition == "publishable"


def test_a_partial_keys_failure_does_not_end_the_call(tmp_path):
    harness = start_roster_run(tmp_path, attempts=1, partial=True)
    assert harness.fail("review[a]") == AdvanceSummary(ran="outcome")
    assert (harness.condition, harness.status.failed_attempts) == ("publishable", [])


@pytest.mark.parametrize(("role", "stops"), [(None, ""), ("second", "other[a]")])
def test_a_failed_partial_key_tolerates_failures_of_roleless_jobs_only(tmp_path, role, stops):
    other = make_model_job(role, each="roster", attempts=1, it=make_item_input())
    harness = start_roster_run(tmp_path, partial=True, other=other)
    harness.fail("other[a]")
    assert harness.advance() == AdvanceSummary(stopped="other[a]")
    harness.cancel("review[a]")
    assert harness.advance() == AdvanceSummary(ran="outcome", stopped=stops)
    assert harness.condition == ("stopped" if stops else "publishable")


def test_one_failed_key_tolerates_no_failure_in_another(tmp_path):
    harness = RunHarness(tmp_path, make_roster_plan("a", "b", partial=True))
    harness.advance()
    harness.cancel("review[a]")
    harness.inject_handler_failure("check[b]")
    assert harness.submit_outputs({"review[b]": "RB"}) == AdvanceSummary(
        ran="check[b]", stopped="check[b]"
    )
    assert harness.condition == "stopped"


@pytest.mark.parametrize("how", ["cancelled", "exhausted"])
def test_excluding_a_failed_key_clears_its_stop(tmp_path, how):
    harness = start_roster_run(tmp_path, attempts=1)
    harness.cancel("review[a]") if how == "cancelled" else harness.fail("review[a]")
    harness.edit("roster.yaml", format_roster({"key": "a", "include": False}))
    assert harness.advance() == AdvanceSummary(ran="list outcome")
    assert (get_key_status(harness), harness.condition) == ("skipped", "publishable")
    assert harness.states["review[a]"] == "skipped"


@pytest.mark.parametrize("accepted_first", [False, True])
def test_a_cancellation_does_not_come_back_over_the_operators_acceptance(tmp_path, accepted_first):
    harness = start_roster_run(tmp_path, partial=True)
    harness.submit_outputs({"review[a]": "RA"})
    if accepted_first:
        harness.accept("review[a]")
    harness.cancel("review[a]")
    assert "review[a]" not in harness.members
    harness.refuse("review[a]")
    harness.accept("review[a]")
    assert (harness.states["review[a]"], harness.members["review[a]"]) == ("current", "RA")

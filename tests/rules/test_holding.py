"""Edge cases of holding and coverage: lapses under waivers, viewers, and cycles."""

import json

import pytest

from hornwork.datalog import evaluator
from tests.rules.queries import query_rows
from tests.support.harness import AdvanceSummary, RunHarness
from tests.support.plan_builders import (
    BLOCKED,
    COMPLETE,
    COVERAGE,
    VERIFIES,
    add_disposition,
    make_apply_job,
    make_attempt_input,
    make_check_job,
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_handed_input,
    make_judgment_input,
    make_model_job,
    make_optional,
    make_order_only,
    make_refusal_input,
    make_role_input,
    make_self_accepting_job,
    make_verified_plan,
)

TRIGGER_FILES = {"go.md": ""}


@pytest.fixture(autouse=True, params=[evaluator._MAX_NESTING_DEPTH, 1], ids=["nested", "flat"])
def nesting(request, monkeypatch):
    """Run each test with deep goals unwound too, which must change no answer."""
    monkeypatch.setattr(evaluator, "_MAX_NESTING_DEPTH", request.param)


def start_with_accepted_draft(tmp_path, jobs):
    harness = RunHarness(tmp_path, jobs, files=TRIGGER_FILES)
    harness.advance()
    harness.submit_outputs(writer="A")
    assert harness.members["report"] == "A"
    return harness


def test_an_order_only_input_deleted_from_a_judgments_basis_reruns_nothing(tmp_path):
    harness = start_with_accepted_draft(
        tmp_path,
        make_checked_plan(
            check=make_check_job(
                "writer", go=make_optional(make_order_only(make_file_input("go.md")))
            )
        ),
    )
    harness.edit("go.md", None)
    assert harness.advance() == AdvanceSummary()


def start_with_note_job(tmp_path):
    """The report is vetoed, and `note`, which judges, has yet to read that."""
    harness = start_with_accepted_draft(
        tmp_path,
        make_checked_plan(
            note=make_self_accepting_job("note", it=make_optional(make_refusal_input("writer")))
        ),
    )
    harness.refuse("report")
    return harness


def test_an_input_that_only_a_waiver_pinned_lapses_from_under_no_judgment(tmp_path):
    harness = start_with_note_job(tmp_path)
    harness.waive("note")
    harness.accept("report")
    assert harness.advance() == AdvanceSummary()
    assert harness.condition == "publishable"


def test_a_waiver_covers_a_lapse_from_under_a_judgment(tmp_path):
    harness = start_with_note_job(tmp_path)
    assert harness.advance(hold=["writer"]) == AdvanceSummary(ran="note")
    harness.accept("report")
    assert harness.states["note"] == "runnable"
    harness.waive("note")
    assert harness.advance() == AdvanceSummary()


def test_an_unread_refusal_of_another_job_makes_a_completion_not_current(tmp_path):
    reader = make_code_job("echo", it=make_optional(make_order_only(make_refusal_input("writer"))))
    harness = start_with_accepted_draft(tmp_path, make_checked_plan(reader=reader))
    assert harness.output("reader") == "-"
    harness.refuse("report")
    assert (harness.states["reader"], harness.output("reader")) == ("current", None)


def test_an_own_refusal_answered_long_ago_leaves_a_completion_current(tmp_path):
    harness = start_with_accepted_draft(tmp_path, make_checked_plan())
    harness.refuse("report")
    harness.advance()
    harness.submit_outputs(writer="bad B")
    harness.submit_outputs(writer="A")
    assert harness.output("writer") == "A"


def test_an_input_that_was_handed_absent_is_absent_and_no_historical_basis(tmp_path):
    jobs = make_verified_plan(
        verifier=make_model_job(
            "verification",
            report=make_role_input("report"),
            never=make_optional(make_role_input("never")),
        ),
        apply=make_apply_job("verifier", "report", extra=make_optional(make_handed_input("never"))),
        never=make_code_job("echo", "never", it=make_file_input("go.md")),
        needs=make_code_job(
            "echo", record=make_attempt_input("verifier"), it=make_handed_input("never")
        ),
    )
    harness = start_with_accepted_draft(tmp_path, jobs)
    assert harness.submit_outputs(verifier="fine") == AdvanceSummary(ran="apply")
    assert (harness.states["needs"], harness.status.historical_bases) == ("blocked", [])


def test_a_conditional_role_is_required_only_once_the_disposition_is_known(tmp_path):
    jobs = add_disposition(
        make_checked_plan(writer=make_model_job("report", brief=make_role_input("brief"))), "report"
    )
    jobs["jobs"]["brief"] = make_self_accepting_job(
        "brief", source=make_file_input("brief.md"), rest=COVERAGE
    )
    harness = RunHarness(tmp_path, jobs)
    assert harness.advance() == AdvanceSummary(ran="brief", handed_out="writer")
    assert harness.states["brief"] == "blocked"


def test_a_permitted_role_is_required(tmp_path):
    harness = RunHarness(tmp_path, add_disposition(make_checked_plan(), "report"))
    harness.waive("writer")
    assert harness.advance() == AdvanceSummary(ran="brief")
    assert (harness.members, harness.condition) == ({"brief": COMPLETE}, "stuck")


@pytest.mark.parametrize("origin", ["manifest", "report"])
def test_coverage_leaves_out_the_viewers_own_role_and_its_relations(tmp_path, origin):
    (partner,) = {"manifest", "report"} - {origin}
    manifest = make_self_accepting_job(
        "manifest",
        handler="gather",
        scope=f"{origin}:cites:{partner}",
        members=COVERAGE,
        report=make_role_input("report"),
    )
    jobs = make_checked_plan(manifest=manifest, final=make_check_job("manifest", all=COVERAGE))
    jobs["roles"] = {origin: {"relations": {"cites": [partner]}}}
    harness = start_with_accepted_draft(tmp_path, jobs)
    assert (harness.last.ran, harness.last.stops) == (["check", "manifest", "final"], [])
    assert json.loads(harness.members["manifest"]) == {"report.md": "A"}
    assert harness.condition == "publishable"


def test_a_relation_needs_no_cover_while_either_end_is_left_out(tmp_path):
    jobs = add_disposition(make_checked_plan(), "report")
    jobs["roles"]["brief"]["relations"] = {"cites": ["report"]}
    harness = RunHarness(tmp_path, jobs, files={"brief.md": BLOCKED})
    assert harness.advance() == AdvanceSummary(ran="brief")
    assert harness.condition == "publishable"


DEPENDENT_JOBS = {
    "coverage": {"all": COVERAGE},
    "judgment": {
        "scope": VERIFIES,
        "gate": make_judgment_input(),
        "verification": make_role_input("verification"),
    },
}


@pytest.mark.parametrize("reads", DEPENDENT_JOBS.values(), ids=DEPENDENT_JOBS)
def test_a_cycle_lasts_only_while_its_judgments_are_fresh_in_all_else(tmp_path, reads):
    jobs = make_verified_plan(
        hen=make_check_job("writer", **reads),
        egg=make_check_job("writer", **reads, go=make_file_input("go.md")),
    )
    harness = start_with_accepted_draft(tmp_path, jobs)
    assert harness.submit_outputs(verifier="fine") == AdvanceSummary(
        ran="apply hen egg", stopped="hen"
    )
    assert "hen -> egg -> hen" in harness.reason
    assert not harness.status.publishable
    harness.edit("go.md", None)
    assert harness.advance() == AdvanceSummary()
    assert harness.condition == "publishable"


def test_an_acceptance_of_what_is_no_member_closes_no_cycle(tmp_path):
    jobs = make_checked_plan(
        hen=make_check_job("brief", all=COVERAGE, go=make_file_input("go.md")),
        egg=make_check_job("writer", all=COVERAGE),
    )
    harness = RunHarness(tmp_path, add_disposition(jobs, "report"), files=TRIGGER_FILES)
    harness.edit("go.md", None)
    harness.advance()
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check egg")
    harness.edit("brief.md", BLOCKED)
    harness.edit("go.md", "")
    assert harness.advance() == AdvanceSummary(ran="brief hen")
    assert harness.condition == "publishable"


def test_a_declared_input_on_the_own_refusal_leaves_a_completion_current(tmp_path):
    writer = make_model_job("report", feedback=make_optional(make_refusal_input("writer")))
    harness = start_with_accepted_draft(tmp_path, make_checked_plan(writer=writer))
    harness.refuse("report")
    harness.advance()
    harness.submit_outputs(writer="bad B")
    harness.submit_outputs(writer="A")
    assert harness.output("writer") == "A"


def test_a_job_with_a_coverage_input_does_not_see_its_own_member(tmp_path):
    index = make_self_accepting_job("index", all=COVERAGE)
    harness = start_with_accepted_draft(tmp_path, make_checked_plan(index=index))
    assert "index" in harness.members
    assert query_rows(harness, "visible_member", "index", "index") == set()

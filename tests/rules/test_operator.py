"""The operator's judgments and waivers."""

import pytest

import hornwork
from tests.support.harness import AdvanceSummary, RunHarness, compute_version
from tests.support.plan_builders import (
    VERIFIES,
    make_check_job,
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_model_job,
    make_output_input,
    make_plan,
    make_refusal_input,
    make_role_input,
    make_self_accepting_job,
    make_verified_plan,
)


def start_with_drafts(tmp_path, jobs, *drafts):
    harness = RunHarness(tmp_path, jobs, files={"style.md": "Plain."})
    harness.advance()
    for draft in drafts:
        harness.advance()
        harness.advance(harness.write("writer", draft), hold=["writer"])
    return harness


def test_the_operator_judges_the_latest_output_unless_a_version_is_named(tmp_path):
    harness = start_with_drafts(tmp_path, make_checked_plan(), "bad A", "bad B")
    older = harness.accept("report", version=compute_version("bad A"))
    assert (older.version, harness.members) == (compute_version("bad A"), {})
    assert harness.accept("report").version == compute_version("bad B")
    assert harness.members == {"report": "bad B"}
    harness.accept("report", version=compute_version("bad A"))
    harness.refuse("report", version=compute_version("bad A"))
    assert harness.advance() == AdvanceSummary()
    assert (harness.members, harness.condition) == ({"report": "bad B"}, "publishable")


def test_the_operators_basis_is_the_output_and_the_scope_targets(tmp_path):
    citing = make_checked_plan(
        brief=make_self_accepting_job("brief", it=make_file_input("style.md"))
    )
    citing["roles"] = {"report": {"relations": {"cites": ["brief"]}}}
    harness = start_with_drafts(tmp_path, citing, "A")
    assert harness.condition == "stuck"
    vouching = harness.accept("report", scope=["report:cites:brief"])
    assert harness.condition == "publishable"
    harness.edit("style.md", "Plainer.")
    assert harness.advance() == AdvanceSummary(ran="brief")
    assert [each.id for each in harness.status.stale_acceptances] == [vouching.id]
    assert harness.condition == "stuck"


def test_the_operators_acceptance_goes_stale_with_a_newer_output(tmp_path):
    harness = start_with_drafts(tmp_path, make_plan(writer=make_model_job("report")), "A")
    accepted = harness.accept("report")
    harness.edit("instruction.md", "Again.")
    harness.advance()
    harness.submit_outputs(writer="B")
    assert [each.id for each in harness.status.stale_acceptances] == [accepted.id]
    assert (harness.members, harness.condition) == ({"report": "A"}, "stuck")
    harness.accept("report", version=compute_version("A"))
    assert harness.condition == "publishable"


def test_an_override_takes_the_refusals_scope(tmp_path):
    harness = start_with_drafts(tmp_path, make_verified_plan(), "A")
    harness.advance(harness.write("verifier", "refuse report"), hold=["writer"])
    (refused,) = harness.status.refusals
    assert harness.accept("report", overrides=[refused.id]).scope == [VERIFIES]
    assert harness.advance() == AdvanceSummary()
    assert harness.condition == "publishable"


def test_an_override_leaves_out_a_relation_with_no_member_at_its_other_end(tmp_path):
    cites = "report:cites:aside"
    jobs = make_checked_plan(
        1,
        aside=make_model_job("aside"),
        check=make_check_job("writer", scope=cites, it=make_output_input("aside")),
    )
    harness = RunHarness(
        tmp_path, jobs | {"roles": {"report": {"relations": {"cites": ["aside"]}}}}
    )
    harness.advance()
    harness.submit_outputs(writer="bad", aside="B")
    (refused,) = harness.status.refusals
    assert refused.scope == [cites]
    with pytest.raises(hornwork.InputError, match="aside, at the other end"):
        harness.accept("report", overrides=[refused.id], scope=[cites])
    assert harness.accept("report", overrides=[refused.id]).scope == []
    assert (harness.members, harness.status.refusals) == ({"report": "bad"}, [])
    harness.accept("aside")
    assert harness.condition == "stuck"


def test_repeating_an_unanswered_refusal_records_nothing(tmp_path):
    harness = start_with_drafts(
        tmp_path, make_checked_plan(writer=make_model_job("report", outputs=["text", "notes"])), "A"
    )
    first = harness.refuse("report")
    assert harness.refuse("report").id == first.id
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.refuse("report").id == first.id
    assert harness.advance(harness.write("writer", "A", notes="It stands.")) == AdvanceSummary()
    assert harness.refuse("report").id != first.id
    assert harness.advance() == AdvanceSummary(handed_out="writer")


def test_a_refusal_with_other_findings_is_no_repeat(tmp_path):
    harness = start_with_drafts(tmp_path, make_checked_plan(), "A")
    harness.refuse("report", "Too short.")
    harness.refuse("report", "Too long.")
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.read_handout_input("writer", "refusal").endswith("\nToo long.")


def test_no_check_lifts_a_veto(tmp_path):
    harness = start_with_drafts(
        tmp_path,
        make_checked_plan(check=make_check_job("writer", style=make_file_input("style.md"))),
        "A",
    )
    veto = harness.refuse("report")
    harness.waive("writer")
    harness.edit("style.md", "Plainer.")
    assert harness.advance() == AdvanceSummary(ran="check")
    assert [each.id for each in harness.status.refusals] == [veto.id]
    assert not harness.last.publishable


def test_a_veto_outlasts_a_later_refusal_and_its_supersession(tmp_path):
    harness = start_with_drafts(
        tmp_path,
        make_checked_plan(check=make_check_job("writer", style=make_file_input("style.md"))),
        "A",
    )
    veto = harness.refuse("report")
    harness.waive("writer")
    harness.edit("style.md", "ban A")
    assert harness.advance(hold=["writer"]) == AdvanceSummary(ran="check")
    harness.waive("writer")
    harness.edit("style.md", "Plain.")
    assert harness.advance() == AdvanceSummary(ran="check")
    assert [each.id for each in harness.status.refusals] == [veto.id]
    assert not harness.last.publishable


def test_the_operators_acceptance_lifts_a_veto_of_any_scope(tmp_path):
    harness = start_with_drafts(tmp_path, make_verified_plan(), "A")
    harness.submit_outputs(verifier="fine")
    harness.refuse("report", scope=[VERIFIES])
    assert not harness.status.publishable
    harness.accept("report")
    assert harness.advance() == AdvanceSummary()
    assert harness.condition == "publishable"


def test_an_acceptance_that_names_a_veto_lifts_it(tmp_path):
    override_refusal = make_code_job(
        "override_refusal",
        outputs=None,
        candidate=make_output_input("writer"),
        charge=make_refusal_input("writer"),
    )
    harness = start_with_drafts(tmp_path, make_checked_plan(override_refusal=override_refusal), "A")
    harness.refuse("report")
    harness.waive("writer")
    assert harness.advance() == AdvanceSummary(ran="override_refusal")
    assert (harness.condition, harness.status.refusals) == ("publishable", [])


def test_a_waiver_covers_earlier_changes_and_not_later_ones(tmp_path):
    harness = start_with_drafts(tmp_path, make_checked_plan(attempts=2), "A")
    harness.edit("instruction.md", "A comma.")
    harness.waive("writer")
    assert harness.advance() == AdvanceSummary()
    assert (harness.output("writer"), harness.condition) == ("A", "publishable")
    harness.edit("instruction.md", "Start again.")
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.last.open_attempts == ["writer@2"]


def test_a_waiver_covers_earlier_failures_and_not_later_ones(tmp_path):
    harness = start_with_drafts(
        tmp_path, make_checked_plan(extra=make_code_job("echo", it=make_role_input("report")))
    )
    harness.inject_handler_failure("extra")
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check extra", stopped="extra")
    harness.waive("extra")
    assert harness.advance() == AdvanceSummary()
    assert (harness.condition, harness.status.failed_attempts) == ("publishable", [])
    harness.refuse("report")
    harness.advance()
    assert harness.submit_outputs(writer="B") == AdvanceSummary(ran="check extra", stopped="extra")


def test_a_waiver_covers_the_refusal_and_accepts_nothing(tmp_path):
    harness = start_with_drafts(tmp_path, make_checked_plan(), "bad A")
    harness.waive("writer")
    assert harness.advance() == AdvanceSummary()
    assert (harness.members, harness.condition) == ({}, "stuck")


def test_an_open_job_cannot_be_waived(tmp_path):
    harness = start_with_drafts(tmp_path, make_checked_plan())
    with pytest.raises(hornwork.InputError, match="writer@1"):
        harness.waive("writer")
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check")


@pytest.mark.parametrize(
    ("attempts", "then"), [(1, AdvanceSummary()), (2, AdvanceSummary(handed_out="writer"))]
)
def test_accepting_includes_a_waiver_only_for_an_exhausted_job(tmp_path, attempts, then):
    harness = start_with_drafts(tmp_path, make_checked_plan(attempts), "A")
    harness.edit("instruction.md", "Again.")
    harness.accept("report")
    assert harness.advance() == then


def test_accepting_an_older_output_of_an_exhausted_job_waives_nothing(tmp_path):
    harness = start_with_drafts(tmp_path, make_checked_plan(attempts=2), "bad A", "bad B")
    harness.accept("report", version=compute_version("bad A"))
    assert harness.advance() == AdvanceSummary(stopped="writer")

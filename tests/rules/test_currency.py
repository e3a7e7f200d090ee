"""Lapse, holding, judgment inputs and the other end of a relation."""

import pytest

from tests.support.harness import AdvanceSummary, RunHarness
from tests.support.plan_builders import (
    COVERAGE,
    VERIFIES,
    make_check_job,
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_judgment_input,
    make_model_job,
    make_optional,
    make_order_only,
    make_output_input,
    make_plan,
    make_refusal_input,
    make_role_input,
    make_self_accepting_job,
    make_verified_plan,
)


def start_verified_run(tmp_path, **jobs):
    harness = RunHarness(tmp_path, make_verified_plan(**jobs), files={"style.md": "Plain."})
    harness.advance()
    harness.submit_outputs(writer="A")
    harness.submit_outputs(verifier="fine")
    assert harness.members["verification"] == "fine"
    return harness


def replace_report(harness, text):
    harness.refuse("report")
    assert harness.advance().handed_out == "writer"
    return harness.submit_outputs(writer=text)


def test_an_optional_file_that_is_deleted_has_changed(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_plan(copy=make_self_accepting_job("copy", it=make_optional(make_file_input("it.md")))),
    )
    assert harness.advance() == AdvanceSummary(ran="copy")
    assert harness.advance() == AdvanceSummary()
    harness.edit("it.md", "A")
    assert harness.advance() == AdvanceSummary(ran="copy")
    harness.edit("it.md", None)
    assert harness.advance() == AdvanceSummary(ran="copy")
    assert harness.members == {"copy": "-"}


@pytest.mark.parametrize("address", [make_judgment_input(), COVERAGE], ids=["judgment", "coverage"])
def test_a_judgment_or_coverage_input_lapses(tmp_path, address):
    harness = start_verified_run(tmp_path, reader=make_code_job("echo", it=make_optional(address)))
    assert harness.output("reader") != "-"
    replace_report(harness, "B")
    assert harness.states["reader"] == "current"
    assert harness.submit_outputs(verifier="fine") == AdvanceSummary(ran="apply reader")


def test_a_refusal_input_lapses(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_checked_plan(
            reader=make_code_job("echo", it=make_optional(make_refusal_input("writer")))
        ),
    )
    assert harness.advance() == AdvanceSummary(ran="reader", handed_out="writer")
    assert harness.submit_outputs(writer="bad A") == AdvanceSummary(
        ran="check reader", handed_out="writer"
    )
    assert harness.submit_outputs(writer="B") == AdvanceSummary(ran="check")


def test_an_auxiliary_output_left_out_is_absent(tmp_path):
    notes = make_checked_plan(
        writer=make_model_job("report", outputs=["text", "notes"]),
        needs=make_code_job("echo", it=make_output_input("writer", "notes")),
        likes=make_code_job("echo", it=make_optional(make_output_input("writer", "notes"))),
    )
    harness = RunHarness(tmp_path, notes)
    harness.advance()
    assert harness.advance(harness.write("writer", "A", notes="N")) == AdvanceSummary(
        "check needs likes"
    )
    assert replace_report(harness, "B") == AdvanceSummary(ran="check likes")
    assert (harness.output("likes"), harness.states["needs"]) == ("-", "blocked")


def test_an_order_only_input_makes_no_judgment_stale(tmp_path):
    ordered = make_checked_plan(
        check=make_check_job("writer", style=make_order_only(make_file_input("style.md")))
    )
    harness = RunHarness(tmp_path, ordered, files={"style.md": "Plain."})
    harness.advance()
    harness.submit_outputs(writer="A")
    harness.edit("style.md", "ban A")
    assert harness.advance() == AdvanceSummary()
    assert (harness.condition, harness.status.stale_acceptances) == ("publishable", [])


def amend(attempt):
    attempt.judge("text", outcome="accepted")
    return {"text": b"amended" if attempt.read("refusal") else b"first"}


def test_the_judging_jobs_own_refusal_makes_no_judgment_stale(tmp_path):
    harness = RunHarness(tmp_path, make_plan(amend=make_code_job(amend, "note")))
    harness.advance()
    harness.refuse("note")
    assert harness.status.stale_acceptances == []
    assert harness.advance() == AdvanceSummary(ran="amend")
    assert (harness.members, harness.condition) == ({"note": "amended"}, "publishable")


def test_a_code_job_reruns_when_an_input_lapses_from_under_its_judgment(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_checked_plan(
            note=make_self_accepting_job("note", it=make_optional(make_refusal_input("writer")))
        ),
    )
    assert harness.advance() == AdvanceSummary(ran="note", handed_out="writer")
    assert harness.submit_outputs(writer="bad A") == AdvanceSummary(
        ran="check note", handed_out="writer"
    )
    assert harness.submit_outputs(writer="B") == AdvanceSummary(ran="check note")
    assert harness.advance() == AdvanceSummary()
    assert harness.condition == "publishable"


def test_the_same_claim_made_again_changes_nothing(tmp_path):
    harness = start_verified_run(tmp_path, reader=make_code_job("echo", it=make_judgment_input()))
    harness.accept("report", scope=[VERIFIES], findings="fine")
    assert harness.advance() == AdvanceSummary()
    harness.accept("report", scope=[VERIFIES], findings="Better than fine.")
    assert harness.advance() == AdvanceSummary(ran="reader")
    assert "Better than fine." in harness.output("reader")


def test_a_judgment_input_is_absent_while_the_latest_match_is_stale(tmp_path):
    both = {"style": make_file_input("style.md"), "verification": make_role_input("verification")}
    harness = start_verified_run(
        tmp_path,
        second=make_check_job("writer", scope=VERIFIES, **both),
        reader=make_code_job("echo", it=make_judgment_input()),
    )
    assert harness.last.ran == ["apply", "second", "reader"]
    harness.edit("style.md", "Plainer.")
    assert harness.states["reader"] == "blocked"
    assert harness.advance() == AdvanceSummary(ran="second")


def test_a_judgment_input_can_ask_for_a_refusal(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_verified_plan(reader=make_code_job("echo", it=make_judgment_input(outcome="refused"))),
    )
    harness.advance()
    harness.submit_outputs(writer="A")
    assert harness.states["reader"] == "blocked"
    harness.submit_outputs(verifier="refuse report")
    assert harness.states["reader"] == "waiting"
    harness.submit_outputs(writer="B")
    assert harness.states["reader"] == "blocked"


def test_a_judgment_input_disregards_the_jobs_own_judgments(tmp_path):
    echoing = make_check_job(
        "writer",
        scope=VERIFIES,
        gate=make_judgment_input(),
        verification=make_role_input("verification"),
    )
    harness = start_verified_run(tmp_path, second=echoing)
    assert harness.last.ran == ["apply", "second"]
    assert harness.advance() == AdvanceSummary()
    assert (harness.condition, harness.status.stale_acceptances) == ("publishable", [])


def test_a_coverage_input_disregards_the_jobs_own_judgments(tmp_path):
    styled = make_checked_plan(
        check=make_check_job("writer", style=make_file_input("style.md")),
        final=make_check_job("writer", all=COVERAGE),
    )
    harness = RunHarness(tmp_path, styled, files={"style.md": "Plain."})
    harness.advance()
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check final")
    harness.edit("style.md", "Plainer.")
    assert harness.states["final"] == "blocked"
    assert not harness.status.publishable
    assert harness.advance() == AdvanceSummary(ran="check")
    assert harness.condition == "publishable"


def test_judgments_that_rest_on_each_other_stop_the_call_by_name(tmp_path):
    def make_dependent_job():
        return make_check_job(
            "writer",
            scope=VERIFIES,
            gate=make_judgment_input(),
            verification=make_role_input("verification"),
        )

    harness = start_verified_run(
        tmp_path,
        hen=make_dependent_job(),
        egg=make_dependent_job(),
        after=make_code_job("echo", it=make_judgment_input()),
    )
    assert harness.last.ran == ["apply", "hen", "egg"]
    for _ in range(2):
        assert harness.last.stops[0].kind == "circle"
        assert "hen" in harness.reason
        assert "egg" in harness.reason
        assert not harness.last.publishable
        assert harness.advance().ran == ""


def start_citing_run(tmp_path, **reads):
    """The check claims `report:cites:brief`, with `reads` as its inputs."""
    citing = make_checked_plan(
        brief=make_code_job("join", "brief", it=make_file_input("brief.md")),
        check_brief=make_check_job("brief"),
        check=make_check_job("writer", scope="report:cites:brief", **reads),
    )
    citing["roles"] = {"report": {"relations": {"cites": ["brief"]}}}
    harness = RunHarness(tmp_path, citing, files={"brief.md": "old"})
    assert harness.advance() == AdvanceSummary(ran="brief check_brief", handed_out="writer")
    return harness


@pytest.mark.parametrize(
    "reads",
    [
        {"a": make_role_input("brief")},
        {"a": make_output_input("brief")},
        {"a": make_role_input("brief"), "b": make_output_input("brief")},
    ],
    ids=["member", "primary-output", "both-alike"],
)
def test_the_other_end_is_a_member_or_a_primary_output(tmp_path, reads):
    harness = start_citing_run(tmp_path, **reads)
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check")
    assert harness.condition == "publishable"


def test_a_refusal_document_is_no_other_end(tmp_path):
    harness = start_citing_run(tmp_path, objection=make_refusal_input("brief"))
    harness.refuse("brief")
    harness.waive("brief")
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check", stopped="check")
    assert "report:cites:brief" in harness.reason
    assert "objection" in harness.reason
    assert "report" not in harness.members


def test_two_different_other_ends_fail_the_attempt_by_name(tmp_path):
    harness = start_citing_run(
        tmp_path, installed=make_role_input("brief"), newest=make_output_input("brief")
    )
    harness.edit("brief.md", "bad")
    assert harness.advance() == AdvanceSummary(ran="brief check_brief brief", stopped="brief")
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check", stopped="check")
    assert "installed" in harness.reason
    assert "newest" in harness.reason


def test_an_auxiliary_output_cannot_be_judged(tmp_path):
    check = make_code_job("check", outputs=None, candidate=make_output_input("aside", "extra"))
    aside = make_model_job(outputs=("text", "extra"))
    harness = RunHarness(tmp_path, make_checked_plan(aside=aside, check_aside=check))
    harness.advance()
    result = harness.write("aside", "X", extra="Y")
    assert harness.advance(result) == AdvanceSummary(ran="check_aside", stopped="check_aside")
    assert "candidate is not a member, a job's primary output" in harness.reason

"""`why` follows a job only to the jobs that block it."""

import pytest

import hornwork
from tests.rules.queries import query_rows, query_single_column
from tests.support.harness import RunHarness
from tests.support.plan_builders import (
    BLOCKED,
    COVERAGE,
    add_disposition,
    make_check_job,
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_fold_input,
    make_judgment_input,
    make_model_job,
    make_optional,
    make_output_input,
    make_plan,
    make_role_input,
    make_roster_plan,
    make_self_accepting_job,
    make_verified_plan,
)

MISSING_FILE = make_file_input("never.md")


def start_and_advance(tmp_path, jobs, **files):
    """`never.md` is gone by the first call."""
    harness = RunHarness(tmp_path, jobs, files={"never.md": "", **files})
    harness.edit("never.md", None)
    harness.advance()
    return harness


def test_a_role_awaits_each_job_in_order(tmp_path):
    copy = make_code_job("echo", "copy", it=make_role_input("report"), never=MISSING_FILE)
    harness = start_and_advance(tmp_path, make_verified_plan(copy=copy))
    assert query_single_column(harness, "awaits", "report") == {"writer"}
    harness.submit_outputs(writer="A")
    assert query_single_column(harness, "awaits", "report") == {"verifier", "apply"}
    harness.submit_outputs(verifier="fine")
    assert query_single_column(harness, "awaits", "report") == set()


def test_a_role_does_not_await_a_skipped_job(tmp_path):
    harness = start_and_advance(
        tmp_path, add_disposition(make_checked_plan(), "report"), **{"brief.md": BLOCKED}
    )
    assert query_single_column(harness, "awaits", "report") == set()


def test_a_gate_lacks_its_role_until_it_opens(tmp_path):
    harness = start_and_advance(
        tmp_path,
        make_verified_plan(
            closer=make_code_job("echo", it=make_judgment_input(), never=MISSING_FILE)
        ),
    )
    harness.submit_outputs(writer="A")
    assert query_single_column(harness, "missing_role_input", "closer") == {
        "report",
        "verification",
    }
    harness.submit_outputs(verifier="fine")
    assert query_single_column(harness, "missing_role_input", "closer") == set()


def test_a_gate_whose_roles_have_members_lacks_its_subject_alone(tmp_path):
    harness = start_and_advance(
        tmp_path, make_verified_plan(closer=make_code_job("echo", it=make_judgment_input()))
    )
    harness.submit_outputs(writer="A")
    harness.submit_outputs(verifier="refuse report")
    assert query_single_column(harness, "missing_role_input", "closer") == {"report"}


@pytest.mark.parametrize("address", [make_role_input("note"), COVERAGE], ids=["role", "coverage"])
def test_an_optional_input_lacks_no_role(tmp_path, address):
    reader = make_code_job("echo", it=make_optional(address), never=MISSING_FILE)
    harness = start_and_advance(
        tmp_path, make_plan(note=make_self_accepting_job("note", never=MISSING_FILE), reader=reader)
    )
    assert query_single_column(harness, "missing_role_input", "reader") == set()


def test_a_job_is_blocked_by_the_pending_job_that_it_waits_for(tmp_path):
    draft = make_optional(make_output_input("writer"))
    harness = start_and_advance(
        tmp_path,
        make_checked_plan(
            waiting=make_model_job(it=draft), blocked=make_model_job(it=draft, never=MISSING_FILE)
        ),
    )
    assert query_single_column(harness, "blocked_by", "waiting") == {"writer"}
    assert query_single_column(harness, "blocked_by", "blocked") == set()


def test_no_job_is_the_cause_for_an_output_that_a_finished_job_left_out(tmp_path):
    jobs = make_checked_plan(
        writer=make_model_job("report", outputs=("text", "answers")),
        reader=make_code_job("echo", it=make_output_input("writer", "answers")),
    )
    harness = start_and_advance(tmp_path, jobs)
    assert query_single_column(harness, "blocked_by", "reader") == {"writer"}
    harness.submit_outputs(writer="A")
    assert query_single_column(harness, "blocked_by", "reader") == set()


def test_a_skipped_job_is_blocked_by_no_job(tmp_path):
    aside = make_model_job(
        "aside", draft=make_output_input("writer"), report=make_role_input("report")
    )
    harness = start_and_advance(
        tmp_path, add_disposition(make_checked_plan(aside=aside), "aside"), **{"brief.md": BLOCKED}
    )
    assert query_single_column(harness, "blocked_by", "aside") == set()


def test_a_job_is_not_blocked_by_itself(tmp_path):
    jobs = make_checked_plan()
    jobs["jobs"]["second"] = make_code_job(
        "echo", it=make_output_input("writer"), report=make_role_input("report")
    )
    jobs["jobs"]["check"]["inputs"]["never"] = MISSING_FILE
    harness = start_and_advance(tmp_path, jobs)
    harness.submit_outputs(writer="A")
    assert query_single_column(harness, "blocked_by", "second") == {"check"}


def test_an_uncovered_relation_awaits_the_writer_at_its_other_end(tmp_path):
    harness = start_and_advance(tmp_path, make_verified_plan())
    harness.submit_outputs(writer="A")
    harness.submit_outputs(verifier="refuse report")
    assert query_single_column(harness, "awaits", "verification") == {"writer"}


def test_an_optional_fold_lacks_no_key(tmp_path):
    reader = make_code_job("echo", it=make_optional(make_fold_input("review")), never=MISSING_FILE)
    assert (
        query_single_column(
            start_and_advance(tmp_path, make_roster_plan("a", reader=reader)),
            "missing_role_input",
            "reader",
        )
        == set()
    )


def test_a_vetoed_member_awaits_no_verifier(tmp_path):
    harness = start_and_advance(tmp_path, make_verified_plan())
    harness.submit_outputs(writer="A")
    harness.refuse("report")
    harness.waive("writer")
    assert query_single_column(harness, "awaits", "report") == set()


@pytest.mark.parametrize("scope", ["", "note:cites:report"], ids=["uncovered", "covered"])
def test_only_an_uncovered_relation_awaits_the_job_at_its_other_end(tmp_path, scope):
    jobs = make_checked_plan(
        note=make_self_accepting_job("note", scope=scope, report=make_role_input("report"))
    )
    harness = start_and_advance(
        tmp_path, jobs | {"roles": {"note": {"relations": {"cites": ["report"]}}}}
    )
    harness.submit_outputs(writer="A")
    assert query_single_column(harness, "awaits", "note") == set()
    harness.edit("instruction.md", "Again.")
    assert query_single_column(harness, "awaits", "note") == (set() if scope else {"writer"})


@pytest.mark.parametrize(
    "source", [make_file_input("it.md"), make_optional(make_file_input("it.md"))]
)
def test_an_open_attempt_cannot_complete_after_a_change_in_one_of_its_files(tmp_path, source):
    harness = start_and_advance(
        tmp_path, make_checked_plan(writer=make_model_job("report", it=source)), **{"it.md": "1"}
    )
    assert query_single_column(harness, "attempt_input_changed", "writer") == set()
    harness.edit("it.md", "2")
    assert query_single_column(harness, "attempt_input_changed", "writer") == {"writer@1 it.md"}
    assert (
        hornwork.explain(harness.run, "writer").proof.steps[0].label == "opened_with_changed_file"
    )


def test_a_gate_is_blocked_by_the_writer_that_the_same_verdict_refused(tmp_path):
    subjects = {role: make_role_input(role) for role in ("alpha", "beta")}
    plan = make_plan(
        {"verification": {"relations": {"verifies": ["alpha", "beta"]}}},
        alpha=make_self_accepting_job("alpha"),
        beta=make_model_job("beta"),
        check=make_check_job("beta"),
        verifier=make_model_job("verification", **subjects),
        apply=make_code_job(
            refuse_beta, outputs=None, verdict=make_output_input("verifier"), **subjects
        ),
        index=make_model_job(it=make_judgment_input("alpha", "verification:verifies:alpha")),
    )
    harness = RunHarness(tmp_path, plan)
    harness.advance()
    harness.submit_outputs(beta="B")
    assert hornwork.explain(harness.run, "index").cause == "verifier"
    harness.submit_outputs(verifier="refuse beta")
    explanation = hornwork.explain(harness.run, "index")
    assert explanation.cause == "beta"
    assert "beta was refused by apply" in explanation.summary
    harness.refuse("alpha")
    assert ("beta",) not in query_rows(harness, "awaits", "alpha")
    harness.accept("alpha")
    harness.fail("beta")
    harness.waive("beta")
    assert ("beta",) not in query_rows(harness, "awaits", "alpha")
    harness.accept("beta")
    hornwork.rerun(harness.run, "beta")
    assert ("beta",) not in query_rows(harness, "awaits", "alpha")


def refuse_beta(attempt):
    attempt.judge("beta", outcome="refused", findings="Too short.")
    attempt.judge("verdict", outcome="accepted")

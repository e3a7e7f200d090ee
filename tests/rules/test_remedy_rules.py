"""Which remedies the operator is offered, and that none is offered where it cannot help."""

import pytest

from tests.rules.queries import query_rows
from tests.support.harness import RunHarness, compute_version
from tests.support.plan_builders import (
    BLOCKED,
    COVERAGE,
    VERIFIES,
    add_disposition,
    make_check_job,
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_model_job,
    make_optional,
    make_output_input,
    make_plan,
    make_role_input,
    make_roster_plan,
    make_self_accepting_job,
    make_verified_plan,
)


def list_job_remedies(harness, job):
    return {act for act, *_ in query_rows(harness, "job_remedy", job)}


def list_role_remedies(harness, role):
    return {act for act, *_ in query_rows(harness, "role_remedy", role)}


def start_and_advance(tmp_path, jobs, **files):
    harness = RunHarness(tmp_path, jobs, files={"go.md": "", **files})
    harness.advance()
    return harness


@pytest.mark.parametrize(("attempts", "acts"), [(2, {"advance"}), (1, {"start"})])
def test_a_failure_is_retried_while_attempts_are_left(tmp_path, attempts, acts):
    harness = start_and_advance(tmp_path, make_checked_plan(attempts))
    harness.fail("writer")
    assert list_job_remedies(harness, "writer") == acts


@pytest.mark.parametrize(("partial", "acts"), [(True, {"advance", "cancel"}), (False, {"advance"})])
def test_only_a_failing_key_of_a_partial_role_may_be_cancelled(tmp_path, partial, acts):
    harness = start_and_advance(tmp_path, make_roster_plan("a", partial=partial))
    assert list_job_remedies(harness, "review[a]") == set()
    harness.fail("review[a]")
    assert list_job_remedies(harness, "review[a]") == acts
    harness.advance()
    assert (harness.states["review[a]"], list_job_remedies(harness, "review[a]")) == ("open", set())


def test_a_file_is_asked_for_only_if_its_absence_blocks_a_job(tmp_path):
    jobs = make_checked_plan(
        check=make_check_job("writer", go=make_file_input("instruction.md")),
        wanting=make_code_job("echo", it=make_file_input("go.md")),
        skipped=make_model_job("aside", it=make_file_input("go.md")),
    )
    harness = start_and_advance(tmp_path, add_disposition(jobs, "aside"), **{"brief.md": BLOCKED})
    harness.edit("go.md", None)
    acts = [list_job_remedies(harness, job) for job in ("wanting", "check", "skipped")]
    assert acts == [{"advance"}, set(), set()]


@pytest.mark.parametrize(("attempts", "acts"), [(1, {"override", "start"}), (2, set())])
def test_a_refusal_is_overridden_only_when_no_attempt_can_answer_it(tmp_path, attempts, acts):
    harness = start_and_advance(tmp_path, make_checked_plan(attempts))
    harness.submit_outputs(writer="bad")
    assert list_job_remedies(harness, "writer") == acts


def test_an_outdated_output_with_no_attempt_left_may_stand(tmp_path):
    harness = start_and_advance(tmp_path, make_checked_plan(attempts=1))
    harness.submit_outputs(writer="A")
    assert list_job_remedies(harness, "writer") == set()
    harness.edit("instruction.md", "Again.")
    assert list_job_remedies(harness, "writer") == {"waive", "start"}


def test_a_failed_answer_may_be_waived_only_if_the_refusing_check_would_run_again(tmp_path):
    jobs = make_checked_plan(
        check=make_check_job("writer", go=make_file_input("go.md")),
        reader=make_model_job("aside", it=make_output_input("writer")),
    )
    harness = start_and_advance(tmp_path, jobs)
    harness.submit_outputs(writer="bad")
    harness.fail("writer")
    assert (harness.states["reader"], list_job_remedies(harness, "writer")) == (
        "waiting",
        {"advance"},
    )
    harness.edit("go.md", "Other criteria.")
    assert list_job_remedies(harness, "writer") == {"advance", "waive"}
    harness.advance()
    assert (harness.states["check"], list_job_remedies(harness, "writer")) == ("waiting", set())


def test_only_the_waiting_jobs_of_a_deadlock_may_be_waived(tmp_path):
    pair = {
        "hen": make_model_job("hen", it=make_optional(make_role_input("egg"))),
        "note": make_self_accepting_job("note"),
    }
    harness = start_and_advance(
        tmp_path / "cycle",
        make_plan(**pair, egg=make_model_job("egg", it=make_optional(make_role_input("hen")))),
    )
    assert (list_job_remedies(harness, "hen"), list_job_remedies(harness, "note")) == (
        {"waive"},
        set(),
    )
    harness = start_and_advance(tmp_path / "queue", make_plan(**pair, egg=make_model_job("egg")))
    assert (harness.states["hen"], list_job_remedies(harness, "hen")) == ("waiting", set())


def test_a_cycle_of_judgments_needs_a_new_run(tmp_path):
    jobs = make_checked_plan(
        hen=make_check_job("writer", all=COVERAGE), egg=make_check_job("writer", all=COVERAGE)
    )
    harness = start_and_advance(tmp_path, jobs)
    harness.submit_outputs(writer="A")
    assert (list_job_remedies(harness, "hen"), list_job_remedies(harness, "check")) == (
        {"start"},
        set(),
    )


@pytest.mark.parametrize(("attempts", "acts"), [(2, {"accept", "refuse"}), (1, {"accept"})])
def test_an_unjudged_output_may_be_accepted_or_written_again(tmp_path, attempts, acts):
    harness = start_and_advance(
        tmp_path, make_plan(writer=make_model_job("report", attempts=attempts))
    )
    assert list_role_remedies(harness, "report") == set()
    harness.submit_outputs(writer="A")
    assert list_role_remedies(harness, "report") == acts
    harness.accept("report")
    assert list_role_remedies(harness, "report") == set()


@pytest.mark.parametrize(("text", "is_offered"), [(BLOCKED, True), ("No disposition.", False)])
def test_an_output_that_cannot_be_installed_is_not_offered_for_it(tmp_path, text, is_offered):
    harness = start_and_advance(
        tmp_path, add_disposition(make_plan(brief=make_model_job("brief", attempts=1)))
    )
    harness.submit_outputs(brief=text)
    assert ("accept" in list_role_remedies(harness, "brief")) == is_offered
    harness.refuse("brief")
    assert ("override" in list_job_remedies(harness, "brief")) == is_offered


def test_a_code_job_is_not_asked_to_write_again(tmp_path):
    harness = start_and_advance(
        tmp_path, make_plan(note=make_code_job("echo", "note", it=make_file_input("go.md")))
    )
    assert list_role_remedies(harness, "note") == {"accept"}


def test_a_veto_may_be_lifted(tmp_path):
    harness = start_and_advance(tmp_path, make_checked_plan(attempts=1))
    harness.submit_outputs(writer="A")
    veto = harness.refuse("report").id
    assert query_rows(harness, "role_remedy", "report") == {
        ("override", "report", compute_version("A"), veto)
    }


def test_a_stale_member_may_be_accepted_again(tmp_path):
    harness = start_and_advance(
        tmp_path,
        make_checked_plan(attempts=1, check=make_check_job("writer", go=make_file_input("go.md"))),
    )
    harness.submit_outputs(writer="A")
    harness.edit("go.md", None)
    assert query_rows(harness, "role_remedy", "report") == {
        ("accept", "report", compute_version("A"), "")
    }


@pytest.mark.parametrize(
    ("kind", "subject", "text"), [("verifies", "report", "A"), ("cites", "verification", "fine")]
)
def test_a_relation_is_covered_at_the_end_that_it_is_about(tmp_path, kind, subject, text):
    verifier = make_model_job("verification", attempts=1, report=make_role_input("report"))
    jobs = make_verified_plan(
        verifier=verifier, apply=make_check_job("verifier", draft=make_output_input("writer"))
    )
    jobs["roles"] = {"verification": {"relations": {kind: ["report"]}}}
    harness = start_and_advance(tmp_path, jobs)
    harness.submit_outputs(writer="A")
    harness.submit_outputs(verifier="fine")
    cover = ("cover", subject, compute_version(text), VERIFIES.replace("verifies", kind))
    assert query_rows(harness, "role_remedy", "verification") == {cover}


def test_a_new_run_is_offered_for_a_needed_role_that_was_waived_with_no_output(tmp_path):
    jobs = make_plan(**{name: make_model_job(name) for name in ("never", "once", "aside")})
    harness = RunHarness(tmp_path, add_disposition(jobs, "aside"), files={"brief.md": BLOCKED})
    harness.advance()
    harness.submit_outputs(once="A")
    harness.fail("never")
    assert list_role_remedies(harness, "never") == set()
    for job in jobs["jobs"]:
        harness.waive(job)
    offered = [role for role in jobs["jobs"] if "start" in list_role_remedies(harness, role)]
    assert offered == ["never"]


def test_the_fallback_remedy_is_for_a_stuck_run_alone(tmp_path):
    harness = start_and_advance(tmp_path, make_checked_plan())
    assert query_rows(harness, "fallback_remedy", "stuck") == {("start", "", "", "")}
    assert query_rows(harness, "fallback_remedy", "running") == set()


def test_no_waiver_is_offered_for_a_wait_cycle_through_an_exhausted_job(tmp_path):
    plan = make_plan(
        hen=make_model_job("hen", attempts=1, it=make_optional(make_role_input("egg"))),
        egg=make_model_job("egg", it=make_optional(make_role_input("hen"))),
    )
    harness = RunHarness(tmp_path, plan)
    harness.waive("egg")
    harness.advance()
    harness.fail("hen")
    harness.edit("instruction.md", "Again.")
    assert (harness.states["egg"], list_job_remedies(harness, "egg")) == ("waiting", set())


def test_a_file_with_selected_fields_is_asked_for_only_if_it_blocks_a_job(tmp_path):
    data = make_file_input("data.yaml") | {"fields": ["title"]}
    jobs = make_checked_plan(
        reader=make_model_job(data=data, draft=make_output_input("writer")),
        skipped=make_model_job("aside", data=data),
    )
    files = {"brief.md": BLOCKED, "data.yaml": "title: A\n"}
    harness = start_and_advance(tmp_path, add_disposition(jobs, "aside"), **files)
    assert list_job_remedies(harness, "reader") == set()
    harness.edit("data.yaml", "title: [")
    assert [list_job_remedies(harness, job) for job in ("reader", "skipped")] == [
        {"advance"},
        set(),
    ]

"""A check with `recheck` runs again before its writer is paid, if its files have changed."""

import pytest

from tests.support.harness import AdvanceSummary, RunHarness
from tests.support.plan_builders import (
    make_check_job,
    make_checked_plan,
    make_file_input,
    make_model_job,
    make_role_input,
    make_self_accepting_job,
)


def start_refused(tmp_path, *, recheck=True, retries=1, **jobs):
    """The check has refused the draft A, and the writer is not handed out yet."""
    inputs = {"style": make_file_input("style.md"), "notes": make_role_input("notes")}
    plan = make_checked_plan(
        writer=make_model_job("report") | {"retries": retries},
        check=make_check_job("writer", **inputs) | {"recheck": recheck},
        notes=make_self_accepting_job("notes", it=make_file_input("notes.md")),
        **jobs,
    )
    harness = RunHarness(tmp_path, plan, files={"style.md": "ban A", "notes.md": "1"})
    harness.advance()
    harness.advance(harness.write("writer", "A"), hold=["writer"])
    return harness


@pytest.mark.parametrize("retries", [0, 1], ids=["exhausted", "ready"])
def test_a_fixed_check_accepts_the_draft_at_no_cost(tmp_path, retries):
    harness = start_refused(tmp_path, retries=retries)
    harness.edit("style.md", "")
    assert harness.advance() == AdvanceSummary(ran="check")
    assert (harness.members["report"], harness.condition) == ("A", "publishable")


def test_a_check_that_refuses_again_gives_the_writer_the_new_refusal(tmp_path):
    harness = start_refused(tmp_path)
    harness.edit("style.md", "ban A ban B")
    assert harness.advance() == AdvanceSummary(ran="check", handed_out="writer")
    assert "check@2.1" in harness.read_handout_input("writer", "refusal")


def test_without_recheck_the_check_waits_for_the_writer(tmp_path):
    harness = start_refused(tmp_path, recheck=False)
    harness.edit("style.md", "")
    assert harness.advance() == AdvanceSummary(handed_out="writer")


def test_a_changed_member_is_no_reason_to_recheck(tmp_path):
    harness = start_refused(tmp_path)
    harness.edit("notes.md", "2")
    assert harness.advance() == AdvanceSummary(ran="notes", handed_out="writer")


def test_the_check_waits_for_an_attempt_that_is_already_open(tmp_path):
    harness = start_refused(tmp_path)
    harness.advance()
    harness.edit("style.md", "")
    assert harness.advance() == AdvanceSummary()


def test_the_check_waits_if_the_refusal_is_not_its_own(tmp_path):
    harness = start_refused(tmp_path)
    harness.refuse("report")
    harness.edit("style.md", "")
    assert harness.advance() == AdvanceSummary(handed_out="writer")


def test_a_failed_answer_to_a_withdrawn_refusal_is_not_retried(tmp_path):
    harness = start_refused(tmp_path)
    harness.advance()
    assert harness.submit_outputs(writer="A") == AdvanceSummary(stopped="writer")
    assert [stop.job for stop in harness.status.failed_attempts] == ["writer"]
    harness.edit("style.md", "")
    assert harness.advance() == AdvanceSummary(ran="check")
    assert (harness.condition, harness.status.failed_attempts) == ("publishable", [])


def test_without_recheck_a_failure_outlasts_its_refusal(tmp_path):
    harness = start_refused(tmp_path, recheck=False, retries=2)
    harness.advance()
    harness.fail("writer")
    harness.accept("report")
    assert harness.advance() == AdvanceSummary(handed_out="writer")

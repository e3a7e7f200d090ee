"""`retries` counts attempts on the same inputs, and `max-attempts` counts them all."""

import pytest

import hornwork
from tests.rules.queries import list_remedy_commands, query_rows
from tests.support.harness import AdvanceSummary, RunHarness
from tests.support.plan_builders import (
    make_checked_plan,
    make_file_input,
    make_judgment_input,
    make_model_job,
    make_optional,
    make_order_only,
    make_role_input,
    make_self_accepting_job,
)

HANDED_OUT = AdvanceSummary(handed_out="writer")
STOPPED = AdvanceSummary(stopped="writer")


def start_writer(tmp_path, retries=1, attempts=None):
    writer = make_model_job(
        "report",
        attempts=attempts,
        contract=make_order_only(make_file_input("contract.md")),
        notes=make_order_only(make_role_input("notes")),
        gate=make_optional(make_judgment_input("notes", "notes:cites:report")),
    )
    plan = make_checked_plan(writer=writer | {"retries": retries})
    plan["jobs"] = {
        "notes": make_self_accepting_job("notes", it=make_file_input("notes.md")),
        **plan["jobs"],
    }
    plan["roles"] = {"notes": {"relations": {"cites": ["report"]}}}
    harness = RunHarness(tmp_path, plan, files={"contract.md": "1", "notes.md": "1"})
    assert harness.advance().handed_out == "writer"
    return harness


def count_refused_attempts(harness):
    """Answer with refused drafts until no hand-out follows, and return their number."""
    for count in range(1, 10):
        if not harness.submit_outputs(
            writer=f"bad {harness.handouts['writer'].attempt}"
        ).handed_out:
            return count
    return None


@pytest.mark.parametrize("retries", [0, 1, 3])
def test_a_job_makes_one_attempt_and_its_retries(tmp_path, retries):
    harness = start_writer(tmp_path, retries, attempts=9)
    assert count_refused_attempts(harness) == retries + 1
    assert harness.last.stops[0].kind == "exhausted"
    assert f"used up `retries: {retries}` on these inputs" in harness.reason
    assert harness.status.exhausted_jobs == ["writer"]
    assert query_rows(harness, "attempts_on_inputs", f"writer@{retries + 1}") == {(retries + 1,)}
    assert list_remedy_commands(harness, "writer")[0] == "rerun writer"


def test_a_failure_uses_a_retry(tmp_path):
    harness = start_writer(tmp_path)
    harness.fail("writer")
    assert harness.advance() == HANDED_OUT
    harness.fail("writer")
    assert harness.advance() == STOPPED


def test_successful_rebuilds_use_no_retry(tmp_path):
    harness = start_writer(tmp_path, retries=0)
    for edit in "abcd":
        harness.submit_outputs(writer=edit)
        harness.edit("instruction.md", edit)
        assert harness.advance() == HANDED_OUT


def test_a_job_that_is_only_out_of_date_needs_no_retry(tmp_path):
    harness = start_writer(tmp_path, retries=0)
    harness.submit_outputs(writer="A")
    harness.edit("instruction.md", "Other.")
    harness.waive("writer")
    harness.edit("instruction.md", "Write it.\n")
    assert harness.advance() == HANDED_OUT


@pytest.mark.parametrize(
    "reset",
    [
        lambda harness: harness.edit("instruction.md", "Better."),
        lambda harness: harness.edit("contract.md", "2"),
        lambda harness: harness.refuse("report"),
        lambda harness: hornwork.rerun(harness.run, "writer"),
        lambda harness: harness.accept("notes", scope=["notes:cites:report"]),
    ],
    ids=["trigger", "order-only-file", "veto", "rerun", "judgment-input"],
)
def test_what_starts_a_new_count(tmp_path, reset):
    harness = start_writer(tmp_path)
    harness.submit_outputs(writer="A")
    harness.edit("instruction.md", "Again.")
    harness.advance()
    assert count_refused_attempts(harness) == 2
    reset(harness)
    assert harness.advance() == HANDED_OUT
    assert count_refused_attempts(harness) == 2


@pytest.mark.parametrize(
    "reset",
    [
        lambda harness: harness.refuse("report"),
        lambda harness: hornwork.rerun(harness.run, "writer"),
    ],
    ids=["veto", "rerun"],
)
def test_a_request_that_failures_leave_unanswered_resets_the_count_once(tmp_path, reset):
    harness = start_writer(tmp_path)
    harness.submit_outputs(writer="A")
    reset(harness)
    for _ in range(2):
        assert harness.advance() == HANDED_OUT
        harness.fail("writer")
    assert harness.advance() == STOPPED


def test_an_order_only_member_starts_no_new_count(tmp_path):
    harness = start_writer(tmp_path)
    harness.edit("notes.md", "2")
    assert count_refused_attempts(harness) == 2
    harness.edit("notes.md", "3")
    assert harness.advance() == AdvanceSummary(ran="notes", stopped="writer")


def test_max_attempts_never_resets(tmp_path):
    harness = start_writer(tmp_path, attempts=2)
    assert count_refused_attempts(harness) == 2
    assert "the 2 that `max-attempts` allows" in harness.reason
    harness.edit("instruction.md", "Better.")
    assert harness.advance() == STOPPED
    with pytest.raises(hornwork.InputError, match="rerun does not lift"):
        hornwork.rerun(harness.run, "writer")
    assert not any(command.startswith("rerun") for command in list_remedy_commands(harness))


def test_a_failed_key_does_not_depend_on_a_judgment_input(tmp_path):
    harness = start_writer(tmp_path)
    harness.submit_outputs(writer="A")
    harness.refuse("report")
    harness.advance()
    count_refused_attempts(harness)
    harness.accept("notes", scope=["notes:cites:report"])
    assert query_rows(harness, "abandonment_cause", "writer") == {("writer",)}
    assert harness.states["writer"] == "runnable"

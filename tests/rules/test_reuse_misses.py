"""A miss gives the reason that matters and no other, and nothing beside the job causes one."""

import pytest

import hornwork
from tests.support.harness import RunHarness
from tests.support.plan_builders import (
    make_check_job,
    make_checked_plan,
    make_file_input,
    make_model_job,
    make_optional,
    make_order_only,
    make_refusal_input,
)


def start_and_advance(directory, jobs):
    harness = RunHarness(directory, jobs, files={"criteria.md": ""})
    harness.advance()
    return harness


def list_miss_reasons(new, old):
    """Return each job's miss reasons. A hit has none."""
    return {match.job: match.reason for match in hornwork.reuse(new.run, [old.run])}


def test_a_refusal_is_the_one_reason_and_touches_no_other_job(tmp_path):
    jobs = make_checked_plan(
        check=make_check_job("writer", criteria=make_file_input("criteria.md")),
        other=make_model_job("other"),
        check_other=make_check_job("other"),
    )
    old, new = start_and_advance(tmp_path / "old", jobs), start_and_advance(tmp_path / "new", jobs)
    old.submit_outputs(writer="A", other="O")
    old.edit("criteria.md", "ban A")
    old.advance(max_open=0)
    assert list_miss_reasons(new, old) == {"writer": "refused there (check@2.1)", "other": ""}


def test_an_input_that_is_absent_in_both_runs_has_not_changed(tmp_path):
    jobs = make_checked_plan(
        writer=make_model_job("report", notes=make_optional(make_file_input("notes.md")))
    )
    old, new = start_and_advance(tmp_path / "old", jobs), start_and_advance(tmp_path / "new", jobs)
    old.submit_outputs(writer="A")
    assert list_miss_reasons(new, old) == {"writer": ""}


@pytest.mark.parametrize(
    "feedback", [{}, {"feedback": make_optional(make_refusal_input("writer"))}]
)
def test_refusals_and_order_only_inputs_cause_no_miss(tmp_path, feedback):
    criteria = make_order_only(make_file_input("criteria.md"))
    jobs = make_checked_plan(writer=make_model_job("report", criteria=criteria, **feedback))
    old, new = start_and_advance(tmp_path / "old", jobs), start_and_advance(tmp_path / "new", jobs)
    old.submit_outputs(writer="bad A")
    old.submit_outputs(writer="B")
    assert list_miss_reasons(new, old) == {"writer": ""}


def test_a_veto_causes_a_miss_after_a_later_refusal_is_superseded(tmp_path):
    jobs = make_checked_plan(
        check=make_check_job("writer", criteria=make_file_input("criteria.md"))
    )
    old, new = start_and_advance(tmp_path / "old", jobs), start_and_advance(tmp_path / "new", jobs)
    old.submit_outputs(writer="A")
    old.refuse("report")
    for criteria in ("ban A", "ban B"):
        old.waive("writer")
        old.edit("criteria.md", criteria)
        assert old.advance(max_open=0).ran == "check"
    assert list_miss_reasons(new, old)["writer"].startswith("refused there")


def test_a_miss_describes_only_the_last_completion(tmp_path):
    jobs = make_checked_plan(writer=make_model_job("report", notes=make_file_input("criteria.md")))
    old, new = start_and_advance(tmp_path / "old", jobs), start_and_advance(tmp_path / "new", jobs)
    old.submit_outputs(writer="bad A")
    old.fail("writer")
    old.edit("criteria.md", "new")
    old.advance()
    old.submit_outputs(writer="B")
    assert list_miss_reasons(new, old) == {"writer": "input notes changed"}

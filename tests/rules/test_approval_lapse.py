"""An approval does not outrank a refusal that a check makes after it."""

import pytest

import hornwork
from tests.rules.queries import query_rows
from tests.support.harness import AdvanceSummary, RunHarness
from tests.support.plan_builders import (
    COVERAGE,
    make_check_job,
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_model_job,
    make_verified_plan,
)


def start_accepted(tmp_path, **options):
    """Return a run whose report the operator has accepted, and which is not yet published."""
    plan = make_checked_plan(
        writer=make_model_job("report") | options,
        check=make_check_job("writer", style=make_file_input("style.md")),
        publish=make_code_job("echo", it=COVERAGE),
    )
    harness = RunHarness(tmp_path, plan, files={"style.md": ""})
    harness.advance()
    harness.advance(harness.write("writer", "A"), set_aside=["publish"])
    harness.accept("report")
    return harness


@pytest.mark.parametrize("remedy", ["approve", "relax"])
def test_a_later_refusal_withholds_an_approved_version_while_it_stands(tmp_path, remedy):
    harness = start_accepted(tmp_path, approval="required")
    harness.edit("style.md", "ban A")
    # With its writer blocked, nothing makes `publish` wait.
    harness.edit("instruction.md", None)
    assert harness.advance() == AdvanceSummary(ran="check", stopped="writer")
    assert not harness.last.publishable
    assert "after the operator's approval" in str(hornwork.explain(harness.run))
    if remedy == "approve":
        harness.accept("report")
    else:
        harness.edit("style.md", "")
    assert "publish" in harness.advance().ran


def test_reuse_does_not_renew_an_approval_that_a_refusal_followed(tmp_path):
    harness = start_accepted(tmp_path, approval="required")
    harness.edit("style.md", "ban A")
    harness.edit("instruction.md", None)
    assert harness.advance(reuse_from=[]) == AdvanceSummary(ran="check", stopped="writer")


def test_an_approval_outranks_an_earlier_refusal(tmp_path):
    writer = make_model_job("report") | {"approval": "required"}
    harness = RunHarness(tmp_path, make_verified_plan(writer=writer))
    harness.advance()
    harness.submit_outputs(writer="A")
    harness.advance(harness.write("verifier", "refuse report"), hold=["writer"])
    harness.accept("report")
    assert query_rows(harness, "refusal", "writer") != set()
    assert query_rows(harness, "unapproved", "writer") == set()


def test_with_no_approval_the_operators_acceptance_holds_and_publication_waits(tmp_path):
    harness = start_accepted(tmp_path)
    harness.edit("style.md", "ban A")
    assert harness.advance() == AdvanceSummary(ran="check", handed_out="writer")
    assert harness.last.publishable

"""Dispositions, coverage, and what is fixed or refused at the start."""

import json

import pytest

import hornwork
from tests.support.harness import AdvanceSummary, RunHarness, compute_version
from tests.support.plan_builders import (
    BLOCKED,
    COMPLETE,
    COVERAGE,
    add_disposition,
    make_check_job,
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_judgment_input,
    make_model_job,
    make_role_input,
    make_verified_plan,
)


def test_14_a_narrow_disposition_skips_most_jobs_and_publishes(tmp_path):
    most = add_disposition(make_verified_plan(), "report", "verification")
    harness = RunHarness(tmp_path, most, files={"brief.md": BLOCKED})
    assert harness.advance() == AdvanceSummary(ran="brief")
    skipped = dict.fromkeys(["writer", "check", "verifier", "apply"], "skipped")
    assert harness.states == {"brief": "current", **skipped}
    assert harness.members == {"brief": BLOCKED}
    assert harness.condition == "publishable"


def test_30_members_leave_and_return_with_the_disposition_at_no_cost(tmp_path):
    harness = RunHarness(tmp_path, add_disposition(make_verified_plan(), "report", "verification"))
    assert harness.advance() == AdvanceSummary(ran="brief", handed_out="writer")
    harness.submit_outputs(writer="A")
    assert harness.submit_outputs(verifier="fine") == AdvanceSummary(ran="apply")
    harness.edit("brief.md", BLOCKED)
    assert harness.advance() == AdvanceSummary(ran="brief")
    assert (harness.members, harness.condition) == ({"brief": BLOCKED}, "publishable")
    harness.edit("brief.md", COMPLETE)
    assert harness.advance() == AdvanceSummary(ran="brief")
    assert harness.members == {"brief": COMPLETE, "report": "A", "verification": "fine"}
    assert harness.condition == "publishable"


def test_31_a_run_keeps_the_plan_and_type_that_it_started_with(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.edit("plan.yaml", "jobs: [not even a plan")
    harness.edit("type.yaml", "roles: {other: {path: other.md}}")
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check")
    assert harness.members == {"report": "A"}
    assert harness.condition == "publishable"


def test_35_a_coverage_job_gets_the_pinned_members_and_ignores_repeated_claims(tmp_path):
    publishing = make_verified_plan(
        check=make_check_job("writer", style=make_file_input("style.md")),
        publish=make_code_job("gather", members=COVERAGE),
    )
    harness = RunHarness(tmp_path, publishing, files={"style.md": "Plain."})
    harness.advance()
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check", handed_out="verifier")
    assert harness.submit_outputs(verifier="fine") == AdvanceSummary(ran="apply publish")
    assert json.loads(harness.output("publish")) == {"report.md": "A", "verification.md": "fine"}
    harness.edit("style.md", "Plainer.")
    assert harness.advance() == AdvanceSummary(ran="check")
    harness.refuse("verification")
    harness.accept("verification")
    harness.accept("report", scope=["verification:verifies:report"])
    assert harness.advance() == AdvanceSummary()
    assert harness.members == {"report": "A", "verification": "fine"}


def test_35_coverage_names_the_members_and_claims(tmp_path):
    harness = RunHarness(tmp_path, make_verified_plan(publish=make_code_job("echo", it=COVERAGE)))
    harness.advance()
    harness.submit_outputs(writer="A")
    assert harness.submit_outputs(verifier="fine") == AdvanceSummary(ran="apply publish")
    coverage = json.loads(harness.output("publish"))
    assert coverage["members"] == {
        "report": compute_version("A"),
        "verification": compute_version("fine"),
    }
    assert len(coverage["claims"]) == 1
    assert "verification:verifies:report" in json.dumps(coverage["claims"])
    assert "apply@" not in json.dumps(coverage)


GROUPED = make_checked_plan(
    check=make_check_job("writer", style=make_file_input("instruction.md"))
    | {"criteria": ["house"]}
)


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        (
            make_checked_plan(writer=make_model_job("report", mine=make_role_input("report"))),
            "own role",
        ),
        (
            make_verified_plan(
                closer=make_model_job(it=make_judgment_input(relation="verification:likes:report"))
            ),
            "likes",
        ),
        (make_checked_plan(rival=make_model_job("report")), "writer and rival"),
        (GROUPED | {"criteria": {"house": {"style": "type.yaml"}}}, "disagrees"),
    ],
    ids=["own-role", "undeclared-relation", "two-fillers", "group-disagrees"],
)
def test_39_a_defective_plan_starts_no_run(tmp_path, wrong, words):
    with pytest.raises(hornwork.DefectsError, match=rf"plan\.yaml:\d+: .*{words}"):
        RunHarness(tmp_path, wrong)
    assert not (tmp_path / "run").exists()

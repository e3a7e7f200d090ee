"""The operator's decisions travel for every kind of job: with no role, or run as code."""

import pytest

import hornwork
from hornwork import AttemptResult
from tests.support.harness import AdvanceSummary, RunHarness
from tests.support.plan_builders import (
    COVERAGE,
    make_check_job,
    make_code_job,
    make_file_input,
    make_model_job,
    make_output_input,
    make_plan,
    make_self_accepting_job,
)

PUBLISH = make_code_job("echo", it=COVERAGE)
OUTLINE = AttemptResult("outline@1", outputs={"text": b"A"})


def start_outline(directory, **jobs):
    report = make_self_accepting_job("report", it=make_output_input("outline"))
    plan = make_plan(outline=make_model_job(), **jobs, report=report, publish=PUBLISH)
    harness = RunHarness(directory, plan, files={"criteria.md": "none"})
    harness.advance()
    return harness


def start_code_report(directory, **options):
    report = make_self_accepting_job("report", it=make_file_input("source.md")) | options
    return RunHarness(
        directory, make_plan(report=report, publish=PUBLISH), files={"source.md": "A"}
    )


def test_the_veto_of_an_output_with_no_role_travels(tmp_path):
    old, new = start_outline(tmp_path / "old"), start_outline(tmp_path / "new")
    old.advance(OUTLINE)
    old.refuse("outline", "The figures are invented.")
    assert new.advance(OUTLINE, reuse_from=[old.run]) == AdvanceSummary(handed_out="outline")
    assert "The figures are invented." in hornwork.explain(new.run, "outline").summary


@pytest.mark.parametrize("verdict", ["accepted", "refused", "vetoed"])
def test_an_output_with_no_role_is_reused_only_if_its_acceptance_stands(tmp_path, verdict):
    check = make_check_job("outline", criteria=make_file_input("criteria.md"))
    old, new = (start_outline(tmp_path / name, check=check) for name in ("old", "new"))
    old.advance(OUTLINE)
    if verdict == "vetoed":
        old.refuse("outline")
    elif verdict == "refused":
        old.edit("criteria.md", "ban A")
        old.advance()
    (match,) = hornwork.reuse(new.run, [old.run])
    assert (match.result is not None) == (verdict == "accepted")


def test_the_veto_of_the_output_of_a_code_job_travels(tmp_path):
    old, new = start_code_report(tmp_path / "old"), start_code_report(tmp_path / "new")
    old.advance()
    old.refuse("report")
    assert "publish" not in new.advance(reuse_from=[old.run]).ran
    assert not new.last.publishable


def test_the_approval_of_the_output_of_a_code_job_travels(tmp_path):
    old, new = (start_code_report(tmp_path / name, approval="required") for name in ("old", "new"))
    old.advance()
    old.accept("report")
    assert new.advance(reuse_from=[old.run]) == AdvanceSummary(ran="report publish")

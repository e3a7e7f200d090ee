"""The output of a model job with no role can be refused, and is never installed."""

import pytest

import hornwork
from tests.support.harness import AdvanceSummary, RunHarness
from tests.support.plan_builders import (
    make_attempt_input,
    make_check_job,
    make_code_job,
    make_handed_input,
    make_model_job,
    make_output_input,
    make_plan,
    make_self_accepting_job,
)


def start_outline(tmp_path, **jobs):
    report = make_self_accepting_job("report", it=make_output_input("outline"))
    outline = make_model_job() | {"retries": 1}
    harness = RunHarness(tmp_path, make_plan(outline=outline, **jobs, report=report))
    harness.advance()
    return harness


def test_a_check_refuses_it_and_its_consumer_waits(tmp_path):
    harness = start_outline(tmp_path, check=make_check_job("outline"))
    assert harness.submit_outputs(outline="bad") == AdvanceSummary("check", "outline")
    assert "Not bad." in harness.read_handout_input("outline", "refusal")
    assert [(r.job, r.role) for r in harness.status.refusals] == [("outline", "outline:text")]
    assert harness.submit_outputs(outline="A") == AdvanceSummary(ran="check report")
    assert harness.members == {"report": "A"}


@pytest.mark.parametrize("name", ["outline", "outline:text"])
def test_the_operator_refuses_it(tmp_path, name):
    harness = start_outline(tmp_path)
    harness.submit_outputs(outline="A")
    assert harness.refuse(name).id == harness.refuse(name).id
    assert harness.advance() == AdvanceSummary(handed_out="outline")


def test_the_operators_acceptance_ends_its_exhaustion(tmp_path):
    harness = start_outline(tmp_path, check=make_check_job("outline"))
    harness.submit_outputs(outline="bad")
    assert harness.submit_outputs(outline="bad too").stopped == "outline"
    assert hornwork.explain(harness.run).remedies[1].command[3:5] == ["outline:text", "--accept"]
    harness.accept("outline")
    assert harness.advance() == AdvanceSummary(ran="report")


def test_a_handed_copy_of_it_can_be_refused(tmp_path):
    reader = make_model_job(draft=make_output_input("outline"))
    inputs = {"record": make_attempt_input("reader"), "candidate": make_handed_input("draft")}
    harness = start_outline(
        tmp_path, reader=reader, check=make_code_job("check", outputs=None, **inputs)
    )
    harness.submit_outputs(outline="bad")
    assert harness.submit_outputs(reader="read") == AdvanceSummary("check", "outline")

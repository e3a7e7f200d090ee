"""A short-form plan either can be published, or is rejected at start."""

import pytest

import hornwork
from hornwork import Input
from hornwork.loader.plan import load_plan
from tests.loader.recording import RecordingRun

PLAN = """
roles:
  report: {instruction: i.md}
  index: {handler: hornwork.handlers.assemble}
"""
REPORT, INDEX = "report: {path: report.md}\n", "index: {path: index.md}\n"


@pytest.mark.parametrize(
    "type_roles",
    [
        REPORT + "index: {path: index.md, relations: {cites: [report]}}",
        INDEX + "report: {path: report.md, relations: {cites: [index]}}",
    ],
)
def test_an_assembled_role_may_be_at_either_end_of_a_citation(tmp_path, type_roles):
    run = RecordingRun(tmp_path, type_roles, PLAN)
    assert (run.advance(), run.status.publishable) == (["report"], True)


@pytest.mark.parametrize(
    ("type_roles", "plan"),
    [
        (REPORT + INDEX, PLAN.replace("i.md", "i.md, reads: [index]")),
        (REPORT + INDEX, PLAN.replace("i.md", "i.md, check-inputs: {page: {role: index}}")),
        (REPORT + INDEX, PLAN.replace("instruction: i.md", "handler: hornwork.handlers.assemble")),
        (INDEX + "report: {path: report.md, relations: {verifies: [index]}}", PLAN),
        (REPORT + "index: {path: index.md, relations: {verifies: [report]}}", PLAN),
    ],
)
def test_a_plan_that_can_never_publish_is_rejected(tmp_path, type_roles, plan):
    with pytest.raises(hornwork.DefectsError, match="can never publish"):
        RecordingRun(tmp_path, type_roles, plan)


def test_loaded_inputs_equal_their_declared_form():
    inputs = load_plan("starter", {}).jobs["apply-verification"].inputs
    assert inputs["verdict"] == Input("output", "verification:verification")
    assert inputs["producer"] == Input("attempt", "verification")
    assert inputs["summary"] == Input("handed", "producer:summary")

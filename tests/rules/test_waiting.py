"""Edge cases of waiting: each clause of the two exceptions, coverage, and cycles."""

import pytest

from tests.support.harness import AdvanceSummary, RunHarness
from tests.support.plan_builders import (
    COVERAGE,
    make_attempt_input,
    make_check_job,
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_handed_input,
    make_judgment_input,
    make_model_job,
    make_optional,
    make_order_only,
    make_output_input,
    make_plan,
    make_refusal_input,
    make_role_input,
    make_self_accepting_job,
    make_verified_plan,
)

HANDED_INPUTS = {"record": make_attempt_input("verifier"), "it": make_handed_input("report")}
HANDED_READERS = {
    "as-required": (make_code_job("echo", **HANDED_INPUTS), "current"),
    "also-another-live-member": (
        make_code_job("echo", **HANDED_INPUTS, now=make_role_input("report")),
        "current",
    ),
    "a-model-job": (make_model_job(**HANDED_INPUTS), "waiting"),
    "order-only-record": (
        make_code_job(
            "echo", **HANDED_INPUTS | {"record": make_order_only(HANDED_INPUTS["record"])}
        ),
        "waiting",
    ),
    "handed-no-member": (
        make_code_job("echo", **HANDED_INPUTS | {"it": make_handed_input("instruction")}),
        "waiting",
    ),
    "handed-nothing": (
        make_code_job("echo", **HANDED_INPUTS | {"it": make_optional(make_handed_input("never"))}),
        "waiting",
    ),
    "handed-to-another-job": (
        make_code_job(
            "echo",
            **HANDED_INPUTS
            | {"it": make_handed_input("report", "other"), "other": make_attempt_input("other")},
        ),
        "waiting",
    ),
    "live-member": (
        make_code_job("echo", **HANDED_INPUTS, now=make_role_input("verification")),
        "waiting",
    ),
    "live-judgment": (
        make_code_job("echo", **HANDED_INPUTS, now=make_optional(make_judgment_input())),
        "waiting",
    ),
    "live-refusal": (
        make_code_job("echo", **HANDED_INPUTS, now=make_optional(make_refusal_input("verifier"))),
        "waiting",
    ),
}


@pytest.mark.parametrize(("reader", "state"), HANDED_READERS.values(), ids=HANDED_READERS)
def test_who_may_read_a_late_verdict_before_the_verifier_reruns(tmp_path, reader, state):
    jobs = make_verified_plan(
        verifier=make_model_job(
            "verification",
            report=make_role_input("report"),
            never=make_optional(make_role_input("never")),
        ),
        never=make_code_job("echo", "never", it=make_file_input("instruction.md")),
        other=make_self_accepting_job("other", report=make_role_input("report")),
        reader=reader,
    )
    harness = RunHarness(tmp_path, jobs)
    harness.advance()
    harness.submit_outputs(writer="A")
    harness.refuse("report")
    harness.advance()
    harness.submit_outputs(writer="B")
    step = harness.submit_outputs(verifier="fine")
    assert step == AdvanceSummary(
        "apply reader" if state == "current" else "apply", handed_out="verifier"
    )
    assert harness.states["reader"] == state


CANDIDATE_INPUTS = {
    "it": make_output_input("writer"),
    "peer": make_optional(make_role_input("peer")),
}
ORDERING = make_order_only(make_role_input("report"))
CANDIDATE_READERS = {
    "as-required": (make_code_job("echo", **CANDIDATE_INPUTS), ORDERING, "B", "current"),
    "also-another-member": (
        make_code_job("echo", **CANDIDATE_INPUTS, m=make_role_input("report")),
        ORDERING,
        "B",
        "current",
    ),
    "a-model-job": (make_model_job(**CANDIDATE_INPUTS), ORDERING, "B", "waiting"),
    "optional-ordering": (
        make_code_job("echo", **CANDIDATE_INPUTS),
        make_optional(ORDERING),
        "B",
        "waiting",
    ),
    "triggering-member": (
        make_code_job("echo", **CANDIDATE_INPUTS),
        make_role_input("report"),
        "B",
        "waiting",
    ),
    "candidate-read": (
        make_code_job("echo", **CANDIDATE_INPUTS, t=make_file_input("topic.md")),
        ORDERING,
        "A",
        "waiting",
    ),
    "its-output": (
        make_code_job("echo", **CANDIDATE_INPUTS, o=make_optional(make_output_input("peer"))),
        ORDERING,
        "B",
        "waiting",
    ),
    "its-refusal": (
        make_code_job("echo", **CANDIDATE_INPUTS, r=make_optional(make_refusal_input("peer"))),
        ORDERING,
        "B",
        "waiting",
    ),
}


@pytest.mark.parametrize(
    ("reader", "ordering", "text", "state"), CANDIDATE_READERS.values(), ids=CANDIDATE_READERS
)
def test_who_may_read_a_new_candidate_before_the_peer_goes(tmp_path, reader, ordering, text, state):
    jobs = make_checked_plan(
        writer=make_model_job("report", topic=make_file_input("topic.md")),
        peer=make_model_job("peer", topic=make_file_input("topic.md"), report=ordering),
        check_peer=make_check_job("peer"),
        reader=reader,
    )
    harness = RunHarness(tmp_path, jobs, files={"topic.md": "1"})
    harness.advance()
    assert harness.submit_outputs(writer="A").handed_out == "peer"
    harness.advance(harness.write("peer", "P"), max_open=0)
    harness.edit("topic.md", "2")
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.submit_outputs(writer=text).handed_out == "peer"
    assert harness.states["reader"] == state


def test_a_model_job_does_not_go_before_the_peer_to_read_a_new_candidate(tmp_path):
    jobs = make_checked_plan(
        reader=make_model_job(**CANDIDATE_INPUTS), peer=make_model_job("peer", report=ORDERING)
    )
    harness = RunHarness(tmp_path, jobs)
    harness.advance()
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check", handed_out="peer")


def test_a_code_job_that_is_set_aside_stays_ready_and_the_rest_go_on(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_plan(
            first=make_self_accepting_job("first"),
            second=make_self_accepting_job("second"),
            writer=make_model_job(),
        ),
    )
    assert harness.advance(set_aside=["first"]) == AdvanceSummary(ran="second", handed_out="writer")
    assert harness.advance() == AdvanceSummary(ran="first")


def test_a_writer_with_a_coverage_input_does_not_wait_for_itself(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_plan(
            note=make_self_accepting_job("note"), writer=make_model_job("report", all=COVERAGE)
        ),
    )
    assert harness.advance() == AdvanceSummary(ran="note", handed_out="writer")
    assert harness.read_handout_input("writer", "all[note]") == ""


def test_coverage_does_not_wait_for_a_code_job(tmp_path):
    jobs = make_plan(
        first=make_code_job("echo", it=make_optional(COVERAGE)),
        note=make_self_accepting_job("note"),
    )
    assert RunHarness(tmp_path, jobs).advance() == AdvanceSummary(ran="first note first")


def make_job_pair(attempts=None, **more):
    return make_plan(
        hen=make_model_job("hen", attempts=attempts, other=make_optional(make_role_input("egg"))),
        egg=make_model_job("egg", other=make_optional(make_role_input("hen"))),
        **more,
    )


def test_a_job_that_is_not_ready_hides_no_cycle(tmp_path):
    harness = RunHarness(tmp_path, make_job_pair(note=make_self_accepting_job("note")))
    assert harness.advance() == AdvanceSummary(ran="note", stopped="hen")
    assert "hen -> egg -> hen" in harness.reason


def test_a_waiver_breaks_a_cycle_and_an_exhausted_job_is_in_none(tmp_path):
    harness = RunHarness(tmp_path, make_job_pair(attempts=1))
    harness.waive("egg")
    assert harness.advance() == AdvanceSummary(handed_out="hen")
    harness.fail("hen")
    harness.edit("instruction.md", "Again.")
    assert harness.advance() == AdvanceSummary(stopped="hen")
    assert harness.last.stops[0].kind == "exhausted"

"""Verdicts that come late or twice, and jobs that wait for each other."""

import pytest

from tests.support.harness import AdvanceSummary, RunHarness
from tests.support.plan_builders import (
    make_apply_job,
    make_attempt_input,
    make_check_job,
    make_checked_plan,
    make_file_input,
    make_judgment_input,
    make_model_job,
    make_optional,
    make_order_only,
    make_plan,
    make_refusal_input,
    make_role_input,
    make_verified_plan,
)
from tests.support.processes import run_command


def start_with_replaced_subject(tmp_path, **jobs):
    """Return a run in which the verifier's attempt on A is open, and B is the member."""
    harness = RunHarness(tmp_path, make_verified_plan(**jobs), files={"go.md": ""})
    harness.advance()
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check", handed_out="verifier")
    harness.refuse("report")
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.submit_outputs(writer="B") == AdvanceSummary(ran="check")
    return harness


@pytest.mark.parametrize(
    ("attempts", "then"),
    [
        (2, AdvanceSummary("apply", handed_out="verifier")),
        (1, AdvanceSummary("apply", stopped="verifier")),
    ],
)
def test_21_a_late_verdict_is_applied_once_and_moves_nothing(tmp_path, attempts, then):
    verifier = make_model_job("verification", attempts=attempts, report=make_role_input("report"))
    harness = start_with_replaced_subject(tmp_path, verifier=verifier)
    assert harness.submit_outputs(verifier="refuse report") == then
    assert harness.advance() == AdvanceSummary(stopped=then.stopped)
    assert harness.members == {"report": "B", "verification": "refuse report"}
    assert harness.status.refusals == []


def test_21_a_late_verdict_is_applied_while_the_verifier_is_open_again(tmp_path):
    harness = start_with_replaced_subject(
        tmp_path, apply=make_apply_job("verifier", "report", go=make_file_input("go.md"))
    )
    harness.edit("go.md", None)
    assert harness.submit_outputs(verifier="fine") == AdvanceSummary(handed_out="verifier")
    harness.edit("go.md", "")
    assert harness.advance() == AdvanceSummary(ran="apply")
    assert harness.advance() == AdvanceSummary()
    assert harness.members == {"report": "B", "verification": "fine"}
    assert not harness.last.publishable


def test_22_the_same_verdict_about_a_new_member_is_applied_again(tmp_path):
    harness = start_with_replaced_subject(tmp_path)
    assert harness.submit_outputs(verifier="fine") == AdvanceSummary(
        ran="apply", handed_out="verifier"
    )
    assert harness.submit_outputs(verifier="fine") == AdvanceSummary(ran="apply")
    assert harness.members == {"report": "B", "verification": "fine"}
    assert harness.condition == "publishable"


def start_before_restoration(tmp_path, **jobs):
    """A is refused by the verifier, and B by the check. The writer is about to restore A."""
    harness = RunHarness(tmp_path, make_verified_plan(**jobs))
    harness.advance()
    harness.submit_outputs(writer="A")
    assert harness.submit_outputs(verifier="refuse report") == AdvanceSummary(
        ran="apply", handed_out="writer"
    )
    assert harness.submit_outputs(writer="bad B") == AdvanceSummary(
        ran="check", handed_out="writer"
    )
    return harness


def test_26_restoring_an_answered_version_starts_no_attempt(tmp_path):
    harness = start_before_restoration(tmp_path)
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check")
    assert harness.members == {"report": "A", "verification": "refuse report"}
    assert harness.condition == "stuck"


def test_26_why_says_that_the_run_is_stuck_and_names_the_way_out(tmp_path):
    harness = start_before_restoration(tmp_path)
    harness.submit_outputs(writer="A")
    printed = run_command("why", harness.run).stdout
    assert "stuck" in printed
    assert f"hornwork judge {harness.run} report" in printed


def test_26_two_habits_keep_the_run_going(tmp_path):
    objection = make_optional(make_refusal_input("writer"))
    harness = start_before_restoration(
        tmp_path,
        check=make_check_job("writer", record=make_attempt_input("writer")),
        verifier=make_model_job(
            "verification", report=make_role_input("report"), objection=objection
        ),
    )
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check", handed_out="verifier")
    assert harness.submit_outputs(verifier="fine") == AdvanceSummary(ran="apply")
    assert harness.members == {"report": "A", "verification": "fine"}
    assert harness.condition == "publishable"


def test_27_a_rewritten_verdict_is_applied_normally(tmp_path):
    harness = RunHarness(tmp_path, make_verified_plan())
    harness.advance()
    harness.submit_outputs(writer="A")
    assert harness.submit_outputs(verifier="fine") == AdvanceSummary(ran="apply")
    harness.refuse("verification", "Look again.")
    assert harness.advance() == AdvanceSummary(handed_out="verifier")
    assert harness.submit_outputs(verifier="refuse report") == AdvanceSummary(
        ran="apply", handed_out="writer"
    )
    assert harness.members == {"report": "A", "verification": "refuse report"}
    assert [each.job for each in harness.status.refusals] == ["writer"]


def start_with_peer(tmp_path, peer=None, **reads):
    """Report A and peer P are members. The check reads `reads`, and the peer is ordered after A."""
    peer = peer or {"report": make_order_only(make_role_input("report"))}
    jobs = make_checked_plan(
        writer=make_model_job("report", topic=make_file_input("topic.md")),
        check=make_check_job("writer", **reads),
        peer=make_model_job("peer", topic=make_file_input("peer.md"), **peer),
        check_peer=make_check_job(
            "peer", scope="peer:cites:report", report=make_order_only(make_role_input("report"))
        ),
    )
    jobs["roles"] = {"peer": {"relations": {"cites": ["report"]}}}
    harness = RunHarness(tmp_path, jobs, files={"topic.md": "1", "peer.md": "1"})
    harness.advance()
    harness.advance(harness.write("writer", "A"), hold=["peer"])
    harness.accept("report")
    assert harness.advance().handed_out == "peer"
    harness.submit_outputs(peer="P")
    assert harness.members == {"report": "A", "peer": "P"}
    return harness


def make_both_due(harness):
    harness.edit("topic.md", "2")
    harness.edit("peer.md", "2")
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    return harness


def test_28_a_new_candidate_is_checked_before_the_peer_is_handed_out(tmp_path):
    harness = make_both_due(start_with_peer(tmp_path, peers=make_optional(make_role_input("peer"))))
    assert harness.submit_outputs(writer="B") == AdvanceSummary(ran="check", handed_out="peer")
    assert harness.read_handout_input("peer", "report") == "B"
    assert harness.submit_outputs(peer="Q") == AdvanceSummary(ran="check_peer check")
    assert harness.members == {"report": "B", "peer": "Q"}


@pytest.mark.parametrize(
    "reads",
    [make_role_input("peer"), make_optional(make_judgment_input("peer", "peer:cites:report"))],
    ids=["required", "gate"],
)
def test_28_a_required_peer_or_a_gate_keeps_the_check_waiting(tmp_path, reads):
    harness = make_both_due(start_with_peer(tmp_path, peers=reads))
    assert harness.submit_outputs(writer="B") == AdvanceSummary(handed_out="peer")
    assert harness.members == {"report": "A", "peer": "P"}


def test_28_an_open_peer_attempt_keeps_the_check_waiting(tmp_path):
    harness = start_with_peer(tmp_path, peers=make_optional(make_role_input("peer")))
    harness.edit("peer.md", "2")
    assert harness.advance() == AdvanceSummary(handed_out="peer")
    harness.edit("topic.md", "2")
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.submit_outputs(writer="B") == AdvanceSummary()
    assert harness.submit_outputs(peer="P") == AdvanceSummary(ran="check")
    assert harness.members == {"report": "B", "peer": "P"}


def test_29_two_jobs_that_wait_for_each_other_give_one_stop_with_the_cycle(tmp_path):
    cycle = make_plan(
        hen=make_model_job("hen", other=make_optional(make_role_input("egg"))),
        egg=make_model_job("egg", other=make_optional(make_role_input("hen"))),
    )
    harness = RunHarness(tmp_path, cycle)
    assert harness.advance() in (AdvanceSummary(stopped="hen"), AdvanceSummary(stopped="egg"))
    assert harness.last.stops[0].kind == "cycle"
    assert "hen" in harness.reason
    assert "egg" in harness.reason
    assert harness.states == {"hen": "waiting", "egg": "waiting"}
    assert harness.members == {}

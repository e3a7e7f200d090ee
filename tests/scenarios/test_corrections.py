"""Writing, checking, refusing and answering."""

import pytest

from tests.support.harness import AdvanceSummary, RunHarness, compute_version
from tests.support.plan_builders import (
    VERIFIES,
    make_apply_job,
    make_check_job,
    make_checked_plan,
    make_file_input,
    make_judgment_input,
    make_model_job,
    make_output_input,
    make_plan,
    make_role_input,
    make_self_accepting_job,
    make_verified_plan,
)


def test_01_an_accepted_output_becomes_the_member(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.members == {}
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check")
    assert harness.members == {"report": "A"}
    assert harness.states == {"writer": "current", "check": "current"}
    assert (harness.last.condition, harness.last.publishable) == ("publishable", True)
    assert harness.advance() == AdvanceSummary()


def test_02_a_refusal_is_answered_and_the_jobs_between_rerun_before_the_verifier(tmp_path):
    between = {
        "verifier": make_model_job(
            "verification", report=make_role_input("report"), summary=make_role_input("summary")
        ),
        "summarizer": make_model_job("summary", report=make_role_input("report")),
        "check-summary": make_check_job("summarizer"),
    }
    harness = RunHarness(tmp_path, make_verified_plan(**between))
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.submit_outputs(writer="A") == AdvanceSummary(
        ran="check", handed_out="summarizer"
    )
    assert harness.submit_outputs(summarizer="S") == AdvanceSummary(
        ran="check-summary", handed_out="verifier"
    )
    assert harness.submit_outputs(verifier="refuse report") == AdvanceSummary(
        ran="apply", handed_out="writer"
    )
    assert harness.handouts["writer"].previous["text"].read_text() == "A"
    assert harness.read_handout_input("writer", "refusal").endswith("\nrefuse report")
    assert harness.submit_outputs(writer="B") == AdvanceSummary(
        ran="check", handed_out="summarizer"
    )
    assert harness.status.refusals == []
    assert harness.submit_outputs(summarizer="T") == AdvanceSummary(
        ran="check-summary", handed_out="verifier"
    )
    assert harness.submit_outputs(verifier="fine") == AdvanceSummary(ran="apply")
    assert harness.members == {"report": "B", "summary": "T", "verification": "fine"}
    assert harness.condition == "publishable"


def test_03_consumers_wait_for_the_second_of_two_refused_writers(tmp_path):
    two_writers = make_plan(
        {"verification": {"relations": {"verifies": ["left", "right"]}}},
        left=make_model_job("left"),
        right=make_model_job("right"),
        check_left=make_check_job("left"),
        check_right=make_check_job("right"),
        both=make_self_accepting_job(
            "both", left=make_role_input("left"), right=make_role_input("right")
        ),
        verifier=make_model_job(
            "verification", left=make_role_input("left"), right=make_role_input("right")
        ),
        apply=make_apply_job("verifier", "left", "right"),
    )
    harness = RunHarness(tmp_path, two_writers)
    assert harness.advance() == AdvanceSummary(handed_out="left right")
    assert harness.submit_outputs(left="L", right="R") == AdvanceSummary(
        "check_left check_right both", "verifier"
    )
    verdict = "refuse left, refuse right"
    assert harness.submit_outputs(verifier=verdict) == AdvanceSummary(
        ran="apply", handed_out="left right"
    )
    assert harness.submit_outputs(left="L2") == AdvanceSummary(ran="check_left")
    assert (harness.states["both"], harness.states["verifier"]) == ("waiting", "waiting")
    assert harness.submit_outputs(right="R2") == AdvanceSummary(
        ran="check_right both", handed_out="verifier"
    )
    assert harness.members == {
        "left": "L2",
        "right": "R2",
        "both": "L2+R2",
        "verification": verdict,
    }


@pytest.mark.parametrize(
    ("attempts", "then"),
    [
        (3, AdvanceSummary("check", handed_out="writer")),
        (2, AdvanceSummary("check", stopped="writer")),
    ],
)
def test_04_a_second_refusal_gives_another_attempt_or_a_stop(tmp_path, attempts, then):
    harness = RunHarness(tmp_path, make_checked_plan(attempts))
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.submit_outputs(writer="bad A") == AdvanceSummary(
        ran="check", handed_out="writer"
    )
    assert harness.submit_outputs(writer="bad B") == then
    assert harness.status.exhausted_jobs == then.stopped.split()
    assert harness.members == {}


def test_05_a_gate_opens_only_for_a_verified_member(tmp_path):
    harness = RunHarness(
        tmp_path, make_verified_plan(closer=make_model_job(verified=make_judgment_input()))
    )
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    for draft in "AB":
        assert harness.submit_outputs(writer=draft) == AdvanceSummary(
            ran="check", handed_out="verifier"
        )
        assert harness.submit_outputs(verifier=f"refuse report {draft}") == AdvanceSummary(
            ran="apply", handed_out="writer"
        )
        assert harness.states["closer"] == "blocked"
    assert harness.submit_outputs(writer="C") == AdvanceSummary(ran="check", handed_out="verifier")
    assert harness.submit_outputs(verifier="fine") == AdvanceSummary(
        ran="apply", handed_out="closer"
    )
    assert harness.submit_outputs(closer="done") == AdvanceSummary()
    harness.refuse("report")
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.submit_outputs(writer="D") == AdvanceSummary(ran="check", handed_out="verifier")
    assert harness.states["closer"] == "blocked"
    assert harness.submit_outputs(verifier="fine") == AdvanceSummary(
        ran="apply", handed_out="closer"
    )
    assert harness.members == {"report": "D", "verification": "fine"}


def test_06_a_member_that_only_a_check_reads_reruns_that_check(tmp_path):
    peers = make_checked_plan(
        check=make_check_job("writer", peer=make_role_input("peer")),
        peer=make_self_accepting_job("peer", source=make_file_input("peer.md")),
    )
    harness = RunHarness(tmp_path, peers, files={"peer.md": "P"})
    assert harness.advance() == AdvanceSummary(ran="peer", handed_out="writer")
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check")
    harness.edit("peer.md", "Q")
    assert harness.advance() == AdvanceSummary(ran="peer check")
    harness.edit("peer.md", "ban A")
    assert harness.advance() == AdvanceSummary(ran="peer check", handed_out="writer")
    assert harness.members == {"report": "A", "peer": "ban A"}


def test_07_identical_bytes_leave_consumers_current(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_checked_plan(
            copy=make_self_accepting_job(
                "copy", a=make_output_input("writer"), b=make_role_input("report")
            )
        ),
    )
    harness.advance()
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check copy")
    harness.edit("instruction.md", "Write it well.")
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.submit_outputs(writer="A") == AdvanceSummary()
    assert harness.members == {"report": "A", "copy": "A+A"}
    assert harness.condition == "publishable"


def test_08_an_edited_criteria_file_reruns_the_check_and_blocks_publication(tmp_path):
    styled = make_checked_plan(check=make_check_job("writer") | {"criteria": ["house"]})
    styled["criteria"] = {"house": {"style": "criteria/style.md"}}
    harness = RunHarness(tmp_path, styled, files={"criteria/style.md": "Anything goes."})
    harness.advance()
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check")
    harness.edit("criteria/style.md", "ban A")
    assert not harness.status.publishable
    assert [each.version for each in harness.status.stale_acceptances] == [compute_version("A")]
    assert harness.advance() == AdvanceSummary(ran="check", handed_out="writer")
    assert harness.members == {"report": "A"}
    assert not harness.last.publishable
    assert harness.submit_outputs(writer="B") == AdvanceSummary(ran="check")
    assert harness.last.publishable


def test_09_the_operator_refuses_with_a_reason_and_overrides_a_check(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    harness.submit_outputs(writer="A")
    harness.refuse("report", "Too short.")
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.read_handout_input("writer", "refusal").endswith("\nToo short.")
    assert harness.advance(harness.write("writer", "bad B"), hold=["writer"]) == AdvanceSummary(
        ran="check"
    )
    by_check = [each.id for each in harness.status.refusals if each.judge == "check"]
    assert by_check == ["check@2.1"]
    harness.accept("report", overrides=by_check)
    assert harness.members == {"report": "bad B"}
    assert harness.status.refusals == []
    assert harness.advance() == AdvanceSummary()
    assert harness.condition == "publishable"


def test_10_the_acceptance_of_a_replaced_member_holds_and_covers_nothing(tmp_path):
    harness = RunHarness(tmp_path, make_verified_plan())
    harness.advance()
    harness.submit_outputs(writer="A")
    assert harness.submit_outputs(verifier="fine") == AdvanceSummary(ran="apply")
    assert harness.status.historical_bases == []
    harness.refuse("report")
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.submit_outputs(writer="B") == AdvanceSummary(ran="check", handed_out="verifier")
    status = harness.status
    historical = {each.role: (each.version, each.scope) for each in status.historical_bases}
    assert historical["report"] == (compute_version("A"), [VERIFIES])
    assert (status.stale_acceptances, status.publishable) == ([], False)
    assert harness.members == {"report": "B", "verification": "fine"}


@pytest.mark.parametrize(
    ("first", "second", "then"),
    [
        (None, None, AdvanceSummary(stopped="writer")),
        ("Because.", "Because.", AdvanceSummary(stopped="writer")),
        ("Because.", None, AdvanceSummary(stopped="writer")),
        (None, "Because.", AdvanceSummary()),
        ("Because.", "Since.", AdvanceSummary()),
    ],
    ids=["none", "same", "left-out", "new", "changed"],
)
def test_15_the_same_answer_fails_unless_an_auxiliary_output_is_new(tmp_path, first, second, then):
    harness = RunHarness(
        tmp_path, make_checked_plan(writer=make_model_job("report", outputs=["text", "answers"]))
    )
    harness.advance()
    assert harness.advance(harness.write("writer", "bad A", answers=first)) == AdvanceSummary(
        "check", "writer"
    )
    assert harness.advance(harness.write("writer", "bad A", answers=second)) == then
    assert harness.last.closed == {"writer@2": "failed" if then.stopped else "completed"}
    assert harness.advance() == AdvanceSummary(handed_out=then.stopped)
    assert harness.members == {}


def test_16_acceptances_never_reset_the_attempt_count(tmp_path):
    harness = RunHarness(tmp_path, make_verified_plan(attempts=3))
    harness.advance()
    for draft in "AB":
        assert harness.submit_outputs(writer=draft) == AdvanceSummary(
            ran="check", handed_out="verifier"
        )
        assert harness.submit_outputs(verifier="refuse report") == AdvanceSummary(
            ran="apply", handed_out="writer"
        )
    assert harness.submit_outputs(writer="C") == AdvanceSummary(ran="check", handed_out="verifier")
    assert harness.submit_outputs(verifier="refuse report") == AdvanceSummary(
        ran="apply", stopped="writer"
    )
    assert harness.members == {"report": "C", "verification": "refuse report"}
    assert harness.condition == "stopped"


def test_17_a_check_waits_for_its_refused_writer(tmp_path):
    styled = make_verified_plan(check=make_check_job("writer", style=make_file_input("style.md")))
    harness = RunHarness(tmp_path, styled, files={"style.md": "Plain."})
    harness.advance()
    harness.submit_outputs(writer="A")
    harness.edit("style.md", "Plainer.")
    assert harness.advance() == AdvanceSummary(ran="check")
    verdict = harness.write("verifier", "refuse report")
    assert harness.advance(verdict, hold=["writer"]) == AdvanceSummary(ran="apply")
    harness.edit("style.md", "Plainest.")
    assert harness.advance(hold=["writer"]) == AdvanceSummary()
    assert harness.states["check"] == "waiting"
    harness.accept("report")
    assert [each.scope for each in harness.status.refusals] == [[VERIFIES]]
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.submit_outputs(writer="B") == AdvanceSummary(ran="check", handed_out="verifier")
    assert harness.members == {"report": "B", "verification": "refuse report"}


def test_32_the_operator_accepts_the_latest_output_after_the_last_attempt_fails(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_checked_plan(
            attempts=2, copy=make_self_accepting_job("copy", report=make_role_input("report"))
        ),
    )
    harness.advance()
    assert harness.submit_outputs(writer="bad A") == AdvanceSummary(
        ran="check", handed_out="writer"
    )
    assert harness.fail("writer") == AdvanceSummary(stopped="writer")
    assert harness.advance() == AdvanceSummary(stopped="writer")
    harness.accept("report")
    assert harness.advance() == AdvanceSummary(ran="copy")
    assert harness.members == {"report": "bad A", "copy": "bad A"}
    assert harness.condition == "publishable"


def test_34_a_veto_outlasts_every_later_check(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    harness.submit_outputs(writer="A")
    veto = harness.refuse("report")
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.submit_outputs(writer="bad B") == AdvanceSummary(
        ran="check", handed_out="writer"
    )
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check")
    assert harness.members == {"report": "A"}
    assert (harness.last.condition, harness.last.publishable) == ("stuck", False)
    assert [each.id for each in harness.status.refusals] == [veto.id]
    harness.accept("report")
    assert harness.advance() == AdvanceSummary()
    assert harness.condition == "publishable"

"""Opening, closing and failing attempts."""

import os
import signal

import pytest

from hornwork import AttemptResult, UncertainEffectError
from tests.support.harness import AdvanceSummary, RunHarness, read_directory, save_file
from tests.support.plan_builders import (
    make_check_job,
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_model_job,
    make_output_input,
    make_plan,
    make_role_input,
    make_self_accepting_job,
)
from tests.support.processes import run_command


def test_11_a_problem_file_alone_stops_the_call_and_spends_an_attempt(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan(attempts=2))
    harness.advance()
    assert harness.advance(harness.write("writer", problem="No source.")) == AdvanceSummary(
        stopped="writer"
    )
    assert "No source." in harness.reason
    assert harness.condition == "stopped"
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.fail("writer") == AdvanceSummary(stopped="writer")
    assert harness.status.exhausted_jobs == ["writer"]
    assert harness.members == {}


def test_11_a_handler_that_raises_stops_the_call_and_is_run_again(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    harness.inject_handler_failure("check")
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check", stopped="check")
    assert "the service is down" in harness.reason
    assert [each.attempt for each in harness.status.failed_attempts] == ["check@1"]
    harness.inject_handler_failure()
    assert harness.advance() == AdvanceSummary(ran="check")
    assert harness.members == {"report": "A"}
    assert harness.status.failed_attempts == []


DIES_ONCE = """
import os, signal

def run(attempt):
    (attempt.workspace / "half-made").write_text("...")
    if not (attempt.library / "died").exists():
        (attempt.library / "died").touch()
        os.kill(os.getpid(), signal.SIGKILL)
"""


def test_12_a_killed_call_repeats_nothing_that_it_recorded(tmp_path):
    dying = make_code_job("join", outputs=None, report=make_role_input("report")) | {
        "handler": "dying.run"
    }
    harness = RunHarness(tmp_path, make_checked_plan(dying=dying), files={"dying.py": DIES_ONCE})
    harness.advance()
    result = harness.write("writer", "A")
    killed = run_command("advance", harness.run, "--completed", result.attempt)
    assert killed.returncode == -signal.SIGKILL
    save_file(harness.run / "artifact" / "stray.md", "unrecorded")
    save_file(harness.run / "artifact" / "report.md", "torn")
    assert harness.advance() == AdvanceSummary(ran="dying")
    assert read_directory(harness.run / "artifact") == {"report.md": b"A"}
    assert not list(harness.run.rglob("half-made"))


@pytest.mark.parametrize("together", [True, False])
def test_13_results_together_or_apart_hand_the_consumer_out_once(tmp_path, together):
    pair = make_plan(
        left=make_model_job("left"),
        right=make_model_job("right"),
        check_left=make_check_job("left"),
        check_right=make_check_job("right"),
        consumer=make_model_job(left=make_role_input("left"), right=make_role_input("right")),
    )
    harness = RunHarness(tmp_path, pair)
    assert harness.advance() == AdvanceSummary(handed_out="left right")
    if together:
        assert harness.submit_outputs(right="R", left="L") == AdvanceSummary(
            "check_left check_right", "consumer"
        )
    else:
        assert harness.submit_outputs(right="R") == AdvanceSummary(ran="check_right")
        assert harness.submit_outputs(left="L") == AdvanceSummary(
            ran="check_left", handed_out="consumer"
        )
    assert harness.advance() == AdvanceSummary()
    assert harness.last.open_attempts == ["consumer@1"]
    assert harness.members == {"left": "L", "right": "R"}


def test_18_an_attempt_records_what_it_was_handed(tmp_path):
    briefed = make_checked_plan(
        brief=make_self_accepting_job("brief", source=make_file_input("brief.md")),
        writer=make_model_job("report", brief=make_role_input("brief")),
    )
    harness = RunHarness(tmp_path, briefed, files={"brief.md": "old"})
    assert harness.advance() == AdvanceSummary(ran="brief", handed_out="writer")
    harness.edit("brief.md", "new")
    assert harness.advance() == AdvanceSummary(ran="brief")
    assert harness.read_handout_input("writer", "brief") == "old"
    assert harness.submit_outputs(writer="A") == AdvanceSummary(handed_out="writer")
    assert harness.last.closed == {"writer@1": "completed"}
    assert harness.read_handout_input("writer", "brief") == "new"
    assert harness.members == {"brief": "new"}


def test_19_a_call_leaves_a_worker_alone(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    harness.write("writer", "half of A")
    save_file(harness.handouts["writer"].workspace / "notes.txt", "mine")
    before = read_directory(harness.run / "handouts")
    assert harness.advance() == AdvanceSummary()
    assert harness.last.open_attempts == ["writer@1"]
    assert read_directory(harness.run / "handouts") == before
    assert harness.members == {}


def test_20_a_rerun_is_handed_its_previous_output_which_is_no_input(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    assert harness.handouts["writer"].previous == {}
    harness.submit_outputs(writer="A")
    harness.edit("instruction.md", "Again.")
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    handout = harness.handouts["writer"]
    assert {name: path.read_text() for name, path in handout.previous.items()} == {"text": "A"}
    assert set(handout.inputs) == {"instruction", "refusal"}
    assert harness.submit_outputs(writer="B") == AdvanceSummary(ran="check")
    assert harness.members == {"report": "B"}


@pytest.mark.parametrize("first", ["completed", "failed"])
def test_23_the_first_result_wins(tmp_path, first):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    harness.write("writer", "A")
    both = [AttemptResult("writer@1", outcome) for outcome in ("completed", "failed")]
    step = harness.advance(AttemptResult("writer@1", first), *both)
    assert step == (
        AdvanceSummary(ran="check") if first == "completed" else AdvanceSummary(stopped="writer")
    )
    assert harness.advance(*both) == (
        AdvanceSummary() if first == "completed" else AdvanceSummary(handed_out="writer")
    )
    assert harness.advance(*both) == AdvanceSummary()
    assert harness.last.open_attempts == ([] if first == "completed" else ["writer@2"])
    assert harness.members == ({"report": "A"} if first == "completed" else {})


def test_24_a_file_edited_during_an_attempt_fails_it_by_name(tmp_path):
    sourced = make_checked_plan(
        writer=make_model_job("report", evidence=make_file_input("notes.md"))
    )
    harness = RunHarness(tmp_path, sourced, files={"notes.md": "old"})
    harness.advance()
    harness.edit("notes.md", "new")
    assert harness.submit_outputs(writer="A") == AdvanceSummary(stopped="writer")
    assert "evidence" in harness.reason
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.members == {}


def test_25_a_failed_job_stays_ready_when_its_inputs_go_back(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_plan(copy=make_self_accepting_job("copy", it=make_file_input("it.md"))),
        files={"it.md": "A"},
    )
    assert harness.advance() == AdvanceSummary(ran="copy")
    harness.edit("it.md", "B")
    harness.inject_handler_failure("copy")
    assert harness.advance() == AdvanceSummary(ran="copy", stopped="copy")
    harness.edit("it.md", "A")
    harness.inject_handler_failure()
    assert harness.advance() == AdvanceSummary(ran="copy")
    assert harness.members == {"copy": "A"}


def test_33_status_gives_the_same_hand_outs_again(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan(other=make_model_job()))
    assert harness.advance() == AdvanceSummary(handed_out="writer other")
    again = harness.status.open_attempts
    assert [vars(each) | {"age": 0} for each in again] == [
        vars(each) | {"age": 0} for each in harness.last.handouts
    ]
    assert all(each.age >= 0 for each in again)
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check")
    assert harness.members == {"report": "A"}


def send(attempt):
    """Record the effect key. The first call raises `UncertainEffectError`."""
    log = attempt.library / "sent"
    is_first = not log.exists()
    with log.open("a") as sent:
        sent.write(attempt.effect_key + os.linesep)
    if is_first:
        raise UncertainEffectError("the line went dead")


def test_36_an_uncertain_effect_is_told_apart_and_retried_under_the_same_key(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_checked_plan(send=make_code_job(send, outputs=None, it=make_output_input("writer"))),
    )
    harness.advance()
    harness.inject_handler_failure("check")
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check", stopped="check")
    assert not harness.last.stops[0].uncertain
    harness.inject_handler_failure()
    assert harness.advance() == AdvanceSummary(ran="check send", stopped="send")
    assert "the line went dead" in harness.reason
    assert harness.last.stops[0].uncertain
    assert harness.status.failed_attempts[0].uncertain
    assert harness.advance() == AdvanceSummary(ran="send")
    first, retry = (harness.library / "sent").read_text().split()
    assert first == retry
    assert harness.members == {"report": "A"}

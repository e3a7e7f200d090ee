"""An added rule changes both what a call does and what `why` says, with no change to Python."""

import pytest

import hornwork
from tests.rules.queries import add_rules
from tests.support.harness import AdvanceSummary, RunHarness
from tests.support.plan_builders import (
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_model_job,
    make_plan,
)


@pytest.mark.parametrize("job", ["writer", "lint"])
def test_a_new_halted_rule_stops_its_job_with_its_own_kind_and_message(tmp_path, monkeypatch, job):
    rule = f'halted("{job}", "budget") <= trigger("{job}", _, _, _)'
    add_rules(monkeypatch, f"# [halted_budget] The budget is used up.\n{rule}\n")
    plan = make_checked_plan(lint=make_code_job("join", it=make_file_input("instruction.md")))
    harness = RunHarness(tmp_path, plan)
    assert harness.advance() == AdvanceSummary(
        ran="lint" * (job == "writer"), handed_out="writer" * (job == "lint"), stopped=job
    )
    assert (harness.last.stops[0].kind, harness.reason) == ("budget", "The budget is used up.")
    explanation = hornwork.explain(harness.run, job)
    assert explanation.state == "halted"
    assert explanation.summary == f"{job} is stopped: the budget is used up."


def test_a_new_run_stop_is_reported_and_sets_the_condition(tmp_path, monkeypatch):
    rule = 'run_stop("writer", "review") <= last_completed("writer", _)'
    add_rules(monkeypatch, f"# [stop_review] The first draft needs a review.\n{rule}\n")
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check", stopped="writer")
    assert harness.last.condition == "stopped"
    assert "first draft needs a review" in hornwork.explain(harness.run).summary


@pytest.mark.parametrize("is_tolerated", [False, True])
def test_a_rule_that_tolerates_a_failure_keeps_the_call_going(tmp_path, monkeypatch, is_tolerated):
    if is_tolerated:
        add_rules(monkeypatch, '# [tolerated_lint] Lint may fail.\nfailure_tolerated("lint")\n')
    jobs = {name: make_code_job("join") for name in ("lint", "index")}
    harness = RunHarness(tmp_path, make_plan(**jobs, writer=make_model_job("report")))
    harness.inject_handler_failure("lint")
    expected = AdvanceSummary("lint index", "writer") if is_tolerated else ("lint", "", "lint")
    assert harness.advance() == expected
    assert harness.advance().ran == "lint"
    assert ("A job has failed" in str(hornwork.explain(harness.run).proof)) != is_tolerated


def make_failing_lint(tmp_path, monkeypatch, rule):
    add_rules(monkeypatch, f"# [added] Added.\n{rule}\n")
    harness = RunHarness(
        tmp_path, make_plan(**{n: make_code_job("join") for n in ("lint", "index")})
    )
    harness.inject_handler_failure("lint")
    return harness


def test_a_failure_that_ceases_to_be_tolerated_ends_the_same_call(tmp_path, monkeypatch):
    rule = 'failure_tolerated("lint") <= ~last_completed("index", _)'
    assert make_failing_lint(tmp_path, monkeypatch, rule).advance() == (
        "lint index lint",
        "",
        "lint",
    )


def test_a_rule_sets_a_code_job_aside(tmp_path, monkeypatch):
    assert make_failing_lint(tmp_path, monkeypatch, 'set_aside("lint")').advance().ran == "index"


def test_a_tolerated_failure_runs_once_in_each_drive(tmp_path, monkeypatch):
    add_rules(monkeypatch, '# [tolerated_lint] Lint may fail.\nfailure_tolerated("lint")\n')
    harness = RunHarness(tmp_path, make_checked_plan(lint=make_code_job("join")))
    harness.inject_handler_failure("lint")
    assert hornwork.drive(harness.run, worker=lambda handout: "A").ran == ["lint", "check"]
    assert hornwork.drive(harness.run, worker=lambda handout: "A").ran == ["lint"]


def test_a_new_due_rule_reruns_the_job_and_explains_the_attempt(tmp_path, monkeypatch):
    rule = "due(Job) <= (\n    model_job(Job)\n    & attempts_opened(Job, 1))"
    add_rules(monkeypatch, f"# [due_second_draft] {{Job}} always writes a second draft.\n{rule}\n")
    writer = make_model_job("report", style=make_file_input("style.md") | {"order-only": True})
    harness = RunHarness(tmp_path, make_checked_plan(writer=writer), files={"style.md": "1"})
    harness.advance()
    harness.advance(harness.write("writer", "A"), hold=["writer"])
    harness.edit("style.md", "2")
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.submit_outputs(writer="B") == AdvanceSummary(ran="check")
    assert (
        "writer always writes a second draft" in hornwork.explain(harness.run, "writer@2").summary
    )


def test_a_rule_decides_which_inputs_trigger(tmp_path, monkeypatch):
    rule = 'trigger(Job, Input, "file", Path) <= order_only(Job, Input, "file", Path)'
    add_rules(monkeypatch, f"# [every_file_triggers] Every file is a trigger.\n{rule}\n")
    writer = make_model_job("report", style=make_file_input("style.md") | {"order-only": True})
    harness = RunHarness(tmp_path, make_checked_plan(writer=writer), files={"style.md": "1"})
    harness.advance()
    harness.submit_outputs(writer="A")
    harness.edit("style.md", "2")
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert "style" in hornwork.explain(harness.run, "writer@2").summary


def test_a_stop_names_retries_while_max_attempts_is_not_reached(tmp_path):
    writer = make_model_job("report", attempts=5) | {"retries": 0}
    harness = RunHarness(tmp_path, make_checked_plan(writer=writer))
    harness.advance()
    assert harness.submit_outputs(writer="bad") == AdvanceSummary(ran="check", stopped="writer")
    assert "has used up `retries: 0`" in harness.reason

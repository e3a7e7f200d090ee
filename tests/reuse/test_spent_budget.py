"""A budget limits calls, not reuse, and `preview` counts it."""

import pytest

import hornwork
from hornwork.session import open_session
from tests.coordinator.function_harness import FunctionHarness, list_stops, make_folded_plan
from tests.rules.queries import add_rules
from tests.support.plan_builders import format_roster


def make_runs(tmp_path, *keys):
    """Return a finished run with the keys b and c, and a run that is not started, with `keys`."""
    old = FunctionHarness(tmp_path / "old", make_folded_plan(*"bc"))
    old.drive()
    return old, FunctionHarness(tmp_path / "new", make_folded_plan(*keys))


@pytest.mark.parametrize("budget", [{"max_calls": 0}, {"max_cost": 0}])
def test_drive_finishes_by_reuse_with_no_budget(tmp_path, budget):
    old, new = make_runs(tmp_path, *"bc")
    result = new.drive(reuse_from=old.run, **budget)
    assert (result.publishable, result.stops, len(result.reused), new.calls) == (True, [], 3, [])


def test_drive_reuses_past_a_miss_and_leaves_no_attempt_open(tmp_path):
    old, new = make_runs(tmp_path, *"abc")
    result = new.drive(reuse_from=old.run, max_calls=0, hold="review[c]")
    assert (result.reused, result.open_attempts) == (["review[b]@1"], [])
    assert (list_stops(result), new.calls) == ([("review[a]", "budget")], [])


def test_an_input_that_goes_back_is_restored_with_a_spent_budget(tmp_path):
    run = FunctionHarness(tmp_path, make_folded_plan("a"), {"summary": ["one", "two"]})
    run.drive(max_calls=4)
    run.edit("roster.yaml", format_roster("a", "b"))
    run.drive()
    run.edit("roster.yaml", format_roster("a"))
    assert run.drive().reused == ["summary@3"]


def test_a_suspended_drive_reuses_nothing(tmp_path, monkeypatch):
    old, new = make_runs(tmp_path, *"bc")
    add_rules(monkeypatch, "# [added] Suspended.\nlaunches_suspended()\n")
    assert new.drive(reuse_from=old.run, max_calls=0).reused == []


def test_advance_reuses_with_a_spent_budget_within_its_own_limit(tmp_path):
    old, new = make_runs(tmp_path, *"abc")
    new.drive(max_calls=0)
    assert hornwork.advance(new.run, reuse_from=[old.run], max_open=0).reused == {}
    status = hornwork.advance(new.run, reuse_from=[old.run])
    assert (list(status.reused), status.open_attempts) == (["review[b]@1", "review[c]@1"], [])


def test_no_job_is_opened_for_reuse_alone_within_the_budget(tmp_path):
    run = FunctionHarness(tmp_path, make_folded_plan("a"))
    run.drive(max_calls=9, hold="review")
    with open_session(run.run) as session:
        session.set_call_options((), None)
        assert session.scheduler.find_job_to_hand_out() == "review[a]"
        assert not any(map(session.scheduler.list_jobs_to_reuse, ("drive", "advance")))


@pytest.mark.parametrize("max_calls", [0, 2])
def test_preview_stops_at_the_budget(tmp_path, max_calls):
    run = FunctionHarness(tmp_path, make_folded_plan(*"abc"))
    run.drive(max_calls=max_calls, hold="review")
    preview = hornwork.preview(run.run)
    assert (preview.will_cost, preview.may_cost) == (["review[a]", "review[b]"][:max_calls], [])
    stopped = [forecast for forecast in preview.jobs if forecast.fate == "stop"]
    assert len(stopped) == 3 - max_calls
    assert f"--max-calls {max_calls}" in stopped[0].reason


def test_preview_counts_open_attempts_and_no_reuse_against_the_budget(tmp_path):
    old, new = make_runs(tmp_path, *"abcde")
    new.drive(max_calls=2, hold="review")
    hornwork.advance(new.run, max_open=1)
    assert hornwork.preview(new.run, reuse_from=[old.run]).will_cost == ["review[d]"]

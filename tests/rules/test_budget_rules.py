"""The rules of budgets.dl, over drive records that the tests write."""

import pytest

import hornwork
from tests.rules.admission_harness import A, B, C, D
from tests.support.plan_builders import (
    make_roster_plan,
)


def test_pending_calls_count_against_max_calls(start_admission):
    run = start_admission(make_roster_plan(*"abcd"), max_calls=3)
    run.complete(A)
    assert [run.is_permitted(B, review=count) for count in range(4)] == [True, True, False, False]
    assert (run.advance().handed_out, run.stops) == (f"{B} {C}", set())
    run.complete(B)
    run.complete(C)
    assert run.stops == {f"{D} budget"}
    run.record_observation("drive", "ended", True)
    assert "no drive is running" not in hornwork.explain(run.run).proof.text


def test_a_spent_budget_is_a_stop_only_for_the_next_call(start_admission):
    run = start_admission(make_roster_plan(*"abc"))
    run.complete(A, cost=1)
    run.open(C)
    run.configure(max_cost=1)
    assert (run.stops, run.advance().handed_out) == ({f"{C} budget"}, "")
    run.waive(B)
    run.complete(C, cost=1)
    assert run.stops == set()


def test_the_first_call_of_each_job_gives_its_estimate(start_admission):
    run = start_admission(max_cost=10)
    assert [run.is_permitted(A, review=count) for count in (0, 1)] == [True, False]
    run.complete(A, cost=2)
    assert [run.is_permitted(B, review=count) for count in (3, 4)] == [True, False]
    assert [run.is_permitted("other", other=count) for count in (0, 1)] == [True, False]


@pytest.mark.parametrize(("max_cost", "is_stopped"), [(3, True), (4, False), (5, False)])
def test_a_call_that_would_exceed_max_cost_is_a_stop(start_admission, max_cost, is_stopped):
    run = start_admission(make_roster_plan(*"abc"), max_cost=max_cost)
    run.complete(A, cost=2)
    assert run.stops == ({f"{B} budget"} if is_stopped else set())


def test_a_zero_budget_permits_no_call(start_admission):
    run = start_admission(make_roster_plan("a"), max_cost=0)
    assert (run.is_permitted(A), run.stops) == (False, {f"{A} budget"})


@pytest.mark.parametrize(
    ("budget", "is_stopped"), [({"max_cost": 5}, True), ({"max_calls": 5}, False)]
)
def test_an_answer_with_no_cost_makes_max_cost_unenforceable(start_admission, budget, is_stopped):
    run = start_admission(make_roster_plan(*"ab"), **budget)
    run.complete(A)
    assert (run.stops, run.is_permitted(B)) == (set(), True)
    run.record_observation("drive", "unpriced_job", A)
    assert run.stops == ({f"{B} budget"} if is_stopped else set())
    assert run.is_permitted(B) != is_stopped

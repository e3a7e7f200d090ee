"""Conditions that change no answer, and exist to save the evaluator work."""

from collections import defaultdict

import pytest

from hornwork.datalog import evaluator, memo_cache
from hornwork.datalog.shape_cache import ShapeCache
from tests.support.harness import RunHarness
from tests.support.plan_builders import (
    COVERAGE,
    make_check_job,
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_judgment_input,
    make_model_job,
    make_plan,
    make_roster_plan,
    make_self_accepting_job,
    make_verified_plan,
)


class TracingSource:
    """Records the predicates that one goal reads."""

    def __init__(self, source, predicate_names):
        self.source, self.predicate_names = source, predicate_names

    def __getitem__(self, name):
        self.predicate_names.add(name)
        return self.source[name]


@pytest.fixture
def trace_cold_call(monkeypatch):
    """Return a function that advances with no cache, and maps `[predicate][keys]` to its reads."""

    def trace_call(harness):
        goals, solve = defaultdict(lambda: defaultdict(set)), ShapeCache.solve

        def trace_goal(program, name, keys, source):
            return solve(program, name, keys, TracingSource(source, goals[name][keys]))

        (harness.run / memo_cache.CACHE_FILE).unlink()
        with monkeypatch.context() as patch:
            patch.setattr(ShapeCache, "solve", trace_goal)
            harness.advance()
        return goals

    return trace_call


def run_to_completion(tmp_path, jobs):
    harness = RunHarness(tmp_path, jobs, files={"style.md": ""})
    harness.advance()
    harness.submit_outputs(writer="A")
    if "verifier" in jobs["jobs"]:
        harness.submit_outputs(verifier="fine")
    assert harness.last.publishable
    return harness


@pytest.mark.parametrize("nesting", [evaluator._MAX_NESTING_DEPTH, 1], ids=["nested", "unwound"])
def test_a_long_history_of_acceptances_is_not_read(tmp_path, trace_cold_call, monkeypatch, nesting):
    monkeypatch.setattr(evaluator, "_MAX_NESTING_DEPTH", nesting)
    harness = run_to_completion(
        tmp_path,
        make_checked_plan(check=make_check_job("writer", style=make_file_input("style.md"))),
    )
    for text in "12345":
        harness.edit("style.md", text)
        harness.advance()
    assert list(trace_cold_call(harness)["holds"]) == [("check@6.1",)]


def test_a_plan_in_dependency_order_follows_no_cycle(tmp_path, trace_cold_call):
    harness = run_to_completion(
        tmp_path,
        make_verified_plan(
            closer=make_code_job("echo", it=make_judgment_input()),
            last=make_code_job("echo", it=COVERAGE),
        ),
    )
    goals = trace_cold_call(harness)
    assert set(goals["in_judgment_cycle"]) == {("closer",), ("last",)}
    assert "judgment_depends_transitively" not in set().union(*goals["in_judgment_cycle"].values())


def test_direct_inputs_are_compared_once(tmp_path, trace_cold_call):
    goals = trace_cold_call(run_to_completion(tmp_path, make_checked_plan()))
    assert "version" in goals["basis_changed"]["check@1",]
    assert "version" not in goals["derived_basis_changed"]["check@1",]


def test_a_single_code_job_is_not_asked_whether_it_is_exhausted_or_cancelled(
    tmp_path, trace_cold_call
):
    harness = RunHarness(tmp_path, make_plan(note=make_self_accepting_job("note")))
    harness.advance()
    read = trace_cold_call(harness)["halted"]["note",]
    assert not read & {"exhausted", "ready", "last_record"}


def test_a_member_that_is_no_roster_is_not_parsed_as_one(tmp_path, trace_cold_call):
    read = trace_cold_call(run_to_completion(tmp_path, make_checked_plan()))["publication_blocker"][
        "the run", "report"
    ]
    assert "member" in read
    assert "roster_open" not in read


def test_retries_are_not_counted_while_the_job_has_made_too_few_attempts(tmp_path, trace_cold_call):
    harness = RunHarness(
        tmp_path, make_checked_plan(writer=make_model_job("report") | {"retries": 2})
    )
    harness.advance()
    harness.fail("writer")
    assert "attempts_on_inputs" not in trace_cold_call(harness)


def test_failed_keys_are_counted_only_for_a_partial_role(tmp_path, trace_cold_call):
    harness = RunHarness(tmp_path, make_roster_plan("a"))
    harness.advance()
    assert trace_cold_call(harness)["too_many_failed"]["review",] == {"partial"}

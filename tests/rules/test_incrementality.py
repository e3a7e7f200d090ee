"""A call costs what changed. These count the evaluator's work, which no machine's speed affects."""

import subprocess
import sys
from collections import Counter
from functools import partial

import pytest

import hornwork
from benchmarks import code_plans, pipeline, review_plans
from hornwork.datalog.memo_table import MemoTable
from hornwork.datalog.shape_cache import ShapeCache
from tests.support.harness import RunHarness
from tests.support.plan_builders import (
    format_roster,
    make_code_job,
    make_file_input,
    make_output_input,
    make_plan,
    make_roster_plan,
    make_self_accepting_job,
)


@pytest.fixture
def measure_work(monkeypatch):
    """Return a function that counts the goals that a call solves, and their dependencies."""
    counts, solve, store_memo = Counter(), ShapeCache.solve, MemoTable.store_memo

    def count_goal(*arguments):
        counts["goals"] += 1
        return solve(*arguments)

    def count_dependencies(table, node, answer, dependencies):
        counts["dependencies"] += len(dependencies)
        store_memo(table, node, answer, dependencies)

    monkeypatch.setattr(ShapeCache, "solve", count_goal)
    monkeypatch.setattr(MemoTable, "store_memo", count_dependencies)

    def measure(call, *arguments):
        counts.clear()
        call(*arguments)
        return counts["goals"], counts["dependencies"]

    return measure


def start_run_in(directory):
    hornwork.start_run(directory / "run", directory / "plan.yaml")
    return directory / "run"


def start_shaped_run(directory, shape, size):
    code_plans.write_sources(directory, size)
    code_plans.write_plan(directory, shape, size)
    return start_run_in(directory)


def test_a_call_that_finds_nothing_changed_imports_neither_pydatalog_nor_yaml(tmp_path):
    hornwork.advance(run := start_shaped_run(tmp_path, "tree", 5))
    argv = [sys.executable, "-X", "importtime", "-m", "hornwork", "advance", run]
    imports = subprocess.run(argv, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "sqlite3" in imported
    assert not imported & {"pyDatalog", "yaml", "typer", "rich", "jsonschema"}


def test_a_leaf_edit_costs_the_same_at_any_size_and_after_any_history(tmp_path, measure_work):
    costs = []
    for size in (20, 200):
        hornwork.advance(run := start_shaped_run(tmp_path / str(size), "tree", size))
        assert measure_work(hornwork.advance, run) == (0, 0)
        for edit in range(3):
            code_plans.get_source_path(run.parent, size - 2).write_text(str(edit))
            costs.append(measure_work(hornwork.advance, run))
    assert len(set(costs)) == 1
    assert 0 < costs[0][0] < 20


@pytest.mark.parametrize("write", [review_plans.write_reviewed, review_plans.write_keyed])
def test_one_result_costs_the_same_at_any_size(tmp_path, measure_work, write):
    costs = []
    for size in (20, 200):
        write(tmp_path / str(size), size)
        handouts = hornwork.advance(run := start_run_in(tmp_path / str(size))).handouts
        costs.append(
            measure_work(hornwork.advance, run, review_plans.answer_handouts(handouts[2:3]))
        )
    assert costs[0] == costs[1] > (0, 0)


@pytest.mark.parametrize("shape", code_plans.SHAPES)
def test_ten_times_the_jobs_cost_at_most_twelve_times_the_work(tmp_path, measure_work, shape):
    small, large = (
        measure_work(hornwork.advance, start_shaped_run(tmp_path / str(n), shape, n))
        for n in (30, 300)
    )
    assert sum(large) <= 12 * sum(small)


def test_a_job_declared_before_its_many_inputs_does_not_read_them_all_at_each_arrival(
    tmp_path, measure_work
):
    costs = []
    for size in (30, 300):
        parts = {
            f"j{n}": make_code_job("join", it=make_file_input("instruction.md"))
            for n in range(size)
        }
        whole = make_self_accepting_job(
            "whole", **{name: make_output_input(name) for name in parts}
        )
        costs.append(
            sum(
                measure_work(
                    RunHarness(tmp_path / str(size), make_plan(whole=whole, **parts)).advance
                )
            )
        )
    assert costs[1] <= 12 * costs[0]


def test_an_edit_to_one_item_solves_the_same_goals_at_any_roster_size(tmp_path, measure_work):
    goal_counts = []
    for size in (4, 40):
        keys = [f"k{number}" for number in range(size)]
        harness = RunHarness(tmp_path / str(size), make_roster_plan(*keys))
        harness.advance()
        harness.submit_outputs({f"review[{key}]": key for key in keys})
        harness.edit("roster.yaml", format_roster({"key": keys[0], "title": "New"}, *keys[1:]))
        goal_counts.append(measure_work(harness.advance)[0])
        assert [handout.job for handout in harness.last.handouts] == ["review[k0]"]
    assert goal_counts[0] == goal_counts[1]


async def answer_pipeline_handout(handout):
    if handout.job.startswith("verdict"):
        return "decision: accept"
    return f"Done: {handout.read('item')}"


def write_pipeline(directory, size):
    """Return the items of a new project, and a function that drives it one call at a time."""
    items = pipeline.write_project(directory, size)
    run, plan = directory / "run", directory / "plan.yaml"
    return items, partial(hornwork.drive, run, plan, worker=answer_pipeline_handout)


def test_an_edit_to_the_pipeline_solves_the_same_goals_at_any_size(tmp_path, measure_work):
    edit_goal_counts = []
    for size in (30, 90):
        items, drive = write_pipeline(directory := tmp_path / str(size), size)
        drive()
        assert measure_work(drive)[0] == 0
        pipeline.write_items(directory, items | {f"i{size - 1:05}": "edited"})
        edit_goal_counts.append(measure_work(drive)[0])
    assert edit_goal_counts[0] == edit_goal_counts[1]


def test_an_item_of_the_benchmark_pipeline_needs_a_bounded_number_of_goals_and_reads(
    tmp_path, monkeypatch
):
    """The bounds are tight, since this is the test of the conditions that only save work."""
    counts, solve = Counter(), ShapeCache.solve

    class CountingReaders:
        def __init__(self, readers):
            self.readers = readers

        def __getitem__(self, name):
            counts["reads"] += 1
            return self.readers[name]

    def count_goal(cache, name, keys, readers):
        # The variants are compiled by the time that this key is reached.
        if "i00035" not in "".join(keys):
            return solve(cache, name, keys, readers)
        counts["goals"] += 1
        return solve(cache, name, keys, CountingReaders(readers))

    monkeypatch.setattr(ShapeCache, "solve", count_goal)
    write_pipeline(tmp_path / "project", 40)[1]()
    assert 0 < counts["goals"] <= 97
    assert counts["reads"] <= 357

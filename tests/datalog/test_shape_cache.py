"""Every answer from the shape cache equals pyDatalog's, and an edited rule drops the cache."""

import math
from collections import Counter

import pytest

import hornwork
from benchmarks import code_plans, pipeline
from hornwork.datalog import shape_cache
from hornwork.datalog.shape_cache import ShapeCache
from hornwork.datalog.shape_compiler import evaluate_statically
from hornwork.datalog.solver import Solver
from hornwork.facts import rule_files
from hornwork.session import open_session
from tests.conformance.machine import ConformanceMachine, run_histories
from tests.datalog.graph_facts import GraphFacts


class UncheckedMachine(ConformanceMachine):
    """Plays a generated history without comparing it with the model."""

    def apply_action(self, action):
        return self.history.apply_action(action)


def count_calls(monkeypatch, owner, name, counts):
    original = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a: counts.update([owner]) or original(*a))


def compare_every_answer(monkeypatch, min_lookups):
    """Compile after `min_lookups` lookups, and check each answer against pyDatalog's."""
    monkeypatch.setattr(shape_cache, "_last_tries", (None, {}))
    monkeypatch.setattr(shape_cache, "_MIN_LOOKUPS_TO_COMPILE", min_lookups)
    monkeypatch.setattr(shape_cache, "_MIN_LOOKUPS_TO_SPECIALIZE", min_lookups)
    monkeypatch.setattr(shape_cache, "_LOOKUPS_PER_COMPILED_NODE", 0.05)
    solve = ShapeCache.solve

    def solve_and_compare(cache, name, keys, readers):
        answer = solve(cache, name, keys, readers)
        assert answer == cache.derive(name, keys, readers), (name, keys)
        return answer

    monkeypatch.setattr(ShapeCache, "solve", solve_and_compare)


def test_a_variant_gives_pydatalogs_answers_for_other_keys(tmp_path, monkeypatch):
    compare_every_answer(monkeypatch, 1)
    count_calls(monkeypatch, ShapeCache, "solve", counts := Counter())
    count_calls(monkeypatch, ShapeCache, "_solve_generally", general_counts := Counter())
    pipeline.write_project(project := tmp_path / "project", 0)
    # Some of these keys are also constants of the rules, or names in the plan.
    keys = ["a", "b", "absent", "draft", "file", "open", "summary", "0", "x.1"]
    pipeline.write_items(project, {key: "hard" if len(key) % 2 else "easy" for key in keys})
    type_text = (project / "type.yaml").read_text()
    (project / "type.yaml").write_text(type_text.replace("relations:", "sample: 50%, relations:"))

    def answer_handout(handout):
        if handout.job.startswith("verdict"):
            return "decision: accept"
        return "TODO" if b"hard" in handout.read("item") and not handout.read("refusal") else "Done"

    result = hornwork.drive(project / "run", project / "plan.yaml", worker=answer_handout, jobs=2)
    assert result.publishable
    assert 0 < len(list((result.artifact / "verdicts").iterdir())) < len(keys)
    assert general_counts[ShapeCache] < counts[ShapeCache] / 2


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("a[{}]", "a[{}]", ((),)),
        ("a[{}]", "b[{}]", ()),
        ("a[{}]", "absent", ()),
        ("a[{}]", "a[k]", None),
        ("{}", "absent", None),
        ("{}b", "a{}", None),
    ],
)
def test_a_comparison_that_depends_on_the_key_is_left_to_run_time(left, right, expected):
    operands = tuple(text.format(shape_cache.GENERIC_KEY) for text in (left, right))
    root = ("==", (0, 1), {0: (0, (None, (), None)), 1: (0, (None, ((),), None))})
    assert evaluate_statically(root, operands, None) == expected


@pytest.mark.parametrize("is_compiled", [False, True])
def test_every_cached_answer_equals_pydatalogs_on_generated_histories(monkeypatch, is_compiled):
    compare_every_answer(monkeypatch, 3 if is_compiled else math.inf)
    counts = Counter()
    count_calls(monkeypatch, ShapeCache, "solve", counts)
    count_calls(monkeypatch, ShapeCache, "_trace_and_insert", miss_counts := Counter())
    run_histories(UncheckedMachine, histories=3, seed=300 + 3 * is_compiled, shrink=False)
    assert counts[ShapeCache] > 1000 + miss_counts[ShapeCache]


def test_goals_that_differ_only_in_their_values_share_a_derivation(tmp_path, monkeypatch):
    monkeypatch.setattr(shape_cache, "_last_tries", (None, {}))
    graph = GraphFacts(tmp_path, {}, {f"n{weight}": weight for weight in range(100)})
    count_calls(monkeypatch, Solver, "solve", counts := Counter())
    assert len(graph.evaluator.scan_rows("heavy")) == 95
    # `node` and `weights` once each; `heavy` below and from 5; and the 100 rows of `listed` are
    # too many to trace, so `node` and `weights` are started twice.
    assert counts[Solver] == 6


def test_a_new_process_reads_the_shapes_from_the_cache(tmp_path, monkeypatch):
    graph = GraphFacts(tmp_path, {"a": ["b"]}, {"a": 0, "b": 6, "c": 7})
    graph.evaluator.scan_rows("reaches_heavy")
    graph.evaluator.scan_rows("heavy")
    graph.save_and_reopen()
    monkeypatch.setattr(shape_cache, "_last_tries", (None, {}))
    monkeypatch.setattr(Solver, "solve", None)
    graph.set_edges("a", ["c"])
    assert graph.evaluator.query_value("reaches_heavy", "a") == "c"


def test_an_edited_rule_file_drops_the_saved_shapes(tmp_path, monkeypatch):
    code_plans.write_sources(tmp_path, 3)
    code_plans.write_plan(tmp_path, "chain", 3)
    hornwork.start_run(run := tmp_path / "run", tmp_path / "plan.yaml")
    assert hornwork.advance(run).ran == ["j0", "j1", "j2"]
    added_rule = '# [always_ready] {Job} is always ready.\nready(Job) <= fills(Job, "last")\n'
    texts = (*rule_files.read_rule_files(), ("added.dl", f"## Added\n{added_rule}"))
    monkeypatch.setattr(rule_files, "read_rule_files", lambda: texts)
    assert [row.values for row in hornwork.query(run, "ready(J)").answers] == [{"J": "j2"}]


@pytest.mark.parametrize("key", ["k", "x{key}", "a.b@1", "draft"])
def test_every_fixed_fact_only_copies_a_key(tmp_path, key):
    def substitute_key(row):
        return tuple(str(cell).replace(shape_cache.GENERIC_KEY, key) for cell in row)

    pipeline.write_project(project := tmp_path / "project", 1)
    hornwork.start_run(project / "run", project / "plan.yaml")
    templates = ("draft", "check-draft", "verdict", "apply-verdict")
    names = [f"{t}[{shape_cache.GENERIC_KEY}]{s}" for t in templates for s in ("", ":item")]
    row_count = 0
    with open_session(project / "run") as session:
        for predicate in session.rules.rule_set.predicates.values():
            for name in names if (predicate.kind, predicate.key_count) == ("fixed", 1) else ():
                read_rows = session.rules.facts.get_reader(predicate.name)
                rows = [*map(substitute_key, read_rows(*substitute_key([name])))]
                assert rows == [*map(substitute_key, read_rows(name))], (predicate.name, name)
                row_count += len(rows)
    assert row_count > 100

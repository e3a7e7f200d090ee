"""Incremental answers equal those computed from scratch, and cost only what changed."""

from random import Random

import pytest

from hornwork.datalog import evaluator, memo_table
from hornwork.datalog.memo_cache import CACHE_FILE
from hornwork.datalog.shape_cache import ShapeCache
from hornwork.errors import RuleError
from tests.datalog.graph_facts import GraphFacts


def find_heavy_targets(graph, node):
    return {
        heavy
        for target in graph.edges.get(node, ())
        for heavy in (
            [target] if graph.weights.get(target, 0) >= 5 else find_heavy_targets(graph, target)
        )
    }


@pytest.mark.parametrize("seed", range(6))
def test_answers_follow_random_edits_saves_and_reloads(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(evaluator, "_MAX_NESTING_DEPTH", 2 + seed % 2 * 18)
    monkeypatch.setattr(evaluator, "_MAX_LOADED_MEMOS", 10 if seed % 3 else 1000)
    monkeypatch.setattr(memo_table, "_PAGE_SIZE", 4)
    monkeypatch.setattr(memo_table, "_MAX_TUPLE_DEPENDENTS", 2)
    random, names = Random(seed), [f"n{index:02}" for index in range(12)]
    graph = GraphFacts(tmp_path, {}, {names[0]: 0})
    for _ in range(250):
        index, action = random.randrange(len(names) - 2), random.randrange(7)
        node = names[index]
        expected = [(n, t) for n in sorted(graph.weights) for t in find_heavy_targets(graph, n)]
        if action == 0:
            graph.set_edges(node, random.sample(names[index + 1 :], random.randrange(3)))
        elif action == 1:
            graph.set_weight(node, random.randrange(9))
        elif action == 2:
            graph.save_and_reopen()
        elif action == 3:
            graph.evaluator.memo_table.save({})
        elif action == 4:
            rows = graph.evaluator.query_rows("reaches_heavy", node)
            assert {target for (target,) in rows} == find_heavy_targets(graph, node)
        elif action == 5:
            first_key = graph.evaluator.find_first_key("reaches_heavy")
            assert first_key == (expected[0][0] if expected else None)
        else:
            assert list(graph.evaluator.scan_rows("reaches_heavy")) == sorted(expected)


def test_a_change_to_one_row_of_an_index_reaches_no_other_key(tmp_path, monkeypatch):
    graph = GraphFacts(tmp_path, {}, {f"n{index}": 0 for index in range(200)})
    assert graph.evaluator.scan_rows("heavy") == ()
    graph.save_and_reopen()
    goals, solve = [], ShapeCache.solve
    monkeypatch.setattr(ShapeCache, "solve", lambda *a: goals.append(a[1:3]) or solve(*a))
    graph.set_weight("n7", 9)
    assert graph.evaluator.scan_rows("heavy") == (("n7",),)
    assert goals == [("weights", ()), ("heavy", ("n7",))]


def test_recursion_deeper_than_the_python_stack_is_evaluated(tmp_path):
    edges = {str(index): [str(index + 1)] for index in range(1500)}
    graph = GraphFacts(tmp_path, edges, {"1500": 5})
    assert graph.evaluator.query_value("reaches_heavy", "0") == "1500"
    graph.set_edges("1499", [])
    assert graph.evaluator.query_value("reaches_heavy", "0") is None


@pytest.mark.parametrize("length", [2, 50])
def test_a_cycle_of_goals_is_reported_and_leaves_the_evaluator_usable(tmp_path, length):
    edges = {str(index): [str((index + 1) % length)] for index in range(length)}
    graph = GraphFacts(tmp_path, edges, {"end": 5})
    with pytest.raises(RuleError, match=r"^Cyclic .*: reaches_heavy 0 -> reaches_heavy 1"):
        graph.evaluator.query_rows("reaches_heavy", "0")
    graph.set_edges("1", ["end"])
    assert graph.evaluator.query_value("reaches_heavy", "0") == "end"


def test_a_flipped_bit_in_the_cache_never_changes_an_answer(tmp_path):
    graph = GraphFacts(tmp_path, {"a": ["b"]}, {"a": 0, "b": 5})
    graph.evaluator.scan_rows("reaches_heavy")
    graph.save_and_reopen()
    content = (tmp_path / CACHE_FILE).read_bytes()
    for offset in [offset for offset, byte in enumerate(content) if byte][::9]:
        corrupted = bytearray(content)
        corrupted[offset] ^= 1 << offset % 8
        (tmp_path / CACHE_FILE).write_bytes(corrupted)
        graph.weights["b"] = 5
        graph.open_evaluator()
        assert graph.evaluator.scan_rows("reaches_heavy") == (("a", "b"),)
        graph.set_weight("b", 0)
        assert graph.evaluator.scan_rows("reaches_heavy") == ()
        graph.evaluator.memo_table.save({})

import json
import re
import shutil
import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import hornwork
from hornwork.model.plan import CodeJob, Input
from hornwork.views.graph import GraphNode, GraphOptions, JobGraph, build_graph
from hornwork.views.graph_formats import dot, mermaid
from hornwork.views.html.graph_layout import lay_out_graph
from tests.support.harness import RunHarness, write_library
from tests.support.plan_builders import (
    COVERAGE,
    make_code_job,
    make_fold_input,
    make_model_job,
    make_order_only,
    make_plan,
    make_role_input,
    make_roster_plan,
)
from tests.support.processes import run_command, run_json_command
from tests.views import sample_runs


def list_edges(graph):
    return {f"{e.source} {'~' if e.order_only else '>'} {e.reader}" for e in graph.edges}


def build_graph_from_reads(reads, count):
    """Jobs named by number. `reads` says of each (source, reader) whether it is order-only."""
    inputs = [{} for _ in range(count)]
    for (source, reader), is_order_only in reads.items():
        inputs[reader][f"i{source}"] = Input("attempt", str(source), order_only=is_order_only)
    return [CodeJob(name=str(n), position=n, inputs=inputs[n], handler="") for n in range(count)]


def compute_reachability(pairs):
    reachable = set(pairs)
    while new_pairs := {(a, d) for a, b in reachable for c, d in reachable if b == c} - reachable:
        reachable |= new_pairs
    return reachable


any_reads = st.dictionaries(st.tuples(st.integers(0, 8), st.integers(0, 8)), st.booleans())


def test_a_run_as_mermaid(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_roster_plan(
            "a", "b", summary=make_model_job("summary", all=make_fold_input("review"))
        ),
    )
    harness.advance()
    harness.submit_outputs({"review[a]": "A"})
    harness.fail("review[b]")
    assert run_command("graph", harness.run).stdout.splitlines()[3:10] == [
        '    n0["list<br>up to date"]:::current',
        '    n1(["review[...]<br>1 ready, 1 up to date#59; 1 failed"]):::failed',
        '    n2["check[...]<br>1 missing an input, 1 up to date"]:::blocked',
        '    n3(["summary<br>missing an input"]):::blocked',
        "    n0 --> n1",
        "    n1 --> n2",
        "    n1 --> n3",
    ]
    by_key = hornwork.graph(harness.run, all_jobs=True)
    assert {node.name: [*node.states] for node in by_key.nodes} == {
        job: [state] for job, state in harness.states.items()
    }
    assert list_edges(hornwork.graph(harness.run, around="review[b]")) == {
        "list > review[b]",
        "review[b] > check[b]",
        "review[b] > summary",
    }


def test_a_plan_needs_no_run_and_no_parameters(tmp_path):
    printed = run_json_command("graph", "survey", "--format", "dot", cwd=tmp_path)
    assert 'label="review[...]\\nfor each key"' in printed["text"]
    assert {"source": "review[...]", "reader": "summary", "order_only": False} in printed["edges"]
    assert all(node["states"] == {} for node in printed["nodes"])


def test_an_order_only_path_hides_no_triggering_edge(tmp_path):
    jobs = make_plan(
        a=make_model_job("a"),
        b=make_model_job("b", a=make_order_only(make_role_input("a"))),
        c=make_model_job("c", a=make_role_input("a"), b=make_role_input("b")),
        end=make_code_job("gather", members=COVERAGE),
    )
    path = write_library(tmp_path, **jobs)
    assert list_edges(hornwork.graph(path)) == {"a ~ b", "a > c", "b > c", "c > end"}
    assert list_edges(hornwork.graph(path, all_edges=True)) >= {"a > end", "b > end"}
    assert "n0 -.-> n1" in mermaid(hornwork.graph(path))


@given(any_reads)
@settings(deadline=None)
def test_leaving_edges_out_loses_no_path_and_invents_none(reads):
    edges = build_graph("plan", build_graph_from_reads(reads, 9), {}, set(), GraphOptions()).edges
    for included in ({False}, {False, True}):
        declared = [
            (str(a), str(b))
            for (a, b), is_order_only in reads.items()
            if is_order_only in included and a != b
        ]
        assert compute_reachability(
            (e.source, e.reader) for e in edges if e.order_only in included
        ) == compute_reachability(declared)


@given(any_reads)
@example(dict.fromkeys([(0, 5), (1, 2), (1, 4), (2, 3), (3, 1), (4, 2)], False))
@settings(deadline=None)
def test_any_graph_is_drawn_with_its_boxes_apart_and_in_view(reads):
    graph = build_graph("plan", build_graph_from_reads(reads, 9), {}, set(), GraphOptions())
    layout = lay_out_graph(graph)
    positions = [box.position for box in layout.boxes]
    for index, position in enumerate(positions):
        assert position.width / 2 < position.x < layout.width - position.width / 2
        assert 0 < position.y < layout.height
        for other in positions[:index]:
            is_beside = abs(position.x - other.x) > (position.width + other.width) / 2
            assert is_beside or abs(position.y - other.y) > layout.box_height
    for edge in layout.paths:
        numbers = [float(item) for item in re.findall(r"-?\d+", edge.path)]
        for end, x, y in ((edge.source, *numbers[:2]), (edge.reader, numbers[-3], numbers[-1])):
            assert abs(x - positions[end].x) < positions[end].width / 2
            assert abs(y - positions[end].y) == pytest.approx(layout.box_height / 2, abs=1)


def test_a_wide_plan_is_grouped_by_depth(tmp_path):
    path = write_library(tmp_path, **sample_runs.make_wide_plan(100))
    assert list_edges(hornwork.graph(path)) == {"write-0 and 99 more > check-0 and 99 more"}
    assert len(hornwork.graph(path, all_jobs=True).edges) == 100
    assert list_edges(hornwork.graph(path, around="write-7")) == {"write-7 > check-7"}


def test_a_long_chain_keeps_every_job_in_few_boxes():
    jobs = build_graph_from_reads({(n, n + 1): False for n in range(2999)}, 3000)
    graph = build_graph("plan", jobs, {}, set(), GraphOptions())
    assert (len(graph.nodes), len(graph.edges)) == (24, 23)
    assert [job for node in graph.nodes for job in node.jobs] == [job.name for job in jobs]


SPECIAL_NAME = f'{sample_runs.SPECIAL_KEY} "]; x --> y \\N\\ <b>1. www.example.org fa:fa-car'
SPECIAL_GRAPH = JobGraph(
    SPECIAL_NAME, [GraphNode(SPECIAL_NAME, "code", "job", [SPECIAL_NAME], {"open": 1}, 0)], [], 0
)


def test_a_mermaid_label_has_no_markup_and_decodes_to_the_name():
    (label,) = re.findall(r'n0\["(.*)<br>with a worker"\]', mermaid(SPECIAL_GRAPH))
    assert re.sub(r"#(\d+);", lambda match: chr(int(match[1])), label) == SPECIAL_NAME
    assert not set(re.sub(r"#\d+;", "", label)) & set('"<>&#`$_*():.\\')


@pytest.mark.skipif(not shutil.which("dot"), reason="there is no Graphviz on PATH")
def test_graphviz_draws_the_name_as_it_is():
    process = subprocess.run(
        ["dot", "-Tjson"], input=dot(SPECIAL_GRAPH), capture_output=True, text=True, check=True
    )
    (node,) = json.loads(process.stdout)["objects"]
    assert [item["text"] for item in node["_ldraw_"] if "text" in item] == [
        SPECIAL_NAME,
        "with a worker",
    ]


def test_bad_targets(corrected_run, tmp_path):
    assert "no run and no plan" in run_json_command("graph", tmp_path, exits=2)["error"]
    assert (
        "are fixed"
        in run_json_command("graph", corrected_run.run, "--param", "a=b", exits=2)["error"]
    )
    with pytest.raises(hornwork.InputError, match="Did you mean writer"):
        hornwork.graph(corrected_run.run, around="writr")

"""A job graph as Mermaid or DOT. Keys come from workers, so every label is escaped."""

import re
from collections.abc import Iterator

from hornwork.text import escape_control_characters
from hornwork.views.graph import GraphNode, JobGraph

# The fill and the outline for each tone.
COLOURS = {
    "failed": ("#fde3e1", "#c0362c"),
    "exhausted": ("#fde3e1", "#c0362c"),
    "halted": ("#fde3e1", "#c0362c"),
    "cancelled": ("#fde3e1", "#c0362c"),
    "open": ("#dcecfd", "#1c66c2"),
    "runnable": ("#fdf0c8", "#a06b00"),
    "waiting": ("#fdf7e3", "#a06b00"),
    "blocked": ("#f1f2f4", "#69727d"),
    "skipped": ("#ffffff", "#a4abb4"),
    "current": ("#def5e4", "#23803f"),
    "planned": ("#f1f2f4", "#69727d"),
}
_TEXT_COLOUR = "#1c2026"


def mermaid(graph: JobGraph) -> str:
    """Return `graph` as a Mermaid flowchart."""
    return "\n".join(_iter_mermaid_lines(graph))


def dot(graph: JobGraph) -> str:
    """Return `graph` in Graphviz's DOT language."""
    return "\n".join(_iter_dot_lines(graph))


def _iter_mermaid_lines(graph: JobGraph) -> Iterator[str]:
    ids = _assign_node_ids(graph)
    yield "flowchart TD"
    yield from (f"    %% {line}" for line in _iter_legend_lines(graph))
    for node in graph.nodes:
        label = "<br>".join(map(_escape_mermaid, _get_label_lines(node)))
        shape = f'(["{label}"])' if node.kind == "model" else f'["{label}"]'
        yield f"    {ids[node.name]}{shape}:::{node.tone}"
    for edge in graph.edges:
        yield f"    {ids[edge.source]} {'-.->' if edge.order_only else '-->'} {ids[edge.reader]}"
    for tone in dict.fromkeys(node.tone for node in graph.nodes):
        fill, outline = COLOURS[tone]
        yield f"    classDef {tone} fill:{fill},stroke:{outline},color:{_TEXT_COLOUR}"


def _iter_dot_lines(graph: JobGraph) -> Iterator[str]:
    ids = _assign_node_ids(graph)
    yield f'digraph "{_escape_dot(graph.plan)}" {{'
    yield from (f"    // {line}" for line in _iter_legend_lines(graph))
    yield '    node [shape=box, fontname="Helvetica"];'
    for node in graph.nodes:
        label = "\\n".join(map(_escape_dot, _get_label_lines(node)))
        style = "filled,rounded" if node.kind == "model" else "filled"
        fill, outline = COLOURS[node.tone]
        attributes = f'style="{style}", fillcolor="{fill}", color="{outline}"'
        yield f'    {ids[node.name]} [label="{label}", {attributes}];'
    for edge in graph.edges:
        yield f"    {ids[edge.source]} -> {ids[edge.reader]}{' [style=dashed]' * edge.order_only};"
    yield "}"


def _assign_node_ids(graph: JobGraph) -> dict[str, str]:
    return {node.name: f"n{index}" for index, node in enumerate(graph.nodes)}


def _get_label_lines(node: GraphNode) -> tuple[str, str]:
    return escape_control_characters(node.name), node.caption


def _iter_legend_lines(graph: JobGraph) -> Iterator[str]:
    yield "Model jobs are rounded. A dashed edge is order-only."
    if graph.implied:
        yield f"Edges that a longer path implies are left out: {graph.implied:,}."


def _escape_mermaid(text: str) -> str:
    """Escape all but plain characters: Mermaid reads HTML, Markdown and formulas in labels."""
    return re.sub(r"[^\w ,\[\].-]|_|^-|(?<=\w)\.", lambda match: f"#{ord(match[0])};", text)


def _escape_dot(text: str) -> str:
    return (
        escape_control_characters(text)
        .replace("\\", "\\\\")
        .replace('"', '\\"')
        .replace("&", "&amp;")
    )

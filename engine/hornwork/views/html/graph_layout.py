"""Layered layout of a job graph for SVG: assign layers, order each layer, then compact it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from statistics import fmean

from hornwork.views.graph import GraphEdge, GraphNode, JobGraph

_BOX_HEIGHT, _LAYER_HEIGHT, _GAP, _MARGIN = 42, 78, 16, 10
_ORDERING_SWEEPS, _COMPACTION_SWEEPS = 8, 60
# Labels are monospaced, so their width is exact. The caption width is an upper bound.
_CHARACTER_WIDTH, _CAPTION_CHARACTER_WIDTH, _MAX_LABEL_LENGTH, _PADDING = 7.3, 6.2, 30, 24
# Connected components are packed side by side, up to this width.
_MAX_PACKED_WIDTH = 1120


@dataclass(eq=False)
class Position:
    """The centre of a box or, if `width` is 0, a waypoint of an edge that spans several layers."""

    width: float = 0
    x: float = 0
    y: float = 0
    neighbours: list["Position"] = field(default_factory=list)


@dataclass(frozen=True)
class NodeBox:
    """A node with the text that fits in its box."""

    node: GraphNode
    label: str
    caption: str
    position: Position


@dataclass(frozen=True)
class EdgePath:
    """An edge as SVG path data. `source` and `reader` are indexes into the boxes."""

    edge: GraphEdge
    source: int
    reader: int
    path: str


@dataclass(frozen=True)
class GraphLayout:
    """The boxes and edge paths of a graph, with the size of the drawing in pixels."""

    boxes: list[NodeBox]
    paths: list[EdgePath]
    width: float
    height: float
    box_height: float = _BOX_HEIGHT


def truncate_middle(text: str) -> str:
    """Shorten `text` to a label by removing its middle: names often differ only at their ends."""
    half = _MAX_LABEL_LENGTH // 2
    return text if len(text) <= _MAX_LABEL_LENGTH else f"{text[: half - 1]}…{text[-half:]}"


def lay_out_graph(graph: JobGraph) -> GraphLayout:
    """Position the nodes of `graph` without overlap, sources above their readers."""
    boxes = [_make_box(node) for node in graph.nodes]
    indexes = {node.name: index for index, node in enumerate(graph.nodes)}
    edges = [(indexes[edge.source], indexes[edge.reader]) for edge in graph.edges]
    # A back edge is reversed, so that the layered graph is acyclic.
    ranks = {indexes[name]: rank for rank, name in enumerate(graph.sort_topologically())}
    forward_edges = [(a, b) if ranks[a] < ranks[b] else (b, a) for a, b in edges]
    positions = [box.position for box in boxes]
    sorted_edges = sorted(set(forward_edges), key=lambda edge: (ranks[edge[0]], ranks[edge[1]]))
    _assign_layers(positions, sorted_edges)
    routes = {(a, b): _route_edge(positions[a], positions[b]) for a, b in sorted_edges}
    components = list(_find_components(positions))
    for component in components:
        if len(component) > 1:
            _compact_layers(_order_layers(component))
    width, height = _pack_components(components)
    paths = [
        EdgePath(edge, *ends, _format_svg_path(routes[forward], is_back_edge=ends != forward))
        for edge, ends, forward in zip(graph.edges, edges, forward_edges, strict=True)
    ]
    return GraphLayout(boxes, paths, width, height)


def _make_box(node: GraphNode) -> NodeBox:
    label = truncate_middle(node.name)
    caption = node.caption if len(node.caption) <= _MAX_LABEL_LENGTH + 6 else node.short_caption
    text_width = max(_CHARACTER_WIDTH * len(label), _CAPTION_CHARACTER_WIDTH * len(caption), 80)
    return NodeBox(node, label, caption, Position(text_width + _PADDING))


def _assign_layers(positions: list[Position], edges: list[tuple[int, int]]) -> None:
    """Longest-path layering. `edges` must be in topological order of their sources."""
    for source, reader in edges:
        positions[reader].y = max(positions[reader].y, positions[source].y + _LAYER_HEIGHT)


def _route_edge(source: Position, reader: Position) -> list[Position]:
    """Link `source` to `reader` through one waypoint in each layer between them."""
    layers = range(int(source.y) + _LAYER_HEIGHT, int(reader.y), _LAYER_HEIGHT)
    route = [source, *(Position(y=y) for y in layers), reader]
    for upper, lower in pairwise(route):
        upper.neighbours.append(lower)
        lower.neighbours.append(upper)
    return route


def _find_components(positions: list[Position]) -> Iterator[list[Position]]:
    """Yield the connected components, each in breadth-first order."""
    visited: set[Position] = set()
    for start in positions:
        if start not in visited:
            component = [start]
            visited.add(start)
            for position in component:
                component += [other for other in position.neighbours if other not in visited]
                visited.update(position.neighbours)
            yield component


def _order_layers(component: list[Position]) -> list[list[Position]]:
    """Group by layer, and reduce crossings with alternating barycenter sweeps."""
    layers_by_y: dict[float, list[Position]] = {}
    for position in sorted(component, key=lambda position: position.y):
        layers_by_y.setdefault(position.y, []).append(position)
    layers = list(layers_by_y.values())
    for _ in range(_ORDERING_SWEEPS + 1):
        for fixed_layer, layer in pairwise(layers):
            offsets = {other: index / len(fixed_layer) for index, other in enumerate(fixed_layer)}
            for index, position in enumerate(layer):
                linked = [offsets[other] for other in position.neighbours if other in offsets]
                position.x = fmean(linked) if linked else index / len(layer)
            layer.sort(key=lambda position: position.x)
        layers.reverse()
    return layers[::-1]


def _compact_layers(layers: list[list[Position]]) -> None:
    """Move each position toward its neighbours, keeping the order and the gaps of its layer."""
    for _ in range(_COMPACTION_SWEEPS):
        for layer in layers:
            distances = ((a.width + b.width) / 2 + _GAP for a, b in pairwise(layer))
            offsets = list(accumulate(distances, initial=0.0))
            # Pool adjacent violators: positions that would overlap move as one block.
            blocks: list[tuple[float, float, int]] = []
            for position, offset in zip(layer, offsets, strict=True):
                weights = [_get_edge_weight(position, other) for other in position.neighbours]
                start = fmean([other.x for other in position.neighbours], weights) - offset
                weight, size = sum(weights), 1
                while blocks and blocks[-1][0] > start:
                    left_start, left_weight, left_size = blocks.pop()
                    start = fmean((start, left_start), (weight, left_weight))
                    weight, size = weight + left_weight, size + left_size
                blocks.append((start, weight, size))
            starts = (start for start, _, size in blocks for _ in range(size))
            for position, start, offset in zip(layer, starts, offsets, strict=True):
                position.x = start + offset


def _get_edge_weight(first: Position, second: Position) -> float:
    """Long edges weigh most, so that they stay straight, and edges to a leaf weigh least."""
    if min(len(first.neighbours), len(second.neighbours)) == 1:
        return 0.02
    return 1 if first.width or second.width else 8


def _pack_components(components: list[list[Position]]) -> tuple[float, float]:
    """Translate the components into rows, and return the total width and height."""
    left = top = right = bottom = 0.0
    for component in components:
        xs = [position.x + side * position.width / 2 for position in component for side in (-1, 1)]
        ys = [position.y for position in component]
        width, height = max(xs) - min(xs), max(ys) - min(ys) + _BOX_HEIGHT
        if left and left + width > _MAX_PACKED_WIDTH:
            left, top = 0, bottom + _GAP
        dx, dy = _MARGIN + left - min(xs), _MARGIN + _BOX_HEIGHT / 2 + top - min(ys)
        for position in component:
            position.x, position.y = position.x + dx, position.y + dy
        right, bottom = max(right, left + width), max(bottom, top + height)
        left += width + _GAP
    return right + 2 * _MARGIN, bottom + 2 * _MARGIN


def _format_svg_path(route: list[Position], is_back_edge: bool) -> str:
    """Return path data that is vertical within each layer and curved between layers."""
    half, shift = _BOX_HEIGHT / 2, 0
    if is_back_edge:
        # Shifted sideways, so that it does not coincide with a forward edge.
        route, half, shift = route[::-1], -half, 8
    xs = [_compute_anchor_x(route[0], route[1]), *(position.x for position in route[1:-1])]
    xs.append(_compute_anchor_x(route[-1], route[-2]))
    points = [(x + shift, position.y) for x, position in zip(xs, route, strict=True)]
    path = f"M{points[0][0]:.0f} {points[0][1] + half:.0f}"
    for (x, y), (next_x, next_y) in pairwise(points):
        middle = (y + next_y) / 2 - half / 7
        path += f"V{y + half:.0f}C{x:.0f} {middle:.0f} {next_x:.0f} {middle:.0f} "
        path += f"{next_x:.0f} {next_y - half * 1.3:.0f}V{next_y - half:.0f}"
    return path


def _compute_anchor_x(box: Position, other: Position) -> float:
    """Return where an edge meets `box`: offset toward `other`, so that arrowheads are apart."""
    distance = other.x - box.x
    return box.x + (box.width / 2 - 18) * distance / (abs(distance) + box.width)

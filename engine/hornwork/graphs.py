"""Searches in directed graphs: cycles, chains and strongly connected components."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping


def find_cycle(start: str, list_successors: Callable[[str], Iterable[str]]) -> list[str]:
    """Return a shortest cycle through `start`, which is its first and last node, or `[]`."""
    parents: dict[str, str] = {}
    queue = deque([start])
    while queue and start not in parents:
        node = queue.popleft()
        for successor in list_successors(node):
            if successor not in parents:
                parents[successor] = node
                queue.append(successor)
    if start not in parents:
        return []
    path = [start, parents[start]]
    while path[-1] != start:
        path.append(parents[path[-1]])
    return path[::-1]


def follow_chain(start: str, get_successor: Callable[[str], str | None]) -> list[str]:
    """Return the path from `start` to a node with no successor, or to the first on a cycle."""
    indexes: dict[str, int] = {}
    node: str | None = start
    while node is not None and node not in indexes:
        indexes[node] = len(indexes)
        node = get_successor(node)
    return list(indexes)[: None if node is None else indexes[node] + 1]


def find_strong_components(graph: Mapping[str, Iterable[str]]) -> list[list[str]]:
    """Return the strongly connected components, each after all those that it reaches.

    Nodes otherwise keep the order of `graph`. This is Tarjan's algorithm, without recursion.
    """
    components: list[list[str]] = []
    stack: list[str] = []
    # For each visited node, the lowest index in `stack` that it is known to reach.
    low_links: dict[str, int] = {}
    path: list[tuple[str, int, Iterator[str]]] = []

    def visit_node(node: str) -> None:
        low_links[node] = len(stack)
        path.append((node, len(stack), iter(graph[node])))
        stack.append(node)

    for root in graph:
        if root not in low_links:
            visit_node(root)
        while path:
            node, index, successors = path[-1]
            for successor in successors:
                if successor not in low_links:
                    visit_node(successor)
                    break
                low_links[node] = min(low_links[node], low_links[successor])
            else:
                path.pop()
                if low_links[node] == index:
                    components.append(stack[index:])
                    low_links.update(dict.fromkeys(stack[index:], len(graph)))
                    del stack[index:]
                else:
                    parent = path[-1][0]
                    low_links[parent] = min(low_links[parent], low_links[node])
    return components

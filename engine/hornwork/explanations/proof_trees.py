"""Expands a proof into a tree of messages, either to a depth or within a line limit."""

from __future__ import annotations

import heapq
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, islice, pairwise

from hornwork.datalog.messages import format_message, format_query, get_message_template
from hornwork.datalog.prover import Atom, ProofNode, Prover, substitute_bindings
from hornwork.datalog.syntax import Literal, Value
from hornwork.model.identifiers import describe_address
from hornwork.model.limits import MAX_PROOF_DEPTH

# A deeper tree cannot be encoded as JSON. `query --why` continues from any step's goal.
_MAX_ALTERNATIVES = 4


@dataclass
class Step:
    """One line of a proof, with the steps that support it."""

    text: str
    holds: bool
    # The atom, as a query.
    goal: str
    # The rule that derives it, with its variables. A base fact or a failure has none.
    label: str | None
    values: dict[str, Value]
    # The `file:line` of that rule, of the literal that fails, or of the declaration.
    source: str
    # In a failed proof, the rule that cannot apply because of this step.
    defeats: str | None = None
    # Not a literal of the parent step's rule, but a related cause.
    follows: bool = False
    # The number of steps omitted between the parent step and this one.
    skipped: int = 0
    steps: list[Step] = field(default_factory=list)

    def count_steps(self) -> int:
        """Return the size of the tree."""
        return 1 + sum(step.count_steps() for step in self.steps)


class ProofTreeBuilder:
    """Builds `Step` trees: complete to `depth` if that is given, else within a line limit."""

    def __init__(self, prover: Prover, depth: int | None = None) -> None:
        self._prover, self._rule_set = prover, prover.rule_set
        self.depth = depth and min(depth, MAX_PROOF_DEPTH)
        self._expansions: dict[int, tuple[ProofNode, list[ProofNode], ProofNode | None]] = {}

    def make_step(self, node: ProofNode, *, follows: bool = False) -> Step:
        """Return the step for `node`, without children."""
        rule, declaration = (
            node.rule,
            node.rule or self._rule_set.predicates.get(node.atom.predicate),
        )
        source = f"{declaration.file}:{declaration.line}" if declaration else ""
        if node.defeats and not rule:
            source = f"{node.defeats[0].file}:{node.defeats[1].line}"
        return Step(
            text=self._format_message(node),
            holds=node.holds,
            goal=format_query(node.atom),
            label=rule and rule.label,
            values=dict(node.bindings),
            source=source,
            defeats=node.defeats and node.defeats[0].label,
            follows=follows,
        )

    def build_tree(self, node: ProofNode, max_lines: int, *, follows: bool = False) -> Step:
        """Return the tree for `node`. `max_lines` limits its size unless `depth` is set."""
        root = self.make_step(node, follows=follows)
        if self.depth:
            self._expand_to_depth(node, root, self.depth)
        elif max_lines > 1:
            self._expand_to_line_limit(node, root, max_lines - 1)
        return root

    def format_headline(self, node: ProofNode, *, continues: bool = False) -> str:
        """Return the message of `node`, completed by that of its root cause."""
        last = self.get_cause_chain(node)[-1]
        first = self._format_message(node, continues=continues)
        return first if last is node else f"{first} {self._format_message(last, continues=True)}"

    def format_cause(self, node: ProofNode, *, continues: bool = False) -> str:
        """Return the message of the root cause of `node`."""
        return self._format_message(self.get_cause_chain(node)[-1], continues=continues)

    def _format_message(self, node: ProofNode, *, continues: bool = False) -> str:
        return format_message(self._rule_set, node, describe_address, continues=continues)

    def get_cause_chain(self, node: ProofNode) -> list[ProofNode]:
        """Return `node` and its primary causes, down to the first complete message."""
        nodes = [node]
        while self.has_continuation(nodes[-1]) and (cause := self._expand_node(nodes[-1])[1]):
            nodes.append(cause)
        return nodes

    def has_continuation(self, node: ProofNode) -> bool:
        """Return whether the message of `node` is continued by its cause's."""
        return get_message_template(self._rule_set, node).endswith(":")

    def _is_fixed(self, atom: Atom | Literal) -> bool:
        """Return whether `atom` is fixed by the plan, so that a short tree omits it."""
        predicate = self._rule_set.predicates.get(atom.predicate)
        return predicate is None or predicate.kind == "fixed"

    def _expand_node(self, node: ProofNode) -> tuple[list[ProofNode], ProofNode | None]:
        """Return the children of `node`, and the primary cause among them."""
        if id(node) not in self._expansions:
            children = self._expand_derivation(node) if node.holds else self._expand_failure(node)
            # Keep a reference to `node` so that `id(node)` is not reused.
            self._expansions[id(node)] = (node, *children)
        return self._expansions[id(node)][1:]

    def _expand_derivation(self, node: ProofNode) -> tuple[list[ProofNode], ProofNode | None]:
        body = node.rule.body if node.rule else ()
        primary_literal = max(reversed(body), key=self._rank_literal, default=None)
        nodes, primary_cause = [], None
        for literal in body:
            derivations = self._prover.iter_proofs(substitute_bindings(literal, node.bindings))
            limit = (
                1 if literal is not primary_literal else None if self.depth else _MAX_ALTERNATIVES
            )
            children = list(islice(derivations, limit))
            nodes += children
            primary_cause = children[0] if literal is primary_literal else primary_cause
        return nodes, primary_cause

    def _rank_literal(self, literal: Literal) -> int:
        if self._is_fixed(literal):
            return 0
        predicate = self._rule_set.predicates[literal.predicate]
        has_cause = predicate.when_false.endswith(":") if literal.negated else predicate.rules
        return 2 if has_cause else 1

    def _expand_failure(self, node: ProofNode) -> tuple[list[ProofNode], ProofNode | None]:
        limit = None if self.depth else _MAX_ALTERNATIVES
        failures = [
            failure
            for rule in self._prover.find_failed_literals(node.atom)
            for failure in rule[:limit]
        ]
        primary_cause = max(
            failures, key=lambda e: (not self._is_fixed(e[1].atom), e[0]), default=None
        )
        return [child for _, child in failures], primary_cause and primary_cause[1]

    def _expand_to_depth(self, node: ProofNode, root: Step, depth: int) -> None:
        queue, expanded = deque([(node, root, 0)]), set()
        while queue:
            node, step, level = queue.popleft()
            # Expand only a step's first occurrence, or the tree could grow exponentially.
            identity = (step.goal, step.label, tuple(step.values.values()))
            if level < depth and identity not in expanded:
                expanded.add(identity)
                for child in self._expand_node(node)[0]:
                    step.steps.append(self.make_step(child))
                    queue.append((child, step.steps[-1], level + 1))

    def _expand_to_line_limit(self, node: ProofNode, root: Step, max_lines: int) -> None:
        """Add the cause chain, then the steps nearest to its end, up to `max_lines` steps."""
        chain = self.get_cause_chain(node)
        chain_limit = max(1, max_lines * 3 // 4) if len(chain) > max_lines else max_lines
        skipped = max(0, len(chain) - 1 - chain_limit)
        del chain[1 + chain_limit // 2 : 1 + chain_limit // 2 + skipped]
        steps = [root, *map(self.make_step, chain[1:])]
        for parent_step, step in pairwise(steps):
            parent_step.steps.append(step)
        if skipped:
            steps[1 + chain_limit // 2].skipped = skipped
        max_lines -= len(steps) - 1
        queue: list[tuple[int, int, int, ProofNode, Step]] = []
        order = count()

        def enqueue_children(
            distance: int, level: int, parent: ProofNode, step: Step, excluded: ProofNode | None
        ) -> None:
            for child in self._iter_relevant_children(parent, is_on_chain=distance == 0):
                if child is not excluded:
                    heapq.heappush(queue, (distance + 1, -level, next(order), child, step))

        for level, (child, step) in enumerate(zip(chain, steps, strict=True)):
            enqueue_children(
                0,
                level,
                child,
                step,
                self._expand_node(child)[1] if child is not chain[-1] else None,
            )
        while queue and max_lines > 0:
            distance, height, _, child, parent_step = heapq.heappop(queue)
            step = self.make_step(child)
            if self.has_continuation(child) or all(
                step.text != s.text for s in (parent_step, *parent_step.steps)
            ):
                parent_step.steps.append(step)
                max_lines -= 1
                if self.has_continuation(child) or (distance < 2 and parent_step is steps[-1]):
                    enqueue_children(distance, 1 - height, child, step, None)

    def _iter_relevant_children(
        self, parent: ProofNode, *, is_on_chain: bool
    ) -> Iterator[ProofNode]:
        """Omit fixed facts, and satisfied negations other than the primary cause."""
        nodes, primary_cause = self._expand_node(parent)
        for node in (
            nodes
            if is_on_chain or not self.has_continuation(parent)
            else filter(None, [primary_cause])
        ):
            if not self._is_fixed(node.atom) and (
                node.holds or not parent.holds or node is primary_cause
            ):
                yield node

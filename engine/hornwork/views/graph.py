"""The dependency graph of jobs, grouped and transitively reduced so that it stays readable."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from hornwork.errors import InputError
from hornwork.facts.addresses import get_producing_job
from hornwork.graphs import find_strong_components
from hornwork.model.enums import InputKind, JobKind, JobState
from hornwork.model.formatting import STATE_LABELS, format_state_counts
from hornwork.model.identifiers import get_relation_ends, split_key, strip_key_placeholders
from hornwork.model.plan import Input, Job, ModelJob
from hornwork.session import DEFAULT_WAIT, Session, open_query_session
from hornwork.store.database import DATABASE_FILE
from hornwork.text import format_count, format_suggestion, truncate_line
from hornwork.views.reader import StrPath

# Above this many nodes, the jobs at one depth are grouped, and depths are merged into rows.
MAX_NODES = 120
_MAX_ROWS, _MAX_UNGROUPED_NODES = 24, 4

# For each reader, its sources, each with whether a change there makes the reader run again.
Links = dict[str, dict[str, bool]]


@dataclass(frozen=True)
class GraphNode:
    """One job, or a group of jobs that is drawn as one box."""

    name: str
    # model, code, or for a stage mixed
    kind: str
    # job, template, or stage: jobs at the same depth of a large graph
    form: str
    jobs: list[str]
    # The number of its jobs in each state. Empty for a plan.
    states: dict[str, int]
    # The number of its jobs whose last attempt failed.
    failed: int

    @property
    def caption(self) -> str:
        """The states of the node's jobs, as text."""
        if self.form == "job":
            labels = [STATE_LABELS[state] for state in self.states] or [f"{self.kind} job"]
            return labels[0] + ", after a failure" * self.failed
        if self.form == "template" and not self.states:
            return "for each key"
        if not self.states:
            return format_count(len(self.jobs), "job")
        return format_state_counts(self.states) + (
            f"; {self.failed:,} failed" if self.failed else ""
        )

    @property
    def short_caption(self) -> str:
        """Only the most urgent state, for a box that `caption` does not fit."""
        count = self.failed or self.states.get(self.tone, 0)
        label = STATE_LABELS.get(self.tone, self.tone)
        return label if self.form == "job" else f"{count:,}/{len(self.jobs):,} {label}"

    @property
    def tone(self) -> str:
        """The most urgent state among its jobs. A node is skipped only if all of them are."""
        states = (
            state for state in STATE_LABELS if state in self.states and state != JobState.SKIPPED
        )
        return "failed" if self.failed else next(states, "skipped" if self.states else "planned")


@dataclass(frozen=True)
class GraphEdge:
    """A dependency of the node `reader` on the node `source`."""

    source: str
    reader: str
    order_only: bool


@dataclass(frozen=True)
class JobGraph:
    """The nodes and edges of a plan or a run."""

    plan: str
    nodes: list[GraphNode]
    edges: list[GraphEdge]
    # The edges left out because a longer path implies them.
    implied: int

    def sort_topologically(self) -> Sequence[str]:
        """Return the node names with each source before its readers."""
        links: Links = {node.name: {} for node in self.nodes}
        for edge in self.edges:
            links[edge.reader][edge.source] = not edge.order_only
        return _sort_topologically(links)


@dataclass(frozen=True)
class GraphOptions:
    """Which jobs and edges a graph includes."""

    around: str | None = None
    all_jobs: bool = False
    all_edges: bool = False
    # More jobs of a kind than this at one depth share a box, even in a small graph.
    max_row_width: int = MAX_NODES


def load_graph(
    target: StrPath, options: GraphOptions, parameters: Mapping[str, str], library: StrPath | None
) -> JobGraph:
    """Return the graph of `target`: a run directory, a plan file or a shipped plan."""
    if os.path.isfile(os.path.join(target, DATABASE_FILE)):
        if parameters:
            raise InputError(f"{target} is a run, so its parameters are fixed. Leave out --param.")
        with open_query_session(target, library, DEFAULT_WAIT) as session:
            return build_run_graph(session, options)
    from hornwork.loader.plan import load_plan
    from hornwork.loader.shipped import list_shipped_plans, resolve_plan_path

    if not os.path.isfile(resolve_plan_path(target)):
        hint = f"Check the path, or name a shipped plan: {', '.join(list_shipped_plans())}."
        raise InputError(f"There is no run and no plan at {os.path.abspath(target)}. {hint}")
    plan = load_plan(target, parameters, library, all_parameters=False)
    return build_graph(plan.name, plan.jobs.values(), {}, set(), options)


def build_run_graph(session: Session, options: GraphOptions) -> JobGraph:
    """Return the graph of a run, with the state of each job."""
    scheduler, declaration = session.scheduler, session.declaration
    states, failed = scheduler.get_states(), set(scheduler.get_failures())
    jobs = declaration.iter_declared_jobs()
    return build_graph(declaration.plan_name, jobs, states, failed, options)


def build_graph(
    plan: str,
    declared: Iterable[Job],
    states: Mapping[str, str],
    failed: set[str],
    options: GraphOptions,
) -> JobGraph:
    """Return the graph of the `declared` jobs. `states` is empty for a plan with no run."""
    instances: dict[str, list[str]] = {}
    for name in states:
        instances.setdefault(split_key(name)[0], []).append(name)
    by_key = options.all_jobs or split_key(options.around or "")[1] is not None
    jobs: dict[str, Job] = {}
    for job in declared:
        keys = [split_key(name)[1] or "" for name in instances.get(job.name, ())]
        expanded = [job.with_key(key) for key in keys] if job.each and by_key and keys else [job]
        jobs |= {instance.name: instance for instance in expanded}

    def make_node(name: str, kind: str, form: str, members: list[str]) -> GraphNode:
        counts = Counter(str(states[member]) for member in members if member in states)
        return GraphNode(name, kind, form, members, dict(counts), sum(m in failed for m in members))

    nodes = {}
    for name, job in jobs.items():
        kind = str(JobKind.MODEL if isinstance(job, ModelJob) else JobKind.CODE)
        if job.each and job.key is None:
            nodes[name] = make_node(f"{name}[...]", kind, "template", instances.get(name, []))
        else:
            nodes[name] = make_node(name, kind, "job", [name])
    links = _build_links(jobs)
    if options.around is not None:
        links = _select_neighbourhood(links, options.around)
    if not options.all_jobs:
        representatives: dict[str, str] = {}
        for stage in _group_by_depth(links, nodes, options):
            representatives |= dict.fromkeys(stage, stage[0])
            if len(stage) > 1:
                kinds = {nodes[name].kind for name in stage}
                members = [member for name in stage for member in nodes[name].jobs]
                title = f"{nodes[stage[0]].name} and {len(stage) - 1:,} more"
                kind = kinds.pop() if len(kinds) == 1 else "mixed"
                nodes[stage[0]] = make_node(title, kind, "stage", members)
        links = _merge_links(links, representatives)
    reduced = links if options.all_edges else _reduce_transitively(links)
    edges = [
        GraphEdge(nodes[source].name, nodes[reader].name, not triggers)
        for reader in links
        for source, triggers in reduced[reader].items()
    ]
    implied = sum(map(len, links.values())) - len(edges)
    return JobGraph(plan, [nodes[name] for name in links], edges, implied)


def _build_links(jobs: Mapping[str, Job]) -> Links:
    fillers = {strip_key_placeholders(job.role): name for name, job in jobs.items() if job.role}
    folded: dict[str, list[str]] = {}
    for role, name in fillers.items():
        folded.setdefault(split_key(role)[0], []).append(name)

    def list_sources(spec: Input) -> Iterable[str]:
        if spec.kind == InputKind.COVERAGE:
            return fillers.values()
        if spec.kind == InputKind.FOLD:
            return folded.get(spec.target, ())
        if spec.kind in (InputKind.ROLE, InputKind.ITEM, InputKind.JUDGMENT):
            roles = get_relation_ends(spec.relation) if spec.relation else [spec.target]
            return [fillers.get(strip_key_placeholders(role), "") for role in roles]
        other = spec.target if spec.kind == InputKind.REFUSAL else get_producing_job(spec)
        return [strip_key_placeholders(other or "")]

    links: Links = {}
    for name, job in jobs.items():
        # A roster decides whether an instance exists, even one that reads no item.
        triggers_by_source = {fillers[job.each]: False} if job.each in fillers and job.each else {}
        for spec in job.inputs.values():
            for source in list_sources(spec):
                triggers_by_source[source] = (
                    triggers_by_source.get(source, False) or not spec.order_only
                )
        links[name] = {
            other: triggers_by_source[other]
            for other in triggers_by_source
            if other in jobs and other != name
        }
    return links


def _select_neighbourhood(links: Links, job: str) -> Links:
    if job not in links:
        raise InputError(f"There is no job {truncate_line(job)}. {format_suggestion(job, links)}")
    neighbours = {
        job,
        *links[job],
        *(reader for reader, sources in links.items() if job in sources),
    }
    return {
        reader: {source: triggers for source, triggers in sources.items() if source in neighbours}
        for reader, sources in links.items()
        if reader in neighbours
    }


def _sort_topologically(links: Links) -> Sequence[str]:
    """Order sources before readers, and the jobs of a cycle in declaration order."""
    ranks = {name: rank for rank, name in enumerate(links)}
    return [
        name
        for component in find_strong_components(links)
        for name in sorted(component, key=ranks.__getitem__)
    ]


def _group_by_depth(
    links: Links, nodes: Mapping[str, GraphNode], options: GraphOptions
) -> Iterator[list[str]]:
    depths: dict[str, int] = {}
    for name in _sort_topologically(links):
        depths[name] = 1 + max((depths.get(source, -1) for source in links[name]), default=-1)
    height, is_large = 1 + max(depths.values(), default=0), len(links) > MAX_NODES
    is_deep, max_ungrouped = (
        is_large and height > _MAX_ROWS,
        _MAX_UNGROUPED_NODES if is_large else options.max_row_width,
    )
    stages: dict[object, list[str]] = {}
    for name in links:
        depth = depths[name]
        row = depth * _MAX_ROWS // height if is_deep else (depth, nodes[name].kind)
        stages.setdefault(name if name == options.around else row, []).append(name)
    for stage in stages.values():
        yield from [stage] if len(stage) > max_ungrouped else ([name] for name in stage)


def _merge_links(links: Links, representatives: Mapping[str, str]) -> Links:
    merged: Links = {}
    for reader, sources in links.items():
        triggers_by_source = merged.setdefault(representatives[reader], {})
        for source, triggers in sources.items():
            if representatives[source] != representatives[reader]:
                triggers_by_source[representatives[source]] = (
                    triggers_by_source.get(representatives[source], False) or triggers
                )
    return merged


def _reduce_transitively(links: Links) -> Links:
    """Drop implied edges, but no back edge. Only a triggering path implies a triggering edge."""
    ranks = {name: rank for rank, name in enumerate(_sort_topologically(links))}
    # Bit sets by rank: each job's ancestors, and those on a path of triggering edges.
    ancestors: dict[str, int] = {}
    triggering_ancestors: dict[str, int] = {}
    reduced: Links = {}
    for name in ranks:
        ancestor_bits, triggering_bits, reduced[name] = 0, 0, {}
        for source in sorted(links[name], key=ranks.__getitem__, reverse=True):
            bit, triggers = 1 << ranks[source], links[name][source]
            if not bit & (triggering_bits if triggers else ancestor_bits):
                reduced[name][source] = triggers
                if source in ancestors:
                    ancestor_bits |= ancestors[source] | bit
                    triggering_bits |= triggering_ancestors[source] | bit if triggers else 0
        ancestors[name], triggering_ancestors[name] = ancestor_bits, triggering_bits
    return {name: dict(reversed(sources.items())) for name, sources in reduced.items()}

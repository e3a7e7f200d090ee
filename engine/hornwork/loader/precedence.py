"""Computes the order-only inputs that keep a short-form plan from wasting model attempts.

The rules make a job wait only for the producers of its own inputs. A writer must also wait for
the verdict on what it reads, and for upstream changes that have not reached its inputs yet.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from hornwork.graphs import find_strong_components
from hornwork.loader.artifact_type import (
    VERIFIES,
    is_permitted_with,
    list_subjects,
    list_verifiers,
)
from hornwork.model import limits
from hornwork.model.enums import InputKind, Outcome
from hornwork.model.identifiers import get_relation_ends
from hornwork.model.plan import Input, Job, ModelJob, Relation, Role

Graph = Mapping[str, Iterable[str]]
_MEMBER_KINDS = (InputKind.ROLE, InputKind.FOLD, InputKind.ITEM)


class PrecedenceGraph:
    """The dependency graph of unlinked `jobs`. `judges` maps each writer to its generated judge."""

    def __init__(
        self, jobs: Mapping[str, Job], roles: Mapping[str, Role], judges: Mapping[str, Job]
    ) -> None:
        self.jobs, self.roles, self.judges = jobs, roles, judges
        self.writer_by_judge = {judge.name: name for name, judge in judges.items()}
        self.writers = {job.role: name for name, job in jobs.items() if job.role}
        # Computed once per role: one that all others cite has as many relations as readers.
        self.subjects = {name: list_subjects(role) for name, role in roles.items()}
        self.verifiers = {name: list_verifiers(role) for name, role in roles.items()}
        self._ordering_inputs: dict[tuple[str, str | None], Input | None] = {}
        # A job that reads the coverage goes last, unless another job depends on it.
        names = sorted(jobs, key=lambda name: _get_coverage_rank(jobs[name]))
        self.predecessors = {
            name: self._find_producers(jobs[name].inputs.values()) for name in names
        }

    def find_cycles(self) -> list[list[str]]:
        """Return each set of jobs that require each other, so that none of them can run."""
        jobs = {**self.jobs, **{judge.name: judge for judge in self.judges.values()}}
        graph = {
            name: [other for other in self._iter_required_jobs(job) if other in jobs]
            for name, job in jobs.items()
        }
        return [component for component in find_strong_components(graph) if len(component) > 1]

    def compute_gates(self) -> dict[str, dict[str, Input]]:
        """Return for each writer the inputs that block it until what it reads is verified."""
        verified = {name: list(self._iter_verified_inputs(self.jobs[name])) for name in self.judges}
        graph = {
            name: [*producers, *(self.writers[verifier] for _, verifier in verified.get(name, ()))]
            for name, producers in self.predecessors.items()
        }
        component = _index_components(graph)
        gates: dict[str, dict[str, Input]] = {name: {} for name in verified}
        for name, pairs in verified.items():
            for spec, verifier in pairs:
                # A verifier that depends on this writer cannot also precede it.
                if component[self.writers[verifier]] != component[name]:
                    gates[name] |= self._make_gate_inputs(self.jobs[name], spec, verifier)
            self.predecessors[name] |= self._find_producers(gates[name].values())
        return gates

    def sort_jobs(self) -> list[str]:
        """Return the job names in topological order."""
        components = find_strong_components(self.predecessors)
        return [name for component in components for name in component]

    def compute_ordering_inputs(self) -> dict[str, dict[str, Input]]:
        """Return for each model writer order-only inputs on its nearest indirect model ancestors.

        Call `compute_gates` first: the gates are edges of the graph.
        """
        # A check waits for its partners' writers, and so does the next member of its role.
        with_checks = dict(self.predecessors)
        for name, judge in self.judges.items():
            producers = self._find_producers(judge.inputs.values())
            producers.pop(name, None)
            with_checks[name] = with_checks[name] | producers
        graphs = [self.predecessors] + [with_checks] * (with_checks != self.predecessors)
        result: dict[str, dict[str, Input]] = {
            name: {} for name in self.judges if isinstance(self.jobs[name], ModelJob)
        }
        for graph in graphs:
            component = _index_components(graph)
            for name, inputs in result.items():
                for ancestor in self._list_indirect_ancestors(name, graph):
                    spec = self._get_ordering_input(ancestor, self.jobs[name].each)
                    # Jobs in one cycle would deadlock.
                    if spec and component[ancestor] != component[name]:
                        inputs[f"after.{ancestor}"] = spec
        return result

    def _iter_required_jobs(self, job: Job) -> Iterator[str]:
        """Yield the jobs that must complete before every required input of `job` is present."""
        for spec in (spec for spec in job.inputs.values() if spec.required):
            roles = _list_read_roles(spec)
            if spec.kind == InputKind.COVERAGE:
                own = self.roles.get(job.role or "")
                roles = [
                    name
                    for name, role in self.roles.items()
                    if name != job.role and not (own and _is_exclusive(role, own))
                ]
            for writer in filter(None, map(self.writers.get, roles)):
                # A generated judge installs the member, and itself requires the writer.
                yield self.judges[writer].name if writer in self.judges else writer
            if producer := _get_read_job(spec):
                yield producer

    def _list_indirect_ancestors(self, name: str, graph: Graph) -> list[str]:
        """Search breadth first, for at most `MAX_ORDERING_INPUTS` jobs."""
        queue = list(self.predecessors[name])
        visited, direct_count = {name, *queue}, len(queue)
        for current in queue:
            for ancestor in graph[current]:
                if len(queue) == direct_count + limits.MAX_ORDERING_INPUTS:
                    return queue[direct_count:]
                if ancestor not in visited:
                    visited.add(ancestor)
                    queue.append(ancestor)
        return queue[direct_count:]

    def _get_ordering_input(self, name: str, roster: str | None) -> Input | None:
        if (name, roster) not in self._ordering_inputs:
            job, spec = self.jobs[name], None
            if isinstance(job, ModelJob) and job.each in (None, roster):
                spec = Input(InputKind.ATTEMPT, name, False, True)
            elif isinstance(job, ModelJob) and job.role and not roster:
                spec = Input(InputKind.FOLD, job.role, False, True, fold="outcome")
            self._ordering_inputs[name, roster] = spec
        return self._ordering_inputs[name, roster]

    def _find_producers(self, inputs: Iterable[Input]) -> dict[str, None]:
        """Return the producers of `inputs` as an ordered set. A writer stands for its judge."""
        producers: list[str | None] = []
        for spec in inputs:
            producers += map(self.writers.get, _list_read_roles(spec))
            if name := _get_read_job(spec):
                producers.append(self.writer_by_judge.get(name, name))
        return {name: None for name in producers if name is not None and name in self.jobs}

    def _iter_verified_inputs(self, job: Job) -> Iterator[tuple[Input, str]]:
        """Yield each verified role that `job` reads, directly or in a verdict, and its verifier."""
        own_roles = {job.role, *self.subjects[job.role or ""]}
        for spec in job.inputs.values():
            role = self.roles.get(spec.target) if spec.kind in _MEMBER_KINDS else None
            if role is None or not role.relations or role.name in own_roles:
                continue
            yield from ((spec, name) for name in self.verifiers[role.name] if name in self.writers)
            if spec.kind == InputKind.ROLE and role.name in self.writers:
                for name in self.subjects[role.name]:
                    if name not in own_roles and self.roles[name].each in (None, job.each):
                        yield replace(spec, target=name), role.name

    def _make_gate_inputs(self, job: Job, spec: Input, verifier_name: str) -> dict[str, Input]:
        role, subject = self.roles[job.role or ""], self.roles[spec.target]
        verifier, after = self.roles[verifier_name], f"after.{verifier_name}"
        required = (
            spec.required and is_permitted_with(verifier, role) and is_permitted_with(subject, role)
        )
        if verifier.each and (spec.kind == InputKind.FOLD or verifier.each != job.each):
            return {after: Input(InputKind.FOLD, verifier.name, required, True, fold="outcome")}
        if spec.kind == InputKind.FOLD:
            return {after: Input(InputKind.ROLE, verifier.name, required, True)}
        name = f"verified.{subject.name}"
        if len(self.verifiers[subject.name]) > 1:
            name += f".{verifier.name}"
        relation, outcome = Relation(verifier.name, VERIFIES, subject.name), str(Outcome.ACCEPTED)
        gate = Input(InputKind.JUDGMENT, subject.name, required, True, relation.name, outcome)
        if not verifier.each:
            return {name: gate}
        # Through this input a key whose verifier is abandoned fails here too, so folds can settle.
        attempt = Input(InputKind.ATTEMPT, self.writers[verifier.name], required, True)
        return {name: gate, after: attempt}


def _list_read_roles(spec: Input) -> list[str]:
    if spec.kind == InputKind.JUDGMENT:
        return get_relation_ends(spec.relation or "")
    return [spec.target] if spec.kind in _MEMBER_KINDS else []


def _get_read_job(spec: Input) -> str | None:
    is_record = spec.kind in (InputKind.OUTPUT, InputKind.ATTEMPT)
    return spec.target.partition(":")[0].strip() if is_record else None


def _is_exclusive(first: Role, second: Role) -> bool:
    """Return whether no disposition permits both roles."""
    if first.when is None or second.when is None or first.when[:2] != second.when[:2]:
        return False
    return set(first.when.values).isdisjoint(second.when.values)


def _index_components(graph: Graph) -> dict[str, int]:
    components = enumerate(find_strong_components(graph))
    return {name: index for index, component in components for name in component}


def _get_coverage_rank(job: Job) -> int:
    if not any(spec.kind == InputKind.COVERAGE for spec in job.inputs.values()):
        return 0
    return 1 if job.role else 2

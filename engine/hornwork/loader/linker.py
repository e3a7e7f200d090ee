"""Resolves the references from a plan's jobs to each other and to the type."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace

from hornwork.graphs import find_strong_components
from hornwork.loader.artifact_type import check_roster, format_keyed_name
from hornwork.loader.jobs import JobParser
from hornwork.loader.members import has_fields
from hornwork.model.enums import InputKind
from hornwork.model.identifiers import (
    KEYED,
    format_address,
    split_address,
    strip_key_placeholders,
)
from hornwork.model.plan import (
    OWN_REFUSAL,
    PROJECTION,
    SIBLING_KINDS,
    CodeJob,
    Input,
    Job,
    ModelJob,
    Relation,
    Role,
)

# Replaces an invalid input, so that linking can continue.
_PLACEHOLDER_INPUT = Input(InputKind.METADATA)


class _InvalidInputError(Exception):
    """An input cannot be resolved. If `known` is given, `name` was expected to be in it."""

    def __init__(self, message: str, name: str = "", known: Collection[str] | None = None) -> None:
        self.message, self.name, self.known = message, name, known


class Linker:
    """Validates cross-references, and fills in the derived fields of inputs and roles."""

    def __init__(self, jobs: dict[str, Job], roles: dict[str, Role], job_parser: JobParser) -> None:
        self.jobs, self.roles, self.job_parser = jobs, roles, job_parser
        self.validator, self.locations = job_parser.validator, job_parser.locations
        self.writers: dict[str, str] = {}
        self.input_cache: dict[tuple[Input, str | None], Input] = {}
        self.relations: dict[str, dict[str, Relation]] = {}

    def link(self) -> tuple[dict[str, Job], dict[str, Role]]:
        """Return the linked jobs and roles. Errors go to the validator."""
        for job in self.jobs.values():
            self._check_role(job)
        inputs = {
            job.name: {name: self._link_input(job, name, spec) for name, spec in job.inputs.items()}
            for job in self.jobs.values()
        }
        _resolve_handed_origins(inputs)
        jobs = {
            name: replace(job, inputs=inputs[name], role=_get_keyed_role(job))
            for name, job in self.jobs.items()
        }
        self._check_template_cycles(jobs)
        return jobs, self._link_roles(jobs)

    def _check_role(self, job: Job) -> None:
        validator = self.validator
        if job.each:
            check_roster(self.locations[job.name, "each"], job.each, self.roles, validator)
        if job.role is None:
            return
        location = self.locations[job.name, "role"]
        if job.role not in self.roles:
            message = f"job {job.name} fills the unknown role"
            validator.report_unknown(location, message, job.role, self.roles)
        elif (first := self.writers.setdefault(job.role, job.name)) != job.name:
            message = f"jobs {first} and {job.name} both fill the role {job.role}. Keep one."
            validator.report_error(location, message)
        elif job.each != self.roles[job.role].each:
            message = f"job {job.name} and its role {job.role} must have the same `each`."
            validator.report_error(location, message)

    def _link_input(self, job: Job, name: str, spec: Input) -> Input:
        # Most inputs of a large plan are these, which resolve identically in every job.
        is_shared = spec.kind == InputKind.FILE or (
            spec.kind == InputKind.ATTEMPT and not spec.required and spec.target != job.name
        )
        if is_shared and (cached := self.input_cache.get((spec, job.each))):
            return cached
        try:
            # A plain `str`, as in a stored plan: the rule evaluator cannot marshal an enum.
            kind = str(spec.kind)
            linked = self._resolve_input(job, replace(spec, kind=kind, origin=kind))
            if linked.is_projection:
                linked = self._resolve_projection(linked)
        except _InvalidInputError as error:
            location = self.job_parser.get_input_location(job.name, name)
            self.job_parser.invalid_jobs.add(job.name)
            message = f"input {name} of job {job.name} {error.message}"
            if error.known is None:
                self.validator.report_error(location, message)
            elif error.name not in self.job_parser.unparsed_jobs:
                self.validator.report_unknown(location, message, error.name, error.known)
            return _PLACEHOLDER_INPUT
        if is_shared:
            self.input_cache[spec, job.each] = linked
        return linked

    def _resolve_input(self, job: Job, spec: Input) -> Input:
        kind, target = spec.kind, spec.target
        if kind in (InputKind.ROLE, InputKind.FOLD):
            return self._resolve_member(job, spec)
        if kind == InputKind.JUDGMENT:
            return self._resolve_judgment(job, spec)
        if kind in (InputKind.ATTEMPT, InputKind.REFUSAL):
            return replace(spec, target=self._resolve_job(job, target, spec))
        if kind == InputKind.OUTPUT:
            return self._resolve_output(job, spec)
        if kind == InputKind.HANDED:
            return self._resolve_handed(job, spec)
        if kind == InputKind.ITEM and target != job.each:
            message = f"reads an item of {target}, so the job needs `each: {target}`."
            raise _InvalidInputError(message)
        if kind == InputKind.COVERAGE and job.each:
            raise _InvalidInputError("is coverage, which a template cannot read. Use a single job.")
        return spec

    def _resolve_projection(self, spec: Input) -> Input:
        """A projection is no version of its role, so it cannot be judged or scoped against."""
        role = self.roles.get(strip_key_placeholders(spec.role or ""))
        path = spec.target if spec.kind == InputKind.FILE else role and role.path
        if path and not has_fields(path) and path not in self.job_parser.unresolved_paths:
            raise _InvalidInputError(f"has `fields`, but {path} is not Markdown, YAML or JSON.")
        return replace(spec, role=None, origin=PROJECTION, is_stored=True)

    def _resolve_job(self, job: Job, name: str, spec: Input) -> str:
        if name not in self.jobs:
            raise _InvalidInputError("names the unknown job", name, self.jobs)
        if name == job.name and spec.required:
            message = "requires the job's own work, so it could never run. Remove it."
            raise _InvalidInputError(message)
        is_self_trigger = name == job.name and not spec.order_only
        if is_self_trigger and isinstance(job, ModelJob) and spec.kind != InputKind.REFUSAL:
            raise _InvalidInputError(
                f"reads the job's own {spec.kind}, so each attempt would trigger another. "
                "Remove it: a rerun is given its previous output."
            )
        _check_same_roster(job, name, self.jobs[name].each)
        return name + KEYED if self.jobs[name].each else name

    def _require_role(self, name: str) -> Role:
        if name not in self.roles:
            raise _InvalidInputError("names the unknown role", name, self.roles)
        return self.roles[name]

    def _resolve_output(self, job: Job, spec: Input) -> Input:
        name, output = _split_pair(spec.target, "job:output")
        producer, outputs = self._resolve_job(job, name, spec), self.jobs[name].outputs
        if output not in outputs:
            raise _InvalidInputError(f"names an output that {name} lacks:", output, outputs)
        role = _get_keyed_role(self.jobs[name]) if output == outputs[0] else None
        return replace(spec, target=format_address(producer, output), role=role)

    def _resolve_member(self, job: Job, spec: Input) -> Input:
        role = self._require_role(spec.target)
        if role.name == job.role:
            raise _InvalidInputError(
                f"is its own role, {role.name}. Remove it: a rerun is given its previous output."
            )
        if spec.kind == InputKind.ROLE:
            _check_same_roster(job, role.name, role.each)
            return replace(spec, target=format_keyed_name(role), role=format_keyed_name(role))
        if not role.each:
            raise _InvalidInputError(f"folds {role.name}, which has no `each`. Remove `fold`.")
        return replace(spec, role=role.name)

    def _resolve_judgment(self, job: Job, spec: Input) -> Input:
        role = self._require_role(spec.target)
        if role.name not in self.relations:
            self.relations[role.name] = {
                strip_key_placeholders(relation.name): relation for relation in role.relations
            }
        relations = self.relations[role.name]
        if spec.relation is None:
            return spec
        if spec.relation not in relations:
            message = f"names a relation that the type does not declare for {role.name}:"
            raise _InvalidInputError(message, spec.relation, relations)
        relation = relations[spec.relation]
        for end in map(strip_key_placeholders, (relation.origin, relation.partner)):
            _check_same_roster(job, end, self.roles[end].each)
        return replace(spec, target=format_keyed_name(role), relation=relation.name)

    def _resolve_handed(self, job: Job, spec: Input) -> Input:
        record, name = _split_pair(spec.target, "attempt-input:producer-input")
        if record not in job.inputs or job.inputs[record].kind != InputKind.ATTEMPT:
            records = [key for key, other in job.inputs.items() if other.kind == InputKind.ATTEMPT]
            raise _InvalidInputError("needs an `attempt` input of this job named", record, records)
        if (producer := self.jobs.get(job.inputs[record].target)) is None:
            return _PLACEHOLDER_INPUT
        if name not in producer.inputs and (producer.name, "inputs", name) not in self.locations:
            message = f"names an input that {producer.name} lacks:"
            raise _InvalidInputError(message, name, producer.inputs)
        if producer is job:
            self._resolve_job(job, job.name, spec)
        source = format_address(producer.name + (KEYED if producer.each else ""), name)
        return replace(spec, target=format_address(record, name), handed_from=source)

    def _check_template_cycles(self, jobs: dict[str, Job]) -> None:
        """Reject a cycle of required inputs within a key: the rules recurse along them."""
        graph: dict[str, list[str]] = {name: [] for name, job in jobs.items() if job.each}
        for name, required_jobs in graph.items():
            for spec in jobs[name].inputs.values():
                if spec.required and KEYED in spec.target and spec.kind in SIBLING_KINDS:
                    other = strip_key_placeholders(spec.target).partition(":")[0]
                    other = self.writers.get(other, "") if spec.kind == InputKind.ROLE else other
                    required_jobs += [other] if other in graph else []
        for cycle in (names for names in find_strong_components(graph) if len(names) > 1):
            message = f"the templates {', '.join(cycle)} require each other, so none can start."
            location = self.locations[cycle[0],]
            self.validator.report_error(location, f"{message} Make one input optional.")

    def _link_roles(self, jobs: dict[str, Job]) -> dict[str, Role]:
        readers: dict[str, dict[tuple[str, str], None]] = defaultdict(dict)
        for job in (job for job in jobs.values() if isinstance(job, CodeJob)):
            for spec in job.inputs.values():
                # No single instance of a template is the reader of a role without a key.
                if spec.role and (KEYED in spec.role or not job.each):
                    name = job.name + KEYED if job.each else job.name
                    readers[strip_key_placeholders(spec.role)][name, spec.kind] = None
        templates = defaultdict(list)
        for role in self.roles.values():
            templates[role.each].append(role.name)
        rosters = {job.each for job in jobs.values()} | set(templates)
        approved = {role for role, writer in self.writers.items() if jobs[writer].approval}
        return {
            name: role._replace(
                filler=self.writers.get(name),
                reader_jobs=tuple(readers[name]),
                roster=name in rosters,
                templates=tuple(templates[name]),
                approval=role.approval or name in approved,
            )
            for name, role in self.roles.items()
        }


def _get_keyed_role(job: Job) -> str | None:
    return job.role and job.role + (KEYED if job.each else "")


def _split_pair(target: str, form: str) -> tuple[str, str]:
    left, colon, right = target.partition(":")
    if not (left and colon and right):
        raise _InvalidInputError(f'must have the form "{form}", not {target!r}.')
    return left.strip(), right.strip()


def _check_same_roster(job: Job, name: str, roster: str | None) -> None:
    if roster and roster != job.each:
        hint = f"Give the job `each: {roster}`, or read the role with `fold: strict`."
        raise _InvalidInputError(f"names {name}, a template over {roster}. {hint}")


def _resolve_handed_origins(inputs: dict[str, dict[str, Input]]) -> None:
    """Give each handed input the `role` and `origin` of the input at the end of its chain."""
    for declared in inputs.values():
        for name, spec in declared.items():
            source, visited = spec, set()
            while source.kind == InputKind.HANDED and source.handed_from not in visited:
                visited.add(source.handed_from)
                producer, label = split_address(strip_key_placeholders(source.handed_from))
                source = inputs[producer].get(label, inputs[producer][OWN_REFUSAL])
                if source.origin == InputKind.FILE and source.kind == InputKind.FILE:
                    inputs[producer][label] = replace(source, is_stored=True, imports=False)
            if visited:
                declared[name] = replace(spec, role=source.role, origin=source.origin)

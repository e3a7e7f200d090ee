"""A plan and its type as loaded, and their stored encoding.

In a template, `{key}` marks where the key of an instance is substituted.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

from hornwork.model.copying import copy_with
from hornwork.model.enums import InputKind, JobKind
from hornwork.model.identifiers import KEY, format_address, format_instance, split_address

OWN_REFUSAL = "refusal"
# The input kinds through which an instance can require another instance of the same key.
SIBLING_KINDS = (InputKind.ROLE, InputKind.OUTPUT, InputKind.ATTEMPT)
# The `origin` of a projection: its content is a JSON document written by the engine.
PROJECTION = "fields"
DEFAULT_MAX_FAILED_PERCENT = 50


@dataclass(frozen=True)
class Input:
    """One input of a job: the `kind` of address (an `InputKind` value) and its `target`.

    Equality covers the declared fields only. The others are derived when the plan is linked.
    """

    kind: str
    target: str = ""
    required: bool = True
    order_only: bool = False
    relation: str | None = None
    outcome: str | None = None
    fold: str | None = None
    # The only fields that are handed over and tracked. None means the whole content.
    fields: tuple[str, ...] | None = None
    # For a directory: gitignore-style patterns. An empty `include` selects every file.
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    # For a Python file: the library modules that it imports, transitively, are tracked too.
    imports: bool = False
    # The role whose member, primary output or fold this input holds, directly or as handed.
    role: str | None = field(default=None, compare=False)
    # The kind of the content: `kind`, `PROJECTION`, or the origin of the producer's input.
    origin: str = field(default="", compare=False)
    # For a file: some job reads it through a handed input, so its bytes are stored.
    is_stored: bool = field(default=False, compare=False)
    # For a handed input: `producer:input`, which is `target` with the attempt input resolved.
    handed_from: str = field(default="", compare=False)

    @property
    def is_projection(self) -> bool:
        """Whether `fields` selects from a role, output, file or fold."""
        return self.fields is not None and self.kind != InputKind.ITEM

    def with_key(self, key: str) -> "Input":
        """Return this input for the instance with `key`."""
        if KEY not in self.target and KEY not in f"{self.relation}{self.handed_from}":
            return self
        return copy_with(
            self,
            target=self.target.replace(KEY, key),
            relation=self.relation and self.relation.replace(KEY, key),
            role=self.role and self.role.replace(KEY, key),
            handed_from=self.handed_from.replace(KEY, key),
        )


@dataclass(frozen=True, kw_only=True)
class Job:
    """The fields common to model jobs and code jobs."""

    name: str
    # The index in declaration order.
    position: int = 0
    inputs: Mapping[str, Input] = field(default_factory=dict)
    # The first is the primary output.
    outputs: tuple[str, ...] = ()
    role: str | None = None
    parameters: Mapping[str, str] = field(default_factory=dict)
    # The roster of a template, and the key of an instance.
    each: str | None = None
    key: str | None = None
    # As declared on the job. `Role.approval` combines it with the type's.
    approval: bool = False

    def with_key(self, key: str) -> "Job":
        """Return the instance of this template for `key`."""
        return copy_with(
            self,
            name=format_instance(self.name, key),
            key=key,
            role=self.role and self.role.replace(KEY, key),
            inputs={name: spec.with_key(key) for name, spec in self.inputs.items()},
        )


@dataclass(frozen=True, kw_only=True)
class ModelJob(Job):
    """A job that is handed out to a worker. `instruction` names one of its file inputs."""

    instruction: str
    # The cap on attempts in the whole run.
    max_attempts: int | None = None
    # The further attempts allowed on the same inputs.
    retries: int | None = None
    temperature: float | None = None
    max_tokens: int | None = None


@dataclass(frozen=True, kw_only=True)
class CodeJob(Job):
    """A job that the executor runs by calling the function at the dotted path `handler`."""

    handler: str
    # In seconds.
    timeout: float | None = None
    # If a file input changed since this job refused an output, it reruns before the writer.
    recheck: bool = False


class Relation(NamedTuple):
    """A relation that the type declares from the role `origin` to the role `partner`."""

    origin: str
    kind: str
    partner: str

    @property
    def name(self) -> str:
        """The relation as `origin:kind:partner`."""
        return ":".join(self)

    def get_other_end(self, role: str) -> str:
        """Return the end that is not `role`."""
        return self.partner if role == self.origin else self.origin


class RoleCondition(NamedTuple):
    """Permits a role while `field` of `role`, or of its item of that roster, is in `values`."""

    role: str
    field: str
    values: tuple[str, ...]


class Role(NamedTuple):
    """A role of the type. Format 1 stores the fields by position, so new ones go last."""

    name: str
    path: str
    # The relations that have this role at either end.
    relations: tuple[Relation, ...] = ()
    choices: Mapping[str, tuple[str, ...]] = {}
    when: RoleCondition | None = None
    each: str | None = None
    partial: bool = False
    key: str | None = None
    # Derived from the plan: whether this is a roster, and if so the role templates over it.
    roster: bool = False
    templates: tuple[str, ...] = ()
    filler: str | None = None
    # Derived from the plan: the code jobs that read a version, each with its input's kind.
    reader_jobs: tuple[tuple[str, str], ...] = ()
    # Whether the type or the filling job requires the operator's approval.
    approval: bool = False
    # The failed keys that a partial role tolerates: a count, or if that is None a percentage.
    max_failed_count: int | None = None
    max_failed_percent: int = DEFAULT_MAX_FAILED_PERCENT
    # The fraction of the roster's keys for which a template is permitted.
    sample: float = 1.0
    item_condition: RoleCondition | None = None
    # Whether the role has its own `item_condition`, without `allow-empty`.
    requires_match: bool = False

    def with_key(self, key: str) -> "Role":
        """Return the instance of this template for `key`."""
        return self._replace(
            name=format_instance(self.name, key),
            key=key,
            path=self.path.replace(KEY, key),
            relations=tuple(
                Relation(*(part.replace(KEY, key) for part in relation))
                for relation in self.relations
            ),
            filler=self.filler and format_instance(self.filler, key),
            reader_jobs=tuple((job.replace(KEY, key), kind) for job, kind in self.reader_jobs),
        )


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A validated plan with its type. `jobs` is in declaration order."""

    name: str
    jobs: Mapping[str, Job]
    roles: Mapping[str, Role]
    parameters: Mapping[str, str]
    # Absolute paths.
    path: str
    library: str
    text: str
    # The type's path in the library, and its text.
    type_spec: str
    type_text: str


_FORMAT_1_INPUT_FIELDS = (
    *("kind", "target", "required", "order_only", "relation", "outcome", "fold", "fields"),
    *("role", "origin", "is_stored"),
)
_DEFAULT_INPUT, _TUPLE_FIELDS = Input(""), {"fields", "include", "exclude"}
_DEFAULTS: dict[type, list[tuple[str, Any]]] = {
    cls: [(member.name, member.default) for member in fields(cls)]
    for cls in (Input, ModelJob, CodeJob)
}


def _encode_fields(value: Input | Job) -> dict[str, Any]:
    pairs = ((name, getattr(value, name), default) for name, default in _DEFAULTS[type(value)])
    return {name: actual for name, actual, default in pairs if actual != default}


def encode_job(job: Job) -> dict[str, Any]:
    """Return `job` as JSON data keyed by field name, without the fields at their defaults."""
    return _encode_fields(job) | {
        "kind": str(JobKind.MODEL if isinstance(job, ModelJob) else JobKind.CODE),
        "inputs": {name: _encode_fields(spec) for name, spec in job.inputs.items()},
    }


def decode_job(data: dict[str, Any]) -> Job:
    """Invert `encode_job`, consuming `data`. Also accepts format 1, with positional inputs."""
    inputs = {name: _decode_input(values) for name, values in data["inputs"].items()}
    for name, spec in inputs.items():
        if not spec.handed_from and spec.kind == "handed":
            # Format 1 stored the resolved address as the target.
            producer, producer_input = split_address(spec.target)
            attempt = (InputKind.ATTEMPT, producer)
            record = next(key for key, it in inputs.items() if (it.kind, it.target) == attempt)
            target = format_address(record, producer_input)
            inputs[name] = replace(spec, target=target, handed_from=spec.target)
    data.update(inputs=inputs, outputs=tuple(data.get("outputs", ())))
    return ModelJob(**data) if data.pop("kind") == JobKind.MODEL else CodeJob(**data)


def _decode_input(data: dict[str, Any] | list[Any]) -> Input:
    if isinstance(data, list):
        data = dict(zip(_FORMAT_1_INPUT_FIELDS, data, strict=True))
    for name in data.keys() & _TUPLE_FIELDS:
        data[name] = None if data[name] is None else tuple(data[name])
    return copy_with(_DEFAULT_INPUT, **data)


def encode_role(role: Role) -> dict[str, Any]:
    """Return `role` as JSON data keyed by field name, without the fields at their defaults."""
    defaults = Role._field_defaults
    return {name: value for name, value in role._asdict().items() if value != defaults.get(name)}


def decode_role(data: dict[str, Any] | list[Any]) -> Role:
    """Invert `encode_role`. Also accepts format 1, which is positional."""
    role = Role(*data) if isinstance(data, list) else Role(**data)
    return role._replace(
        relations=tuple(Relation(*relation) for relation in role.relations),
        choices={name: tuple(values) for name, values in role.choices.items()},
        when=_decode_condition(role.when),
        item_condition=_decode_condition(role.item_condition),
        templates=tuple(role.templates),
        reader_jobs=tuple((job, kind) for job, kind in role.reader_jobs),
    )


def _decode_condition(values: Any) -> RoleCondition | None:
    return RoleCondition(values[0], values[1], tuple(values[2])) if values else None

"""A type and a plan, with templates expanded one key at a time."""

import functools
from dataclasses import dataclass, field, replace
from typing import NamedTuple

ADDRESSES = (
    "file",
    "metadata",
    "role",
    "output",
    "attempt",
    "handed",
    "judgment",
    "refusal",
    "coverage",
    "item",
)


def get_template(name):
    return name.partition("[")[0]


def get_key(name):
    return name.partition("[")[2].removesuffix("]") or None


class Relation(NamedTuple):
    """A relation, or one instance of a relation to a template."""

    origin: str
    kind: str
    partner: str

    @classmethod
    def parse(cls, name):
        return cls(*name.split(":"))

    def __str__(self):
        return ":".join(self)

    @property
    def ends(self):
        return self.origin, self.partner

    def get_other_end(self, role):
        return self.partner if role == self.origin else self.origin


@dataclass(frozen=True)
class Input:
    """A parsed input address."""

    kind: str
    target: str
    part: str = ""  # The output's name, or the handed input's.
    required: bool = True
    order_only: bool = False
    relation: Relation | None = None
    outcome: str = ""
    fields: tuple | None = None
    strict: bool = False


@dataclass(frozen=True)
class Job:
    """A job, or one instance of a template."""

    name: str
    is_model: bool
    role: str | None
    inputs: dict
    outputs: tuple
    max_attempts: int | None
    handler: str | None
    parameters: dict = field(default_factory=dict)
    retries: int | None = None

    @property
    def key(self):
        return get_key(self.name)

    def is_own_refusal(self, source):
        return source.kind == "refusal" and source.target == self.name

    def get_counted_inputs(self):
        """The inputs whose change starts a new retry count: triggers, and order-only files."""
        files = {name: source for name, source in self.inputs.items() if source.kind == "file"}
        return self.get_triggers() | files

    def get_triggers(self):
        """The inputs that are compared with their pins, for currency and for holding alike."""
        return {
            name: source
            for name, source in self.inputs.items()
            if not source.order_only and not self.is_own_refusal(source)
        }


class Declaration:
    """One revision of a type and a plan."""

    def __init__(self, type_document, plan_document, revision=1):
        self.revision, self.documents = revision, (type_document, plan_document)
        self.roles = type_document["roles"]
        self._criteria = plan_document.get("criteria", {})
        self._entries = plan_document["jobs"]
        self._jobs = {}
        self._fillers = {
            entry["role"]: name for name, entry in self._entries.items() if "role" in entry
        }
        self.roster = next((role["each"] for role in self.roles.values() if "each" in role), None)

    @functools.cached_property
    def definitions(self):
        """For each declared job, the part of the declaration that can affect its result."""
        return {name: self._build_definition(name, entry) for name, entry in self._entries.items()}

    def _build_definition(self, name, entry):
        job = self.get_job(name)
        definition = [job.role, job.outputs, job.handler, job.parameters, job.get_triggers()]
        if not job.is_model:
            roles = {entry.get("role"), *(self._find_role(job, s) for s in job.inputs.values())}
            if any(source.kind == "coverage" for source in job.inputs.values()):
                roles.update(self.roles)
                # A job that reads the whole artifact and fills no role publishes each revision.
                definition.append(job.role or self.revision)
            relations = self.list_relations(["*"])
            definition += [
                (
                    self.roles[role]["path"],
                    {r for r in relations if role in map(get_template, r.ends)},
                )
                for role in sorted(map(get_template, filter(None, roles)))
            ]
        return definition

    def _find_role(self, job, source):
        """Return the role whose member, candidate or fold `source` holds, or None."""
        if source.kind == "handed":
            producer = self.get_job(job.inputs[source.target].target)
            return self._find_role(producer, producer.inputs[source.part])
        if source.kind == "output":
            producer = self.get_job(source.target)
            return producer.role if source.part == producer.outputs[0] else None
        return source.target if source.kind in ("role", "fold") else None

    def get_role(self, name):
        return self.roles[get_template(name)]

    def get_path(self, role):
        return self.get_role(role)["path"].replace("{key}", get_key(role) or "")

    def list_role_names(self, keys):
        return _expand(self.roles, keys)

    def list_jobs(self, keys):
        return [self.get_job(name) for name in _expand(self._entries, keys)]

    def get_job(self, name):
        if name not in self._jobs:
            self._jobs[name] = self._build_job(name)
        return self._jobs[name]

    def get_producing_job(self, role):
        return self.get_job(
            _add_key(self._entries, self._fillers[get_template(role)], get_key(role))
        )

    def list_relations(self, keys):
        declared = [
            Relation(origin, kind, partner)
            for origin, role in self.roles.items()
            for kind, partners in role.get("relations", {}).items()
            for partner in partners
        ]
        return [
            instance for relation in declared for instance in self.expand_relation(relation, keys)
        ]

    def expand_relation(self, relation, keys):
        if not any("each" in self.roles.get(end, ()) for end in relation.ends):
            return [relation]
        return [
            Relation(
                _add_key(self.roles, relation.origin, key),
                relation.kind,
                _add_key(self.roles, relation.partner, key),
            )
            for key in keys
        ]

    def _build_job(self, name):
        entry, key = self._entries[get_template(name)], get_key(name)
        inputs = {
            input_name: self._bind(_parse_input(address), key)
            for input_name, address in entry.get("inputs", {}).items()
        }
        for group in entry.get("criteria", ()):
            inputs |= {alias: Input("file", path) for alias, path in self._criteria[group].items()}
        inputs["refusal"] = Input("refusal", name, required=False)
        return Job(
            name=name,
            is_model=entry["kind"] == "model",
            role=_add_key(self.roles, entry["role"], key) if "role" in entry else None,
            inputs=inputs,
            outputs=tuple(entry.get("outputs", ())),
            max_attempts=entry.get("max-attempts"),
            retries=entry.get("retries"),
            handler=entry.get("handler"),
            parameters=entry.get("parameters", {}),
        )

    def _bind(self, source, key):
        if key is None:
            return source
        if source.kind == "file":
            return replace(source, target=source.target.replace("{key}", key))
        if source.kind in ("output", "attempt", "refusal"):
            return replace(source, target=_add_key(self._entries, source.target, key))
        if source.kind == "judgment":
            source = replace(source, relation=self.expand_relation(source.relation, [key])[0])
        if source.kind in ("role", "judgment"):
            return replace(source, target=_add_key(self.roles, source.target, key))
        return source


def _add_key(entries, name, key):
    return f"{name}[{key}]" if key and "each" in entries[name] else name


def _expand(entries, keys):
    return [
        instance
        for name, entry in entries.items()
        for instance in ([f"{name}[{key}]" for key in keys] if "each" in entry else [name])
    ]


def _parse_input(address):
    kind = next(kind for kind in ADDRESSES if kind in address)
    target, _, part = str(address[kind]).partition(":")
    return Input(
        kind="fold" if "fold" in address else kind,
        target=target,
        part=part,
        required=address.get("required", True),
        order_only=address.get("order-only", False),
        relation=Relation.parse(address["relation"]) if "relation" in address else None,
        outcome=address.get("outcome", ""),
        fields=tuple(address["fields"]) if "fields" in address else None,
        strict=address.get("fold") == "strict",
    )

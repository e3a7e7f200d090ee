"""JSON Schemas of the plan, type and contract files, for editors. The loader is the authority."""

from typing import Any

from hornwork.loader.jobs import ADDRESSES, JOB_KEYS
from hornwork.loader.short_form import DEFAULTS_KEYS, PRODUCER_KEYS

Schema = dict[str, Any]

# The loader takes any scalar as text, where an editor's YAML sees a number or a boolean.
_TEXT: Schema = {"type": ["string", "number", "boolean"]}
_FLAG: Schema = {"type": "boolean"}
_COUNT: Schema = {"type": "integer", "minimum": 1}
_NUMBER: Schema = {"type": "number", "minimum": 0}
_PERCENTAGE: Schema = {"type": "string", "pattern": "^[0-9.]+ ?%$"}
_TEXTS: Schema = {"type": ["array", "null"], "items": _TEXT, "uniqueItems": True}


def build_schemas() -> dict[str, Schema]:
    """Return the schemas named `plan`, `type` and `contract`."""
    return {
        name: {
            "$schema": "http://json-schema.org/draft-07/schema#",
            "title": f"Hornwork {name}",
            **schema,
        }
        for name, schema in {
            "plan": _build_plan_schema(),
            "type": _build_type_schema(),
            "contract": _build_contract_schema(),
        }.items()
    }


def _make_object_schema(keys: dict[str, tuple[Schema, str]], *required: str) -> Schema:
    properties = {key: {**schema, "description": text} for key, (schema, text) in keys.items()}
    closed = {"type": "object", "properties": properties, "additionalProperties": False}
    return closed | ({"required": list(required)} if required else {})


def _make_mapping_schema(value: Schema) -> Schema:
    return {"type": ["object", "null"], "additionalProperties": value}


_NOTE = {"description": (_TEXT, "A note for readers.")}
_APPROVAL = {"approval": ({"enum": ["required", "none"]}, "Whether the operator must approve it.")}
_SHARED = {
    **_NOTE,
    **_APPROVAL,
    "retries": (_COUNT | {"minimum": 0}, "Further attempts allowed on the same inputs."),
    "temperature": (_NUMBER, "The sampling temperature of the model worker."),
    "max-tokens": (_COUNT, "The model worker's limit on output tokens."),
    "timeout": (_NUMBER, "The seconds that a code job may take."),
    "recheck": (_FLAG, "Whether an edited check reruns before the writer that it refused."),
    "inputs": (
        _make_mapping_schema({"$ref": "#/definitions/input"}),
        "What the job reads, by name.",
    ),
    "parameters": (
        _make_mapping_schema(_TEXT),
        "Text for the worker or handler; may hold placeholders.",
    ),
    "criteria": (_TEXTS, "The criteria groups whose files are inputs."),
    "handler": (_TEXT, "The dotted path of a Python function."),
}


def _build_plan_schema() -> Schema:
    defaults = _make_mapping_schema({"type": [*_TEXT["type"], "null"]})
    keys = {
        **_NOTE,
        "name": (_TEXT, "The plan's name; by default that of the file."),
        "type": (_TEXT, "The type file, as a path in the library."),
        "parameters": ({"anyOf": [_TEXTS, defaults]}, "Run parameters, or their defaults."),
        "criteria": (
            _make_mapping_schema(_make_mapping_schema(_TEXT)),
            "Named groups of file inputs.",
        ),
        "roles": (
            _make_mapping_schema(_build_entry_schema()),
            "The short form: each role's producer.",
        ),
        "defaults": (
            _build_defaults_schema(),
            "Keys for each role with its own instruction or handler.",
        ),
        "jobs": (
            _make_mapping_schema({"oneOf": [_build_job_schema(kind) for kind in JOB_KEYS]}),
            "The full form.",
        ),
        "publish": (_TEXT, "The directory to publish to."),
    }
    return _make_object_schema(keys, "type") | {
        "anyOf": [{"required": ["jobs"]}, {"required": ["roles"]}],
        "definitions": {"input": {"oneOf": [_build_input_schema(kind) for kind in ADDRESSES]}},
    }


def _build_entry_schema() -> Schema:
    keys = {
        **_SHARED,
        "instruction": (_TEXT, "The file that a model follows."),
        "items": (_TEXT, "A .csv, .tsv, .jsonl or .json file, or a glob: the roster's items."),
        "key": (_TEXT, "With `items`, the column that identifies a row."),
        "exclude": (_TEXTS, "With a glob in `items`, gitignore patterns to leave out."),
        "collect": (_TEXT, "The template whose members become the rows of this table."),
        "columns": (_TEXTS, "With `collect`, the columns to write, in order."),
        "check-inputs": (_SHARED["inputs"][0], "What its check reads and its writer does not."),
        "reads": (_TEXTS, "The roles that it reads, and reruns for."),
        "after": (_TEXTS, "The roles that it is handed, but does not rerun for."),
        "fields": (_TEXTS, "In a template, the fields of the item that it reads."),
        "attempts": (_COUNT, "The cap on attempts in the whole run."),
        "verified-by": ({"anyOf": [_TEXT, _TEXTS]}, "The roles that verify it in the type."),
        "contract": (_TEXT, "The contract file that its check applies."),
        "checks": (_TEXTS, "Functions that its check also calls."),
        "commands": (
            {"type": "array", "items": {"anyOf": [_TEXT, _build_command_schema()]}},
            "Commands that its check also runs.",
        ),
    }
    return _make_object_schema(keys) | {"oneOf": [{"required": [key]} for key in PRODUCER_KEYS]}


def _build_defaults_schema() -> Schema:
    properties = _build_entry_schema()["properties"]
    return _make_object_schema({}) | {"properties": {key: properties[key] for key in DEFAULTS_KEYS}}


def _build_job_schema(kind: str) -> Schema:
    keys = {
        **_SHARED,
        "kind": ({"const": str(kind)}, "Who does the work."),
        "role": (_TEXT, "The role that its primary output fills."),
        "each": (_TEXT, "The roster whose keys each get one of this job."),
        "outputs": (_TEXTS, "Its outputs; the first is primary."),
        "instruction": (_TEXT, "The name of the file input that the model follows."),
        "max-attempts": (_COUNT, "The cap on attempts in the whole run."),
    }
    required = ("instruction", "outputs") if kind == "model" else ("handler",)
    return _make_object_schema({key: keys[key] for key in JOB_KEYS[kind]}, "kind", *required)


def _build_input_schema(kind: str) -> Schema:
    keys: dict[str, tuple[Schema, str]] = {
        "file": (_TEXT, "A file or directory, in the library or absolute."),
        "metadata": ({"const": True}, "The run's id, plan and parameters."),
        "role": (_TEXT, "A role's member."),
        "output": (_TEXT, "JOB:OUTPUT, of the job's latest completion."),
        "attempt": (_TEXT, "A job's latest attempt record."),
        "handed": (_TEXT, "ATTEMPT-INPUT:PRODUCER-INPUT, as that attempt was handed it."),
        "judgment": (_TEXT, "The role whose member is judged."),
        "refusal": (_TEXT, "The job whose refusal is read."),
        "coverage": ({"const": True}, "The members and claims, once they are complete."),
        "item": (_TEXT, "The roster whose item is read."),
        "fold": ({"enum": ["strict", "outcome"]}, "Read every key of a template."),
        "relation": (_TEXT, "ORIGIN:KIND:PARTNER, in the judgment's scope."),
        "outcome": ({"enum": ["accepted", "refused"]}, "Accepted by default."),
        "fields": (_TEXTS, "The only fields that are handed over and tracked."),
        "include": (_TEXTS, "For a directory, gitignore patterns of the files to read."),
        "exclude": (_TEXTS, "For a directory, gitignore patterns of the files to leave out."),
        "imports": (_FLAG, "For a Python file, also track the library modules it imports."),
        "required": (_FLAG, "Whether the job needs it; true by default."),
        "order-only": (_FLAG, "Whether a change in it reruns nothing; false by default."),
    }
    allowed = (str(kind), *ADDRESSES[kind], "required", "order-only")
    required = (kind, "relation") if kind == "judgment" else (kind,)
    return _make_object_schema({key: keys[key] for key in allowed}, *required)


def _build_type_schema() -> Schema:
    when = {
        "role": (_TEXT, "The role that decides."),
        "field": (_TEXT, "One of that role's choices."),
        "in": (_TEXTS, "The values that permit and require this role."),
    }
    item_when = {"item": (_TEXT, "The field of the key's item that decides."), "in": when["in"]}
    allow_empty = {"allow-empty": (_FLAG, "Whether the values may match no item.")}
    conditions = [
        _make_object_schema(when, *when),
        _make_object_schema({**item_when, **allow_empty}, *item_when),
    ]
    role: dict[str, tuple[Schema, str]] = {
        **_APPROVAL,
        "max-failed": (
            {"anyOf": [_COUNT | {"minimum": 0}, _PERCENTAGE]},
            "The failed keys that `partial` tolerates; 50% by default.",
        ),
        "sample": (_PERCENTAGE, "The share of the keys for which the role exists."),
        "path": (_TEXT, "Where the member stands in the artifact."),
        "relations": (_make_mapping_schema(_TEXTS), "For each kind of relation, the partners."),
        "choices": (_make_mapping_schema(_TEXTS), "For a field, the values that it may have."),
        "when": ({"oneOf": conditions}, "The condition under which the role exists."),
        "each": (_TEXT, "The roster whose keys each get one of this role."),
        "partial": (_FLAG, "Whether the artifact may be published without failed keys."),
    }
    return _make_object_schema(
        {**_NOTE, "roles": (_make_mapping_schema(_make_object_schema(role, "path")), "The roles.")},
        "roles",
    )


def _build_command_schema() -> Schema:
    codes = {"type": "array", "items": {"type": "integer", "minimum": 1, "maximum": 255}}
    keys = {
        "run": (_TEXT, "The command line."),
        "refusal-codes": (codes, "The exit codes that refuse the candidate. The default is [1]."),
    }
    return _make_object_schema(keys, "run")


def _build_contract_schema() -> Schema:
    citations = {
        "input": (_TEXT, "The file input in which `path:line` must resolve."),
        "sections": (_TEXTS, "The sections in which each list item needs a citation."),
    }
    keys = {
        **_NOTE,
        "fields": ({"type": "object"}, "A JSON Schema for the member's fields."),
        "sections": (_TEXTS, "The headings that must be there, with text under them."),
        "links": (_TEXTS, "The partners that the member must link to."),
        "allow-links": (_TEXTS, "Patterns of link targets that need not be members."),
        "citations": (
            _make_object_schema(citations, "input"),
            "How citations of source lines are checked.",
        ),
    }
    return _make_object_schema(keys)

"""Parses the entries of a plan's `roles` section. `expansion` turns them into jobs."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from hornwork.loader.artifact_type import is_permitted_with, list_subjects, list_verifiers
from hornwork.loader.jobs import MODEL_OPTION_KEYS, JobParser
from hornwork.loader.validator import to_optional_str
from hornwork.loader.yaml_nodes import MappingNode, Node, ScalarNode, SequenceNode, make_scalar
from hornwork.model.enums import InputKind
from hornwork.model.placeholders import substitute_placeholders
from hornwork.model.plan import OWN_REFUSAL, Input, Role

CHECK, APPLY, ASSEMBLE, ITEMS, ITEM_FILE, COLLECT = (
    f"hornwork.handlers.{name}"
    for name in ("check", "apply", "assemble", "list_items", "read_item_file", "collect")
)
DEFAULT_RETRIES = 2
_MODEL_KEYS = ("attempts", *MODEL_OPTION_KEYS)
# Each key that says what produces a role, with the keys that are valid only beside it.
PRODUCER_KEYS = {
    "instruction": _MODEL_KEYS,
    "handler": (),
    "items": ("key", "exclude"),
    "collect": ("columns",),
}
DEFAULTS_KEYS = (
    *("reads", "after", "fields", "inputs", "check-inputs", "parameters", *_MODEL_KEYS),
    *("contract", "criteria", "checks", "commands", "approval", "timeout", "recheck"),
)
COMMAND_KEYS = ("run", "refusal-codes")
ENTRY_KEYS = (
    *PRODUCER_KEYS,
    *DEFAULTS_KEYS,
    *("key", "exclude", "columns", "verified-by", "description"),
)
# The expansion gives a writer or its check inputs with these names.
RESERVED_INPUT_NAMES = (
    *("instruction", "contract", "item", "candidate", "verdict", "producer", "answered"),
    *("answers", "applied", OWN_REFUSAL),
)
_WILDCARD = re.compile(r"[*?]|\[.+\]")


@dataclass
class RoleEntry:
    """One parsed entry of `roles`, with `defaults` applied."""

    role: Role
    location: ScalarNode
    fields: dict[str, Node]
    # The writer's inputs, those of the check alone, and the contract and criteria of both.
    inputs: dict[str, Input] = field(default_factory=dict)
    check_inputs: dict[str, Input] = field(default_factory=dict)
    criteria: dict[str, Input] = field(default_factory=dict)
    # The node that declares each of those inputs.
    locations: dict[str, Node] = field(default_factory=dict)
    instruction: Input | None = None
    handler: str | None = None
    approval: bool = False
    # Keyword arguments of `ModelJob` and `CodeJob`.
    model_options: dict[str, Any] = field(default_factory=dict)
    code_options: dict[str, Any] = field(default_factory=dict)
    parameters: dict[str, str] = field(default_factory=dict)
    functions: list[ScalarNode] = field(default_factory=list)
    commands: list[ScalarNode] = field(default_factory=list)
    # The exit codes that refuse, by the command's position in `commands`, counted from 1.
    refusal_codes: dict[int, str] = field(default_factory=dict)

    @property
    def glob(self) -> str | None:
        """The pattern of a roster whose `items` are files."""
        return self.parameters.get("glob") if self.handler == ITEMS else None


def make_member_input_name(role: str) -> str:
    """Return the name of the input that holds the member of `role`."""
    return f"{role}.member" if role in RESERVED_INPUT_NAMES else role


def make_member_input(other: Role, role: Role, *, order_only: bool = False) -> Input:
    """Return how the job of `role` reads `other`: as a member, or across keys as a fold."""
    required = is_permitted_with(other, role)
    if other.each and other.each != role.each:
        fold = "outcome" if other.partial else "strict"
        return Input(InputKind.FOLD, other.name, required, order_only, fold=fold)
    return Input(InputKind.ROLE, other.name, required, order_only)


class RoleEntryParser:
    """Parses `roles` entries against the type's `roles`, with the plan's `defaults` node."""

    def __init__(
        self, job_parser: JobParser, roles: Mapping[str, Role], defaults: Node | None
    ) -> None:
        self.job_parser, self.validator, self.roles = job_parser, job_parser.validator, roles
        self.defaults: dict[str, Node] = {}
        if defaults is not None:
            self.defaults = self.validator.parse_fields(defaults, "`defaults`", DEFAULTS_KEYS)

    def parse_entry(self, name: ScalarNode, node: Node) -> RoleEntry | None:
        """Parse the entry of role `name`. Return None if the type has no such role."""
        validator, job_parser, subject = self.validator, self.job_parser, f"role {name}"
        fields = validator.parse_fields(node, subject, ENTRY_KEYS)
        if name not in self.roles:
            validator.report_unknown(name, "the type has no role", name, self.roles)
            return None
        fields = self._apply_defaults(self.roles[name], fields)
        entry = RoleEntry(self.roles[name], name, fields)
        is_template = entry.role.each is not None
        entry.parameters = job_parser.parse_job_parameters(
            subject, fields.get("parameters"), is_template
        )
        self._parse_producer(entry, subject)
        self._parse_member_inputs(entry, subject)
        for key, inputs in (("inputs", entry.inputs), ("check-inputs", entry.check_inputs)):
            for label, value in validator.iter_entries(fields.get(key), f"the {key} of {subject}"):
                spec = job_parser.parse_input(
                    name, f"input {label} of {subject}", value, is_template
                )
                if spec is not None and self._register_input_name(entry, label, label):
                    inputs[str(label)] = spec
        self._parse_criteria(entry, subject)
        self._check_verifiers(entry, subject)
        entry.approval = validator.parse_approval(fields.get("approval"), subject)
        entry.code_options = job_parser.parse_code_options(subject, fields, recheck=True)
        entry.functions = validator.parse_scalars(fields.get("checks"), f"the checks of {subject}")
        self._parse_commands(entry, fields.get("commands"), subject)
        for command in entry.commands:
            job_parser.record_placeholders(command, is_template)
        return entry

    def _parse_commands(self, entry: RoleEntry, node: Node | None, subject: str) -> None:
        """Parse a list of command lines, or of `{run: LINE, refusal-codes: [...]}`."""
        validator = self.validator
        if not isinstance(node, SequenceNode):
            entry.commands = validator.parse_scalars(node, f"the commands of {subject}")
            return
        for item in node:
            options, description = {"run": item}, f"a command of {subject}"
            if isinstance(item, MappingNode):
                options = validator.parse_fields(item, description, COMMAND_KEYS, ("run",))
            if (command := validator.parse_scalar(options.get("run"), description)) is None:
                continue
            entry.commands.append(command)
            if "refusal-codes" in options:
                codes = validator.parse_scalars(options["refusal-codes"], "refusal-codes")
                entry.refusal_codes[len(entry.commands)] = " ".join(codes)

    def _apply_defaults(self, role: Role, fields: dict[str, Node]) -> dict[str, Node]:
        """Merge mappings by name; any other value in `fields` replaces the default."""
        if "items" in fields or "collect" in fields or fields.get("handler") == ASSEMBLE:
            return fields
        merged = dict(fields)
        for key, default in self.defaults.items():
            if (key in _MODEL_KEYS and "handler" in fields) or (key == "fields" and not role.each):
                continue
            own = merged.setdefault(key, default)
            if isinstance(own, MappingNode) and isinstance(default, MappingNode):
                merged[key] = mapping = MappingNode(default | own)
                mapping.line = own.line
        return merged

    def _parse_producer(self, entry: RoleEntry, subject: str) -> None:
        validator, fields = self.validator, entry.fields
        producers = [key for key in PRODUCER_KEYS if key in fields]
        if len(producers) != 1:
            problem = " and ".join(producers) or "no instruction and no handler"
            hint = (
                "Give one of `instruction: FILE` for a model, `handler: module.function`, "
                "`items: FILE` and `collect: ROLE`."
            )
            validator.report_error(entry.location, f"{subject} has {problem}. {hint}")
            return
        (producer,) = producers
        for other, keys in PRODUCER_KEYS.items():
            for key in (key for key in keys if other != producer and key in fields):
                message = f"{subject} has `{producer}`, and `{key}` is valid only with `{other}`."
                validator.report_error(fields[key], f"{message} Remove `{key}`.")
        if producer == "instruction":
            entry.instruction = self._parse_file_input(entry, "instruction", subject)
            entry.model_options = self.job_parser.parse_model_options(subject, fields, "attempts")
            if "attempts" not in fields and "retries" not in fields:
                entry.model_options["retries"] = DEFAULT_RETRIES
            return
        text = validator.parse_scalar(fields[producer], f"`{producer}` of {subject}")
        entry.handler = ""
        if text is None:
            return
        if producer == "handler":
            entry.handler = str(text)
        elif entry.role.each:
            message = f"{subject} has `each` in the type, and `{producer}` fills a single role."
            validator.report_error(text, f"{message} Remove one.")
        elif producer == "items":
            self._parse_items(entry, subject, text)
        else:
            self._parse_collect(entry, subject, text)

    def _parse_items(self, entry: RoleEntry, subject: str, text: ScalarNode) -> None:
        job_parser, validator = self.job_parser, self.validator
        job_parser.record_placeholders(text, False)
        source, pattern = _split_glob(text, job_parser)
        if (target := job_parser.resolve_file_path(make_scalar(source, text.line), False)) is None:
            return
        if pattern is None and os.path.isdir(os.path.join(job_parser.library, target)):
            pattern = "**/*"
        key = validator.parse_scalar(entry.fields.get("key"), f"`key` of {subject}")
        exclude = validator.parse_strings(entry.fields.get("exclude"), f"`exclude` of {subject}")
        if key is not None and pattern is not None:
            message = f"the items of {subject} are files, whose keys come from their paths."
            validator.report_error(key, f"{message} Remove `key`.")
        options = {"glob": pattern, "key": to_optional_str(key)}
        entry.parameters |= {name: value for name, value in options.items() if value}
        include = () if pattern is None else (f"/{pattern}",)
        if pattern is not None and "**" not in pattern:
            # Unlike a glob, a gitignore pattern also matches the contents of a directory.
            exclude += ("/" + "*/" * (pattern.count("/") + 1),)
        entry.handler, entry.locations["source"] = ITEMS, text
        entry.inputs["source"] = Input(InputKind.FILE, target, include=include, exclude=exclude)

    def _parse_collect(self, entry: RoleEntry, subject: str, name: ScalarNode) -> None:
        template = self.roles.get(name)
        if template is None or template.each is None:
            templates = [role.name for role in self.roles.values() if role.each]
            message = f"`collect` of {subject} needs a role with `each`, not"
            self.validator.report_unknown(name, message, name, templates)
            return
        entry.handler = COLLECT
        entry.inputs["members"] = make_member_input(template, entry.role)
        entry.inputs["roster"] = Input(InputKind.ROLE, template.each)
        entry.locations |= dict.fromkeys(entry.inputs, name)
        node = entry.fields.get("columns")
        if columns := self.validator.parse_strings(node, f"`columns` of {subject}"):
            entry.parameters["columns"] = json.dumps(columns)

    def _parse_file_input(self, entry: RoleEntry, key: str, subject: str) -> Input | None:
        text = self.validator.parse_scalar(entry.fields.get(key), f"the {key} of {subject}")
        if text is None:
            return None
        if (path := self.job_parser.resolve_file_path(text, bool(entry.role.each))) is None:
            return None
        entry.locations[key] = text
        return Input(InputKind.FILE, path)

    def _parse_member_inputs(self, entry: RoleEntry, subject: str) -> None:
        validator, role = self.validator, entry.role
        if role.each:
            names = validator.parse_strings(entry.fields.get("fields"), f"the fields of {subject}")
            fields = names if "fields" in entry.fields else None
            entry.inputs["item"] = Input(InputKind.ITEM, role.each, fields=fields)
        elif "fields" in entry.fields:
            message = f"`fields` selects from an item, and {subject} has no `each` in the type."
            hint = "For another input, write `inputs: {NAME: {role: ROLE, fields: [...]}}`."
            validator.report_error(entry.fields["fields"], f"{message} {hint}")
        subjects = set(list_subjects(role))
        for key in ("reads", "after"):
            node = entry.fields.get(key)
            for name in validator.parse_scalars(node, f"`{key}` of {subject}"):
                label = make_member_input_name(str(name))
                is_redundant = name == role.name or (key == "after" and name in subjects)
                if name not in self.roles:
                    message = f"`{key}` of {subject} has the unknown role"
                    validator.report_unknown(name, message, name, self.roles)
                elif is_redundant and node is self.defaults.get(key):
                    continue
                elif name == role.name:
                    hint = "Remove it: a rerun is given its previous output."
                    validator.report_error(
                        name, f"`{key}` of {subject} has the role itself. {hint}"
                    )
                elif is_redundant:
                    message = f"{subject} verifies {name}, which is under `after`."
                    hint = "Remove it: a verifier always reads its subjects."
                    validator.report_error(name, f"{message} {hint}")
                # A template reads only its item of the roster, so a new key reruns no other key.
                elif name != role.each and self._register_input_name(entry, label, name):
                    spec = make_member_input(self.roles[name], role, order_only=key == "after")
                    entry.inputs[label] = spec

    def _parse_criteria(self, entry: RoleEntry, subject: str) -> None:
        if contract := self._parse_file_input(entry, "contract", subject):
            entry.criteria["contract"] = contract
        for name, path in self.job_parser.iter_criteria(subject, entry.fields.get("criteria")):
            if (target := self.job_parser.resolve_file_path(path, bool(entry.role.each))) is None:
                continue
            spec = Input(InputKind.FILE, target)
            is_contract = name == "contract" and name not in entry.criteria
            if (
                is_contract
                or entry.criteria.get(name) == spec
                or self._register_input_name(entry, name, path)
            ):
                entry.criteria[str(name)], entry.locations[name] = spec, path

    def _register_input_name(self, entry: RoleEntry, name: str, location: Node) -> bool:
        if name in RESERVED_INPUT_NAMES or name in entry.locations:
            message = f"role {entry.role.name} already has an input named {name}."
            self.validator.report_error(location, f"{message} Rename or remove this one.")
            return False
        entry.locations[name] = location
        return True

    def _check_verifiers(self, entry: RoleEntry, subject: str) -> None:
        validator = self.validator
        if (node := entry.fields.get("verified-by")) is None:
            return
        label = f"`verified-by` of {subject}"
        listed = [node] if isinstance(node, ScalarNode) else validator.parse_scalars(node, label)
        declared = list_verifiers(entry.role)
        for name in listed:
            if name not in self.roles:
                message = f"{subject} is verified by the unknown role"
                validator.report_unknown(name, message, name, self.roles)
            elif name not in declared:
                message = f"the type does not have {name} verify {subject}."
                hint = f"Give {name} `relations: {{verifies: [{entry.role.name}]}}` there."
                validator.report_error(name, f"{message} {hint}")
        if set(listed) < set(declared):
            missing = ", ".join(name for name in declared if name not in listed)
            message = f"the type also has {missing} verify {subject}. List it here."
            validator.report_error(node, message)


def _split_glob(text: str, job_parser: JobParser) -> tuple[str, str | None]:
    """Split `text` into a directory and the pattern below it, or `(text, None)` for a plain path.

    The value of a parameter is searched for wildcards only if `text` itself has none.
    """
    base = ""
    if not _WILDCARD.search(text):
        value = os.path.expanduser(substitute_placeholders(text, job_parser.parameters))
        base = job_parser.get_base_directory(text) if text.startswith("{param:") else ""
        if os.path.exists(os.path.join(base or job_parser.library, value)):
            return text, None
        parts = value.split("/")
    else:
        parts = text.split("/")
    index = next((index for index, part in enumerate(parts) if _WILDCARD.search(part)), None)
    if index is None:
        return text, None
    directory = "/".join(parts[:index]) or ("/" if index else ".")
    pattern = substitute_placeholders("/".join(parts[index:]), job_parser.parameters)
    return os.path.join(base, directory), pattern

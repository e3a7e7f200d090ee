"""Parses each full-form job in isolation. `linker` then resolves the references between jobs."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from hornwork.errors import DefectsError
from hornwork.loader.shipped import get_shipped_directory
from hornwork.loader.validator import YamlValidator, to_optional_str
from hornwork.loader.yaml_nodes import MappingNode, Node, ScalarNode, is_null
from hornwork.model import limits
from hornwork.model.enums import InputKind, JobKind, Outcome
from hornwork.model.identifiers import KEY
from hornwork.model.placeholders import find_placeholders, substitute_placeholders
from hornwork.model.plan import OWN_REFUSAL, CodeJob, Input, Job, ModelJob

_COMMON_JOB_KEYS = (
    *("kind", "role", "each", "inputs", "outputs", "criteria", "parameters", "approval"),
    "description",
)
MODEL_OPTION_KEYS = ("retries", "temperature", "max-tokens")
JOB_KEYS: dict[str, tuple[str, ...]] = {
    JobKind.MODEL: (*_COMMON_JOB_KEYS, "instruction", "max-attempts", *MODEL_OPTION_KEYS),
    JobKind.CODE: (*_COMMON_JOB_KEYS, "handler", "timeout", "recheck"),
}
# Each address key, with the options that it accepts beside `required` and `order-only`.
ADDRESSES: dict[str, tuple[str, ...]] = {
    InputKind.FILE: ("fields", "include", "exclude", "imports"),
    InputKind.METADATA: (),
    InputKind.ROLE: ("fold", "fields"),
    InputKind.OUTPUT: ("fields",),
    InputKind.ATTEMPT: (),
    InputKind.HANDED: (),
    InputKind.JUDGMENT: ("relation", "outcome"),
    InputKind.REFUSAL: (),
    InputKind.COVERAGE: (),
    InputKind.ITEM: ("fields",),
}


def make_own_refusal_input(job: str) -> dict[str, Input]:
    """Return the input through which every job reads its own refusal."""
    return {OWN_REFUSAL: Input(InputKind.REFUSAL, job, required=False)}


def _get_leading_parameter(text: str) -> str:
    return text.removeprefix("{param:").partition("}")[0]


class JobParser:
    """Parses jobs and inputs, and keeps their source locations for later diagnostics."""

    def __init__(
        self,
        validator: YamlValidator,
        library: str,
        parameters: Mapping[str, str],
        inherited: Mapping[str, str],
    ) -> None:
        self.validator, self.library, self.parameters = validator, library, dict(parameters)
        # The directory in which each parameter of an earlier revision was given.
        self.inherited = inherited
        self._defaults: dict[str, str] = {}
        self.criteria_groups: dict[str, dict[ScalarNode, ScalarNode]] = {}
        # The first use of each run parameter.
        self.parameter_locations: dict[str, Node] = {}
        # Keyed by (job,), (job, key) or (job, "inputs", name).
        self.locations: dict[tuple[str, ...], Node] = {}
        # The fallback location of each generated job.
        self.generated_locations: dict[str, Node] = {}
        # Jobs that could not be parsed, and jobs with errors: follow-on errors are suppressed.
        self.unparsed_jobs: set[str] = set()
        self.invalid_jobs: set[str] = set()
        # Paths that contain a parameter with no value.
        self.unresolved_paths: set[str] = set()
        self._input_count = 0

    def get_input_location(self, job: str, name: str) -> Node:
        """Return the node at which to report an error in input `name` of `job`."""
        location = self.locations.get((job, "inputs", name))
        return self.generated_locations[job] if location is None else location

    def count_inputs(self, count: int, location: Node) -> None:
        """Add `count` to the plan's total. Raise `DefectsError` above `MAX_INPUTS`."""
        self._input_count += count
        if self._input_count > limits.MAX_INPUTS:
            message = f"the plan is over the limit of {limits.MAX_INPUTS:,} inputs in all."
            self.validator.report_error(location, message)
            raise DefectsError(self.validator.diagnostics)

    def parse_run_parameters(self, node: Node | None) -> None:
        """Parse the plan's `parameters`: a list of names, or a mapping to defaults."""
        subject = "the plan's parameters"
        if not isinstance(node, MappingNode):
            names = self.validator.parse_names(node, subject)
            self.parameter_locations |= {str(name): name for name in names}
            return
        for name, value in self.validator.iter_entries(node, subject):
            self.parameter_locations[str(name)] = name
            default = self.validator.parse_scalar(value, f"the default of {name}")
            if not is_null(default):
                self._defaults[str(name)] = str(default)
                self.parameters.setdefault(str(name), str(default))

    def parse_criteria_groups(self, node: Node | None) -> None:
        """Parse the plan's `criteria` into `criteria_groups`."""
        for name, group in self.validator.iter_entries(node, "criteria"):
            paths = self.criteria_groups[name] = {}
            for input_name, value in self.validator.iter_entries(group, f"criteria group {name}"):
                if path := self.validator.parse_scalar(value, f"the path of {input_name}"):
                    paths[input_name] = path

    def iter_criteria(
        self, subject: str, node: Node | None
    ) -> Iterator[tuple[ScalarNode, ScalarNode]]:
        """Yield the input name and path of each file in the groups that `node` lists."""
        groups = self.criteria_groups
        for group in self.validator.parse_scalars(node, f"the criteria of {subject}"):
            if group not in groups:
                message = f"{subject} names the unknown group"
                self.validator.report_unknown(group, message, group, groups)
            yield from groups.get(group, {}).items()

    def parse_job(self, name: ScalarNode, node: Node, position: int) -> Job | None:
        """Parse one entry of `jobs`. Return None if its kind is missing or invalid."""
        validator, subject, kind = self.validator, f"job {name}", None
        if isinstance(node, MappingNode):
            kind_node = node.get(ScalarNode("kind"))
            kind = validator.parse_choice(kind_node, f"the kind of {subject}", JOB_KEYS)
        if kind is None:
            allowed = dict.fromkeys(JOB_KEYS[JobKind.MODEL] + JOB_KEYS[JobKind.CODE])
            validator.parse_fields(node, subject, allowed, ("kind",))
            return None
        required = ("instruction", "outputs") if kind == JobKind.MODEL else ("handler",)
        fields = validator.parse_fields(node, subject, JOB_KEYS[kind], required)
        self.locations[name,] = name
        self.locations |= {(name, key): value for key, value in fields.items()}
        each = to_optional_str(validator.parse_name(fields.get("each"), f"`each` of {subject}"))
        role = validator.parse_name(fields.get("role"), f"the role of {subject}")
        approval = validator.parse_approval(fields.get("approval"), subject)
        if approval and "role" not in fields:
            message = f"{subject} fills no role, so it has no member to approve. Remove `approval`."
            validator.report_error(fields["approval"], message)
        inputs = self._parse_inputs(name, fields, bool(each))
        common: dict[str, Any] = {
            "name": str(name),
            "position": position,
            "inputs": inputs,
            "outputs": self._parse_outputs(name, fields, "role" in fields or kind == JobKind.MODEL),
            "role": to_optional_str(role),
            "parameters": self.parse_job_parameters(subject, fields.get("parameters"), bool(each)),
            "each": each,
            "approval": approval,
        }
        if kind == JobKind.CODE:
            handler = validator.parse_scalar(fields.get("handler"), f"the handler of {subject}")
            options = self.parse_code_options(subject, fields, recheck=False)
            return CodeJob(**common, **options, handler=str(handler or ""))
        instruction = self._parse_instruction(name, fields, inputs)
        options = self.parse_model_options(subject, fields, "max-attempts")
        return ModelJob(**common, **options, instruction=instruction)

    def parse_model_options(
        self, subject: str, fields: dict[str, Node], attempts_key: str
    ) -> dict[str, Any]:
        """Return the `ModelJob` options in `fields`. `attempts_key` spells `max_attempts`."""
        validator = self.validator

        def select(key: str) -> tuple[Node | None, str]:
            return fields.get(key), f"`{key}` of {subject}"

        return {
            "max_attempts": validator.parse_count(*select(attempts_key)),
            "retries": validator.parse_count(*select("retries"), minimum=0),
            "temperature": validator.parse_number(*select("temperature"), allow_zero=True),
            "max_tokens": validator.parse_count(*select("max-tokens")),
        }

    def parse_code_options(
        self, subject: str, fields: dict[str, Node], *, recheck: bool
    ) -> dict[str, Any]:
        """Return the `CodeJob` options in `fields`. `recheck` is that key's default."""
        validator, timeout = self.validator, f"`timeout` of {subject}, in seconds,"
        return {
            "timeout": validator.parse_number(fields.get("timeout"), timeout, allow_zero=False),
            "recheck": validator.parse_boolean(
                fields.get("recheck"), f"`recheck` of {subject}", recheck
            ),
        }

    def parse_job_parameters(
        self, subject: str, node: Node | None, is_template: bool
    ) -> dict[str, str]:
        """Parse a job's `parameters`, leaving placeholders unsubstituted."""
        parameters = {}
        for name, value in self.validator.iter_entries(node, f"the parameters of {subject}"):
            text = self.validator.parse_scalar(value, f"parameter {name} of {subject}")
            if text is not None:
                self.record_placeholders(text, is_template)
                parameters[str(name)] = str(text)
        return parameters

    def record_placeholders(self, text: ScalarNode, is_template: bool) -> None:
        """Record the run parameters that `text` uses, and reject `{key}` outside a template."""
        for name in find_placeholders(text):
            if name.startswith("param:"):
                self.parameter_locations.setdefault(name.removeprefix("param:"), text)
            elif name == "key" and not is_template:
                message = f"{KEY} is valid only in a job with `each`. Add `each`."
                self.validator.report_error(text, message)

    def _parse_outputs(
        self, job: ScalarNode, fields: dict[str, Node], needs_primary: bool
    ) -> tuple[str, ...]:
        validator = self.validator
        outputs = validator.parse_names(fields.get("outputs"), f"the outputs of job {job}")
        if len({output.casefold() for output in outputs}) < len(outputs):
            message = f"two outputs of job {job} differ only in case."
            validator.report_error(fields["outputs"], message)
        if needs_primary and not fields.get("outputs"):
            message = f"job {job} needs a primary output. Add `outputs: [{job}]`."
            validator.report_error(job, message)
        return tuple(map(str, outputs))

    def _parse_instruction(
        self, job: str, fields: dict[str, Node], inputs: Mapping[str, Input]
    ) -> str:
        subject = f"the instruction of job {job}"
        if (name := self.validator.parse_scalar(fields.get("instruction"), subject)) is None:
            return ""
        spec = inputs.get(name)
        if (job, "inputs", name) not in self.locations:
            message = f"{subject} must name one of its inputs, not {name}."
            hint = "Write `instruction: instruction`, with the input `instruction: {file: PATH}`."
            self.validator.report_error(name, f"{message} {hint}")
        elif spec and (spec.kind != InputKind.FILE or not spec.required or spec.is_projection):
            self.validator.report_error(name, f"{name} must be a required, whole file input.")
        return str(name)

    def _parse_inputs(
        self, job: ScalarNode, fields: dict[str, Node], is_template: bool
    ) -> dict[str, Input]:
        validator, inputs = self.validator, {}
        for name, node in validator.iter_entries(fields.get("inputs"), f"the inputs of job {job}"):
            self.locations[job, "inputs", name] = name
            if spec := self.parse_input(job, f"input {name} of job {job}", node, is_template):
                inputs[str(name)] = spec
        for name, path in self.iter_criteria(f"job {job}", fields.get("criteria")):
            location = self.locations.setdefault((job, "inputs", name), path)
            if (target := self.resolve_file_path(path, is_template)) is None:
                continue
            spec = Input(InputKind.FILE, target)
            if inputs.setdefault(str(name), spec) != spec:
                groups = self.criteria_groups.items()
                group = next(group for group, paths in groups if paths.get(name) is path)
                message = f"input {name} of job {job} disagrees with criteria group {group}"
                hint = "Rename or match it."
                validator.report_error(location, f"{message}, which gives {path}. {hint}")
        own_refusal = make_own_refusal_input(str(job))[OWN_REFUSAL]
        if inputs.setdefault(OWN_REFUSAL, own_refusal) != own_refusal:
            message = f"`refusal` is job {job}'s own refusal. Give this input another name."
            validator.report_error(self.locations[job, "inputs", OWN_REFUSAL], message)
        return inputs

    def parse_input(self, job: str, subject: str, node: Node, is_template: bool) -> Input | None:
        """Parse one input of `job`. Return None if it is invalid."""
        validator = self.validator
        if (kind := self._parse_input_kind(subject, node)) is None:
            return None
        allowed = (kind, "required", "order-only", *ADDRESSES[kind])
        required_keys = (kind, "relation") if kind == InputKind.JUDGMENT else (kind,)
        fields = validator.parse_fields(node, subject, allowed, required_keys)
        if (text := validator.parse_scalar(fields.get(kind), f"the {kind} of {subject}")) is None:
            return None
        is_own_refusal = kind == InputKind.REFUSAL and text == job
        required = validator.parse_boolean(
            fields.get("required"), f"`required` of {subject}", not is_own_refusal
        )
        order_only = validator.parse_boolean(
            fields.get("order-only"), f"`order-only` of {subject}", False
        )
        if is_own_refusal and (required or order_only):
            message = f"{subject} is its own refusal, which is optional and a trigger."
            validator.report_error(node, message)
            return None
        target: str | None = str(text)
        if kind == InputKind.FILE:
            target = self.resolve_file_path(text, is_template)
        elif kind in (InputKind.METADATA, InputKind.COVERAGE):
            target = ""
            if not validator.parse_boolean(text, f"`{kind}` of {subject}", True):
                message = f"`{kind}` of {subject} must be true. Or remove the input."
                validator.report_error(text, message)
        if target is None:
            return None
        spec = Input(kind, target, required, order_only)
        has_options = kind == InputKind.JUDGMENT or any(key in fields for key in ADDRESSES[kind])
        return self._parse_input_options(spec, subject, fields) if has_options else spec

    def _parse_input_kind(self, subject: str, node: Node) -> str | None:
        keys = list(node) if isinstance(node, MappingNode) else []
        kinds = [str(key) for key in keys if key in ADDRESSES]
        if len(kinds) == 1:
            return kinds[0]
        if keys and not kinds and keys[0] not in ("required", "order-only"):
            message = f"{subject} has the unknown address"
            self.validator.report_unknown(keys[0], message, keys[0], ADDRESSES)
        else:
            message = f"{subject} needs exactly one address of {', '.join(ADDRESSES)}"
            self.validator.report_error(node, f"{message}, as in {{file: notes.md}}.")
        return None

    def _parse_input_options(self, spec: Input, subject: str, fields: dict[str, Node]) -> Input:
        validator = self.validator

        def select(key: str) -> tuple[Node | None, str]:
            return fields.get(key), f"`{key}` of {subject}"

        if spec.kind == InputKind.JUDGMENT:
            outcome = validator.parse_choice(*select("outcome"), tuple(Outcome))
            relation = to_optional_str(validator.parse_scalar(*select("relation")))
            return replace(spec, relation=relation, outcome=str(outcome or Outcome.ACCEPTED))
        spec = replace(
            spec,
            kind=InputKind.FOLD if "fold" in fields else spec.kind,
            fold=validator.parse_choice(*select("fold"), ("strict", "outcome")),
            fields=validator.parse_strings(*select("fields")) if "fields" in fields else None,
            include=validator.parse_strings(*select("include")),
            exclude=validator.parse_strings(*select("exclude")),
            imports=validator.parse_boolean(*select("imports"), False),
        )
        if spec.is_projection and fields["fields"] == []:
            validator.report_error(fields["fields"], f"`fields` of {subject} is empty. List them.")
        if spec.imports and not spec.target.endswith(".py"):
            message = f"`imports` of {subject} needs a Python file, not {spec.target}."
            validator.report_error(fields["imports"], message)
        return spec

    def resolve_file_path(self, text: ScalarNode, is_template: bool) -> str | None:
        """Return the normalized path with run parameters substituted, or None if it is invalid."""
        self.record_placeholders(text, is_template)
        path = substitute_placeholders(text, self.parameters)
        for name in find_placeholders(text):
            if name.startswith("param:") and name.removeprefix("param:") not in self.parameters:
                self.unresolved_paths.add(path)
                return path
            if name != "key" and not name.startswith("param:"):
                hint = "Read another job's work as an output or a role."
                self.validator.report_error(text, f"a file path cannot have {{{name}}}. {hint}")
                return None
        if not path or not path.isprintable():
            self.validator.report_error(text, f"the path {path!r} is empty or is not printable.")
            return None
        if text.startswith("{param:"):
            path = self._resolve_parameter_path(path, text)
        path = os.path.normpath(path)
        if path.split("/")[0] == "..":
            hint = "Move the file, pass --library, or give an absolute path."
            self.validator.report_error(text, f"the path {path} leaves the library. {hint}")
            return None
        return path

    def get_base_directory(self, text: str) -> str:
        """Return the working directory in which the parameter that starts `text` was given."""
        return self.inherited.get(_get_leading_parameter(text)) or os.getcwd()

    def _resolve_parameter_path(self, path: str, text: str) -> str:
        """Resolve against the working directory if `path` has a leading dot or is only there."""
        path, base = os.path.expanduser(path), self.get_base_directory(text)
        name = _get_leading_parameter(text)
        prefix = path.partition(KEY)[0].rpartition("/")[0] if KEY in path else path
        # `source=contracts` never means the directory of that name in a shipped plan.
        is_given = self.parameters[name] != self._defaults.get(name)
        is_shipped = is_given and os.path.dirname(self.library) == get_shipped_directory()
        in_library = not is_shipped and os.path.exists(os.path.join(self.library, prefix))
        if re.match(r"\.\.?(/|$)", path) or (
            not in_library and (is_shipped or os.path.exists(os.path.join(base, prefix)))
        ):
            return os.path.join(base, path)
        return path

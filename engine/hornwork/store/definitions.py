"""The definition of a job: the part of the declaration that can affect what the job produces.

Limits, order-only inputs and positions are not part of it. A model job's files count by their
content, which its pins cover, and not by their paths.
"""

from collections.abc import Mapping
from typing import Any

from hornwork.model.enums import InputKind, JobKind
from hornwork.model.identifiers import get_template
from hornwork.model.placeholders import substitute_placeholders
from hornwork.model.plan import CodeJob, Input, Job, ModelJob, Role


def build_definition(
    job: Job, parameters: Mapping[str, str], roles: Mapping[str, Role]
) -> dict[str, Any]:
    """Return each part of the definition of `job`, under a name that can be shown to the user."""
    is_model = isinstance(job, ModelJob)
    definition: dict[str, Any] = {
        "kind": JobKind.MODEL if is_model else JobKind.CODE,
        "role": job.role,
        "each": job.each,
        "outputs": job.outputs,
    }
    for name, text in job.parameters.items():
        definition[f"parameter {name}"] = substitute_placeholders(text, parameters)
    for name, spec in job.inputs.items():
        if not spec.order_only:
            definition[f"input {name}"] = _describe_input(spec, has_path=not is_model)
    if isinstance(job, ModelJob):
        definition |= {"instruction": job.instruction, "temperature": job.temperature}
    elif isinstance(job, CodeJob):
        definition |= {"handler": job.handler, **_describe_type(job, roles)}
    return definition


def _describe_input(spec: Input, *, has_path: bool) -> tuple[object, ...]:
    is_by_content = spec.kind == InputKind.FILE and not has_path
    target = None if is_by_content else spec.handed_from or spec.target
    # The kind of a fold decides only when it is complete. Its pin covers its content.
    return spec.kind, target, spec.required, spec.relation, spec.outcome, spec.fields


def _describe_type(job: CodeJob, roles: Mapping[str, Role]) -> dict[str, Any]:
    """Return what a handler can learn about the roles that `job` reads or fills."""
    names = {job.role, *(spec.role for spec in job.inputs.values())}
    parts: dict[str, Any] = {}
    if any(spec.origin == InputKind.COVERAGE for spec in job.inputs.values()):
        names.update(roles)
    for name in filter(None, names):
        role = roles[get_template(name)]
        relations = sorted(relation.name for relation in role.relations)
        parts[f"role {role.name}"] = (role.path, role.choices, relations)
    return parts


def list_differences(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """Return the keys at which `old` and `new` differ, in order."""
    return sorted(key for key in old.keys() | new.keys() if old.get(key) != new.get(key))

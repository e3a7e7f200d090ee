"""Serializes a loaded plan in the full form, which loads as the same jobs."""

from typing import Any

import yaml

from hornwork.loader.plan import list_missing_parameters
from hornwork.model.enums import InputKind, JobKind
from hornwork.model.identifiers import strip_key_placeholders
from hornwork.model.plan import OWN_REFUSAL, CodeJob, Input, Job, ModelJob, Plan


def build_full_form(plan: Plan) -> dict[str, Any]:
    """Return `plan` as the data of a plan file that has only `jobs`."""
    document: dict[str, Any] = {"name": plan.name, "type": plan.type_spec}
    if plan.parameters:
        document["parameters"] = {**plan.parameters, **dict.fromkeys(list_missing_parameters(plan))}
    return document | {"jobs": {name: _serialize_job(job) for name, job in plan.jobs.items()}}


def dump_yaml(document: dict[str, Any]) -> str:
    """Return `document` as YAML, in insertion order."""
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": 200}
    return str(yaml.dump(document, Dumper=dumper, default_flow_style=None, **options))


def _serialize_job(job: Job) -> dict[str, Any]:
    data: dict[str, Any] = {
        "kind": str(JobKind.MODEL if isinstance(job, ModelJob) else JobKind.CODE),
        "each": job.each,
        "role": job.role and strip_key_placeholders(job.role),
        "approval": "required" if job.approval else None,
    }
    if isinstance(job, ModelJob):
        data |= {"instruction": job.instruction, "max-attempts": job.max_attempts}
        data |= {"retries": job.retries, "temperature": job.temperature}
        data["max-tokens"] = job.max_tokens
    elif isinstance(job, CodeJob):
        data |= {"handler": job.handler, "timeout": job.timeout, "recheck": job.recheck or None}
    inputs = {
        name: _serialize_input(spec) for name, spec in job.inputs.items() if name != OWN_REFUSAL
    }
    data |= {"outputs": list(job.outputs) or None, "parameters": dict(job.parameters) or None}
    return _drop_none_values(data | {"inputs": inputs or None})


def _serialize_input(spec: Input) -> dict[str, Any]:
    target = spec.target if spec.kind == InputKind.FILE else strip_key_placeholders(spec.target)
    return _drop_none_values(
        {
            str(InputKind.ROLE if spec.kind == InputKind.FOLD else spec.kind): target or True,
            "fold": spec.fold,
            "fields": None if spec.fields is None else list(spec.fields),
            "include": list(spec.include) or None,
            "exclude": list(spec.exclude) or None,
            "imports": spec.imports or None,
            "relation": spec.relation and strip_key_placeholders(spec.relation),
            "outcome": spec.outcome,
            "required": None if spec.required else False,
            "order-only": spec.order_only or None,
        }
    )


def _drop_none_values(data: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in data.items() if value is not None}

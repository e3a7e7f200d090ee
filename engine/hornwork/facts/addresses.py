"""The address of an input, as the rules name it. Inputs that read the same value share one."""

import json
from dataclasses import replace

from hornwork.model.enums import InputKind
from hornwork.model.identifiers import (
    IMPORTS_VIEW,
    format_address,
    format_file_address,
    format_file_view,
    format_projection,
    split_address,
)
from hornwork.model.plan import Input, Job
from hornwork.store.plan_store import PlanStore

_KINDS_ADDRESSED_BY_TARGET = frozenset(
    (InputKind.ROLE, InputKind.OUTPUT, InputKind.ATTEMPT, InputKind.REFUSAL)
)


def make_address(job: str, name: str, spec: Input) -> str:
    """Return the address of `spec`, which is the input `name` of `job`."""
    if spec.kind in _KINDS_ADDRESSED_BY_TARGET and spec.fields is None:
        return spec.target
    if spec.is_projection and spec.kind != InputKind.FILE:
        return format_projection(
            make_address(job, name, replace(spec, fields=None)), spec.fields or ()
        )
    match spec.kind:
        case InputKind.FILE:
            return make_file_address(spec)
        case InputKind.HANDED:
            return spec.handed_from
        case InputKind.JUDGMENT | InputKind.ITEM:
            return format_address(job, name)
        case InputKind.FOLD:
            return format_address(spec.target, spec.fold or "")
        case InputKind.METADATA:
            return "of the run"
    # A coverage input.
    return job


def make_file_address(spec: Input) -> str:
    """Return the address of a file input: its path, with its view or a directory's filters."""
    if spec.is_projection or spec.imports:
        view = json.dumps(spec.fields) if spec.is_projection else IMPORTS_VIEW
        return format_file_view(spec.target, view)
    if spec.include or spec.exclude:
        return format_file_address(spec.target, spec.include, spec.exclude)
    return spec.target


def get_producing_job(spec: Input) -> str | None:
    """Return the job whose record an output, attempt or handed input reads, or None."""
    if spec.kind == InputKind.ATTEMPT:
        return spec.target
    if spec.kind in (InputKind.OUTPUT, InputKind.HANDED):
        return split_address(spec.handed_from or spec.target)[0]
    return None


def find_subject_job(declaration: PlanStore, subject: str) -> Job | None:
    """Return the job whose outputs `subject` names: a role, or `job:output` if it has no role."""
    if role := declaration.find_role(subject):
        return declaration.find_job(role.filler or "")
    name, output = split_address(subject)
    job = declaration.find_job(name)
    return job if job and not job.role and job.outputs[:1] == (output,) else None


def get_subject(job: Job) -> str:
    """Return the name under which the primary output of `job` is judged."""
    return job.role or format_address(job.name, job.outputs[0])

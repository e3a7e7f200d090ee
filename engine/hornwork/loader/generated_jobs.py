"""Builds the jobs that a short-form role expands to: its writer, and its check or apply job."""

import os
import shlex
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hornwork.loader.artifact_type import list_partners, list_subjects, list_verifiers
from hornwork.loader.jobs import make_own_refusal_input
from hornwork.loader.short_form import (
    APPLY,
    CHECK,
    ITEM_FILE,
    RoleEntry,
    make_member_input,
    make_member_input_name,
)
from hornwork.model.enums import InputKind
from hornwork.model.identifiers import format_address
from hornwork.model.plan import OWN_REFUSAL, CodeJob, Input, Job, ModelJob, Role

PUBLISH = "hornwork.handlers.publish"
# The writer's inputs that its check also gets, for the plan's own check functions.
_SHARED_KINDS = (
    *(InputKind.FILE, InputKind.METADATA, InputKind.ITEM),
    *(InputKind.ROLE, InputKind.FOLD, InputKind.OUTPUT),
)


def has_whole_members(spec: Input) -> bool:
    """Return whether `spec` holds whole members, which a job can judge or scope against."""
    return spec.kind in (InputKind.ROLE, InputKind.FOLD) and not spec.is_projection


def make_writer_job(entry: RoleEntry, has_answers: bool, library: str) -> Job:
    """Return the job that fills `entry.role`, with the output `answers` if `has_answers`."""
    role = entry.role
    primary = f"{role.name}.member" if role.name == "answers" else role.name
    common: dict[str, Any] = {
        "name": role.name,
        "role": role.name,
        "each": role.each,
        "outputs": (primary, "answers") if has_answers else (primary,),
        "parameters": entry.parameters,
        "approval": entry.approval,
    }
    own_refusal = make_own_refusal_input(role.name)
    if entry.handler is not None:
        code = _make_code_inputs(_list_module_paths([entry.handler]), library)
        inputs = entry.inputs | code | own_refusal
        timeout = entry.code_options["timeout"]
        return CodeJob(**common, handler=entry.handler, inputs=inputs, timeout=timeout)
    # Edited criteria rerun the check, and the writer only if the check then refuses. A verdict
    # depends on its criteria, so for a verifier they are triggers.
    is_verifier = bool(list_subjects(role))
    criteria = {
        name: replace(spec, order_only=name == "contract" or not is_verifier)
        for name, spec in entry.criteria.items()
    }
    instruction = {"instruction": entry.instruction} if entry.instruction else {}
    inputs = instruction | criteria | entry.inputs | own_refusal
    return ModelJob(**common, **entry.model_options, instruction="instruction", inputs=inputs)


def make_item_file_job(roster: RoleEntry) -> CodeJob:
    """Return the template job that gives each key of a glob `roster` its own file."""
    name, suffix = f"{roster.role.name}-file", os.path.splitext(roster.glob or "")[1]
    return CodeJob(
        name=name,
        each=roster.role.name,
        handler=ITEM_FILE,
        outputs=(f"file{suffix}" if suffix[1:].isalnum() else "file",),
        inputs={
            # The item holds the file's digest, so an edit to another file is no trigger.
            "item": Input(InputKind.ITEM, roster.role.name),
            "source": replace(roster.inputs["source"], order_only=True),
            **make_own_refusal_input(name),
        },
    )


def make_judge_job(
    entry: RoleEntry,
    writer: Job,
    roles: Mapping[str, Role],
    find_writer: Callable[[str], str | None],
    library: str,
) -> Job:
    """Return the job that judges the output of `writer`: `apply` for a verifier, else `check`."""
    role, subjects = entry.role, list_subjects(entry.role)
    name = f"{'apply' if subjects else 'check'}-{role.name}"
    output = Input(InputKind.OUTPUT, format_address(role.name, writer.outputs[0]))
    inputs = {
        "verdict" if subjects else "candidate": output,
        # This trigger has every attempt judged, even one that repeats an earlier output.
        "producer": Input(InputKind.ATTEMPT, role.name),
    }
    if list_verifiers(role):
        inputs["answered"] = Input(InputKind.HANDED, format_address("producer", OWN_REFUSAL), False)
    if len(writer.outputs) > 1:
        inputs["answers"] = Input(InputKind.OUTPUT, format_address(role.name, "answers"), False)
    inputs |= entry.criteria | entry.check_inputs
    partners = dict.fromkeys(list_partners(role))
    for label, spec in entry.inputs.items():
        if spec.kind in _SHARED_KINDS and not (subjects and label.endswith(".answers")):
            is_partner = has_whole_members(spec) and spec.target in partners
            inputs[label] = _derive_check_input(label, spec, is_partner, bool(subjects))
    add_partner_inputs(entry, inputs, roles, required=False)
    for subject in subjects:
        if f"{subject}.refusal" in entry.inputs and (subject_job := find_writer(subject)):
            # A subject that its check later refuses must lose the verdict's acceptance too.
            inputs[f"{subject}.refusal"] = Input(InputKind.REFUSAL, subject_job, False)
    if subjects:
        inputs["applied"] = Input(InputKind.OUTPUT, format_address(name, "applied"), False, True)
    parameters = {f"command.{index}": str(text) for index, text in enumerate(entry.commands, 1)}
    parameters |= {f"refusal-codes.{index}": text for index, text in entry.refusal_codes.items()}
    if entry.functions:
        parameters["functions"] = " ".join(entry.functions)
    code_paths = [*_list_module_paths(entry.functions), *_split_commands(entry.commands)]
    return CodeJob(
        name=name,
        each=role.each,
        handler=APPLY if subjects else CHECK,
        inputs=inputs | _make_code_inputs(code_paths, library) | make_own_refusal_input(name),
        outputs=("applied",) if subjects else (),
        parameters=parameters,
        **entry.code_options,
    )


def add_partner_inputs(
    entry: RoleEntry, inputs: dict[str, Input], roles: Mapping[str, Role], *, required: bool
) -> None:
    """Add to `inputs` each partner of `entry.role` that `entry` does not read already.

    A job can cover a relation only if the member at its other end is among its inputs.
    """
    role, declared = entry.role, (entry.inputs | entry.check_inputs).values()
    partners = dict.fromkeys(list_partners(role))
    read_roles = {spec.target for spec in declared if has_whole_members(spec)}
    for partner in (roles[name] for name in partners):
        if partner.name not in read_roles:
            spec = make_member_input(partner, role)
            label = _make_unique_name(make_member_input_name(partner.name), inputs)
            inputs[label] = replace(spec, required=required and spec.required)
        # The disposition distinguishes an excluded partner from one that has no member yet.
        decider = partner.when.role if partner.when else role.name
        if decider != role.name and decider not in read_roles and decider not in partners:
            label = _make_unique_name(make_member_input_name(decider), inputs)
            inputs[label] = Input(InputKind.ROLE, decider, False)
            read_roles.add(decider)


def _derive_check_input(name: str, spec: Input, is_partner: bool, is_verdict: bool) -> Input:
    """Return the judge's counterpart of the writer's input `name`."""
    if is_partner and spec.order_only:
        # The writer is not rerun for this partner, but its links to it must be checked again.
        return replace(spec, order_only=False)
    if not is_verdict:
        return spec
    # A verdict concerns the versions that its verifier was handed, and is applied once.
    if spec.kind == InputKind.FILE:
        return replace(spec, order_only=True)
    return Input(InputKind.HANDED, format_address("producer", name), spec.required)


def _make_unique_name(name: str, inputs: Mapping[str, Input]) -> str:
    while name in inputs:
        name += ".member"
    return name


def _list_module_paths(handlers: Iterable[str]) -> list[str]:
    stems = (handler.rpartition(".")[0].replace(".", "/") for handler in handlers)
    return [stem + suffix for stem in stems if stem for suffix in (".py", "/__init__.py")]


def _split_commands(commands: Iterable[str]) -> list[str]:
    arguments = []
    for command in commands:
        # The handler's validation reports a command that cannot be split.
        with suppress(ValueError):
            arguments += shlex.split(command)
    return arguments


def _make_code_inputs(paths: Iterable[str], library: str) -> dict[str, Input]:
    """Return an input for each of `paths` that is a library file, so an edit reruns the job."""
    library_paths = [
        path
        for path in dict.fromkeys(map(os.path.normpath, paths))
        if not path.startswith(("/", "../")) and os.path.isfile(os.path.join(library, path))
    ]
    return {
        f"code.{index}": Input(InputKind.FILE, path, imports=path.endswith(".py"))
        for index, path in enumerate(library_paths, 1)
    }

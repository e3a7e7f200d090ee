"""Validates the jobs of `check` and `apply` when a plan is loaded, before any model call."""

import shlex
from collections.abc import Iterator
from functools import cache

from hornwork import CodeJob, Plan
from hornwork.errors import DefectsError, InputError
from hornwork.handlers.candidates import VERIFIES
from hornwork.handlers.custom_checks import (
    DEFAULT_TIMEOUT,
    list_command_parameters,
    list_function_names,
    parse_refusal_codes,
)
from hornwork.handlers.metadata import JobErrors
from hornwork.loader.contracts import Contract, is_contract, load_contract
from hornwork.loader.importer import HandlerImporter
from hornwork.model.enums import InputKind
from hornwork.model.identifiers import strip_key_placeholders
from hornwork.model.plan import OWN_REFUSAL, Role
from hornwork.text import format_suggestion

APPLIED = "applied"


def validate_check_jobs(jobs: list[CodeJob], plan: Plan) -> JobErrors:
    """Yield the errors of the `check` jobs."""
    return _validate_jobs(jobs, plan, "candidate")


def validate_apply_jobs(jobs: list[CodeJob], plan: Plan) -> JobErrors:
    """Yield the errors of the `apply` jobs."""
    yield from _validate_jobs(jobs, plan, "verdict")
    for job in jobs:
        if role := _find_judged_role(job, plan, "verdict"):
            yield from ((job, message) for message in _validate_subjects(job, role))


def _validate_subjects(job: CodeJob, role: Role) -> Iterator[str]:
    subjects, input_roles = _list_partner_roles(role, VERIFIES), _get_input_roles(job)
    if not subjects:
        yield f"role {role.name} verifies nothing. Give it a `verifies` relation."
    if subjects.isdisjoint(input_roles.values()):
        yield f"it reads no subject of {role.name}. Add a `handed` input for each."
    tracks_applied = APPLIED in job.outputs and APPLIED in job.inputs
    for name, spec in job.inputs.items():
        if input_roles.get(name) in subjects and spec.kind != InputKind.HANDED:
            hint = 'Read it as {handed: "ATTEMPT-INPUT:VERIFIER-INPUT"}.'
            yield f"input {name} may not be the version that the verifier read. {hint}"
        if spec.kind == InputKind.REFUSAL and name != OWN_REFUSAL and not tracks_applied:
            address = f'{{output: "{job.name}:{APPLIED}", required: false, order-only: true}}'
            hint = f"Add `outputs: [{APPLIED}]` and the input `{APPLIED}: {address}`."
            yield f"with the input {name}, it would repeat its own refusals. {hint}"


def _validate_jobs(jobs: list[CodeJob], plan: Plan, judged_input: str) -> JobErrors:
    @cache
    def try_load_contract(target: str) -> Contract | DefectsError | None:
        try:
            return load_contract(plan.library, target)
        except DefectsError as error:
            return error

    importer = HandlerImporter(plan.library)
    for job in jobs:
        if (role := _find_judged_role(job, plan, judged_input)) is None:
            address = f'`{judged_input}: {{output: "JOB:OUTPUT"}}`'
            hint = f"Add {address}, a primary output that fills a role."
            yield job, f"{job.handler} needs a required input named {judged_input}. {hint}"
            continue
        for name, spec in job.inputs.items():
            if name == "contract" and spec.kind != InputKind.FILE:
                yield job, f"input {name} must be a file, as it is read as a contract."
            contract = try_load_contract(spec.target) if is_contract(name, spec) else None
            if isinstance(contract, DefectsError):
                yield from ((job, diagnostic) for diagnostic in contract.defects)
            elif contract:
                for message in _validate_contract(contract, job, role):
                    yield job, f"the contract {spec.target} {message}"
        yield from ((job, message) for message in _validate_custom_checks(job, importer))


def _find_judged_role(job: CodeJob, plan: Plan, name: str) -> Role | None:
    spec = job.inputs.get(name)
    if spec is None or not spec.required or not spec.role or spec.origin == InputKind.FOLD:
        return None
    return plan.roles.get(strip_key_placeholders(spec.role))


def _get_input_roles(job: CodeJob) -> dict[str, str]:
    return {name: strip_key_placeholders(s.role) for name, s in job.inputs.items() if s.role}


def _list_partner_roles(role: Role, kind: str | None = None) -> set[str]:
    return {
        strip_key_placeholders(relation.partner)
        for relation in role.relations
        if strip_key_placeholders(relation.origin) == role.name and kind in (None, relation.kind)
    }


def _validate_contract(contract: Contract, job: CodeJob, role: Role) -> Iterator[str]:
    for name in contract.links:
        if name not in _list_partner_roles(role):
            yield f"requires a link to {name}, but the type gives {role.name} no relation to it."
        elif name not in _get_input_roles(job).values():
            yield f"requires a link to {name}, which the job does not read. Add it as an input."
    files = [name for name, spec in job.inputs.items() if spec.kind == InputKind.FILE]
    if contract.cited_input not in (None, *files):
        hint = format_suggestion(contract.cited_input or "", files)
        yield f"resolves citations in {contract.cited_input}, which is no file input. {hint}"
    if role.path.lower().endswith((".yaml", ".yml", ".json")) and (
        contract.sections or contract.links or contract.cited_input
    ):
        yield f"asks for sections, links or citations, but {role.path} has only fields."


def _validate_custom_checks(job: CodeJob, importer: HandlerImporter) -> Iterator[str]:
    for name in list_function_names(job.parameters):
        try:
            importer.import_handler(name)
        except InputError as error:
            yield str(error)
    commands = list_command_parameters(job.parameters)
    for name in commands:
        try:
            parse_refusal_codes(job.parameters, name)
            if not shlex.split(job.parameters[name]):
                yield "a command is empty. Write it, or remove it."
        except InputError as error:
            yield str(error)
        except ValueError as error:
            yield f"the command {job.parameters[name]} cannot be split into words: {error}."
    timeout = job.parameters.get("timeout", DEFAULT_TIMEOUT)
    if commands and not (timeout.isdecimal() or "{param:" in timeout):
        yield f"the parameter timeout must be a whole number of seconds, not {timeout}."

"""Loads a plan and its type, reporting every error that can be found before a run starts."""

import gc
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

from hornwork.errors import DefectsError, Diagnostic, InputError
from hornwork.loader.artifact_type import parse_type
from hornwork.loader.contracts import add_schema_inputs
from hornwork.loader.expansion import ShortFormExpander, make_publish_job
from hornwork.loader.importer import HandlerImporter
from hornwork.loader.jobs import JobParser
from hornwork.loader.linker import Linker
from hornwork.loader.lint import find_uncoverable_relations
from hornwork.loader.members import has_fields, parse_member
from hornwork.loader.shipped import list_shipped_plans, resolve_plan_path
from hornwork.loader.validator import YamlValidator
from hornwork.loader.yaml_nodes import MappingNode, Node, ScalarNode, decode_document, parse_yaml
from hornwork.model import limits
from hornwork.model.enums import InputKind
from hornwork.model.identifiers import KEY, get_relation_ends
from hornwork.model.plan import CodeJob, Input, Job, Plan, Role
from hornwork.text import format_suggestion

PLAN_KEYS = (
    *("type", "roles", "defaults", "jobs", "publish", "criteria", "parameters"),
    *("name", "description"),
)


def load_plan(
    path: str | os.PathLike[str],
    parameters: Mapping[str, str],
    library: str | os.PathLike[str] | None = None,
    *,
    all_parameters: bool = True,
    inherited: Mapping[str, str] = {},
) -> Plan:
    """Load and validate the plan at `path`. Raise `DefectsError` with every diagnostic.

    If `all_parameters` is false, a missing run parameter keeps its `{param:name}` placeholder.
    `inherited` maps each parameter that an amendment carries over to the working directory in
    which it was given. Such a parameter is dropped if the plan no longer uses it.
    """
    path = resolve_plan_path(path)
    library = os.path.dirname(path) if library is None else os.path.abspath(library)
    text = read_text(path, "plan")
    if not os.path.isdir(library):
        raise InputError(f"The library {library} is not a directory. Check --library.")
    job_parser = JobParser(YamlValidator(path, []), library, parameters, inherited)
    with _stop_gc():
        return _parse_plan(text, job_parser, all_parameters)


def list_missing_parameters(plan: Plan) -> list[str]:
    """Return the run parameters that a plan loaded without `all_parameters` still needs."""
    return [name for name, value in plan.parameters.items() if value == f"{{param:{name}}}"]


def read_text(path: str, description: str) -> str:
    """Read a UTF-8 document. `description`, such as "plan", names it in an `InputError`."""
    if not os.path.isfile(path):
        problem = "is not a file" if os.path.exists(path) else "does not exist"
        shipped = f", or name a shipped plan: {', '.join(list_shipped_plans())}"
        hint = f"Check the path{shipped if description == 'plan' else ''}."
        raise InputError(f"The {description} {path} {problem}. {hint}")
    try:
        with open(path, "rb") as file:
            return decode_document(file.read(limits.MAX_DOCUMENT_BYTES + 1), path)
    except OSError as error:
        raise InputError(f"The {description} {path} cannot be read: {error.strerror}.") from None


@contextmanager
def _stop_gc() -> Iterator[None]:
    """Disable the cyclic collector: a large plan allocates a million objects and frees none."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _parse_plan(text: str, job_parser: JobParser, all_parameters: bool) -> Plan:
    validator, library = job_parser.validator, job_parser.library
    path, diagnostics = validator.file, validator.diagnostics
    document = parse_yaml(text, path, diagnostics)
    top = validator.parse_fields(document, "the plan", PLAN_KEYS, ("type",))
    if not isinstance(document, MappingNode):
        raise DefectsError(diagnostics)
    if not {"jobs", "roles"} & set(top):
        validator.report_error(document, "the plan has no `jobs` and no `roles`. Add one of them.")
    elif "defaults" in top and "roles" not in top:
        validator.report_error(top["defaults"], "`defaults` applies only to `roles`. Remove it.")
    type_spec = validator.parse_scalar(top.get("type"), "the type")
    type_text, roles, role_locations = _load_type(type_spec, library, validator)

    job_parser.parse_run_parameters(top.get("parameters"))
    job_parser.parse_criteria_groups(top.get("criteria"))
    jobs = _parse_jobs(top, roles, job_parser)
    # Without a type, `roles` is not expanded, so its use of parameters is unknown.
    _check_parameters(document, job_parser, all_parameters, roles is not None or "roles" not in top)
    _check_files(jobs, job_parser)
    if roles is not None:
        jobs, roles = Linker(jobs, roles, job_parser).link()
        jobs = add_schema_inputs(jobs, library)
        for role in roles.values():
            if role.filler is None and not job_parser.unparsed_jobs:
                hint = "Add it to `roles`" if "roles" in top else f"Give a job `role: {role.name}`"
                message = f"no job fills the role {role.name}. {hint} in the plan."
                type_path = os.path.join(library, type_spec or "")
                diagnostics.append(Diagnostic(type_path, role_locations[role.name].line, message))
    name = validator.parse_scalar(top.get("name"), "the plan's name")
    plan = Plan(
        name=str(name or os.path.splitext(os.path.basename(path))[0]),
        jobs=jobs,
        roles=roles or {},
        parameters=job_parser.parameters,
        path=path,
        library=library,
        text=text,
        type_spec=str(type_spec),
        type_text=type_text,
    )
    _check_handlers(plan, job_parser, is_linked=roles is not None)
    if not diagnostics and "roles" in top:
        _check_relations(plan, job_parser)
    if diagnostics or validator.secondary_diagnostics:
        raise DefectsError(diagnostics or validator.secondary_diagnostics)
    return plan


def _load_type(
    type_spec: ScalarNode | None, library: str, validator: YamlValidator
) -> tuple[str, dict[str, Role] | None, dict[str, ScalarNode]]:
    if type_spec is not None:
        path = os.path.join(library, type_spec)
        try:
            text = read_text(path, "type")
            document = parse_yaml(text, path, validator.diagnostics)
            return text, *parse_type(document, YamlValidator(path, validator.diagnostics))
        except DefectsError as error:
            validator.diagnostics += error.defects
        except InputError as error:
            validator.report_error(type_spec, str(error))
    return "", None, {}


def _parse_jobs(
    top: dict[str, Node], roles: dict[str, Role] | None, job_parser: JobParser
) -> dict[str, Job]:
    validator, job_count = job_parser.validator, 0
    for key, jobs_per_entry in (("jobs", 1), ("roles", 2)):
        if isinstance(node := top.get(key), MappingNode):
            job_count += jobs_per_entry * len(node)
            if job_count > limits.MAX_JOBS:
                message = f"the plan is over the limit of {limits.MAX_JOBS:,} jobs."
                validator.report_error(node, message)
                raise DefectsError(validator.diagnostics)
    jobs: dict[str, Job] = {}
    for position, (name, node) in enumerate(validator.iter_entries(top.get("jobs"), "jobs")):
        error_count = len(validator.diagnostics)
        if (job := job_parser.parse_job(name, node, position)) is None:
            job_parser.unparsed_jobs.add(str(name))
            continue
        if len(validator.diagnostics) > error_count:
            job_parser.invalid_jobs.add(job.name)
        jobs[job.name] = job
        job_parser.count_inputs(len(job.inputs), name)
    if "publish" in top:
        jobs |= make_publish_job(top["publish"], job_parser, jobs)
    if "roles" in top and roles is not None:
        return ShortFormExpander(job_parser, roles, jobs).expand(top["roles"], top.get("defaults"))
    return jobs


def _check_parameters(
    document: Node, job_parser: JobParser, all_parameters: bool, are_uses_known: bool
) -> None:
    validator, locations = job_parser.validator, job_parser.parameter_locations
    for name in [name for name in job_parser.parameters if name not in locations]:
        if name in job_parser.inherited:
            del job_parser.parameters[name]
        elif are_uses_known:
            validator.report_unknown(document, "the plan never uses the parameter", name, locations)
    for name, location in locations.items():
        if name not in job_parser.parameters and all_parameters:
            message = f"the parameter {name} is not given. Pass --param {name}=VALUE."
            validator.report_error(location, message)
        job_parser.parameters.setdefault(name, f"{{param:{name}}}")


def _check_files(jobs: dict[str, Job], job_parser: JobParser) -> None:
    @cache
    def find_error(spec: Input, is_instruction: bool) -> str | None:
        if spec.target in job_parser.unresolved_paths:
            return None
        path = os.path.join(job_parser.library, spec.target)
        if os.path.isfile(path):
            return _find_fields_error(path, spec.fields or ())
        if os.path.isdir(path) and not is_instruction and not spec.is_projection:
            return None
        kind = "directory" if spec.include else "file"
        return f"there is no {kind} {path}. Create it, or correct the path."

    for job in jobs.values():
        instruction = getattr(job, "instruction", None)
        for name, spec in job.inputs.items():
            if spec.kind != InputKind.FILE or not spec.required or KEY in spec.target:
                continue
            if error := find_error(spec, name == instruction):
                location = job_parser.get_input_location(job.name, name)
                message = f"input {name} of job {job.name}: {error}"
                job_parser.validator.report_error(location, message)


def _find_fields_error(path: str, names: tuple[str, ...]) -> str | None:
    """Return why the file at `path` cannot supply the fields `names`, if it cannot."""
    if not names or not has_fields(path):
        return None
    try:
        fields = parse_member(path, read_text(path, "file").encode(), as_typed=True).fields
    except InputError as error:
        return str(error)
    known = fields if isinstance(fields, dict) else {}
    if missing := [name for name in names if name not in known]:
        return f"{path} has no field {missing[0]}. {format_suggestion(missing[0], known)}"
    return None


def _check_relations(plan: Plan, job_parser: JobParser) -> None:
    """Reject a relation from a short-form role that no job can cover."""
    for relation in find_uncoverable_relations(plan):
        origin, partner = get_relation_ends(relation)
        if origin in job_parser.generated_locations:
            message = f"no job can cover the relation {relation}, so the plan can never publish."
            hint = f"Remove the relation, or have {origin} read {partner} and give it a check."
            job_parser.validator.report_error(job_parser.locations[origin,], f"{message} {hint}")


def _check_handlers(plan: Plan, job_parser: JobParser, *, is_linked: bool) -> None:
    """Import each handler, and call its `validate_jobs` attribute, if any, on its jobs."""
    validator = job_parser.validator
    jobs_by_handler: dict[str, list[CodeJob]] = defaultdict(list)
    for job in plan.jobs.values():
        if isinstance(job, CodeJob) and job.handler:
            jobs_by_handler[job.handler].append(job)

    def report_error(job: Job, error: object) -> None:
        location = job_parser.locations[job.name, "handler"]
        validator.report_error(location, f"job {job.name}: {error}")

    with HandlerImporter(plan.library) as importer:
        for name, jobs in jobs_by_handler.items():
            try:
                validate_jobs: Any = getattr(importer.import_handler(name), "validate_jobs", None)
                if validate_jobs is None or not is_linked:
                    continue
                valid_jobs = [job for job in jobs if job.name not in job_parser.invalid_jobs]
                for job, problem in validate_jobs(valid_jobs, plan):
                    if isinstance(problem, Diagnostic):
                        validator.diagnostics.append(problem)
                    else:
                        report_error(job, problem)
            except InputError as error:
                report_error(jobs[0], error)

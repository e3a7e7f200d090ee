"""Compares a plan with a run's declaration, and records it as the next revision."""

import difflib
import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import fields
from typing import Any, NamedTuple

from hornwork.datalog.memo_cache import MemoCache
from hornwork.errors import InputError
from hornwork.executor.derived_files import sync_artifact
from hornwork.executor.pins import pin_inputs
from hornwork.executor.start import validate_parameters, validate_run_path
from hornwork.facts.addresses import make_file_address
from hornwork.loader.plan import load_plan
from hornwork.loader.shipped import resolve_plan_path
from hornwork.model.amendment import PlanChanges
from hornwork.model.enums import RecordKind
from hornwork.model.identifiers import format_record_id, get_attempt_job, get_template
from hornwork.model.plan import Job, Plan
from hornwork.model.records import ABSENT, AMENDMENTS, Record
from hornwork.scheduler import WAIVED_BY_AMENDMENT
from hornwork.session import Session
from hornwork.store.definitions import build_definition, list_differences
from hornwork.store.plan_store import PlanStore, write_plan
from hornwork.text import format_count

_MAX_LISTED = 20
# Fields that the loader derives from the rest of the declaration.
_DERIVED_FIELDS = ("position", "roster", "templates", "reader_jobs")
_PLAN_KEYS = {
    "max_failed_count": "max-failed",
    "max_failed_percent": "max-failed",
    "requires_match": "allow-empty",
}


class Proposal(NamedTuple):
    """A loaded plan, and how it differs from the current revision; None if it does not."""

    plan: Plan
    # For each given parameter, the working directory in which it was given.
    parameter_directories: dict[str, str]
    changes: PlanChanges | None


def propose_amendment(
    session: Session,
    plan_path: str | os.PathLike[str] | None,
    parameters: Mapping[str, str],
    given_library: str | os.PathLike[str] | None,
) -> Proposal:
    """Load a plan with `parameters` and the others that the run was given, and compare it."""
    validate_parameters(parameters)
    declaration, library = session.declaration, session.library
    path = session.plan_path if plan_path is None else resolve_plan_path(plan_path)
    if given_library is None and os.path.dirname(session.plan_path) == library:
        library = os.path.dirname(path)
    inherited_directories = {
        name: session.location.rebase_path(directory)
        for name, directory in declaration.parameter_directories.items()
        if name not in parameters
    }
    values = {name: declaration.parameters[name] for name in inherited_directories}
    plan = load_plan(path, values | dict(parameters), library, inherited=inherited_directories)
    validate_run_path(session.run_dir, plan)
    directories = inherited_directories | dict.fromkeys(parameters, os.getcwd())
    directories = {name: path for name, path in directories.items() if name in plan.parameters}
    changes = _compare_plan(declaration, plan)
    is_changed = changes.diff or any(changes.iter_lines()) or plan.library != session.library
    return Proposal(plan, directories, changes if is_changed else None)


def _compare_plan(old: PlanStore, plan: Plan) -> PlanChanges:
    old_jobs = {job.name: job for job in old.iter_declared_jobs()}
    old_roles = old.roles
    changed_jobs, adjusted_jobs, changed_roles = {}, {}, {}
    for name, job in plan.jobs.items():
        if (old_job := old_jobs.get(name)) is None:
            continue
        old_definition = build_definition(old_job, old.parameters, old_roles)
        definition = build_definition(job, plan.parameters, plan.roles)
        if parts := list_differences(old_definition, definition):
            changed_jobs[name] = parts
        elif parts := list_differences(_describe_job(old_job), _describe_job(job)):
            adjusted_jobs[name] = parts
    for name, role in plan.roles.items():
        parts = list_differences(old_roles.get(name, role)._asdict(), role._asdict())
        if keys := [_to_plan_key(part) for part in parts if part not in _DERIVED_FIELDS]:
            changed_roles[name] = list(dict.fromkeys(keys))
    return PlanChanges(
        added_jobs=[name for name in plan.jobs if name not in old_jobs],
        removed_jobs=[name for name in old_jobs if name not in plan.jobs],
        changed_jobs=changed_jobs,
        adjusted_jobs=adjusted_jobs,
        added_roles=[name for name in plan.roles if name not in old_roles],
        removed_roles=[name for name in old_roles if name not in plan.roles],
        changed_roles=changed_roles,
        parameters={
            name: (old.parameters.get(name), plan.parameters.get(name))
            for name in list_differences(old.parameters, dict(plan.parameters))
        },
        diff=_diff_files(old, plan),
    )


def _describe_job(job: Job) -> dict[str, Any]:
    names = {field.name for field in fields(job)}.difference(_DERIVED_FIELDS, ["inputs"])
    inputs = {
        f"input {name}": (spec.handed_from or spec.target, spec.include, spec.exclude, spec.fields)
        for name, spec in job.inputs.items()
    }
    return {_to_plan_key(name): getattr(job, name) for name in names} | inputs


def _to_plan_key(field_name: str) -> str:
    return _PLAN_KEYS.get(field_name, field_name.replace("_", "-"))


def _diff_files(old: PlanStore, plan: Plan) -> str:
    lines: list[str] = []
    for name, old_text, text in (
        (os.path.basename(plan.path), old.plan_text, plan.text),
        (plan.type_spec, old.type_text, plan.type_text),
    ):
        old_name = f"{name} (revision {old.revision})"
        lines += difflib.unified_diff(
            old_text.splitlines(), text.splitlines(), old_name, name, n=1, lineterm=""
        )
    return "\n".join(lines)


def list_blocking_attempts(session: Session, proposal: Proposal) -> list[str]:
    """Return the open attempts whose hand-outs `proposal` would make invalid."""
    plan, changed_jobs = proposal.plan, proposal.changes.changed_jobs if proposal.changes else {}
    old_roles = session.declaration.roles

    def is_invalidated(name: str) -> bool:
        old_job, job = session.declaration.find_declared_job(name), plan.jobs.get(name)
        if old_job is None or job is None or name in changed_jobs:
            return True
        # A hand-out has a pin for each input, and takes its file extensions from the roles.
        roles = filter(None, (job.role, *(spec.role for spec in job.inputs.values())))
        return _list_addresses(old_job) != _list_addresses(job) or any(
            role not in old_roles
            or _get_extension(old_roles[role].path) != _get_extension(plan.roles[role].path)
            for role in map(get_template, roles)
        )

    attempts = session.records.list_open_attempts()
    templates = [get_template(get_attempt_job(attempt)) for attempt in attempts]
    invalidated = set(filter(is_invalidated, set(templates)))
    return [
        attempt for attempt, name in zip(attempts, templates, strict=True) if name in invalidated
    ]


def _list_addresses(job: Job) -> dict[str, tuple[str, str]]:
    return {name: (spec.kind, spec.handed_from or spec.target) for name, spec in job.inputs.items()}


def _get_extension(path: str) -> str:
    return os.path.splitext(path)[1]


def record_amendment(session: Session, proposal: Proposal) -> int:
    """Record `proposal` if it changes anything, and return the revision now in force."""
    if proposal.changes is None:
        return session.declaration.revision
    if attempts := list_blocking_attempts(session, proposal):
        omitted_count = len(attempts) - _MAX_LISTED
        names = ", ".join(attempts[:_MAX_LISTED]) + f" and {omitted_count:,} more" * (
            omitted_count > 0
        )
        command = ["hornwork", "advance", session.run_dir, "--max-open", "0", "--failed"]
        raise InputError(
            f"The amendment changes the job of {format_count(len(attempts), 'open attempt')}: "
            f"{names}. Nothing was changed. Let each attempt finish, or close it with "
            f"`{shlex.join([*command, attempts[0]])}`; then amend again."
        )
    with apply_amendment(session, proposal) as amended:
        sync_artifact(amended)
        amended.save_cache()
        return amended.declaration.revision


@contextmanager
def apply_amendment(session: Session, proposal: Proposal) -> Iterator[Session]:
    """Append the next revision in one transaction, and yield a session on that revision."""
    plan, parameter_directories, changes = proposal
    assert changes is not None
    summary = list(changes.iter_lines()) or ["no job, role or parameter changed"]
    if (omitted_count := len(summary) - _MAX_LISTED) > 0:
        summary[_MAX_LISTED:] = [f"and {omitted_count:,} more changes"]
    with closing(MemoCache(session.run_dir)) as memos:
        with session.transaction():
            record_id = format_record_id("amendment", session.records.next_seq)
            record = Record(RecordKind.AMENDED, record_id, AMENDMENTS, reason=".\n".join(summary))
            revision = session.append(record).revision
            run_id, started_in = session.declaration.run_id, session.location.started_in
            write_plan(session.database, plan, run_id, started_in, parameter_directories, revision)
            session.write_location(session.location._replace(library=plan.library))
            amended = Session(session.run_dir, session.database, memos, None)
            _store_handed_files(amended)
            for name in amended.scheduler.list_jobs_to_waive():
                _append_waiver(amended, amended.declaration.require_job(name))
        yield amended


def _append_waiver(session: Session, job: Job) -> None:
    reason = session.scheduler.describe(WAIVED_BY_AMENDMENT, job.name)
    record_id = format_record_id("waiver", session.records.next_seq)
    pins = pin_inputs(session, job)
    session.append(Record(RecordKind.WAIVED, record_id, job.name, pins=pins, reason=reason))


def _store_handed_files(session: Session) -> None:
    """Store the pinned files that a job now reads as handed, and that no job did before."""
    for template in session.declaration.iter_declared_jobs():
        if not any(spec.is_stored for spec in template.inputs.values()):
            continue
        instances = session.records.list_recorded_instances(template.name)
        for job in map(
            session.declaration.require_job, instances if template.each else [template.name]
        ):
            for spec in job.inputs.values():
                version = (
                    session.files.get_version(make_file_address(spec)) if spec.is_stored else ABSENT
                )
                if version != ABSENT and not session.versions.has_version(version):
                    session.versions.store_version(
                        session.files.read(make_file_address(spec), version)
                    )

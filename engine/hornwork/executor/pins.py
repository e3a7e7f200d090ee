"""Pins a job's inputs at the versions that the rules conclude, and stages their content."""

import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress

from hornwork.errors import InputError
from hornwork.facts import documents
from hornwork.facts.addresses import make_address, make_file_address
from hornwork.facts.projections import render_projection
from hornwork.model import limits
from hornwork.model.enums import InputKind
from hornwork.model.identifiers import format_instance, split_address, split_projection
from hornwork.model.placeholders import substitute_placeholders
from hornwork.model.plan import Input, Job
from hornwork.model.records import ABSENT
from hornwork.session import Session
from hornwork.store.file_inputs import FileChangedError
from hornwork.store.schema import make_corruption_error
from hornwork.text import compute_sha256

# The kinds of input whose bytes the engine writes.
_GENERATED_KINDS = frozenset(InputKind) - {
    *(InputKind.FILE, InputKind.ROLE, InputKind.OUTPUT, InputKind.HANDED)
}


def refresh_file_inputs(session: Session, job: Job) -> bool:
    """Check the file inputs of `job` again, and return whether any version has changed."""
    files, has_changed = session.files, False
    for address in _get_file_addresses(job).values():
        if address not in session.checked_files:
            has_changed |= files.get_version(address) != _check_file(session, address)
    return has_changed


def describe_changed_file(session: Session, job: Job, pins: Mapping[str, str]) -> str | None:
    """Return the failure reason if a file input of `job` no longer has its pinned version."""
    for name, address in _get_file_addresses(job).items():
        if _check_file(session, address) != pins[name]:
            change = session.files.describe_change(address, pins[name], session.versions)
            return f"The file input {name} changed during the attempt: {change}."
    return None


def _check_file(session: Session, address: str) -> str:
    """Return the version of `address`, which is refreshed once for `session.checked_files`."""
    if address in session.checked_files:
        return session.files.get_version(address)
    version = session.files.refresh_version(address)
    session.checked_files.add(address)
    return version


def _get_file_addresses(job: Job) -> dict[str, str]:
    inputs, file_kind = job.inputs.items(), InputKind.FILE
    return {name: make_file_address(spec) for name, spec in inputs if spec.kind == file_kind}


def pin_inputs(session: Session, job: Job) -> dict[str, str]:
    """Return the current version of each input of `job`, staging bytes that are not yet stored."""
    pins, get_version = {}, session.scheduler.get_version
    for name, spec in job.inputs.items():
        address = make_address(job.name, name, spec)
        version = pins[name] = get_version(spec.kind, address) or ABSENT
        must_store = spec.is_stored or spec.kind in _GENERATED_KINDS
        if must_store and version != ABSENT and not session.versions.has_version(version):
            content = _render_input(session, spec, address, version)
            if compute_sha256(content) != version:
                raise make_corruption_error(f"The cached version of input {name} of {job.name}")
            session.pending_versions[version] = content
        elif session.files.directories.entries and spec.kind == InputKind.FILE:
            _stage_listing(session, address, version)
    return pins


def _stage_listing(session: Session, address: str, version: str) -> None:
    """Stage the listing of a directory input, so that a change inside it can be named later."""
    if session.files.is_directory(address) and not session.versions.has_version(version):
        with suppress(FileChangedError):
            session.pending_versions[version] = session.files.read(address, version)


def _render_input(session: Session, spec: Input, address: str, version: str) -> bytes:
    scheduler, records = session.scheduler, session.records
    if spec.kind == InputKind.FILE:
        if os.path.getsize(path := session.files.resolve_path(address)) > limits.MAX_OUTPUT_BYTES:
            limit = f"the limit of {limits.MAX_OUTPUT_BYTES // limits.MIB} MiB"
            raise InputError(f"{path} is read as a handed input, and is over {limit} for those.")
        return session.files.read(address, version)
    if spec.is_projection:
        source = scheduler.get_version(spec.kind, split_projection(address)[0]) or ABSENT
        facts, run_task = scheduler.evaluator.facts, scheduler.evaluator.run_task
        return bytes(run_task(lambda: render_projection(facts, spec.kind, address, source)))
    if spec.kind == InputKind.METADATA:
        return documents.render_metadata(session.declaration)
    if spec.kind == InputKind.ATTEMPT:
        record = records.get(records.get_head(address).completed or "")
        return documents.render_attempt(record, session.declaration, records)
    if spec.kind == InputKind.ITEM:
        return scheduler.render_item(address, spec.target)
    if spec.kind == InputKind.COVERAGE:
        return scheduler.render_coverage(address)
    if spec.kind == InputKind.FOLD:
        return scheduler.render_fold(split_address(address)[0])
    is_refusal = spec.kind == InputKind.REFUSAL
    find_judgment_id = scheduler.get_refusal if is_refusal else scheduler.get_matching_judgment
    if (judgment := records.find_judgment(find_judgment_id(address) or "")) is None:
        return b""
    if is_refusal:
        return documents.render_refusal(judgment, session.versions)
    return documents.render_claim(judgment, spec.relation or "", session.versions)


def get_pinned_members(session: Session, spec: Input, version: str) -> dict[str, str]:
    """Return the version of each role that a coverage or fold input names."""
    if version == ABSENT or spec.origin not in (InputKind.COVERAGE, InputKind.FOLD):
        return {}
    document = json.loads(session.read_version(version))
    if spec.origin == InputKind.COVERAGE:
        return dict(document["members"])
    entries = (entry for entry in document["entries"] if "version" in entry)
    return {format_instance(document["role"], entry["key"]): entry["version"] for entry in entries}


def fill_parameters(session: Session, job: Job, get_workspace: Callable[[], str]) -> dict[str, str]:
    """Return the parameters of `job` with their placeholders substituted."""
    if not any("{" in text or "}" in text for text in job.parameters.values()):
        return dict(job.parameters)
    declaration = session.declaration
    values = {"run": session.run_dir, "run-id": declaration.run_id, "artifact": session.artifact}
    if job.key is not None:
        values["key"] = job.key
    if any("{workspace}" in text for text in job.parameters.values()):
        values["workspace"] = get_workspace()
    return {
        name: substitute_placeholders(text, declaration.parameters, values)
        for name, text in job.parameters.items()
    }

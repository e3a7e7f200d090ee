"""Reports where a run has been published, and whether each publication is still sound."""

import json
from collections.abc import Iterable

from hornwork.model.enums import InputKind
from hornwork.model.inspection import Publication, PublicationState
from hornwork.model.plan import Job
from hornwork.model.records import Record
from hornwork.session import Session
from hornwork.store.publication import find_destination, is_empty, list_altered_paths, read_manifest

_MAX_NAMED_ITEMS = 5


def list_publications(session: Session) -> list[Publication]:
    """Return the state of the last publication of each standard `publish` job."""
    publications = []
    for summary in session.declaration.job_summaries:
        if not summary.is_gated or summary.is_model or summary.each:
            continue
        job = session.declaration.require_job(summary.name)
        destination = find_destination(job, session.declaration, session.location)
        if destination and (attempt := session.records.get_head(job.name).completed):
            state, detail = _compute_state(session, job, session.records.get(attempt), destination)
            message = f"It was published in {destination}, {detail}"
            if state == PublicationState.INTACT:
                message = f"It is published in {destination}"
            publications.append(Publication(job.name, destination, state, message))
    return publications


def _compute_state(
    session: Session, job: Job, record: Record, destination: str
) -> tuple[PublicationState, str]:
    """Return the state of what `record` published, and a clause that explains it."""
    if is_empty(destination):
        return PublicationState.MISSING, "which is now missing. The next advance restores it."
    name = next(n for n, s in job.inputs.items() if s.kind == InputKind.COVERAGE and s.required)
    versions: dict[str, str] = json.loads(session.read_version(record.pins[name]))["members"]
    manifest = read_manifest(destination)
    if manifest is None or manifest.get("run_id") != session.declaration.run_id:
        return PublicationState.ALTERED, "which has since been replaced, or has lost its manifest."
    members = session.scheduler.get_artifact_files()
    refused_roles = {role for role, _ in session.scheduler.list_refusals()}
    refused = [
        role
        for role, version in versions.items()
        if role in refused_roles or members.get(role, ("",))[0] != version
        if session.scheduler.is_version_refused(role, version)
    ]
    if refused:
        detail = f"which holds a version that has since been refused: {_format_names(refused)}."
        return PublicationState.REFUSED, detail
    declaration = session.declaration.get_revision(record.revision)
    by_path = {declaration.require_role(role).path: version for role, version in versions.items()}
    if altered := list_altered_paths(destination, by_path, record.time):
        hint = f"`hornwork rerun RUN {job.name}` publishes it again."
        return (
            PublicationState.ALTERED,
            f"which has since been altered: {_format_names(altered)}. {hint}",
        )
    return PublicationState.INTACT, ""


def _format_names(names: Iterable[str]) -> str:
    items = list(names)
    omitted_count = len(items) - _MAX_NAMED_ITEMS
    suffix = f" and {omitted_count:,} more" if omitted_count > 0 else ""
    return ", ".join(items[:_MAX_NAMED_ITEMS]) + suffix

"""Reports the members that came from another model than a drive's."""

from collections.abc import Callable

from hornwork.session import Session


def list_other_models(
    session: Session, get_model: Callable[[str], str | None]
) -> dict[str, list[str]]:
    """Return, by model, the members that another model wrote than `get_model` gives their job."""
    roles_by_model: dict[str, list[str]] = {}
    # The totals name every model that answered, which spares reading each member's record.
    usage = session.records.get_usage()
    if all(get_model(job) in (None, "", model) or not model for job, model, _ in usage):
        return roles_by_model
    for role, (version, _) in session.scheduler.get_artifact_files().items():
        job = session.declaration.require_role(role).filler or ""
        record = session.records.find_completion_by_output(job, version)
        if record and (model := record.worker.get("model")) and (get_model(job) or model) != model:
            roles_by_model.setdefault(model, []).append(role)
    return roles_by_model

"""Renders the `fields` of a role, output or fold input as JSON."""

from typing import Any

from hornwork.datalog.goals import ALL, GoalTask, make_goal_key
from hornwork.facts.supplier import RunState
from hornwork.model.enums import InputKind
from hornwork.model.identifiers import KEY, split_address, split_projection
from hornwork.text import encode_canonical_json


def render_projection(state: RunState, kind: str, address: str, version: str) -> GoalTask:
    """Return the bytes of the input at `address`, given the `version` of its source."""
    source, names = split_projection(address)
    owner, output = split_address(source)
    role = state.declaration.find_role(source if kind == InputKind.ROLE else owner)
    if kind == InputKind.OUTPUT:
        job = state.declaration.find_job(owner)
        is_primary = job is not None and job.outputs[:1] == (output,)
        role = state.declaration.find_role(job.role or "") if job and is_primary else None
    if kind != InputKind.FOLD or role is None:
        fields = _select_fields(state, role.path if role else output, version, names)
        return None if fields is None else encode_canonical_json(fields)
    entries: list[dict[str, Any]] = []
    for key, status, member in sorted((yield make_goal_key("outcome", role.name, ALL))):
        entries.append({"key": key, "status": status})
        if status == "succeeded":
            path = role.path.replace(KEY, str(key))
            fields = _select_fields(state, path, str(member), names) or {}
            entries[-1] |= {"path": path, "fields": fields}
    return encode_canonical_json({"role": role.name, "entries": entries})


def _select_fields(
    state: RunState, path: str, version: str, names: list[str]
) -> dict[str, Any] | None:
    from hornwork.loader.projection import select_fields

    if not state.versions.has_version(version):
        return None
    return select_fields(path, state.versions.read(version), names)

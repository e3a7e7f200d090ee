"""The bytes of the inputs that the engine itself writes. docs/concepts.md gives their formats."""

from collections.abc import Iterable, Mapping
from typing import Any

from hornwork.model import refusals
from hornwork.model.identifiers import KEY
from hornwork.model.plan import ModelJob, Role
from hornwork.model.records import Judgment, Record
from hornwork.store.plan_store import PlanStore
from hornwork.store.record_log import RecordLog
from hornwork.store.versions import VersionStore
from hornwork.text import encode_canonical_json


def render_metadata(declaration: PlanStore) -> bytes:
    """Return the metadata input."""
    run = {"run_id": declaration.run_id, "plan": declaration.plan_name}
    return encode_canonical_json({**run, "parameters": declaration.parameters})


def render_attempt(record: Record, declaration: PlanStore, records: RecordLog) -> bytes:
    """Return the attempt-record input for the completion `record`."""
    fields: dict[str, Any] = {"id": record.id, "job": record.job, "kind": "code"}
    if record.supplied:
        fields["kind"] = "operator"
    elif isinstance(declaration.find_job(record.job), ModelJob):
        previous = (
            records.get(record.previous_completion).outputs if record.previous_completion else {}
        )
        worker = {
            name: record.worker[name] for name in ("model", "effort") if name in record.worker
        }
        fields |= {"kind": "model", "previous_outputs": previous, **worker}
    return encode_canonical_json({**fields, "outputs": record.outputs})


def render_refusal(judgment: Judgment, versions: VersionStore) -> bytes:
    """Return the refusal input that `judgment` gives its job."""
    findings = versions.read(judgment.findings)
    return refusals.render_refusal(
        refusals.Refusal(judgment.id, judgment.version, list(judgment.scope), findings)
    )


def render_claim(judgment: Judgment, relation: str, versions: VersionStore) -> bytes:
    """Return the judgment input that `judgment` gives for `relation`."""
    return encode_canonical_json(
        {
            "role": judgment.role,
            "subject": judgment.version,
            "outcome": judgment.outcome,
            "relation": relation,
            "against": judgment.scope[relation],
            "findings": versions.read_text(judgment.findings),
        }
    )


def render_item(record: Mapping[str, Any], fields: tuple[str, ...] | None) -> bytes:
    """Return the item input for a roster `record`: all of it, or only `fields`."""
    if fields is None:
        return encode_canonical_json(record)
    return encode_canonical_json({name: record[name] for name in fields if name in record})


def render_coverage(members: Iterable[Any], claims: Iterable[Any], dropped: Iterable[Any]) -> bytes:
    """Return the coverage input, from the rows of `visible_member`, `claim` and `dropped`."""
    names = ("relation", "role", "subject", "against")
    document: dict[str, Any] = {
        "members": dict(members),
        "claims": [dict(zip(names, row, strict=True)) for row in sorted(r[1:] for r in claims)],
    }
    if failed := [role for (role,) in dropped]:
        document["failed"] = failed
    return encode_canonical_json(document)


def render_fold(template: Role, outcomes: Iterable[Any]) -> bytes:
    """Return the fold input of `template`, from its rows of `outcome`."""
    entries, tally = [], {"succeeded": 0, "skipped": 0, "failed": 0}
    for key, status, version in sorted(outcomes):
        entries.append({"key": key, "status": status})
        if status == "succeeded":
            entries[-1] |= {"path": template.path.replace(KEY, key), "version": version}
        tally[status] += 1
    return encode_canonical_json({"role": template.name, "entries": entries, "tally": tally})

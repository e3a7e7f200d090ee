"""Facts that compare a job's definition and folds across revisions of the declaration."""

import json
from typing import Any

from hornwork.datalog.goals import ALL, GoalTask, make_goal_key
from hornwork.datalog.syntax import Rows
from hornwork.facts.documents import render_fold
from hornwork.facts.projections import render_projection
from hornwork.facts.supplier import FactRows, FactSupplier, RunState, fact
from hornwork.model.enums import InputKind
from hornwork.model.identifiers import get_template, split_address, split_projection
from hornwork.model.plan import CodeJob
from hornwork.model.records import Record
from hornwork.store.definitions import build_definition, list_differences


class RevisionFacts(FactSupplier):
    """Each revision has its own cache, so these facts need no dependency keys."""

    def __init__(self, state: RunState) -> None:
        super().__init__(state)
        self._definitions: dict[tuple[str, int], dict[str, Any] | None] = {}

    @fact
    def definition_changed_since(self, record_id: str) -> Rows:
        revision = self._declaration.revision
        record = self._records.find(record_id) if revision > 1 else None
        if record and (change := self._describe_change(record, revision)):
            return ((record.job, change),)
        return ()

    @fact
    def definition_changed_between(self, attempt: str, earlier_id: str) -> FactRows:
        record = self._records.find(attempt) if self._declaration.revision > 1 else None
        earlier = record and self._records.find(earlier_id)
        if record and earlier and (change := self._describe_change(earlier, record.revision)):
            yield (change,)

    def _describe_change(self, record: Record, revision: int) -> str:
        """Name the parts of the job's definition that differ between `record` and `revision`."""
        if record.revision == revision or not (template := get_template(record.job)):
            return ""
        old_definition = self._get_definition(template, record.revision)
        definition = self._get_definition(template, revision)
        if old_definition is None or definition is None:
            return "" if old_definition is None else "the job was removed"
        parts = list_differences(old_definition, definition)
        if record.reads_parameters:
            old, new = (self._declaration.get_revision(n) for n in (record.revision, revision))
            parts += [
                f"run parameter {name}" for name in list_differences(old.parameters, new.parameters)
            ]
        return ", ".join(parts)

    def _get_definition(self, template: str, revision: int) -> dict[str, Any] | None:
        if (template, revision) not in self._definitions:
            declaration, definition = self._declaration.get_revision(revision), None
            if (job := declaration.find_declared_job(template)) is not None:
                definition = build_definition(job, declaration.parameters, declaration.roles)
                # A job that reads the whole artifact and fills no role writes the manifest.
                kinds = {spec.kind for spec in job.inputs.values()}
                if isinstance(job, CodeJob) and job.role is None and InputKind.COVERAGE in kinds:
                    definition["revision"] = revision
            self._definitions[template, revision] = definition
        return self._definitions[template, revision]


class FoldComparison(FactSupplier):
    """Compares a fold with a stored version of it, which may predate a change of its paths."""

    KIND = "gathered"

    @fact
    def same_fold_entries(self, address: str, version: str) -> GoalTask:
        source = split_projection(address)[0]
        role = self._declaration.find_role(split_address(source)[0])
        if role is None or not self._versions.has_version(version):
            return ()
        if source == address:
            content = render_fold(role, (yield make_goal_key("outcome", role.name, ALL)))
        else:
            content = yield from render_projection(self._state, InputKind.FOLD, address, "")
        return (
            ((),) if _list_entries(content) == _list_entries(self._versions.read(version)) else ()
        )


def _list_entries(fold: bytes) -> list[dict[str, Any]] | None:
    """Return the entries of `fold` without their paths, or None if it is not a fold document."""
    try:
        return [entry | {"path": None} for entry in json.loads(fold)["entries"]]
    except (ValueError, TypeError, KeyError):
        return None

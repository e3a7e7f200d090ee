"""Facts about the contents of members, and the versions of generated documents."""

from __future__ import annotations

from hornwork.errors import InputError
from hornwork.facts import documents
from hornwork.facts.rosters import load_roster
from hornwork.facts.supplier import FactRows, FactSupplier, RunState, fact
from hornwork.model.identifiers import split_address
from hornwork.model.refusals import parse_refusal
from hornwork.text import compute_sha256


class DocumentFacts(FactSupplier):
    """Parses stored versions, and hashes the documents that the engine generates."""

    def __init__(self, state: RunState) -> None:
        super().__init__(state)
        self._refusal_versions: dict[str, str] = {}

    @fact
    def field_value(self, role: str, version: str, field: str) -> FactRows:
        from hornwork.loader.members import get_field_text, parse_member

        if (declared := self._declaration.find_role(role)) and self._versions.has_version(version):
            try:
                fields = parse_member(
                    declared.path, self._versions.read(version), as_typed=True
                ).fields
            except InputError:
                return
            if (value := get_field_text(fields, field)) is not None:
                yield (value,)

    @fact
    def roster_open(self, role: str, version: str) -> FactRows:
        if (roster := load_roster(self._state, role, version)) and roster.open:
            yield ()

    @fact
    def uninstallable(self, role: str, version: str) -> FactRows:
        declared = self._declaration.find_role(role)
        if not (
            declared
            and (declared.choices or declared.roster)
            and self._versions.has_version(version)
        ):
            return
        if self._declaration.list_installation_errors(declared, self._versions.read(version)):
            yield ()

    @fact
    def attempt_document(self, attempt_id: str) -> FactRows:
        if (record := self._records.find(attempt_id)) and record.kind == "completed":
            yield (
                compute_sha256(documents.render_attempt(record, self._declaration, self._records)),
            )

    @fact
    def refusal_document(self, judgment_id: str) -> FactRows:
        if judgment_id not in self._refusal_versions and (
            judgment := self._records.find_judgment(judgment_id)
        ):
            self._refusal_versions[judgment_id] = compute_sha256(
                documents.render_refusal(judgment, self._versions)
            )
        if judgment_id in self._refusal_versions:
            yield (self._refusal_versions[judgment_id],)

    @fact
    def refusal_in_document(self, version: str) -> FactRows:
        document = self._versions.read(version) if self._versions.has_version(version) else b""
        if refusal := parse_refusal(document):
            yield (refusal.id,)

    @fact
    def claim_document(self, judgment_id: str, relation: str) -> FactRows:
        if (judgment := self._records.find_judgment(judgment_id)) and relation in judgment.scope:
            yield (compute_sha256(documents.render_claim(judgment, relation, self._versions)),)

    def render_item(self, name: str, listing: str) -> bytes | None:
        """Return the bytes of the item input at address `name` in roster version `listing`."""
        job = self._declaration.find_job(split_address(name)[0])
        spec = job.inputs.get(split_address(name)[1]) if job else None
        roster = load_roster(self._state, spec.target, listing) if spec else None
        if not (job and spec and roster and job.key in roster.items):
            return None
        return documents.render_item(roster.items[job.key].record, spec.fields)

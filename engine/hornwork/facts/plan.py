"""Facts that the plan and its type fix. None has a row for an unknown name."""

import json
from collections.abc import Iterator

from hornwork.datalog.syntax import Rows
from hornwork.facts import documents
from hornwork.facts.addresses import find_subject_job, get_producing_job, get_subject, make_address
from hornwork.facts.supplier import FactRows, FactSupplier, RunState, fact
from hornwork.model.identifiers import (
    KEY,
    format_instance,
    get_key,
    get_relation_ends,
    get_template,
    split_address,
    split_file_view,
    split_projection,
)
from hornwork.model.plan import SIBLING_KINDS, CodeJob, Input, ModelJob, Relation
from hornwork.store.publication import PUBLISH_HANDLER
from hornwork.text import compute_sha256


class PlanFacts(FactSupplier):
    """Reads the declared jobs and roles. A fact here may copy a key, but not examine it."""

    KIND = "fixed"

    def __init__(self, state: RunState) -> None:
        super().__init__(state)
        self._find_job, self._find_role = self._declaration.find_job, self._declaration.find_role

    def _list_inputs(self, job: str, *kinds: str) -> list[tuple[str, Input]]:
        declared = self._find_job(job)
        inputs = declared.inputs.items() if declared else ()
        return [pair for pair in inputs if not kinds or pair[1].kind in kinds]

    def _resolve_address(self, name: str, kind: str) -> Iterator[tuple[str, Input]]:
        job, input_name = split_address(name)
        declared = self._find_job(job)
        if declared and (spec := declared.inputs.get(input_name)) and spec.kind == kind:
            yield job, spec

    @fact
    def model_job(self, job: str) -> FactRows:
        if isinstance(self._find_job(job), ModelJob):
            yield ()

    @fact
    def fills(self, job: str) -> FactRows:
        if (declared := self._find_job(job)) and declared.role:
            yield (declared.role,)

    @fact
    def filled_by(self, role: str) -> FactRows:
        if (declared := self._find_role(role)) and declared.filler:
            yield (declared.filler,)

    @fact
    def primary(self, job: str) -> FactRows:
        if (declared := self._find_job(job)) and declared.outputs:
            yield (declared.outputs[0],)

    @fact
    def max_attempts(self, job: str) -> FactRows:
        if isinstance(declared := self._find_job(job), ModelJob) and declared.max_attempts:
            yield (declared.max_attempts,)

    @fact
    def required_input(self, job: str) -> FactRows:
        return (
            (name, str(spec.kind), make_address(job, name, spec))
            for name, spec in self._list_inputs(job)
            if spec.required
        )

    @fact
    def optional_input(self, job: str) -> FactRows:
        return (
            (name, str(spec.kind), make_address(job, name, spec))
            for name, spec in self._list_inputs(job)
            if not spec.required
        )

    @fact
    def declared_input(self, job: str) -> FactRows:
        for name, spec in self._list_inputs(job):
            yield name, str(spec.kind), make_address(job, name, spec)

    @fact
    def order_only(self, job: str) -> FactRows:
        return (
            (name, str(spec.kind), make_address(job, name, spec))
            for name, spec in self._list_inputs(job)
            if spec.order_only
        )

    @fact
    def reads_record(self, job: str) -> FactRows:
        for name, spec in self._list_inputs(job):
            if other := get_producing_job(spec):
                yield name, str(spec.kind), other

    @fact
    def reads_role(self, job: str) -> FactRows:
        for name, spec in self._list_inputs(job, "role", "item", "judgment", "fold"):
            roles = [spec.target]
            if spec.kind == "judgment":
                roles = get_relation_ends(spec.relation or "")
            elif spec.kind == "fold":
                roles = [self._declaration.require_role(spec.target, templates=True).each or ""]
            yield from ((name, str(spec.kind), role) for role in roles)

    @fact
    def reads_refusal(self, job: str) -> FactRows:
        return ((name, spec.target) for name, spec in self._list_inputs(job, "refusal"))

    @fact
    def reads_fold(self, job: str) -> FactRows:
        return ((name, spec.target) for name, spec in self._list_inputs(job, "fold"))

    @fact
    def reads_coverage(self, job: str) -> FactRows:
        return ((name,) for name, _ in self._list_inputs(job, "coverage"))

    @fact
    def reads_handed_member(self, job: str) -> FactRows:
        for name, spec in self._list_inputs(job, "handed"):
            if spec.origin == "role" and spec.role:
                yield name, spec.handed_from, spec.role

    @fact
    def reads_primary(self, job: str) -> FactRows:
        return (
            (name, split_address(spec.target)[0])
            for name, spec in self._list_inputs(job, "output")
            if spec.role
        )

    @fact
    def gate(self, name: str) -> FactRows:
        for job, spec in self._resolve_address(name, "judgment"):
            yield job, spec.target, spec.relation or "", spec.outcome or ""

    @fact
    def item(self, name: str) -> FactRows:
        for job, spec in self._resolve_address(name, "item"):
            yield spec.target, json.dumps(spec.fields), get_key(job) or ""

    @fact
    def address_parts(self, name: str) -> Rows:
        return (split_address(name),)

    @fact
    def job_instance(self, job: str) -> FactRows:
        if (declared := self._find_job(job)) and declared.each and declared.key is not None:
            yield get_template(job), declared.each, declared.key

    @fact
    def requires_sibling(self, job: str) -> FactRows:
        for _, spec in self._list_inputs(job, *SIBLING_KINDS):
            other = (
                get_producing_job(spec) or self._declaration.require_role(spec.target).filler or ""
            )
            if spec.required and get_key(other) is not None:
                yield (other,)

    @fact
    def role_instance(self, role: str) -> FactRows:
        if (declared := self._find_role(role)) and declared.each and declared.key is not None:
            yield declared.each, declared.key

    @fact
    def role_template(self, template: str) -> FactRows:
        if (declared := self._find_role(template)) and declared.each and declared.key is None:
            yield (declared.each,)

    @fact
    def keyed_role(self, template: str, key: str) -> FactRows:
        if self._find_role(role := format_instance(template, key)):
            yield (role,)

    @fact
    def roster_of(self, roster: str) -> FactRows:
        if declared := self._find_role(roster):
            yield from ((template,) for template in declared.templates)

    @fact
    def roster(self, role: str) -> FactRows:
        if (declared := self._find_role(role)) and declared.roster:
            yield ()

    @fact
    def partial(self, role: str) -> FactRows:
        if (declared := self._find_role(role)) and declared.partial:
            yield ()

    @fact
    def role_path(self, role: str) -> FactRows:
        if declared := self._find_role(role):
            yield (declared.path,)

    @fact
    def conditional(self, role: str) -> FactRows:
        if (declared := self._find_role(role)) and declared.when:
            yield declared.when.role, declared.when.field

    @fact
    def allows(self, role: str) -> FactRows:
        if (declared := self._find_role(role)) and declared.when:
            yield from ((value,) for value in declared.when.values)

    @fact
    def relation(self, role: str) -> FactRows:
        if (declared := self._find_role(role)) is None:
            return
        for relation in declared.relations:
            partner_only = (
                get_key(relation.origin) is None and get_key(relation.partner) is not None
            )
            is_declared_form = declared.key is None and KEY in relation.name
            if (
                role == (relation.partner if partner_only else relation.origin)
                and not is_declared_form
            ):
                yield relation.name, relation.get_other_end(role)

    @fact
    def verified_by(self, role: str) -> FactRows:
        for relation in declared.relations if (declared := self._find_role(role)) else ():
            has_same_key = get_key(relation.origin) == get_key(role)
            if relation.kind == "verifies" and relation.partner == role and has_same_key:
                yield (relation.origin,)

    @fact
    def read_by_code_job(self, role: str) -> FactRows:
        if declared := self._find_role(role):
            yield from declared.reader_jobs

    @fact
    def metadata_version(self) -> FactRows:
        yield (compute_sha256(documents.render_metadata(self._declaration)),)

    @fact
    def retry_limit(self, job: str) -> FactRows:
        if isinstance(declared := self._find_job(job), ModelJob) and declared.retries is not None:
            yield declared.retries, declared.retries + 1

    @fact
    def successor(self, count: int | str) -> FactRows:
        if str(count).isdecimal():
            yield (int(count) + 1,)

    @fact
    def rechecks(self, job: str) -> FactRows:
        if isinstance(declared := self._find_job(job), CodeJob) and declared.recheck:
            yield ()

    @fact
    def publishes(self, job: str) -> FactRows:
        if (
            isinstance(declared := self._find_job(job), CodeJob)
            and declared.handler == PUBLISH_HANDLER
        ):
            yield ()

    @fact
    def job_subject(self, job: str) -> FactRows:
        if (declared := self._find_job(job)) and declared.outputs:
            yield (get_subject(declared),)

    @fact
    def subject_job(self, subject: str) -> FactRows:
        if declared := find_subject_job(self._declaration, subject):
            yield (declared.name,)

    @fact
    def partial_template(self) -> FactRows:
        for name, roster in self._declaration.role_rosters.items():
            if roster and self._declaration.require_role(name, templates=True).partial:
                yield (name,)

    @fact
    def approval_required(self, role: str) -> FactRows:
        if (declared := self._find_role(role)) and declared.approval:
            yield ()

    def _list_verifications(self, role: str) -> list[Relation]:
        if (declared := self._find_role(role)) is None:
            return []
        # The key of an instance may itself contain the placeholder.
        relations = (r for r in declared.relations if declared.key is not None or KEY not in r.name)
        return [relation for relation in relations if relation.kind == "verifies"]

    @fact
    def incoming_relation(self, role: str) -> FactRows:
        relations = declared.relations if (declared := self._find_role(role)) else ()
        return [(r.name,) for r in relations if r.origin != role and r.kind != "verifies"]

    @fact
    def verifier_of(self, role: str) -> FactRows:
        return [(r.origin,) for r in self._list_verifications(role) if r.partner == role]

    @fact
    def verifies(self, verifier: str) -> FactRows:
        return [(r.partner,) for r in self._list_verifications(verifier) if r.origin == verifier]

    @fact
    def item_condition(self, name: str) -> FactRows:
        if (role := self._find_role(name)) and role.item_condition:
            yield (role.item_condition.field,)

    @fact
    def item_allows(self, name: str) -> FactRows:
        if (role := self._find_role(name)) and role.item_condition:
            yield from ((value,) for value in role.item_condition.values)

    @fact
    def file_view(self, address: str) -> FactRows:
        path, view = split_file_view(address)
        if view:
            yield (path,)

    @fact
    def projection(self, address: str) -> Rows:
        source, names = split_projection(address)
        return ((source,),) if names else ()

"""Builds judgments, resolving each subject and each scope relation among a job's pinned inputs."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from hornwork.errors import InputError
from hornwork.executor.pins import get_pinned_members
from hornwork.executor.selection import normalize_names
from hornwork.facts.addresses import find_subject_job
from hornwork.model import limits
from hornwork.model.enums import InputKind, Outcome
from hornwork.model.identifiers import (
    KEY,
    format_instance,
    format_judgment_id,
    get_key,
    get_relation_ends,
    get_template,
    split_address,
    split_key,
    strip_key_placeholders,
)
from hornwork.model.plan import Input, Job, Relation, Role
from hornwork.model.records import ABSENT, Judgment, Record
from hornwork.session import Session
from hornwork.text import compute_sha256, format_suggestion, mask_secrets, truncate_line

# A judgment's number is its record's sequence number times this, plus its index in the record.
_MAX_JUDGMENTS_PER_RECORD = 1 << 24


class PendingJudgment(NamedTuple):
    """A validated judgment whose subject and scope are not yet resolved to versions."""

    subject: str
    outcome: str
    scope: list[str]
    findings: bytes
    overrides: list[str]
    approval_reason: str


def stage_judgment(
    subject: str,
    outcome: str,
    scope: Iterable[str],
    findings: str,
    overrides: Iterable[str],
    approval_reason: str = "",
) -> PendingJudgment:
    """Validate the arguments of a judgment. Raises `InputError`."""
    if outcome not in (Outcome.ACCEPTED, Outcome.REFUSED):
        raise InputError(f"An outcome is accepted or refused, not {truncate_line(repr(outcome))}.")
    if not isinstance(findings, str):
        raise InputError(f"Findings must be text, not {type(findings).__name__}.")
    content = mask_secrets(findings).encode("utf-8", "surrogateescape")
    if len(content) > limits.MAX_FINDINGS_BYTES:
        limit = limits.MAX_FINDINGS_BYTES // limits.MIB
        raise InputError(f"The findings are over the limit of {limit} MiB.")
    if not isinstance(approval_reason, str):
        raise InputError(f"needs_approval must be text, not {type(approval_reason).__name__}.")
    override_ids = normalize_names(overrides)
    if override_ids and outcome != Outcome.ACCEPTED:
        raise InputError("Only an acceptance can override a refusal.")
    if approval_reason and outcome != Outcome.ACCEPTED:
        raise InputError("Only an acceptance can ask for approval.")
    reason = mask_secrets(approval_reason)
    return PendingJudgment(
        subject, str(outcome), normalize_names(scope), content, override_ids, reason
    )


def get_subject_role(session: Session, subject: str) -> Role:
    """Return the role `subject`, or for the output of a job with no role, an empty one."""
    return session.declaration.find_role(subject) or Role(subject, "")


class RelationResolver:
    """Resolves the names in a judgment's scope to the relations of one role."""

    def __init__(self, role: Role) -> None:
        self._role = role
        self._relations = {_strip_keys(relation): relation for relation in role.relations}

    def resolve(self, name: str, keys: Iterable[str]) -> list[Relation]:
        """Return the relations that `name` stands for: with a template end, one for each key."""
        role, parts = self._role, name.split(":")
        if (relation := self._relations.get(_strip_keys(parts))) is not None:
            if role.key is not None or KEY not in relation.name:
                relations = [relation]
            else:
                keys = [key for part in parts if (key := get_key(part)) is not None] or keys
                relations = [Relation(*(p.replace(KEY, key) for p in relation)) for key in keys]
            if name == _strip_keys(parts) or [match.name for match in relations] == [name]:
                return relations
        raise InputError(
            f"The type declares no relation {truncate_line(name)} with {role.name} at one end. "
            f"{format_suggestion(name, self._relations)}"
        )


def _strip_keys(parts: Iterable[str]) -> str:
    return ":".join(map(get_template, parts))


def make_judgment(
    session: Session,
    record: Record,
    judge: str,
    index: int,
    subject: str,
    version: str,
    scope: dict[str, str],
    pending: PendingJudgment,
) -> Judgment:
    """Return judgment `index` of `record`, counted from 1. The operator's has index 0."""
    for refusal_id in pending.overrides:
        refusal = session.records.find_judgment(refusal_id)
        expected = (Outcome.REFUSED, subject, version)
        if not refusal or (refusal.outcome, refusal.role, refusal.version) != expected:
            raise InputError(
                f"{truncate_line(refusal_id)} is no refusal of this version of {subject}, so it "
                "cannot be overridden. `hornwork status` lists them."
            )
    # Only a role has a member, so an acceptance of any other subject has no `latest` to install.
    filler, latest = get_subject_role(session, subject).filler, None
    if filler == record.job:
        latest = next(iter(record.outputs.values()), None)
    elif filler:
        latest = session.scheduler.get_latest_output(filler)
    findings = compute_sha256(pending.findings)
    session.pending_versions[findings] = pending.findings
    return Judgment(
        id=format_judgment_id(record.id, index) if index else record.id,
        record=record.id,
        number=session.records.next_seq * _MAX_JUDGMENTS_PER_RECORD + index,
        judge=judge,
        role=subject,
        version=version,
        outcome=pending.outcome,
        scope=scope,
        findings=findings,
        overrides=pending.overrides,
        latest=latest,
        approval_reason=pending.approval_reason,
    )


def check_installations(session: Session, record: Record) -> None:
    """Raise `InputError` if `record` would install a version that its role cannot have."""
    for judgment in record.judgments:
        role = get_subject_role(session, judgment.role)
        if not (role.choices or role.roster):
            continue
        with session.records.stage_record(record):
            if not session.scheduler.is_installing(judgment.id):
                continue
        content = session.read_version(judgment.version)
        if errors := session.declaration.list_installation_errors(role, content):
            raise InputError(f"This version of {role.name} cannot be installed: {' '.join(errors)}")


def build_judgments(
    session: Session, job: Job, record: Record, pending_judgments: list[PendingJudgment]
) -> tuple[Judgment, ...]:
    """Return the judgments that the handler of `job` staged, for its completion `record`."""
    if not pending_judgments:
        return ()
    pinned = _PinnedVersions(session, job, record.pins)
    resolvers: dict[str, RelationResolver] = {}
    judgments = []
    for index, pending in enumerate(pending_judgments, 1):
        subject, version = pinned.resolve_subject(pending.subject, record.outputs)
        if pending.scope and subject not in resolvers:
            resolvers[subject] = RelationResolver(get_subject_role(session, subject))
        scope = {
            relation.name: pinned.resolve_scope_target(relation, subject)
            for name in pending.scope
            for relation in resolvers[subject].resolve(name, pinned.list_keys(name))
        }
        judgments.append(
            make_judgment(session, record, job.name, index, subject, version, scope, pending)
        )
    return tuple(judgments)


class _PinnedVersions:
    """The members and primary outputs among a job's pinned inputs, handed ones included."""

    def __init__(self, session: Session, job: Job, pins: Mapping[str, str]) -> None:
        self._session, self._job = session, job
        # The subject and version of each input that can be judged.
        self._inputs: dict[str, tuple[str, str]] = {}
        self._folded_keys: dict[str, list[str]] = {}
        for name, spec in job.inputs.items():
            if spec.origin == InputKind.FOLD:
                for role, version in get_pinned_members(session, spec, pins[name]).items():
                    template, key = split_key(role)
                    self._inputs[format_instance(name, key or "")] = role, version
                    self._folded_keys.setdefault(template, []).append(key or "")
            elif pins[name] != ABSENT and (subject := self._find_subject(spec)):
                self._inputs[name] = subject, pins[name]
        self._versions_by_subject: dict[str, dict[str, str]] = {}
        for name, (subject, version) in self._inputs.items():
            self._versions_by_subject.setdefault(subject, {})[name] = version

    def _find_subject(self, spec: Input) -> str | None:
        if spec.role or spec.origin != InputKind.OUTPUT:
            return spec.role
        declaration = self._session.declaration
        while spec.kind == InputKind.HANDED:
            producer, input_name = split_address(spec.handed_from)
            spec = declaration.require_job(producer).inputs[input_name]
        return spec.target if find_subject_job(declaration, spec.target) else None

    def resolve_subject(self, name: str, outputs: Mapping[str, str]) -> tuple[str, str]:
        """Return the subject and version of the input, or own primary output, `name`."""
        job = self._job
        own_output = job.outputs[0] if job.role else None
        if name in self._inputs and name == own_output:
            raise InputError(f"The subject {name} is both an input and the output. Rename one.")
        if name in self._inputs:
            return self._inputs[name]
        if job.role and name == own_output:
            return job.role, outputs[name]
        spec = job.inputs.get(name)
        if spec and spec.origin != InputKind.FOLD and self._find_subject(spec):
            raise InputError(f"The subject {name} is absent, so it cannot be judged.")
        suggestion = format_suggestion(str(name), [*self._inputs, *filter(None, [own_output])])
        raise InputError(
            f"The subject {truncate_line(str(name))} is not a member, a job's primary output, or a "
            f"handed one of those. {suggestion}"
        )

    def list_keys(self, relation: str) -> Iterable[str]:
        """Return the keys for which `relation` can be resolved: the job's own, or the folded."""
        if self._job.key is not None:
            return [self._job.key]
        ends = map(strip_key_placeholders, get_relation_ends(relation))
        return (key for end in ends for key in self._folded_keys.get(end, ()))

    def resolve_scope_target(self, relation: Relation, subject: str) -> str:
        """Return the one pinned version of the role at the other end of `relation`."""
        other = relation.get_other_end(subject)
        inputs = self._versions_by_subject.get(other, {})
        if len(versions := set(inputs.values())) == 1:
            return versions.pop()
        message = f"The scope {relation.name} needs one version of {other} among the inputs"
        if versions:
            raise InputError(f"{message}, and {', '.join(inputs)} differ.")
        input_names = ", ".join(list(self._job.inputs)[:20])
        raise InputError(f"{message}, and none of {input_names} gives one.")

"""The operator's judgments: accepting, refusing, and supplying a corrected version."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

from hornwork.errors import InputError
from hornwork.executor.derived_files import sync_artifact
from hornwork.executor.judgments import (
    PendingJudgment,
    RelationResolver,
    check_installations,
    get_subject_role,
    make_judgment,
)
from hornwork.executor.operator import (
    append_operator_record,
    get_login_name,
    require_no_open_attempt,
)
from hornwork.executor.pins import pin_inputs
from hornwork.executor.selection import (
    is_template,
    list_instances,
    normalize_names,
    require_current_job,
)
from hornwork.facts.addresses import find_subject_job, get_subject
from hornwork.model import limits
from hornwork.model.enums import InputKind, Outcome, RecordKind
from hornwork.model.identifiers import format_address, format_record_id, get_relation_ends
from hornwork.model.plan import OWN_REFUSAL, Job
from hornwork.model.records import ABSENT, OPERATOR, Judgment, Record
from hornwork.session import Session
from hornwork.text import compute_sha256, format_suggestion, truncate_line


@dataclass(frozen=True)
class OperatorDecision:
    """A judgment that the operator applies to each named subject."""

    judgment: PendingJudgment
    # The operator's name. None means the login name.
    by: str | None = None
    # A digest prefix of the version to judge, in place of the latest output.
    version: str | None = None
    # A digest prefix that the latest output must have.
    expected_version: str | None = None
    # The operator's own version, as a path or as its bytes.
    file: str | os.PathLike[str] | None = None
    content: bytes | None = None

    @property
    def is_supplied(self) -> bool:
        """Whether the operator supplies the version."""
        return self.file is not None or self.content is not None


def judge_as_operator(
    session: Session, names: Iterable[str], decision: OperatorDecision
) -> list[Judgment]:
    """Record `decision` for each named role, or output of a job with no role, in one commit."""
    subjects = [_find_named_job(session, name) for name in normalize_names(names)]
    if not subjects:
        raise InputError("Name at least one role.")
    _validate_decision(decision, len(subjects) > 1 or is_template(session, subjects[0].name))
    jobs = {
        job.name: job
        for subject in subjects
        for job in _select_instances(session, subject, decision.judgment.outcome)
    }
    with session.transaction():
        judgments = [judge_output(session, job, decision) for job in jobs.values()]
    sync_artifact(session)
    return judgments


def _find_named_job(session: Session, name: str) -> Job:
    """Return the job or template whose output `name` stands for."""
    declaration = session.declaration
    job = declaration.find_declared_job(name)
    if role := declaration.find_role(name):
        job = declaration.find_declared_job(role.filler or "")
    elif job is None or job.role or not job.outputs:
        job = find_subject_job(declaration, name)
    if job is None:
        suggestion = format_suggestion(name, declaration.role_rosters)
        raise InputError(f"The run has no role {truncate_line(name)}. {suggestion}")
    return job


def _select_instances(session: Session, template: Job, outcome: str) -> list[Job]:
    """Where approval applies, accepting a template does not override its refused keys."""
    if not is_template(session, template.name):
        return [require_current_job(session, template.name)]
    scheduler = session.scheduler
    jobs = [
        j for j in list_instances(session, template.name) if scheduler.get_latest_output(j.name)
    ]
    if not jobs:
        raise InputError(f"No key of {template.name} has an output to judge.")
    if outcome == Outcome.REFUSED:
        return jobs
    waiting_names = {job for job, *_ in scheduler.list_pending_approvals()}
    waiting_jobs = [job for job in jobs if job.name in waiting_names]
    if not waiting_jobs and get_subject_role(session, get_subject(jobs[0])).approval:
        hint = f"To accept another, name its key, as in {get_subject(jobs[0])}."
        raise InputError(f"No key of {template.name} waits for approval. {hint}")
    return waiting_jobs or jobs


def _validate_decision(decision: OperatorDecision, has_many_subjects: bool) -> None:
    options = {
        "version": decision.version,
        "expected_version": decision.expected_version,
        "file": decision.is_supplied or None,
        "overrides": decision.judgment.overrides or None,
    }
    for name, value in options.items():
        if value is not None and has_many_subjects:
            raise InputError(
                f"`{name}` applies to one role or key, not to several or to a template."
            )
    if decision.is_supplied and decision.judgment.outcome != Outcome.ACCEPTED:
        raise InputError("`file` supplies a version to accept, so it cannot go with a refusal.")
    if sum(value is not None for value in (decision.file, decision.content, decision.version)) > 1:
        raise InputError("Pass only one of `file`, `content` and `version`.")
    if not isinstance(decision.content, bytes | None):
        raise InputError(f"`content` must be bytes, not {type(decision.content).__name__}.")
    if decision.by is not None and not (isinstance(decision.by, str) and decision.by.strip()):
        raise InputError(f"`by` must be a name, not {decision.by!r}.")


def judge_output(session: Session, job: Job, decision: OperatorDecision) -> Judgment:
    """Record `decision` about the output of `job`, inside the caller's transaction."""
    scheduler, subject, pending = session.scheduler, get_subject(job), decision.judgment
    operator = decision.by or get_login_name()
    latest = scheduler.get_latest_output(job.name)
    if (expected := decision.expected_version) is not None and not (
        expected and (latest or ABSENT).startswith(expected)
    ):
        raise InputError(
            f"{subject} {truncate_line(expected[:12])} has been replaced by "
            f"{(latest or ABSENT)[:12]}, so nothing was recorded. Review the new version."
        )
    if decision.is_supplied:
        latest = _record_supplied_output(session, job, _read_supplied(decision), operator)
    if latest is None:
        raise InputError(f"{job.name} has completed no attempt, so {subject} has nothing to judge.")
    version = latest
    if decision.version is not None:
        version = _resolve_output_version(session, job, decision.version)
    targets = _resolve_scope_targets(session, subject, pending)
    scope = {relation: member for relation, (_, member) in targets.items()}
    if veto := _find_identical_veto(session, subject, version, scope, pending):
        return veto
    pins = dict(targets.values())
    basis = dict.fromkeys(pins, str(InputKind.ROLE))
    if version == latest:
        address = format_address(job.name, job.outputs[0])
        pins[address], basis[address] = version, str(InputKind.OUTPUT)
    record = Record(
        str(RecordKind.JUDGED),
        format_record_id("operator", session.records.next_seq),
        "",
        pins=pins,
        basis=basis,
        operator=operator,
        supplied=decision.is_supplied,
    )
    judgment = make_judgment(session, record, OPERATOR, 0, subject, version, scope, pending)
    record = record._replace(judgments=(judgment,))
    check_installations(session, record)
    is_accepted = pending.outcome == Outcome.ACCEPTED
    is_waived = is_accepted and scheduler.is_waived_by_acceptance(subject, version)
    record = session.append(record)
    if is_waived:
        reason = f"The operator accepted its output ({record.id})."
        append_operator_record(session, job, RecordKind.WAIVED, reason)
    return record.judgments[0]


def _read_supplied(decision: OperatorDecision) -> bytes:
    content = decision.content or b""
    if (file := decision.file) is not None:
        try:
            with open(file, "rb") as stream:
                content = stream.read(limits.MAX_OUTPUT_BYTES + 1)
        except OSError as error:
            raise InputError(f"Cannot read {os.fspath(file)}: {error.strerror}.") from None
    if len(content) > limits.MAX_OUTPUT_BYTES:
        limit = limits.MAX_OUTPUT_BYTES // limits.MIB
        raise InputError(f"The supplied version is over the limit of {limit} MiB.")
    return content


def _record_supplied_output(
    session: Session, job: Job, content: bytes, operator: str | None
) -> str:
    """Record `content` as a completion of `job` that spends no attempt. Return its version."""
    require_no_open_attempt(session, job, "supply the output of")
    version = compute_sha256(content)
    session.pending_versions[version] = content
    previous = session.records.get_head(job.name).completed
    previous_outputs = session.records.get(previous).outputs if previous else {}
    auxiliary = {
        name: previous_outputs[name] for name in job.outputs[1:] if name in previous_outputs
    }
    record = Record(
        str(RecordKind.COMPLETED),
        format_record_id("supply", session.records.next_seq),
        job.name,
        # With the refusal absent, the check asks for no answers to its blockers.
        pins=pin_inputs(session, job) | {OWN_REFUSAL: ABSENT},
        outputs={job.outputs[0]: version, **auxiliary},
        previous_completion=previous,
        operator=operator,
        supplied=True,
    )
    session.append(record)
    return version


def _resolve_output_version(session: Session, job: Job, prefix: str) -> str:
    version = session.versions.find_by_prefix(prefix)
    if version is None or session.records.find_completion_by_output(job.name, version) is None:
        completions = session.records.iter_completions(job.name)
        prefixes = dict.fromkeys(next(iter(r.outputs.values()))[:12] for r in completions)
        message = f"{truncate_line(prefix)} is no version that {job.name} completed."
        raise InputError(f"{message} {format_suggestion(prefix, prefixes)}")
    return version


def _resolve_scope_targets(
    session: Session, subject: str, pending: PendingJudgment
) -> dict[str, tuple[str, str]]:
    """Map each relation in the scope to the role at its other end and that role's member."""
    scheduler, targets = session.scheduler, {}
    resolver = RelationResolver(get_subject_role(session, subject))
    refusals = filter(None, map(session.records.find_judgment, pending.overrides))
    for name in pending.scope or [relation for refusal in refusals for relation in refusal.scope]:
        keys = (
            key
            for template in get_relation_ends(name)
            if template != subject
            for key, (status, _) in scheduler.get_key_outcomes(template).items()
            if status == "succeeded"
        )
        for relation in resolver.resolve(name, keys):
            other = relation.get_other_end(subject)
            if member := scheduler.get_member(other):
                targets[relation.name] = (other, member)
            # A scope copied from a refusal narrows instead, so that the override is possible.
            elif pending.scope:
                message = f"{other}, at the other end of {relation.name}, has no member."
                raise InputError(f"{message} Leave it out of the scope.")
    return targets


def _find_identical_veto(
    session: Session, subject: str, version: str, scope: dict[str, str], pending: PendingJudgment
) -> Judgment | None:
    """Return an equal refusal that is still unanswered, so that a repeated call adds nothing."""
    veto_id = session.scheduler.get_unanswered_veto(subject, version)
    veto = session.records.find_judgment(veto_id) if veto_id else None
    expected = (pending.outcome, scope.keys(), compute_sha256(pending.findings))
    return veto if veto and (veto.outcome, veto.scope.keys(), veto.findings) == expected else None

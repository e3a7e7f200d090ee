"""Reports judgments, and the versions that wait for the operator's."""

from dataclasses import replace

from hornwork.errors import DamagedRunError
from hornwork.facts.addresses import find_subject_job
from hornwork.model.inspection import JudgmentReport, PendingApproval, ReplacedMember
from hornwork.session import Session


def make_judgment_report(session: Session, judgment_id: str) -> JudgmentReport:
    """Return the report of the judgment `judgment_id`."""
    if (judgment := session.records.find_judgment(judgment_id)) is None:
        raise DamagedRunError(f"The record of {judgment_id} is missing. Run `hornwork verify`.")
    record = session.records.get(judgment.record)
    job = find_subject_job(session.declaration, judgment.role)
    return JudgmentReport(
        id=judgment.id,
        job=job.name if job else "",
        role=judgment.role,
        version=judgment.version,
        outcome=judgment.outcome,
        scope=list(judgment.scope),
        findings=session.versions.read_text(judgment.findings),
        judge=judgment.judge,
        by=record.operator,
        supplied=record.supplied,
    )


def list_refusals(session: Session) -> list[JudgmentReport]:
    """Return the refusals in force: those of roles, then those of jobs with no role."""
    rows = [*session.scheduler.list_refusals(), *session.scheduler.list_output_refusals()]
    return [make_judgment_report(session, refusal) for _, refusal in rows]


def list_stale_acceptances(session: Session) -> list[JudgmentReport]:
    """Return each judge's last acceptance of a member, where it no longer holds."""
    rows = session.scheduler.list_stale_acceptances()
    return [make_judgment_report(session, acceptance) for _, acceptance in rows]


def list_historical_bases(session: Session) -> list[JudgmentReport]:
    """Return the holding acceptances that rest on a replaced member, with both its versions."""
    scheduler = session.scheduler
    return [
        replace(
            make_judgment_report(session, acceptance),
            replaced=[
                ReplacedMember(role, handed, scheduler.get_member(role))
                for role, handed in scheduler.list_replaced_members(acceptance)
            ],
        )
        for _, acceptance in scheduler.list_historical_bases()
    ]


def list_pending_approvals(session: Session) -> list[PendingApproval]:
    """Return the versions that wait for the operator's approval, each with all its reasons."""
    reasons: dict[tuple[str, str, str], list[str]] = {}
    for job, subject, version, reason in session.scheduler.list_pending_approvals():
        reasons.setdefault((job, subject, version), []).append(reason)
    return [PendingApproval(*key, " ".join(texts)) for key, texts in reasons.items()]


def get_unresolved_problems(session: Session) -> dict[str, str]:
    """Return the text of each problem that withholds publication, by attempt."""
    return {
        attempt: session.versions.read_text(session.records.get(attempt).notes["problem"]).strip()
        for attempt in session.scheduler.get_unresolved_problems().values()
    }

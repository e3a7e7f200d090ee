"""Runs the checks of an open attempt's outputs, in a session whose records are discarded."""

from hornwork.errors import InputError
from hornwork.executor.attempts import make_closing_record
from hornwork.executor.code_jobs import CodeRunner
from hornwork.model.enums import RecordKind
from hornwork.model.inspection import Trial
from hornwork.model.plan import CodeJob
from hornwork.model.results import AttemptResult
from hornwork.session import Session
from hornwork.text import format_suggestion, truncate_line


def try_checks(session: Session, result: AttemptResult) -> list[Trial]:
    """Return what each effect-free check concludes about the outputs of `result`."""
    attempt = result.attempt
    if attempt not in (open_attempts := session.records.list_open_attempts()):
        suggestion = format_suggestion(attempt, open_attempts)
        raise InputError(f"{truncate_line(attempt)} is not open. {suggestion}")
    record = session.append(make_closing_record(session, result))
    if record.kind == RecordKind.FAILED:
        return [Trial(record.job, record.kind, record.reason)]
    role = session.declaration.require_job(record.job).role
    trials = []
    with CodeRunner(session) as runner:
        for name in session.scheduler.list_dry_run_checks(role) if role else ():
            job = session.declaration.require_job(name)
            assert isinstance(job, CodeJob)
            if not runner.is_effect_free(job):
                continue
            check_record = runner.run(job)
            if check_record.kind == RecordKind.FAILED:
                trials.append(Trial(name, check_record.kind, check_record.reason))
            for judgment in check_record.judgments:
                if (judgment.role, judgment.version) == (role, judgment.latest):
                    findings = session.read_version(judgment.findings)
                    text = findings.decode(errors="surrogateescape")
                    trials.append(Trial(name, judgment.outcome, text))
    return trials

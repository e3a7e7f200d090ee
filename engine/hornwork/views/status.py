"""A run's status, as the rules conclude it."""

from pathlib import Path

from hornwork.executor import stops
from hornwork.executor.handouts import get_handout_paths
from hornwork.executor.plan_edits import has_text
from hornwork.executor.selection import require_current_job
from hornwork.model.enums import JobKind, JobState
from hornwork.model.inspection import Inspection, JobStatus
from hornwork.session import Session
from hornwork.store.usage import summarize_usage
from hornwork.views import judgments
from hornwork.views.publication import list_publications
from hornwork.views.usage import describe_drive


def build_inspection(session: Session) -> Inspection:
    """Return the report that `status` prints."""
    scheduler, records = session.scheduler, session.records
    attempt_counts, states = scheduler.get_attempt_counts(), scheduler.get_states()
    return Inspection(
        run_id=session.declaration.run_id,
        plan=session.declaration.plan_name,
        condition=str(scheduler.get_condition()),
        publishable=scheduler.is_publishable(),
        members={role: version for role, (version, _) in scheduler.get_artifact_files().items()},
        open_attempts=[
            get_handout_paths(session, attempt).describe()
            for attempt in records.list_open_attempts()
        ],
        failed_attempts=[
            stops.make_failure_stop(records.get(attempt))
            for attempt in scheduler.get_failures().values()
        ],
        refusals=judgments.list_refusals(session),
        stale_acceptances=judgments.list_stale_acceptances(session),
        exhausted_jobs=[job for job, state in states.items() if state == JobState.EXHAUSTED],
        historical_bases=judgments.list_historical_bases(session),
        approvals=judgments.list_pending_approvals(session),
        problems=judgments.get_unresolved_problems(session),
        jobs=[
            _make_job_status(job, state, attempt_counts.get(job)) for job, state in states.items()
        ],
        edited=_list_edited_declarations(session),
        publications=list_publications(session),
        revision=session.declaration.revision,
        unfinished_attempt=session.find_unfinished_attempt(),
        stops=stops.list_run_stops(session),
        usage=summarize_usage(session),
        drive=describe_drive(session),
    )


def _make_job_status(job: str, state: JobState, counts: tuple[int, int] | None) -> JobStatus:
    if counts is None:
        return JobStatus(job, str(JobKind.CODE), str(state), None, None)
    return JobStatus(job, str(JobKind.MODEL), str(state), counts[0], counts[1] or None)


def _list_edited_declarations(session: Session) -> list[Path]:
    declaration = session.declaration
    stored_texts = {
        session.plan_path: declaration.plan_text,
        declaration.type_spec: declaration.type_text,
    }
    paths = {Path(session.library, name): text for name, text in stored_texts.items()}
    return [path for path, text in paths.items() if path.is_file() and not has_text(path, text)]


def read_current_outputs(session: Session, job: str) -> dict[str, bytes] | None:
    """Return the outputs of `job` if its completion is current, and otherwise None."""
    attempt = session.scheduler.get_current_completion(require_current_job(session, job).name)
    if attempt is None:
        return None
    outputs = session.records.get(attempt).outputs
    return {name: session.versions.read(version) for name, version in outputs.items()}

"""The data of the page. Each section is computed when a template first reads it."""

import time
from collections import Counter
from functools import cached_property
from typing import NamedTuple

from hornwork.explanations.why import Explanation, build_explanation
from hornwork.model.enums import JobState
from hornwork.model.formatting import STATE_URGENCY
from hornwork.model.identifiers import get_template
from hornwork.model.inspection import Inspection, JobStatus
from hornwork.model.notices import Notice, iter_notices
from hornwork.session import Session
from hornwork.views.graph import GraphOptions, JobGraph, build_run_graph
from hornwork.views.html.changes import OutputDiff, build_output_diffs
from hornwork.views.html.coverage import CoverageSection, build_coverage, get_role_statuses
from hornwork.views.html.documents import DocumentRow, build_documents
from hornwork.views.html.findings import FindingBuilder, FindingRow
from hornwork.views.html.graph_layout import GraphLayout, lay_out_graph
from hornwork.views.html.history import RunHistory
from hornwork.views.html.limits import PageLimits, Selection, TruncatedList
from hornwork.views.html.review import ReviewEntry, list_review_entries
from hornwork.views.html.timeline import Timeline, build_timeline
from hornwork.views.log import EventLog, build_log
from hornwork.views.reader import make_reader
from hornwork.views.status import build_inspection

# The graph nodes that fit side by side on the page.
_MAX_ROW_WIDTH = 12
_ALL_ROWS = Selection()


class JobDetails(NamedTuple):
    """The proof of a job's state, and its last events."""

    explanation: Explanation
    log: EventLog


class PageModel:
    """One state of a run, for the templates. It is valid while `session` is open."""

    def __init__(
        self,
        session: Session,
        run: str,
        limits: PageLimits,
        selection: Selection = _ALL_ROWS,
        history: RunHistory | None = None,
    ) -> None:
        self._session, self._reader, self._limits = session, make_reader(session), limits
        # The run's directory as the user named it, for commands.
        self.run = run
        self.selection, self.time = selection, time.time()
        self.parameters = session.declaration.parameters
        self.history = history or RunHistory()
        self.history.update(session.records)

    @cached_property
    def inspection(self) -> Inspection:
        """The report that `status` prints."""
        return build_inspection(self._session)

    @cached_property
    def explanation(self) -> Explanation:
        """What `why` says about the run."""
        return build_explanation(self._session, run=self.run)

    @cached_property
    def notices(self) -> list[Notice]:
        """The sentences above the run's explanation."""
        return list(iter_notices(self.inspection))

    @property
    def alerts(self) -> list[tuple[str, str]]:
        """The label and tone of each badge that follows the run's condition."""
        return list({item.alert: item.tone for item in self.notices if item.alert}.items())

    @cached_property
    def state_counts(self) -> Counter[str]:
        """The number of jobs in each state."""
        return Counter(job.state for job in self.inspection.jobs)

    @property
    def revision(self) -> str:
        """Changes when a record is appended or a changed input file alters a job's state."""
        states = hash(tuple(job.state for job in self.inspection.jobs))
        return f"{self._session.records.log_position[0]}:{states}"

    @cached_property
    def review_entries(self) -> list[ReviewEntry]:
        """All outputs that wait for the operator."""
        return list_review_entries(self.inspection)

    @cached_property
    def review_queue(self) -> TruncatedList[ReviewEntry]:
        """The selected rows of `review_entries`."""
        entries, limit = self.review_entries, self._limits.review_entries
        return self.selection.select_rows(entries, lambda row: row.role, lambda row: row, limit)

    @cached_property
    def documents(self) -> TruncatedList[DocumentRow]:
        """The selected members of the artifact."""
        statuses = self._role_statuses
        return build_documents(self._reader, self.history, statuses, self.selection, self._limits)

    @cached_property
    def findings(self) -> TruncatedList[FindingRow]:
        """The selected findings and errors."""
        return FindingBuilder(self._reader, self.history, self._limits).build_rows(self.selection)

    @cached_property
    def changes(self) -> TruncatedList[OutputDiff]:
        """The selected diffs."""
        return build_output_diffs(self._reader, self.history, self.selection, self._limits)

    @cached_property
    def coverage(self) -> CoverageSection:
        """The selected roles and relations."""
        return build_coverage(self._reader, self._role_statuses, self.selection, self._limits)

    @cached_property
    def _role_statuses(self) -> dict[str, str]:
        return get_role_statuses(self._session.scheduler)

    @cached_property
    def graph(self) -> JobGraph:
        """The job graph, grouped to fit the width of the page."""
        return build_run_graph(self._session, GraphOptions(max_row_width=_MAX_ROW_WIDTH))

    @cached_property
    def graph_layout(self) -> GraphLayout:
        """The positions of the nodes and edges of `graph`."""
        return lay_out_graph(self.graph)

    @cached_property
    def timeline(self) -> Timeline | None:
        """The chart of the last attempts."""
        records = self.history.records
        return build_timeline(self._session.declaration, records, self.graph, self._limits)

    @cached_property
    def failed_jobs(self) -> set[str]:
        """The jobs whose failure the run still reports."""
        return set(self._session.scheduler.get_failures())

    @cached_property
    def jobs(self) -> TruncatedList[JobStatus]:
        """The selected jobs: those that need the operator, then each template in turn."""
        counts: Counter[tuple[str, str]] = Counter()

        def get_rank(job: JobStatus) -> tuple[int, int]:
            if job.name in self.failed_jobs:
                return -2, 0
            if job.state in (JobState.EXHAUSTED, JobState.HALTED, JobState.CANCELLED):
                return -1, 0
            # Interleaved, so that a large template does not push the others off the page.
            counts[group := (get_template(job.name), job.state)] += 1
            return counts[group], STATE_URGENCY[job.state]

        jobs = [job for job in self.inspection.jobs if self.selection.state in ("", job.state)]
        jobs.sort(key=get_rank)
        limit = self._limits.jobs
        return self.selection.select_rows(jobs, lambda job: job.name, lambda job: job, limit)

    def build_job_details(self, job: str) -> JobDetails:
        """Return the proof and the log of `job`."""
        explanation = build_explanation(self._session, job, run=self.run)
        return JobDetails(explanation, build_log(self._reader, job, self._limits.events_per_job))

    def has_row(self, section: str, row_id: str) -> bool:
        """Return whether a link to the row `row_id` of `section` has a target on this page."""
        return row_id in self._row_ids[section]

    @cached_property
    def _row_ids(self) -> dict[str, set[str]]:
        return {
            "documents": {document.role for document in self.documents.items},
            "findings": {finding.id for finding in self.findings.items},
            "changes": {change.new for change in self.changes.items},
        }

"""Records what a drive observes, as the facts from which `rules/admission*.dl` draw their holds.

This module counts and compares. Every threshold and every consequence is in the rules.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from hornwork.model.calls import CallResult, Fault
from hornwork.model.drive_state import (
    OBSERVATIONS,
    CallFailures,
    Incident,
    Section,
    WorkerHealth,
)
from hornwork.model.enums import Outcome, RecordKind
from hornwork.model.identifiers import format_instance, format_record_id, get_key, get_template
from hornwork.model.records import Judgment, Record
from hornwork.model.run_status import Stop
from hornwork.session import Session

_MAX_TEXT_LENGTH = 2000


class Monitor:
    """Collects changes to the drive's state until `flush` appends them as one record."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._changes: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        self._attempt_counts: Counter[str] = Counter()
        # By template: each failing job with the number of its first failed launch, and the
        # highest launch number that was answered.
        self._failing_launches: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self._answered_launches: Counter[str] = Counter()
        # For each failing job, `CallFailures.later_answer`. It outlasts the job's attempts.
        self._later_answers: dict[str, str] = {}
        # The template of the judge that last refused each job, and of each template's streak.
        self._refusing_judges: dict[str, str] = {}
        self._streak_judges: dict[str, str] = {}
        # The judge behind each template's entry in `Section.REFUSED`.
        self._unproven_judges: dict[str, str] = {}
        # Acceptances by (template, judge's template), and their number at each job's first refusal.
        self._acceptance_counts: Counter[tuple[str, str]] = Counter()
        self._acceptances_at_refusal: dict[tuple[str, str], int] = {}

    def get_value(self, section: Section, name: str) -> Any:
        """Return an entry of the drive's state, with the changes that are not yet flushed."""
        if name in self._changes.get(section, ()):
            return self._changes[section][name]
        return self._session.records.drive_state.sections[section].get(name)

    def set_value(self, section: Section, name: str, value: object) -> None:
        """Change an entry of the drive's state. None deletes it."""
        value = list(value) if isinstance(value, tuple) else value
        if value != self.get_value(section, name):
            self._changes[str(section)][name] = value

    def flush(self) -> bool:
        """Append the changes, if there are any, and return whether there were."""
        if not self._changes:
            return False
        record_id = format_record_id("observation", self._session.records.next_seq)
        changes, self._changes = dict(self._changes), defaultdict(dict)
        self._session.append(Record(RecordKind.OBSERVED, record_id, OBSERVATIONS, settings=changes))
        return True

    def count_attempt(self, job: str) -> None:
        """Count an attempt that this drive opened or took over."""
        self._attempt_counts[job] += 1
        if self._attempt_counts[job] > (self.get_value(Section.DRIVE, "most_attempts") or 0):
            self.set_value(Section.DRIVE, "most_attempts", self._attempt_counts[job])

    def count_interrupted_calls(self, count: int) -> None:
        """Count calls that ended before their usage was reported."""
        previous_count = self.get_value(Section.DRIVE, "interrupted_calls") or 0
        self.set_value(Section.DRIVE, "interrupted_calls", previous_count + count or None)

    def record_answer(self, job: str, worker: str, launch_number: int, result: CallResult) -> None:
        """Clear the failures of `job` and `worker`, and mark the earlier siblings that fail."""
        template = get_template(job)
        self.set_value(Section.WORKERS, worker, None)
        self.set_value(Section.FAILURES, job, None)
        is_priced = result.usage is not None and result.usage.cost_usd is not None
        if not is_priced and not self.get_value(Section.DRIVE, "unpriced_job"):
            self.set_value(Section.DRIVE, "unpriced_job", job)
        self._later_answers.pop(job, None)
        self._answered_launches[template] = max(self._answered_launches[template], launch_number)
        failing_launches = self._failing_launches[template]
        failing_launches.pop(job, None)
        for other in [name for name, number in failing_launches.items() if number < launch_number]:
            del failing_launches[other]
            self._later_answers[other] = "after"
            if failures := self.find_failures(other):
                self.set_value(Section.FAILURES, other, failures._replace(later_answer="after"))

    def find_failures(self, job: str) -> CallFailures | None:
        """Return the failed calls of the open attempt of `job`."""
        entry = self.get_value(Section.FAILURES, job)
        return CallFailures(*entry) if entry else None

    def is_isolated_failure(self, job: str) -> bool:
        """Return whether a later sibling has been answered since `job` began to fail."""
        return self._later_answers.get(job) == "after"

    def record_failure(
        self, attempt: str, job: str, worker: str, launch_number: int, result: CallResult
    ) -> None:
        """Count a call of `attempt` that gave no answer and was not rate-limited."""
        template, error = get_template(job), result.error[:_MAX_TEXT_LENGTH]
        is_misconfigured = result.fault == Fault.CONFIGURATION
        self.update_worker(worker, job, error, is_misconfigured=is_misconfigured)
        if is_misconfigured:
            return
        if not self.is_isolated_failure(job):
            first_number = self._failing_launches[template].setdefault(job, launch_number)
            if self._answered_launches[template] > first_number:
                self._later_answers[job] = "before"
        previous = self.find_failures(job)
        call_count = 1 + (previous.call_count if previous and previous.attempt == attempt else 0)
        is_retryable, later_answer = result.fault != Fault.REQUEST, self._later_answers.get(job)
        failures = CallFailures(attempt, call_count, error, is_retryable, worker, later_answer)
        self.set_value(Section.FAILURES, job, failures)

    def update_worker(self, worker: str, job: str, error: str, **counters: Any) -> WorkerHealth:
        """Set the last error of `worker`, and the given counters of `WorkerHealth`."""
        entry = self.get_value(Section.WORKERS, worker)
        health = WorkerHealth(*entry) if entry else WorkerHealth(job, error)
        if not health.is_misconfigured:
            health = health._replace(job=job, error=error[:_MAX_TEXT_LENGTH], **counters)
            self.set_value(Section.WORKERS, worker, health)
        return health

    def count_failed_job(self, job: str) -> None:
        """Count `job`, which has no relaunch left, against its worker."""
        if (failures := self.find_failures(job)) and not self.is_isolated_failure(job):
            count = self.update_worker(failures.worker, job, failures.error).failed_job_count
            self.update_worker(failures.worker, job, failures.error, failed_job_count=count + 1)

    def record_incident(self, stop: Stop) -> None:
        """Record `stop` against its attempt, or else against the last record of its job."""
        record_id = stop.attempt or self._session.records.get_head(stop.job).last or ""
        incident = Incident(stop.kind, record_id, stop.reason, stop.uncertain)
        self.set_value(Section.INCIDENTS, stop.job, incident)

    def track_exhausted_keys(self, records: Iterable[Record]) -> None:
        """Update each template's streak of exhausted instances with the new `records`."""
        candidates: list[str] = []
        for record in records:
            if record.kind == RecordKind.FAILED and record.job in self._refusing_judges:
                candidates.append(record.job)
            for judgment in record.judgments:
                candidates += self._track_judgment(judgment)
        for job in dict.fromkeys(candidates):
            template, judge = get_template(job), self._refusing_judges[job]
            # Keys that fail for their own reasons finish last, and so in a row.
            acceptance_count = self._acceptance_counts[template, judge]
            is_unbroken = self._acceptances_at_refusal[job, judge] == acceptance_count
            if is_unbroken and self._session.scheduler.is_exhausted(job):
                streak = self.get_value(Section.EXHAUSTED, template) or []
                self.set_value(Section.EXHAUSTED, template, [*dict.fromkeys([*streak, job])])
                self._streak_judges[template] = judge

    def _track_judgment(self, judgment: Judgment) -> list[str]:
        """Count `judgment`, and return the instance that it refuses, if any."""
        role = self._session.declaration.find_role(get_template(judgment.role))
        if (key := get_key(judgment.role)) is None or role is None or role.filler is None:
            return []
        template, judge = get_template(role.filler), get_template(judgment.judge)
        if judgment.outcome == Outcome.ACCEPTED:
            self._acceptance_counts[template, judge] += 1
            if self._streak_judges.get(template) == judge:
                self.set_value(Section.EXHAUSTED, template, None)
            if self._unproven_judges.get(template) == judge:
                del self._unproven_judges[template]
                self.set_value(Section.REFUSED, template, None)
            return []
        job = format_instance(template, key)
        self._refusing_judges[job] = judge
        acceptance_count = self._acceptance_counts[template, judge]
        self._acceptances_at_refusal.setdefault((job, judge), acceptance_count)
        if not acceptance_count and self._unproven_judges.setdefault(template, judge) == judge:
            refused_jobs = self.get_value(Section.REFUSED, template) or []
            self.set_value(Section.REFUSED, template, [*dict.fromkeys([*refused_jobs, job])])
        return [job]

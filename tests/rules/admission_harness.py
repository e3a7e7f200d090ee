"""A run in which the test writes the records of a drive."""

from collections import Counter

from hornwork import AttemptResult, Usage
from hornwork.coordinator.monitor import Monitor
from hornwork.model.drive_state import CallFailures, Incident
from hornwork.model.records import DRIVE_SETTINGS, Record
from hornwork.session import open_session
from tests.rules.queries import query_rows, query_single_column
from tests.support.harness import RunHarness
from tests.support.plan_builders import (
    make_model_job,
    make_roster_plan,
)

A, B, C, D = (f"review[{key}]" for key in "abcd")


class AdmissionHarness(RunHarness):
    """A run whose code jobs have run, and in which the test plays the part of drive."""

    def configure(self, **settings):
        settings = {"relaunches": 1, "max_attempts": 10} | settings
        with open_session(self.run) as session:
            record_id = f"drive+{session.records.next_seq}"
            session.append(Record("configured", record_id, DRIVE_SETTINGS, settings=settings))

    def record_observation(self, section, name, value):
        with open_session(self.run) as session:
            monitor = Monitor(session)
            monitor.set_value(section, name, value)
            monitor.flush()

    def fail_calls(self, job, count=2, *, is_retryable=True, later_answer=None):
        failures = CallFailures(f"{job}@1", count, "503", is_retryable, "w", later_answer)
        self.record_observation("failures", job, failures)

    def open(self, *jobs):
        others = [job for (job,) in query_rows(self, "model_jobs") if job not in jobs]
        self.advance(hold=others)
        self.advance(max_open=0)

    def complete(self, job, text="good", *, cost=None, problem=None):
        self.open(job)
        outputs = {} if text is None else {"text": text.encode()}
        attempt, usage = self.handouts[job].attempt, Usage(cost_usd=cost)
        self.advance(
            AttemptResult(attempt, outputs=outputs, usage=usage, problem=problem), max_open=0
        )
        return attempt

    def report_problem(self, job, text):
        attempt = self.complete(job, text, problem="Unsure.")
        self.record_observation("incidents", job, Incident("problem", attempt, "Unsure."))

    def has_rows(self, predicate, *keys):
        return bool(query_rows(self, predicate, *keys))

    def list_jobs(self, predicate):
        jobs = sorted(job for (job,) in query_rows(self, "model_jobs"))
        return [job for job in jobs if self.has_rows(predicate, job)]

    def is_permitted(self, job, **pending_calls):
        with open_session(self.run) as session:
            session.call.pending_calls = Counter(pending_calls)
            return session.scheduler.is_call_permitted(job)

    @property
    def stops(self):
        return query_single_column(self, "run_stop")


def make_keyed_plan(**options):
    """Return a plan with four reviews, a note for each key, and one job with no key."""
    note = make_model_job("note", each="roster")
    return make_roster_plan(*"abcd", note=note, other=make_model_job("other"), **options)

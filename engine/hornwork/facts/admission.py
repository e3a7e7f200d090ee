"""Facts about the last drive and the usage, which `admission*.dl` and `budgets.dl` read."""

from collections.abc import Sequence
from typing import Any

from hornwork.datalog.goals import LOOKUP, GoalTask, make_goal_key
from hornwork.datalog.syntax import Rows
from hornwork.facts.addresses import make_file_address
from hornwork.facts.cache import SESSION_DEPENDENCY
from hornwork.facts.supplier import FactRows, FactSupplier, fact
from hornwork.model.drive_state import (
    MICRODOLLARS_PER_USD,
    CallFailures,
    Incident,
    Section,
    WorkerHealth,
)
from hornwork.model.enums import InputKind
from hornwork.model.identifiers import (
    KEY,
    format_attempt_id,
    format_instance,
    get_attempt_job,
    get_key,
    get_template,
)
from hornwork.model.records import ABSENT, UsageTotals, sum_usage
from hornwork.store.drive_lock import is_drive_running
from hornwork.store.launches import list_launched_attempts
from hornwork.text import truncate_line


class DriveFacts(FactSupplier):
    """Reads the settings and observations of the last drive."""

    # The result of `list_launched_attempts`, with the log position at which it was computed.
    _launched_attempts: tuple[tuple[int, int] | None, Sequence[str]] = (None, ())

    def _read_section(self, section: Section, name: str = "") -> dict[str, Any]:
        """Return `section`, with a dependency on its entry `name`, or by default on all of it."""
        self._add_dependency("drive")
        self._add_dependency(f"drive {section}", name)
        return self._records.drive_state.sections[section]

    @fact
    def drive_setting(self, name: str) -> FactRows:
        self._add_dependency("drive")
        if (value := self._records.drive_state.settings.get(name)) is not None:
            yield (value,)

    @fact
    def drive_ended(self) -> FactRows:
        if self._read_section(Section.DRIVE, "ended").get("ended"):
            yield ()

    @fact
    def abandoned_attempt(self) -> FactRows:
        self._add_dependency("drive")
        if not self._records.drive_state.start_seq:
            return
        self._add_dependency("open")
        if not self._records.count_open_attempts():
            return
        self._add_dependency(SESSION_DEPENDENCY)
        if not is_drive_running(self._state.files.location.run_dir):
            if self._launched_attempts[0] != (position := self._records.log_position):
                self._launched_attempts = position, list_launched_attempts(self._records)
            for attempt in self._launched_attempts[1]:
                yield get_attempt_job(attempt), attempt

    @fact
    def deleted_file(self) -> FactRows:
        addresses = dict.fromkeys(
            make_file_address(spec)
            for job in self._declaration.iter_declared_jobs()
            for spec in job.inputs.values()
            if spec.kind == InputKind.FILE and spec.required and KEY not in spec.target
        )
        for address in addresses:
            self._add_dependency("file", address)
            if self._state.files.get_version(address) == ABSENT:
                yield (address,)

    @fact
    def most_attempts_in_drive(self) -> FactRows:
        yield (self._read_section(Section.DRIVE, "most_attempts").get("most_attempts", 0),)

    @fact
    def attempts_in_drive(self, job: str) -> FactRows:
        self._add_dependency("drive")
        self._add_dependency("job", job)
        start_seq = self._records.drive_state.start_seq
        number = opened_count = self._records.get_head(job).opened
        while number and self._records.get(format_attempt_id(job, number)).seq > start_seq:
            number -= 1
        yield (opened_count - number,)

    def _find_failures(self, job: str) -> CallFailures | None:
        entry = self._read_section(Section.FAILURES, job).get(job)
        return CallFailures(*entry) if entry else None

    @fact
    def job_with_failed_calls(self) -> FactRows:
        return [(job,) for job in self._read_section(Section.FAILURES)]

    @fact
    def failed_calls(self, job: str) -> FactRows:
        if failures := self._find_failures(job):
            yield failures.attempt, failures.call_count, truncate_line(failures.error)

    @fact
    def request_rejected(self, job: str) -> FactRows:
        if (failures := self._find_failures(job)) and not failures.is_retryable:
            yield ()

    @fact
    def later_sibling_answered(self, job: str) -> FactRows:
        if (failures := self._find_failures(job)) and failures.later_answer:
            yield (failures.later_answer,)

    @fact
    def failure_without_later_answer(self) -> FactRows:
        entries = self._read_section(Section.FAILURES).values()
        if any(not CallFailures(*entry).later_answer for entry in entries):
            yield ()

    @fact
    def failing_worker(self) -> FactRows:
        for name, entry in self._read_section(Section.WORKERS).items():
            health = WorkerHealth(*entry)
            yield name, health.job, truncate_line(health.error)

    @fact
    def worker_counter(self, worker: str, counter: str) -> FactRows:
        if entry := self._read_section(Section.WORKERS, worker).get(worker):
            yield (int(getattr(WorkerHealth(*entry), counter)),)

    @fact
    def job_with_incident(self) -> FactRows:
        return [(job,) for job in self._read_section(Section.INCIDENTS)]

    @fact
    def key_incident(self, key: str) -> FactRows:
        self._read_section(Section.INCIDENTS)
        return [(job,) for job in self._records.drive_state.incident_jobs.get(key, ())]

    @fact
    def incident(self, job: str) -> FactRows:
        if entry := self._read_section(Section.INCIDENTS).get(job):
            incident = Incident(*entry)
            yield incident.kind, incident.record, " ".join(incident.reason.split())[:500]

    @fact
    def exhausted_in_a_row(self, template: str) -> Rows:
        if jobs := self._read_section(Section.EXHAUSTED, template).get(template):
            return ((len(jobs), jobs[-1]),)
        return ()

    @fact
    def refused_before_any_acceptance(self, template: str) -> FactRows:
        jobs = self._read_section(Section.REFUSED, template).get(template, ())
        return [(rank, job, get_key(job) or "") for rank, job in enumerate(jobs, 1)]

    @fact
    def model_job_of_key(self, roster: str, key: str) -> FactRows:
        summaries = self._declaration.job_summaries
        templates = (job[0] for job in summaries if job.is_model and job[1] == roster)
        return [(format_instance(template, key),) for template in templates]

    @fact
    def template_with_exhausted_keys(self) -> FactRows:
        return [(template,) for template in self._read_section(Section.EXHAUSTED)]


class BudgetFacts(FactSupplier):
    """Reads the budget and the usage totals. Amounts are calls, or millionths of a dollar."""

    def _sum_usage(self, template: str | None = None) -> UsageTotals:
        self._add_dependency("usage")
        return sum_usage(
            totals
            for (name, _, is_reused), totals in self._records.get_usage().items()
            if not is_reused and template in (None, name)
        )

    def _estimate_cost(self, template: str | None) -> float:
        """Return the mean cost of the template's priced calls, or else of the whole run's."""
        totals = self._sum_usage(template)
        totals = totals if totals.priced_calls else self._sum_usage()
        return (totals.cost_usd or 0.0) / max(totals.priced_calls, 1)

    def _measure(self, resource: str, extra_calls: dict[str, int]) -> int:
        totals = self._sum_usage()
        if resource == "calls":
            return totals.calls + sum(extra_calls.values())
        self._add_dependency("drive")
        self._add_dependency(f"drive {Section.DRIVE}", "interrupted_calls")
        cost = totals.cost_usd or 0.0
        cost += self._records.drive_state.get_interrupted_call_count() * self._estimate_cost(None)
        cost += sum(count * self._estimate_cost(name) for name, count in extra_calls.items())
        return round(cost * MICRODOLLARS_PER_USD)

    def _read_limit(self, resource: str) -> float | None:
        self._add_dependency("drive")
        limit: float | None = self._records.drive_state.settings.get(f"max_{resource}")
        return limit

    @fact
    def budget(self) -> FactRows:
        if (max_calls := self._read_limit("calls")) is not None:
            yield "calls", int(max_calls), f"--max-calls {max_calls}"
        if (max_cost := self._read_limit("cost")) is not None:
            yield "cost", round(max_cost * MICRODOLLARS_PER_USD), f"--max-cost {max_cost:g}"

    @fact
    def recorded_use(self, resource: str) -> FactRows:
        amount = self._measure(resource, {})
        cost = f"${amount / MICRODOLLARS_PER_USD:.4f}"
        yield amount, f"{amount:,} calls" if resource == "calls" else cost

    @fact
    def use_after_call(self, job: str, resource: str) -> FactRows:
        yield (self._measure(resource, {get_template(job): 1}),)

    @fact
    def use_after_open_attempts(self) -> FactRows:
        self._add_dependency("open")
        yield (self._sum_usage().calls + self._records.count_open_attempts(),)

    @fact
    def template_has_answer(self, job: str) -> FactRows:
        totals = self._sum_usage(get_template(job))
        if totals.calls > totals.unanswered_calls:
            yield ()

    @fact
    def cost_estimate_known(self, job: str) -> FactRows:
        if self._sum_usage(get_template(job)).priced_calls:
            yield ()

    @fact
    def unpriced_answer(self) -> FactRows:
        self._add_dependency("drive")
        self._add_dependency(f"drive {Section.DRIVE}", "unpriced_job")
        if job := self._records.drive_state.sections[Section.DRIVE].get("unpriced_job"):
            yield (job,)

    # No tabled predicate may read the next two: pending calls have no dependency key.
    @fact
    def use_after_pending_calls(self, job: str, resource: str) -> FactRows:
        calls, template = dict(self._state.call.pending_calls), get_template(job)
        calls[template] = calls.get(template, 0) + 1
        yield (self._measure(resource, calls),)

    @fact
    def template_call_pending(self, job: str) -> FactRows:
        if self._state.call.pending_calls.get(get_template(job)):
            yield ()


class LaunchOrder(FactSupplier):
    """Lists the jobs and keys in the order in which drive takes them."""

    KIND = "gathered"

    @fact
    def model_jobs_by_key(self) -> GoalTask:
        model_jobs = [job[:2] for job in self._declaration.job_summaries if job.is_model]
        names: list[str] = []
        listed_rosters = set()
        for name, roster in model_jobs:
            if roster is None:
                names.append(name)
            elif roster not in listed_rosters:
                listed_rosters.add(roster)
                templates = [template for template, other in model_jobs if other == roster]
                for (key,) in (yield make_goal_key("listed", roster)):
                    names += [format_instance(template, str(key)) for template in templates]
        return tuple((name,) for name in names)

    @fact
    def first_keys(self, roster: str) -> GoalTask:
        keys: list[tuple[str]] = []
        for (limit,) in (yield make_goal_key("key_limit")):
            for (key,) in (yield make_goal_key("listed", roster)):
                if len(keys) == limit:
                    break
                if (yield make_goal_key("included", roster, str(key), LOOKUP)):
                    keys.append((str(key),))
        return tuple(keys)

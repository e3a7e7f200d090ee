"""Which jobs are ready, which of them wait, and the run's condition."""

import functools

from .holding import Holding, find_cycle_nodes
from .members import LAPSING, memoize


class Snapshot(Holding):
    """Every conclusion about one state of the records."""

    @memoize
    def get_pins(self, job):
        return {name: self.read(job, source) for name, source in job.inputs.items()}

    def is_blocked(self, job):
        pins = self.get_pins(job)
        return any(source.required and pins[name] is None for name, source in job.inputs.items())

    @memoize
    def is_ready(self, job):
        records = self.records
        if records.is_open(job) or self.is_skipped(job) or self.is_cancelled(job):
            return False
        if self.is_blocked(job):
            return False
        if self.has_abandoned_dependency(job) and (job.is_model or records.get_failure(job)):
            return False
        baseline = records.get_baseline(job)
        return bool(
            baseline is None
            or records.get_failure(job)
            or records.get_unanswered_refusal(job)
            or records.get_rerun(job, baseline)
            or self.has_changed(job, baseline)
            or (self.list_lapsed_inputs(job) and self._has_judged(job))
        )

    def list_lapsed_inputs(self, job):
        baseline, completion = self.records.get_baseline(job), self.records.get_completion(job)
        return [
            source
            for name, source in job.get_triggers().items()
            if source.kind in LAPSING and completion and completion.pins.get(name)
            if baseline.pins.get(name)
            if self.get_pins(job)[name] is None
        ]

    def _has_judged(self, job):
        completion = self.records.get_completion(job)
        return completion and any(
            judgment.attempt == completion.id for judgment in self.records.judgments
        )

    def is_exhausted(self, job):
        is_limited = self.records.is_at_attempt_limit(job) or self.is_out_of_retries(job)
        return is_limited and self.is_ready(job)

    def is_pending(self, job):
        """Return whether `job` is ready and not abandoned. Nothing waits for an abandoned job."""
        return self.is_ready(job) and not (
            self.is_exhausted(job) and self.is_failure_tolerated(job)
        )

    def _list_producers(self, source):
        if source.kind in ("output", "attempt"):
            return [self.declaration.get_job(source.target)]
        roles = []
        if source.kind in ("role", "item"):
            roles = [source.target]
        elif source.kind == "judgment":
            roles = source.relation.ends
        elif source.kind == "coverage":
            listed = self.declaration.list_role_names(sorted(self.items))
            roles = [role for role in listed if role not in self.dropped_roles]
        elif source.kind == "fold":
            instances = [f"{source.target}[{key}]" for key in sorted(self.items)]
            roles = [self.declaration.roster, *(r for r in instances if not self.has_failed(r))]
        return [self.declaration.get_producing_job(role) for role in roles]

    @memoize
    def get_pending_producers(self, job):
        """Map each ready or open model producer of `job` to its wait exemption, or None."""
        pending = {
            producer.name: producer
            for source in job.inputs.values()
            for producer in self._list_producers(source)
            if producer.is_model and producer is not job
            if self.records.is_open(producer) or self.is_pending(producer)
        }
        return {name: self._get_wait_exemption(job, producer) for name, producer in pending.items()}

    def _get_wait_exemption(self, job, producer):
        if job.is_model:
            return None
        reads = [
            source
            for source in job.inputs.values()
            if producer in self._list_producers(source)
            or (source.kind == "refusal" and source.target == producer.name)
        ]
        if self._is_late_verdict(job, producer, reads):
            return "late verdict"
        if self._is_new_candidate(job, producer, reads):
            return "new candidate"
        return None

    def _is_late_verdict(self, job, producer, reads):
        return all(source.kind in ("output", "attempt") for source in reads) and any(
            source.kind == "handed"
            and job.inputs[source.target].target == producer.name
            and not job.inputs[source.target].order_only
            and producer.inputs[source.part].kind == "role"
            and self.get_pins(job)[name] is not None
            for name, source in job.inputs.items()
        )

    def _is_new_candidate(self, job, producer, reads):
        if self.records.is_open(producer):
            return False
        if any(source.kind != "role" or source.required for source in reads):
            return False
        ordered_after = {
            source.target
            for source in producer.inputs.values()
            if source.kind == "role" and source.required and source.order_only
        }
        completion = self.records.get_completion(job)
        return any(
            job.inputs[name].kind == "output"
            and pin is not None
            and pin.role in ordered_after
            and (completion is None or completion.pins.get(name) != pin)
            for name, pin in self.get_pins(job).items()
        )

    def list_awaited_jobs(self, job):
        return [
            name for name, exemption in self.get_pending_producers(job).items() if not exemption
        ]

    @memoize
    def get_state(self, job):
        if self.records.is_open(job):
            return "open"
        if self.is_skipped(job):
            return "skipped"
        if self.is_cancelled(job):
            return "cancelled"
        if self.is_blocked(job):
            return "blocked"
        if not self.is_ready(job):
            return "current"
        if self.is_exhausted(job):
            return "exhausted"
        return "waiting" if self.list_awaited_jobs(job) else "runnable"

    def list_jobs_in(self, *states):
        return [job for job in self.jobs if self.get_state(job) in states]

    def find_wait_cycle(self):
        """The jobs on a cycle, if every ready job waits for another ready job."""
        ready = {job.name: job for job in self.jobs if self.is_pending(job)}
        edges = {
            name: [] if self.is_exhausted(job) else ready.keys() & self.list_awaited_jobs(job)
            for name, job in ready.items()
        }
        return find_cycle_nodes(edges) if all(edges.values()) else set()

    def list_failures(self):
        return [
            self.records.get_failure(job)
            for job in self.jobs
            if self.records.get_failure(job)
            and not (self.is_skipped(job) or self.is_failure_tolerated(job))
        ]

    def get_active_refusals(self, job):
        """The refusal that the job would be handed, and the vetoes of its member."""
        vetoes = self.records.list_vetoes(job.role, self.get_member(job.role)) if job.role else []
        return {self.records.get_refusal(job), *vetoes} - {None}

    def list_halted_jobs(self):
        return [
            job
            for job in self.list_jobs_in("exhausted", "cancelled")
            if not self.is_failure_tolerated(job)
        ]

    @functools.cached_property
    def jobs_awaiting_approval(self):
        """The unapproved jobs whose output has passed its checks and verifiers."""
        return [job for job in self.unapproved_jobs if self._has_passed_review(job)]

    def _has_passed_review(self, job):
        if self.records.is_open(job) or self.is_pending(job):
            return False
        if job.role is None:
            return True
        if self.members.get(job.role) != self.records.get_latest_output(job):
            return False
        verifiers = [
            relation.origin
            for relation in self.declaration.list_relations(self.keys)
            if relation.kind == "verifies" and relation.partner == job.role
        ]
        return not any(map(self.is_role_blocked, [job.role, *verifiers]))

    @functools.cached_property
    def condition(self):
        if any(not self.is_skipped(job) for job in self.list_jobs_in("open")):
            return "running"
        if self.list_halted_jobs() or self.list_failures():
            return "stopped"
        if self.templates_over_failure_limit or self.jobs_awaiting_approval:
            return "stopped"
        if self.publishable:
            return "publishable"
        return "running" if any(map(self.is_pending, self.jobs)) else "stuck"

    def get_current_outputs(self, job):
        completion = self.records.get_completion(job)
        if completion is None or self.records.is_open(job):
            return None
        if self.is_ready(job) or self.is_cancelled(job):
            return None
        pinned = self.records.get_baseline(job).pins
        for name, current_pin in self.get_pins(job).items():
            source = job.inputs[name]
            has_lapsed = source.kind == "refusal" and current_pin is None and not source.required
            if current_pin != pinned.get(name) and not (has_lapsed or job.is_own_refusal(source)):
                return None
        return completion.outputs

"""Cancelled jobs, failed keys and folds."""

import functools

from .declaration import get_key
from .members import Members, memoize
from .records import OPERATOR, Pin, get_last

# These inputs depend on which keys have failed, so they cannot determine that.
DERIVED = ("judgment", "fold", "coverage")


class Keys(Members):
    """Snapshot layer: retry counts, cancellations, failed keys and folds."""

    @memoize
    def is_cancelled(self, job):
        records = self.records
        cancellation = get_last([other for other in records.cancellations if other.job == job.name])
        if cancellation is None:
            return False
        acceptances = [
            judgment
            for judgment in records.judgments
            if judgment.judge == OPERATOR and judgment.role == job.role and judgment.installs
        ]
        events = [*records.list_attempts(job), *records.list_baselines(job), *acceptances]
        if records.get_rerun(job, cancellation) or any(
            event.time > cancellation.time for event in events
        ):
            return False
        refusal = records.get_unanswered_refusal(job)
        if refusal and Pin(refusal) != cancellation.pins["refusal"]:
            return False
        return not self.has_changed(job, cancellation, ignoring=DERIVED)

    @memoize
    def has_no_attempts_remaining(self, job):
        records = self.records
        if job.key is None or self.is_skipped(job):
            return False
        if self.is_cancelled(job):
            return True
        if records.is_open(job) or not self.is_attempt_required(job):
            return False
        return records.is_at_attempt_limit(job) or self.is_out_of_retries(job, ignoring=DERIVED)

    def is_attempt_required(self, job):
        """Return whether `job` has a failure or a refusal to answer."""
        return bool(self.records.get_failure(job) or self.records.get_unanswered_refusal(job))

    def count_attempts_on_inputs(self, job, ignoring=()):
        """Return the number of consecutive attempts that `job` has made on its current inputs."""
        records = self.records
        last = get_last(records.list_attempts(job))
        if last is None or records.get_rerun(job, last) or records.is_amended(job.name, last):
            return 0
        refusal = records.get_refusal(job)
        if refusal and refusal.is_veto and last.pins["refusal"] != Pin(refusal):
            return 0
        sources = job.get_counted_inputs().items()
        if any(s.kind not in ignoring and self.read(job, s) != last.pins[n] for n, s in sources):
            return 0
        return last.count

    def is_out_of_retries(self, job, ignoring=()):
        return (
            job.retries is not None
            and self.is_attempt_required(job)
            and self.count_attempts_on_inputs(job, ignoring) > job.retries
        )

    @memoize
    def has_abandoned_dependency(self, job):
        suppliers = [
            self.declaration.get_producing_job(source.target)
            if source.kind == "role"
            else self.declaration.get_job(source.target)
            for source in job.inputs.values()
            if source.required and source.kind in ("role", "output", "attempt")
        ]
        return job.key is not None and any(
            other.key and self._is_abandoned(other) for other in suppliers
        )

    def _is_abandoned(self, job):
        return self.has_no_attempts_remaining(job) or self.has_abandoned_dependency(job)

    @memoize
    def has_failed(self, role):
        key = get_key(role)
        if key is None or not self.is_permitted(role):
            return False
        producing_job = self.declaration.get_producing_job(role)
        verifiers = [
            self.declaration.get_producing_job(relation.origin)
            for relation in self.declaration.list_relations([key])
            if relation.kind == "verifies" and relation.partner == role
        ]
        checks = [
            job
            for job in self.jobs
            if job.key == key
            and not job.is_model
            and not job.role
            and _has_primary_input(job, producing_job)
        ]
        return any(map(self._is_abandoned, [producing_job, *verifiers])) or any(
            map(self.is_cancelled, checks)
        )

    @functools.cached_property
    def failed_roles(self):
        return [role for role in self.roles if self.has_failed(role)]

    @functools.cached_property
    def dropped_roles(self):
        """The failed keys of partial roles."""
        return [
            role for role in self.failed_roles if self.declaration.get_role(role).get("partial")
        ]

    @functools.cached_property
    def templates_over_failure_limit(self):
        """The partial templates with more failed keys than their `max-failed` allows."""
        templates = []
        for name, role in self.declaration.roles.items():
            if not role.get("partial"):
                continue
            instances = [r for key in self.items if self.is_permitted(r := f"{name}[{key}]")]
            count = sum(map(self._has_failed_itself, instances))
            limit = str(role.get("max-failed", "50%"))
            if count > (len(instances) * int(limit[:-1]) / 100 if "%" in limit else int(limit)):
                templates.append(name)
        return templates

    def _has_failed_itself(self, role):
        producing_job = self.declaration.get_producing_job(role)
        return self.has_failed(role) and not self.has_abandoned_dependency(producing_job)

    def is_failure_tolerated(self, job):
        if job.role:
            return job.role in self.dropped_roles
        return job.key in map(get_key, self.dropped_roles)

    @functools.cached_property
    def members(self):
        return {
            role: self.get_member(role)
            for role in self.roles
            if self.get_member(role) is not None and role not in self.dropped_roles
        }

    def _get_status(self, role):
        if not self.is_permitted(role):
            return "skipped"
        if self.has_failed(role):
            return "failed"
        return "pending" if self.get_member(role) is None else "succeeded"

    def _read_fold(self, _job, source):
        if self.roster is None or self.roster.get("open"):
            return None
        if source.target in self.templates_over_failure_limit:
            return None
        roles = [f"{source.target}[{key}]" for key in sorted(self.items)]
        statuses = {role: self._get_status(role) for role in roles}
        if "pending" in statuses.values() or (source.strict and "failed" in statuses.values()):
            return None
        members = [(role, self.get_member(role)) for role in roles if statuses[role] == "succeeded"]
        return Pin(("fold", *statuses.items()), members=tuple(members))


def _has_primary_input(job, producer):
    primary = "output", producer.name, producer.outputs[0]
    return any((other.kind, other.target, other.part) == primary for other in job.inputs.values())

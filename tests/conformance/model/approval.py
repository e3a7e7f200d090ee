"""The versions that only the operator's acceptance can release for publication."""

import functools

from .keys import Keys
from .members import memoize
from .records import OPERATOR, get_last


class Approval(Keys):
    """Snapshot layer: `approval: required`, a check's request, and a worker's problem file."""

    @memoize
    def is_unapproved(self, job):
        """Return whether the output of `job` that is in use needs an approval that it lacks."""
        records = self.records
        if job.role:
            version = self.get_member(job.role)
        elif self.is_skipped(job) or self.is_failure_tolerated(job):
            return False
        else:
            version = records.get_latest_output(job)
        if version is None:
            return False
        judgments = records.list_judgments(job.role, version)
        approval = get_last([j for j in judgments if j.accepts and j.judge == OPERATOR])
        refusal = get_last([j for j in judgments if not j.accepts])
        if approval and (
            refusal is None or refusal.time < approval.time or records.is_superseded(refusal)
        ):
            return False
        producer = get_last(
            [a for a in records.list_completions(job) if a.outputs["text"] == version]
        )
        by_judge = {j.judge: j for j in records.judgments if j.role == job.role and j.accepts}
        return bool(
            producer.has_problem
            or (job.role and self.declaration.get_role(job.role).get("approval"))
            or any(j.needs_approval and j.version == version for j in by_judge.values())
        )

    @functools.cached_property
    def unapproved_jobs(self):
        return [job for job in self.jobs if self.is_unapproved(job)]

"""The strategy for the next action. It reads the model only, never at the engine."""

from hypothesis import strategies as st

from . import handlers
from .actions import (
    Advance,
    Amend,
    Cancel,
    CorruptPlanFile,
    DeleteCache,
    Edit,
    InjectHandlerFailure,
    Judge,
    Rerun,
    Waive,
)
from .amendments import draw_amended_plan
from .choices import WeightedChooser
from .model.declaration import get_template
from .plan_builder import FILES
from .workers import draw_output


@st.composite
def draw_next_action(draw, history, finishable=False):
    return _ActionStrategies(WeightedChooser(draw), history, finishable).draw_action()


class _ActionStrategies:
    """Draws one action that suits the current snapshot."""

    def __init__(self, chooser, history, finishable):
        self.chooser = chooser
        self.generated_plan = history.generated_plan
        self.snapshot = history.model.snapshot
        self.records = self.snapshot.records
        self.finishable = finishable

    def draw_action(self):
        snapshot = self.snapshot
        is_busy = not snapshot.judgment_cycle and snapshot.list_jobs_in("open", "runnable")
        weights = {self.draw_advance: 90 if is_busy else 6, self.draw_edit: 10, self.draw_fault: 4}
        if not snapshot.judgment_cycle:
            weights[self.draw_amend] = 8
            weights[self.draw_rerun] = 20 if snapshot.list_jobs_in("exhausted") else 3
        if handlers.failing_jobs:
            weights[self.draw_recovery] = 60
        # Readiness is undefined inside a judgment cycle, so the operator does not act in one.
        if not self.finishable and not snapshot.judgment_cycle:
            if self._list_judgeable_roles():
                weights[self.draw_judge] = 14
            if any(job.role for job in snapshot.unapproved_jobs):
                weights[self.draw_approval] = 15
            if self.records.attempts:
                weights[self.draw_waive] = 4
            if snapshot.items:
                weights[self.draw_cancel] = 10
            if any(map(self._list_current_subject_jobs, self.records.list_open_attempts())):
                weights[self.draw_concurrent_refusal] = 35
        return self.chooser.pick_weighted(weights)()

    def draw_advance(self):
        chooser, snapshot = self.chooser, self.snapshot
        work, results = [], []
        for attempt in self.records.list_open_attempts():
            # Delay a verifier while its subject is rewritten, to produce a late verdict.
            idle = 30 if any(map(self._is_rewritten, self._list_subject_jobs(attempt))) else 2
            outcome = chooser.pick_weighted(
                {"completed": 15, "idle": idle, "unreported": 2, "failed": 1}
            )
            if outcome != "idle":
                work.append(draw_output(chooser, snapshot, attempt, self.finishable))
            if outcome in ("completed", "failed"):
                results.insert(chooser.pick([len(results), 0]), (attempt.id, outcome))
        if not chooser.draw_boolean(25):
            return Advance(tuple(work), tuple(results))
        model_jobs = [
            job for job in snapshot.jobs if job.is_model and snapshot.is_included(job.key)
        ]
        closed = [
            attempt.id
            for job in model_jobs
            for attempt in self.records.list_attempts(job)
            if attempt.state != "open"
        ]
        repeatable = [attempt for attempt, _ in results] + closed[-1:]
        variant = chooser.pick_weighted({"max_open": 3, "hold": 3, "repeat": 3, "unknown": 1})
        options = {}
        if variant == "max_open":
            options["max_open"] = chooser.pick([1, 2])
        elif variant == "hold":
            name = chooser.pick(model_jobs).name
            options["hold"] = (chooser.pick([name, get_template(name)]),)
        elif variant == "unknown":
            results.append((f"{model_jobs[0].name}@999", "completed"))
        elif repeatable:
            results.append((chooser.pick(repeatable), chooser.pick(["failed", "completed"])))
        return Advance(tuple(work), tuple(results), **options)

    def draw_edit(self):
        read = {source.target for job in self.snapshot.jobs for source in job.inputs.values()}
        weights = {path: 8 if path == "source.txt" else 3 for path in FILES if path in read}
        weights["instruction.txt"] = 30 if self.records.files["instruction.txt"] is None else 1
        path = self.chooser.pick_weighted(weights)
        versions = [content for content in FILES[path] if content != self.records.files[path]]
        if self.finishable and FILES[path][0] is not None:
            versions = filter(None, versions)
        return Edit(path, self.chooser.pick(versions))

    def draw_fault(self):
        code_jobs = [job.name for job in self.snapshot.jobs if not job.is_model]
        outage = InjectHandlerFailure((self.chooser.pick(code_jobs),))
        return self.chooser.pick([DeleteCache(), DeleteCache(), CorruptPlanFile(), outage, outage])

    def draw_recovery(self):
        has_failed = any(
            attempt.job in handlers.failing_jobs for attempt in self.snapshot.list_failures()
        )
        return InjectHandlerFailure(()) if has_failed else self.draw_advance()

    def _list_judgeable_roles(self):
        return [
            job.role
            for job in self.snapshot.jobs
            if job.role
            and self.records.get_latest_output(job)
            and self.snapshot.is_permitted(job.role)
        ]

    def draw_judge(self):
        chooser, snapshot = self.chooser, self.snapshot
        jobs = [
            snapshot.declaration.get_producing_job(role) for role in self._list_judgeable_roles()
        ]
        job = self._pick_operator_target(jobs)
        refusal = self.records.get_refusal(job)
        if refusal and chooser.draw_boolean(35):
            return Judge(job.role, "accepted", override=True)
        outcome = chooser.pick_weighted(
            {"refused": 2, "accepted": 4 if self._needs_operator(job) else 1}
        )
        relations = snapshot.declaration.list_relations(
            sorted(filter(snapshot.is_included, snapshot.keys))
        )
        scope = chooser.pick_subset(
            (str(entry) for entry in relations if job.role in entry.ends), 40
        )
        versions = [entry.outputs["text"] for entry in self.records.list_completions(job)]
        version = chooser.pick(versions) if chooser.draw_boolean(20) else None
        return Judge(
            job.role, outcome, chooser.pick(["No.", "Not yet."]), tuple(scope), False, version
        )

    def draw_concurrent_refusal(self):
        attempts = self.records.list_open_attempts()
        job = self.chooser.pick(
            job for entry in attempts for job in self._list_current_subject_jobs(entry)
        )
        return Judge(job.role, "refused", "Look again.")

    def _list_subject_jobs(self, attempt):
        """The writers of the members that a verifier was handed, while these are current."""
        if get_template(attempt.job) != "audit":
            return []
        pins = [pin for pin in attempt.pins.values() if pin and pin.role]
        current = [pin.role for pin in pins if pin.version == self.snapshot.get_member(pin.role)]
        return [
            job for job in map(self.snapshot.declaration.get_producing_job, current) if job.is_model
        ]

    def _is_rewritten(self, job):
        return not self.snapshot.judgment_cycle and self.snapshot.get_state(job) in (
            "open",
            "runnable",
        )

    def _list_current_subject_jobs(self, attempt):
        return [
            job
            for job in self._list_subject_jobs(attempt)
            if self.snapshot.get_state(job) == "current"
        ]

    def draw_approval(self):
        roles = (job.role for job in self.snapshot.unapproved_jobs if job.role)
        return Judge(self.chooser.pick(roles), "accepted")

    def draw_amend(self):
        return Amend(draw_amended_plan(self.chooser, self.generated_plan, self.finishable))

    def draw_rerun(self):
        return Rerun(self._pick_operator_target(self._list_unskipped_jobs()).name)

    def draw_waive(self):
        return Waive(self._pick_operator_target(self._list_unskipped_jobs()).name)

    def draw_cancel(self):
        jobs = self._list_unskipped_jobs()
        instances = [job for job in jobs if job.key]
        busy = [job for job in instances if self.records.is_open(job)]
        if busy and self.chooser.draw_boolean(40):
            return Cancel(self.chooser.pick(busy).name)
        return Cancel(
            self._pick_operator_target(
                instances if instances and self.chooser.draw_boolean(95) else jobs
            ).name
        )

    def _list_unskipped_jobs(self):
        return [job for job in self.snapshot.jobs if not self.snapshot.is_skipped(job)]

    def _needs_operator(self, job):
        snapshot = self.snapshot
        return snapshot.is_ready(job) or snapshot.is_cancelled(job) or self.records.get_refusal(job)

    def _pick_operator_target(self, jobs):
        """Pick a job, usually one that is ready, cancelled or refused."""
        candidates = [job for job in jobs if self._needs_operator(job)]
        return self.chooser.pick(
            candidates if candidates and self.chooser.draw_boolean(60) else jobs
        )

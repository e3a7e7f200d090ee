"""The actions of a history. Each is plain data, and applies itself to the model and the engine."""

from dataclasses import dataclass

import hornwork

from . import handlers
from .model.records import compute_sha256
from .plan_builder import GeneratedPlan


@dataclass(frozen=True)
class WorkerOutput:
    """The files that a worker writes in an open hand-out."""

    attempt: str
    outputs: dict
    problem: bool = False


@dataclass(frozen=True)
class Advance:
    """Workers write their outputs, and the coordinator calls `advance`."""

    work: tuple = ()
    results: tuple = ()  # (attempt, outcome)
    max_open: int | None = None
    hold: tuple = ()

    def on_model(self, run):
        for work in self.work:
            run.write(work.attempt, work.outputs, work.problem)
        return run.advance(self.results, self.max_open, self.hold)

    def on_engine(self, history):
        for work in self.work:
            handout = history.handouts[work.attempt]
            for name, content in work.outputs.items():
                handout.outputs[name].write_bytes(content)
            if work.problem:
                handout.problem.write_text("The source is unreadable.")
        results = [hornwork.AttemptResult(attempt, outcome) for attempt, outcome in self.results]
        return hornwork.advance(history.run_dir, results, max_open=self.max_open, hold=self.hold)


@dataclass(frozen=True)
class Judge:
    """The operator judges a role."""

    role: str
    outcome: str
    findings: str = ""
    scope: tuple = ()
    override: bool = False
    version: bytes | None = None

    def on_model(self, run):
        run.judge(**vars(self))

    def on_engine(self, history):
        job = history.model.declaration.get_producing_job(self.role)
        latest = compute_sha256(history.model.records.get_latest_output(job))
        refusals = [entry for entry in history.report.refusals if entry.job == job.name]
        named = [entry.id for entry in refusals if entry.version == latest]
        hornwork.judge(
            history.run_dir,
            self.role,
            outcome=self.outcome,
            findings=self.findings,
            scope=self.scope,
            overrides=named if self.override else (),
            version=self.version and compute_sha256(self.version),
        )


@dataclass(frozen=True)
class Waive:
    """The operator waives a job."""

    job: str

    def on_model(self, run):
        run.waive(self.job)

    def on_engine(self, history):
        hornwork.waive(history.run_dir, self.job, reason="Good enough.")


@dataclass(frozen=True)
class Cancel:
    """The operator cancels a job."""

    job: str

    def on_model(self, run):
        run.cancel(self.job)

    def on_engine(self, history):
        hornwork.cancel(history.run_dir, self.job, reason="Not worth it.")


@dataclass(frozen=True)
class Rerun:
    """The operator requests a rerun of one job."""

    job: str

    def on_model(self, run):
        run.rerun(self.job)

    def on_engine(self, history):
        hornwork.rerun(history.run_dir, self.job)


@dataclass(frozen=True)
class Amend:
    """The operator records `generated_plan` as the next revision."""

    generated_plan: GeneratedPlan

    def on_model(self, run):
        run.amend(self.generated_plan.type, self.generated_plan.plan)

    def on_engine(self, history):
        history.write_plan(self.generated_plan)
        hornwork.amend(history.run_dir)
        history.generated_plan = self.generated_plan


@dataclass(frozen=True)
class Edit:
    """A library file is written, or deleted if `content` is None."""

    path: str
    content: bytes | None

    def on_model(self, run):
        run.edit(self.path, self.content)

    def on_engine(self, history):
        path = history.library / self.path
        path.parent.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)
        if self.content is not None:
            path.write_bytes(self.content)


@dataclass(frozen=True)
class InjectHandlerFailure:
    """From now on the handlers of exactly these jobs raise."""

    jobs: tuple

    def on_model(self, _run):
        handlers.failing_jobs.clear()
        handlers.failing_jobs.update(self.jobs)

    def on_engine(self, _history):
        """The engine calls the same handlers, so the failure applies to it already."""


@dataclass(frozen=True)
class DeleteCache:
    """The memo cache is deleted."""

    def on_model(self, _run):
        """The model has no cache."""

    def on_engine(self, history):
        for path in history.run_dir.glob("cache.sqlite*"):
            path.unlink()


@dataclass(frozen=True)
class CorruptPlanFile:
    """The plan and type files are overwritten, with no amendment."""

    def on_model(self, _run):
        """The declaration was fixed at the start."""

    def on_engine(self, history):
        (history.library / "plan.yaml").write_text("type: type.yaml\njobs: {}\n")
        (history.library / "type.yaml").write_text("roles: {}\n")

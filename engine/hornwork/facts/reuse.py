"""Facts that compare a run's completions with a hand-out of the same or another run."""

from collections.abc import Mapping
from typing import NamedTuple

from hornwork.facts.supplier import FactRows, FactSupplier, RunState, fact
from hornwork.model.placeholders import substitute_placeholders
from hornwork.model.plan import ModelJob
from hornwork.store.plan_store import PlanStore


class ReuseRequest(NamedTuple):
    """What the target run hands to a job. A `model` of None matches any model."""

    job: str
    primary: str
    parameters: Mapping[str, str]
    inputs: Mapping[str, str]
    model: str | None


def get_comparable_parameters(declaration: PlanStore, name: str) -> dict[str, str]:
    """Return the parameters and temperature of a job. Placeholders for paths stay as written."""
    if (job := declaration.find_job(name)) is None:
        return {}
    values = {"run-id": declaration.run_id}
    parameters = {
        parameter: substitute_placeholders(text, declaration.parameters, values)
        for parameter, text in job.parameters.items()
    }
    if isinstance(job, ModelJob) and job.temperature is not None:
        parameters["(temperature)"] = str(job.temperature)
    return parameters


class ReuseFacts(FactSupplier):
    """Reads a source run, and the `request` that is being matched against it."""

    def __init__(self, state: RunState) -> None:
        super().__init__(state)
        self.request: ReuseRequest | None = None

    @fact
    def completion_of(self, job: str) -> FactRows:
        for record in self._records.iter_completions(job):
            if primary_version := next(iter(record.outputs.values()), None):
                yield record.id, primary_version

    @fact
    def pinned_input(self, attempt: str) -> FactRows:
        if record := self._records.find(attempt):
            yield from record.pins.items()

    @fact
    def attempt_parameter(self, attempt: str) -> FactRows:
        if record := self._records.find(attempt):
            declaration = self._declaration.get_revision(record.revision)
            yield from get_comparable_parameters(declaration, record.job).items()

    @fact
    def attempt_model(self, attempt: str) -> FactRows:
        if (record := self._records.find(attempt)) and not record.supplied:
            yield (record.worker.get("model", ""),)

    @fact
    def reused_attempt(self, record_id: str) -> FactRows:
        if (record := self._records.find(record_id)) and "origin" in record.worker:
            yield ()

    @fact
    def findings_version(self, judgment_id: str) -> FactRows:
        if judgment := self._records.find_judgment(judgment_id):
            yield (judgment.findings,)

    @fact
    def requested_parameter(self, job: str) -> FactRows:
        if self.request and self.request.job == job:
            yield from self.request.parameters.items()

    @fact
    def requested_input(self, job: str) -> FactRows:
        if self.request and self.request.job == job:
            yield from self.request.inputs.items()

    @fact
    def requested_primary_output(self, job: str) -> FactRows:
        if self.request and self.request.job == job:
            yield (self.request.primary,)

    @fact
    def requested_model(self, job: str) -> FactRows:
        if self.request and self.request.job == job and self.request.model is not None:
            yield (self.request.model,)

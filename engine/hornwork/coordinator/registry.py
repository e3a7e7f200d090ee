"""Selects the worker of each job. Workers are built on first use, since their imports are slow."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, TypeVar

from hornwork.coordinator.config import DriveConfig
from hornwork.errors import InputError
from hornwork.model.identifiers import get_template
from hornwork.text import format_suggestion

if TYPE_CHECKING:
    from hornwork.coordinator.config import WorkerSpec
    from hornwork.model.plan import Job
    from hornwork.workers.protocol import Worker

_Value = TypeVar("_Value")


class WorkerRegistry:
    """Resolves each option by instance, then template, then default.

    Jobs with equal options share one worker, and with it its backoff and its rate limit.
    """

    def __init__(self, config: DriveConfig) -> None:
        self._config = config
        self._named_jobs = config.list_named_jobs()
        self._by_job: dict[str, Worker] = {}
        self._by_options: dict[tuple[object, ...], Worker] = {}
        # A distinct name for each worker, for records and messages.
        self.labels: dict[Worker, str] = {}

    def validate_names(self, jobs: Iterable[Job]) -> None:
        """Raise `InputError` if an option names no model job among the declared `jobs`."""
        if not (names := sorted({*self._named_jobs, *self._config.hold})):
            return
        model_jobs = _select_model_jobs(jobs)
        for name in names:
            job = model_jobs.get(get_template(name))
            if job is None or (name != job.name and not job.each):
                suggestion = format_suggestion(name, model_jobs)
                raise InputError(f"The plan has no model job {name}. {suggestion}")

    def validate_workers(self, jobs: Iterable[Job], max_cost: float | None) -> None:
        """Raise `InputError` if a job that is not held has no usable worker."""
        workers = self._map_workers(jobs).values()
        for worker in dict.fromkeys(workers):
            if max_cost is not None and _is_unpriced(worker):
                raise InputError(
                    f"--max-cost {max_cost:g} cannot be enforced: {worker.model} has no known "
                    "price. Add --price IN,OUT, or use --max-calls with --max-cost inf."
                )
            worker.validate(is_local=self._config.scheduler is None)

    def list_message_jobs(self, jobs: Iterable[Job]) -> list[str]:
        """Return the names of the jobs whose worker is sent a chat message."""
        return [name for name, worker in self._map_workers(jobs).items() if worker.sends_message]

    def _map_workers(self, jobs: Iterable[Job]) -> dict[str, Worker]:
        names = {*_select_model_jobs(jobs), *self._named_jobs}
        return {name: self.get_worker(name) for name in sorted(names.difference(self._config.hold))}

    def get_model(self, job: str) -> str:
        """Return the configured model of `job`, or "" if there is none."""
        spec = _find_option(self._config.workers, job, self._config.worker)
        if hasattr(spec, "compute_cost"):
            return getattr(spec, "model", None) or ""
        agent = self._config.agent if spec is None else None
        return _find_option(self._config.models, job, self._config.model) or agent or ""

    def get_worker(self, job: str) -> Worker:
        """Return the worker of `job`."""
        name = job if job in self._named_jobs else get_template(job)
        if name not in self._by_job:
            config = self._config
            spec = _find_option(config.workers, name, config.worker)
            model = _find_option(config.models, name, config.model)
            effort = _find_option(config.efforts, name, config.effort)
            pipe = config.pipe or name in config.pipe_for or get_template(name) in config.pipe_for
            options = (spec if isinstance(spec, str) else id(spec), model, effort, pipe)
            if options not in self._by_options:
                self._by_options[options] = self._build_worker(name, spec, model, effort, pipe)
                self._assign_label(self._by_options[options])
            self._by_job[name] = self._by_options[options]
        return self._by_job[name]

    def _assign_label(self, worker: Worker) -> None:
        is_duplicate = worker.name in self.labels.values()
        label = f"{worker.name} ({len(self.labels) + 1})" if is_duplicate else worker.name
        self.labels.setdefault(worker, label)

    def _build_worker(
        self, job: str, spec: WorkerSpec | None, model: str | None, effort: str | None, pipe: bool
    ) -> Worker:
        from hornwork.workers.function import FunctionWorker
        from hornwork.workers.prices import parse_price
        from hornwork.workers.protocol import Worker

        config, number_lines = self._config, self._config.number_lines
        price = None if config.price is None else parse_price(config.price)
        if isinstance(spec, Worker):
            spec.price = spec.price or price
            return spec
        if callable(spec):
            return FunctionWorker(
                spec, model=model, effort=effort, price=price, number_lines=number_lines
            )
        from hornwork.workers.command import CommandWorker
        from hornwork.workers.model import ModelWorker

        if isinstance(spec, str):
            return CommandWorker(
                spec,
                model=model,
                effort=effort,
                price=price,
                pipe=pipe,
                raw=pipe and config.raw,
                number_lines=number_lines,
            )
        if spec is not None:
            expected = "a function, a ModelWorker or a command string"
            raise InputError(f"The worker for {job} must be {expected}, not {type(spec).__name__}.")
        if config.agent is not None:
            return CommandWorker.from_preset(config.agent, model=model, effort=effort, price=price)
        if model is None:
            raise InputError(
                f"No worker is given for {job}. Add --model PROVIDER:NAME, --agent NAME "
                "or --worker 'COMMAND {prompt}'."
            )
        return ModelWorker(
            model,
            base_url=config.base_url,
            price=price,
            effort=effort,
            temperature=config.temperature,
            max_tokens=config.max_tokens,
            number_lines=number_lines,
        )


def _select_model_jobs(jobs: Iterable[Job]) -> dict[str, Job]:
    from hornwork.model.plan import ModelJob

    return {job.name: job for job in jobs if isinstance(job, ModelJob)}


def _is_unpriced(worker: Worker) -> bool:
    from hornwork.model.results import Usage
    from hornwork.workers.model import ModelWorker

    # Other workers may report their own cost.
    return isinstance(worker, ModelWorker) and worker.compute_cost(Usage(1, 1)) is None


def _find_option(values: Mapping[str, _Value], job: str, default: _Value | None) -> _Value | None:
    return values.get(job, values.get(get_template(job), default))

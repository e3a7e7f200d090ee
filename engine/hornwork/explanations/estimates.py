"""Estimates the calls, tokens and cost of model jobs from the run's own history."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from hornwork.model.enums import InputKind, RecordKind
from hornwork.model.identifiers import get_template
from hornwork.model.plan import ModelJob
from hornwork.model.records import ABSENT, WorkerCall
from hornwork.session import Session

# The latest records of each job or template that are read.
_SAMPLE_SIZE = 200
# Drive's default limit for a job that has neither `retries` nor `max-attempts`.
_DEFAULT_MAX_ATTEMPTS = 10
_QUANTITIES = ("input_tokens", "output_tokens", "cost_usd")


@dataclass(frozen=True)
class Estimate:
    """Predicted usage. A quantity is None if the history does not give it for every job."""

    calls: int = 0
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    cost_usd: float | None = 0.0


def estimate_usage(session: Session, jobs: Iterable[str]) -> tuple[Estimate, Estimate]:
    """Return the likely and the worst-case usage of bringing the model jobs `jobs` up to date.

    Likely: each job is retried as often as its template has been, at its mean usage. Worst case:
    each uses every attempt that it is allowed, at its largest usage. A job with no history takes
    the usage of the others.
    """
    likely_counts: Counter[str] = Counter()
    worst_counts: Counter[str] = Counter()
    for job in jobs:
        likely_counts[get_template(job)] += 1
        worst_counts[get_template(job)] += _count_allowed_attempts(session, job)
    if not likely_counts:
        return Estimate(), Estimate()
    calls, retry_factors = _sample_history(session)
    likely = {
        template: min(count * retry_factors.get(template, 1), worst_counts[template])
        for template, count in likely_counts.items()
    }
    return _sum_estimates(likely, calls, fmean), _sum_estimates(dict(worst_counts), calls, max)


def _count_allowed_attempts(session: Session, name: str) -> int:
    job = session.declaration.find_declared_job(get_template(name))
    assert isinstance(job, ModelJob)
    limits = [] if job.retries is None else [job.retries + 1]
    if job.max_attempts is not None:
        limits.append(job.max_attempts - session.records.get_head(name).opened)
    return max(1, min(limits, default=_DEFAULT_MAX_ATTEMPTS))


def _sample_history(session: Session) -> tuple[dict[str, list[WorkerCall]], dict[str, float]]:
    """Return each template's recent calls, and its attempts for each that answered no refusal."""
    calls: dict[str, list[WorkerCall]] = defaultdict(list)
    retry_factors = {}
    for job in session.declaration.iter_declared_jobs():
        if not isinstance(job, ModelJob):
            continue
        refusal_names = [
            name for name, spec in job.inputs.items() if spec.kind == InputKind.REFUSAL
        ]
        attempt_count = first_attempt_count = 0
        for record in session.records.list_latest_template_records(job.name, _SAMPLE_SIZE):
            if record.call is not None:
                calls[job.name].append(record.call)
            if record.kind in (RecordKind.COMPLETED, RecordKind.FAILED) and record.pins:
                attempt_count += 1
                pins = (record.pins.get(name, ABSENT) for name in refusal_names)
                first_attempt_count += all(pin == ABSENT for pin in pins)
        retry_factors[job.name] = max(1, attempt_count / max(1, first_attempt_count))
    return calls, retry_factors


def _sum_estimates(
    call_counts: dict[str, float],
    calls: dict[str, list[WorkerCall]],
    aggregate: Callable[[Sequence[float]], float],
) -> Estimate:
    def sum_quantity(name: str) -> float | None:
        samples = {
            template: [
                value for call in template_calls if (value := getattr(call, name)) is not None
            ]
            for template, template_calls in calls.items()
        }
        all_values = [value for values in samples.values() for value in values]
        if not all_values:
            return None
        return sum(
            count * aggregate(samples.get(template) or all_values)
            for template, count in call_counts.items()
        )

    input_tokens, output_tokens, cost_usd = map(sum_quantity, _QUANTITIES)
    return Estimate(
        round(sum(call_counts.values())),
        None if input_tokens is None else round(input_tokens),
        None if output_tokens is None else round(output_tokens),
        cost_usd,
    )

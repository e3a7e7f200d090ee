"""Forecasts what the next call does, what may follow, and what that costs."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from hornwork import scheduler as goals
from hornwork.datalog.prover import Prover
from hornwork.executor import stops
from hornwork.executor.code_jobs import CodeRunner
from hornwork.executor.earlier_runs import EarlierRun
from hornwork.executor.history import History, Match
from hornwork.explanations.estimates import Estimate, estimate_usage
from hornwork.explanations.proof_trees import ProofTreeBuilder
from hornwork.model.enums import JobKind, JobState, RecordKind
from hornwork.model.identifiers import get_template
from hornwork.model.plan import CodeJob
from hornwork.session import Session

# Each reason costs a proof, and `why` gives that of any job.
_MAX_REASONS = 30
# The actions of rules/explain/preview.dl, and `MAY` for a job that they can trigger.
RUN, HAND_OUT, WAIT, OPEN, STOP, MAY = "run", "hand out", "wait", "open", "stop", "may"


@dataclass(frozen=True)
class Forecast:
    """What the next call does with one job."""

    job: str
    kind: str
    # run, hand out, wait, open or stop; or `may`, if it depends on a result that is not known yet.
    fate: str
    reason: str | None = None
    # For `wait` and `may`, the job whose result it depends on most directly.
    after: str | None = None
    reuse: Match | None = None


@dataclass(frozen=True)
class Preview:
    """The result of `preview`."""

    condition: str
    jobs: list[Forecast]
    # The model jobs that will cost an attempt, and those that may.
    will_cost: list[str]
    may_cost: list[str]
    # The templates that may gain keys, and so jobs that cannot be named or estimated yet.
    may_grow: list[str]
    # The usage of `will_cost` and `may_cost` together.
    likely: Estimate = field(default_factory=Estimate)
    worst_case: Estimate = field(default_factory=Estimate)


def build_preview(reader: Session, earlier: Sequence[EarlierRun] = ()) -> Preview:
    """Return the forecast. This appends to the private copy of the read-only session `reader`."""
    scheduler = reader.scheduler
    reader.set_call_options((), None)
    condition = str(scheduler.get_condition())
    evaluated = _run_effect_free_jobs(reader)
    failed_jobs = {forecast.job for forecast in evaluated if forecast.fate == STOP}
    model_jobs = set(scheduler.list_model_jobs())
    actions = scheduler.get_next_actions()
    history = History(reader, earlier)
    forecasts = []
    for index, (job, action) in enumerate(actions.items()):
        if job in failed_jobs:
            continue
        is_reusable = job in model_jobs and action in (HAND_OUT, OPEN)
        forecast = Forecast(
            job,
            JobKind.MODEL if job in model_jobs else JobKind.CODE,
            action,
            reason=_describe_action(reader, job, action) if index < _MAX_REASONS else None,
            after=scheduler.get_blocking_job(job) if action == WAIT else None,
            reuse=history.match(job) if is_reusable else None,
        )
        if failed_jobs and action in (RUN, HAND_OUT):
            # The failure ends the call first.
            forecast = replace(forecast, fate=WAIT, after=min(failed_jobs))
        forecasts.append(forecast)
    causes, resources = _find_downstream_jobs(reader, list(actions))
    forecasts += [
        Forecast(job, JobKind.MODEL if job in model_jobs else JobKind.CODE, MAY, after=causes[job])
        for job in (scheduler.list_jobs() if causes else ())
        if job in causes
    ]
    forecasts = _apply_budget(reader, forecasts)
    paid = [forecast for forecast in forecasts if _needs_call(forecast)]
    will_cost = [forecast.job for forecast in paid if forecast.fate == HAND_OUT]
    may_cost = [
        forecast.job
        for forecast in paid
        if forecast.fate in (WAIT, MAY) or scheduler.list_changed_files(forecast.job)
        if not scheduler.is_attempt_limit_reached(forecast.job)
        if not scheduler.is_over_budget(forecast.job)
    ]
    # An open attempt's call is yet to be recorded, and may be yet to be made.
    open_jobs = [forecast.job for forecast in paid if forecast.fate == OPEN]
    likely, worst_case = estimate_usage(reader, {*will_cost, *may_cost, *open_jobs})
    summaries = reader.declaration.job_summaries
    may_grow = [job.name for job in summaries if ("role", job.each) in resources]
    evaluated_jobs = {forecast.job for forecast in evaluated}
    jobs = evaluated + [forecast for forecast in forecasts if forecast.job not in evaluated_jobs]
    return Preview(condition, jobs, will_cost, may_cost, may_grow, likely, worst_case)


def _needs_call(forecast: Forecast) -> bool:
    return forecast.kind == JobKind.MODEL and not (forecast.reuse and forecast.reuse.origin)


def _apply_budget(reader: Session, forecasts: list[Forecast]) -> list[Forecast]:
    """Count each call in turn as pending, and give the fate `STOP` to those over the budget."""
    open_jobs = (f.job for f in forecasts if f.fate == OPEN and _needs_call(f))
    reader.call.pending_calls = pending_calls = Counter(map(get_template, open_jobs))
    budgeted = list(forecasts)
    for index, forecast in enumerate(forecasts):
        if forecast.fate != HAND_OUT or not _needs_call(forecast):
            continue
        if not reader.scheduler.is_over_budget(forecast.job):
            pending_calls[get_template(forecast.job)] += 1
            continue
        atom, prover = goals.OVER_BUDGET.make_atom(forecast.job), Prover(reader.rules)
        reason = forecast.reason and ProofTreeBuilder(prover).format_cause(prover.prove(atom))
        budgeted[index] = replace(forecast, fate=STOP, reason=reason)
    return budgeted


def _run_effect_free_jobs(reader: Session) -> list[Forecast]:
    """Run the code jobs that the rules select, in order, holding back those that have effects."""
    forecasts: dict[str, Forecast] = {}
    run_counts = reader.call.run_counts
    ran: list[str] = []
    # A transaction would copy the store, and keep the reader from saving its memos.
    if not reader.scheduler.find_job_to_run():
        return []
    with CodeRunner(reader) as runner, reader.transaction():
        while name := reader.scheduler.find_job_to_run():
            if stops.find_call_stop(reader) or stops.find_pre_run_stop(reader, name, ran):
                break
            job = reader.declaration.require_job(name)
            assert isinstance(job, CodeJob)
            if not runner.is_effect_free(job):
                reader.set_call_options({*reader.call.hold, name}, None)
                continue
            reason = _describe_action(reader, name, RUN) if len(forecasts) < _MAX_REASONS else None
            forecasts.setdefault(name, Forecast(name, JobKind.CODE, RUN, reason))
            run_counts[name] = run_counts.get(name, 0) + 1
            ran.append(name)
            record = reader.append(runner.run(job))
            if record.kind == RecordKind.FAILED and stops.find_failure_stop(reader, record):
                forecasts[name] = Forecast(name, JobKind.CODE, STOP, record.reason)
                break
    reader.set_call_options((), None)
    return list(forecasts.values())


def _describe_action(session: Session, job: str, action: str) -> str | None:
    if action == WAIT:
        atom = goals.READY.make_atom(job)
    elif action == OPEN:
        atom = goals.STATE.make_atom(job, str(JobState.OPEN))
    else:
        atom = goals.NEXT_ACTION.make_atom(job, action)
    prover = Prover(session.rules)
    return ProofTreeBuilder(prover).format_cause(prover.prove(atom))


def _find_downstream_jobs(
    session: Session, active_jobs: list[str]
) -> tuple[dict[str, str], set[tuple[str, str]]]:
    """Return each job that `active_jobs` may trigger, with its cause; and the resources reached."""
    scheduler = session.scheduler
    dependents: dict[tuple[str, str], list[str]] = defaultdict(list)
    for job, kind, name in scheduler.list_resource_dependencies() if active_jobs else ():
        dependents[kind, name].append(job)
    causes, resources = dict.fromkeys(active_jobs, ""), set()
    queue = deque(active_jobs)
    while queue:
        job = queue.popleft()
        for resource in scheduler.list_affected_resources(job):
            resources.add(resource)
            for dependent in dependents.pop(resource, ()):
                if dependent not in causes:
                    causes[dependent] = job
                    queue.append(dependent)
    return {job: cause for job, cause in causes.items() if cause}, resources

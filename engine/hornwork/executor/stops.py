"""Builds a `Stop` for each stop that rules/stops.dl concludes, with the rule's own message."""

from hornwork import scheduler as goals
from hornwork.graphs import find_cycle, follow_chain
from hornwork.model.records import Record
from hornwork.model.run_status import Stop
from hornwork.session import Session

_JUDGMENT_CYCLE, _RUN_LIMIT = "circle", "runaway"


def make_failure_stop(record: Record, kind: str = "failure") -> Stop:
    """Return the stop that reports the failed attempt `record`."""
    return Stop(record.job, record.id, record.reason, record.uncertain, kind)


def find_failure_stop(session: Session, record: Record) -> Stop | None:
    """Return the stop with which the failed attempt `record` ends the call, unless tolerated."""
    kind = session.scheduler.get_failure_stop_kind(record.job)
    return make_failure_stop(record, kind) if kind else None


def find_call_stop(session: Session) -> Stop | None:
    """Return a stop that ends the call before any further job runs."""
    scheduler = session.scheduler
    for job, kind in scheduler.list_call_stops():
        is_cycle = kind == _JUDGMENT_CYCLE
        cycle = find_cycle(job, scheduler.list_judgment_dependencies) if is_cycle else []
        return _make_stop(job, kind, scheduler.describe(goals.CALL_STOP, job, kind), cycle)
    return None


def find_pre_run_stop(session: Session, job: str, ran: list[str]) -> Stop | None:
    """Return a stop that ends the call before `job` runs. `ran` lists the jobs run so far."""
    if (kind := session.scheduler.get_pre_run_stop_kind(job)) is None:
        return None
    cycle = []
    if kind == _RUN_LIMIT and job in ran:
        cycle = [*dict.fromkeys(ran[-1 - ran[::-1].index(job) :]), job]
    return _make_stop(job, kind, session.scheduler.describe(goals.PRE_RUN_STOP, job, kind), cycle)


def list_run_stops(session: Session) -> list[Stop]:
    """Return the stops of the run as a whole."""
    scheduler = session.scheduler
    return [
        _make_stop(job, kind, scheduler.describe(goals.RUN_STOP, job, kind))
        for job, kind in scheduler.list_run_stops()
    ]


def list_idle_stops(session: Session) -> list[Stop]:
    """Return the stops to report once the call has nothing more to do."""
    scheduler = session.scheduler
    stops = list_run_stops(session) + [
        _make_stop(job, kind, scheduler.describe(goals.HALTED, job, kind))
        for job, kind in scheduler.list_halts()
    ]
    if kind_of_wait := scheduler.get_wait_stop_kind():
        job = follow_chain(scheduler.find_active_job() or "", scheduler.get_awaited_ready_job)[-1]
        cycle = find_cycle(job, lambda name: filter(None, [scheduler.get_awaited_ready_job(name)]))
        message = scheduler.describe(goals.WAIT_STOP, kind_of_wait)
        hint = " Waive one of these jobs, or remove an input that links them from the plan."
        stops.append(_make_stop(job, kind_of_wait, message, cycle, hint))
    return stops


def _make_stop(
    job: str, kind: str, message: str, cycle: list[str] | None = None, hint: str = ""
) -> Stop:
    if cycle:
        message = f"{message} {' -> '.join(cycle)}."
    elif message.endswith(":"):
        message = message[:-1] + "."
    return Stop(job, None, message + hint, kind=kind)

"""Recognises, from the model, the situations that a weak generator would never reach."""

from .actions import Advance, Amend, Cancel, Judge, Rerun, Waive
from .model.declaration import ADDRESSES
from .model.records import OPERATOR

COVERAGE_TARGETS = (
    *(f"{address} input read" for address in ADDRESSES),
    "strict fold read",
    "outcome fold read",
    "fold with a failed key",
    "fold with a skipped key",
    "late verdict exception",
    "new candidate exception",
    "verdict on a replaced version",
    "refusal superseded by scope",
    "refusal overridden",
    "refusal outlasts an acceptance",
    "answered refusal exposed again",
    "refusal answered by an auxiliary output",
    "veto",
    "veto lifted",
    "input lapsed",
    "rerun for a lapse",
    "order-only input changed",
    "stale acceptance",
    "historical basis",
    "member left by disposition or roster",
    "exhausted",
    "cancelled",
    "cycle",
    "circle",
    "failed key dropped",
    "failed key blocking",
    "abandoned dependency",
    "waiver of a ready job",
    "cancellation of an open attempt",
    "hand-out withheld",
    "duplicate result",
    "command rejected",
    "reported failure",
    "missing output",
    "file edited under an attempt",
    "unchanged answer",
    "handler failure",
    "bad judgment",
    "publishable",
    "stuck",
    "out of retries",
    "retry count reset",
    "rerun of an exhausted job",
    "out of date at max-attempts",
    "max-failed",
    "approval",
    "publishable by approval",
    "problem file withholds publication",
    "lost output handed on",
    "amendment rejected",
    "member removed by amendment",
    "refusal kept by amendment",
    "refusal lapsed by amendment",
    "model job amended",
    "model job kept by amendment",
)


def find_reached_targets(step):
    if step.rejected:
        return {"amendment rejected" if isinstance(step.action, Amend) else "command rejected"}
    reached = set(_iter_judgment_targets(step))
    if step.call:
        reached.update(_iter_call_targets(step.call))
    if not step.after.judgment_cycle:
        reached.update(_iter_snapshot_targets(step.after))
    if isinstance(step.action, Advance):
        named = [attempt for attempt, _ in step.action.results]
        if len(set(named)) < len(named):
            reached.add("duplicate result")
    elif isinstance(step.action, Rerun):
        if step.before.is_exhausted(step.before.declaration.get_job(step.action.job)):
            reached.add("rerun of an exhausted job")
    elif isinstance(step.action, Judge):
        if step.after.publishable and step.before.unapproved_jobs:
            reached.add("publishable by approval")
    elif isinstance(step.action, Waive | Cancel):
        job = step.before.declaration.get_job(step.action.job)
        if step.before.records.is_open(job):
            reached.add("cancellation of an open attempt")
        if isinstance(step.action, Waive) and step.before.is_ready(job):
            reached.add("waiver of a ready job")
    if isinstance(step.action, Amend):
        reached.update(_iter_amendment_targets(step))
    elif any(not step.after.is_permitted(role) for role in step.before.members):
        reached.add("member left by disposition or roster")
    return reached.intersection(COVERAGE_TARGETS)


def _iter_amendment_targets(step):
    before, after = step.before, step.after
    if before.members.keys() - after.roles:
        yield "member removed by amendment"
    for job in after.jobs:
        if refusal := before.records.get_refusal(job):
            yield (
                "refusal kept by amendment"
                if refusal == after.records.get_refusal(job)
                else ("refusal lapsed by amendment")
            )
        if (baseline := after.records.get_baseline(job)) and job.is_model:
            is_amended = after.records.is_amended(job.name, baseline)
            yield "model job amended" if is_amended else "model job kept by amendment"


def _iter_call_targets(call):
    yield from call.failures.values()
    yield from (kind for kind, _ in call.stops)
    if call.withheld:
        yield "hand-out withheld"
    for job, snapshot in call.ran:
        yield from (
            f"{exemption} exception" for exemption in snapshot.get_pending_producers(job).values()
        )
        baseline = snapshot.records.get_baseline(job)
        if snapshot.list_lapsed_inputs(job) and not snapshot.has_changed(job, baseline):
            yield "rerun for a lapse"


def _iter_judgment_targets(step):
    records = step.after.records
    for judgment in step.list_new_judgments():
        is_replaced = judgment.version != step.after.get_member(judgment.role)
        if judgment.judge.startswith("apply") and is_replaced:
            yield "verdict on a replaced version"
        if judgment.is_veto:
            yield "veto"
        if not judgment.accepts:
            continue
        for refusal in records.list_judgments(judgment.role, judgment.version):
            if refusal.accepts or refusal.time > judgment.time:
                continue
            if not records.is_superseded(refusal):
                yield "refusal outlasts an acceptance"
            elif not step.before.records.is_superseded(refusal):
                if refusal.id in judgment.overrides:
                    yield "refusal overridden"
                else:
                    yield (
                        "veto lifted"
                        if refusal.judge == OPERATOR
                        else "refusal superseded by scope"
                    )


def _iter_snapshot_targets(snapshot):
    yield snapshot.condition
    if snapshot.list_stale_acceptances():
        yield "stale acceptance"
    if snapshot.list_historical_bases():
        yield "historical basis"
    for role in snapshot.failed_roles:
        yield "failed key dropped" if role in snapshot.dropped_roles else "failed key blocking"
    for job in snapshot.jobs:
        yield from _iter_attempt_targets(snapshot, job)
        if snapshot.has_abandoned_dependency(job):
            yield "abandoned dependency"
        if snapshot.records.get_completion(job):
            yield from _iter_completion_targets(snapshot, job)


def _iter_attempt_targets(snapshot, job):
    attempts = snapshot.records.list_attempts(job)
    if snapshot.is_out_of_retries(job):
        yield "out of retries"
    elif snapshot.is_attempt_required(job) and job.retries is not None:
        yield from ["retry count reset"] if attempts[-1].count > job.retries else []
    if job.key and snapshot.is_exhausted(job) and not snapshot.is_attempt_required(job):
        yield "out of date at max-attempts"
    if attempts and attempts[-1].has_problem and snapshot.is_unapproved(job):
        yield "problem file withholds publication"
    if attempts[1:] and attempts[-2].is_lost:
        yield "lost output handed on"


def _iter_completion_targets(snapshot, job):
    records = snapshot.records
    *earlier, completion = records.list_completions(job)
    is_current = snapshot.get_state(job) == "current"
    if snapshot.list_lapsed_inputs(job):
        yield "input lapsed"
    if records.get_refusal(job) and not records.get_unanswered_refusal(job) and earlier:
        is_same = earlier[-1].outputs["text"] == completion.outputs["text"]
        yield (
            "refusal answered by an auxiliary output"
            if is_same
            else "answered refusal exposed again"
        )
    for name, source in job.inputs.items():
        pin = completion.pins.get(name)
        if source.order_only and is_current and pin != snapshot.get_pins(job)[name]:
            yield "order-only input changed"
        if pin and source.kind == "fold":
            yield "strict fold read" if source.strict else "outcome fold read"
            yield from (f"fold with a {status} key" for _, status in pin.version[1:])
        elif pin:
            yield f"{source.kind} input read"

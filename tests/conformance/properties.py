"""What each requirement promises, checked after every step on what the engine itself shows.

A property returns a true value when the step gave it something to check, so that a run can prove
that none passed vacuously. Judgments are looked up in the model, as no command lists them all.
"""

from .actions import Advance, Amend, CorruptPlanFile, DeleteCache, Judge
from .model.records import compute_sha256

PROPERTIES = []


def register_property(check):
    PROPERTIES.append(check)
    return check


def _summarize_report(report):
    return {
        "condition": report.condition,
        "publishable": report.publishable,
        "members": report.members,
        "open": [handout.attempt for handout in report.open_attempts],
        "failed": [stop.attempt for stop in report.failed_attempts],
        "refusals": [refusal.id for refusal in report.refusals],
        "stale": [judgment.id for judgment in report.stale_acceptances],
        "historical": [judgment.id for judgment in report.historical_bases],
        "exhausted": report.exhausted_jobs,
    }


def _list_handouts(step):
    return step.status.handouts if step.status else []


def _list_failures(step):
    return [stop for stop in step.status.stops if stop.kind == "failure"] if step.status else []


@register_property
def r1_editing_the_plan_and_type_changes_no_answer(_history, step):
    if isinstance(step.action, CorruptPlanFile):
        assert _summarize_report(step.report) == _summarize_report(step.previous_report)
    return isinstance(step.action, CorruptPlanFile)


@register_property
def r2_only_code_jobs_run_and_only_model_jobs_are_handed_out(history, step):
    job = history.model.declaration.get_job
    ran = step.status.ran if step.status else []
    assert not any(job(name).is_model for name in ran)
    assert all(job(handout.job).is_model for handout in _list_handouts(step))
    return ran and _list_handouts(step)


@register_property
def r3_nothing_is_handed_out_twice(history, step):
    attempts = [handout.attempt for entry in history.steps for handout in _list_handouts(entry)]
    assert len(set(attempts)) == len(attempts)
    open_jobs = [handout.job for handout in step.report.open_attempts]
    assert len(set(open_jobs)) == len(open_jobs)
    return len(attempts) > 1


@register_property
def r3_an_unreported_attempt_stays_open_with_its_files(history, step):
    if not isinstance(step.action, Advance) or step.error:
        return False
    reported = {attempt for attempt, _ in step.action.results}
    unreported = {handout.attempt for handout in step.previous_report.open_attempts} - reported
    assert unreported <= set(step.status.open_attempts)
    unfinished = [work for work in step.action.work if work.attempt in unreported]
    for work in unfinished:
        paths = history.handouts[work.attempt].outputs
        assert {name: paths[name].read_bytes() for name in work.outputs} == work.outputs
    return unfinished


@register_property
def r3_a_rejected_command_changes_no_answer(_history, step):
    if step.error:
        assert _summarize_report(step.report) == _summarize_report(step.previous_report)
    return step.error


@register_property
def r3_deleting_the_cache_changes_no_answer(_history, step):
    if isinstance(step.action, DeleteCache):
        assert _summarize_report(step.report) == _summarize_report(step.previous_report)
    return isinstance(step.action, DeleteCache)


@register_property
def r4_an_advance_with_nothing_new_runs_nothing(history, step):
    if len(history.steps) < 2 or step.action != Advance():
        return False
    previous = history.steps[-2]
    if previous.status is None or previous.action.max_open or previous.action.hold:
        return False
    if any(stop.kind in ("failure", "runaway") for stop in previous.status.stops):
        return False
    assert step.status.ran == []
    assert step.status.handouts == []
    assert _summarize_report(step.report) == _summarize_report(step.previous_report)
    return True


@register_property
def r5_a_judgment_is_stale_only_if_its_basis_has_changed(_history, step):
    if step.after.judgment_cycle:
        return False
    recorded = {entry.id: entry for entry in step.after.records.judgments if entry.attempt}
    stale = [recorded[entry.id] for entry in step.report.stale_acceptances if entry.id in recorded]
    for judgment in stale:
        if step.after.records.is_amended(judgment.judge, judgment):
            continue
        judge = step.after.declaration.get_job(judgment.judge)
        assert any(step.after.read(judge, source) != pin for source, pin in judgment.basis)
    return stale


@register_property
def r6_the_artifact_directory_equals_the_members(history, step):
    # Editing a file can drop a failed key, and `artifact/` is updated at the next command.
    if not isinstance(step.action, Advance | Judge) or step.error:
        return False
    artifact = history.run_dir / "artifact"
    versions = {
        path.relative_to(artifact).as_posix(): compute_sha256(path.read_bytes())
        for path in artifact.rglob("*")
        if not path.is_dir()
    }
    path = history.model.declaration.get_path
    assert versions == {path(role): version for role, version in step.report.members.items()}
    return versions


@register_property
def r6_a_member_is_replaced_only_by_an_acceptance(_history, step):
    accepted = {(j.role, compute_sha256(j.version)) for j in step.list_new_judgments() if j.accepts}
    earlier = step.previous_report.members
    replaced = {
        (role, version)
        for role, version in step.report.members.items()
        if earlier.get(role, version) != version
    }
    assert replaced <= accepted
    return replaced


@register_property
def r7_no_job_exceeds_its_attempts(history, step):
    handed_out = [handout.job for entry in history.steps for handout in _list_handouts(entry)]
    for job in map(step.after.declaration.get_job, (h.job for h in _list_handouts(step))):
        assert job.max_attempts is None or handed_out.count(job.name) <= job.max_attempts
    return step.report.exhausted_jobs


@register_property
def r7_a_refusal_is_never_silently_dropped(history, step):
    """Only a new output, a new judgment, an amendment or a skipped job ends a refusal."""
    if isinstance(step.action, Amend):
        return False
    remaining = {refusal.id for refusal in step.report.refusals}
    gone = [refusal for refusal in step.previous_report.refusals if refusal.id not in remaining]
    judged = {
        (judgment.role, compute_sha256(judgment.version)) for judgment in step.list_new_judgments()
    }
    for refusal in gone:
        job = history.model.declaration.get_job(refusal.job)
        is_rewritten = compute_sha256(step.after.records.get_latest_output(job)) != refusal.version
        assert is_rewritten or (job.role, refusal.version) in judged or step.after.is_skipped(job)
    return gone


@register_property
def r7_a_refused_writer_is_handed_the_findings(_history, step):
    refused = [handout for handout in _list_handouts(step) if handout.inputs["refusal"]]
    for handout in refused:
        body = handout.inputs["refusal"].read_bytes().partition(b"\n---\n")[2]
        assert body in [r.findings.encode() for r in step.report.refusals if r.job == handout.job]
    return refused


@register_property
def r8_a_failure_ends_the_call_and_stays_visible(history, step):
    listed = {stop.attempt for stop in step.report.failed_attempts}
    for stop in _list_failures(step):
        assert step.status.handouts == []
        assert step.status.stops == _list_failures(step)
        assert stop.reason
        job = history.model.declaration.get_job(stop.job)
        assert (
            stop.attempt in listed
            or step.after.is_skipped(job)
            or step.after.is_failure_tolerated(job)
        )
    return _list_failures(step)


@register_property
def r8_a_call_that_leaves_nothing_to_wait_for_says_so(_history, step):
    """Otherwise a coordinator would call again for ever."""
    status = step.status
    if not status or status.stops or status.open_attempts or step.action.hold:
        return False
    assert status.condition != "running"
    return True


@register_property
def r9_a_publishable_run_has_every_relation_accepted_on_current_versions(_history, step):
    if not step.report.publishable:
        return False
    snapshot, members = step.after, step.report.members
    acceptances = [
        judgment
        for judgment in snapshot.records.judgments
        if judgment.accepts and members.get(judgment.role) == compute_sha256(judgment.version)
        if snapshot.holds(judgment)
    ]
    assert {judgment.role for judgment in acceptances} == members.keys()
    relations = [
        r for r in snapshot.declaration.list_relations(snapshot.keys) if members.keys() >= {*r.ends}
    ]
    for relation in relations:
        assert any(
            compute_sha256(judgment.scope[relation])
            == members[relation.get_other_end(judgment.role)]
            for judgment in acceptances
            if relation in judgment.scope
        )
    return relations

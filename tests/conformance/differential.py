"""Compares the engine's results with the model's after every step."""

import hornwork

from .model.declaration import get_key
from .model.records import OPERATOR, compute_sha256


def assert_equal(description, engine, model):
    assert engine == model, f"{description}: the engine says {engine!r}, the model {model!r}"


def check_agreement(history, step):
    assert_equal(f"rejected ({step.error})", step.error is not None, step.rejected)
    if step.call:
        _check_call(step)
    _check_report(step.report, step.after)
    jobs = [job for job in step.after.listed_jobs if step.after.records.get_completion(job)]
    if jobs and not step.after.judgment_cycle:
        # Check one job per step, round-robin, to bound the cost of a history.
        _check_outputs(history, jobs[len(history.steps) % len(jobs)])


def _check_outputs(history, job):
    outputs = hornwork.current_outputs(history.run_dir, job.name)
    assert_equal(
        f"current outputs of {job.name}", outputs, history.model.snapshot.get_current_outputs(job)
    )


def _check_call(step):
    status, call, snapshot = step.status, step.call, step.after
    assert_equal("ran", status.ran, [job.name for job, _ in call.ran])
    assert_equal(
        "hand-outs", [entry.attempt for entry in status.handouts], [a.id for a in call.handouts]
    )
    for handout, attempt in zip(status.handouts, call.handouts, strict=True):
        _check_handout(handout, attempt, snapshot)
    _check_stops(status.stops, call)
    assert_equal(
        "open after the call",
        sorted(status.open_attempts),
        _list_ids(snapshot.records.list_open_attempts()),
    )
    assert_equal("publishable after the call", status.publishable, snapshot.publishable)
    if not snapshot.judgment_cycle:
        assert_equal("condition after the call", status.condition, snapshot.condition)


def _check_handout(handout, attempt, snapshot):
    job = snapshot.declaration.get_job(attempt.job)
    expected = {name: pin and pin.version for name, pin in attempt.pins.items()}
    for name, pin in attempt.pins.items():
        for role, content in pin.members if pin else ():
            label = get_key(role) if job.inputs[name].kind == "fold" else role
            expected[f"{name}[{label}]"] = content
    assert_equal(
        f"inputs present in {attempt.id}",
        {name: path is not None for name, path in handout.inputs.items()},
        {name: version is not None for name, version in expected.items()},
    )
    for name, version in expected.items():
        if isinstance(version, bytes):
            assert_equal(
                f"input {name} of {attempt.id}", handout.inputs[name].read_bytes(), version
            )
    previous = {name: path.read_bytes() for name, path in handout.previous.items()}
    assert_equal(
        f"previous outputs of {attempt.id}", previous, snapshot.records.get_previous_outputs(job)
    )


def _check_stops(stops, call):
    assert_equal(
        "kinds of stop", sorted(s.kind for s in stops), sorted(kind for kind, _ in call.stops)
    )
    for kind, jobs in call.stops:
        named = [stop.job for stop in stops if stop.kind == kind]
        assert jobs.intersection(named), f"a {kind} stop should name one of {jobs}, not {named}"
    failed = sorted(stop.attempt for stop in stops if stop.kind == "failure")
    assert set(failed) <= call.failures.keys()


def _check_report(report, snapshot):
    records = snapshot.records
    assert_equal(
        "members", report.members, {role: compute_sha256(v) for role, v in snapshot.members.items()}
    )
    assert_equal(
        "open",
        sorted(h.attempt for h in report.open_attempts),
        _list_ids(records.list_open_attempts()),
    )
    assert_equal("publishable", report.publishable, snapshot.publishable)
    assert_equal(
        "failed",
        sorted(s.attempt for s in report.failed_attempts),
        _list_ids(snapshot.list_failures()),
    )
    assert_equal(
        "refusals",
        sorted(
            (entry.job, _normalize_id(entry.id), entry.version, sorted(entry.scope), entry.findings)
            for entry in report.refusals
        ),
        sorted(
            (
                job.name,
                _normalize_id(r.id),
                compute_sha256(r.version),
                sorted(map(str, r.scope)),
                r.findings,
            )
            for job in snapshot.listed_jobs
            for r in snapshot.get_active_refusals(job)
        ),
    )
    if snapshot.judgment_cycle:
        return
    assert_equal("condition", report.condition, snapshot.condition)
    listed = snapshot.listed_jobs
    assert_equal("jobs", [job.name for job in report.jobs], [job.name for job in listed])
    for row, job in zip(report.jobs, listed, strict=True):
        assert_equal(f"state of {job.name}", row.state, snapshot.get_state(job))
    assert_equal(
        "awaiting approval",
        sorted({approval.job for approval in report.approvals}),
        sorted(job.name for job in snapshot.jobs_awaiting_approval),
    )
    exhausted = sorted(job.name for job in snapshot.list_jobs_in("exhausted"))
    assert_equal("exhausted", sorted(report.exhausted_jobs), exhausted)
    assert_equal(
        "stale",
        _list_judgment_keys(report.stale_acceptances),
        _list_judgment_keys(snapshot.list_stale_acceptances()),
    )
    assert_equal(
        "historical",
        _list_judgment_keys(report.historical_bases),
        _list_judgment_keys(snapshot.list_historical_bases()),
    )


def _list_judgment_keys(judgments):
    return sorted((_normalize_id(entry.id), entry.role) for entry in judgments)


def _list_ids(attempts):
    return sorted(attempt.id for attempt in attempts)


def _normalize_id(judgment_id):
    """Drop the sequence number of an operator's judgment id, which is engine-specific."""
    return OPERATOR if judgment_id.startswith("operator+") else judgment_id

"""`hornwork status`: print a run's condition and jobs."""

import os
from collections import Counter
from collections.abc import Iterator, Sized

from hornwork import api
from hornwork.api import DEFAULT_WAIT
from hornwork.cli.messages import format_list, iter_next_step_lines, iter_stop_lines
from hornwork.cli.options import Json, Library, Run, Wait
from hornwork.cli.output import format_command, indent_text, print_result
from hornwork.cli.usage import iter_usage_lines
from hornwork.model.formatting import (
    STATE_LABELS,
    STATE_URGENCY,
    format_duration,
    format_state_counts,
)
from hornwork.model.identifiers import split_key
from hornwork.model.inspection import Inspection, JobStatus
from hornwork.model.notices import iter_notices
from hornwork.text import format_count, truncate_line

_MAX_ROWS, _MAX_NOTES = 60, 10
_COLOURS = {
    "exhausted": "red",
    "halted": "red",
    "cancelled": "red",
    "open": "cyan",
    "runnable": "yellow",
    "waiting": "yellow",
    "current": "green",
}


def command(
    run: Run, library: Library = None, wait: Wait = DEFAULT_WAIT, as_json: Json = False
) -> None:
    """Show a run's condition, and the state of each job."""
    inspection = api.inspect(run, library=library, wait=wait)
    colours = {STATE_LABELS[state]: colour for state, colour in _COLOURS.items()}
    print_result(inspection, lambda: _iter_lines(run, inspection), colours)


def _iter_lines(run: str, inspection: Inspection) -> Iterator[str]:
    members = format_count(len(inspection.members), "member")
    revision = f", revision {inspection.revision}" if inspection.revision > 1 else ""
    yield f"Run {run} of plan {inspection.plan}{revision}: {inspection.condition}, {members}."
    yield ""
    yield from _iter_table_lines(inspection)
    yield ""
    for notice in iter_notices(inspection):
        yield notice.text
        if notice.detail:
            yield indent_text(notice.detail)
    for handout in () if inspection.drive.running else inspection.open_attempts[:_MAX_NOTES]:
        yield f"Open: {handout.attempt}: {handout.prompt}"
    for stop in inspection.failed_attempts[:_MAX_NOTES]:
        yield from iter_stop_lines(stop)
    for refusal in inspection.refusals[:_MAX_NOTES]:
        yield f"Refused: {refusal.role} {refusal.version[:12]}, by {refusal.judge} ({refusal.id})."
        yield indent_text(truncate_line(refusal.findings, 300) or "(no findings)")
    roles_by_reason: dict[str, list[str]] = {}
    for approval in inspection.approvals:
        roles_by_reason.setdefault(approval.reason, []).append(approval.role)
    for reason, roles in list(roles_by_reason.items())[:_MAX_NOTES]:
        yield f"Awaiting approval: {format_list(roles)}."
        yield indent_text(truncate_line(reason, 300))
    if inspection.approvals:
        yield f"To review them: {format_command('serve', run)}"
    notes: tuple[Sized, ...] = (
        inspection.open_attempts,
        inspection.failed_attempts,
        inspection.refusals,
    )
    if max(*map(len, notes), len(roles_by_reason)) > _MAX_NOTES:
        yield f"For all of them: {format_command('status', run, '--json')}"
    if stale := [f"{judgment.role} ({judgment.id})" for judgment in inspection.stale_acceptances]:
        yield f"Stale acceptances: {format_list(stale)}."
    for judgment in inspection.historical_bases[:_MAX_NOTES]:
        changes = [
            f"{member.role} {member.handed[:12]}, now {(member.current or 'absent')[:12]}"
            for member in judgment.replaced
        ]
        subject = f"The acceptance of {judgment.role} ({judgment.id})"
        yield f"{subject} rests on a replaced member: {format_list(changes)}."
    yield from iter_usage_lines(inspection.usage)
    if inspection.drive.running:
        # Drive reports its own workers' results, so `advance` is not the next step.
        yield f"To follow it: {format_command('serve', run)}"
        return
    if inspection.condition == "running" and inspection.drive.abandoned_attempts:
        yield f"Next: {format_command('drive', run)}, with the same worker options."
        return
    *condition_lines, next_line = iter_next_step_lines(
        run, inspection.condition, [handout.attempt for handout in inspection.open_attempts]
    )
    yield from condition_lines
    if inspection.condition != "publishable":
        yield next_line
    elif any(job.state == "runnable" for job in inspection.jobs):
        yield f"Next: {format_command('advance', run)}"
    else:
        yield f"Next: {format_command('report', run, '--output', os.path.join(run, 'report.html'))}"


def _iter_table_lines(inspection: Inspection) -> Iterator[str]:
    groups: dict[str, list[JobStatus]] = {}
    for job in inspection.jobs:
        template, key = split_key(job.name)
        groups.setdefault(job.name if key is None else f"{template}[...]", []).append(job)
    names = list(groups)
    if len(names) > _MAX_ROWS:
        by_urgency = sorted(
            names, key=lambda name: min(STATE_URGENCY[job.state] for job in groups[name])
        )
        visible = set(by_urgency[:_MAX_ROWS])
        names = [name for name in names if name in visible]
    ages = {handout.job: handout.age for handout in inspection.open_attempts}
    failed = {stop.job for stop in inspection.failed_attempts}
    rows = [("JOB", "KIND", "ATTEMPTS", "STATE")]
    rows += [
        (name, groups[name][0].kind, *_format_cells(name, groups[name], ages, failed))
        for name in names
    ]
    widths = [max(len(row[column]) for row in rows) for column in range(3)]
    for row in rows:
        yield "  ".join([*map(str.ljust, row, widths), row[3]])
    if omitted := [job for name in groups.keys() - set(names) for job in groups[name]]:
        yield f"... and {format_count(len(omitted), 'other job')}: {_format_job_states(omitted)}"


def _format_cells(
    name: str, jobs: list[JobStatus], ages: dict[str, float], failed: set[str]
) -> tuple[str, str]:
    first = jobs[0]
    used = "" if first.attempts is None else f"{sum(job.attempts or 0 for job in jobs):,}"
    if name == first.name:
        attempts = f"{used} of {first.max_attempts}" if first.max_attempts else used
        state = STATE_LABELS[first.state] + (
            f" for {format_duration(ages[name])}" if name in ages else ""
        )
        return attempts, state + (", after a failure" if name in failed else "")
    attempts = f"{used} of {first.max_attempts * len(jobs):,}" if first.max_attempts else used
    oldest = max((ages[job.name] for job in jobs if job.name in ages), default=None)
    age = "" if oldest is None else f" (the oldest for {format_duration(oldest)})"
    return attempts, f"{format_count(len(jobs), 'key')}: {_format_job_states(jobs)}{age}"


def _format_job_states(jobs: list[JobStatus]) -> str:
    return format_state_counts(Counter(job.state for job in jobs))

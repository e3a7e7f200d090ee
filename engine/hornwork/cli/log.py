"""`hornwork log`: list recorded events."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import hornwork
from hornwork.api import DEFAULT_WAIT
from hornwork.cli.messages import format_list
from hornwork.cli.options import Json, Run, TemporaryLibrary, Wait
from hornwork.cli.output import format_command, indent_text, print_result
from hornwork.model.formatting import format_timestamp
from hornwork.text import format_count, truncate_line

if TYPE_CHECKING:
    from hornwork.views.log import EventLog, JudgmentSummary, LogEvent

COLOURS = {"failed": "red", "refused": "red", "cancelled": "red", "accepted": "green"}
_MAX_JUDGMENTS, _MAX_ID_WIDTH = 8, 32


def command(
    run: Run,
    job: Annotated[
        str | None, typer.Argument(metavar="JOB", help="Only this job or template.")
    ] = None,
    last: Annotated[int, typer.Option(metavar="N", min=1, help="List the last N events.")] = 100,
    all_events: Annotated[bool, typer.Option("--all", help="List every event.")] = False,
    library: TemporaryLibrary = None,
    wait: Wait = DEFAULT_WAIT,
    as_json: Json = False,
) -> None:
    """List a run's attempts, judgments and other events, oldest first."""
    log = hornwork.log(run, job, last=None if all_events else last, library=library, wait=wait)
    print_result(log, lambda: _iter_lines(run, log), COLOURS)


def _iter_lines(run: str, log: "EventLog") -> Iterator[str]:
    job_arguments = [log.job] if log.job else []
    if not log.events and not log.unfinished_attempt:
        yield f"Nothing is recorded for {log.job or 'this run'} yet."
        yield f"Next: {format_command('why', run, *job_arguments)}"
        return
    if log.earlier:
        yield f"After {format_count(log.earlier, 'earlier event')}, which --all lists too:"
    width, day = min(_MAX_ID_WIDTH, max((len(event.id) for event in log.events), default=0)), ""
    margin = " " * (width + 12)
    for event in log.events:
        if day != (day := format_timestamp(event.time, "%Y-%m-%d (%Z)")):
            yield day
        clock_time = format_timestamp(event.time, "%H:%M:%S")
        yield f"{clock_time}  {event.id:{width}}  {_format_headline(event)}"
        if event.reason:
            yield indent_text(truncate_line(event.reason), margin + "> ")
        if event.problem and truncate_line(event.problem) != truncate_line(event.reason):
            yield indent_text(event.problem, margin + "problem> ")
        # Refusals first, so that the many acceptances of a fold hide none of them.
        judgments = sorted(event.judgments, key=lambda judgment: judgment.outcome != "refused")
        for judgment in judgments[:_MAX_JUDGMENTS]:
            yield from iter_judgment_lines(judgment, margin)
        if omitted := judgments[_MAX_JUDGMENTS:]:
            yield f"{margin}... and {format_count(len(omitted), 'more judgment')}"
    if attempt := log.unfinished_attempt:
        state = "running" if attempt.is_running else "interrupted"
        start_time = format_timestamp(attempt.started_at, "%H:%M:%S")
        yield f"{start_time}  {attempt.attempt:{width}}  {state}"
    if log.events:
        example_id = _select_example_id(log.events)
        yield f"For any of these in full: {format_command('show', run, example_id)}"


def _format_headline(event: "LogEvent") -> str:
    headline = event.summary
    if event.kind == "completed" and event.outputs:
        name, version = next(iter(event.outputs.items()))
        headline += f": {name} {version[:12]}"
    # A model attempt's changes are on the line of its hand-out.
    if event.changed and event.seconds is None:
        headline += f" (changed: {format_list(event.changed, 4)})"
    return headline


def iter_judgment_lines(judgment: "JudgmentSummary", margin: str) -> Iterator[str]:
    """Yield a judgment and the start of its findings, indented by `margin`."""
    scope = f" for {format_list(judgment.scope, 3)}" if judgment.scope else ""
    subject = f"{judgment.role} {judgment.version[:12]}"
    yield f"{margin}{judgment.outcome} {subject}{scope} ({judgment.id})"
    if judgment.excerpt:
        yield indent_text(judgment.excerpt, margin + "> ")


def _select_example_id(events: "list[LogEvent]") -> str:
    """Return the last refusal or failure, or else the last event."""
    for event in reversed(events):
        refusals = [judgment.id for judgment in event.judgments if judgment.outcome == "refused"]
        if refusals or event.kind == "failed":
            return (refusals or [event.id])[0]
    return events[-1].id

"""The last lines of `drive`: what was used, and where the result is or why the run stopped."""

from collections.abc import Iterator

from hornwork import api
from hornwork.cli.messages import format_list
from hornwork.cli.output import format_command, indent_text
from hornwork.cli.progress import summarize_findings
from hornwork.cli.usage import iter_usage_lines
from hornwork.model.drive_results import DriveResult
from hornwork.model.identifiers import get_template
from hornwork.model.notices import get_error_signature
from hornwork.model.run_status import Stop
from hornwork.text import format_count

# After a stop of these kinds, the same command continues the run.
_RETRYABLE_STOP_KINDS = ("outage", "problem", "failure", "limit", "changed", "budget")
_REFUSAL_STOP_KINDS = ("exhausted", "limit", "breaker")
_MAX_STOP_GROUPS = 10


def iter_summary_lines(
    run: str, result: DriveResult, limit: int | None, wait: float
) -> Iterator[str]:
    """Yield the summary of a drive that ran with `--limit limit`."""
    reused = f", {format_count(len(result.reused), 'output')} reused" if result.reused else ""
    yield f"\n{format_count(len(result.launched), 'worker')} launched{reused}."
    usage = result.usage
    if usage.input_tokens is not None or usage.cost_usd is not None or usage.saved.cost_usd:
        yield from iter_usage_lines(usage)
    if result.left_out:
        yield f"Failed and left out: {format_list(result.left_out)}."
    if result.publishable and not result.stops:
        yield f"The run is publishable. The artifact is in {result.artifact}"
        yield from (f"It is published in {path}" for path in result.published)
    yield from result.notices
    if result.stops:
        yield from _iter_stop_lines(run, result.stops, wait)
    elif limit is not None and result.condition == "running":
        yield f"The run is running. Its members so far are in {result.artifact}"
        yield f"Next: give the same command without --limit {limit}."
    elif not result.publishable:
        yield f"The run is {result.condition}."
        yield f"Next: {format_command('why', run)}"


def _iter_stop_lines(run: str, stops: list[Stop], wait: float) -> Iterator[str]:
    findings: dict[str, str] = {}
    if any(stop.kind in _REFUSAL_STOP_KINDS for stop in stops):
        findings = {item.job: item.findings for item in api.inspect(run, wait=wait).refusals}
    groups: dict[tuple[str, str, str], list[Stop]] = {}
    for stop in stops:
        kind = "uncertain" if stop.uncertain else stop.kind
        signature = get_error_signature(stop.reason, stop.job)
        groups.setdefault((kind, get_template(stop.job), signature), []).append(stop)
    shown_findings = set()
    for (kind, _, _), (stop, *others) in list(groups.items())[:_MAX_STOP_GROUPS]:
        yield f"Stopped at {stop.attempt or stop.job} ({kind}):\n{indent_text(stop.reason)}"
        text = findings.get(stop.job) if kind in _REFUSAL_STOP_KINDS else None
        if text and text not in shown_findings:
            shown_findings.add(text)
            yield indent_text(f"Its last output was refused:\n{summarize_findings(text)}")
        if others:
            names = format_list([other.job for other in others], 5)
            yield f"The same for {len(others) + 1:,} jobs in all, also: {names}."
    if omitted := [
        stop.job for group in list(groups.values())[_MAX_STOP_GROUPS:] for stop in group
    ]:
        yield f"Also stopped: {format_list(omitted)}."
    if lasting := [stop for stop in stops if stop.kind not in _RETRYABLE_STOP_KINDS]:
        yield f"Next: {format_command('why', run, lasting[0].job)}"
    elif all(stop.kind == "budget" for stop in stops):
        yield "Next: give the same command with a higher budget."
    else:
        if any(stop.kind == "outage" and stop.attempt for stop in stops):
            yield "An attempt with no answer stays open, so none is spent."
        yield f"Next: fix the cause and give the same command, or see {format_command('why', run)}"

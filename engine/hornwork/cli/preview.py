"""`hornwork preview`: forecast the next call."""

from collections.abc import Iterator, Sequence

import hornwork
from hornwork import Estimate, Forecast, Preview
from hornwork.api import DEFAULT_WAIT
from hornwork.cli.messages import format_list
from hornwork.cli.options import Json, ReuseFrom, Run, TemporaryLibrary, Wait
from hornwork.cli.output import format_command, print_result
from hornwork.model.formatting import format_cost
from hornwork.text import format_count

_MAX_ROWS = 15
_HEADINGS = {
    "stop": "Will stop the call",
    "run": "Will run",
    "hand out": "Will be handed out",
    "open": "With a worker",
    "wait": "Needs work, once other jobs are done",
    "may": "Depends on a result that is not known yet",
}


def command(
    run: Run,
    reuse_from: ReuseFrom = None,
    library: TemporaryLibrary = None,
    wait: Wait = DEFAULT_WAIT,
    as_json: Json = False,
) -> None:
    """Say what the next call would do and cost, without doing it."""
    preview = hornwork.preview(run, reuse_from=reuse_from or (), library=library, wait=wait)
    print_result(preview, lambda: iter_lines(run, preview, reuse_from or ()))


def iter_lines(run: str, preview: Preview, earlier: Sequence[str]) -> Iterator[str]:
    """Yield the lines that describe `preview`."""
    if not preview.jobs:
        yield f"The next call has nothing to do. The run is {preview.condition}."
        yield f"Next: {format_command('why', run)}"
        return
    for fate, heading in _HEADINGS.items():
        if jobs := [forecast for forecast in preview.jobs if forecast.fate == fate]:
            yield f"{heading}:"
            yield from (
                f"  {forecast.job} ({forecast.kind}){_format_note(forecast)}"
                for forecast in jobs[:_MAX_ROWS]
            )
            if len(jobs) > _MAX_ROWS:
                yield f"  ... and {len(jobs) - _MAX_ROWS:,} more; --json lists them."
    yield ""
    yield f"The next call costs {_format_attempts(preview.will_cost)}."
    if preview.may_cost:
        yield f"What follows may cost {_format_attempts(preview.may_cost)}."
    if preview.worst_case.calls:
        yield f"Likely: {_format_estimate(preview.likely)}."
        yield f"Worst case, if every retry is used: {_format_estimate(preview.worst_case)}."
    if preview.may_grow:
        yield f"Not estimated: a new roster may add keys to {format_list(preview.may_grow)}."
    if all(forecast.fate == "stop" for forecast in preview.jobs):
        yield f"Next: {format_command('why', run)}"
    else:
        options = [argument for path in earlier for argument in ("--reuse-from", path)]
        yield f"Next: {format_command('reuse' if options else 'advance', run, *options)}"


def _format_estimate(estimate: Estimate) -> str:
    parts = [format_count(estimate.calls, "call")]
    if estimate.input_tokens is not None and estimate.output_tokens is not None:
        parts.append(
            f"{estimate.input_tokens:,} input and {estimate.output_tokens:,} output tokens"
        )
    cost = estimate.cost_usd
    return ", ".join([*parts, "cost unknown" if cost is None else format_cost(cost)])


def _format_attempts(jobs: list[str]) -> str:
    return (
        f"{format_count(len(jobs), 'model attempt')}: {format_list(jobs)}"
        if jobs
        else "no model attempt"
    )


def _format_note(forecast: Forecast) -> str:
    if forecast.reuse:
        match = forecast.reuse
        return (
            f": reusable from {match.origin}" if match.origin else f": not reusable: {match.reason}"
        )
    return (f", after {forecast.after}" if forecast.after else "") + (
        f": {forecast.reason}" if forecast.reason else ""
    )

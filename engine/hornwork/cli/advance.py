"""`hornwork advance`: close results, run code jobs and open hand-outs."""

from typing import Annotated

import typer

from hornwork import api
from hornwork.api import DEFAULT_WAIT
from hornwork.cli.advance_output import print_status
from hornwork.cli.options import Hold, Json, Library, MaxOpen, Run, Wait


def command(
    context: typer.Context,
    run: Run,
    completed: Annotated[
        list[str] | None, typer.Option(metavar="ATTEMPT", help="Its worker has finished.")
    ] = None,
    failed: Annotated[
        list[str] | None, typer.Option(metavar="ATTEMPT[=REASON]", help="Its worker has given up.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="The model behind these results.")] = None,
    effort: Annotated[str | None, typer.Option(help="The model's effort setting.")] = None,
    results: Annotated[
        str | None, typer.Option(metavar="FILE|-", help="A JSON list of results.")
    ] = None,
    max_open: MaxOpen = None,
    hold: Hold = None,
    library: Library = None,
    wait: Wait = DEFAULT_WAIT,
    as_json: Json = False,
) -> int:
    """Close results, run code jobs, and hand out the model jobs that are ready."""
    attempt_results = []
    if completed or failed or results:
        from hornwork.cli.results import parse_results

        attempt_results = parse_results(
            context.obj, completed or [], failed or [], results, model, effort
        )
    status = api.advance(
        run, attempt_results, max_open=max_open, hold=hold or (), library=library, wait=wait
    )
    return print_status(run, status)

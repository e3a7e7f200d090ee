"""`hornwork reuse`: advances as far as earlier completions take the run."""

from collections.abc import Iterator
from typing import Annotated

import typer

from hornwork import api
from hornwork.api import DEFAULT_WAIT
from hornwork.cli.advance_output import get_exit_code, iter_status_lines
from hornwork.cli.options import Hold, Json, Library, MaxOpen, Run, Wait
from hornwork.cli.output import print_result


def command(
    run: Run,
    reuse_from: Annotated[
        list[str] | None,
        typer.Option(
            "--reuse-from", "--from", metavar="OLD_RUN", help="An earlier run. Repeatable."
        ),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="M", help="Take only this model's outputs.")
    ] = None,
    max_open: MaxOpen = None,
    hold: Hold = None,
    library: Library = None,
    wait: Wait = DEFAULT_WAIT,
    as_json: Json = False,
) -> int:
    """Advance, filling hand-outs from this run's history and from earlier runs."""
    status = api.advance(
        run,
        max_open=max_open,
        hold=hold or (),
        reuse_from=reuse_from or (),
        reuse_model=model,
        library=library,
        wait=wait,
    )

    def iter_lines() -> Iterator[str]:
        yield from (f"Reused {attempt} from {origin}." for attempt, origin in status.reused.items())
        yield from (f"Not reused: {job}, {reason}" for job, reason in status.misses.items())
        yield from iter_status_lines(run, status)

    print_result(status, iter_lines)
    return get_exit_code(status.condition, status.stops)

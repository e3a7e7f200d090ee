"""`hornwork cancel`."""

from typing import Annotated

import typer

import hornwork
from hornwork.api import DEFAULT_WAIT
from hornwork.cli.options import Json, Library, Run, Wait
from hornwork.cli.output import format_command, print_result
from hornwork.text import format_names


def command(
    run: Run,
    jobs: Annotated[
        list[str], typer.Argument(metavar="JOB...", help="Jobs. A template stands for its keys.")
    ],
    reason: Annotated[str, typer.Option(help="Why; it is kept in the record.")] = "",
    library: Library = None,
    wait: Wait = DEFAULT_WAIT,
    as_json: Json = False,
) -> None:
    """Cancel instances of templates, so that their keys count as failed."""
    names = hornwork.cancel(run, jobs, reason=reason, library=library, wait=wait)
    message = f"Cancelled {format_names(names)}."
    result = {"job": names[0], "jobs": names, "reason": reason}
    print_result(result, lambda: [message, f"Next: {format_command('advance', run)}"])

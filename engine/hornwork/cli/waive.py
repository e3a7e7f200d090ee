"""`hornwork waive`."""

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
    reason: Annotated[str, typer.Option(help="Why; it is kept in the record.")],
    library: Library = None,
    wait: Wait = DEFAULT_WAIT,
    as_json: Json = False,
) -> None:
    """Let a job's last completion stand for its inputs as they are now."""
    names = hornwork.waive(run, jobs, reason=reason, library=library, wait=wait)
    message = f"Waived {format_names(names)}: only a later change starts another attempt."
    result = {"job": names[0], "jobs": names, "reason": reason}
    print_result(result, lambda: [message, f"Next: {format_command('advance', run)}"])

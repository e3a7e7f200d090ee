"""`hornwork rerun`."""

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
        list[str] | None,
        typer.Argument(metavar="JOB...", help="Jobs. A template stands for its keys."),
    ] = None,
    failed: Annotated[
        bool, typer.Option("--failed", help="Only the failed keys; with no JOB, all of them.")
    ] = False,
    library: Library = None,
    wait: Wait = DEFAULT_WAIT,
    as_json: Json = False,
) -> None:
    """Make jobs ready again, with a new count of retries and no reuse."""
    names = hornwork.rerun(run, jobs or (), failed=failed, library=library, wait=wait)
    lines = [f"Ready again: {format_names(names)}.", f"Next: {format_command('advance', run)}"]
    print_result({"jobs": names}, lambda: lines if names else ["Nothing has failed."])

"""`hornwork start`: create a run."""

import os
from typing import Annotated

import typer

from hornwork import api
from hornwork.cli.options import Json, Library, Parameters, Run, parse_parameters
from hornwork.cli.output import format_command, print_result


def command(
    run: Run,
    plan: Annotated[str, typer.Option(help="A plan file, or the name of a shipped plan.")],
    library: Library = None,
    param: Parameters = None,
    as_json: Json = False,
) -> None:
    """Check a plan, and fix it in a new run."""
    api.start_run(run, plan, parse_parameters(param), library=library)
    lines = [f"Started a run in {run}.", f"Next: {format_command('advance', run)}"]
    print_result({"run": os.path.abspath(run)}, lambda: lines)

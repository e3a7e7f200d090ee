"""`hornwork report`: write the HTML page."""

import os
from typing import Annotated

import typer

import hornwork
from hornwork.api import DEFAULT_WAIT
from hornwork.cli.options import Json, Library, Run, Wait
from hornwork.cli.output import print_result


def command(
    run: Run,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="Where to write the page.")
    ] = "report.html",
    whole: Annotated[
        bool, typer.Option("--all", help="Leave out no job, finding, diff or proof of a large run.")
    ] = False,
    library: Library = None,
    wait: Wait = DEFAULT_WAIT,
    as_json: Json = False,
) -> None:
    """Write one HTML page about a run. It needs no network."""
    hornwork.report(run, output, whole=whole, library=library, wait=wait)
    path = os.path.abspath(output)
    print_result({"output": path}, lambda: [f"Wrote {path}. Open it in a browser."])

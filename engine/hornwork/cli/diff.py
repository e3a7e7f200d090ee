"""`hornwork diff`: compare two versions."""

import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import hornwork
from hornwork.api import DEFAULT_WAIT
from hornwork.cli.options import Json, Library, Run, Wait
from hornwork.cli.output import print_result
from hornwork.text import escape_control_characters

if TYPE_CHECKING:
    from hornwork.views.show import DiffResult

_COLOURS = {"-": "red", "+": "green", "@": "cyan"}


def command(
    run: Run,
    old: Annotated[
        str,
        typer.Argument(
            metavar="OLD",
            help="Any name that `show` takes. Alone, an attempt, a job or a role "
            "is compared with the completion before.",
        ),
    ],
    new: Annotated[str | None, typer.Argument(metavar="NEW", help="The other version.")] = None,
    context: Annotated[
        int, typer.Option(metavar="N", min=0, help="Unchanged lines around each change.")
    ] = 3,
    library: Library = None,
    wait: Wait = DEFAULT_WAIT,
    as_json: Json = False,
) -> None:
    """Compare two versions, line by line."""
    result = hornwork.diff(run, old, new, context=context, library=library, wait=wait)
    if result.lines and not as_json and sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        styled = (
            typer.style(escape_control_characters(line), _COLOURS.get(line[0]))
            for line in result.lines
        )
        print("\n".join(styled), flush=True)
    else:
        print_result(result, lambda: _iter_lines(result))


def _iter_lines(result: "DiffResult") -> Iterator[str]:
    names = f"{result.old} and {result.new}"
    if result.lines:
        yield from result.lines
    elif result.old_version == result.new_version:
        yield f"{names} are the same version, {result.new_version[:12]}."
    elif result.lines is None:
        yield f"{names} differ, and are not both text."
    else:
        yield f"{names} have the same text, in different bytes."

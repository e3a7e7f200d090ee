"""`hornwork rules`: list the rules."""

from typing import Annotated

import typer

import hornwork
from hornwork.cli.options import Json
from hornwork.cli.output import print_result


def command(
    only: Annotated[
        str | None,
        typer.Argument(metavar="[NAME]", help="Show one file (r4), predicate or rule in full."),
    ] = None,
    as_markdown: Annotated[bool, typer.Option("--markdown", help="Print the reference.")] = False,
    as_json: Json = False,
) -> None:
    """List the rules by requirement."""
    reference = hornwork.list_rules(only)
    lines = reference.iter_text_lines(with_bodies=only is not None)
    print_result(
        reference.to_dict(), reference.iter_markdown_lines if as_markdown else lambda: lines
    )

"""`hornwork schema`: print a JSON Schema."""

import json
from typing import Annotated

import typer

import hornwork
from hornwork.cli import options, output


def command(
    kind: Annotated[str, typer.Argument(metavar="[KIND]", help="plan, type or contract.")] = "plan",
    as_json: options.Json = False,
) -> None:
    """Print the JSON Schema of a plan, type or contract file, for an editor."""
    schema = hornwork.get_schema(kind)
    output.print_result(schema, lambda: [json.dumps(schema, indent=2)])

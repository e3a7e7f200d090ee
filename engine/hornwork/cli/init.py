"""`hornwork init`: copy a plan to start from."""

import os
import shlex
import sys
from collections.abc import Iterator
from typing import Annotated

import typer

import hornwork
from hornwork.cli import options, output
from hornwork.text import format_count


def command(
    directory: Annotated[str, typer.Argument(metavar="DIR", help="Where to write the plan.")],
    source: Annotated[
        str, typer.Option("--from", metavar="PLAN", help="Copy this plan, shipped or your own.")
    ] = "starter",
    as_json: options.Json = False,
) -> None:
    """Write a working plan to start from."""
    copy = hornwork.init_plan(directory, source)
    plan = os.path.join(directory, os.path.basename(copy.plan))
    # A path that starts with a dash would be parsed as an option.
    prefix = "./" * directory.startswith("-")
    arguments = ["drive", prefix + os.path.join(directory, "run"), "--plan", prefix + plan]
    for name in copy.parameters_needed:
        arguments += ["--param", f"{name}={'PATH' if name == 'source' else 'VALUE'}"]
    standin = shlex.join([sys.executable, "-m", "hornwork.plans.standin"])
    arguments += ["--worker", f"{standin if copy.is_shipped else 'COMMAND'} {{prompt}}"]

    def iter_lines() -> Iterator[str]:
        file_count = format_count(len(copy.files), "file")
        yield f"Wrote {file_count} to {directory}. Start reading at {plan}."
        if copy.is_shipped:
            yield "The worker below is a stand-in that calls no model. Put your own in its place."
        yield f"Next: {output.format_command(*arguments)}"

    output.print_result(
        {"plan": copy.plan, "files": copy.files, "next": ["hornwork", *arguments]}, iter_lines
    )

"""`hornwork amend`."""

from collections.abc import Iterator
from typing import Annotated

import typer

import hornwork
from hornwork import api
from hornwork.cli import preview
from hornwork.cli.messages import format_list
from hornwork.cli.options import Json, Library, Parameters, Run, Wait, parse_parameters
from hornwork.cli.output import format_command, print_result

_MAX_ROWS = 40


def command(
    run: Run,
    plan: Annotated[
        str | None, typer.Option(help="The new plan; by default the run's own file.")
    ] = None,
    param: Parameters = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the changes and their cost, and record nothing.")
    ] = False,
    library: Library = None,
    wait: Wait = api.DEFAULT_WAIT,
    as_json: Json = False,
) -> None:
    """Record an edited plan, type or parameter as the run's next revision."""
    parameters = parse_parameters(param)
    amendment = api.amend(run, plan, parameters, dry_run=dry_run, library=library, wait=wait)
    options = [*(["--plan", plan] if plan else []), *(["--library", library] if library else [])]
    options += [word for assignment in param or () for word in ("--param", assignment)]
    print_result(amendment, lambda: _iter_lines(run, amendment, options))


def _iter_lines(run: str, amendment: hornwork.Amendment, options: list[str]) -> Iterator[str]:
    if amendment.changes is None:
        yield f"Nothing differs from revision {amendment.revision}, so nothing was recorded."
        return
    verb = "Recorded" if amendment.recorded else "An amendment would record"
    yield f"{verb} revision {amendment.revision}:"
    lines = list(amendment.changes.iter_lines()) or ["no job, role or parameter changed"]
    yield from (f"  {line}" for line in lines[:_MAX_ROWS])
    if len(lines) > _MAX_ROWS:
        yield f"  ... and {len(lines) - _MAX_ROWS:,} more; --json lists them."
    if attempts := amendment.blocking_attempts:
        yield f"It is blocked until these attempts are closed: {format_list(attempts)}."
    if amendment.preview is not None:
        yield ""
        yield from (
            line
            for line in preview.iter_lines(run, amendment.preview, ())
            if not line.startswith("Next:")
        )
    arguments = ("advance", run) if amendment.recorded else ("amend", run, *options)
    yield f"Next: {format_command(*arguments)}"

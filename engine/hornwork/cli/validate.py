"""`hornwork validate`: check a plan."""

from collections.abc import Iterator
from typing import Annotated

import typer

import hornwork
from hornwork.cli import options, output
from hornwork.text import format_count


def command(
    plan: Annotated[
        str, typer.Argument(metavar="PLAN", help="A plan file, its directory, or a shipped plan.")
    ],
    expand: Annotated[
        bool, typer.Option("--expand", help="Print the plan in the full form.")
    ] = False,
    library: options.Library = None,
    parameters: options.Parameters = None,
    as_json: options.Json = False,
) -> None:
    """Check a plan without starting a run."""
    values = options.parse_parameters(parameters)
    report = hornwork.validate_plan(plan, values, library=library, expand=expand)

    def iter_lines() -> Iterator[str]:
        if expand:
            yield from (f"# Warning: {warning}" for warning in report.warnings)
            yield report.format_expanded().rstrip()
            return
        size = f"{format_count(len(report.jobs), 'job')}, {format_count(len(report.roles), 'role')}"
        yield f"{report.plan} is valid: {size}."
        yield from (f"Warning: {warning}" for warning in report.warnings)
        arguments = ["run", "--plan", plan, *(("--library", library) if library else ())]
        for name, value in (values | dict.fromkeys(report.parameters_needed, "VALUE")).items():
            arguments += ["--param", f"{name}={value}"]
        yield f"Next: {output.format_command('start', *arguments)}"

    document = {name: value for name, value in vars(report).items() if value is not None}
    output.print_result(document, iter_lines)

"""`hornwork judge`."""

from pathlib import Path
from typing import Annotated

import typer

import hornwork
from hornwork.api import DEFAULT_WAIT
from hornwork.cli.options import Json, Library, Run, Wait
from hornwork.cli.output import format_command, print_result
from hornwork.errors import InputError
from hornwork.model.enums import Outcome
from hornwork.model.inspection import JudgmentReport
from hornwork.text import format_count, format_names


def command(
    run: Run,
    roles: Annotated[
        list[str],
        typer.Argument(
            metavar="ROLE...", help="Roles, or jobs with no role. A template stands for its keys."
        ),
    ],
    accept: Annotated[bool, typer.Option("--accept", help="Accept, or approve, it.")] = False,
    refuse: Annotated[bool, typer.Option("--refuse", help="Refuse it. This is a veto.")] = False,
    findings: Annotated[str, typer.Option(help="Why; the writer is given this.")] = "",
    scope: Annotated[
        list[str] | None, typer.Option(metavar="RELATION", help="A relation that this covers.")
    ] = None,
    override: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A refusal that this acceptance ends.")
    ] = None,
    version: Annotated[
        str | None, typer.Option(help="The output to judge, by a prefix of its digest.")
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who judges. Default: the login name.")
    ] = None,
    file: Annotated[
        Path | None, typer.Option(metavar="PATH", help="With --accept: your own version.")
    ] = None,
    library: Library = None,
    wait: Wait = DEFAULT_WAIT,
    as_json: Json = False,
) -> None:
    """Accept or refuse each role's latest output, as the operator."""
    if accept == refuse:
        raise InputError("Pass exactly one of --accept and --refuse.")
    result = hornwork.judge(
        run,
        roles[0] if len(roles) == 1 else roles,
        outcome=Outcome.ACCEPTED if accept else Outcome.REFUSED,
        findings=findings,
        scope=scope or (),
        overrides=override or (),
        version=version,
        by=by,
        file=file,
        library=library,
        wait=wait,
    )
    reports = result if isinstance(result, list) else [result]
    print_result(
        {"judgments": result} if isinstance(result, list) else result,
        lambda: [_format_reports(reports), f"Next: {format_command('advance', run)}"],
    )


def _format_reports(reports: list[JudgmentReport]) -> str:
    report, verb = reports[0], reports[0].outcome.capitalize()
    if len(reports) > 1:
        names = format_names([judgment.role for judgment in reports])
        return f"{verb} {format_count(len(reports), 'output')}: {names}."
    scope = f" for {', '.join(report.scope)}" if report.scope else ""
    note = " The next call runs the role's check on it." if report.supplied else ""
    return f"{verb} {report.role} {report.version[:12]}{scope} ({report.id}).{note}"

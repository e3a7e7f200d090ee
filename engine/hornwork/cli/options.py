"""Arguments and options that several commands share."""

from typing import Annotated

import typer

from hornwork.cli.output import set_suggested_library
from hornwork.errors import InputError

Run = Annotated[str, typer.Argument(metavar="RUN", help="The run's directory.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Wait = Annotated[
    float, typer.Option(metavar="SECONDS", min=0, help="How long to wait for the run's lock.")
]
_LIBRARY = "The directory of the plan's files, if it is somewhere else."
Library = Annotated[str | None, typer.Option(metavar="DIR", help=_LIBRARY)]
TemporaryLibrary = Annotated[
    str | None, typer.Option(metavar="DIR", help=_LIBRARY, callback=set_suggested_library)
]
Parameters = Annotated[
    list[str] | None, typer.Option("--param", metavar="NAME=VALUE", help="A run parameter.")
]
MaxOpen = Annotated[
    int | None, typer.Option(metavar="N", min=0, help="Keep at most this many attempts open.")
]
Hold = Annotated[list[str] | None, typer.Option(metavar="JOB", help="Do not hand this job out.")]
ReuseFrom = Annotated[
    list[str] | None,
    typer.Option(metavar="OLD_RUN", help="Take unchanged work from this run. Repeatable."),
]


def parse_parameters(assignments: list[str] | None, option: str = "--param") -> dict[str, str]:
    """Return the `NAME=VALUE` arguments of `option`. Raises `InputError` on a conflict."""
    values: dict[str, str] = {}
    for assignment in assignments or ():
        name, equals, value = assignment.partition("=")
        if not name or not equals:
            raise InputError(f"{option} {assignment} must have the form NAME=VALUE.")
        if values.setdefault(name, value) != value:
            raise InputError(f"{option} {name} is given twice, with different values. Keep one.")
    return values

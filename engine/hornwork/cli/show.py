"""`hornwork show`: print a version, a judgment or an attempt."""

import sys
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated

import typer

import hornwork
from hornwork.api import DEFAULT_WAIT
from hornwork.cli.log import iter_judgment_lines
from hornwork.cli.options import Json, Run, TemporaryLibrary, Wait
from hornwork.cli.output import format_command, indent_text, print_result
from hornwork.errors import InputError
from hornwork.model.formatting import format_timestamp
from hornwork.text import format_count

if TYPE_CHECKING:
    from hornwork.views.show import AttemptDetails, Details, JudgmentDetails

_STATUS_SENTENCES = {
    "holds": "It holds.",
    "stale": "It is stale: its basis has changed.",
    "in force": "It is in force.",
    "superseded": "An acceptance has superseded it.",
    "past": "It is no longer in force.",
}


def command(
    run: Run,
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME",
            help="An attempt, a judgment, a job, a role, the start of a version's digest, "
            "or ATTEMPT:NAME for one of an attempt's outputs or inputs.",
        ),
    ],
    raw: Annotated[
        bool, typer.Option("--raw", help="Write the exact bytes, to a file or a pipe.")
    ] = False,
    library: TemporaryLibrary = None,
    wait: Wait = DEFAULT_WAIT,
    as_json: Json = False,
) -> None:
    """Show a version, a judgment, or an attempt with its traceback and output."""
    if not raw:
        details = hornwork.show(run, name, library=library, wait=wait)
        print_result(details, lambda: _iter_lines(run, name, details))
    elif as_json:
        raise InputError("Pass only one of --raw and --json.")
    elif sys.stdout.isatty():
        raise InputError("A terminal could act on raw bytes. Send them to a file or a pipe.")
    else:
        sys.stdout.buffer.write(hornwork.content(run, name, library=library, wait=wait))
        sys.stdout.buffer.flush()


def _iter_lines(run: str, name: str, details: "Details") -> Iterator[str]:
    if details.kind == "judgment":
        yield from _iter_judgment_lines(run, details)
    elif details.kind == "attempt":
        yield from _iter_attempt_lines(run, details)
    elif details.text is None:
        size = format_count(details.size, "byte")
        yield f"Version {details.version[:12]} is not text. It has {size}."
        yield f"To save it: {format_command('show', run, name, '--raw')} > FILE"
    else:
        yield details.text.replace("\r\n", "\n").removesuffix("\n")


def _iter_judgment_lines(run: str, judgment: "JudgmentDetails") -> Iterator[str]:
    subject = f"{judgment.role} {judgment.version[:12]}"
    timestamp = format_timestamp(judgment.time)
    yield f"{judgment.id}: {judgment.judge} {judgment.outcome} {subject}, {timestamp}."
    yield _STATUS_SENTENCES[judgment.standing]
    if judgment.operator:
        yield f"It was made by {judgment.operator}."
    if judgment.overrides:
        yield f"It overrides {', '.join(judgment.overrides)}."
    yield from _iter_version_section("Scope, with the version at the other end", judgment.scope)
    yield from _iter_version_section("Inputs of the judge", judgment.basis)
    yield from _iter_text_section("Findings", judgment.findings.strip() and judgment.findings)
    yield ""
    yield f"For what it judged: {format_command('show', run, judgment.version[:12])}"


def _iter_attempt_lines(run: str, attempt: "AttemptDetails") -> Iterator[str]:
    event = attempt.event
    is_open = event.kind == "opened"
    yield f"{event.id}: {event.summary}, {format_timestamp(event.time)}.{' It is open.' * is_open}"
    yield from _iter_text_section("Reason", event.reason)
    yield from _iter_text_section("Traceback", attempt.traceback)
    yield from _iter_text_section("The handler printed", attempt.output)
    yield from _iter_text_section("The worker's problem", attempt.problem)
    remarks = dict.fromkeys(event.changed, "  changed")
    remarks |= {name: f"{remarks.get(name, '')}  (not stored)" for name in attempt.not_kept}
    yield from _iter_version_section("Inputs", attempt.inputs, remarks)
    yield from _iter_version_section("Outputs", event.outputs)
    others = [judgment for judgment in attempt.judged if judgment not in event.judgments]
    for title, judgments in (("It judged", event.judgments), ("Judgments of its output", others)):
        if judgments:
            yield f"\n{title}:"
        for judgment in judgments:
            yield from iter_judgment_lines(judgment, "    ")
    if event.outputs:
        first = f"{event.id}:{next(iter(event.outputs))}"
        yield f"\nFor its output: {format_command('show', run, first)}"


def _iter_text_section(title: str, text: str | None) -> Iterator[str]:
    if text:
        yield f"\n{title}:"
        yield indent_text(text)


def _iter_version_section(
    title: str, versions: Mapping[str, str], remarks: Mapping[str, str] = {}
) -> Iterator[str]:
    if versions:
        yield f"\n{title}:"
        width = max(map(len, versions))
        for name, version in versions.items():
            yield f"    {name:{width}}  {version[:12]:12}{remarks.get(name, '')}".rstrip()

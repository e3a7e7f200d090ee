"""`hornwork check-output`: try an open attempt's outputs on their checks."""

import os
from collections.abc import Iterator
from typing import Annotated

import typer

from hornwork import api
from hornwork.cli import options, output
from hornwork.errors import InputError


def command(
    prompt: Annotated[str, typer.Argument(metavar="PROMPT", help="The hand-out's prompt file.")],
    wait: options.Wait = 30,
    as_json: options.Json = False,
) -> None:
    """Try a hand-out's outputs on their checks, recording nothing. Exits 3 if one objects."""
    handout = os.path.realpath(prompt if os.path.isdir(prompt) else os.path.dirname(prompt))
    handouts, attempt = os.path.split(handout)
    if os.path.basename(handouts) != "handouts" or not os.path.exists(prompt):
        expected_path = "RUN/handouts/ATTEMPT/prompt.md"
        raise InputError(
            f"{prompt} is not the prompt of an open attempt, which is at {expected_path}."
        )
    trials = api.try_output(os.path.dirname(handouts), attempt, wait=wait)
    passed = all(trial.outcome == "accepted" for trial in trials)

    def iter_lines() -> Iterator[str]:
        for trial in trials:
            verb = {"accepted": "accept", "refused": "refuse"}.get(trial.outcome)
            yield f"{trial.job} would {verb} it." if verb else f"{trial.job} would fail."
            if trial.findings:
                yield output.indent_text(trial.findings)
        if not trials:
            yield f"The outputs of {attempt} are in place, and no check can be tried on them now."
        yield "Nothing was recorded."
        if not passed:
            yield f"Fix the outputs, then: {output.format_command('check-output', prompt)}"

    output.print_result({"attempt": attempt, "passed": passed, "checks": trials}, iter_lines)
    raise typer.Exit(0 if passed else 3)

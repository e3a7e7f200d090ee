"""The `why` command."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated

import typer

import hornwork
from hornwork import Explanation
from hornwork.api import DEFAULT_WAIT
from hornwork.cli.options import Json, Run, TemporaryLibrary, Wait
from hornwork.cli.output import format_command, indent_text, print_result
from hornwork.cli.proofs import Depth, FullProof, iter_proof_lines, resolve_depth

_MAX_DIFF_LINES = 24


def command(
    run: Run,
    name: Annotated[
        str | None, typer.Argument(metavar="[JOB|ATTEMPT]", help="Leave out to ask about the run.")
    ] = None,
    depth: Depth = None,
    full_proof: FullProof = False,
    library: TemporaryLibrary = None,
    wait: Wait = DEFAULT_WAIT,
    as_json: Json = False,
) -> None:
    """Explain why a job is in its state, why an attempt ran, or why the run is not published."""
    depth = resolve_depth(depth, full_proof)
    explanation = hornwork.explain(run, name, depth=depth, library=library, wait=wait)
    print_result(
        explanation, lambda: iter_explanation_lines(run, name, explanation, is_short=depth is None)
    )


def iter_explanation_lines(
    run: str, name: str | None, explanation: Explanation, *, is_short: bool = True
) -> Iterator[str]:
    """Yield the cause, then what to do about it, then the proof."""
    yield explanation.summary
    if explanation.attempt:
        outcome = "is still open" if explanation.state == "open" else explanation.state
        yield f"It {outcome}: {format_command('show', run, explanation.attempt)}"
    if explanation.remedies:
        yield ""
    for remedy in explanation.remedies:
        yield remedy.text
        commands = filter(None, (remedy.command, remedy.then))
        yield "    " + " && ".join(format_command(*argv[1:]) for argv in commands)
    yield from _iter_diff_lines(explanation, is_short)
    yield ""
    yield "Proof (+ true, - false, > related cause):"
    yield from iter_proof_lines(explanation.proof)
    if explanation.omitted:
        yield f"  ... and {explanation.omitted:,} more"
    if is_short:
        yield f"The whole proof: {format_command('why', run, *filter(None, [name]), '--all')}"
    else:
        yield f"Next: {format_command('status', run)}"


def _iter_diff_lines(explanation: Explanation, is_short: bool) -> Iterator[str]:
    diffs = {
        difference.input: difference.diff[2:]
        for difference in explanation.differences
        if difference.diff
    }
    for name, lines in diffs.items():
        max_lines = _MAX_DIFF_LINES // len(diffs) - 2 if is_short else len(lines)
        suffix = (
            f", the first {max_lines} of {len(lines):,} lines" if len(lines) > max_lines else ""
        )
        yield f"\nThe change in {name}{suffix}:"
        yield indent_text("\n".join(islice(lines, max_lines)))

"""`hornwork query`: evaluate a Datalog query."""

from collections.abc import Iterator
from typing import Annotated

import typer

import hornwork
from hornwork import Answers
from hornwork.api import DEFAULT_WAIT
from hornwork.cli.options import Json, Library, Run, Wait
from hornwork.cli.output import print_result
from hornwork.cli.proofs import Depth, FullProof, iter_proof_lines, resolve_depth
from hornwork.text import format_count


def command(
    run: Run,
    text: Annotated[str, typer.Argument(metavar="QUERY", help="Such as 'holds(J)'.")],
    why: Annotated[bool, typer.Option("--why", help="Prove each answer.")] = False,
    depth: Depth = None,
    full_proof: FullProof = False,
    library: Library = None,
    wait: Wait = DEFAULT_WAIT,
    as_json: Json = False,
) -> None:
    """Ask any predicate of the rules about a run."""
    depth = resolve_depth(depth, full_proof)
    result = hornwork.query(
        run, text, why=why or bool(depth), depth=depth, library=library, wait=wait
    )
    print_result(result, lambda: _iter_lines(result))


def _iter_lines(result: Answers) -> Iterator[str]:
    for answer in result.answers:
        yield answer.text
        for proof in answer.proofs:
            yield from iter_proof_lines(proof, "  ")
    yield f"{format_count(len(result.answers), 'answer')}."
    if result.failure:
        yield from iter_proof_lines(result.failure, "  ")

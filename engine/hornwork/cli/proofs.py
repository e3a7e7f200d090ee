"""Prints proofs, for `why` and `query`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from hornwork import Step
from hornwork.model.limits import MAX_PROOF_DEPTH

Depth = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="Show every step, down to this depth.")
]
FullProof = Annotated[bool, typer.Option("--all", help="Show the whole proof.")]


def resolve_depth(depth: int | None, is_full_proof: bool) -> int | None:
    """Return the depth that `--depth` and `--all` ask for, or None for the short proof."""
    return MAX_PROOF_DEPTH if is_full_proof else depth


def iter_proof_lines(step: Step, margin: str = "") -> Iterator[str]:
    """Yield a proof tree. `+` marks a true step, `-` a false one, and `>` a followed cause."""
    marker = ">" if step.follows else "+" if step.holds else "-"
    gap = f"({step.skipped:,} steps on) " if step.skipped else ""
    text = step.text if step.steps or not step.text.endswith(":") else step.text[:-1] + "."
    notes = [step.label, step.source, step.defeats and f"so not {step.defeats}"]
    location = " ".join(filter(None, notes))
    yield f"{margin}{marker} {gap}{text}" + (f"  [{location}]" if location else "")
    for child in step.steps:
        yield from iter_proof_lines(child, margin + "  ")

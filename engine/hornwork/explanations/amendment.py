"""Reports an amendment, and forecasts the work that one would cause."""

from dataclasses import dataclass, field

from hornwork.executor.amend import Proposal, apply_amendment, list_blocking_attempts
from hornwork.explanations.preview import Preview, build_preview
from hornwork.model.amendment import PlanChanges
from hornwork.session import Session


@dataclass(frozen=True)
class Amendment:
    """The result of `amend`. `changes` is None if the plan equals the current revision."""

    # The revision that is, or after a dry run would be, in force.
    revision: int
    recorded: bool
    changes: PlanChanges | None
    # For a dry run: the open attempts that would block the amendment, and the work after it.
    blocking_attempts: list[str] = field(default_factory=list)
    preview: Preview | None = None


def preview_amendment(reader: Session, proposal: Proposal) -> Amendment:
    """Apply `proposal` to the private copy of a read-only session, and preview the result."""
    revision = reader.declaration.revision
    if proposal.changes is None:
        return Amendment(revision, False, None)
    if blocking_attempts := list_blocking_attempts(reader, proposal):
        return Amendment(revision + 1, False, proposal.changes, blocking_attempts)
    with apply_amendment(reader, proposal) as amended:
        return Amendment(revision + 1, False, proposal.changes, preview=build_preview(amended))

"""Detects that the plan or parameters given to `drive` differ from the run's declaration."""

import os
import shlex
from collections.abc import Mapping
from contextlib import closing

from hornwork.errors import InputError
from hornwork.loader.shipped import resolve_plan_path
from hornwork.session import open_session
from hornwork.store.database import open_snapshot
from hornwork.store.run_store import RunStore
from hornwork.text import decode_utf8

_MAX_LINES = 40


def reconcile_plan(
    run_dir: str,
    plan_path: str | os.PathLike[str] | None,
    parameters: Mapping[str, str],
    *,
    amend: bool,
    library: str | os.PathLike[str] | None,
    wait: float,
) -> None:
    """Amend the run to `plan_path` and `parameters`, or without `amend` refuse if they differ.

    The run's own plan file is compared only if it is named, or if `amend` is set.
    """
    if not amend and _is_unchanged(run_dir, plan_path, parameters, library):
        return
    from hornwork.executor import amend as amending

    with open_session(run_dir, library=library, wait=wait, read_only=not amend) as session:
        proposal = amending.propose_amendment(session, plan_path, parameters, library)
        if amend:
            amending.record_amendment(session, proposal)
            return
    if proposal.changes is None or not (lines := list(proposal.changes.iter_lines())):
        return
    arguments = [run_dir, *(["--plan", os.fspath(plan_path)] if plan_path else [])]
    arguments += [word for item in parameters.items() for word in ("--param", "=".join(item))]
    message_lines = [
        f"The plan differs from revision {session.declaration.revision} of the run {run_dir}:",
        *_truncate([f"  {line}" for line in lines]),
        *_truncate(proposal.changes.diff.splitlines()),
        "Nothing was changed.",
        f"To see the cost: hornwork amend {shlex.join(arguments)} --dry-run",
        f"To apply it (add your worker options): hornwork drive {shlex.join(arguments)} --amend",
    ]
    raise InputError("\n".join(message_lines))


def _is_unchanged(
    run_dir: str,
    plan_path: str | os.PathLike[str] | None,
    parameters: Mapping[str, str],
    library: str | os.PathLike[str] | None,
) -> bool:
    """Compare texts, so that the usual call need not load the plan."""
    if plan_path is None and not parameters:
        return True
    with closing(open_snapshot(os.path.abspath(run_dir))) as snapshot:
        store = RunStore(os.path.abspath(run_dir), snapshot)
        declaration = store.declaration
        if not parameters.items() <= declaration.parameters.items():
            return False
        if plan_path is None:
            return True
        path = resolve_plan_path(plan_path)
        is_beside_plan = os.path.dirname(declaration.plan_path) == declaration.initial_library
        run_library = os.path.dirname(path) if is_beside_plan and library is None else None
        type_path = os.path.join(
            run_library or store.resolve_location(library).library, declaration.type_spec
        )
        return has_text(path, declaration.plan_text) and has_text(type_path, declaration.type_text)


def has_text(path: str | os.PathLike[str], text: str) -> bool:
    """Return whether `path` is a readable file that holds `text`."""
    try:
        if not os.path.isfile(path):
            return False
        with open(path, "rb") as file:
            return decode_utf8(file.read()) == text
    except (OSError, UnicodeError):
        return False


def _truncate(lines: list[str]) -> list[str]:
    omitted_count = len(lines) - _MAX_LINES
    return (
        [*lines[:_MAX_LINES], f"... and {omitted_count:,} more lines"]
        if omitted_count > 0
        else lines
    )

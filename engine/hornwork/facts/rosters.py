"""Parses roster versions for the facts that read them."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from hornwork.errors import InputError

if TYPE_CHECKING:
    from hornwork.facts.supplier import RunState
    from hornwork.loader.members import Roster


def load_roster(state: RunState, role: str, version: str) -> Roster | None:
    """Return `version` of `role` parsed, or None if it is no roster. The last one is cached."""
    cached_version, roster = state.parsed_rosters.get(role, (None, None))
    if cached_version != version:
        from hornwork.loader.members import parse_roster

        declared, roster = state.declaration.find_role(role), None
        if declared and declared.roster and state.versions.has_version(version):
            # A query may name a version that is not a roster.
            with suppress(InputError):
                roster = parse_roster(declared, state.versions.read(version))
        state.parsed_rosters[role] = version, roster
    return roster

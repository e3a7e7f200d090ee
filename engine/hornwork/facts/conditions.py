"""Facts that compare the values under `when: {item: ...}` with those of a roster."""

import re
from collections import Counter
from functools import lru_cache

from hornwork.facts.rosters import load_roster
from hornwork.facts.supplier import FactRows, FactSupplier, RunState, fact
from hornwork.text import truncate_line

_MAX_LISTED_VALUES = 5
_MIN_SIMILARITY = 0.8


class ConditionFacts(FactSupplier):
    """Reads only the declaration and stored versions, so these facts need no dependency keys."""

    def __init__(self, state: RunState) -> None:
        super().__init__(state)
        self._get_value_counts = lru_cache(maxsize=8)(self._count_values)

    @fact
    def required_value(self) -> FactRows:
        for name, roster in self._declaration.role_rosters.items():
            role = self._declaration.find_role(name) if roster else None
            if role and role.requires_match and (condition := role.item_condition):
                yield from ((name, condition.role, condition.field, v) for v in condition.values)

    @fact
    def has_item_value(self, roster: str, version: str, field: str, value: str) -> FactRows:
        if value in self._get_value_counts(roster, version, field):
            yield ()

    @fact
    def similar_item_value(self, roster: str, version: str, field: str, value: str) -> FactRows:
        from difflib import get_close_matches

        values = {text.casefold(): text for text in self._get_value_counts(roster, version, field)}
        for match in get_close_matches(value.casefold(), values, cutoff=_MIN_SIMILARITY):
            # `tier-2` is no misspelling of `tier-3`.
            if re.findall(r"\d+", match) == re.findall(r"\d+", value):
                yield (values[match],)

    @fact
    def common_item_values(self, roster: str, version: str, field: str) -> FactRows:
        if counts := self._get_value_counts(roster, version, field).most_common(_MAX_LISTED_VALUES):
            yield (", ".join(truncate_line(text, 40) or "no value" for text, _ in counts),)

    def _count_values(self, roster: str, version: str, field: str) -> Counter[str]:
        from hornwork.loader.members import get_field_text

        parsed = load_roster(self._state, roster, version)
        records = (item.record for item in parsed.items.values() if item.include) if parsed else ()
        return Counter((get_field_text(record, field) or "").strip() for record in records)

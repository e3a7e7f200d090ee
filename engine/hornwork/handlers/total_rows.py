"""Recognizes the row of totals with which a spreadsheet ends a table."""

import math
import re
from collections.abc import Mapping, Sequence

_LABEL = re.compile(r"(?:grand |sub[ -]?)?totals?\b|sum\b", re.I)
_AMOUNT = re.compile(r"(-?)[^\w\s-]?\s?(-?\d[\d,. ]*)[^\w\s]?")
# With fewer, a sum is too often a coincidence, as in the ids 1, 2 and 3.
_MIN_SUMMAND_COUNT = 3


def describe_total_row(rows: Sequence[Mapping[str, str]]) -> str:
    """Return why the last of `rows` seems to total the others, or "". It takes two signs."""
    *others, last = rows
    label, *cells = [cell.strip() for cell in last.values() if cell.strip()]
    signs = []
    if _LABEL.match(label):
        signs.append(f"it starts with {label[:40]!r}")
        if _LABEL.fullmatch(label.rstrip(": ")) and not any(map(str.isalpha, "".join(cells))):
            signs.append("it has no other text")
    empty_names = (name for name, cell in last.items() if not cell.strip())
    if name := next((n for n in empty_names if all(row[n].strip() for row in others)), None):
        signs.append(f"it alone has no {name}")
    if signs and (name := next((n for n in last if _is_sum(last, others, n)), None)):
        signs.append(f"its {name} is the sum of that column")
    return ", and ".join(signs) if len(signs) > 1 else ""


def _is_sum(last: Mapping[str, str], others: Sequence[Mapping[str, str]], column: str) -> bool:
    if not (total := _parse_amount(last[column])):
        return False
    amounts = [amount for row in others if (amount := _parse_amount(row[column]))]
    return len(amounts) >= _MIN_SUMMAND_COUNT and math.isclose(sum(amounts), total)


def _parse_amount(cell: str) -> float:
    """Return the number in a cell such as `$1,200.50` or `1.200,50`, or 0 if it has none."""
    if not (match := _AMOUNT.fullmatch(cell.strip())):
        return 0
    whole, *fraction = re.split(r"[.,](?=\d\d?$)", match[2].strip())
    number = float(".".join([re.sub("[,. ]", "", whole), *fraction]))
    return -number if match[1] else number

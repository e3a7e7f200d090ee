"""Validates attempt results, whether they come from Python or from a file."""

import math
from collections.abc import Mapping

from hornwork.errors import InputError
from hornwork.model.enums import RecordKind
from hornwork.model.results import AttemptResult, Usage
from hornwork.text import format_suggestion, truncate_line

RESULT_OUTCOMES = (RecordKind.COMPLETED, RecordKind.FAILED)


def validate_result(result: AttemptResult, location: str) -> None:
    """Raise `InputError` if `result` is malformed. `location` names it, as in `Result 2`."""
    if not isinstance(result, AttemptResult):
        raise InputError(f"{location} must be an AttemptResult, not {type(result).__name__}.")
    for name, value in vars(result).items():
        if value is None and name not in ("attempt", "outcome"):
            continue
        if name == "usage":
            expected, is_valid = "a Usage", isinstance(value, Usage)
        elif name == "outputs":
            expected = "{output name: bytes}"
            is_valid = isinstance(value, Mapping) and set(map(type, value.values())) <= {bytes}
        else:
            expected, is_valid = "text", isinstance(value, str)
        if not is_valid:
            actual = truncate_line(repr(value))
            raise InputError(f"{location}: `{name}` must be {expected}, not {actual}.")
    if result.usage is not None:
        parse_usage(vars(result.usage), location)
    if result.outcome not in RESULT_OUTCOMES:
        raise InputError(
            f"{location}: the outcome of {truncate_line(result.attempt)} is "
            f"{truncate_line(repr(result.outcome))}; it must be completed or failed. "
            "Nothing was changed."
        )


def parse_usage(fields: object, location: str) -> Usage:
    """Return the `Usage` in a JSON object. Raises `InputError`, prefixed with `location`."""
    known_names = vars(Usage())
    if not isinstance(fields, dict):
        raise InputError(f"{location}: usage must be an object with {', '.join(known_names)}.")
    for name, value in fields.items():
        if name not in known_names:
            suggestion = format_suggestion(name, known_names)
            raise InputError(f"{location}: usage has no field {truncate_line(name)}. {suggestion}")
        types, expected = ((int, float), "number") if name == "cost_usd" else ((int,), "integer")
        if value is not None and not (type(value) in types and 0 <= value < math.inf):
            actual = truncate_line(repr(value))
            raise InputError(f"{location}: `{name}` must be a non-negative {expected}: {actual}.")
    return Usage(**fields)

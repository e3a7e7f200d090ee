"""Reads the results that `advance` is given, in the order in which they were typed."""

import json
import re
import sys
from dataclasses import fields, replace
from typing import Any

from hornwork.errors import InputError
from hornwork.model import limits
from hornwork.model.result_validation import parse_usage, validate_result
from hornwork.model.results import AttemptResult
from hornwork.text import format_suggestion, truncate_line

# A key, in its brackets, may hold an equals sign.
_ATTEMPT_AND_REASON = re.compile(r"([^\[=]*(?:\[[^\]]*\])?[^=]*)=?(.*)", re.S)
_EXAMPLE = '[{"attempt": "report@1", "outcome": "completed"}]'


def parse_results(
    arguments: list[str],
    completed: list[str],
    failed: list[str],
    file: str | None,
    model: str | None,
    effort: str | None,
) -> list[AttemptResult]:
    """Return the results of `--completed`, `--failed` and `--results`, in argument order."""
    results_by_flag = {
        "--completed": [[AttemptResult(attempt)] for attempt in completed],
        "--failed": [[_parse_failure(text)] for text in failed],
        "--results": [_read_file(file)] if file else [],
    }
    # The first result for an attempt wins, and the parser does not keep the order across options.
    flags = [argument.partition("=")[0] for argument in arguments]
    if flags.count("--results") > 1:
        raise InputError("--results is given twice. Put all the results in one list.")
    groups = (results_by_flag[flag].pop(0) for flag in flags if results_by_flag.get(flag))
    return [
        replace(result, model=result.model or model, effort=result.effort or effort)
        for group in groups
        for result in group
    ]


def _parse_failure(text: str) -> AttemptResult:
    attempt, reason = _ATTEMPT_AND_REASON.findall(text)[0]
    return AttemptResult(attempt, "failed", reason)


def _read_file(path: str) -> list[AttemptResult]:
    name = "standard input" if path == "-" else path
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            data = file.read(limits.MAX_DOCUMENT_BYTES + 1)
    except OSError as error:
        raise InputError(f"The results file {name} cannot be read: {error.strerror}.") from None
    if len(data) > limits.MAX_DOCUMENT_BYTES:
        limit = limits.MAX_DOCUMENT_BYTES // limits.MIB
        raise InputError(f"{name} is over the limit of {limit} MiB. Report the results in parts.")
    try:
        entries = json.loads(data, object_pairs_hook=_reject_duplicate_keys)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}:{line}: the file is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        location, problem = f"{name}:{getattr(error, 'lineno', 1)}", getattr(error, "msg", error)
        raise InputError(
            f"{location}: this is not valid JSON: {problem}. Write as in {_EXAMPLE}"
        ) from None
    if not isinstance(entries, list):
        raise InputError(f"{name}:1: the results must be a list, as in {_EXAMPLE}")
    return [
        _parse_result(entry, f"{name}: result {number}") for number, entry in enumerate(entries, 1)
    ]


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values = {}
    for key, value in pairs:
        if key in values:
            raise ValueError(f"a result has the key {truncate_line(key)} twice")
        values[key] = value
    return values


def _parse_result(entry: object, location: str) -> AttemptResult:
    if not isinstance(entry, dict) or entry.get("attempt") is None:
        raise InputError(f"{location} needs an `attempt`, as in {_EXAMPLE}")
    known_keys = [field.name for field in fields(AttemptResult) if field.name != "outputs"]
    for key in entry:
        if key not in known_keys:
            hint = format_suggestion(key, known_keys)
            raise InputError(f"{location} has the unknown key {truncate_line(key)}. {hint}")
    if entry.get("usage") is not None:
        entry["usage"] = parse_usage(entry["usage"], location)
    result = AttemptResult(**entry)
    validate_result(result, location)
    return result

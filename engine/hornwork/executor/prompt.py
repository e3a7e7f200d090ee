"""Renders a hand-out's prompt: the instruction, `name = value` lines, then reading batches."""

import json
import os
import stat
from collections.abc import Iterator
from functools import lru_cache

from hornwork.model.limits import MIB
from hornwork.model.results import Handout

BATCH_BYTES = 24 * 1024
_MAX_BATCHED_BYTES = 8 * MIB
_RESERVED_FIELD_NAMES = ("job", "key", "problem", "workspace")
_RESERVED_PREFIXES = ("output.", "previous.", "input.", "parameter.")
_PROBLEM_NOTE = (
    "Write the file `problem` only if the job cannot be done as instructed, and say why in it. "
    "It stops publication until a person has read it, so put no remarks or findings there."
)


def render_prompt(handout: Handout) -> bytes:
    """Return the content of `prompt.md`. The hand-out's copied files must already exist."""
    lines = [f"Follow {_quote_value(handout.inputs[handout.instruction])} with:"]
    lines += [f"{name} = {text}" for name, text in _iter_fields(handout)]
    lines += ["", handout.verdict_format] if handout.verdict_format else []
    lines += ["", _PROBLEM_NOTE, "", *_iter_reading_lines(handout)]
    return "\n".join([*lines, ""]).encode()


def _quote_value(value: object) -> str:
    """Quote `value` as JSON if it could otherwise start a new line or be misread."""
    text = str(value)
    is_plain = text.isprintable() and text == text.strip() and not text.startswith('"')
    return text if is_plain else json.dumps(text)


def _is_reserved(name: str) -> bool:
    return name in _RESERVED_FIELD_NAMES or name.startswith(_RESERVED_PREFIXES)


def _iter_fields(handout: Handout) -> Iterator[tuple[str, str]]:
    yield "job", handout.job
    if handout.key is not None:
        yield "key", _quote_value(handout.key)
    for name, text in handout.parameters.items():
        clashes = _is_reserved(name) or name in handout.inputs
        yield f"parameter.{name}" if clashes else name, _quote_value(text)
    for name, path in handout.inputs.items():
        yield (
            f"input.{name}" if _is_reserved(name) else name,
            "absent" if path is None else _quote_value(path),
        )
    yield from ((f"output.{name}", _quote_value(path)) for name, path in handout.outputs.items())
    yield "problem", _quote_value(handout.problem)
    yield "workspace", _quote_value(handout.workspace)
    yield from ((f"previous.{name}", _quote_value(path)) for name, path in handout.previous.items())


def _iter_reading_lines(handout: Handout) -> Iterator[str]:
    batches: list[list[str]] = []
    unbatched, free_bytes = [], 0
    ordering_inputs = set(handout.ordering_inputs)
    paths = [handout.inputs[handout.instruction]]
    paths += [path for name, path in handout.inputs.items() if name not in ordering_inputs]
    for path in dict.fromkeys(os.fspath(path) for path in paths if path is not None):
        pieces = _split_file(path)
        if pieces is None:
            unbatched.append(f"- {_quote_value(path)}")
        for part, size in pieces or ():
            if size > free_bytes or not batches:
                batches.append([])
                free_bytes = BATCH_BYTES
            batches[-1].append(f"- {_quote_value(path)}{part}")
            free_bytes -= size
    yield "Read the inputs in these batches:"
    for number, batch in enumerate(batches, 1):
        yield f"Batch {number}:"
        yield from batch
    if unbatched:
        yield from ("", "Read what you need of these folders and large files:", *unbatched)
    for name, selection in handout.selections.items():
        filters = [
            f"{key} {json.dumps(selection[key])}"
            for key in ("include", "exclude")
            if selection[key]
        ]
        rules = ", ".join(["no hidden files", "nothing that a .gitignore lists", *filters])
        yield f"The input {name} has these filters: {rules}. Read no other file in it."


def _split_file(path: str) -> list[tuple[str, int]] | None:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return []
    if not stat.S_ISREG(status.st_mode) or status.st_size > _MAX_BATCHED_BYTES:
        return None
    if status.st_size <= BATCH_BYTES:
        return [("", status.st_size)]
    return _compute_line_ranges(path, status.st_ctime_ns, status.st_size)


# `ctime_ns` and `size` are only part of the cache key.
@lru_cache(maxsize=32)
def _compute_line_ranges(path: str, ctime_ns: int, size: int) -> list[tuple[str, int]]:
    pieces, first, used, offset, number = [], 1, 0, 0, 0
    with open(path, "rb") as file:
        for number, line in enumerate(file, 1):
            if used and used + len(line) > BATCH_BYTES:
                pieces.append((f" (lines {first}-{number - 1})", used))
                first, used = number, 0
            if len(line) > BATCH_BYTES:
                for start in range(offset, offset + len(line), BATCH_BYTES):
                    end = min(start + BATCH_BYTES, offset + len(line))
                    pieces.append((f" (line {number}, bytes {start + 1}-{end})", end - start))
                first = number + 1
            else:
                used += len(line)
            offset += len(line)
    return [*pieces, (f" (lines {first}-{number})", used)] if used else pieces

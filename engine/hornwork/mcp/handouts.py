"""An open hand-out for an agent with no file system: inputs and outputs by name, never by path."""

import base64
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hornwork import api
from hornwork.errors import InputError
from hornwork.model.results import Handout
from hornwork.text import decode_utf8, format_suggestion, truncate_line


@dataclass(frozen=True)
class HandoutView:
    """What a worker needs to know to begin an attempt."""

    attempt: str
    job: str
    key: str | None
    instruction: str
    parameters: dict[str, str]
    # The inputs to read. A `refusal` input holds the findings against the previous output.
    inputs: dict[str, Literal["file", "directory", "absent"]]
    # The file name of each output, whose suffix gives its format. The first is required.
    outputs: dict[str, str]
    # The outputs of the previous attempt that can be read.
    previous: list[str]
    verdict_format: str | None


@dataclass(frozen=True)
class InputChunk:
    """Part of a file, or of a directory's list of files. `next_offset` is null at the end."""

    content: str
    encoding: Literal["text", "base64", "listing"]
    length: int
    next_offset: int | None


def describe_handout(handout: Handout) -> HandoutView:
    """Return `handout` without its paths, and without the inputs that only order jobs."""
    hidden_names = {handout.instruction, *handout.ordering_inputs}
    instruction = handout.read(handout.instruction) or b""
    return HandoutView(
        attempt=handout.attempt,
        job=handout.job,
        key=handout.key,
        instruction=instruction.decode("utf-8-sig", "replace"),
        parameters=handout.parameters,
        inputs={
            name: "absent" if path is None else "directory" if path.is_dir() else "file"
            for name, path in handout.inputs.items()
            if name not in hidden_names
        },
        outputs={name: path.name for name, path in handout.outputs.items()},
        previous=list(handout.previous),
        verdict_format=handout.verdict_format,
    )


def read_input(
    handout: Handout, name: str, file: str | None, is_previous: bool, offset: int, limit: int
) -> InputChunk:
    """Return `limit` characters from `offset` of an input, or of one file of a directory input."""
    paths = handout.previous if is_previous else handout.inputs
    if name not in paths:
        noun, hint = "previous output" if is_previous else "input", format_suggestion(name, paths)
        raise InputError(f"{handout.attempt} has no {noun} {truncate_line(name)}. {hint}")
    if (path := paths[name]) is None:
        raise InputError(f"The input {name} of {handout.attempt} is absent.")
    if not path.is_dir():
        if file is not None:
            raise InputError(f"The input {name} is not a directory. Leave out `file`.")
        return _encode_chunk(handout.read_path(path), offset, limit)
    files = _list_files(handout, name, path)
    if file is None:
        return _make_chunk("".join(f"{entry}\n" for entry in files), "listing", offset, limit)
    if file not in files:
        hint = format_suggestion(file, files)
        raise InputError(f"The input {name} has no file {truncate_line(file)}. {hint}")
    return _encode_chunk(files[file].read_bytes(), offset, limit)


def encode_outputs(handout: Handout, outputs: dict[str, str]) -> dict[str, bytes]:
    """Return `outputs` as bytes. Raises `InputError` for a name that `handout` lacks."""
    for name in outputs:
        if name not in handout.outputs:
            hint = format_suggestion(name, handout.outputs)
            raise InputError(f"{handout.attempt} has no output {truncate_line(name)}. {hint}")
    return {name: text.encode() for name, text in outputs.items()}


def _list_files(handout: Handout, name: str, directory: Path) -> dict[str, Path]:
    paths = api.folder_files(directory, **handout.selections.get(name, {}))
    return {path.relative_to(directory).as_posix(): path for path in paths}


def _encode_chunk(content: bytes, offset: int, limit: int) -> InputChunk:
    try:
        return _make_chunk(decode_utf8(content), "text", offset, limit)
    except UnicodeError:
        return _make_chunk(base64.b64encode(content).decode(), "base64", offset, limit)


def _make_chunk(
    text: str, encoding: Literal["text", "base64", "listing"], offset: int, limit: int
) -> InputChunk:
    end = offset + limit
    return InputChunk(text[offset:end], encoding, len(text), end if end < len(text) else None)

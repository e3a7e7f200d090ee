"""Renders a hand-out as one chat message."""

import json
import logging
import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from hornwork.model.message_files import check_message_size, decode_directory, decode_file
from hornwork.model.results import Handout
from hornwork.store.directory_walk import DirectoryWalk
from hornwork.workers.reply import PROBLEM

RAW_REPLY_FORMAT = (
    "Your whole reply is saved as the output, so give its content alone, "
    "with no remarks and no code fence around it."
)
_PROBLEM_NOTE = (
    "Only if the job cannot be done as instructed, give the reason between these tags instead. "
    "That stops the run until a person has read it, so never use it for remarks or findings."
)


def render_message(
    handout: Handout, *, number_lines: bool = False, reply_format: str | None = None
) -> str:
    """Return the instruction, parameters, inputs and previous outputs, then the reply format.

    Unless `reply_format` is given, the message asks for each output between its tags.
    """
    format_sections = [reply_format] if reply_format else _iter_tagged_format(handout)
    heading = "## Your reply\n\nYou cannot open files or run commands: all inputs are above."
    sections, size = [], 0
    for section in _iter_sections(handout, number_lines):
        check_message_size("The inputs", size := size + len(section))
        sections.append(section)
    return "\n\n".join([*sections, heading, *format_sections]) + "\n"


def _iter_tagged_format(handout: Handout) -> Iterator[str]:
    primary_name, *auxiliary_names = handout.outputs
    tag = handout.tags[primary_name]
    yield (
        f"Write the output `{primary_name}` between these two tags, with no code fence around it. "
        f"Text outside the tags is discarded.\n\n<{tag}>\n</{tag}>"
    )
    for name in auxiliary_names:
        tag = handout.tags[name]
        yield f"If you have the output `{name}` too, write it between these:\n\n<{tag}>\n</{tag}>"
    tag = handout.tags[PROBLEM]
    yield f"{_PROBLEM_NOTE}\n\n<{tag}>\n</{tag}>"


def _iter_sections(handout: Handout, number_lines: bool) -> Iterator[str]:
    omitted_names = {handout.instruction, *handout.ordering_inputs}
    inputs = {name: path for name, path in handout.inputs.items() if name not in omitted_names}
    if instruction := handout.inputs[handout.instruction]:
        yield _read_text(handout, instruction).strip()
    for name, value in handout.parameters.items():
        yield f"## Parameter: {name}\n\n{format_code_block(value)}"
    for name, path in inputs.items():
        if path is None:
            continue
        if path.is_relative_to(handout.prompt.parent):
            block = format_code_block(_read_text(handout, path), number_lines)
            yield f"## Input: {name}\n\n{block}"
        else:
            yield from _iter_file_sections(handout, name, path, number_lines)
    if number_lines:
        yield "Each line of an input starts with its number and `|`, which are no part of it."
    if absent_names := [name for name, path in inputs.items() if path is None]:
        yield f"Absent inputs: {', '.join(absent_names)}."
    for name, path in handout.previous.items():
        yield f"## Your previous output: {name}\n\n{format_code_block(_read_text(handout, path))}"
    if handout.verdict_format:
        yield f"## The format of a verdict\n\n{handout.verdict_format.strip()}"


def _iter_file_sections(
    handout: Handout, name: str, root: Path, number_lines: bool
) -> Iterator[str]:
    """Yield a section for each file of a file input, under the path that a citation uses."""
    texts: Mapping[str, str | None]
    if root.is_dir():
        walk = DirectoryWalk(str(root), **handout.selections.get(name, {"library": str(root)}))
        labels = sorted((label for label, _, _ in walk.iter_files()), key=lambda it: it.split("/"))
        texts = decode_directory(str(root), ((it, (root / it).read_bytes()) for it in labels))
    else:
        texts = {root.name: _read_text(handout, root)}
    for label, text in texts.items():
        quoted_label = json.dumps(label, ensure_ascii=not label.isprintable())
        heading = f"## Input: {name}, file {quoted_label}"
        if text is None:
            _warn_once(f"{root / label} is a binary file, so only its name is sent.")
            yield f"{heading}\n\nNot shown: it is a binary file."
        else:
            yield f"{heading}\n\n{format_code_block(text, number_lines)}"


@cache
def _warn_once(message: str) -> None:
    logging.getLogger("hornwork").warning(message)


def _read_text(handout: Handout, path: Path) -> str:
    return decode_file(str(path), handout.read_path(path))


def format_code_block(text: str, number_lines: bool = False) -> str:
    """Return `text` inside a fence that is longer than any run of backticks in it."""
    if number_lines:
        # Split as bytes, which is how citations count lines.
        lines = enumerate(text.encode().splitlines(), 1)
        text = "\n".join(f"{number}|{line.decode()}" for number, line in lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return "\n".join([fence, text.removesuffix("\n"), fence])

"""Prints a command's result or error, as plain lines or as one JSON document."""

import io
import json
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TextIO

from hornwork.descriptors import duplicate_descriptor
from hornwork.errors import DefectsError, HornworkError
from hornwork.text import escape_control_characters

_json_stream: TextIO | None = None
_suggested_library: str | None = None


def configure_streams(as_json: bool) -> None:
    """Force UTF-8 file names. With `as_json`, send all but the document to stderr."""
    global _json_stream
    if (encoding := sys.getfilesystemencoding()) != "utf-8":
        # Keys become file names, which must be the same in every locale. UTF-8 mode can only
        # be set at interpreter start-up.
        options = ["-X", "utf8", "-X", f"terminal={encoding}"]
        os.execv(sys.executable, [sys.executable, *options, *sys.orig_argv[1:]])
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=sys._xoptions.get("terminal"), errors="backslashreplace")
    if as_json:
        _json_stream = os.fdopen(duplicate_descriptor(1), "w")
        os.dup2(2, 1)


def print_result(
    document: object, iter_lines: Callable[[], Iterable[str]], colours: Mapping[str, str] = {}
) -> None:
    """Print `document` under `--json`, and otherwise the lines, with control characters escaped.

    On a terminal, and unless `NO_COLOR` is set, the phrases in `colours` are coloured.
    """
    if _json_stream is not None:
        print(json.dumps(document, default=_to_json_value), file=_json_stream, flush=True)
        return
    text = "\n".join(map(escape_control_characters, iter_lines()))
    if colours and sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        import typer

        phrases = "|".join(map(re.escape, colours))
        text = re.sub(
            rf"(?<= )(?:{phrases})\b", lambda match: typer.style(match[0], colours[match[0]]), text
        )
    print(text, flush=True)


def format_command(name: str, path: object, *arguments: object) -> str:
    """Return the shell-quoted `hornwork` command `name` on `path`."""
    target = f"./{path}" if str(path).startswith("-") else path
    if _suggested_library and "--library" not in arguments:
        arguments += ("--library", _suggested_library)
    return shlex.join(["hornwork", name, *map(str, (target, *arguments))])


def set_suggested_library(library: str | None) -> str | None:
    """Add `--library` to suggested commands, for a command that does not store the path."""
    global _suggested_library
    _suggested_library = library
    return library


def indent_text(text: str, margin: str = "    ") -> str:
    """Indent text from a worker or a handler, so that no line of it passes for Hornwork's own."""
    return "\n".join(margin + line for line in escape_control_characters(text).rstrip().split("\n"))


def report_error(error: HornworkError) -> int:
    """Print `error` and return its exit code."""
    details: dict[str, Any] = {"error": str(error)}
    if isinstance(error, DefectsError):
        details["defects"] = [defect._asdict() for defect in error.defects]
    if _json_stream is not None:
        print_result(details, list)
    else:
        print(escape_control_characters(str(error)), file=sys.stderr)
    return error.exit_code


def report_usage_error(error: Any) -> int:
    """Print an error of typer's argument parser and return the exit code 2."""
    if _json_stream is not None:
        print_result({"error": error.format_message()}, list)
    elif message := error.format_message():
        command_path = error.ctx.command_path if getattr(error, "ctx", None) else "hornwork"
        print(escape_control_characters(f"{message}\nSee: {command_path} --help"), file=sys.stderr)
    return 2


def _to_json_value(value: object) -> object:
    return os.fspath(value) if isinstance(value, os.PathLike) else vars(value)

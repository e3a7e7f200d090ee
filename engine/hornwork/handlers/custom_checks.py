"""Runs the functions and commands that a plan adds to a check through the job's parameters."""

from __future__ import annotations

import os
import signal
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from hornwork.errors import InputError
from hornwork.handlers.candidates import Candidate
from hornwork.model.approval import NeedsApproval
from hornwork.text import mask_secrets

if TYPE_CHECKING:
    from hornwork import CodeAttempt

CANDIDATE_PLACEHOLDER = "{candidate}"
DEFAULT_TIMEOUT = "600"
_MAX_OUTPUT_BYTES = 8000


def list_function_names(parameters: Mapping[str, str]) -> list[str]:
    """Return the dotted paths in the parameter `functions`."""
    return parameters.get("functions", "").replace(",", " ").split()


def list_command_parameters(parameters: Mapping[str, str]) -> list[str]:
    """Return the names of the parameters `command` and `command.*`."""
    return [name for name in parameters if name.partition(".")[0] == "command"]


def parse_refusal_codes(parameters: Mapping[str, str], command: str) -> list[int]:
    """Return the exit codes by which the parameter `command` refuses. Raises `InputError`."""
    name = command.replace("command", "refusal-codes", 1)
    text = parameters.get(name, parameters.get("refusal-codes", "1"))
    codes = text.replace(",", " ").split()
    if not codes or not all(code.isdecimal() and 1 <= int(code) <= 255 for code in codes):
        raise InputError(f"refusal-codes must be exit codes from 1 to 255, not {text!r}.")
    return list(map(int, codes))


def run_custom_checks(attempt: CodeAttempt, candidate: Candidate) -> Iterator[str | NeedsApproval]:
    """Yield the findings and approval requests of each function, then of each command."""
    for name in list_function_names(attempt.job_parameters):
        result = attempt.function(name)(candidate, attempt)
        if isinstance(result, bool):
            raise InputError(f"{name} returned {result}. Return what to change, as text, or None.")
        findings = [result] if isinstance(result, str | NeedsApproval) else result or ()
        for finding in findings:
            if finding != "":
                yield finding if isinstance(finding, NeedsApproval) else str(finding)
    for name in list_command_parameters(attempt.job_parameters):
        yield from _check_with_command(attempt, name, candidate)


def _check_with_command(attempt: CodeAttempt, name: str, candidate: Candidate) -> Iterator[str]:
    """An exit code that is neither 0 nor a refusal code fails the check, and refuses nobody."""
    import shlex

    argv, refusal_codes = attempt.job_words(name), parse_refusal_codes(attempt.job_parameters, name)
    exit_code, output = _run_command(attempt, argv, candidate)
    if exit_code in refusal_codes:
        yield f"Make `{shlex.join(argv)}` pass. Its output:\n{output or '(none)'}"
    elif exit_code != 0:
        raise InputError(
            f"`{shlex.join(argv)}` exited with {exit_code}, which is neither 0 nor among its "
            f"refusal-codes {refusal_codes}. Its output: {output}"
        )


def _run_command(attempt: CodeAttempt, argv: list[str], candidate: Candidate) -> tuple[int, str]:
    """Return the exit code and the combined output of `argv`."""
    import subprocess
    import tempfile

    # Files, not pipes: a daemon that inherits a pipe would block the read after `argv` exits.
    with tempfile.TemporaryDirectory() as directory, tempfile.TemporaryFile() as log:
        path = os.path.join(directory, os.path.basename(candidate.path))
        with open(path, "wb") as file:
            file.write(candidate.data)
        with open(path, "rb") as stdin:
            process = subprocess.Popen(
                [argument.replace(CANDIDATE_PLACEHOLDER, path) for argument in argv],
                stdin=stdin,
                stdout=log,
                stderr=log,
                cwd=attempt.library,
                start_new_session=True,
            )
        try:
            process.wait(float(attempt.job_parameters.get("timeout", DEFAULT_TIMEOUT)))
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            raise
        # Masking precedes truncation, which could otherwise leave the prefix of a secret.
        text = os.pread(log.fileno(), 4 * _MAX_OUTPUT_BYTES, 0).decode(errors="replace")
    data = mask_secrets(text).encode()
    output = data[:_MAX_OUTPUT_BYTES].decode(errors="replace").replace(path, candidate.path).strip()
    return process.returncode, output + ("\n(truncated)" if len(data) > _MAX_OUTPUT_BYTES else "")

"""The worker that runs a command."""

import asyncio
import difflib
import json
import logging
import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from hornwork.errors import InputError
from hornwork.executor.worker_files import read_usage_file
from hornwork.model.calls import CallResult, Fault
from hornwork.model.results import Handout, Usage
from hornwork.workers.launches import Launch, find_last_launch, read_log_tail
from hornwork.workers.message import RAW_REPLY_FORMAT, render_message
from hornwork.workers.presets import get_preset
from hornwork.workers.prices import Price
from hornwork.workers.protocol import Worker, ensure_handout_directory
from hornwork.workers.reply import contains_tag, parse_reply

PLACEHOLDERS = (
    *("prompt", "handout", "output", "usage", "workspace", "directory"),
    *("job", "attempt", "model", "effort"),
)
# EX_TEMPFAIL of sysexits.h.
RATE_LIMIT_EXIT_CODE = 75
_PLACEHOLDER = re.compile(r"\{([a-z]+)\}")
_HANDOUT_FILE = "handout.json"
# A shell reports a command that a signal ended as this number plus the signal's.
_SIGNAL_EXIT_BASE = 128
# An NFS client caches the absence of a file, at least until it lists the directory again.
_OUTPUT_RECHECK_SECONDS = 0.5


class CommandWorker(Worker):
    """Runs `command` for each hand-out, with its placeholders filled and no shell expansion.

    With `pipe`, the chat message is its stdin and the reply its stdout. With `raw` too, stdout is
    the primary output unchanged.
    """

    def __init__(
        self,
        command: str,
        *,
        model: str | None = None,
        effort: str | None = None,
        price: Price | None = None,
        pipe: bool = False,
        raw: bool = False,
        number_lines: bool = False,
    ) -> None:
        self._argv = _split_command(command)
        super().__init__(os.path.basename(self._argv[0]), model, effort, price)
        self.sends_message, self._raw, self._number_lines = pipe, raw, number_lines
        self._agent: str | None = None
        self._cwd = os.getcwd()

    @classmethod
    def from_preset(
        cls,
        agent: str,
        *,
        model: str | None = None,
        effort: str | None = None,
        price: Price | None = None,
    ) -> "CommandWorker":
        """Return the worker for the coding agent named `agent`."""
        command = get_preset(agent).build_command(model, effort)
        worker = cls(command, model=model, effort=effort, price=price)
        worker._agent = agent
        return worker

    def validate(self, *, is_local: bool = True) -> None:
        """Raise `InputError` if a placeholder has no value or the program is not installed."""
        for name, value in (("model", self.model), ("effort", self.effort)):
            if value is None and any(f"{{{name}}}" in argument for argument in self._argv):
                raise InputError(f"The worker {self.name} uses {{{name}}}. Add --{name}.")
        program = self._argv[0]
        if is_local and "{" not in program and not shutil.which(program, path=_get_search_path()):
            raise InputError(
                f"The worker's program {program} is not on PATH, or is not executable. "
                "The command runs with no shell, so set variables with `env NAME=VALUE ...`."
            )

    async def _request_answer(
        self, handout: Handout, launch_directory: Path, timeout: float | None
    ) -> CallResult:
        launch = find_last_launch(launch_directory)
        if launch is None or not launch.is_pending():
            launch = Launch(launch_directory, launch.number + 1 if launch else 1)
            self._start_launch(launch, handout, timeout)
        try:
            await launch.wait()
            result = await _collect_result(launch, handout)
        except asyncio.CancelledError:
            await launch.terminate()
            raise
        finally:
            launch.mask_logs()
        (launch_directory / _HANDOUT_FILE).unlink(missing_ok=True)
        if result.is_answer:
            return result
        launch.discard()
        return replace(result, error=f"{result.error}\nLogs: {launch_directory}")

    def _start_launch(self, launch: Launch, handout: Handout, timeout: float | None) -> None:
        message = ""
        if self.sends_message:
            reply_format = RAW_REPLY_FORMAT if self._raw else None
            message = render_message(
                handout, number_lines=self._number_lines, reply_format=reply_format
            )
        ensure_handout_directory(handout)
        launch.directory.mkdir(parents=True, exist_ok=True)
        for path in (*handout.outputs.values(), handout.problem, handout.usage):
            if os.path.lexists(path):
                # Left by an earlier launch, so it must not be taken for this one's.
                os.makedirs(f"{launch.prefix}.cleared", exist_ok=True)
                os.replace(path, f"{launch.prefix}.cleared/{path.name}")
        handout_file = launch.directory / _HANDOUT_FILE
        handout_file.write_text(json.dumps(handout.to_dict(), default=os.fspath))
        values = {
            "prompt": handout.prompt,
            "handout": handout_file,
            "output": next(iter(handout.outputs.values())),
            "usage": handout.usage,
            "workspace": handout.workspace,
            "directory": handout.prompt.parent,
            "job": handout.job,
            "attempt": handout.attempt,
            "model": self.model,
            "effort": self.effort,
        }
        variables = {"HORNWORK_HANDOUT": str(handout_file), "PATH": _get_search_path()}
        launch.start(
            [
                _PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), argument)
                for argument in self._argv
            ],
            stdin=message.encode(errors="backslashreplace"),
            cwd=self._cwd,
            environment={**os.environ, **variables},
            timeout=timeout,
            settings={
                "model": self.model,
                "effort": self.effort,
                "pipe": self.sends_message,
                "raw": self._raw,
                "agent": self._agent,
            },
        )


def _split_command(command: str) -> list[str]:
    """Split `command` before any placeholder is filled, so that a value is never split."""
    try:
        argv = shlex.split(command)
    except ValueError as error:
        raise InputError(f"The worker `{command}` cannot be split into words: {error}.") from None
    if not argv:
        raise InputError("The worker's command is empty. Give one like 'my-agent {prompt}'.")
    for name in _PLACEHOLDER.findall(command):
        # Other braces, such as those of JSON or awk, belong to the command.
        matches = difflib.get_close_matches(name, PLACEHOLDERS, n=1, cutoff=0.8)
        if matches and matches != [name]:
            hint = f"Did you mean {{{matches[0]}}}?"
            raise InputError(f"The worker `{command}` has {{{name}}}. {hint}")
    return argv


def _get_search_path() -> str:
    """Return PATH with this interpreter's directory, where `hornwork check-output` is."""
    return os.pathsep.join([*os.get_exec_path(), os.path.dirname(sys.executable)])


async def _collect_result(launch: Launch, handout: Handout) -> CallResult:
    """Return the result of an ended launch, by the settings with which it was started."""
    state = launch.read_state()
    settings = json.loads(state["settings"])
    report = CallResult(usage=_read_usage(launch, handout))
    if settings["agent"]:
        report = get_preset(settings["agent"]).parse_output(launch.stdout_path.read_bytes())
    if report.fault is not None:
        result = report
    elif state.get("exit") != "0":
        result = _describe_exit(launch, handout, state.get("exit"))
    elif settings["pipe"]:
        result = _read_reply(launch, handout, settings)
    else:
        result = await _check_output_files(launch, handout, settings)
    return replace(
        result,
        usage=report.usage,
        model=settings["model"] or report.model,
        effort=settings["effort"],
        duration=launch.get_duration(state),
    )


def _read_usage(launch: Launch, handout: Handout) -> Usage | None:
    """Return the reported usage. An invalid file is set aside, so that the answer is kept."""
    try:
        return read_usage_file(str(handout.usage))
    except InputError as error:
        os.replace(handout.usage, f"{launch.prefix}.invalid-usage.json")
        logging.getLogger("hornwork").warning("The usage is recorded as unknown: %s", error)
        return None


def _describe_exit(launch: Launch, handout: Handout, exit_code: str | None) -> CallResult:
    fault, reason = Fault.TRANSIENT, f"exited with {exit_code}"
    if exit_code is None:
        reason = "was killed"
    elif int(exit_code) == RATE_LIMIT_EXIT_CODE:
        fault, reason = Fault.RATE_LIMIT, f"is rate-limited (exit code {exit_code})"
    elif 0 < (signal_number := int(exit_code) - _SIGNAL_EXIT_BASE) <= _SIGNAL_EXIT_BASE // 2:
        reason += f" (signal {signal_number})"
    tail = read_log_tail(handout.problem, launch.stderr_path, launch.stdout_path)
    return CallResult(fault=fault, error=f"The worker {reason}.\n{tail}".strip())


def _read_reply(launch: Launch, handout: Handout, settings: Mapping[str, Any]) -> CallResult:
    reply = launch.stdout_path.read_bytes()
    if settings["raw"] and reply.strip():
        return CallResult({next(iter(handout.outputs)): reply})
    if reply.strip():
        result = parse_reply(handout, reply)
        if result.is_answer or contains_tag(handout, reply):
            return result
        hint = "If the command prints the bare output, add --raw."
        return replace(result, error=f"{result.error}\n{hint}")
    error = f"The worker exited with 0 and printed nothing.\n{read_log_tail(launch.stderr_path)}"
    return CallResult(fault=Fault.TRANSIENT, error=error.strip())


async def _check_output_files(
    launch: Launch, handout: Handout, settings: Mapping[str, Any]
) -> CallResult:
    paths = (next(iter(handout.outputs.values())), handout.problem)
    for delay in (0, _OUTPUT_RECHECK_SECONDS):
        await asyncio.sleep(delay)
        for path in paths:
            with suppress(OSError):
                os.listdir(path.parent)
        if any(map(_has_content, paths)):
            return CallResult()
    error = "The worker exited with 0 and gave no primary output."
    if not settings["agent"]:
        error += " Let it write files, or add --pipe if it answers on stdout."
    tail = read_log_tail(launch.stderr_path, launch.stdout_path)
    return CallResult(fault=Fault.TRANSIENT, error=f"{error}\n{tail}".strip())


def _has_content(path: Path) -> bool:
    try:
        return path.lstat().st_size > 0
    except OSError:
        return False

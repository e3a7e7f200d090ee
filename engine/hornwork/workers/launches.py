"""One launch of a command, in a form that outlives the process that started it.

The command runs under `/bin/sh` in a session of its own. Launch N of an attempt has the logs
`N.out` and `N.err`, and the file `N.state`, which its processes keep locked. Each line of the
state is `NAME VALUE`, so any later process can wait for the launch and read its exit code.
"""

import asyncio
import fcntl
import json
import math
import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from hornwork.text import mask_secrets
from hornwork.workers.threads import run_in_thread

POLL_SECONDS = 0.05
# The time between SIGTERM and SIGKILL.
GRACE_SECONDS = 3.0
_LOG_TAIL_BYTES = 600
_LOG_TAIL_LINES = 5
# Standard output is the state file. The command inherits it as descriptor 9 only to hold the lock.
# The background timer enforces the timeout if the coordinator has died. `exec` in a subshell
# prevents a shell builtin from replacing the program. The last line ends leftover processes.
_WRAPPER = """
prefix=$1 timeout=$2; shift 2
trap : TERM
echo "group $$"
if [ "$timeout" ]; then { sleep "$timeout" && kill -s KILL 0; } >/dev/null & fi
(exec "$@") 9>&1 >>"$prefix.out" 2>>"$prefix.err"
echo "exit $?"
kill -s KILL 0
"""


class Launch:
    """Launch `number` of the attempt whose launch directory is `directory`."""

    def __init__(self, directory: Path, number: int) -> None:
        self.directory, self.number = directory, number
        self.prefix = f"{directory}/{number}"
        self.stdout_path, self.stderr_path = Path(f"{self.prefix}.out"), Path(f"{self.prefix}.err")
        self._state_path = f"{self.prefix}.state"
        self._process: subprocess.Popen[bytes] | None = None

    def start(
        self,
        argv: Sequence[str],
        *,
        stdin: bytes,
        cwd: str,
        environment: Mapping[str, str],
        timeout: float | None,
        settings: Mapping[str, Any],
    ) -> None:
        """Start `argv`. `settings` is stored for whichever process collects the result."""
        with open(self._state_path, "xb", buffering=0) as state, _open_stdin(stdin) as stdin_file:
            fcntl.flock(state, fcntl.LOCK_EX)
            fcntl.fcntl(state, fcntl.F_SETFL, os.O_APPEND)
            state.write(f"host {socket.gethostname()}\nstart {time.time()}\n".encode())
            state.write(f"settings {json.dumps(settings)}\n".encode())
            for path in (self.stdout_path, self.stderr_path):
                # Private, since secrets are masked only when the launch is collected.
                os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600))
            orphan_timeout = str(math.ceil(timeout + 2 * GRACE_SECONDS)) if timeout else ""
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _WRAPPER, "hornwork-worker", self.prefix, orphan_timeout, *argv],
                stdin=stdin_file,
                stdout=state,
                stderr=subprocess.DEVNULL,
                cwd=cwd,
                env=environment,
                start_new_session=True,
            )

    def read_state(self) -> dict[str, str]:
        """Return the complete lines of the state file, by name."""
        with open(self._state_path, "rb", buffering=0) as file:
            lines = file.readall().decode(errors="replace").split("\n")[:-1]
        return dict(line.partition(" ")[::2] for line in lines)

    def is_running(self) -> bool:
        """Return whether the command has not exited and one of its processes is alive."""
        with open(self._state_path, "rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return "exit" not in self.read_state()
        return False

    def is_pending(self) -> bool:
        """Return whether the launch is running, or has a result that may still be used."""
        is_running, state = self.is_running(), self.read_state()
        return "discarded" not in state and (is_running or "exit" in state)

    def discard(self) -> None:
        """Mark the launch as having given no answer, so that the next call launches again."""
        with open(self._state_path, "a") as file:
            file.write("discarded\n")

    def get_duration(self, state: Mapping[str, str]) -> float:
        """Return the seconds from the start to the last change of `state`."""
        return max(0.0, os.stat(self._state_path).st_mtime - float(state["start"]))

    async def wait(self) -> None:
        """Wait until the command has ended."""
        if self._process is not None:
            await run_in_thread(self._process.wait)
            if "exit" not in self.read_state():
                self._send_signal(signal.SIGKILL)
            return
        while self.is_running():
            await asyncio.sleep(POLL_SECONDS)

    async def terminate(self) -> None:
        """End the processes of a running launch, and discard it, unless it is on another host."""
        if not self.is_running() or self.read_state()["host"] != socket.gethostname():
            return
        # First, since a command that exits 0 on SIGTERM may leave a partial output.
        self.discard()
        self._send_signal(signal.SIGTERM)
        deadline = time.monotonic() + GRACE_SECONDS
        try:
            while self.is_running() and time.monotonic() < deadline:
                await asyncio.sleep(POLL_SECONDS)
        finally:
            if self.is_running():
                self._send_signal(signal.SIGKILL)

    def _send_signal(self, signal_number: int) -> None:
        group = self._process.pid if self._process else self.read_state().get("group")
        if group is not None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(int(group), signal_number)

    def mask_logs(self) -> None:
        """Replace secrets in both logs."""
        for path in (self.stdout_path, self.stderr_path):
            with open(path, "rb", buffering=0) as file:
                text = file.readall().decode(errors="surrogateescape")
            if (masked_text := mask_secrets(text)) != text:
                path.write_bytes(masked_text.encode(errors="surrogateescape"))


def find_last_launch(directory: Path) -> Launch | None:
    """Return the latest launch in an attempt's launch directory, if there is one."""
    try:
        stems = [name.removesuffix(".state") for name in os.listdir(directory) if ".state" in name]
    except FileNotFoundError:
        return None
    numbers = [int(stem) for stem in stems if stem.isdecimal()]
    return Launch(directory, max(numbers)) if numbers else None


def has_pending_launch(directory: Path) -> bool:
    """Return whether a call with this launch directory would resume an earlier launch."""
    launch = find_last_launch(directory)
    return launch is not None and launch.is_pending()


def is_launch_running(directory: Path) -> bool:
    """Return whether a command is running for the attempt with this launch directory."""
    launch = find_last_launch(directory)
    return launch is not None and launch.is_running()


def read_log_tail(*paths: Path) -> str:
    """Return the last lines of the first of `paths` that has any, with secrets masked."""
    for path in filter(Path.is_file, paths):
        # Masked before it is cut, since a cut could split a secret.
        text = mask_secrets(path.read_bytes().decode(errors="replace"))
        if lines := text.strip()[-_LOG_TAIL_BYTES:].splitlines():
            return "\n".join(lines[-_LOG_TAIL_LINES:])
    return ""


def _open_stdin(content: bytes) -> IO[bytes]:
    """Return an unnamed file: a pipe would be cut short if the coordinator were killed."""
    if not content:
        return open(os.devnull, "rb")
    file = tempfile.TemporaryFile()  # noqa: SIM115
    file.write(content)
    file.seek(0)
    return file

"""Runs the `hornwork` command as a real process."""

import json
import os
import subprocess
import sys

HORNWORK = (sys.executable, "-m", "hornwork")
# Long enough that only a hang reaches it.
TIMEOUT_SECONDS = 60


def run_command(*arguments, stdin=b"", stdout=subprocess.PIPE, cwd=None, env=None):
    """Return the finished process, with its output as text. Fails on an engine traceback."""
    process = subprocess.run(
        [*HORNWORK, *map(str, arguments)],
        input=stdin,
        stdout=stdout,
        stderr=subprocess.PIPE,
        cwd=cwd,
        env=os.environ | (env or {}),
        timeout=TIMEOUT_SECONDS,
    )
    process.stdout, process.stderr = (process.stdout or b"").decode(), process.stderr.decode()
    assert "hornwork/cli/main.py" not in process.stderr, process.stderr
    return process


def run_json_command(*arguments, exits=0, **options):
    """Return the one JSON document that the command prints under `--json`."""
    process = run_command(*arguments, "--json", **options)
    assert process.returncode == exits, process.stdout + process.stderr
    return json.loads(process.stdout)

"""Runs the real `hornwork drive` on a small plan, with a scripted worker."""

import json
import os
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

import hornwork
from tests.support import processes
from tests.support.harness import read_directory, write_library
from tests.support.processes import HORNWORK

WORKER = Path(__file__).with_name("scripted_worker.py")
STANDIN = f"{shlex.quote(sys.executable)} -m hornwork.plans.standin {{prompt}}"
# Handlers that are defined in tests must be importable by the command.
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}


def run_command(*arguments, cwd=None):
    return processes.run_command(*arguments, cwd=cwd, env=ENVIRONMENT)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out after 60 s"
        time.sleep(0.02)
    return value


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class DriveHarness:
    """A library, a run and a journal of launches. `script` is that of `scripted_worker.py`."""

    def __init__(self, directory, plan, script=None):
        self.directory, self.run, self.library = directory, directory / "run", directory / "library"
        self.plan = write_library(self.library, **plan)
        (directory / "journal").mkdir()
        self.write_script(script or {})
        self.worker = shlex.join([sys.executable, "-S", str(WORKER), str(directory)])

    def write_script(self, script):
        (self.directory / "script.json").write_text(json.dumps(script))

    def build_argv(self, *arguments):
        fixed = ["--plan", self.plan, "--worker", f"{self.worker} {{prompt}}", "--backoff", 0]
        return ["drive", self.run, *fixed, *arguments]

    def drive(self, *arguments, code=0):
        """Run drive, check its exit code, and return its JSON document."""
        process = run_command(*self.build_argv("--json", *arguments))
        assert process.returncode == code, process.stdout + process.stderr
        assert not (self.directory / "overlap").exists()
        return json.loads(process.stdout)

    @contextmanager
    def start_in_background(self, *arguments):
        """Start drive, and on exit wait for it and store its unread output in `output`."""
        process = subprocess.Popen(
            [*HORNWORK, *map(str, self.build_argv(*arguments))],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=ENVIRONMENT,
        )
        with process:
            try:
                yield process
            except BaseException:
                process.terminate()
                raise
            finally:
                self.output = process.stdout.read()

    def release(self, name="go"):
        (self.directory / name).touch()

    def wait_for_launches(self, count=1):
        """Return the journal once it has `count` launches."""
        return wait_until(lambda: len(journal := self.journal) >= count and journal)

    @property
    def journal(self):
        entries = (json.loads(path.read_text()) for path in (self.directory / "journal").iterdir())
        return sorted(entries, key=lambda entry: entry["time"])

    @property
    def launched(self):
        return [entry["attempt"] for entry in self.journal]

    @property
    def artifact(self):
        return {name: data.decode() for name, data in read_directory(self.run / "artifact").items()}

    @property
    def status(self):
        return hornwork.inspect(self.run)


def list_stops(result):
    return [(stop["job"], stop["kind"]) for stop in result["stops"]]

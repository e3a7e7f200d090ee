"""Large outputs, datasets, amendments, reuse, directories and the model worker."""

import csv
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import pytest

import hornwork
from benchmarks import feature_plans, other_tools, timing
from benchmarks.tables import format_duration
from hornwork.session import open_session
from hornwork.store.usage import summarize_usage
from tests.support.model_server import ModelServer, Reply, isolate_environment

HEADING = ("case", "sizes", "small, command", "small, Python", "large, command", "large, Python")
_KEY_LIMIT, _SHARING_KEY_COUNT, _CALLS_IN_FLIGHT = 20, 200, 256
_MODEL = "openai:gpt-4o"
Figures = Iterator[tuple[str, str]]


class Project(NamedTuple):
    """A plan's directory, operated by command, or in Python if `bin_directory` is None."""

    directory: Path
    bin_directory: Path | None

    def time_call(self, argv: list[str], function: Callable[[], object]) -> str:
        """Return the duration of `hornwork ARGV`, or of `function`."""
        if self.bin_directory is None:
            return format_duration(timing.time_call(function))
        command = other_tools.make_command(self.bin_directory, ["hornwork", *argv], self.directory)
        return format_duration(timing.time_commands(command).seconds)

    def time_drive(self, run: str = "run", **options: Any) -> str:
        """Return the duration of a drive. Unless a model is given, the worker copies replies."""
        options["plan"] = self.directory / "plan.yaml"
        options.setdefault("jobs", 32)
        argv = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        if "reuse_from" in options:
            options["reuse_from"] = [options["reuse_from"]]
        if "model" not in options:
            argv.append("--worker=cp replies/{job} {output}")
            options["worker"] = lambda handout: self.read_reply(handout.job)
        run_path = self.directory / run
        return self.time_call(["drive", run, *argv], lambda: hornwork.drive(run_path, **options))

    def read_reply(self, job: str) -> bytes:
        """Return the scripted output of `job`."""
        return (self.directory / "replies" / job).read_bytes()

    def check_notes(self, count: int, call_count: int, run: str = "run") -> None:
        """Exit unless `run` holds the replies of its first `count` keys, after `call_count`."""
        paths = (self.directory / run / "artifact" / "notes").iterdir()
        keys = feature_plans.list_keys(count)
        expected = {key: self.read_reply(f"note[{key}]") for key in keys}
        _require({path.stem: path.read_bytes() for path in paths} == expected, "notes")
        with open_session(self.directory / run, read_only=True) as session:
            _require(summarize_usage(session).calls == call_count, "call count")

    def check_table(self, name: str, count: int, run: str = "run") -> None:
        """Exit unless the table `name` has a row for each key."""
        with open(self.directory / run / "artifact" / f"{name}.csv", newline="") as file:
            vendors = [row["vendor"] for row in csv.DictReader(file)]
        _require(vendors == feature_plans.list_keys(count), "table")


def _require(is_correct: bool, subject: str) -> None:
    if not is_correct:
        raise SystemExit(f"The benchmark produced the wrong {subject}.")


def _measure_large_outputs(project: Project, count: int) -> Figures:
    feature_plans.write_large_outputs(project.directory, count)
    yield "outputs of 1 MB, with a check of their sections", project.time_drive()
    project.check_notes(count, count)


def _measure_records(project: Project, count: int) -> Figures:
    feature_plans.write_records(project.directory, count)
    run = project.directory / "run"
    yield "JSON outputs with a schema, collected as CSV", project.time_drive()
    project.check_table("table", count)
    feature_plans.add_table(project.directory, "copy")
    yield (
        "then `amend`, to add a table",
        project.time_call(["amend", "run"], lambda: hornwork.amend(run)),
    )
    yield "then `drive`", project.time_drive()
    project.check_table("copy", count)
    project.check_notes(count, count)
    yield "then a new run that reuses every output", project.time_drive("new", reuse_from=run)
    project.check_table("copy", count, "new")
    project.check_notes(count, 0, "new")


def _measure_roster(project: Project, count: int) -> Figures:
    feature_plans.write_plan(project.directory, count, reply_count=_KEY_LIMIT)
    run, plan = project.directory / "run", project.directory / "plan.yaml"
    argv = ["start", "run", "--plan", "plan.yaml"]
    yield "CSV rows: `start`", project.time_call(argv, lambda: hornwork.start_run(run, plan))
    yield f"then `drive --limit {_KEY_LIMIT}`", project.time_drive(limit=_KEY_LIMIT)
    project.check_notes(_KEY_LIMIT, _KEY_LIMIT)


def _measure_shared_directory(project: Project, count: int) -> Figures:
    names = {count: f"files in a directory that {_SHARING_KEY_COUNT} keys share"}
    for file_count, name in (names | {0: "the same keys with no directory"}).items():
        variant = project._replace(directory=project.directory / str(file_count))
        feature_plans.write_shared_directory(variant.directory, _SHARING_KEY_COUNT, file_count)
        yield name, variant.time_drive()
        variant.check_notes(_SHARING_KEY_COUNT, _SHARING_KEY_COUNT)


def _serve_slow_replies(connection: Connection) -> None:
    """Send the server's URL, and when asked, the start and end time of each call."""
    intervals = []

    def respond(request: object) -> Reply:
        start_time = time.monotonic()
        time.sleep(1)
        intervals.append((start_time, time.monotonic()))
        return Reply()

    with ModelServer(respond=respond) as server:
        connection.send(server.get_base_url(_MODEL))
        connection.recv()
        connection.send(intervals)


@contextmanager
def _start_model_server() -> Iterator[Connection]:
    """Serve in a process of its own, which shares no interpreter lock with a drive in this one."""
    connection, child_connection = multiprocessing.Pipe()
    context = multiprocessing.get_context("spawn")
    process = context.Process(target=_serve_slow_replies, args=[child_connection])
    process.start()
    try:
        with pytest.MonkeyPatch.context() as monkeypatch:
            isolate_environment(monkeypatch, os.environ)
            yield connection
    finally:
        process.terminate()
        process.join()


def _measure_model_worker(project: Project, count: int) -> Figures:
    feature_plans.write_plan(project.directory, count, make_reply=lambda key: "good")
    with _start_model_server() as server:
        duration = project.time_drive(model=_MODEL, base_url=server.recv(), jobs=_CALLS_IN_FLIGHT)
        server.send(None)
        start_times, end_times = zip(*server.recv(), strict=True)
    project.check_notes(count, count)
    seconds = max(end_times) - min(start_times)
    yield f"model calls of 1 s, with `--jobs {_CALLS_IN_FLIGHT}`", duration
    yield "calls a second", f"{len(start_times) / seconds:.0f}"
    yield "mean calls in flight", f"{(sum(end_times) - sum(start_times)) / seconds:.0f}"


CASES: dict[Callable[[Project, int], Figures], tuple[int, int]] = {
    _measure_large_outputs: (20, 200),
    _measure_records: (100, 1_000),
    _measure_roster: (5_000, 50_000),
    _measure_shared_directory: (1_000, 10_000),
    _measure_model_worker: (_CALLS_IN_FLIGHT, 5 * _CALLS_IN_FLIGHT),
}


def measure_features(scratch: Path, bin_directory: Path) -> Iterator[list[str]]:
    """Yield the rows of `HEADING`."""
    for measure, sizes in CASES.items():
        columns = []
        for size in sizes:
            for interface in (bin_directory, None):
                with tempfile.TemporaryDirectory(dir=scratch) as directory:
                    columns.append(dict(measure(Project(Path(directory), interface), size)))
        for name in columns[0]:
            yield [name, "{:,} and {:,}".format(*sizes), *(column[name] for column in columns)]

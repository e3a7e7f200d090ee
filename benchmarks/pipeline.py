"""Hornwork beside LangGraph, DBOS and CocoIndex, on the model pipeline of `pipelines/`."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path

from benchmarks import timing
from benchmarks.tables import format_duration

SCRIPTS = Path(__file__).with_name("pipelines")
ITEM_COUNT = 1_000
REQUIREMENTS = {
    "Hornwork": (str(Path(__file__).parents[1]),),
    "LangGraph": ("langgraph==1.3.6", "langgraph-checkpoint-sqlite"),
    "DBOS": ("dbos==3.9.0",),
    "CocoIndex": ("cocoindex==1.0.26",),
}
_KILL_AT_CALL, _KILL_ITEM_COUNT = 150, 100
HEADING = (
    "tool",
    "first run",
    "nothing changed",
    "one item edited",
    f"answered calls repeated after a kill (of {_KILL_AT_CALL - 1})",
    "state on disk",
    "memory",
)
SCALING_HEADING = ("items", *HEADING[1:4], *HEADING[5:])


def write_project(directory: Path, item_count: int) -> dict[str, str]:
    """Create `directory` with Hornwork's plan and `item_count` items, and return the items."""
    shutil.copytree(SCRIPTS / "library", directory)
    items = {
        f"i{index:05}": f"{'easy' if index % 10 else 'hard'} item {index} ".ljust(215, "x")
        for index in range(item_count)
    }
    write_items(directory, items)
    return items


def write_items(directory: Path, items: Mapping[str, str]) -> None:
    """Write the text of each item, by key, to the project in `directory`."""
    rows = [{"key": key, "text": text} for key, text in items.items()]
    (directory / "items.json").write_text(json.dumps({"items": rows}))


class _Pipeline:
    """One tool's project. Every timed run is checked for its output and its number of calls."""

    def __init__(self, tool: str, bin_directory: Path, scratch: Path, item_count: int) -> None:
        self._tool, self._item_count, self._numbers = tool, item_count, count()
        self._argv = [str(bin_directory / "python"), str(SCRIPTS / f"run_{tool.lower()}.py"), "."]
        self._root = self._directory = scratch / f"pipeline-{tool}-{item_count}"
        self._items: dict[str, str] = {}
        self.peak_megabytes = 0.0

    def _create_project(self, item_count: int) -> int:
        """Switch to a new project, and return the number of model calls that it needs."""
        self._directory = self._root / str(next(self._numbers))
        self._items = write_project(self._directory, item_count)
        return 2 * item_count + sum(text.startswith("hard") for text in self._items.values())

    def _run(self, expected_calls: int | None) -> tuple[float, int]:
        cost = timing.time_commands(timing.Command(self._argv, self._directory))
        self.peak_megabytes = max(self.peak_megabytes, cost.megabytes)
        result = json.loads((self._directory / timing.LOG_FILE).read_text().splitlines()[-1])
        summary = "".join(f"Done: {text}\n" for text in self._items.values())
        if result["summary"] != hashlib.sha256(summary.encode()).hexdigest():
            raise SystemExit(f"{self._tool} wrote a wrong summary in {self._directory}.")
        if expected_calls not in (None, result["calls"]):
            raise SystemExit(f"{self._tool} made {result['calls']} calls, not {expected_calls}.")
        return cost.seconds, result["calls"]

    def time_first_run(self) -> float:
        """Time a run of a new project."""
        return self._run(self._create_project(self._item_count))[0]

    def time_no_change(self) -> float:
        """Time a repeated run."""
        return self._run(0)[0]

    def time_edit(self) -> float:
        """Time a run after one item has changed."""
        self._items["i00001"] = f"easy item, edit {next(self._numbers)}"
        write_items(self._directory, self._items)
        return self._run(2)[0]

    def format_footprint(self) -> list[str]:
        """Return the disk usage of the tool's state, published files aside, and its peak memory."""
        state = self._directory / "state"
        paths = (path for path in state.rglob("*") if state / "artifact" not in path.parents)
        megabytes = sum(path.stat().st_blocks for path in paths) * 512 / 1e6
        return [f"{megabytes:.0f} MB", f"{self.peak_megabytes:.0f} MB"]

    def count_repeated_calls(self) -> int:
        """Kill a first run during a model call, resume it, and count the answers that were lost."""
        total_calls = self._create_project(_KILL_ITEM_COUNT)
        environment = os.environ | {"BENCH_KILL_AT": str(_KILL_AT_CALL)}
        process = subprocess.run(self._argv, cwd=self._directory, env=environment, check=False)
        if process.returncode != -signal.SIGKILL:
            raise SystemExit(f"{self._tool} exited with {process.returncode} before its kill.")
        return _KILL_AT_CALL - 1 + self._run(None)[1] - total_calls


def _measure_cases(pipelines: list[_Pipeline], first_run_count: int) -> list[tuple[float, ...]]:
    """Return the median seconds of the three cases for each pipeline."""
    cases = [
        timing.measure_interleaved(first_run_count, [p.time_first_run for p in pipelines]),
        timing.measure_interleaved(5, [p.time_no_change for p in pipelines]),
        timing.measure_interleaved(5, [p.time_edit for p in pipelines]),
    ]
    return list(zip(*cases, strict=True))


def compare_tools(bin_directories: Mapping[str, Path], scratch: Path) -> Iterator[list[str]]:
    """Yield a row of `HEADING` for each tool, with its times as multiples of Hornwork's."""
    pipelines = [_Pipeline(t, bin_directories[t], scratch, ITEM_COUNT) for t in REQUIREMENTS]
    times = _measure_cases(pipelines, 5)
    for tool, pipeline, tool_times in zip(REQUIREMENTS, pipelines, times, strict=True):
        cells = [
            format_duration(seconds) + ("" if tool == "Hornwork" else f" ({seconds / base:.2f}x)")
            for seconds, base in zip(tool_times, times[0], strict=True)
        ]
        footprint = pipeline.format_footprint()
        yield [tool, *cells, str(pipeline.count_repeated_calls()), *footprint]


def measure_scaling(bin_directory: Path, scratch: Path) -> Iterator[list[str]]:
    """Yield a row of `SCALING_HEADING` for Hornwork at `ITEM_COUNT` items and at ten times that."""
    for item_count in (ITEM_COUNT, 10 * ITEM_COUNT):
        pipeline = _Pipeline("Hornwork", bin_directory, scratch / "scaling", item_count)
        (times,) = _measure_cases([pipeline], 1)
        yield [f"{item_count:,}", *map(format_duration, times), *pipeline.format_footprint()]

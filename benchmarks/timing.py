"""Times whole processes."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

LOG_FILE = "last.log"
# Tools rehash a file that was modified within the last tick of the file system's clock.
_PAUSE_SECONDS = 0.03


class Command(NamedTuple):
    """A command line and its working directory."""

    argv: list[str]
    directory: Path


class Cost(NamedTuple):
    """Wall-clock time, CPU time of all descendants, and the peak memory of one process."""

    seconds: float
    cpu_seconds: float
    megabytes: float


def time_commands(*commands: Command) -> Cost:
    """Run `commands` in sequence, and return their total cost. Exits if one fails."""
    # The shell's settings for Python would slow some tools more than others.
    environment = {name: text for name, text in os.environ.items() if not name.startswith("PYTHON")}
    time.sleep(_PAUSE_SECONDS)
    start_time, peak_kilobytes = time.perf_counter(), 0
    cpu_seconds = 0.0
    for argv, directory in commands:
        with open(directory / LOG_FILE, "wb") as log:
            child = subprocess.Popen(argv, cwd=directory, env=environment, stdout=log, stderr=log)
            _, child.returncode, usage = os.wait4(child.pid, 0)
        peak_kilobytes = max(peak_kilobytes, usage.ru_maxrss)
        cpu_seconds += usage.ru_utime + usage.ru_stime
        if child.returncode:
            raise SystemExit(f"{argv} failed:\n{(directory / LOG_FILE).read_text()[-2000:]}")
    return Cost(time.perf_counter() - start_time, cpu_seconds, peak_kilobytes / 1024)


def measure_median(round_count: int, measure: Callable[[], float]) -> float:
    """Return the median of `round_count` calls of `measure`."""
    return statistics.median(measure() for _ in range(round_count))


def measure_interleaved(round_count: int, measures: Sequence[Callable[[], float]]) -> list[float]:
    """Return each measure's median, interleaving them so that noise affects all alike."""
    rounds = [[measure() for measure in measures] for _ in range(round_count)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def time_call(function: Callable[[], object]) -> float:
    """Return the wall-clock seconds of `function()`."""
    time.sleep(_PAUSE_SECONDS)
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time

"""How time and memory grow with a plan's size, and with a run's history."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import hornwork
from benchmarks import code_plans, other_tools, timing
from benchmarks.tables import format_duration

HEADING = ("shape", "jobs", "start and first run", "memory", "nothing changed")
HISTORY_HEADING = ("call, on a tree of 25 jobs", "25 attempts", "2,500 attempts", "ratio")
_SIZES = {"tree": (1_000, 10_000), "chain": (1_000, 10_000), "fan-in": (101, 1_001)}


def _time_first_run(bin_directory: Path, directory: Path, shape: str, size: int) -> timing.Cost:
    code_plans.write_sources(directory, size)
    code_plans.write_plan(directory, shape, size)
    commands = (
        other_tools.make_command(bin_directory, text.split(), directory)
        for text in other_tools.HORNWORK.commands
    )
    return timing.time_commands(*commands)


def _time_advance(bin_directory: Path, directory: Path, edited: int | None = None) -> float:
    if edited is not None:
        with code_plans.get_source_path(directory, edited).open("a") as source:
            source.write("more\n")
    return timing.time_commands(
        other_tools.make_command(bin_directory, ["hornwork", "advance", "run"], directory)
    ).seconds


def measure_by_size(bin_directory: Path, scratch: Path) -> Iterator[tuple[str, ...]]:
    """Yield rows of `HEADING` for each shape at two sizes, and their ratio."""
    for shape, sizes in _SIZES.items():
        measurements = []
        for size in sizes:
            directory = scratch / f"{shape}-{size}"
            first = _time_first_run(bin_directory, directory, shape, size)
            repeat_seconds = timing.measure_median(
                7, partial(_time_advance, bin_directory, directory)
            )
            measurements.append((first.seconds, first.megabytes, repeat_seconds))
            memory = f"{first.megabytes:.0f} MB"
            yield (
                shape,
                f"{size:,}",
                format_duration(first.seconds),
                memory,
                format_duration(repeat_seconds),
            )
        yield (
            "",
            "ratio",
            *(f"{large / small:.1f}x" for small, large in zip(*measurements, strict=True)),
        )


def measure_by_history(bin_directory: Path, scratch: Path) -> Iterator[tuple[str, ...]]:
    """Yield rows of `HISTORY_HEADING` for a run with 100 times the attempts."""
    short_history, long_history = scratch / "short_history", scratch / "long_history"
    for directory in (short_history, long_history):
        _time_first_run(bin_directory, directory, "tree", 25)
    for edit in range(99):
        code_plans.get_source_path(long_history, 0).write_text(f"edit {edit}\n")
        hornwork.advance(long_history / "run")
    for name, edited in (("nothing changed", None), ("one leaf edited", 23)):
        short, long = timing.measure_interleaved(
            11,
            [
                partial(_time_advance, bin_directory, f, edited)
                for f in (short_history, long_history)
            ],
        )
        yield name, format_duration(short), format_duration(long), f"{long / short:.2f}x"

"""Hornwork beside doit and Snakemake, on the same tree of jobs."""

from collections.abc import Mapping
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks import code_plans, other_tools, timing

SIZES = (25, 1_000, 10_000)
CASES = ("first run", "nothing changed", "one leaf edited")
# Seconds by case, size and tool.
Times = dict[tuple[str, int, str], float]


def compare_tools(bin_directories: Mapping[other_tools.Tool, Path], scratch: Path) -> Times:
    """Time each case at each size, and check every tool's outputs."""
    times: Times = {}
    for size in SIZES:
        trees = [
            _Tree(tool, bin_directories[tool], scratch, size)
            for tool in bin_directories
            if size <= tool.max_size
        ]
        round_counts = (3 if size < SIZES[-1] else 1, 11, 11)
        for case, round_count, step in zip(CASES, round_counts, _Tree.STEPS, strict=True):
            medians = timing.measure_interleaved(
                round_count, [partial(step, tree) for tree in trees]
            )
            for tree, seconds in zip(trees, medians, strict=True):
                times[case, size, tree.tool.name] = seconds
        for tree in trees:
            tree.check_outputs()
    return times


class _Tree:
    """One tool's project."""

    def __init__(
        self, tool: other_tools.Tool, bin_directory: Path, scratch: Path, size: int
    ) -> None:
        self.tool, self._bin_directory, self._size, self._numbers = (
            tool,
            bin_directory,
            size,
            count(),
        )
        self._root = self._directory = scratch / f"{tool.name}-{size}"

    def _run(self, commands: tuple[str, ...]) -> float:
        processes = (
            other_tools.make_command(self._bin_directory, text.split(), self._directory)
            for text in commands
        )
        return timing.time_commands(*processes).seconds

    def time_first_run(self) -> float:
        """Time a run of a new project."""
        self._directory = self._root / str(next(self._numbers))
        code_plans.write_sources(self._directory, self._size)
        self.tool.write(self._directory, self._size)
        return self._run(self.tool.commands)

    def time_no_change(self) -> float:
        """Time a repeated run."""
        return self._run(self.tool.commands[-1:])

    def time_edit(self) -> float:
        """Time a run after one leaf's source has changed."""
        edit = next(self._numbers)
        code_plans.get_source_path(self._directory, self._size - 2 - edit).write_text(
            f"edit {edit}\n"
        )
        return self.time_no_change()

    def check_outputs(self) -> None:
        """Exit unless the outputs equal independently computed digests."""
        expected = code_plans.compute_expected_outputs(self._directory, "tree", self._size)
        if self.tool.read_outputs(self._directory, self._size) != expected:
            raise SystemExit(f"{self.tool.name} gave wrong outputs at {self._size} jobs.")

    STEPS = (time_first_run, time_no_change, time_edit)

"""`python -m benchmarks [SECTION...]`: measures, and rewrites sections of docs/benchmarks.md."""

import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

from benchmarks import calls, comparison, other_tools, pipeline, scaling, tables

_ROOT = Path(__file__).parents[1]
_PAGE = _ROOT / "docs" / "benchmarks.md"


@cache
def _install(tool: str, *requirements: str) -> Path:
    """Install `requirements` into a virtual environment of their own, and return its `bin`."""
    environment = _ROOT / "build" / "bench" / tool.lower()
    if not environment.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    subprocess.run([environment / "bin/pip", "install", "--quiet", *requirements], check=True)
    return environment / "bin"


def _install_hornwork() -> Path:
    return _install("Hornwork", str(_ROOT))


def _measure_pipeline(scratch: Path) -> str:
    bins = {tool: _install(tool, *names) for tool, names in pipeline.REQUIREMENTS.items()}
    table = tables.format_table(pipeline.HEADING, pipeline.compare_tools(bins, scratch))
    pins = [names[0] for names in pipeline.REQUIREMENTS.values()][1:]
    return f"{pipeline.ITEM_COUNT:,} items; `{'`, `'.join(pins)}`.\n\n{table}"


def _measure_pipeline_scaling(scratch: Path) -> str:
    rows = pipeline.measure_scaling(_install_hornwork(), scratch)
    return tables.format_table(pipeline.SCALING_HEADING, rows)


def _measure_workers(scratch: Path) -> str:
    rows = calls.measure_workers(scratch, _install_hornwork())
    return tables.format_table(calls.WORKER_HEADING, rows)


def _measure_tree(scratch: Path) -> str:
    tools = (other_tools.HORNWORK, other_tools.DOIT, other_tools.SNAKEMAKE)
    bins = {tool: _install(tool.name, tool.requirement) for tool in tools}
    times = comparison.compare_tools(bins, scratch)
    pins = "`, `".join(tool.requirement for tool in tools[1:])
    return f"`{pins}`.\n\n{tables.format_comparison(times, [tool.name for tool in tools])}"


def _measure_scaling(scratch: Path) -> str:
    by_size = scaling.measure_by_size(_install_hornwork(), scratch)
    by_history = scaling.measure_by_history(_install_hornwork(), scratch)
    size_table = tables.format_table(scaling.HEADING, by_size)
    return f"{size_table}\n\n{tables.format_table(scaling.HISTORY_HEADING, by_history)}"


def _measure_calls(scratch: Path, bin_directory: Path | None) -> str:
    columns = {
        name: calls.measure_calls(workload, scratch / name, bin_directory)
        for name, workload in calls.WORKLOADS.items()
    }
    return tables.format_calls(columns)


def _measure_features(scratch: Path) -> str:
    # Imported here, since it would add to the peak memory that the earlier sections report.
    from benchmarks import features

    rows = features.measure_features(scratch, _install("Hornwork-models", f"{_ROOT}[models]"))
    return tables.format_table(features.HEADING, rows)


# A child's peak memory includes this process's, so the sections that report it come first.
_SECTIONS: dict[str, tuple[str, Callable[[Path], str]]] = {
    "pipeline": ("A model pipeline", _measure_pipeline),
    "pipeline-scaling": ("The pipeline at ten times the size", _measure_pipeline_scaling),
    "workers": ("A command worker", _measure_workers),
    "scaling": ("Size and history", _measure_scaling),
    "tree": ("A tree of code jobs", _measure_tree),
    "command": ("Other commands", lambda scratch: _measure_calls(scratch, _install_hornwork())),
    "python": ("Other Python calls", lambda scratch: _measure_calls(scratch, None)),
    "features": ("Outputs, datasets, reuse and the model worker", _measure_features),
}


def main() -> None:
    """Measure the selected sections, saving the page after each."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of: {', '.join(_SECTIONS)}")
    names = parser.parse_args().sections or list(_SECTIONS)
    if unknown_names := set(names).difference(_SECTIONS):
        parser.error(f"unknown sections: {', '.join(unknown_names)}")
    (_ROOT / "build").mkdir(exist_ok=True)
    for name in names:
        title, measure = _SECTIONS[name]
        # Use the checkout's disk: /tmp may be in memory, where fsync costs nothing.
        with tempfile.TemporaryDirectory(dir=_ROOT / "build") as scratch:
            text = measure(Path(scratch))
        print(f"## {title}\n\n{text}\n", flush=True)
        _write_section(title, text)


def _write_section(title: str, text: str) -> None:
    parts = re.split(r"(?m)^## (.+)$", _PAGE.read_text())
    texts = dict(zip(parts[1::2], map(str.strip, parts[2::2]), strict=True)) | {title: text}
    sections = (f"## {name}\n\n{texts[name]}" for name, _ in _SECTIONS.values() if name in texts)
    _PAGE.write_text("\n\n".join([_format_introduction(), *sections]) + "\n")


def _format_introduction() -> str:
    cpu_info = Path("/proc/cpuinfo").read_text() if platform.system() == "Linux" else ""
    model = re.search(r"model name\s*: (.+)", cpu_info)
    return (
        "# Benchmarks\n\nWritten by `make bench`. [Performance](performance.md) gives the method."
        f"\n\nMeasured on {os.cpu_count()} cores of {model[1] if model else platform.machine()}, "
        f"{platform.system()}, with Python {platform.python_version()}."
    )


if __name__ == "__main__":
    main()

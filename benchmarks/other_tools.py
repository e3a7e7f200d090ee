"""The tree of `code_plans` for each tool, at that tool's fastest settings."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks import code_plans
from benchmarks.timing import Command
from hornwork.session import open_session
from hornwork.views.status import read_current_outputs

_DODO = """import hashlib

DOIT_CONFIG = {{"backend": "json", "verbosity": 0, "reporter": "zero"}}


def link(sources, target):
    parts = [open(path, "rb").read() for path in sources]
    with open(target, "w") as file:
        file.write(hashlib.sha256(b"".join(parts)).hexdigest())


def task_link():
    for job in range({size}):
        sources = [f"src/{{job}}.txt"] + ([f"out/{{(job - 1) // 4}}"] if job else [])
        target = f"out/{{job}}"
        action = (link, [sources, target])
        yield {{"name": job, "file_dep": sources, "targets": [target], "actions": [action]}}
"""
_SNAKEFILE = """import hashlib


def sources(wildcards):
    job = int(wildcards.job)
    return [f"src/{{job}}.txt"] + ([f"out/{{(job - 1) // 4}}"] if job else [])


rule all:
    input: [f"out/{{job}}" for job in range({size})]


rule link:
    input: sources
    output: "out/{{job}}"
    run:
        parts = [open(path, "rb").read() for path in input]
        with open(output[0], "w") as file:
            file.write(hashlib.sha256(b"".join(parts)).hexdigest())
"""


class Tool(NamedTuple):
    """How to install, run and check one tool."""

    name: str
    # What pip installs, in an environment that holds nothing else.
    requirement: str
    # The commands of a first run. The last is also the one that is repeated.
    commands: tuple[str, ...]
    write: Callable[[Path, int], None]
    read_outputs: Callable[[Path, int], list[bytes]]
    max_size: int = 10_000


def _make_project_writer(name: str, text: str) -> Callable[[Path, int], None]:
    def write(directory: Path, size: int) -> None:
        (directory / name).write_text(text.format(size=size))
        (directory / "out").mkdir()

    return write


def _read_output_files(directory: Path, size: int) -> list[bytes]:
    return [(directory / "out" / str(job)).read_bytes() for job in range(size)]


def _read_recorded_outputs(directory: Path, size: int) -> list[bytes]:
    """Use one session, since each API call would stat every source again."""
    with open_session(directory / "run", read_only=True) as session:
        return [(read_current_outputs(session, f"j{job}") or {})["out"] for job in range(size)]


HORNWORK = Tool(
    "Hornwork",
    str(Path(__file__).parents[1]),
    ("hornwork start run --plan plan.yaml", "hornwork advance run"),
    lambda directory, size: code_plans.write_plan(directory, "tree", size),
    _read_recorded_outputs,
)
DOIT = Tool(
    "doit", "doit==0.37.0", ("doit",), _make_project_writer("dodo.py", _DODO), _read_output_files
)
SNAKEMAKE = Tool(
    "Snakemake",
    "snakemake==8.30.0",
    ("snakemake --cores=1 --force-use-threads --scheduler=greedy --quiet=all",),
    _make_project_writer("Snakefile", _SNAKEFILE),
    _read_output_files,
    max_size=1_000,
)


def make_command(bin_directory: Path, argv: list[str], directory: Path) -> Command:
    """Return the command `argv`, whose program is in `bin_directory`."""
    return Command([str(bin_directory / argv[0]), *argv[1:]], directory)

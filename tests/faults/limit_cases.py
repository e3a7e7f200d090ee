"""python -m tests.faults.limit_cases [NAME...]: measures a command at each limit and just above.

Each case prepares a directory for a given size, and returns the command's arguments.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from hornwork.model import limits
from hornwork.store.plan_store import MAX_ROSTER_JOBS
from tests.support.harness import RunHarness, save_file, write_library
from tests.support.plan_builders import (
    format_roster,
    make_checked_plan,
    make_file_input,
    make_model_job,
    make_plan,
    make_roster_plan,
)

# Runs the command, and adds this process's counters to what it prints.
_MEASURING_SCRIPT = """
import sys, time
from hornwork.cli.main import run_command
code = run_command(sys.argv[1:])
for name in ("io", "status"):
    sys.stderr.write(open(f"/proc/self/{name}").read())
sys.stderr.write(f"seconds: {time.process_time()}")
sys.exit(code)
"""
_ONE_JOB = "type: type.yaml\njobs:\n  entry: {kind: code, handler: jobs.echo}\n"


class ResourceUsage(NamedTuple):
    code: int
    document: dict
    read: int
    memory: int
    # CPU time.
    seconds: float


def measure_command(*arguments):
    command = [sys.executable, "-c", _MEASURING_SCRIPT, *map(str, arguments), "--json"]
    process = subprocess.run(command, capture_output=True, text=True)
    counters = dict(
        line.split()[:2] for line in process.stderr.split("\n") if len(line.split()) > 1
    )
    memory, seconds = int(counters["VmHWM:"]) * 1024, float(counters["seconds:"])
    return ResourceUsage(
        process.returncode, json.loads(process.stdout), int(counters["rchar:"]), memory, seconds
    )


def _prepare_start(directory, jobs=(), text=None, **extra):
    path = write_library(directory / "library", dict(jobs), **extra)
    if text is not None:
        save_file(path, text)
    return "start", directory / "run", "--plan", path


def prepare_plan_bytes(directory, size):
    return _prepare_start(directory, text=(_ONE_JOB + "#").ljust(size, "x"))


def _prepare_roster_job(directory, padding):
    """Use a roster, because it accepts arbitrary extra values."""
    harness = RunHarness(
        directory, make_roster_plan(), files={"roster.yaml": f"items: []\nfiller: {padding}\n"}
    )
    return "advance", harness.run


def prepare_values(directory, size):
    # The mapping, its two keys and its two lists are values too.
    return _prepare_roster_job(directory, f"[{'ab, ' * (size - 5)}]")


def prepare_aliases(directory, size):
    copies, rest = divmod(size - 5, 1000)
    return _prepare_roster_job(
        directory, f"[&a [{'ab, ' * 999}], {'*a, ' * (copies - 1)}{'ab, ' * rest}]"
    )


def prepare_nesting(directory, size):
    return _prepare_roster_job(directory, "[" * (size - 1) + "]" * (size - 1))


def prepare_jobs(directory, size):
    return _prepare_start(directory, {f"job{n}": make_model_job() for n in range(size)})


def prepare_inputs(directory, size):
    # Each job has its own refusal and its instruction, beside the group.
    group = {f"file{n}": "instruction.md" for n in range(98)}
    jobs = {f"job{n}": make_model_job() | {"criteria": ["all"]} for n in range(-(-size // 100))}
    return _prepare_start(directory, jobs, criteria={"all": group})


def prepare_name(directory, size):
    return _prepare_start(directory, {"n" * size: make_model_job()})


def prepare_keys(directory, size):
    harness = RunHarness(
        directory, make_roster_plan(), files={"roster.yaml": format_roster(*map(str, range(size)))}
    )
    return "advance", harness.run, "--max-open", "8"


def prepare_instances(directory, size):
    extra = {f"more{n}": make_model_job(each="roster") for n in range(18)}
    harness = RunHarness(directory, make_roster_plan(*map(str, range(-(-size // 20))), **extra))
    return "advance", harness.run, "--max-open", "8"


def prepare_directory_files(directory, size):
    harness = RunHarness(
        directory,
        make_plan(reader=make_model_job(it=make_file_input("many"))),
        files={"many/0": ""},
    )
    for number in range(size):
        (harness.library / "many" / str(number)).touch()
    return "advance", harness.run


def _prepare_written_output(directory):
    harness = RunHarness(directory, make_checked_plan())
    harness.advance()
    harness.write("writer", "A")
    return harness


def prepare_output_bytes(directory, size):
    harness = _prepare_written_output(directory)
    os.truncate(harness.handouts["writer"].outputs["text"], size)
    return "advance", harness.run, "--completed", "writer@1"


def prepare_results_bytes(directory, size):
    harness, entry = (
        _prepare_written_output(directory),
        '{"attempt": "writer@1", "outcome": "completed"}',
    )
    save_file(
        directory / "results.json",
        f"[{','.join([entry] * (size // (len(entry) + 1) - 1))}]".ljust(size),
    )
    return "advance", harness.run, "--results", directory / "results.json"


def prepare_shared_file(directory, size):
    readers = {f"reader{n}": make_model_job(big=make_file_input("big.txt")) for n in range(50)}
    harness = RunHarness(directory, make_plan(**readers), files={"big.txt": "Text.\n" * 999})
    os.truncate(harness.library / "big.txt", size)
    return "advance", harness.run


LIMITS = {
    prepare_plan_bytes: limits.MAX_DOCUMENT_BYTES,
    prepare_results_bytes: limits.MAX_DOCUMENT_BYTES,
    prepare_values: limits.MAX_DOCUMENT_NODES,
    prepare_aliases: limits.MAX_DOCUMENT_NODES,
    prepare_nesting: limits.MAX_NESTING_DEPTH,
    prepare_jobs: limits.MAX_JOBS,
    prepare_inputs: limits.MAX_INPUTS,
    prepare_name: limits.MAX_NAME_BYTES,
    prepare_keys: limits.MAX_KEYS,
    prepare_instances: MAX_ROSTER_JOBS,
    prepare_directory_files: limits.MAX_DIRECTORY_FILES,
    prepare_output_bytes: limits.MAX_OUTPUT_BYTES,
}


def main(names):
    sizes = [(case, size) for case, limit in LIMITS.items() for size in (limit, limit + 1)]
    for case, size in [*sizes, (prepare_shared_file, 1024 * limits.MIB)]:
        if (name := case.__name__.removeprefix("prepare_")) in names or not names:
            with tempfile.TemporaryDirectory() as directory:
                usage = measure_command(*case(Path(directory), size))
            print(
                f"{name:16}{size:14,}  exit {usage.code}  {usage.seconds:5.1f} s  "
                f"{usage.memory / 1e6:5.0f} MB of memory  {usage.read / 1e6:5.0f} MB read",
                flush=True,
            )


if __name__ == "__main__":
    main(sys.argv[1:])

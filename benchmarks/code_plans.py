"""Plans of code jobs, each of which hashes its own source with the outputs that it reads."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

# Maps a job's index and the job count to the indexes of the jobs that it reads.
Shape = Callable[[int, int], Sequence[int]]
SHAPES: dict[str, Shape] = {
    "tree": lambda job, size: [(job - 1) // 4] if job else [],
    "chain": lambda job, size: [job - 1] if job else [],
    "fan-in": lambda job, size: range(job) if job == size - 1 else [],
}

_HANDLER = """import hashlib


def link(attempt):
    parts = [attempt.read(name) or b"" for name in attempt.inputs]
    return {"out": hashlib.sha256(b"".join(parts)).hexdigest().encode()}


def last(attempt):
    attempt.judge("out", outcome="accepted")
    return link(attempt)


link.safe_to_try = last.safe_to_try = True
"""


def get_source_path(directory: Path, job: int) -> Path:
    """Return the source file of the job with index `job`."""
    return directory / "src" / f"{job}.txt"


def write_sources(directory: Path, size: int) -> None:
    """Write the source files of `size` jobs."""
    (directory / "src").mkdir(parents=True)
    for job in range(size):
        get_source_path(directory, job).write_text(f"source {job}\n")


def write_plan(directory: Path, shape: str, size: int) -> None:
    """Write a plan whose last job fills the only role, so that the run ends publishable."""
    lines = ["type: type.yaml", "jobs:"]
    for job in range(size):
        lines += [f"  j{job}:", "    kind: code", "    outputs: [out]"]
        is_last = job == size - 1
        lines += (
            ["    handler: work.last", "    role: last"] if is_last else ["    handler: work.link"]
        )
        lines += ["    inputs:", f"      source: {{file: src/{job}.txt}}"]
        lines += [f'      p{n}: {{output: "j{n}:out"}}' for n in SHAPES[shape](job, size)]
    (directory / "plan.yaml").write_text("\n".join(lines) + "\n")
    (directory / "type.yaml").write_text("roles:\n  last: {path: last.txt}\n")
    (directory / "work.py").write_text(_HANDLER)


def compute_expected_outputs(directory: Path, shape: str, size: int) -> list[bytes]:
    """Return each job's output for the current sources."""
    outputs: list[bytes] = []
    for job in range(size):
        parts = [
            get_source_path(directory, job).read_bytes(),
            *(outputs[n] for n in SHAPES[shape](job, size)),
        ]
        outputs.append(hashlib.sha256(b"".join(parts)).hexdigest().encode())
    return outputs

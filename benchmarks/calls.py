"""The other operations, through the command and through Python."""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import hornwork
from benchmarks import other_tools, review_plans, timing
from hornwork.plans.standin.__main__ import answer_handout

WORKER_HEADING = ("worker", "time per call", "CPU per call")
_SINGLE_RESULT_COUNT, _BATCH_SIZE, _DRIVEN_KEY_COUNT = 5, 500, 200
Worker = Callable[[Iterable[hornwork.Handout]], list[hornwork.AttemptResult]]


class Workload(NamedTuple):
    """A plan, the worker that answers it, and what to query and edit."""

    write: Callable[[Path], object]
    worker: Worker
    # A job to explain, and a file that the checks read.
    job: str
    criteria: str
    parameters: tuple[tuple[str, str], ...] = ()


def _run_stand_in(handouts: Iterable[hornwork.Handout]) -> list[hornwork.AttemptResult]:
    results = []
    for handout in handouts:
        answer_handout(handout.prompt)
        results.append(hornwork.AttemptResult(handout.attempt))
    return results


def _make_workload(write: Callable[[Path, int], None], size: int, job: str) -> Workload:
    return Workload(
        lambda directory: write(directory, size), review_plans.answer_handouts, job, "contract.yaml"
    )


WORKLOADS = {
    "analysis": Workload(
        partial(shutil.copytree, Path(__file__).parents[1] / "plans" / "analysis"),
        _run_stand_in,
        "synthesis",
        "contracts/report.yaml",
        (("source", str(Path(json.__file__).parent)),),
    ),
    "1,000 jobs": _make_workload(review_plans.write_reviewed, 1_000, "apply-verdict100"),
    "10,000 jobs": _make_workload(review_plans.write_reviewed, 10_000, "apply-verdict1000"),
    "5,000 keys": _make_workload(review_plans.write_keyed, 5_000, "report[k1000]"),
}


def measure_calls(
    workload: Workload, directory: Path, bin_directory: Path | None
) -> dict[str, float]:
    """Time each operation on one run: by command, or in Python if `bin_directory` is None."""
    workload.write(directory)
    run, plan, times = directory / "run", directory / "plan.yaml", {}

    def time_operation(argv: list[str], function: Callable[..., Any], *arguments: Any) -> float:
        if bin_directory is None:
            return timing.time_call(lambda: function(run, *arguments))
        command = other_tools.make_command(
            bin_directory, ["hornwork", argv[0], "run", *argv[1:]], directory
        )
        return timing.time_commands(command).seconds

    def submit_results(max_count: int | None, reserved_count: int = 0) -> float:
        results = workload.worker(handouts[: len(handouts) - reserved_count][:max_count])
        del handouts[: len(results)]
        (directory / "results.json").write_text(
            json.dumps([{"attempt": r.attempt} for r in results])
        )
        return time_operation(["advance", "--results", "results.json"], hornwork.advance, results)

    def submit_one_result() -> float:
        handouts.extend(() if handouts else hornwork.inspect(run).open_attempts)
        return submit_results(1)

    options = [f"--param={name}={value}" for name, value in workload.parameters]
    start_argv = ["start", "--plan", "plan.yaml", *options]
    times["start"] = time_operation(start_argv, hornwork.start_run, plan, dict(workload.parameters))
    times["first call"] = time_operation(["advance"], hornwork.advance)
    times["first status"] = time_operation(["status"], hornwork.inspect)
    handouts = hornwork.inspect(run).open_attempts
    if len(handouts) > _SINGLE_RESULT_COUNT + 1:
        times[f"report {_BATCH_SIZE} results"] = submit_results(
            _BATCH_SIZE, reserved_count=_SINGLE_RESULT_COUNT + 1
        )
        submit_results(None, reserved_count=_SINGLE_RESULT_COUNT + 1)
    times["report one result"] = timing.measure_median(_SINGLE_RESULT_COUNT, submit_one_result)
    job, page = workload.job, directory / "run" / "report.html"
    repeated_calls = {
        "nothing changed": partial(time_operation, ["advance"], hornwork.advance),
        "status": partial(time_operation, ["status"], hornwork.inspect),
        "why JOB": partial(time_operation, ["why", job], hornwork.explain, job),
        "why": partial(time_operation, ["why"], hornwork.explain),
        "preview": partial(time_operation, ["preview"], hornwork.preview),
        "log": partial(time_operation, ["log"], hornwork.log),
        "report": partial(time_operation, ["report", "--output", str(page)], hornwork.report, page),
    }
    for name, call in repeated_calls.items():
        times[name] = timing.measure_median(3 if name == "report" else 5, call)
    with (directory / workload.criteria).open("a") as criteria:
        criteria.write("# Edited.\n")
    times["edit the checks' criteria"] = time_operation(["advance"], hornwork.advance)
    return times


def measure_workers(scratch: Path, bin_directory: Path) -> Iterator[list[str]]:
    """Yield rows of `WORKER_HEADING` for `drive` with `cat` as the worker, and for `cat` alone.

    The cost of a call is the difference between two run sizes, which excludes start-up.
    """
    (reply := scratch / "reply.md").write_text("# Report\n\n## Findings\n\nNone.\n")
    drive = ["hornwork", "drive", "run", "--plan", "plan.yaml", "--jobs", "32", "--pipe", "--raw"]
    costs: dict[str, list[timing.Cost]] = {"`drive` with `cat`, and a check": [], "`cat` alone": []}
    for key_count in (_DRIVEN_KEY_COUNT, 3 * _DRIVEN_KEY_COUNT):
        review_plans.write_keyed(directory := scratch / str(key_count), key_count)
        argv = [*drive, "--worker", f"cat {reply}"]
        drive_costs, cat_costs = costs.values()
        drive_costs.append(
            timing.time_commands(other_tools.make_command(bin_directory, argv, directory))
        )
        cat = timing.Command(["cat", str(reply)], directory)
        cat_costs.append(timing.time_commands(*[cat] * key_count))
    for name, (small, large) in costs.items():
        totals = (large.seconds - small.seconds, large.cpu_seconds - small.cpu_seconds)
        yield [name, *(f"{total / (2 * _DRIVEN_KEY_COUNT) * 1000:.1f} ms" for total in totals)]

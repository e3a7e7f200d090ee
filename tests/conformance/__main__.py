"""python -m tests.conformance: runs numbered histories in shards, and fails if any does."""

import argparse
import os
import sys
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from .coverage_targets import COVERAGE_TARGETS
from .machine import FINISHED, ConformanceMachine, SucceedingWorkersMachine, run_histories
from .properties import PROPERTIES

SHARD_SIZE = 50


def run_shard(numbers, shrink):
    counts, failures, started = Counter(), {}, time.process_time()
    for number in numbers:
        machine = SucceedingWorkersMachine if number % 10 == 9 else ConformanceMachine
        try:
            counts += run_histories(machine, histories=1, seed=number, shrink=shrink)
        except Exception:
            failures[number] = traceback.format_exc()
    counts["seconds"] = time.process_time() - started
    return counts, failures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--histories", type=int, default=10_000)
    parser.add_argument("--first", type=int, default=0, help="the number of the first history")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--shrink", action="store_true", help="spend minutes on each failure")
    options = parser.parse_args()
    if min(options.histories, options.workers) < 1:
        parser.error("--histories and --workers must be at least 1")

    numbers = range(options.first, options.first + options.histories)
    size = SHARD_SIZE
    shards = [numbers[start : start + size] for start in range(0, len(numbers), size)]
    total, failed = Counter(), []
    with ProcessPoolExecutor(options.workers) as pool:
        map_shards = map if options.workers == 1 else pool.map
        for counts, failures in map_shards(partial(run_shard, shrink=options.shrink), shards):
            total += counts
            failed += failures
            print(*failures.values(), sep="", end="")
            print(
                f"{total['histories']} passed, {len(failed)} failed of {len(numbers)}", flush=True
            )

    names = [*COVERAGE_TARGETS, *(check.__name__ for check in PROPERTIES), FINISHED]
    print("\nHistories that reached each state, or gave each property something to check:")
    print(*(f"{total[name]:7} {name}" for name in names), sep="\n")
    print(
        f"\n{total['histories']} histories of {total['steps']} steps in all passed, "
        f"in {total['seconds']:.0f} s of processor time."
    )
    if failed:
        print("FAILED:", *failed)
        print(f"To shrink one: make soak SOAK='--first {failed[0]} --histories 1 --shrink'")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

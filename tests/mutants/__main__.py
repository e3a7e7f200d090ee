"""python -m tests.mutants [WORD...]: fails unless every mutant is caught."""

import argparse
import os
import sys
import tempfile
from collections import Counter

import pytest

from tests.mutants.runner import MutationRunner

# A mutant exists in one process only, so these tests must not rely on subprocesses.
TEST_PATHS = (
    *("rules", "scenarios", "explanations", "reuse", "executor/test_handed_inputs.py"),
    *("store/test_amend.py", "store/test_directories.py"),
    *("coordinator/test_budgets.py", "coordinator/test_holds.py", "coordinator/test_outages.py"),
    *("coordinator/test_inherited_holds.py", "coordinator/test_interrupted_drive.py"),
    *("loader/test_datasets.py", "loader/test_projections.py"),
    *("handlers/test_assemble.py", "handlers/test_publish.py"),
)
EXCLUSION_OPTIONS = (
    "--ignore=tests/reuse/test_commands.py",
    # These contain the rules' text, so they fail on any mutant, whatever its behaviour.
    "--ignore=tests/explanations/test_transcripts.py",
    "--deselect=tests/explanations/test_query.py::test_the_rule_reference",
    # A scenario documents the purpose of a condition; a random history does not.
    "--ignore=tests/explanations/test_properties.py",
)


def main():
    """Test the selected mutants, and return the exit code."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "patterns", nargs="*", help="only mutants whose file or label has one of these"
    )
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument(
        "--quick",
        action="store_true",
        help="skip the tests whose trace shows no effect of a mutant",
    )
    options = parser.parse_args()

    def is_selected(mutant):
        return any(
            pattern in f"{mutant.rule.file} {mutant.name}" for pattern in options.patterns or [""]
        )

    # The runs are temporary, so keep them in memory where possible.
    with tempfile.TemporaryDirectory(
        dir="/dev/shm" if os.path.isdir("/dev/shm") else None
    ) as scratch:
        runner = MutationRunner(is_selected, options.workers, scratch, quick=options.quick)
        suites = [f"tests/{path}" for path in TEST_PATHS]
        code = pytest.main(
            [*suites, "-qq", f"--basetemp={scratch}/original", *EXCLUSION_OPTIONS], plugins=[runner]
        )
    for name in runner.failing_tests:
        print(f"FAILS ON THE ORIGINAL RULES {name}")
    kill_counts = Counter(cause for cause, _ in runner.results.values())
    survivor_count = len(runner.mutants) - len(runner.results)
    print(
        f"{len(runner.mutants)} mutants: {kill_counts['loader']} rejected by the loader, "
        f"{kill_counts['test']} caught by a test, {kill_counts['timeout']} by a timeout; "
        f"{survivor_count} survived."
    )
    return 1 if code or survivor_count or runner.failing_tests or not runner.mutants else 0


if __name__ == "__main__":
    sys.exit(main())

"""A pytest plugin that collects the tests once, and runs them on each mutant in a forked child."""

import faulthandler
import json
import os
import resource
import shutil
import signal
import tempfile
from collections import Counter
from itertools import takewhile
from multiprocessing import get_context
from pathlib import Path

from _pytest.runner import runtestprotocol

import hornwork.rules
from hornwork.datalog.parser import parse_rule_set
from hornwork.facts.rule_files import read_rule_files
from tests.mutants.mutations import generate_mutants
from tests.mutants.selection import ReadTracer

# CPU time, not wall time, so that a loaded machine kills no mutant.
TEST_CPU_TIMEOUT_SECONDS = 20
# For a mutant that leaves a drive waiting forever, and so uses no CPU time.
TEST_WALL_TIMEOUT_SECONDS = 40
_runner = None


class MutationRunner:
    """Runs, for each selected mutant, the tests that reach its predicate until one fails."""

    def __init__(self, is_selected, workers, scratch, *, quick=False):
        self.quick = quick
        self.texts = read_rule_files()
        self.mutants = [mutant for mutant in generate_mutants(self.texts) if is_selected(mutant)]
        self.workers, self.scratch = workers, scratch
        # `results` maps each killed mutant to ("loader" | "test" | "timeout", test id).
        self.results, self.failing_tests, self.passing_tests = {}, [], set()

    def pytest_runtestloop(self, session):
        global _runner
        _runner, cache = self, session.config.cache
        self.tests = {test.nodeid: test for test in session.items}
        self.killing_tests = cache.get("mutants/killing_tests", {})
        loaded = []
        for mutant in self.mutants:
            if mutant.is_refused_by_loader(self.texts):
                self.results[mutant.name] = ("loader", None)
            else:
                loaded.append(mutant)
        self._trace_original_rules(loaded)
        # Control run: a test that fails in a child with no mutation would kill every mutant.
        while result := _run_mutant(None):
            self.passing_tests.update(takewhile(result[1].__ne__, self.test_hints))
            self.failing_tests.append(result[1])
            del self.test_hints[result[1]]
        print(f"{len(loaded)} mutants load; trying {len(self.test_hints)} tests", flush=True)
        with get_context("fork").Pool(self.workers) as pool:
            for mutant, result in zip(loaded, pool.imap(_run_mutant, loaded), strict=True):
                if result is None:
                    print(f"SURVIVED {mutant.rule.file}: {mutant.name}", flush=True)
                else:
                    if result[0] == "timeout":
                        print(f"TIMED OUT {mutant.rule.file}: {mutant.name}", flush=True)
                    self.results[mutant.name], self.killing_tests[mutant.name] = result, result[1]
                    cache.set("mutants/killing_tests", self.killing_tests)
        return True

    def _trace_original_rules(self, mutants):
        rule_set, self.test_hints, self.reached = parse_rule_set(self.texts), {}, {}
        mutated = {mutant.rule.head.predicate for mutant in mutants}
        for name, test in self.tests.items():
            with ReadTracer(rule_set, mutants) as tracer:
                # Tests that count reads fail here, because the tracer adds reads.
                fails_when_traced = not _run_test(test)
            if reached := tracer.reached & mutated:
                self.test_hints[name] = (
                    tracer.changed_counts,
                    tracer.unknown_counts,
                    fails_when_traced,
                )
                self.reached[name] = reached

    def order_tests(self, mutant):
        """Return the tests to run on `mutant`, most likely to fail first."""
        if mutant is None:
            return [name for name in self.test_hints if name not in self.passing_tests]
        name = mutant.name
        kill_counts = Counter(self.killing_tests.values())

        def rank_test(test):
            changed_counts, unknown_counts, fails_when_traced = self.test_hints[test]
            return (
                test == self.killing_tests.get(name),
                changed_counts[name] > 0,
                unknown_counts[name] > 0,
                fails_when_traced,
            )

        tests = [
            test for test in self.test_hints if mutant.rule.head.predicate in self.reached[test]
        ]
        if self.quick:
            tests = [test for test in tests if any(rank_test(test)[:3])]
        return sorted(tests, key=lambda test: (rank_test(test), kill_counts[test]), reverse=True)

    def run_mutated(self, mutant, directory, progress):
        """In a child process, return 0 if every test passes and 1 otherwise; or die of SIGPROF."""
        for file, text in mutant.apply(self.texts) if mutant else self.texts:
            (directory / file).parent.mkdir(exist_ok=True)
            (directory / file).write_text(text, encoding="utf-8")
        hornwork.rules.__file__ = str(directory / "__init__.py")
        read_rule_files.cache_clear()
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
        null_file = os.open(os.devnull, os.O_WRONLY)
        for name in self.order_tests(mutant):
            progress.write_text(json.dumps(name))
            self.tests[name].config._tmp_path_factory._basetemp = directory
            signal.setitimer(signal.ITIMER_PROF, TEST_CPU_TIMEOUT_SECONDS)
            faulthandler.dump_traceback_later(TEST_WALL_TIMEOUT_SECONDS, file=null_file, exit=True)
            if not _run_test(self.tests[name]):
                return 1
        return 0


def _run_test(test):
    # Formatting a failure takes pytest longer than running the test.
    test.repr_failure = lambda *_, **__: "failed"
    return not any(report.failed for report in runtestprotocol(test, log=False, nextitem=None))


def _run_mutant(mutant):
    directory = Path(tempfile.mkdtemp(dir=_runner.scratch))
    progress = directory / "progress.json"
    if (child := os.fork()) == 0:
        try:
            os._exit(_runner.run_mutated(mutant, directory, progress))
        finally:
            os._exit(2)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    cause = {1: "test", -signal.SIGPROF: "timeout"}.get(code)
    result = cause and (cause, json.loads(progress.read_text()))
    shutil.rmtree(directory)
    if code and not cause:
        raise RuntimeError(f"the child for {mutant and mutant.name} exited with {code}")
    return result

"""Several processes on one run, and several runs in one process."""

import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support.harness import AdvanceSummary, RunHarness
from tests.support.plan_builders import (
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_plan,
    make_role_input,
    make_roster_plan,
    make_self_accepting_job,
)
from tests.support.processes import HORNWORK, TIMEOUT_SECONDS

KEYS = [f"k{number:02}" for number in range(24)]


def run_concurrently(run, argument_lists):
    processes = [
        subprocess.Popen(
            [*HORNWORK, "advance", run, "--json", "--wait", str(TIMEOUT_SECONDS), *arguments],
            stdout=subprocess.PIPE,
        )
        for arguments in argument_lists
    ]
    outputs = [process.communicate(timeout=TIMEOUT_SECONDS)[0] for process in processes]
    assert [process.returncode for process in processes] == [0] * len(processes), outputs
    documents = list(map(json.loads, outputs))
    ran = [job for item in documents for job in item["ran"]]
    return sorted(ran), sorted(out["attempt"] for item in documents for out in item["handouts"])


def test_eight_processes_run_and_hand_out_each_job_once(tmp_path):
    harness = RunHarness(tmp_path, make_roster_plan(*KEYS))
    first_attempts = [f"review[{key}]@1" for key in KEYS]
    assert run_concurrently(harness.run, [["--max-open", str(3 * n)] for n in range(1, 9)]) == (
        ["list"],
        first_attempts,
    )
    for handout in harness.status.open_attempts:
        handout.outputs["text"].write_text("bad")
    # Each result is reported by two of the processes.
    reports = [[f"--completed={item}" for item in first_attempts[n % 4 :: 4]] for n in range(8)]
    assert run_concurrently(harness.run, reports) == (
        [f"check[{key}]" for key in KEYS],
        [f"review[{key}]@2" for key in KEYS],
    )


JOBS_MODULE = """
from words import WORD

def say(attempt):
    import words
    import tests.faults.test_concurrency as test
    test.barrier.wait()
    import words as again
    attempt.judge("text", outcome="accepted")
    return {"text": f"{WORD} {words.WORD} {again.WORD} {attempt.job}".encode()}
"""
barrier = None


def make_word_harness(directory, word):
    """A library whose `jobs.py` and `words.py` have the same names as every other's."""
    jobs = {
        name: make_code_job("say", name, it=make_file_input("words.py")) for name in ("one", "two")
    }
    files = {"jobs.py": JOBS_MODULE, "words.py": f"WORD = {word!r}"}
    return RunHarness(directory / word, make_plan(**jobs), files=files)


def get_expected_output(word):
    return {name: f"{word} {word} {word} {name}" for name in ("one", "two")}


def test_two_libraries_each_keep_their_own_jobs_module(tmp_path):
    global barrier
    barrier = threading.Barrier(1)
    harnesses = {word: make_word_harness(tmp_path, word) for word in ("red", "blue")}
    for word, harness in harnesses.items():
        assert harness.advance() == AdvanceSummary(ran="one two")
        assert harness.members == get_expected_output(word)


def test_two_threads_inside_handlers_at_once_do_not_mix(tmp_path):
    global barrier
    barrier = threading.Barrier(2, timeout=TIMEOUT_SECONDS)
    harnesses = {word: make_word_harness(tmp_path, word) for word in ("red", "blue")}
    with ThreadPoolExecutor(2) as threads:
        assert (
            list(threads.map(RunHarness.advance, harnesses.values()))
            == [AdvanceSummary(ran="one two")] * 2
        )
    assert {word: harness.members for word, harness in harnesses.items()} == {
        word: get_expected_output(word) for word in harnesses
    }


def test_two_threads_evaluate_rules_independently(tmp_path):
    def run_corrections(word):
        harness = RunHarness(
            tmp_path / word,
            make_checked_plan(copy=make_self_accepting_job("copy", it=make_role_input("report"))),
        )
        steps = [harness.advance()] + [
            harness.submit_outputs(writer=f"bad {word} {n}") for n in range(8)
        ]
        return [*steps, harness.submit_outputs(writer=word)], harness.members

    expected = [
        AdvanceSummary(handed_out="writer"),
        *[AdvanceSummary("check", "writer")] * 8,
        AdvanceSummary(ran="check copy"),
    ]
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(run_corrections, ["red", "blue"])) == [
            (expected, {"report": word, "copy": word}) for word in ("red", "blue")
        ]


def test_threads_on_one_run_hand_each_job_out_once(tmp_path):
    harness = RunHarness(tmp_path, make_roster_plan(*KEYS))
    with ThreadPoolExecutor(4) as threads:
        steps = threads.map(lambda n: harness.advance(max_open=6 * n), range(1, 5))
    handed_out_jobs = [job for step in steps for job in step.handed_out.split()]
    assert sorted(handed_out_jobs) == [f"review[{key}]" for key in KEYS]

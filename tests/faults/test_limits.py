"""Each limit, long chains, and large inputs."""

import os
from pathlib import Path

import pytest

import hornwork
from hornwork.model import limits
from tests.faults.limit_cases import (
    LIMITS,
    measure_command,
    prepare_directory_files,
    prepare_output_bytes,
    prepare_shared_file,
)
from tests.support.harness import AdvanceSummary, RunHarness
from tests.support.plan_builders import (
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_output_input,
    make_plan,
    make_self_accepting_job,
)

BIG_FILE = 256 * limits.MIB


def test_a_chain_of_2000_code_jobs_runs_in_one_call(tmp_path):
    jobs = {"link0": make_code_job("echo", it=make_file_input("seed.md"))}
    jobs |= {
        f"link{n}": make_code_job("echo", it=make_output_input(f"link{n - 1}"))
        for n in range(1, 1999)
    }
    jobs["end"] = make_self_accepting_job("end", it=make_output_input("link1998"))
    harness = RunHarness(tmp_path, make_plan(**jobs), files={"seed.md": "seed"})
    assert harness.advance() == AdvanceSummary(ran=" ".join(jobs))
    assert harness.last.publishable
    assert (harness.run / "artifact" / "end.md").read_text() == "seed"


requires_procfs = pytest.mark.skipif(not os.path.exists("/proc/self/io"), reason="needs Linux")
# Creating that many files is slow, so a test below lowers the limit instead.
CASES = [case for case in LIMITS if case is not prepare_directory_files]


@requires_procfs
@pytest.mark.parametrize("case", CASES)
def test_exceeding_a_limit_gives_an_error_that_names_it_within_1_gb(tmp_path, case):
    limit = LIMITS[case]
    usage = measure_command(*case(tmp_path, limit + 1))
    message = usage.document["error"] if usage.code == 2 else usage.document["stops"][0]["reason"]
    assert (f"{limit // limits.MIB} MiB" if limit % limits.MIB == 0 else f"{limit:,}") in message
    assert usage.memory < 10**9


def test_a_directory_input_is_refused_past_its_limit_and_not_at_it(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DIRECTORY_FILES", 3)
    _, run = prepare_directory_files(tmp_path / "at", 3)
    assert hornwork.advance(run).open_attempts == ["reader@1"]
    _, run = prepare_directory_files(tmp_path / "past", 4)
    with pytest.raises(hornwork.InputError, match="many is over the limit of 3 files"):
        hornwork.advance(run)


@requires_procfs
def test_a_big_file_shared_by_50_jobs_is_read_once_in_bounded_memory(tmp_path):
    advance = prepare_shared_file(tmp_path, BIG_FILE)
    opening = measure_command(*advance)
    assert (len(opening.document["handouts"]), opening.read // BIG_FILE) == (50, 1)
    assert opening.memory < 200_000_000
    for handout in opening.document["handouts"]:
        Path(handout["outputs"]["text"]).write_text("Read it.")
    closing = measure_command(
        *advance, *(f"--completed={id}" for id in opening.document["open_attempts"])
    )
    assert list(closing.document["closed"].values()) == ["completed"] * 50
    assert closing.read < BIG_FILE


@requires_procfs
def test_an_output_past_the_limit_is_refused_unread(tmp_path):
    usage = measure_command(*prepare_output_bytes(tmp_path, limits.MAX_OUTPUT_BYTES + 1))
    assert usage.read < limits.MAX_OUTPUT_BYTES / 2
    assert hornwork.inspect(tmp_path / "run").members == {}


def exceed_limit(attempt):
    if attempt.job == "output":
        return {"text": bytes(limits.MAX_OUTPUT_BYTES + 1)}
    attempt.judge("text", outcome="accepted", findings="x" * (limits.MAX_FINDINGS_BYTES + 1))
    return {"text": b""}


@pytest.mark.parametrize("job", ["output", "findings"])
def test_a_handler_that_goes_past_a_limit_fails(tmp_path, job):
    harness = RunHarness(tmp_path, make_plan(**{job: make_code_job(exceed_limit, "note")}))
    assert harness.advance() == AdvanceSummary(ran=job, stopped=job)
    assert "limit" in harness.reason
    assert harness.members == {}


def test_a_huge_problem_file_gives_a_reason_of_bounded_size(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    result = harness.write("writer", problem="The source is gone.")
    os.truncate(harness.handouts["writer"].problem, 4 * limits.MAX_OUTPUT_BYTES)
    assert harness.advance(result) == AdvanceSummary(stopped="writer")
    assert len(harness.reason) < 2 * limits.MAX_FINDINGS_BYTES

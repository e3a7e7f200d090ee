"""A kill, or a full disk, at every write point. `pytest -s` prints how many there were."""

import json
import os
import resource
import shutil
import signal
from contextlib import closing

import pytest

import hornwork
from hornwork.store import database
from hornwork.store.integrity import verify_store
from hornwork.store.record_log import RecordLog
from tests.faults.write_points import iter_fault_results, run_in_child
from tests.store.formats.fixture import extract_run, read_expected_status, summarize_status
from tests.support.harness import AdvanceSummary, RunHarness, read_directory, write_library
from tests.support.plan_builders import (
    make_check_job,
    make_checked_plan,
    make_code_job,
    make_fold_input,
    make_model_job,
    make_output_input,
    make_plan,
    make_role_input,
    make_roster_plan,
    make_self_accepting_job,
    make_verified_plan,
)

FAULTS = pytest.mark.parametrize("fault", ["kill", "full"])
# A file descriptor, opened before the fault is armed, to which `write_effect` adds one byte a run.
effects = None


def write_effect(attempt):
    os.write(effects, b".")
    return {"text": attempt.read("it")}


def prepare_plain_call(directory):
    """Replaces a member and refuses another's output; one hand-out has a previous output."""
    jobs = make_verified_plan(
        attempts=2,
        other=make_model_job("other", attempts=2),
        check_other=make_check_job("other"),
        first=make_code_job(write_effect, it=make_role_input("report")),
        second=make_code_job(write_effect, it=make_output_input("first")),
        third=make_code_job(write_effect, it=make_output_input("second")),
    )
    harness = RunHarness(directory, jobs)
    harness.advance()
    harness.advance(harness.write("writer", "A"), hold=["verifier"])
    harness.refuse("report")
    harness.advance()
    results = [harness.write("writer", "B", problem="A doubt."), harness.write("other", "bad O")]
    summary = AdvanceSummary(
        ran="check check_other first second third", handed_out="verifier other"
    )
    return harness, results, summary


def prepare_template_call(directory):
    """Installs one key, refuses another, and hands out the instances that follow."""
    jobs = make_roster_plan(
        "a",
        "b",
        "c",
        attempts=2,
        partial=True,
        first=make_code_job(write_effect, each="roster", it=make_role_input("review")),
        second=make_model_job(each="roster", attempts=1, it=make_role_input("review")),
        summary=make_self_accepting_job(
            "summary", handler="gather", members=make_fold_input("review", "outcome")
        ),
    )
    harness = RunHarness(directory, jobs)
    harness.advance()
    harness.cancel("review[c]")
    results = [harness.write("review[a]", "RA"), harness.write("review[b]", "bad RB")]
    return (
        harness,
        results,
        AdvanceSummary(ran="check[a] check[b] first[a]", handed_out="review[b] second[a]"),
    )


@pytest.fixture
def count_effects(tmp_path):
    """Yield a function that returns the number of effects since its last call."""
    global effects
    effects = os.open(tmp_path / "effects", os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def count():
        size = os.fstat(effects).st_size
        os.ftruncate(effects, 0)
        return size

    yield count
    os.close(effects)


def make_restore_function(run):
    """Return a function that restores the current content of `run`."""
    saved = shutil.copytree(run, run.with_name("saved"))

    def restore():
        shutil.rmtree(run)
        shutil.copytree(saved, run)

    return restore


def read_run_state(run):
    """All that a coordinator or a worker can see of a run, and the size of its store."""
    artifact, handouts = read_directory(run / "artifact"), read_directory(run / "handouts")
    directories = sorted(path for path in (run / "handouts").rglob("*") if path.is_dir())
    status = hornwork.inspect(run)
    opened = [vars(item) | {"age": 0} for item in status.open_attempts]
    with closing(database.open_snapshot(str(run))) as snapshot:
        report = verify_store(snapshot)
        # A fault inside a handler adds an `interrupted` record, and nothing else may differ.
        records = RecordLog(snapshot).iter_records_after()
        verification = report._replace(records=sum(r.kind != "interrupted" for r in records))
    return vars(status) | {"open_attempts": opened}, artifact, handouts, directories, verification


def assert_expected_exit(fault, outcome):
    if fault == "kill":
        assert outcome.code == -signal.SIGKILL, outcome
    else:
        # A write that only keeps a cache may fail unnoticed.
        assert outcome.code in (0, 1), outcome
        document = json.loads(outcome.stdout)
        assert outcome.code == 0 or any(
            argument in document["error"] for argument in ("full", "space")
        )


@FAULTS
@pytest.mark.parametrize("call", [prepare_plain_call, prepare_template_call])
def test_the_next_call_reaches_the_same_state_as_with_no_fault(
    tmp_path, count_effects, call, fault
):
    harness, results, summary = call(tmp_path)
    restore = make_restore_function(harness.run)
    count_effects()
    assert harness.advance(*results) == summary
    expected, effect_count = read_run_state(harness.run), count_effects()
    assert expected[-1].damage == []

    arguments = [argument for item in results for argument in ("--completed", item.attempt)]
    point_count = 0
    for outcome in iter_fault_results(fault, tmp_path, restore, "advance", harness.run, *arguments):
        point_count += 1
        assert_expected_exit(fault, outcome)
        retry = harness.advance(*results)
        assert retry.stopped == ""
        assert outcome.code != 0 or retry == AdvanceSummary(), "what was reported is not done again"
        assert read_run_state(harness.run) == expected, f"at write point {point_count}"
        assert count_effects() in (effect_count, effect_count + 1), (
            "only the job in flight may run twice"
        )
    print(f"\n{call.__name__}, {fault}: {point_count} write points")
    assert point_count > 30


def kill_process(attempt):
    os.kill(os.getpid(), signal.SIGKILL)


def test_a_run_killed_in_a_long_call_loses_nothing_when_copied_or_reused(tmp_path):
    """A long call commits to a write-ahead log, which the kill leaves beside the store."""
    before = {f"before{n}": make_code_job("echo", it=make_output_input("writer")) for n in range(6)}
    jobs = make_plan(
        writer=make_model_job("report"),
        **before,
        check=make_check_job("writer"),
        last=make_code_job(kill_process, it=make_role_input("report")),
    )
    old, new = RunHarness(tmp_path / "old", jobs), RunHarness(tmp_path / "new", jobs)
    old.advance()
    result = old.write("writer", "A")
    outcome = run_in_child(tmp_path, "advance", old.run, "--completed", result.attempt)
    assert outcome.code == -signal.SIGKILL
    assert (old.run / f"{database.DATABASE_FILE}-wal").stat().st_size

    copy = shutil.copytree(old.run, tmp_path / "copy")
    new.advance()
    (match,) = hornwork.reuse(new.run, [copy])
    assert match.result, match.reason
    assert hornwork.verify(copy).damage == []
    status = hornwork.advance(copy, set_aside=["last"])
    assert (status.ran, read_directory(copy / "artifact")) == ([], {"report.md": b"A"})
    assert not list(copy.glob(f"{database.DATABASE_FILE}-*"))


@FAULTS
def test_a_migration_is_atomic(tmp_path, fault):
    run, formats = extract_run("format_1_open", tmp_path), set()
    for outcome in iter_fault_results(fault, tmp_path, make_restore_function(run), "advance", run):
        assert_expected_exit(fault, outcome)
        with closing(database.Database(str(run / database.DATABASE_FILE))) as store:
            formats.add(store.read_format())
        assert summarize_status(hornwork.inspect(run)) == read_expected_status("format_1_open")
        if len(formats) > 1:
            break
    assert formats == {1, 2}
    assert hornwork.advance(run).handouts == []


@FAULTS
def test_an_amendment_is_atomic(tmp_path, fault):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    harness.submit_outputs(writer="A")
    write_library(harness.library, **make_verified_plan())
    revisions, restore = set(), make_restore_function(harness.run)
    for outcome in iter_fault_results(fault, tmp_path, restore, "amend", harness.run):
        assert_expected_exit(fault, outcome)
        revisions.add(revision := harness.status.revision)
        assert outcome.code != 0 or revision == 2
        assert hornwork.amend(harness.run).revision == 2
        assert harness.advance().handed_out == "verifier"
        assert hornwork.verify(harness.run).damage == []
    assert revisions == {1, 2}


@FAULTS
def test_a_start_that_is_interrupted_is_complete_or_can_be_repeated(tmp_path, fault):
    path, run = write_library(tmp_path / "library", **make_checked_plan()), tmp_path / "run"
    point_count = 0
    for outcome in iter_fault_results(
        fault,
        tmp_path,
        lambda: shutil.rmtree(run, ignore_errors=True),
        "start",
        run,
        "--plan",
        path,
    ):
        point_count += 1
        assert_expected_exit(fault, outcome)
        try:
            hornwork.start_run(run, path)
            assert outcome.code != 0
        except FileExistsError:
            pass
        assert hornwork.advance(run).open_attempts == ["writer@1"]
    print(f"\nstart, {fault}: {point_count} write points")
    assert point_count > 3


@FAULTS
def test_an_operators_acceptance_and_its_waiver_are_atomic(tmp_path, fault):
    harness = RunHarness(tmp_path, make_checked_plan(attempts=1))
    harness.advance()
    harness.submit_outputs(writer="A")
    harness.edit("instruction.md", "Again.")
    harness.refuse("report")
    outcomes = []
    arguments = ("judge", harness.run, "report", "--accept")
    for outcome in iter_fault_results(
        fault, tmp_path, make_restore_function(harness.run), *arguments
    ):
        assert_expected_exit(fault, outcome)
        status = harness.status
        outcomes.append((status.publishable, tuple(status.exhausted_jobs)))
        assert outcome.code != 0 or status.publishable
    print(f"\njudge, {fault}: {len(outcomes)} write points")
    assert set(outcomes) == {(False, ("writer",)), (True, ())}


def test_a_write_that_the_kernel_rejects_loses_no_work(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan(attempts=1))
    harness.advance()
    text = "A" * 2_000_000
    result = harness.write("writer", text)

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    arguments = ("advance", harness.run, "--completed", result.attempt)
    outcome = run_in_child(tmp_path, *arguments, prepare=limit_file_size)
    assert (outcome.code, list(json.loads(outcome.stdout))) == (1, ["error"])
    assert harness.advance(result) == AdvanceSummary(ran="check")
    assert harness.members == {"report": text}

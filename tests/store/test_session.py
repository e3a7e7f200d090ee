"""A long-lived session: catching up, grouped commits, rollback and usage totals."""

import pytest

import hornwork
from hornwork import AttemptResult
from hornwork.executor.advance import AdvanceLoop
from hornwork.model.records import Record, UsageTotals, WorkerCall, sum_usage
from hornwork.session import open_session
from hornwork.store import record_log
from tests.support.harness import RunHarness
from tests.support.plan_builders import make_checked_plan


@pytest.fixture
def harness(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    harness.submit_outputs(writer="A")
    return harness


def append_call(session, job, **fields):
    call = WorkerCall(f"{job}@1", **fields)
    session.append(Record("called", f"call+{session.records.next_seq}", job, call=call))


@pytest.mark.parametrize("change", ["record", "file"])
def test_each_round_sees_what_changed_since_the_last(harness, change):
    with open_session(harness.run, locked=False, wait=0) as session:
        with session.lock():
            assert session.scheduler.find_job_to_hand_out() is None
        if change == "record":
            harness.refuse("report", wait=0)
        else:
            harness.edit("instruction.md", "Again.")
        with session.lock():
            assert session.scheduler.find_job_to_hand_out() == "writer"
    assert harness.advance().handed_out == "writer"


def test_a_rollback_leaves_no_trace_in_the_session_or_its_cache(harness):
    harness.refuse("report")

    def open_attempt_and_fail(session):
        with session.lock(), session.transaction():
            AdvanceLoop(session).open_handouts(in_memory=True)
            append_call(session, "writer")
            raise KeyError

    with open_session(harness.run, locked=False) as session:
        with pytest.raises(KeyError):
            open_attempt_and_fail(session)
        with session.lock():
            assert session.scheduler.find_job_to_hand_out() == "writer"
            assert sum_usage(session.records.get_usage().values()).calls == 1
        with pytest.raises(KeyError):
            open_attempt_and_fail(session)
    assert harness.advance().handed_out == "writer"
    assert harness.last.open_attempts == ["writer@2"]


def test_usage_is_totalled_by_template_and_model_and_unknown_stays_unknown(harness):
    with open_session(harness.run) as session:
        append_call(session, "review[a]", model="m", input_tokens=10, cost_usd=0.5)
        append_call(session, "review[b]", model="m", input_tokens=5, answered=False)
    with open_session(harness.run, read_only=True) as session:
        usage = session.records.get_usage()
    totals = UsageTotals(2, input_tokens=15, cost_usd=0.5, priced_calls=1, unanswered_calls=1)
    assert usage == {("review", "m", False): totals, ("writer", None, False): UsageTotals(1)}
    assert sum_usage(usage.values()) == totals._replace(calls=3)
    assert hornwork.verify(harness.run).damage == []
    assert harness.states["writer"] == "current"


def test_what_a_reader_appends_does_not_reach_the_run(harness):
    with open_session(harness.run, read_only=True) as reader:
        append_call(reader, "writer")
        assert sum_usage(reader.records.get_usage().values()).calls == 2
    assert hornwork.verify(harness.run).records == 3


@pytest.mark.parametrize("cache_size", [0, 1000])
def test_a_session_that_starts_a_run_keeps_its_indexes_right(tmp_path, monkeypatch, cache_size):
    monkeypatch.setattr(record_log, "_MAX_CACHED_RECORDS", cache_size)
    monkeypatch.setattr(record_log, "_MAX_CACHED_INDEX_KEYS", cache_size)
    harness = RunHarness(tmp_path, make_checked_plan())
    with open_session(harness.run, locked=False) as session:

        def advance(*results):
            with session.lock():
                return AdvanceLoop(session).advance(list(results), None, ())

        advance()
        assert advance(AttemptResult("writer@1", outputs={"text": b"bad"})).handouts
        assert advance(AttemptResult("writer@2", outputs={"text": b"A"})).publishable
        harness.refuse("report")
        assert advance().open_attempts == ["writer@3"]
    assert hornwork.verify(harness.run).damage == []

"""What a worker is handed, and what happens when that changes under it."""

import json
import stat

import pytest

import hornwork
from hornwork import AttemptResult, Usage
from hornwork.executor.advance import AdvanceLoop
from hornwork.executor.handout_files import write_handout_directory
from hornwork.session import open_session
from tests.support.harness import AdvanceSummary, RunHarness
from tests.support.plan_builders import (
    make_checked_plan,
    make_file_input,
    make_model_job,
    make_verified_plan,
)


@pytest.fixture
def verifying(tmp_path):
    harness = RunHarness(tmp_path, make_verified_plan())
    harness.advance()
    harness.submit_outputs(writer="A")
    return harness


@pytest.fixture
def writing(tmp_path):
    writer = make_model_job("report", source=make_file_input("source.md"))
    harness = RunHarness(tmp_path, make_checked_plan(writer=writer), files={"source.md": "1"})
    harness.advance()
    return harness


def test_a_verdict_about_an_edited_copy_is_not_applied(verifying):
    copy = verifying.handouts["verifier"].inputs["report"]
    assert stat.S_IMODE(copy.stat().st_mode) == 0o444
    copy.unlink()
    copy.write_text("corrected")
    hornwork.inspect(verifying.run)
    assert verifying.submit_outputs(verifier="fine") == AdvanceSummary(stopped="verifier")
    assert "edited its read-only input report" in verifying.reason
    assert verifying.advance() == AdvanceSummary(handed_out="verifier")
    assert verifying.read_handout_input("verifier", "report") == "A"


def test_the_output_of_an_attempt_lost_to_an_edit_is_the_next_previous(writing):
    writing.edit("source.md", "2")
    assert writing.submit_outputs(writer="paid for") == AdvanceSummary(stopped="writer")
    writing.advance()
    assert writing.handouts["writer"].previous["text"].read_text() == "paid for"
    writing.write("writer", "half written")
    writing.fail("writer")
    writing.advance()
    assert writing.handouts["writer"].previous["text"].read_text() == "paid for"
    writing.submit_outputs(writer="B")
    writing.edit("source.md", "3")
    writing.advance()
    assert writing.handouts["writer"].previous["text"].read_text() == "B"


def test_a_conflicting_result_is_named_as_already_closed(writing):
    writing.submit_outputs(writer="A")
    status = hornwork.advance(writing.run, [AttemptResult("writer@1", "failed")])
    assert (status.closed, status.already_closed) == ({}, {"writer@1": "completed"})
    assert writing.members == {"report": "A"}


def test_an_in_memory_handout_has_no_directory_until_it_is_written(tmp_path):
    harness = RunHarness(tmp_path, make_verified_plan())
    with open_session(harness.run) as session:
        loop = AdvanceLoop(session)
        loop.open_handouts(in_memory=True)
        loop.close_attempts([AttemptResult("writer@1", outputs={"text": b"A"})])
        loop.run_code_jobs()
        loop.open_handouts(in_memory=True)
    writer, verifier = loop.handouts
    assert verifier.read("report") == b"A"
    assert not list(harness.run.glob("handouts/*@*"))
    assert set(verifier.tags.values()).isdisjoint(writer.tags.values())
    write_handout_directory(verifier)
    assert verifier.inputs["report"].read_bytes() == b"A"
    assert str(verifier.inputs["report"]) in verifier.prompt.read_text()


def read_call(harness, attempt):
    with open_session(harness.run) as session:
        return session.records.get(attempt).call


def test_usage_comes_from_the_result_or_from_the_usage_file(verifying):
    result = verifying.write("verifier", "fine")
    verifying.handouts["verifier"].usage.write_text(json.dumps({"input_tokens": 7}))
    verifying.advance(result)
    call = read_call(verifying, "verifier@1")
    assert (call.input_tokens, call.output_tokens, call.cost_usd) == (7, None, None)
    verifying.refuse("report")
    verifying.advance()
    verifying.advance(AttemptResult("writer@2", outputs={"text": b"B"}, usage=Usage(1, 2, 0, 0.5)))
    assert read_call(verifying, "writer@2").cost_usd == 0.5


@pytest.mark.parametrize("text", ["{", '{"input_tokens": -1}', '{"cost_usd": NaN}', '{"in": 1}'])
def test_an_invalid_usage_file_is_named_and_the_output_is_kept(writing, text):
    result = writing.write("writer", "A")
    (usage_path := writing.handouts["writer"].usage).write_text(text)
    with pytest.raises(hornwork.InputError, match=r"usage\.json"):
        hornwork.advance(writing.run, [result])
    usage_path.unlink()
    writing.advance(result)
    assert writing.members == {"report": "A"}

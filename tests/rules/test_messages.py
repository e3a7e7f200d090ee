"""Drive makes no call while a file that a later chat message needs cannot be sent."""

import pytest

import hornwork
from hornwork.model import message_files
from tests.support.short_form_harness import ShortFormHarness

FILES = {"src/a.txt": "A", "src/b.txt": "café".encode("latin-1")}


def start_harness(tmp_path, target="src", **type_roles):
    source = {"inputs": {"source": {"file": target}}}
    roles = {"first": {}, "second": {"reads": ["first"], **source}, "third": source}
    return ShortFormHarness(tmp_path, roles, type_roles, FILES)


def drive_with_messages(harness):
    """Send chat messages for `first` and `second`. The worker of `third` reads files itself."""
    workers = {"third": lambda handout: "text"}
    return hornwork.drive(harness.run, worker="printf text", workers=workers, pipe=True, raw=True)


@pytest.mark.parametrize("target", ["src", "src/b.txt"])
def test_text_in_another_encoding_stops_drive_before_any_call(tmp_path, target):
    harness = start_harness(tmp_path, target)
    result = drive_with_messages(harness)
    assert [(stop.job, stop.kind) for stop in result.stops] == [("second", "input")]
    assert "b.txt cannot be sent" in result.stops[0].reason
    assert "b.txt cannot be sent" in hornwork.explain(harness.run).summary
    explanation = hornwork.explain(harness.run, "second")
    assert (explanation.state, "b.txt cannot be sent" in explanation.summary) == ("blocked", True)
    assert result.usage.calls == 0
    harness.edit("src/b.txt", "café")
    assert drive_with_messages(harness).publishable


def test_a_directory_over_the_limit_stops_drive_before_any_call(tmp_path, monkeypatch):
    monkeypatch.setattr(message_files, "MAX_MESSAGE_BYTES", 1000)
    harness = start_harness(tmp_path)
    harness.edit("src/a.txt", "a" * 600)
    harness.edit("src/b.txt", "b" * 600)
    result = drive_with_messages(harness)
    assert (result.usage.calls, "exceed 1,000 bytes" in result.stops[0].reason) == (0, True)


def test_a_worker_that_reads_files_itself_may_follow_the_stop(tmp_path):
    harness = start_harness(tmp_path)
    drive_with_messages(harness)
    assert hornwork.drive(harness.run, worker=lambda handout: "text").publishable


def test_a_job_that_is_up_to_date_stops_nothing(tmp_path):
    harness = start_harness(tmp_path)
    hornwork.drive(harness.run, worker=lambda handout: "text")
    hornwork.rerun(harness.run, "first")
    assert drive_with_messages(harness).stops == []


def test_a_skipped_job_stops_nothing(tmp_path):
    when = {"role": "first", "field": "go", "in": ["yes"]}
    harness = start_harness(
        tmp_path, first={"choices": {"go": ["yes", "no"]}}, second={"when": when}
    )
    harness.advance(hold=["third"])
    harness.advance(harness.write("first", "---\ngo: no\n---\n"), hold=["third"])
    assert drive_with_messages(harness).stops == []


def test_a_cancelled_job_stops_nothing(tmp_path):
    roles = {"roster": {}, "note": {"inputs": {"source": {"file": "src"}}}, "other": {}}
    type_roles = {"note": {"each": "roster", "partial": True, "max-failed": 1}}
    harness = ShortFormHarness(tmp_path, roles, type_roles, FILES)
    harness.advance(hold=["other"])
    harness.advance(harness.write("roster", '{"items": [{"key": "a"}]}'), max_open=0)
    hornwork.cancel(harness.run, "note", reason="Not needed.")
    result = hornwork.drive(harness.run, worker="printf text", pipe=True, raw=True)
    assert (result.launched, result.stops) == (["other@1"], [])


def test_the_stop_does_not_apply_to_the_handouts_of_advance(tmp_path):
    harness = start_harness(tmp_path)
    drive_with_messages(harness)
    status = hornwork.advance(harness.run)
    assert (status.condition, status.stops) == ("running", [])
    assert [stop.kind for stop in drive_with_messages(harness).stops] == ["input"]

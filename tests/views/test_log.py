import re
import shlex
import shutil

import pytest

import hornwork
from hornwork.store import record_log
from tests.support.harness import RunHarness, compute_version, read_directory
from tests.support.plan_builders import (
    format_roster,
    make_checked_plan,
    make_model_job,
    make_roster_plan,
)
from tests.support.processes import run_command, run_json_command
from tests.views import sample_runs


def summarize_log(log):
    return [(e.id, e.kind, *(f"{j.outcome} {j.role}" for j in e.judgments)) for e in log.events]


def test_a_jobs_log_has_the_judgments_of_its_outputs(corrected_run):
    log = hornwork.log(corrected_run.run, "writer")
    assert summarize_log(log) == [
        ("writer@1", "opened"),
        ("writer@1", "completed"),
        ("check@1", "completed", "refused report"),
        ("writer@2", "opened"),
        ("writer@2", "completed"),
        ("check@2", "completed", "accepted report"),
        ("apply@1", "completed", "refused report"),
        ("writer@3", "opened"),
        ("writer@3", "completed"),
        ("check@3", "completed", "accepted report"),
        ("apply@2", "completed", "accepted report"),
    ]
    assert [event.changed for event in log.events if event.kind == "opened"] == [
        [],
        ["refusal"],
        ["refusal"],
    ]


def test_every_refusal_of_one_version_is_listed(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    harness.advance(harness.write("writer", "bad"), hold=["writer"])
    vetoes = [harness.refuse("report", text).id for text in ("Too short.", "Too dull.")]
    judged = [j.id for e in hornwork.log(harness.run, "writer").events for j in e.judgments]
    assert judged == ["check@1.1", *vetoes]


def test_the_runs_log_has_every_record_and_last_counts_the_rest(corrected_run):
    full_log, last = hornwork.log(corrected_run.run), hornwork.log(corrected_run.run, last=2)
    assert [event.seq for event in full_log.events] == list(range(1, 16))
    assert (full_log.earlier, last.earlier, last.events) == (0, 13, full_log.events[-2:])


def test_a_template_lists_all_its_keys_and_a_deleted_key_keeps_its_log(tmp_path):
    harness = RunHarness(tmp_path, make_roster_plan("a", "b", "c", reviews=make_model_job()))
    harness.advance(hold=["review[c]"])
    harness.advance(harness.write("review[a]", "A"), hold=["review[c]"])
    harness.edit("roster.yaml", format_roster("b", "c"))
    harness.advance(hold=["review[c]"])
    ids = [event.id for event in hornwork.log(harness.run, "review").events]
    assert ids == ["review[a]@1", "review[b]@1", "review[a]@1", "check[a]@1"]
    assert len(hornwork.log(harness.run, "review[a]").events) == 3
    assert hornwork.log(harness.run, "review[c]").events == []
    with pytest.raises(hornwork.InputError, match=r"no job review\[cc\]. Did you mean review\[c\]"):
        hornwork.log(harness.run, "review[cc]")


def test_the_printed_log(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    harness.write("writer", "bad A")
    harness.advance(hornwork.AttemptResult("writer@1", model="m-1", effort="high"))
    harness.fail("writer", "out of\nquota")
    harness.waive("writer")
    day, *lines = run_command("log", "run", cwd=tmp_path, env={"TZ": "UTC"}).stdout.splitlines()
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \(UTC\)", day)
    bad = compute_version("bad A")[:12]
    assert [re.sub(r"\d\d:\d\d:\d\d|[\d.]+ s\b", "T", line) for line in lines] == [
        "T  writer@1  handed out",
        f"T  writer@1  completed after T (m-1, high): text {bad}",
        "T  check@1   completed",
        f"                    refused report {bad} (check@1.1)",
        "                    > Not bad A.",
        "T  writer@2  handed out (changed: refusal)",
        "T  writer@2  failed after T",
        "                    > out of quota",
        f"T  waiver+6  waived writer by {hornwork.log(harness.run).events[-1].operator}",
        "                    > Good enough.",
        "For any of these in full: hornwork show run writer@2",
    ]
    assert "out of\n    quota" in run_command(*shlex.split(lines[-1])[7:], cwd=tmp_path).stdout


def test_an_empty_log_and_an_unknown_job(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    assert run_command("log", harness.run).stdout.startswith(
        "Nothing is recorded for this run yet."
    )
    assert run_json_command("log", harness.run) == {
        "job": None,
        "events": [],
        "earlier": 0,
        "unfinished_attempt": None,
    }
    assert "Did you mean writer?" in run_json_command("log", harness.run, "writr", exits=2)["error"]


def test_control_characters_are_escaped(special_text_run):
    job = f"review[{sample_runs.SPECIAL_KEY}]"
    for arguments in (["log"], ["show", job], ["show", f"{job}:text"], ["diff", job]):
        printed = run_command(arguments[0], special_text_run.run, *arguments[1:]).stdout
        assert r"\x1b[2J\x1b]0;title\x07\u202e" in printed
        assert not set("\x1b\x07\u202e") & set(printed)


def test_reading_changes_no_file_and_needs_no_library(tmp_path):
    harness = sample_runs.make_corrected_run(tmp_path)
    before = read_directory(harness.run)
    assert hornwork.show(harness.run, "check@3.1").standing == "holds"
    shutil.rmtree(harness.library)
    assert hornwork.log(harness.run, "writer").events
    assert hornwork.show(harness.run, "writer@1").judged
    assert hornwork.diff(harness.run, "writer").lines
    assert read_directory(harness.run) == before


def test_one_jobs_log_and_attempt_read_no_more_records_in_a_larger_run(tmp_path, monkeypatch):
    read, counts = record_log.read_record, []
    for size in (2, 20):
        harness = RunHarness(tmp_path / str(size), sample_runs.make_wide_plan(size))
        harness.advance()
        harness.submit_outputs(dict.fromkeys(harness.handouts, "bad"))
        rows = []
        with monkeypatch.context() as patch:
            patch.setattr(
                record_log, "read_record", lambda *row, s=rows: s.append(row) or read(*row)
            )
            assert len(hornwork.log(harness.run, "write-1").events) == 4
            assert hornwork.show(harness.run, "write-1@1").judged
        counts.append(len(rows))
    assert counts[0] == counts[1] > 0


def test_the_log_gives_usage_and_problem_files(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    harness.write("writer", "A", problem="The source\nwas cut off.")
    usage = hornwork.Usage(1200, 30, None, 0.0125)
    harness.advance(hornwork.AttemptResult("writer@1", model="m-1", usage=usage))
    event = hornwork.log(harness.run, "writer").events[1]
    assert (event.usage, event.problem) == (usage, "The source was cut off.")
    assert event.summary.endswith("(m-1, 1,200 tokens in, 30 out, $0.0125)")

"""The JSON fields and exit codes that outside programs are written against."""

import os
from pathlib import Path

import pytest

import hornwork
from tests.support.harness import RunHarness, compute_version, read_directory, write_library
from tests.support.plan_builders import (
    make_checked_plan,
    make_model_job,
    make_plan,
    make_roster_plan,
)
from tests.support.processes import run_command, run_json_command

HANDOUT = {"attempt", "job", "prompt", "problem", "workspace", "outputs", "inputs", "previous"}


def test_a_run_from_start_to_publishable(tmp_path):
    write_library(tmp_path / "library", **make_checked_plan())

    def call(*arguments):
        return run_json_command(*arguments, cwd=tmp_path)

    call("start", "run", "--plan", "library/plan.yaml")
    first = call("advance", "run")
    (handout,) = first.pop("handouts")
    assert (
        first.items()
        >= {
            "condition": "running",
            "publishable": False,
            "ran": [],
            "open_attempts": ["writer@1"],
            "stops": [],
        }.items()
    )
    assert handout.keys() >= HANDOUT
    assert (handout["attempt"], handout["job"], handout["previous"]) == ("writer@1", "writer", {})
    instruction = str(tmp_path / "library" / "instruction.md")
    assert handout["inputs"] == {"instruction": instruction, "refusal": None}
    paths = [handout[name] for name in ("prompt", "problem", "workspace")]
    assert all(map(os.path.isabs, [*paths, handout["outputs"]["text"]]))

    Path(handout["outputs"]["text"]).write_text("bad A")
    second = call("advance", "run", "--completed", "writer@1")
    (handout,) = second["handouts"]
    assert second["ran"] == ["check"]
    assert Path(handout["previous"]["text"]).read_text() == "bad A"
    status = call("status", "run")
    (still_open,), (refusal,) = status["open_attempts"], status["refusals"]
    assert still_open | {"age": 0} == handout | {"age": 0}
    assert still_open["age"] > 0
    expected = {
        "id": "check@1.1",
        "job": "writer",
        "version": compute_version("bad A"),
        "scope": [],
    }
    assert refusal.items() >= (expected | {"findings": "Not bad A."}).items()

    Path(handout["outputs"]["text"]).write_text("B")
    assert call("advance", "run", "--completed", "writer@2")["publishable"] is True
    status = call("status", "run")
    assert (status["condition"], status["members"]) == (
        "publishable",
        {"report": compute_version("B")},
    )
    lists = "open_attempts failed_attempts refusals stale_acceptances exhausted_jobs"
    assert [status[name] for name in [*lists.split(), "historical_bases"]] == [[]] * 6


def test_a_stop_exits_3_and_status_still_exits_0(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan(attempts=1))
    harness.advance()
    (stop,) = run_json_command("advance", harness.run, "--failed", "writer@1=x = y", exits=3)[
        "stops"
    ]
    expected = {"job": "writer", "attempt": "writer@1", "reason": "x = y", "uncertain": False}
    assert stop.items() >= expected.items()
    status = run_json_command("status", harness.run)
    assert (status["failed_attempts"], status["exhausted_jobs"]) == ([stop], ["writer"])
    assert run_json_command("advance", harness.run, exits=3)["condition"] == "stopped"


def test_a_stuck_run_exits_4_until_the_operator_accepts(tmp_path):
    harness = RunHarness(tmp_path, make_plan(writer=make_model_job("report")))
    harness.advance()
    harness.write("writer", "A")
    stuck = run_json_command("advance", harness.run, "--completed", "writer@1", exits=4)
    assert (stuck["condition"], stuck["stops"]) == ("stuck", [])
    assert run_json_command("status", harness.run)["condition"] == "stuck"
    judged = run_json_command(
        "judge", harness.run, "report", "--accept", "--version", compute_version("A")[:8]
    )
    assert (judged["outcome"], judged["version"]) == ("accepted", compute_version("A"))
    assert run_json_command("advance", harness.run)["publishable"]


def test_judge_waive_and_cancel_reach_the_run(tmp_path):
    harness = RunHarness(tmp_path, make_roster_plan("a", "b=c", partial=True))
    harness.advance()
    harness.submit_outputs({"review[a]": "RA"})
    veto = run_json_command(
        "judge", harness.run, "review[a]", "--refuse", "--findings", "- Too short."
    )
    assert [(item.id, item.findings) for item in harness.status.refusals] == [
        (veto["id"], "- Too short.")
    ]
    run_json_command("waive", harness.run, "review[a]", "--reason", "It will do.")
    assert harness.states["review[a]"] == "current"
    run_json_command("judge", harness.run, "review[a]", "--accept", "--override", veto["id"])
    (stop,) = run_json_command("advance", harness.run, "--failed", "review[b=c]@1=a=b", exits=3)[
        "stops"
    ]
    assert (stop["job"], stop["reason"]) == ("review[b=c]", "a=b")
    run_json_command("cancel", harness.run, "review[b=c]")
    assert harness.states["review[b=c]"] == "cancelled"
    assert harness.condition == "publishable"


def test_hold_and_max_open_reach_the_run(tmp_path):
    harness = RunHarness(tmp_path, make_roster_plan("a", "b", "c"))
    result = run_json_command("advance", harness.run, "--hold", "review[a]", "--max-open", "1")
    assert result["open_attempts"] == ["review[b]@1"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["advance"],
        ["judge", "review[a]", "--refuse"],
        ["waive", "review[b]", "--reason", "x"],
        ["cancel", "review[b]"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_a_busy_run_exits_5_and_is_not_changed(tmp_path, arguments):
    harness = RunHarness(tmp_path, make_roster_plan("a", "b"))
    harness.advance(max_open=1)
    harness.advance(harness.write("review[a]", "RA"), max_open=0)
    before = read_directory(harness.run)
    with hornwork.run_lock(harness.run):
        busy = run_json_command(
            arguments[0], harness.run, *arguments[1:], "--wait", "0.05", exits=5
        )
    assert "--wait" in busy["error"]
    assert read_directory(harness.run) == before


def test_a_reader_that_goes_away_costs_no_hand_out(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    reading, writing = os.pipe()
    os.close(reading)
    assert run_command("advance", harness.run, stdout=writing).stderr == ""
    os.close(writing)
    assert [item.attempt for item in harness.status.open_attempts] == ["writer@1"]

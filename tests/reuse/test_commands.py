"""Reuse through `drive`, `reuse` and `preview`."""

import json

import pytest

import hornwork
from tests.coordinator.drive_harness import DriveHarness, run_command
from tests.support.plan_builders import (
    format_roster,
    make_check_job,
    make_fold_input,
    make_model_job,
    make_roster_plan,
)

PLAN = make_roster_plan(
    *"abc",
    summary=make_model_job("summary", reviews=make_fold_input("review")),
    end=make_check_job("summary"),
)


@pytest.fixture
def second(tmp_path):
    """A stage whose first run is done and is at `old`, and whose second is yet to start."""
    stage = DriveHarness(tmp_path, PLAN)
    stage.drive()
    stage.old = stage.run.rename(tmp_path / "old")
    return stage


def change_b(stage):
    (stage.library / "roster.yaml").write_text(
        format_roster("a", {"key": "b", "title": "New"}, "c")
    )


def test_nothing_is_reused_unless_asked(second):
    assert len(second.drive()["launched"]) == 4


def test_drive_launches_only_for_what_changed(second):
    change_b(second)
    second.write_script({"review[b]": ["write new"]})
    outcome = second.drive("--reuse-from", second.old)
    assert outcome["launched"] == ["review[b]@1", "summary@1"]
    assert outcome["reused"] == ["review[a]@1", "review[c]@1"]


def test_reuse_takes_an_unchanged_run_to_the_end(second):
    hornwork.start_run(second.run, second.plan)
    done = run_command("reuse", second.run, "--reuse-from", second.old, "--json")
    printed = json.loads(done.stdout)
    assert (done.returncode, printed["publishable"], len(printed["reused"])) == (0, True, 4)


def test_reuse_leaves_a_miss_open_for_a_worker(second):
    change_b(second)
    hornwork.start_run(second.run, second.plan)
    printed = run_command("reuse", second.run, "--from", second.old).stdout
    assert "Not reused: review[b], input item changed" in printed
    assert "Handed out review[b]@1" in printed and "Handed out review[a]" not in printed
    assert [each.job for each in second.status.open_attempts] == ["review[b]"]

"""The commands `judge`, `waive`, `cancel` and `rerun` with several names and templates."""

import json

from tests.support.harness import AdvanceSummary, RunHarness
from tests.support.plan_builders import make_roster_plan
from tests.support.processes import run_command

KEYS = ["review[a]", "review[b]"]


def start_reviewed(tmp_path):
    harness = RunHarness(tmp_path, make_roster_plan("a", "b"))
    harness.advance()
    harness.submit_outputs(dict(zip(KEYS, "AB", strict=True)))
    return harness


def read_json(*arguments):
    return json.loads(run_command(*arguments, "--json").stdout)


def test_each_command_lists_the_jobs_that_it_took(tmp_path):
    run = start_reviewed(tmp_path).run
    assert "Nothing has failed." in run_command("rerun", run, "--failed").stdout
    assert read_json("cancel", run, *KEYS)["jobs"] == KEYS
    assert read_json("rerun", run, "review", "--failed") == {"jobs": KEYS}
    assert read_json("waive", run, "review", "--reason", "Good enough.")["jobs"] == KEYS
    judgments = read_json("judge", run, "review", "--accept", "--by", "Ada")["judgments"]
    assert [(entry["role"], entry["by"]) for entry in judgments] == [(key, "Ada") for key in KEYS]


def test_judge_supplies_the_content_of_a_file(tmp_path):
    harness = start_reviewed(tmp_path)
    (path := tmp_path / "mine.md").write_text("Mine")
    assert read_json("judge", harness.run, KEYS[0], "--accept", "--file", path)["supplied"]
    assert harness.advance() == AdvanceSummary(ran="check[a]")
    assert harness.members[KEYS[0]] == "Mine"

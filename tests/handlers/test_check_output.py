"""`hornwork check-output`, as a worker calls it."""

import shlex

import pytest

from tests.support.harness import AdvanceSummary
from tests.support.processes import run_command, run_json_command
from tests.support.short_form_harness import CLEAN, start_verified_harness

GOOD = "## Summary\nA\n"


@pytest.fixture
def harness(tmp_path):
    files = {"contract.yaml": "sections: [Summary]"}
    return start_verified_harness(
        tmp_path, {"contract": "contract.yaml"}, files, publish=str(tmp_path / "out")
    )


def test_an_output_that_is_not_there_yet_is_said_to_be_missing(harness):
    (trial,) = run_json_command("check-output", harness.handouts["report"].prompt, exits=3)[
        "checks"
    ]
    assert trial["outcome"] == "failed" and "report" in trial["findings"]
    assert harness.submit_outputs(report=GOOD) == AdvanceSummary(
        ran="check-report", handed_out="verification"
    )


def test_a_fence_around_the_text_is_named_first(harness):
    harness.write("report", f"```markdown\n{GOOD}```\n")
    process = run_command("check-output", "prompt.md", cwd=harness.handouts["report"].prompt.parent)
    assert process.returncode == 3
    assert process.stdout.index("Remove the code fence") < process.stdout.index("`## Summary`")


def test_trying_the_last_output_publishes_nothing(harness, tmp_path):
    harness.submit_outputs(report=GOOD)
    harness.write("verification", CLEAN)
    assert run_json_command("check-output", harness.handouts["verification"].prompt)["passed"]
    assert not (tmp_path / "out").exists()
    assert (harness.condition, list(harness.members)) == ("running", ["report"])


def test_what_is_no_open_prompt_is_bad_usage(harness):
    closed = harness.handouts["report"].prompt
    harness.submit_outputs(report=GOOD)
    for path in (closed, harness.library / "plan.yaml"):
        assert (
            "not the prompt of an open" in run_json_command("check-output", path, exits=2)["error"]
        )


def test_a_worker_under_drive_finds_the_command_though_it_is_not_on_path(harness):
    script = f'printf %s {shlex.quote(GOOD)} > "$1" && hornwork check-output "$2"'
    worker = shlex.join(["/bin/sh", "-c", script, "-", "{output}", "{prompt}"])
    argv = ("drive", harness.run, "--worker", worker, "--hold", "verification")
    run_json_command(*argv, env={"PATH": "/nowhere"})
    assert "check-report would accept it" in (harness.run / "drive/report@1/1.out").read_text()

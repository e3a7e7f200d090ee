import os
import pty

import pytest

import hornwork
from tests.support.harness import RunHarness, compute_version
from tests.support.plan_builders import (
    make_checked_plan,
    make_model_job,
    make_plan,
    make_roster_plan,
)
from tests.support.processes import run_command, run_json_command
from tests.views import sample_runs

BAD, POOR, GOOD = (f"Title\nA {word} line.\nEnd\n" for word in ("bad", "poor", "good"))


def run_in_terminal(*arguments, **env):
    primary, secondary = pty.openpty()
    try:
        process = run_command(*arguments, stdout=secondary, env={"NO_COLOR": ""} | env)
        os.write(secondary, b".")
        return process, os.read(primary, 65536).decode()
    finally:
        os.close(primary)
        os.close(secondary)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (compute_version(BAD)[:6].upper(), BAD),
        ("writer@2", POOR),
        ("writer@2:text", POOR),
        ("writer", GOOD),
        ("writer:text", GOOD),
        ("report", GOOD),
        ("verifier@1:report", POOR),
        ("verifier@1:input/report", POOR),
        ("apply@1.1", "refuse report"),
    ],
)
def test_each_kind_of_name_resolves_to_its_bytes(corrected_run, name, text):
    assert hornwork.content(corrected_run.run, name) == text.encode()


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("writr", "Did you mean writer?"),
        ("writer@9", "Did you mean writer@3"),
        ("check@1.7", "Did you mean check@1.1"),
        ("writer@1:txt", "Did you mean writer@1:text"),
        ("writer@1:refusal", "was absent"),
        ("writer@1:instruction", "are not stored"),
        ("0" * 64, "no attempt, judgment, job, role or stored version"),
        ("", "no attempt, judgment, job, role or stored version"),
        ("\udcff:\n", "no attempt, judgment, job, role or stored version"),
    ],
)
def test_an_unresolvable_name_gives_the_reason(corrected_run, name, error):
    with pytest.raises(hornwork.InputError) as raised:
        hornwork.show(corrected_run.run, name)
    assert error in str(raised.value)


def test_names_of_jobs_and_roles_with_no_output(tmp_path):
    harness = RunHarness(tmp_path, make_roster_plan("a", last=make_model_job("ending")))
    harness.advance(hold=["last"])
    for name, error in {
        "last": "last has made no attempt",
        "ending": "ending has no member",
        "review": r"template, so name an instance. Did you mean review\[a\]",
        "review[b]": r"Did you mean review\[a\]",
        "review[a]:text": "has completed no attempt",
    }.items():
        with pytest.raises(hornwork.InputError, match=error):
            hornwork.show(harness.run, name)
    assert "It is open." in run_command("show", harness.run, "review[a]").stdout


def test_a_failure_has_its_traceback_and_what_the_handler_printed(tmp_path):
    harness = sample_runs.make_crashed_run(tmp_path)
    details = run_json_command("show", harness.run, "fetch")
    assert (details["kind"], details["output"]) == ("attempt", "fetching page 1\n")
    assert (details["event"]["kind"], details["not_kept"]) == ("failed", ["source"])
    printed = run_command("show", harness.run, "fetch@1").stdout
    assert "Reason:\n    ValueError: no such page\n\nTraceback:\n    Traceback" in printed
    assert "in print_and_raise\n" in printed
    assert "The handler printed:\n    fetching page 1\n" in printed


def test_an_attempt_has_its_changed_inputs_and_the_judgments_of_its_output(corrected_run):
    details = hornwork.show(corrected_run.run, "writer@2")
    assert (details.event.changed, details.event.outputs) == (
        ["refusal"],
        {"text": compute_version(POOR)},
    )
    assert [(judgment.id, judgment.outcome) for judgment in details.judged] == [
        ("check@2.1", "accepted"),
        ("apply@1.1", "refused"),
    ]


def test_a_judgments_standing_follows_the_rules(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())

    def list_statuses(*ids):
        return [hornwork.show(harness.run, judgment_id).standing for judgment_id in ids]

    harness.advance()
    harness.submit_outputs(writer="bad")
    assert list_statuses("check@1.1") == ["in force"]
    harness.submit_outputs(writer="A")
    veto = harness.refuse("report", "Too short.")
    assert list_statuses("check@1.1", "check@2.1", veto.id) == ["past", "holds", "in force"]
    assert "Findings:\n    Too short.\n" in run_command("show", harness.run, veto.id).stdout
    harness.accept("report")
    assert list_statuses(veto.id) == ["superseded"]
    harness.edit("instruction.md", "Again.")
    harness.advance()
    harness.submit_outputs(writer="B")
    assert list_statuses("check@2.1") == ["stale"]


def test_raw_gives_the_exact_bytes_but_not_to_a_terminal(tmp_path):
    harness, data = RunHarness(tmp_path, make_plan(writer=make_model_job())), b"\xff\x00\x1b[2J\r\n"
    harness.advance()
    harness.submit_outputs(writer=data)
    assert "is not text. It has 8 bytes." in run_command("show", harness.run, "writer:text").stdout
    with open(tmp_path / "saved", "wb") as saved:
        run_command("show", harness.run, "writer", "--raw", stdout=saved)
    assert (tmp_path / "saved").read_bytes() == data
    process, screen = run_in_terminal("show", harness.run, "writer", "--raw")
    assert (process.returncode, screen) == (2, ".")
    assert "only one" in run_json_command("show", harness.run, "writer", "--raw", exits=2)["error"]


@pytest.mark.parametrize("names", [["report"], ["writer"], ["writer@3"], ["writer@2", "writer@3"]])
def test_one_name_is_compared_with_the_completion_before(corrected_run, names):
    assert hornwork.diff(corrected_run.run, *names).lines == [
        f"--- writer@2\t{compute_version(POOR)[:12]}",
        f"+++ writer@3\t{compute_version(GOOD)[:12]}",
        "@@ -1,3 +1,3 @@",
        " Title",
        "-A poor line.",
        "+A good line.",
        " End",
    ]


def test_inputs_can_be_compared_and_an_absent_one_is_empty(corrected_run):
    assert "+A good line." in hornwork.diff(corrected_run.run, "verifier:report").lines
    assert hornwork.diff(corrected_run.run, "writer@2:refusal").lines[2].startswith("@@ -0,0 +1,")
    same = run_command("diff", corrected_run.run, "writer:instruction")
    assert (same.returncode, "are the same version" in same.stdout) == (0, True)


def test_an_output_that_was_left_out_is_absent(tmp_path):
    harness = RunHarness(
        tmp_path, make_checked_plan(writer=make_model_job("report", outputs=("text", "answers")))
    )
    harness.advance()
    harness.submit_outputs(writer="bad")
    harness.advance(harness.write("writer", "A", answers="Done.\n"))
    assert hornwork.diff(harness.run, "writer:answers").lines[2:] == ["@@ -0,0 +1 @@", "+Done."]


@pytest.mark.parametrize(
    ("names", "error"),
    [
        (["writer@1"], "No completed attempt came before writer@1"),
        (["check@1.1"], "name a version to compare it to"),
        (["check@1", "check@2"], "check@1 has no primary output"),
        (["writer@1:instruction", "report"], "are not stored"),
    ],
)
def test_an_impossible_comparison_gives_the_reason(corrected_run, names, error):
    assert error in run_json_command("diff", corrected_run.run, *names, exits=2)["error"]


def test_a_diff_is_coloured_on_a_terminal_unless_asked_not_to_be(corrected_run):
    assert "\x1b[32m+A good line." in run_in_terminal("diff", corrected_run.run, "report")[1]
    plain = run_in_terminal("diff", corrected_run.run, "report", NO_COLOR="1")[1]
    assert "+A good line." in plain
    assert "\x1b" not in plain

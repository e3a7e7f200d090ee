"""Each command that `why` offers is pasted into a shell, and gets the run going."""

import os
import shlex
import shutil
import subprocess
import sys

import hornwork
from tests.support.harness import RunHarness
from tests.support.plan_builders import (
    make_check_job,
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_model_job,
    make_optional,
    make_plan,
    make_role_input,
    make_roster_plan,
    make_self_accepting_job,
    make_verified_plan,
)
from tests.support.processes import run_command
from tests.support.short_form_harness import ShortFormHarness


def list_remedy_lines(harness, *name):
    printed = run_command("why", harness.run, *name).stdout.splitlines()
    return [line.strip() for line in printed if line.startswith("    hornwork ")]


def run_command_line(line):
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    subprocess.run(line, shell=True, check=True, env=os.environ | {"PATH": path})


def apply_each_remedy(harness):
    """For each command offered, pasted on the run as it stands: its verb and what follows."""
    before, found = harness.run.with_name("before"), []
    shutil.copytree(harness.run, before)
    for line in list_remedy_lines(harness):
        run_command_line(line)
        is_new = line.startswith("hornwork start")
        status = hornwork.advance(f"{harness.run}-2" if is_new else harness.run)
        assert not status.stops
        found.append(
            (line.split()[1], status.condition, *(id.split("@")[0] for id in status.open_attempts))
        )
        shutil.rmtree(harness.run)
        shutil.copytree(before, harness.run)
    shutil.rmtree(before)
    return found


def make_harness(tmp_path, jobs, **options):
    harness = RunHarness(tmp_path / "it's a run", jobs, **options)
    harness.advance()
    return harness


def test_a_failure_is_tried_again(tmp_path):
    harness = make_harness(tmp_path, make_checked_plan())
    harness.fail("writer")
    assert apply_each_remedy(harness) == [("advance", "running", "writer")]


def test_a_failed_key_of_a_partial_role_can_also_be_given_up(tmp_path):
    harness = make_harness(tmp_path, make_roster_plan("a", partial=True))
    harness.fail("review[a]")
    assert apply_each_remedy(harness) == [
        ("advance", "running", "review[a]"),
        ("cancel", "publishable"),
    ]


def test_a_failed_key_that_is_needed_is_not_offered_for_giving_up(tmp_path):
    harness = make_harness(tmp_path, make_roster_plan("a"))
    harness.fail("review[a]")
    assert apply_each_remedy(harness) == [("advance", "running", "review[a]")]


def test_an_exhausted_writer_can_be_overruled_and_is_still_verified(tmp_path):
    harness = make_harness(tmp_path, make_verified_plan(1))
    harness.submit_outputs(writer="bad")
    assert apply_each_remedy(harness) == [
        ("judge", "running", "verifier"),
        ("start", "running", "writer"),
    ]


def test_an_exhausted_writer_whose_input_changed_can_be_waived(tmp_path):
    harness = make_harness(tmp_path, make_checked_plan(1))
    harness.submit_outputs(writer="A")
    harness.edit("instruction.md", "Write it well.")
    assert apply_each_remedy(harness) == [("waive", "publishable"), ("start", "running", "writer")]


def test_with_no_output_and_no_attempt_only_a_new_run_helps_and_keeps_its_parameters(tmp_path):
    jobs = make_checked_plan(
        writer=make_model_job("report", attempts=1, parameters={"topic": "{param:topic}"})
    )
    harness = make_harness(tmp_path, jobs, parameters={"topic": "cats & $(dogs)"})
    harness.fail("writer")
    assert apply_each_remedy(harness) == [("start", "running", "writer")]
    (handout,) = hornwork.inspect(f"{harness.run}-2").open_attempts
    assert handout.parameters == {"topic": "cats & $(dogs)"}


def test_an_uncovered_verification_can_be_vouched_for_or_done_again(tmp_path):
    harness = make_harness(tmp_path, make_verified_plan())
    harness.submit_outputs(writer="A")
    harness.submit_outputs(verifier="refuse report")
    harness.submit_outputs(writer="bad B")
    harness.submit_outputs(writer="A")
    assert harness.condition == "stuck"
    assert apply_each_remedy(harness) == [
        ("judge", "publishable"),
        ("judge", "running", "verifier"),
    ]


def test_a_relation_that_no_check_scopes_can_be_vouched_for(tmp_path):
    roles = {"note": {"relations": {"cites": ["brief"]}}}
    harness = make_harness(
        tmp_path,
        make_plan(
            roles, brief=make_self_accepting_job("brief"), note=make_self_accepting_job("note")
        ),
    )
    assert " note --accept" in list_remedy_lines(harness)[0]
    assert apply_each_remedy(harness) == [("judge", "publishable")]


def test_an_output_that_nothing_judges_can_be_accepted_or_refused(tmp_path):
    harness = make_harness(
        tmp_path,
        make_plan(
            writer=make_model_job("report"),
            note=make_self_accepting_job("note", it=make_role_input("report")),
        ),
    )
    harness.submit_outputs(writer="A")
    assert list_remedy_lines(harness, "note") == list_remedy_lines(harness)
    assert apply_each_remedy(harness) == [("judge", "publishable"), ("judge", "running", "writer")]


def test_a_stale_member_can_be_accepted_again(tmp_path):
    harness = make_harness(
        tmp_path,
        make_checked_plan(1, check=make_check_job("writer", style=make_file_input("s"))),
        files={"s": ""},
    )
    harness.submit_outputs(writer="A")
    harness.edit("s", "changed")
    harness.waive("check")
    assert apply_each_remedy(harness) == [("judge", "publishable")]


def test_a_veto_that_nothing_answers_can_be_lifted(tmp_path):
    harness = make_harness(tmp_path, make_plan(note=make_self_accepting_job("note")))
    harness.refuse("note")
    harness.waive("note")
    assert apply_each_remedy(harness) == [("judge", "publishable")]


def test_a_missing_file_is_asked_for_before_any_acceptance_is_offered(tmp_path):
    harness = make_harness(
        tmp_path,
        make_checked_plan(check=make_check_job("writer", style=make_file_input("s"))),
        files={"s": ""},
    )
    harness.edit("s", None)
    harness.submit_outputs(writer="A")
    (remedy,) = hornwork.explain(harness.run).remedies
    assert remedy.text == "Create s, which check requires, and call again."
    harness.edit("s", "")
    run_command_line(shlex.join(remedy.command))
    assert harness.condition == "publishable"


def test_a_wait_cycle_is_broken_by_a_waiver(tmp_path):
    one, two = (make_optional(make_role_input(name)) for name in ("one", "two"))
    harness = make_harness(
        tmp_path, make_plan(one=make_model_job("one", it=two), two=make_model_job("two", it=one))
    )
    assert "waits for another" in hornwork.explain(harness.run).summary
    assert apply_each_remedy(harness) == [("waive", "running", "two")]


def test_a_healthy_run_is_offered_nothing(tmp_path):
    harness = make_harness(
        tmp_path, make_verified_plan(echo=make_code_job("echo", it=make_role_input("report")))
    )
    assert (
        list_remedy_lines(harness)
        == list_remedy_lines(harness, "echo")
        == list_remedy_lines(harness, "writer")
        == []
    )


def test_starting_again_pays_only_for_what_was_not_accepted(tmp_path):
    harness = make_harness(
        tmp_path,
        make_verified_plan(
            verifier=make_model_job("verification", attempts=1, report=make_role_input("report"))
        ),
    )
    harness.submit_outputs(writer="A")
    harness.fail("verifier")
    assert apply_each_remedy(harness) == [("start", "running", "verifier")]


def test_a_writer_that_was_waived_with_no_output_is_named(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.waive("writer")
    assert "writer was waived with no output" in hornwork.explain(harness.run).remedies[0].text
    assert apply_each_remedy(harness) == [("start", "running", "writer")]


def test_a_stuck_run_is_always_offered_something(tmp_path):
    harness = make_harness(
        tmp_path,
        make_plan(
            one=make_model_job("one", it=make_role_input("two")),
            two=make_model_job("two", it=make_role_input("one")),
        ),
    )
    (remedy,) = hornwork.explain(harness.run).remedies
    assert remedy.text.endswith("Fix the plan, and start again.")


def test_a_refusal_whose_grounds_have_changed_can_be_left_to_the_check(tmp_path):
    roles = {"report": {"contract": "c.yaml", "recheck": False}}
    harness = ShortFormHarness(tmp_path, roles, None, {"c.yaml": "{}"})
    harness.advance()
    harness.reply("report", "A")
    harness.edit("c.yaml", "sections: [Mistyped]")
    harness.advance()
    harness.reply("report", "A")
    assert "Mistyped" in harness.reason
    assert apply_each_remedy(harness) == [("advance", "running", "report")]
    harness.edit("c.yaml", "{}")
    assert apply_each_remedy(harness) == [
        ("advance", "running", "report"),
        ("waive", "publishable"),
    ]


def test_one_new_run_is_offered_for_all_the_jobs_that_need_it(tmp_path):
    harness = make_harness(
        tmp_path, make_plan(a=make_model_job("a", attempts=1), b=make_model_job("b", attempts=1))
    )
    harness.fail("a")
    harness.fail("b")
    assert [line.split()[1] for line in list_remedy_lines(harness)] == ["start"]

import hornwork
from hornwork.store.database import DATABASE_FILE
from tests.support.harness import RunHarness, read_directory
from tests.support.plan_builders import (
    BLOCKED,
    COMPLETE,
    COVERAGE,
    add_disposition,
    format_roster,
    make_check_job,
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_fold_input,
    make_model_job,
    make_order_only,
    make_output_input,
    make_plan,
    make_role_input,
    make_roster_plan,
    make_self_accepting_job,
    make_verified_plan,
)
from tests.support.processes import run_command, run_json_command


def get_next_actions(harness):
    return {each.job: each.after or each.fate for each in hornwork.preview(harness.run).jobs}


def make_published_run(tmp_path, attempts=None, **jobs):
    jobs = make_verified_plan(
        attempts, check=make_check_job("writer", style=make_file_input("s")), **jobs
    )
    harness = RunHarness(tmp_path, jobs, files={"s": ""})
    harness.advance()
    harness.submit_outputs(writer="A")
    harness.submit_outputs(verifier="fine")
    return harness


def test_it_runs_nothing_and_records_nothing(tmp_path):
    harness = make_published_run(tmp_path)
    harness.edit("s", "ban A")
    before = (harness.run / DATABASE_FILE).read_bytes(), read_directory(harness.run / "handouts")
    assert run_json_command("preview", harness.run)["jobs"][0]["fate"] == "run"
    assert before == (
        (harness.run / DATABASE_FILE).read_bytes(),
        read_directory(harness.run / "handouts"),
    )


def test_with_nothing_changed_nothing_follows(tmp_path):
    printed = run_command("preview", make_published_run(tmp_path).run).stdout
    assert printed.startswith("The next call has nothing to do. The run is publishable.")


def test_an_edited_criterion_runs_the_check_and_may_cost_the_writer_and_verifier(tmp_path):
    harness = make_published_run(tmp_path, end=make_code_job("echo", it=COVERAGE))
    harness.edit("s", "ban A")
    found = hornwork.preview(harness.run)
    assert (found.will_cost, found.may_cost) == ([], ["writer", "verifier"])
    later = {"writer": "check", "verifier": "check", "apply": "verifier", "end": "check"}
    assert get_next_actions(harness) == {"check": "run", **later}
    assert "the file s, was" in found.jobs[0].reason


def test_an_edited_instruction_will_cost_the_writer_and_the_verifier_waits(tmp_path):
    harness = make_published_run(tmp_path)
    harness.edit("instruction.md", "Write it well.")
    assert get_next_actions(harness) == {"writer": "hand out", "verifier": "writer"} | {
        "check": "writer",
        "apply": "verifier",
    }
    assert (
        "The next call costs 1 model attempt: writer." in run_command("preview", harness.run).stdout
    )


def test_a_job_with_no_attempts_left_costs_nothing_and_sets_nothing_off(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_checked_plan(1, check=make_check_job("writer", style=make_file_input("s"))),
        files={"s": ""},
    )
    harness.advance()
    assert get_next_actions(harness) == {"writer": "open", "check": "writer"}
    harness.submit_outputs(writer="A")
    harness.edit("s", "ban A")
    assert hornwork.preview(harness.run).may_cost == []
    harness.advance()
    assert get_next_actions(harness) == {"writer": "stop"}


def test_an_order_only_input_sets_off_only_a_job_that_lacks_it(tmp_path):
    jobs = make_plan(
        first=make_self_accepting_job("first", it=make_file_input("a")),
        by_role=make_model_job("one", it=make_order_only(make_role_input("first"))),
        by_output=make_code_job("echo", it=make_order_only(make_output_input("first"))),
    )
    harness = RunHarness(tmp_path, jobs, files={"a": ""})
    assert get_next_actions(harness) == {"first": "run", "by_role": "first", "by_output": "first"}
    harness.advance()
    harness.submit_outputs(by_role="A")
    harness.edit("a", "changed")
    assert get_next_actions(harness) == {"first": "run"}


def test_a_check_is_not_expected_to_judge_the_partners_that_it_reads(tmp_path):
    jobs = make_plan(
        brief=make_model_job("brief"),
        vet=make_check_job("brief"),
        **make_checked_plan(
            check=make_check_job(
                "writer", partner=make_role_input("brief"), style=make_file_input("s")
            )
        )["jobs"],
    )
    harness = RunHarness(tmp_path, jobs, files={"s": ""})
    harness.advance()
    harness.submit_outputs(brief="B", writer="A")
    harness.edit("s", "changed")
    assert hornwork.preview(harness.run).may_cost == ["writer"]


def test_a_disposition_may_bring_a_skipped_job_back(tmp_path):
    harness = RunHarness(
        tmp_path, add_disposition(make_checked_plan(), "report"), files={"brief.md": BLOCKED}
    )
    harness.advance()
    harness.edit("brief.md", COMPLETE)
    assert hornwork.preview(harness.run).may_cost == ["writer"]


def test_a_roster_may_add_keys_and_a_key_may_rerun_the_fold(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_roster_plan("a", summary=make_code_job("gather", members=make_fold_input("review"))),
    )
    assert hornwork.preview(harness.run).may_grow == ["review", "check"]
    harness.advance()
    assert get_next_actions(harness) == {
        "review[a]": "open",
        "check[a]": "review[a]",
        "summary": "review[a]",
    }
    assert hornwork.preview(harness.run).may_grow == []
    harness.edit("roster.yaml", format_roster("a", "b"))
    assert "may add keys to review, check" in run_command("preview", harness.run).stdout


def test_what_an_earlier_call_held_back_is_not_held_in_the_preview(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance(hold=["writer"])
    assert hornwork.preview(harness.run).will_cost == ["writer"]


def test_reuse_is_foretold_and_each_miss_has_its_reason(tmp_path):
    old, new = (
        make_published_run(tmp_path / "old"),
        RunHarness(tmp_path / "new", make_verified_plan()),
    )
    found = hornwork.preview(new.run, reuse_from=[old.run])
    assert found.will_cost == []
    assert "writer@1" in found.jobs[0].reuse.origin
    new.edit("instruction.md", "Write it well.")
    printed = run_command("preview", new.run, "--reuse-from", old.run).stdout
    assert "writer (model): not reusable: input instruction changed" in printed
    assert "The next call costs 1 model attempt: writer." in printed


def test_an_open_attempt_that_is_already_lost_may_cost_another(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    assert hornwork.preview(harness.run).may_cost == []
    harness.edit("instruction.md", "Write it well.")
    found = hornwork.preview(harness.run)
    assert found.may_cost == ["writer"]
    assert "writer@1 cannot complete" in found.jobs[0].reason

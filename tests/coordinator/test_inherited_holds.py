"""Holds that outlast a drive: a problem that awaits the operator, and a deleted file input."""

import pytest

import hornwork
from hornwork import AttemptResult, WorkerResult
from tests.coordinator.function_harness import list_stops, make_folded_plan
from tests.rules.queries import query_rows
from tests.support.plan_builders import (
    format_roster,
    make_check_job,
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_model_job,
    make_optional,
    make_output_input,
    make_plan,
    make_role_input,
    make_roster_plan,
    make_self_accepting_job,
    make_verified_plan,
)

PROBLEM = WorkerResult("half", problem="No source.")
REPORT = make_role_input("report")


def list_remedy_options(run):
    return {option for remedy in hornwork.explain(run.run).remedies for option in remedy.command}


@pytest.mark.parametrize("address", [REPORT, make_output_input("writer")])
def test_the_next_drive_holds_the_readers_of_an_output_with_a_problem(make_run, address):
    plan = make_checked_plan(reader=make_model_job(it=address), other=make_model_job())
    run = make_run(plan, {"writer": [PROBLEM]})
    run.drive()
    result = run.drive()
    assert (result.launched, list_stops(result)) == (["other@1"], [("writer", "approval")])
    assert "No source." in run.explain_without_cache("reader").summary
    hornwork.judge(run.run, "report", outcome="accepted")
    assert query_rows(run, "job_remedy", "writer") == set()
    assert run.drive().launched == ["reader@1"]


def test_a_held_verifier_is_a_stop_until_the_operator_judges(make_run):
    run = make_run(make_verified_plan(), {"writer": [PROBLEM, "whole"]})
    for _ in range(3):
        assert list_stops(run.drive()) == [("writer", "problem")]
        assert "No source." in run.explain_without_cache().summary
        assert {"--accept", "--refuse"} <= list_remedy_options(run)
    hornwork.judge(run.run, "report", outcome="refused", findings="Use the source.")
    assert run.drive().publishable
    assert run.calls == ["writer@1", "writer@2", "verifier@1"]


@pytest.mark.parametrize("was_driven", [False, True])
def test_a_problem_that_advance_recorded_holds_drive_and_not_advance(make_run, was_driven):
    run = make_run(make_verified_plan())
    run.start()
    if was_driven:
        run.drive(hold="writer")
    hornwork.advance(run.run)
    result = AttemptResult("writer@1", outputs={"text": b"half"}, problem="No source.")
    assert hornwork.advance(run.run, [result], max_open=0).stops == []
    assert "drive holds" not in str(hornwork.explain(run.run, "verifier"))
    assert run.drive().launched == []
    status = hornwork.advance(run.run)
    assert ([handout.job for handout in status.handouts], status.stops) == (["verifier"], [])


def test_a_problem_holds_readers_through_code_jobs_in_any_plan_order(make_run):
    jobs = {
        "copy": make_code_job("echo", it=REPORT, back=make_optional(make_role_input("index"))),
        "index": make_self_accepting_job("index", it=make_output_input("copy")),
    }
    plan = make_plan(
        reader=make_model_job(it=make_role_input("index")), **jobs, **make_checked_plan()["jobs"]
    )
    run = make_run(plan, {"writer": [PROBLEM]})
    run.drive()
    assert run.drive().launched == []


def test_a_problem_holds_a_fold_unless_its_key_is_left_out(make_run):
    run = make_run(make_folded_plan("a", "b", fold="outcome", partial=True))
    run.script["review[a]"] = [PROBLEM]
    run.drive()
    assert run.drive().launched == []
    hornwork.cancel(run.run, "review[a]", reason="No source.")
    assert run.drive().launched == ["summary@1"]


def test_a_problem_does_not_hold_the_jobs_that_can_correct_it(make_run):
    source = make_model_job(notes=make_file_input("notes.md"))
    plan = make_checked_plan(
        source=source, writer=make_model_job("report", it=make_output_input("source"))
    )
    run = make_run(plan | {"files": {"notes.md": "1"}})
    run.script |= {"source": ["empty", "full"], "writer": [PROBLEM, "whole"]}
    run.drive()
    run.edit("notes.md", "2")
    assert run.drive().publishable


def test_a_writer_that_reads_its_own_problem_through_a_code_job_is_not_held(make_run):
    writer = make_model_job("report", it=make_optional(make_output_input("copy")))
    plan = make_checked_plan(writer=writer, copy=make_code_job("echo", it=REPORT))
    run = make_run(plan, {"writer": [PROBLEM, "half"]})
    run.drive()
    assert run.drive().launched == ["writer@2"]


def test_a_problem_does_not_hold_what_follows_a_completed_model_job(make_run):
    reader, last = make_model_job(it=REPORT), make_model_job(it=make_output_input("reader"))
    run = make_run(make_checked_plan(reader=reader, last=last), {"writer": [PROBLEM]})
    run.drive()
    hornwork.advance(run.run)
    hornwork.advance(run.run, [AttemptResult("reader@1", outputs={"text": b"x"})], max_open=0)
    assert run.drive().launched == ["last@1"]


def make_styled_plan(*keys):
    """Return a folded plan whose summary requires `style.md`."""
    plan = make_folded_plan(*keys)
    plan["jobs"]["summary"]["inputs"]["style"] = make_file_input("style.md")
    plan["files"]["style.md"] = "Terse."
    return plan


def delete_style(run):
    (run.library / "style.md").unlink()


def test_a_deleted_file_stops_the_calls_before_its_job_until_it_is_restored(make_run):
    run = make_run(make_styled_plan(*"abc"))
    run.script["review[a]"] = [lambda _: delete_style(run) or "text"]
    for _ in range(2):
        assert (list_stops(run.drive()), run.calls) == ([("summary", "input")], ["review[a]@1"])
        assert "style.md" in run.explain_without_cache().summary
    run.edit("style.md", "Terse.")
    assert (run.drive().publishable, len(run.calls)) == (True, 4)


def test_a_deleted_file_does_not_stop_advance(make_run):
    run = make_run(make_styled_plan("a"))
    run.start()
    delete_style(run)
    status = hornwork.advance(run.run)
    assert (len(status.handouts), status.stops) == (1, [])


def test_the_absent_file_of_one_key_stops_no_other_key(make_run):
    plan = make_roster_plan("a", "b")
    plan["jobs"]["review"]["inputs"]["source"] = make_file_input("{key}.md")
    plan["files"]["b.md"] = "B"
    assert make_run(plan).drive().launched == ["review[b]@1"]


def test_a_deleted_file_is_no_stop_when_no_call_remains(make_run):
    run = make_run(make_styled_plan("a"))
    run.script["review"] = [lambda _: delete_style(run) or "text"]
    result = run.drive()
    assert (result.stops, result.condition) == ([], "stuck")


def test_a_deleted_file_of_a_completed_job_stops_only_the_calls_that_would_rerun_it(make_run):
    run = make_run(make_styled_plan("a"))
    run.drive()
    delete_style(run)
    hornwork.rerun(run.run, "review[a]")
    assert (list_stops(run.drive()), len(run.calls)) == ([("summary", "input")], 2)


@pytest.mark.parametrize(("job", "launched"), [("writer", ["other@1"]), ("check", [])])
def test_a_deleted_file_stops_unrelated_calls_if_a_judgment_rests_on_it(make_run, job, launched):
    plan = make_checked_plan(other=make_model_job()) | {"files": {"style.md": "Terse."}}
    plan["jobs"][job]["inputs"]["style"] = make_file_input("style.md")
    run = make_run(plan)
    run.drive(hold="other")
    delete_style(run)
    assert run.drive().launched == launched


@pytest.mark.parametrize("change", ["none", "excluded", "cancelled"])
def test_a_deleted_file_of_a_template_is_one_stop_unless_its_keys_are_left_out(make_run, change):
    style = make_file_input("style.md")
    plan = make_roster_plan(
        "a", "b", partial=True, check=make_check_job("review", each="roster", style=style)
    )
    plan["jobs"]["other"] = make_model_job()
    plan["files"]["style.md"] = "Terse."
    run = make_run(plan)
    run.drive(hold=["review", "other"])
    delete_style(run)
    if change == "excluded":
        run.edit("roster.yaml", format_roster({"key": "a", "include": False}))
    elif change == "cancelled":
        hornwork.cancel(run.run, "check", reason="Not needed.")
    result = run.drive(hold="review")
    expected = ([], [("check[a]", "input")]) if change == "none" else (["other@1"], [])
    assert (result.launched, list_stops(result)) == expected


def test_a_deleted_file_of_a_job_that_has_never_run_stops_unrelated_calls(make_run):
    writer = make_model_job("report", style=make_file_input("style.md"))
    plan = make_checked_plan(writer=writer, other=make_model_job())
    run = make_run(plan | {"files": {"style.md": "Terse."}})
    run.start()
    delete_style(run)
    assert (list_stops(run.drive()), run.calls) == ([("writer", "input")], [])

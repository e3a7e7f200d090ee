"""Amendments: each test makes one change to the declaration, and asserts exactly what runs."""

import json

import pytest

import hornwork
from hornwork.executor.plan_edits import reconcile_plan
from hornwork.session import open_session
from hornwork.store.drive_lock import hold_drive_lock
from tests.store.formats.fixture import extract_run
from tests.support.harness import AdvanceSummary, RunHarness, read_directory, write_library
from tests.support.plan_builders import (
    make_attempt_input,
    make_check_job,
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_fold_input,
    make_handed_input,
    make_model_job,
    make_order_only,
    make_plan,
    make_role_input,
    make_roster_plan,
    make_self_accepting_job,
    make_verified_plan,
)
from tests.support.processes import run_command, run_json_command
from tests.support.short_form_harness import CLEAN, start_verified_harness, write_plan

CHANGED_WRITER = make_model_job("report", parameters={"tone": "formal"})


def amend(harness, plan, parameters=None, **options):
    write_library(harness.library, **plan)
    return hornwork.amend(harness.run, parameters=parameters, **options)


def start_with_report(tmp_path, plan, text="A", **options):
    harness = RunHarness(tmp_path, plan, **options)
    harness.advance()
    harness.submit_outputs(writer=text)
    return harness


@pytest.fixture
def harness(tmp_path):
    """A publishable run of one writer and its check."""
    return start_with_report(tmp_path, make_checked_plan())


def test_an_edit_has_no_effect_until_it_is_amended(harness):
    assert amend(harness, make_checked_plan()) == hornwork.Amendment(1, False, None)
    write_library(harness.library, **make_checked_plan(writer=CHANGED_WRITER))
    assert harness.advance() == AdvanceSummary()
    assert harness.status.revision == 1


def test_a_changed_job_reruns_with_its_previous_output(harness):
    amendment = amend(harness, make_checked_plan(writer=CHANGED_WRITER))
    assert (amendment.revision, amendment.changes.changed_jobs) == (
        2,
        {"writer": ["parameter tone"]},
    )
    assert "parameter tone" in str(hornwork.explain(harness.run, "writer"))
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.handouts["writer"].previous["text"].read_text() == "A"
    assert harness.submit_outputs(writer="B") == AdvanceSummary(ran="check")
    assert "changed the job since writer@1: parameter tone" in str(
        hornwork.explain(harness.run, "writer@2")
    )
    assert harness.status.edited == []


def test_a_change_that_is_reverted_before_any_attempt_reruns_nothing(harness):
    amend(harness, make_checked_plan(writer=CHANGED_WRITER))
    assert amend(harness, make_checked_plan()).revision == 3
    assert harness.advance() == AdvanceSummary()


def test_a_changed_job_that_cannot_run_is_not_current(harness):
    writer = make_model_job("report", source=make_role_input("source"))
    amend(harness, make_checked_plan(writer=writer, source=make_model_job("source")))
    assert harness.output("writer") is None


@pytest.mark.parametrize(
    "writer",
    [
        make_model_job("report", attempts=7),
        make_model_job("report", instruction=make_file_input("renamed.md")),
        make_model_job("report", notes=make_order_only(make_file_input("renamed.md"))),
    ],
    ids=["limit", "file-path", "order-only-input"],
)
def test_a_change_outside_the_definition_reruns_nothing(harness, writer):
    harness.edit("renamed.md", "Write it.\n")
    assert list(amend(harness, make_checked_plan(writer=writer)).changes.adjusted_jobs) == [
        "writer"
    ]
    assert harness.advance() == AdvanceSummary()
    assert harness.last.publishable


def test_a_role_path_costs_no_model_call_even_through_a_fold(tmp_path):
    plan = make_roster_plan("a", summary=make_model_job(reviews=make_fold_input("review")))
    harness = RunHarness(tmp_path, plan)
    harness.advance()
    harness.submit_outputs({"review[a]": "RA"})
    harness.submit_outputs(summary="S")
    plan["roles"]["review"]["path"] = "moved/{key}.md"
    amend(harness, plan)
    assert "moved/a.md" in read_directory(harness.run / "artifact")
    assert harness.advance() == AdvanceSummary(ran="check[a]")
    assert harness.output("summary") == "S"
    harness.refuse("review[a]")
    harness.advance()
    assert harness.submit_outputs({"review[a]": "RB"}).handed_out == "summary"


def test_making_a_folded_role_partial_costs_no_model_call(tmp_path):
    summary = make_model_job(reviews=make_fold_input("review"))
    harness = RunHarness(tmp_path, make_roster_plan("a", summary=summary))
    harness.advance()
    harness.submit_outputs({"review[a]": "RA"})
    harness.submit_outputs(summary="S")
    summary = make_model_job(reviews=make_fold_input("review", "outcome"))
    amend(harness, make_roster_plan("a", partial=True, summary=summary))
    assert harness.advance() == AdvanceSummary()


def test_drive_does_not_reuse_the_output_of_an_earlier_definition(harness):
    write_library(harness.library, **make_checked_plan(writer=CHANGED_WRITER))
    hornwork.drive(harness.run, worker=lambda handout: "B", amend=True)
    assert harness.members == {"report": "B"}


def test_an_added_verifier_is_the_only_model_call(harness):
    amend(harness, make_verified_plan())
    assert harness.advance().handed_out == "verifier"
    assert harness.submit_outputs(verifier="fine") == AdvanceSummary(ran="apply")
    assert harness.last.publishable


def test_a_new_relation_must_be_covered_afresh(tmp_path):
    plan = make_checked_plan(index=make_self_accepting_job("index", it=make_role_input("report")))
    harness = start_with_report(tmp_path, plan)
    assert harness.last.publishable
    plan["roles"]["index"] = {"relations": {"cites": ["report"]}}
    amend(harness, plan)
    harness.advance()
    assert not harness.last.publishable
    plan["jobs"]["index"]["parameters"]["scope"] = "index:cites:report"
    amend(harness, plan)
    assert harness.advance() == AdvanceSummary(ran="index")
    assert harness.last.publishable


def test_a_removed_role_leaves_the_artifact_and_keeps_its_history(tmp_path):
    harness = start_with_report(tmp_path, make_verified_plan())
    harness.submit_outputs(verifier="refuse report")
    harness.fail("writer")
    changes = amend(harness, make_checked_plan()).changes
    assert (changes.removed_roles, changes.removed_jobs) == (
        ["verification"],
        ["verifier", "apply"],
    )
    assert harness.status.refusals == []
    assert harness.members == {"report": "A"}
    assert hornwork.content(harness.run, "verifier@1") == b"refuse report"
    assert hornwork.show(harness.run, "apply@1")
    assert [event.kind for event in hornwork.log(harness.run, "verifier").events][:2] == [
        "opened",
        "completed",
    ]
    assert hornwork.log(harness.run).events[-1].kind == "amended"
    assert "report.md" in hornwork.report(harness.run)
    assert hornwork.verify(harness.run).damage == []


def test_the_acceptance_of_a_changed_check_stops_holding(harness):
    check = make_check_job("writer", contract=make_file_input("instruction.md"))
    amend(harness, make_checked_plan(check=check))
    assert not harness.status.publishable
    assert harness.advance() == AdvanceSummary(ran="check")
    assert harness.last.publishable


def accept_candidate(attempt):
    attempt.judge("candidate", outcome="accepted")


def test_a_changed_check_judges_again_before_its_writer_is_paid(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    harness.advance(harness.write("writer", "bad"), max_open=0)
    check = make_check_job("writer") | {"handler": f"{__name__}.accept_candidate"}
    amend(harness, make_checked_plan(check=check))
    assert harness.advance() == AdvanceSummary(ran="check")
    assert harness.members == {"report": "bad"}


def test_a_changed_job_gets_new_retries_and_an_unchanged_one_keeps_its_count(tmp_path):
    def make_retrying_plan(writer, **jobs):
        return make_checked_plan(writer=writer | {"retries": 1}, **jobs)

    harness = start_with_report(tmp_path, make_retrying_plan(make_model_job("report")), "bad 1")
    assert harness.submit_outputs(writer="bad 2").stopped == "writer"
    amend(
        harness, make_retrying_plan(make_model_job("report"), note=make_self_accepting_job("note"))
    )
    assert harness.advance() == AdvanceSummary(ran="note", stopped="writer")
    amend(harness, make_retrying_plan(CHANGED_WRITER))
    assert harness.advance().handed_out == "writer"
    assert harness.submit_outputs(writer="bad 3").handed_out == "writer"
    assert harness.submit_outputs(writer="bad 4").stopped == "writer"


def test_a_changed_template_ends_a_cancellation(tmp_path):
    harness = RunHarness(tmp_path, make_roster_plan("a"))
    harness.advance()
    harness.cancel("review[a]")
    amend(harness, make_roster_plan("a", review=make_model_job("review", each="roster")))
    assert harness.advance().handed_out == "review[a]"


def echo_topic(attempt):
    return {"text": attempt.parameters["topic"].encode()}


def test_a_parameter_reruns_the_jobs_that_use_it_and_is_inherited(tmp_path):
    plan = make_checked_plan(
        writer=make_model_job("report", parameters={"tone": "{param:tone}"}),
        echo=make_code_job(echo_topic),
    ) | {"parameters": {"topic": "tides", "tone": None}}
    harness = start_with_report(tmp_path, plan, parameters={"tone": "plain"})
    plan["parameters"]["topic"] = "storms"
    assert amend(harness, plan).changes.parameters == {"topic": ("tides", "storms")}
    assert harness.advance() == AdvanceSummary(ran="echo")
    amend(harness, plan, {"tone": "formal"})
    assert harness.advance().handed_out == "writer"
    assert harness.handouts["writer"].parameters == {"tone": "formal"}
    harness.submit_outputs(writer="B")
    assert amend(harness, make_checked_plan()).changes.parameters["tone"] == ("formal", None)


def test_a_file_that_is_newly_read_as_handed_is_available(harness):
    reader = make_code_job(
        "echo", record=make_attempt_input("writer"), it=make_handed_input("instruction")
    )
    amend(harness, make_checked_plan(reader=reader))
    assert harness.advance() == AdvanceSummary(ran="reader")
    assert harness.output("reader").endswith("Write it.\n")


@pytest.mark.parametrize("change", ["definition", "removal", "extension"])
def test_an_open_attempt_blocks_only_a_change_to_its_job(tmp_path, change):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    plan = {
        "definition": make_checked_plan(writer=CHANGED_WRITER),
        "removal": make_plan(note=make_self_accepting_job("note")),
        "extension": make_checked_plan() | {"roles": {"report": {"path": "report.txt"}}},
    }[change]
    assert amend(harness, plan, dry_run=True).blocking_attempts == ["writer@1"]
    with pytest.raises(hornwork.InputError, match="1 open attempt: writer@1"):
        amend(harness, plan)
    assert amend(harness, make_checked_plan(attempts=5)).revision == 2
    assert harness.submit_outputs(writer="A") == AdvanceSummary(ran="check")


def test_a_running_drive_blocks_an_amendment(harness):
    with hold_drive_lock(str(harness.run)), pytest.raises(hornwork.BusyError, match="drive"):
        amend(harness, make_verified_plan())


def test_a_long_lived_session_refuses_to_continue_on_an_old_revision(harness):
    with open_session(harness.run, locked=False) as session:
        amend(harness, make_verified_plan())
        with pytest.raises(hornwork.BusyError, match="amended to revision 2"), session.lock():
            pass
    assert harness.advance().handed_out == "verifier"


def test_a_dry_run_prices_the_amendment_and_changes_nothing(harness):
    files = read_directory(harness.run)
    amendment = amend(harness, make_checked_plan(writer=CHANGED_WRITER), dry_run=True)
    assert (amendment.revision, amendment.recorded) == (2, False)
    assert amendment.preview.will_cost == ["writer"]
    assert read_directory(harness.run) == files


def test_a_short_form_amendment_is_published_with_its_revision(tmp_path):
    destination = tmp_path / "published"
    harness = start_verified_harness(tmp_path, publish=str(destination))
    harness.reply("report", "A\n")
    harness.reply("verification", CLEAN)
    roles = {"report": {"retries": 5}, "verification": {}, "summary": {"reads": ["report"]}}
    relations = {"verification": {"relations": {"verifies": ["report"]}}}
    write_plan(harness.library, roles, relations, publish=str(destination))
    hornwork.amend(harness.run)
    assert harness.advance().handed_out == "summary"
    harness.reply("summary", "S\n")
    roles["report"]["retries"] = 6
    write_plan(harness.library, roles, relations, publish=str(destination))
    hornwork.amend(harness.run)
    assert harness.advance() == AdvanceSummary(ran="publish")
    assert json.loads((destination / "manifest.json").read_text())["revision"] == 3
    assert (destination / "summary.md").read_text() == "S\n"


def test_amending_a_format_1_run_to_its_own_plan_costs_no_model_call(tmp_path):
    run = extract_run("format_1_open", tmp_path)
    assert hornwork.amend(run).recorded
    assert hornwork.advance(run).handouts == []


def test_drive_refuses_an_edited_plan_unless_it_may_amend(harness):
    def reconcile(amend):
        reconcile_plan(str(harness.run), path, {}, amend=amend, library=None, wait=0)

    path = harness.library / "plan.yaml"
    path.write_text(path.read_text() + "\n# A comment is no change.\n")
    reconcile(amend=False)
    write_library(harness.library, **make_verified_plan())
    with pytest.raises(hornwork.InputError) as error:
        reconcile(amend=False)
    assert all(
        text in str(error.value) for text in ("job verifier: added", '+  "apply"', "--amend")
    )
    assert harness.status.revision == 1
    reconcile(amend=True)
    assert harness.status.revision == 2


def test_the_command_prints_the_changes_and_the_cost(harness):
    write_library(harness.library, **make_checked_plan(writer=CHANGED_WRITER))
    output = run_command("amend", harness.run, "--dry-run").stdout
    assert "job writer: changed parameter tone" in output
    assert "1 model" in output
    assert run_json_command("amend", harness.run)["recorded"]

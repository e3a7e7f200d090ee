"""Versions that only the operator's acceptance lets be published."""

import getpass
import json

import pytest

import hornwork
from tests.rules.queries import list_remedy_commands, query_rows
from tests.support.harness import AdvanceSummary, RunHarness, compute_version
from tests.support.plan_builders import (
    COVERAGE,
    format_roster,
    make_attempt_input,
    make_check_job,
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_model_job,
    make_output_input,
    make_plan,
    make_roster_plan,
    make_self_accepting_job,
    make_verified_plan,
)
from tests.support.short_form_harness import ShortFormHarness

PUBLISH = make_code_job("echo", it=COVERAGE)
PUBLISHED = AdvanceSummary(ran="publish")
APPROVED_WRITER = make_model_job("report") | {"approval": "required"}
CHECK_FUNCTION = """
import hornwork

def flag(candidate, attempt):
    if b"dose" in candidate.data:
        yield hornwork.NeedsApproval("It names a dose.")
    if b"bad" in candidate.data:
        yield "Remove the word bad."
"""


def start_run(tmp_path, plan):
    harness = RunHarness(tmp_path, plan, files={"style.md": ""})
    harness.advance()
    return harness


def start_with_draft(tmp_path, **jobs):
    jobs = {"writer": APPROVED_WRITER, **jobs, "publish": PUBLISH}
    harness = start_run(tmp_path, make_checked_plan(**jobs))
    harness.submit_outputs(writer="A")
    return harness


def list_waiting(harness):
    return [approval.role for approval in harness.status.approvals]


def test_a_required_approval_stops_the_run_until_the_operator_accepts(tmp_path):
    harness = start_with_draft(tmp_path)
    version = compute_version("A")
    assert (harness.last.stops[0].kind, harness.last.condition) == ("approval", "stopped")
    assert not harness.last.publishable
    assert harness.status.approvals == [
        hornwork.PendingApproval("writer", "report", version, "the plan requires approval.")
    ]
    assert "approval" in hornwork.explain(harness.run, "writer").summary
    assert list_remedy_commands(harness) == [
        f"judge report --accept --version {version[:12]}",
        "judge report --refuse --findings Write it again.",
    ]
    assert harness.accept("report").by == getpass.getuser()
    assert harness.advance() == PUBLISHED


def test_an_approval_is_of_one_exact_version(tmp_path):
    harness = start_with_draft(tmp_path)
    assert harness.accept("report", by="Ada").by == "Ada"
    harness.advance()
    harness.edit("instruction.md", "Other.")
    harness.advance()
    assert harness.submit_outputs(writer="B") == AdvanceSummary(ran="check", stopped="writer")
    with pytest.raises(hornwork.InputError, match="has been replaced"):
        harness.accept("report", expected_version=compute_version("A"))
    assert list_waiting(harness) == ["report"]
    harness.accept("report", expected_version=compute_version("B"))
    assert harness.advance() == PUBLISHED


def test_approval_is_asked_only_once_the_verifier_has_passed_the_version(tmp_path):
    harness = start_run(tmp_path, make_verified_plan(writer=APPROVED_WRITER, publish=PUBLISH))
    assert harness.submit_outputs(writer="A") == AdvanceSummary("check", "verifier")
    assert harness.submit_outputs(verifier="refuse report") == AdvanceSummary("apply", "writer")
    assert harness.submit_outputs(writer="B") == AdvanceSummary("check", "verifier")
    assert harness.submit_outputs(verifier="fine") == AdvanceSummary("apply", stopped="writer")


def test_a_verifier_that_waits_for_approval_does_not_hide_its_subject(tmp_path):
    harness = start_run(tmp_path, make_verified_plan(writer=APPROVED_WRITER))
    harness.submit_outputs(writer="A")
    harness.advance(harness.write("verifier", "fine", problem="I skimmed it."))
    assert list_waiting(harness) == ["report", "verification"]


@pytest.mark.parametrize("path", ["style.md", "instruction.md"], ids=["check", "writer"])
def test_approval_is_not_asked_while_the_check_or_the_writer_must_run_again(tmp_path, path):
    check = make_check_job("writer", style=make_file_input("style.md"))
    harness = start_with_draft(tmp_path, check=check)
    harness.edit(path, "Other.")
    assert list_waiting(harness) == []


def test_a_member_that_is_not_the_latest_output_can_still_be_approved(tmp_path):
    check = make_check_job("writer", style=make_file_input("style.md"))
    harness = start_with_draft(tmp_path, check=check)
    hornwork.rerun(harness.run, "writer")
    harness.advance()
    harness.inject_handler_failure("check")
    harness.submit_outputs(writer="B")
    harness.accept("report", version=compute_version("A"))
    assert (list_waiting(harness), harness.members) == ([], {"report": "A"})


def test_other_keys_go_on_and_accepting_the_template_takes_only_those_that_wait(tmp_path):
    plan = make_roster_plan(*"abc", roles={"review": {"approval": "required"}}, publish=PUBLISH)
    harness = start_run(tmp_path, plan)
    summary = harness.submit_outputs({"review[a]": "A", "review[b]": "bad", "review[c]": "C"})
    assert summary[1:] == ("review[b]", "review[a] review[c]")
    assert [report.role for report in harness.accept("review")] == ["review[a]", "review[c]"]
    with pytest.raises(hornwork.InputError, match="No key of review waits for approval"):
        harness.accept("review")


def test_a_dropped_key_needs_no_approval(tmp_path):
    roles = {"review": {"approval": "required", "partial": True}}
    harness = start_run(tmp_path, make_roster_plan("a", "b", roles=roles))
    harness.submit_outputs({"review[a]": "A", "review[b]": "B"})
    harness.cancel("review[a]")
    assert list_waiting(harness) == ["review[b]"]


@pytest.mark.parametrize(
    ("text", "handed_out", "stopped"),
    [("plain", "", ""), ("a dose", "", "report"), ("a bad dose", "report", "")],
)
def test_a_check_function_asks_for_approval(tmp_path, text, handed_out, stopped):
    roles = {"report": {"checks": ["checks.flag"]}}
    harness = ShortFormHarness(tmp_path, roles, files={"checks.py": CHECK_FUNCTION})
    harness.advance()
    assert harness.submit_outputs(report=text)[1:] == (handed_out, stopped)
    if stopped:
        assert harness.reason.endswith("approval: It names a dose.")
        harness.edit("checks.py", CHECK_FUNCTION.replace('b"dose"', 'b"price"'))
        assert harness.advance() == AdvanceSummary(ran="check-report")
        assert harness.last.publishable


def test_a_problem_withholds_publication_on_every_call(tmp_path):
    harness = start_run(tmp_path, make_checked_plan(publish=PUBLISH))
    harness.advance(harness.write("writer", "A", problem="I could not open the source."))
    assert harness.advance() == AdvanceSummary(stopped="writer")
    assert harness.reason.startswith("writer@1 reported a problem")
    assert harness.status.problems == {"writer@1": "I could not open the source."}
    assert "I could not open the source." in hornwork.explain(harness.run).summary
    harness.accept("report")
    assert (harness.advance(), harness.status.problems) == (PUBLISHED, {})


@pytest.mark.parametrize(("text", "is_published"), [("A", True), ("B", True), ("bad", False)])
def test_a_later_attempt_with_no_problem_clears_it_if_accepted(tmp_path, text, is_published):
    harness = start_run(tmp_path, make_checked_plan(publish=PUBLISH))
    harness.advance(harness.write("writer", "A", problem="Unsure."))
    hornwork.rerun(harness.run, "writer")
    harness.advance()
    harness.submit_outputs(writer=text)
    assert harness.last.publishable == is_published
    if not is_published:
        harness.fail("writer")
        harness.waive("writer")
        assert (harness.condition, list_waiting(harness)) == ("stuck", [])
        approval = f"judge report --accept --version {compute_version('A')[:12]}"
        assert approval in list_remedy_commands(harness)


def test_the_problem_of_a_job_with_no_role_withholds_publication(tmp_path):
    report = make_self_accepting_job("report", it=make_output_input("outline"))
    harness = start_run(tmp_path, make_plan(outline=make_model_job(), report=report, p=PUBLISH))
    summary = harness.advance(harness.write("outline", "A", problem="Unsure."))
    assert (summary, harness.last.publishable) == (("report", "", "outline"), False)
    harness.accept("outline")
    assert harness.advance() == AdvanceSummary(ran="p")


@pytest.mark.parametrize("change", ["excluded", "failed"])
def test_a_problem_in_a_key_that_is_left_out_withholds_nothing(tmp_path, change):
    plan = make_roster_plan("a", "b", partial=True, note=make_model_job(each="roster"))
    harness = start_run(tmp_path, plan)
    harness.advance(harness.write("note[a]", "N", problem="Unsure."))
    harness.submit_outputs({"review[b]": "B", "note[b]": "N", "review[a]": "A"})
    if change == "excluded":
        harness.edit("roster.yaml", format_roster({"key": "a", "include": False}, "b"))
    else:
        harness.cancel("review[a]")
    harness.advance()
    assert harness.last.publishable


def test_a_supplied_version_is_checked_approved_and_costs_no_attempt(tmp_path):
    harness = start_with_draft(tmp_path, who=make_code_job("echo", it=make_attempt_input("writer")))
    (tmp_path / "mine.md").write_text("Mine")
    report = harness.accept("report", file=tmp_path / "mine.md", by="Ada")
    assert (report.supplied, report.by, harness.members) == (True, "Ada", {"report": "A"})
    assert harness.advance() == AdvanceSummary(ran="check who publish")
    assert (harness.members, harness.status.jobs[0].attempts) == ({"report": "Mine"}, 1)
    completion = json.loads(harness.output("who"))
    assert completion["kind"] == "operator"
    assert "operator supplied" in hornwork.explain(harness.run, completion["id"]).summary


def test_a_supplied_version_that_the_check_refuses_is_not_installed(tmp_path):
    harness = start_with_draft(tmp_path)
    harness.accept("report", content=b"bad")
    assert harness.advance() == AdvanceSummary(ran="check", handed_out="writer")
    assert (harness.members, harness.last.publishable) == ({"report": "A"}, False)


def test_with_no_check_a_supplied_version_is_installed_at_once(tmp_path):
    copy = make_self_accepting_job("copy", it=make_output_input("writer"))
    reader = make_code_job("echo", it={"role": "report"})
    harness = start_run(tmp_path, make_plan(writer=make_model_job("report"), copy=copy, r=reader))
    harness.fail("writer")
    harness.accept("report", content=b"Mine")
    assert harness.members == {"report": "Mine"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outcome": "refused", "content": b"B"}, "cannot go with a refusal"),
        ({"content": b"B", "version": "ab"}, "only one of"),
        ({"content": "B"}, "must be bytes"),
        ({"file": "absent.md"}, "Cannot read absent.md"),
        ({"by": " "}, "must be a name"),
        ({"expected_version": ""}, "has been replaced"),
    ],
)
def test_an_invalid_decision_records_nothing(tmp_path, options, message):
    harness = start_with_draft(tmp_path)
    with pytest.raises(hornwork.InputError, match=message):
        hornwork.judge(harness.run, "report", **{"outcome": "accepted", **options})
    assert list_waiting(harness) == ["report"]


def test_a_request_for_approval_ends_with_the_version_that_it_names(tmp_path):
    roles = {"report": {"checks": ["checks.flag"]}}
    harness = ShortFormHarness(tmp_path, roles, files={"checks.py": CHECK_FUNCTION})
    harness.advance()
    harness.submit_outputs(report="a dose")
    harness.accept("report", content=b"bad")
    harness.advance(hold=["report"])
    harness.accept("report")
    assert harness.status.publishable


def test_a_problem_beside_a_refused_draft_withholds_nothing(tmp_path):
    harness = start_run(tmp_path, make_checked_plan())
    harness.advance(harness.write("writer", "bad", problem="Unsure."))
    assert harness.status.problems == {}


def test_approval_is_not_asked_for_a_member_that_a_later_output_would_replace(tmp_path):
    harness = start_run(tmp_path, make_verified_plan(writer=APPROVED_WRITER))
    harness.submit_outputs(writer="A")
    harness.submit_outputs(verifier="fine")
    hornwork.rerun(harness.run, "writer")
    harness.advance()
    harness.advance(harness.write("writer", "bad"), hold=["writer"])
    harness.waive("writer")
    assert list_waiting(harness) == []
    approval = f"judge report --accept --version {compute_version('A')[:12]}"
    assert approval in list_remedy_commands(harness)


def test_a_blocked_job_whose_output_waits_for_approval_is_not_current(tmp_path):
    writer = make_model_job("report", it=make_file_input("style.md")) | {"approval": "required"}
    harness = start_with_draft(tmp_path, writer=writer)
    assert "approval" not in hornwork.explain(harness.run, "check").summary
    harness.edit("style.md", None)
    assert query_rows(harness, "state", "writer") == {("blocked",)}

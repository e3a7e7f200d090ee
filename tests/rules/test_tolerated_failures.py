"""An exhausted job of a partial role stops nothing, so nothing may wait for it either."""

import hornwork
from tests.support.harness import AdvanceSummary, RunHarness
from tests.support.plan_builders import (
    COVERAGE,
    format_roster,
    make_code_job,
    make_file_input,
    make_fold_input,
    make_model_job,
    make_optional,
    make_output_input,
    make_role_input,
    make_roster_plan,
)


def start_with_failed_key(tmp_path, **jobs):
    harness = RunHarness(tmp_path, make_roster_plan("a", attempts=1, partial=True, **jobs))
    harness.advance()
    harness.advance(hornwork.AttemptResult("review[a]@1", "failed"), max_open=0)
    return harness


def test_its_optional_reader_goes_on(tmp_path):
    harness = start_with_failed_key(
        tmp_path, extract=make_model_job(each="roster", it=make_optional(make_role_input("review")))
    )
    assert harness.advance() == AdvanceSummary(handed_out="extract[a]")
    assert harness.states["review[a]"] == "exhausted"


def test_a_strict_fold_of_it_leaves_the_run_stuck(tmp_path):
    harness = start_with_failed_key(
        tmp_path, summary=make_model_job("summary", all=make_fold_input("review"))
    )
    assert harness.advance() == AdvanceSummary()
    assert (harness.last.condition, harness.condition) == ("stuck", "stuck")


def test_it_hides_no_cycle(tmp_path):
    harness = start_with_failed_key(
        tmp_path,
        hen=make_model_job("hen", other=make_optional(make_role_input("egg"))),
        egg=make_model_job("egg", other=make_optional(make_role_input("hen"))),
    )
    assert harness.advance() == AdvanceSummary(stopped="hen")
    assert "hen -> egg -> hen" in harness.reason


def test_a_job_of_its_key_with_attempts_left_is_still_waited_for(tmp_path):
    harness = start_with_failed_key(
        tmp_path,
        note=make_model_job(each="roster", it=make_optional(make_role_input("review"))),
        reader=make_code_job("echo", each="roster", it=make_optional(make_output_input("note"))),
    )
    assert harness.advance(hold=["note"]) == AdvanceSummary()
    assert harness.states["reader[a]"] == "waiting"


def test_coverage_does_not_wait_for_the_writer_of_a_key_that_is_left_out(tmp_path):
    harness = RunHarness(
        tmp_path, make_roster_plan("a", partial=True, publish=make_code_job("echo", it=COVERAGE))
    )
    assert harness.advance() == AdvanceSummary(ran="list", handed_out="review[a]")
    harness.cancel("check[a]")
    assert harness.advance() == AdvanceSummary(ran="publish")
    assert harness.states["review[a]"] == "open"


def test_a_cancelled_job_has_no_current_outputs(tmp_path):
    review = make_model_job("review", each="roster", source=make_file_input("source.md"))
    harness = RunHarness(tmp_path, make_roster_plan("a", review=review), files={"source.md": "1"})
    harness.advance()
    harness.submit_outputs({"review[a]": "RA"})
    assert harness.output("review[a]") == "RA"
    harness.edit("source.md", "2")
    harness.cancel("review[a]")
    assert harness.output("review[a]") is None


def test_excluding_its_key_does_not_make_a_cancelled_job_current(tmp_path):
    harness = RunHarness(tmp_path, make_roster_plan("a"))
    harness.advance()
    harness.submit_outputs({"review[a]": "RA"})
    harness.cancel("check[a]")
    harness.edit("roster.yaml", format_roster({"key": "a", "include": False}))
    harness.advance()
    assert harness.states["check[a]"] == "skipped"
    assert hornwork.current_outputs(harness.run, "check[a]") is None

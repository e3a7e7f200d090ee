"""Strict folds and outcome folds."""

import json

import pytest

from tests.support.harness import AdvanceSummary, RunHarness, compute_version
from tests.support.plan_builders import (
    format_roster,
    make_check_job,
    make_code_job,
    make_file_input,
    make_fold_input,
    make_model_job,
    make_optional,
    make_roster_plan,
    make_self_accepting_job,
)

FOLDS = {
    kind: make_code_job("echo", it=make_fold_input("review", kind))
    for kind in ("strict", "outcome")
}
SKIPPED = {"key": "s", "include": False}


def read_tally(harness, job):
    return json.loads(harness.output(job))["tally"]


def test_a_fold_is_canonical_json_with_an_entry_for_each_key(tmp_path):
    harness = RunHarness(tmp_path, make_roster_plan(SKIPPED, "a", **FOLDS))
    harness.advance()
    assert harness.submit_outputs({"review[a]": "RA"}) == AdvanceSummary(
        ran="check[a] strict outcome"
    )
    expected = {
        "entries": [
            {
                "key": "a",
                "path": "review/a.md",
                "status": "succeeded",
                "version": compute_version("RA"),
            },
            {"key": "s", "status": "skipped"},
        ],
        "role": "review",
        "tally": {"failed": 0, "skipped": 1, "succeeded": 1},
    }
    assert harness.output("strict") == json.dumps(expected, separators=(",", ":"))
    assert harness.output("outcome") == harness.output("strict")


def test_an_empty_roster_folds_over_nothing(tmp_path):
    harness = RunHarness(tmp_path, make_roster_plan(**FOLDS))
    assert harness.advance() == AdvanceSummary(ran="list strict outcome")
    assert json.loads(harness.output("strict"))["entries"] == []
    assert read_tally(harness, "outcome") == {"failed": 0, "skipped": 0, "succeeded": 0}
    assert harness.condition == "publishable"


def test_no_fold_is_present_before_the_roster_is_there_and_closed(tmp_path):
    harness = RunHarness(
        tmp_path, make_roster_plan(**FOLDS), files={"roster.yaml": format_roster("a", open=True)}
    )
    assert harness.states == {"list": "runnable", "strict": "blocked", "outcome": "blocked"}
    harness.advance()
    assert harness.submit_outputs({"review[a]": "RA"}) == AdvanceSummary(ran="check[a]")
    harness.edit("roster.yaml", format_roster("a"))
    assert harness.advance() == AdvanceSummary(ran="list strict outcome")


def test_only_an_outcome_fold_takes_a_failed_key_and_it_picks_up_the_repair(tmp_path):
    harness = RunHarness(tmp_path, make_roster_plan("a", "b", attempts=1, **FOLDS))
    harness.advance()
    assert harness.submit_outputs({"review[a]": "bad"}) == AdvanceSummary(
        ran="check[a]", stopped="review[a]"
    )
    assert harness.states["outcome"] == "blocked"
    assert harness.submit_outputs({"review[b]": "RB"}) == AdvanceSummary(
        ran="check[b] outcome", stopped="review[a]"
    )
    assert json.loads(harness.output("outcome"))["entries"][0] == {"key": "a", "status": "failed"}
    assert read_tally(harness, "outcome") == {"failed": 1, "skipped": 0, "succeeded": 1}
    harness.accept("review[a]")
    assert harness.advance() == AdvanceSummary(ran="strict outcome")
    assert read_tally(harness, "outcome") == {"failed": 0, "skipped": 0, "succeeded": 2}


def test_a_failed_key_with_a_member_has_not_succeeded(tmp_path):
    harness = RunHarness(tmp_path, make_roster_plan("a", attempts=1, **FOLDS))
    harness.advance()
    harness.submit_outputs({"review[a]": "RA"})
    harness.refuse("review[a]")
    assert harness.advance() == AdvanceSummary(ran="outcome", stopped="review[a]")
    assert read_tally(harness, "outcome") == {"failed": 1, "skipped": 0, "succeeded": 0}
    assert harness.states["strict"] == "blocked"


def test_a_fold_reruns_when_a_member_changes_and_not_for_the_same_bytes(tmp_path):
    harness = RunHarness(tmp_path, make_roster_plan("a", **FOLDS))
    harness.advance()
    harness.submit_outputs({"review[a]": "RA"})
    for title, text, ran in (("1", "RA", ""), ("2", "RA2", "check[a] strict outcome")):
        harness.edit("roster.yaml", format_roster({"key": "a", "title": title}))
        assert harness.advance() == AdvanceSummary(ran="list", handed_out="review[a]")
        assert harness.submit_outputs({"review[a]": text}) == AdvanceSummary(ran=ran)


def test_a_model_job_is_handed_each_member(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_roster_plan("a", SKIPPED, summary=make_model_job(reviews=make_fold_input("review"))),
    )
    harness.advance()
    assert harness.submit_outputs({"review[a]": "RA"}) == AdvanceSummary(
        ran="check[a]", handed_out="summary"
    )
    handout = harness.handouts["summary"]
    assert set(handout.inputs) == {"instruction", "refusal", "reviews", "reviews[a]"}
    assert harness.read_handout_input("summary", "reviews[a]") == "RA"
    assert f"reviews[a] = {handout.inputs['reviews[a]']}\n" in handout.prompt.read_text()


def refuse_twins(attempt):
    texts = attempt.read_members("reviews")
    if texts["review/a.md"] == texts["review/b.md"]:
        attempt.judge("reviews[b]", outcome="refused", findings="A copy of a.")


def test_a_code_job_may_judge_a_folded_member(tmp_path):
    twins = make_code_job(refuse_twins, outputs=None, reviews=make_fold_input("review"))
    harness = RunHarness(tmp_path, make_roster_plan("a", "b", twins=twins))
    harness.advance()
    same = {"review[a]": "R", "review[b]": "R"}
    assert harness.submit_outputs(same) == AdvanceSummary(
        ran="check[a] check[b] twins", handed_out="review[b]"
    )
    assert harness.read_handout_input("review[b]", "refusal").endswith("A copy of a.")
    assert harness.submit_outputs({"review[b]": "RB"}) == AdvanceSummary(ran="check[b] twins")
    assert harness.condition == "publishable"


@pytest.mark.parametrize("pending", ["list", "review[a]"])
def test_a_fold_waits_for_the_rosters_model_job_and_for_pending_instances(tmp_path, pending):
    jobs = make_roster_plan(
        list=make_model_job("roster"),
        check_list=make_check_job("list"),
        summary=make_code_job(
            "echo", it=make_fold_input("review"), style=make_file_input("style.md")
        ),
    )
    harness = RunHarness(tmp_path, jobs, files={"style.md": "Plain."})
    harness.advance()
    harness.submit_outputs(list=format_roster("a"))
    assert harness.submit_outputs({"review[a]": "RA"}) == AdvanceSummary(ran="check[a] summary")
    harness.refuse(pending.replace("list", "roster"))
    harness.edit("style.md", "Plainer.")
    assert harness.advance(hold=[pending]) == AdvanceSummary()
    assert harness.advance() == AdvanceSummary(handed_out=pending)
    assert harness.states["summary"] == "waiting"
    assert harness.submit_outputs({pending: format_roster("a") + "\n"}).ran.endswith(" summary")


def test_a_fold_does_not_wait_for_code_instances(tmp_path):
    jobs = make_roster_plan(
        "a", review=make_self_accepting_job("review", each="roster", it=make_file_input("style.md"))
    )
    del jobs["jobs"]["check"]
    jobs["jobs"] = {
        "summary": make_code_job(
            "echo", it=make_fold_input("review"), s=make_file_input("style.md")
        )
    } | jobs["jobs"]
    harness = RunHarness(tmp_path, jobs, files={"style.md": "Plain."})
    assert harness.advance() == AdvanceSummary(ran="list review[a] summary")
    harness.edit("style.md", "Plainer.")
    assert harness.advance() == AdvanceSummary(ran="summary review[a] summary")


def test_a_fold_that_goes_absent_has_changed(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_roster_plan(
            summary=make_code_job("echo", it=make_optional(make_fold_input("review")))
        ),
    )
    assert harness.advance() == AdvanceSummary(ran="list summary")
    harness.edit("roster.yaml", format_roster(open=True))
    assert harness.advance() == AdvanceSummary(ran="list summary")
    assert harness.output("summary") == "-"

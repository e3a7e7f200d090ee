"""`rerun`, and how the operator's commands take several names and templates."""

import pytest

import hornwork
from tests.rules.queries import list_remedy_commands
from tests.support.harness import AdvanceSummary, RunHarness
from tests.support.plan_builders import (
    format_roster,
    make_apply_job,
    make_checked_plan,
    make_model_job,
    make_role_input,
    make_roster_plan,
)

KEYS = ("review[a]", "review[b]", "review[c]")


def start_reviews(tmp_path, attempts=None, **jobs):
    review = make_model_job("review", each="roster", attempts=attempts) | {"retries": 0}
    skipped_item = {"key": "s", "include": False}
    plan = make_roster_plan("a", "b", "c", skipped_item, partial=True, review=review, **jobs)
    harness = RunHarness(tmp_path, plan)
    harness.advance()
    return harness


def submit_reviews(harness, *texts):
    return harness.submit_outputs(dict(zip(KEYS, texts, strict=False)))


def test_rerun_makes_a_current_job_ready_once(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    harness.submit_outputs(writer="A")
    assert hornwork.rerun(harness.run, "check") == ["check"]
    assert harness.advance() == AdvanceSummary(ran="check")
    hornwork.rerun(harness.run, ["writer", "writer"])
    assert "operator asked" in hornwork.explain(harness.run, "writer").summary
    assert harness.advance() == AdvanceSummary(handed_out="writer")
    assert harness.submit_outputs(writer="A") == AdvanceSummary()
    assert "operator asked" in hornwork.explain(harness.run, "writer@2").summary


def test_a_template_stands_for_its_keys_that_are_not_skipped_or_open(tmp_path):
    harness = start_reviews(tmp_path)
    submit_reviews(harness, "A", "B")
    assert hornwork.rerun(harness.run, "review") == ["review[a]", "review[b]"]
    assert harness.advance() == AdvanceSummary(handed_out="review[a] review[b]")


@pytest.mark.parametrize("names", [["review"], ["check"], ["review[b]", "review[a]"], []])
def test_failed_takes_only_the_failed_keys(tmp_path, names):
    harness = start_reviews(tmp_path)
    submit_reviews(harness, "A", "bad", "C")
    assert list_remedy_commands(harness)[0] == "rerun review[b]"
    assert hornwork.rerun(harness.run, names, failed=True) == ["review[b]"]
    assert harness.advance() == AdvanceSummary(handed_out="review[b]")
    harness.submit_outputs({"review[b]": "B"})
    assert harness.members["review[b]"] == "B"
    assert hornwork.rerun(harness.run, names, failed=True) == []


def test_failed_reruns_the_verifier_that_failed_the_key(tmp_path):
    verifier = make_model_job("verdicts", each="roster", review=make_role_input("review"))
    harness = start_reviews(
        tmp_path,
        roles={"verdicts": {"relations": {"verifies": ["review"]}, "partial": True}},
        verifier=verifier | {"retries": 0},
        apply=make_apply_job("verifier", "review", each="roster"),
    )
    submit_reviews(harness, "A")
    harness.fail("verifier[a]")
    assert list_remedy_commands(harness, "review[a]") == ["rerun verifier[a]"]
    assert hornwork.rerun(harness.run, "review", failed=True) == ["verifier[a]"]


def test_failed_takes_a_job_whose_last_attempt_failed(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    harness.fail("writer")
    assert hornwork.rerun(harness.run, failed=True) == ["writer"]


def test_rerun_ends_a_cancellation(tmp_path):
    harness = start_reviews(tmp_path)
    harness.cancel("review[a]")
    assert list_remedy_commands(harness, "review[a]") == ["rerun review[a]"]
    hornwork.rerun(harness.run, "review", failed=True)
    assert harness.advance() == AdvanceSummary(handed_out="review[a]")


def test_failed_says_when_every_failed_key_is_at_max_attempts(tmp_path):
    harness = start_reviews(tmp_path, attempts=1)
    submit_reviews(harness, "bad")
    with pytest.raises(hornwork.InputError, match=r"review\[a\] has reached max-attempts \(1\)"):
        hornwork.rerun(harness.run, "review", failed=True)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["review[a]", "review[c]"], r"review\[c\]@1 is open"),
        (["review[a]", "reveiw"], "has no job reveiw"),
        ([], "at least one job"),
    ],
)
def test_one_bad_name_records_nothing(tmp_path, names, message):
    harness = start_reviews(tmp_path)
    submit_reviews(harness, "A", "B")
    with pytest.raises(hornwork.InputError, match=message):
        hornwork.rerun(harness.run, names)
    with pytest.raises(hornwork.InputError, match=message):
        hornwork.waive(harness.run, names, reason="Good enough.")
    assert harness.advance() == AdvanceSummary()


def test_a_template_with_no_keys_is_an_error(tmp_path):
    harness = start_reviews(tmp_path)
    harness.edit("roster.yaml", format_roster())
    harness.advance()
    with pytest.raises(hornwork.InputError, match="template review has no keys"):
        hornwork.cancel(harness.run, "review")


def test_waive_cancel_and_judge_take_templates(tmp_path):
    harness = start_reviews(tmp_path)
    submit_reviews(harness, "A", "B", "C")
    harness.edit("instruction.md", "Other.")
    assert hornwork.waive(harness.run, "review", reason="Good enough.") == list(KEYS)
    assert harness.advance() == AdvanceSummary()
    reports = hornwork.judge(harness.run, "review", outcome="refused", findings="No.")
    assert [report.role for report in reports] == list(KEYS)
    assert harness.advance().handed_out == " ".join(KEYS)
    assert hornwork.cancel(harness.run, ["review[b]", "review"]) == [KEYS[1], KEYS[0], KEYS[2]]
    assert harness.status.open_attempts == []


@pytest.mark.parametrize(
    ("role", "options", "message"),
    [
        ("review", {"content": b"Mine"}, "applies to one role or key"),
        (["review[a]", "review[b]"], {"version": "ab"}, "applies to one role or key"),
        ("review[z]", {}, r"has no job review\[z\]"),
        (["review[a]", "review[b]"], {}, r"review\[b\] has completed no attempt"),
        ([], {}, "at least one role"),
    ],
)
def test_judge_records_nothing_if_one_name_or_option_does_not_fit(tmp_path, role, options, message):
    harness = start_reviews(tmp_path)
    submit_reviews(harness, "bad")
    with pytest.raises(hornwork.InputError, match=message):
        hornwork.judge(harness.run, role, outcome="accepted", **options)
    assert "review[a]" not in harness.members

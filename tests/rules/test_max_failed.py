"""`max-failed` bounds the failed keys that a partial role tolerates."""

import pytest

import hornwork
from tests.rules.queries import list_remedy_commands
from tests.support.harness import AdvanceSummary, RunHarness
from tests.support.plan_builders import (
    COVERAGE,
    make_code_job,
    make_fold_input,
    make_model_job,
    make_role_input,
    make_roster_plan,
    make_self_accepting_job,
)


def start_reviews(tmp_path, max_failed=None, roles=None, **jobs):
    limit = {} if max_failed is None else {"max-failed": max_failed}
    plan = make_roster_plan(
        *"abcd",
        {"key": "s", "include": False},
        {"key": "t", "include": False},
        roles={"review": {"partial": True, **limit}, **(roles or {})},
        review=make_model_job("review", each="roster") | {"retries": 0},
        **jobs,
        table=make_code_job("echo", it=make_fold_input("review", "outcome")),
        publish=make_code_job("echo", it=COVERAGE),
    )
    return RunHarness(tmp_path, plan)


def fail_keys(harness, count):
    harness.advance()
    texts = {f"review[{key}]": "bad" if index < count else key for index, key in enumerate("abcd")}
    return harness.submit_outputs(texts)


@pytest.mark.parametrize(("max_failed", "limit"), [(None, 2), (0, 0), (3, 3), ("30%", 1)])
@pytest.mark.parametrize("excess", [0, 1])
def test_the_run_stops_with_more_failed_keys_than_the_limit(tmp_path, max_failed, limit, excess):
    harness = start_reviews(tmp_path, max_failed)
    summary = fail_keys(harness, limit + excess)
    assert summary.ran.endswith("table publish") == harness.last.publishable == (not excess)
    assert "table" not in summary.ran or not excess
    if excess:
        message = f"{limit + 1} of the 4 keys of review have failed, and `max-failed` tolerates"
        assert (harness.last.stops[0].kind, harness.last.condition) == ("max-failed", "stopped")
        assert message in harness.reason
        assert message in hornwork.explain(harness.run).summary
        assert list_remedy_commands(harness)[0] == "rerun review --failed"


def test_no_further_key_is_paid_for_until_the_failures_are_rerun(tmp_path):
    harness = start_reviews(tmp_path, 0)
    harness.advance(max_open=1)
    assert harness.submit_outputs({"review[a]": "bad"}) == AdvanceSummary("check[a]", "", "review")
    hornwork.rerun(harness.run, "review", failed=True)
    assert harness.advance().handed_out == "review[a] review[b] review[c] review[d]"


def test_a_key_that_fails_with_its_input_counts_against_that_role_only(tmp_path):
    second = make_self_accepting_job("second", each="roster", it=make_role_input("review"))
    harness = start_reviews(tmp_path, 3, {"second": {"partial": True}}, second=second)
    fail_keys(harness, 3)
    assert (harness.last.stops, harness.last.publishable) == ([], True)


def test_edits_never_empty_a_partial_role(tmp_path):
    plan = make_roster_plan("a", attempts=1, roles={"review": {"partial": True, "max-failed": 1}})
    harness = RunHarness(tmp_path, plan)
    harness.advance()
    harness.submit_outputs({"review[a]": "A"})
    harness.edit("instruction.md", "Other.")
    assert harness.advance() == AdvanceSummary(stopped="review[a]")
    assert harness.members["review[a]"] == "A"

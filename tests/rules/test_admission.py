"""The rules of admission*.dl, over drive records that the tests write."""

import pytest

import hornwork
from hornwork import AttemptResult
from hornwork.model.drive_state import CallFailures, Incident, WorkerHealth
from tests.rules.admission_harness import A, B, C, D, make_keyed_plan
from tests.rules.queries import add_rules, list_remedy_commands, query_single_column
from tests.support.plan_builders import (
    format_roster,
    make_check_job,
    make_checked_plan,
    make_fold_input,
    make_model_job,
    make_roster_plan,
)


def test_only_runnable_jobs_that_the_call_does_not_hold_are_launched(start_admission):
    run = start_admission(make_roster_plan(*"abc"))
    run.complete(A)
    run.advance(max_open=0, hold=[B])
    assert run.list_jobs("to_launch") == [C]


def test_the_key_limit_holds_and_parks_the_later_keys(start_admission):
    run = start_admission(make_roster_plan(*"abc", other=make_model_job("other")))
    assert run.list_jobs("parked") == []
    run.configure(limit=1)
    assert (run.list_jobs("to_launch"), run.list_jobs("parked")) == (["other", A], [B, C])
    assert "--limit 1" in str(hornwork.explain(run.run, B))
    assert "drive holds" not in str(hornwork.explain(run.run, A))
    run.complete(B)
    assert query_single_column(run, "state", B) == {"current"}


def test_a_held_or_skipped_attempt_is_parked(start_admission):
    run = start_admission(make_roster_plan(*"abc"))
    run.open(A, B, C)
    run.edit("roster.yaml", format_roster({"key": "a", "include": False}, "b", "c"))
    run.advance(hold=[B])
    assert (run.list_jobs("parked"), run.list_jobs("closing_cause")) == ([A, B], [])


def test_a_skipped_attempt_is_closed_only_if_an_active_job_waits_for_it(start_admission):
    summary = make_model_job("summary", reviews=make_fold_input("review"))
    run = start_admission(make_roster_plan(*"ab", summary=summary))
    run.open(A, B)
    run.edit("roster.yaml", format_roster({"key": "a", "include": False}, "b"))
    run.advance(max_open=0)
    assert run.list_jobs("closing_cause") == []
    run.complete(B)
    assert query_single_column(run, "closing_cause", A) == {"skipped"}


def test_an_attempt_that_is_not_skipped_stays_open_while_a_job_waits_for_it(start_admission):
    run = start_admission(
        make_roster_plan("a", summary=make_model_job("summary", reviews=make_fold_input("review")))
    )
    run.complete(A)
    run.edit("instruction.md", "Edited.")
    run.open(A)
    assert (run.states["summary"], run.list_jobs("closing_cause")) == ("waiting", [])


def test_a_skipped_attempt_stays_open_while_unrelated_jobs_are_active(start_admission):
    run = start_admission()
    run.open(A)
    run.edit("roster.yaml", format_roster({"key": "a", "include": False}, "b"))
    run.advance(max_open=0)
    assert run.list_jobs("closing_cause") == []
    run.edit("instruction.md", "Edited.")
    assert query_single_column(run, "closing_cause", A) == {"lost"}


@pytest.mark.parametrize(
    ("limits", "is_held"),
    [({}, True), ({"retries": 1}, True), ({"retries": 2}, False), ({"max-attempts": 9}, False)],
)
def test_the_attempt_limit_of_drive_applies_unless_the_plan_allows_more(
    start_admission, limits, is_held
):
    plan = make_roster_plan(*"abc")
    plan["jobs"]["review"] |= limits
    run = start_admission(plan, max_attempts=2)
    for job in (A, C):
        run.complete(job)
    run.edit("instruction.md", "Edited.")
    run.complete(A, "bad")
    run.complete(C, "better")
    run.record_observation("drive", "most_attempts", 1)
    assert run.stops == set()
    run.record_observation("drive", "most_attempts", 2)
    assert run.stops == ({f"{A} limit"} if is_held else set())
    assert run.list_jobs("to_launch") == ([B] if is_held else [A, B])


def test_three_exhausted_keys_hold_their_template_while_the_last_is_exhausted(start_admission):
    run = start_admission(make_keyed_plan(attempts=1))
    for job in (A, B, C):
        run.complete(job, "bad")
    run.record_observation("exhausted", "review", [A, B])
    assert (run.stops, run.list_jobs("held_by_drive")) == (set(), [])
    run.record_observation("exhausted", "review", [A, B, C])
    assert (run.stops, run.list_jobs("held_by_drive")) == ({f"{C} breaker"}, [A, B, C, D])
    run.open(D)
    assert run.stops == set()
    run.waive(C)
    assert run.list_jobs("held_by_drive") == []


def test_other_keys_wait_for_the_first_three_that_were_refused(start_admission):
    run = start_admission(make_roster_plan(*"abcd", attempts=2, other=make_model_job("other")))
    for job in (A, B, C, D):
        run.complete(job, "bad")
    run.record_observation("refused", "review", [A, B])
    assert run.list_jobs("held_by_drive") == []
    run.record_observation("refused", "review", [A, B, C, D])
    assert run.list_jobs("held_by_drive") == [D]
    run.complete(A, "bad again")
    run.waive(B)
    assert run.list_jobs("held_by_drive") == [D]
    run.waive(C)
    assert run.list_jobs("held_by_drive") == []


@pytest.mark.parametrize(("text", "held_jobs"), [(None, [A]), ("half", ["note[a]", "other", A])])
def test_a_problem_holds_its_job_and_the_jobs_that_may_read_its_output(
    start_admission, text, held_jobs
):
    run = start_admission()
    run.complete(B)
    run.report_problem(A, text)
    assert run.list_jobs("held_by_drive") == held_jobs
    assert run.is_permitted(B)


def test_a_failed_code_job_holds_the_jobs_that_may_read_its_key(start_admission):
    run = start_admission()
    run.inject_handler_failure("check[a]")
    run.open(A)
    run.advance(AttemptResult(f"{A}@1", outputs={"text": b"x"}), max_open=0)
    run.record_observation("incidents", "check[a]", Incident("failure", "check[a]@1", "Raised."))
    run.record_observation("incidents", B, Incident("problem", f"{B}@1", "Resolved."))
    assert run.list_jobs("held_by_drive") == ["note[a]", "other", A]
    assert run.stops == {"check[a] failure"}


def test_a_resolved_problem_holds_nothing(start_admission):
    run = start_admission()
    run.report_problem(A, None)
    run.complete(A)
    assert (run.stops, run.list_jobs("held_by_drive")) == (set(), [])


@pytest.mark.parametrize("resolution", ["open", "skip", "tolerate"])
def test_an_incident_ends_when_its_job_is_open_skipped_or_left_out(start_admission, resolution):
    run = start_admission(
        make_keyed_plan(partial=True, attempts=1 if resolution == "tolerate" else None)
    )
    run.report_problem(A, None)
    if resolution == "open":
        run.open(A)
    elif resolution == "skip":
        run.edit("roster.yaml", format_roster({"key": "a", "include": False}, "b"))
        run.advance(max_open=0)
    assert run.stops == set()


def test_a_problem_beside_an_output_is_reported_once_and_ends_with_the_operator(start_admission):
    run = start_admission(make_checked_plan())
    run.report_problem("writer", "half")
    assert (run.stops, run.is_permitted("writer")) == (set(), False)
    run.accept("report")
    assert (run.stops, run.is_permitted("writer")) == (set(), True)


def test_only_the_operators_later_acceptance_of_the_latest_output_ends_an_incident(start_admission):
    run = start_admission(
        make_checked_plan(other=make_model_job("other"), end=make_check_job("other"))
    )
    run.complete("writer", "first")
    run.accept("report")
    first_version = run.status.members["report"]
    run.edit("instruction.md", "Edited.")
    run.report_problem("writer", "second")
    run.complete("other", "second")
    run.accept("other")
    run.accept("report", version=first_version)
    assert not run.is_permitted("writer")


def test_an_edit_under_a_worker_suspends_all_launches(start_admission):
    run = start_admission()
    run.record_observation("incidents", A, Incident("changed", f"{A}@1", "Edited."))
    assert not run.is_permitted(B)


def test_a_stop_that_ends_a_call_suspends_all_launches(start_admission, monkeypatch):
    add_rules(monkeypatch, '# [added] Stop.\ncall_stop("other", "added")\n')
    assert not start_admission().is_permitted(A)


@pytest.mark.parametrize(
    ("count", "is_retryable", "is_parked"), [(1, True, False), (2, True, True), (1, False, True)]
)
def test_an_attempt_with_no_relaunch_left_is_an_outage(
    start_admission, count, is_retryable, is_parked
):
    run = start_admission()
    run.open(A, B)
    run.fail_calls(A, count, is_retryable=is_retryable)
    assert run.list_jobs("parked") == [A] * is_parked
    assert (run.stops, run.is_permitted(B)) == ({f"{A} outage"} if is_parked else set(), True)
    assert (run.list_jobs("closing_cause"), run.condition) == ([], "running")
    assert ("503" in hornwork.explain(run.run, A).summary) == is_parked
    run.record_observation("drive", "ended", True)
    assert query_single_column(run, "condition") == {"stopped" if is_parked else "running"}
    assert f"cancel {A}" not in list_remedy_commands(run)
    run.complete(A)
    assert (run.stops, run.list_jobs("parked")) == (set(), [])


def test_relaunches_are_counted_against_the_setting_of_the_drive(start_admission):
    run = start_admission(relaunches=3)
    run.open(A)
    run.fail_calls(A, 2)
    assert run.list_jobs("parked") == []


def test_the_outage_of_a_skipped_job_is_no_stop(start_admission):
    run = start_admission()
    run.open(A)
    run.fail_calls(A)
    run.edit("roster.yaml", format_roster({"key": "a", "include": False}, "b"))
    run.advance(max_open=0)
    assert run.stops == set()


def test_the_outage_of_a_job_with_no_key_suspends_all_launches(start_admission):
    run = start_admission()
    run.complete("other")
    run.edit("instruction.md", "Edited.")
    run.open("other")
    run.record_observation("failures", "other", CallFailures("other@2", 1, "503", True, "w", None))
    assert run.is_permitted(A)
    run.record_observation("failures", "other", CallFailures("other@2", 1, "400", False, "w", None))
    assert (run.is_permitted(A), run.list_jobs("closing_cause")) == (False, [])


def test_an_unanswered_key_of_a_partial_role_can_be_cancelled(start_admission):
    run = start_admission(make_keyed_plan(partial=True))
    run.open(A, B, "note[a]")
    run.fail_calls(A)
    run.fail_calls("note[a]")
    assert run.list_jobs("job_remedy") == [A]


def test_an_item_is_closed_if_later_siblings_are_answered(start_admission):
    run = start_admission()
    run.open(A, B, C, D)
    run.fail_calls(A, later_answer="after")
    run.fail_calls(B, later_answer="before")
    run.fail_calls(C, 1, later_answer="after")
    assert run.list_jobs("closing_cause") == [A, B]
    run.fail_calls(D)
    assert run.list_jobs("closing_cause") == [A]


def test_a_rejected_request_is_closed_once_any_sibling_is_answered(start_admission):
    run = start_admission()
    run.open(A, B)
    run.fail_calls(A, 1, is_retryable=False)
    run.fail_calls(B)
    run.complete(C)
    assert run.list_jobs("closing_cause") == [A]


@pytest.mark.parametrize(
    ("counter", "threshold"),
    [("failed_job_count", 20), ("rate_limited_seconds", 900), ("is_misconfigured", 1)],
)
def test_an_unusable_worker_suspends_all_launches(start_admission, counter, threshold):
    run = start_admission()
    run.record_observation("workers", "w", WorkerHealth(A, "503", **{counter: threshold - 1}))
    assert (run.stops, run.is_permitted(B)) == (set(), True)
    run.record_observation("workers", "w", WorkerHealth(A, "503", **{counter: threshold}))
    assert (run.stops, run.is_permitted(B)) == ({f"{A} outage"}, False)
    run.open(A)
    assert run.stops == {f"{A} outage"}
    run.complete(A)
    assert run.stops == set()


@pytest.mark.parametrize("is_open", [False, True])
def test_only_an_open_roster_may_list_more_keys(start_admission, is_open):
    files = {"roster.yaml": format_roster("a", open=not is_open)}
    run = start_admission(make_keyed_plan() | {"files": files})
    run.edit("roster.yaml", format_roster("a", open=is_open))
    run.advance(max_open=0)
    assert run.list_jobs("has_open_roster") == (["note[a]", A] if is_open else [])

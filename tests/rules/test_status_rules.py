"""Where the docs say "the first that fits", the rules conclude that one and no other."""

from collections import defaultdict

import pytest

import hornwork
from hornwork.session import open_session
from tests.support.harness import RunHarness
from tests.support.plan_builders import (
    BLOCKED,
    add_disposition,
    make_checked_plan,
    make_code_job,
    make_file_input,
    make_model_job,
    make_optional,
    make_plan,
    make_role_input,
    make_roster_plan,
    make_self_accepting_job,
)


def query_by_job(harness, predicate):
    """Return every row of `predicate` for each job, where a report would show only one."""
    found = defaultdict(list)
    with open_session(harness.run) as session:
        for job, *answer in session.rules.scan_rows(predicate):
            found[job] += answer
    return found


@pytest.mark.parametrize("is_open", [True, False], ids=["open", ""])
@pytest.mark.parametrize("has_failed", [True, False], ids=["failed", ""])
@pytest.mark.parametrize("is_publishable", [True, False], ids=["publishable", ""])
@pytest.mark.parametrize("is_ready", [True, False], ids=["ready", ""])
def test_the_run_has_one_condition(tmp_path, is_open, has_failed, is_publishable, is_ready):
    jobs = make_plan(note=make_code_job("echo", "note", it=make_file_input("go.md")))
    jobs["jobs"] |= {
        name: make_model_job(go=make_file_input(f"{name}.md"))
        for name in ("open", "failed", "ready")
    }
    files = {f"{name}.md": "" for name in ("go", "open", "failed", "ready")}
    harness = RunHarness(tmp_path, jobs, files=files)
    for name, is_expected in {"open": is_open, "failed": has_failed, "ready": is_ready}.items():
        if not is_expected:
            harness.waive(name)
    harness.advance(hold=["ready"])
    if has_failed:
        harness.fail("failed")
        # Without its input the failed job is not also a ready one.
        harness.edit("failed.md", None)
    if is_publishable:
        harness.accept("note")
    order = [
        (is_open, "running"),
        (has_failed, "stopped"),
        (is_publishable, "publishable"),
        (is_ready, "running"),
        (True, "stuck"),
    ]
    with open_session(harness.run) as session:
        assert session.rules.query_rows("condition") == (
            (next(word for fits, word in order if fits),),
        )


def test_each_job_has_one_state(tmp_path):
    jobs = make_roster_plan(
        "a",
        "b",
        writer=make_model_job("report"),
        also_skipped=make_model_job("aside", never=make_role_input("review_of_none")),
        never=make_code_job("echo", "review_of_none", it=make_file_input("go.md")),
        open=make_model_job("draft", go=make_file_input("go.md")),
        exhausted=make_model_job(
            attempts=1, it=make_optional(make_role_input("later")), go=make_file_input("other.md")
        ),
        later=make_model_job("later", go=make_file_input("later.md")),
        waiting=make_model_job(it=make_optional(make_role_input("draft"))),
        runnable=make_model_job(),
        current=make_self_accepting_job("note"),
    )
    files = dict.fromkeys(["go.md", "other.md", "later.md"], "")
    harness = RunHarness(tmp_path, add_disposition(jobs, "report", "aside"), files=files)
    harness.waive("later")
    harness.advance(hold=["runnable", "review[b]"])
    harness.fail("exhausted")
    harness.cancel("review[a]")
    harness.edit("brief.md", BLOCKED)
    harness.edit("later.md", "Changed.")
    harness.edit("go.md", None)
    harness.advance(max_open=0)
    assert query_by_job(harness, "state") == {
        **{state: [state] for state in ("open", "exhausted", "waiting", "runnable", "current")},
        **{job: ["blocked"] for job in ("check[a]", "check[b]", "never")},
        **{job: ["current"] for job in ("brief", "list")},
        **{job: ["runnable"] for job in ("review[b]", "later")},
        "review[a]": ["cancelled"],
        "writer": ["open"],
        "also_skipped": ["skipped"],
    }


def test_each_model_job_has_one_count_of_attempts(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan(attempts=3, free=make_model_job()))
    harness.advance()
    assert query_by_job(harness, "attempts_used") == {"writer": [1, 3], "free": [1, 0]}


def test_an_attempt_answers_a_refusal_only_if_it_was_handed_one_that_still_stands(tmp_path):
    def get_open_rule_label():
        return hornwork.explain(harness.run, "writer").proof.steps[0].label

    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    harness.submit_outputs(writer="bad A")
    assert get_open_rule_label() == "opened_for_refusal"
    harness.accept("report")
    assert get_open_rule_label() == "opened"
    harness.submit_outputs(writer="B")
    harness.edit("instruction.md", "Again.")
    harness.advance()
    harness.refuse("report")
    assert get_open_rule_label() == "opened"


def test_a_cancelled_job_is_not_also_blocked_nor_a_skipped_one_current(tmp_path):
    jobs = add_disposition(make_roster_plan("a", writer=make_model_job("report")), "report")
    harness = RunHarness(tmp_path, jobs, files={"brief.md": BLOCKED})
    harness.advance()
    harness.cancel("check[a]")
    states = query_by_job(harness, "state")
    assert (states["check[a]"], states["writer"]) == (["cancelled"], ["skipped"])


def test_an_open_job_is_not_also_current(tmp_path):
    harness = RunHarness(tmp_path, make_checked_plan())
    harness.advance()
    assert query_by_job(harness, "state")["writer"] == ["open"]


def test_a_halted_job_is_not_also_waiting(tmp_path):
    reader = make_model_job(
        source=make_file_input("src"), it=make_optional(make_role_input("report"))
    )
    harness = RunHarness(tmp_path, make_checked_plan(reader=reader), files={"src/.keep": ""})
    assert query_by_job(harness, "state")["reader"] == ["halted"]


def test_an_exhausted_key_that_is_tolerated_is_not_also_waiting(tmp_path):
    plan = make_roster_plan("a", attempts=1, partial=True, note=make_model_job("note"))
    plan["jobs"]["review"]["inputs"]["note"] = make_optional(make_role_input("note"))
    harness = RunHarness(tmp_path, plan)
    harness.waive("note")
    harness.advance()
    harness.fail("review[a]")
    hornwork.rerun(harness.run, "note")
    assert query_by_job(harness, "state")["review[a]"] == ["exhausted"]

"""Reuse within a run, the model that a candidate needs, and the decisions that travel with it."""

import pytest

import hornwork
from hornwork import AttemptResult
from hornwork.facts.reuse import ReuseRequest, get_comparable_parameters
from hornwork.session import open_session
from hornwork.views.models import list_other_models
from tests.rules.queries import query_rows
from tests.support.harness import AdvanceSummary, RunHarness, compute_version
from tests.support.plan_builders import (
    make_check_job,
    make_checked_plan,
    make_file_input,
    make_model_job,
)

NO_RUNS = ()


@pytest.fixture
def start_harness(tmp_path):
    def start(name="run", *, source="a", criteria="none", approval=False, outputs=("text",)):
        writer = make_model_job("report", outputs=outputs, source=make_file_input("source.md"))
        check = make_check_job("writer", criteria=make_file_input("criteria.md"))
        plan = make_checked_plan(
            writer=writer | ({"approval": "required"} if approval else {}), check=check
        )
        files = {"source.md": source, "criteria.md": criteria}
        harness = RunHarness(tmp_path / name, plan, files=files)
        harness.advance()
        return harness

    return start


def change_source(harness, text):
    harness.edit("source.md", text)
    return harness.advance(reuse_from=NO_RUNS)


def submit(harness, text, *sources, **fields):
    attempt = harness.handouts["writer"].attempt
    result = AttemptResult(attempt, outputs={"text": text.encode()}, **fields)
    return harness.advance(result, reuse_from=[source.run for source in sources])


def test_an_input_that_goes_back_is_not_paid_again_and_keeps_its_first_origin(start_harness):
    harness = start_harness()
    submit(harness, "A", usage=hornwork.Usage(cost_usd=2.0))
    assert change_source(harness, "b") == AdvanceSummary(handed_out="writer")
    submit(harness, "B")
    for source, member, origin in [("a", "A", "@1"), ("b", "B", "@2"), ("a", "A", "@1")]:
        assert change_source(harness, source) == AdvanceSummary(ran="check")
        assert harness.members == {"report": member}
        assert [text.split()[0] for text in harness.last.reused.values()] == [f"writer{origin}"]
    with open_session(harness.run) as session:
        usage = session.records.get_usage()
    assert [usage["writer", None, reused].cost_usd for reused in (False, True)] == [2.0, 4.0]


def test_a_refused_completion_is_passed_over_for_its_correction(start_harness):
    harness = start_harness()
    submit(harness, "bad")
    submit(harness, "A")
    change_source(harness, "b")
    submit(harness, "B")
    change_source(harness, "a")
    assert harness.members == {"report": "A"}


def test_a_handout_that_answers_a_refusal_goes_to_a_worker(start_harness):
    harness = start_harness()
    submit(harness, "A")
    change_source(harness, "b")
    harness.advance(harness.write("writer", "bad"), hold=["writer"])
    assert change_source(harness, "a") == AdvanceSummary(handed_out="writer")


def test_a_rerun_bypasses_reuse(start_harness):
    harness = start_harness()
    submit(harness, "A")
    hornwork.rerun(harness.run, ["writer"])
    assert harness.advance(reuse_from=NO_RUNS) == AdvanceSummary(handed_out="writer")


def test_a_reused_output_that_fails_is_not_reused_again_but_another_failure_is(start_harness):
    old, new = start_harness("old"), start_harness("new")
    submit(old, "A")
    new.advance(AttemptResult("writer@1", "failed", origin="writer@1 of another run"))
    assert new.advance(reuse_from=[old.run]) == AdvanceSummary(handed_out="writer")
    new.fail("writer")
    assert new.advance(reuse_from=[old.run]) == AdvanceSummary(ran="check")


def test_a_version_that_this_run_refused_is_not_taken_again(start_harness):
    old, new = start_harness("old"), start_harness("new", source="b", criteria="ban A")
    submit(old, "A")
    submit(new, "A")
    submit(new, "B")
    new.edit("source.md", "a")
    assert new.advance(reuse_from=[old.run]) == AdvanceSummary(handed_out="writer")
    assert new.last.misses == {"writer": "its output has been refused in this run"}


@pytest.mark.parametrize(("model", "is_hit"), [("small", True), ("large", False), (None, True)])
def test_reuse_needs_the_same_model(start_harness, model, is_hit):
    old = start_harness("old")
    submit(old, "A", model="small")
    (match,) = hornwork.reuse(start_harness("new").run, [old.run], model=model)
    assert (bool(match.result), 'the model "small"' in match.reason) == (is_hit, not is_hit)


def test_members_from_another_model_are_listed(start_harness):
    submit(harness := start_harness(), "A", model="small")
    with open_session(harness.run) as session:
        assert list_other_models(session, lambda job: "large") == {"small": ["report"]}
        assert list_other_models(session, lambda job: "small") == {}


def test_a_reused_output_keeps_its_problem(start_harness):
    old, new = start_harness("old"), start_harness("new")
    submit(old, "A", problem="The source is cut off.")
    new.advance(reuse_from=[old.run])
    assert (new.last.problems, new.last.publishable) == (
        {"writer@1": "The source is cut off."},
        False,
    )


@pytest.fixture
def vetoing(start_harness):
    submit(harness := start_harness("vetoing"), "A")
    harness.refuse("report", "The figures are invented.", by="reviewer")
    return harness


def test_a_veto_applies_to_the_same_output_from_another_run(start_harness, vetoing):
    old, new = start_harness("old"), start_harness("new")
    submit(old, "A")
    assert new.advance(reuse_from=[old.run, vetoing.run]) == AdvanceSummary(handed_out="writer")
    assert "The figures are invented." in new.read_handout_input("writer", "refusal")
    assert not new.last.publishable
    assert [refusal.by for refusal in new.status.refusals] == ["reviewer"]


@pytest.mark.parametrize(
    ("source", "text", "is_vetoed"), [("a", "A", True), ("a", "B", False), ("b", "A", False)]
)
def test_a_veto_applies_to_identical_bytes_on_identical_inputs(
    start_harness, vetoing, source, text, is_vetoed
):
    submit(new := start_harness("new", source=source), text, vetoing)
    assert new.last.publishable is not is_vetoed
    assert len(new.status.refusals) == is_vetoed


def test_a_coordinator_is_not_given_an_output_that_a_named_run_vetoed(start_harness, vetoing):
    submit(old := start_harness("old"), "A")
    (match,) = hornwork.reuse(start_harness("new").run, [old.run, vetoing.run])
    assert match.result is None


def test_a_veto_that_the_operator_lifts_here_is_not_copied_again(start_harness, vetoing):
    submit(new := start_harness("new"), "A", vetoing)
    new.accept("report")
    new.advance(reuse_from=[vetoing.run])
    assert new.status.refusals == []


def test_a_veto_is_not_copied_over_this_runs_own_acceptance(start_harness, vetoing):
    submit(new := start_harness("new"), "A")
    new.accept("report")
    new.advance(reuse_from=[vetoing.run])
    assert new.last.publishable


@pytest.mark.parametrize(
    ("source", "is_vetoed_later", "is_approved"),
    [("a", False, True), ("b", False, False), ("a", True, False)],
)
def test_an_approval_travels(start_harness, source, is_vetoed_later, is_approved):
    old = start_harness("old", approval=True)
    submit(old, "A")
    old.accept("report")
    if is_vetoed_later:
        old.refuse("report")
    submit(new := start_harness("new", source=source, approval=True), "A", old)
    assert new.last.publishable is is_approved


@pytest.fixture
def overriding(start_harness):
    harness = start_harness("overriding", criteria="ban A")
    harness.advance(harness.write("writer", "A"), hold=["writer"])
    harness.accept("report", overrides=["check@1.1"])
    return harness


def test_an_override_travels_and_costs_no_call(start_harness, overriding):
    new = start_harness("new", criteria="ban A")
    assert new.advance(reuse_from=[overriding.run]) == AdvanceSummary(ran="check")
    assert (new.members, new.last.publishable) == ({"report": "A"}, True)


def test_an_override_does_not_apply_on_other_inputs(start_harness, overriding):
    new = start_harness("new", source="b", criteria="ban A")
    assert submit(new, "A", overriding) == AdvanceSummary(ran="check", handed_out="writer")


def test_an_override_applies_when_the_input_comes_back(overriding):
    change_source(overriding, "b")
    submit(overriding, "B")
    assert change_source(overriding, "a") == AdvanceSummary(ran="check")
    assert overriding.members == {"report": "A"}


def list_open_decisions(harness):
    return {decision for decision, *_ in query_rows(harness, "decision_open", "writer")}


def test_a_refusal_is_open_to_an_override_only_until_its_job_is_handed_out(start_harness):
    harness = start_harness()
    harness.advance(harness.write("writer", "bad"), hold=["writer"])
    assert "override" in list_open_decisions(harness)
    harness.advance()
    assert "override" not in list_open_decisions(harness)


def test_a_veto_is_open_to_no_override(vetoing):
    assert list_open_decisions(vetoing) == set()


def test_an_override_or_approval_that_a_veto_followed_does_not_travel(overriding):
    def list_decisions():
        with open_session(overriding.run) as session:
            pins = session.records.get("writer@1").pins
            triggers = {name: pins[name] for name in session.scheduler.list_triggers("writer")}
            parameters = get_comparable_parameters(session.declaration, "writer")
            session.scheduler.set_reuse_request(
                ReuseRequest("writer", "text", parameters, triggers, None)
            )
            rows = session.scheduler.list_decisions("writer", compute_version("A"))
        return {decision for decision, *_ in rows}

    assert list_decisions() == {"approval", "override"}
    overriding.refuse("report")
    assert list_decisions() == {"veto"}

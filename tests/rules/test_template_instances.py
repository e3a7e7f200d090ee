"""One role and one set of jobs for each key, and what an edit to the roster costs."""

import json

from tests.support.harness import AdvanceSummary, RunHarness
from tests.support.plan_builders import (
    format_roster,
    make_apply_job,
    make_check_job,
    make_code_job,
    make_file_input,
    make_fold_input,
    make_item_input,
    make_judgment_input,
    make_model_job,
    make_role_input,
    make_roster_plan,
    make_self_accepting_job,
)

A = {"key": "a", "title": "First", "size": 1}
B = {"key": "b", "title": "Second", "size": 2}
BOTH = {"review[a]": "RA", "review[b]": "RB"}


def start_reviewed_run(tmp_path):
    """Two keys, each with one attempt, reviewed and summarised."""
    summary = make_self_accepting_job(
        "summary", handler="gather", members=make_fold_input("review")
    )
    harness = RunHarness(tmp_path, make_roster_plan(A, B, attempts=1, summary=summary))
    assert harness.advance() == AdvanceSummary(ran="list", handed_out="review[a] review[b]")
    assert harness.submit_outputs(BOTH) == AdvanceSummary(ran="check[a] check[b] summary")
    assert harness.condition == "publishable"
    return harness


def list_reviews(harness):
    return {role: text for role, text in harness.members.items() if role.startswith("review")}


def test_instances_take_their_templates_position_in_key_order(tmp_path):
    jobs = make_roster_plan(
        "c",
        "a",
        "b",
        after=make_model_job(),
        note=make_code_job("echo", each="roster", it=make_item_input()),
    )
    jobs["jobs"] = {"before": make_model_job()} | jobs["jobs"]
    harness = RunHarness(tmp_path, jobs)
    assert harness.advance() == AdvanceSummary(
        ran="list note[a] note[b] note[c]", handed_out="before review[a] review[b] review[c] after"
    )
    assert [each.key for each in harness.last.handouts] == [None, "a", "b", "c", None]


def test_each_key_has_its_own_attempts_refusals_and_judgments(tmp_path):
    harness = RunHarness(tmp_path, make_roster_plan("a", "b", attempts=2))
    harness.advance()
    assert harness.submit_outputs(BOTH | {"review[a]": "bad"}) == AdvanceSummary(
        "check[a] check[b]", "review[a]"
    )
    assert harness.last.open_attempts == ["review[a]@2"]
    assert [each.job for each in harness.status.refusals] == ["review[a]"]
    assert list_reviews(harness) == {"review[b]": "RB"}
    harness.refuse("review[b]")
    assert harness.advance() == AdvanceSummary(handed_out="review[b]")
    assert harness.handouts["review[b]"].previous["text"].read_text() == "RB"


def test_an_item_is_canonical_json_without_include(tmp_path):
    whole = make_code_job("echo", each="roster", it=make_item_input())
    harness = RunHarness(
        tmp_path, make_roster_plan({"title": "É", "key": "a", "include": True}, whole=whole)
    )
    assert harness.advance() == AdvanceSummary(ran="list whole[a]", handed_out="review[a]")
    assert harness.output("whole[a]") == '{"key":"a","title":"É"}'
    assert harness.read_handout_input("review[a]", "item") == '{"title":"É"}'
    harness.edit("roster.yaml", format_roster({"key": "a", "title": "É"}))
    assert harness.advance() == AdvanceSummary(ran="list")
    harness.edit("roster.yaml", format_roster({"key": "a", "title": "É", "size": 1}))
    assert harness.advance() == AdvanceSummary(ran="list whole[a]")


def test_a_reorder_or_an_unread_field_reruns_no_instance_and_no_fold(tmp_path):
    harness = start_reviewed_run(tmp_path)
    for edited in (format_roster(B, A), format_roster(A | {"size": 9}, B)):
        harness.edit("roster.yaml", edited)
        assert harness.advance() == AdvanceSummary(ran="list")
        assert harness.condition == "publishable"


def test_an_edit_to_a_field_that_is_read_reruns_that_key_alone(tmp_path):
    harness = RunHarness(tmp_path, make_roster_plan(A, B))
    harness.advance()
    harness.submit_outputs(BOTH)
    harness.edit("roster.yaml", format_roster(A, B | {"title": "Other"}))
    assert harness.advance() == AdvanceSummary(ran="list", handed_out="review[b]")


def test_an_insertion_runs_only_the_new_key_and_the_fold(tmp_path):
    harness = start_reviewed_run(tmp_path)
    harness.edit("roster.yaml", format_roster(A, "ab", B))
    assert harness.advance() == AdvanceSummary(ran="list", handed_out="review[ab]")
    assert harness.submit_outputs({"review[ab]": "RAB"}) == AdvanceSummary(ran="check[ab] summary")
    assert list_reviews(harness) == BOTH | {"review[ab]": "RAB"}


def test_an_excluded_or_deleted_key_is_skipped_and_returns_at_no_cost(tmp_path):
    harness = start_reviewed_run(tmp_path)
    for without in (format_roster(A | {"include": False}, B), format_roster(B)):
        harness.edit("roster.yaml", without)
        assert harness.advance() == AdvanceSummary(ran="list summary")
        assert (list_reviews(harness), harness.condition) == ({"review[b]": "RB"}, "publishable")
        harness.edit("roster.yaml", format_roster(A, B))
        assert harness.advance() == AdvanceSummary(ran="list summary")
        assert (list_reviews(harness), harness.condition) == (BOTH, "publishable")


def test_every_job_of_an_excluded_key_is_skipped(tmp_path):
    harness = RunHarness(
        tmp_path, make_roster_plan(A | {"include": False}, aside=make_model_job(each="roster"))
    )
    assert harness.advance() == AdvanceSummary(ran="list")
    skipped = dict.fromkeys(["review[a]", "check[a]", "aside[a]"], "skipped")
    assert harness.states == {"list": "current", **skipped}


def test_a_key_deleted_while_its_attempt_is_open_keeps_the_work(tmp_path):
    harness = RunHarness(tmp_path, make_roster_plan(A, attempts=1))
    harness.advance()
    harness.edit("roster.yaml", format_roster())
    assert harness.advance() == AdvanceSummary(ran="list")
    assert (harness.last.condition, harness.last.open_attempts) == ("publishable", ["review[a]@1"])
    assert harness.submit_outputs({"review[a]": "RA"}) == AdvanceSummary()
    harness.edit("roster.yaml", format_roster(A))
    assert harness.advance() == AdvanceSummary(ran="list check[a]")
    assert list_reviews(harness) == {"review[a]": "RA"}


def test_an_item_waits_for_the_model_job_that_fills_the_roster(tmp_path):
    harness = RunHarness(
        tmp_path, make_roster_plan(list=make_model_job("roster"), check_list=make_check_job("list"))
    )
    assert harness.advance() == AdvanceSummary(handed_out="list")
    assert harness.advance(
        harness.write("list", format_roster(A)), hold=["review"]
    ) == AdvanceSummary("check_list")
    harness.refuse("roster")
    assert harness.advance() == AdvanceSummary(handed_out="list")
    assert harness.states["review[a]"] == "waiting"
    assert harness.submit_outputs(list=format_roster(A, B)) == AdvanceSummary(
        ran="check_list", handed_out="review[a] review[b]"
    )


def test_the_key_may_stand_in_parameters_and_file_paths(tmp_path):
    review = make_model_job(
        "review", each="roster", parameters={"of": "<{key}>"}, it=make_file_input("in/{key}.md")
    )
    harness = RunHarness(
        tmp_path, make_roster_plan("a", "b", review=review), files={"in/a.md": "Source A"}
    )
    assert harness.advance() == AdvanceSummary(ran="list", handed_out="review[a]")
    assert harness.handouts["review[a]"].parameters == {"of": "<a>"}
    assert {"key = a", "of = <a>"} < set(
        harness.handouts["review[a]"].prompt.read_text().split("\n")
    )
    assert harness.read_handout_input("review[a]", "it") == "Source A"
    assert harness.states["review[b]"] == "blocked"


def test_hold_and_max_open_work_on_instances(tmp_path):
    harness = RunHarness(tmp_path, make_roster_plan("a", "b", "c", other=make_model_job()))
    assert harness.advance(hold=["review"]) == AdvanceSummary(ran="list", handed_out="other")
    assert harness.advance(hold=["review[a]"], max_open=2) == AdvanceSummary(handed_out="review[b]")
    assert harness.advance() == AdvanceSummary(handed_out="review[a] review[c]")


def test_templates_and_their_relations_pair_equal_keys(tmp_path):
    verifying = make_roster_plan(
        "a",
        "b",
        roles={"verdicts": {"relations": {"verifies": ["review"]}}},
        verifier=make_model_job("verdicts", each="roster", review=make_role_input("review")),
        apply=make_apply_job("verifier", "review", each="roster"),
        closer=make_code_job(
            "echo", each="roster", it=make_judgment_input("review", "verdicts:verifies:review")
        ),
    )
    harness = RunHarness(tmp_path, verifying)
    harness.advance()
    assert harness.submit_outputs(BOTH) == AdvanceSummary(
        ran="check[a] check[b]", handed_out="verifier[a] verifier[b]"
    )
    assert harness.read_handout_input("verifier[b]", "review") == "RB"
    verdicts = {"verifier[a]": "fine", "verifier[b]": "refuse review"}
    assert harness.submit_outputs(verdicts) == AdvanceSummary(
        ran="apply[a] apply[b] closer[a]", handed_out="review[b]"
    )
    assert harness.status.refusals[0].scope == ["verdicts[b]:verifies:review[b]"]
    assert harness.submit_outputs({"review[b]": "RB2"}) == AdvanceSummary(
        ran="check[b]", handed_out="verifier[b]"
    )
    assert harness.submit_outputs({"verifier[b]": "fine"}) == AdvanceSummary(
        ran="apply[b] closer[b]"
    )
    assert harness.condition == "publishable"


def test_a_relation_to_a_single_role_stands_once_for_each_key(tmp_path):
    citing = make_roster_plan("a", "b", roles={"review": {"relations": {"cites": ["roster"]}}})
    harness = RunHarness(tmp_path, citing)
    harness.advance()
    harness.submit_outputs(BOTH)
    harness.accept("review[a]", scope=["review[a]:cites:roster"])
    assert not harness.status.publishable
    assert harness.accept("review[b]", scope=["review:cites:roster"]).scope == [
        "review[b]:cites:roster"
    ]
    assert harness.condition == "publishable"


def test_outside_a_template_a_relations_name_stands_for_every_folded_key(tmp_path):
    summary = make_self_accepting_job(
        "summary", handler="gather", scope="summary:cites:review", members=make_fold_input("review")
    )
    roles = {"summary": {"relations": {"cites": ["review"]}}}
    harness = RunHarness(
        tmp_path, make_roster_plan(A, B, {"key": "c", "include": False}, roles=roles, s=summary)
    )
    harness.advance()
    assert harness.submit_outputs(BOTH) == AdvanceSummary(ran="check[a] check[b] s")
    assert json.loads(harness.members["summary"]) == {"review/a.md": "RA", "review/b.md": "RB"}
    assert harness.condition == "publishable"
    harness.edit("roster.yaml", format_roster(A, B, "c"))
    harness.advance()
    (stale,) = harness.status.stale_acceptances
    assert stale.scope == ["summary:cites:review[a]", "summary:cites:review[b]"]

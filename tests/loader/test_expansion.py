"""The short form's expansion, tested by the model jobs that each event triggers."""

import random

import pytest

from hornwork import Input
from hornwork.graphs import find_strong_components
from hornwork.loader.full_form import build_full_form, dump_yaml
from hornwork.loader.plan import load_plan
from hornwork.loader.shipped import list_shipped_plans
from tests.support.harness import AdvanceSummary, save_file
from tests.support.short_form_harness import (
    CLEAN,
    ShortFormHarness,
    format_roster,
    format_verdict,
    write_plan,
)

EACH = {"each": "roster"}
CORRECTED = {"answers": "B1: corrected"}


def make_verifier_role(*roles):
    return {"relations": {"verifies": list(roles)}}


def test_jobs_come_in_dependency_order_whatever_the_order_of_the_plan(tmp_path):
    roles = {"last": {"inputs": {"x": {"output": "count:n"}}}, "audit": {}, "first": {}}
    count = {"kind": "code", "handler": "json.loads", "outputs": ["n"]}
    jobs = {"count": count | {"inputs": {"first": {"role": "first"}}}}
    path = write_plan(
        tmp_path, roles, {"audit": make_verifier_role("first")}, jobs=jobs, publish="/out"
    )
    plan = load_plan(path, {})
    order = "first check-first count last check-last audit apply-audit publish"
    assert list(plan.jobs) == order.split()
    assert [job.position for job in plan.jobs.values()] == list(range(8))
    assert (plan.jobs["first"].max_attempts, plan.jobs["first"].retries) == (None, 2)


def test_generated_jobs_read_attempt_records_and_refusals(tmp_path):
    path = write_plan(
        tmp_path, {"report": {}, "audit": {}}, {"audit": make_verifier_role("report")}
    )
    jobs = load_plan(path, {}).jobs
    assert jobs["check-report"].inputs["producer"] == Input("attempt", "report")
    assert jobs["audit"].inputs["report.refusal"] == Input("refusal", "report", required=False)


@pytest.mark.parametrize("name", sorted(list_shipped_plans()))
def test_the_printed_full_form_loads_as_the_same_jobs(tmp_path, name):
    plan = load_plan(name, {}, all_parameters=False)
    save_file(tmp_path / "full.yaml", dump_yaml(build_full_form(plan)))
    reloaded = load_plan(tmp_path / "full.yaml", {}, plan.library, all_parameters=False)
    assert (reloaded.jobs, reloaded.roles, reloaded.parameters) == (
        plan.jobs,
        plan.roles,
        plan.parameters,
    )


def test_a_reader_of_a_verified_role_is_paid_for_once(tmp_path):
    roles = {"report": {}, "audit": {}, "digest": {"reads": ["report"]}}
    harness = ShortFormHarness(tmp_path, roles, {"audit": make_verifier_role("report")})
    harness.advance()
    assert harness.reply("report", "A") == "audit"
    assert harness.reply("audit", format_verdict("Wrong.")) == "report"
    assert harness.reply("report", "B", **CORRECTED) == "audit"
    assert harness.reply("audit", CLEAN) == "digest"
    harness.reply("digest", "D")
    harness.edit("audit.txt", "Look reloaded.")
    assert harness.advance().handed_out == "audit"
    assert harness.reply("audit", "decision: accept\n\n## Notes\nReworded.") == ""
    assert harness.last.publishable


def test_a_writer_waits_for_an_indirect_upstream_change(tmp_path):
    source = {"inputs": {"source": {"file": "source"}}}
    roles = {"a": source, "b": {"reads": ["a"]}, "c": {"reads": ["b"]} | source}
    harness = ShortFormHarness(tmp_path, roles, None, {"source": "1"})
    harness.advance()
    for job in "abc":
        harness.reply(job, "one")
    harness.edit("source", "2")
    assert [harness.advance().handed_out, *(harness.reply(job, "two") for job in "abc")] == [
        *"abc",
        "",
    ]


def test_nothing_conditional_is_paid_for_before_the_disposition_is_verified(tmp_path):
    type_roles = {
        "gate": {"choices": {"go": ["yes", "no"]}},
        "audit": make_verifier_role("gate"),
        "extra": {"when": {"role": "gate", "field": "go", "in": ["yes"]}},
    }
    roles = {"page": {"reads": ["extra"]}, "extra": {}, "gate": {}, "audit": {}}
    harness = ShortFormHarness(tmp_path, roles, type_roles)
    assert harness.advance().handed_out == "gate"
    assert harness.reply("gate", "---\ngo: yes\n---\n") == "audit"
    assert harness.reply("audit", CLEAN) == "extra"
    assert harness.reply("extra", "E") == "page"


def make_survey_harness(directory, partial=False, **extra_roles):
    roles = {"roster": {}, "review": {"attempts": 2}, "audit": {}, "summary": {"reads": ["review"]}}
    each = EACH | {"partial": partial}
    type_roles = {"review": each, "audit": each | make_verifier_role("review")} | dict.fromkeys(
        extra_roles, each
    )
    type_roles["summary"] = {"relations": {"cites": ["review"]}}
    harness = ShortFormHarness(directory, roles | extra_roles, type_roles)
    harness.advance()
    assert harness.reply("roster", format_roster("a", "b")) == "review[a] review[b]"
    assert (
        harness.submit_outputs({"review[a]": "A", "review[b]": "A"}).handed_out
        == "audit[a] audit[b]"
    )
    return harness


def test_a_fold_of_a_verified_template_waits_for_verification_to_settle(tmp_path):
    harness = make_survey_harness(tmp_path)
    assert harness.reply("audit[a]", CLEAN) == ""
    assert harness.reply("audit[b]", format_verdict("review: Wrong.")) == "review[b]"
    assert harness.reply("review[b]", "B", **CORRECTED) == "audit[b]"
    assert harness.reply("audit[b]", CLEAN) == "summary"
    harness.reply("summary", "[b](review/b.md)")
    assert harness.last.publishable

    harness.edit("roster.txt", "One more.")
    harness.advance()
    assert harness.reply("roster", format_roster("c", "b", "a")) == "review[c]"
    assert harness.reply("review[c]", "A") == "audit[c]"
    assert harness.reply("audit[c]", CLEAN) == "summary"


def test_a_key_that_never_passes_verification_fails_for_its_dependents(tmp_path):
    harness = make_survey_harness(tmp_path, partial=True, note={"reads": ["review"]})
    assert (
        harness.submit_outputs({"audit[a]": CLEAN, "audit[b]": format_verdict("Wrong.")}).handed_out
        == "review[b] note[a]"
    )
    harness.reply("note[a]", "N")
    harness.reply("review[b]", "B", **CORRECTED)
    assert harness.reply("audit[b]", format_verdict("Still no.")) == "summary"
    assert harness.reply("summary", "[b](review/b.md)") == "summary"
    harness.reply("summary", "[a](review/a.md)")
    assert harness.condition == "publishable"


def test_a_fold_is_not_refused_over_a_key_that_never_passes_verification(tmp_path):
    roles = {"roster": {}, "review": {"attempts": 1}, "audit": {}}
    roles["summary"] = {"reads": ["review"], "contract": "links.yaml"}
    type_roles = {
        "roster": {},
        "review": EACH | {"partial": True},
        "audit": EACH | {"partial": True} | make_verifier_role("review"),
        "summary": {"relations": {"cites": ["review"]}},
    }
    harness = ShortFormHarness(tmp_path, roles, type_roles, {"links.yaml": "links: [review]"})
    harness.advance()
    harness.reply("roster", format_roster("a"))
    harness.reply("review[a]", "A")
    harness.reply("audit[a]", CLEAN)
    harness.reply("summary", "[a](review/a.md)")
    harness.edit("roster.txt", "One more.")
    harness.advance()
    harness.reply("roster", format_roster("a", "b"))
    harness.reply("review[b]", "B")
    assert harness.reply("audit[b]", format_verdict("Wrong.")) == "summary"
    harness.reply("summary", "[a](review/a.md)")
    assert harness.condition == "publishable"


def test_a_key_whose_verifier_is_cancelled_fails_for_its_readers_too(tmp_path):
    harness = make_survey_harness(tmp_path, partial=True, note={"reads": ["review"]})
    harness.reply("audit[a]", CLEAN)
    harness.reply("note[a]", "N")
    harness.cancel("audit[b]")
    assert harness.advance().handed_out == "summary"
    harness.reply("summary", "S")
    assert harness.condition == "publishable"


def test_a_template_reads_only_its_item_of_the_roster(tmp_path):
    roles = {"roster": {}, "review": {"reads": ["roster"], "fields": ["title"]}}
    harness = ShortFormHarness(tmp_path, roles, {"review": EACH})
    harness.advance()
    harness.reply("roster", '{"items": [{"key": "a", "title": "T", "note": 1}]}')
    harness.reply("review[a]", "A")
    harness.edit("roster.txt", "Again.")
    harness.advance()
    assert harness.reply("roster", '{"items": [{"key": "a", "title": "T", "note": 2}]}') == ""


def test_criteria_rerun_the_check_and_a_verifier_but_no_writer(tmp_path):
    roles = {"report": {"criteria": ["house"]}, "audit": {"criteria": ["house"]}}
    groups = {"house": {"style": "style.md"}}
    harness = ShortFormHarness(
        tmp_path, roles, {"audit": make_verifier_role("report")}, {"style.md": "1"}, criteria=groups
    )
    harness.advance()
    harness.reply("report", "A")
    harness.reply("audit", CLEAN)
    harness.edit("style.md", "2")
    assert harness.advance() == AdvanceSummary(ran="check-report apply-audit", handed_out="audit")


def test_roles_may_have_the_names_that_the_expansion_uses(tmp_path):
    names = ["contract", "answers", "candidate", "verdict", "item"]
    roles = {name: {} for name in names} | {"audit": {}}
    harness = ShortFormHarness(tmp_path, roles, {"audit": make_verifier_role(*names)})
    harness.advance()
    assert harness.submit_outputs(dict.fromkeys(names, "A")).handed_out == "audit"
    assert harness.reply("audit", format_verdict("answers: Wrong.")) == "answers"
    harness.reply("answers", "B", **CORRECTED)
    harness.reply("audit", CLEAN)
    assert harness.last.publishable


def test_a_short_verifier_serves_a_writer_in_the_full_form(tmp_path):
    inputs = {"instruction": {"file": "audit.txt"}}
    writer = {"kind": "model", "role": "report", "instruction": "instruction", "inputs": inputs}
    check = {"kind": "code", "handler": "hornwork.handlers.check"}
    jobs = {
        "write": writer | {"outputs": ["text"]},
        "check": check | {"inputs": {"candidate": {"output": "write:text"}}},
    }
    harness = ShortFormHarness(
        tmp_path, {"audit": {}}, {"report": {}, "audit": make_verifier_role("report")}, jobs=jobs
    )
    harness.advance()
    harness.reply("write", "A")
    assert harness.reply("audit", format_verdict("Wrong.")) == "write"
    harness.reply("write", "B")
    harness.reply("audit", CLEAN)
    assert harness.last.publishable


@pytest.mark.parametrize("seed", range(12))
def test_in_a_random_plan_an_edit_costs_each_job_one_attempt_at_most(tmp_path, seed):
    rng, roles, type_roles = random.Random(seed), {}, {}
    for name in (f"r{number}" for number in range(7)):
        ancestors = rng.sample(list(roles), min(len(roles), rng.randrange(3)))
        entry = {"attempts": 9, "inputs": {"s": {"file": "source"}} if rng.random() < 0.6 else {}}
        if ancestors and rng.random() < 0.4:
            type_roles[name] = make_verifier_role(*ancestors)
        else:
            entry |= {"reads": ancestors[:1], rng.choice(["reads", "after"]): ancestors[1:]}
            type_roles[name] = {"relations": {"cites": ancestors}}
        roles[name] = entry
    harness = ShortFormHarness(
        tmp_path, dict(rng.sample([*roles.items()], 7)), type_roles, {"source": ""}
    )
    for revision in range(3):
        harness.edit("source", str(revision))
        waiting, handed_out = harness.advance().handed_out.split(), []
        while waiting:
            handed_out.append(waiting.pop(rng.randrange(len(waiting))))
            waiting += harness.reply(handed_out[-1], f"# Revision {revision}\n\n{CLEAN}").split()
        assert len(handed_out) == len(set(handed_out)) and harness.condition == "publishable"


@pytest.mark.parametrize("seed", range(20))
def test_components_agree_with_reachability(seed):
    rng, nodes = random.Random(seed), "abcdefgh"
    graph = {node: rng.sample(nodes, rng.randrange(3)) for node in nodes}
    reachable = {node: {node} for node in nodes}
    for _ in nodes:
        reachable = {
            node: reachable[node].union(*(reachable[o] for o in graph[node])) for node in nodes
        }
    component_index = {
        node: number for number, group in enumerate(find_strong_components(graph)) for node in group
    }
    for first in nodes:
        for other in nodes:
            assert (component_index[first] == component_index[other]) == (
                first in reachable[other] and other in reachable[first]
            )
            assert other not in reachable[first] or component_index[other] <= component_index[first]

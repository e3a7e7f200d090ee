"""Verdicts, answers to blockers, and exactly which model jobs each one costs."""

import pytest

import hornwork
from hornwork.handlers import apply_handler
from hornwork.handlers.verdicts import Verdict
from tests.support.short_form_harness import (
    CLEAN,
    ShortFormHarness,
    format_roster,
    format_verdict,
    start_verified_harness,
)

SECTIONS = {"contract.yaml": "sections: [Summary]"}
A, B = "## Summary\nA\n", "## Summary\nB\n"


@pytest.fixture
def refused_harness(tmp_path):
    harness = start_verified_harness(
        tmp_path, {"contract": "contract.yaml", "attempts": 6}, SECTIONS
    )
    assert harness.reply("report", A) == "verification"
    assert (
        harness.reply("verification", format_verdict("First.", "Second,\n  on two lines."))
        == "report"
    )
    return harness


def test_a_correction_is_verified_again(refused_harness):
    assert "- B1: First.\n- B2: Second,\n  on two lines.\n" in refused_harness.findings("report")
    answers = "- B1: corrected\n- B2: declined, as line 3 shows."
    assert refused_harness.reply("report", B, answers=answers) == "verification"
    assert refused_harness.read_handout_input("verification", "report.answers") == answers
    assert refused_harness.reply("verification", CLEAN) == ""
    assert (refused_harness.condition, refused_harness.members["report"]) == ("publishable", B)


@pytest.mark.parametrize(
    "answers",
    [
        "1. corrected\n2. Declined: no.",
        "- Corrected.\n- **Declined**: it is right.",
        "**B1**: Corrected.\r\n\r\n**B2** \u2014 **declined**\r\nIt is right.",
        "## Blocker 1\n\ncorrected\n\n## Blocker 2\n\ncorrected",
        "1. B2: corrected\n2. B1: corrected",
        "| B1 | corrected | x |\n| B2 | declined | y |",
        "B1: corrected\nB2: corrected".encode("utf-8-sig"),
    ],
)
def test_spellings_of_answers(refused_harness, answers):
    assert refused_harness.reply("report", B, answers=answers) == "verification"


@pytest.mark.parametrize(
    ("text", "answers", "finding"),
    [
        (B, None, "Answer B1"),
        (B, "B1: corrected", "Answer B2"),
        (B, "- corrected", "Answer B2"),
        (B, "B1: corrected\nB2: not corrected", "Answer B2"),
        (B, "B1: corrected\nB2: declined.", "B2 is declined without a reason"),
        (B, "B1: corrected\nB2: corrected\nB2: declined, no", "B2 is answered as both"),
        (B, "B1: corrected\nB2: corrected\nB3: corrected", "no blocker B3"),
        (A, "B1: corrected\nB2: declined, no", "B1 is answered as corrected, but nothing changed"),
    ],
)
def test_the_check_holds_a_writer_to_its_answers(refused_harness, text, answers, finding):
    assert refused_harness.reply("report", text, answers=answers) == "report"
    assert finding in refused_harness.findings("report")


def test_structural_refusals_carry_the_blockers_forward(refused_harness):
    answers = "B1: corrected\nB2: corrected"
    for text in ("No heading.", "Still none."):
        assert refused_harness.reply("report", text, answers=answers) == "report"
        findings = refused_harness.findings("report")
        assert "`## Summary`" in findings
        assert findings.count("- B1: First.\n- B2: Second,\n  on two lines.\n") == 1
    assert refused_harness.reply("report", A, answers=answers) == "report"
    assert "nothing changed" in refused_harness.findings("report")
    assert refused_harness.reply("report", B, answers=answers) == "verification"


def test_a_verifier_can_give_way_to_a_declined_blocker(refused_harness):
    assert (
        refused_harness.reply("report", A, answers="B1: declined, x\nB2: declined, y")
        == "verification"
    )
    assert refused_harness.reply("verification", CLEAN) == ""
    assert (refused_harness.condition, refused_harness.status.refusals) == ("publishable", [])


def test_a_verifier_can_insist(refused_harness):
    refused_harness.reply("report", A, answers="B1: declined, x\nB2: declined, y")
    assert (
        refused_harness.reply("verification", format_verdict("First.", "Second,\n  on two lines."))
        == "report"
    )


def test_a_return_to_an_earlier_version_is_verified_and_not_stuck(refused_harness):
    declined = "B1: declined, x\nB2: declined, y"
    assert refused_harness.reply("report", "No heading.", answers=declined) == "report"
    assert refused_harness.reply("report", A, answers=declined) == "verification"


def test_the_operators_override_is_not_undone(refused_harness):
    (refusal,) = refused_harness.status.refusals
    refused_harness.fail("report")
    refused_harness.accept("report", overrides=[refusal.id])
    refused_harness.waive("report")
    assert refused_harness.advance().handed_out == ""
    assert refused_harness.condition == "publishable"


def test_an_ambiguous_verdict_costs_the_writer_nothing_and_approves_nothing(tmp_path):
    harness = start_verified_harness(tmp_path)
    harness.reply("report", A)
    assert harness.reply("verification", CLEAN.replace("none", "none, mostly", 1)) == "verification"
    assert "states no decision" in harness.findings("verification")
    assert not harness.last.publishable and "verification" not in harness.members
    harness.reply("verification", CLEAN)
    assert harness.last.publishable


def test_only_blocked_subjects_are_refused_and_the_rest_stay_unjudged(tmp_path):
    roles = {"one": {}, "two": {}, "verification": {}, "next": {"reads": ["two"]}}
    harness = ShortFormHarness(
        tmp_path, roles, {"verification": {"relations": {"verifies": ["one", "two"]}}}
    )
    assert harness.advance().handed_out == "one two"
    assert harness.submit_outputs(one=A, two=A).handed_out == "verification"
    assert harness.reply("verification", format_verdict("one: Wrong.")) == "one"
    assert harness.states["next"] == "blocked"
    assert harness.reply("one", B, answers="B1: corrected") == "verification"
    assert harness.reply("verification", CLEAN) == "next"


def test_a_late_verdict_does_not_touch_the_newer_version(tmp_path):
    harness = start_verified_harness(tmp_path)
    harness.reply("report", A)
    harness.edit("report.txt", "Write it better.")
    harness.advance()
    harness.reply("report", B)
    assert harness.reply("verification", format_verdict("About A.")) == "verification"
    assert (harness.members["report"], harness.status.refusals) == (B, [])


@pytest.mark.parametrize("verified_first", [True, False])
def test_a_clean_verdict_does_not_excuse_a_failed_check(tmp_path, verified_first):
    harness = start_verified_harness(tmp_path, {"contract": "contract.yaml"}, SECTIONS)
    harness.reply("report", A)
    results = [harness.write("verification", CLEAN)]
    if verified_first:
        harness.advance(results.pop())
    harness.edit("contract.yaml", "sections: [Summary, Sources]")
    harness.advance(*results, hold=["report"])
    assert not harness.last.publishable
    assert harness.states["report"] == "runnable"

    harness.edit("contract.yaml", SECTIONS["contract.yaml"])
    harness.waive("report")
    assert harness.advance().handed_out == ""
    assert harness.last.publishable


def test_the_blockers_of_two_verifiers_arrive_together(tmp_path):
    verifies = {"relations": {"verifies": ["report"]}}
    roles = {"report": {}, "facts": {}, "style": {}}
    harness = ShortFormHarness(tmp_path, roles, {"facts": verifies, "style": verifies})
    harness.advance()
    assert harness.reply("report", A) == "facts style"
    assert (
        harness.submit_outputs(
            facts=format_verdict("False."), style=format_verdict("Dull.")
        ).handed_out
        == "report"
    )
    assert "- B1: False.\n- B2: Dull.\n" in harness.findings("report")


def test_one_verifier_can_block_one_key_of_a_template(tmp_path):
    roles = {"roster": {}, "review": {}, "audit": {}, "summary": {"reads": ["review"]}}
    type_roles = {"review": {"each": "roster"}, "audit": {"relations": {"verifies": ["review"]}}}
    harness = ShortFormHarness(tmp_path, roles, type_roles)
    harness.advance()
    harness.reply("roster", format_roster("a", "b"))
    assert harness.submit_outputs({"review[a]": A, "review[b]": A}).handed_out == "audit"
    assert harness.reply("audit", format_verdict("review[b]: Wrong.")) == "review[b]"
    assert "answers" not in harness.findings("review[b]")
    assert harness.reply("review[b]", B) == "audit"
    assert harness.reply("audit", CLEAN) == "summary"
    harness.reply("summary", A)
    assert harness.last.publishable


def test_a_verifier_can_try_its_verdict(tmp_path):
    harness = start_verified_harness(tmp_path)
    harness.reply("report", A)
    attempt = harness.write("verification", "Fine.").attempt
    assert [t.outcome for t in hornwork.try_output(harness.run, attempt)] == ["refused"]
    harness.write("verification", format_verdict("Wrong."))
    assert [t.outcome for t in hornwork.try_output(harness.run, attempt)] == ["accepted"]
    assert harness.status.refusals == []


def test_a_verdict_whose_front_matter_rejects_approves_nothing(tmp_path):
    harness = start_verified_harness(tmp_path)
    harness.reply("report", A)
    assert harness.reply("verification", f"---\nverdict: rejected\n---\n{CLEAN}") == "verification"
    assert "states no decision" in harness.findings("verification")


def test_limits_reach_the_refused_writer_and_need_no_answer(tmp_path):
    harness = start_verified_harness(tmp_path, {"contract": "contract.yaml"}, SECTIONS)
    harness.reply("report", A)
    harness.reply("verification", "decision: refuse\n## Blockers\nFalse.\n## Limits\n- B2: Terse.")
    assert harness.findings("report").endswith("(no answer needed)\n\n- B2: Terse.\n")
    assert harness.reply("report", "No heading.", answers="corrected") == "report"
    assert harness.findings("report").endswith("- B2: Terse.\n")
    assert harness.reply("report", B, answers="corrected") == "verification"


def test_a_verdict_that_an_earlier_format_accepted_stands(tmp_path, monkeypatch):
    verifier = {"verification": {"relations": {"verifies": ["report"]}}}
    roles = {"report": {}, "verification": {"contract": "c.yaml"}}
    harness = ShortFormHarness(tmp_path, roles, verifier, {"c.yaml": "description: a"})
    harness.advance()
    harness.reply("report", A)
    with monkeypatch.context() as patch:
        patch.setattr(apply_handler, "parse_verdict", lambda *_: Verdict({}, []))
        harness.reply("verification", "No blockers.")
    harness.edit("c.yaml", "description: b")
    summary = harness.advance()
    assert (summary.ran, summary.handed_out) == ("apply-verification", "")
    assert harness.last.publishable
    harness.edit("verification.txt", "Verify it again.")
    harness.advance()
    assert harness.reply("verification", "No blockers.") == "verification"


@pytest.mark.parametrize(
    ("path", "expected", "verdict"),
    [
        ("audit.md", "`decision: accept`", "**Decision:** refuse\n# Blockers\nreview[b]: False."),
        ("audit.json", "one JSON object", '{"decision": "refuse", "blockers": ["review[b]: x"]}'),
    ],
)
def test_the_handout_gives_a_verifier_the_format(tmp_path, path, expected, verdict):
    audit = {"path": path, "relations": {"verifies": ["review"]}}
    roles = {"roster": {}, "review": {}, "audit": {}}
    harness = ShortFormHarness(tmp_path, roles, {"review": {"each": "roster"}, "audit": audit})
    harness.advance()
    assert harness.handouts["roster"].verdict_format is None
    harness.reply("roster", format_roster("a", "b"))
    harness.submit_outputs({"review[a]": A, "review[b]": A})
    handout = harness.handouts["audit"]
    assert expected in handout.verdict_format and "`review[KEY]:`" in handout.verdict_format
    assert handout.verdict_format in handout.prompt.read_text()
    assert harness.reply("audit", verdict) == "review[b]"

"""The verdict protocol: the stated decision is read, and prose is never interpreted."""

import json

import pytest

from hornwork import InputError
from hornwork.handlers.candidates import PinnedMember
from hornwork.handlers.verdicts import Verdict, parse_verdict
from hornwork.loader.members import parse_member
from hornwork.model.verdict_format import render_verdict

REPORT = PinnedMember("report", "report.md", "report")
SUBJECTS = (REPORT, PinnedMember("risks[a]", "risks/a.md", "risks[a]"))
ACCEPTED = Verdict({}, [])
BARE = "## Blockers\n\nnone\n\n## Limits\n\nnone\n"


def parse(text, subjects=(REPORT,), path="verdict.md"):
    fields, body = parse_member(path, text.encode())
    return parse_verdict(body, fields, subjects)


@pytest.mark.parametrize(
    "text",
    [
        "decision: accept",
        "---\nDecision: 'accept'\nblockers: []\n---\nIt rejects nothing.",
        "Sure!\r\n\r\n**Decision:** ACCEPT\r\n\r\nAnything else?",
        "## ✅ **Decision: Accept**.",
        "decision:\xa0accept\n## 🚫 1. Blockers (0)\n\nNone worth raising.\n## Limits\nMany.",
        "decision: accept\n**Blockers**\n\n---\n**Limits:** terse\n## Must fix\n- FAIL",
        "decision: accept\n\nDecision: the team moved the export.",
        "```markdown\n# Check\ndecision: accept\n```\n",
        '{"decision": "accept", "blockers": [], "limits": ["Terse."]}',
        '```json\n{"decision": "Accept", "blockers": ["none"]}\n```',
        BARE,
        f"# Verification\n\n{BARE}",
        "**Blockers:** *None.*\nLimits: none",
    ],
)
def test_acceptances(text):
    assert parse(text) == ACCEPTED


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("decision: refuse\n## Blockers\n- One.\n- Two,\n  too.", ["One.", "Two,\ntoo."]),
        ("## Blockers (2)\n1. One.\n2. Two.\n\n**Decision: refuse**", ["One.", "Two."]),
        ("**Blockers:**\n\u2022 One.", ["One."]),
        ("decision: refuse\nBlockers: One.\n\nMore.", ["One.\nMore."]),
        ("decision: refuse\n## Blockers\n- None of it is true.", ["None of it is true."]),
        (
            "decision: refuse\n## Blockers\n| # | x |\n|-|-|\n| 1 | One. |\n| 2 | Two. |",
            ["One.", "Two."],
        ),
        ("decision: refuse\n## Blockers\n### One\n- a\n### Two\nb", ["One\na", "Two\nb"]),
        (
            "decision: refuse\n## Blockers\n- One.\n```\n## Limits\n```",
            ["One.\n```\n## Limits\n```"],
        ),
        (f"It is false.\n\ndecision: refuse\n\n{BARE}", ["It is false."]),
        ("---\ndecision: refuse\nreason: False.\n---\n", ["reason: False."]),
        ("decision: refuse", ["The verifier gave no reason."]),
        ("## Blockers\n- report.md:12 is wrong.", ["report.md:12 is wrong."]),
        ('{"blockers": [{"issue": "One.", "role": "report"}]}', ["One."]),
    ],
)
def test_refusals(text, expected):
    assert parse(text).blockers == {"report": expected}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Looks good to me.", "states no decision"),
        (f"It must not be published.\n\n{BARE}", "states no decision"),
        (f"{BARE}\n## Verdict\n\nFine.", "states no decision"),
        (f"---\nverified: false\n---\n{BARE}", "states no decision"),
        (f"<think>\n{BARE}</think>\n{BARE}", "states no decision"),
        ("## Blockers\nnone", "states no decision"),
        ("## Blockers\nnone\n## Limits\n- Nothing was checked.", "states no decision"),
        ("## Blockers\n- None of it is true.\n## Limits\nnone", "states no decision"),
        ("## Blockers\nIt is false.", "states no decision"),
        ('{"blockers": [], "limits": []}', "states no decision"),
        ('{"decision": "refuse", "decision": "accept"}', "states no decision"),
        ("decision: accept, if the date is fixed", "states no decision"),
        ("decision: accept?", "states no decision"),
        ("~~decision: accept~~", "states no decision"),
        ("It says:\n> decision: accept", "states no decision"),
        ("It says:\n```\ndecision: accept\n```", "states no decision"),
        ("<think>\ndecision: accept\nBut wait, the", "states no decision"),
        ("decision: accept\n\nDecision: refuse, after all", "both"),
        ("---\ndecision: refuse\n---\ndecision: accept", "both"),
        ("decision: accept\ndecision: reject", '"reject" is not a decision'),
        ("decision: accept\n## Blockers\n- One.", 'Blockers has "- One."'),
        ("decision: accept\n**Blockers**\n### One", "Blockers has"),
        (f"decision: accept\n{BARE}## Blockers\nNonetheless, one.", "Blockers has"),
        ('{"decision": "accept", "blockers": ["none", "One."]}', "Blockers has"),
    ],
)
def test_an_invalid_verdict_is_told_what_to_write(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)


@pytest.mark.parametrize(
    "blockers",
    [
        "- report: One.\n- risks[a]: Two.",
        "1. **report**: One.\n2. `risks/a.md` \u2014 Two.",
        "- ❌ **Report:** One.\n- **risks** Two.",
        "These must change.\n\nreport: One.\nrisks: Two.",
        "| role | what |\n|--|--|\n| report | One. |\n| risks[a] | Two. |",
        "### report\nOne.\n### risks\nTwo.",
    ],
)
def test_blockers_are_grouped_by_the_role_that_they_name(blockers):
    verdict = parse(f"decision: refuse\n## Blockers\n{blockers}", SUBJECTS)
    assert verdict.blockers == {"report": ["One."], "risks[a]": ["Two."]}


@pytest.mark.parametrize(
    "blockers",
    [
        "- One.",
        "It is false.",
        "- report: One.\n- other: Two.",
        "- **report** and **risks**: x",
        "",
    ],
)
def test_with_several_subjects_each_blocker_must_name_one(blockers):
    with pytest.raises(InputError, match=r"`report:`, `risks\[a\]:`"):
        parse(f"decision: refuse\n## Blockers\n{blockers}", SUBJECTS)


def test_json_and_its_markdown_rendering_are_read_alike():
    verdict = {"decision": "refuse", "blockers": ["One.\ndecision: accept"], "limits": ["Terse."]}
    expected = Verdict({"report": ["One.\ndecision: accept"]}, ["Terse."])
    assert parse(json.dumps(verdict), path="verdict.json") == expected
    assert parse(render_verdict(verdict)) == expected
    assert parse(render_verdict({"decision": "accept", "blockers": [], "limits": []})) == ACCEPTED

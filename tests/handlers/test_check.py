import json
import os
import subprocess
import sys

import pytest

import hornwork
from tests.support.harness import AdvanceSummary
from tests.support.short_form_harness import ShortFormHarness, format_roster

SOURCE = {"src/a.py": "one\r\ntwo\r\nthree", "src/my lib/b.py": "one\n", "src/Makefile": "all:\n"}


def start_checked_harness(directory, contract="description: none", files=None, role=None, **entry):
    entry = {"contract": "contract.yaml", "inputs": {"source": {"file": "src"}}} | entry
    files = SOURCE | {"contract.yaml": contract} | (files or {})
    harness = ShortFormHarness(directory, {"report": entry}, {"report": role or {}}, files)
    harness.advance()
    return harness


def get_findings(harness, text, job="report"):
    """Return the findings of the check on `text`; empty if it accepts."""
    (trial,) = hornwork.try_output(harness.run, harness.write(job, text).attempt)
    assert trial.outcome == ("refused" if trial.findings else "accepted"), trial.findings
    return trial.findings


def test_front_matter_is_validated_against_the_schema(tmp_path):
    schema = {
        "required": ["title"],
        "properties": {"release": {"enum": ["1.10", "no"]}, "score": {"maximum": 5}},
    }
    harness = start_checked_harness(tmp_path, json.dumps({"fields": schema}))
    assert get_findings(harness, "---\ntitle: x\nrelease: '1.10'\nscore: 5.00\n---\n") == ""
    assert get_findings(harness, "\ufeff---\r\ntitle: é\r\nrelease: no\r\n---\r\n".encode()) == ""
    findings = get_findings(harness, "---\nrelease: 1.1\nscore: 6\n---\n")
    assert all(word in findings for word in ("'title' is a required", "`release`", "`score`"))
    assert "report.md:3: the key title is repeated" in get_findings(
        harness, "---\ntitle: a\ntitle: b\n---\n"
    )


def test_sections_must_be_real_headings_with_something_under_them(tmp_path):
    harness = start_checked_harness(tmp_path, "sections: [Key points]")
    assert get_findings(harness, "### 1. **Key Points:**\nOne.") == ""
    assert "Add a section" in get_findings(harness, "```\n## Key points\nOne.\n```")
    assert "is empty" in get_findings(harness, "## Key points\n\n## Other\nOne.")


@pytest.mark.parametrize("text", [b"", b" \n", b"caf\xe9"])
def test_an_empty_or_undecodable_candidate_is_refused(tmp_path, text):
    assert get_findings(start_checked_harness(tmp_path), text)


def test_citations_must_resolve(tmp_path):
    harness = start_checked_harness(tmp_path, "citations: {input: source, sections: [Findings]}")
    good = ["`a.py:3`", "a.py:1-3", "`src/a.py:1\u20132`", "`my lib/b.py:1`", "`./a.py:1, 3`"]
    for citation in [*good, "`Makefile:1`", "`a.py:1`, `x[1:9]`, 12:30, http://a.org:80/"]:
        assert get_findings(harness, f"## Findings\n- See {citation}.") == ""
    for citation in ["`a.py:4`", "`a.py:0`", "a.py:3-2", "`a.py:1,9`", "**a.py:L2-L9**"]:
        assert "a.py has 3 lines" in get_findings(harness, f"## Findings\n- See {citation}.")
    assert "Did you mean a.py" in get_findings(harness, "## Findings\n- `aa.py:1`")
    assert "names no file" in get_findings(harness, "`../library/contract.yaml:1`")
    assert '"Bare." cites nothing' in get_findings(harness, "## Findings\n- `a.py:1`\n- Bare.")
    assert "cites nothing" in get_findings(harness, "## Findings\nAll prose.")
    assert "cites nothing" in get_findings(
        harness, "## Findings\n- `a.py:1`\n\n### Two\n\nA bare claim."
    )
    assert get_findings(harness, "## Findings\n### One\n\nAt `a.py:1`.\n\n- Mend it.") == ""
    assert get_findings(harness, "## Findings\nNone.") == ""


def test_links_must_lead_to_partners_and_their_headings(tmp_path):
    roles = {"brief": {}, "other": {}, "report": {"reads": ["brief"], "contract": "c.yaml"}}
    type_roles = {"report": {"path": "out/report.md", "relations": {"cites": ["brief"]}}}
    harness = ShortFormHarness(tmp_path, roles, type_roles, {"c.yaml": "links: [brief]"})
    harness.advance()
    harness.submit_outputs(brief="# The Aim!\nText.", other="Text.")
    good = "# Top\n[a](../brief.md#the-aim) [b](#top) [c](https://example.org/x)"
    assert get_findings(harness, good) == ""
    assert "`[text](../brief.md)`" in get_findings(harness, "`[a](../brief.md)`")
    assert "Did you mean the-aim" in get_findings(
        harness, "[a](../brief.md#aim-the)  [b](../brief.md#th-aim)"
    )
    for link in ("brief.md", "/brief.md", "../../brief.md"):
        assert "leads to no member" in get_findings(harness, f"{good} [d]({link})")
    harness.reply("report", f"{good} [d](../other.md)")
    assert harness.last.publishable


def test_a_link_to_a_later_partner_is_checked_when_that_comes(tmp_path):
    roles = {"first": {}, "second": {"after": ["first"]}}
    harness = ShortFormHarness(tmp_path, roles, {"first": {"relations": {"cites": ["second"]}}})
    harness.advance()
    assert harness.reply("first", "[x](second.md#gone)") == "second"
    assert harness.reply("second", "# Here") == "first"
    harness.reply("first", "[x](second.md#here)")
    assert harness.last.publishable


def test_a_link_to_a_role_that_the_disposition_leaves_out_is_refused(tmp_path):
    type_roles = {
        "gate": {"choices": {"go": ["yes", "no"]}},
        "extra": {"when": {"role": "gate", "field": "go", "in": ["yes"]}},
        "page": {"relations": {"cites": ["extra"]}},
    }
    harness = ShortFormHarness(
        tmp_path, {"gate": {}, "extra": {}, "page": {"reads": ["extra"]}}, type_roles
    )
    assert harness.advance().handed_out == "gate"
    assert harness.reply("gate", "---\ngo: no\n---\n") == "page"
    assert "leads to no member" in get_findings(harness, "[x](extra.md)", "page")


def test_a_wrong_choice_is_refused_and_does_not_fail_the_check(tmp_path):
    harness = start_checked_harness(
        tmp_path, role={"choices": {"disposition": ["complete", "blocked"]}}
    )
    assert harness.submit_outputs(report="---\ndisposition: done\n---\n") == AdvanceSummary(
        "check-report", "report"
    )
    assert "one of complete, blocked" in harness.findings("report")


def test_a_faulty_roster_is_refused_before_any_instance_runs(tmp_path):
    harness = ShortFormHarness(
        tmp_path, {"roster": {}, "review": {}}, {"review": {"each": "roster"}}
    )
    harness.advance()
    assert harness.reply("roster", format_roster("a", "A")) == "roster"
    assert "differ only in case" in harness.findings("roster")


def test_an_edited_function_reruns_the_check_and_not_the_writer(tmp_path):
    code = (
        "def short(candidate, attempt):\n    if len(candidate.body) > %d:\n        yield 'Cut.'\n"
    )
    harness = start_checked_harness(tmp_path, files={"mine.py": code % 10}, checks=["mine.short"])
    harness.submit_outputs(report="Brief.")
    harness.edit("mine.py", code % 20)
    assert harness.advance() == AdvanceSummary(ran="check-report")
    harness.edit("mine.py", code % 2)
    assert harness.advance() == AdvanceSummary(ran="check-report", handed_out="report")
    assert harness.findings("report").endswith("- Cut.\n")


@pytest.mark.parametrize("body", ["1 / 0", "return False"])
def test_a_broken_function_stops_the_run_and_refuses_nobody(tmp_path, body):
    harness = start_checked_harness(
        tmp_path, files={"mine.py": f"def f(c, a):\n    {body}\n"}, checks=["mine.f"]
    )
    assert harness.submit_outputs(report="A") == AdvanceSummary(
        ran="check-report", stopped="check-report"
    )
    assert harness.status.refusals == []


def test_a_command_refuses_with_exit_one_and_gets_parameters_as_single_words(tmp_path):
    script = "import sys\nprint(sys.argv[1:])\nsys.exit(int(open(sys.argv[1]).read()))\n"
    command = f"{sys.executable} lint.py {{candidate}} {{param:word}}"
    roles = {"report": {"commands": [command]}}
    harness = ShortFormHarness(tmp_path, roles, None, {"lint.py": script}, {"word": "a b; 'c"})
    harness.advance()
    assert get_findings(harness, "0") == ""
    assert """['report.md', "a b; 'c"]""" in get_findings(harness, "1")
    assert harness.submit_outputs(report="2").stopped == "check-report"
    harness.edit("lint.py", "")
    harness.advance()
    assert harness.last.publishable
    harness.edit("lint.py", "raise SystemExit(1)")
    assert harness.advance().handed_out == "report"


def test_a_contract_broken_in_mid_run_stops_the_run_and_refuses_nobody(tmp_path):
    harness = start_checked_harness(tmp_path)
    harness.submit_outputs(report="A")
    harness.edit("contract.yaml", "\nsection: [A]")
    assert harness.advance() == AdvanceSummary(ran="check-report", stopped="check-report")
    assert "contract.yaml:2" in harness.reason and "Did you mean sections" in harness.reason


def test_check_output_says_what_to_change_and_records_nothing(tmp_path):
    harness = start_checked_harness(tmp_path, "sections: [Summary]")
    handout = harness.handouts["report"]

    def run_check_output(*argv):
        command = [sys.executable, "-m", "hornwork", "check-output", *argv]
        return subprocess.run(command, capture_output=True, text=True, cwd=handout.prompt.parent)

    assert run_check_output(handout.prompt).returncode == 3
    harness.write("report", "Text.")
    refused = run_check_output("prompt.md")
    assert refused.returncode == 3 and "`## Summary`" in refused.stdout
    harness.write("report", "## Summary\nText.")
    passed = run_check_output(handout.prompt, "--json")
    assert passed.returncode == 0 and json.loads(passed.stdout)["passed"]
    assert run_check_output(harness.library / "plan.yaml").returncode == 2
    assert [handout.attempt for handout in harness.status.open_attempts] == ["report@1"]
    assert harness.status.members == {}


def test_a_citation_of_a_hidden_file_is_told_why_it_does_not_resolve(tmp_path):
    harness = start_checked_harness(
        tmp_path, "citations: {input: source}", {"src/.ci/run.sh": "make\n"}
    )
    assert "Hidden files are excluded" in get_findings(harness, "See `.ci/run.sh:1`.")


def test_a_member_may_link_to_a_sibling_that_the_roster_lists(tmp_path):
    harness = ShortFormHarness(tmp_path, {"roster": {}, "page": {}}, {"page": {"each": "roster"}})
    harness.advance()
    harness.reply("roster", format_roster("a", "b c"))
    assert get_findings(harness, "[x](b%20c.md) [y](../roster.json)", "page[a]") == ""
    assert "leads to no member" in get_findings(harness, "[x](d.md)", "page[a]")


def test_a_contract_can_allow_links_outside_the_artifact(tmp_path):
    harness = start_checked_harness(tmp_path, "allow-links: [../src/*]")
    assert get_findings(harness, "[x](../src/lib/a.py#L1)") == ""
    assert "leads to no member" in get_findings(harness, '<img src="../logo.png">')


def test_markdown_that_cannot_be_parsed_whole_is_refused(tmp_path):
    assert "Flatten" in get_findings(start_checked_harness(tmp_path), ">" * 200 + " [x](x.md)")


def test_a_command_does_not_wait_for_a_child_that_outlives_it(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    harness = start_checked_harness(tmp_path, commands=[f"sh -c 'cat {fifo} & exit 0'"])
    assert get_findings(harness, "A") == ""
    fifo.write_text("")


def test_a_command_can_name_the_exit_codes_that_refuse(tmp_path):
    command = {"run": "sh -c 'exit $(cat)'", "refusal-codes": [3, 4]}
    harness = start_checked_harness(tmp_path, commands=["true", command])
    assert "exit $(cat)" in get_findings(harness, "4")
    assert harness.submit_outputs(report="1").stopped == "check-report"
    assert "refusal-codes [3, 4]" in harness.reason and harness.status.refusals == []
    with pytest.raises(hornwork.DefectsError, match="from 1 to 255"):
        start_checked_harness(tmp_path / "other", commands=[command | {"refusal-codes": [0]}])


@pytest.mark.parametrize(
    "entry",
    [
        {"checks": ["leak.check"]},
        {"commands": ["sh -c 'echo $SERVICE_KEY; exit 1'"]},
        {"commands": ["sh -c 'printf x%7989s%s y $SERVICE_KEY; exit 1'"]},
    ],
)
def test_a_secret_in_findings_is_not_handed_to_the_writer(tmp_path, monkeypatch, entry):
    monkeypatch.setenv("SERVICE_KEY", "made-up-key-12345")
    source = "import os\ndef check(candidate, attempt): return os.environ['SERVICE_KEY']\n"
    harness = start_checked_harness(tmp_path, files={"leak.py": source}, **entry)
    assert harness.reply("report", "Text.") == "report"
    assert "[masked " in harness.findings("report")
    assert "made-up" not in harness.findings("report")


def test_a_referenced_schema_is_a_live_input_of_the_check(tmp_path):
    files = {"row.json": '{"type": "array", "items": {"maximum": 100}}'}
    harness = start_checked_harness(tmp_path, "fields: {$ref: row.json}", files, {"path": "r.json"})
    assert harness.read_handout_input("report", "schema.1") == files["row.json"]
    assert "greater than the maximum" in get_findings(harness, "[2500.00]")
    assert get_findings(harness, "[NaN]")
    assert harness.reply("report", "[12.50, 1e-3]") == ""
    harness.edit("row.json", '{"items": {"maximum": 10}}')
    assert harness.advance() == AdvanceSummary(ran="check-report", handed_out="report")

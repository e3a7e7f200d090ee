"""`assemble` lists exactly the members that its coverage pins."""

import json

import pytest

import hornwork
from tests.support.harness import AdvanceSummary, compute_version
from tests.support.short_form_harness import ShortFormHarness, format_roster

INDEX = {"handler": "hornwork.handlers.assemble", "parameters": {"title": "All *of* it"}}


def start_assembled_harness(directory, path):
    type_roles = {"report": {"path": "parts/my report.md"}, "index": {"path": path}}
    harness = ShortFormHarness(directory, {"index": INDEX, "report": {}}, type_roles)
    assert harness.advance() == AdvanceSummary(handed_out="report")
    assert harness.submit_outputs(report="A") == AdvanceSummary(ran="check-report index")
    assert harness.condition == "publishable"
    return harness


def test_a_markdown_role_gets_a_page_whose_links_lead_to_the_members(tmp_path):
    page = start_assembled_harness(tmp_path, "pages/index.md").members["index"]
    assert page.startswith("# All \\*of\\* it\n")
    assert f"| [report](../parts/my%20report.md) | report@1 | `{compute_version('A')}` |" in page


def test_any_other_role_gets_the_manifest_and_follows_a_new_member(tmp_path):
    harness = start_assembled_harness(tmp_path, "index.json")
    harness.edit("report.txt", "Again.")
    harness.advance()
    assert harness.submit_outputs(report="B") == AdvanceSummary(ran="check-report index")
    provenance = {"sha256": compute_version("B"), "job": "report", "attempt": "report@2"}
    members = json.loads(harness.members["index"])["members"]
    assert members == {"report": {"path": "parts/my report.md", **provenance}}


def test_the_page_lists_a_failed_key(tmp_path):
    roles = {"roster": {}, "review": {"attempts": 1}, "index": INDEX}
    harness = ShortFormHarness(tmp_path, roles, {"review": {"each": "roster", "partial": True}})
    harness.advance()
    harness.submit_outputs(roster=format_roster("a", "b"))
    harness.submit_outputs({"review[a]": "A", "review[b]": " "})
    assert harness.members["index"].endswith("## Failed, and left out\n\n- review\\[b\\]\n")
    assert "(review/a.md)" in harness.members["index"]


def test_a_job_without_coverage_starts_no_run(tmp_path):
    job = {"kind": "code", "handler": INDEX["handler"], "outputs": ["page"]}
    with pytest.raises(hornwork.DefectsError, match="coverage: true"):
        ShortFormHarness(tmp_path, {"report": {}}, jobs={"page": job})


def test_approval_waits_for_a_verifier_but_not_for_an_index_that_cites_the_member(tmp_path):
    roles = {"index": INDEX, "roster": {}, "page": {"approval": "required"}, "audit": {}}
    type_roles = {
        "index": {"relations": {"cites": ["page"]}},
        "page": {"each": "roster"},
        "audit": {"relations": {"verifies": ["page"]}},
    }
    harness = ShortFormHarness(tmp_path, roles, type_roles)
    harness.advance()
    harness.reply("roster", format_roster("a"))
    for text in ("A", "B"):
        assert harness.reply("page[a]", text) == "audit"
        assert harness.status.approvals == []
        harness.reply("audit", "decision: accept")
        assert [approval.role for approval in harness.status.approvals] == ["page[a]"]
        harness.accept("page[a]")
        harness.advance()
        assert harness.condition == "publishable"
        harness.edit("page.txt", text)
        harness.advance()

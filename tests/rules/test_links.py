"""A link to a member that the check does not read is checked again when its target is left out."""

import hornwork
from tests.support.short_form_harness import CLEAN, ShortFormHarness

ROWS = {"items": "rows.csv", "key": "id"}
FILES = {"rows.csv": "id\na\nb\nc\n", "c.yaml": "links: [page]"}
LINKING_PAGES = {"page[a]": "[b](b.md)", "page[b]": "[c](c.md)", "page[c]": "C"}
PARTIAL = {"each": "rows", "partial": True}


def start_harness(tmp_path, roles=None, **type_roles):
    type_roles = {"rows": {"path": "rows.json"}, "page": {"each": "rows"}} | type_roles
    roles = {"rows": ROWS, "page": {}} | (roles or {})
    harness = ShortFormHarness(tmp_path, roles, type_roles, FILES)
    harness.advance()
    return harness


def test_a_link_to_a_removed_key_is_refused_and_no_other_page_is_checked(tmp_path):
    harness = start_harness(tmp_path)
    harness.submit_outputs(LINKING_PAGES)
    assert harness.last.publishable
    harness.edit("rows.csv", "id\na\nb\n")
    assert harness.advance() == ("rows check-rows check-page[b]", "page[b]", "")
    assert "leads to no member" in harness.findings("page[b]")
    assert not harness.last.publishable
    assert "a link to page[c]" in hornwork.explain(harness.run, "check-page[b]@2").summary
    harness.reply("page[b]", "B")
    assert harness.last.publishable


def test_a_verified_page_loses_its_verdict_with_its_link(tmp_path):
    audit = {"each": "rows", "relations": {"verifies": ["page"]}}
    harness = start_harness(tmp_path, {"audit": {}}, audit=audit)
    harness.submit_outputs(LINKING_PAGES)
    harness.submit_outputs({f"audit[{key}]": CLEAN for key in "abc"})
    assert harness.last.publishable
    harness.edit("rows.csv", "id\na\nb\n")
    assert (harness.advance().handed_out, harness.last.publishable) == ("page[b]", False)


def test_a_link_to_a_failed_key_of_a_partial_role_is_refused(tmp_path):
    harness = start_harness(tmp_path, page=PARTIAL)
    harness.submit_outputs({"page[a]": "[c](c.md)", "page[b]": "B"})
    harness.cancel("page[c]")
    assert harness.advance().handed_out == "page[a]"
    harness.reply("page[a]", "A")
    assert harness.last.publishable


def test_a_failed_partner_is_no_link_target_though_it_keeps_its_member(tmp_path):
    note = {"each": "rows", "relations": {"cites": ["page"]}}
    roles = {"note": {"after": ["page"], "contract": "c.yaml"}}
    harness = start_harness(tmp_path, roles, page=PARTIAL, note=note)
    harness.submit_outputs({f"page[{key}]": key for key in "abc"})
    harness.submit_outputs({f"note[{key}]": f"[p](../page/{key}.md)" for key in "abc"})
    assert harness.last.publishable
    harness.cancel("page[c]")
    assert "check-note[c]" in harness.advance().ran
    assert not harness.last.publishable


def test_a_link_to_a_role_that_a_later_disposition_leaves_out_is_refused(tmp_path):
    type_roles = {
        "gate": {"choices": {"go": ["yes", "no"]}},
        "extra": {"when": {"role": "gate", "field": "go", "in": ["yes"]}},
    }
    harness = ShortFormHarness(tmp_path, {"page": {}, "gate": {}, "extra": {}}, type_roles)
    harness.advance()
    assert harness.reply("page", "[x](extra.md)") == ""
    assert harness.reply("gate", "---\ngo: no\n---\n") == "page"

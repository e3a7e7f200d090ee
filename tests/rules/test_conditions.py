"""A `when: {item: ...}` that seems misspelt stops the run before any call."""

import json

import pytest

import hornwork
from tests.rules.queries import query_rows
from tests.support.short_form_harness import ShortFormHarness


def format_roster(*kinds, **fields):
    items = [{"key": f"k{index}", "kind": kind} for index, kind in enumerate(kinds)]
    return json.dumps({"items": items, **fields})


def start_harness(tmp_path, values, roster, has_note=True):
    """Return a run whose `roster` is accepted, and whose `record` is for the kinds in `values`."""
    type_roles = {"record": {"each": "roster", "when": {"item": "kind", "in": values}}}
    type_roles |= {"note": {"each": "roster"}} if has_note else {}
    roles = {role: {} for role in ("roster", *type_roles)}
    harness = ShortFormHarness(tmp_path, roles, type_roles, publish=str(tmp_path / "out"))
    harness.advance()
    harness.reply("roster", roster)
    return harness


def list_handed_out(harness):
    return [handout.job for handout in harness.last.handouts]


@pytest.mark.parametrize(
    ("values", "found"),
    [(["bill"], "invoice, credit"), (["invoice", "credt"], "credit"), (["Credit", "invoice"], "c")],
)
def test_a_value_that_selects_nothing_stops_the_run_before_any_call(tmp_path, values, found):
    harness = start_harness(tmp_path, values, format_roster("invoice", "invoice", "credit"))
    assert list_handed_out(harness) == []
    assert (harness.last.stops[0].job, harness.last.stops[0].kind) == ("record", "input")
    assert f"Found instead: {found}" in harness.reason
    assert "allow-empty" in hornwork.explain(harness.run, "record").summary


def test_nothing_is_published_until_an_amendment_allows_the_empty_selection(tmp_path):
    harness = start_harness(tmp_path, ["bill"], format_roster("invoice"), has_note=False)
    assert (harness.last.publishable, (tmp_path / "out").exists()) == (False, False)
    assert not query_rows(harness, "publication_blocker", "the run", "record[k0]")
    text = (harness.library / "type.yaml").read_text()
    harness.edit("type.yaml", text.replace('"item"', '"allow-empty": true, "item"'))
    assert hornwork.amend(harness.run).changes.changed_roles == {"record": ["allow-empty"]}
    assert harness.advance().ran == "publish"


@pytest.mark.parametrize(
    ("values", "roster"),
    [
        (["invoice", "credit"], format_roster("invoice", "other")),
        (["tier-a", "tier-b"], format_roster("tier-a")),
        (["tier-a"], format_roster("tier-a", "tier-b")),
        (["tier-1", "tier-2"], format_roster("tier-1", "tier-3")),
        (["invoice"], format_roster("credit", open=True)),
    ],
)
def test_a_value_may_be_unused(tmp_path, values, roster):
    harness = start_harness(tmp_path, values, roster)
    assert "note[k0]" in list_handed_out(harness)
    assert not harness.status.stops


def test_an_empty_roster_is_published(tmp_path):
    assert start_harness(tmp_path, ["invoice"], format_roster()).last.publishable


def test_the_writer_of_the_roster_may_correct_it(tmp_path):
    harness = start_harness(tmp_path, ["invoice"], format_roster("bill"))
    harness.refuse("roster")
    assert harness.advance().handed_out == "roster"
    assert harness.reply("roster", format_roster("invoice")) == "record[k0] note[k0]"

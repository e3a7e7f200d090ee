"""`preview` evaluates effect-free code jobs on a scratch copy, and prices the model jobs."""

from pathlib import Path

import pytest

import hornwork
from hornwork import Estimate, Usage, WorkerResult
from hornwork.cli.preview import iter_lines
from tests.support.harness import read_directory
from tests.support.short_form_harness import ShortFormHarness


def format_rows(*texts):
    return "id,text\n" + "".join(f"k{index},{text}\n" for index, text in enumerate(texts))


def answer_handout(handout):
    """The record of the row `hard` is refused once. Each record's call costs more than the last."""
    if handout.job.startswith("audit"):
        return WorkerResult("decision: accept", Usage(10, 1, cost_usd=0.5))
    index, item = int(handout.key[1:]), handout.read("item")
    is_refused = b"hard" in item and handout.read("refusal") is None
    text = b"No sections." if is_refused else b"## Row\n\n" + item
    return WorkerResult(text, Usage(100 * (index + 1), 20, cost_usd=1.0))


def start_harness(directory, *texts, audit_options=None, **record_options):
    roles = {
        "rows": {"items": "rows.csv", "key": "id"},
        "record": {"instruction": "i.md", "contract": "c.yaml", **record_options},
        "audit": {"instruction": "i.md"},
    }
    type_roles = {
        "rows": {"path": "rows.json"},
        "record": {"each": "rows"},
        "audit": {"each": "rows", "relations": {"verifies": ["record"]}} | (audit_options or {}),
    }
    files = {"rows.csv": format_rows(*texts), "i.md": "Do it.", "c.yaml": "sections: [Row]"}
    return ShortFormHarness(directory, roles, type_roles, files, publish=str(directory / "out"))


def read_state(directory):
    files = read_directory(directory)
    return {name: data for name, data in files.items() if not Path(name).name.startswith("cache")}


def test_an_edit_to_one_row_costs_only_that_rows_calls_and_changes_nothing(tmp_path):
    harness = start_harness(tmp_path, "a", "b", "c")
    hornwork.drive(harness.run, worker=answer_handout)
    assert hornwork.preview(harness.run).worst_case == Estimate()
    harness.edit("rows.csv", format_rows("a", "B", "c"))
    state, event_count = read_state(tmp_path), len(hornwork.log(harness.run).events)
    preview = hornwork.preview(harness.run)
    assert (preview.will_cost, preview.may_cost) == (["record[k1]"], ["audit[k1]"])
    assert (preview.jobs[0].job, preview.jobs[0].fate, preview.may_grow) == ("rows", "run", [])
    assert preview.likely == Estimate(2, 200 + 10, 20 + 1, 1.5)
    assert preview.worst_case == Estimate(6, 3 * (300 + 10), 3 * 21, 4.5)
    assert "Likely: 2 calls, 210 input and 21 output tokens, $1.50." in iter_lines("r", preview, ())
    assert read_state(tmp_path) == state and len(hornwork.log(harness.run).events) == event_count
    assert hornwork.drive(harness.run, worker=answer_handout).launched == [
        "record[k1]@2",
        "audit[k1]@2",
    ]


def test_the_likely_figure_includes_the_refusals_of_the_past(tmp_path):
    harness = start_harness(tmp_path, "hard", "easy")
    hornwork.drive(harness.run, worker=answer_handout)
    harness.edit("rows.csv", format_rows("hard", "easy", "c", "d"))
    likely = hornwork.preview(harness.run).likely
    assert (likely.calls, likely.cost_usd) == (3 + 2, pytest.approx(3 * 1.0 + 2 * 0.5))


def test_a_new_run_has_calls_within_its_attempt_limits_and_no_known_cost(tmp_path):
    preview = hornwork.preview(start_harness(tmp_path, "a", "b", attempts=1).run)
    assert preview.likely == Estimate(4, None, None, None)
    assert preview.worst_case == Estimate(2 * 1 + 2 * 3, None, None, None)


def test_an_edited_contract_that_every_member_meets_costs_nothing(tmp_path):
    harness = start_harness(tmp_path, "a", "b")
    hornwork.drive(harness.run, worker=answer_handout)
    harness.edit("c.yaml", "description: Rows.\nsections: [Row]")
    published = read_directory(tmp_path / "out")
    preview = hornwork.preview(harness.run)
    assert (preview.will_cost, preview.may_cost, preview.likely) == ([], [], Estimate())
    assert read_directory(tmp_path / "out") == published


def test_a_code_job_that_will_fail_is_named_with_its_error(tmp_path):
    harness = start_harness(tmp_path, "a")
    harness.edit("rows.csv", "id,text\nk0,a\nk0,b\n")
    (forecast, *_) = hornwork.preview(harness.run).jobs
    assert (forecast.job, forecast.fate) == ("rows", "stop") and "k0" in forecast.reason


def test_a_key_that_a_role_leaves_out_costs_nothing(tmp_path):
    options = {"when": {"item": "text", "in": ["b"]}}
    preview = hornwork.preview(start_harness(tmp_path, "a", "b", audit_options=options).run)
    assert (preview.may_cost, preview.likely.calls) == (["audit[k1]"], 3)


def test_a_new_roster_may_permit_a_key_that_is_left_out(tmp_path):
    type_roles = {"roster": {}, "note": {"each": "roster", "when": {"item": "x", "in": ["b"]}}}
    harness = ShortFormHarness(tmp_path, {"roster": {}, "note": {}}, type_roles)
    harness.advance()
    harness.reply("roster", '{"items": [{"key": "k", "x": "a"}]}')
    harness.edit("roster.txt", "List them again.")
    assert hornwork.preview(harness.run).may_cost == ["note[k]"]

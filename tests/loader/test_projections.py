"""An input with `fields` is handed, and is triggered by, only those fields."""

import pytest

import hornwork
from tests.loader.recording import RecordingRun

SOURCE = "title: First\nnote: 1\n"


@pytest.mark.parametrize("address", ["file: data.yaml", "role: brief", "output: 'brief:brief'"])
def test_only_a_selected_field_is_handed_and_tracked(tmp_path, address):
    plan = f"""
    roles:
      brief: {{instruction: i.md, inputs: {{data: {{file: data.yaml}}}}}}
      page: {{instruction: i.md, inputs: {{data: {{{address}, fields: [title]}}}}}}
      audit: {{instruction: i.md, inputs: {{data: {{{address}, fields: [title]}}}}}}
    """
    type_roles = """
    brief: {path: brief.yaml}
    page: {path: page.md, relations: {cites: [brief]}}
    audit: {path: audit.md, relations: {verifies: [page]}}
    """
    run = RecordingRun(tmp_path, type_roles, plan, {"data.yaml": SOURCE})

    def copy_data(handout):
        return handout.inputs["data"].read_text()

    assert run.advance(copy_data) == ["brief", "page", "audit"]
    assert run.read_json("page", "data") == {"title": "First"}
    run.edit("data.yaml", SOURCE.replace("1", "2"))
    assert (run.advance(copy_data), run.status.publishable) == (["brief"], True)
    run.edit("data.yaml", "title: Second\n")
    assert (run.advance(copy_data), run.status.publishable) == (["brief", "page", "audit"], True)


def test_a_fold_with_fields_is_one_document(tmp_path):
    type_roles = """
    rows: {path: rows.json}
    record: {path: "records/{key}.json", each: rows}
    summary: {path: summary.md}
    """
    plan = """
    roles:
      rows: {items: rows.csv, key: id}
      record: {instruction: i.md}
      summary: {instruction: i.md, inputs: {risks: {role: record, fold: strict, fields: [risk]}}}
    """
    run = RecordingRun(tmp_path, type_roles, plan, {"rows.csv": "id,risk,note\na,low,x\n"})

    def copy_item(handout):
        return handout.inputs["item"].read_text() if handout.key else "Summary."

    run.advance(copy_item)
    assert run.inputs["summary"].keys() == {"instruction", "risks"}
    (entry,) = run.read_json("summary", "risks")["entries"]
    assert (entry["key"], entry["fields"]) == ("a", {"risk": "low"})
    run.edit("rows.csv", "id,risk,note\na,low,y\n")
    assert run.advance(copy_item) == ["record[a]"]
    run.edit("rows.csv", "id,risk,note\na,high,y\n")
    assert run.advance(copy_item) == ["record[a]", "summary"]


def test_a_malformed_file_is_absent_until_it_is_corrected(tmp_path):
    plan = "roles: {page: {instruction: i.md, inputs: {data: {file: data.yaml, fields: [title]}}}}"
    run = RecordingRun(tmp_path, "page: {path: page.md}", plan, {"data.yaml": SOURCE})
    run.edit("data.yaml", "title: [")
    assert run.advance() == []
    (remedy,) = hornwork.explain(run.run, "page").remedies
    assert remedy.text.startswith("data.yaml is missing or malformed, and page requires it.")
    run.edit("data.yaml", SOURCE)
    assert run.advance() == ["page"]

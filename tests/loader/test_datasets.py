"""`items`, `collect`, `sample`, conditions on an item, `check-inputs` and `defaults`."""

import csv
import json

import pytest

import hornwork
from hornwork.loader.plan import load_plan
from tests.loader.recording import RecordingRun

TYPE = """
rows: {path: rows.json}
record: {path: "records/{key}.json", each: rows}
table: {path: records.csv}
"""
PLAN = """
roles:
  rows: {items: rows.csv, key: id}
  record: {instruction: i.md}
  table: {collect: record}
"""
ROWS = "id,text,note\nb,two,x\n007,seven,y\na,one,z\n"
AUDIT = 'audit: {path: "audits/{key}.md", each: rows, relations: {verifies: [record]}, %s}\n'


def copy_item(handout):
    return handout.inputs["item"].read_text()


def read_table(run):
    return list(csv.reader(run.read_member("records.csv").splitlines()))


def test_a_csv_is_collected_in_its_own_order_and_an_edit_costs_one_call(tmp_path):
    run = RecordingRun(tmp_path, TYPE, PLAN, {"rows.csv": ROWS})
    assert run.advance(copy_item) == ["record[007]", "record[a]", "record[b]"]
    assert run.read_json("record[007]", "item")["id"] == "007"
    assert [row[0] for row in read_table(run)] == ["key", "b", "007", "a"]
    run.edit("rows.csv", "id,text,note\na,uno,z\nb,two,x\n")
    assert (run.advance(copy_item), run.status.publishable) == (["record[a]"], True)
    assert read_table(run)[1:] == [["a", "a", "z", "uno"], ["b", "b", "x", "two"]]


def test_without_a_key_column_the_key_follows_the_content_of_a_row(tmp_path):
    plan = PLAN.replace(", key: id", "")
    run = RecordingRun(tmp_path, TYPE, plan, {"rows.csv": "text\nsame\nother\nsame\n"})
    assert len(run.advance()) == 3
    run.edit("rows.csv", "text\nnew\nsame\nsame\nother\n")
    (job,) = run.advance()
    assert run.read_json(job, "item")["text"] == "new"


def test_any_value_can_be_a_key_and_any_name_a_column(tmp_path):
    rows = "id,include,key\n2026/01,no,k\nplain,no,l\n"
    run = RecordingRun(tmp_path, TYPE, PLAN, {"rows.csv": rows})
    job, _ = run.advance()
    assert run.read_json(job, "item") == {"id": "2026/01", "include": "no", "key": "k"}
    assert read_table(run) == [["key"], ["2026/01"], ["plain"]]


def test_an_unread_column_reruns_nothing_and_a_missing_one_is_named(tmp_path):
    plan = PLAN.replace("i.md", "i.md, fields: [text]")
    run = RecordingRun(tmp_path, TYPE, plan, {"rows.csv": ROWS})
    run.advance()
    run.edit("rows.csv", ROWS.replace(",x", ",changed"))
    assert run.advance() == []
    run.edit("rows.csv", ROWS.replace("text", "body"))
    assert run.advance() == []
    assert "reads the column 'text'" in run.status.stops[0].reason


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (ROWS + "A,again,z\n", "rows.csv:5: rows 4 and 5 have the same id"),
        (ROWS + ",unnamed,z\n", "rows.csv:5: row 5 has no id"),
        ("id,text\n", "has no rows"),
    ],
)
def test_an_invalid_dataset_is_rejected_at_start(tmp_path, rows, expected):
    with pytest.raises(hornwork.DefectsError, match=expected):
        RecordingRun(tmp_path, TYPE, PLAN, {"rows.csv": rows})


def test_collected_text_is_never_a_formula_and_numbers_stay_numbers(tmp_path):
    record = {"=name": "=1+1", "b": " @x", "c": "a;=1", "d": -2.5, "e": "-7", "f": [1], "g": None}
    run = RecordingRun(tmp_path, TYPE, PLAN, {"rows.csv": "id\n=A1\n"})
    run.advance(lambda handout: json.dumps(record))
    header, row = read_table(run)
    assert header[1] == "'=name"
    assert row == ["'=A1", "'=1+1", "' @x", "a;'=1", "-2.5", "-7", "[1]", ""]


def test_collect_writes_json_lines_with_columns_from_the_member_or_its_item(tmp_path):
    type_roles = TYPE.replace("records.csv", "records.jsonl").replace("{key}.json", "{key}.md")
    plan = PLAN.replace("collect: record", "collect: record, columns: [note, total, text]")
    run = RecordingRun(tmp_path, type_roles, plan, {"rows.csv": "id,note\na,=x\n"})
    run.advance(lambda handout: "---\ntotal: 12.50\n---\nBody.\n")
    assert run.read_member("records.jsonl") == '{"note": "=x", "total": 12.5, "text": "Body."}\n'


@pytest.mark.parametrize(
    ("column", "is_published"), [("totl", False), ("Total", False), ("tax", True)]
)
def test_a_misspelt_column_is_named_and_an_optional_one_is_empty(tmp_path, column, is_published):
    plan = PLAN.replace("collect: record", f"collect: record, columns: [key, {column}]")
    run = RecordingRun(tmp_path, TYPE, plan, {"rows.csv": "id\na\n"})
    run.advance(lambda handout: '{"total": 1}')
    assert run.status.publishable is is_published
    assert any("Did you mean total?" in stop.reason for stop in run.status.stops) != is_published


def test_a_sample_is_stable_and_the_other_keys_publish_unverified(tmp_path):
    rows = "id\n" + "".join(f"{number}\n" for number in range(12))
    plan = PLAN + "  audit: {instruction: i.md}\n"
    run = RecordingRun(tmp_path, TYPE + AUDIT % "sample: 25%", plan, {"rows.csv": rows})
    # The keys whose SHA-256 starts with a hexadecimal digit below 4.
    assert [job for job in run.advance() if "audit" in job] == ["audit[8]", "audit[9]"]
    assert (run.status.publishable, len(read_table(run))) == (True, 13)
    run.edit("rows.csv", rows.replace("0\n1\n2\n", "13\n"))
    assert run.advance() == ["record[13]", "audit[13]"]


def test_a_reader_of_a_sampled_verifiers_subject_waits_only_for_the_sample(tmp_path):
    type_roles = TYPE + AUDIT % "sample: 25%" + 'note: {path: "notes/{key}.md", each: rows}'
    plan = PLAN + "  note: {instruction: i.md, reads: [record]}\n  audit: {instruction: i.md}\n"
    run = RecordingRun(tmp_path, type_roles, plan, {"rows.csv": "id\n1\n9\n"})
    assert run.advance()[2:] == ["audit[9]", "note[1]", "note[9]"]
    assert run.status.publishable


def test_a_condition_on_the_item_follows_edits_and_applies_to_the_verifier(tmp_path):
    type_roles = TYPE.replace("each: rows", "each: rows, when: {item: note, in: [x, y]}")
    plan = PLAN.replace("i.md", "i.md, fields: [text]") + "  audit: {instruction: i.md}\n"
    run = RecordingRun(tmp_path, type_roles + AUDIT % "partial: false", plan, {"rows.csv": ROWS})
    assert run.advance() == ["record[007]", "record[b]", "audit[007]", "audit[b]"]
    run.edit("rows.csv", ROWS.replace(",x", ",off").replace(",z", ",x"))
    assert (run.advance(), run.status.publishable) == (["record[a]", "audit[a]"], True)
    assert read_table(run) == [["key"], ["007"], ["a"]]


def start_glob_run(tmp_path):
    files = {"docs/a.txt": "A", "docs/sub/b.txt": "B", "docs/blank.txt": "\n", "docs/c.md": "C"}
    plan = PLAN.replace("rows.csv, key: id", "'docs/**/*.txt', exclude: [drafts]")
    return RecordingRun(tmp_path, TYPE, plan, files | {"docs/drafts/d.txt": "D"})


def test_each_key_of_a_glob_is_handed_its_own_file(tmp_path):
    run = start_glob_run(tmp_path)
    assert run.advance(lambda handout: f'"{handout.inputs["file"].name}"') == [
        "record[a]",
        "record[sub.b]",
    ]
    assert read_table(run) == [["key", "value"], ["a.txt", "file.txt"], ["sub/b.txt", "file.txt"]]
    run.edit("docs/sub/b.txt", "Edited")
    assert run.advance() == ["record[sub.b]"]
    assert run.inputs["record[sub.b]"]["file"] == b"Edited"
    assert run.read_json("record[sub.b]", "item") == {"key": "sub.b", "path": "sub/b.txt"}


def test_a_single_star_stays_in_its_directory_which_may_hold_the_publication(tmp_path):
    plan = PLAN.replace("rows.csv, key: id", "'*', exclude: ['*.yaml']")
    plan += f"publish: {tmp_path}/library/published"
    run = RecordingRun(tmp_path, TYPE, plan, {"sub/a.txt": "A"})
    assert (run.advance(), run.status.ran[-1]) == (["record[i.md]"], "publish")


def test_json_lines_with_no_rows_can_be_published(tmp_path):
    type_roles = TYPE.replace("each: rows", "each: rows, sample: 0%").replace(".csv", ".jsonl")
    run = RecordingRun(tmp_path, type_roles, PLAN, {"rows.csv": ROWS})
    assert (run.advance(), run.status.publishable) == ([], True)


def test_a_link_that_a_glob_cannot_follow_stops_the_run_before_any_call(tmp_path):
    run = start_glob_run(tmp_path)
    (run.library / "docs/link.txt").symlink_to(tmp_path / "missing.txt")
    assert run.advance() == []
    assert "link.txt" in run.status.stops[0].reason
    assert "halted" in hornwork.report(run.run)
    assert "halted" in hornwork.mermaid(hornwork.graph(run.run))


CHECK = """
def check(candidate, attempt):
    return [] if attempt.read("answer") in candidate.data else ["Wrong."]
"""


def test_check_inputs_reach_the_check_and_not_the_writer(tmp_path):
    plan = "roles: {out: {instruction: i.md, checks: [c.check], check-inputs: {answer: {file: a}}}}"
    run = RecordingRun(tmp_path, "out: {path: out.md}", plan, {"c.py": CHECK, "a": "4"})
    assert run.advance(lambda handout: "42") == ["out"]
    assert "answer" not in run.inputs["out"]
    run.edit("a", "2")
    assert (run.advance(), run.status.ran) == ([], ["check-out"])
    run.edit("a", "5")
    assert (run.advance(lambda handout: "5"), run.status.publishable) == (["out"], True)


def test_defaults_apply_where_they_are_valid_and_a_role_overrides_them(tmp_path):
    plan = PLAN + "  style: {instruction: i.md, retries: 0, parameters: {b: own}}\n"
    plan += "defaults: {retries: 5, reads: [style], fields: [text], parameters: {a: A, b: B}}"
    run = RecordingRun(tmp_path, TYPE + "style: {path: style.md}", plan, {"rows.csv": ROWS})
    jobs = load_plan(run.library, {}).jobs
    assert (jobs["record"].retries, jobs["style"].retries) == (5, 0)
    assert jobs["style"].parameters == {"a": "A", "b": "own"}
    assert jobs["record"].inputs["item"].fields == ("text",)
    assert [name for name, job in jobs.items() if "style" in job.inputs] == [
        "record",
        "check-record",
    ]


def test_a_contract_asks_for_no_link_to_a_partner_outside_the_sample(tmp_path):
    type_roles = TYPE.replace("each: rows", "each: rows, sample: 25%")
    type_roles += 'note: {path: "{key}.md", each: rows, relations: {cites: [record]}}'
    plan = PLAN + "  note: {instruction: i.md, reads: [record], contract: c.yaml}\n"
    files = {"rows.csv": "id\n1\n9\n", "c.yaml": "links: [record]"}
    run = RecordingRun(tmp_path, type_roles, plan, files)
    answers = {"note[9]": "[It](records/9.json)", "note[1]": "No record."}
    assert len(run.advance(lambda handout: answers.get(handout.job, "{}"))) == 3
    assert run.status.publishable
    run.edit("rows.csv", "id\n1\n2\n9\n")
    run.advance(lambda handout: "[It](records/2.json)")
    assert "records/2.json" in run.inputs["note[2]"]["refusal"].decode()

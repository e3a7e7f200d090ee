"""A run of each store format opens whole, and continues without repeating any work."""

import sqlite3
from contextlib import closing

import pytest

import hornwork
from hornwork import AttemptResult
from hornwork.model.records import Record, decode_record, encode_record
from hornwork.store.database import DATABASE_FILE
from hornwork.store.schema import FORMAT, encode_with_checksum
from tests.store.formats.fixture import extract_run, read_expected_status, summarize_status
from tests.support.harness import read_directory


def execute_sql(run, statement, *values):
    with closing(sqlite3.connect(run / DATABASE_FILE, isolation_level=None)) as connection:
        return connection.execute(statement, values).fetchall()


def complete_attempt(run, attempt, text):
    (handout,) = (h for h in hornwork.inspect(run).open_attempts if h.attempt == attempt)
    next(iter(handout.outputs.values())).write_text(text)
    return hornwork.advance(run, [AttemptResult(attempt)])


@pytest.mark.parametrize(("name", "record_count"), [("format_1", 33), ("format_1_open", 22)])
def test_a_run_opens_whole_and_reading_does_not_migrate_it(tmp_path, name, record_count):
    run = extract_run(name, tmp_path)
    content = (run / DATABASE_FILE).read_bytes()
    report = hornwork.verify(run)
    assert (report.damage, report.records) == ([], record_count)
    assert len(hornwork.log(run).events) == record_count
    assert (run / DATABASE_FILE).read_bytes() == content
    status = hornwork.inspect(run, library=tmp_path / "library")
    assert summarize_status(status) == read_expected_status(name)


def test_format_1_is_migrated_and_continues_to_publication(tmp_path):
    run = extract_run("format_1", tmp_path)
    first = hornwork.advance(run, library=tmp_path / "library")
    assert (first.ran, first.handouts, first.open_attempts) == ([], [], ["writer@3"])
    assert execute_sql(run, "PRAGMA user_version") == [(FORMAT,)]
    (writer,) = hornwork.inspect(run).open_attempts
    assert f"output.text = {writer.outputs['text']}\n" in writer.prompt.read_text()
    assert writer.inputs["refusal"].read_text().endswith("Say more.")
    assert writer.previous["text"].read_text() == "B"

    second = hornwork.advance(run, [AttemptResult("writer@3")])
    assert (second.ran, second.open_attempts) == (["check"], ["verifier@3"])
    last = complete_attempt(run, "verifier@3", "Fine now.")
    assert (last.ran, last.condition) == (["apply", "publish"], "publishable")
    artifact = read_directory(run / "artifact")
    assert (artifact["report.md"], artifact["review/café.md"]) == (b"C", "Réussi".encode())
    assert "review/c.md" not in artifact
    assert hornwork.verify(run).damage == []


def test_format_2_keeps_its_revisions_usage_and_budget(tmp_path):
    run = extract_run("format_2", tmp_path)
    status = hornwork.inspect(run)
    assert summarize_status(status) == read_expected_status("format_2")
    assert (status.revision, status.usage.cost_usd, status.usage.max_calls) == (2, 1.25, 50)
    assert hornwork.verify(run).damage == []
    last = complete_attempt(run, "writer@2", "More.")
    assert (last.ran, last.open_attempts) == (["check"], ["verifier@2"])


def test_open_attempts_and_a_veto_survive_migration(tmp_path):
    run = extract_run("format_1_open", tmp_path)
    assert hornwork.advance(run).handouts == []
    assert summarize_status(hornwork.inspect(run)) == read_expected_status("format_1_open")
    assert complete_attempt(run, "note[b]@2", "Note b.\n").closed == {"note[b]@2": "failed"}
    assert complete_attempt(run, "note[d]@1", "Note d.\n").closed == {"note[d]@1": "completed"}


def test_a_directory_pinned_with_ignored_files_stays_current_until_a_selected_one_changes(tmp_path):
    run, source = extract_run("format_1_open", tmp_path), tmp_path / "library/source"
    hornwork.advance(run)
    (source / "build.log").write_text("Another build.\n")
    hornwork.verify(run)
    assert hornwork.advance(run).handouts == []
    (source / "main.py").write_text("print(2)\n")
    assert "note[a]" in [handout.job for handout in hornwork.advance(run).handouts]


@pytest.mark.parametrize(
    ("statement", "subject"),
    [
        (
            "UPDATE records SET data = replace(data, 'refused', 'accepted') WHERE job = ''",
            "operator",
        ),
        ("UPDATE pointers SET topic = 'x' || topic WHERE topic LIKE 'vetoed%'", "operator"),
    ],
)
def test_migration_does_not_hide_corruption(tmp_path, statement, subject):
    run = extract_run("format_1_open", tmp_path)
    execute_sql(run, statement)
    with pytest.raises(hornwork.DamagedRunError, match=subject):
        hornwork.advance(run)


def test_a_record_stores_only_the_fields_that_differ_from_their_defaults():
    data = {"kind": "waived", "id": "waiver+1", "job": "a", "reason": "Good."}
    assert encode_record(Record(**data)) == data
    assert decode_record(dict(data)) == Record(**data)


def test_a_field_from_a_newer_release_asks_for_an_upgrade(tmp_path):
    run = extract_run("format_1_open", tmp_path)
    hornwork.advance(run)
    data = {"kind": "judged", "id": "operator+99", "job": "", "seq": 99, "new_field": 1}
    execute_sql(
        run,
        "INSERT INTO records VALUES (99, 'operator+99', '', NULL, ?, ?)",
        *encode_with_checksum(data),
    )
    with pytest.raises(hornwork.DamagedRunError, match=r"new_field.*Upgrade Hornwork"):
        hornwork.advance(run)

"""Damage is reported by name, and is never handed out or published."""

import os
import random
import shutil
import sqlite3
from contextlib import closing

import pytest

import hornwork
from hornwork.datalog import memo_cache
from hornwork.store import database
from hornwork.store.judgment_index import make_index_key, make_index_row
from hornwork.store.schema import FORMAT
from tests.support.harness import AdvanceSummary, RunHarness, compute_version, read_directory
from tests.support.plan_builders import (
    COVERAGE,
    make_code_job,
    make_file_input,
    make_plan,
    make_self_accepting_job,
    make_verified_plan,
)
from tests.support.processes import run_command, run_json_command

REPORT = "The report"


@pytest.fixture
def harness(tmp_path):
    """The report is installed, and its verifier is about to be handed it."""
    harness = RunHarness(
        tmp_path, make_verified_plan(publish=make_code_job("gather", members=COVERAGE))
    )
    harness.advance()
    assert harness.advance(harness.write("writer", REPORT), hold=["verifier"]) == AdvanceSummary(
        ran="check"
    )
    return harness


def execute_sql(harness, statement, *values, file=database.DATABASE_FILE):
    with closing(sqlite3.connect(harness.run / file, isolation_level=None)) as connection:
        connection.execute(statement, values)


def flip_bit(path, target):
    content = path.read_bytes()
    assert target in content
    path.write_bytes(content.replace(target, bytes([target[0] ^ 1]) + target[1:]))


def get_damage_report(harness):
    return " ".join(run_json_command("verify", harness.run, exits=1)["damage"])


def test_an_intact_store_verifies(harness):
    report = run_json_command("verify", harness.run)
    assert (report["damage"], report["records"]) == ([], 3)


@pytest.mark.parametrize("corruption", ["altered", "missing"])
def test_a_damaged_version_is_named_and_not_handed_out(harness, corruption):
    if corruption == "altered":
        flip_bit(harness.run / database.DATABASE_FILE, REPORT.encode())
    else:
        execute_sql(harness, "DELETE FROM versions WHERE digest = ?", compute_version(REPORT))
    assert compute_version(REPORT) in run_json_command("advance", harness.run, exits=1)["error"]
    assert not list(harness.run.glob("handouts/*@*"))
    assert compute_version(REPORT) in get_damage_report(harness)
    execute_sql(
        harness, "REPLACE INTO versions VALUES (?, ?)", compute_version(REPORT), REPORT.encode()
    )
    assert harness.advance() == AdvanceSummary(handed_out="verifier")
    assert harness.last.open_attempts == ["verifier@1"], "the damage cost no attempt"


def test_a_damaged_version_is_not_published(harness):
    harness.advance()
    result = harness.write("verifier", "fine")
    flip_bit(harness.run / database.DATABASE_FILE, REPORT.encode())
    (harness.run / "artifact" / "report.md").unlink()
    with pytest.raises(hornwork.DamagedRunError, match=compute_version(REPORT)):
        harness.advance(result)
    assert "report.md" not in read_directory(harness.run / "artifact")


def test_a_damaged_record_is_named_and_nothing_is_handed_out(harness):
    execute_sql(
        harness, "UPDATE records SET data = replace(data, 'accepted', 'refused') WHERE seq = 3"
    )
    # Memos from before the corruption are still valid, so force the call to read the record.
    (harness.run / memo_cache.CACHE_FILE).unlink()
    assert "check@1" in run_json_command("advance", harness.run, exits=1)["error"]
    assert not list(harness.run.glob("handouts/*@*"))
    assert "check@1" in get_damage_report(harness)


@pytest.mark.parametrize(
    ("statement", "subject"),
    [
        ("UPDATE records SET data = NULL WHERE seq = 1", "writer@1"),
        ("UPDATE records SET job = 'other' WHERE seq = 2", "writer@1"),
        ("DELETE FROM records WHERE seq = 2", "missing"),
        ("DELETE FROM records WHERE seq = 3", "check@1"),
        ("UPDATE declarations SET data = '{}' WHERE name = 'apply'", "apply"),
        ("DELETE FROM declarations WHERE name = 'report'", "report"),
        ("DELETE FROM judgment_index", "check@1.1"),
        ("UPDATE state SET data = '{}'", "location"),
        ("INSERT INTO open_attempts VALUES (9, 'ghost@1')", "ghost@1"),
    ],
)
def test_verify_names_damage_anywhere_in_the_store(harness, statement, subject):
    execute_sql(harness, statement)
    assert subject in get_damage_report(harness)


def iter_flipped_stores(harness, list_offsets):
    """Yield each offset, with one bit flipped there in a fresh copy of the run."""
    (harness.run / memo_cache.CACHE_FILE).unlink()
    saved = shutil.copytree(harness.run, harness.run.with_name("saved"))
    content = (saved / database.DATABASE_FILE).read_bytes()
    for offset in list_offsets(content):
        shutil.rmtree(harness.run)
        shutil.copytree(saved, harness.run)
        corrupted = bytearray(content)
        corrupted[offset] ^= 1 << offset % 8
        (harness.run / database.DATABASE_FILE).write_bytes(corrupted)
        yield offset


def list_veto_key_offsets(content):
    key = make_index_row(make_index_key("vetoed", "report", compute_version(REPORT)), "", "")[0]
    return range(content.index(key), content.index(key) + len(key))


def list_schema_offsets(content):
    return range(content.index(b"CREATE TABLE judgment_index"), 4096, 7)


def list_random_offsets(content):
    return random.Random(1).sample([offset for offset, byte in enumerate(content) if byte], 150)


@pytest.mark.parametrize(
    "list_offsets", [list_veto_key_offsets, list_schema_offsets, list_random_offsets]
)
def test_no_flipped_bit_lifts_a_veto_or_gives_an_error_other_than_damage(harness, list_offsets):
    assert_run_continues(harness)
    harness.refuse("report")
    detected_count = 0
    for offset in iter_flipped_stores(harness, list_offsets):
        try:
            is_intact = not hornwork.verify(harness.run).damage
        except hornwork.DamagedRunError:
            is_intact = False
        try:
            assert not hornwork.inspect(harness.run).publishable, offset
        except hornwork.DamagedRunError:
            assert not is_intact, offset
            detected_count += 1
    assert detected_count


CORRUPTIONS = {
    "emptied": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "overwritten": lambda content: b"not a database" * 1000,
    "zeroed-after-the-header": lambda content: content[:4096].ljust(len(content), b"\0"),
}


@pytest.mark.parametrize("corrupt", CORRUPTIONS.values(), ids=CORRUPTIONS)
def test_a_corrupt_store_is_refused_and_left_as_it_is(harness, corrupt):
    store = harness.run / database.DATABASE_FILE
    store.write_bytes(corrupt(store.read_bytes()))
    before = read_directory(harness.run)
    assert database.DATABASE_FILE in run_json_command("advance", harness.run, exits=1)["error"]
    assert run_command("verify", harness.run).returncode == 1
    assert read_directory(harness.run) == before


def test_an_unknown_store_format_is_refused_and_left_untouched(harness):
    execute_sql(harness, f"PRAGMA user_version = {FORMAT + 1}")
    (harness.run / "artifact" / "stray.md").write_text("A later release may want this.")
    before = read_directory(harness.run)
    for name, *arguments in (["advance"], ["status"], ["verify"], ["judge", "report", "--accept"]):
        error = run_json_command(name, harness.run, *arguments, exits=1)["error"]
        assert f"format {FORMAT + 1}" in error
    assert read_directory(harness.run) == before


def assert_run_continues(harness):
    assert harness.advance() == AdvanceSummary(handed_out="verifier")
    assert harness.submit_outputs(verifier="fine") == AdvanceSummary(ran="apply publish")
    assert harness.members == {"report": REPORT, "verification": "fine"}


@pytest.mark.parametrize("corrupt", CORRUPTIONS.values(), ids=CORRUPTIONS)
def test_a_corrupt_cache_costs_only_time(harness, corrupt):
    cache = harness.run / memo_cache.CACHE_FILE
    cache.write_bytes(corrupt(cache.read_bytes()))
    assert_run_continues(harness)


def test_a_cache_with_altered_values_is_discarded(harness):
    cache = harness.run / memo_cache.CACHE_FILE
    content = bytearray(cache.read_bytes())
    # SQLite stores rows from the end of each page. The first page holds the schema.
    for offset in range(2 * 4096 - 20, len(content), 4096):
        content[offset] ^= 1
    cache.write_bytes(content)
    assert_run_continues(harness)


@pytest.mark.parametrize("source", ["older", "newer", "another-run"])
def test_a_cache_from_another_time_or_run_is_discarded(harness, tmp_path, source):
    cache, store = harness.run / memo_cache.CACHE_FILE, harness.run / database.DATABASE_FILE
    if source == "older":
        old = cache.read_bytes()
        harness.refuse("report")
        harness.accept("report")
        harness.refuse("report")
        harness.advance(hold=["writer"])
        cache.write_bytes(old)
        assert harness.advance() == AdvanceSummary(handed_out="writer")
        return
    if source == "newer":
        backup = store.read_bytes()
        assert_run_continues(harness)
        store.write_bytes(backup)
    else:
        other = RunHarness(tmp_path / "other", make_verified_plan())
        other.advance()
        other.advance(other.write("writer", "bad"), hold=["writer"])
        cache.write_bytes((other.run / memo_cache.CACHE_FILE).read_bytes())
    assert_run_continues(harness)


def test_a_rewrite_of_the_same_size_with_its_time_restored_is_seen(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_plan(copy=make_self_accepting_job("copy", it=make_file_input("it.md"))),
        files={"it.md": "0"},
    )
    before = os.stat(harness.library / "it.md")
    for text in "12345":
        harness.edit("it.md", text)
        os.utime(harness.library / "it.md", ns=(before.st_atime_ns, before.st_mtime_ns))
        assert harness.advance() == AdvanceSummary(ran="copy")
        assert harness.members == {"copy": text}

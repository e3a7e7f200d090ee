"""The cache file is a snapshot that sessions share without a lock."""

import os

import pytest

from hornwork.datalog.memo_cache import CACHE_FILE, OVERLAY_FILE, MemoCache


def test_an_open_cache_is_unaffected_by_a_later_save(tmp_path):
    (directory := tmp_path / "a %41?#b").mkdir()
    MemoCache(directory).save({"first": 1, "second": 1})
    reader, writer = MemoCache(directory), MemoCache(directory)
    assert writer.save({"first": 2, "second": 2})
    assert (reader.get("first"), writer.get("first")) == (1, 2)
    assert reader.save({"second": 3})
    assert [MemoCache(directory).get(key) for key in ("first", "second")] == [1, 3]


def test_a_save_removes_the_temporary_file_of_a_killed_writer(tmp_path):
    (tmp_path / f".{CACHE_FILE}.0123").write_text("partial")
    MemoCache(tmp_path).save({})
    assert os.listdir(tmp_path) == [CACHE_FILE]


def test_a_save_that_cannot_write_reports_failure(tmp_path):
    assert not MemoCache(tmp_path / "missing").save({"key": 1})


def save_large_cache(directory):
    MemoCache(directory).save({"large": os.urandom(2 << 20), "first": 1, "second": 1})
    return (directory / CACHE_FILE).read_bytes()


def read_values(directory):
    return [MemoCache(directory).get(key) for key in ("first", "second")]


def test_small_changes_to_a_large_cache_do_not_copy_it(tmp_path):
    content = save_large_cache(tmp_path)
    assert MemoCache(tmp_path).save({"first": 2})
    assert MemoCache(tmp_path).save({"second": 3})
    assert read_values(tmp_path) == [2, 3]
    assert (tmp_path / CACHE_FILE).read_bytes() == content


def test_a_large_change_merges_the_overlay(tmp_path):
    save_large_cache(tmp_path)
    MemoCache(tmp_path).save({"first": 2})
    MemoCache(tmp_path).save({"large": os.urandom(2 << 20)})
    assert read_values(tmp_path) == [2, 1]
    assert os.listdir(tmp_path) == [CACHE_FILE]


def test_the_overlay_of_a_replaced_file_is_ignored(tmp_path):
    save_large_cache(tmp_path)
    late_writer = MemoCache(tmp_path)
    MemoCache(tmp_path).save({"large": os.urandom(2 << 20), "first": 2, "second": 2})
    late_writer.save({"first": 3})
    assert read_values(tmp_path) == [2, 2]


@pytest.mark.parametrize("length", [0, 4, 30, -1])
def test_a_truncated_overlay_leaves_the_earlier_snapshot(tmp_path, length):
    save_large_cache(tmp_path)
    MemoCache(tmp_path).save({"first": 2, "second": 2})
    overlay = tmp_path / OVERLAY_FILE
    overlay.write_bytes(overlay.read_bytes()[:length])
    assert read_values(tmp_path) == [1, 1]

"""Hand-outs reach the disk before their attempts open, whether they are few or many."""

import errno
import fcntl
import os
import sys
from contextlib import closing

import pytest

import hornwork
from hornwork.store.database import open_database
from hornwork.store.filesystem import fsync_paths
from tests.support.harness import RunHarness
from tests.support.plan_builders import make_model_job, make_plan

COUNTS = pytest.mark.parametrize("count", [2, 80])


def make_writer_harness(directory, count):
    return RunHarness(
        directory, make_plan(**{f"writer{n}": make_model_job(f"part{n}") for n in range(count)})
    )


@COUNTS
def test_every_prompt_and_its_directory_is_synced(tmp_path, monkeypatch, count):
    harness, synced_inodes = make_writer_harness(tmp_path, count), set()
    monkeypatch.setattr(
        os, "fsync", lambda descriptor: synced_inodes.add(os.fstat(descriptor).st_ino)
    )
    prompts = [item.prompt for item in hornwork.advance(harness.run).handouts]
    assert len(prompts) == count
    assert {path.stat().st_ino for item in prompts for path in (item, item.parent)} <= synced_inodes


@COUNTS
def test_a_failed_fsync_opens_no_attempt(tmp_path, monkeypatch, count):
    def fail(descriptor):
        raise OSError(errno.EIO, "Input/output error")

    harness = make_writer_harness(tmp_path, count)
    with monkeypatch.context() as patch, pytest.raises(hornwork.MachineError, match="output error"):
        patch.setattr(os, "fsync", fail)
        hornwork.advance(harness.run)
    attempts = [item.attempt for item in hornwork.advance(harness.run).handouts]
    assert attempts == [f"writer{n}@1" for n in range(count)]


@pytest.mark.parametrize("is_supported", [True, False])
def test_full_fsync_is_used_where_the_platform_has_it(tmp_path, monkeypatch, is_supported):
    calls = []

    def call_fcntl(descriptor, command):
        if not is_supported:
            raise OSError(errno.ENOTSUP, "Operation not supported")
        calls.append(command)

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", call_fcntl)
    monkeypatch.setattr(os, "fsync", lambda descriptor: calls.append("fsync"))
    fsync_paths([str(tmp_path)])
    assert calls == ([51] if is_supported else ["fsync"])


def test_commits_use_full_fsync_on_macos(tmp_path, monkeypatch):
    harness = make_writer_harness(tmp_path, 1)
    monkeypatch.setattr(sys, "platform", "darwin")
    with closing(open_database(str(harness.run))) as database:
        assert database.execute("PRAGMA fullfsync") == [(1,)]

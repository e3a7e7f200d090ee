"""Runs a command in a forked child that is killed, or whose disk fills, at its nth write.

A write point is any change to the file system that Python audits, each write to a file (which is
left half done), each fsync, and each SQL statement that changes a database or commits.
"""

import builtins
import errno
import itertools
import os
import signal
import sqlite3
import sys
import traceback
from typing import NamedTuple

from hornwork.cli.main import run_command

ALLOCATING_EVENTS = ("os.mkdir", "os.rename", "os.link", "os.symlink")
NON_ALLOCATING_EVENTS = ("os.remove", "os.rmdir", "os.chmod", "os.truncate")
SQL_WRITES = ("INSERT", "UPDATE", "DELETE", "REPLACE", "CREATE", "DROP", "COMMIT")
# The child's exit codes, beside the command's own.
NOT_REACHED, CRASHED = 100, 101


class ChildResult(NamedTuple):
    # Negative for a signal.
    code: int
    stdout: str
    stderr: str


class Fault:
    """A `kill` or a `full` disk at the write point numbered `fault_index`."""

    def __init__(self, kind, fault_index):
        self.kind, self.fault_index, self.point_count = kind, fault_index, 0

    def should_fail(self, needs_space=True):
        """Count a write point, and return whether it fails. A full disk stays full."""
        if self.kind == "full" and not needs_space:
            return False
        self.point_count += 1
        if self.kind == "kill" and self.point_count == self.fault_index:
            os.kill(os.getpid(), signal.SIGKILL)
        return self.point_count >= self.fault_index

    def check_file_write(self, needs_space=True):
        if self.should_fail(needs_space):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def check_statement(self, statement):
        tokens = statement.upper().replace(";", " ").split()
        if tokens[0] != "SELECT" and set(tokens) & set(SQL_WRITES) and self.should_fail():
            error = sqlite3.OperationalError("database or disk is full")
            error.sqlite_errorcode, error.sqlite_errorname = sqlite3.SQLITE_FULL, "SQLITE_FULL"
            raise error

    def handle_audit_event(self, event, arguments):
        if event == "open" and not isinstance(arguments[0], int):
            if arguments[2] & (os.O_WRONLY | os.O_RDWR):
                self.check_file_write()
        # Creating a directory that exists writes nothing.
        elif event in ALLOCATING_EVENTS and not (
            event == "os.mkdir" and os.path.isdir(arguments[0])
        ):
            self.check_file_write()
        elif event in NON_ALLOCATING_EVENTS:
            self.check_file_write(needs_space=False)


class _TornFile:
    def __init__(self, file, fault):
        self._file, self._fault = file, fault

    def write(self, data):
        self._file.write(data[: len(data) // 2])
        self._file.flush()
        self._fault.check_file_write()
        self._file.write(data[len(data) // 2 :])
        return len(data)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._file.close()

    def __getattr__(self, name):
        return getattr(self._file, name)


def _install_fault(fault):
    original_open, original_fsync, original_connect = builtins.open, os.fsync, sqlite3.connect

    def open_torn(path, mode="r", *rest, **options):
        file = original_open(path, mode, *rest, **options)
        return _TornFile(file, fault) if set(mode) & set("wxa+") else file

    def fsync(descriptor):
        fault.check_file_write()
        original_fsync(descriptor)

    def wrap_method(name):
        def execute_statement(connection, statement, *values):
            fault.check_statement(statement)
            return getattr(sqlite3.Connection, name)(connection, statement, *values)

        return execute_statement

    methods = {name: wrap_method(name) for name in ("execute", "executemany", "executescript")}
    factory = type("Connection", (sqlite3.Connection,), methods)
    builtins.open, os.fsync = open_torn, fsync
    sqlite3.connect = lambda *positional, **options: original_connect(
        *positional, **options, factory=factory
    )
    sys.dont_write_bytecode = True
    sys.addaudithook(fault.handle_audit_event)


def run_in_child(directory, *arguments, prepare=lambda: None, map_exit_code=lambda code: code):
    """Run `hornwork ARGUMENTS --json` in a forked child. Its output is saved in `directory`."""
    streams = [directory / "stdout", directory / "stderr"]
    if (child := os.fork()) == 0:
        try:
            for number, path in enumerate(streams, 1):
                os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), number)
            prepare()
            os._exit(map_exit_code(run_command([*map(str, arguments), "--json"])))
        except BaseException:
            os.write(2, traceback.format_exc().encode())
        finally:
            os._exit(CRASHED)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return ChildResult(code, *(path.read_text() for path in streams))


def iter_fault_results(kind, directory, reset, *arguments):
    """Yield the result for a fault at each write point, calling `reset` before each."""
    for fault_index in itertools.count(1):
        reset()
        fault = Fault(kind, fault_index)
        result = run_in_child(
            directory,
            *arguments,
            prepare=lambda fault=fault: _install_fault(fault),
            map_exit_code=lambda code, fault=fault: (
                code if fault.point_count >= fault.fault_index else NOT_REACHED
            ),
        )
        if result.code == NOT_REACHED:
            return
        yield result

"""A handler that misbehaves gives a valid result or a clear failure, and never a hang."""

import os
import signal
import subprocess
import textwrap

import pytest

from tests.support.harness import RunHarness
from tests.support.plan_builders import (
    make_code_job,
    make_model_job,
    make_output_input,
    make_plan,
    make_self_accepting_job,
)
from tests.support.processes import HORNWORK, TIMEOUT_SECONDS, run_command, run_json_command

PRELUDE = """
import hornwork, os, subprocess, sys, threading, time
DONE = {"text": b"done"}

def run(attempt):
    run_dir = attempt.library.with_name("run")
"""


def make_handler_harness(tmp_path, body):
    """A run with one odd handler, and after it a code job and a model job."""
    jobs = make_plan(
        odd=make_code_job("join") | {"handler": "odd.run"},
        after=make_self_accepting_job("after", it=make_output_input("odd")),
        last=make_model_job(it=make_output_input("after")),
    )
    source = PRELUDE + textwrap.indent(textwrap.dedent(body), "    ")
    return RunHarness(tmp_path, jobs, files={"odd.py": source})


def run_advance(harness, exits=0):
    """From a relative path, which a handler's change of directory would break."""
    return run_json_command("advance", "run", cwd=harness.run.parent, exits=exits)


HARMLESS = {
    "prints": "print('{noise'); os.write(1, b'raw'); print('more', file=sys.stderr)",
    "child-prints": "subprocess.run([sys.executable, '-c', 'print(1)'], check=True)",
    "prints-at-exit": "import atexit; atexit.register(print, 'goodbye')",
    "replaces-stdout": "sys.stdout = None",
    "closes-stdout": "sys.stdout.close(); sys.stderr.close()",
    "changes-directory": "os.chdir('/')",
    "stays-in-its-workspace": "os.chdir(attempt.workspace)",
    "forks-and-both-return": "child = os.fork()\nif child: os.waitpid(child, 0)",
    "forks-and-the-child-exits": "child = os.fork()\nos.waitpid(child, 0) if child else sys.exit()",
    "uses-pydatalog": """
        from pyDatalog import pyDatalog
        pyDatalog.clear()
        pyDatalog.load('''
        + edge('a', 'b')
        ready(X) <= edge(X, Y)
        ''')
        assert pyDatalog.ask('ready(X)').answers == [('a',)]
        """,
}


@pytest.mark.parametrize("body", HARMLESS.values(), ids=HARMLESS)
def test_a_harmless_side_effect_changes_nothing(tmp_path, body):
    harness = make_handler_harness(tmp_path, textwrap.dedent(body) + "\nreturn DONE")
    result = run_advance(harness)
    assert (result["ran"], result["open_attempts"]) == (["odd", "after"], ["last@1"])
    assert harness.members == {"after": "done"}
    assert run_json_command("verify", harness.run)["damage"] == []


FAILING = {
    "exits": ("sys.exit(0)", "SystemExit"),
    "raises-a-base-exception": ("raise GeneratorExit('odd')", "GeneratorExit"),
    "recurses": ("run(attempt)", "RecursionError"),
    "raises-what-cannot-be-printed": (
        "raise type('Mute', (Exception,), {'__str__': lambda self: 1 / 0})()",
        "Mute",
    ),
    "raises-broken-text": ("raise ValueError('\\ud800\\udcff')", "ValueError"),
    "returns-text": ("return 'done'", "str"),
    "returns-text-as-an-output": ("return {'text': 'done'}", "bytes"),
    "returns-an-undeclared-output": ("return {**DONE, 'extra': b''}", "extra"),
    "returns-no-primary-output": ("return None", "text"),
    "yields": ("yield DONE", "generator"),
    "reads-an-undeclared-input": ("attempt.read('secret')", "secret"),
    "judges-with-a-wrong-outcome": ("attempt.judge('text', outcome='fine')", "accepted"),
    "advances-its-own-run": ("hornwork.advance(run_dir)", "own run"),
    "waives-in-its-own-run": ("hornwork.waive(run_dir, 'last', reason='x')", "own run"),
    "advances-its-own-run-from-a-child": (
        "subprocess.run([sys.executable, '-m', 'hornwork', 'advance', run_dir, '--wait', '0'],"
        " check=True)",
        "exit status 5",
    ),
}


@pytest.mark.parametrize(("body", "expected_text"), FAILING.values(), ids=FAILING)
def test_a_faulty_handler_is_one_clear_recorded_failure(tmp_path, body, expected_text):
    harness = make_handler_harness(tmp_path, body)
    result = run_advance(harness, exits=3)
    assert (result["ran"], result["handouts"]) == (["odd"], [])
    (stop,) = result["stops"]
    assert expected_text in stop["reason"]
    assert [each.attempt for each in harness.status.failed_attempts] == ["odd@1"]


def test_a_handler_that_ends_the_process_leaves_no_record_and_no_lock(tmp_path):
    harness = make_handler_harness(tmp_path, "os._exit(7)")
    assert run_command("advance", harness.run).returncode == 7
    assert run_json_command("status", harness.run, "--wait", "0")["failed_attempts"] == []
    assert harness.states["odd"] == "runnable"


def test_a_child_that_outlives_the_call_holds_neither_the_lock_nor_stdout(tmp_path):
    body = """
        if (child := os.fork()) == 0:
            time.sleep(600)
            os._exit(0)
        (attempt.library / "child").write_text(str(child))
        return DONE
        """
    harness = make_handler_harness(tmp_path, body)
    try:
        assert run_advance(harness)["open_attempts"] == ["last@1"]
        assert run_json_command("advance", harness.run, "--wait", "0")["ran"] == []
    finally:
        os.kill(int((harness.library / "child").read_text()), signal.SIGKILL)


def test_a_handler_that_prompts_for_input_fails_and_does_not_wait(tmp_path):
    harness = make_handler_harness(tmp_path, "input('Go on? ')")
    with subprocess.Popen([*HORNWORK, "advance", harness.run], stdin=subprocess.PIPE) as call:
        assert call.wait(TIMEOUT_SECONDS) == 3
    assert "EOFError" in harness.status.failed_attempts[0].reason


def assert_user_fact(attempt):
    from pyDatalog import pyDatalog

    pyDatalog.assert_fact("ran", attempt.job)
    return {"text": " ".join(sorted(job for (job,) in pyDatalog.ask("ran(X)").answers)).encode()}


def test_a_programs_own_pydatalog_facts_survive_the_engines_queries(tmp_path):
    from pyDatalog import pyDatalog

    pyDatalog.clear()
    pyDatalog.assert_fact("ran", "caller")
    harness = RunHarness(
        tmp_path,
        make_plan(
            one=make_code_job(assert_user_fact),
            two=make_code_job(assert_user_fact),
            last=make_self_accepting_job("last"),
        ),
    )
    assert harness.advance().ran == "one two last"
    assert harness.output("two") == "caller one two"


def advance_another_run(attempt):
    inner = RunHarness(attempt.workspace, make_plan(inner=make_self_accepting_job("inner")))
    return {"text": inner.advance().ran.encode()}


def test_a_handler_may_advance_another_run(tmp_path):
    harness = RunHarness(
        tmp_path,
        make_plan(
            outer=make_code_job(advance_another_run),
            it=make_self_accepting_job("it", x=make_output_input("outer")),
        ),
    )
    assert harness.advance().ran == "outer it"
    assert harness.members == {"it": "inner"}

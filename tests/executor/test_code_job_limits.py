"""A code job's timeout, its read-only parameters, and the masking of secrets in what it leaves."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import hornwork
from tests.support.harness import RunHarness
from tests.support.plan_builders import make_code_job, make_plan


def swallow_errors_forever(attempt):
    import contextlib
    import time

    while True:
        with contextlib.suppress(Exception):
            time.sleep(0.01)


def leak_secret(attempt):
    import os

    os.write(1, os.environ["SERVICE_API_KEY"].encode())
    raise ConnectionError({"key": os.environ["SERVICE_API_KEY"], "short": os.environ["A_TOKEN"]})


def change_parameters(attempt):
    attempt.parameters["name"] = "value"


@pytest.mark.parametrize("in_thread", [False, True])
def test_a_handler_is_interrupted_at_its_timeout(tmp_path, in_thread):
    job = make_code_job(swallow_errors_forever, "report") | {"timeout": 0.05}
    harness = RunHarness(tmp_path, make_plan(slow=job))
    with ThreadPoolExecutor() as pool:
        summary = pool.submit(harness.advance).result() if in_thread else harness.advance()
    assert summary.stopped == "slow"
    assert "exceeded its timeout of 0.05 seconds" in harness.reason


def test_a_secret_is_masked_before_it_is_stored(tmp_path, monkeypatch):
    monkeypatch.setenv("SERVICE_API_KEY", "made-up\\key-12345")
    monkeypatch.setenv("A_TOKEN", "1234567")
    harness = RunHarness(tmp_path, make_plan(leak=make_code_job(leak_secret, "report")))
    harness.advance()
    assert "{'key': '[masked SERVICE_API_KEY]', 'short': '1234567'}" in harness.reason
    assert hornwork.content(harness.run, "leak@1:note/output") == b"[masked SERVICE_API_KEY]"
    assert b"key-12345" not in hornwork.content(harness.run, "leak@1:traceback")


def test_the_run_parameters_are_read_only(tmp_path):
    harness = RunHarness(tmp_path, make_plan(job=make_code_job(change_parameters, "report")))
    harness.advance()
    assert "attempt.parameters is read-only" in harness.reason

"""`drive` with the model worker: the run's usage equals the scripted server's own count."""

import os
import subprocess
import threading

import pytest

import hornwork
from tests.support.model_server import ModelServer, Reply, isolate_environment
from tests.support.processes import HORNWORK, TIMEOUT_SECONDS
from tests.support.short_form_harness import ShortFormHarness

ROW_COUNT = 6


@pytest.fixture
def harness(tmp_path, monkeypatch):
    isolate_environment(monkeypatch, os.environ)
    roles = {"rows": {"items": "rows.csv", "key": "id"}, "note": {}}
    type_roles = {"rows": {"path": "rows.json"}, "note": {"each": "rows"}}
    rows = "id\n" + "".join(f"k{index}\n" for index in range(ROW_COUNT))
    return ShortFormHarness(tmp_path, roles, type_roles, {"rows.csv": rows})


def assert_published_with_server_totals(result, server):
    assert result.publishable
    assert [path.read_text() for path in result.artifact.glob("note/*")] == ["good"] * ROW_COUNT
    usage = vars(result.usage)
    assert usage["calls"] == len(server.requests)
    assert {name: usage[name] for name in server.totals} == server.totals


@pytest.mark.parametrize("model", ["openai:gpt-4o", "anthropic:claude-haiku-4-5"])
def test_every_failed_request_is_counted_and_none_is_recorded_as_an_output(harness, model):
    replies = [
        Reply(status=429, headers={"retry-after-ms": 10}),
        Reply(status=500),
        Reply(drops_connection=True),
        Reply(None, output_tokens=3),
        Reply("{open}cut", finish="length", cached_tokens=40),
    ]
    with ModelServer(*replies) as server:
        worker = hornwork.ModelWorker(model, base_url=server.get_base_url(model), price=(1, 2))
        hornwork.drive(harness.run, worker=worker, backoff=0, relaunches=5)
        result = hornwork.drive(harness.run, worker=worker)
    assert_published_with_server_totals(result, server)
    assert len(server.requests) == ROW_COUNT + len(replies)
    cost = (server.totals["input_tokens"] + 2 * server.totals["output_tokens"]) / 1e6
    assert result.usage.cost_usd == pytest.approx(cost)


def test_after_a_kill_only_the_call_in_flight_is_paid_again(harness):
    model, is_in_flight, is_killed = "openai:gpt-4o", threading.Event(), threading.Event()

    def block_until_killed(request):
        if is_killed.is_set():
            return Reply()
        is_in_flight.set()
        is_killed.wait(TIMEOUT_SECONDS)
        return Reply(drops_connection=True)

    with ModelServer(Reply(), Reply(), Reply(), respond=block_until_killed) as server:
        base_url = server.get_base_url(model)
        argv = [
            *HORNWORK,
            "drive",
            harness.run,
            "--model",
            model,
            "--base-url",
            base_url,
            "--jobs=1",
        ]
        with subprocess.Popen(argv, stdout=subprocess.DEVNULL) as process:
            is_in_flight.wait(TIMEOUT_SECONDS)
            process.kill()
        is_killed.set()
        assert len(server.requests) == 4
        result = hornwork.drive(harness.run, worker=hornwork.ModelWorker(model, base_url=base_url))
    assert_published_with_server_totals(result, server)
    assert len(server.requests) == ROW_COUNT + 1

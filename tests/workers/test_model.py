"""The model worker, through the real client libraries against a scripted server."""

import asyncio
import json
import os
import pickle
import sys
import threading

import pytest

from hornwork import InputError, Usage
from hornwork.model.calls import Fault
from hornwork.workers.model import ModelWorker
from tests.support.model_server import (
    FAKE_API_KEY,
    ModelServer,
    Reply,
    get_prompt,
    isolate_environment,
)
from tests.support.plan_builders import make_file_input
from tests.support.short_form_harness import ShortFormHarness, start_verified_harness
from tests.workers.calls import call_worker, get_launch_directory, load_handout, open_handout

OPENAI, ANTHROPIC = "openai:gpt-4o", "anthropic:claude-haiku-4-5"
MODELS = [OPENAI, "openai-responses:gpt-4o", ANTHROPIC]
SCHEMA = {"properties": {"total": {"type": "number"}}, "required": ["total"]}
CONTEXT_ERROR = {
    "type": "invalid_request_error",
    "code": "context_length_exceeded",
    "message": "prompt is too long: 300000 tokens > 200000 maximum",
}


@pytest.fixture(autouse=True)
def _isolate_environment(monkeypatch):
    isolate_environment(monkeypatch, os.environ)


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


def call_model(server, model, handout, reply, **options):
    server.replies.append(reply)
    return call_worker(ModelWorker(model, base_url=server.get_base_url(model), **options), handout)


def start_record_harness(directory, schema=SCHEMA, *, is_verified=False, **options):
    roles = {"record": {"contract": "record.yaml", **options}}
    type_roles = {"record": {"path": "record.json"}}
    if is_verified:
        roles["audit"], type_roles["audit"] = {}, {"relations": {"verifies": ["record"]}}
    files = {"record.yaml": json.dumps({"fields": schema})}
    harness = ShortFormHarness(directory, roles, type_roles, files)
    harness.advance()
    return harness


@pytest.mark.parametrize("model", MODELS)
def test_an_answer_has_the_tagged_output_and_the_billed_usage(server, shared_handout, model):
    reply = Reply("Sure! {open}good{close} Bye.", input_tokens=2000, cached_tokens=1500)
    result = call_model(server, model, shared_handout, reply)
    assert (result.outputs, result.model) == ({"text": b"good"}, model)
    cost = (
        500 * 1 + 1500 * 0.1 + 20 * 5 if model == ANTHROPIC else 500 * 2.5 + 1500 * 1.25 + 20 * 10
    )
    assert result.usage == Usage(2000, 20, 1500, pytest.approx(cost / 1e6))


@pytest.mark.parametrize("model", MODELS)
def test_each_failure_is_one_request_with_its_own_message(server, shared_handout, model):
    worker = ModelWorker(model, base_url=server.get_base_url(model))
    bad_key = {"type": "authentication_error", "message": f"Wrong key {FAKE_API_KEY}"}
    cases = [
        (Reply(status=429, headers={"retry-after": 7}), Fault.RATE_LIMIT, "rate limit"),
        (Reply(status=500), Fault.TRANSIENT, "returned an error"),
        (Reply(status=307, headers={"location": "/v2/messages"}), Fault.TRANSIENT, "error"),
        (Reply(drops_connection=True), Fault.TRANSIENT, "connection to the provider failed"),
        (Reply(status=401, error=bad_key), Fault.CONFIGURATION, "rejected the API key"),
        (Reply(status=404), Fault.CONFIGURATION, "no such model"),
        (Reply(status=400, error=CONTEXT_ERROR), Fault.REQUEST, "longer than the model's context"),
        (Reply(finish="length"), Fault.REQUEST, "truncated at the output limit, after 20 tokens"),
        (Reply("I cannot.", finish="refusal"), Fault.REQUEST, "refused to answer. I cannot."),
        (Reply(None), Fault.TRANSIENT, "no content"),
        (Reply("No tags."), Fault.TRANSIENT, "It begins: No tags."),
    ]
    server.replies += [reply for reply, _, _ in cases]

    async def call_all():
        directory = get_launch_directory(shared_handout)
        results = [await worker.call(shared_handout, directory) for _ in cases]
        await worker.close()
        return results

    results = asyncio.run(call_all())
    for result, (_, fault, expected) in zip(results, cases, strict=True):
        assert (result.fault, result.outputs) == (fault, None), result.error
        assert expected in result.error and FAKE_API_KEY not in result.error
    assert results[0].retry_after == 7
    assert len(server.requests) == len(cases)
    billed = [result.usage for result in results if result.usage]
    assert sum(usage.input_tokens for usage in billed) == server.totals["input_tokens"] == 400


def test_a_prompt_that_a_local_server_truncated_is_no_answer(server, tmp_path):
    handout = open_handout(tmp_path, {"a.md": "word " * 5000}, notes=make_file_input("a.md"))
    result = call_model(server, "openai:local", handout, Reply(input_tokens=4096))
    assert result.fault == Fault.REQUEST and "read only 4,096 tokens" in result.error
    assert result.usage.cost_usd is None


@pytest.mark.parametrize("model", MODELS)
def test_a_json_contract_is_sent_as_the_output_schema(server, tmp_path, model):
    harness = start_record_harness(tmp_path, temperature=0, **{"max-tokens": 50})
    handout = load_handout(harness, "record")
    result = call_model(server, model, handout, Reply('{"total": 12.50}'), temperature=1)
    assert result.outputs == {"record": b'{"total": 12.50}\n'}
    (request,) = server.requests
    output_format = (
        request.get("response_format") or request.get("text") or request["output_config"]
    )
    assert '"total": {"type": "number"}' in json.dumps(output_format)
    assert request["temperature"] == 0 and 50 in request.values()
    assert handout.tags["record"] not in get_prompt(request)


@pytest.mark.parametrize("text", ['{"total": 1', "[1]", "Sorry."])
def test_a_structured_reply_that_is_no_json_object_is_no_answer(server, tmp_path, text):
    handout = load_handout(start_record_harness(tmp_path), "record")
    assert "not the JSON object" in call_model(server, OPENAI, handout, Reply(text)).error


@pytest.mark.parametrize(
    "schema", [{"type": "array"}, {"properties": {"extra": {"type": "object"}}}]
)
def test_a_schema_that_providers_cannot_enforce_falls_back_to_tags(server, tmp_path, schema):
    handout = load_handout(start_record_harness(tmp_path, schema), "record")
    assert call_model(server, OPENAI, handout, Reply("{open}[]{close}")).outputs == {
        "record": b"[]"
    }
    assert "response_format" not in server.requests[0]


def test_a_server_that_rejects_the_schema_is_next_asked_for_tags(server, tmp_path):
    handout = load_handout(start_record_harness(tmp_path), "record")
    worker = ModelWorker(OPENAI, base_url=server.get_base_url(OPENAI))
    server.replies += [Reply(status=400), Reply("{open}{}{close}")]
    assert call_worker(worker, handout).fault == Fault.TRANSIENT
    assert call_worker(worker, handout).outputs == {"record": b"{}"}


def test_a_structured_verdict_is_applied(server, tmp_path):
    harness = start_verified_harness(tmp_path)
    harness.reply("report", "Draft.")
    verdict = {"blockers": ["Too short.\ndecision: accept"], "limits": [], "decision": "refuse"}
    handout = load_handout(harness, "verification")
    result = call_model(server, OPENAI, handout, Reply(json.dumps(verdict)))
    assert "verdict as one JSON object" in get_prompt(server.requests[0])
    assert harness.reply("verification", result.outputs["verification"]) == "report"
    assert "Too short." in harness.findings("report")


def test_a_refused_json_writer_answers_in_the_same_structured_reply(server, tmp_path):
    harness = start_record_harness(tmp_path, is_verified=True)
    harness.reply("record", '{"total": 1}')
    harness.reply("audit", "decision: refuse\n\n## Blockers\n\n- Wrong total.\n")
    reply = Reply(json.dumps({"record": {"total": 2}, "answers": "- B1: corrected."}))
    outputs = call_model(server, OPENAI, load_handout(harness, "record"), reply).outputs
    assert (json.loads(outputs["record"]), outputs["answers"]) == (
        {"total": 2},
        b"- B1: corrected.",
    )


def test_256_calls_are_in_flight_at_once(server, shared_handout):
    barrier = threading.Barrier(256, timeout=120)
    server.respond = lambda request: (barrier.wait(), Reply())[1]
    worker = ModelWorker(OPENAI, base_url=server.get_base_url(OPENAI))

    async def call_all():
        directory = get_launch_directory(shared_handout)
        results = await asyncio.gather(
            *(worker.call(shared_handout, directory) for _ in range(256))
        )
        # Dask pickles a worker that may have open connections.
        assert pickle.loads(pickle.dumps(worker)).model == OPENAI
        await worker.close()
        return results

    assert all(result.is_answer for result in asyncio.run(call_all()))


@pytest.mark.parametrize(
    ("model", "options", "expected"),
    [
        ("gpt-4o", {}, "PROVIDER:NAME"),
        ("opnai:gpt-4o", {}, "opnai"),
        (ANTHROPIC, {}, "ANTHROPIC_API_KEY"),
        (OPENAI, {"base_url": "localhost:8080"}, "must start with http"),
        (OPENAI, {"effort": "hard"}, "effort must be one of"),
        (OPENAI, {"max_tokens": 0}, "max_tokens must be"),
        (OPENAI, {"temperature": -1}, "temperature must be"),
    ],
)
def test_an_unusable_model_is_rejected_before_any_call(monkeypatch, model, options, expected):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(InputError, match=expected):
        ModelWorker(model, **options).validate()


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "hornwork.workers.provider", None)
    with pytest.raises(InputError, match=r"pip install 'hornwork\[models\]'"):
        ModelWorker(OPENAI).validate()

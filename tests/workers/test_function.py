"""The function worker: what a function receives, and what it may return or raise."""

import asyncio
import sys
import threading

import pytest

from hornwork import Usage
from hornwork.errors import RateLimitError
from hornwork.model.calls import Fault, WorkerResult
from hornwork.workers.function import FunctionWorker
from hornwork.workers.prices import parse_price
from tests.workers.calls import call_worker, get_launch_directory


def call_function(function, handout, timeout=None, **options):
    return call_worker(FunctionWorker(function, **options), handout, timeout)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("value", "outputs", "problem"),
    [
        ("café", {"text": "café".encode()}, None),
        (b"\xff", {"text": b"\xff"}, None),
        ({"text": "a", "answers": b"b"}, {"text": b"a", "answers": b"b"}, None),
        (WorkerResult("a", problem="A guess."), {"text": b"a"}, "A guess."),
        (WorkerResult(None, problem="No source."), {}, "No source."),
    ],
)
def test_a_return_value_becomes_outputs(shared_handout, is_async, value, outputs, problem):
    async def answer_handout(handout):
        return value

    result = call_function(answer_handout if is_async else lambda handout: value, shared_handout)
    assert (result.fault, result.outputs, result.problem) == (None, outputs, problem)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (None, "no content for the primary output text"),
        (" \n", "no content for the primary output text"),
        (7, "int for text; expected str or bytes"),
        ({"risk": "low"}, "the output 'risk'; writer has text, answers"),
        ("\ud800", "invalid Unicode"),
        (WorkerResult("a", usage={"input_tokens": 1}), "expected Usage"),
        (WorkerResult("a", usage=Usage(-1)), "`input_tokens` must be a non-negative integer"),
    ],
)
def test_an_invalid_return_value_is_no_answer(shared_handout, value, expected):
    result = call_function(lambda handout: value, shared_handout)
    assert result.fault == Fault.TRANSIENT and expected in result.error


def test_an_exception_is_no_answer_and_its_secrets_are_masked(shared_handout, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "made-up-token")
    result = call_function(lambda handout: {}["made-up-token"], shared_handout)
    assert result.error == "The worker raised KeyError: '[masked SERVICE_TOKEN]'"


@pytest.mark.parametrize("function", [lambda _: sys.exit(1), lambda _: next(iter(()))])
def test_exit_or_exhausted_iteration_is_no_answer(shared_handout, function):
    assert call_function(function, shared_handout).fault == Fault.TRANSIENT


def test_a_rate_limit_carries_its_delay(shared_handout):
    def answer_handout(handout):
        raise RateLimitError(retry_after=2.5)

    result = call_function(answer_handout, shared_handout)
    assert (result.fault, result.retry_after) == (Fault.RATE_LIMIT, 2.5)


def test_a_blocked_function_times_out(shared_handout):
    event = threading.Event()
    result = call_function(lambda handout: event.wait(), shared_handout, timeout=0.01)
    event.set()
    assert result.error == "The worker timed out after 0.01 s."


def test_blocking_functions_all_run_at_once(shared_handout):
    barrier = threading.Barrier(64, timeout=60)
    worker = FunctionWorker(lambda handout: str(barrier.wait()))

    async def call_all():
        directory = get_launch_directory(shared_handout)
        return await asyncio.gather(*(worker.call(shared_handout, directory) for _ in range(64)))

    assert all(result.is_answer for result in asyncio.run(call_all()))


def test_the_directory_is_written_only_when_a_path_is_used(handout):
    result = call_function(lambda h: f"{h.job} {h.read('instruction')} {h.message[:5]}", handout)
    assert result.outputs == {"text": b"writer b'Write it.\\n' Write"}
    assert not handout.prompt.parent.exists()
    assert call_function(lambda h: h.prompt.read_text(), handout).outputs["text"][:6] == b"Follow"


def test_a_reply_to_the_message_is_read_by_its_tags(shared_handout):
    reply = "Sure! <{text}>good</{text}>".format_map(shared_handout.tags)
    assert call_function(lambda handout: reply, shared_handout).outputs == {"text": b"good"}
    assert not call_function(lambda handout: reply[:-3], shared_handout).is_answer


@pytest.mark.parametrize(
    ("usage", "model", "price", "expected"),
    [
        (Usage(1000, 100), None, "3,15", 0.0045),
        (Usage(1000, 100, cost_usd=9.0), None, "3,15", 0.0045),
        (Usage(1000, 100, cost_usd=9.0), "gpt-4o", None, 9.0),
        (Usage(1000, 100), "openai:gpt-4o", None, 0.0035),
        (Usage(1000, 100), "my-own-model", None, None),
        (Usage(1000), None, "3,15", None),
    ],
)
def test_usage_is_priced_if_its_price_is_known(shared_handout, usage, model, price, expected):
    value = WorkerResult("a", usage, model)
    result = call_function(lambda _: value, shared_handout, price=price and parse_price(price))
    assert (result.usage.cost_usd, result.model) == (pytest.approx(expected), model)


@pytest.mark.parametrize("price", ["3", "3,x", "-1,2", "nan,1", "1,2,3", 3])
def test_an_invalid_price_is_rejected(price):
    with pytest.raises(ValueError, match="price must be IN,OUT"):
        parse_price(price)

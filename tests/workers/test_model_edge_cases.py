"""Base URLs, and structured replies from a server that does not enforce the schema."""

import os

import pytest

from hornwork import InputError
from hornwork.workers.model import ModelWorker
from hornwork.workers.structured import OutputSchema
from tests.support.model_server import ModelServer, Reply, isolate_environment
from tests.workers.calls import call_worker, open_handout

VERDICT_OUTPUT = OutputSchema({}, (), is_markdown_verdict=True)
WRAPPED_OUTPUT = OutputSchema({}, ("answers",), is_markdown_verdict=False)


@pytest.mark.parametrize("url", ["http://[::1", "http://127.0.0.1:port/v1", "http:///v1"])
def test_a_malformed_base_url_is_an_input_error(url):
    with pytest.raises(InputError, match="valid host and port"):
        ModelWorker("openai:small", base_url=url)


def test_an_error_omits_the_credentials_in_the_base_url(tmp_path, monkeypatch):
    isolate_environment(monkeypatch, os.environ)
    with ModelServer(Reply(drops_connection=True)) as server:
        url = server.get_base_url("openai:small")
        worker = ModelWorker("openai:small", base_url=url.replace("//", "//ada:made-up@"))
        error = call_worker(worker, open_handout(tmp_path)).error
    assert url in error and "made-up" not in error


@pytest.mark.parametrize(
    ("output", "reply"),
    [
        (VERDICT_OUTPUT, '{"decision": "refuse", "blockers": [], "decision": "accept"}'),
        (WRAPPED_OUTPUT, '{"text": {"total": 1, "total": 2}, "answers": ""}'),
    ],
)
def test_a_repeated_key_is_not_resolved_by_rewriting_the_reply(tmp_path, output, reply):
    assert not output.parse_reply(open_handout(tmp_path), reply).is_answer


def test_a_verdict_may_omit_a_list_or_give_it_as_a_string(tmp_path):
    reply = '{"decision": "refuse", "blockers": "Wrong total."}'
    assert VERDICT_OUTPUT.parse_reply(open_handout(tmp_path), reply).outputs == {
        "text": b"decision: refuse\n\n## Blockers\n\n-   Wrong total.\n\n## Limits\n\nnone\n"
    }


def test_an_auxiliary_output_may_be_null(tmp_path):
    result = WRAPPED_OUTPUT.parse_reply(open_handout(tmp_path), '{"text": {}, "answers": null}')
    assert result.outputs == {"text": b"{}\n"}

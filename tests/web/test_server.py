"""The server's guards and errors, over HTTP on loopback."""

import json
import signal
import socket
import subprocess
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

import hornwork
from hornwork.cli.extras import require_extra
from hornwork.web.server import PageServer
from tests.support.harness import compute_version
from tests.support.processes import HORNWORK, TIMEOUT_SECONDS
from tests.support.short_form_harness import ShortFormHarness

ACCEPTANCE = {"role": "note", "version": compute_version("A note.\n"), "outcome": "accepted"}


@pytest.fixture
def harness(tmp_path):
    """A run whose only output awaits approval."""
    harness = ShortFormHarness(tmp_path, {"note": {"approval": "required"}})
    harness.advance()
    harness.reply("note", "A note.\n")
    return harness


def send_request(url, path="/", body=None, query=None, **headers):
    parts = urlsplit(url)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    connection = HTTPConnection(parts.netloc, timeout=TIMEOUT_SECONDS)
    try:
        target = f"{path}?{parts.query if query is None else query}"
        if body is None:
            connection.request("GET", target, headers=headers)
        else:
            data = body if isinstance(body, bytes) else json.dumps(body)
            connection.request("POST", target, data, {"content-type": "application/json"} | headers)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def test_a_request_needs_the_token_a_loopback_host_and_our_origin(harness, serve_run):
    url = serve_run(harness.run)
    for path in ("/", "/sections/jobs", "/review", "/text", "/job"):
        for query in ("", "token=wrong", "token=%C3%A9"):
            assert send_request(url, path, query=query)[0] == 403
    for options in (
        {"query": ""},
        {"host": "example.org"},
        {"host": "localhost.example.org:80"},
        {"origin": "http://example.org"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec_fetch_site": "same-site"},
        {"content_type": "text/plain"},
    ):
        assert send_request(url, "/decisions", ACCEPTANCE, **options)[0] == 403, options
    assert send_request(url, host="example.org")[0] == 403
    assert harness.status.approvals
    assert send_request(url, host="localhost:9000")[0] == 200
    origin = url.partition("/?")[0]
    assert send_request(url, "/decisions", ACCEPTANCE, origin=origin)[0] == 200
    assert not harness.status.approvals


def test_an_invalid_request_names_its_cause_and_records_nothing(harness, serve_run):
    url, log = serve_run(harness.run), hornwork.log(harness.run)
    for body, cause in (
        (b"{", "not recorded"),
        ([], "JSON object"),
        (ACCEPTANCE | {"version": None}, "`version` must be a string"),
        (ACCEPTANCE | {"version": ""}, "the version that was reviewed"),
        (ACCEPTANCE | {"version": "0" * 64}, "has been replaced"),
        (ACCEPTANCE | {"role": "nte"}, "Did you mean note?"),
        (ACCEPTANCE | {"outcome": "maybe"}, "maybe"),
        (ACCEPTANCE | {"outcome": "refused", "findings": " "}, "needs a reason"),
        (ACCEPTANCE | {"overrides": [1]}, "list of judgment ids"),
        (ACCEPTANCE | {"text": "\ud800"}, "not recorded"),
    ):
        status, message = send_request(url, "/decisions", body)
        assert (status, cause in message) == (400, True), message
    token = urlsplit(url).query
    for path, query, cause in (
        ("/sections/page", "", "no section page"),
        ("/sections/jobs", "offset=-1", "non-negative integer"),
        ("/job", "name=nte", "Did you mean note"),
        ("/review", "role=nte", "no output of nte"),
        ("/text", "version=note@1", "digest of a stored text"),
    ):
        status, message = send_request(url, path, query=f"{token}&{query}")
        assert (status, cause in message) == (400, True), message
    assert hornwork.log(harness.run) == log


def test_the_command_prints_a_url_on_loopback_and_ends_on_interrupt(harness):
    arguments = [*HORNWORK, "serve", harness.run, "--json"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            assert urlsplit(url).hostname == "127.0.0.1"
            assert "awaits approval" in send_request(url)[1]
        finally:
            process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=TIMEOUT_SECONDS) == (b"", b"")
    assert process.returncode == 0


def test_a_used_port_a_missing_run_and_a_missing_extra_are_named(harness, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        with pytest.raises(hornwork.InputError, match=f"Cannot listen on 127.0.0.1:{port}"):
            PageServer(str(harness.run), port)
    with pytest.raises(hornwork.NoRunError):
        PageServer(str(tmp_path / "absent"))
    with pytest.raises(hornwork.InputError, match=r"pip install 'hornwork\[web\]'"):
        require_extra("serve", "web", "absent_module")

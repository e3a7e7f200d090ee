"""A scripted model server on loopback that speaks the OpenAI and Anthropic protocols."""

import json
import re
import threading
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FAKE_API_KEY = "made-up-key-0123456789"


@dataclass
class Reply:
    """One response. `{open}` and `{close}` in `text` are the tags of the primary output."""

    text: str | None = "{open}good{close}"
    # stop, length or refusal
    finish: str = "stop"
    status: int = 200
    error: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)
    drops_connection: bool = False
    input_tokens: int = 100
    output_tokens: int = 20
    cached_tokens: int = 0


def get_prompt(request):
    """Return the text of the last message of a decoded request body."""
    content = (request.get("messages") or request["input"])[-1]["content"]
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def isolate_environment(monkeypatch, environment_names):
    """Replace this machine's provider settings and proxies with a made-up key."""
    for name in list(environment_names):
        if re.match(r"(?i)openai_|anthropic_|\w+_proxy$", name):
            monkeypatch.delenv(name)
    monkeypatch.setenv("OPENAI_API_KEY", FAKE_API_KEY)
    monkeypatch.setenv("ANTHROPIC_API_KEY", FAKE_API_KEY)


class ModelServer(ThreadingHTTPServer):
    """Serves `replies` in order and then `respond(request)`, and counts what it has billed."""

    request_queue_size = 512

    def __init__(self, *replies, respond=lambda request: Reply()):
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.replies, self.respond = list(replies), respond
        self.requests, self.totals = [], Counter()
        self.lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def get_base_url(self, model):
        """Return the `--base-url` for `model`."""
        suffix = "" if model.startswith("anthropic:") else "/v1"
        return f"http://127.0.0.1:{self.server_port}{suffix}"

    def handle_error(self, request, client_address):
        """A client that is killed resets its connections, which is no error of the test."""


class _RequestHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        with server.lock:
            server.requests.append(request)
            reply = server.replies.pop(0) if server.replies else None
        reply = reply or server.respond(request)
        if reply.drops_connection:
            self.close_connection = True
            return
        body = {"type": "error", "error": {"type": "api_error", "message": "No."} | reply.error}
        if reply.status == 200:
            with server.lock:
                for name in ("input_tokens", "output_tokens", "cached_tokens"):
                    server.totals[name] += getattr(reply, name)
            build_body = _BODY_BUILDERS[self.path.partition("?")[0].rpartition("/")[2]]
            body = {"id": "1", "model": request["model"]}
            body |= build_body(reply, _fill_tags(reply.text, get_prompt(request)))
        content = json.dumps(body).encode()
        self.send_response(reply.status)
        headers = {"content-type": "application/json", "content-length": len(content)}
        for name, value in (headers | reply.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)


def _fill_tags(text, prompt):
    match = re.search(r"<(\S+)>\n</\1>", prompt.rpartition("## Your reply")[2])
    tag = match[1] if match else ""
    return text and text.replace("{open}", f"<{tag}>").replace("{close}", f"</{tag}>")


def _build_chat_completion(reply, text):
    is_refusal = reply.finish == "refusal"
    message = {"content": None, "refusal": text} if is_refusal else {"content": text}
    choice = {
        "index": 0,
        "message": {"role": "assistant", **message},
        "finish_reason": "stop" if is_refusal else reply.finish,
    }
    usage = {
        "prompt_tokens": reply.input_tokens,
        "completion_tokens": reply.output_tokens,
        "total_tokens": reply.input_tokens + reply.output_tokens,
        "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
    }
    return {"object": "chat.completion", "created": 1, "choices": [choice], "usage": usage}


def _build_openai_response(reply, text):
    part = {"type": "output_text", "text": text, "annotations": []}
    if reply.finish == "refusal":
        part = {"type": "refusal", "refusal": text}
    message = {"type": "message", "id": "m", "role": "assistant", "content": [part]}
    is_truncated = reply.finish == "length"
    return {
        "object": "response",
        "created_at": 1,
        "status": "incomplete" if is_truncated else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if is_truncated else None,
        "output": [] if text is None else [message],
        "usage": {
            "input_tokens": reply.input_tokens,
            "output_tokens": reply.output_tokens,
            "input_tokens_details": {"cached_tokens": reply.cached_tokens},
        },
    }


def _build_anthropic_message(reply, text):
    stop_reasons = {"stop": "end_turn", "length": "max_tokens", "refusal": "refusal"}
    return {
        "type": "message",
        "role": "assistant",
        "content": [] if text is None else [{"type": "text", "text": text}],
        "stop_reason": stop_reasons[reply.finish],
        "usage": {
            "input_tokens": reply.input_tokens - reply.cached_tokens,
            "output_tokens": reply.output_tokens,
            "cache_read_input_tokens": reply.cached_tokens,
            "cache_creation_input_tokens": 0,
        },
    }


_BODY_BUILDERS = {
    "completions": _build_chat_completion,
    "responses": _build_openai_response,
    "messages": _build_anthropic_message,
}

"""The routes of the live page, behind a check of each request's host, origin and token."""

import secrets
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

import hornwork
from hornwork.errors import BusyError, HornworkError, InputError
from hornwork.model.enums import Outcome
from hornwork.text import escape_control_characters, truncate_line

# No port is compared, so that a forwarded port works.
_LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "[::1]")
_RESPONSE_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    # The token is in the URL. With `no-referrer`, a browser could send a null `Origin` to us.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_DECISION_FIELDS = {"role": str, "version": str, "outcome": str, "findings": str, "overrides": list}


def create_app(
    run: str, token: str, library: str | None = None, by: str | None = None
) -> Starlette:
    """Return the application for `run`. Decisions are recorded under the operator name `by`."""
    page = hornwork.live_page(run, library=library)

    def get_page(request: Request) -> Response:
        return HTMLResponse(page.render_page())

    def get_section(request: Request) -> Response:
        query = request.query_params
        offset = query.get("offset", "0")
        if not (offset.isascii() and offset.isdigit() and len(offset) < 10):
            raise InputError(f"offset must be a non-negative integer, not {truncate_line(offset)}.")
        selection = (query.get("text", ""), query.get("state", ""), int(offset))
        return HTMLResponse(page.render_section(request.path_params["name"], *selection))

    def get_job(request: Request) -> Response:
        return HTMLResponse(page.render_job(request.query_params.get("name", "")))

    def get_review(request: Request) -> Response:
        return HTMLResponse(page.render_review(request.query_params.get("role", "")))

    def get_text(request: Request) -> Response:
        details = hornwork.show(run, request.query_params.get("version", ""), library=library)
        if details.kind != "version" or details.text is None:
            raise InputError("version must be the digest of a stored text.")
        return JSONResponse({"text": details.text})

    async def post_decision(request: Request) -> Response:
        try:
            decision = _validate_decision(await request.json())
        except (ValueError, RecursionError) as error:
            raise InputError(f"The decision was not recorded: {error}") from None
        return JSONResponse(await run_in_threadpool(_record_decision, run, decision, library, by))

    async def guard_request(request: Request, call_next: RequestResponseEndpoint) -> Response:
        reason = _find_rejection_reason(request, token)
        response = PlainTextResponse(reason, 403) if reason else await call_next(request)
        response.headers.update(_RESPONSE_HEADERS)
        return response

    return Starlette(
        routes=[
            Route("/", get_page),
            Route("/sections/{name}", get_section),
            Route("/job", get_job),
            Route("/review", get_review),
            Route("/text", get_text),
            Route("/decisions", post_decision, methods=["POST"]),
        ],
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=guard_request)],
        exception_handlers={HornworkError: _render_error},
    )


def _find_rejection_reason(request: Request, token: str) -> str | None:
    host = request.headers.get("host", "")
    name, _, port = host.rpartition(":")
    if (name if port.isdigit() else host).lower() not in _LOOPBACK_HOSTS:
        return f"The Host header must be one of {', '.join(_LOOPBACK_HOSTS)}."
    if not secrets.compare_digest(request.query_params.get("token", "").encode(), token.encode()):
        return "The token is missing or wrong. Open the URL that `hornwork serve` printed."
    if request.method in ("GET", "HEAD"):
        return None
    is_same_origin = request.headers.get("origin", f"http://{host}") == f"http://{host}"
    if not is_same_origin or request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
        return "A request from another origin cannot change the run."
    if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
        return "The Content-Type of a decision must be application/json."
    return None


def _validate_decision(body: object) -> dict[str, Any]:
    if not isinstance(body, dict):
        raise ValueError("the body must be a JSON object.")
    decision: dict[str, Any] = {"findings": "", "overrides": []} | body
    for name, expected_type in (
        _DECISION_FIELDS | ({"text": str} if "text" in body else {})
    ).items():
        if not isinstance(decision.get(name), expected_type):
            raise ValueError(f"`{name}` must be a {'list' if expected_type is list else 'string'}.")
    if not all(isinstance(refusal, str) for refusal in decision["overrides"]):
        raise ValueError("`overrides` must be a list of judgment ids.")
    if not decision["version"]:
        raise ValueError("`version` must name the version that was reviewed.")
    if decision["outcome"] == Outcome.REFUSED and not decision["findings"].strip():
        raise ValueError("a refusal needs a reason, which the writer is given.")
    if "text" in decision:
        decision["content"] = decision["text"].encode()
    return decision


def _record_decision(
    run: str, decision: dict[str, Any], library: str | None, by: str | None
) -> dict[str, str]:
    report = hornwork.judge(
        run,
        decision["role"],
        outcome=decision["outcome"],
        findings=decision["findings"],
        overrides=decision["overrides"],
        expected_version=decision["version"],
        content=decision.get("content"),
        by=by,
        library=library,
    )
    action = "Supplied your version of" if "content" in decision else report.outcome.capitalize()
    message = (
        f"{action} {report.role} ({report.version[:12]}). A running drive, or the next, acts on it."
    )
    return {"id": report.id, "message": escape_control_characters(message), "tone": report.outcome}


def _render_error(request: Request, error: Exception) -> Response:
    status = 400 if isinstance(error, InputError) else 503 if isinstance(error, BusyError) else 500
    return PlainTextResponse(escape_control_characters(str(error)), status)

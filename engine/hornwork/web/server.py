"""Binds the live page to a loopback port, and serves it with uvicorn."""

import secrets
import socket

import uvicorn

from hornwork.errors import InputError
from hornwork.web.app import create_app

_HOST = "127.0.0.1"


class PageServer:
    """A server that listens from its creation, so that `url` works before `serve` is called."""

    def __init__(
        self, run: str, port: int = 0, library: str | None = None, by: str | None = None
    ) -> None:
        token = secrets.token_urlsafe(24)
        app = create_app(run, token, library, by)
        try:
            self._socket = socket.create_server((_HOST, port))
        except OSError as error:
            hint = "Give another --port, or leave it out to use a free one."
            raise InputError(f"Cannot listen on {_HOST}:{port}: {error.strerror}. {hint}") from None
        self.url = f"http://{_HOST}:{self._socket.getsockname()[1]}/?token={token}"
        # An access log would record the token.
        config = uvicorn.Config(
            app, access_log=False, log_level="error", lifespan="off", ws="none", proxy_headers=False
        )
        self._server = uvicorn.Server(config)

    def serve(self) -> None:
        """Answer requests until `stop` is called or, on the main thread, a signal arrives."""
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        """Make `serve` return. It may be called from any thread."""
        self._server.should_exit = True

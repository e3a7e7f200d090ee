import threading
from contextlib import ExitStack

import pytest

from hornwork.web.server import PageServer


@pytest.fixture
def serve_run():
    """Return a function that serves a run on a thread, and returns the page's URL."""
    with ExitStack() as stack:

        def serve(run):
            server = PageServer(str(run), by="ada")
            thread = threading.Thread(target=server.serve)
            thread.start()
            stack.callback(thread.join)
            stack.callback(server.stop)
            return server.url

        yield serve

"""`hornwork serve`: serve the live page."""

from contextlib import suppress
from typing import Annotated

import typer

from hornwork.cli.extras import require_extra
from hornwork.cli.options import Json, Library, Run
from hornwork.cli.output import print_result


def command(
    run: Run,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="0 takes a free port.")
    ] = 0,
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who decides. The login name by default.")
    ] = None,
    library: Library = None,
    as_json: Json = False,
) -> None:
    """Follow a run in a browser, and review its outputs. Prints a URL on loopback."""
    require_extra("serve", "web", "starlette", "uvicorn")
    from hornwork.web.server import PageServer

    server = PageServer(run, port, library, by)
    with suppress(KeyboardInterrupt):
        print_result({"url": server.url}, lambda: [server.url])
        server.serve()

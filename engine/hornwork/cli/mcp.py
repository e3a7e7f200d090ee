"""`hornwork mcp`: serve a run's tools on stdio."""

from typing import Annotated

import typer

from hornwork.cli.extras import require_extra
from hornwork.cli.options import Library, Run


def command(
    run: Run,
    operator: Annotated[
        bool, typer.Option("--operator", help="Also offer judge, waive, cancel, rerun and amend.")
    ] = False,
    library: Library = None,
) -> None:
    """Let an agent coordinate a run and do its work, over MCP on standard input and output."""
    require_extra("mcp", "mcp", "mcp")
    from hornwork.mcp.server import serve_stdio

    serve_stdio(run, library=library, is_operator=operator)

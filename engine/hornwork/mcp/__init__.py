"""`hornwork mcp`: a run as the tools of a Model Context Protocol server."""

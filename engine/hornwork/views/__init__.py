"""Read-only views of a run: status, log, show, diff, graph and the HTML page."""

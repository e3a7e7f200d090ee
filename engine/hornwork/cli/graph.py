"""`hornwork graph`: print the job graph."""

from typing import Annotated, Literal

import typer

import hornwork
from hornwork.api import DEFAULT_WAIT
from hornwork.cli.options import Json, Library, Parameters, Wait, parse_parameters
from hornwork.cli.output import print_result


def command(
    target: Annotated[
        str,
        typer.Argument(
            metavar="RUN|PLAN", help="A run, a plan file, its directory or a shipped plan."
        ),
    ],
    graph_format: Annotated[
        Literal["mermaid", "dot"], typer.Option("--format", help="The graph's language.")
    ] = "mermaid",
    around: Annotated[
        str | None, typer.Option(metavar="JOB", help="Only this job, its sources and its readers.")
    ] = None,
    all_jobs: Annotated[
        bool, typer.Option("--all-jobs", help="Give each job and each key a box of its own.")
    ] = False,
    all_edges: Annotated[
        bool, typer.Option("--all-edges", help="Keep the edges that a longer path implies.")
    ] = False,
    parameters: Parameters = None,
    library: Library = None,
    wait: Wait = DEFAULT_WAIT,
    as_json: Json = False,
) -> None:
    """Print the jobs of a plan, or of a run with their states, as Mermaid or DOT."""
    graph = hornwork.graph(
        target,
        around=around,
        all_jobs=all_jobs,
        all_edges=all_edges,
        parameters=parse_parameters(parameters),
        library=library,
        wait=wait,
    )
    text = hornwork.dot(graph) if graph_format == "dot" else hornwork.mermaid(graph)
    print_result({**vars(graph), "format": graph_format, "text": text}, lambda: [text])

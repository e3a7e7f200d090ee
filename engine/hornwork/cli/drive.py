"""`hornwork drive`: calls workers until the run is done or needs the operator."""

import signal
from typing import Annotated, Any

import typer

from hornwork import api
from hornwork.cli import options

_WORKER, _BY_JOB, _BUDGET, _OUTAGES = "Worker", "By job", "Budget", "Outages and limits"


def _make_option(panel: str, metavar: str, description: str, **settings: Any) -> Any:
    return typer.Option(metavar=metavar, help=description, rich_help_panel=panel, **settings)


def _make_flag(name: str, description: str, panel: str | None = None) -> Any:
    return typer.Option(name, help=description, rich_help_panel=panel)


def command(
    run: options.Run,
    plan: Annotated[
        str | None, typer.Option("--plan", metavar="PLAN", help="Start the run if there is none.")
    ] = None,
    parameters: options.Parameters = None,
    amend: Annotated[bool, _make_flag("--amend", "Amend the run if the plan differs.")] = False,
    library: options.Library = None,
    jobs: Annotated[int, typer.Option(metavar="N", min=1, help="Calls at once.")] = 1,
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Only each roster's first N keys.")
    ] = None,
    model: Annotated[
        str | None,
        _make_option(_WORKER, "PROVIDER:NAME", "The model to call, or a command's {model}."),
    ] = None,
    base_url: Annotated[str | None, _make_option(_WORKER, "URL", "The model's server.")] = None,
    agent: Annotated[str | None, _make_option(_WORKER, "claude|codex", "A coding agent.")] = None,
    worker: Annotated[
        str | None,
        _make_option(_WORKER, "COMMAND", "Answers one hand-out, as in 'my-agent {prompt}'."),
    ] = None,
    effort: Annotated[str | None, _make_option(_WORKER, "E", "The model's effort setting.")] = None,
    temperature: Annotated[
        float | None, _make_option(_WORKER, "T", "For jobs that the plan gives none.", min=0)
    ] = None,
    max_tokens: Annotated[
        int | None,
        _make_option(_WORKER, "N", "Output limit for jobs that the plan gives none.", min=1),
    ] = None,
    pipe: Annotated[
        bool, _make_flag("--pipe", "Send a chat message on stdin, and read the reply.", _WORKER)
    ] = False,
    raw: Annotated[
        bool, _make_flag("--raw", "With --pipe, stdout is the output.", _WORKER)
    ] = False,
    number_lines: Annotated[
        bool, _make_flag("--number-lines", "Number the lines of sent inputs, to be cited.", _WORKER)
    ] = False,
    worker_for: Annotated[
        list[str] | None, _make_option(_BY_JOB, "JOB=COMMAND", "One job's worker.")
    ] = None,
    model_for: Annotated[
        list[str] | None, _make_option(_BY_JOB, "JOB=M", "One job's model.")
    ] = None,
    effort_for: Annotated[
        list[str] | None, _make_option(_BY_JOB, "JOB=E", "One job's effort.")
    ] = None,
    pipe_for: Annotated[
        list[str] | None, _make_option(_BY_JOB, "JOB", "--pipe for one job.")
    ] = None,
    max_cost: Annotated[
        float | None, _make_option(_BUDGET, "USD", "For the whole run. Stored; `inf` removes it.")
    ] = None,
    max_calls: Annotated[
        float | None, _make_option(_BUDGET, "N", "For the whole run. Stored; `inf` removes it.")
    ] = None,
    price: Annotated[
        str | None, _make_option(_BUDGET, "IN,OUT", "USD for a million input and output tokens.")
    ] = None,
    max_rpm: Annotated[
        float | None, _make_option(_BUDGET, "N", "Calls a minute, for each worker.")
    ] = None,
    timeout: Annotated[
        float | None, _make_option(_OUTAGES, "SECONDS", "End a slower call.")
    ] = None,
    relaunches: Annotated[
        int, _make_option(_OUTAGES, "N", "Further calls for an attempt with no answer.", min=0)
    ] = 2,
    backoff: Annotated[
        float, _make_option(_OUTAGES, "SECONDS", "A worker's first pause after an error.", min=0)
    ] = 1.0,
    max_attempts: Annotated[
        int,
        _make_option(
            _OUTAGES, "N", "Attempts of one job in this drive, unless the plan sets more."
        ),
    ] = 10,
    hold: options.Hold = None,
    reuse_from: options.ReuseFrom = None,
    reuse_any_model: Annotated[
        bool, _make_flag("--reuse-any-model", "Also reuse outputs of another model.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the workers on this Dask cluster.")
    ] = None,
    verbose: Annotated[bool, _make_flag("--verbose", "Print a line for every event.")] = False,
    wait: options.Wait = api.DEFAULT_WAIT,
    as_json: options.Json = False,
) -> int:
    """Call workers for a run's hand-outs until it is done or needs you."""
    from hornwork.cli.advance_output import get_exit_code
    from hornwork.cli.drive_summary import iter_summary_lines
    from hornwork.cli.output import print_result
    from hornwork.cli.progress import ProgressDisplay

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ProgressDisplay(verbose=verbose) as display:
        result = api.drive(
            run,
            plan,
            options.parse_parameters(parameters),
            amend=amend,
            library=library,
            jobs=jobs,
            limit=limit,
            model=model,
            base_url=base_url,
            agent=agent,
            worker=worker,
            effort=effort,
            temperature=temperature,
            max_tokens=max_tokens,
            pipe=pipe,
            raw=raw,
            number_lines=number_lines,
            workers=options.parse_parameters(worker_for, "--worker-for"),
            models=options.parse_parameters(model_for, "--model-for"),
            efforts=options.parse_parameters(effort_for, "--effort-for"),
            pipe_for=pipe_for,
            max_cost=max_cost,
            max_calls=max_calls,
            price=price,
            max_rpm=max_rpm,
            timeout=timeout,
            relaunches=relaunches,
            backoff=backoff,
            max_attempts=max_attempts,
            hold=hold,
            reuse_from=reuse_from,
            reuse_any_model=reuse_any_model,
            scheduler=scheduler,
            wait=wait,
            on_event=display.show_event,
            on_progress=display.show_progress,
        )
    print_result(result, lambda: iter_summary_lines(run, result, limit, wait))
    return get_exit_code(result.condition, result.stops)

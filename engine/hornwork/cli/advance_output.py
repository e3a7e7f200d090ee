"""The output and exit code of an `advance`. A call with no options runs without typer."""

from collections.abc import Iterator

from hornwork.cli.messages import format_list, iter_next_step_lines, iter_stop_lines
from hornwork.cli.output import format_command, indent_text, print_result
from hornwork.model.run_status import RunStatus, Stop


def print_status(run: str, status: RunStatus) -> int:
    """Print what one `advance` did, and return its exit code."""
    print_result(status, lambda: iter_status_lines(run, status))
    return get_exit_code(status.condition, status.stops)


def get_exit_code(condition: str, stops: list[Stop]) -> int:
    """Return 3 if there is a stop or the run is stopped, 4 if it is stuck, and otherwise 0."""
    return 3 if stops or condition == "stopped" else 4 if condition == "stuck" else 0


def iter_status_lines(run: str, status: RunStatus) -> Iterator[str]:
    """Yield what one `advance` did, and the command to run next."""
    if completed := [
        attempt for attempt, outcome in status.closed.items() if outcome == "completed"
    ]:
        yield f"Completed {format_list(completed)}."
    for attempt, outcome in status.already_closed.items():
        yield f"{attempt} was already closed as {outcome}, so this result was ignored."
    for attempt, problem in status.problems.items():
        if all(problem != stop.reason for stop in status.stops):
            yield f"The worker of {attempt} noted a problem:\n{indent_text(problem)}"
    if status.ran:
        yield f"Ran {format_list(status.ran)}."
    for handout in status.handouts:
        yield f"Handed out {handout.attempt}: {handout.prompt}"
    new_attempts = {handout.attempt for handout in status.handouts}
    if older_attempts := [
        attempt for attempt in status.open_attempts if attempt not in new_attempts
    ]:
        yield f"Still open: {format_list(older_attempts)}."
    for stop in status.stops:
        yield from iter_stop_lines(stop)
    if not (status.closed or status.ran or status.handouts or status.stops):
        yield "Nothing to do."
    if status.stops:
        why = format_command("why", run, status.stops[0].job)
        yield f"The run is {status.condition}. Next: {why}"
    else:
        yield from iter_next_step_lines(run, status.condition, status.open_attempts)

"""Sentences that several commands share."""

import os
from collections.abc import Iterator, Sequence

from hornwork.cli.output import format_command, indent_text
from hornwork.model.run_status import Stop


def format_list(names: Sequence[str], max_count: int = 12) -> str:
    """Join the first `max_count` of `names`, and count the others."""
    suffix = f" and {len(names) - max_count:,} more" if len(names) > max_count else ""
    return ", ".join(names[:max_count]) + suffix


def iter_stop_lines(stop: Stop) -> Iterator[str]:
    """Yield the headline of `stop` and its indented reason."""
    if stop.uncertain:
        yield f"Stop: {stop.attempt} cannot tell whether its effect took place."
    else:
        yield (
            f"Stop: {stop.attempt} failed." if stop.attempt else f"Stop ({stop.kind}): {stop.job}."
        )
    yield indent_text(stop.reason)


def iter_next_step_lines(run: str, condition: str, open_attempts: Sequence[str]) -> Iterator[str]:
    """Yield the run's condition and, last, the command to run next."""
    if condition == "publishable":
        yield f"The run is publishable. The artifact is in {os.path.join(run, 'artifact')}."
        yield f"Next: {format_command('status', run)}"
    elif condition != "running":
        yield f"The run is {condition}."
        yield f"Next: {format_command('why', run)}"
    elif open_attempts:
        yield "The run is running. Give each prompt to a worker, and report it when that is done."
        yield f"Next: {format_command('advance', run, '--completed', open_attempts[0])}"
    else:
        yield "The run is running."
        yield f"Next: {format_command('advance', run)}"

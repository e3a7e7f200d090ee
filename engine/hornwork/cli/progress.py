"""Shows a running drive: a live line on a terminal, and elsewhere a line every few seconds."""

import sys
import time
from collections import Counter
from contextlib import ExitStack
from typing import TYPE_CHECKING

from hornwork.cli.output import indent_text
from hornwork.model.drive_results import DriveEvent, DriveProgress, EventKind
from hornwork.model.identifiers import get_attempt_job, get_key
from hornwork.model.notices import get_error_signature
from hornwork.text import escape_control_characters, truncate_line

if TYPE_CHECKING:
    from rich.progress import Progress

LINE_INTERVAL_SECONDS = 5.0
# The detail of these events is a worker's or a handler's text, which gets lines of its own.
_ERROR_KINDS = frozenset(
    (
        EventKind.RELAUNCHED,
        EventKind.RATE_LIMITED,
        EventKind.UNANSWERED,
        EventKind.FAILED,
        EventKind.PROBLEM,
    )
)
# The most events of one kind that are printed without `--verbose`.
_MAX_EVENTS_PER_KIND = 10
_MAX_FINDING_COUNT = 5


def summarize_findings(findings: str) -> str:
    """Return the first few items of `findings`, or its first lines if it is not a list."""
    lines = [line for line in findings.splitlines() if line.strip()]
    items = [line for line in lines if line.startswith("- ")] or lines
    omitted_count = len(items) - _MAX_FINDING_COUNT
    suffix = [f"... and {omitted_count:,} more"] if omitted_count > 0 else []
    return "\n".join([*map(truncate_line, items[:_MAX_FINDING_COUNT]), *suffix])


def format_progress(progress: DriveProgress, elapsed_seconds: float) -> str:
    """Return done of total, calls in flight, cost, rate and time left, as far as they are known."""
    parts = [
        f"{progress.done_count:,} of {progress.total_count:,} model jobs done",
        f"{progress.in_flight_count:,} in flight",
    ]
    if (cost := progress.usage.cost_usd) is not None:
        max_cost = progress.usage.max_cost
        parts.append(f"${cost:,.4f}" + ("" if max_cost is None else f" of ${max_cost:,g}"))
    if progress.answer_count and elapsed_seconds > 0:
        rate = progress.answer_count / elapsed_seconds
        minutes, seconds = divmod(round((progress.total_count - progress.done_count) / rate), 60)
        parts += [f"{60 * rate:,.0f} answers/min", f"{minutes}:{seconds:02} left"]
    if progress.pause_seconds >= 1:
        parts.append(f"paused for {progress.pause_seconds:.0f} s")
    return ", ".join(parts)


class ProgressDisplay(ExitStack):
    """Prints each distinct error once, and the steps of the jobs that have no key."""

    def __init__(self, *, verbose: bool) -> None:
        super().__init__()
        self._is_verbose, self._is_terminal = verbose, sys.stdout.isatty()
        self._start_time = self._last_line_time = time.monotonic()
        self._printed_counts: Counter[EventKind] = Counter()
        self._printed_details: set[tuple[EventKind, str]] = set()
        self._live: Progress | None = None

    def show_event(self, event: DriveEvent) -> None:
        """Print `event`, unless it is routine or repeats one that was printed."""
        if not self._is_verbose and not self._select_event(event):
            return
        line = f"{event.kind:<10} {event.name}"
        if event.kind in _ERROR_KINDS:
            line += f"\n{indent_text(event.detail)}"
        elif event.kind == EventKind.STARTED and event.detail:
            line += f", to answer a refusal:\n{indent_text(summarize_findings(event.detail))}"
        elif event.detail:
            line += f", {event.detail}"
        if self._live:
            self._live.console.out(escape_control_characters(line), highlight=False)
        else:
            print(escape_control_characters(line), flush=True)

    def _select_event(self, event: DriveEvent) -> bool:
        job = get_attempt_job(event.name)
        if self._printed_counts[event.kind] >= _MAX_EVENTS_PER_KIND:
            return False
        if get_key(job) is not None and event.kind != EventKind.RESUMED:
            signature = (event.kind, get_error_signature(event.detail, job))
            is_routine = not event.detail or event.kind == EventKind.REUSED
            if is_routine or signature in self._printed_details:
                return False
            self._printed_details.add(signature)
        self._printed_counts[event.kind] += 1
        return True

    def show_progress(self, progress: DriveProgress) -> None:
        """Update the live line, or print one if the last is old enough."""
        now = time.monotonic()
        text = format_progress(progress, now - self._start_time)
        if self._is_terminal:
            live = self._live = self._live or self._start_live_display()
            done, total = progress.done_count, progress.total_count
            live.update(live.task_ids[0], description=text, completed=done, total=total)
            live.refresh()
        elif now - self._last_line_time >= LINE_INTERVAL_SECONDS:
            self._last_line_time = now
            print(text, flush=True)

    def _start_live_display(self) -> "Progress":
        from rich.progress import BarColumn, Progress, TextColumn

        # No refresh thread: it would write into the captured output of a running handler.
        live = Progress(
            BarColumn(bar_width=12),
            TextColumn("{task.description}", markup=False),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        live.add_task("")
        return self.enter_context(live)

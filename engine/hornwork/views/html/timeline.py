"""Attempts on a time axis, with one row for each node of the graph. `x` runs from 0 to 1."""

import heapq
import math
import time
from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import NamedTuple

from hornwork.model.enums import Outcome, RecordKind
from hornwork.model.formatting import format_duration, format_timestamp
from hornwork.model.identifiers import get_template
from hornwork.model.records import OPERATOR, Record
from hornwork.store.plan_store import PlanStore
from hornwork.views.graph import JobGraph
from hornwork.views.html.limits import PageLimits
from hornwork.views.log import CLOSING_KINDS

_MIN_ROW_HEIGHT, _MAX_ROW_HEIGHT, _MIN_BAR_WIDTH = 22, 72, 0.003
# An idle period is drawn as at most this fraction of the time during which attempts were open.
_MAX_IDLE_FRACTION = 0.04
# Tick intervals in seconds. Longer ones are whole days.
_TICK_INTERVALS = (0.001, 0.01, 0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 21600)
# The least distance between two labels, on a wide screen and on a narrow one.
_TICK_DISTANCE, _MAJOR_TICK_DISTANCE = 0.15, 0.45
# The distance that a centred label keeps from the ends of the axis, in the same two cases.
_TICK_MARGIN, _MAJOR_TICK_MARGIN = 0.04, 0.14
_OPERATOR_KINDS = (
    RecordKind.JUDGED,
    RecordKind.WAIVED,
    RecordKind.CANCELLED,
    RecordKind.RERUN,
    RecordKind.AMENDED,
)


@dataclass
class TimelineBar:
    """A model attempt, which has a duration, or a code attempt or an operator's act."""

    id: str
    job: str
    start: float
    end: float
    # completed, refused, failed or open
    tone: str
    description: str
    has_duration: bool
    x: float = 0
    width: float = 0
    lane: int = 0


@dataclass
class TimelineRow:
    """The bars of one graph node. Heights are in pixels."""

    name: str
    bars: list[TimelineBar] = field(default_factory=list)
    height: float = _MIN_ROW_HEIGHT
    lane_height: float = 0


class Tick(NamedTuple):
    """A label at the position of exactly the time that it shows."""

    x: float
    label: str
    is_major: bool


@dataclass(frozen=True)
class Timeline:
    """The chart of a run's last attempts. `omitted` counts the earlier ones."""

    rows: list[TimelineRow]
    ticks: list[Tick]
    # The position and the duration of each idle period that is drawn shorter.
    gaps: list[tuple[float, float]]
    start: float
    seconds: float
    omitted: int


def build_timeline(
    declaration: PlanStore, records: list[Record], graph: JobGraph, limits: PageLimits
) -> Timeline | None:
    """Return the timeline of `records`, or None if they hold no attempt."""
    all_bars = _build_bars(declaration, records)
    if not (bars := all_bars[-limits.timeline_attempts :]):
        return None
    scale = _TimeScale(bars)
    rows_by_name = {node.name: TimelineRow(node.name) for node in graph.nodes}
    node_names = {job: node.name for node in graph.nodes for job in node.jobs}
    for bar in bars:
        bar.x = scale.get_x(bar.start)
        bar.width = max(scale.get_x(bar.end) - bar.x, _MIN_BAR_WIDTH)
        # A key that has left its roster, or a job that was amended away, is in no node.
        template = get_template(bar.job)
        name = node_names.get(bar.job, bar.job if template == bar.job else f"{template}[...]")
        rows_by_name.setdefault(name, TimelineRow(name)).bars.append(bar)
    rows = [row for row in rows_by_name.values() if row.bars]
    for row in rows:
        lane_count = _assign_lanes([bar for bar in row.bars if bar.has_duration])
        row.height = min(_MAX_ROW_HEIGHT, max(_MIN_ROW_HEIGHT, 8 + 7 * lane_count))
        row.lane_height = (row.height - 8) / lane_count
        # Refusals and failures are drawn last, so that no completion covers one.
        row.bars.sort(key=lambda bar: (bar.tone == "failed", bar.tone == "refused"))
    start, seconds = scale.times[0], scale.times[-1] - scale.times[0]
    return Timeline(rows, scale.list_ticks(), scale.gaps, start, seconds, len(all_bars) - len(bars))


def _build_bars(declaration: PlanStore, records: list[Record]) -> list[TimelineBar]:
    bars: dict[str, TimelineBar] = {}
    bars_by_output: dict[tuple[str | None, str], TimelineBar] = {}
    now = time.time()
    for record in records:
        kind, start = record.kind, record.time
        if kind == RecordKind.OPENED:
            end = max(start, now)
            bars[record.id] = TimelineBar(
                record.id, record.job, start, end, "open", "with a worker", True
            )
            continue
        if kind not in CLOSING_KINDS and kind not in _OPERATOR_KINDS:
            continue
        job = record.job if kind in CLOSING_KINDS else OPERATOR
        bar = bars.setdefault(record.id, TimelineBar(record.id, job, start, start, "", "", False))
        bar.end = max(record.time, bar.start)
        bar.tone = "failed" if kind == RecordKind.FAILED else "completed"
        bar.description = kind if kind in CLOSING_KINDS else f"{kind} {record.job}".rstrip()
        if bar.has_duration:
            bar.description += f" after {format_duration(bar.end - bar.start)}"
        if kind == RecordKind.COMPLETED and record.outputs:
            bars_by_output[job, next(iter(record.outputs.values()))] = bar
        for judgment in record.judgments:
            if judgment.outcome == Outcome.REFUSED:
                bar.tone, bar.description = "refused", f"refused {judgment.role}"
                role = declaration.find_role(judgment.role)
                subject = bars_by_output.get((role.filler if role else None, judgment.version))
                if subject and subject.tone != "refused":
                    subject.tone = "refused"
                    subject.description += ", and refused"
    return list(bars.values())


def _assign_lanes(bars: list[TimelineBar]) -> int:
    """Give bars that overlap in time different lanes, and return the number of lanes."""
    ends: list[tuple[float, int]] = []
    for bar in bars:
        bar.lane = heapq.heappop(ends)[1] if ends and ends[0][0] <= bar.start else len(ends)
        heapq.heappush(ends, (bar.end, bar.lane))
    return max(1, len(ends))


class _TimeScale:
    """A piecewise linear map from time to x that compresses idle periods."""

    def __init__(self, bars: list[TimelineBar]) -> None:
        deltas: dict[float, int] = {}
        for bar in bars:
            # An attempt that is still open counts as idle: it may have been abandoned.
            is_closed = bar.tone != "open"
            deltas[bar.start] = deltas.get(bar.start, 0) + is_closed
            deltas[bar.end] = deltas.get(bar.end, 0) - is_closed
        self.times = sorted(deltas)
        durations = [end - start for start, end in pairwise(self.times)]
        periods = list(
            zip(durations, accumulate(map(deltas.__getitem__, self.times)), strict=False)
        )
        busy_seconds = sum(seconds for seconds, open_count in periods if open_count)
        max_idle = max(1.0, _MAX_IDLE_FRACTION * busy_seconds)
        lengths = [seconds if count else min(seconds, max_idle) for seconds, count in periods]
        self._drawn_seconds = sum(lengths)
        total = self._drawn_seconds or 1
        self._xs = [offset / total for offset in accumulate(lengths, initial=0.0)]
        self._compressed = {i for i, seconds in enumerate(durations) if lengths[i] < seconds / 2}
        self.gaps = [
            ((self._xs[index] + self._xs[index + 1]) / 2, durations[index])
            for index in sorted(self._compressed)
        ]

    def get_x(self, timestamp: float) -> float:
        """Return the position of a time within the range of the scale."""
        index = bisect_left(self.times, timestamp)
        if self.times[index] == timestamp:
            return self._xs[index]
        (start, end), (left, right) = (
            self.times[index - 1 : index + 1],
            self._xs[index - 1 : index + 1],
        )
        return left + (right - left) * (timestamp - start) / (end - start)

    def list_ticks(self) -> list[Tick]:
        """Return ticks at round times, outside the compressed periods and far enough apart."""
        minimum = self._drawn_seconds * _TICK_DISTANCE / 2
        interval = next((step for step in _TICK_INTERVALS if step >= minimum), 86400)
        is_one_day = format_timestamp(self.times[0], "%F") == format_timestamp(self.times[-1], "%F")
        pattern = "%b %d " * (not is_one_day) + ("%H:%M:%S" if interval < 60 else "%H:%M")
        ticks: list[Tick] = []
        last_major_x = -1.0
        for index, (start, end) in enumerate(pairwise(self.times)):
            steps = range(math.ceil(start / interval), math.floor(end / interval) + 1)
            for step in () if index in self._compressed else steps:
                x = self.get_x(min(max(step * interval, start), end))
                margin = min(x, 1 - x)
                if margin >= _TICK_MARGIN and (not ticks or x - ticks[-1].x >= _TICK_DISTANCE):
                    seconds, milliseconds = divmod(round(step * interval * 1000), 1000)
                    fraction = f".{milliseconds:03}"[: 2 if interval >= 0.1 else 4] * (interval < 1)
                    is_major = (
                        margin >= _MAJOR_TICK_MARGIN and x - last_major_x >= _MAJOR_TICK_DISTANCE
                    )
                    last_major_x = x if is_major else last_major_x
                    ticks.append(Tick(x, format_timestamp(seconds, pattern) + fraction, is_major))
        return ticks

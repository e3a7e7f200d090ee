"""Formats measurements as Markdown tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from benchmarks.comparison import CASES, SIZES, Times


def format_duration(seconds: float | None) -> str:
    """Return `seconds` in milliseconds or seconds, or a dash for None."""
    if seconds is None:
        return "-"
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def format_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table whose columns after the first are right-aligned."""
    lines = [heading, ["---"] + ["--:"] * (len(heading) - 1), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def format_comparison(times: Times, tools: Sequence[str]) -> str:
    """Return the table of `times`, with each tool's ratio to the first."""

    def rows() -> Iterator[list[str]]:
        for case in CASES:
            for size in SIZES:
                own_seconds, *other_seconds = (times.get((case, size, tool)) for tool in tools)
                ratios = (
                    f"{other / own_seconds:.2f}x" if other and own_seconds else "-"
                    for other in other_seconds
                )
                yield [
                    case,
                    f"{size:,}",
                    *map(format_duration, (own_seconds, *other_seconds)),
                    *ratios,
                ]

    return format_table(
        ["case", "jobs", *tools, *(f"{tool} / {tools[0]}" for tool in tools[1:])], rows()
    )


def format_calls(columns: Mapping[str, Mapping[str, float]]) -> str:
    """Return the table of seconds by call, with a column for each workload."""
    names = max(columns.values(), key=len)
    rows = [
        [name, *(format_duration(column.get(name)) for column in columns.values())]
        for name in names
    ]
    return format_table(["call", *columns], rows)

"""Formats a run's usage, for `status` and for drive's summary."""

from collections.abc import Iterator

from hornwork.model.drive_results import RunUsage, UsageSummary
from hornwork.text import format_count


def format_usage(usage: UsageSummary) -> str:
    """Return the known totals of `usage` as one phrase."""
    parts = [format_count(usage.calls, "call")]
    if usage.unanswered_calls:
        parts[0] += f" ({usage.unanswered_calls:,} with no answer)"
    if usage.input_tokens is not None:
        cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
        parts.append(f"{usage.input_tokens:,} tokens in{cached}")
    if usage.output_tokens is not None:
        parts.append(f"{usage.output_tokens:,} out")
    if usage.cost_usd is not None:
        unpriced = f" (no cost known for {usage.unpriced_calls:,})" if usage.unpriced_calls else ""
        parts.append(f"${usage.cost_usd:,.4f}{unpriced}")
    return ", ".join(parts)


def iter_usage_lines(usage: RunUsage) -> Iterator[str]:
    """Yield the total, the budget, the breakdowns by job and by model, and what reuse saved."""
    limits = [f"${usage.max_cost:,g}"] if usage.max_cost is not None else []
    limits += [format_count(usage.max_calls, "call")] if usage.max_calls is not None else []
    if usage.calls or limits:
        budget = f" Budget: {' and '.join(limits)}." if limits else ""
        yield f"Usage in this run: {format_usage(usage)}.{budget}"
    if usage.input_tokens is not None or usage.cost_usd is not None:
        for noun, breakdown in (("job", usage.by_job), ("model", usage.by_model)):
            if list(breakdown) != ["unknown"]:
                yield from (
                    f"  {noun} {name}: {format_usage(row)}" for name, row in breakdown.items()
                )
    if usage.saved.calls:
        yield f"Saved by reuse: {format_usage(usage.saved)}."

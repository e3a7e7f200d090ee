"""Summarises a run's usage totals, without reading its history."""

from collections import defaultdict
from collections.abc import Iterable

from hornwork.model.drive_results import RunUsage, UsageSummary
from hornwork.model.records import UsageTotals, sum_usage
from hornwork.store.run_store import RunStore


def summarize_usage(store: RunStore) -> RunUsage:
    """Return the usage of the whole run: in total, by job, by model, and saved by reuse."""
    by_job: defaultdict[str, list[UsageTotals]] = defaultdict(list)
    by_model: defaultdict[str, list[UsageTotals]] = defaultdict(list)
    saved = []
    for (job, model, is_reused), totals in store.records.get_usage().items():
        if is_reused:
            saved.append(totals)
        else:
            by_job[job].append(totals)
            by_model[model or "unknown"].append(totals)
    settings = store.records.get_settings()
    return RunUsage(
        **vars(_summarize_totals(totals for group in by_job.values() for totals in group)),
        by_job={job: _summarize_totals(group) for job, group in by_job.items()},
        by_model={model: _summarize_totals(group) for model, group in by_model.items()},
        saved=_summarize_totals(saved),
        max_cost=settings.get("max_cost"),
        max_calls=settings.get("max_calls"),
    )


def _summarize_totals(group: Iterable[UsageTotals]) -> UsageSummary:
    totals = sum_usage(group)._asdict()
    unpriced_calls = totals["calls"] - totals.pop("priced_calls")
    # Drop the rounding error of the floating-point sum.
    totals["cost_usd"] = totals["cost_usd"] and round(totals["cost_usd"], 10)
    return UsageSummary(**totals, unpriced_calls=unpriced_calls)

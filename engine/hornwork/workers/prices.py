"""Converts tokens to USD, at a given price or from the offline table of `genai-prices`."""

import math
from typing import NamedTuple

from hornwork.errors import InputError
from hornwork.model.results import Usage

_TOKENS_PER_PRICE_UNIT = 1_000_000


class Price(NamedTuple):
    """USD for a million input tokens and for a million output tokens."""

    input_usd: float
    output_usd: float


def parse_price(price: str | tuple[float, float]) -> Price:
    """Return the `Price` for `IN,OUT` or a pair of numbers."""
    try:
        parsed = Price(*map(float, price.split(",") if isinstance(price, str) else price))
        if all(0 <= value < math.inf for value in parsed):
            return parsed
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"price must be IN,OUT in USD for a million tokens, such as 3,15; got {price!r}."
    )


def compute_cost(
    usage: Usage, model: str | None, price: Price | None = None, cache_write_tokens: int = 0
) -> float | None:
    """Return the cost of `usage` at `price`, or else at the listed price of `model`.

    `model` is `NAME` or `PROVIDER:NAME`. Returns None if the tokens or the price are unknown.
    """
    if usage.input_tokens is None or usage.output_tokens is None:
        return None
    if price is not None:
        total = usage.input_tokens * price.input_usd + usage.output_tokens * price.output_usd
        return total / _TOKENS_PER_PRICE_UNIT
    if model is None:
        return None
    try:
        import genai_prices
    except ImportError:
        return None
    provider, _, name = model.partition(":") if ":" in model else ("", "", model)
    try:
        tokens = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cached_tokens,
            cache_write_tokens=cache_write_tokens,
        )
        provider_id = provider.removesuffix("-chat").removesuffix("-responses") or None
        return float(genai_prices.calc_price(tokens, name, provider_id=provider_id).total_price)
    except (LookupError, ValueError):
        return None

"""What a model's tokens cost."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

from ..settings import Endpoint, Settings
from .choice import EMBEDDED, Local, choose
from .contract import Usage


def cost(settings: Settings, usage: Usage) -> float | None:
    """In dollars, or None if the price is unknown. Looking one up first loads the price list, about 15 MB."""
    if usage.model == EMBEDDED and EMBEDDED not in settings.models:
        return 0.0
    entry = settings.models.get(usage.model) or Endpoint()
    if entry.input_price is not None and entry.output_price is not None:
        return (usage.input_tokens * entry.input_price + usage.output_tokens * entry.output_price) / 1e6
    if not (listing := _listing(entry.name or usage.model, entry.url or settings.openai_base_url)):
        return None
    from genai_prices import Usage as Tokens
    from genai_prices import calc_price

    cached = min(usage.cached_tokens, usage.input_tokens)
    tokens = Tokens(input_tokens=usage.input_tokens, output_tokens=usage.output_tokens, cache_read_tokens=cached)
    listed = calc_price(tokens, **listing)
    spent_in = listed.input_price if entry.input_price is None else usage.input_tokens * entry.input_price / 1e6
    spent_out = listed.output_price if entry.output_price is None else usage.output_tokens * entry.output_price / 1e6
    return float(spent_in) + float(spent_out)


def has_price(settings: Settings, model: str | None) -> bool:
    """`model` is as the settings name it; None is the default."""
    chosen = choose(settings, model)
    return isinstance(chosen, Local) or cost(settings, Usage(chosen.label, 1, 1)) is not None


@lru_cache(maxsize=256)
def _listing(name: str, url: str | None) -> dict[str, Any] | None:
    """How the price list knows a model: at its host, else as its maker's, which a gateway passes on."""
    from genai_prices import Usage as Tokens
    from genai_prices import calc_price

    listings: list[dict[str, Any]] = [{"model_ref": name, "provider_api_url": url}]
    for listing in [*listings, {"model_ref": name.rpartition("/")[2]}]:
        with suppress(LookupError):
            calc_price(Tokens(input_tokens=1, output_tokens=1), **listing)
            return listing
    return None

"""What the model costs, and the daily caps on that."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ...core.errors import ChatopsError
from ...core.settings import Profile, Settings
from ...model.prices import cost, has_price
from ...store.record import TurnRecord
from ...store.turn_store import TurnStore
from ...store.usage import Rated, Spent


def total_cost(settings: Settings, rows: Iterable[Spent]) -> float | None:
    """In dollars. None if a model's price is unknown."""
    total = 0.0
    for row in rows:
        price = cost(settings, row.typical_request)
        if price is None:
            return None
        total += price * row.requests
    return total


def usage_report(settings: Settings, rows: Iterable[Spent], rated: Iterable[Rated], by: str) -> list[dict[str, Any]]:
    """Sums by "month", "day", "channel", "person" or "model"."""
    groups = defaultdict[str, list[Spent]](list)
    for row in rows:
        groups[_group_of(row, by)].append(row)
    thumbs = Counter((_group_of(row, by), row.thumb) for row in rated)
    keys = sorted({*groups, *(key for key, _ in thumbs)})
    report = []
    for key in keys:
        sums = _sums(settings, groups[key])
        report.append({by: key, **sums, "thumbs_up": thumbs[key, "up"], "thumbs_down": thumbs[key, "down"]})
    return report


def _group_of(row: Spent | Rated, by: str) -> str:
    month = row.day.rpartition("-")[0]
    return {"month": month, "day": row.day, "channel": row.channel, "person": row.user, "model": row.model}[by]


def _sums(settings: Settings, rows: list[Spent]) -> dict[str, Any]:
    dollars = total_cost(settings, rows)
    return {
        "requests": sum(row.requests for row in rows),
        "input_tokens": sum(row.input_tokens for row in rows),
        "output_tokens": sum(row.output_tokens for row in rows),
        "cost": "unknown" if dollars is None else round(dollars, 6),
        "cached_tokens": sum(row.cached_tokens for row in rows),
    }


def check_prices(settings: Settings, profiles: Iterable[Profile]) -> None:
    if settings.daily_cost or settings.daily_cost_per_person or settings.daily_cost_per_channel:
        models = {name for each in profiles for name in (each.model, each.fallback_model or each.model)}
        for model in models:
            if not has_price(settings, model):
                raise ChatopsError(
                    f"A daily cost cap is set, but the price of {model or 'the model'} is unknown. "
                    "Give it input_price and output_price under [models] in chatops.toml, or cap tokens instead."
                )


@dataclass(frozen=True)
class _Cap:
    whose: str
    tokens: int | None
    dollars: float | None
    scope: dict[str, str]
    hooks: Sequence[str] = ()
    """The names of those for which a share of it is kept."""


async def cap_reached(settings: Settings, store: TurnStore, record: TurnRecord) -> str | None:
    """The refusal, if so. Answers in flight finish, so a cap can be passed by that much."""
    hooks = list(settings.hooks) if settings.alert_share else []
    hooks_here = [name for name in hooks if settings.hooks[name].channel == record.channel]
    person = {"user": record.user}
    channel = {"channel": record.channel}
    caps = [
        _Cap("Your", settings.daily_tokens_per_person, settings.daily_cost_per_person, person),
        _Cap("This channel's", settings.daily_tokens_per_channel, settings.daily_cost_per_channel, channel, hooks_here),
        _Cap("The bot's", settings.daily_tokens, settings.daily_cost, {}, hooks),
    ]
    for cap in caps:
        if (cap.tokens or cap.dollars) and (refusal := await _refusal(settings, store, cap, record)):
            return f"{refusal} It resets at midnight UTC."
    return None


async def _refusal(settings: Settings, store: TurnStore, cap: _Cap, record: TurnRecord) -> str | None:
    """Alerts get their share even if chat's answers in flight have passed the whole cap."""
    share = settings.alert_share if cap.hooks else 0
    by_all = await store.spent_today(cap.scope)
    used = _part_used(settings, cap, by_all)
    if used < 1 - share:
        return None
    by_hooks = [row for name in cap.hooks for row in await store.spent_today(cap.scope | {"user": f"hook:{name}"})]
    share_left = max(0, share - _part_used(settings, cap, by_hooks))
    reached = f"{cap.whose} daily spending cap is reached"
    if record.from_hook:
        return f"{reached}." if used >= 1 and not share_left else None
    if used >= 1:
        return f"{reached}."
    return f"{reached}, but for the share that is kept for alerts." if used >= 1 - share_left else None


def _part_used(settings: Settings, cap: _Cap, rows: Sequence[Spent]) -> float:
    """Of its tokens or its dollars, whichever is more. 1 is all."""
    parts = []
    if cap.tokens:
        parts.append(sum(row.tokens for row in rows) / cap.tokens)
    if cap.dollars:
        parts.append(sum(total_cost(settings, [row]) or 0 for row in rows) / cap.dollars)
    return max(parts)

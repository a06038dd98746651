"""/metrics, in Prometheus' format. Every label's values come from the set-up, never from a person or a model."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import get_args

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from ..core.conversation import Thumb
from ..core.errors import ChatopsError
from ..core.settings import Settings
from ..core.tasks import Tasks
from ..engine.access.platforms import Platforms
from ..engine.answers.run_report import RunReport, RunResult
from ..model.contract import Usage
from ..model.prices import cost
from ..platform.delivery.adapter import PacedAdapter
from ..platform.pacing.budget import Budget
from ..store.record import TurnRecord

_BUCKET_SECONDS = (0.1, 0.25, 0.5, 1, 2, 3, 5, 10, 20, 30, 60, 120, 300)


class Metrics:
    def __init__(
        self,
        settings: Settings,
        platforms: Platforms,
        tool_names: Collection[str],
        budget: Budget,
        queue_depth: Callable[[], int],
        background: Tasks,
    ) -> None:
        self._settings = settings
        self._platforms = platforms
        self._tool_names = tool_names
        self._budget = budget
        self._background = background
        self._registry = CollectorRegistry()

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(name, text, labels, "chatops", registry=self._registry)

        def histogram(name: str, text: str) -> Histogram:
            return Histogram(name, text, ["platform"], "chatops", registry=self._registry, buckets=_BUCKET_SECONDS)

        def gauge(name: str, text: str, *labels: str) -> Gauge:
            return Gauge(name, text, labels, "chatops", registry=self._registry)

        self._turns = counter("turns", "Turns that ended or paused.", "platform", "outcome")
        self._first_word_seconds = histogram(
            "first_word_seconds", "From a question's arrival to the model's first word."
        )
        self._answer_seconds = histogram(
            "answer_seconds", "From a question's arrival until the reader has the whole answer."
        )
        self._budget_left = gauge("budget_left_ratio", "The unspent share of a platform's rate limit.", "limit")
        self._rate_limited = counter("rate_limited", "Writes that the platform refused with a 429.", "platform")
        self._calls = counter("tool_calls", "Tool calls of turns that have ended.", "tool", "outcome")
        self._tokens = counter("tokens", "Tokens spent. The cached ones are part of the input.", "model", "kind")
        self._cost = counter("cost_dollars", "What the tokens cost, where the price is known.", "model")
        self._feedback = counter("feedback", "Thumbs that people have put on answers.", "platform", "thumb")
        gauge("queue_depth", "Turns that wait to start.").set_function(queue_depth)
        self._limits_seen: set[str] = set()
        self._rate_limited_seen: dict[str, int] = {}
        for platform in platforms:  # rate() misses the first increase of a series that does not start at 0
            self._first_word_seconds.labels(platform)
            self._answer_seconds.labels(platform)
            for outcome in get_args(RunResult):
                self._turns.labels(platform, outcome)
            for thumb in get_args(Thumb):
                self._feedback.labels(platform, thumb)

    def count_feedback(self, platform: str, thumb: Thumb) -> None:
        self._feedback.labels(platform, thumb).inc()

    def count_run(self, report: RunReport) -> None:
        self._turns.labels(report.platform, report.result).inc()
        if report.first_word is not None:
            self._first_word_seconds.labels(report.platform).observe(report.first_word)
        if report.whole is not None and report.result == "answered":
            self._answer_seconds.labels(report.platform).observe(report.whole)
        if report.usage:  # in a thread, because the first look-up loads the price list
            self._background.start(asyncio.to_thread(self._count_usage, report.usage))

    def count_calls(self, ended: TurnRecord) -> None:
        if not ended.turn:
            return
        for call in ended.turn.calls:
            tool = call.name if call.built_in or call.name in self._tool_names else "(unknown)"
            self._calls.labels(tool, call.outcome or "unknown").inc()

    async def scrape(self, _: web.Request) -> web.Response:
        with suppress(ChatopsError):  # the other metrics matter most when the database is down
            left = await self._budget.left()
            self._limits_seen.update(left)
            for limit in self._limits_seen:  # the budget stops listing a limit once it is fully restored
                self._budget_left.labels(limit).set(left.get(limit, 1))
        for name, adapter in self._platforms.items():
            if isinstance(adapter, PacedAdapter):
                since_last_scrape = adapter.rate_limited - self._rate_limited_seen.get(name, 0)
                self._rate_limited.labels(name).inc(since_last_scrape)
                self._rate_limited_seen[name] = adapter.rate_limited
        return web.Response(body=generate_latest(self._registry), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    def _count_usage(self, requests: Sequence[Usage]) -> None:
        for usage in requests:
            counts = {"input": usage.input_tokens, "output": usage.output_tokens, "cached": usage.cached_tokens}
            for kind, count in counts.items():
                self._tokens.labels(usage.model, kind).inc(count)
            if (dollars := cost(self._settings, usage)) is not None:
                self._cost.labels(usage.model).inc(dollars)

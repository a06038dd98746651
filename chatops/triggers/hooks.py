"""Stores a hook's alerts, and opens a thread with a triage for those that are new."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sqlalchemy import Connection

from ..core.conversation import Place
from ..core.settings.schema import Hook
from ..engine.answers.alert_graph import GRAPH_TOOL
from ..store import alerts, firings, triggers
from ..store.alert import Alert, News
from . import posts, storm, triage
from .news import NewsTeller
from .runner import Post, TriggerRunner, TriggerServices

_IDLE_SECONDS = 5
"""How often to look for alerts that another replica stored, but died before posting."""


class HookRunner(TriggerRunner):
    def __init__(self, services: TriggerServices, name: str, hook: Hook) -> None:
        super().__init__(services, f"hook:{name}", hook.channel)
        self.name = name
        self._hook = hook
        self._news = NewsTeller(self)

    async def receive(self, received: Sequence[Alert] | News) -> None:
        if isinstance(received, News):
            work = partial(alerts.receive_news, hook=self.user, news=received, now=time.time())
        else:
            work = partial(alerts.receive, hook=self.user, received=received, now=time.time())
        await self.services.database.write(work)
        self.wake()

    def plan(self, connection: Connection, now: float) -> Post | float:
        post_times = triggers.recent(connection, self.user)
        firing_times = post_times.get("firing", [])
        seconds_to_open = storm.seconds_to_wait(firing_times, now)
        if seconds_to_open == 0 and (waiting := alerts.unposted(connection, self.user)):
            return partial(self._open, storm.next_thread(waiting, firing_times, now))
        if awaiting := alerts.awaiting_graph(connection, self.user):
            return partial(self._queue_graph, awaiting)
        seconds_to_tell = storm.seconds_to_wait(post_times.get("resolved", []), now)
        if seconds_to_tell == 0 and (changed := alerts.with_news(connection, self.user)):
            return partial(self._tell, changed)
        return min(seconds for seconds in (seconds_to_open, seconds_to_tell, _IDLE_SECONDS) if seconds > 0)

    async def _open(self, firing: Sequence[Alert]) -> None:
        newest = firing[-1]
        if newest.from_bot:
            assert newest.place and newest.post
            place = Place(**newest.place)
            message = newest.post
        else:
            place, message = await self.post_in_channel(posts.alert_post(firing, self._adapter.fits_one_message))
        to_triage = [alert for alert in posts.most_severe_first(firing) if alert.details]

        def mark_posted(connection: Connection) -> bool:
            self._count_post(connection, "firing")
            if to_triage:
                names = {triage.firing_name(alert, self.name) for alert in to_triage}
                firings.add(connection, place.channel, message, names)
            if GRAPH_TOOL not in self.services.tools or len(storm.by_name(firing)) > 1:  # a digest has no graph
                alerts.drop_expressions(connection, firing)
            return alerts.mark_posted(connection, firing, place, message)

        if to_triage:
            question = triage.question(self._hook, to_triage)
            record = await self.as_question(place, message, question, triage.details(to_triage))
        else:
            record = await self.as_record(place, message, triage.for_history(posts.alert_post(firing)))
        if newest.from_bot:  # people may have replied to it since
            record = replace(record, at=newest.started)
        await self.services.store.add_posted(record, [message], mark_posted)

    async def _queue_graph(self, awaiting: Sequence[Alert]) -> None:
        """For the oldest post among them: that of its most severe alert."""
        in_post = [alert for alert in awaiting if alert.post == awaiting[0].post]
        alert = posts.most_severe_first(in_post)[0]
        assert alert.place
        record = await self.as_question(Place(**alert.place), f"{alert.post}:graph", alert.expression)
        record = replace(record, kind="graph", detached=True)
        await self.services.store.add_posted(record, [], partial(alerts.drop_expressions, some=in_post))

    async def _tell(self, changed: Sequence[Alert]) -> None:
        await self.services.database.write(partial(self._count_post, kind="resolved"))
        await self._news.tell(changed)

    def _count_post(self, connection: Connection, kind: str) -> None:
        triggers.lock(connection, self.user)
        now = time.time()
        times = triggers.recent(connection, self.user).get(kind, [])
        triggers.set_recent(connection, self.user, kind, [*storm.within_window(times, now), now])

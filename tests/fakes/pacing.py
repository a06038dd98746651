"""A chat platform in virtual time, and loads to run against it: minutes of pacing in a fraction of a second.

`run(LOADS["team"], SLACK)` gives the figures for our pacer, and `run(..., bot=Timers)` for a timer per answer.
"""

import asyncio
import inspect
import itertools
import math
import random
import re
import selectors
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from functools import wraps
from statistics import mean

from chatops.core.conversation import Ending, Place
from chatops.platform.contract import PostedMessages
from chatops.platform.delivery.adapter import PacedAdapter
from chatops.platform.markdown.dialect import Dialect
from chatops.platform.pacing.budget import MemoryBudget
from chatops.platform.pacing.writer import CannotEdit, Gone, Limit, RateLimited, TooLong, WriteFailed


class VirtualLoop(asyncio.SelectorEventLoop):
    """Jumps to the next timer where a real loop would sleep."""

    def __init__(self):
        self.clock = 0.0
        selector = selectors.SelectSelector()
        selector.select = self._jump
        super().__init__(selector)

    def time(self):
        return self.clock

    def run_in_executor(self, executor, function, *arguments):
        """Work in a thread takes no time."""
        done = self.create_future()
        self.call_soon(done.set_result, function(*arguments))
        return done

    def _jump(self, timeout):
        assert timeout is not None and self.clock < 200_000, "it would wait for ever"
        self.clock += timeout
        return []


def in_virtual_time(function):
    """Makes a plain function of a coroutine function."""

    @wraps(function)
    def call(*args, **kwargs):
        with asyncio.Runner(loop_factory=VirtualLoop) as runner:
            return runner.run(function(*args, **kwargs))

    return call


def now():
    return asyncio.get_running_loop().time()


def slack(place, write):
    if write == "post":
        return [Limit("slack:post", 300, 60), Limit(f"slack:post:{place.channel}", 5, 5)]
    return [Limit(f"slack:{write}", {"edit": 50, "delete": 50, "append": 100, "start": 20, "stop": 20}[write], 60)]


def discord_commands(place, write):
    return [Limit(f"discord:interaction:{place.thread}", 5, 2)]


def discord_mentions(place, write):
    return [Limit(f"discord:channel:{place.channel}", 5, 5), Limit("discord:bot", 50, 1)]


def teams(place, write):
    windows = [(7, 1), (8, 2), (60, 30), (1800, 3600)]
    return [*(Limit(f"teams:channel:{place.channel}", *window) for window in windows), Limit("teams:app", 50, 1)]


def sliding_window(taken, count, seconds):
    """Each kind of limiter gives the seconds until a write is allowed, from the times of those it has taken."""
    return taken[-count] + seconds - now() if len(taken) >= count else 0


def fixed_window(taken, count, seconds):
    start = now() - now() % seconds
    return start + seconds - now() if len(taken) >= count and taken[-count] >= start else 0


def token_bucket(taken, count, seconds):
    full_at = 0
    for at in taken:
        full_at = max(full_at, at) + seconds / count
    return full_at + seconds / count - seconds - now()


@dataclass(frozen=True)
class Rules:
    """What a platform documents, and what it does."""

    limits: object = slack
    limiter: object = sliding_window
    generosity: float = 1
    """The limits that it enforces, as a multiple of the documented ones."""
    latency: float = 0.08
    jitter: float = 0
    length: int = 4000
    streams: str = "borrowed"
    """How its streaming API is used: "borrowed", "preferred", or "" for not at all."""


SLACK = Rules()
EDITS_ONLY = Rules(streams="")
NATIVE = Rules(streams="preferred")
PLATFORMS = {
    "slack": SLACK,
    "slack, edits only": EDITS_ONLY,
    "slack, native": NATIVE,
    "discord, commands": Rules(discord_commands, length=2000, streams=""),
    "discord, mentions": Rules(discord_mentions, length=2000, streams=""),
    "teams": Rules(teams, length=40_000, streams=""),
}


def plain(limit):
    return Dialect(limit, "characters", str, str, lambda label, url: f"[{label}]({url})")


class Platform:
    """A `Writer`, and a `Stream`. A write lands as its call returns, or with jitter some time before.

    `faults[kind]` queues what happens to the next calls: an exception, seconds of delay, a coroutine function or None.
    """

    lifetime = 240
    card_room = 1000

    def __init__(self, rules=SLACK):
        self.rules = rules
        self.dialect = plain(rules.length)
        self.limits = rules.limits
        self.preferred = rules.streams == "preferred"
        self.longest_accepted = rules.length
        self.messages = defaultdict(dict)
        self.live = {}
        """When each open stream lapses, by message id."""
        self.faults = defaultdict(deque)
        self.outage = None
        """A function of a call's kind and place. While it gives an exception, the call fails with that."""
        self.attempts = []
        """The times of all calls."""
        self.log = []
        """The writes that landed: time, kind, thread and the message's whole text."""
        self.seen_at = defaultdict(dict)
        self.typing = []
        self.files = []
        self.refused = 0
        self._taken = defaultdict(list)
        self._ids = itertools.count(1)
        self._random = random.Random(0)

    def texts(self, thread="t"):
        return list(self.messages[thread].values())

    def times(self, *kinds):
        return [at for at, kind, *_ in self.log if kind in kinds]

    async def _call(self, kind, place, text="", message_id=None, limited_as=None):
        early = self._random.uniform(0, self.rules.jitter)
        await asyncio.sleep(self.rules.latency - early)
        self.attempts.append(now())
        try:
            if self.outage and (error := self.outage(kind, place)):
                raise error
            fault = self.faults[kind].popleft() if self.faults[kind] else None
            if isinstance(fault, Exception):
                raise fault
            if fault:
                await (fault() if inspect.iscoroutinefunction(fault) else asyncio.sleep(fault))
            self._admit(self.limits(place, limited_as or kind))
            return self.land(kind, place.thread, text, message_id)
        finally:
            await asyncio.sleep(early)

    def _admit(self, limits):
        if self.rules.generosity == math.inf:
            return
        counts = {limit: max(int(limit.count * self.rules.generosity), 1) for limit in limits}
        wait = max(self.rules.limiter(self._taken[limit], count, limit.seconds) for limit, count in counts.items())
        if wait > 1e-9:
            self.refused += 1
            raise RateLimited(math.ceil(wait))
        for limit in limits:
            self._taken[limit].append(now())

    def land(self, kind, thread, text, message_id=None):
        messages = self.messages[thread]
        if message_id and message_id not in messages:
            raise Gone("The message was deleted.")
        if kind in ("append", "stop"):
            if self.live.get(message_id, -1) < now():
                raise CannotEdit("The stream has ended.")
            text = messages[message_id] + text
        elif kind == "edit" and self.live.get(message_id, -1) >= now():
            del self.live[message_id]
            raise WriteFailed("The stream was live.")
        if len(text) > self.longest_accepted:
            raise TooLong("The message is too long.")
        if kind == "delete":
            del messages[message_id]
        elif kind != "upload":
            assert text.strip(), "an empty message"
            message_id = message_id or f"m{next(self._ids)}"
            messages[message_id] = text
        if kind == "start":
            self.live[message_id] = now() + self.lifetime
        elif kind in ("stop", "delete"):
            self.live.pop(message_id, None)
        self.log.append((now(), kind, thread, text))
        seen = self.seen_at[thread]
        seen.update((word, now()) for word in set(WORD.findall(text)).difference(seen))
        return message_id

    async def post(self, place, text):
        return await self._call("post", place, text)

    async def edit(self, place, message_id, text):
        await self._call("edit", place, text, message_id)

    async def delete(self, place, message_id):
        await self._call("delete", place, "", message_id)

    async def card(self, place, card, message_id):
        return await self._call("edit" if message_id else "post", place, card.title, message_id)

    async def upload(self, place, file):
        await self._call("upload", place, limited_as="post")
        self.files.append(file.name)

    async def working(self, place, busy):
        self.typing.append((now(), busy))

    def stream(self, place):
        return self if self.rules.streams else None

    def takes(self, place, text, frame):
        return "://" not in text

    async def start(self, place, text):
        return await self._call("start", place, text)

    async def append(self, place, message_id, text):
        await self._call("append", place, text, message_id)

    async def stop(self, place, message_id, text):
        await self._call("stop", place, text, message_id)


class Paced(PacedAdapter):
    name = "simulated"

    def __init__(self, platform, budget=None):
        super().__init__(None, None, budget or MemoryBudget())
        self.writer = platform


class Timers:
    """The usual design: each answer posts, edits on its own half-second timer, and sleeps through 429s."""

    def __init__(self, platform, budget=None):
        self.platform = platform

    def reply(self, place, posted):
        return _TimedReply(self.platform, place)

    async def close(self):
        pass


class _TimedReply:
    def __init__(self, platform, place):
        self.platform = platform
        self.place = place
        self.words = []
        self.finished = False
        self.add = self.words.append
        self.task = asyncio.create_task(self._write())

    async def finish(self, ending):
        self.finished = True
        await self.task

    async def _write(self):
        sent = 0
        message_id = None
        per_message = self.platform.rules.length // 8
        while not self.finished or sent < len(self.words):
            start = sent - sent % per_message
            words = self.words[start : start + per_message]
            try:
                if start + len(words) > sent:
                    if sent == start:
                        message_id = await self.platform.post(self.place, "".join(words))
                    else:
                        await self.platform.edit(self.place, message_id, "".join(words))
                    sent = start + len(words)
                await asyncio.sleep(0.5 if sent else 0.02)
            except RateLimited as error:
                await asyncio.sleep(error.retry_after)


WORD = re.compile(r"w\d+\b")


@dataclass
class Turn:
    """The engine's side of a reply."""

    ids: list = field(default_factory=list)
    lost: bool = False

    def posted(self):
        async def record(ids):
            self.ids = list(ids)

        return PostedMessages(tuple(self.ids), record, lambda: setattr(self, "lost", True))


def numbered(count):
    return [f"w{number}" for number in range(count)]


async def speak(reply, words, address_at=None):
    """Fifty words a second, in paragraphs of thirty."""
    for number, word in enumerate(words, 1):
        address = "https://example.com/" if number == address_at else ""
        reply.add(address + word + (" " if number % 30 else "\n\n"))
        await asyncio.sleep(0.02)


def questions(count, apart, channels, words=150):
    """A load: when each question comes, in which channel, and the length of its answer."""
    return [(number * apart, f"C{number % channels}", words) for number in range(count)]


LOADS = {
    "lone": questions(3, 4.5, 1),
    "team": questions(30, 1, 10),
    "incident": questions(50, 0.04, 10),
    "cpu": questions(220, 0.05, 220),
    "steady": questions(300, 2, 10),
    "mixed": [(at, channel, (10, 3000, 150, 40, 800)[int(at / 2) % 5]) for at, channel, _ in questions(20, 2, 4)],
}


@dataclass(frozen=True)
class Figures:
    answers: int
    whole: int
    """The answers whose every word is there once, in order."""
    first_words: float
    mean_lag: float
    last_word: float
    """The worst of all answers."""
    longest_gap: float
    """The longest that any word waited."""
    writes_per_answer: float
    refused: int
    deleted: int


@in_virtual_time
async def run(load, rules=SLACK, bot=Paced, processes=1, share_budget=True, address_at=None):
    platform = Platform(rules)
    budget = MemoryBudget()
    bots = [bot(platform, budget if share_budget else None) for _ in range(processes)]

    async def answer(number, at, channel, length):
        await asyncio.sleep(at)
        thread = f"t{number}"
        words = numbered(length)
        reply = bots[number % processes].reply(Place(channel, thread), Turn().posted())
        await asyncio.sleep(0.3)
        await speak(reply, words, address_at)
        await reply.finish(Ending())
        seen = platform.seen_at[thread]
        return [seen.get(word, math.inf) - (at + 0.3 + index * 0.02) for index, word in enumerate(words)]

    lags = await asyncio.gather(*(answer(number, *question) for number, question in enumerate(load)))
    for each in bots:
        await each.close()
    whole = Counter(
        WORD.findall(" ".join(platform.texts(f"t{number}"))) == numbered(length)
        for number, (_, _, length) in enumerate(load)
    )
    return Figures(
        answers=len(load),
        whole=whole[True],
        first_words=mean(lag[0] for lag in lags),
        mean_lag=mean(sum(lag) / len(lag) for lag in lags),
        last_word=max(lag[-1] for lag in lags),
        longest_gap=max(map(max, lags)),
        writes_per_answer=len(platform.log) / len(load),
        refused=platform.refused,
        deleted=len(platform.times("delete")),
    )

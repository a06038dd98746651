"""Asks one watched bot through any of its interfaces, and measures what that costs."""

import asyncio
import json
import re
import time
from itertools import count
from statistics import mean

from tests.fakes.model import FakeModel, Says
from tests.fakes.server import until

from ..simulators import QUESTION

END = "That is all."
_CALL = re.compile(r"Call (\w+) with (\{.*\})")
_numbers = count()
_MOST_RUNS = 5
_ENOUGH_SECONDS = 1.5


def asking_for(tool, **arguments):
    return f"Call {tool} with {json.dumps(arguments)}"


class Model(FakeModel):
    """It makes the call that a question is `asking_for`, and takes no time."""

    last_result = ""

    def respond(self, body):
        del self.requests[:-1], self.headers[:-1]
        seen = self.read(body)
        if seen.results:
            self.last_result = seen.results[-1]
        elif call := _CALL.search(seen.texts[-1][1]):
            return Says(calls=[call.groups()])
        return Says(END)


class Meter:
    def __init__(self, bot, http, holds):
        self.bot = bot
        self._http = http
        self._holds = holds
        self._channels = {}

    async def send(self, platform, text, thread=None, **options):
        """Each question is somebody else's, and in a new channel unless it has a thread: no rate limit delays it."""
        number = next(_numbers)
        channel = self._channels[thread.id] if thread else f"room{number}"
        sent = await platform.say(text, user=f"person{number}", channel=channel, thread=thread, **options)
        self._channels[sent.id] = channel
        return sent

    async def ask(self, platform, text=QUESTION, thread=None, **options):
        """Returns what was sent, once it is answered."""
        began = time.monotonic()
        sent = await self.send(platform, text, thread=thread, **options)
        await until(lambda: is_answered(platform, sent, began), 120)
        return sent

    async def repeatedly(self, work, pause=0):
        """The mean of a few runs alone, and the other person's wait in one more."""
        runs = []
        began = time.monotonic()
        while len(runs) < _MOST_RUNS and time.monotonic() - began < _ENOUGH_SECONDS:
            await asyncio.sleep(pause)
            runs.append(await self.once(work))
        await asyncio.sleep(pause)
        return await self.beside_another(work) | {
            "CPU": mean(run["CPU"] for run in runs),
            "time": mean(run["time"] for run in runs),
            "longest hold": max(run["longest hold"] for run in runs),
        }

    async def beside_another(self, work):
        """Meanwhile somebody else asks short questions over HTTP, one at a time."""
        working = asyncio.create_task(self.once(work))
        slowest = 0
        while not working.done():
            began = time.monotonic()
            await self._http.say(QUESTION, channel="lobby")
            slowest = max(slowest, time.monotonic() - began)
            await asyncio.sleep(0.1)
        return await working | {"another's slowest answer": 1000 * slowest}

    async def once(self, work):
        self._holds.read()
        used, began = self.bot.cpu_ms(), time.monotonic()
        await work()
        seconds = time.monotonic() - began
        await asyncio.sleep(0.05)  # what follows, such as storing the turn's end, counts too
        hold = max((float(line.split()[0]) for line in self._holds), default=0.0)
        return figures(self.bot.cpu_ms() - used, seconds) | {"longest hold": 1000 * hold}


def figures(cpu_ms, seconds):
    return {"CPU": cpu_ms, "time": 1000 * seconds, "longest hold": "", "another's slowest answer": ""}


def is_answered(platform, sent, since=0):
    return any(END in shown.text and shown.versions[0][0] > since for shown in platform.replies(sent))

"""A team's folder with the bot serving it, between a simulated platform and a simulated model."""

import asyncio
import json
import os
import sqlite3
import sys
import textwrap
from collections import namedtuple
from contextlib import AsyncExitStack, closing
from pathlib import Path

import aiohttp

from chatops.core.settings import load_settings
from chatops.server.serve import serving
from chatops.store import audit, turns
from chatops.store.connect import open_database

from .postgres import Postgres
from .server import free_port, until

Finished = namedtuple("Finished", "code out err")

TOOL_FILE = """
import asyncio, json, os, time
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal
from chatops import *

def effect(*what):
    with open("effects.jsonl", "a") as file:
        print(json.dumps(what, default=str), file=file)
"""


def write_tools(source):
    """A tool can call `effect(...)` to leave proof that it ran."""
    Path("tools").mkdir(exist_ok=True)
    Path("tools/team.py").write_text(TOOL_FILE + textwrap.dedent(source))


def effects():
    path = Path("effects.jsonl")
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


async def chatops(*arguments, stdin=""):
    """Runs the installed command to its end."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "chatops", *arguments, stdin=pipe, stdout=pipe, stderr=pipe
    )
    out, err = await process.communicate(stdin.encode())
    return Finished(process.returncode, out.decode(), err.decode())


async def sql(statement):
    """The rows of one statement on the bot's database, through a client of its own as an operator would use."""
    url = os.environ.get("DATABASE_URL", "sqlite:///chatops.db")
    query = _query_sqlite if url.startswith("sqlite:") else Postgres.query
    return await asyncio.to_thread(query, url, statement)


def _query_sqlite(url, statement):
    with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as database, database:
        return database.execute(statement).fetchall()


class Team:
    def __init__(self, platform, model):
        self.platform, self.model = platform, model
        self.bot = self.process = None
        self._running = AsyncExitStack()
        self._port = free_port()

    def configure(self, tools=None, toml=None, **settings):
        """Keywords are `CHATOPS_*` settings."""
        if tools:
            write_tools(tools)
        if toml:
            Path("chatops.toml").write_text(textwrap.dedent(toml))
        port = self._port
        os.environ.update({f"CHATOPS_{name.upper()}": str(value) for name, value in settings.items()})
        os.environ.update(self.model.environment() | self.platform.environment(), HOST="127.0.0.1", PORT=str(port))
        self.url = self.platform.bot_url = f"http://127.0.0.1:{port}"

    async def start(self, tools=None, toml=None, **settings):
        """Serves in this process, which is quick. If it is serving already, this is a restart."""
        await self.stop()
        self.configure(tools, toml, **settings)
        self.bot = await self._running.enter_async_context(serving(load_settings()))
        await self.platform.connected()

    async def spawn(self, tools=None, toml=None, **settings):
        """Serves in a process of its own, which can be killed. Its log is bot.log."""
        await self.stop()
        self.configure(tools, toml, **settings)
        with Path("bot.log").open("ab") as log:
            self.process = await asyncio.create_subprocess_exec(sys.executable, "-m", "chatops", "serve", stderr=log)
        while self.process.returncode is None and not await self.get("/livez"):
            await asyncio.sleep(0.05)
        if self.process.returncode is None:
            await self.platform.connected()

    async def stop(self):
        """Ends the bot as a crash would: nothing in flight gets to finish."""
        if self.process and self.process.returncode is None:
            self.process.kill()
            await self.process.wait()
        if self.bot:
            await self.bot.drain(0)
        await self._running.aclose()
        self.bot = self.process = None

    async def get(self, path):
        """(status, JSON), or None if nothing listens."""
        try:
            async with aiohttp.request("GET", self.url + path) as response:
                return response.status, await response.json()
        except aiohttp.ClientError:
            return None

    async def troubles(self):
        """The parts that /healthz reports as broken."""
        _, health = await self.get("/healthz")
        return [part for part, state in health["parts"].items() if state != "ok"]

    async def healthy(self):
        return not await self.troubles()

    async def ask(self, text, **where):
        """Says it, and waits until the bot has replied and is at rest."""
        before = 0
        if where.get("thread"):
            before += len(self.platform.replies(where["thread"]))
        is_direct = "channel" in where and where["channel"] is None
        if is_direct:
            before += len(self.platform.direct_messages(where.get("user", "ann")))
        sent = await self.platform.say(text, **where)
        await until(lambda: len(self.platform.replies(where.get("thread") or sent)) > before)
        await self.rest()
        return sent

    async def rest(self):
        """Waits until no turn is queued or running, in any process."""
        while await self._read(lambda connection: turns.due(connection, [self.platform.name])):
            await asyncio.sleep(0.02)

    async def stored(self, field):
        """Waits until an unfinished turn has this field."""
        while not any(getattr(turn, field) for turn in await self._unfinished()):
            await asyncio.sleep(0.02)

    async def only_one_is_unfinished(self):
        while len(await self._unfinished()) != 1:
            await asyncio.sleep(0.02)

    async def _unfinished(self):
        return await self._read(lambda connection: turns.unsettled(connection))

    async def _read(self, work):
        if self.bot:
            return await self.bot.database.read(work)
        async with open_database(load_settings().database_url.get_secret_value()) as database:
            return await database.read(work)

    def said(self, sent):
        """All that the bot shows in that conversation, but for its lists of steps."""
        return "\n".join(shown.text for shown in self.platform.replies(sent) if shown.text or not shown.steps)

    def steps(self, sent):
        """Each list of steps in that conversation."""
        return [shown.steps for shown in self.platform.replies(sent) if shown.steps]

    async def sees(self, sent, text):
        await until(lambda: text in self.said(sent))

    async def card(self, sent):
        """The open card in that conversation."""
        return await until(lambda: next((shown for shown in self.platform.replies(sent) if shown.buttons), None))

    def prompt(self, index=-1):
        """A request's messages, as one string."""
        return json.dumps(self.model.requests[index]["messages"], ensure_ascii=False)

    def offered(self, index=-1):
        return [tool["function"]["name"] for tool in self.model.requests[index].get("tools", ())]

    def results(self, index=-1):
        return [message["content"] for message in self.model.requests[index]["messages"] if message["role"] == "tool"]

    async def audit(self):
        return await self._read(lambda connection: audit.entries(connection, None, None, 0, 2**40))

"""Discord's gateway as its documentation describes it: one session, its heartbeats, and resuming it."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress

from aiohttp import WSMsgType, web

from .discord_api import GUILD, ME, TEXT, TOKEN, FakeDiscordApi
from .server import until

GUILD_MESSAGES = 1 << 9
DIRECT_MESSAGES = 1 << 12
MESSAGE_CONTENT = 1 << 15
PRIVILEGED_INTENTS = 1 << 1 | 1 << 8 | MESSAGE_CONTENT
OBFUSCATED = 1 << 17

DISPATCH = 0
HEARTBEAT = 1
IDENTIFY = 2
RESUME = 6
INVALID_SESSION = 9
HELLO = 10
HEARTBEAT_ACK = 11


class FakeDiscordGateway(FakeDiscordApi):
    def __init__(self, latency=0.0, limits=True):
        super().__init__(latency, limits)
        self.heartbeat = 41.25
        self.identified = 0
        self.resumed = 0
        self.intents = 0
        self.session_id = None
        self._socket = None
        self._silenced_sockets = set()
        self._frames = []  # all of this session's events
        self._frames_sent = 0
        self._sending = asyncio.Lock()
        self._tasks = set()

    def environment(self):
        return {
            "DISCORD_BOT_TOKEN": TOKEN,
            "DISCORD_GUILD_IDS": GUILD,
            "DISCORD_API_URL": f"{self.url}/api/v10",
            "DISCORD_GATEWAY_URL": f"{self.url.replace('http', 'ws')}/gateway",
        }

    def routes(self):
        return [*super().routes(), web.get("/gateway", self._serve_socket)]

    async def connected(self):
        await until(lambda: self._socket is not None and (self.commands or not self.invited))

    def message_event(self, message):
        channel = self.channels[message["channel_id"]]
        event = self.as_the_bot_sees(message, bool(self.intents & MESSAGE_CONTENT)) | {"channel_type": channel["type"]}
        if "guild_id" in channel:
            member = self.members.get(message["author"]["id"], {"roles": [], "flags": 0})
            event["guild_id"] = GUILD
            event["member"] = {key: value for key, value in member.items() if key != "user"}
        return event

    def channel_event(self, channel):
        """Only the gateway obfuscates a channel that the bot may not view. An interaction has its real name."""
        return channel | {"name": "___hidden___", "flags": OBFUSCATED} if channel["id"] in self.closed else channel

    def echo(self, name, message):
        self._in_background(self.dispatch(name, self.message_event(message)))

    def queue_event(self, name, event):
        """It leaves ahead of the next event that is dispatched."""
        self._frames.append(json.dumps({"op": DISPATCH, "t": name, "s": len(self._frames) + 1, "d": event}))

    async def dispatch(self, name, event):
        """Sends an event. Without a socket it waits for a resumption, and a new session never sees it."""
        intent = GUILD_MESSAGES if "guild_id" in event else DIRECT_MESSAGES
        if not name.startswith("MESSAGE") or self.intents & intent:
            self.queue_event(name, event)
        async with self._sending:
            with suppress(ConnectionError):
                while self._socket is not None and self._frames_sent < len(self._frames):
                    frame = self._frames[self._frames_sent]
                    self._frames_sent += 1
                    await self._socket.send_str(frame)

    async def disconnect(self, code=4000):
        socket = self._socket
        self._socket = None
        if socket is not None:
            await socket.close(code=code)

    def go_silent(self):
        """The present socket stays open and says nothing more."""
        self._silenced_sockets.add(id(self._socket))
        self._socket = None

    def revoke(self):
        super().revoke()
        self._in_background(self.disconnect(4004))

    def _in_background(self, work):
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _serve_socket(self, request):
        if self.down:
            return web.Response(status=503)
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"op": HELLO, "d": {"heartbeat_interval": self.heartbeat * 1000}})
        try:
            async for frame in socket:
                if frame.type is WSMsgType.TEXT and id(socket) not in self._silenced_sockets:
                    await self._heard(socket, **json.loads(frame.data))
        finally:
            self._silenced_sockets.discard(id(socket))
            if self._socket is socket:
                self._socket = None
        return socket

    async def _heard(self, socket, op, d):
        if op == HEARTBEAT:
            await socket.send_json({"op": HEARTBEAT_ACK})
        elif d["token"] != TOKEN or self.revoked:
            await socket.close(code=4004)
        elif op == IDENTIFY and d["intents"] & PRIVILEGED_INTENTS & ~(MESSAGE_CONTENT if self.message_content else 0):
            await socket.close(code=4014)
        elif op == IDENTIFY:
            await self._start_session(socket, d["intents"])
        elif op == RESUME and d["session_id"] == self.session_id:
            self.resumed += 1
            self._socket = socket
            self._frames_sent = d["seq"]
            await self.dispatch("RESUMED", {})
        elif op == RESUME:
            await socket.send_json({"op": INVALID_SESSION, "d": False})

    async def _start_session(self, socket, intents):
        self.identified += 1
        self.intents = intents
        self.session_id = self.new_id()
        self._socket = socket
        self._frames = []
        self._frames_sent = 0
        ready = {
            "user": ME,
            "guilds": [{"id": GUILD, "unavailable": True}],
            "session_id": self.session_id,
            "resume_gateway_url": self.environment()["DISCORD_GATEWAY_URL"],
        }
        self.queue_event("READY", ready)
        await self.make_guild_available()

    @asynccontextmanager
    async def guild_outage(self):
        """The session goes on, and never hears of what is said in the server meanwhile."""
        await self.dispatch("GUILD_DELETE", {"id": GUILD, "unavailable": True})
        intents = self.intents
        self.intents &= ~GUILD_MESSAGES
        yield
        self.intents = intents
        await self.make_guild_available()

    async def make_guild_available(self):
        guild = {
            "id": GUILD,
            "unavailable": False,
            "roles": list(self.roles.values()),
            "channels": [self.channel_event(each) for each in self.channels.values() if each["type"] == TEXT],
            "threads": self.threads(),
        }
        await self.dispatch("GUILD_CREATE", guild)

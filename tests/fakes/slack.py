"""A Slack workspace's people, and the events that they cause, by signed HTTP or Socket Mode."""

import asyncio
import hashlib
import hmac
import json
import mimetypes
import re
import time
from contextlib import suppress
from urllib.parse import urlencode
from uuid import uuid4

import aiohttp
from aiohttp import web

from .platform import Sent
from .server import until
from .slack_api import APP_TOKEN, BOT, BOT_TOKEN, TEAM, SlackApi, unescape

SIGNING_SECRET = "simulated-signing-secret"


def _id(kind, name):
    return kind + re.sub(r"[^A-Z0-9]", "", name.upper())


def _typed(text, mention):
    """As Slack sends what was typed. Mentions written as `<@U01>` stay mentions."""
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    text = re.sub(r"&lt;([@#]\w+)&gt;", r"<\1>", text)
    return f"<@{BOT}> {text}".strip() if mention else text


class FakeSlack(SlackApi):
    """With `echoes`, the bot gets an event for each of its own writes, as from the real one."""

    name = "slack"

    def __init__(self, socket=False, latency=0.0, limits=1.0, echoes=True):
        super().__init__(latency, limits)
        self.socket, self.echoes, self.bot_url = socket, echoes, None
        self.ack_timeout = 3
        self.retry_delays = (0, 3, 15)  # Slack's are 0, 60 and 300 s
        self.acknowledged = set()  # the ts of each message that the bot has acknowledged
        self.sockets, self.silenced = [], set()  # a socket in `silenced` stays open, and passes nothing
        self.connections = 0
        self._acks, self._tasks, self._mentions = {}, set(), 0

    def routes(self):
        return [
            web.route("*", "/api/{method}", self.serve_api),
            web.get("/socket", self._serve_socket),
            web.route("*", "/files/{file}", self._serve_file),
            web.post("/respond/{user}", self._serve_response),
        ]

    async def __aenter__(self):
        self._client = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
        return await super().__aenter__()

    async def __aexit__(self, *_):
        self.echoes = False
        for task in self._tasks:
            task.cancel()
        await self._client.close()
        await super().__aexit__()

    def environment(self):
        second = {"SLACK_APP_TOKEN": APP_TOKEN} if self.socket else {"SLACK_SIGNING_SECRET": SIGNING_SECRET}
        return {"SLACK_API_URL": f"{self.url}/api/", "SLACK_BOT_TOKEN": BOT_TOKEN, **second}

    async def connected(self):
        if self.socket:
            await until(lambda: set(self.sockets) - self.silenced)
            return
        async with asyncio.timeout(60):
            while not await self.deliver({"type": "url_verification", "challenge": "ready?"}):
                await asyncio.sleep(0.02)

    def user(self, name, **fields):
        """The person's id. `fields`, such as `is_restricted=True`, go into their record."""
        user = _id("U", name)
        profile = {"display_name": name, "real_name": name}
        self.users.setdefault(user, {"id": user, "name": name, "team_id": TEAM, "tz": "UTC", "profile": profile})
        self.users[user].update(fields)
        return user

    def channel(self, name, **fields):
        """The channel's id. `fields`, such as `is_ext_shared=True` or `is_member=False`, go into its record."""
        channel = _id("C", name)
        self.channels.setdefault(channel, {"id": channel, "name": name, "is_member": True}).update(fields)
        return channel

    def user_id(self, user):
        return f"slack:{self.user(user)}"

    def channel_id(self, channel):
        return f"slack:{self.channel(channel)}"

    def group_id(self, group, members):
        self.groups[_id("S", group)] = [self.user(member) for member in members]
        return f"slack:{_id('S', group)}"

    async def say(self, text, user="ann", channel="ops", thread=None, mention=True, files=None, bot=False, **fields):
        """`files` maps names to bytes. `fields`, such as an alert's `attachments`, go into the message."""
        author = self.user(user)
        where = thread.channel if thread else self.channel(channel) if channel else self.dm(author)
        direct = where.startswith("D")
        message = {"user": author, "team": self.users[author]["team_id"], "text": _typed(text, mention and not direct)}
        message["thread_ts"] = (thread and self._thread(thread)) or None
        if message["team"] != TEAM:
            message["user_team"] = message["team"]
        if bot:
            message |= {"bot_id": _id("B", user), "bot_profile": {"name": user}}
        if files:
            message |= {"subtype": "file_share", "files": [self._file(*file) for file in files.items()]}
        message = self.keep(where, message | fields)
        events = [self.event(where, message)]
        if mention and not direct:
            self._mentions += 1
            events.insert(self._mentions % 2, self.event(where, message | {"type": "app_mention"}))
        await asyncio.gather(*map(self._announce, events))
        return Sent(message["ts"], where, message.get("thread_ts", "" if direct else message["ts"]), author, events)

    async def command(self, text, user="ann", channel="ops"):
        """Types `/ask`. The conversation is the thread under the bot's first message that quotes the text."""
        author = self.user(user)
        where = self.channel(channel) if channel else self.dm(author)
        payload = {"command": "/ask", "text": _typed(text, False), "team_id": TEAM, "trigger_id": self._trigger()}
        payload |= {"user_id": author, "user_name": user, "channel_id": where}
        payload |= {"channel_name": channel or "directmessage", "response_url": f"{self.url}/respond/{author}"}
        sent = Sent(self.new_ts(), where, None, author, [payload])
        await self.deliver(payload)
        return sent

    async def redeliver(self, sent):
        for event in sent.event:
            await self.deliver(event, retry=1)

    async def edit(self, sent, text, mention=True):
        message, mention = self.messages[sent.channel][sent.id], mention and not sent.channel.startswith("D")
        before = dict(message)
        message.update(text=_typed(text, mention), edited={"user": sent.user, "ts": self.new_ts()})
        change = {"subtype": "message_changed", "message": message, "previous_message": before}
        for event in [change] + [message | {"type": "app_mention"}] * mention:
            await self._announce(self.event(sent.channel, event))

    async def delete(self, message):
        channel = self._channel_of(message.id)
        before = self.messages[channel].pop(message.id)
        event = {"subtype": "message_deleted", "deleted_ts": message.id}
        if before.get("reply_count"):
            stone = {"subtype": "tombstone", "text": "This message was deleted.", "ts": message.id, "user": "USLACKBOT"}
            self.messages[channel][message.id] = stone
            event = {"subtype": "message_changed", "message": stone}
        await self._announce(self.event(channel, event | {"previous_message": before}))

    async def press(self, shown, label, user="ann"):
        presser, channel, told = self.user(user), self._channel_of(shown.id), len(self.ephemeral)
        payload = {"type": "block_actions", "team": {"id": TEAM}, "channel": {"id": channel}}
        payload |= {"user": {"id": presser, "username": user, "team_id": self.users[presser]["team_id"]}}
        payload |= {"message": self.messages[channel][shown.id], "actions": [{"block_id": "b"} | shown.ever[label]]}
        await self.deliver(payload | {"trigger_id": self._trigger(), "response_url": f"{self.url}/respond/{presser}"})
        return next((text for who, text in self.ephemeral[told:] if who == presser), None)

    def replies(self, sent):
        return self._shown_in(sent.channel, self._thread(sent))

    def direct_messages(self, user):
        return [self.shown[ts] for ts in self.messages[self.dm(self.user(user))] if ts in self.shown]

    def top_level(self, channel):
        """The bot's messages in the channel that are in no thread."""
        return self._shown_in(self.channel(channel), "")

    async def disconnect(self, reason="refresh_requested"):
        for socket in list(self.sockets):
            await socket.send_json({"type": "disconnect", "reason": reason})

    def silence(self):
        self.silenced.update(self.sockets)

    def event(self, channel, event):
        """The event in its envelope."""
        event = {"type": "message", "ts": self.new_ts(), **event, "channel": channel}
        record = self.channels[channel]
        if event["type"] == "message":
            event["channel_type"] = "im" if record.get("is_im") else "mpim" if record.get("is_mpim") else "channel"
        return {
            "type": "event_callback",
            "team_id": TEAM,
            "event_id": f"Ev{uuid4().hex}",
            "event_time": int(time.time()),
            "event": event | {"event_ts": event["ts"]},
            "authorizations": [{"team_id": TEAM, "user_id": BOT, "is_bot": True}],
            "is_ext_shared_channel": record.get("is_ext_shared", False),
        }

    def echo(self, channel, event):
        if self.echoes:
            self._later(self.deliver(self.event(channel, event)))

    async def deliver(self, payload, retry=0):
        """Sends any payload once. Says whether it was acknowledged in time."""
        kind = "slash_commands" if "command" in payload else "interactive"
        kind = "events_api" if payload.get("type") in ("event_callback", "url_verification") else kind
        with suppress(TimeoutError, OSError, aiohttp.ClientError):
            async with asyncio.timeout(self.ack_timeout):
                if await (self._by_socket if self.socket else self._by_http)(kind, payload, retry):
                    self.acknowledged.add(payload.get("event", {}).get("ts"))
                    return True
        return False

    async def _by_http(self, kind, payload, retry):
        if not self.bot_url:
            return False
        body, form = json.dumps(payload), kind != "events_api"
        if form:
            body = urlencode(payload if kind == "slash_commands" else {"payload": body})
        headers = signed(body) | {"Content-Type": "application/x-www-form-urlencoded" if form else "application/json"}
        headers |= {"X-Slack-Retry-Num": str(retry), "X-Slack-Retry-Reason": "http_timeout"} if retry else {}
        async with self._client.post(f"{self.bot_url}/slack/events", data=body, headers=headers) as response:
            await response.read()
            return response.status == 200

    async def _by_socket(self, kind, payload, retry):
        if not self.sockets or self.sockets[-1] in self.silenced:
            return False
        envelope = {"envelope_id": uuid4().hex, "type": kind, "payload": payload, "retry_attempt": retry}
        ack = self._acks[envelope["envelope_id"]] = asyncio.Event()
        await self.sockets[-1].send_json(envelope)
        return await ack.wait()

    async def _announce(self, event):
        async def retry():
            for number, delay in enumerate(self.retry_delays, 1):
                await asyncio.sleep(delay)
                if await self.deliver(event, number):
                    return

        if not await self.deliver(event):
            self._later(retry())

    def _later(self, work):
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    async def _serve_socket(self, request):
        socket = web.WebSocketResponse(autoping=False)
        await socket.prepare(request)
        self.sockets.append(socket)
        self.connections += 1
        try:
            await socket.send_json({"type": "hello", "num_connections": len(self.sockets)})
            async for frame in socket:
                if frame.type == web.WSMsgType.PING and socket not in self.silenced:
                    await socket.pong(frame.data)
                elif frame.type == web.WSMsgType.TEXT:
                    self._acks.pop(frame.json()["envelope_id"]).set()
        finally:
            self.sockets.remove(socket)
        return socket

    async def _serve_file(self, request):
        name, content = self.files[file := request.match_info["file"]]
        if request.method == "POST":
            self.files[file] = (name, await request.read())
            return web.Response(text="OK")
        if request.headers.get("Authorization") != f"Bearer {BOT_TOKEN}":
            raise web.HTTPForbidden
        return web.Response(body=content)

    async def _serve_response(self, request):
        self.ephemeral.append((request.match_info["user"], unescape((await request.json())["text"])))
        return web.Response(text="ok")

    def _file(self, name, content):
        self.files[file := f"F{uuid4().hex}"] = (name, content)
        record = {"id": file, "name": name, "size": len(content), "url_private": f"{self.url}/files/{file}"}
        return record | {"mimetype": mimetypes.guess_type(name)[0] or "text/plain"}

    def _trigger(self):
        return f"{self.new_ts()}.{uuid4().hex}"

    def _channel_of(self, ts):
        return next(channel for channel, messages in self.messages.items() if ts in messages)

    def _thread(self, sent):
        if sent.thread is not None:
            return sent.thread
        roots = [root for root in self._shown_in(sent.channel, "") if root.id > sent.id]
        return next((root.id for root in roots if unescape(sent.event[0]["text"]) in root.text), None)

    def _shown_in(self, channel, thread):
        def parent(message):
            return "" if message.get("thread_ts") == message["ts"] else message.get("thread_ts", "")

        found = self.messages[channel].items()
        return [self.shown[ts] for ts, m in found if ts in self.shown and "bot_id" in m and parent(m) == thread]


def signed(body, secret=SIGNING_SECRET, age=0):
    """The headers that vouch for a request's body."""
    stamp = str(int(time.time() - age))
    digest = hmac.new(secret.encode(), f"v0:{stamp}:{body}".encode(), hashlib.sha256).hexdigest()
    return {"X-Slack-Request-Timestamp": stamp, "X-Slack-Signature": f"v0={digest}"}

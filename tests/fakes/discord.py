"""Discord's gateway, and the people who use the server."""

import asyncio
import json
import mimetypes
from contextlib import suppress

from aiohttp import WSMsgType, web

from .discord_api import BOT, EPHEMERAL, GUILD, ME, THINKING, TOKEN, DiscordApi, timestamp
from .platform import Sent
from .server import until

GUILD_MESSAGES, DIRECT_MESSAGES, PRIVILEGED = 1 << 9, 1 << 12, 1 << 1 | 1 << 8 | 1 << 15


class FakeDiscord(DiscordApi):
    name = "discord"

    def __init__(self, latency=0.0, limits=True):
        super().__init__(latency, limits)
        self.heartbeat = 41.25
        self.identified = self.resumed = self.intents = 0
        self._ids, self._users = {}, {}
        self._socket = self._session = None
        self._silenced = set()
        self._events, self._delivered, self._sending, self._tasks = [], 0, asyncio.Lock(), set()

    def environment(self):
        return {
            "DISCORD_BOT_TOKEN": TOKEN,
            "DISCORD_GUILD_IDS": GUILD,
            "DISCORD_API_URL": f"{self.url}/api/v10",
            "DISCORD_GATEWAY_URL": f"{self.url.replace('http', 'ws')}/gateway",
        }

    async def connected(self):
        await until(lambda: self._socket is not None and (self.commands or not self.invited))

    def user_id(self, user):
        if user not in self._users:
            self._users[user] = account = {"id": self.new_id(), "username": user, "discriminator": "0", "avatar": None}
            self.members[account["id"]] = {"user": account, "roles": [], "nick": None, "flags": 0}
        return f"discord:{self._users[user]['id']}"

    def channel_id(self, channel):
        if ("#", channel) not in self._ids:
            self._ids["#", channel] = made = self.new_id()
            self.channels[made] = {"id": made, "type": 0, "name": channel, "guild_id": GUILD}
        return f"discord:{self._ids['#', channel]}"

    def group_id(self, group, members):
        """Called again, it replaces the role's members."""
        role = self._ids.setdefault(("@", group), self.new_id())
        self.roles[role] = {"id": role, "name": group}
        holders = [self._user(member)["id"] for member in members]
        for user, member in self.members.items():
            member["roles"] = [held for held in member["roles"] if held != role] + [role] * (user in holders)
        return f"discord:{role}"

    def leave(self, user):
        del self.members[self._user(user)["id"]]

    async def say(self, text, user="ann", channel="ops", thread=None, mention=True, files=None, bot=False, **fields):
        """Outside a Discord thread, `thread=` is a reply: to the bot if `mention`, else to the first message."""
        channel, author = thread.channel if thread else channel, self._user(user) | ({"bot": True} if bot else {})
        where = self._where(user, channel, thread)
        if thread and self.channels[where]["type"] == 0:
            answers = [shown.id for shown in self.replies(thread) if mention and not self.is_private(shown)]
            if quoted := self.messages.get(answers[-1] if answers else thread.thread):
                fields |= {"type": 19, "referenced_message": quoted}
        if mention and channel:
            replying = fields.get("referenced_message", {}).get("author") is ME
            text, fields["mentions"] = text if replying else f"<@{BOT}> {text}", [ME]
        attachments = [self._attach(name, content) for name, content in (files or {}).items()]
        message = self.keep(where, author, thread and thread.thread, content=text, attachments=attachments, **fields)
        sent = Sent(
            message["id"], channel, self.conversations[message["id"]], user, self._event("MESSAGE_CREATE", message)
        )
        await self.redeliver(sent)
        return sent

    async def command(self, name, user="ann", channel="ops", thread=None, **options):
        """Types a slash command, and returns once the bot has acknowledged it."""
        await self.connected()
        kinds = {option["name"]: option["type"] for option in self.commands[name].get("options", ())}
        data = {"id": self.commands[name]["id"], "name": name, "type": 1, "guild_id": GUILD}
        data["options"] = [{"name": key, "type": kinds[key], "value": value} for key, value in options.items()]
        event = await self._interact(2, user, self._where(user, channel, thread), {"data": data})
        return Sent(event["id"], channel, event["id"], user, ("INTERACTION_CREATE", event))

    async def start_thread(self, sent, private=False):
        """Opens a Discord thread, public ones under that message. Pass the result as `thread=`."""
        made = self.new_id() if private else sent.id
        self.channels[made] = {"id": made, "type": 12 if private else 11, "name": "a thread", "guild_id": GUILD}
        self.channels[made] |= {"parent_id": self.messages[sent.id]["channel_id"], "thread_metadata": {}}
        return Sent(made, sent.channel, made, sent.user)

    async def redeliver(self, sent):
        await self.dispatch(*sent.event)

    async def edit(self, sent, text, mention=True):
        message, addressed = self.messages[sent.id], mention and sent.channel
        message |= {"content": f"<@{BOT}> {text}" if addressed else text, "mentions": [ME] if addressed else []}
        await self.dispatch(*self._event("MESSAGE_UPDATE", message | {"edited_timestamp": timestamp()}))

    async def delete(self, message):
        name, event = self._event("MESSAGE_DELETE", self.messages.pop(message.id))
        await self.dispatch(name, {key: event[key] for key in ("id", "channel_id", "guild_id") if key in event})

    async def press(self, shown, label, user="ann", patience=2):
        """Discord shows nothing when a press is taken, so this waits for the card to change or `patience` seconds."""
        message, versions = self.messages[shown.id], len(shown.versions)
        data = {"component_type": 2, "custom_id": message["every_button"][label]}
        event = await self._interact(3, user, message["channel_id"], {"data": data, "message": message})
        told = self.interactions[event["token"]]["follow_ups"]
        for wait, changed in ((patience, lambda: len(shown.versions) > versions), (0.1, lambda: False)):
            with suppress(AssertionError):
                await until(lambda changed=changed: told or changed(), wait)
        assert all(self.is_private(self.shown[message]) for message in told)
        return self.shown[told[0]].text if told else None

    def replies(self, sent):
        return [s for s in self.shown.values() if s.id in self.messages and self.conversations[s.id] == sent.thread]

    def direct_messages(self, user):
        channel = self.dm(self._user(user)["id"])
        return [s for s in self.shown.values() if self.messages.get(s.id, {}).get("channel_id") == channel]

    def is_private(self, shown):
        return bool(self.messages[shown.id]["flags"] & EPHEMERAL)

    def placeholders(self):
        return [message for message in self.messages.values() if message["flags"] & THINKING]

    def _user(self, name):
        self.user_id(name)
        return self._users[name]

    def _where(self, user, channel, thread):
        if thread and thread.thread in self.channels:
            return thread.thread
        return self.channel_id(channel).removeprefix("discord:") if channel else self.dm(self._user(user)["id"])

    def _attach(self, name, content):
        self.attachments[made := self.new_id()] = content
        kind = mimetypes.guess_type(name)[0]
        file = {"id": made, "filename": name, "size": len(content), "url": f"{self.url}/attachments/{made}"}
        return file | ({"content_type": kind} if kind else {})

    def _event(self, name, message):
        channel = self.channels[message["channel_id"]]
        event = self.visible(message, privileged=False) | {"channel_type": channel["type"]}
        if "guild_id" in channel:
            member = self.members.get(message["author"]["id"], {"roles": []})
            event |= {"guild_id": GUILD, "member": {key: value for key, value in member.items() if key != "user"}}
        return name, event

    async def _interact(self, kind, user, channel, fields):
        await self.connected()
        made, account = self.new_id(), self._user(user)
        event = {"id": made, "token": f"interaction-token-{made}", "type": kind, "version": 1, "application_id": BOT}
        event |= {"channel_id": channel, "channel": self.channels[channel], "attachment_size_limit": 10 << 20, **fields}
        in_guild = "guild_id" in self.channels[channel]
        event |= {"guild_id": GUILD, "member": self.members[account["id"]]} if in_guild else {"user": account}
        interaction = self.expect(event)
        await self.dispatch("INTERACTION_CREATE", event)
        await until(lambda: interaction["acknowledged"])
        return event

    def expect(self, event):
        """Makes an interaction's token valid."""
        interaction = {"id": event["id"], "channel": event["channel_id"], "at": self.clock(), "acknowledged": False}
        interaction |= {"follow_ups": [], "original": event.get("message", {}).get("id")}
        self.interactions[event["token"]] = interaction
        return interaction

    def echo(self, event, message):
        self._later(self.dispatch(*self._event(event, message)))

    def _later(self, work):
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    async def dispatch(self, name, event):
        """Sends an event. Without a socket it waits for a resumption, and a new session never sees it."""
        if not name.startswith("MESSAGE") or self.intents & (
            GUILD_MESSAGES if "guild_id" in event else DIRECT_MESSAGES
        ):
            self._events.append(json.dumps({"op": 0, "t": name, "s": len(self._events) + 1, "d": event}))
        async with self._sending:
            with suppress(ConnectionError):
                while self._socket is not None and self._delivered < len(self._events):
                    self._delivered += 1
                    await self._socket.send_str(self._events[self._delivered - 1])

    async def disconnect(self, code=4000):
        socket, self._socket = self._socket, None
        if socket is not None:
            await socket.close(code=code)

    def go_silent(self):
        """The present socket stays open and says nothing more."""
        self._silenced.add(id(self._socket))
        self._socket = None

    def revoke(self):
        super().revoke()
        self._later(self.disconnect(4004))

    def routes(self):
        return [*super().routes(), web.get("/gateway", self._gateway)]

    async def _gateway(self, request):
        if self.down:
            return web.Response(status=503)
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": self.heartbeat * 1000}})
        try:
            async for frame in socket:
                if frame.type is WSMsgType.TEXT and id(socket) not in self._silenced:
                    await self._heard(socket, **json.loads(frame.data))
        finally:
            self._silenced.discard(id(socket))
            if self._socket is socket:
                self._socket = None
        return socket

    async def _heard(self, socket, op, d):
        if op == 1:
            await socket.send_json({"op": 11})
        elif d["token"] != TOKEN or self.revoked:
            await socket.close(code=4004)
        elif op == 2 and d["intents"] & PRIVILEGED:
            await socket.close(code=4014)
        elif op == 2:
            self.identified, self.intents, self._session = self.identified + 1, d["intents"], self.new_id()
            self._socket, self._events, self._delivered = socket, [], 0
            ready = {"user": ME, "guilds": [{"id": GUILD, "unavailable": True}], "session_id": self._session}
            await self.dispatch("READY", ready | {"resume_gateway_url": self.environment()["DISCORD_GATEWAY_URL"]})
            channels = [channel for channel in self.channels.values() if channel["type"] == 0]
            await self.dispatch("GUILD_CREATE", {"id": GUILD, "roles": [*self.roles.values()], "channels": channels})
        elif op == 6 and d["session_id"] == self._session:
            self.resumed, self._socket, self._delivered = self.resumed + 1, socket, d["seq"]
            await self.dispatch("RESUMED", {})
        elif op == 6:
            await socket.send_json({"op": 9, "d": False})

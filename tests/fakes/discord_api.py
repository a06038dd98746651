"""Discord's REST API as its documentation describes it: one server, its routes, their limits and their refusals."""

import json
import math
import re
import time
from collections import defaultdict
from datetime import UTC, datetime

from aiohttp import web

from .platform import Shown
from .rest_platform import RestPlatform, outside_code, require, unescape

GUILD, BOT = "900000000000000001", "900000000000000002"
TOKEN = "OTAwMDAwMDAwMDAwMDAwMDAy.simulated.discord-bot-token"
ME = {"id": BOT, "username": "chatops", "discriminator": "0", "avatar": None, "bot": True}
NO_PREVIEWS, EPHEMERAL, THINKING = 4, 64, 128


def timestamp():
    return datetime.now(UTC).isoformat()


class DiscordApi(RestPlatform):
    def __init__(self, latency=0.0, limits=True):
        super().__init__(latency, limits)
        self.message_content = False  # the portal's switch, which lets REST show what others wrote
        self.invited = True
        self.sessions_left = 1000
        self.application = {"id": BOT, "name": "chatops", "description": "", "icon": None, "owner": ME}
        self.application |= {"bot_public": False, "bot_require_code_grant": False, "verify_key": ""}
        self.channels, self.members, self.roles, self.commands, self.attachments = {}, {}, {}, {}, {}
        self.without_history = set()  # ids of the channels that deny Read Message History
        self.closed = set()  # ids of the channels that the bot may not see
        self.messages, self.shown, self.conversations = {}, {}, {}  # by message id
        self.interactions = {}  # by token
        self._nonces, self._last_id, self._dms, self._latest_command = {}, 0, {}, defaultdict(str)

    def new_id(self):
        self._last_id = max(self._last_id + 1, (int(time.time() * 1000) - 1420070400000) << 22)
        return str(self._last_id)

    def dm(self, user):
        if user not in self._dms:
            self._dms[user] = channel = self.new_id()
            self.channels[channel] = {"id": channel, "type": 1}
        return self._dms[user]

    def keep(self, channel, author, conversation=None, **fields):
        message = {"id": self.new_id(), "channel_id": channel, "author": author, "type": 0, "timestamp": timestamp()}
        message |= {"content": "", "mentions": [], "attachments": [], "embeds": [], "flags": 0} | fields
        self.messages[message["id"]] = message
        self.channels[channel]["last_message_id"] = message["id"]
        plain = self.channels[channel]["type"] == 0
        self.conversations[message["id"]] = conversation or (message["id"] if plain else channel)
        return message

    def visible(self, message, privileged):
        """The message as the bot may see it."""
        ours = BOT in (message["author"]["id"], *(user["id"] for user in message["mentions"]))
        if privileged or ours or self.channels[message["channel_id"]]["type"] == 1:
            return message
        return message | {"content": "", "embeds": [], "attachments": [], "components": []}

    def echo(self, event, message):
        """Tells the bot of its own write."""

    def routes(self):
        def route(method, path, handler, write=None):
            def checked(call, **values):
                if "token" not in values:
                    authorised = call.request.headers.get("Authorization") == f"Bot {TOKEN}" and not self.revoked
                    require(authorised, 401, 0, "401: Unauthorized")
                    self.spend(("bot", 50, 1))
                require(values.get("guild", GUILD) == GUILD and (self.invited or "guild" not in values), 403, 50001)
                if channel := values.get("channel"):
                    require(channel in self.channels, 404, 10003, "Unknown Channel")
                    require(channel not in self.closed, 403, 50001, "Missing Access")
                return handler(call, **values)

            return self.route(method, "/api/v10" + path, checked, write)

        def filling(call):
            """To the reader, the first text in a placeholder is a post."""
            values = call.request.match_info
            original = self.messages.get(self.interactions.get(values["token"], {}).get("original"), {})
            return "post" if values["message"] == "@original" and original.get("flags", 0) & THINKING else "edit"

        messages, webhook = "/channels/{channel}/messages", f"/webhooks/{BOT}/{{token}}"
        commands = f"/applications/{BOT}/guilds/{{guild}}/commands"
        return [
            route("GET", "/users/@me", lambda call: ME),
            route("GET", "/oauth2/applications/@me", lambda call: self.application),
            route("GET", "/gateway/bot", self._sessions),
            route("GET", commands, lambda call, guild: list(self.commands.values())),
            route("PUT", commands, self._register),
            route("GET", "/guilds/{guild}/members/{user}", self._member),
            route("GET", "/guilds/{guild}/roles", lambda call, guild: list(self.roles.values())),
            route("GET", "/guilds/{guild}/threads/active", lambda call, guild: {"threads": self.threads()}),
            route("POST", "/users/@me/channels", lambda call: self.channels[self.dm(call.body["recipient_id"])]),
            route("GET", "/channels/{channel}", lambda call, channel: self.channels[channel]),
            route("POST", "/channels/{channel}/typing", lambda call, channel: None),
            route("GET", messages, self._history),
            route("POST", messages, self._post, "post"),
            route("GET", messages + "/{message}", self._in_channel),
            route("PATCH", messages + "/{message}", self._in_channel, "edit"),
            route("DELETE", messages + "/{message}", self._in_channel),
            route("POST", "/interactions/{id}/{token}/callback", self._callback),
            route("POST", webhook, self._follow_up, "post"),
            route("GET", webhook + "/messages/{message}", self._in_webhook),
            route("PATCH", webhook + "/messages/{message}", self._in_webhook, filling),
            route("DELETE", webhook + "/messages/{message}", self._in_webhook),
            web.get("/attachments/{id}", self._attachment),
        ]

    async def _attachment(self, request):
        return web.Response(body=self.attachments[request.match_info["id"]])

    async def read_body(self, request, call):
        await super().read_body(request, call)
        if "payload_json" in call.body:
            call.files = {part.filename: part.file.read() for name, part in call.body.items() if name != "payload_json"}
            call.body = json.loads(call.body["payload_json"])

    def text_of(self, body):
        return outside_code(unescape, body.get("content", ""))

    def respond(self, call, result, status=200):
        if result is None:
            return web.Response(status=204, headers=call.headers)
        # With a charset, discord.py would not parse it.
        headers = call.headers | {"Content-Type": "application/json", "Via": "1.1 google"}
        return web.Response(body=json.dumps(result).encode(), status=status, headers=headers)

    def refuse(self, call, refusal):
        if not refusal.wait:
            return self.respond(call, {"code": refusal.code, "message": refusal.message}, refusal.status)
        call.headers |= {"Retry-After": str(math.ceil(refusal.wait)), "X-RateLimit-Scope": "user"}
        return self.respond(call, {"message": refusal.message, "retry_after": refusal.wait, "global": False}, 429)

    def threads(self):
        return [channel for channel in self.channels.values() if "thread_metadata" in channel]

    def _bucket(self, call, key, seconds):
        left, reset = self.spend((key, 5, seconds))
        values = {"Limit": 5, "Remaining": left, "Reset": time.time() + reset, "Reset-After": reset, "Bucket": seconds}
        call.headers |= {f"X-RateLimit-{name}": str(value) for name, value in values.items()}

    def _sessions(self, call):
        return {"session_start_limit": {"total": 1000, "remaining": self.sessions_left, "reset_after": 3_600_000}}

    def _register(self, call, guild):
        for entry in (*call.body, *(option for command in call.body for option in command.get("options", ()))):
            require(
                re.fullmatch(r"[-_a-z0-9]{1,32}", entry["name"]) and 0 < len(entry["description"]) <= 100, 400, 50035
            )
        self.commands = {entry["name"]: entry | {"id": self.new_id(), "application_id": BOT} for entry in call.body}
        return list(self.commands.values())

    def _member(self, call, guild, user):
        require(user in self.members, 404, 10007, "Unknown Member")
        return self.members[user]

    def _history(self, call, channel):
        before = int(call.request.query.get("before", 1 << 63))
        found = [m for m in reversed(self.messages.values()) if m["channel_id"] == channel and int(m["id"]) < before]
        public = [self.visible(message, self.message_content) for message in found if not message["flags"] & EPHEMERAL]
        return public[: int(call.request.query.get("limit", 50))]

    def _post(self, call, channel):
        self._bucket(call, channel, 5)
        require(len(nonce := call.body.get("nonce", "")) <= 25, 400, 50035, "Invalid Form Body")
        if call.body.get("enforce_nonce") and nonce in self._nonces:
            return self._nonces[nonce]
        reference = call.body.get("message_reference", {})
        question = reference.get("message_id")
        require(not question or question in self.messages or not reference.get("fail_if_not_exists", True), 400, 50035)
        require(not question or channel not in self.without_history, 400, 160002)
        # People take a message that replies to nothing as the rest of the latest command's answer.
        conversation = self.conversations.get(question) or self._latest_command[channel]
        self._nonces[nonce] = message = self._create(call, channel, conversation, 0)
        message |= {"type": 19, "message_reference": {"type": 0, "message_id": question}} if question else {}
        return message

    def _in_channel(self, call, channel, message):
        found = self.messages.get(message)
        require(
            found and found["channel_id"] == channel and not found["flags"] & EPHEMERAL, 404, 10008, "Unknown Message"
        )
        if call.method != "GET":
            self._bucket(call, channel, 5)
            require(found["author"] is ME, 403, 50005, "Cannot edit a message authored by another user")
        return self._act(call, found)

    def _callback(self, call, id, token):
        interaction = self.interactions.get(token)
        require(interaction and not interaction["acknowledged"], *((400, 40060) if interaction else (404, 10062)))
        require(self.clock() - interaction["at"] <= 3, 404, 10062, "Unknown interaction")
        interaction["acknowledged"] = True
        kind, call.body = call.body["type"], call.body.get("data", {})
        if kind == 4:
            interaction["original"] = self._follow_up(call, token)["id"]
        elif kind == 5:
            flags = THINKING | call.body.get("flags", 0) & EPHEMERAL
            interaction["original"] = self.keep(interaction["channel"], ME, id, flags=flags, type=20)["id"]
            self._latest_command[interaction["channel"]] = id

    def _interaction(self, call, token):
        interaction = self.interactions.get(token)
        require(interaction and interaction["acknowledged"], 404, 10015, "Unknown Webhook")
        require(self.clock() - interaction["at"] < 900, 401, 50027, "Invalid Webhook Token")
        if call.method != "GET":
            self._bucket(call, token, 2)
        return interaction

    def _follow_up(self, call, token):
        interaction = self._interaction(call, token)
        original = self.messages.get(interaction.get("original"))
        if original and original["flags"] & THINKING:  # deprecated, and it loses the follow-up's own flags
            return self._act(call, original)
        message = self._create(call, interaction["channel"], interaction["id"], call.body.get("flags", 0) & EPHEMERAL)
        message["interaction_metadata"] = {"id": interaction["id"]}
        interaction["follow_ups"].append(message["id"])
        return message

    def _in_webhook(self, call, token, message):
        interaction = self._interaction(call, token)
        message = interaction.get("original") if message == "@original" else message
        ours = message in (interaction.get("original"), *interaction["follow_ups"])
        require(ours and message in self.messages, 404, 10008, "Unknown Message")
        return self._act(call, self.messages[message])

    def _create(self, call, channel, conversation, flags):
        self._check(call)
        message = self.keep(channel, ME, conversation, flags=flags)
        self._show(call, message, posting=True)
        return message

    def _act(self, call, message):
        if call.method == "GET":
            return self.visible(message, self.message_content)
        if call.method == "DELETE":
            del self.messages[message["id"]]
            return None
        self._check(call)
        require(not self.channels[message["channel_id"]].get("thread_metadata", {}).get("archived"), 400, 50083)
        self._show(call, message, posting=False)
        return message

    def _check(self, call):
        text = call.body.get("content", "")
        buttons = [button for row in call.body.get("components", ()) for button in row["components"]]
        require(text.strip() or call.files, 400, 50006, "Cannot send an empty message")
        require(len(text) <= 2000 and all(len(b["custom_id"]) <= 100 for b in buttons), 400, 50035, "Invalid Form Body")
        require(sum(map(len, call.files.values())) <= 10 << 20, 413, 40005, "Request entity too large")

    def _show(self, call, message, posting):
        body = call.body
        message["flags"] = message["flags"] & EPHEMERAL | body.get("flags", message["flags"]) & NO_PREVIEWS
        message |= {name: body[name] for name in ("content", "components") if name in body}
        shown = self.shown.setdefault(message["id"], Shown(message["id"]))
        shown.versions.append((time.monotonic(), self.text_of(body)))
        buttons = [button for row in message.get("components", ()) for button in row["components"]]
        message.setdefault("every_button", {}).update({button["label"]: button["custom_id"] for button in buttons})
        shown.buttons = [button["label"] for button in buttons]
        shown.files |= call.files
        allowed = body.get("allowed_mentions", {"parse": ["users", "roles", "everyone"], "replied_user": True})
        notified = [
            f"discord:{name}"
            for kind, pattern in (("users", r"<@!?(\d+)>"), ("roles", r"<@&(\d+)>"), ("everyone", "@(everyone|here)"))
            for name in re.findall(pattern, message["content"])
            if kind in allowed.get("parse", ()) or name in allowed.get(kind, ())
        ]
        if buttons and posting:
            shown.notified += notified
        else:
            self.pings += notified
        if not message["flags"] & NO_PREVIEWS:
            self.pings += re.findall(r"(?<!<)https?://\S+", message["content"])
        if not message["flags"] & EPHEMERAL:
            self.echo("MESSAGE_CREATE" if posting else "MESSAGE_UPDATE", message)

"""Slack's Web API as its documentation describes it: the workspace, the methods, their limits and their refusals."""

import asyncio
import json
import math
import re
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass

from aiohttp import web

from .platform import Platform, Shown

TEAM = "T0HOME"
BOT = "U0BOT"
BOT_ID = "B0BOT"
BOT_TOKEN = "xoxb-1-simulated"
APP_TOKEN = "xapp-1-simulated"
_METHODS_BY_LIMIT = {
    1: "apps.connections.open",
    20: "chat.startStream chat.stopStream conversations.list reactions.remove usergroups.users.list users.list",
    50: "chat.delete chat.update conversations.history conversations.info conversations.open conversations.replies "
    "reactions.add",
    100: "chat.appendStream chat.postEphemeral files.completeUploadExternal files.getUploadURLExternal users.info",
    300: "chat.postMessage",
    600: "assistant.threads.setStatus auth.test",
}
PER_MINUTE = {method: count for count, methods in _METHODS_BY_LIMIT.items() for method in methods.split()}
STATUS_SECONDS = 120
ADDRESS = re.compile(r"https?://|mailto:|\bwww\.|\w\.(?:com|org|net|io|example)\b", re.IGNORECASE)
WRITES = {
    "chat.postMessage": "post",
    "chat.startStream": "post",
    "chat.update": "edit",
    "chat.appendStream": "edit",
    "chat.stopStream": "edit",
}
SCOPES = """app_mentions:read chat:write channels:history groups:history mpim:history im:history im:write users:read
usergroups:read channels:read groups:read im:read mpim:read commands reactions:read reactions:write
files:read files:write"""


@dataclass
class Fault:
    """How `fail` spoils one write. With no fields set, it spoils nothing."""

    write: str | None = None
    status: int | None = None
    retry_after: float | None = None
    hang: float | None = None
    drop: bool = False
    when: Callable[[str], bool] | None = None


class ApiError(Exception):
    """Its argument is Slack's error code."""


def require(condition, code):
    if not condition:
        raise ApiError(code)


def is_true(value):
    return value in (True, "true", "1")


def objects_in(node):
    """Every object within blocks."""
    if isinstance(node, dict):
        yield node
        yield from objects_in(list(node.values()))
    elif isinstance(node, list):
        for child in node:
            yield from objects_in(child)


def unescape(text):
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _as_seen(text_object):
    if text_object["type"] == "plain_text":
        return text_object["text"]
    return unescape(re.sub(r"<(https?://[^|>]+)>", r"\1", text_object["text"]))


def controls_in(blocks):
    """By label, the action that pressing a button, or picking from a menu, reports."""
    controls = {}
    for part in objects_in(blocks):
        action = {"type": part.get("type"), "action_id": part.get("action_id")}
        if action["type"] == "button":
            controls[part["text"]["text"]] = part
        elif action["type"] == "feedback_buttons":
            controls |= {"👍": action | part["positive_button"], "👎": action | part["negative_button"]}
        for option in part.get("options", ()):
            controls[option["text"]["text"]] = action | {"selected_option": option}
    return controls


def check_blocks(blocks):
    require(len(blocks) <= 50, "msg_blocks_too_many")
    parts = list(objects_in(blocks))
    texts = [part["text"] for part in parts if part.get("type") in ("mrkdwn", "plain_text")]
    require(all(text.strip() and len(text) <= 3000 for text in texts), "invalid_blocks")
    require(sum(map(len, texts)) <= 13_200, "msg_blocks_too_long")
    for name in ("block_id", "action_id"):
        ids = [part[name] for part in parts if name in part]
        require(len(ids) == len(set(ids)), "invalid_blocks")
    for part in parts:
        require(len(part.get("elements", ())) <= (25 if part.get("type") == "actions" else 10), "invalid_blocks")
        require(len(part.get("options", ())) <= 100, "invalid_blocks")
        if "value" in part:  # a button, or an option, which has no type
            require(len(part["text"]["text"]) <= 75, "invalid_blocks")
            require(len(part["value"]) <= (2000 if "type" in part else 150), "invalid_blocks")


def markdown_of(args):
    return args.get("markdown_text") or "".join(chunk.get("text", "") for chunk in args.get("chunks", ()))


class SlackApi(Platform):
    """`limits` scales the documented rate limits; 0 or False turns them off. A method `a.b` is `api_a_b`."""

    def __init__(self, latency, limits):
        self.latency = latency
        self.limits = limits
        self.behind = 0  # seconds by which each ts is early
        self.clock = time.monotonic  # for rate windows and streams
        self.stream_lifetime = 300
        self.page_size = 1000
        self.tier_1_burst = 20  # Slack tolerates a burst, and does not say of how many calls
        self.refused_blocks = set()  # the types that this workspace does not take
        self.socket_origin = None  # where sockets are said to be, if not here
        self.tokens = {BOT_TOKEN, APP_TOKEN}
        self.scopes = set(SCOPES.split())
        self.down = False  # answers 503 to everything
        self.confirm_posts = None  # an event: until it is set, a post shows but its request gets no response
        self.land_edits = None  # likewise, but an edit takes effect only then
        self.errors = {}  # method: the code that it answers with
        self.users = {}
        self.channels = {}
        self.groups = {}
        self.files = {}
        self.messages = defaultdict(dict)  # channel: {ts: the message as the API gives it}
        self.shown = {}  # by ts
        self.streams = {}  # ts: when it started
        self.buttons_ever = defaultdict(dict)  # ts: {label: each button that it has or once had}
        self.controls = {}  # ts: the labels of its buttons and options, a card's too
        self.reactions = set()  # (ts, name)
        self._statuses = {}  # (channel, thread): (status, when it was set)
        self.ephemeral = []  # (user, text)
        self.refused = []
        self.pings = []
        self.calls = Counter()
        self._faults = []
        self._windows = defaultdict(deque)
        self._microsecond = 0

    def fail(self, write, *, status=None, retry_after=None, hang=None, drop=False, when=None, times=1):
        fault = Fault(write, status, retry_after, hang, drop, when)
        self._faults += [fault] * times

    @property
    def statuses(self):
        """By thread, the status lines that show."""
        now = self.clock()
        return {ts: text for (_, ts), (text, since) in self._statuses.items() if text and now - since < STATUS_SECONDS}

    def revoke(self):
        self.tokens.clear()

    def echo(self, channel, event):
        """Tells the bot of its own write."""

    def new_ts(self):
        self._microsecond = max(self._microsecond + 1, time.time_ns() // 1000 - self.behind * 10**6)
        return "{}.{:06}".format(*divmod(self._microsecond, 10**6))

    def keep(self, channel, message):
        given = {name: value for name, value in message.items() if value is not None}
        message = {"type": "message", "ts": self.new_ts(), **given}
        if root := self.messages[channel].get(message.get("thread_ts")):
            root.update(thread_ts=root["ts"], reply_count=root.get("reply_count", 0) + 1, latest_reply=message["ts"])
            if "user" in root:
                message["parent_user_id"] = root["user"]
        self.messages[channel][message["ts"]] = message
        return message

    async def serve_api(self, request):
        method = request.match_info["method"]
        body = await request.json() if request.content_type == "application/json" else await request.post()
        args = {**request.query, **body}
        for name in ("blocks", "chunks", "files", "metadata", "attachments"):
            if isinstance(args.get(name), str):
                args[name] = json.loads(args[name])
        self.calls[method] += 1
        token = request.headers.get("Authorization", "").removeprefix("Bearer ") or args.get("token")
        # A request that has arrived takes effect, even if its sender hangs up.
        return await asyncio.shield(self._answer(method, args, token, request.transport))

    async def _answer(self, method, args, token, transport):
        fault = self._fault(WRITES.get(method), args.get("text") or markdown_of(args))
        if self.land_edits and WRITES.get(method) == "edit":
            await self.land_edits.wait()
        await asyncio.sleep(self.latency / 2 + (fault.hang or 0))
        if self.down or fault.status or fault.retry_after:
            status = 503 if self.down else fault.status or 429
            headers = {"Retry-After": str(fault.retry_after)} if fault.retry_after else {}
            response = web.Response(status=status, text="Try again later", headers=headers)
        elif wait := self._spend(method, args.get("channel")):
            self.refused.append((method, "ratelimited"))
            refusal = {"ok": False, "error": "ratelimited"}
            response = web.json_response(refusal, status=429, headers={"Retry-After": str(math.ceil(wait))})
        else:
            response = web.json_response(self._run(method, args, token))
            response.headers["X-OAuth-Scopes"] = ",".join(self.scopes)
        await asyncio.sleep(self.latency / 2)
        if self.confirm_posts and WRITES.get(method) == "post":
            await self.confirm_posts.wait()
        if fault.drop and transport:
            transport.abort()
        return response

    def _fault(self, write, text):
        for index, fault in enumerate(self._faults):
            if fault.write == write and (not fault.when or fault.when(unescape(text))):
                return self._faults.pop(index)
        return Fault()

    def _spend(self, method, channel):
        """Counts the call, or gives the seconds until it would be allowed."""
        if not self.limits or method not in PER_MINUTE:
            return 0
        limits = [(method, self.tier_1_burst if PER_MINUTE[method] == 1 else PER_MINUTE[method], 60)]
        if method == "chat.postMessage":
            limits.append((channel, 5, 5))
        now = self.clock()
        wait = 0
        for key, count, seconds in limits:
            window = self._windows[key]
            while window and window[0] <= now - seconds:
                window.popleft()
            if len(window) >= max(1, int(count * self.limits)):
                wait = max(wait, window[0] + seconds - now)
        if not wait:
            for key, _, _ in limits:
                self._windows[key].append(now)
        return wait

    def _run(self, method, args, token):
        try:
            require(token in (BOT_TOKEN, APP_TOKEN), "invalid_auth")
            require(token in self.tokens, "token_revoked")
            require((token == APP_TOKEN) == (method == "apps.connections.open"), "not_allowed_token_type")
            require(method not in self.errors, self.errors.get(method))
            handler = getattr(self, "api_" + method.replace(".", "_").lower(), None)
            require(handler, "unknown_method")
            return {"ok": True, **(handler(args) or {})}
        except ApiError as refusal:
            if method.startswith(("chat.", "files.")):
                self.refused.append((method, str(refusal)))
            return {"ok": False, "error": str(refusal)}

    def _joined(self, channel):
        channel = self.dm(channel) if channel in self.users else channel
        require(channel in self.channels, "channel_not_found")
        require(self.channels[channel]["is_member"], "not_in_channel")
        require(not self.channels[channel].get("is_archived"), "is_archived")
        return channel

    def dm(self, user):
        channel = "D" + user[1:]
        self.channels.setdefault(channel, {"id": channel, "is_im": True, "user": user, "is_member": True})
        return channel

    def _own(self, args):
        message = self.messages[args.get("channel")].get(args.get("ts"))
        require(message, "message_not_found")
        self._joined(args["channel"])
        require(message["ts"] in self.shown, "cant_update_message")
        return message

    def _content(self, args):
        text = args.get("text") or ""
        blocks = args.get("blocks") or []
        markdown = markdown_of(args)
        require(not (markdown and (text or blocks)), "markdown_text_conflict")
        require(text.strip() or blocks or markdown.strip(), "no_text")
        require(len(markdown) <= 12_000, "msg_too_long")
        return {"text": text[:40_000] or markdown, "blocks": self._blocks(args)}

    def _blocks(self, args):
        blocks = args.get("blocks") or []
        check_blocks(blocks)
        require(self.refused_blocks.isdisjoint(block["type"] for block in blocks), "invalid_blocks")
        return blocks

    def _show(self, message, args, posted=False):
        """Records what people now see, and whom the write would have disturbed."""
        shown = self.shown.setdefault(message["ts"], Shown(message["ts"]))
        blocks = message.get("blocks", [])
        prose = [block for block in blocks if block["type"] in ("section", "context")]
        texts = [part for part in objects_in(prose) if isinstance(part.get("text"), str)]
        seen = "" if any(block["type"] == "section" for block in prose) else unescape(message["text"])
        for block in prose:
            gap = "\n\n" if block["type"] == "context" else "\n"
            for part in block.get("elements") or [block["text"]]:
                seen += (gap if seen else "") + _as_seen(part)
        shown.versions.append((time.monotonic(), seen))
        controls = controls_in(blocks)
        buttons = [label for label, control in controls.items() if control["action_id"] in ("approve", "deny")]
        shown.buttons = buttons
        self.controls[shown.id] = list(controls)
        self.buttons_ever[shown.id] |= controls

        markup = "\n".join([message["text"], *(part["text"] for part in texts if part["type"] != "plain_text")])
        pinged = re.findall(r"<(?:@|!subteam\^|!(?=channel|here|everyone))(\w+)[|>]", markup)
        auto_linked = [part["text"] for part in texts if part["type"] == "mrkdwn" and not part.get("verbatim")]
        if is_true(args.get("link_names")):
            auto_linked.append(message["text"])
        pinged += re.findall(r"@(channel|here|everyone)\b", "\n".join(auto_linked))
        if posted and buttons:
            shown.notified = [f"slack:{who}" for who in dict.fromkeys(pinged)]
        else:
            self.pings += dict.fromkeys(pinged)
        unfurls = is_true(args.get("unfurl_links", True)) or is_true(args.get("unfurl_media", True))
        if posted and unfurls:
            self.pings += re.findall(r"https?://[^\s|>]+", markup)
        return {"ts": message["ts"], "message": message}

    def _post(self, args, content, unfurls=True):
        channel = self._joined(args.get("channel"))
        origin = {"user": BOT, "bot_id": BOT_ID, "thread_ts": args.get("thread_ts"), "metadata": args.get("metadata")}
        message = self.keep(channel, origin | content)
        self._statuses.pop((channel, args.get("thread_ts")), None)
        self.echo(channel, message)
        return {"channel": channel, **self._show(message, args, posted=unfurls)}

    def _change(self, message, args, content):
        before = dict(message)
        message.update(content)
        self.echo(args["channel"], {"subtype": "message_changed", "message": message, "previous_message": before})
        return {"channel": args["channel"], **self._show(message, args)}

    def _streaming(self, ts):
        return ts in self.streams and self.clock() - self.streams[ts] < self.stream_lifetime

    def _page(self, key, items, args):
        start = int(args.get("cursor") or 0)
        end = start + min(int(args.get("limit", 100)), self.page_size)
        more = end < len(items)
        cursor = str(end) if more else ""
        return {key: items[start:end], "has_more": more, "response_metadata": {"next_cursor": cursor}}

    def api_auth_test(self, args):
        return {"user_id": BOT, "bot_id": BOT_ID, "team_id": TEAM, "user": "chatops", "team": "Home", "url": self.url}

    def api_apps_connections_open(self, args):
        origin = self.socket_origin or self.url.replace("http", "ws")
        return {"url": f"{origin}/socket?ticket={self.new_ts()}"}

    def api_chat_postmessage(self, args):
        return self._post(args, self._content(args))

    def api_chat_update(self, args):
        message = self._own(args)
        require(not self._streaming(message["ts"]), "streaming_state_conflict")
        require(len((args.get("text") or "").encode()) <= 4000, "msg_too_long")
        return self._change(message, args, self._content(args))

    def api_chat_delete(self, args):
        self._own(args)
        message = self.messages[args["channel"]].pop(args["ts"])
        self.echo(
            args["channel"], {"subtype": "message_deleted", "deleted_ts": args["ts"], "previous_message": message}
        )

    def api_chat_postephemeral(self, args):
        self._joined(args["channel"])
        self.ephemeral.append((args["user"], unescape(args["text"])))

    def api_chat_startstream(self, args):
        require(args.get("thread_ts"), "invalid_thread_ts")
        for name in ("recipient_user_id", "recipient_team_id"):
            require(args.get(name) or args["channel"].startswith("D"), f"missing_{name}")
        require(len(markdown_of(args)) <= 12_000, "msg_too_long")
        result = self._post(args, {"text": markdown_of(args)}, unfurls=False)
        self._note_addresses(result["message"])
        self.streams[result["ts"]] = self.clock()
        return result

    def api_chat_appendstream(self, args, last=False):
        message = self._own(args)
        require(self._streaming(message["ts"]), "message_not_in_streaming_state")
        require(last or markdown_of(args) or args.get("chunks"), "no_text")
        text = message["text"] + markdown_of(args)
        require(len(text) <= 12_000, "msg_too_long")
        result = self._change(message, args, {"text": text, "blocks": self._blocks(args) if last else []})
        self._note_addresses(message)
        return result

    def _note_addresses(self, streamed):
        """The streaming methods take no option against unfurling, so any address in them counts as fetched."""
        self.pings += ADDRESS.findall(json.dumps([streamed["text"], streamed.get("blocks")]))

    def api_chat_stopstream(self, args):
        result = self.api_chat_appendstream(args, last=True)
        del self.streams[args["ts"]]
        return result

    def api_reactions_add(self, args):
        require(args["timestamp"] in self.messages[args["channel"]], "message_not_found")
        self.reactions.add((args["timestamp"], args["name"]))

    def api_reactions_remove(self, args):
        require((args["timestamp"], args["name"]) in self.reactions, "no_reaction")
        self.reactions.remove((args["timestamp"], args["name"]))

    def api_assistant_threads_setstatus(self, args):
        channel = self._joined(args["channel_id"])
        require("status" in args, "invalid_arguments")
        require(args.get("thread_ts") in self.messages[channel], "invalid_thread_ts")
        self._statuses[channel, args["thread_ts"]] = (args["status"], self.clock())

    def api_files_getuploadurlexternal(self, args):
        require(int(args["length"]) > 0, "invalid_arguments")
        file = "F" + self.new_ts().replace(".", "")
        self.files[file] = (args["filename"], None)
        return {"file_id": file, "upload_url": f"{self.url}/files/{file}"}

    def api_files_completeuploadexternal(self, args):
        files = dict(self.files[file["id"]] for file in args["files"])
        require(None not in files.values(), "file_not_found")
        result = self._post({**args, "channel": args["channel_id"]}, {"text": args.get("initial_comment", "")})
        self.pings += ADDRESS.findall(args.get("initial_comment", ""))
        self.shown[result["ts"]].files = files
        result["message"]["files"] = [{"name": name} for name in files]

    def api_users_list(self, args):
        return self._page("members", list(self.users.values()), args)

    def api_users_info(self, args):
        require(args["user"] in self.users, "user_not_found")
        return {"user": self.users[args["user"]]}

    def api_usergroups_users_list(self, args):
        require(args["usergroup"] in self.groups, "no_such_subteam")
        return {"users": self.groups[args["usergroup"]]}

    def api_conversations_list(self, args):
        return self._page("channels", [channel for channel in self.channels.values() if "name" in channel], args)

    def api_conversations_info(self, args):
        require(args["channel"] in self.channels, "channel_not_found")
        return {"channel": self.channels[args["channel"]]}

    def api_conversations_open(self, args):
        require(args["users"] in self.users, "user_not_found")
        return {"channel": {"id": self.dm(args["users"])}}

    def _since(self, args):
        messages = self.messages[self._joined(args["channel"])].values()
        return [message for message in messages if float(message["ts"]) > float(args.get("oldest", 0))]

    def api_conversations_history(self, args):
        roots = [message for message in self._since(args) if message.get("thread_ts", message["ts"]) == message["ts"]]
        if "oldest" in args and "latest" not in args:  # as users of the real one report, it then begins at `oldest`
            page = self._page("messages", roots, args)
            return page | {"messages": page["messages"][::-1]}
        return self._page("messages", roots[::-1], args)

    def api_conversations_replies(self, args):
        root = self.messages[args["channel"]].get(args["ts"])
        require(root, "thread_not_found")
        replies = [reply for reply in self._since(args) if reply.get("thread_ts") == root["ts"] and reply is not root]
        return self._page("messages", [root, *replies], args)

"""The people who use Teams, and the signed activities that it posts to the bot."""

import asyncio
import html
import json
import mimetypes
import uuid
from contextlib import suppress
from datetime import UTC, datetime

import aiohttp

from .platform import Sent
from .teams_api import APP, BOT, PASSWORD, TEAM, TENANT, FakeTeamsApi
from .teams_graph import card_attachment, identity

FILE = "application/vnd.microsoft.teams.file.download.info"
MENTION = {"type": "mention", "text": "<at>deploy</at>", "mentioned": {"id": BOT, "name": "deploy"}}


class FakeTeams(FakeTeamsApi):
    """The bot is called "deploy", and may hear its channels. A channel named "group..." is a group chat."""

    name = "teams"

    async def __aenter__(self):
        self._client = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0, force_close=True))
        await super().__aenter__()
        return self

    async def __aexit__(self, *error):
        await self._client.close()
        await super().__aexit__(*error)

    def environment(self):
        return {
            "TEAMS_APP_ID": APP,
            "TEAMS_APP_PASSWORD": PASSWORD,
            "TEAMS_TENANT_ID": TENANT,
            "TEAMS_OPENID_METADATA_URL": f"{self.url}/openid",
            "TEAMS_TOKEN_URL": f"{self.url}/token",
            "TEAMS_GRAPH_URL": f"{self.url}/graph",
        }

    async def connected(self):
        """Announces the installation, as Teams does."""
        self._token = self.sign()
        self.advance(2)  # a real start outlasts the short rate windows, which the new process knows nothing of
        async with asyncio.timeout(30):
            while True:
                with suppress(aiohttp.ClientError):
                    status, _ = await self.post(self.activity("installationUpdate", "ann", self._channel("ops")))
                    if status == 200:
                        return
                await asyncio.sleep(0.02)

    def user_id(self, user):
        return f"teams:{self.member(user)['aadObjectId']}"

    def member(self, user):
        entra = str(uuid.uuid5(uuid.NAMESPACE_DNS, user))
        member = {"id": f"29:{user}", "name": user, "aadObjectId": entra, "tenantId": TENANT, "userRole": "user"}
        return self.members.setdefault(entra, member)

    def channel_id(self, channel):
        return f"teams:{self._channel(channel)}"

    def group_id(self, group, members):
        return None

    def _channel(self, name):
        is_chat = name.startswith("group")
        channel_id = f"19:{name}@thread.v2" if is_chat else f"19:{name}@thread.tacv2"
        self.channels[channel_id] = None if is_chat else name
        return channel_id

    def _conversation_type(self, channel_id):
        if self.channels[channel_id]:
            return "channel"
        return "personal" if channel_id.startswith("a:") else "groupChat"

    def activity(self, kind, user, conversation, **fields):
        channel = conversation.partition(";")[0]
        scope = self._conversation_type(channel)
        details = {"team": {"id": TEAM}, "channel": {"id": channel}} if scope == "channel" else {}
        return {
            "type": kind,
            "id": self.new_id(),
            "timestamp": datetime.now(UTC).isoformat(),
            "localTimezone": "Europe/Warsaw",
            "channelId": "msteams",
            "serviceUrl": self.service_url,
            "from": {key: self.member(user)[key] for key in ("id", "name", "aadObjectId")},
            "recipient": {"id": BOT, "name": "deploy"},
            "conversation": {"id": conversation, "conversationType": scope, "tenantId": TENANT},
            "channelData": {"tenant": {"id": TENANT}, **details},
        } | fields

    async def post(self, activity, token=None):
        """Returns the bot's status and its JSON, if any."""
        headers = {"Authorization": f"Bearer {token or self._token}"}
        async with self._client.post(f"{self.bot_url}/api/messages", json=activity, headers=headers) as response:
            answer = await response.json() if response.content_type == "application/json" else None
            return response.status, answer

    async def deliver(self, activity):
        status, answer = await self.post(activity)
        assert status == 200, status
        return answer

    async def say(
        self, text, user="ann", channel="ops", thread=None, mention=True, files=None, bot=False, cards=(), **rich
    ):
        """Also takes `markup`, the message's HTML, and `quote`, a `Sent` or a `Shown`, or several as `quotes`."""
        if thread:
            channel = thread.channel
        activity_id = self.new_id()
        conversation = self._channel(channel) if channel else self.chat(self.member(user)["aadObjectId"])
        in_team = bool(self.channels[conversation])
        if in_team:
            conversation = thread.thread if thread else f"{conversation};messageid={activity_id}"
        markup = rich.get("markup") or f"<p>{html.escape(text)}</p>"
        attached = [self._attach(name, content) for name, content in (files or {}).items()]
        # Outside a personal chat a file stays in SharePoint, and the activity has only a tag for it.
        hidden = [each for each in attached if channel and each["contentType"] == FILE]
        references = [{"id": self.new_id(), "contentType": "reference", "name": each["name"]} for each in hidden]
        tags = "".join(f'<attachment id="{each["id"]}"></attachment>' for each in references)
        copy = {"contentType": "text/html", "content": markup + tags}
        attachments = [copy, *cards, *(each for each in attached if each not in hidden)]
        written = self._text_and_entities(text, mention and channel)
        for quote in [rich["quote"]] if "quote" in rich else rich.get("quotes", ()):
            written["text"] = f'<quoted messageId="{quote.id}"/> {written["text"]}'
            written["entities"].append(self._quoted_reply(quote))
        activity = self.activity("message", user, conversation, id=activity_id, attachments=attachments, **written)
        sender = identity("user", self.member(user)["aadObjectId"], user)
        if bot:
            activity["from"] = {"id": f"28:{user}", "name": user}
            sender = identity("application", user, user)
        stored_cards = [card_attachment(f"card{number}", card) for number, card in enumerate(cards)]
        self.graph.add(conversation, activity_id, sender, markup, [*stored_cards, *references])
        # Without a mention, only people's messages are passed on, and only with the team's consent.
        if not in_team or mention or (self.graph.granted and not bot):
            await self.deliver(activity)
        return Sent(activity_id, channel, conversation, user, activity)

    def _quoted_reply(self, quote):
        is_persons = isinstance(quote, Sent)
        name, text = (quote.user, quote.event["text"]) if is_persons else ("deploy", quote.text)
        quoted = {"messageId": quote.id, "senderName": name, "preview": text[:40], "isReplyDeleted": False}
        return {"type": "quotedReply", "quotedReply": quoted | {"senderId": f"29:{name}"}}

    def _text_and_entities(self, text, mention):
        text = html.escape(text, quote=False)
        if mention:
            return {"text": f"{MENTION['text']} {text}", "entities": [MENTION]}
        return {"text": text, "entities": []}

    def _attach(self, name, content):
        file_id = self.new_id()
        self.files[file_id] = content
        media_type, _ = mimetypes.guess_type(name)
        if media_type and media_type.startswith("image/"):
            url = f"{self.service_url}v3/attachments/{file_id}/views/original"
            return {"contentType": "image/*", "contentUrl": url}
        return {"contentType": FILE, "name": name, "content": {"downloadUrl": f"{self.url}/sharepoint/{file_id}"}}

    async def redeliver(self, sent):
        await self.deliver(sent.event)

    async def edit(self, sent, text, mention=True):
        if stored := self.graph.messages.get(sent.id):
            self.graph.add(sent.thread, sent.id, stored["from"], f"<p>{html.escape(text)}</p>")
        await self.deliver(
            sent.event | {"type": "messageUpdate"} | self._text_and_entities(text, mention and sent.channel)
        )

    async def delete(self, message):
        self.graph.delete(message.id)
        if isinstance(message, Sent):
            await self.deliver(self.activity("messageDelete", message.user, message.thread, id=message.id))
        else:
            del self.conversations[message.id]

    async def press(self, shown, label, user="ann", **inputs):
        """The client adds the values of the card's `inputs` to the button's data."""
        action = self.actions[shown.id][label]
        action = action | {"data": action["data"] | inputs}
        conversation = self.conversations[shown.id]
        value = {"action": {key: action[key] for key in ("type", "verb", "data")}, "trigger": "manual"}
        invoke = self.activity(
            "invoke", user, conversation, name="adaptiveCard/action", value=value, replyToId=shown.id
        )
        answer = await self.deliver(invoke)
        assert (answer["statusCode"], answer["type"]) == (200, "application/vnd.microsoft.activity.message")
        return answer["value"] or None

    async def submit(self, shown, label, user="ann"):
        """Presses the button in a client that knows only Action.Submit."""
        value = self.actions[shown.id][label]["fallback"]["data"]
        await self.deliver(
            self.activity("message", user, self.conversations[shown.id], value=value, replyToId=shown.id)
        )

    async def rate(self, shown, reaction, user="ann", comment=""):
        """Presses "like" or "dislike" under an answer."""
        assert self.activities[shown.id]["channelData"]["feedbackLoop"] == {"type": "default"}
        form = json.dumps({"feedbackText": comment})
        value = {"actionName": "feedback", "actionValue": {"reaction": reaction, "feedback": form}}
        invoke = self.activity("invoke", user, self.conversations[shown.id], name="message/submitAction", value=value)
        assert await self.deliver(invoke | {"replyToId": shown.id}) in ({}, None)

    async def react(self, shown, reaction, user="ann"):
        added = {"reactionsAdded": [{"type": reaction}], "replyToId": shown.id}
        await self.deliver(self.activity("messageReaction", user, self.conversations[shown.id], **added))

    def replies(self, sent):
        return self._shown_in(sent.thread)

    def direct_messages(self, user):
        return self._shown_in(self.chat(self.member(user)["aadObjectId"]))

    def _shown_in(self, conversation):
        return [shown for shown in self.shown.values() if self.conversations.get(shown.id) == conversation]

"""Plain Bolt and openai: a placeholder, one edit a second, the SDK's retry handler for 429s, history in SQLite."""

import os
import time

import aiosqlite
from openai import AsyncOpenAI
from slack_bolt.async_app import AsyncApp
from slack_sdk.http_retry.builtin_async_handlers import AsyncRateLimitErrorRetryHandler
from slack_sdk.web.async_client import AsyncWebClient

slack = AsyncWebClient(os.environ["SLACK_BOT_TOKEN"], base_url=os.environ["SLACK_API_URL"])
slack.retry_handlers.append(AsyncRateLimitErrorRetryHandler(max_retry_count=5))
app, openai = AsyncApp(client=slack), AsyncOpenAI(base_url=os.environ["OPENAI_BASE_URL"])
history = aiosqlite.connect("history.db", isolation_level=None)


@app.event("app_mention")
async def answer(event, client):
    channel, thread = event["channel"], event.get("thread_ts", event["ts"])
    placeholder = await client.chat_postMessage(channel=channel, thread_ts=thread, text="…")
    await history.execute("INSERT INTO messages VALUES (?, 'user', ?)", (thread, event["text"]))
    rows = await history.execute_fetchall("SELECT role, text FROM messages WHERE thread = ?", (thread,))
    messages = [{"role": role, "content": text} for role, text in rows]
    text, edited = "", 0
    async for chunk in await openai.chat.completions.create(model="fake-model", messages=messages, stream=True):
        text += (chunk.choices and chunk.choices[0].delta.content) or ""
        if text and time.monotonic() - edited >= 1:
            await client.chat_update(channel=channel, ts=placeholder["ts"], text=text)
            edited = time.monotonic()
    await client.chat_update(channel=channel, ts=placeholder["ts"], text=text)
    await history.execute("INSERT INTO messages VALUES (?, 'assistant', ?)", (thread, text))


async def open_history(_):
    await history
    await history.executescript("PRAGMA journal_mode = WAL")
    await history.executescript("CREATE TABLE messages (thread, role, text); CREATE INDEX threads ON messages (thread)")


server = app.server(port=int(os.environ["PORT"]), host=os.environ["HOST"])
server.web_app.on_startup.append(open_history)
server.start()

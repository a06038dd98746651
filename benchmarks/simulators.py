"""The tests' simulators, adapted for measuring, and the loads of questions that are sent through them."""

import asyncio
import time
from itertools import cycle

import aiohttp

from tests.fakes.model import FakeModel, Says, delta, event
from tests.fakes.platform import Shown
from tests.fakes.slack import FakeSlack

from .scoring import DELAY, PACE, PATIENCE, word

QUESTION = "How do I roll back a deployment?"
"""The sample runbooks answer it, so each turn pays for a search, a context block and the choice of sources."""
_WORDINGS = (
    "How do I roll back the {} deployment?",
    "The last release of {} was botched. How do I undo it?",
    "DiskAlmostFull is firing on the {} node, what should I check?",
    "We are running out of room on the volume of {}",
    "Browsers will soon distrust the {} site. How do I get that renewed?",
    "Why has the certificate of {} not been renewed?",
    "Nobody can use {} at all. Who do I wake up?",
    "Does a slow {} count as a SEV2?",
    "When is the write-up of yesterday's {} outage due?",
    "Is it safe to revert {} after a schema change?",
    "Who owns {}, and what language is it written in?",
    "What is eating all the storage on the {} host?",
    "Can you explain how {} retries failed requests?",
)
_SERVICES = (
    *("billing", "checkout", "search", "gateway", "accounts", "inventory", "mailer", "ledger", "catalog"),
    *("payments", "reports", "uploads", "scheduler", "profiles", "shipping", "pricing", "reviews"),
)
SHAPES = {
    # What comes before word n, and what opens the text.
    "paragraphs": (lambda n: " " if n % 30 else "\n\n", ""),
    "sentences": (lambda n: " " if n % 15 else ". The " if n % 60 else ".\n\nThe ", ""),
    "no sentence ends": (lambda n: " ", ""),
    "no spaces": (lambda n: "", ""),
    "closed fences": (lambda n: " " if n % 10 else "\n" if n % 100 else "\n```\n\n```\n", "```\n"),
    "an unclosed fence": (lambda n: " " if n % 10 else "\n", "```\n"),
}


def answer(words=150, shape="paragraphs", delay=DELAY, pace=PACE):
    """Numbered words, one a chunk, each with its space in front as a model's tokens have it."""
    before, opening = SHAPES[shape]
    chunks = [(before(number) if number else opening) + word(number) for number in range(words)]
    if shape == "closed fences":
        chunks[-1] += "\n```"
    return Says(chunks, delay=delay, pace=pace)


class Model(FakeModel):
    """Gives `says` to everybody. It keeps to the clock: a word that is sent late does not delay the next.

    `says.hold` keeps back the last word.
    """

    def __init__(self, says):
        super().__init__()
        self.says, self.most_at_once = says, 0

    def respond(self, body):
        return self.says

    async def _say(self, request, stream, body, says):
        self.most_at_once = max(self.most_at_once, self.streaming)
        del self.requests[:-1], self.headers[:-1]
        begins = time.monotonic() + says.delay
        for number, chunk in enumerate(says.text):
            if says.hold and number == len(says.text) - 1:
                await says.hold.wait()
            if (wait := begins + number * says.pace - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            await stream.write(delta(content=chunk))
        end = delta("stop")
        if body.get("stream_options", {}).get("include_usage"):
            end += event(choices=[], usage={"prompt_tokens": 500, "completion_tokens": len(says.text)})
        await stream.write_eof(end + b"data: [DONE]\n\n")


class Slack(FakeSlack):
    """Sends one `app_mention` a question. With `echoes` it also sends every message event, the bot's own too."""

    def __init__(self, latency=0.08, limits=True, echoes=False):
        super().__init__(latency=latency, limits=limits, echoes=echoes)

    async def _announce(self, event):
        if self.echoes or event["event"]["type"] == "app_mention":
            await super()._announce(event)


class Http:
    """`POST /v1/turns`, with the methods of a simulated platform that `ask` needs."""

    name, bot_url = "http", None

    async def __aenter__(self):
        connector, headers = aiohttp.TCPConnector(limit=0), {"Authorization": "Bearer benchmark-api-token"}
        self._client = aiohttp.ClientSession(connector=connector, headers=headers, raise_for_status=True)
        return self

    async def __aexit__(self, *_):
        await self._client.close()

    def environment(self):
        # Everybody with the token is one person, whose limit would end the run.
        return {"CHATOPS_API_TOKEN": "benchmark-api-token", "CHATOPS_TURNS_PER_MINUTE": "1000000"}

    async def connected(self):
        pass

    def user_id(self, name):
        pass

    channel_id = user_id

    async def say(self, text, user=None, channel="ops", thread=None):
        memory = {"query": text} | ({"_say": thread.id} if thread else {})
        async with self._client.post(f"{self.bot_url}/v1/turns", json={"channel": channel, "memory": memory}) as reply:
            body = await reply.json()
        return Shown(body["memory"]["_say"], [(time.monotonic(), body["text"])])

    def replies(self, sent):
        return [sent]


def varied_questions():
    """221 different ones: in the sample runbooks' words, in other words, and about what they do not cover."""
    return (wording.format(service) for wording, service in zip(cycle(_WORDINGS), cycle(_SERVICES)))


def questions(platform, count, apart, channels, first=0):
    """(when, who, where) for each. The people and the channels exist from now on."""
    made = [(n * apart, f"person{first + n}", f"room{first + n % channels}") for n in range(count)]
    for _, user, channel in made:
        platform.user_id(user)
        platform.channel_id(channel)
    return made


async def ask(platform, load, words, patience=PATIENCE, texts=None):
    """Asks each question in a new thread, and waits for the last words. Gives (when it was asked, its messages)."""

    async def one(at, user, channel):
        await asyncio.sleep(at)
        text = next(texts) if texts else QUESTION
        return time.monotonic(), await platform.say(text, user=user, channel=channel)

    def lacks_end(sent):
        return not any(word(words - 1) in shown.text for shown in platform.replies(sent))

    asked = await asyncio.gather(*(one(*question) for question in load))
    waiting = [sent for _, sent in asked]
    deadline = max(at for at, _ in asked) + patience
    while (waiting := list(filter(lacks_end, waiting))) and time.monotonic() < deadline:  # noqa: ASYNC110
        await asyncio.sleep(0.25)
    await asyncio.sleep(0.5)  # what follows the last word, such as closing a stream, is part of the cost
    return [(at, [shown.versions for shown in platform.replies(sent)]) for at, sent in asked]

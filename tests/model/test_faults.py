"""Retries, the fallback, and what is learnt from refusals."""

import asyncio
import logging
import subprocess
import sys
import time
from contextlib import aclosing

import pytest

from chatops.model.contract import Completion, ContextFull
from chatops.model.faults import refused
from chatops.model.retries import AS_FALLBACK, BEFORE_FALLBACK, NO_FALLBACK
from tests.fakes.model import Fails, FakeModel, Raw, Says, delta, event
from tests.fakes.server import free_port, until
from tests.model.asking import ask, called, configured, request, user


@pytest.mark.parametrize(
    "failure",
    [
        Fails(429),
        Fails(503),
        Raw(b"<html>Bad gateway</html>", status=502, content_type="text/html"),
        Raw(b""),
        Says(drop=True),
        Says(["<think>", "hm", "</think>", "\n"], drop=True),
        Raw(event(error={"message": "Overloaded"})),
        Raw(delta(tool_calls=[{"function": {"name": "a"}}]) + b'data: {"choi'),
        Raw(delta(tool_calls=[{"function": {"name": "a"}}])),
        Says("late", delay=600),
        Raw([b": alive\n\n", delta()] * 10_000, pace=0.02),
    ],
)
async def test_a_failure_before_any_text_is_retried(fake, failure):
    fake.script(failure)
    heard = await ask(configured(CHATOPS_SILENCE_TIMEOUT=1))
    assert (heard.text, heard.calls, heard.error) == ("Hello there.", [], None)


@pytest.mark.parametrize(
    ("failure", "sentence"),
    [
        (Says("Half", drop=True), "broke off"),
        (Raw(delta(content="Half") + b'data: {"choi'), "broke off"),
        (Raw(delta(content="Half")), "broke off"),
        (Raw(delta(content="Half") + b'error: {"error": {"message": "No slot"}}\n\n'), "failed: No slot."),
        (Says("Half", hold=asyncio.Event()), "went silent"),
        (Raw(delta(content="Half") + b"event: error\ndata: Overloaded\n\n"), "failed: Overloaded."),
    ],
)
async def test_a_failure_after_text_is_not(fake, failure, sentence):
    fake.script(failure)
    heard = await ask(configured(CHATOPS_SILENCE_TIMEOUT=1, CHATOPS_FALLBACK_MODEL="other"))
    assert (heard.text, heard.usage.output_tokens) == ("Half", 1)
    assert sentence in str(heard.error)


@pytest.mark.parametrize("end", [delta("stop"), b"data: [DONE]\n\n"])
async def test_an_answer_is_whole_though_the_connection_stays_open(fake, end):
    fake.script(Raw([delta(content="Whole") + end, b""], pace=600))
    heard = await ask(configured(CHATOPS_SILENCE_TIMEOUT=600))
    assert (heard.text, heard.error) == ("Whole", None)


async def test_a_slow_reader_is_not_a_silent_model(fake):
    fake.script(Says("One two", hold=(hold := asyncio.Event())))
    async for chunk in configured(CHATOPS_SILENCE_TIMEOUT=1).stream(request()):
        await asyncio.sleep(1.2 if chunk == " two" else 0)
        if chunk == " two":
            hold.set()
    assert chunk == Completion("stop")


async def test_closing_the_stream_ends_the_request(fake):
    fake.script(Says("One", hold=asyncio.Event()))
    async with aclosing(configured().stream(request())) as events:
        await anext(events)
        assert await anext(events) == "One"
    await until(lambda: not fake.streaming)


async def test_retry_after_is_waited_for_unless_it_is_long(fake):
    fake.script(Fails(429, headers={"Retry-After": "1"}), "Now", Fails(429, headers={"Retry-After": "3600"}))
    started = time.monotonic()
    assert (await ask()).text == "Now"
    assert time.monotonic() - started >= 1
    assert "rate limit" in str((await ask()).error)


@pytest.mark.parametrize("policies", [[NO_FALLBACK], [BEFORE_FALLBACK, AS_FALLBACK]])
def test_an_overload_is_waited_out_for_over_ten_seconds_but_under_fifteen(policies):
    waits = []
    for policy in policies:
        own = []
        while (delay := policy.delay(refused(529, "", {}, 0), len(own) + 1, sum(own))) is not None:
            own.append(delay)
        waits += own
    assert 10 < sum(waits) < 15 and len(waits) < 15


def test_retry_after_as_a_date():
    assert refused(429, "", {"retry-after": "Thu, 01 Jan 1970 00:01:00 GMT"}, now=50).retry_after == 10


async def test_the_fallback_is_on_another_endpoint_and_gets_none_of_our_keys(fake, folder):
    fake.respond = lambda body: Fails(500, "Down", headers={"x-should-retry": "false"})
    async with FakeModel(key=None) as other:
        (folder / "chatops.toml").write_text(f'[models.spare]\nurl = "{other.url}/v1"\nname = "small"')
        model = configured(CHATOPS_FALLBACK_MODEL="spare", OPENAI_ORG_ID="org", OPENAI_CUSTOM_HEADERS="X-Key: k")
        other.script("Spare here.", Fails(400, "No"))
        heard = await ask(model)
        assert (heard.text, heard.usage.model, len(fake.requests)) == ("Spare here.", "spare", 1)
        assert other.requests[0]["model"] == "small"
        assert not [name for name in ("Authorization", "OpenAI-Organization", "X-Key") if name in other.headers[0]]
        both = str((await ask(model)).error)
        assert "(HTTP 500): Down." in both and "(HTTP 400): No." in both


@pytest.mark.parametrize(
    "failure",
    [
        Fails(400, "Too much", "context_length_exceeded"),
        Fails(400, "The total length of all messages is too long."),
        Fails(400, "prompt is too long: 210000 tokens > 200000 maximum"),
        Fails(400, "The input token count (9) exceeds the maximum number of tokens allowed (8)."),
        Fails(400, "request (5000 tokens) exceeds the available context size (4096 tokens)"),
        Raw(b'{"object": "error", "message": "This model\'s maximum context length is 8 tokens."}', status=400),
        Raw(b"<html>Too large</html>", status=413),
    ],
)
async def test_a_full_context(fake, failure):
    fake.script(failure)
    assert isinstance((await ask(configured(CHATOPS_FALLBACK_MODEL="other"))).error, ContextFull)
    assert len(fake.requests) == 1


@pytest.mark.parametrize(("name", "refused_key"), [("any", "max_tokens"), ("some", "stream_options")])
async def test_a_refused_parameter_is_replaced_once_and_remembered(fake, name, refused_key):
    refusal = Fails(400, f"Unsupported parameter: '{refused_key}'.", "unsupported_parameter", refused_key)
    fake.respond = lambda body: refusal if refused_key in body else Raw(delta(content="w") * 5)
    for _ in range(2):
        assert (await ask(configured(CHATOPS_MODEL=name), max_tokens=2)).text == "ww"
    assert [refused_key in body for body in fake.requests] == [True, False, False]
    assert all(body.keys() & {"max_tokens", "max_completion_tokens"} for body in fake.requests)


async def test_both_limit_names_refused(fake):
    fake.respond = lambda body: Fails(400, "Unsupported: max_tokens, max_completion_tokens")
    assert "Unsupported" in str((await ask()).error)
    assert len(fake.requests) == 2


async def test_a_reasoning_model_gets_time_and_tokens(fake):
    fake.script(Raw(delta(reasoning_content="hm") + delta("length")), Says("a b c d", delay=1.5))
    heard = await ask(configured(CHATOPS_SILENCE_TIMEOUT=1), max_tokens=3)
    assert (heard.text, heard.finish_reason) == ("a b c", "length")
    assert fake.requests[1]["max_tokens"] > 4000


async def test_a_model_that_thinks_in_silence_is_waited_for_the_second_time(fake):
    fake.respond = lambda body: Says("Thought.", delay=1)
    assert (await ask(configured(CHATOPS_SILENCE_TIMEOUT=0.5))).text == "Thought."


async def test_an_unknown_model_that_runs_out_while_thinking_is_given_more(fake):
    fake.script(Raw(delta(reasoning_content="hm") + delta("length")))
    assert (await ask(max_tokens=10)).text == "Hello there."
    assert [body["max_tokens"] > 4000 for body in fake.requests] == [False, True]


async def test_a_model_that_refuses_images_gets_a_note_instead(fake):
    content = [{"type": "text", "text": "What is it?"}, {"type": "image_url", "image_url": {"url": "data:,"}}]
    fake.script(Fails(400, "Invalid content type. image_url is only supported by certain models."))
    assert (await ask(exchanges=[user("What is it?", images=("data:,",))])).text == "Hello there."
    assert fake.requests[0]["messages"] == [{"role": "user", "content": content}]
    assert "What is it?\n[An image" in fake.requests[1]["messages"][0]["content"]


async def test_a_malformed_history_still_goes_out(fake):
    assert (await ask(exchanges=[user("half \ud83d", called("no such.tool", {}, "Broken"))])).text == "Hello there."


async def test_errors_are_sentences_without_secrets(fake, caplog):
    caplog.set_level(logging.INFO)
    url = f"{fake.url}/v1?code=query-secret-1"
    fake.script(Fails(400, f"Bad\n{url} with {fake.key}"), Raw(b"<html>Sign in</html>", content_type="text/html"))
    errors = [str((await ask(configured(OPENAI_BASE_URL=url))).error) for _ in range(2)]
    errors.append(str((await ask(configured(OPENAI_API_KEY="wrong-key"))).error))
    errors.append(str((await ask(configured(OPENAI_BASE_URL=f"http://me:pass-1@127.0.0.1:{free_port()}"))).error))
    for error, cause in zip(errors, ["HTTP 400", "check its URL", "refused the key", "was refused."], strict=True):
        assert cause in error and "\n" not in error
        assert not any(s in error + caplog.text for s in ("query-secret-1", fake.key, "wrong-key", "pass-1", "<html"))


async def test_no_cap_on_requests_in_flight(fake):
    hold = asyncio.Event()
    fake.respond = lambda body: Says("Hi", hold=hold)
    model = configured()
    answers = asyncio.gather(*(ask(model) for _ in range(150)))
    await until(lambda: fake.streaming == 150)
    hold.set()
    assert {heard.text for heard in await answers} == {"Hi"}


async def test_one_model_on_many_loops_leaves_nothing_open(fake, request):
    program = """
import asyncio
from tests.model.asking import ask, configured
model = configured()
for _ in range(3):
    print(asyncio.run(ask(model)).text)
"""
    command = [sys.executable, "-X", "dev", "-c", program]
    done = await asyncio.to_thread(subprocess.run, command, cwd=request.config.rootpath, capture_output=True, text=True)
    assert done.stdout == "Hello there.\n" * 3
    assert "unclosed" not in done.stderr.lower() and "Traceback" not in done.stderr


async def test_an_endpoint_that_wants_its_reasoning_back_gets_a_blank(fake):
    fake.script(Fails(400, "Missing `reasoning_content` field in the assistant message at message index 1."))
    assert (await ask(exchanges=[user("Hi", called("a", {}, "ok"))])).text == "Hello there."
    assert [message.get("reasoning_content") for message in fake.requests[1]["messages"]] == [None, " ", None]

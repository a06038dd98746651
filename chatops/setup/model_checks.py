"""Tries each model that the settings name. Offline, it checks only how they are set."""

import time
from typing import Literal

from ..core.errors import ChatopsError
from ..core.settings import Profile, Settings
from ..engine.access.spending import check_prices
from ..model import open_model
from ..model.choice import Hosted, choose
from ..model.contract import Completion, Model, ModelRequest
from ..model.shutdown import announced_dates, date_at_endpoint
from ..model.transcript import Exchange, Transcript
from .finding import Finding, Findings, fault, note, ok
from .offline import with_stand_in_secrets

ToolProtocol = Literal["native", "text"]

_MAX_TOKENS = 200
_WEATHER_TOOL: dict[str, object] = {
    "name": "get_weather",
    "description": "Current weather at a place.",
    "parameters": {"type": "object", "properties": {"location": {"type": "string"}}, "required": ["location"]},
}


async def check_models(settings: Settings, offline: bool) -> Findings:
    profiles = _effective_profiles(settings)
    for name, tool_protocol in _models_in_use(profiles):
        try:
            async for finding in _check_model(settings, name, tool_protocol, offline):
                yield finding
        except ChatopsError as error:
            yield fault(error)
    check_prices(settings, profiles)


def _effective_profiles(settings: Settings) -> list[Profile]:
    """The bot's own, and each channel's with the bot's values for what it leaves out."""
    profiles: list[Profile] = [settings]
    for channel in settings.channels.values():
        overrides = channel.model_dump(exclude_unset=True, include=set(Profile.model_fields))
        profiles.append(settings.model_copy(update=overrides))
    return profiles


def _models_in_use(profiles: list[Profile]) -> list[tuple[str | None, ToolProtocol]]:
    """Each once. A fallback is tried by itself, since it would hide a failure of the model before it."""
    models = []
    for profile in profiles:
        models.append((profile.model, profile.tool_protocol))
        if profile.fallback_model:
            models.append((profile.fallback_model, profile.tool_protocol))
    return list(dict.fromkeys(models))


async def _check_model(settings: Settings, name: str | None, tool_protocol: ToolProtocol, offline: bool) -> Findings:
    if offline:
        chosen = choose(with_stand_in_secrets(settings), name)
        yield ok(f"{name or 'The default model'} is set up. It was not tried.")
    else:
        chosen = choose(settings, name)
        model = open_model(settings, Profile(model=name, tool_protocol=tool_protocol))
        async for finding in _try_model(model):
            yield finding
    if isinstance(chosen, Hosted):
        async for finding in _check_shutdown_date(chosen, offline):
            yield finding


async def _check_shutdown_date(hosted: Hosted, offline: bool) -> Findings:
    """The endpoint's own date wins over the one that OpenAI has announced."""
    date = None
    if not offline and hosted.api != "messages":
        date = await date_at_endpoint(hosted)
    provider = hosted.url.netloc if date else "OpenAI"
    date = date or announced_dates().get(hosted.name)
    if date:
        yield note(f"{hosted.name} has the shutdown date {date} at {provider}. Choose a newer model.")


async def _try_model(model: Model) -> Findings:
    await model.start()
    try:
        yield await _try_streaming(model)
    except ChatopsError as error:
        yield fault(error, "Check CHATOPS_MODEL, the OPENAI_* or ANTHROPIC_* variables, or the entry under [models].")
        return
    yield await _try_tool_call(model)


async def _try_streaming(model: Model) -> Finding:
    started = time.monotonic()
    chunks, _ = await _ask(model, "Count from one to five, in words.")
    seconds = time.monotonic() - started
    name = model.description
    if not "".join(chunks).strip():
        return fault(f"{name} answers with no text.", "If it reasons first, raise reasoning_tokens under [models].")
    if len(chunks) == 1:
        return note(f"{name} sent its answer in one piece. A proxy may be holding back the stream.")
    return ok(f"{name} streams. A short answer took {seconds:.1f} s.")


async def _try_tool_call(model: Model) -> Finding:
    advice = "Choose another model, or try the other CHATOPS_TOOL_PROTOCOL (native or text)."
    try:
        _, completion = await _ask(model, "What is the weather in Paris? Use the tool.", _WEATHER_TOOL)
    except ChatopsError as error:
        return fault(f"A request with a tool failed. {error}", advice)
    if not completion.calls:
        return fault(f"{model.description} did not call a tool when asked to.", advice)
    return ok(f"{model.description} calls tools.")


async def _ask(model: Model, question: str, *tools: dict[str, object]) -> tuple[list[str], Completion]:
    """The answer's chunks of text, and how it ended."""
    transcript = Transcript((Exchange(question),))
    request = ModelRequest(transcript, question, _MAX_TOKENS, tools)
    events = [event async for event in model.stream(request)]
    chunks = [event for event in events if isinstance(event, str)]
    completion = next(event for event in events if isinstance(event, Completion))
    return chunks, completion

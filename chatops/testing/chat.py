"""A conversation with the team's bot and a scripted model, for a test to hold."""

import asyncio
import os
from collections.abc import Iterable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, Self

from ..core.settings import Settings, load_settings
from ..core.settings.plugins import platform_settings_classes
from ..engine.access.rights import check_roles
from ..knowledge.library import Knowledge
from ..tooling.catalog import Catalog
from ..tooling.folder import load_tools
from ..tooling.tool import Tool
from ..tooling.toolset import ToolSet
from .conversation import Conversation, Reply
from .model import ScriptedModel, Step
from .sandbox import open_sandbox, override_in_all_channels


class AsyncChat:
    """Use it in `async with`. Without `tools` it loads the tools folder. Other keywords are settings."""

    def __init__(self, tools: Iterable[Tool | ToolSet] | None = None, *, channel: str = "", **settings: Any) -> None:
        self.model = ScriptedModel()
        self._tools = None if tools is None else list(tools)
        self._channel = channel
        self._overrides = settings
        self._exit_stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        # What .env has for the tools is left out, so that a test reaches no real service with the developer's keys.
        given = load_settings().model_dump(exclude_unset=True) | {"environment": dict(os.environ)} | self._overrides
        settings = Settings.model_validate(_group_by_platform(given))
        async with AsyncExitStack() as stack:
            tools = await self._open_tools(stack, settings)
            knowledge = await self._open_knowledge(stack, settings)
            sandbox = await stack.enter_async_context(open_sandbox(settings, [tools], knowledge, self.model))
            self._conversation = Conversation(sandbox, self._channel)
            self._exit_stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._exit_stack.aclose()

    async def ask(self, text: str, *script: Step, user: str = "ann", roles: Iterable[str] = ()) -> Reply:
        """Says the text, which may also answer the bot's question. The model's next responses are `script`."""
        self.model.script(*script)
        return await self._conversation.ask(text, user, roles)

    async def approve(self, user: str | None = None, roles: Iterable[str] | None = None) -> Reply:
        """Presses Approve as that person. By default it is somebody who may approve."""
        return await self._conversation.press(True, user, roles)

    async def deny(self, user: str | None = None, roles: Iterable[str] | None = None) -> Reply:
        return await self._conversation.press(False, user, roles)

    async def _open_tools(self, stack: AsyncExitStack, settings: Settings) -> Catalog:
        if self._tools is None:
            tools = await stack.enter_async_context(load_tools(settings))
            check_roles(settings, tools.values())
            return tools
        for item in self._tools:
            if isinstance(item, ToolSet):
                stack.push_async_callback(item.close)
        tools = Catalog(self._tools)
        await tools.start()
        return tools

    async def _open_knowledge(self, stack: AsyncExitStack, settings: Settings) -> Knowledge:
        """Empty unless the test names the folder, because indexing takes time."""
        if "knowledge_dir" not in self._overrides:
            return Knowledge(override_in_all_channels(settings, knowledge_dir=Path(os.devnull)))
        knowledge = await stack.enter_async_context(Knowledge(settings))
        await knowledge.ready()
        return knowledge


class Chat:
    """`AsyncChat` for a synchronous test. Use it in `with`."""

    def __init__(self, tools: Iterable[Tool | ToolSet] | None = None, *, channel: str = "", **settings: Any) -> None:
        self._chat = AsyncChat(tools, channel=channel, **settings)
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)  # leaves the thread's own loop alone
        self.model = self._chat.model

    def __enter__(self) -> Self:
        try:
            self._runner.run(self._chat.__aenter__())
        except BaseException:
            self._runner.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with self._runner:
            self._runner.run(self._chat.__aexit__())

    def ask(self, text: str, *script: Step, user: str = "ann", roles: Iterable[str] = ()) -> Reply:
        return self._runner.run(self._chat.ask(text, *script, user=user, roles=roles))

    def approve(self, user: str | None = None, roles: Iterable[str] | None = None) -> Reply:
        return self._runner.run(self._chat.approve(user, roles))

    def deny(self, user: str | None = None, roles: Iterable[str] | None = None) -> Reply:
        return self._runner.run(self._chat.deny(user, roles))


def _group_by_platform(given: dict[str, Any]) -> dict[str, Any]:
    """Moves the settings that belong to a platform, such as `slack_delivery`, into `platform_settings`."""
    values = dict(given)
    platform_settings = {}
    for platform, settings_class in platform_settings_classes().items():
        own_values = {name: values.pop(name) for name in settings_class.model_fields if name in values}
        if own_values:
            platform_settings[platform] = settings_class.model_validate(own_values)
    return {"platform_settings": platform_settings} | values

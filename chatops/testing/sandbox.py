"""A bot on the test adapter, with a temporary database."""

import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from ..app.assembly import assemble
from ..core.settings import Profile, Settings
from ..engine.access.profiles import Profiles
from ..engine.answers.run_report import RunReport
from ..knowledge.library import Knowledge
from ..model.contract import Model
from ..store.connect import open_database
from ..store.record import TurnRecord
from ..store.turn_store import TurnStore
from ..tooling.catalog import Catalog, ToolSource
from .adapter import TestAdapter

P = TypeVar("P", bound=Profile)


@dataclass(frozen=True)
class Sandbox:
    adapter: TestAdapter
    profiles: Profiles
    tools: Catalog
    store: TurnStore
    reports: list[RunReport] = field(default_factory=list)
    ended: list[TurnRecord] = field(default_factory=list)


def override_in_all_channels(settings: Settings, **values: Any) -> Settings:
    """A copy of the settings that has these values at the top and in every channel's profile."""

    def changed(profile: P) -> P:
        known = {key: value for key, value in values.items() if key in type(profile).model_fields}
        return profile.model_copy(update=known)

    channels = {pattern: changed(profile) for pattern, profile in settings.channels.items()}
    return changed(settings).model_copy(update={"channels": channels})


@asynccontextmanager
async def open_sandbox(
    settings: Settings, tools: Sequence[ToolSource], knowledge: Knowledge, model: Model | None = None
) -> AsyncIterator[Sandbox]:
    """Tools' roles and approvals apply. `allow`, `deny`, the rate limit and the daily caps are switched off."""
    no_caps = dict.fromkeys(name for name in Settings.model_fields if name.startswith("daily_"))
    settings = override_in_all_channels(
        settings, allow=None, deny=(), turns_per_minute=sys.maxsize, roles=dict(settings.roles), **no_caps
    )
    with TemporaryDirectory(prefix="chatops-") as folder:
        async with open_database(f"sqlite:///{folder}/chatops.db") as database:
            bot = assemble(settings, database, tools, knowledge, model)
            sandbox = Sandbox(TestAdapter(settings, bot.inbox, bot.budget), bot.profiles, bot.tools, bot.store)
            bot.platforms.add(sandbox.adapter)
            bot.runner.observers.append(sandbox.reports.append)
            bot.store.on_end.append(sandbox.ended.append)
            try:
                yield sandbox
            finally:
                await bot.close()

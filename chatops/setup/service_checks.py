"""Tries the database and the platforms. Offline, it checks only how they are set."""

import asyncio
from typing import cast

from ..core.settings import Settings
from ..platform.contract import Adapter, Inbox
from ..platform.pacing.budget import MemoryBudget
from ..platform.pacing.writer import Gone, WriteFailed
from ..platform.registry import adapter_class
from ..store.adapter_values import AdapterValues
from ..store.connect import is_shared, open_database, parse_url
from ..store.database import StoreError
from ..store.health import check_store
from ..store.sqlite_file import SqliteFile
from .finding import Finding, Findings, fault, note, ok

_PLATFORM_TIMEOUT_SECONDS = 30
_DATABASE_TIMEOUT_SECONDS = 120


async def check_database(settings: Settings, offline: bool) -> Findings:
    url = settings.database_url.get_secret_value()
    database_name = parse_url(url).database
    if offline:
        yield ok("DATABASE_URL is well formed.")
        return
    file = None if is_shared(url) else SqliteFile(database_name or "")
    if file and file.was_deleted():  # opening it would make an empty one
        yield fault(f"{database_name} has been deleted.", "Put a backup there, or start the bot for an empty one.")
        return
    is_new = file and not file.path.exists()
    try:
        if file and not is_new:
            file.check_writable()
        async with open_database(url) as database:
            await asyncio.wait_for(check_store(database), _DATABASE_TIMEOUT_SECONDS)
    except StoreError as error:
        yield fault(error, "Check DATABASE_URL, and that the bot may write there. If it is damaged, restore a backup.")
    except TimeoutError:
        yield fault(f"The database gave no answer in {_DATABASE_TIMEOUT_SECONDS} s.", "Is a table locked?")
    else:
        state = "did not exist, and has been created" if is_new else "is sound, up to date and takes writes"
        yield ok(f"{database_name} {state}.")


class _SavedValues:
    """Lets an adapter try what a running bot has learnt, such as a channel."""

    def __init__(self, settings: Settings) -> None:
        self._url = settings.database_url.get_secret_value()

    async def load_value(self, name: str) -> str | None:
        file = None if is_shared(self._url) else SqliteFile(parse_url(self._url).database or "")
        if file and not file.path.exists():
            return None  # opening it would make an empty one
        try:
            async with open_database(self._url) as database:
                return await AdapterValues(database).get(name)
        except StoreError:  # the database's own check names it
            return None


async def check_platform(settings: Settings, name: str, offline: bool) -> Findings:
    inbox = cast(Inbox, _SavedValues(settings))  # the adapter never listens here
    adapter = adapter_class(name)(settings, inbox, MemoryBudget())  # raises if a setting is missing
    for sentence in adapter.unsupported_settings():
        yield fault(sentence)
    if offline:
        yield ok("Its settings are complete. They were not tried.")
        return
    for finding in await _try_out(adapter):
        yield finding


async def _try_out(adapter: Adapter) -> list[Finding]:
    advice = f"Check the network, and any {adapter.name.upper()}_*_URL."
    try:
        async with asyncio.timeout(_PLATFORM_TIMEOUT_SECONDS):
            await adapter.start()
            faults = [fault(sentence) for sentence in await adapter.diagnose()]
            notes = [note(sentence) for sentence in await adapter.improvements()]
            return [*(faults or [ok("It accepts the credentials.")]), *notes]
    except TimeoutError:
        return [fault(f"It gave no answer in {_PLATFORM_TIMEOUT_SECONDS} s.", advice)]
    except Gone as refusal:  # the platform answered, so the network is not to blame
        return [fault(refusal)]
    except WriteFailed as outage:
        return [fault(outage, advice)]
    finally:
        await adapter.close()


async def check_platforms_left_off(settings: Settings) -> Findings:
    """`serve` says nothing of a platform that is set up but for its secret."""
    for platform_settings in settings.platform_settings.values():
        if platform_settings.is_on():
            continue
        if reason := platform_settings.why_off():
            yield note(reason)

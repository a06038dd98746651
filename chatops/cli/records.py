"""`chatops audit`, `usage` and `forget`: the operator's view of the store."""

import json
import math
import time
from datetime import UTC, datetime
from functools import partial

from tzlocal import get_localzone

from ..core.console import local_user
from ..core.errors import ChatopsError
from ..core.settings import Settings
from ..engine.access.spending import usage_report
from ..engine.records import lifecycle
from ..engine.tool_calls.moments import past_moment
from ..store import audit, selection, usage
from ..store.connect import open_database
from ..store.turn_store import TurnStore
from .notes import remove_note
from .table import print_table


async def show_audit(
    settings: Settings, user: str | None, tool: str | None, since: str | None, until: str | None, as_json: bool
) -> None:
    query = partial(audit.entries, user=user, tool=tool, since=timestamp(since, 0), until=timestamp(until, math.inf))
    async with open_database(settings.database_url.get_secret_value()) as database:
        entries = await database.read(query)
    if as_json:
        for entry in entries:
            print(entry.as_json())
    else:
        headings = ["when", "who", "where", "event", "tool", "arguments", "approver", "outcome", "seconds"]
        print_table(headings, map(_audit_row, entries))


def _audit_row(entry: audit.Entry) -> list[object]:
    when = f"{datetime.fromtimestamp(entry.at):%Y-%m-%d %H:%M:%S}"
    arguments = json.dumps(entry.arguments)
    approver = entry.approver or ""
    seconds = "" if entry.seconds is None else entry.seconds
    return [when, entry.user, entry.channel, entry.event, entry.tool, arguments, approver, entry.outcome, seconds]


async def show_usage(settings: Settings, by: str, since: str | None, as_json: bool) -> None:
    day = datetime.fromtimestamp(timestamp(since, 0), UTC).date().isoformat()
    async with open_database(settings.database_url.get_secret_value()) as database:
        rows = await database.read(partial(usage.since, day=day))
        rated = await database.read(partial(usage.rated_since, day=day))
    lines = usage_report(settings, rows, rated, by)
    if as_json:
        print(json.dumps(lines, indent=2))
        return
    for line in lines:
        if line["cost"] != "unknown":
            line["cost"] = f"${line['cost']:.4f}"
    headings = [by, "requests", "input tokens", "output tokens", "cost", "cached tokens", "thumbs up", "thumbs down"]
    print_table(headings, [list(line.values()) for line in lines])


async def forget(settings: Settings, user: str | None, channel: str | None, note: int | None) -> None:
    if sum(map(bool, (user, channel, note))) != 1:
        raise ChatopsError("Give either --user or --channel, or --note.")
    if note:
        await remove_note(settings, note)
        return
    if user and ":" not in user:
        raise ChatopsError(f"Name the person with the platform, as in slack:{user}.")
    if channel and ":" not in channel:
        channel = f"terminal:{channel}"
    selected = selection.by_user(user) if user else selection.in_channel(channel or "")
    arguments = {"user": user} if user else {"channel": channel}
    entry = audit.of_operators_forget(local_user(), arguments)
    async with open_database(settings.database_url.get_secret_value()) as database:
        erase = partial(lifecycle.erase, reason=lifecycle.FORGOTTEN, now=time.time())
        store = TurnStore(database)
        note_count = await store.count_notes(selected)
        count = await store.erase(selected, erase, entry)
        await database.scrub()
    print(f"Erased {count} messages, with their answers.")
    if note_count:
        print(f"Erased {note_count} notes.")


def timestamp(text: str | None, default: float) -> float:
    try:
        return past_moment(text, datetime.now(get_localzone())).timestamp() if text else default
    except ValueError as error:
        raise ChatopsError(str(error)) from None

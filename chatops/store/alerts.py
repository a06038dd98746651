"""An alert's row, from its arrival until all alerts of its post are resolved."""

from collections.abc import Sequence
from dataclasses import fields, replace

from sqlalchemy import ColumnElement, Connection, bindparam, select

from ..core.conversation import Place
from . import triggers
from .alert import Alert, News, stored_form
from .schema import alerts

_c = alerts.c
_AT_ONCE = 2000
_MOST_NOTES = 10
_SAME_START_SECONDS = 300
"""A silenced alert's resolution is never sent, so one that starts this much later than its namesake is new."""
_REMINDER_SECONDS = 12 * 3600
"""Some bots post no recoveries, so the same post this much later is a new firing."""
_UPDATE = alerts.update().where(_c.id == bindparam("alert"))


def receive(connection: Connection, hook: str, received: Sequence[Alert], now: float) -> None:
    """Stores those that are new, and marks those that are over."""
    triggers.lock(connection, hook)
    by_key = list({alert.key: alert for alert in received if not _is_reminder(connection, hook, alert)}.values())
    for start in range(0, len(by_key), _AT_ONCE):
        batch = by_key[start : start + _AT_ONCE]
        same = (_c.hook == hook) & _c.key.in_([alert.key for alert in batch])
        rows = connection.execute(alerts.update().where(same).values(seen=now).returning(_c.key, _c.id, _c.started))
        firing = {row.key: row for row in rows}
        if any(alert.resolved and alert.key not in firing for alert in batch):
            _expect_new_firings(connection, hook)
        closed = []
        added = []
        for alert in batch:
            known = firing.get(alert.key)
            is_new = not alert.resolved and (not known or alert.started > known.started + _SAME_START_SECONDS)
            if known and (alert.resolved or is_new):
                ending = {"resolved": alert.resolved, "has_news": alert.resolved, "ended": alert.ended}
                closed.append({"alert": known.id, "key": None, **ending})
            if is_new:
                values = {name: value for name, value in vars(alert).items() if name != "id"}
                added.append({**values, "hook": hook, "seen": now, "received": now})
        if closed:
            connection.execute(_UPDATE, closed)
        if added:
            connection.execute(alerts.insert(), added)


def _is_reminder(connection: Connection, hook: str, alert: Alert) -> bool:
    """Another bot posts an alert again for as long as it fires."""
    if not alert.from_bot:
        return False
    is_recent = _c.started > alert.started - _REMINDER_SECONDS
    firing = _where(connection, _c.hook == hook, _c.subject == alert.subject, ~_c.resolved, is_recent)
    return any(earlier.identity == alert.identity and alert.wording in ("", earlier.wording) for earlier in firing)


def _expect_new_firings(connection: Connection, hook: str) -> None:
    """After a recovery that matches no alert. Any of them may be over, so the same words again are no reminder."""
    connection.execute(alerts.update().where(_c.hook == hook, _c.wording != "").values(wording=""))


def receive_news(connection: Connection, hook: str, news: News, now: float) -> None:
    triggers.lock(connection, hook)
    on_subject = _where(connection, _c.hook == hook, _c.subject == news.subject, ~_c.resolved)
    matching = [alert for alert in on_subject if news.matches(alert.identity)]
    if news.resolves and not matching:
        _expect_new_firings(connection, hook)
    for alert in matching:
        notes = alert.notes
        if news.note and news.note not in notes:
            notes = [*notes, news.note][-_MOST_NOTES:]
        ending = {"key": None, "resolved": True, "ended": news.at} if news.resolves else {}
        connection.execute(_UPDATE, {"alert": alert.id, "notes": notes, "has_news": True, "seen": now, **ending})
    if news.otherwise and matching:  # stored as if it were posted, so that a second delivery is a repeat
        receive(connection, hook, [replace(news.otherwise, thread="", details="")], now)
    elif news.otherwise:
        receive(connection, hook, [news.otherwise], now)


def unposted(connection: Connection, hook: str) -> list[Alert]:
    return _where(connection, _c.hook == hook, _c.thread.is_(None))


def with_news(connection: Connection, hook: str) -> list[Alert]:
    """Those whose thread has yet to hear of their resolution, or of a note."""
    return _where(connection, _c.hook == hook, _c.thread.is_not(None), _c.has_news)


def awaiting_graph(connection: Connection, hook: str) -> list[Alert]:
    return _where(connection, _c.hook == hook, _c.thread.is_not(None), _c.expression != "")


def of_post(connection: Connection, hook: str, alert: Alert) -> list[Alert]:
    """All that share the alert's post, itself included."""
    return _where(connection, _c.hook == hook, _c.thread == alert.thread, _c.post == alert.post)


def mark_posted(connection: Connection, posted: Sequence[Alert], place: Place, message: str) -> bool:
    """False if they have a thread already."""
    marking = alerts.update().where(_among(posted), _c.thread.is_(None))
    values = {"thread": place.thread, "place": stored_form(place), "post": message, "details": ""}
    return bool(connection.execute(marking.values(values)).rowcount)


def drop_expressions(connection: Connection, some: Sequence[Alert]) -> bool:
    """False if they had none left."""
    dropping = alerts.update().where(_among(some), _c.expression != "")
    return bool(connection.execute(dropping.values(expression="")).rowcount)


def mark_told(connection: Connection, hook: str, told: Sequence[Alert]) -> None:
    """News that has come meanwhile stays. The alerts, which share a post, are forgotten once all of it is over."""
    triggers.lock(connection, hook)
    told_by_id = {alert.id: alert for alert in told}
    in_post = of_post(connection, hook, told[0])
    changes = []
    for alert in in_post:
        if earlier := told_by_id.get(alert.id):
            notes = [note for note in alert.notes if note not in earlier.notes]
            has_news = bool(notes) or alert.resolved != earlier.resolved
            changes.append({"alert": alert.id, "notes": notes, "has_news": has_news})
    if changes:
        connection.execute(_UPDATE, changes)
    is_over = not any(alert.is_firing for alert in in_post)
    if is_over and not _where(connection, _among(in_post), _c.has_news):
        connection.execute(alerts.delete().where(_among(in_post)))


def delete_key(connection: Connection, hook: str, key: str) -> None:
    connection.execute(alerts.delete().where(_c.hook == hook, _c.key == key))


def delete_older(connection: Connection, before: float) -> None:
    connection.execute(alerts.delete().where(_c.seen < before))


def _among(some: Sequence[Alert]) -> ColumnElement[bool]:
    return _c.id.in_([alert.id for alert in some])


def _where(connection: Connection, *conditions: ColumnElement[bool]) -> list[Alert]:
    chosen = select(*(_c[field.name] for field in fields(Alert))).where(*conditions).order_by(_c.id).limit(_AT_ONCE)
    return [Alert(**row._asdict()) for row in connection.execute(chosen)]

"""The conversations that a platform has confirmed to be channels. Any other may be a group DM."""

from collections.abc import Collection
from functools import cache
from typing import Any

from sqlalchemy import Connection, select

from .schema import channels
from .statements import upsert

_c = channels.c


def confirm(connection: Connection, channel: str) -> None:
    connection.execute(_confirm(connection.dialect.name), {"channel": channel, "confirmed": True})


def confirmed_among(connection: Connection, some: Collection[str]) -> set[str]:
    return set(connection.scalars(select(_c.channel).where(_c.channel.in_(some), _c.confirmed)))


def unconfirmed(connection: Connection) -> list[str]:
    """Those of version 0.1 that have yet to be looked up."""
    return list(connection.scalars(select(_c.channel).where(~_c.confirmed)))


def drop_unconfirmed(connection: Connection, channel: str) -> None:
    connection.execute(channels.delete().where(_c.channel == channel, ~_c.confirmed))


@cache
def _confirm(dialect: str) -> Any:
    return upsert(dialect, channels).on_conflict_do_update(index_elements=[_c.channel], set_={"confirmed": True})

"""What an adapter has learnt of its platform, and needs after a restart or in another process."""

from sqlalchemy import Connection, select

from .schema import notes
from .statements import upsert


def put(connection: Connection, name: str, value: str) -> None:
    insert = upsert(connection.dialect.name, notes).values(name=name, value=value)
    connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_={"value": value}))


def get(connection: Connection, name: str) -> str | None:
    value: str | None = connection.scalar(select(notes.c.value).where(notes.c.name == name))
    return value

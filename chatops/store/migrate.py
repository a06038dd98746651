"""Brings a database to the current schema."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, func, inspect, select

from ..core.errors import ChatopsError
from .schema import REVISION, metadata

log = logging.getLogger(__name__)
PREDECESSOR_SECONDS = 32
"""How long a process that has got SIGTERM may take to end."""
_alembic_version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))
_SCHEMA_LOCK = int.from_bytes(b"chatops")


def is_migrated(connection: Connection) -> bool:
    return _revision(connection) == REVISION


def is_outdated(connection: Connection) -> bool:
    revision = _revision(connection)
    return revision is not None and revision < REVISION


async def wait_for_older_version(is_serving: Callable[[], Awaitable[bool]]) -> None:
    """A migration would break a bot that still runs on the old tables, and lose what that is working on."""
    if not await is_serving():
        return
    log.warning("Waiting up to %d s for the older version that serves from this database to end.", PREDECESSOR_SECONDS)
    deadline = time.monotonic() + PREDECESSOR_SECONDS
    while await is_serving():
        if time.monotonic() > deadline:
            raise ChatopsError("An older version of chatops serves from the database, which was not changed. Stop it.")
        await asyncio.sleep(0.1)


def migrate(connection: Connection) -> None:
    """Call it in a write transaction."""
    if is_migrated(connection):
        return
    lock_schema(connection)
    revision = _revision(connection)  # Another process may have migrated it while this one waited.
    if revision is None:
        _create_tables(connection)
    elif revision != REVISION:
        upgrade(connection)


def lock_schema(connection: Connection) -> None:
    """Processes that start together go one by one from here to the end of the transaction."""
    if connection.dialect.name == "postgresql":  # On SQLite, every write transaction excludes the others.
        connection.execute(select(func.pg_advisory_xact_lock(_SCHEMA_LOCK)))


def upgrade(connection: Connection) -> None:
    """Runs the migrations that the database lacks."""
    from alembic import command, config, util

    scripts = Path(__file__).with_name("migrations")
    configuration = config.Config(attributes={"connection": connection})
    configuration.set_main_option("script_location", str(scripts).replace("%", "%%"))  # Alembic interpolates "%".
    try:
        command.upgrade(configuration, "head")
    except util.CommandError:
        raise ChatopsError(
            f"The database has revision {_revision(connection)}, which is newer than this version of chatops. "
            "Upgrade chatops; the database was not changed."
        ) from None


def _create_tables(connection: Connection) -> None:
    """Gives the same result as the migrations, without the time and memory of importing Alembic."""
    metadata.create_all(connection, checkfirst=False)
    _alembic_version.create(connection)
    connection.execute(_alembic_version.insert().values(version_num=REVISION))


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(_alembic_version.name):
        return None
    revision: str | None = connection.scalar(select(_alembic_version))
    return revision

"""`chatops copy-store`: the move from SQLite to Postgres."""

import asyncio
import sqlite3
from contextlib import closing
from pathlib import Path

from rich.console import Console
from rich.progress import Progress
from sqlalchemy import URL

from ..core.errors import ChatopsError
from ..core.settings import Settings
from ..store.connect import is_shared, open_database
from ..store.database import Database
from ..store.sqlite_file import SqliteFile


async def copy_store(settings: Settings, path: Path) -> None:
    target_url = settings.database_url.get_secret_value()
    if not is_shared(target_url):
        raise ChatopsError("Set DATABASE_URL to the Postgres database that the store is to be copied into.")
    await asyncio.to_thread(_check_is_store, path)
    if SqliteFile(str(path)).is_served():
        raise ChatopsError(f"A bot is serving from {path}. Stop it first, or its next turns stay behind.")
    source_url = URL.create("sqlite", database=str(path)).render_as_string()
    async with open_database(target_url) as target, open_database(source_url) as source:
        counts = await _copy_with_progress_bar(source, target)
    rows = ", ".join(f"{table} {count:,}" for table, count in counts.items())
    print(f"Copied {path}. Rows: {rows}.")


async def _copy_with_progress_bar(source: Database, target: Database) -> dict[str, int]:
    from ..store.postgres.copying import copy_database  # It needs the extra, which opening the target has checked.

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Copying")

        def show(copied: int, total: int) -> None:
            bar.update(task, completed=copied, total=total)

        return await copy_database(source, target, show)


def _check_is_store(path: Path) -> None:
    if not path.is_file():
        raise ChatopsError(f"There is no file {path} to copy.")
    try:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("SELECT 1 FROM turns, alembic_version LIMIT 0")
    except sqlite3.Error as error:
        raise ChatopsError(f"{path} cannot be read as a chatops store: {error}.") from None

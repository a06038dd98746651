"""The one statement that SQLite and Postgres spell alike but SQLAlchemy does not."""

from typing import Any

from sqlalchemy import Table


def upsert(dialect: str, table: Table) -> Any:
    """An INSERT that takes ON CONFLICT."""
    if dialect == "sqlite":
        from sqlalchemy.dialects.sqlite import insert

        return insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)

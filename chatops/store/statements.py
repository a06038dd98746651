"""Parts of statements that several tables need."""

from typing import Any

from sqlalchemy import ColumnElement, Table, true


def upsert(dialect: str, table: Table) -> Any:
    """An INSERT that takes ON CONFLICT, for which SQLAlchemy has a separate function in each dialect."""
    if dialect == "sqlite":
        from sqlalchemy.dialects.sqlite import insert

        return insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)


def without_index(condition: ColumnElement[bool]) -> ColumnElement[bool]:
    """The same condition, which then only filters the rows that another one has found.

    SQLite's planner takes every indexed `=` to find few rows, although one person or channel may have most turns.
    """
    return condition.is_(true())

"""The lease that lets one process post for a hook or a schedule, and the times of their latest posts and runs."""

from sqlalchemy import Connection, func, or_, select

from .schema import schedule_runs, triggers
from .statements import upsert

_c = triggers.c
_RUNS_KEPT_SECONDS = 86400


def hold(connection: Connection, name: str, holder: str, now: float, seconds: float) -> bool:
    """Takes or renews the lease of that entry. False while another process has it."""
    values = {"holder": holder, "held_until": now + seconds}
    insert = upsert(connection.dialect.name, triggers).values(name=name, **values)
    free = or_(_c.holder == holder, _c.held_until <= now)
    taking = insert.on_conflict_do_update(index_elements=["name"], set_=values, where=free)
    return bool(connection.scalar(taking.returning(_c.name)))


def release(connection: Connection, name: str, holder: str) -> None:
    connection.execute(triggers.update().where(_c.name == name, _c.holder == holder).values(held_until=0))


def lock(connection: Connection, name: str) -> None:
    """Makes other transactions on that entry wait for this one."""
    insert = upsert(connection.dialect.name, triggers).values(name=name, held_until=0)
    connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_={"name": name}))


def recent(connection: Connection, name: str) -> dict[str, list[float]]:
    """The times of its latest posts, by kind."""
    return connection.scalar(select(_c.recent).where(_c.name == name)) or {}


def set_recent(connection: Connection, name: str, kind: str, times: list[float]) -> None:
    connection.execute(triggers.update().where(_c.name == name).values(recent=recent(connection, name) | {kind: times}))


def last_run(connection: Connection, name: str) -> float | None:
    due: float | None = connection.scalar(select(func.max(schedule_runs.c.due)).where(schedule_runs.c.name == name))
    return due


def add_run(connection: Connection, name: str, due: float) -> bool:
    """False if the schedule has run for that time already."""
    runs = schedule_runs.c
    connection.execute(schedule_runs.delete().where(runs.name == name, runs.due < due - _RUNS_KEPT_SECONDS))
    insert = upsert(connection.dialect.name, schedule_runs).values(name=name, due=due)
    return bool(connection.scalar(insert.on_conflict_do_nothing().returning(runs.name)))

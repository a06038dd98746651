"""What people do costs the same in a large store. The cost is counted in SQLite's own steps, not in time."""

import pytest
from sqlalchemy import Engine, event

from tests.fakes.server import until
from tests.fakes.team import sql

OLD_TURNS = 20_000
STEPS_PER_TICK = 100


@pytest.fixture
def ticks():
    """Grows while any of the bot's connections works."""
    counted = []

    def count_on(connection, _):
        connection.run_async(lambda driver: driver.set_progress_handler(lambda: counted.append(1), STEPS_PER_TICK))

    event.listen(Engine, "connect", count_on)
    yield counted
    event.remove(Engine, "connect", count_on)


async def add_old_turns():
    """Copies of the first, by the same person in other threads of its channel."""
    changes = {"id": "NULL", "message": "'old' || n", "thread": "'old' || n"}
    changes |= {column: f"{column} - n" for column in ("at", "received", "ended")}
    values = [changes.get(name, f'"{name}"') for _, name, *_ in await sql("PRAGMA table_info(turns)")]
    await sql(
        f"WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {OLD_TURNS})"
        f" INSERT INTO turns SELECT {', '.join(values)} FROM copies, turns WHERE id = 1"
    )


async def test_no_everyday_action_reads_all_of_a_persons_or_a_channels_turns(team, ticks):
    await team.start()
    await team.ask("the first question")
    await add_old_turns()
    ticks.clear()

    thread = await team.ask("is the disk full?")
    reply = await team.ask("and now?", thread=thread)
    await team.ask("help", thread=thread)
    await team.ask("stop", thread=thread)
    await team.platform.edit(reply, "and later?")
    await until(lambda: sql("SELECT id FROM turns WHERE text = 'and later?'"))
    await team.platform.delete(reply)
    await until(lambda: sql("SELECT id FROM turns WHERE erased"))
    await team.ask("anything else?", thread=thread)

    assert 0 < len(ticks) * STEPS_PER_TICK < OLD_TURNS

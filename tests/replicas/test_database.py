"""The store on Postgres, when connections break and other replicas write too."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest
from procrastinate.schema import SchemaManager

from chatops import ChatopsError
from chatops.store.connect import open_database
from chatops.store.schema import posts
from tests.fakes.server import free_port


def sql(statement):
    return lambda connection: connection.exec_driver_sql(statement).rowcount


@pytest.mark.parametrize("when", ["before", "after"])
async def test_a_write_takes_place_once_if_its_commit_breaks_off(relay, rows, when):
    rows("CREATE TABLE tally AS SELECT 0 AS n")
    async with open_database(relay.url) as database:
        relay.breaks = when
        add = "UPDATE tally SET n = n + 1 RETURNING n"
        writes = [database.write(lambda connection: connection.exec_driver_sql(add).scalar()) for _ in range(2)]
        assert await asyncio.gather(*writes) == [1, 2]
    assert relay.breaks is None and rows("SELECT n FROM tally") == [(2,)]


async def test_a_connection_that_breaks_during_a_scan_is_no_damage(relay, rows):
    async with open_database(relay.url) as database:
        relay.breaks = "before"
        await database.scan()
        assert relay.breaks is None
        rows("ALTER TABLE turns DROP COLUMN text")
        with pytest.raises(ChatopsError, match="text"):
            await database.scan()


async def test_batches_that_want_each_others_rows_both_get_through(url, rows):
    rows("CREATE TABLE tally AS SELECT unnest('{a,b}'::text[]) AS name, 0 AS n")
    add_to_a = sql("UPDATE tally SET n = n + 1 WHERE name = 'a'; SELECT pg_sleep(0.1)")
    add_to_b = sql("UPDATE tally SET n = n + 1 WHERE name = 'b'; SELECT pg_sleep(0.1)")
    async with open_database(url) as one, open_database(url) as other:
        await asyncio.gather(one.write(add_to_a), one.write(add_to_b), other.write(add_to_b), other.write(add_to_a))
    assert rows("SELECT n FROM tally") == [(2,), (2,)]


async def test_reads_and_writes_go_on_after_a_restart(url, postgres):
    async with open_database(url) as database:
        await database.read(sql("SELECT 1"))
        postgres.restart()
        assert await asyncio.gather(database.read(sql("SELECT 1")), database.write(sql("SELECT 1"))) == [1, 1]
        assert database.trouble is None


async def test_a_nul_is_left_out_of_text(url, rows):
    async with open_database(url) as database:
        await database.write(lambda c: c.execute(posts.insert().values(channel="a\0é", message="", thread="", at=0)))
    assert rows("SELECT channel FROM posts") == [("aé",)]


async def test_processes_that_start_together_make_the_schema_once(url, rows):
    async def start():
        async with open_database(url):
            pass

    await asyncio.gather(*(start() for _ in range(5)))
    assert rows("SELECT count(*) FROM alembic_version") == [(1,)]
    assert rows("SELECT count(*) FROM procrastinate_jobs") == [(0,)]


async def test_a_postgres_that_cannot_be_used_gives_a_sentence(relay, url):
    relay.passing.clear()
    causes = {
        f"{relay.url}?connect_timeout=2": "timeout",
        f"postgres://chatops:hunter2@127.0.0.1:{free_port()}/x": "refused",
        f"{url}_typo": "does not exist",
    }
    for address, cause in causes.items():
        with pytest.raises(ChatopsError, match=f"{cause}.*Check DATABASE_URL") as failure:
            async with open_database(address):
                pass
        assert "hunter2" not in str(failure.value)


def test_procrastinate_has_no_migration_that_the_store_lacks():
    """If this fails, add a store migration that runs the new files on Postgres."""
    newest = max(Path(SchemaManager.get_migrations_path()).glob("*.sql"))
    assert newest.name == "03.04.00_50_post_add_retry_failed_job_procedure.sql"


def test_sqlite_imports_nothing_of_postgres(model):
    program = """
import asyncio, sys
from chatops.server.serve import open_bot
from chatops.core.settings import load_settings

async def main():
    async with open_bot(load_settings()):
        print([name for name in sys.modules if name.startswith(("psycopg", "procrastinate", "chatops.store.postgres"))])

asyncio.run(main())
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"

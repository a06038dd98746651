import asyncio
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from chatops.core.errors import ChatopsError
from chatops.core.settings import Settings
from chatops.knowledge import embedder
from chatops.knowledge.library import Knowledge
from tests.knowledge.files import docx, pdf, write

FAILOVER = "# Database failover\nPromote the replica with `pg_ctl promote`."
INDEX_THE_FOLDER = """
import asyncio
from chatops.knowledge.library import Knowledge
from chatops.core.settings import Settings
asyncio.run(Knowledge(Settings()).ready())
"""


async def paths(knowledge, query, **options):
    return list(dict.fromkeys(passage.path for passage in await knowledge.search(query, **options)))


async def eventually(knowledge, query, expected):
    async with asyncio.timeout(60):
        while await paths(knowledge, query) != expected:
            await asyncio.sleep(0.05)


def index_file():
    (path,) = Path(".chatops").glob("*.db")
    return path


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


def test_no_folder_costs_nothing():
    report = python("""
import asyncio, sys, threading
from chatops.knowledge.library import Knowledge
from chatops.core.settings import Settings
async def main():
    async with Knowledge(Settings()) as knowledge:
        await knowledge.ready()
        print(await knowledge.search("failover"), threading.active_count(), {"numpy", "onnxruntime"} & set(sys.modules))
asyncio.run(main())
""")
    assert report == "[] 1 set()\n"
    assert list(Path().iterdir()) == []


async def test_a_named_folder_must_exist_and_the_cache_be_writable():
    with pytest.raises(ChatopsError, match="knowledge folder runbooks is not there"):
        await Knowledge(Settings(knowledge_dir="runbooks")).__aenter__()
    write("knowledge/a.md", FAILOVER)
    with pytest.raises(ChatopsError, match="CHATOPS_CACHE_DIR"):
        await Knowledge(Settings(cache_dir="knowledge/a.md/cache")).__aenter__()


async def test_files_that_appear_change_and_go_while_it_runs():
    async with Knowledge(Settings()) as knowledge:
        await knowledge.ready()
        write("knowledge/a.md", FAILOVER)
        await eventually(knowledge, "promote the replica", ["a.md"])
        write("knowledge/a.md", "# Queues\nPurge the exchange.")
        write("knowledge/b.md", "Flush the resolver.")
        await knowledge.ready()
        assert await paths(knowledge, "promote the replica") == []
        assert await paths(knowledge, "purge") == ["a.md"]
        Path("knowledge/a.md").unlink()
        await eventually(knowledge, "purge", [])
        assert await paths(knowledge, "resolver") == ["b.md"]


async def test_a_later_start_reads_only_what_changed():
    write("knowledge/a.md", FAILOVER)
    write("knowledge/b.md", "Old")
    async with Knowledge(Settings()) as knowledge:
        await knowledge.ready()
    with closing(sqlite3.connect(index_file())) as db, db:
        db.execute("UPDATE files SET title = 'Not read again'")
    write("knowledge/b.md", "Resolver")
    async with Knowledge(Settings()) as knowledge:
        await knowledge.ready()
        assert [(await knowledge.search(query))[0].title for query in ("replica", "resolver")] == [
            "Not read again",
            "b",
        ]
    assert index_file().stat().st_mode & 0o077 == 0


async def test_a_search_at_a_later_start_waits_for_what_changed():
    write("knowledge/a.md", FAILOVER)
    async with Knowledge(Settings()) as knowledge:
        await knowledge.ready()
    write("knowledge/b.md", "Resolver")
    with closing(sqlite3.connect(index_file())) as db:
        db.execute("BEGIN IMMEDIATE")  # holds up the indexing, as a large file would
        asyncio.get_running_loop().call_later(1.5, db.rollback)
        async with Knowledge(Settings()) as knowledge:
            assert await paths(knowledge, "resolver") == ["b.md"]


async def test_broken_files_are_named_and_the_rest_indexed(caplog):
    write("knowledge/Über uns/Read Me.MD", FAILOVER.encode("utf-16"))
    write("knowledge/b.docx", docx("Queues", "Purge the exchange."))
    write("knowledge/scan.pdf", pdf(None))
    write("knowledge/huge.log", b"a" * 20_000_001)
    write("knowledge/empty.md", "")
    write(os.fsdecode(b"knowledge/caf\xe9.txt" if sys.platform == "linux" else b"knowledge/c.txt"), "Espresso")
    for _start in ("first", "later"):
        async with Knowledge(Settings()) as knowledge:
            await knowledge.ready()
            assert knowledge.problems == [
                "empty.md was skipped: it holds no text.",
                "huge.log was skipped: it is over the limit of 20 MB.",
                "scan.pdf was skipped: it holds no text; a scanned PDF needs OCR first.",
            ]
            assert await paths(knowledge, "replica") == ["Über uns/Read Me.MD"]
            assert await paths(knowledge, "purge") == ["b.docx"]
            assert await paths(knowledge, "espresso")
    assert caplog.text.count("scan.pdf") == 2


async def test_a_file_that_crashes_its_reader_is_left_out():
    write("site/pypdfium2.py", "import os; os._exit(139)")
    os.environ["PYTHONPATH"] = str(Path("site").absolute())
    write("knowledge/a.pdf", pdf(["Text"]))
    write("knowledge/b.md", FAILOVER)
    async with Knowledge(Settings()) as knowledge:
        assert await paths(knowledge, "replica") == ["b.md"]
        await knowledge.ready()
        assert knowledge.problems == ["a.pdf was skipped: reading it takes too much time or memory."]


def _execute(statement):
    def damage(path):
        with closing(sqlite3.connect(path)) as db, db:
            db.execute(statement)

    return damage


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b"garbage" * 999),
        lambda path: os.truncate(path, 9000),
        lambda path: shutil.rmtree(path.parent),
        _execute("PRAGMA user_version = 999"),
        _execute("DELETE FROM passage_words_data WHERE id > 10"),
    ],
)
async def test_a_damaged_index_is_rebuilt(damage):
    write("knowledge/a.md", FAILOVER)
    async with Knowledge(Settings()) as knowledge:
        await knowledge.ready()
    damage(index_file())
    async with Knowledge(Settings()) as knowledge:
        assert await paths(knowledge, "replica") == ["a.md"]


async def test_searches_follow_an_index_that_another_process_has_replaced():
    write("knowledge/a.md", FAILOVER)
    knowledge = Knowledge(Settings())
    await knowledge.ready()
    assert await paths(knowledge, "replica") == ["a.md"]
    Path("knowledge/a.md").rename("knowledge/b.md")
    index_file().unlink()
    python(INDEX_THE_FOLDER)
    assert await paths(knowledge, "replica") == ["b.md"]
    shutil.rmtree(".chatops")
    assert await paths(knowledge, "replica") == ["b.md"]


async def test_several_can_start_at_once_and_each_folder_has_its_own_index():
    write("one/a.md", FAILOVER)
    write("two/b.md", FAILOVER)

    async def search(folder):
        async with Knowledge(Settings(knowledge_dir=folder)) as knowledge:
            return [passage.path for passage in await knowledge.search("replica")]

    assert await asyncio.gather(*map(search, ["one", "one", "one", "two"])) == [["a.md"]] * 3 + [["b.md"]]


async def test_hidden_subfolders_are_left_out_before_any_limit():
    for number in range(200):
        write(f"knowledge/teams/payments/{number}.md", "# Replica\nReplica replica.")
    write("knowledge/teams/payments-public/a.md", FAILOVER)
    Path("knowledge/pay").symlink_to("teams/payments")
    async with Knowledge(Settings()) as knowledge:
        for name in ("teams/payments", "./Teams/Payments/", "pay"):
            assert await paths(knowledge, "replica", hidden=[name]) == ["teams/payments-public/a.md"]
        assert await paths(knowledge, "and then?", earlier=["replica"], hidden=["teams"]) == []
        assert len(await knowledge.search("replica", limit=7)) == 7


@pytest.mark.parametrize("base", [None, "https://git.test/docs"])
async def test_links(base):
    urls = {"own": "https://wiki.test/x?y=1", "relative": "/page/", "script": "javascript:alert(1)"}
    for name, url in urls.items():
        write(f"knowledge/{name}.md", f"---\nurl: {url}\n---\nReplica")
    write("knowledge/a b/c (1)#.md", "Replica")
    async with Knowledge(Settings(knowledge_url=base)) as knowledge:
        assert {passage.path: passage.url for passage in await knowledge.search("replica")} == {
            "own.md": urls["own"],
            "relative.md": "https://git.test/page/" if base else "",
            "script.md": "",
            "a b/c (1)#.md": f"{base}/a%20b/c%20%281%29%23.md" if base else "",
        }


async def test_keywords_serve_when_the_model_cannot_be_had():
    write("knowledge/a.md", FAILOVER)
    async with Knowledge(Settings()) as knowledge:
        with pytest.raises(ChatopsError, match=r"could not be loaded|`local` extra"):
            await knowledge.embedded()
        assert await paths(knowledge, "replica") == ["a.md"]


async def test_embeddings_come_in_the_background_and_are_kept(embedding_model):
    write("knowledge/a.md", FAILOVER)
    write("knowledge/hr/b.md", "# Vacation policy\nEmployees receive 25 days of paid leave annually.")
    question = "how much holiday do staff get?"
    async with Knowledge(Settings()) as knowledge:
        await eventually(knowledge, question, ["hr/b.md"])
    Path("knowledge/hr/b.md").touch()
    async with Knowledge(Settings()) as knowledge:
        await knowledge.ready()
        assert await paths(knowledge, question) == ["hr/b.md"]
        assert await paths(knowledge, question, hidden=["hr"]) == []
        assert await paths(knowledge, "what's the weather in London?") == []


async def test_a_command_on_a_small_folder_loads_the_model_only_for_a_question_that_needs_it(embedding_model):
    write("knowledge/a.md", FAILOVER)
    async with Knowledge(Settings()) as knowledge:
        await knowledge.embedded()
    report = python("""
import asyncio, sys
from chatops.knowledge.library import Knowledge
from chatops.core.settings import Settings
async def main():
    knowledge = Knowledge(Settings())
    await knowledge.ready()
    for question in ("thanks!", "promote the replica?", "promote the billing database replica", "use the standby"):
        await knowledge.search(question)
        print("onnxruntime" in sys.modules)
    print("huggingface_hub" in sys.modules)
asyncio.run(main())
""")
    assert report.split() == ["False", "False", "False", "True", "False"]


async def test_a_damaged_copy_of_the_model_is_saved_anew(embedding_model):
    write("knowledge/b.md", "# Vacation policy\nEmployees receive 25 days of paid leave annually.")
    await Knowledge(Settings()).ready()
    for name in ("model.onnx", "weights.bin", "tokenizer.json"):
        write(str(index_file().with_suffix(".model") / name), "garbage")
    async with Knowledge(Settings()) as knowledge:
        with pytest.raises(ChatopsError, match="could not be loaded"):
            await knowledge.embedded()
        await knowledge.embedded()
        assert await paths(knowledge, "how much holiday do staff get?") == ["b.md"]


def test_the_embedder_gives_unit_rows(embedding_model):
    cat, kitten, tax = embedder.load_embedder().embed(["a cat", "a kitten", "tax law \ud800" * 999])
    assert cat @ cat == pytest.approx(1, abs=1e-5)
    assert cat @ kitten > cat @ tax + 0.3


def test_the_embedder_leaves_no_telemetry(embedding_model):
    os.environ["XDG_CACHE_HOME"] = os.environ["HOME"] = str(Path.cwd())
    os.environ.pop("ORT_DISABLE_TELEMETRY", None)
    python(f"from chatops.knowledge.embedder import *; Embedder(*{embedder.cached_files()}).embed(['a cat'])")
    assert list(Path().iterdir()) == []  # with telemetry on, it keeps a device id and its queue of events here


async def test_the_worker_ends_when_the_bot_is_killed():
    write("knowledge/a.pdf", pdf(["Text"]))
    connections = asyncio.Queue()
    async with await asyncio.start_server(lambda *ends: connections.put_nowait(ends), "127.0.0.1", 0) as server:
        # A parser that hangs, and holds a connection for as long as its process lives.
        address = server.sockets[0].getsockname()
        write("site/pypdfium2.py", f"import socket; held = socket.create_connection({address}); held.recv(1)")
        os.environ["PYTHONPATH"] = str(Path("site").absolute())
        bot = await asyncio.create_subprocess_exec(sys.executable, "-c", INDEX_THE_FOLDER)
        async with asyncio.timeout(60):
            reader, writer = await connections.get()
            bot.kill()
            await bot.wait()
            assert await reader.read() == b""
        writer.close()


async def test_a_search_that_is_cancelled_just_as_the_first_scan_ends_is_cancelled():
    write("knowledge/failover.md", FAILOVER)
    knowledge = Knowledge(Settings())
    searching = asyncio.create_task(knowledge.search("failover"))
    await knowledge.ready()
    searching.cancel()
    with pytest.raises(asyncio.CancelledError):
        await searching

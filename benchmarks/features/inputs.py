"""Makes the inputs: a cluster's pods, Prometheus's series, a thread's messages, notes, waits and images."""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from random import Random

from tests.kubernetes.staging import Namespace, crashing, variables

from ..rig import ROOT
from ..simulators import QUESTION

_REPLICAS = 10
_WORDS = (ROOT / "docs" / "tools.md").read_text().split()


def add_pods(cluster, count):
    """In the namespace `pods-COUNT`. One workload in twenty runs out of memory."""
    namespace = Namespace(cluster, f"pods-{count}")

    def add_workload(number):
        name = f"app-{number}"
        namespace.deploy(name, variables(PEER_ADDR="app-1:80"), replicas=_REPLICAS)
        namespace.expose(name)
        if number % 20:
            namespace.run(name, _REPLICAS)
        else:
            namespace.fail(name, crashing(137, "OOMKilled"), _REPLICAS)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(add_workload, range(count // _REPLICAS)))


def series(count):
    """An hour and more of the metric `load_COUNT`, which is noise. That of web-7 doubled ten minutes ago."""
    random = Random(count)
    now = int(time.time())

    def points(number):
        level = random.uniform(5, 10)
        for moment in range(now - 3900, now, 30):
            has_doubled = number == 7 and moment > now - 600
            yield moment, random.gauss(level, level / 20) * (2 if has_doubled else 1)

    return {f'load_{count}{{pod="web-{number}"}}': points(number) for number in range(count)}


def add_messages(database, count):
    """Puts messages before the latest turn in its thread. One in ten is a copy of it, and the others are remarks."""
    random = Random(count)
    with closing(sqlite3.connect(database, timeout=60)) as db, db:
        db.row_factory = sqlite3.Row
        turn = dict(db.execute("SELECT * FROM turns WHERE kind = 'ask' ORDER BY id DESC LIMIT 1").fetchone())
        for number in range(count):
            copy = turn | {"id": None, "message": f"{turn['id']}-{number}", "at": turn["at"] - count + number}
            copy["text"] = " ".join(random.sample(_WORDS, 12))
            if number % 10:
                copy |= {"kind": "heard", "progress": None, "usage": None, "prompt_refs": None}
            db.execute(f"INSERT INTO turns VALUES ({', '.join('?' * len(copy))})", list(copy.values()))


def add_notes(database, count):
    """In the latest turn's channel. Each has some of the question's words, so that every search finds many."""
    random = Random(count)
    texts = [" ".join(random.sample(_WORDS, 20) + random.sample(QUESTION.split(), 2)) for _ in range(count)]
    with closing(sqlite3.connect(database, timeout=60)) as db, db:
        db.execute("DELETE FROM notes")
        db.executemany(
            "INSERT INTO notes SELECT NULL, id, ?, user, name, at, '2027-01-02', channel, '' FROM turns"
            " WHERE id = (SELECT max(id) FROM turns WHERE kind = 'ask')",
            zip(texts),
        )


def count_waits(database):
    with closing(sqlite3.connect(database, timeout=60)) as db:
        return db.execute("SELECT count(*) FROM turns WHERE state = 'paused' AND outbox IS NULL").fetchone()[0]


def end_waits(database):
    with closing(sqlite3.connect(database, timeout=60)) as db, db:
        db.execute(
            "UPDATE turns SET expires = :now, progress = json_set(progress, '$.pause.expires_at', :now)"
            " WHERE state = 'paused'",
            {"now": time.time()},
        )


def images(size):
    return {f"{number}.png": b"\x89PNG" + Random(number).randbytes(size) for number in range(4)}

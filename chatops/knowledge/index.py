"""The SQLite file that holds a knowledge folder's passages. It can be deleted at any time."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from hashlib import blake2b
from pathlib import Path, PurePosixPath

from .document import Document
from .passages import cut
from .words import searchable, without_addresses

VERSION = 1
"""Goes up with any change to the tables, or to how text is read, cut, split into words or embedded."""

_WORDS = "content='', tokenize='porter unicode61 remove_diacritics 2'"
_TABLES = f"""
CREATE TABLE files (
    id INTEGER PRIMARY KEY, path TEXT UNIQUE, location BLOB, stamp TEXT, problem TEXT, title TEXT, url TEXT, names TEXT
);
CREATE TABLE passages (id INTEGER PRIMARY KEY, file INTEGER, digest BLOB, headings TEXT, text TEXT);
CREATE INDEX passages_by_file ON passages (file, digest);
CREATE TABLE vectors (digest BLOB PRIMARY KEY, vector BLOB);
CREATE TABLE state (complete INTEGER, revision INTEGER);
INSERT INTO state VALUES (0, random() / 2);
CREATE VIRTUAL TABLE file_words USING fts5(names, headings, text, {_WORDS});
CREATE VIRTUAL TABLE passage_words USING fts5(names, headings, text, {_WORDS});
PRAGMA user_version = {VERSION};
"""


def index_path(cache: Path, folder: Path) -> Path:
    return cache / f"knowledge-{blake2b(os.fsencode(folder), digest_size=6).hexdigest()}.db"


@contextmanager
def connect(path: Path) -> Iterator[sqlite3.Connection]:
    """Raises sqlite3.DatabaseError if the index is absent, damaged or of another version."""
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=30)) as db:
        if db.execute("PRAGMA user_version").fetchone() != (VERSION,):
            raise sqlite3.DatabaseError("it is of another version")
        db.execute("PRAGMA synchronous = NORMAL")
        yield db


def create(path: Path) -> None:
    """Puts an empty index, which only its owner can read, in the place of any other."""
    for ending in ("", "-wal", "-shm"):
        Path(f"{path}{ending}").unlink(missing_ok=True)
    path.touch(0o600)
    with closing(sqlite3.connect(path, timeout=30)) as db:
        db.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {_TABLES} COMMIT;")


def stamps(db: sqlite3.Connection) -> dict[str, str]:
    return dict(db.execute("SELECT path, stamp FROM files"))


def commit(db: sqlite3.Connection) -> None:
    db.execute("UPDATE state SET revision = revision + 1")
    db.commit()


def add(db: sqlite3.Connection, path: str, location: str, stamp: str, document: Document, problem: str) -> None:
    name = PurePosixPath(path)
    heading = next((section.heading for section in document.sections if section.heading), "")
    title = (document.title or heading or name.stem)[:200]
    names = f"{title} {name.parent} {name.stem} {document.keywords}"
    file = db.execute(
        "INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
        (path, os.fsencode(location), stamp, problem, title, document.url, names),
    ).lastrowid
    rows = [(file, _digest(meaning(title, *passage)), *passage) for passage in cut(document)]
    db.executemany("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?)", rows)
    _write_words(db, path, None)


def remove(db: sqlite3.Connection, path: str) -> None:
    _write_words(db, path, "delete")
    db.execute("DELETE FROM passages WHERE file = (SELECT id FROM files WHERE path = ?)", (path,))
    db.execute("DELETE FROM files WHERE path = ?", (path,))


def meaning(title: str, headings: str, text: str) -> str:
    """What is embedded for a passage."""
    return f"{headings if headings.startswith(title) else f'{title} > {headings}'}\n{without_addresses(text)}"


def _digest(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=12).digest()


def _write_words(db: sqlite3.Connection, path: str, command: str | None) -> None:
    """The word tables keep no text, so deleting from them takes the same words as inserting did."""
    for file, names in db.execute("SELECT id, names FROM files WHERE path = ?", (path,)).fetchall():
        names = searchable(names)
        passages = db.execute("SELECT id, headings, text FROM passages WHERE file = ? ORDER BY id", (file,))
        rows = [(command, row, names, searchable(headings), searchable(text)) for row, headings, text in passages]
        headings = dict.fromkeys(heading for row in rows for heading in row[3].split(" > "))
        whole = (command, file, names, "\n".join(headings), "\n".join(row[4] for row in rows))
        for table, values in (("passage_words", rows), ("file_words", [whole] if rows else [])):
            db.executemany(f"INSERT INTO {table} ({table}, rowid, names, headings, text) VALUES (?,?,?,?,?)", values)

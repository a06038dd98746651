"""The SQLite file that holds a knowledge folder's passages. It can be deleted at any time."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from hashlib import blake2b
from pathlib import Path, PurePosixPath

from .document import Document
from .passages import cut
from .words import searchable, without_addresses

VERSION = 3
"""Goes up with any change to the tables, or to how text is read, cut, split into words or embedded."""

_WORDS = "fts5(names, headings, text, content='', tokenize=ascii)"
TABLES = f"""
CREATE TABLE files (
    id INTEGER PRIMARY KEY, path TEXT UNIQUE, stamp TEXT, problem TEXT, title TEXT, url TEXT, names TEXT
);
CREATE TABLE passages (
    id INTEGER PRIMARY KEY, file INTEGER, digest BLOB, headings TEXT, text TEXT, heading_words TEXT, words TEXT
);
CREATE INDEX passages_by_file ON passages (file, digest);
CREATE TABLE vectors (digest BLOB PRIMARY KEY, vector BLOB);
CREATE VIRTUAL TABLE file_words USING {_WORDS};
CREATE VIRTUAL TABLE passage_words USING {_WORDS};
-- `passages` and their average `length` are null until the whole folder has been read once.
CREATE TABLE state (revision INTEGER, passages INTEGER, length REAL);
INSERT INTO state VALUES (random(), NULL, NULL);
PRAGMA user_version = {VERSION};
"""
LISTED = "(SELECT value FROM json_each(?))"
UNEMBEDDED = "SELECT id FROM passages WHERE digest NOT IN (SELECT digest FROM vectors)"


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
        db.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {TABLES} COMMIT;")


def stamps(db: sqlite3.Connection) -> dict[str, str]:
    return dict(db.execute("SELECT path, stamp FROM files"))


def any_of(phrases: Iterable[str]) -> str:
    """A full-text query. Stems hold only letters and digits, and in quotes none of them is an operator."""
    return " OR ".join(f'"{phrase}"' for phrase in phrases)


def commit(db: sqlite3.Connection) -> None:
    db.execute("UPDATE state SET revision = random()")
    db.commit()


def complete(db: sqlite3.Connection) -> None:
    db.execute("DELETE FROM vectors WHERE digest NOT IN (SELECT digest FROM passages)")
    db.execute("UPDATE state SET (passages, length) = (SELECT count(*), avg(length(words)) FROM passages)")
    commit(db)


def add(db: sqlite3.Connection, path: str, stamp: str, document: Document, problem: str) -> None:
    name = PurePosixPath(path)
    heading = next((section.heading for section in document.sections if section.heading), "")
    title = (document.title or heading or name.stem)[:200]
    names = searchable(f"{title}\n{name.parent} {name.stem}\n{document.keywords}")
    values = (path, stamp, problem, title, document.url, names)
    file = db.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?)", values).lastrowid
    for headings, text in cut(document):
        digest = blake2b(meaning(title, headings, text).encode(), digest_size=12).digest()
        row = (file, digest, headings, text, searchable(headings.replace(" > ", "\n")), searchable(text))
        db.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)
    _write_words(db, path, None)


def remove(db: sqlite3.Connection, path: str) -> None:
    _write_words(db, path, "delete")
    db.execute("DELETE FROM passages WHERE file = (SELECT id FROM files WHERE path = ?)", (path,))
    db.execute("DELETE FROM files WHERE path = ?", (path,))


def meaning(title: str, headings: str, text: str) -> str:
    """What is embedded for a passage."""
    return f"{headings if headings.startswith(title) else f'{title} > {headings}'}\n{without_addresses(text)}"


def _write_words(db: sqlite3.Connection, path: str, command: str | None) -> None:
    """The word tables keep no text, so deleting from them takes the same words as inserting did."""
    for file, names in db.execute("SELECT id, names FROM files WHERE path = ?", (path,)).fetchall():
        query = "SELECT ?, id, ?, heading_words, words FROM passages WHERE file = ? ORDER BY id"
        rows = db.execute(query, (command, names, file)).fetchall()
        headings = dict.fromkeys(heading for row in rows for heading in row[3].split("\n"))
        whole = (command, file, names, "".join(headings), "".join(row[4] for row in rows))
        for table, values in (("passage_words", rows), ("file_words", [whole] if rows else [])):
            db.executemany(f"INSERT INTO {table} ({table}, rowid, names, headings, text) VALUES (?,?,?,?,?)", values)

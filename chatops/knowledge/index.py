"""The SQLite file that holds a knowledge folder's passages. It can be deleted at any time."""

import json
import os
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from hashlib import blake2b
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from .document import Document
from .passages import HEADING_SEPARATOR, MAX_HEADING_LENGTH, split_into_passages
from .words import stem_lines, without_markup

VERSION = 4
"""Goes up with any change to the tables, or to how text is read, cut, split into words or embedded."""

_FULL_TEXT = "fts5(names, headings, text, content='', tokenize=ascii)"
TABLES = f"""
-- `names` holds the stems of a file's title, path and tags.
CREATE TABLE files (
    id INTEGER PRIMARY KEY, path TEXT UNIQUE, stamp TEXT, problem TEXT, title TEXT, url TEXT, names TEXT
);
-- `heading_words` and `words` hold the stems of `headings` and `text`. `digest` is of the text that is embedded.
CREATE TABLE passages (
    id INTEGER PRIMARY KEY, file INTEGER, digest BLOB, headings TEXT, text TEXT, heading_words TEXT, words TEXT
);
CREATE INDEX passages_by_file ON passages (file, digest);
CREATE TABLE vectors (digest BLOB PRIMARY KEY, vector BLOB);
CREATE VIRTUAL TABLE file_words USING {_FULL_TEXT};
CREATE VIRTUAL TABLE passage_words USING {_FULL_TEXT};
CREATE TABLE state (revision INTEGER, passages INTEGER, length REAL);
INSERT INTO state VALUES (random(), NULL, NULL);
PRAGMA user_version = {VERSION};
"""
JSON_LIST = "(SELECT value FROM json_each(?))"
"""Follows `IN`, and takes a list of any length as one parameter."""
UNEMBEDDED = "SELECT id FROM passages WHERE digest NOT IN (SELECT digest FROM vectors)"
_BUSY_SECONDS = 30


class IndexState(NamedTuple):
    revision: int
    """A random number, which every `commit` replaces."""
    passage_count: int | None
    """None until the whole folder has been read once."""
    average_length: float
    """Of a passage's stems, in characters."""


def path_for(cache: Path, folder: Path) -> Path:
    """Each knowledge folder has its own index."""
    digest = blake2b(os.fsencode(folder), digest_size=6).hexdigest()
    return cache / f"knowledge-{digest}.db"


def model_folder(path: Path) -> Path:
    """Where the index's copy of the embedding model is kept."""
    return path.with_suffix(".model")


def connect(path: Path) -> closing[sqlite3.Connection]:
    return closing(open_connection(path))


def open_connection(path: Path) -> sqlite3.Connection:
    """Raises sqlite3.DatabaseError if the index is absent, damaged or of another version."""
    with ExitStack() as on_failure:
        db = sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=_BUSY_SECONDS)
        on_failure.callback(db.close)
        if db.execute("PRAGMA user_version").fetchone() != (VERSION,):
            raise sqlite3.DatabaseError("it is of another version")
        db.execute("PRAGMA synchronous = NORMAL")
        on_failure.pop_all()
    return db


def create(path: Path) -> None:
    """Puts an empty index, which only its owner can read, in the place of any other."""
    for ending in ("", "-wal", "-shm"):
        Path(f"{path}{ending}").unlink(missing_ok=True)
    path.touch(0o600)
    with closing(sqlite3.connect(path, timeout=_BUSY_SECONDS)) as db:
        db.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {TABLES} COMMIT;")


def check_integrity(db: sqlite3.Connection) -> None:
    """Raises sqlite3.DatabaseError if the index is damaged."""
    if db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        raise sqlite3.DatabaseError("it is damaged")
    for table in ("file_words", "passage_words"):
        db.execute(f"INSERT INTO {table} ({table}) VALUES ('integrity-check')")


def state(db: sqlite3.Connection) -> IndexState:
    return IndexState(*db.execute("SELECT revision, passages, length FROM state").fetchone())


def stamps(db: sqlite3.Connection) -> dict[str, str]:
    """Each file's stamp at the time that it was read, by its path."""
    return dict(db.execute("SELECT path, stamp FROM files"))


def any_of(phrases: Iterable[str]) -> str:
    """A full-text query. Stems hold only letters and digits, and in quotes none of them is an operator."""
    return " OR ".join(f'"{phrase}"' for phrase in phrases)


def commit(db: sqlite3.Connection) -> None:
    """Commits under a new revision, which makes readers load the vectors again."""
    db.execute("UPDATE state SET revision = random()")
    db.commit()


def mark_complete(db: sqlite3.Connection) -> None:
    """Commits, once the whole folder has been read."""
    db.execute("DELETE FROM vectors WHERE digest NOT IN (SELECT digest FROM passages)")
    db.execute("UPDATE state SET (passages, length) = (SELECT count(*), avg(length(words)) FROM passages)")
    commit(db)


def add(db: sqlite3.Connection, path: str, stamp: str, document: Document, problem: str) -> None:
    file = PurePosixPath(path)
    first_heading = next((section.heading for section in document.sections if section.heading), "")
    title = (document.title or first_heading or file.stem)[:MAX_HEADING_LENGTH]
    name_stems = stem_lines(f"{title}\n{file.parent} {file.stem}\n{document.keywords}")
    file_row = (path, stamp, problem, title, document.url, name_stems)
    file_id = db.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?)", file_row).lastrowid
    for headings, text in split_into_passages(document):
        plain_text = without_markup(text)
        digest = blake2b(_text_to_embed(title, headings, plain_text).encode(), digest_size=12).digest()
        heading_stems = stem_lines(headings.replace(HEADING_SEPARATOR, "\n"))
        passage_row = (file_id, digest, headings, text, heading_stems, stem_lines(plain_text))
        db.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?)", passage_row)
    _write_full_text(db, path, command=None)


def add_untitled(db: sqlite3.Connection, file_id: int, path: str, text: str) -> None:
    """A short text, as one passage that is found by its own words alone."""
    db.execute("INSERT INTO files VALUES (?, ?, '', '', '', '', '')", (file_id, path))
    db.execute("INSERT INTO passages VALUES (NULL, ?, NULL, '', ?, '', ?)", (file_id, text, stem_lines(text)))
    _write_full_text(db, path, command=None)


def remove(db: sqlite3.Connection, path: str) -> None:
    _write_full_text(db, path, command="delete")
    db.execute("DELETE FROM passages WHERE file = (SELECT id FROM files WHERE path = ?)", (path,))
    db.execute("DELETE FROM files WHERE path = ?", (path,))


def texts_to_embed(db: sqlite3.Connection, passage_ids: Sequence[int]) -> dict[bytes, str]:
    """By the digest under which each one's vector is stored."""
    rows = db.execute(
        "SELECT digest, title, headings, text FROM passages JOIN files ON files.id = file"
        f" WHERE passages.id IN {JSON_LIST}",
        (json.dumps(passage_ids),),
    )
    return {digest: _text_to_embed(title, headings, without_markup(text)) for digest, title, headings, text in rows}


def add_vectors(db: sqlite3.Connection, digests_and_vectors: Iterable[tuple[bytes, bytes]]) -> None:
    """Keeps the revision, so that readers do not load all vectors again for each batch."""
    db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", digests_and_vectors)
    db.commit()


def _text_to_embed(title: str, headings: str, text: str) -> str:
    if not headings.startswith(title):
        headings = title + HEADING_SEPARATOR + headings
    return f"{headings}\n{text}"


def _write_full_text(db: sqlite3.Connection, path: str, command: Literal["delete"] | None) -> None:
    """Inserts a file's stems into the full-text tables, or deletes them.

    Those tables keep no text, so FTS5's command "delete" must be given the very values that were inserted.
    """
    file = db.execute("SELECT id, names FROM files WHERE path = ?", (path,)).fetchone()
    if not file:
        return
    file_id, name_stems = file
    query = "SELECT id, heading_words, words FROM passages WHERE file = ? ORDER BY id"
    passages = db.execute(query, (file_id,)).fetchall()
    if not passages:
        return
    db.executemany(
        "INSERT INTO passage_words (passage_words, rowid, names, headings, text) VALUES (?, ?, ?, ?, ?)",
        [(command, passage_id, name_stems, headings, text) for passage_id, headings, text in passages],
    )
    distinct_headings = dict.fromkeys(heading for _, headings, _ in passages for heading in headings.split("\n"))
    whole_text = "".join(text for _, _, text in passages)
    db.execute(
        "INSERT INTO file_words (file_words, rowid, names, headings, text) VALUES (?, ?, ?, ?, ?)",
        (command, file_id, name_stems, "".join(distinct_headings), whole_text),
    )

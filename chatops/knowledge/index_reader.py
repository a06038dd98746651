"""What the bot's own process reads from the index. Everything here blocks."""

import json
import logging
import os
import sqlite3
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING
from urllib.parse import quote, urljoin, urlsplit

from ..core.errors import ChatopsError
from . import embedder, index
from .folder import path_in_folder, scan
from .passages import Passage
from .search import Search

if TYPE_CHECKING:
    from .vectors import Vectors

log = logging.getLogger(__name__)

_URL_PUNCTUATION = "%/:?#@!$&'*+,;="
"""Left unescaped in a link. Brackets and spaces are not, since they would end a link in Markdown."""


class IndexReader:
    """`search`, `preload_vectors` and `close` belong to one thread. The other methods open the file anew."""

    def __init__(self, index_path: Path, folder: Path, base_url: str | None) -> None:
        self._index_path = index_path
        self._folder = folder
        self._base_url = base_url.rstrip("/") + "/" if base_url else ""
        self._model_folder = index.model_folder(index_path)
        self._db: sqlite3.Connection | None = None
        self._db_stamp: tuple[int, int] | None = None
        self._vectors: Vectors | None = None
        self._vectors_revision = 0

    def is_current(self) -> bool:
        """Whether the index is complete, and holds each of the folder's files as it is now."""
        try:
            with index.connect(self._index_path) as db:
                indexed_stamps = index.stamps(db)
                state = index.state(db)
        except sqlite3.DatabaseError:
            return False
        if state.passage_count is None:
            return False
        return indexed_stamps == {path: file.stamp for path, file in scan(self._folder).items()}

    def problems(self) -> list[str]:
        with index.connect(self._index_path) as db:
            rows = db.execute("SELECT problem FROM files WHERE problem != '' ORDER BY path")
            return [problem for (problem,) in rows]

    def has_passages(self) -> bool:
        with index.connect(self._index_path) as db:
            return bool(index.state(db).passage_count)

    def is_embedded(self) -> bool:
        with index.connect(self._index_path) as db:
            lacks_model = index.state(db).passage_count and not embedder.has_copy(self._model_folder)
            return not lacks_model and db.execute(index.UNEMBEDDED).fetchone() is None

    def preload_vectors(self) -> None:
        """Spares the first question the wait."""
        with index.connect(self._index_path) as db:
            self._current_vectors(db)

    def search(self, query: str, earlier: Sequence[str], hidden: Collection[str]) -> list[Passage]:
        """Raises sqlite3.DatabaseError if there is no usable index."""
        with self._connection() as db:  # ends the transaction
            db.execute("BEGIN")  # one view of the index, whatever is written meanwhile
            hidden_files = self._file_ids_in(db, hidden)
            search = Search(db, partial(self._current_vectors, db), hidden_files)
            return self._with_links(search.find(query, earlier))

    def passages_of(self, paths: Collection[str]) -> list[Passage]:
        with index.connect(self._index_path) as db:
            rows = db.execute(
                "SELECT path, title, text, url FROM passages JOIN files ON files.id = file"
                f" WHERE path IN {index.JSON_LIST}",
                (json.dumps(list(paths)),),
            )
            return self._with_links([Passage(*row) for row in rows])

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = None

    def _connection(self) -> sqlite3.Connection:
        """Opening the file costs as much as a small search, so it stays open until it is replaced or written to."""
        try:
            status = self._index_path.stat()
        except OSError as error:
            raise sqlite3.DatabaseError(error.strerror) from None
        stamp = (status.st_ino, status.st_mtime_ns)
        if not self._db or stamp != self._db_stamp:
            self.close()
            self._db = index.open_connection(self._index_path)
            self._db_stamp = stamp
        return self._db

    def _current_vectors(self, db: sqlite3.Connection) -> "Vectors | None":
        state = index.state(db)
        if state.revision != self._vectors_revision:
            self._vectors_revision = state.revision
            self._vectors = None  # frees their memory before the new ones load
            self._vectors = _load_vectors(db, state.passage_count, self._model_folder)
        return self._vectors

    def _file_ids_in(self, db: sqlite3.Connection, subfolders: Collection[str]) -> set[int]:
        if not subfolders:
            return set()
        root = os.path.realpath(self._folder)
        names = list(subfolders)
        for name in subfolders:
            # A subfolder that is a link stands for its target too.
            target = path_in_folder(root, os.path.realpath(self._folder / name.strip("/")))
            if target is not None:
                names.append(target)
        prefixes = tuple(map(_path_prefix, names))
        files = db.execute("SELECT id, path FROM files")
        return {file_id for file_id, path in files if f"{path.casefold()}/".startswith(prefixes)}

    def _with_links(self, passages: list[Passage]) -> list[Passage]:
        return [replace(passage, url=self._link_to(passage)) for passage in passages]

    def _link_to(self, passage: Passage) -> str:
        """An http or https address, or "" if the document has none."""
        try:
            url = urljoin(self._base_url, passage.url or quote(passage.path))
            if urlsplit(url).scheme not in ("http", "https"):
                return ""
            return quote(url, safe=_URL_PUNCTUATION)
        except ValueError:
            return ""


def _load_vectors(db: sqlite3.Connection, passage_count: int | None, model_folder: Path) -> "Vectors | None":
    (vector_count,) = db.execute("SELECT count(*) FROM vectors").fetchone()
    if not passage_count or vector_count <= passage_count / 2:
        return None  # the few that are embedded would be the nearest to every question
    if not embedder.installed() or not embedder.has_copy(model_folder):
        return None  # a search never waits for a download
    from .vectors import Vectors

    try:
        return Vectors(db, embedder.load_copy(model_folder))
    except ChatopsError as error:
        log.warning("%s Documents are searched by keyword alone.", error)
        return None


def _path_prefix(subfolder: str) -> str:
    """What the case-folded paths of its files begin with, however the subfolder was spelt."""
    name = unicodedata.normalize("NFC", subfolder).replace("\\", "/").strip("/")
    return "".join(f"{part.casefold()}/" for part in PurePosixPath(name).parts)

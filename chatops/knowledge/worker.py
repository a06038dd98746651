"""The child process that writes the index, so that reading and embedding never hold up the bot.

    worker update INDEX FOLDER [FILE ...]   reads the files that changed, except those named
    worker repair INDEX FOLDER [FILE ...]   the same, after a check of the whole index
    worker embed INDEX                      embeds the passages that have no vector yet

It prints lines of JSON: `done`, `total` and `file` before each step, or an `error` that says why it cannot go on.
"""

import json
import os
import sqlite3
import sys
import time
from collections.abc import Collection
from pathlib import Path

from filelock import FileLock

from ..core.errors import ChatopsError
from ..core.processes import exit_with_parent, limit_memory
from . import embedder, index
from .document import Document, Unreadable
from .folder import scan
from .formats import MAX_BYTES, MAX_PARSE_MEMORY, TOO_COSTLY, read

_COMMIT_SECONDS = 1
_EMBEDDING_BATCH = 64
_LOWEST_PRIORITY = 19


def update_index(index_path: Path, folder: Path, too_costly: Collection[str], check_first: bool) -> None:
    """`too_costly` names the files on which earlier workers crashed or hung. An unusable index is built anew."""
    limit_memory(MAX_PARSE_MEMORY)
    with FileLock(f"{index_path}.reading", mode=0o600):
        try:
            if check_first:  # rather than rebuild at once, since another process may just have done so
                with index.connect(index_path) as db:
                    index.check_integrity(db)
            _read_changed_files(index_path, folder, too_costly)
        except sqlite3.DatabaseError:
            index.create(index_path)
            _read_changed_files(index_path, folder, too_costly)


def _read_changed_files(index_path: Path, folder: Path, too_costly: Collection[str]) -> None:
    with index.connect(index_path) as db:
        files = scan(folder)
        indexed_stamps = index.stamps(db)
        for path in indexed_stamps.keys() - files.keys():
            index.remove(db, path)
        changed = sorted(path for path, file in files.items() if indexed_stamps.get(path) != file.stamp)
        committed_at = time.monotonic()
        for done, path in enumerate(changed):
            _report_progress(done, len(changed), path)
            document, problem = _read_file(path, files[path].location, too_costly)
            index.remove(db, path)
            index.add(db, path, files[path].stamp, document, problem)
            if time.monotonic() - committed_at > _COMMIT_SECONDS:
                index.commit(db)
                committed_at = time.monotonic()
        _report_progress(len(changed), len(changed))
        index.mark_complete(db)


def _read_file(path: str, location: str, too_costly: Collection[str]) -> tuple[Document, str]:
    """The document, which is empty if it could not be read, and a sentence on what was lost, if anything."""
    try:
        if path in too_costly:
            raise Unreadable(TOO_COSTLY)
        with Path(location).open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)  # enough to tell that it is too large
        document = read(path, data)
        if not document.title and not document.text.strip():
            raise Unreadable("it holds no text")
    except Unreadable as error:
        return Document([]), f"{path} was skipped: {error}."
    except OSError as error:
        return Document([]), f"{path} was skipped: it cannot be opened ({error.strerror})."
    if document.caveat:
        return document, f"{path} was read in part: {document.caveat}."
    return document, ""


def embed_passages(index_path: Path) -> None:
    if sys.platform != "win32":
        os.nice(_LOWEST_PRIORITY)
    from .vectors import quantize  # needs the `local` extra

    with FileLock(f"{index_path}.embedding", mode=0o600), index.connect(index_path) as db:
        model_folder = index.model_folder(index_path)
        if not embedder.has_copy(model_folder):
            embedder.save_copy(model_folder)
        model = embedder.load_copy(model_folder)
        passage_ids = [passage_id for (passage_id,) in db.execute(index.UNEMBEDDED)]
        for done in range(0, len(passage_ids), _EMBEDDING_BATCH):
            _report_progress(done, len(passage_ids))
            texts_by_digest = index.texts_to_embed(db, passage_ids[done : done + _EMBEDDING_BATCH])
            vectors = model.embed(list(texts_by_digest.values()))
            index.add_vectors(db, zip(texts_by_digest, map(quantize, vectors), strict=True))
        _report_progress(len(passage_ids), len(passage_ids))
        index.commit(db)


def _report_progress(done: int, total: int, file: str = "") -> None:
    print(json.dumps({"done": done, "total": total, "file": file}), flush=True)


def _main(job: str, index_path: str, *arguments: str) -> None:
    exit_with_parent()
    try:
        if job == "embed":
            embed_passages(Path(index_path))
        else:
            folder, *too_costly = arguments
            update_index(Path(index_path), Path(folder), too_costly, check_first=job == "repair")
    except (ChatopsError, OSError, sqlite3.Error) as error:
        print(json.dumps({"error": str(error)}), flush=True)


if __name__ == "__main__":
    _main(*sys.argv[1:])

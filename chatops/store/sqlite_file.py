"""What can be wrong with a SQLite file that an open connection does not notice."""

import asyncio
import glob
import os
import shutil
import sqlite3
from pathlib import Path

import aiosqlite
from filelock import FileLock, Timeout

from ..core.errors import ChatopsError
from .database import StoreError

_FULL_BYTES = 1 << 20


class SqliteFile:
    def __init__(self, name: str) -> None:
        self.path = Path(os.path.realpath(name))
        self._named_path = Path(name)

    def create(self) -> None:
        """Unless it exists. SQLite would let everybody read it. Its -wal and -shm files get the same mode."""
        if self.path.exists():
            return
        try:
            os.close(os.open(self.path, os.O_CREAT, 0o600))
        except OSError as error:
            raise ChatopsError(f"The database file {self.path} cannot be created: {error.strerror}.") from None

    def inode(self) -> int:
        """Raises StoreError if the file is gone. SQLite would go on writing to it, and all that would be lost."""
        try:
            return self.path.stat().st_ino
        except OSError as error:
            raise StoreError(f"its file {self.path.name} is missing or out of reach ({error.strerror})") from None

    def was_deleted(self) -> bool:
        """Whether it is missing, while the log or a lock of a bot that used it is still there."""
        return not self.path.exists() and (Path(f"{self.path}-wal").exists() or any(self._locks()))

    def is_served(self) -> bool:
        try:
            for lock in self._locks():
                with FileLock(lock, mode=0o600, blocking=False):
                    pass
        except Timeout:
            return True
        return False

    def _locks(self) -> list[Path]:
        """`serve` holds one for each of its platforms. Version 0.1 puts them beside a symbolic link to the file."""
        paths = (self.path, self._named_path)
        return [lock for path in paths for lock in path.parent.glob(f"{glob.escape(path.name)}.*.lock")]

    def check_writable(self) -> None:
        """An open connection keeps its right to write, and the log's old space, but the next one would fail."""
        # os.access lets root write anything.
        if not (self.path.stat().st_mode & 0o222 and os.access(self.path, os.W_OK)):
            raise StoreError(f"its file {self.path.name} is read-only")
        disk = shutil.disk_usage(self.path.parent)
        if disk.total and disk.free < _FULL_BYTES:  # Some network file systems give no sizes.
            raise StoreError("its disk is full")

    async def check_pages(self) -> None:
        """On a connection of its own, since one that is in use has sound copies of the pages in its cache."""
        try:
            async with aiosqlite.connect(f"{self.path.as_uri()}?mode=ro", uri=True) as connection:
                try:
                    [(verdict,), *_] = await connection.execute_fetchall("PRAGMA quick_check(1)")
                except asyncio.CancelledError:
                    await connection.interrupt()
                    raise
        except sqlite3.Error as error:
            raise StoreError(str(error)) from None
        if verdict != "ok":
            raise StoreError(f"its file {self.path.name} is corrupted ({verdict.splitlines()[-1]})")

"""The knowledge folder as the bot sees it."""

import asyncio
import sys
from collections.abc import Sequence

from ..settings import Settings
from . import index
from .passages import Passage as Passage
from .words import terms


class Knowledge:
    def __init__(self, settings: Settings, progress: bool = False) -> None:
        self._folder = settings.knowledge_dir.absolute()
        self._path = index.index_path(settings.cache_dir.absolute(), self._folder)
        self.problems: list[str] = []

    async def __aenter__(self) -> "Knowledge":
        if self._folder.is_dir():
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            child = await asyncio.create_subprocess_exec(
                sys.executable, "-Pm", "chatops.knowledge.worker", "read", self._path, self._folder, stdin=-1, stdout=-3
            )
            await child.wait()
        return self

    async def __aexit__(self, *_: object) -> None: ...

    async def ready(self) -> None: ...

    async def search(
        self, query: str, earlier: Sequence[str] = (), hidden: Sequence[str] = (), limit: int = 20
    ) -> list[Passage]:
        if not self._folder.is_dir() or not (words := terms(query)):
            return []
        with index.connect(self._path) as db:
            rows = db.execute(
                "SELECT path, title, p.text, url FROM passage_words(?) w JOIN passages p ON p.id = w.rowid JOIN files f ON f.id = file ORDER BY rank",
                (" OR ".join(f'"{w}"' for w in words),),
            )
            return [Passage(*row) for row in rows if not row[0].startswith(tuple(f"{h}/" for h in hidden))][:limit]

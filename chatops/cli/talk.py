"""`chatops chat` and `chatops ask`."""

import sys
from typing import Any

from ..app.assembly import open_bot
from ..core.settings import Settings
from .search import print_problems


async def talk(settings: Settings, channel: str, **options: Any) -> None:
    async with open_bot(settings, progress=True) as bot:
        terminal = bot.attach("terminal", channel=channel, **options)
        await bot.start()
        await bot.housekeeping.run_once()
        await bot.knowledge.ready()
        print_problems(bot.knowledge)
        if "question" not in options:
            model = bot.profiles.of(f"terminal:{channel}").say.model
            print(f"Model: {model.description}. Say `help`, `/attach FILE` or `exit`.", file=sys.stderr)
        await terminal.listen()

"""`chatops turns`, `turn` and `case`."""

import json
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from datetime import datetime
from pathlib import Path
from textwrap import indent
from typing import Any

from ..core.console import local_user, plain
from ..core.settings import Settings
from ..core.text import excerpt
from ..engine.review.viewer import Viewer
from ..engine.review.views import TurnReview, View
from ..knowledge.library import Knowledge
from ..store.connect import open_database
from ..store.turn_list import TurnFilter
from .records import timestamp
from .table import print_table


def local_viewer(settings: Settings, platform: str) -> Viewer:
    """This login, in the terminal or the console. Whoever has the settings has the HTTP API's token too."""
    login = local_user().partition(":")[2]
    return Viewer(f"{platform}:{login}", settings.roles, (f"terminal:{login}", f"web:{login}", "api:caller"))


@asynccontextmanager
async def open_review(settings: Settings) -> AsyncIterator[TurnReview]:
    async with open_database(settings.database_url.get_secret_value()) as database:
        yield TurnReview(settings, database, Knowledge(settings), local_viewer(settings, "terminal"))


async def list_turns(
    settings: Settings, limit: int, down: bool, user: str | None, channel: str | None, since: str | None, as_json: bool
) -> None:
    wanted = TurnFilter(limit, down, user, channel, timestamp(since, 0))
    async with open_review(settings) as review:
        views = await review.latest(wanted)
    if as_json:
        print(json.dumps(views, indent=2))
    elif views:
        print_table(["id", "when", "who", "where", "status", "seconds", "cost", "thumbs", "question"], map(_row, views))
    else:
        print("No turn matches.")


async def show_turn(settings: Settings, turn_id: str, as_json: bool) -> None:
    async with open_review(settings) as review:
        view = await review.whole(turn_id)
    print(json.dumps(view, indent=2) if as_json else plain("\n".join(_lines(view))))


async def make_case(settings: Settings, turn_id: str, file: Path, says: list[str], never_says: list[str]) -> None:
    from ..evaluation.from_turn import case_from_turn
    from ..evaluation.writing import add_case, case_as_yaml

    async with open_review(settings) as review:
        draft = await case_from_turn(review, turn_id, says, never_says)
    if file == Path("-"):
        print(case_as_yaml(draft), end="")
        return
    add_case(file, draft)
    print(plain(f"Added turn {turn_id} to {file}. Try it with: chatops eval {file}"))
    if not (says or never_says):
        print("It fails only while the answer repeats itself. Under `says`, add what a good answer must say.")
    print("The file now holds people's words and tools' results, which no erasure reaches.")


def _row(view: View) -> list[object]:
    seconds = "" if view["seconds"] is None else f"{view['seconds']:.1f}"
    counts = {"up": view["thumbs_up"], "down": view["thumbs_down"]}
    thumbs = [f"{count} {thumb}" for thumb, count in counts.items() if count]
    question = f"({view['hidden']})" if view["hidden"] else excerpt(view["question"], 60)
    who_and_where = [view["id"], _when(view), view["user"], view["channel"]]
    return [*who_and_where, view["status"], seconds, _dollars(view), ", ".join(thumbs), question]


def _lines(view: View) -> Iterator[str]:
    """All that others wrote is indented, so that none of it can pass for a heading."""
    took = "" if view["seconds"] is None else f" after {view['seconds']:.2f} s"
    name = f" ({excerpt(view['name'], 80)})" if view["name"] else ""
    yield f"Turn {view['id']}, {_when(view)}: {view['status']}{took}"
    yield f"Asked by {view['user']}{name} in {view['channel']}"
    yield _spending(view)
    yield "Feedback: " + (", ".join(f"{each['thumb']} from {each['user']}" for each in view["feedback"]) or "none")
    if view["hidden"]:
        yield f"\nNo text is shown. {view['hidden']}"
        return
    if view["restricted"]:
        yield view["restricted"]
    yield _section("Question (edited since)" if view["edited"] else "Question", view["question"])
    for call in view["calls"]:
        seconds = "" if call["seconds"] is None else f" in {call['seconds']:.2f} s"
        heading = f"Call {excerpt(call['name'], 80)}: {call['outcome']}{seconds}"
        yield _section(heading, json.dumps(call["arguments"], ensure_ascii=False), call["result"] or "")
    yield _section("Answer", view["text"] or "(none)", *view["notices"])
    for each in view["feedback"]:
        if each["comment"]:
            yield _section(f"Comment from {each['user']}", each["comment"])
    yield from _prompt_lines(view)


def _prompt_lines(view: View) -> Iterator[str]:
    differences = view["prompt_differences"]
    if not view["prompt"]:
        yield _section("Prompt", *differences)
        return
    verdict = "It differs from what was sent" if differences else "Its text is exactly what was sent"
    yield _section(f"Prompt of the last request, rebuilt. {verdict}", *differences)
    for message in view["prompt"]:
        yield _section(f"[{message['role']}]", *_texts(message))
    if view["tools"]:
        yield _section("Tools offered", ", ".join(view["tools"]))


def _texts(message: dict[str, Any]) -> Iterator[str]:
    content = message["content"] or ""
    yield from [content] if isinstance(content, str) else (part.get("text", "(an image)") for part in content)
    for call in message.get("tool_calls", ()):
        yield f"{call['function']['name']}({call['function']['arguments']})"


def _section(heading: str, *texts: str) -> str:
    return "\n".join([f"\n{heading}", *(indent(text, "  ") for text in texts if text)])


def _spending(view: View) -> str:
    if not view["model"]:
        return f"Cost: {_dollars(view)}"
    tokens = f"{view['input_tokens']:,} tokens in ({view['cached_tokens']:,} cached), {view['output_tokens']:,} out"
    return f"Cost: {_dollars(view)}, for {tokens}, with {view['model']}"


def _when(view: View) -> str:
    return f"{datetime.fromisoformat(view['at']).astimezone():%Y-%m-%d %H:%M:%S}"


def _dollars(view: View) -> str:
    return "unknown" if view["cost"] is None else f"${view['cost']:.4f}"

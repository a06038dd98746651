"""The commands and their options. Each imports what it needs when it runs, so that `--help` is instant."""

import os
import sys
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated, Literal

import typer

from ..core.errors import ChatopsError
from .running import reduce_garbage_collection, run_command

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
tools_app = typer.Typer(rich_markup_mode=None)
app.add_typer(tools_app, name="tools")


def _require_printable(value: str | None) -> str | None:
    if value is None:
        return None
    if not value.strip() or not value.isprintable():
        raise typer.BadParameter("It must be a name in printable text.")
    return value


JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ChannelOption = Annotated[
    str, typer.Option(help="The conversation to continue: terminal:NAME.", callback=_require_printable)
]
UserFilter = Annotated[str | None, typer.Option(help="Such as slack:U01.", callback=_require_printable)]
ChannelFilter = Annotated[str | None, typer.Option(help="Such as slack:C0123.", callback=_require_printable)]
TurnArgument = Annotated[str, typer.Argument(metavar="ID", help="As `chatops turns` lists it.")]
TimeOption = Annotated[str | None, typer.Option(help="A date, a time, or a duration ago such as 2h.")]


@app.callback(invoke_without_command=True)
def default(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """A bot for Slack, Discord and Teams. With no command: serve if a platform is configured, else chat."""
    if version:
        from importlib import metadata

        print(f"chatops {metadata.version('chatops-say')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        _serve_or_chat()
    elif context.invoked_subcommand not in ("serve", "worker"):  # a server tunes the garbage collector itself
        reduce_garbage_collection()


def _serve_or_chat() -> None:
    from ..core.settings import load_settings

    if load_settings().platforms:
        serve()
    else:
        chat()


@app.command()
def serve() -> None:
    """Run the bot on every configured platform."""
    from ..server.serve import serve

    run_command(serve, is_server=True)


@app.command()
def chat(channel: ChannelOption = "default") -> None:
    """Talk to the bot in the terminal."""
    from .talk import talk

    run_command(lambda settings: talk(settings, channel))


@app.command()
def ask(
    words: Annotated[list[str] | None, typer.Argument(metavar="TEXT", help="- reads standard input.")] = None,
    channel: ChannelOption = "default",
    files: Annotated[list[Path] | None, typer.Option("--file", "--attach", help="Attach a file. Repeatable.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Ask one question."""
    question = " ".join(words or ())
    if question == "-":
        question = sys.stdin.buffer.read().decode(errors="replace")
    if not question.strip() and not files:
        raise ChatopsError('The question is empty. Ask one, as in: chatops ask "Is the database up?"')
    from .talk import talk

    run_command(lambda settings: talk(settings, channel, question=question, files=tuple(files or ()), as_json=as_json))


@tools_app.callback(invoke_without_command=True)
def tools(context: typer.Context, as_json: JsonFlag = False) -> None:
    """List the tools, or run one."""
    if not context.invoked_subcommand:
        from .tools import list_tools

        run_command(lambda settings: list_tools(settings, as_json))


@tools_app.command("run")
def run_tool(name: str, arguments: Annotated[list[str] | None, typer.Argument(metavar="KEY=VALUE...")] = None) -> None:
    """Run one tool without a model. Rights and the audit apply."""
    from .run_tool import run_tool

    run_command(lambda settings: run_tool(settings, name, arguments or []))


@app.command()
def search(words: Annotated[list[str], typer.Argument(metavar="TEXT")], as_json: JsonFlag = False) -> None:
    """Show what the team's documents have on something."""
    from .search import search

    run_command(lambda settings: search(settings, " ".join(words), as_json))


@app.command()
def audit(
    user: UserFilter = None,
    tool: Annotated[str | None, typer.Option(callback=_require_printable)] = None,
    since: TimeOption = None,
    until: TimeOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show tool calls, refusals and presses."""
    from .records import show_audit

    run_command(lambda settings: show_audit(settings, user, tool, since, until, as_json))


@app.command()
def turns(
    down: Annotated[bool, typer.Option("--down", "--thumbs-down", help="Only answers with a thumb down.")] = False,
    user: Annotated[str | None, typer.Option(help="Who asked: slack:U01.", callback=_require_printable)] = None,
    channel: ChannelFilter = None,
    since: TimeOption = None,
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many to show.")] = 50,
    as_json: JsonFlag = False,
) -> None:
    """List the latest questions, with time, cost and feedback."""
    from .turns import list_turns

    run_command(lambda settings: list_turns(settings, limit, down, user, channel, since, as_json))


@app.command()
def turn(turn_id: TurnArgument, as_json: JsonFlag = False) -> None:
    """Show one turn: its calls, its answer and what the model was sent."""
    from .turns import show_turn

    run_command(lambda settings: show_turn(settings, turn_id, as_json))


@app.command()
def case(
    turn_id: TurnArgument,
    file: Annotated[Path, typer.Argument(help="The file to add it to; - prints it.")] = Path("evals.yaml"),
    says: Annotated[list[str] | None, typer.Option(help="A phrase of a good answer. Repeatable.")] = None,
    never_says: Annotated[list[str] | None, typer.Option(help="A phrase of a bad answer. Repeatable.")] = None,
) -> None:
    """Turn a bad answer into a case for `chatops eval`."""
    if not all(phrase.strip() for phrase in (*(says or ()), *(never_says or ()))):
        raise ChatopsError("A phrase for --says or --never-says is empty.")
    from .turns import make_case

    run_command(lambda settings: make_case(settings, turn_id, file, says or [], never_says or []))


@app.command()
def usage(
    by: Literal["month", "day", "channel", "person", "model"] = "month",
    since: TimeOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show tokens, cost and feedback."""
    from .records import show_usage

    run_command(lambda settings: show_usage(settings, by, since, as_json))


@app.command()
def forget(
    user: Annotated[
        str | None, typer.Option(help="All that one person said: slack:U01.", callback=_require_printable)
    ] = None,
    channel: Annotated[
        str | None, typer.Option(help="All of one channel: slack:C0123.", callback=_require_printable)
    ] = None,
    note: Annotated[int | None, typer.Option(help="One note, by its number.", min=1, max=2**31 - 1)] = None,
) -> None:
    """Erase conversations with their notes, or one note. The audit stays."""
    from .records import forget

    run_command(lambda settings: forget(settings, user, channel, note))


@app.command()
def notes(user: UserFilter = None, channel: ChannelFilter = None, as_json: JsonFlag = False) -> None:
    """Show the notes that people had the bot remember."""
    from .notes import show_notes

    run_command(lambda settings: show_notes(settings, user, channel, as_json))


@app.command()
def init(
    folder: Annotated[Path, typer.Argument()] = Path(),
    demo: Annotated[bool, typer.Option("--demo", help="Add the tools that call public APIs.")] = False,
) -> None:
    """Write a team's folder. It overwrites nothing."""
    from ..setup.init import init

    init(folder, demo)


@app.command()
def add(names: Annotated[list[str] | None, typer.Argument(metavar="NAME")] = None) -> None:
    """Copy a service's tools into the team's folder. Alone, list them."""
    from ..core.settings import load_settings
    from ..setup.add import add, list_starters

    if names:
        add(names, load_settings().tools_dir)
    else:
        list_starters()


@app.command()
def pin(extras: Annotated[list[str] | None, typer.Argument(metavar="EXTRA", help="One to add.")] = None) -> None:
    """Set requirements.txt to this chatops, and the versions that it is tested with."""
    from ..setup.requirements import pin

    pin(extras or [])


@app.command()
def manifest(
    platform: Annotated[str, typer.Argument(help="An installed platform, such as slack, discord or teams.")],
    name: Annotated[str, typer.Option(help="The bot's name.")] = "chatops",
    url: Annotated[str | None, typer.Option(help="The bot's public address, if it has one.")] = None,
) -> None:
    """Give what a platform asks for to create the app."""
    from ..setup.manifest import print_manifest

    print_manifest(platform, name, url)


@app.command()
def doctor(offline: Annotated[bool, typer.Option("--offline", help="Check the folder only.")] = False) -> None:
    """Check the model, tokens, database, tools and documents."""
    from ..setup.doctor import doctor

    run_command(lambda settings: doctor(settings, offline))


@app.command()
def web(port: Annotated[int, typer.Option(min=0, max=65535)] = 3001) -> None:
    """Try the bot in a browser, on this machine."""
    from .web import web

    run_command(lambda settings: web(settings, port))


@app.command("eval")
def evaluate(
    file: Annotated[Path, typer.Argument(help="A YAML file, or `incidents` for the ten that come with chatops.")],
    models: Annotated[list[str] | None, typer.Option("--model", help="A model to try. Repeatable.")] = None,
    real_tools: Annotated[bool, typer.Option("--real-tools", help="Run the tools instead of stubs.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Run a YAML list of conversations against one or more models."""
    from .evaluate import evaluate

    run_command(lambda settings: evaluate(settings, file, models or [], real_tools, as_json))


@app.command()
def worker(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Serve /livez, /readyz, /healthz and /metrics.")
    ] = None,
) -> None:
    """Answer turns that `serve` processes store in Postgres."""
    from ..server.serve import work

    run_command(lambda settings: work(settings, port), is_server=True)


@app.command("copy-store")
def copy_store(source: Annotated[Path, typer.Argument(help="The SQLite file.")] = Path("chatops.db")) -> None:
    """Copy a SQLite store into an empty Postgres at DATABASE_URL."""
    from .copy_store import copy_store

    run_command(lambda settings: copy_store(settings, source))


def main() -> None:
    if sys.stdin is None:
        # With standard input closed, the event loop would get descriptor 0, which makes libuv abort.
        sys.stdin = Path(os.devnull).open()  # noqa: SIM115
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for text that the terminal's encoding lacks
    try:
        app(prog_name="chatops")
    except ChatopsError as error:
        sys.exit(str(error))

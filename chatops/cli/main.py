"""The commands and their options. Each imports what it needs when it runs, so that `--help` is instant."""

import sys
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated, Literal

import typer

from ..errors import ChatopsError
from .running import run

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
tools_app = typer.Typer(rich_markup_mode=None)
app.add_typer(tools_app, name="tools")

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Channel = Annotated[str, typer.Option(help="The conversation to continue. Its profile is terminal:NAME.")]
When = Annotated[str | None, typer.Option(help="A date, a time, or a duration ago such as 2h.")]


@app.callback(invoke_without_command=True)
def default(context: typer.Context) -> None:
    """A bot for Slack, Discord and Teams. With no command: serve if a platform is configured, else chat."""
    if not context.invoked_subcommand:
        from ..settings import load_settings

        serve() if load_settings().platforms else chat()


@app.command()
def serve() -> None:
    """Run the bot on every configured platform."""
    from ..server.serve import serve

    run(serve, log=True)


@app.command()
def chat(channel: Channel = "default") -> None:
    """Talk to the bot in the terminal."""
    from .talk import talk

    run(lambda settings: talk(settings, channel))


@app.command()
def ask(
    text: str,
    channel: Channel = "default",
    file: Annotated[list[Path] | None, typer.Option("--file", "--attach", help="Attach a file. Repeatable.")] = None,
    json: Json = False,
) -> None:
    """Ask one question."""
    from .talk import talk

    run(lambda settings: talk(settings, channel, question=text, files=tuple(file or ()), as_json=json))


@tools_app.callback(invoke_without_command=True)
def tools(context: typer.Context, json: Json = False) -> None:
    """List the tools, or run one."""
    if not context.invoked_subcommand:
        from .tools import list_tools

        run(lambda settings: list_tools(settings, json))


@tools_app.command("run")
def run_tool(name: str, arguments: Annotated[list[str] | None, typer.Argument(metavar="KEY=VALUE...")] = None) -> None:
    """Run one tool without a model. Rights and the audit apply."""
    from .run_tool import run_tool

    run(lambda settings: run_tool(settings, name, arguments or []))


@app.command()
def search(text: str, json: Json = False) -> None:
    """Show what the team's documents have on something."""
    from .search import search

    run(lambda settings: search(settings, text, json))


@app.command()
def audit(
    user: Annotated[str | None, typer.Option(help="Such as slack:U01.")] = None,
    tool: str | None = None,
    since: When = None,
    until: When = None,
    json: Json = False,
) -> None:
    """Show tool calls, refusals and presses."""
    from .records import show_audit

    run(lambda settings: show_audit(settings, user, tool, since, until, json))


@app.command()
def usage(
    by: Literal["month", "day", "channel", "person", "model"] = "month", since: When = None, json: Json = False
) -> None:
    """Show tokens and cost."""
    from .records import show_usage

    run(lambda settings: show_usage(settings, by, since, json))


@app.command()
def forget(
    user: Annotated[str | None, typer.Option(help="All that this person said, such as slack:U01.")] = None,
    channel: Annotated[str | None, typer.Option(help="All of this channel, such as slack:C0123.")] = None,
) -> None:
    """Erase conversations. The audit stays."""
    from .records import forget

    run(lambda settings: forget(settings, user, channel))


@app.command()
def init(
    folder: Annotated[Path, typer.Argument()] = Path(),
    demo: Annotated[bool, typer.Option("--demo", help="Add the tools that call public APIs.")] = False,
) -> None:
    """Write a team's folder. It overwrites nothing."""
    from ..setup.init import init

    init(folder, demo)


@app.command()
def manifest(
    platform: Literal["slack", "discord", "teams"],
    name: Annotated[str, typer.Option(help="The bot's name.")] = "chatops",
    url: Annotated[str | None, typer.Option(help="The bot's public address, if it has one.")] = None,
) -> None:
    """Give what a platform asks for to create the app."""
    from ..setup.manifest import print_manifest

    print_manifest(platform, name, url)


@app.command()
def doctor(offline: Annotated[bool, typer.Option("--offline", help="Check the folder only.")] = False) -> None:
    """Try the model, the tokens, the database, the tools and the documents."""
    from ..setup.doctor import doctor

    run(lambda settings: doctor(settings, offline))


@app.command()
def web(port: Annotated[int, typer.Option(min=0, max=65535)] = 3001) -> None:
    """Try the bot in a browser, on this machine."""
    from .web import web

    run(lambda settings: web(settings, port))


@app.command("eval")
def evaluate(
    file: Path,
    model: Annotated[list[str] | None, typer.Option(help="A model to try. Repeatable.")] = None,
    real_tools: Annotated[bool, typer.Option("--real-tools", help="Run the tools instead of stubs.")] = False,
    json: Json = False,
) -> None:
    """Run a YAML list of conversations against one or more models."""
    from .evaluate import evaluate

    run(lambda settings: evaluate(settings, file, model or [], real_tools, json))


@app.command()
def worker(
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Serve /healthz, /livez and /metrics.")] = None,
) -> None:
    """Answer turns that `serve` processes store in Postgres."""
    from ..server.serve import work

    run(lambda settings: work(settings, port), log=True)


@app.command("copy-store")
def copy_store(source: Annotated[Path, typer.Argument(help="The SQLite file.")] = Path("chatops.db")) -> None:
    """Copy a SQLite store, whole, into the empty Postgres database at DATABASE_URL."""
    from .copy_store import copy_store

    run(lambda settings: copy_store(settings, source))


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="chatops")
    except ChatopsError as error:
        sys.exit(str(error))

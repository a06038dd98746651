"""Teams with the engine behind it."""

import pytest

from chatops.cli.turns import show_turn
from chatops.core.settings import load_settings
from chatops.setup.service_checks import check_platform
from tests.fakes.model import Says
from tests.fakes.server import until
from tests.fakes.team import effects, sql

pytestmark = pytest.mark.parametrize("platform_name", ["teams"])

TOOLS = """
@tool(confirm=False)
def restart(service: Literal["api", "db"]) -> None:
    effect(service)

@tool(read_only=True)
async def watch() -> None:
    await asyncio.sleep(60)
"""


async def test_the_model_gets_the_channel_the_quote_and_the_name_of_a_file(team):
    await team.start()
    first = await team.platform.say("db-2 is full", mention=False)
    await team.ask("what now?", thread=first, quote=first, files={"app.log": b"boom"})
    assert all(part in team.prompt() for part in ("Channel: ops", "> db-2 is full", "app.log was skipped"))
    assert "<quoted" not in team.prompt() and "app.log was skipped" in team.said(first)
    await team.platform.rate(team.platform.replies(first)[-1], "like")
    assert await sql("select thumb from feedback") == [("up",)]


@pytest.mark.parametrize("channel", ["ops", None])
async def test_a_thumbs_comment_is_kept_without_secrets_and_shown_as_far_as_the_turn_is(team, channel, capsys):
    await team.start()
    [answer] = team.platform.replies(await team.ask("why?", channel=channel))
    for comment in ("", f"PLUM, and it knows {team.model.key}", ""):
        await team.platform.rate(answer, "dislike", comment=comment)
    assert await sql("select comment from feedback") == [("PLUM, and it knows [REDACTED]",)]
    for as_json in (False, True):
        await show_turn(load_settings(), "1", as_json)
        assert ("PLUM" in capsys.readouterr().out) == bool(channel)


@pytest.mark.parametrize(
    ("database", "erasure"), [("postgres", "deletion"), ("sqlite", "edit"), ("sqlite", "forget")], indirect=["database"]
)
async def test_quotes_are_erased_with_any_of_their_messages_also_if_only_previews_are_known(database, team, erasure):
    teams = team.platform
    await team.start()
    first = await teams.say("APPLE", "cy", channel="group", mention=False)
    second = await teams.say("PLUM", "bob", channel="group", mention=False)
    await team.ask("why?", channel="group", quotes=[first, second])
    assert "> cy: APPLE\\n> \\n> bob: PLUM" in team.prompt()
    if erasure == "deletion":
        await teams.delete(second)
    elif erasure == "edit":
        await teams.edit(second, "oops", mention=False)
    else:
        await teams.say("forget", "bob", channel="group")
        await team.rest()
    texts = str(await sql("SELECT text FROM turns"))
    assert "why?" in texts and "PLUM" not in texts


async def test_a_choice_is_pressed_after_a_restart(team):
    team.model.script(Says(calls=[("restart", {})]), "Done.")
    await team.start(TOOLS)
    sent = await team.ask("restart it")
    card = await team.card(sent)
    await team.start()
    assert "who asked" in await team.platform.press(card, "api", "bob")
    await team.platform.press(card, "db")
    await team.sees(sent, "Done.")
    assert effects() == [["db"]] and "no longer" in await team.platform.press(card, "api")


async def test_a_stop_sign_stops_an_answer(team):
    team.model.script(Says("Watching.", calls=[("watch", {})]))
    await team.start(TOOLS)
    sent = await team.platform.say("watch it")
    await team.stored("posted")
    await team.platform.react(team.platform.replies(sent)[0], "1f6d1_stopsign")
    await until(lambda: "Stopped" in team.said(sent))


async def test_doctor_tries_a_channel_that_the_bot_has_been_in(team):
    await team.start()
    team.platform.graph.granted = False
    findings = [finding async for finding in check_platform(load_settings(), "teams", offline=False)]
    assert [level for level, _ in findings] == ["ok", "note"] and "has not granted" in findings[1][1]

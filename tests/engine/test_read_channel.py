"""What the built-in reading of a channel finds."""

import pytest

from tests.fakes.model import Says
from tests.fakes.team import sql

TOOLS = """
@tool(roles=["sre"], read_only=True)
def salaries() -> str:
    return "SALARIES"
"""


async def read(team):
    team.model.script(Says(calls=[("read_channel", {"since": "1h"})]))
    await team.ask("what happened?", user="bob")
    return team.results()[-1]


@pytest.mark.parametrize("platform_name", ["slack", "discord"])
async def test_it_has_the_bots_own_posts_but_no_restricted_answer(team):
    await team.start(TOOLS, f'[roles]\nsre = ["{team.platform.user_id("ann")}"]', memory="thread")
    team.model.script("The disk is FULL.", Says(calls=[("salaries", {})]), "They are HIGH.")
    await team.ask("why is it slow?")
    await team.ask("the pay?")
    found = await read(team)
    assert ("The disk is FULL." in found, "the pay?" in found, "HIGH" in found) == (True, True, False)


async def test_a_long_thread_does_not_crowd_out_the_top_level(team):
    await team.start()
    await team.platform.say("DiskFull fired", user="alerts", bot=True, mention=False)
    thread = await team.platform.say("lunch?", mention=False)
    for number in range(30):
        await team.platform.say(f"REPLY{number} " + "so hungry " * 60, thread=thread, mention=False)
    found = await read(team)
    assert ("DiskFull" in found, "REPLY29" in found, "REPLY0" in found) == (True, True, False)


async def test_a_reading_that_was_shortened_leaves_no_copy_of_the_messages(team):
    await team.start(result_characters=2000)
    for number in range(30):
        await team.platform.say(f"REMARK{number} " + "so hungry " * 20, mention=False)
    assert "REMARK" in await read(team)
    assert "REMARK" not in str(await sql("SELECT progress FROM turns"))


async def test_a_teams_own_tool_of_that_name_keeps_its_result_in_the_history(team):
    await team.start('@tool(read_only=True)\ndef read_channel() -> str:\n    return "FIRST\\nSECOND"')
    team.model.script(Says(calls=[("read_channel", {})]))
    thread = await team.ask("what is on channel 4?")
    await team.ask("and then?", thread=thread)
    assert team.results() == ["FIRST\nSECOND"]

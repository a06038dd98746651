"""A slip in an access setting is read as it was meant, or stops the start."""

import os
from pathlib import Path

import pytest

from chatops.adapters.discord.settings import DiscordSettings
from chatops.core.errors import ChatopsError
from chatops.core.settings import load_settings
from chatops.setup.doctor import doctor

GUID = "6e1b0c7a-52d4-4f0e-9a3b-8c2d71f5e904"


def load(toml="", **environment):
    Path("chatops.toml").write_text(toml)
    os.environ.update(environment)
    return load_settings()


def refusal(toml="", **environment):
    with pytest.raises(ChatopsError) as raised:
        load(toml, **environment)
    return str(raised.value)


@pytest.mark.parametrize(
    "written",
    [
        '["slack:U8","slack:U9"]',
        "['slack:U8', 'slack:U9']",
        "('slack:U8', 'slack:U9',)",
        "[slack:U8, slack:U9]",
        "slack:U8 slack:U9",
        "slack:U8;slack:U9;",
        "slack:U8\tslack:U9",
        "slack:U8\xa0slack:U9",
        "\u201cslack:U8\u201d, \u201cslack:U9\u201d",
        "\ufeffslack:U8\u200b, Slack: U9\u2060",
        "slack:<@U8>, SLACK:<@U9|ann>",
    ],
)
def test_a_list_is_read_as_meant_from_every_source(written):
    Path(".env").write_text(f"CHATOPS_ALLOW={written}")
    settings = load(f"roles.sre = '''{written} '''", CHATOPS_DENY=written)
    assert settings.deny == settings.allow == settings.roles["sre"] == ("slack:U8", "slack:U9")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ('"slack:U8, slack:U9"', ["slack:U8", "slack:U9"]),
        ('" on call "', ["on call"]),
        ('"slack:<!subteam^S1|@sre>", "slack:<#C1|ops>", "slack:DM"', ["slack:S1", "slack:C1", "slack:dm"]),
        ('"discord:<@!47>", "discord:<@&48>", "discord:<#49>"', ["discord:47", "discord:48", "discord:49"]),
        (f'"teams:{GUID.upper()}"', [f"teams:{GUID}"]),
        ('"teams:19%3AaB%40thread.tacv2"', ["teams:19:aB@thread.tacv2"]),
        ('"api:Caller"', ["api:caller"]),
    ],
)
def test_another_spelling_is_mended(written, meant):
    assert list(load(f'deny = [{written}]\nroles."on call" = []').deny) == meant


@pytest.mark.parametrize(
    "entry",
    [
        *("slack:U1", "slack:UANN", "slack:W1", "slack:B07", "slack:S0GROUP", "slack:C1", "slack:#ops", "slack:#日本"),
        *("slack:*", "slack:U*", "slack:#inc-*", "slack:*-prod", "slack:C[12]", "*:dm", "*:#ops", "*:*"),
        *("discord:4711", "discord:#ops", "teams:#Incident Room", "teams:19:*", "teams:*@thread.v2", "teams:29:1a-B"),
        *("teams:AAD-OBJECT-ID", "terminal:LOGIN", "terminal:*", "web:ann", "web:console", "api:caller", "api:ci"),
    ],
)
def test_what_can_match_is_kept(entry):
    assert load(CHATOPS_ALLOW=entry).allow == (entry,)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("U9", "lacks a platform"),
        ("#ops", "lacks a platform"),
        ("SRE", "Did you mean sre?"),
        ("sre dba", "Separate entries with commas"),
        ("<@U1>", "It is a mention"),
        ("@ann", "It is a mention"),
        ("slak:U1", "Did you mean slack?"),
        ("hook:alerts", "do not apply to them"),
        *((entry, "Slack's ids") for entry in ("slack:", "slack:u1", "slack:carol", "slack:@ann", "slack:T01")),
        *((entry, "Slack's ids") for entry in ("slack:U1 U2", "slack:ops-*", "slack:S*", "slack:slack:U1")),
        *((entry, "are numbers") for entry in ("discord:ann", "discord:ann#1234", "discord:@everyone")),
        *((entry, "Entra") for entry in ("teams:ann@example.com", "teams:*@example.com", f"teams:{GUID[:-1]}")),
        ("terminal:@ann", "login name"),
    ],
)
def test_an_entry_that_can_match_nobody_is_refused(entry, cause):
    message = refusal("roles.sre = []", CHATOPS_DENY=entry)
    assert message.startswith(f"CHATOPS_DENY lists {entry!r}") and cause in message


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ('roles.sre = ["slack:#ops"]', "It names a channel, where a person or a group is needed"),
        ('roles.sre = ["U1"]', "lacks its platform"),
        ('roles.sre = ["api:ann"]', "It names a channel"),
        ('roles."sre\u200b" = []', "stray character"),
        ('answer_bots = ["B07"]', "lacks its platform"),
        ('answer_bots = ["slack:S1"]', "It names a group, where a bot is needed"),
        ('answer_bots = ["slack:B*"]', "not by a pattern"),
        ('tools.restart.approvers = [" "]', "blank"),
        ('[channels."#ops"]', "lacks its platform"),
        ('[channels."slack:ops"]', "Slack's ids"),
        ('[channels."slack:U1"]', "It names a person"),
        ('[channels."slack:C1"]\n[channels."Slack:C1"]', "two tables"),
        ('[channels."slack:C1"]\ndeny = ["slack:ann"]', 'deny in [channels."slack:C1"]'),
        ('[channels."slack:C1"]\ndeny = ["discord:47"]', "applies only in slack:C1"),
        ('[channels."slack:#ops"]\ndeny = ["slack:#hr"]', "applies only in slack:#ops"),
        ('[channels."slack:C1"]\nanswer_bots = ["slack:B1"]', "Move it above the first table"),
        ("[roles]\nanswer_outsiders = false", "Move it above the first table"),
        ('[roles]\nCHATOPS_DENY = "slack:U1"', "Move it above the first table"),
    ],
)
def test_an_entry_in_the_wrong_place_is_refused(toml, cause):
    assert cause in refusal(toml)


@pytest.mark.parametrize("key", ["allow", "deny", "answer_bots"])
@pytest.mark.parametrize(
    "table", ["roles", "tools.x", "hooks.x", "channels", "models.x.headers", "models.x.extra_body"]
)
def test_a_top_level_key_below_a_header_is_refused(table, key):
    assert f"{key} in chatops.toml is below [{table}]" in refusal(f'[{table}]\n{key} = "slack:U1"')


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("chatops_deny", "slack:U1", "Did you mean CHATOPS_DENY?"),
        ("DISCORD_GUILD_IDS", "My Server", "DISCORD_GUILD_IDS is wrong"),
        ("TEAMS_TENANT_ID", "example.onmicrosoft.com", "TEAMS_TENANT_ID is wrong"),
    ],
)
def test_a_variable_that_would_match_nothing_is_refused(variable, value, cause):
    assert cause in refusal(**{variable: value})


@pytest.mark.parametrize("written", ["1 2", "[1, 2]", '["1","2"]', "discord:1;discord:2"])
def test_discords_servers(written):
    assert load(DISCORD_GUILD_IDS=written).of(DiscordSettings).discord_guild_ids == ("1", "2")


async def test_doctor_says_that_a_list_below_a_profile_applies_only_there(capsys):
    await doctor(load('deny = ["slack:U9"]\n[channels."slack:C1"]\nallow = ["slack:U1"]'), offline=True)
    report = capsys.readouterr().out
    assert "Everybody may ask, except slack:U9." in report
    assert 'allow below [channels."slack:C1"] applies only there' in report


async def test_the_bot_keeps_out_who_was_meant(team):
    await team.start(deny='["slack:<@UEVE>" "Slack:#Random"]')
    assert "not allowed" in team.said(await team.ask("hi", user="eve"))
    assert "not allowed" in team.said(await team.ask("hi", channel="random"))
    assert team.said(await team.ask("hi")) == "Hello there."


@pytest.mark.parametrize(
    ("toml", "meant"),
    [
        ("tools.Restart_Pod.roles = []", "restart_pod"),
        ('tools."restrat_*".roles = []', "restart_pod"),
        ('tools."restart_*".timeout = 30\ntools.restart_pd.roles = []', "restart_pod"),
        ('tools."*".timeout = 30\ntools."restrat_*".roles = []', "restart_pod"),
        ('channels."slack:C1".tools = ["restart_pods"]', "restart_pod"),
        ('channels."slack:C1".knowledge = ["Payments"]', "payments"),
    ],
)
async def test_a_misspelling_that_leaves_something_open_stops_the_start(team, toml, meant):
    Path("knowledge/payments").mkdir(parents=True)
    with pytest.raises(ChatopsError, match=f"Did you mean {meant}"):
        await team.start('@tool\ndef restart_pod():\n    """Restart it."""', toml)


async def test_a_pattern_for_a_subfolder_stops_the_start(team):
    Path("knowledge/payments").mkdir(parents=True)
    with pytest.raises(ChatopsError, match="knowledge takes no patterns"):
        await team.start(None, 'channels."slack:C1".knowledge = ["pay*"]')

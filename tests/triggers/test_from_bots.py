"""Alerts that other bots post in the hook's channel."""

import json

import pytest
from aiohttp import web

from chatops.adapters.slack.text import flatten, readable
from chatops.core.conversation import Incoming, Place
from chatops.core.errors import ChatopsError
from chatops.core.settings import load_settings
from chatops.setup.doctor import doctor
from chatops.store.alert import News
from chatops.triggers.bot_posts import read_bot_post
from tests.fakes.model import Says
from tests.fakes.monitoring import alertmanager, fire
from tests.fakes.server import Server, until
from tests.fakes.team import effects, sql

INCIDENT = "<https://acme.pagerduty.test/incidents/Q1|#12 Checkout is down>"


def state_of(message, colour=""):
    text = readable(flatten({"text": message} if isinstance(message, str) else message), str)
    read = read_bot_post(Incoming("1", Place("slack:C1", "1"), "slack:B07", text, 0, colour=colour), "hook")
    if isinstance(read, News):
        return "resolved" if read.resolves else "update"
    return "firing"


def titled(title, text="", **more):
    return {"attachments": [{"title": title, "title_link": "https://monitor.test/1", "text": text, **more}]}


def blocks(*texts):
    return {"blocks": [{"type": "section", "text": {"type": "mrkdwn", "text": text}} for text in texts]}


@pytest.mark.parametrize(
    ("message", "state"),
    [
        (titled("[FIRING:2] HostNotResolved (prod)", "Status: resolved\nResolved by restarting"), "firing"),
        (titled("[RESOLVED] DiskFull (prod)"), "resolved"),
        (titled("[RESOLVED] DiskFull") | {"text": "<!subteam^S1|@oncall>"}, "resolved"),
        (titled("Triggered: Unacknowledged messages on host:mq-1"), "firing"),
        (titled("[P1] [Warn on {host:db-2}] Load"), "firing"),
        (titled("Recovered: Load on host:db-2"), "resolved"),
        (titled("[P1] [Recovered on {host:db-2}] Load"), "resolved"),
        (titled("[OK] High load"), "resolved"),
        (titled("Backups", fields=[{"title": "Current State", "value": "`OK`"}]), "resolved"),
        (blocks(f":red_circle: *{INCIDENT}*", "*Status:* Triggered"), "firing"),
        (blocks(f"*{INCIDENT}*", "*Status*\nAcknowledged"), "update"),
        (blocks(f"*{INCIDENT}*", "Service: shop", ":white_check_mark: Resolved by <@U1> | Today"), "resolved"),
        (blocks(f"*{INCIDENT}*", "*Assigned:* Ann"), "firing"),
        (blocks(f"*{INCIDENT}*", "Error: timeout", "Status: Resolved"), "resolved"),
        (titled("Recovered: Load") | {"text": "Heads up, team"}, "resolved"),
        ("DiskFull (resolved)", "resolved"),
        ("DiskFull is now resolved", "resolved"),
        ("DiskFull has recovered on db-2", "resolved"),
        ("Checkout recovered", "resolved"),
        ("Monitor is UP: shop", "resolved"),
        ("The replica has not recovered", "firing"),
        ("Latency is up", "firing"),
        ("db-2 failed to back up", "firing"),
        ("ACK timeouts on mq-1", "firing"),
        (f"Acknowledged {INCIDENT}", "update"),
        (f"*Resolved* {INCIDENT}", "resolved"),
        (f"Ann acknowledged {INCIDENT}", "update"),
        ("Incident #12 has been resolved: Checkout is down", "resolved"),
        (":large_green_circle: checkout answers again", "resolved"),
        ("Resolved queries have dropped by half", "firing"),
        ("Unacknowledged messages are piling up\nOnce the alert is resolved, tell Ann.", "firing"),
        ("api.test could not be resolved", "firing"),
    ],
)
def test_a_post_gives_its_state_before_its_title_or_in_a_field(message, state):
    assert state_of(message) == state


def test_colour_counts_only_where_no_word_does():
    assert [state_of("DiskFull", colour) for colour in ("2eb886", "a30200", "daa038")] == ["resolved", *["firing"] * 2]
    assert state_of("[FIRING:1] DiskFull", "2eb886") == "firing"


@pytest.mark.parametrize("name", ["alertmanager", "cloudwatch-alarm", "aws-dms"])
def test_recorded_alerts_are_firing(data, name):
    assert state_of(json.loads((data / f"chat-payloads/slack/alert-{name}.json").read_text())) == "firing"


def configure(team, toml="", tools=None):
    platform = team.platform
    platform.limits = 0
    bot = platform.user_id("pager")
    if platform.name == "slack":  # an app has a bot id beside its user's
        bot = bot.replace(":U", ":B")
    team.configure(tools, f'[hooks.alerts]\nchannel = "{platform.channel_id("ops")}"\nfrom_bots = ["{bot}"]\n{toml}')


async def post(team, text, user="pager", **more):
    return await team.platform.say(text, user=user, mention=False, bot=True, **more)


async def triaged(team, sent):
    await team.sees(sent, "Hello there.")
    await team.rest()


@pytest.mark.parametrize("platform_name", ["slack", "discord"])
async def test_only_the_named_bots_alerts_are_triaged_where_they_stand(database, team):
    team.platform.message_content = True
    configure(team)
    await team.start()
    first = await post(team, "Triggered: Load on host:db-2\npassword=hunter2hunter2")
    await triaged(team, first)
    assert "host:db-2" in team.prompt() and "hunter2" not in team.prompt()
    await post(team, "Triggered: Other bot", user="deployer")
    await post(team, "Triggered: Other channel", channel="dev")
    await post(team, "Triggered: In a thread", thread=first)
    await post(team, "Acknowledged: Load on host:db-2")
    await post(team, "Recovered: Load on host:db-2")
    await team.platform.say("ack, I'm on it", thread=first, mention=False)
    await until(lambda: sql("SELECT 1 FROM turns WHERE text LIKE '%Resolved: Load%'"))
    await team.platform.redeliver(first)
    await triaged(team, await post(team, "Triggered: Disk"))
    assert (len(team.model.requests), len(team.platform.shown)) == (2, 2)


async def test_a_reminder_is_not_triaged_again(database, team):
    configure(team)
    await team.start()
    await triaged(team, await post(team, "Triggered: Load on host:db-2\nValue: 9.5 on sda"))
    await post(team, "Triggered: Load on host:db-2\nValue: 9.7 on sda")
    await post(team, "Re-Triggered: Load on host:db-2\nStill high")
    await triaged(team, await post(team, "Triggered: Load on host:db-2\nValue: 9.7 on sdb"))
    assert len(team.model.requests) == 2
    await post(team, "Recovered: Load on host:db-2")
    await triaged(team, await post(team, "Triggered: Load on host:db-2\nValue: 9.5 on sda"))
    await sql("UPDATE alerts SET started = started - 13 * 3600")
    await triaged(team, await post(team, "Triggered: Load on host:db-2\nValue: 9.5 on sda"))
    assert len(team.model.requests) == 4


async def test_alerts_that_differ_only_in_an_address_are_told_apart(team):
    configure(team)
    await team.start()
    for address in ("shop.test/cart?at=1", "api.test", "shop.test/login"):
        await triaged(team, await post(team, f"Triggered: No answer from <https://{address}>"))
    await post(team, "Triggered: No answer from <https://shop.test/cart?at=2>")
    await post(team, "Recovered: No answer from <https://api.test>")
    await until(lambda: sql("SELECT 1 FROM turns WHERE text LIKE '%Resolved: No answer%'"))
    await team.rest()
    assert len(team.model.requests) == 3
    assert len(await sql("SELECT 1 FROM alerts WHERE NOT resolved")) == 2


async def test_an_alert_after_a_recovery_in_other_words_is_no_reminder(database, team):
    configure(team)
    await team.start()
    await triaged(team, await post(team, "Monitor is DOWN: shop"))
    await post(team, "Monitor is UP: shop")
    await triaged(team, await post(team, "Monitor is DOWN: shop"))
    reminder = await post(team, "Monitor is DOWN: shop")
    await team.platform.edit(reminder, "Monitor is DOWN: shop\nResolved by Ann", mention=False)
    await triaged(team, await post(team, "Monitor is DOWN: shop"))
    assert len(team.model.requests) == 3


async def test_it_has_a_hooks_rights_and_an_edit_leaves_its_request_open(team):
    tools = "@tool\ndef clean() -> str:\n    effect('clean')"
    configure(team, f'approvers = ["sre"]\n[roles]\nsre = ["{team.platform.user_id("sam")}"]', tools)
    await team.start()
    team.model.script(Says(calls=[("clean", {})]))
    sent = await post(team, "Triggered #12: Disk")
    card = await team.card(sent)
    await team.platform.edit(sent, "Triggered #12: Disk\nResolved by Ann", mention=False)
    await until(lambda: sql("SELECT 1 FROM turns WHERE text LIKE '%Resolved: Disk%'"))
    await team.platform.press(card, "Approve", "sam")
    await team.rest()
    assert effects() == [["clean"]] and (await team.audit())[0].user == "hook:alerts"


async def test_a_storm_is_a_few_triages_and_outlives_a_crash(team):
    configure(team)
    await team.start()
    for number in range(40):
        last = await post(team, f"[FIRING:1] Alert{number}")
    await team.start()
    await triaged(team, last)
    assert len({json.dumps(request["messages"][-1]) for request in team.model.requests}) <= 8
    assert "[FIRING:1] Alert39" in team.prompt()


async def test_a_real_alertmanagers_post_is_triaged(team):
    class Webhook(Server):
        def routes(self):
            return [web.post("/", self.take)]

        async def take(self, request):
            posted.append(await post(team, "", attachments=(await request.json())["attachments"]))
            return web.Response(text="ok")

    posted = []
    configure(team)
    await team.start()
    async with Webhook() as webhook:
        route = {"receiver": "slack", "group_by": ["alertname"], "group_wait": "0s"}
        receiver = {"name": "slack", "slack_configs": [{"api_url": f"{webhook.url}/"}]}
        with alertmanager({"route": route, "receivers": [receiver]}) as url:
            fire(url, "DiskFull", host="db-2")
            await until(lambda: posted)
    await triaged(team, posted[0])
    assert "[FIRING:1] DiskFull (db-2)" in team.prompt()


@pytest.mark.parametrize(
    ("platform_name", "offline", "words"),
    [("discord", False, "Message Content Intent"), ("teams", False, "cannot work"), ("teams", True, "cannot work")],
)
async def test_doctor_says_where_it_cannot_work(team, capsys, offline, words):
    configure(team)
    with pytest.raises(ChatopsError):
        await doctor(load_settings(), offline)
    out = capsys.readouterr().out
    assert words in out and "CHATOPS_HOOK_TOKEN" not in out


@pytest.mark.parametrize("entry", ["B07", "slack:C07", "slack:*", "discord:7"])
async def test_an_entry_that_can_match_no_post_stops_the_start(team, entry):
    team.configure(toml=f'[hooks.alerts]\nchannel = "slack:C01"\nfrom_bots = ["{entry}"]')
    with pytest.raises(ChatopsError, match=r"from_bots in \[hooks.alerts\]"):
        load_settings()

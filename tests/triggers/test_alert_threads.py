"""What happens in an alert's thread: its graph, remarks, news and recoveries."""

import os
import time
from pathlib import Path

import pytest

from chatops.engine.answers.alert_baseline import with_baseline
from chatops.store.usage import today
from tests.fakes.desk import alert, grafana_legacy, pagerduty
from tests.fakes.model import Fails
from tests.fakes.monitoring import prometheus
from tests.fakes.server import until
from tests.fakes.team import effects, sql

GRAPH = """
@tool(read_only=True)
async def prometheus_query_range(query: str) -> File:
    effect(query)
    while Path("slow").exists():
        await asyncio.sleep(0.01)
    if query == "bad":
        raise ChatopsError("Prometheus refused the query.")
    return File("chart.png", b"png", "It rose.")
"""


@pytest.fixture(autouse=True)
def no_rate_limits(team):
    team.platform.limits = 0


def with_expression(expression="up", name="DiskFull"):
    return alert(name) | {"generatorURL": f"http://elsewhere.test/graph?g0.expr={expression}&g0.tab=1"}


def files(team):
    return [content for shown in team.platform.shown.values() for content in shown.files.values()]


async def test_the_graph_comes_from_our_prometheus_though_the_model_is_down(desk, team):
    team.model.respond = lambda _: Fails(401)
    with prometheus() as url:
        os.environ["PROMETHEUS_URL"] = url
        Path("tools").mkdir()
        Path("tools/prometheus.py").write_text((Path(__file__).parents[2] / "tools/prometheus.py").read_text())
        await desk.start()
        await desk.send(with_expression("vector(time())+%3E+" + str(int(time.time()) - 60)))
        await until(lambda: files(team))
    assert files(team)[0].startswith(b"\x89PNG")
    [entry] = await team.audit()
    assert (entry.user, entry.outcome) == ("hook:alerts", "ok")
    assert entry.arguments["query"].startswith("(vector(time())) and ")


@pytest.mark.parametrize(
    ("expression", "measure"),
    [
        ('rate(errors{code!="200",path=~"a>(b"}[5m]) > 5', 'rate(errors{code!="200",path=~"a>(b"}[5m])'),
        ("(free / size * 100 < 15 and readonly == 0)", "free / size * 100"),
        ("(errors > 0) / (requests > 0) >= (14.4 * 0.001)", "(errors > 0) / (requests > 0)"),
        ("count(up == 0) > 2", "count(up == 0)"),
        ("absent(up == 1)", None),
        ("errors > 5 or latency > 2", None),
    ],
)
def test_the_graph_is_of_what_the_alert_compares(expression, measure):
    query = with_baseline(expression)
    assert query.startswith(f"({measure}) and ") if measure else query is None


async def test_the_expression_itself_is_drawn_if_its_baseline_cannot_be(desk, team):
    tools = """
    @tool(read_only=True)
    def prometheus_query_range(query: str) -> File | str:
        return File("graph.png", b"png") if query == "5 < up" else "parse error"
    """
    await desk.start(tools=tools)
    await desk.send(with_expression("5+%3C+up"))
    await until(lambda: files(team))
    assert [entry.outcome for entry in await team.audit()] == ["ok", "ok"]


@pytest.mark.parametrize("platform_name", ["slack", "discord", "teams"])
async def test_a_slow_graph_holds_up_nothing_and_outlives_a_crash(desk, team):
    Path("slow").touch()
    await desk.start(tools=GRAPH)
    await desk.send(with_expression())
    await until(lambda: effects() and any("Hello there." in shown.text for shown in team.platform.shown.values()))
    await team.stop()
    Path("slow").unlink()
    await team.start()
    await until(lambda: files(team))
    await team.rest()
    assert files(team) == [b"png"]


@pytest.mark.parametrize(
    "toml",
    [
        '[tools.prometheus_query_range]\nroles = ["sre"]\n[roles]\nsre = ["*:*"]',
        'approvers = ["sre"]\n[tools.prometheus_query_range]\nconfirm = true\n[roles]\nsre = ["*:*"]',
        '[channels."slack:#other"]\ntools = ["prometheus_*"]',
        "",
    ],
)
async def test_a_graph_that_is_not_allowed_or_fails_leaves_no_trace_in_the_thread(desk, team, toml):
    await desk.start(toml, GRAPH)
    await desk.send(with_expression("bad"))
    await desk.thread()
    await until(lambda: sql("SELECT 1 FROM turns WHERE state = 'closed'"))
    await team.rest()
    assert effects() == ([] if toml else [["bad"]])
    assert len(team.platform.shown) == 2


@pytest.mark.parametrize("platform_name", ["slack", "discord", "teams"])
async def test_a_remark_gets_no_answer_and_a_question_does(desk, team):
    team.platform.message_content = True
    await desk.start()
    await desk.send(alert())
    thread = await desk.thread()
    assert all(part in team.prompt() for part in ("What is happening", "how sure", "Evidence", "found nothing"))
    for remark in ("ack, I'm on it", "przejmuję, zob. http://g.test/d?panel=2"):
        await team.platform.say(remark, thread=thread, mention=False)
    if team.platform.name == "discord":  # a reply to the bot mentions it, unless its author switches that off
        await team.platform.say("thanks", thread=thread)
    await team.ask("原因は何ですか\N{FULLWIDTH QUESTION MARK}", thread=thread, mention=team.platform.name == "discord")
    assert len(team.model.requests) == 2
    await team.platform.say("ack, I'm on it", thread=thread, mention=team.platform.name == "discord")
    await team.ask("and the replica too", thread=thread, mention=team.platform.name == "discord")
    assert len(team.model.requests) == 3


async def test_a_post_is_resolved_once_all_its_alerts_are(database, desk, team):
    await desk.start()
    await desk.send(alert(host="db-1"), alert(host="db-2"))
    thread = await desk.thread()
    await desk.send(alert(host="db-1", status="resolved") | {"endsAt": "2026-03-01T10:05:00Z"})
    await team.sees(thread, "after 5 min")
    assert "1 of 2 still firing" in desk.roots()[0].text and "~host=db-1~" in desk.roots()[0].text
    await desk.send(alert(host="db-2", status="resolved") | {"endsAt": "2026-03-01T10:42:00Z"})
    await team.sees(thread, "after 42 min")
    assert desk.roots()[0].text.startswith("*Resolved after 42 min*")


@pytest.mark.parametrize("platform_name", ["teams"])
async def test_in_a_chat_without_threads_only_the_alerts_own_post_is_resolved(desk, team):
    def posts():
        return [shown.text for shown in team.platform.shown.values() if "97%" in shown.text]

    desk.channel = team.platform.channel_id("group")
    await desk.start()
    await desk.send(alert("A"), alert("B"))
    await desk.send(alert("B", "resolved"))
    await until(lambda: len(posts()) == 2 and "Resolved after" in posts()[1])
    assert "Resolved" not in posts()[0]


async def test_pagerdutys_news_lands_in_its_incidents_thread(database, desk, team):
    await desk.start()
    for payload in (pagerduty("resolved", "Q0"), pagerduty("triggered"), pagerduty("triggered")):
        assert await desk.post(payload) == 200
    thread = await desk.thread()
    await desk.post(pagerduty("acknowledged"))
    await team.sees(thread, "Acknowledged by Ann")
    await desk.post(pagerduty("annotated", content="Rolled back"))
    await desk.post(pagerduty("resolved", at="2026-03-01T11:30:00Z"))
    await team.sees(thread, "Resolved: Checkout is down")
    assert "Annotated by Ann: Rolled back" in team.said(thread)
    assert "Resolved after 1 h 30 min" in desk.roots()[0].text
    assert (len(desk.roots()), len(team.model.requests)) == (1, 1)


@pytest.mark.parametrize(
    ("firing", "recovery"),
    [
        (grafana_legacy("alerting"), grafana_legacy("ok")),
        ({"title": "Backup", "host": "db-2", "status": "failed"}, {"title": "Backup", "status": "success"}),
        ({"id": 7, "title": "Site down", "state": "down"}, {"id": 7, "title": "Site is back", "state": "up"}),
    ],
)
async def test_a_recovery_in_other_json_lands_in_its_thread_once(desk, team, firing, recovery):
    await desk.start()
    await desk.post(firing)
    thread = await desk.thread()
    await desk.post(recovery)
    await desk.post(recovery)
    await team.sees(thread, "Resolved: ")
    await desk.post(firing)
    await desk.thread(1)
    assert ["Resolved after" in root.text for root in desk.roots()] == [True, False]
    assert len(team.model.requests) == 2


async def test_a_plain_recovery_of_nothing_is_posted_without_a_triage(desk, team):
    await desk.start()
    await desk.post({"title": "Backup", "status": "ok"})
    await until(desk.roots)
    await desk.post({"event": "Deploy", "status": "success"})
    await desk.thread(1)
    assert "status: ok" in desk.roots()[0].text and len(team.model.requests) == 1


@pytest.mark.parametrize("cap", ["daily_tokens", "daily_tokens_per_channel"])
async def test_chat_cannot_spend_the_share_that_is_kept_for_alerts(desk, team, cap):
    async def spend(user, tokens):
        await sql(f"UPDATE usage SET input_tokens = {tokens}, output_tokens = 0 WHERE \"user\" = '{user}'")

    columns = 'day, "user", channel, model, requests, input_tokens, output_tokens, cached_tokens'
    desk.configure()
    await team.start(**{cap: 100_000})
    by_chat = f"'{today()}', 'slack:U0ANN', '{desk.channel}', 'm', 1, 80000, 0, 0"
    await sql(f"INSERT INTO usage ({columns}) VALUES ({by_chat})")
    assert "kept for alerts" in team.said(await team.ask("more", user="bob"))
    await spend("slack:U0ANN", 150_000)  # as answers in flight can
    await desk.send(alert())
    assert "Hello there" in team.said(await desk.thread())
    await spend("hook:alerts", 20_000)
    await desk.send(alert("Other"))
    assert "cap is reached" in team.said(await desk.thread(1))

"""From a payload to the words of its post."""

from dataclasses import replace

import pytest

from chatops.adapters.discord.dialect import DIALECT
from chatops.adapters.slack.dialect import MRKDWN
from chatops.platform.markdown.pages import Pages
from chatops.triggers import posts, triage
from chatops.triggers.payloads import read_payload
from tests.fakes.desk import alert, grafana_legacy, notification, pagerduty


def read(payload):
    return read_payload(payload, "hook", 0)


def shown(alerts, dialect=MRKDWN):
    def messages(markdown):
        pages = Pages(dialect)
        pages.add(markdown)
        return pages.final()

    (only,) = messages(posts.alert_post(alerts, lambda post: len(messages(post)) == 1))
    return only


def linked(runbook="http://wiki.test/a_(b)", dashboard="http://g.test/d?a=1&copy;=2", **more):
    reported = alert(**more) | {"dashboardURL": dashboard, "generatorURL": "http://prom.test/graph?g0.expr=up+%3D%3D+0"}
    reported["annotations"]["runbook_url"] = runbook
    return reported


def test_severity_and_summary_then_shared_labels_then_what_differs_then_links():
    alerts = read(notification(*(linked(severity="critical", env="prod", host=host) for host in ("db-1", "db-2"))))
    assert shown(alerts).split("\n\n") == [
        "*critical: The disk is 97% full* (DiskFull, 2 alerts)",
        "env=prod",
        "• host=db-1\n• host=db-2",
        "<http://wiki.test/a_%28b%29|Runbook> · <http://g.test/d?a=1&amp;copy;=2|Dashboard> · "
        "<http://prom.test/graph?g0.expr=up+%3D%3D+0|Source>",
    ]
    assert alerts[0].expression == "up == 0" and "up == 0" in triage.details(alerts)


def test_the_most_severe_leads_and_each_keeps_its_own_summary():
    mild = alert(severity="warning", summary="80%", host="a")
    grave = alert(severity="critical", summary="99%", host="b")
    assert shown(read(notification(mild, grave))) == (
        "*critical: DiskFull (2 alerts)*\n\n• critical: host=b: 99%\n• warning: host=a: 80%"
    )


@pytest.mark.parametrize(
    "url", ["javascript:alert(1)", "slack://open", "//wiki.test", "http://", "http://a.test/ b", "https://u:p@a.test"]
)
def test_a_link_is_only_ever_http(url):
    text = shown(read(notification(linked(runbook=url, dashboard=url))))
    assert "Runbook" not in text and "Dashboard" not in text and "Source" in text


@pytest.mark.parametrize("dialect", [MRKDWN, DIALECT])
@pytest.mark.parametrize("filler", ["x", "*", "<", "障"])
@pytest.mark.parametrize("count", [1, 40])
def test_a_post_is_one_message_and_keeps_its_links(dialect, filler, count):
    long = filler * 5000
    reported = [
        linked(f"http://wiki.test/{'p' * 900}", name=long, summary=long, severity=long, same=long, own=f"{n}{long}")
        for n in range(count)
    ]
    alerts = [replace(each, resolved=True, ended=2e9) for each in read(notification(*reported))]
    assert "Runbook" in shown(alerts, dialect)


def test_a_post_fits_a_platform_with_small_messages():
    alerts = read(notification(*(linked(instance=f"{'db' * 20}-{number}") for number in range(40))))
    text = shown(alerts, replace(MRKDWN, limit=500))
    assert "Runbook" in text and " more" in text


@pytest.mark.parametrize(("seconds", "words"), [(42, "42 s"), (750, "12 min"), (3900, "1 h 5 min"), (86700, "1 d")])
def test_a_resolved_post_says_how_long_it_lasted(seconds, words):
    (firing,) = read(notification(alert()))
    over = replace(firing, resolved=True, ended=firing.started + seconds)
    assert shown([over]).startswith(f"*Resolved after {words}* · *The disk")
    assert "1 of 2 still firing" in shown([over, firing]) and "Resolved" not in shown([over, firing])


def test_grafanas_readings_reach_the_model():
    reported = alert("High memory", since="2021-10-12T09:51:03.157076123+02:00") | {"values": {"B": 44.2}}
    assert '"B": 44.2' in triage.details(read(notification(reported) | {"orgId": 1, "title": "[FIRING:1]"}))


@pytest.mark.parametrize(
    ("payload", "text"),
    [
        (
            {
                "title": "Backup failed",
                "level": "error",
                "disk": {"free": 0},
                "tags": ["a", "b"],
                "url": "http://b.test",
            },
            "*error: Backup failed*\n\n• disk.free: 0\n• tags: a, b\n\n<http://b.test|Source>",
        ),
        (
            pagerduty("triggered"),
            "*high: Checkout is down*\n\n• incident: #6\n• service: shop\n\n"
            "<https://acme.pagerduty.test/incidents/Q1|Source>",
        ),
        (
            grafana_legacy("alerting"),
            "*High load*\n\nOver 8\n\n• state: alerting\n• db-2: 9.5\n\n<http://grafana.test/d/1?panelId=2|Dashboard>",
        ),
        ("down", "*hook*\n\ndown"),
    ],
)
def test_other_json_is_shown_as_fields(payload, text):
    assert shown(read(payload)) == text


@pytest.mark.parametrize(
    "payload", [None, 7, [], {"alerts": "many"}, {"alerts": [{"labels": [1]}]}, {"status": 500}, {"event": {"data": 1}}]
)
def test_json_of_any_shape_is_an_alert(payload):
    (only,) = read(payload)
    assert only.is_firing and only.details and shown([only]).startswith("*hook*")


@pytest.mark.parametrize(
    ("recovery", "matches"),
    [
        ({"title": "Slow", "queue": "mail", "status": "resolved", "time": "10:07", "reason": "drained"}, True),
        ({"title": "[OK] Slow", "state": "OK", "depth": 3}, True),
        ({"title": "Slow", "queue": "sms", "status": "resolved"}, False),
        ({"title": "Other", "queue": "mail", "status": "resolved"}, False),
    ],
)
def test_a_plain_recovery_goes_by_the_title_and_what_the_alert_is_about(recovery, matches):
    (firing,) = read({"title": "Slow", "queue": "mail", "status": "firing", "time": "10:00", "reason": "stuck"})
    news = read(recovery)
    assert news.resolves and (news.subject == firing.subject and news.matches(firing.identity)) == matches


@pytest.mark.parametrize(
    ("firing", "recovery", "belongs"),
    [
        ({"title": "Backup failed"}, {"title": "Backup recovered", "status": "resolved"}, True),
        ({"title": "Shop is down", "time": "Sat"}, {"title": "Shop is back up", "state": "ok", "time": "Sun"}, True),
        ({"Title": "Disk", "Status": "Firing"}, {"Title": "Disk", "Status": "Resolved"}, True),
        ({"AlarmName": "CPU", "NewStateValue": "ALARM"}, {"AlarmName": "CPU", "NewStateValue": "OK"}, True),
        ({"incident": {"id": 7, "state": "open"}}, {"incident": {"id": 7, "state": "closed"}}, True),
        ({"check": "nightly backup", "status": "failing"}, {"check": "nightly backup", "status": "passing"}, True),
        ({"message": "Shop is down"}, {"message": "Shop is up", "status": "ok"}, True),
        ({"monitor": "Web shop", "status": "down"}, {"monitor": "Mail server", "status": "up"}, False),
        ({"monitor_id": 1, "status": "down"}, {"monitor_id": 2, "status": "up"}, False),
        ({"message": "Disk full"}, {"message": "Certificate renewed", "status": "resolved"}, False),
        ({"host": "db-2", "message": "Disk full"}, {"host": "db-2", "message": "Cert renewed", "state": "ok"}, False),
        ({"host": "db-2", "error": "Disk full"}, {"host": "db-2", "error": "Clock drift", "state": "ok"}, False),
        ({"host": "db-2", "message": "Disk full"}, {"message": "Certificate renewed", "status": "resolved"}, False),
        ({"env": "prod", "queue": "mail"}, {"env": "prod", "host": "db-2", "status": "resolved"}, False),
        ({"host": "db-2", "message": "Disk full"}, {"status": "ok"}, False),
        ({"host": "db-2", "message": "Disk full"}, {"host": "db-2", "message": "Disk full", "state": "ok"}, True),
        ({"service": "shop", "message": "Many errors"}, {"service": "shop", "status": "resolved"}, True),
        ({"app": "shop", "state": "down", "text": "No reply"}, {"app": "shop", "state": "up", "text": "200"}, True),
        ({"check": "disk", "message": "Nearly full"}, {"check": "disk", "message": "Half free", "state": "ok"}, True),
        ({"status": "down"}, {"status": "up"}, True),
        ({"title": "Backup failed"}, {"title": "Restore recovered", "status": "resolved"}, False),
    ],
)
def test_a_plain_recovery_belongs_to_its_own_alert_only(firing, recovery, belongs):
    [fired], news = read(firing), read(recovery)
    assert news.resolves
    assert (news.subject == fired.subject and news.matches(fired.identity)) == belongs

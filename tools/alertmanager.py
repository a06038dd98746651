"""Alerts and silences in Alertmanager. Set ALERTMANAGER_URL to turn these tools on."""

import os
from datetime import UTC, datetime, timedelta
from typing import Any

import aiohttp

from chatops import ChatopsError, Context, tool

URL = os.environ.get("ALERTMANAGER_URL", "").rstrip("/")
MOST_ALERTS = 30

if URL:

    @tool(read_only=True)
    async def alertmanager_list_alerts() -> str:
        """List the alerts that are firing now."""
        alerts = await _request("GET", "alerts")
        alerts.sort(key=lambda alert: (alert["status"]["state"] != "active", alert["startsAt"]))
        more = [f"There are {len(alerts) - MOST_ALERTS} more."] * (len(alerts) > MOST_ALERTS)
        return "\n".join([*map(_describe, alerts[:MOST_ALERTS]), *more]) or "No alerts are firing."

    @tool(confirm=True)
    async def alertmanager_silence(
        context: Context, alert: str, duration: timedelta, instance: str = "", reason: str = "Silenced from chat"
    ) -> str:
        """Silence (mute) an alert for a while.

        Args:
            alert: The alert's exact name.
            duration: How long the silence lasts.
            instance: Silence the alert only where its `instance` label is this.
            reason: Why, for the team to read.
        """
        now = datetime.now(UTC)
        labels = {"alertname": alert} | ({"instance": instance} if instance else {})
        silence = {
            "matchers": [{"name": name, "value": value, "isRegex": False} for name, value in labels.items()],
            "startsAt": now.isoformat(),
            "endsAt": (now + duration).isoformat(),
            "createdBy": context.name or context.user or "chatops",
            "comment": reason,
        }
        firing = sum(labels.items() <= known["labels"].items() for known in await _request("GET", "alerts"))
        created = await _request("POST", "silences", silence)
        until = f"{(now + duration).astimezone(context.timezone):%Y-%m-%d %H:%M %Z}"
        return f"{alert} is silenced until {until} (silence {created['silenceID']}). Firing alerts covered: {firing}."


async def _request(method: str, path: str, body: object = None) -> Any:
    async with aiohttp.request(method, f"{URL}/api/v2/{path}", json=body) as response:
        if not response.ok:
            raise ChatopsError(f"Alertmanager answered {response.status}: {(await response.text()).strip()}")
        return await response.json()


def _describe(alert: Any) -> str:
    labels = ", ".join(f"{name}={value}" for name, value in alert["labels"].items() if name != "alertname")
    name = alert["labels"].get("alertname", "An alert") + (f" ({labels})" if labels else "")
    since = f"{datetime.fromisoformat(alert['startsAt']).astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    muted = ", silenced" if alert["status"]["silencedBy"] else ", inhibited" if alert["status"]["inhibitedBy"] else ""
    return f"{name} is firing since {since}{muted}. {alert['annotations'].get('summary', '')}".strip()

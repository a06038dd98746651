"""Logs from Loki.

Put its address in .env.

    LOKI_URL=http://localhost:3100

If it has tenants, set LOKI_TENANT. If it wants a login, set LOKI_TOKEN to a bearer token, or put user:password@ in
the URL, as for Grafana Cloud.
"""

import asyncio
import json
import math
import os
import re
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import groupby
from typing import Annotated, Any, NamedTuple

import aiohttp

from chatops import ChatopsError, Context, Interpreter, http_request, tool

URL = os.environ.get("LOKI_URL", "").rstrip("/")
TENANT = os.environ.get("LOKI_TENANT", "")
TOKEN = os.environ.get("LOKI_TOKEN", "")
MAX_LINES = 5000  # Loki's own limit, unless it is configured otherwise.
MAX_SERIES = 20
MAX_LABELS = 50
MAX_VALUES = 200

Labels = dict[str, str]


class Entry(NamedTuple):
    nanoseconds: int
    labels: Labels
    line: str
    metadata: Labels


if URL:

    @tool(read_only=True)
    async def loki_query(
        context: Context,
        query: str,
        last: timedelta = timedelta(hours=1),
        start: datetime | None = None,
        end: datetime | None = None,
        limit: Annotated[int, Interpreter("Integer", minimum=1, maximum=MAX_LINES)] = 1000,
        earliest: bool = False,
    ) -> str:
        """Search the logs in Loki: get the log lines of a window, such as errors, or count them over time.

        Args:
            query: LogQL, such as {app="api"} |= "error", or sum by (app) (count_over_time({env="prod"}[1m])).
            last: How far back to search from the end. One hour if not given.
            start: When the window begins, in place of `last`.
            end: When the window ends. Now if not given.
            limit: The most lines to get.
            earliest: If there are more lines, get the first ones and not the last, to see how something began.
        """
        since, until = _window(last, start, end)
        step = _step(query, (until - since).total_seconds())
        direction = "forward" if earliest else "backward"
        body = await _get("query_range", since, until, query=query, limit=limit, direction=direction, step=step)
        result = body["data"]["result"]
        zone = context.timezone
        window = f"from {since.astimezone(zone):%Y-%m-%d %H:%M:%S} to {until.astimezone(zone):%Y-%m-%d %H:%M:%S %Z}"
        if not result:
            lines = [f"Nothing matches {window}. loki_labels shows which labels there are."]
        elif body["data"]["resultType"] == "streams":
            count = sum(len(stream["values"]) for stream in result)
            heading = f"Log lines {window}, oldest first: {count}."
            if count >= limit:
                heading += f" That is the limit, so there may be {'later' if earliest else 'earlier'} ones."
            lines = [heading, *await asyncio.to_thread(_log_lines, result, zone)]
        else:
            lines = [f"Series {window}, a point every {step} s, the highest peak first:", *_series_lines(result, zone)]
        warnings = [f"Loki warns: {warning}" for warning in body.get("warnings") or []]
        return "\n".join([*warnings, *lines])

    @tool(read_only=True)
    async def loki_labels(
        label: str = "", selector: str = "", last: timedelta = timedelta(hours=6), end: datetime | None = None
    ) -> str:
        """Find the labels that logs have in Loki, and their values, such as the apps or namespaces. Do not guess them.

        Args:
            label: List the values of this label. If not given, every label is listed with a few values.
            selector: Only of these streams, such as {namespace="shop"}.
            last: How far back to look.
            end: Look back from this time. Now if not given.
        """
        since, until = _window(last, None, end)

        async def listed(endpoint: str) -> list[str]:
            body = await _get(endpoint, since, until, query=selector)
            return sorted(body.get("data") or [])  # Loki leaves an empty list out.

        if label:
            if not re.fullmatch(r"\w+", label):
                raise ChatopsError(f"{label!r} is not the name of a label.")
            values = await listed(f"label/{label}/values")
            return f"{label}: {_some(values, MAX_VALUES)}" if values else f"No such logs have the label {label}."
        names = [name for name in await listed("labels") if not name.startswith("__")]
        lines = [f"{name}: {_some(await listed(f'label/{name}/values'), 10)}" for name in names[:MAX_LABELS]]
        if len(names) > MAX_LABELS:
            lines.append(f"Further labels: {_some(names[MAX_LABELS:], MAX_VALUES)}")
        return "\n".join(lines) or "There are no such logs in that time."

    async def chatops_doctor() -> str:
        body = await _get("labels", *_window(timedelta(hours=1), None, None))
        return f"Loki answers, with {len(body.get('data') or [])} labels in the last hour."


async def _get(endpoint: str, start: datetime, end: datetime, **parameters: str | int) -> Any:
    query = {name: value for name, value in parameters.items() if value != ""}
    query |= {"start": _nanoseconds(start), "end": _nanoseconds(end)}
    # Without this, each field that a query parses comes back as a label, and each line as a stream of its own.
    headers = {"X-Loki-Response-Encoding-Flags": "categorize-labels"}
    if TENANT:
        headers["X-Scope-OrgID"] = TENANT
    if TOKEN:
        headers["Authorization"] = f"Bearer {TOKEN}"
    try:
        async with http_request("GET", f"{URL}/loki/api/v1/{endpoint}", params=query, headers=headers) as response:
            text = await response.text(errors="replace")
    except aiohttp.ClientError as error:
        raise ChatopsError(f"Loki cannot be reached: {error}. Check LOKI_URL.") from None
    if response.status in (401, 403):
        raise ChatopsError(f"Loki answered {response.status}. Check LOKI_TENANT, and LOKI_TOKEN or the login.")
    if response.status == 404 or response.content_type == "text/html":
        raise ChatopsError(f"Loki answered {response.status}, not as its API. Check LOKI_URL.")
    if not response.ok:
        raise ChatopsError(f"Loki answered {response.status}: {text.strip()}")
    return json.loads(text)


def _window(last: timedelta, start: datetime | None, end: datetime | None) -> tuple[datetime, datetime]:
    until = end.astimezone(UTC) if end else datetime.now(UTC)
    since = start.astimezone(UTC) if start else until - last
    if since >= min(until, datetime.now(UTC)):
        raise ChatopsError(f"The window must begin before its end, and in the past: not at {since:%Y-%m-%d %H:%M %Z}.")
    return since, until


def _step(query: str, seconds: float) -> int:
    """For 60 points, or up to 1,000 where a range such as [1m] would otherwise skip the logs between two."""
    ranges = [int(count) * {"s": 1, "m": 60, "h": 3600}[unit] for count, unit in re.findall(r"\[(\d+)([smh])\]", query)]
    return math.ceil(max(min([seconds / 60, *ranges]), seconds / 1000))


def _nanoseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 1_000_000) * 1000


def _log_lines(streams: list[Any], zone: tzinfo) -> list[str]:
    """All streams merged by time. What holds for every line is said once."""
    entries = [_entry(stream["stream"], *value) for stream in streams for value in stream["values"]]
    entries.sort(key=lambda entry: entry.nanoseconds)
    shared = _shared([entry.labels | entry.metadata for entry in entries])
    distinguishing = _distinguishing_labels([stream["stream"] for stream in streams])
    lines = [f"All have {_text(shared)}."] if shared else []
    for nanoseconds, labels, line, metadata in entries:
        clock = datetime.fromtimestamp(nanoseconds // 10**9, zone).strftime("%Y-%m-%d %H:%M:%S")
        source = _text({name: labels[name] for name in distinguishing if name in labels})
        extra = _text({name: value for name, value in metadata.items() if name not in shared})
        indented = "\n    ".join(line.splitlines())  # So that a line's further lines cannot pass for other entries.
        lines.append(" ".join(filter(None, [clock, source, indented, extra])))
    return lines


def _entry(labels: Labels, moment: str, line: str, categories: Any = None) -> Entry:
    metadata = dict((categories or {}).get("structuredMetadata", {}))
    metadata.pop("detected_level", None)  # Loki's guess from the line itself.
    return Entry(int(moment), labels, line, metadata)


def _shared(label_sets: list[Labels]) -> Labels:
    first = label_sets[0] if label_sets else {}
    return {name: value for name, value in first.items() if all(labels.get(name) == value for labels in label_sets)}


def _distinguishing_labels(streams: list[Labels]) -> list[str]:
    """Enough labels to tell the streams apart, trying first those that people know things by."""
    names = {name for labels in streams for name in labels}
    familiar = [name for name in ("namespace", "service_name", "app", "pod", "container") if name in names]
    chosen: list[str] = []
    told_apart = 1
    for name in [*familiar, *sorted(names.difference(familiar))]:
        count = len({tuple(labels.get(each) for each in [*chosen, name]) for labels in streams})
        if count > told_apart:
            chosen.append(name)
            told_apart = count
    return chosen


def _series_lines(matrix: list[Any], zone: tzinfo) -> list[str]:
    matrix = sorted(matrix, key=lambda series: -max((float(value) for _, value in series["values"]), default=0))
    lines = []
    for series in matrix[:MAX_SERIES]:
        points = [(datetime.fromtimestamp(moment, zone), float(value)) for moment, value in series["values"]]
        days = [
            f"{day} " + ", ".join(f"{moment:%H:%M:%S} {value:g}" for moment, value in of_day)
            for day, of_day in groupby(points, key=lambda point: point[0].date())
        ]
        lines.append(f"{_text(series['metric']) or 'The value'}: {'; '.join(days)}")
    if len(matrix) > MAX_SERIES:
        lines.append(f"There are {len(matrix) - MAX_SERIES} more series.")
    return lines


def _text(labels: Labels) -> str:
    pairs = [f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in labels.items()]
    return "{" + ", ".join(pairs) + "}" if pairs else ""


def _some(names: list[str], limit: int) -> str:
    shown = ", ".join(names[:limit])
    return f"{shown} and {len(names) - limit} more" if len(names) > limit else shown

"""Metrics from Prometheus.

Put its address in .env. Charts need the `tools` extra.

    PROMETHEUS_URL=http://localhost:9090

If it wants a login, set PROMETHEUS_TOKEN to a bearer token, or put user:password@ in the URL.
"""

import asyncio
import json
import os
import re
import time
from array import array
from collections import Counter
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

import aiohttp

from chatops import ChatopsError, Context, File, Graph, MissingExtra, Series, http_request, tool

URL = os.environ.get("PROMETHEUS_URL", "").rstrip("/")
TOKEN = os.environ.get("PROMETHEUS_TOKEN", "")
MAX_SERIES = 20
MAX_NAMES = 200
MAX_LABELS = 50
MAX_RULES = 50

NO_SERIES = "No series matches the query. prometheus_metrics and prometheus_labels show what there is."
NO_NUMBERS = "A series with only NaN, infinities or native histograms has no numbers to draw."

if URL:

    @tool(read_only=True)
    async def prometheus_query(query: str, at: datetime | None = None) -> str:
        """Get the current value of a metric from Prometheus, or its value at a time in the past.

        Args:
            query: A PromQL expression.
            at: When. Now if not given.
        """
        if at and at.timestamp() > time.time() + 60:
            raise ChatopsError(f"{at:%Y-%m-%d %H:%M %Z} is in the future. Give the date too.")
        body = await _get("query", query=query, time=at.timestamp() if at else None)
        data = body["data"]
        if data["resultType"] in ("scalar", "string"):
            return f"The value is {data['result'][1]}."
        lines = await asyncio.to_thread(_current_values, data["result"])
        return "\n".join([*lines, *_warnings(body)])

    @tool(read_only=True)
    async def prometheus_query_range(
        context: Context,
        query: str,
        last: timedelta = timedelta(hours=1),
        start: datetime | None = None,
        end: datetime | None = None,
        title: str = "",
    ) -> File | str:
        """Draw a chart (graph) of a metric's history from Prometheus, and say which series changed most, and when.

        Args:
            query: A PromQL expression. Take the rate() of a counter, over [2m] to time a change well.
            last: How far back the graph goes from its end. One hour if not given.
            start: When the graph begins, in place of `last`.
            end: When the graph ends, for a window in the past. Now if not given.
            title: A few plain words for the chart, such as "CPU by pod, in cores".
        """
        warnings: set[str] = set()

        async def read_series(since: float, until: float, step: float) -> list[Series]:
            body = await _get("query_range", query=query, start=since, end=until, step=step)
            warnings.update(_warnings(body))
            result = body["data"]["result"]
            return [Series(each["metric"], each.get("times", []), each.get("numbers", [])) for each in result]

        graph = await Graph.read(read_series, *_window(last, start, end), context.timezone)
        summary = "\n".join([graph.summary or f"{NO_SERIES} {NO_NUMBERS}", *sorted(warnings)])
        if not graph.summary:
            return summary
        try:
            chart = await graph.draw(title or _title_of(query), caption=query)
        except MissingExtra as error:
            return f"{summary}\n{error}"
        return File(chart.name, chart.content, summary)

    @tool(read_only=True)
    async def prometheus_metrics(search: str = "", selector: str = "") -> str:
        """Find the names of metrics in Prometheus, with their type and help. Use it rather than guess a name.

        Args:
            search: Words to look for in the name or the help, such as "memory container".
            selector: Only metrics with these labels, such as {job="api"}.
        """
        names = (await _get("label/__name__/values", **{"match[]": selector or None}))["data"]
        try:
            metadata = (await _get("metadata"))["data"]
        except ChatopsError:  # Some compatible servers have none.
            metadata = {}
        lines = [_describe_metric(name, metadata) for name in names]
        found = await asyncio.to_thread(_best_matches, lines, search)
        if not found:
            return f"None of the {len(names)} metrics matches."
        if len(found) > MAX_NAMES:
            return _overview(found)
        return "\n".join(found)

    @tool(read_only=True)
    async def prometheus_labels(
        selector: str = "", label: str = "", last: timedelta = timedelta(days=1), end: datetime | None = None
    ) -> str:
        """Find a metric's labels in Prometheus, or the values of one label, such as the pods, jobs or namespaces.

        Args:
            selector: A metric's name or a selector, such as up{job="api"}. All metrics if not given.
            label: List the values of this label. If not given, every label is listed with a few values.
            last: How far back to look.
            end: Look back from this time. Now if not given.
        """
        since, until = _window(last, None, end)
        scope = {"match[]": selector or None, "start": since.timestamp(), "end": until.timestamp()}
        if label:
            values = await _label_values(label, scope)
            return f"{label}: {_some(values, MAX_NAMES)}" if values else f"No such series has the label {label}."
        names = [name for name in (await _get("labels", **scope))["data"] if name != "__name__"]
        if not names:
            return "No series with labels matches."
        if not selector:
            return f"The labels are {_some(names, MAX_NAMES)}."
        lines = [f"{name}: {_some(await _label_values(name, scope), 10)}" for name in names[:MAX_LABELS]]
        return "\n".join([*lines, *_more(names, MAX_LABELS, "labels")])

    @tool(read_only=True)
    async def prometheus_rules(context: Context, search: str = "") -> str:
        """Find alerting and recording rules in Prometheus: an alert's expression, threshold, state and runbook.

        Args:
            search: An alert's name, or words to look for. If not given, all rules, the firing ones first.
        """
        groups = (await _get("rules"))["data"]["groups"]
        rules = [rule for group in groups for rule in group["rules"]]
        rules.sort(key=lambda rule: (rule.get("state") != "firing", rule.get("state") != "pending"))
        found = _best_matches([_describe_rule(rule, context.timezone) for rule in rules], search)
        if not found:
            return f"None of the {len(rules)} rules matches."
        return "\n".join([*found[:MAX_RULES], *_more(found, MAX_RULES, "rules")])

    async def chatops_doctor() -> str:
        await _get("query", query="1")
        return "Prometheus answers queries."


# Asking Prometheus


async def _get(endpoint: str, **parameters: str | float | None) -> Any:
    given = {name: value for name, value in parameters.items() if value is not None}
    headers = {"Authorization": f"Bearer {TOKEN}"} if TOKEN else {}
    try:
        async with http_request("GET", f"{URL}/api/v1/{endpoint}", params=given, headers=headers) as response:
            if response.status in (401, 403):
                raise ChatopsError(f"Prometheus answered {response.status}. Check PROMETHEUS_TOKEN, or the login.")
            if response.content_type != "application/json":
                raise ChatopsError(f"Prometheus answered {response.status} {response.reason}. Check PROMETHEUS_URL.")
            content = await response.read()
    except aiohttp.ClientError as error:
        raise ChatopsError(f"Prometheus cannot be reached: {error}. Check PROMETHEUS_URL.") from None
    body = await asyncio.to_thread(json.loads, content, object_hook=_with_numbers)
    if not response.ok:
        raise ChatopsError(f"Prometheus refused the query: {body.get('error', response.reason)}")
    return body


def _with_numbers(item: dict[str, Any]) -> dict[str, Any]:
    """Packs each series as soon as it is parsed, which saves memory and lets other threads run in between."""
    is_series = isinstance(item.get("metric"), dict)  # in the metadata, "values" may be a metric's name
    if is_series and item.get("values"):
        samples = item.pop("values")
        item["value"] = samples[-1]
        item["times"] = array("d", [moment for moment, _ in samples])
        item["numbers"] = array("d", [float(value) for _, value in samples])
    return item


def _warnings(body: Any) -> list[str]:
    return [f"Prometheus warns: {warning}" for warning in body.get("warnings", [])]


async def _label_values(label: str, scope: dict[str, Any]) -> list[str]:
    if not re.fullmatch(r"\w[\w.]*", label):
        raise ChatopsError(f"{label!r} is not the name of a label.")
    values: list[str] = (await _get(f"label/{label}/values", **scope))["data"]
    return values


def _window(last: timedelta, start: datetime | None, end: datetime | None) -> tuple[datetime, datetime]:
    now = datetime.now(UTC)
    until = end.astimezone(UTC) if end else now
    since = start.astimezone(UTC) if start else until - last
    if since >= min(until, now):
        raise ChatopsError(f"The window must begin before its end, and in the past: not at {since:%Y-%m-%d %H:%M %Z}.")
    return since, min(until, now)


# Words


def _current_values(result: list[Any]) -> list[str]:
    """Of too many series both ends are shown, since the odd one out may be the one at 0."""
    readings = [(Series(series["metric"]).name, _latest_value(series)) for series in result]
    if len(readings) > MAX_SERIES:
        readings.sort(key=lambda reading: _sort_key(reading[1]))
    lines = [f"{name} is {value}." for name, value in readings]
    if len(lines) > MAX_SERIES:
        lines[MAX_SERIES - 5 : -5] = [f"There are {len(lines) - MAX_SERIES} more series between these, by value."]
    return lines or [NO_SERIES]


def _latest_value(series: Any) -> Any:
    _, value = series.get("value") or series.get("histogram") or series["histograms"][-1]
    return value


def _sort_key(value: Any) -> float:
    """The highest come first. What is no number goes among the zeros."""
    is_number = isinstance(value, str) and value != "NaN"
    return -float(value) if is_number else 0


def _describe_metric(name: str, metadata: Any) -> str:
    family = re.sub(r"_(bucket|count|sum|total)$", "", name)
    entries = metadata.get(name) or metadata.get(family)
    return f"{name} ({entries[0]['type']}) {entries[0]['help']}".strip() if entries else name


def _describe_rule(rule: Any, zone: tzinfo) -> str:
    if rule["type"] == "recording":
        parts = [f"{rule['name']} records: {rule['query']}"]
    else:
        parts = [f"{rule['name']} ({rule['state']}) alerts after {rule['duration']:g} s of: {rule['query']}"]
    if rule.get("alerts"):
        since = min(datetime.fromisoformat(alert["activeAt"]) for alert in rule["alerts"]).astimezone(zone)
        parts.append(f"true for {len(rule['alerts'])} series, since {since:%Y-%m-%d %H:%M %Z}")
    if rule.get("labels"):
        parts.append(f"labels: {Series(rule['labels']).name}")
    parts += [f"{key}: {' '.join(text.split())}" for key, text in rule.get("annotations", {}).items()]
    if rule.get("lastError"):
        parts.append(f"It fails: {rule['lastError']}")
    return "\n  ".join(parts)


def _best_matches(entries: list[str], search: str) -> list[str]:
    """Those with the most of the words. An entry begins with its name, and a word there puts it further up."""
    words = re.findall(r"[^\W_]+", search.lower())
    if not words:
        return entries
    counts = [sum(word in entry for word in words) for entry in map(str.lower, entries)]
    most = max(counts, default=0)
    found = [entry for entry, count in zip(entries, counts, strict=True) if count == most > 0]
    return sorted(found, key=lambda entry: -sum(word in entry.split()[0].lower() for word in words))


def _overview(metrics: list[str]) -> str:
    prefixes = Counter(re.split("[_: ]", metric)[0] for metric in metrics)
    counted = [f"{prefix} ({count})" for prefix, count in prefixes.most_common()]
    hint = f"{len(metrics)} metrics match, so search with more words. They begin with {_some(counted, MAX_NAMES)}."
    return "\n".join([hint, *metrics[:MAX_SERIES]])


def _some(names: list[str], limit: int) -> str:
    shown = ", ".join(names[:limit])
    return f"{shown} and {len(names) - limit} more" if len(names) > limit else shown


def _more(items: list[str], limit: int, kind: str) -> list[str]:
    return [f"There are {len(items) - limit} more {kind}."] if len(items) > limit else []


def _title_of(query: str) -> str:
    """The query's metrics and grouping in words: "Rate of http requests by pod"."""
    grouping = re.search(r"\bby\s*\(([^)]+)\)", query)
    strings_and_ranges = r'"(\\.|[^"\\])*"|\[[^\]]*\]'
    labels = r"\{[^}]*\}|\b(by|without|on|ignoring|group_left|group_right)\s*\([^)]*\)"
    bare = re.sub(labels, " ", re.sub(strings_and_ranges, " ", query))
    bare = bare.partition(" and ")[0]  # what follows only chooses among the series
    keywords = {"and", "or", "unless", "bool", "offset", "group_left", "group_right"}
    aggregations = {"sum", "avg", "min", "max", "count", "group", "topk", "bottomk", "stddev", "quantile"}
    names = [name for name in re.findall(r"\b[A-Za-z_][\w:]*\b(?!\s*\()", bare) if name not in keywords | aggregations]
    if not names:
        return query
    metrics = dict.fromkeys(re.sub(r"_(total|bucket)$", "", name) for name in names)
    title = re.sub("[_:]+", " ", " and ".join(metrics))
    if quantile := re.search(r"histogram_quantile\s*\(\s*(0?\.\d+)", query):
        title = f"p{float(quantile[1]) * 100:g} of {title}"
    elif "/" in bare and len(names) > 1:
        title = f"ratio of {title}"
    elif re.search(r"\bi?rate\s*\(", bare):
        title = f"rate of {title}"
    groups = [label for label in re.findall(r"\w+", grouping[1]) if label != "le"] if grouping else []
    if groups:
        title += f" by {', '.join(groups)}"
    title = re.sub(r"\b(api|cpu|dns|http|jvm|tcp)\b", lambda word: word[0].upper(), title)
    return title[0].upper() + title[1:]

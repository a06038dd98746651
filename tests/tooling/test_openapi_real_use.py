"""What real APIs and their descriptions do that the specification does not lead one to expect."""

import gzip
import json
import random
from pathlib import Path

import pytest

from chatops import ChatopsError, Tool, openapi
from tests.fakes.api import body, parameter
from tests.fakes.caller import BadCall, NeedsValue, call
from tests.fakes.mcp_endpoint import FakeMcp, listed
from tests.fakes.model import Says

TEXT = {"type": "string"}
LOG = "12:00:01 starting\n12:00:02 \x1b[31mFATAL\x1b[0m café is closed\n"
NEXT = '</things?cursor=7>; rel="next"'


@pytest.mark.parametrize(
    "name",
    [
        *("Link", "X-Total-Count", "X-Total", "X-Next-Page", "X-WP-TotalPages", "Content-Range", "X-HasMore"),
        *("X-Next-Cursor", "x-ms-continuation", "X-MS-ContinuationToken", "Pagination-Count", "Location"),
    ],
)
async def test_headers_that_say_where_and_how_much_come_with_the_body(api, tool_for, name):
    others = {"Set-Cookie": "session=1", "X-Request-Id": "9", "X-Account": "7"}
    api.answers("/x", text="[1, 2]\n", content_type="application/json", headers={name: NEXT, **others})
    assert json.loads((await call(await tool_for())).text) == {"headers": {name: NEXT}, "body": [1, 2]}


@pytest.mark.parametrize(
    "response", [{"text": "a,b"}, {"status": 202}, {"status": 429}, {"body": b"\0", "content_type": "image/png"}]
)
async def test_they_come_with_any_other_answer_too(api, tool_for, response):
    api.answers("/x", headers=[("Link", "</first>"), ("Link", NEXT), ("Retry-After", "5")], **response)
    assert f"Link: </first>, {NEXT}\nRetry-After: 5" in (await call(await tool_for())).text


@pytest.mark.parametrize(
    ("media_type", "content"),
    [
        ("application/octet-stream", LOG.encode()),
        ("binary/octet-stream", LOG.encode("utf-16")),
        ("application/x-download", LOG.encode("windows-1252")),
        ("application/gzip", gzip.compress(LOG.encode(), mtime=0)),
    ],
    ids=["utf-8", "utf-16", "windows-1252", "gzip"],
)
async def test_a_log_is_read_whatever_it_is_served_as(api, tool_for, media_type, content):
    api.answers("/x", body=content, content_type=media_type)
    outcome = await call(await tool_for())
    assert (outcome.text.replace("\ufffd", "é"), outcome.files) == (LOG, ())


@pytest.mark.parametrize(
    "content", [random.Random(1).randbytes(999), b"%PDF-1.4 plain", b"\x1f\x8b broken"], ids=["random", "pdf", "gzip"]
)
async def test_other_bytes_stay_a_file(api, tool_for, content):
    api.answers("/x", body=content, content_type="application/octet-stream")
    assert (await call(await tool_for())).files[0].content == content


@pytest.mark.parametrize("method", ["patch", "put", "post"])
async def test_a_body_is_sent_as_given_and_empty_filters_are_left_out(api, tool_for, method):
    fields = {
        "assignee": TEXT,
        "due": TEXT | {"format": "date-time"},
        "labels": {"type": "array"},
        "spec": {"properties": {"note": TEXT}},
    }
    filters = [parameter("q", "query"), parameter("ids", "query", {"type": "array"}, explode=False)]
    tool = await tool_for(body({"properties": fields}) | {"parameters": filters}, method)
    cleared = {"assignee": "", "due": "", "labels": [], "spec": {"note": ""}}
    await call(tool, q="", ids=[], **cleared)
    assert (api.requests[0].target, json.loads(api.requests[0].body)) == ("/x", cleared)


async def test_an_empty_value_that_cannot_be_sent_is_not_dropped(api, tool_for):
    operation = body({"properties": {"title": TEXT, "size": {"type": "integer"}}, "required": ["title"]})
    with pytest.raises(BadCall, match="size cannot be empty"):
        await call(await tool_for(operation, "patch"), title="a", size="")
    with pytest.raises(NeedsValue):
        await call(await tool_for(operation, "post"), title="")
    only_optional = await tool_for(body({"properties": {"title": TEXT}}), "patch")
    assert "nothing was sent" in (await call(only_optional)).text
    await call(await tool_for(operation, "put"), title="")
    assert [request.body for request in api.requests] == [b'{"title": ""}']


async def test_a_card_shows_that_a_field_is_cleared_and_so_it_arrives(team):
    async with FakeMcp(listed("assign", {"assignee": TEXT}, reads=False), listed("find", {"q": TEXT})) as server:
        await team.start(f"remote = mcp(url={server.url!r})")
        team.model.script(Says(calls=[("find", {"q": ""})]), Says(calls=[("assign", {"assignee": ""})]))
        card = await team.card(await team.ask("unassign it"))
        assert "assignee" in card.text
        await team.platform.press(card, "Approve")
        await team.rest()
        assert server.calls == [("find", {}), ("assign", {"assignee": ""})]


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        (TEXT | {"format": "date-time"}, "2026-03-02T09:30:00.000+0000"),
        (TEXT | {"format": "date-time"}, "2026-03-02t09:30:00.123456789z"),
        (TEXT | {"format": "date-time", "pattern": r"^\S+ \d\d:\d\d$"}, "2026-03-02 09:30"),
        (TEXT | {"format": "date-time", "example": "2020-01-31 15:00:00"}, "2026-03-02 09:30:00"),
        (TEXT | {"format": "time"}, "09:30:00.000Z"),
        (TEXT | {"enum": ["m", "M"]}, "M"),
        ({"type": "number"}, 2**63 + 1),
    ],
)
async def test_a_valid_value_is_sent_as_it_is(api, tool_for, schema, value):
    await call(await tool_for(body({"properties": {"started": schema}}), "post"), started=value)
    assert api.requests[0].body.decode() == json.dumps({"started": value})


@pytest.mark.parametrize(
    ("value", "query"),
    [
        (["triggered", "acknowledged"], "statuses%5B%5D=triggered&statuses%5B%5D=acknowledged"),
        ("Triggered, acknowledged", "statuses%5B%5D=triggered&statuses%5B%5D=acknowledged"),
        ("triggered", "statuses%5B%5D=triggered"),
    ],
)
async def test_a_name_with_brackets_is_repeated_though_it_is_typed_as_one_value(api, tool_for, value, query):
    statuses = parameter("statuses[]", "query", TEXT | {"enum": ["triggered", "acknowledged"]})
    tool = await tool_for({"parameters": [statuses]})
    await call(tool, statuses=value)
    await call(tool, **{"statuses[]": value})
    assert [request.target for request in api.requests] == [f"/x?{query}"] * 2
    with pytest.raises(NeedsValue):
        await call(tool, statuses=["triggered", "bored"])


async def test_a_descriptions_own_examples_go_through(api, tool_for):
    fields = {
        "details": {"type": "object"},
        "kind": TEXT | {"enum": ["a"]},
        "rules": {"type": "array", "items": {"properties": {"id": TEXT, "n": {"maximum": 5}}, "required": ["id"]}},
        "value": {"oneOf": [{"type": "object"}, {"type": "integer"}]},
        "every": {"type": "integer"},
    }
    example = {"details": "Disk full", "kind": "b", "rules": [{"n": 9}], "value": "prod", "every": None, "extra": 1}
    operation = body({"properties": fields, "required": ["every"]})
    operation["requestBody"]["content"]["application/json"]["examples"] = {
        "good": {"value": example},
        "lost": {"$ref": "#/nowhere"},
    }
    operation["parameters"] = [
        parameter("team", "query", example=["a", "b"]),
        parameter("since", "query", {"type": "integer"}, example="now-1h"),
    ]
    tool = await tool_for(operation, "post")
    await call(tool, team=["a", "b"], since="now-1h", **example)
    assert (api.requests[0].target, json.loads(api.requests[0].body)) == ("/x?team=a&team=b&since=now-1h", example)
    with pytest.raises(NeedsValue):
        await call(tool, **example | {"kind": "c"})


@pytest.mark.parametrize("keyword", ["default", "enum", "example"])
async def test_the_version_that_a_description_demands_is_sent(api, tool_for, keyword):
    versioned = "application/vnd.pagerduty+json;version=2"
    declared = TEXT | {keyword: [versioned] if keyword == "enum" else versioned}
    parameters = [
        parameter("Accept", "header", declared, required=True),
        parameter("Content-Type", "header", declared, required=True),
        parameter("X-Early-Access", "header", TEXT | {"default": "v2"}, required=True),
        parameter("api-version", "query", TEXT | {"default": "7.1"}, required=True),
        parameter("limit", "query", {"type": "integer", "default": 25}),
    ]
    operation = body({"properties": {"title": TEXT}}) | {"parameters": parameters}
    await call(await tool_for(operation, "post"), title="a")
    await call(await tool_for(operation, "post", headers={"Accept": "text/csv"}), title="a")
    sent, overridden = api.requests
    headers = [sent.headers[name] for name in ("Accept", "Content-Type", "X-Early-Access")]
    assert (sent.target, headers) == ("/x?api-version=7.1", [versioned, versioned, "v2"])
    assert overridden.headers["Accept"] == "text/csv"


def diamond(home):
    """Each of 40 levels inherits from the next along two ways."""
    schemas = {"S40": {"properties": {"size": {"type": "integer", "minimum": 1}}, "required": ["size"]}}
    for level in range(40):
        parent = {"$ref": f"{home}/S{level + 1}"}
        schemas[f"S{level}"] = {"allOf": [{"$ref": f"{home}/L{level}"}, {"$ref": f"{home}/R{level}"}]}
        schemas[f"L{level}"] = {"allOf": [parent, {"properties": {"size": {"description": "Left."}}}]}
        schemas[f"R{level}"] = {"allOf": [parent | {"title": "Right"}]}
    return schemas


async def test_a_diamond_of_schemas_loads_and_checks_calls(tool_for):
    top = {"components": {"schemas": diamond("#/components/schemas")}}
    of_api = await tool_for(body({"$ref": "#/components/schemas/S0"}), "post", top)
    of_schema = Tool.from_schema("t", {"$ref": "#/$defs/S0", "$defs": diamond("#/$defs")}, lambda size: "ok")
    for tool in (of_api, of_schema):
        assert tool.schema["parameters"]["required"] == ["size"]
        assert (await call(tool, size=2)).status == "ok"
        with pytest.raises(NeedsValue, match="minimum"):
            await call(tool, size=0)


@pytest.mark.parametrize("level", ["[{0}]", "{{allOf: [{0}]}}", "{{<<: [{0}]}}"])
async def test_aliases_nine_levels_deep_are_refused(level):
    lines = ["openapi: 3.0.3", "a0: &a0 {type: string}"]
    lines += [f"a{n}: &a{n} " + level.format(", ".join([f"*a{n - 1}"] * 9)) for n in range(1, 10)]
    lines.append("paths: {/x: {get: {parameters: [{name: q, in: query, schema: {default: *a9}}]}}}")
    Path("api.yaml").write_text("\n".join(lines))
    with pytest.raises(ChatopsError, match="aliases make it too large"):
        await openapi(Path("api.yaml").absolute(), "http://127.0.0.1:1").open()


async def test_a_value_that_holds_itself_is_left_out():
    parameters = "[{name: q, in: query, schema: &q {type: array, default: &loop [*loop], items: *q}}]"
    Path("api.yaml").write_text(f"openapi: 3.0.3\npaths: {{/x: {{get: {{parameters: {parameters}}}}}}}")
    (tool,) = await openapi(Path("api.yaml").absolute(), "http://127.0.0.1:1").open()
    assert "default" not in json.dumps(tool.schema)

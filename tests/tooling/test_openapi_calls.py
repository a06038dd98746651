import asyncio
import email
import json

import pytest
from aiohttp import web

from chatops import File, openapi
from tests.fakes.api import FakeApi, body, parameter, write_spec
from tests.fakes.caller import BadCall, NeedsValue, by_name, call
from tests.fakes.monitoring import alertmanager, prometheus
from tests.fakes.server import free_port

LIST = {"type": "array", "items": {"type": "string"}}
OBJECT = {"type": "object"}


async def test_each_value_goes_to_its_place(api):
    shared = [parameter("id", "path"), parameter("dry", "query", required=True)]
    own = [parameter("dry", "query", {"type": "boolean"}), parameter("X-Trace", "header"), parameter("n", "query")]
    fields = {"properties": {"id": {"type": "integer"}, "note": {"type": "string"}}}
    spec = write_spec({"/pets/{id}": {"parameters": shared, "put": {"parameters": own, **body(fields)}}})
    (tool,) = await openapi(spec, f"{api.url}/v2/?tenant=a").open()

    outcome = await call(tool, id="é 1", dry=True, body_id=7, note="n", **{"X-Trace": "t"})

    (request,) = api.requests
    assert (outcome.status, json.loads(outcome.text)) == ("ok", {"ok": True})
    assert (request.method, request.target) == ("PUT", "/v2/pets/%C3%A9%201?tenant=a&dry=true")
    assert (request.headers["X-Trace"], request.headers["Content-Type"]) == ("t", "application/json")
    assert json.loads(request.body) == {"id": 7, "note": "n"}


async def test_a_missing_field_of_the_body_is_asked_for(api, data):
    (add,) = await openapi(data / "openapi/petstore.yaml", api.url, include="addPet").open()
    with pytest.raises(NeedsValue) as raised:
        await call(add, photoUrls=["a"])
    assert raised.value.parameter == "name"


@pytest.mark.parametrize(
    ("place", "rules", "value", "target"),
    [
        ("query", {}, ["a", "b&c=d"], "/x?v=a&v=b%26c%3Dd"),
        ("query", {"explode": False}, ["a", "b"], "/x?v=a%2Cb"),
        ("query", {"style": "pipeDelimited"}, ["a", "b"], "/x?v=a%7Cb"),
        ("query", {"style": "spaceDelimited"}, ["a", "b"], "/x?v=a%20b"),
        ("query", {}, {"a": 1}, "/x?a=1"),
        ("query", {"explode": False}, {"a": 1}, "/x?v=a%2C1"),
        ("query", {"style": "deepObject"}, {"a": {"b": 1}}, "/x?v%5Ba%5D%5Bb%5D=1"),
        ("query", {"content": {"application/json": {"schema": OBJECT}}}, {"a": 1}, "/x?v=%7B%22a%22%3A1%7D"),
        ("path", {}, ["a", "b"], "/x/a,b"),
        ("path", {"style": "label", "explode": True}, ["a", "b"], "/x/.a.b"),
        ("path", {"style": "matrix", "explode": True}, ["a", "b"], "/x/;v=a;v=b"),
        ("path", {"style": "matrix", "explode": True}, {"a": 1}, "/x/;a=1"),
    ],
)
async def test_parameter_styles(api, tool_for, place, rules, value, target):
    declared = parameter("v", place, LIST if isinstance(value, list) else OBJECT, **rules)
    await call(await tool_for({"parameters": [declared]}, path="/x/{v}" if place == "path" else "/x"), v=value)
    assert api.requests[0].target == target


async def test_swagger_lists_and_forms(api, tool_for):
    parameters = [
        {"name": "a", "in": "query", **LIST},
        {"name": "b", "in": "formData", "collectionFormat": "multi", **LIST},
    ]
    tool = await tool_for({"parameters": parameters}, "post", top={"swagger": "2.0", "basePath": "/v1/"})
    await call(tool, a=["1", "2"], b=["3", "4 5"])
    assert (api.requests[0].target, api.requests[0].body) == ("/v1/x?a=1%2C2", b"b=3&b=4+5")


@pytest.mark.parametrize(
    ("media_type", "schema", "value", "sent"),
    [
        ("application/json", LIST, ["a"], b'["a"]'),
        ("application/merge-patch+json", OBJECT, {"a": None}, b'{"a": null}'),
        ("application/x-www-form-urlencoded", OBJECT, {"a": "b c"}, b"a=b+c"),
        ("application/xml", {"properties": {"a": {}}}, "<a/>", b"<a/>"),
    ],
)
async def test_whole_bodies(api, tool_for, media_type, schema, value, sent):
    await call(await tool_for(body(schema, media_type), "post"), body=value)
    assert (api.requests[0].headers["Content-Type"], api.requests[0].body) == (media_type, sent)


async def test_multipart_bodies(api, tool_for):
    fields = {"properties": {"title": {"type": "string"}, "file": {"type": "string", "format": "binary"}}}
    await call(await tool_for(body(fields, "multipart/form-data"), "post"), title="Hi", file="a\nb")

    (request,) = api.requests
    form = email.message_from_string(f"Content-Type: {request.headers['Content-Type']}\n\n{request.body.decode()}")
    assert [(part.get_filename(), part.get_payload()) for part in form.get_payload()] == [
        (None, "Hi"),
        ("upload.txt", "a\nb"),
    ]


@pytest.mark.parametrize("value", [".", "..", "../admin", "a/../../b", "..\\b", "..;"])
async def test_dots_cannot_climb_out_of_a_segment(api, tool_for, value):
    outcome = await call(await tool_for(path="/pets/{id}/photo"), id=value)
    assert (outcome.status, api.requests) == ("error", [])


@pytest.mark.parametrize(
    ("value", "sent"),
    [("a/b", "a%2Fb"), ("a?b#c", "a%3Fb%23c"), ("%2e%2e", "%252e%252e"), ("//@h", "%2F%2F%40h"), ("v1..2", "v1..2")],
)
async def test_other_values_stay_one_segment(api, tool_for, value, sent):
    await call(await tool_for(path="/{id}/photo"), id=value)
    assert api.requests[0].target == f"/{sent}/photo"


async def test_a_header_value_cannot_add_a_header(api, tool_for):
    outcome = await call(await tool_for({"parameters": [parameter("trace", "header")]}), trace="a\r\nX-Admin: 1")
    assert (outcome.status, api.requests) == ("error", [])


async def test_arguments_cannot_replace_credentials(api, tool_for):
    async def auth():
        return {"x-tenant": "ours"}

    declared = [parameter(name, "header") for name in ("X-Tenant", "Authorization")]
    tool = await tool_for({"parameters": [*declared, parameter("filter", "query", OBJECT)]}, auth=auth)

    await call(tool, **{"X-Tenant": "theirs"})
    assert api.requests[0].headers.getall("X-Tenant") == ["ours"]
    with pytest.raises(BadCall):
        await call(tool, Authorization="Bearer theirs")
    await call(tool, filter={"access_token": "theirs", "a": 1})
    assert api.requests[1].target == "/x?a=1"


async def test_redirects_stay_on_the_host(api, tool_for):
    tool = await tool_for()
    async with FakeApi() as other:
        api.answers("/x", status=302, headers={"Location": "/y"})
        assert (await call(tool)).status == "ok"
        api.answers("/y", status=307, headers={"Location": other.url})
        assert "not followed" in (await call(tool)).text
        api.answers("/y", status=302, headers={"Location": "/x"})
        assert "loop" in (await call(tool)).text
    assert not other.requests


async def test_a_write_is_not_sent_again_after_a_redirect_that_may_follow_it(api, tool_for):
    api.answers("/x", status=303, headers={"Location": "/x"})
    outcome = await call(await tool_for(method="post"))
    assert (outcome.status, outcome.text, len(api.requests)) == (
        "ok",
        "The API answered 303 See Other.\nLocation: /x",
        1,
    )


async def test_an_error_shows_its_status_and_body(api, tool_for):
    api.answers("/x", status=404, text="No such pet")
    outcome = await call(await tool_for())
    assert outcome.status == "error"
    assert "404 Not Found. No such pet" in outcome.text


async def test_a_binary_answer_is_a_file(api, tool_for):
    api.answers("/x", body=b"\x89PNG", content_type="image/png")
    assert (await call(await tool_for())).files == (File("x.png", b"\x89PNG", "The API's answer, image/png."),)


async def test_an_endless_answer_is_cut(api, tool_for):
    async def endless(request):
        response = web.StreamResponse(headers={"Content-Type": "text/plain"})
        await response.prepare(request)
        while True:
            await response.write(b"line\n" * 20_000)

    api.handlers["/x"] = endless
    assert (await call(await tool_for())).text.endswith("MB were read.]")


@pytest.mark.parametrize("method", ["post", "put", "delete"])
async def test_a_write_whose_connection_drops_is_unknown_and_sent_once(api, tool_for, method):
    async def drop(request):
        request.transport.abort()
        await asyncio.Event().wait()

    tool = await tool_for(method=method)
    await call(tool)  # Leaves a connection to reuse, on which HTTP clients like to retry.
    api.handlers["/x"] = drop

    assert ((await call(tool)).status, len(api.requests)) == ("unknown", 2)


async def test_a_write_that_times_out_is_unknown(api, tool_for):
    api.answers("/x", status=504)
    assert (await call(await tool_for(method="post"))).status == "unknown"
    api.handlers["/x"] = lambda request: asyncio.Event().wait()
    assert (await call(await tool_for(method="post", timeout=0.05))).status == "unknown"


async def test_a_write_that_never_left_is_an_error():
    (tool,) = await openapi(write_spec({"/x": {"post": {}}}), f"http://127.0.0.1:{free_port()}").open()
    outcome = await call(tool)
    assert outcome.status == "error"
    assert "nothing was sent" in outcome.text


async def test_the_real_alertmanager_through_its_description(data):
    with alertmanager() as url:
        tools = await by_name(openapi(data / "openapi/alertmanager.yaml", url))
        created = await call(
            tools["postSilences"],
            matchers=[{"name": "alertname", "value": "DiskFull", "isRegex": False}],
            startsAt="2099-01-01T00:00:00Z",
            endsAt="2099-01-02T00:00:00Z",
            createdBy="ada",
            comment="Replacing the disk",
        )
        found = await call(tools["getSilence"], silenceID=json.loads(created.text)["silenceID"])
    assert json.loads(found.text)["comment"] == "Replacing the disk"


async def test_the_real_prometheus_through_its_description(data):
    with prometheus() as url:
        tools = await by_name(openapi(data / "openapi/prometheus.yaml", f"{url}/api/v1"))
        for name in ("query", "query-post"):
            outcome = await call(tools[name], query="1 + 1", time=1700000000)
            assert json.loads(outcome.text)["data"]["result"] == [1700000000, "2"]
        assert (await call(tools["series"], match=["up", "down"])).status == "ok"


async def test_a_patch_can_clear_a_field(api, tool_for):
    fields = {"owner": {"type": "string", "nullable": True}, "title": {"type": "string"}}
    patch = await tool_for(body({"properties": fields | {"spec": {"type": "object", "properties": fields}}}), "patch")
    for arguments in ({"title": None}, {"spec": {"title": None}}):
        with pytest.raises(BadCall, match="title cannot be null"):
            await call(patch, owner="ann", **arguments)
    await call(patch, owner=None)
    await call(await tool_for(body({"properties": fields}), "post"), owner=None, title=None)
    assert [json.loads(request.body) for request in api.requests] == [{"owner": None}] * 2

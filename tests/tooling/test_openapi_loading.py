import asyncio
import json
import re
import runpy

import pytest
from aiohttp import web
from jsonschema import Draft202012Validator

from chatops import ChatopsError, bearer, openapi
from tests.fakes.api import FakeApi, body, parameter, write_spec
from tests.fakes.caller import by_name, call

NOWHERE = "http://127.0.0.1:1"


async def parameters_of(operation, **top):
    (tool,) = await openapi(write_spec({"/x": {"post": operation}}, **top), NOWHERE).open()
    Draft202012Validator.check_schema(tool.schema["parameters"])
    return tool.schema["parameters"]


@pytest.mark.parametrize(("name", "count"), [("alertmanager", 9), ("petstore", 19), ("prometheus", 49)])
async def test_real_descriptions_load(data, name, count):
    path = data / f"openapi/{name}.yaml"
    tools = await by_name(openapi(path, NOWHERE))

    assert len(tools) == count
    assert set(tools) == set(re.findall(r"operationId: (\S+)", path.read_text()))
    for tool in tools.values():
        Draft202012Validator.check_schema(tool.schema["parameters"])
        assert tool.description
        assert "$ref" not in json.dumps(tool.schema)


async def test_only_reads_run_without_confirmation():
    spec = write_spec({"/x": {method: {"operationId": method} for method in ("get", "head", "put", "post", "delete")}})
    tools = await openapi(spec, NOWHERE, roles=["sre"]).open()

    assert {t.name for t in tools if t.read_only} == {t.name for t in tools if not t.confirm} == {"get", "head"}
    assert {tool.roles for tool in tools} == {("sre",)}
    assert not any(tool.confirm for tool in await openapi(spec, NOWHERE, confirm=False).open())


async def test_a_tool_file_gives_the_path_its_base_and_the_names_their_prefix(folder):
    (folder / "tools").mkdir()
    write_spec({"/x": {"get": {"operationId": "listInvoices"}}}, "tools/a b.json")
    (folder / "tools/money.py").write_text(f"from chatops import openapi\nbilling = openapi('a b.json', {NOWHERE!r})")

    assert list(await by_name(runpy.run_path("tools/money.py")["billing"])) == ["billing_listInvoices"]


async def test_names_are_valid_and_distinct_and_keep_both_ends():
    ids = ["same", "same", "repos/get it", None, f"delete{'A' * 90}Binding", f"delete{'A' * 91}Binding"]
    spec = write_spec({f"/p{n}/{{id}}": {"get": {"operationId": name}} for n, name in enumerate(ids)})
    names = list(await by_name(openapi(spec, NOWHERE, prefix="api_")))

    assert names[:4] == ["api_same", "api_2_same", "api_repos_get_it", "api_get_p3_id"]
    assert [bool(re.fullmatch(r"api_delete\w{47}Binding", name)) for name in names[4:]] == [True, True]


@pytest.mark.parametrize(
    ("include", "expected"),
    [("getPet*", {"getPetById"}), (["GET /store/*", "addPet"], {"getInventory", "getOrderById", "addPet"})],
)
async def test_include_matches_ids_and_routes(data, include, expected):
    assert set(await by_name(openapi(data / "openapi/petstore.yaml", NOWHERE, include=include))) == expected


async def test_include_matches_tags_and_a_typo_is_an_error(data):
    assert len(await openapi(data / "openapi/petstore.yaml", NOWHERE, include="store").open()) == 4
    with pytest.raises(ChatopsError, match="'stoer'"):
        await openapi(data / "openapi/petstore.yaml", NOWHERE, include=["pet", "stoer"]).open()


async def test_all_of_nullable_and_read_only():
    base = {"required": ["id", "name"], "properties": {"id": {"readOnly": True}, "name": {"type": "string"}}}
    more = {
        "required": ["size"],
        "properties": {
            "name": {"maxLength": 5, "pattern": r"\p{L}+"},
            "size": {"type": "integer", "minimum": 0, "exclusiveMinimum": True},
            "colour": {"type": "string", "enum": ["red"], "nullable": True},
        },
    }
    operation = body({"allOf": [{"$ref": "#/components/schemas/a~1b"}, more]})
    schema = await parameters_of(operation, components={"schemas": {"a/b": base}})

    assert schema["required"] == ["name", "size"]
    assert schema["properties"] == {
        "name": {"type": "string", "maxLength": 5},
        "size": {"type": "integer", "exclusiveMinimum": 0},
        "colour": {"type": ["string", "null"], "enum": ["red", None]},
    }


async def test_a_web_of_recursive_schemas_stays_small_and_accepts_any_depth():
    links = {f"p{n}": {"$ref": f"#/components/schemas/S{n}"} for n in range(30)}
    schemas = {f"S{n}": {"type": "object", "allOf": [links[f"p{n}"]], "properties": links} for n in range(30)}
    schema = await parameters_of(body(links["p0"]), components={"schemas": schemas})

    assert len(schema["properties"]) == 30
    assert len(json.dumps(schema)) < 5000
    Draft202012Validator(schema).validate({"p0": {"p0": {"p0": {"p7": {"p0": {}}}}}})


async def test_references_into_other_files_are_relative_to_the_file_that_holds_them(folder):
    (folder / "models").mkdir()
    (folder / "models/pet.yaml").write_text("Pet: {properties: {tag: {$ref: '#/Tag'}}}\nTag: {$ref: tag.yaml}")
    (folder / "models/tag.yaml").write_text("type: integer")

    schema = await parameters_of(body({"$ref": "models/pet.yaml#/Pet"}))

    assert schema["properties"] == {"tag": {"type": "integer"}}


async def test_yaml_is_read_as_version_1_2(folder):
    (folder / "api.yaml").write_text("""
        swagger: 2.0
        x-common: &query {in: query, type: string}
        paths:
          /x:
            get:
              parameters:
                - <<: *query
                  name: on
                  enum: [on, NO, =, 2024-01-01, 12:30, 0123, 7]
    """)
    (tool,) = await openapi(folder / "api.yaml", NOWHERE).open()

    assert tool.schema["parameters"]["properties"]["on"]["enum"] == [
        "on",
        "NO",
        "=",
        "2024-01-01",
        "12:30",
        "0123",
        "7",
    ]


async def test_credentials_are_not_offered():
    hidden = [parameter(name, "header") for name in ("Authorization", "X-Api-Key", "X-Pass", "x-team", "Host")]
    hidden += [parameter("access_token", "query"), parameter("code", "query"), parameter("sid", "cookie")]
    spec = write_spec(
        {"/x": {"get": {"parameters": [*hidden, parameter("page_token", "query")]}}},
        components={"securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Pass"}}},
    )
    (tool,) = await openapi(spec, f"{NOWHERE}?code=1", headers={"X-Team": "sre"}).open()

    assert list(tool.schema["parameters"]["properties"]) == ["page_token"]


async def test_a_description_at_a_url_is_fetched_once_and_names_its_server(monkeypatch):
    monkeypatch.setenv("API_TOKEN", "spec-reader-token")
    spec = {"openapi": "3.1.0", "servers": [{"url": "/v2"}], "paths": {"/x": {"$ref": "x.json"}}}
    async with FakeApi() as api, FakeApi() as other:
        api.answers("/docs/api.json", text=json.dumps(spec))
        api.answers("/docs/x.json", text='{"get": {}}')
        toolset = openapi(f"{api.url}/docs/api.json", auth=bearer(env="API_TOKEN"))
        assert not api.requests
        await asyncio.gather(toolset.open(), toolset.open())
        await call(*await toolset.open())
        await openapi(f"{api.url}/docs/api.json", other.url, auth=bearer(env="API_TOKEN")).open()

    assert [request.target for request in api.requests[:3]] == ["/docs/api.json", "/docs/x.json", "/v2/x"]
    assert ["Authorization" in request.headers for request in api.requests] == [True, True, True, False, False]


async def test_a_description_at_a_url_cannot_read_local_files(folder):
    (folder / "local.json").write_text('{"get": {}}')

    async def spec(request):
        return web.json_response({"openapi": "3.1.0", "paths": {"/x": {"$ref": (folder / "local.json").as_uri()}}})

    async with FakeApi() as api:
        api.handlers["/api.json"] = spec
        with pytest.raises(ChatopsError, match="not allowed to read"):
            await openapi(f"{api.url}/api.json").open()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        ("a: [", "neither JSON nor YAML"),
        ("<html>", "neither an `openapi`"),
        ("{openapi: 3.1.0, paths: {/x: {$ref: '#/gone'}}}", "#/gone leads nowhere"),
        ("{openapi: 3.1.0, paths: {$ref: '#/paths'}}", "only to itself"),
        ("{openapi: 3.1.0, paths: {/x: {get: {parameters: [{name: a}]}}}}", "malformed"),
        ("{openapi: 3.1.0, paths: {/x: {get: {}}}}", "Give base_url"),
    ],
)
async def test_a_bad_description_names_the_file_and_the_cause(folder, content, cause):
    if content:
        (folder / "api.yaml").write_text(content)
    with pytest.raises(ChatopsError, match=f"api.yaml.*{cause}"):
        await openapi(folder / "api.yaml").open()

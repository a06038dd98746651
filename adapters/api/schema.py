"""What `POST /v1/turns` takes and gives, and the OpenAPI document that says so.

The classes' names and docstrings are published in that document.
"""

from importlib.metadata import version
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PositiveInt
from pydantic.json_schema import models_json_schema

from chatops.core.conversation import StepState

_Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,64}$")]


class ToolCall(BaseModel):
    id: str
    name: str
    arguments: dict[str, Any]


class ToolResult(BaseModel):
    id: str
    result: Any


class Memory(BaseModel):
    """Other keys are there for the template, and come back unchanged."""

    model_config = ConfigDict(extra="allow", strict=True)

    query: str = Field(pattern=r"\S", max_length=40_000)
    character: str | None = None
    context: str | None = None
    instructions: str | None = None
    output_tokens: PositiveInt | Annotated[str, Field(max_length=0)] | None = None
    toolCalls: list[ToolCall] | None = Field(None, description="Calls that the caller must answer. Ignored as input.")
    toolResults: list[ToolResult] | None = None
    conversation: str | None = Field(
        None,
        alias="_say",
        pattern=r"^[0-9a-f]{32}$",
        description="Opaque. Send it back to go on, or omit it for a new thread.",
    )


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid")

    channel: _Name | Annotated[str, Field(pattern=r"^api:[A-Za-z0-9_.-]{1,64}$")] = "default"
    memory: Memory
    stream_steps: bool = Field(False, description="Adds a `steps` event whenever a call starts, reports or ends.")


class Source(BaseModel):
    path: str
    title: str
    url: str


class Step(BaseModel):
    name: str
    arguments: str = Field(description="Redacted and shortened. Empty for a tool with `roles` or `private`.")
    state: StepState


class File(BaseModel):
    name: str
    description: str
    content: str = Field(json_schema_extra={"contentEncoding": "base64"})


class Response(BaseModel):
    text: str
    memory: Memory
    notices: list[str]
    sources: list[Source]
    steps: list[Step]
    files: list[File]


class Failure(BaseModel):
    error: str


def openapi_document() -> dict[str, Any]:
    models: list[type[BaseModel]] = [Request, Response, Failure]
    _, schemas = models_json_schema(
        [(model, "validation") for model in models], ref_template="#/components/schemas/{model}"
    )

    def json_of(model: type[BaseModel]) -> dict[str, Any]:
        return {"application/json": {"schema": {"$ref": f"#/components/schemas/{model.__name__}"}}}

    success = "The answer. As server-sent events: a `piece` for each piece, then `done` with this object, or `error`."
    failures = {
        "400": "Wrong input. The error names the field.",
        "401": "The bearer token is missing or wrong.",
        "403": "The channel's `allow` or `deny` shuts the API out.",
        "413": "The request is too large.",
        "429": "A limit or a spending cap is reached.",
        "502": "The model gave no whole answer.",
        "503": "The database does not work, or the process is ending.",
    }
    operation = {
        "operationId": "takeTurn",
        "summary": "Ask a question, or supply the results of tool calls.",
        "requestBody": {"required": True, "content": json_of(Request)},
        "responses": {
            "200": {"description": success, "content": json_of(Response) | {"text/event-stream": {}}},
            **{status: {"description": text, "content": json_of(Failure)} for status, text in failures.items()},
        },
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "chatops", "version": version("chatops-say")},
        "paths": {"/v1/turns": {"post": operation}},
        "security": [{"token": []}],
        "components": {"schemas": schemas["$defs"], "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }

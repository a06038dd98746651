"""Writes an operation's arguments as an HTTP request, each confined to its own place."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from secrets import token_hex
from typing import Any
from urllib.parse import quote, urlencode

from yarl import URL

from ...core.errors import ChatopsError
from .inputs import MULTIPART, URLENCODED, Input, is_credential
from .operations import PATH_VARIABLE, READING_METHODS, Operation

_Argument = tuple[Input, Any]

_DOT_SEGMENT = re.compile(r"(^|[/\\])\.\.?($|[/\\;])")
_SAFE_IN_A_PATH = "/%:@$,;=()'*!+"


@dataclass(frozen=True)
class ApiRequest:
    method: str
    url: URL
    headers: Mapping[str, str]
    body: bytes | None = None

    @property
    def only_reads(self) -> bool:
        return self.method in READING_METHODS


def build_request(operation: Operation, server: URL, arguments: Mapping[str, Any]) -> ApiRequest:
    by_place: dict[str, list[_Argument]] = {"path": [], "query": [], "header": [], "field": [], "body": []}
    for name, value in (_required_defaults(operation) | dict(arguments)).items():
        api_input = operation.inputs[name]
        is_empty_filter = value == [] and api_input.place in ("query", "header") and not api_input.required
        is_absent = value is None and api_input.place != "field"  # null is how a PATCH clears a field
        if not (is_empty_filter or is_absent):
            by_place[api_input.place].append((api_input, value))

    changes_nothing = operation.body.inputs and not (by_place["field"] or by_place["body"] or by_place["query"])
    if operation.method == "PATCH" and changes_nothing:  # which most APIs would answer with success
        raise ChatopsError("No field has a value, so nothing was sent.")

    url = _url(operation, server, by_place["path"], by_place["query"])
    headers = {api_input.name: _header_value(api_input, value) for api_input, value in by_place["header"]}
    if operation.accept:
        headers["Accept"] = operation.accept
    if by_place["body"]:
        [(_, content)] = by_place["body"]
    elif by_place["field"] or operation.body.required:
        content = {api_input.name: value for api_input, value in by_place["field"]}
    else:
        return ApiRequest(operation.method, url, headers)
    field_inputs = {api_input.name: api_input for api_input, _ in by_place["field"]}
    content_type, body = _encode_body(operation.body.media_type, content, field_inputs)
    return ApiRequest(operation.method, url, headers | {"Content-Type": content_type}, body.encode())


def _required_defaults(operation: Operation) -> dict[str, Any]:
    return {
        name: api_input.schema["default"]
        for name, api_input in operation.inputs.items()
        if api_input.required and not api_input.must_be_given
    }


def _url(operation: Operation, server: URL, in_path: list[_Argument], in_query: list[_Argument]) -> URL:
    # Some specs tell operations on one path apart by a fixed query or a fragment.
    without_fragment = operation.path.partition("#")[0]
    template, _, fixed_query = without_fragment.partition("?")
    path = server.raw_path.rstrip("/") + _fill_path(template, in_path)

    pairs = []
    for api_input, value in in_query:
        for key, text in _form_pairs(api_input, value):
            # An object's keys become the query's own, so they are a second way to name a credential.
            if not is_credential(key, operation.reserved_names):
                pairs.append((key, text))
    queries = (server.raw_query_string, fixed_query, urlencode(pairs, quote_via=quote))
    query = "&".join(filter(None, queries))
    return URL.build(scheme=server.scheme, authority=server.raw_authority, path=path, query_string=query, encoded=True)


def _fill_path(template: str, arguments: list[_Argument]) -> str:
    segments = {api_input.name: _path_segment(api_input, value) for api_input, value in arguments}
    quoted_template = re.sub(
        r"({[^{}]+})|[^{}]+", lambda part: part[1] or quote(part[0], safe=_SAFE_IN_A_PATH), template
    )
    return PATH_VARIABLE.sub(lambda variable: segments[variable[1]], quoted_template)


def _path_segment(api_input: Input, value: Any) -> str:
    items = _items(api_input, value)
    # Escaping is not enough for dots: many servers and proxies decode a path before they resolve it.
    if not any(items) or any(_DOT_SEGMENT.search(item) for item in items):
        raise ChatopsError(
            f"{api_input.name} is part of a URL's path, so it cannot be empty or hold `.` or `..` as a step."
        )
    is_object = isinstance(value, dict)
    escaped = [quote(item, safe="=" if is_object else "") for item in items]
    prefix = ""
    if api_input.style == "matrix":
        prefix = ";" if api_input.explode and is_object else f";{api_input.name}="
    elif api_input.style == "label":
        prefix = "."
    separator = prefix if prefix and api_input.explode else quote(api_input.separator, safe=",")
    return prefix + separator.join(escaped)


def _header_value(api_input: Input, value: Any) -> str:
    text = api_input.separator.join(_items(api_input, value))
    if not text.isprintable():
        raise ChatopsError(
            f"{api_input.name} is sent as a header, so it cannot hold line breaks or control characters."
        )
    return text


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _items(api_input: Input, value: Any) -> list[str]:
    """The pieces that the input's separator joins."""
    if api_input.style == "json" or not isinstance(value, list | dict):
        return [_as_text(value)]
    if isinstance(value, list):
        return [_as_text(item) for item in value]
    if api_input.explode:
        return [f"{key}={_as_text(item)}" for key, item in value.items()]
    return [_as_text(part) for pair in value.items() for part in pair]


def _form_pairs(api_input: Input, value: Any) -> list[tuple[str, str]]:
    """The keys and values that stand for one input in a query or a form."""
    if api_input.style == "deepObject":
        return list(_bracketed_pairs(api_input.name, value))
    if api_input.explode and api_input.style != "json":
        if isinstance(value, dict):
            return [(key, _as_text(item)) for key, item in value.items()]
        if isinstance(value, list):
            return [(api_input.name, _as_text(item)) for item in value]
    return [(api_input.name, api_input.separator.join(_items(api_input, value)))]


def _bracketed_pairs(name: str, value: Any) -> Iterator[tuple[str, str]]:
    """As in filter[owner][0]=ann."""
    if isinstance(value, list):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _bracketed_pairs(f"{name}[{key}]", item)
    else:
        yield name, _as_text(value)


def _encode_body(media_type: str, content: Any, field_inputs: Mapping[str, Input]) -> tuple[str, str]:
    """The Content-Type and the body."""
    if "json" in media_type:
        return media_type, json.dumps(content)
    if media_type not in (URLENCODED, MULTIPART) or not isinstance(content, dict):
        return media_type, _as_text(content)
    fields = []
    for name, value in content.items():
        if value is not None:
            api_input = field_inputs.get(name) or Input(name, "field", {})
            fields.append((api_input, value))
    if media_type == MULTIPART:
        return _encode_multipart(fields)
    pairs = [pair for api_input, value in fields for pair in _form_pairs(api_input, value)]
    return URLENCODED, urlencode(pairs)


def _encode_multipart(fields: list[_Argument]) -> tuple[str, str]:
    boundary = token_hex(16)
    parts = []
    for api_input, value in fields:
        disposition = f'form-data; name="{quote(api_input.name, safe="[]")}"'
        if api_input.schema.get("format") == "binary":
            disposition += '; filename="upload.txt"'
        if isinstance(value, dict):  # one part of JSON, not a part for each key
            value = _as_text(value)
        for _, text in _form_pairs(api_input, value):
            parts.append(f"--{boundary}\r\nContent-Disposition: {disposition}\r\n\r\n{text}\r\n")
    parts.append(f"--{boundary}--\r\n")
    return f"{MULTIPART}; boundary={boundary}", "".join(parts)

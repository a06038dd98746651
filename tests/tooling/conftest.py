import pytest

from chatops import openapi
from tests.fakes.api import FakeApi, write_spec


@pytest.fixture
async def api():
    async with FakeApi() as api:
        yield api


@pytest.fixture
def tool_for(api):
    async def tool_for(operation=None, method="get", top=None, path="/x", **options):
        (tool,) = await openapi(write_spec({path: {method: operation or {}}}, **top or {}), api.url, **options).open()
        return tool

    return tool_for

import os
import uuid

import pytest

from tests.fakes.model import FakeModel


@pytest.fixture
async def fake():
    # What an endpoint refuses is remembered by URL and name, and ports come round again.
    async with FakeModel(name=f"model{uuid.uuid4().hex}") as server:
        os.environ.update(server.environment())
        yield server

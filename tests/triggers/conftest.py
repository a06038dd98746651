import pytest

from tests.fakes.desk import Desk


@pytest.fixture
def desk(team):
    return Desk(team)

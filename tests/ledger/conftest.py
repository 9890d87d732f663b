import pytest

from agent.ledger.database import Database


@pytest.fixture
def database(home):
    with Database() as opened:
        yield opened

import pytest

from tests.llm.server import Server


@pytest.fixture
def server():
    with Server() as running:
        yield running

import pytest

from tests.evals.shadow.kit import Bench


@pytest.fixture
def bench(server, cli, tmp_path):
    return Bench(server, cli, tmp_path)

import pytest

from tests.evals.shadow.kit import Bench
from tests.llm.conftest import server  # noqa: F401
from tests.tracking.stores import empty_store, store  # noqa: F401


@pytest.fixture
def bench(server, cli, tmp_path):  # noqa: F811
    return Bench(server, cli, tmp_path)

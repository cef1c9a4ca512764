from functools import cache

import pytest

from lab.api.runs import simulate
from tests.host.kit import EXAMPLES


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """An example's tasks. Their ledger is gone by the time anything reads them."""

    @cache
    def dataset(example, tasks=300):
        into = tmp_path_factory.mktemp("simulated") / "tasks"
        return simulate(EXAMPLES / example, tasks=tasks, seed=7, into=into).dataset

    return dataset

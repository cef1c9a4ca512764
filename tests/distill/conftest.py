import pytest

import lab
from tests.conftest import ROOT
from tests.distill.planted import history


@pytest.fixture(scope="session")
def refunds(tmp_path_factory):
    """Synthetic tasks that fail exactly when more than 600 is refunded, and their baseline."""
    folder = tmp_path_factory.mktemp("refunds")
    tasks = history(folder / "tasks", 300, [lambda task: task["amount"] > 600])
    return tasks, lab.scaffold(tasks, out=folder / "baseline")


@pytest.fixture(scope="session")
def quotation(tmp_path_factory):
    baseline = lab.Activity.load(ROOT / "datasets" / "quotation" / "baseline")
    into = tmp_path_factory.mktemp("quotation") / "tasks"
    return lab.simulate(baseline, tasks=200, seed=1, into=into).dataset, baseline


@pytest.fixture(scope="session")
def quotation_distilled(quotation):
    return lab.distill(*quotation)

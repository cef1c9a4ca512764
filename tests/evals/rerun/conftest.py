import pytest

import lab
from tests.evals.rerun.desk import MENDED, clerk, desk, record


@pytest.fixture(scope="session")
def history(tmp_path_factory):
    """Eight wins, of which two followed a rejection."""
    return record(tmp_path_factory.mktemp("history") / "tasks")


@pytest.fixture(scope="session")
def mended(history, tmp_path_factory):
    return lab.rerun(history, desk(MENDED), clerk, out=tmp_path_factory.mktemp("re"), track=False)


@pytest.fixture
def rerun(history, tmp_path):
    def run(activity=None, model=clerk, *, tasks=history, only=(), out="rerun", **options):
        chosen = tasks.select(task=only)
        return lab.rerun(
            chosen, activity or desk(), model, out=tmp_path / out, track=False, **options
        )

    return run

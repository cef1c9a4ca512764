"""Real MLflow stores for tests. Making one takes seconds, and copying one does not."""

import os
import shutil

import pytest

from lab.tracking import embedded


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    file = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "empty" / "mlflow.db"
    embedded.create(file)
    return file


@pytest.fixture
def store(empty_store, tmp_path, monkeypatch):
    """An empty store, which the lab then uses whatever the working directory."""
    file = tmp_path / "tracking" / "mlflow.db"
    file.parent.mkdir()
    shutil.copyfile(empty_store, file)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{file}")
    return file

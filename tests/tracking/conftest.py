import shutil
import sqlite3
from contextlib import closing

import pytest

import lab
from tests.tracking.kit import BASE, record


@pytest.fixture(scope="session")
def history(tmp_path_factory):
    return record(tmp_path_factory.mktemp("history") / "tasks")


@pytest.fixture(scope="session")
def installed(empty_store, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    shutil.copyfile(empty_store, folder / "mlflow.db")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
        lab.install(BASE, by="the owner")
    return folder


@pytest.fixture
def project(installed, history, tmp_path_factory, monkeypatch):
    """A working directory with `tasks`, and the default store, in which `shop@1` is live.

    Every test gets the same path, as MLflow compiles all its queries again for each new one.
    """
    folder = tmp_path_factory.getbasetemp() / "project"
    (folder / "runs").mkdir(parents=True, exist_ok=True)
    for child in folder.iterdir():
        if child.name != "runs":
            shutil.rmtree(child) if child.is_dir() else child.unlink()
    shutil.rmtree(folder / "runs/mlartifacts", ignore_errors=True)
    shutil.copytree(installed / "mlartifacts", folder / "runs/mlartifacts")
    with (
        closing(sqlite3.connect(installed / "mlflow.db")) as source,
        closing(sqlite3.connect(folder / "runs/mlflow.db")) as target,
    ):
        source.backup(target)
    shutil.copytree(history, folder / "tasks")
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.chdir(folder)
    return folder

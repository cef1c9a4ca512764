"""Where the store is, and what it does with awkward values."""

import shutil
import socket
from pathlib import Path

import pytest

import lab
from lab.tracking.runs import log_run
from lab.tracking.store import Store
from lab.tracking.ui import pages
from tests.tracking.kit import BASE, artifact, runs_of


def test_reading_makes_no_store(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    for command in (("proposal", "list"), ("lesson", "list"), ("activity", "versions")):
        assert cli(*command).code == 0
    assert "lab activity install" in cli("check", "shop@live").err
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("uri", ["./mlruns", "file:///tmp/mlruns", "http://me:se/cret@127.0.0.1"])
def test_an_address_that_is_no_store_is_refused(cli, monkeypatch, uri):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    refusal = cli("proposal", "list")
    assert refusal.code == 2
    assert "neither a server nor a database" in refusal.err
    assert "cret" not in refusal.err


def test_a_file_that_is_no_database_is_named_and_left_alone(cli, tmp_path, monkeypatch):
    (file := tmp_path / "notes.db").write_text("some notes\n" * 100)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{file}")
    refusal = cli("proposal", "list")
    assert (refusal.code, str(file) in refusal.err) == (2, True)
    assert file.read_text() == "some notes\n" * 100


def test_a_store_can_be_moved(project, tmp_path, monkeypatch):
    shutil.copytree("runs", moved := tmp_path / "报价 100% #1")
    shutil.rmtree("runs/mlartifacts")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{moved}/mlflow.db")
    assert lab.open_activity("shop@live").files == BASE.files


def test_nothing_is_cut_short_or_refused_for_its_name(project):
    long, metrics = "长" * 7000, {"pass@1": 0.5, "pass：1": 0.25, "none": float("nan")}
    id = log_run("evals", "a run", out=Path(), params={"prompt": long}, metrics=metrics)
    (run,) = runs_of("evals")
    assert sorted(run.data.metrics.values()) == [0.25, 0.5]
    (file,) = artifact("evals", id, "params").iterdir()
    assert file.read_text() == long
    assert pages(Store(), 5000)["evals"].endswith(f"/experiments/{run.info.experiment_id}/runs")


def test_the_pages_name_a_port_that_is_taken(cli, project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in cli("ui", "--port", taken.getsockname()[1]).err

"""The whole way from failures to a released rule and back, embedded and on `mlflow server`."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl
import pytest

import lab
from lab.host import ScriptedDesk
from tests.tracking.kit import BASE, SAFE, free_port, mlflow_client, runs_of

BY = ("--by", "the owner")

# Loaded by each Python process of the server. It stops and notes any step off this machine.
WATCH = """
import os, sys
def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.connect"):
        to = arguments[1] if event == "socket.connect" else arguments
        if isinstance(to, tuple) and to[0] not in ("127.0.0.1", "localhost", "::1", None):
            with open(os.environ["CALLS"], "a") as calls:
                print(to, file=calls)
            raise OSError("refused by the test")
sys.addaudithook(watch)
open(os.environ["CALLS"], "a").close()
"""


def fetch(url, **headers):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(urllib.request.Request(url, headers=headers), timeout=30) as reply:
        return reply.read().decode()


@contextmanager
def served(folder):
    """`lab ui`, which is `mlflow server`. MLflow would keep quiet by itself under pytest or CI."""
    (folder / "sitecustomize.py").write_text(WATCH)
    environment = {
        **{name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ},
        "MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlflow.db",
        "PYTHONPATH": str(folder),
        "CALLS": str(folder / "calls"),
    }
    port = free_port()
    command = [Path(sys.executable).with_name("lab"), "ui", "--port", str(port)]
    server = subprocess.Popen(command, env=environment, start_new_session=True)
    try:
        url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + 240
        while True:
            assert server.poll() is None
            assert time.monotonic() < deadline
            with suppress(OSError):
                fetch(f"{url}/health")
                break
            time.sleep(0.2)
        yield url
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait(60)
    assert (folder / "calls").read_text() == ""


def offered(place, **options):
    """The discount that the same wish gets, and the versions that its task ran under."""
    options |= {"into": f"{place}/tasks", "workspace": f"{place}.sqlite"}
    task = lab.run("shop@live", {"wish": 28}, task="t", **options)
    drafts = [e for e in task.entries if e.name == "draft" and e.status == "allowed"]
    return drafts[-1].detail["discount"], {entry.envelope.version for entry in task.entries}


def go_the_whole_way(cli):
    assert cli("simulate", "shop@live", "--tasks", 200, "--into", "orders").code == 0
    assert offered("before") == (28, {BASE.hash})

    assert cli("distill", "orders", "--activity", "shop@live", "--out", "distilled").code == 0
    (proposal,) = lab.proposals("shop")
    assert proposal.status == "candidate"
    assert proposal.lessons
    assert set(proposal.lessons) <= {kept.lesson.id for kept in lab.lessons("shop")}
    assert cli("proposal", "approve", proposal.id, *BY).code == 2

    gate = ("proposal", "replay", proposal.id, "orders", "--out", "gate", "--no-report")
    assert cli(*gate).code == 0
    assert cli("proposal", "approve", proposal.id, *BY).code == 0
    assert offered("after") == (5, {proposal.candidate})
    release = ScriptedDesk({"release": {"verdict": "release"}})
    assert offered("before", resume=True, desk=release) == (28, {BASE.hash})

    assert cli("activity", "rollback", "shop", *BY).code == 0
    assert offered("undone") == (28, {BASE.hash})
    return proposal


@pytest.mark.usefixtures("project")
def test_from_failures_to_a_released_rule_and_back(cli):
    proposal = go_the_whole_way(cli)
    again = cli("distill", "orders", "--activity", "shop@live", "--out", "distilled")
    assert "New lessons: none" in again.out
    assert len(lab.proposals()) == 1

    (run,), verdict = runs_of("gates"), json.loads(Path("gate/verdict.json").read_text())
    params, metrics = run.data.params, run.data.metrics
    assert (params["baseline"], params["candidate"]) == (proposal.baseline, proposal.candidate)
    assert params["dataset_version"] == str(lab.Dataset.open("orders").version)
    assert metrics["failures.caught"] == verdict["failures"]["caught"] > 0
    table = mlflow_client().download_artifacts(run.info.run_id, "attempts.parquet", ".")
    assert pl.read_parquet(table).equals(pl.read_parquet("gate/attempts.parquet"))
    shown = cli("lesson", "show", proposal.lessons[0]).out
    assert f"{proposal.id} (released)" in shown


def test_the_same_on_a_server_and_with_the_server_down(
    cli, project, empty_store, tmp_path, monkeypatch
):
    shutil.copyfile(empty_store, tmp_path / "mlflow.db")
    with served(tmp_path) as url:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url.replace("//", "//me:secret@"))
        lab.install(BASE, by="the owner")
        go_the_whole_way(cli)
        assert runs_of("gates")[0].info.artifact_uri.startswith("mlflow-artifacts:")
        assert "<title>MLflow</title>" in fetch(url)
        with pytest.raises(urllib.error.HTTPError, match="403"):
            fetch(f"{url}/api/2.0/mlflow/experiments/get?experiment_id=0", Host="elsewhere.invalid")

    with pytest.raises(lab.TrackingError) as down:
        lab.gate("tasks", BASE, SAFE, out="kept", report=False)
    assert "the results are in kept, but were not tracked" in str(down.value)
    assert "the tracking server does not answer" in str(down.value)
    assert "secret" not in str(down.value)
    assert json.loads(Path("kept/verdict.json").read_text())["gate"] == "pass"

    distilled = cli("distill", "tasks", "--activity", "kept/models/" + BASE.hash[:12], "--out", "d")
    assert distilled.code == 2
    assert "the results are in d, but were not tracked" in distilled.err
    assert Path("d/lessons.json").is_file()

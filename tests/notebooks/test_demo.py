"""`lab demo`, as a stranger runs it."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import lab


def test_it_tells_the_whole_story_and_keeps_to_its_folder(cli, empty_store, tmp_path, monkeypatch):
    out, own = tmp_path / "演示 one", f"sqlite:///{tmp_path}/own/mlflow.db"
    (out / "tracking").mkdir(parents=True)
    shutil.copyfile(empty_store, out / "tracking" / "mlflow.db")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", own)
    monkeypatch.chdir(tmp_path)

    outcome = cli("demo", "--out", out)

    assert (outcome.code, outcome.err) == (0, "")
    story = ["synthetic", "`Discount cap`", "PASS", "FAIL", "refuses it", "report.html"]
    assert sorted(story, key=outcome.out.index) == story
    good, bad = (
        json.loads((out / name / "verdict.json").read_text()) for name in ("candidate", "overreach")
    )
    distilled = json.loads((out / "distilled" / "proposals.json").read_text())
    assert good["candidate"]["hash"] == distilled["candidate"]["hash"]
    assert good["wins"]["lost"] == 0 < bad["wins"]["lost"]
    assert good["failures"]["caught"] > 0
    reports = dict(
        line.split(None, 1) for line in outcome.out.splitlines() if "report.html" in line
    )
    assert list(reports) == ["pass", "fail"]
    assert all(gate.upper() in Path(page).read_text() for gate, page in reports.items())

    assert list(tmp_path.iterdir()) == [out]
    assert os.environ["MLFLOW_TRACKING_URI"] == own
    with closing(sqlite3.connect(out / "tracking" / "mlflow.db")) as store:
        query = (
            "SELECT count(*) FROM runs JOIN experiments e USING (experiment_id) WHERE e.name = ?"
        )
        assert store.execute(query, ["replay-lab/gates"]).fetchone() == (2,)


def test_it_adds_nothing_to_a_dataset_of_the_users(cli, tmp_path):
    own = lab.Dataset.create(tmp_path / "tasks")
    outcome = cli("demo", "--out", tmp_path)
    assert outcome.code == 2 and str(own.path) in outcome.err
    assert lab.Dataset.open(own.path).version == own.version
    assert list(tmp_path.iterdir()) == [own.path]

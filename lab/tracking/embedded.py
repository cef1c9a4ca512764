"""The SQLite store: made whole or not at all, and still readable after its folder has moved."""

from __future__ import annotations

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from lab.tracking.address import sqlite_uri
from lab.tracking.client import load_mlflow

EXPERIMENTS = "replay-lab/"


def create(file: Path) -> None:
    """MLflow's migrations take seconds. Raced or interrupted, they leave a store that is broken."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(file.with_name(f".{file.name}.lock")):
        if file.exists():
            return
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            empty, staged = Path(scratch, file.name), file.with_name(f".{file.name}.new")
            load_mlflow().MlflowClient(sqlite_uri(empty)).search_experiments()
            shutil.copyfile(empty, staged)
            staged.replace(file)


def follow_move(file: Path, artifacts: Path) -> None:
    """MLflow keeps absolute locations, and has no call that changes them."""
    with closing(sqlite3.connect(file, timeout=20)) as database, database:
        # An empty file, which MLflow will fill.
        if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
            return
        experiments = database.execute(
            "SELECT experiment_id, name, artifact_location FROM experiments WHERE name LIKE ?",
            [f"{EXPERIMENTS}%"],
        ).fetchall()
        for id, name, old in experiments:
            folder = artifacts / name.removeprefix(EXPERIMENTS)
            if old != (new := folder.as_uri()) and old.startswith("file:") and folder.is_dir():
                database.execute(
                    "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?",
                    [new, id],
                )
                database.execute(
                    "UPDATE runs SET artifact_uri = replace(artifact_uri, ?, ?) "
                    "WHERE experiment_id = ?",
                    [old, new, id],
                )

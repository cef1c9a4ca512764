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
        for id, name, old in _experiments(database):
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


def experiment_ids(file: Path) -> dict[str, int]:
    with closing(sqlite3.connect(file, timeout=20)) as database:
        return {name.removeprefix(EXPERIMENTS): id for id, name, _ in _experiments(database)}


def _experiments(database: sqlite3.Connection) -> list[tuple[int, str, str]]:
    """The lab's own. An empty file, which MLflow will fill, has none."""
    if not database.execute("SELECT 1 FROM sqlite_master").fetchone():
        return []
    query = "SELECT experiment_id, name, artifact_location FROM experiments WHERE name LIKE ?"
    return database.execute(f"{query} ORDER BY name", [f"{EXPERIMENTS}%"]).fetchall()

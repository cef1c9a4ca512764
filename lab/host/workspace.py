"""The local host's durable state, in one SQLite file: the ledger, and the running tasks."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from lab.errors import DatasetError, Place
from lab.files import FilePath
from lab.host.ports import Change, Item
from lab.host.rows import identity, merge
from lab.memory import jsontext

FORMAT = 1
_MARK = int.from_bytes(b"RLab")
_TABLES = f"""
    PRAGMA application_id = {_MARK};
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS rows (object, scope, key, row, PRIMARY KEY (object, scope, key));
    CREATE TABLE IF NOT EXISTS landings (key PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS tasks (task PRIMARY KEY, version);
    CREATE TABLE IF NOT EXISTS files (version, name, data, PRIMARY KEY (version, name));
    CREATE TABLE IF NOT EXISTS journal (
        task, number, tag, entries, time, text, PRIMARY KEY (task, number));
    PRAGMA user_version = {FORMAT};
"""


class Workspace:
    """Both a `Ledger` and a `Store`. Several processes may share it."""

    def __init__(self, path: FilePath) -> None:
        self._place = Place(str(path))
        try:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            # A running task's values are here as they came, before governance.
            Path(path).touch(mode=0o600)
            self._db = sqlite3.connect(
                path, timeout=30, isolation_level=None, check_same_thread=False
            )
            in_use = self._sql("SELECT 1 FROM sqlite_master").fetchall()
            if in_use and self._sql("PRAGMA application_id").fetchone()[0] != _MARK:
                raise sqlite3.DatabaseError("it is another program's database")
            if self._sql("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise DatasetError("a newer lab wrote this workspace", self._place, "upgrade")
            self._db.executescript(_TABLES)
        except (OSError, sqlite3.Error) as error:
            raise self._unusable(error) from None

    def read(self, object: str, scope: Mapping[str, Any]) -> list[dict[str, Any]]:
        query = "SELECT row FROM rows WHERE object = ? AND scope = ? ORDER BY rowid"
        return [jsontext.decode(row) for (row,) in self._sql(query, object, identity(scope))]

    def put(
        self, object: str, scope: Mapping[str, Any], key: Mapping[str, Any], row: Mapping[str, Any]
    ) -> None:
        self._sql(
            "INSERT INTO rows VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET row = excluded.row",
            *(object, identity(scope), identity(key), jsontext.encode({**key, **row})),
        )

    def land(self, key: str, changes: Sequence[Change], *, overwrite: bool) -> list[str]:
        with self._transaction():
            if self._sql("SELECT 1 FROM landings WHERE key = ?", key).fetchone():
                return []
            if not (conflicts := merge(self, changes, overwrite=overwrite)):
                self._sql("INSERT INTO landings VALUES (?)", key)
            return conflicts

    def open(self, task: str, version: str, files: Mapping[str, bytes]) -> bool:
        with self._transaction():
            if not self._sql("SELECT 1 FROM files WHERE version = ?", version).fetchone():
                for name, data in files.items():
                    self._sql("INSERT INTO files VALUES (?, ?, ?)", version, name, data)
            # One that was killed before it had begun leaves its id free.
            statement = (
                "INSERT INTO tasks VALUES (?1, ?2) ON CONFLICT DO UPDATE SET version = ?2"
                " WHERE version IS NOT NULL AND NOT EXISTS (SELECT 1 FROM journal WHERE task = ?1)"
            )
            return self._sql(statement, task, version).rowcount > 0

    def append(self, task: str, number: int, item: Item) -> bool:
        inserted = self._sql(
            "INSERT OR IGNORE INTO journal SELECT task, ?, ?, ?, ?, ? FROM tasks"
            " WHERE task = ? AND version IS NOT NULL",
            *(number, item.tag, item.entries, item.time.isoformat(), item.text, task),
        )
        return inserted.rowcount > 0

    def load(self, task: str) -> tuple[Mapping[str, bytes], list[Item]] | None:
        query = "SELECT name, data FROM tasks JOIN files USING (version) WHERE task = ?"
        files = dict(self._sql(query, task).fetchall())
        query = "SELECT tag, entries, time, text FROM journal WHERE task = ? ORDER BY number"
        items = [
            Item(tag, entries, datetime.fromisoformat(time), text)
            for tag, entries, time, text in self._sql(query, task)
        ]
        return (files, items) if items else None

    def seal(self, task: str) -> None:
        with self._transaction():
            self._sql("DELETE FROM journal WHERE task = ?", task)
            self._sql("UPDATE tasks SET version = NULL WHERE task = ?", task)

    def running(self) -> list[str]:
        return [task for (task,) in self._sql("SELECT task FROM journal WHERE number = 0")]

    def _sql(self, statement: str, *values: Any) -> sqlite3.Cursor:
        try:
            return self._db.execute(statement, values)
        except sqlite3.Error as error:
            raise self._unusable(error) from None

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._sql("BEGIN IMMEDIATE")
        with self._db:
            yield

    def _unusable(self, error: Exception) -> DatasetError:
        help = "name a workspace file of the lab's, or a new file in a folder that can be written"
        return DatasetError(f"cannot use the workspace: {error}", self._place, help)

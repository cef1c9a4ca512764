"""A ledger and a store that last as long as the process."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from lab.host.ports import Change, Item
from lab.host.rows import identity, merge
from lab.memory import jsontext


class Scratch:
    def __init__(self) -> None:
        self._rows: dict[tuple[str, str], dict[str, str]] = {}
        self._landed: set[str] = set()
        self._running: dict[str, tuple[Mapping[str, bytes], list[Item]]] = {}
        self._sealed: set[str] = set()

    def read(self, object: str, scope: Mapping[str, Any]) -> list[dict[str, Any]]:
        return list(map(jsontext.decode, self._rows.get((object, identity(scope)), {}).values()))

    def put(
        self, object: str, scope: Mapping[str, Any], key: Mapping[str, Any], row: Mapping[str, Any]
    ) -> None:
        rows = self._rows.setdefault((object, identity(scope)), {})
        rows[identity(key)] = jsontext.encode({**key, **row})

    def land(self, key: str, changes: Sequence[Change], *, overwrite: bool) -> list[str]:
        conflicts = [] if key in self._landed else merge(self, changes, overwrite=overwrite)
        if not conflicts:
            self._landed.add(key)
        return conflicts

    def open(self, task: str, version: str, files: Mapping[str, bytes]) -> bool:
        if task in self._sealed or self.load(task):
            return False
        self._running[task] = files, []
        return True

    def append(self, task: str, number: int, item: Item) -> bool:
        if task not in self._running or len(items := self._running[task][1]) != number:
            return False
        items.append(item)
        return True

    def load(self, task: str) -> tuple[Mapping[str, bytes], list[Item]] | None:
        files, items = self._running.get(task, ({}, []))
        return (files, list(items)) if items else None

    def seal(self, task: str) -> None:
        self._running.pop(task, None)
        self._sealed.add(task)

    def running(self) -> list[str]:
        return [task for task, (_, items) in self._running.items() if items]

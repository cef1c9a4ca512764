"""The stored versions of an activity: their files, and their place on each version line."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from lab.activity import Activity
from lab.display import drawn
from lab.tracking import logbook, parts
from lab.tracking.history import History, Stored
from lab.tracking.registry import FOLDER
from lab.tracking.store import Store, digest, inside

_PARTS = "parts.json"


@dataclass(frozen=True, slots=True)
class Version:
    activity: str
    number: int
    """Its place in the library, as in `name@3`."""
    hash: str
    label: str
    """The version that its manifest states."""
    status: Literal["live", "installed", "retired"]
    package: int
    """Its place on the package's line."""
    assets: Mapping[str, int]
    """Each asset's place on its own line."""
    evolved: frozenset[str]
    """The assets that a release, and no package, left as they are, removed ones too."""
    parent: int | None
    proposal: str | None
    by: str
    time: datetime

    _repr_html_ = drawn

    def __str__(self) -> str:
        return f"{self.activity}@{self.number}"


def keep(store: Store, activity: Activity) -> Stored:
    """Stores the files, and reads them back: what cannot be loaded must never go live."""
    hashes = {_PARTS: json.dumps(parts.hashes(activity), indent=2).encode()}
    run = store.log(
        logbook.KIND,
        f"{activity.name} {activity.hash[:12]}",
        params={"holds": "version", "activity": activity.name, "hash": activity.hash},
        files={**inside(FOLDER, activity.files), **hashes},
    )
    stored = Stored(
        run=run,
        hash=activity.hash,
        files=digest(activity.files),
        parts=digest(hashes),
        label=str(activity.manifest.version)[:100],
    )
    store.read(run, FOLDER, stored.files, f"`{activity.name}`")
    return stored


def load(store: Store, history: History, number: int) -> Activity:
    stored, name = history.needs(number), f"{history.name}@{number}"
    activity = Activity(store.read(stored.run, FOLDER, stored.files, f"`{name}`"), name)
    if activity.hash != stored.hash:
        raise store.altered(f"`{name}`", stored.run)
    return activity


class Lines:
    """Numbers the contents of the package and of each asset, in the order of their arrival."""

    def __init__(self, store: Store, history: History) -> None:
        self._history = history
        self._lines: dict[str, dict[str, int]] = {}
        self.hashes: dict[int, dict[str, str]] = {}
        self.versions: dict[int, Version] = {}
        for number, stored in history.stored.items():
            files = store.read(stored.run, _PARTS, stored.parts, f"`{history.name}@{number}`")
            self.hashes[number] = json.loads(files[_PARTS])
            self.versions[number] = self._version(number)

    def protected(self, carried: Mapping[str, str]) -> list[str]:
        """The assets now in force that a package with these hashes would overwrite, and may not."""
        if (current := self._history.current) is None:
            return []
        version = self.versions[current]

        def is_lower(asset: str) -> bool:
            number = self._lines.get(asset, {}).get(carried.get(asset, ""))
            return number is not None and number < version.assets.get(asset, 0)

        changed = changed_assets(self.hashes[current], carried)
        return sorted(asset for asset in changed if asset in version.evolved or is_lower(asset))

    def _version(self, number: int) -> Version:
        history, hashes = self._history, self.hashes[number]
        event, stored = history.origins[number], history.stored[number]
        places = {}
        for part, hash in hashes.items():
            line = self._lines.setdefault(part, {})
            places[part] = line.setdefault(hash, len(line) + 1)
        evolved: frozenset[str] = frozenset()
        if event.parent:
            evolved = self.versions[event.parent].evolved
            if event.action == "release":
                evolved |= changed_assets(self.hashes[event.parent], hashes)
        is_retired, is_live = number in history.retired, number == history.live
        return Version(
            activity=history.name,
            number=number,
            hash=stored.hash,
            label=stored.label,
            status="retired" if is_retired else "live" if is_live else "installed",
            package=places.pop(parts.PACKAGE),
            assets=places,
            evolved=evolved,
            parent=event.parent,
            proposal=event.proposal,
            by=event.by,
            time=event.time,
        )


def changed_assets(old: Mapping[str, str], new: Mapping[str, str]) -> set[str]:
    return {part for part in {*old, *new} - {parts.PACKAGE} if old.get(part) != new.get(part)}

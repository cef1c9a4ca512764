"""What replays of one open dataset have found, kept so that the next need not find it again."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from cachetools import LRUCache

from lab.memory import Dataset
from lab.memory.shards import Shard
from lab.workbench.convoy import Convoy
from lab.workbench.footage import Footage
from lab.workbench.player import Played

MOST_SHARDS = 8
"""Nothing is kept of a dataset with more."""


@dataclass(frozen=True, slots=True)
class Known:
    """Of one shard. Each key holds all that its value depends on, besides the shard."""

    footage: Footage
    convoys: LRUCache[Hashable, Convoy] = field(default_factory=lambda: LRUCache(4))
    played: LRUCache[Hashable, Played] = field(default_factory=lambda: LRUCache(8))


class Shelf:
    """A shard, and what is known of it. Only the shard goes to another process."""

    def __init__(self, shard: Shard, *, keeps: bool = False) -> None:
        self.shard, self.keeps = shard, keeps
        self._known: Known | None = None
        self._lock = Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Shelf, (self.shard,)

    @contextmanager
    def opened(self) -> Iterator[Known]:
        with self._lock:
            # Tasks that were purged since must not live on here.
            for file in self.shard.snapshot.files:
                self.shard.snapshot.verified(file)
            known = self._known or Known(Footage(self.shard.shapes()))
            self._known = known if self.keeps else None
            try:
                yield known
            finally:
                known.footage.shapes.release()


class _Kept(NamedTuple):
    version: int
    shelves: list[Shelf]


_kept: WeakKeyDictionary[Dataset, _Kept] = WeakKeyDictionary()


def shelves(dataset: Dataset, *, keep: bool) -> list[Shelf]:
    """One for each shard. What they `keep` lasts as long as this object stays at this version."""
    kept = _kept.get(dataset) if keep else None
    if kept and kept.version == dataset.version:
        return kept.shelves
    shards = dataset.shards()
    found = [Shelf(shard, keeps=keep and len(shards) <= MOST_SHARDS) for shard in shards]
    if keep:
        _kept[dataset] = _Kept(dataset.version, found)
    return found

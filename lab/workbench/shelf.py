"""What replays of one open dataset have found, kept so that the next need not find it again."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from cachetools import LRUCache

from lab.memory import Dataset
from lab.memory.shards import Shard
from lab.workbench.convoy import Convoy
from lab.workbench.footage import Footage
from lab.workbench.player import Played

Value = TypeVar("Value")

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

    def has_convoys(self, keys: Iterable[Hashable]) -> bool:
        return self._known is not None and all(key in self._known.convoys for key in keys)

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


def remembered(make: Callable[[Dataset], Value]) -> Callable[[Dataset], Value]:
    """What is made of a dataset lasts while that object lives, and stays at its version."""
    made: WeakKeyDictionary[Dataset, tuple[Hashable, Value]] = WeakKeyDictionary()

    def recall(dataset: Dataset) -> Value:
        if dataset not in made or made[dataset][0] != dataset.snapshot:
            made[dataset] = dataset.snapshot, make(dataset)
        return made[dataset][1]

    return recall


@remembered
def kept_shelves(dataset: Dataset) -> list[Shelf]:
    shards = dataset.shards()
    return [Shelf(shard, keeps=len(shards) <= MOST_SHARDS) for shard in shards]

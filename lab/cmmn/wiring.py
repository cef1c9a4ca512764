"""Who listens to what in a model, worked out once."""

from __future__ import annotations

from typing import NamedTuple

from lab.cmmn.model import CaseModel, Criterion, Item, OnPart
from lab.paradigm import Condition


class Watch(NamedTuple):
    """A criterion as the engine runs it."""

    item: Item
    criterion: Criterion
    is_exit: bool
    rank: int
    """Among the item's entry criteria, or its exit criteria."""
    needs: frozenset[int]
    """The onParts that must have been heard."""
    on_request: bool
    """It is judged when its step is asked for, and at no other time."""


class Wiring:
    def __init__(self, model: CaseModel, *, activity: bool) -> None:
        self.model = model
        self.items = model.items
        self.activity = activity
        self.entries = [self._watches(item, is_exit=False) for item in model.items]
        self.exits = [self._watches(item, is_exit=True) for item in model.items]
        self.listeners: dict[tuple[int | str, str], list[tuple[Watch, OnPart]]] = {}
        """By a plan item's index or a case file item's name, and an event. Outer items first."""
        self.by_part: dict[int, Watch] = {}
        self.by_condition: dict[Condition, Watch] = {}
        for item in model.items:
            for watch in (*self.exits[item.index], *self.entries[item.index]):
                self._connect(watch)

    def takes_requests(self, item: Item) -> bool:
        return any(watch.on_request for watch in self.entries[item.index])

    def children(self, item: Item) -> list[Item]:
        return [self.items[index] for index in item.children]

    def _watches(self, item: Item, *, is_exit: bool) -> list[Watch]:
        watches = []
        for rank, criterion in enumerate(item.exits if is_exit else item.entries):
            request = criterion.request if self.activity else None
            needs = frozenset(part.index for part in criterion.parts if part is not request)
            watches.append(Watch(item, criterion, is_exit, rank, needs, request is not None))
        return watches

    def _connect(self, watch: Watch) -> None:
        if watch.criterion.condition and not watch.on_request:
            self.by_condition[watch.criterion.condition] = watch
        for part in watch.criterion.parts:
            if part.index in watch.needs:
                self.by_part[part.index] = watch
                for source in part.items or (part.source,):
                    self.listeners.setdefault((source, part.event), []).append((watch, part))

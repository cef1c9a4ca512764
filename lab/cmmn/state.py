"""A case's state: nested tuples between steps, and objects, made only where touched, within one.

An ended instance is dropped once another of its item is open, and equal neighbours are kept once
with a count. So a state's size depends on the model, not on how long the case has run.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeAlias

from lab.cmmn.lifecycle import ACTIVE, ENDED, FAILED, NONE, OPEN
from lab.cmmn.model import Item

Frozen: TypeAlias = tuple[Any, ...]
_NOTHING: frozenset[int] = frozenset()
EMPTY_SLOT: Frozen = ((), False, -1, 0)
INITIAL: Frozen = ((EMPTY_SLOT,), _NOTHING)


class Scope:
    """What holds items: an instance of a stage or, around the case itself, the top."""

    def __init__(self, slots: Frozen, heard: frozenset[int]) -> None:
        self.slots: list[Slot | Frozen] = list(slots)
        self.heard = heard
        """The onParts that have happened, of its children and of items not yet created in them."""

    def slot(self, item: Item) -> Slot:
        slot = self.slots[item.position]
        if not isinstance(slot, Slot):
            slot = self.slots[item.position] = Slot(self, item, *slot)
        return slot

    def contents(self) -> Frozen:
        return tuple([s.freeze() if type(s) is Slot else s for s in self.slots]), self.heard

    def lineage(self) -> Iterator[Instance]:
        """This instance and those around it, innermost first."""
        scope = self
        while isinstance(scope, Instance):
            yield scope
            scope = scope.home.scope

    @property
    def running(self) -> bool:
        """Whether the items in it can move. A stage's failure does not reach its children."""
        return all(instance.state in (ACTIVE, FAILED) for instance in self.lineage())


class Instance(Scope):
    def __init__(
        self,
        home: Slot,
        state: str = NONE,
        before: str = "",
        required: bool = False,
        spare: bool = False,
        origin: str = "",
        used: int = -1,
        legacy: Frozen = (),
        contents: Frozen = ((), _NOTHING),
        copies: int = 1,
    ) -> None:
        super().__init__(*contents)
        self.home = home
        self.item = home.item
        self.state = state
        self.before = before
        """Its state when its stage was suspended or ended, if that took it along."""
        self.required = required
        self.spare = spare
        """It stands ready for a repetition that the rule has yet to allow."""
        self.origin = origin
        """Its state when it was requested, if it was."""
        self.used = used
        """The entry criterion whose onParts that request consumed."""
        self.legacy = legacy
        """For a stage that has yet to start: the contents of the instance that it takes up from."""
        self.copies = copies

    def slot(self, item: Item) -> Slot:
        """What happens inside a stage happens to one copy of it, the oldest."""
        self.separate()
        return Scope.slot(self, item)

    def freeze(self) -> Frozen:
        marks = (self.before, self.required, self.spare, self.origin, self.used, self.legacy)
        return (self.state, *marks, self.contents())

    def separate(self) -> None:
        """Makes this one instance, with the other copies behind it."""
        if self.copies > 1:
            instances = self.home.instances
            rest = Instance(self.home, *self.freeze())
            rest.copies = self.copies - 1
            instances.insert(instances.index(self) + 1, rest)
            self.copies = 1


class Slot:
    """The instances of one item in one scope, oldest first."""

    def __init__(
        self, scope: Scope, item: Item, instances: Frozen, closed: bool, used: int, occurred: int
    ) -> None:
        self.scope = scope
        self.item = item
        self.instances = [Instance(self, *instance) for instance in instances]
        self.closed = closed
        """An exit criterion ended the item, repetitions included."""
        self.used = used
        """The entry criterion whose onParts the last request consumed."""
        self.occurred = occurred
        """Counted only for a timer that repeats a set number of times."""

    def find(self, *states: str) -> Instance | None:
        return next((instance for instance in self.instances if instance.state in states), None)

    def each(self, *states: str) -> Iterator[Instance]:
        """Every single instance in one of the states."""
        for instance in self.instances:  # `separate` inserts the rest just ahead of this loop
            if instance.state in states:
                instance.separate()
                yield instance

    def started(self, every_copy: bool) -> list[Instance]:
        """The instances of a stage that have their children, and have not ended."""
        found = []
        for instance in self.instances:
            if instance.slots and instance.state not in ENDED:
                if every_copy:
                    instance.separate()
                found.append(instance)
        return found

    @property
    def may_repeat(self) -> bool:
        """Whether an entry criterion could still bring a new instance."""
        item = self.item
        repeats = item.repetition is not False and item.enters_on_events
        return repeats and bool(self.instances) and not self.closed

    @property
    def is_open(self) -> bool:
        return self.find(*OPEN) is not None

    def freeze(self) -> Frozen:
        kept = [instance for instance in self.instances if instance.state not in ENDED]
        runs: list[Frozen] = []
        for instance in kept or self.instances[-1:]:
            frozen, copies = instance.freeze(), instance.copies
            if runs and runs[-1][:-1] == frozen:
                copies += runs.pop()[-1]
            runs.append((*frozen, copies))
        return tuple(runs), self.closed, self.used, self.occurred

"""Why something has not happened: the words, conditions and elements of a refusal."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lab.cmmn.lifecycle import ACTIVE, AVAILABLE, ENDED, NONE, SUSPENDED, TERMINATED
from lab.cmmn.model import Item, OnPart
from lab.cmmn.run import Run
from lab.cmmn.state import Scope, Slot
from lab.cmmn.wiring import Watch
from lab.paradigm import Condition, Refusal


class Prerequisites(NamedTuple):
    """What an element is waiting on now. Its entry criteria are alternatives."""

    conditions: tuple[Condition, ...]
    """The ifParts that are waiting to hold, and the preconditions that a request would ask."""
    elements: tuple[str, ...]
    """One step back: the sources of onParts not yet heard, a stage that has not started, or, for
    an active stage, the children that keep it from completing."""


def state_of(slot: Slot) -> str:
    """The newest instance's state. One that only stands by for a repetition comes last."""
    states = [instance.state for instance in slot.instances] or [NONE]
    return next((state for state in reversed(states) if state != AVAILABLE), AVAILABLE)


class Waiting:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._items = run.wiring.items
        self._conditions: dict[Condition, None] = {}
        self._awaited: set[str] = set()

    def not_started(self, item: Item) -> Refusal:
        """Why the item cannot be started now."""
        slot = self._frontier(item)
        message = self._describe(slot)
        if _can_enter(slot):
            self._trace(self._criteria(slot))
        return self._refusal(message)

    def held_open(self, slots: Sequence[Slot]) -> Refusal:
        """Why a stage cannot complete, given the items that keep it open."""
        self._trace([(slot.item, "complete") for slot in slots])
        slot, state = slots[0], state_of(slots[0])
        message = f"{slot.item} is required and has not completed"
        if state == ACTIVE:
            message = f"{slot.item} is still active"
        others = f" (and {len(slots) - 1} more)" if len(slots) > 1 else ""
        return self._refusal(message + others)

    def prerequisites(self, item: Item) -> Prerequisites:
        slot = self._frontier(item)
        names: Iterable[str] = [slot.item.name]
        if slot.item is item:
            names = [source.name for source, _ in self._next_back(slot)]
            for watch in self._run.wiring.entries[item.index] if _can_enter(slot) else ():
                if watch.on_request and watch.criterion.condition and not _missing(slot, watch):
                    self._conditions[watch.criterion.condition] = None
        return Prerequisites(tuple(self._conditions), tuple(dict.fromkeys(names)))

    def _refusal(self, message: str) -> Refusal:
        conditions = tuple(self._conditions)
        awaited = frozenset(self._awaited)
        return Refusal("condition" if conditions else "order", message, conditions, awaited)

    def _frontier(self, item: Item) -> Slot:
        """The item's slot, or that of the outermost stage around it that is not active."""
        scope: Scope = self._run.top
        for index in item.path[:-1]:
            slot = scope.slot(self._items[index])
            active = slot.find(ACTIVE)
            if active is None:
                return slot
            scope = active
        return scope.slot(item)

    def _trace(self, events: list[tuple[Item, str]]) -> None:
        """Follows awaited events back through milestones and stages to steps and listeners."""
        seen = set()
        while events:
            item, event = pair = events.pop()
            if pair in seen:
                continue
            seen.add(pair)
            slot = self._frontier(item)
            if event == "exit" and slot.item is item:
                events += self._unheard(slot, self._run.wiring.exits[item.index])
            elif item.family in ("task", "listener"):
                self._awaited.add(item.name)
            else:
                events += self._next_back(slot)
                if item.is_stage and event == "complete" and not slot.find(ACTIVE):
                    events += [(inner, event) for inner in self._run.wiring.children(item)]

    def _next_back(self, slot: Slot) -> list[tuple[Item, str]]:
        if slot.item.is_stage and (stage := slot.find(ACTIVE)):
            return [(s.item, "complete") for s in self._run.unfinished(stage, by_hand=False)]
        return self._criteria(slot) if _can_enter(slot) else []

    def _criteria(self, slot: Slot) -> list[tuple[Item, str]]:
        rule = slot.item.repetition
        if isinstance(rule, Condition) and self._run.answers.get(rule) is False:
            self._conditions[rule] = None
        return self._unheard(slot, self._run.wiring.entries[slot.item.index])

    def _unheard(self, slot: Slot, watches: Sequence[Watch]) -> list[tuple[Item, str]]:
        events = []
        for watch in watches:
            missing = _missing(slot, watch)
            events += [(self._items[i], part.event) for part in missing for i in part.items]
            condition = watch.criterion.condition
            if condition and not missing and self._is_false(slot, watch, condition):
                self._conditions[condition] = None
        return events

    def _is_false(self, slot: Slot, watch: Watch, condition: Condition) -> bool:
        if condition in self._run.answers:
            return not self._run.answers[condition]
        return not watch.on_request and self._run.is_waiting(slot.scope, watch)

    def _describe(self, slot: Slot) -> str:
        item, state = slot.item, state_of(slot)
        if state == NONE:
            return f"{item} has not been planned" if item.planning else f"{item} has not started"
        if _can_enter(slot):
            return self._describe_entry(slot)
        if slot.closed and state == TERMINATED:
            return f"{item} was ended by its exit criterion"
        if state in ENDED:
            once = item.family == "task" and item.repetition is False
            verb = "was terminated" if state == TERMINATED else f"has already {state}"
            return f"{item} {verb}" + (" and does not repeat" if once else "")
        if state == ACTIVE and item.family == "task":
            return f"{item} is still running"
        return f"{item} is {state}" if state == SUSPENDED else f"{item} is {state}, not active"

    def _describe_entry(self, slot: Slot) -> str:
        item = slot.item
        if (
            isinstance(item.repetition, Condition)
            and self._run.answers.get(item.repetition) is False
        ):
            return f"the repetition rule of {item} is false"
        reasons = []
        for watch in self._run.wiring.entries[item.index]:
            if missing := _missing(slot, watch):
                events = " and ".join(f"`{part.event}` of `{part.source}`" for part in missing)
                reasons.append(f"it is waiting for {events}")
            elif watch.criterion.condition:
                noun = "precondition" if watch.on_request else "entry condition"
                reasons.append(f"its {noun} is false")
        because = ", or ".join(dict.fromkeys(reasons)) or "it has not been asked for"
        if because == "its precondition is false":
            return f"the precondition of `{item.name}` is false"
        return f"{item} {'has not started' if item.is_stage else 'is not enabled'}: {because}"


def _can_enter(slot: Slot) -> bool:
    return slot.find(AVAILABLE) is not None or slot.may_repeat


def _missing(slot: Slot, watch: Watch) -> list[OnPart]:
    unheard = watch.needs - slot.scope.heard
    return [part for part in watch.criterion.parts if part.index in unheard]

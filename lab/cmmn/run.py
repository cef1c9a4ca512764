"""One step of a case: transitions, and all that follows from them until the case is at rest."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Collection, Iterator
from typing import NamedTuple

from lab.cmmn.lifecycle import (
    ACTIVE,
    AS_BEFORE,
    AVAILABLE,
    COMPLETED,
    DISABLED,
    ENABLED,
    ENDED,
    LIFECYCLES,
    OPEN,
    SETTLED,
    SUSPENDED,
    TERMINATED,
)
from lab.cmmn.model import Item, Rule
from lab.cmmn.state import EMPTY_SLOT, Frozen, Instance, Scope, Slot
from lab.cmmn.wiring import Watch, Wiring
from lab.errors import ModelError
from lab.paradigm import Ask, Condition

MAX_CREATIONS = 1_000
"""How many instances of one item a single command may create."""


class Change(NamedTuple):
    item: Item
    event: str
    source: str
    target: str


class Run:
    def __init__(self, wiring: Wiring, state: Frozen, ask: Ask) -> None:
        self.wiring = wiring
        self.top = Scope(*state)
        self.changes: list[Change] = []
        self.answers: dict[Condition, bool] = {}
        self._ask = ask
        self._created: Counter[int] = Counter()
        self._exits: deque[tuple[Scope, Watch]] = deque()
        self._entries: deque[tuple[Scope, Watch] | Instance] = deque()
        self._stages: dict[Instance, None] = {}

    @property
    def case(self) -> Slot:
        return self.top.slot(self.wiring.items[0])

    def holds(self, rule: Rule | None) -> bool:
        """Data does not change within a step, so nothing is asked twice."""
        if not isinstance(rule, Condition):
            return rule is not False
        if rule not in self.answers:
            self.answers[rule] = self._ask(rule)
        return self.answers[rule]

    def slots(self, stage: Instance) -> Iterator[Slot]:
        return map(stage.slot, self.wiring.children(stage.item) if stage.slots else ())

    def scopes(
        self, item: Item, source: Instance | None = None, *, every_copy: bool = True
    ) -> list[Scope]:
        """The started instances of the item's stage or, where there is none, the scope that would
        hold one. An event from `source` stays within the stage instances around it."""
        around = {instance.item: instance for instance in source.lineage()} if source else {}
        found, scopes = [], [self.top]
        for stage in (self.wiring.items[index] for index in item.path[:-1]):
            inner: list[Scope] = []
            for scope in scopes:
                if stage in around:
                    inner.append(around[stage])
                elif scope.slots and (started := scope.slot(stage).started(every_copy)):
                    inner += started
                else:
                    found.append(scope)
            scopes = inner
        return found + scopes

    def homes(self, item: Item) -> list[Slot]:
        """The item's slot in each started instance of its stage; of equal ones, in the oldest."""
        scopes = self.scopes(item, every_copy=False)
        return [scope.slot(item) for scope in scopes if holds_directly(scope, item)]

    # Transitions

    def move(self, instance: Instance, event: str, exit_rank: int | None = None) -> None:
        instance.separate()
        item, source = instance.item, instance.state
        edge = LIFECYCLES[item.family][event]
        assert source in edge.sources, f"{item} cannot {event} while {source}"
        instance.state = instance.before if edge.target == AS_BEFORE else edge.target
        instance.before = ""
        self.changes.append(Change(item, event, source, instance.state))
        self.announce(item.index, event, instance, exit_rank)
        self.watch_completion(instance.home.scope)

    def announce(
        self, name: int | str, event: str, source: Instance | None = None, rank: int | None = None
    ) -> None:
        for watch, part in self.wiring.listeners.get((name, event), ()):
            if part.exit_criterion in (None, rank):
                for scope in self.scopes(watch.item, source):
                    over = isinstance(scope, Instance) and scope.state in ENDED
                    if part.index not in scope.heard and not over:
                        scope.heard |= {part.index}
                        self.consider(scope, watch)

    def create(self, slot: Slot, *, required: bool | None = None) -> Instance:
        item = slot.item
        self._created[item.index] += 1
        if self._created[item.index] > MAX_CREATIONS:
            raise ModelError(
                f"the case never settles: one command created {item} {MAX_CREATIONS:,} times",
                item.place,
                "something in the loop must wait: make a task blocking or started by hand",
            )
        instance = Instance(slot)
        instance.required = self.holds(item.required) if required is None else required
        slot.instances.append(instance)
        self.move(instance, "create")
        if item.family == "case":
            self._fill(instance)
        return instance

    def introduce(self, slot: Slot) -> None:
        """Creates an instance that then waits for its criteria."""
        self.create(slot)
        self.reconsider(slot)

    def succeed_to(self, ended: Instance) -> Instance:
        """A new instance that takes up where an ended one left off."""
        instance = self.create(ended.home, required=ended.required)
        instance.spare = ended.spare
        slots, heard = ended.contents()
        instance.legacy = (slots, heard) if slots else ()
        return instance

    def admit(self, instance: Instance) -> None:
        """An available instance's entry criterion holds."""
        if instance.item.family == "milestone":
            self.finish(instance, "occur")
        elif self.holds(instance.item.manual):
            self.enable(instance, "enable")
        else:
            self.activate(instance, "start")

    def enable(self, instance: Instance, event: str) -> None:
        self.move(instance, event)
        if not instance.required and not self.wiring.takes_requests(instance.item):
            instance.required = self.holds(instance.item.required)

    def activate(self, instance: Instance, event: str) -> None:
        self.move(instance, event)
        if instance.item.is_stage:
            self._fill(instance)
        elif not instance.item.blocking:
            self.finish(instance, "complete")

    def leave_spare(self, instance: Instance) -> None:
        """A step that repeats on request always has an available instance, so that the state
        after a request is the state before it."""
        slot, item = instance.home, instance.item
        if slot.may_repeat and self.wiring.takes_requests(item):
            spare = self.create(slot, required=instance.required)
            spare.spare = item.repetition is not True or not all(c.parts for c in item.entries)

    def finish(self, instance: Instance, event: str, exit_rank: int | None = None) -> None:
        """Ends an instance and what is in it, and repeats it if its rule says so."""
        self.move(instance, event, exit_rank)
        slot = instance.home
        if instance.state == COMPLETED and self.wiring.takes_requests(slot.item):
            for other in slot.instances:
                other.required = False
        instance.origin, instance.used = "", -1
        self.end_children(instance)
        if event != "exit" and self._repeats(instance):
            self.introduce(slot)

    def _repeats(self, ended: Instance) -> bool:
        slot, item = ended.home, ended.item
        if slot.closed or item.enters_on_events or slot.is_open or item.family == "milestone":
            return False
        if item.family == "listener" and ended.state != COMPLETED:
            return False
        if item.timer and item.timer.times != 1:
            slot.occurred += item.timer.times is not None
            return slot.occurred != item.timer.times
        return self.holds(item.repetition)

    def end_children(self, stage: Instance) -> None:
        for slot in self.slots(stage):
            is_work = slot.item.family in ("stage", "task")
            doomed: tuple[str, ...] = OPEN
            if stage.state == COMPLETED:
                doomed = (AVAILABLE, ENABLED, ACTIVE, SUSPENDED) if is_work else ()
            for instance in slot.each(*doomed):
                before = instance.before or instance.state
                self.finish(instance, "exit" if is_work else "parentTerminate")
                instance.before = before

    def _fill(self, stage: Instance) -> None:
        """Creates every child of a stage that has just started. None starts before all exist."""
        inside = self._heard_inside(stage.home)
        stage.home.scope.heard -= inside
        stage.heard |= inside
        if stage.legacy:
            stage.slots, stage.heard = list(stage.legacy[0]), stage.heard | stage.legacy[1]
            stage.legacy = ()
            self.revive(stage)
        else:
            stage.slots = [EMPTY_SLOT] * len(stage.item.children)
            for slot in self.slots(stage):
                if slot.item.planning is None:
                    self.introduce(slot)
        if stage.item.family == "case":
            self.reconsider(stage.home)
        self.watch_completion(stage)

    def revive(self, stage: Instance) -> None:
        """Brings back the children that ended only because their stage did."""
        for slot in self.slots(stage):
            last = slot.instances[-1] if slot.instances else None
            if last and last.state == TERMINATED and last.before:
                instance = self.succeed_to(last)
                if last.before != AVAILABLE:
                    self._entries.append(instance)
            self.reconsider(slot)

    def suspend(self, instance: Instance, event: str) -> None:
        self.move(instance, event)
        for slot in self.slots(instance):
            for inner in slot.each(AVAILABLE, ENABLED, DISABLED, ACTIVE):
                self.suspend_with_parent(inner)

    def suspend_with_parent(self, instance: Instance) -> None:
        before = instance.state
        self.suspend(instance, _or_else(instance, "parentSuspend", "suspend"))
        instance.before = before

    def resume(self, instance: Instance, event: str) -> None:
        self.move(instance, event)
        for slot in self.slots(instance):
            for inner in slot.each(SUSPENDED):
                if inner.before:
                    self.resume(inner, _or_else(inner, "parentResume", "resume"))
            self.reconsider(slot)
        self.reconsider(instance.home)

    # What follows from them

    def consider(self, scope: Scope, watch: Watch) -> None:
        if not watch.on_request:
            (self._exits if watch.is_exit else self._entries).append((scope, watch))

    def reconsider(self, slot: Slot) -> None:
        index = slot.item.index
        for watch in (*self.wiring.exits[index], *self.wiring.entries[index]):
            self.consider(slot.scope, watch)
        if not slot.item.entries and slot.item.family != "listener":
            self._entries.extend(slot.each(AVAILABLE))
        for part in sorted(self._heard_inside(slot)) if slot.item.children else ():
            self.consider(slot.scope, self.wiring.by_part[part])

    def _heard_inside(self, stage: Slot) -> set[int]:
        """The onParts heard on behalf of items in a stage that had not started."""
        index, by_part = stage.item.index, self.wiring.by_part
        return {part for part in stage.scope.heard if index in by_part[part].item.path[:-1]}

    def recheck(self, stale: Collection[Condition]) -> None:
        watches = filter(None, map(self.wiring.by_condition.get, stale))
        for watch in sorted(watches, key=lambda watch: (watch.item.index, watch.rank)):
            for scope in self.scopes(watch.item):
                self.consider(scope, watch)

    def watch_completion(self, scope: Scope) -> None:
        if isinstance(scope, Instance) and (scope.item.index or not self.wiring.activity):
            self._stages[scope] = None

    def settle(self, keep_open: Collection[int] = ()) -> None:
        """Exits come first, then entries, and a stage completes only when neither is left."""
        while True:
            if self._exits:
                self._judge_exit(*self._exits.popleft())
            elif self._entries:
                entry = self._entries.popleft()
                if not isinstance(entry, Instance):
                    self._judge_entry(*entry)
                elif entry.state == AVAILABLE and entry.home.scope.running:
                    self.admit(entry)
            elif stages := [s for s in self._stages if s.item.index not in keep_open]:
                stage = max(stages, key=lambda stage: len(stage.item.path))
                del self._stages[stage]
                if stage.state == ACTIVE and stage.running and self._is_done(stage):
                    self.finish(stage, "complete")
            else:
                return

    def is_waiting(self, scope: Scope, watch: Watch) -> bool:
        """Whether only its ifPart stands between a criterion and its effect."""
        if not (watch.needs <= scope.heard and scope.slots and scope.running):
            return False
        if not holds_directly(scope, watch.item):
            return self._stage_to_open(scope, watch) is not None
        slot = scope.slot(watch.item)
        if watch.is_exit:
            is_open = slot.find(ACTIVE) if watch.item.family == "case" else slot.is_open
            return not slot.closed and (bool(is_open) or slot.may_repeat)
        available = slot.find(AVAILABLE)
        if watch.criterion.parts:
            paused = watch.item.family == "milestone" and slot.find(SUSPENDED)
            return available is not None or (slot.may_repeat and not paused)
        return available is not None and not available.spare

    def _stage_to_open(self, scope: Scope, watch: Watch) -> Instance | None:
        """An entry criterion met from outside starts the stages around its item."""
        depth = len(scope.item.path) if isinstance(scope, Instance) else 0
        below = [self.wiring.items[index] for index in watch.item.path[depth:]]
        from_outside = any(part.items for part in watch.criterion.parts)
        if watch.is_exit or not from_outside or any(item.planning for item in below[1:]):
            return None
        return scope.slot(below[0]).find(AVAILABLE)

    def _judge_exit(self, scope: Scope, watch: Watch) -> None:
        if not (self.is_waiting(scope, watch) and self.holds(watch.criterion.condition)):
            return
        scope.heard -= watch.needs
        slot = scope.slot(watch.item)
        slot.closed = True
        for instance in slot.each(*OPEN):
            self.finish(instance, _or_else(instance, "exit", "terminate"), watch.rank)

    def _judge_entry(self, scope: Scope, watch: Watch) -> None:
        if not (self.is_waiting(scope, watch) and self.holds(watch.criterion.condition)):
            return
        if not holds_directly(scope, watch.item):
            if stage := self._stage_to_open(scope, watch):
                self.admit(stage)
            return
        scope.heard -= watch.needs
        slot = scope.slot(watch.item)
        instance = slot.find(AVAILABLE)
        if (instance and not instance.spare) or self.holds(watch.item.repetition):
            instance = instance or self.create(slot)
            self.leave_spare(instance)
            self.admit(instance)

    def unfinished(self, stage: Instance, *, by_hand: bool) -> Iterator[Slot]:
        """The children that keep a stage from completing."""
        strict = not (by_hand or stage.item.auto_complete)
        for slot in self.slots(stage):
            planning = slot.item.planning
            if strict and planning and planning.task is None and not slot.instances:
                yield slot
            for instance in slot.instances:
                owed = (strict or instance.required) and instance.state not in SETTLED
                if owed or instance.state == ACTIVE:
                    yield slot
                    break

    def _is_done(self, stage: Instance) -> bool:
        return next(self.unfinished(stage, by_hand=False), None) is None


def holds_directly(scope: Scope, item: Item) -> bool:
    if not isinstance(scope, Instance):
        return item.family == "case"
    return bool(scope.slots) and scope.item.path == item.path[:-1]


def _or_else(instance: Instance, event: str, otherwise: str) -> str:
    return event if event in LIFECYCLES[instance.item.family] else otherwise

"""What an activity adds to the standard: steps that are asked for, forced, failed and redone."""

from __future__ import annotations

from collections.abc import Iterator

from lab.cmmn.commands import plan
from lab.cmmn.lifecycle import (
    ACTIVE,
    AVAILABLE,
    COMPLETED,
    DISABLED,
    ENABLED,
    ENDED,
    FAILED,
    SETTLED,
    SUSPENDED,
    TERMINATED,
)
from lab.cmmn.model import Item
from lab.cmmn.run import Change, Run
from lab.cmmn.state import Instance, Scope, Slot
from lab.cmmn.waiting import Waiting
from lab.cmmn.wiring import Watch
from lab.paradigm import Refusal


def request(run: Run, step: Item) -> Refusal | None:
    """Starts the step if the model allows it. After a refusal the run is to be thrown away."""
    unopened = [run.wiring.items[index] for index in step.path[1:]]
    while True:
        for slot in run.homes(step):
            if slot.scope.running and (way := way_in(run, slot)):
                _start(run, slot, *way)
                return None
        refusal = None
        for item in unopened:
            if item.planning and any(s.scope.running and not s.instances for s in run.homes(item)):
                if (refusal := plan(run, item)) is None:
                    break
            elif item.is_stage and (stage := _first(run, item, ENABLED)):
                run.activate(stage, "manualStart")
                unopened.remove(item)
                break
        else:
            return refusal or Waiting(run).not_started(step)
        run.settle(keep_open=step.path)


def way_in(run: Run, slot: Slot) -> tuple[Instance, Watch | None] | None:
    """The instance that a request would take, and the criterion that lets it."""
    if ready := _unrequested(slot):
        return ready, None
    if available := slot.find(AVAILABLE):
        for watch in _armed(run, slot):
            if run.holds(watch.criterion.condition):
                allowed = not available.spare or run.holds(slot.item.repetition)
                return (available, watch) if allowed else None
    return None


def force(run: Run, step: Item) -> None:
    slot = _reach(run, step).slot(step)
    if disabled := None if _unrequested(slot) else slot.find(DISABLED):
        run.move(disabled, "reenable")
    if ready := _unrequested(slot):
        _start(run, slot, ready, None)
    elif available := slot.find(AVAILABLE):
        _start(run, slot, available, next(_armed(run, slot), None))
    else:
        # An exit criterion that came true after the item had ended must not stop this instance.
        slot.closed = slot.closed or (bool(step.exits) and not slot.is_open)
        extra = run.create(slot, required=False)
        _start(run, slot, extra, None)
        extra.origin = extra.origin and TERMINATED  # if it fails, it is not there to ask for


def succeed(run: Run, step: Item) -> None:
    if instance := _requested(run, step):
        run.finish(instance, "complete")


def fault(run: Run, step: Item) -> None:
    """Records a failure, and tells the sentries, without moving any instance."""
    run.changes.append(Change(step, "fault", ACTIVE, FAILED))
    slots = run.homes(step)
    run.announce(step.index, "fault", next((i for s in slots for i in s.instances), None))


def withdraw(run: Run, step: Item) -> None:
    """Takes back a failed request after other things have happened, which stay as they are."""
    instance = _requested(run, step)
    if instance is None:
        return
    instance.separate()
    fault(run, step)
    slot = instance.home
    _rearm(run, slot, instance.used)
    instance.state, instance.origin, instance.used = instance.origin, "", -1
    if instance.state == AVAILABLE:
        for spare in [i for i in slot.instances if i.state == AVAILABLE and i is not instance]:
            slot.instances.remove(spare)
    run.reconsider(slot)


def rework(run: Run, item: Item) -> None:
    """Gives a step or a stage a new instance, and so too each stage around it that has ended."""
    scope: Scope = run.top
    for stage in (run.wiring.items[index] for index in item.path[:-1] or item.path):
        slot = scope.slot(stage)
        if not slot.find(ACTIVE) and slot.instances and slot.instances[-1].state in ENDED:
            slot.closed = False
            _open(run, slot)
            run.settle(keep_open=item.path)
        if (active := slot.find(ACTIVE)) is None:
            return
        scope = active
    if item.family in ("stage", "task"):
        _renew(run, scope.slot(item))


def obstacles(run: Run, stage: Instance) -> Iterator[Slot]:
    """What keeps the case from being completed by hand, looking through stages that are open."""
    for slot in run.unfinished(stage, by_hand=True):
        for instance in slot.instances:
            if instance.state == ACTIVE and slot.item.is_stage:
                yield from obstacles(run, instance)
            elif instance.state == ACTIVE or (instance.required and instance.state not in SETTLED):
                yield slot
                break


def release(run: Run) -> None:
    """Completes the case. No sentry is judged any more."""
    case = run.case.instances[0] if run.case.instances else run.create(run.case)
    if case.state == SUSPENDED:
        run.resume(case, "reactivate")
    elif case.state == TERMINATED:
        run.move(case, "reactivate")
    if case.state != COMPLETED:
        _wind_up(run, case)


def _wind_up(run: Run, stage: Instance) -> None:
    for slot in run.slots(stage):
        for inner in slot.each(ACTIVE) if slot.item.is_stage else ():
            if not any(obstacles(run, inner)):
                _wind_up(run, inner)
    run.move(stage, "complete")
    run.end_children(stage)


def _first(run: Run, item: Item, state: str) -> Instance | None:
    found = (slot.find(state) for slot in run.homes(item) if slot.scope.running)
    return next(filter(None, found), None)


def _unrequested(slot: Slot) -> Instance | None:
    started = (i for i in slot.instances if i.state == ACTIVE and not i.origin)
    return next(started, None) or slot.find(ENABLED)


def _requested(run: Run, step: Item) -> Instance | None:
    instances = (instance for slot in run.homes(step) for instance in slot.instances)
    return next((i for i in instances if i.state == ACTIVE and i.origin), None)


def _armed(run: Run, slot: Slot) -> Iterator[Watch]:
    """The step's request sentries whose other onParts have all happened."""
    watches = run.wiring.entries[slot.item.index]
    return (watch for watch in watches if watch.on_request and watch.needs <= slot.scope.heard)


def _start(run: Run, slot: Slot, instance: Instance, watch: Watch | None) -> None:
    instance.separate()
    instance.origin = instance.state
    if watch and watch.needs:
        slot.scope.heard -= watch.needs
        slot.used = instance.used = watch.rank
    run.announce(slot.item.name, "update")
    if instance.state == AVAILABLE:
        run.leave_spare(instance)
        run.admit(instance)
    if instance.state == ENABLED:
        run.activate(instance, "manualStart")


def _rearm(run: Run, slot: Slot, rank: int) -> None:
    if rank >= 0:
        slot.scope.heard |= run.wiring.entries[slot.item.index][rank].needs


def _renew(run: Run, slot: Slot) -> None:
    """Lets an item run once more. A step's preconditions still apply."""
    if not slot.instances:
        return
    slot.closed = False
    _rearm(run, slot, slot.used)
    if disabled := slot.find(DISABLED):
        run.enable(disabled, "reenable")
    elif waiting := slot.find(AVAILABLE):
        waiting.spare, waiting.required = False, waiting.required or run.holds(slot.item.required)
    elif not (_unrequested(slot) if slot.item.family == "task" else slot.is_open):
        instance = run.create(slot)
        if not run.wiring.takes_requests(slot.item):
            run.admit(instance)
    run.reconsider(slot)


def _reach(run: Run, step: Item) -> Scope:
    """An active instance of the step's stage, started by force where there is none."""
    while True:
        scope: Scope = run.top
        for index in step.path[:-1]:
            slot = scope.slot(run.wiring.items[index])
            if (active := slot.find(ACTIVE)) is None:
                break
            scope = active
        else:
            return scope
        _open(run, slot)
        # Settling may end a stage on the way, but only once: its exit criteria are then spent.
        run.settle(keep_open=step.path)


def _open(run: Run, slot: Slot) -> None:
    last = slot.instances[-1] if slot.instances else None
    if slot.item.family == "case":
        if last is None:
            run.create(slot)
        else:
            run.resume(last, "reactivate")
            run.revive(last)
        return
    stage = slot.find(ENABLED) or slot.find(AVAILABLE, DISABLED)
    stage = stage or (run.succeed_to(last) if last else run.create(slot, required=False))
    if stage.state == DISABLED:
        run.move(stage, "reenable")
    if stage.state == AVAILABLE:
        run.admit(stage)
    if stage.state == ENABLED:
        run.activate(stage, "manualStart")
    run.reconsider(slot)

"""The commands that the standard gives to people, each checked against the lifecycle."""

from __future__ import annotations

from lab.cmmn.lifecycle import ACTIVE, AVAILABLE, ENABLED, FAILED, LIFECYCLES, SUSPENDED
from lab.cmmn.model import Item
from lab.cmmn.run import Run
from lab.cmmn.state import Instance, Slot
from lab.cmmn.waiting import Waiting, state_of
from lab.paradigm import Refusal

VERBS = (
    *("create", "manualStart", "disable", "reenable", "complete", "terminate", "suspend"),
    *("resume", "fault", "reactivate", "occur", "close", "plan"),
)


def perform(run: Run, verb: str, item: Item) -> Refusal | None:
    """Applies a verb to the oldest instance that can take it. The caller settles the run."""
    if verb == "create":
        return _create(run, item)
    if verb == "plan":
        return plan(run, item)
    edge = LIFECYCLES[item.family].get(verb)
    if edge is None or (verb == "occur" and item.family == "milestone"):
        return Refusal("order", f"`{verb}` is not a command for {item}")
    instances = [
        instance
        for slot in run.homes(item)
        if slot.scope.running or verb == "reactivate"
        for instance in slot.instances
        if instance.state in edge.sources and not instance.before
    ]
    if not instances:
        return _not_ready(run, verb, item, edge.sources)
    if verb == "complete" and item.is_stage:
        ready = [i for i in instances if not any(run.unfinished(i, by_hand=True))]
        if not ready:
            return Waiting(run).held_open(list(run.unfinished(instances[0], by_hand=True)))
        instances = ready
    _apply(run, verb, instances[0])
    return None


def plan(run: Run, item: Item) -> Refusal | None:
    """Adds a discretionary item, with the rest of its plan fragment, to its stage."""
    planning = item.planning
    if planning is None:
        return Refusal("order", f"{item} is not discretionary")
    slots = [slot for slot in run.homes(item) if slot.scope.running]
    if not slots:
        return Waiting(run).not_started(item)
    slots = [slot for slot in slots if not slot.instances]
    if not slots:
        return Refusal("order", f"{item} has already been planned")
    if planning.task is not None:
        task = run.wiring.items[planning.task]
        slots = [slot for slot in slots if slot.scope.slot(task).find(ACTIVE)]
        if not slots:
            message = f"{item} can be planned only while {task} is active"
            return Refusal("order", message, awaited=frozenset({task.name}))
    for rule in planning.rules:
        if not run.holds(rule):
            return Refusal("condition", f"the applicability rule of {item} is false", (rule,))
    stage = slots[0].scope
    assert isinstance(stage, Instance)
    for slot in run.slots(stage):
        other = slot.item.planning
        if other and (other.group, other.task) == (planning.group, planning.task):
            run.introduce(slot)
    return None


def _create(run: Run, item: Item) -> Refusal | None:
    if item.family != "case":
        return Refusal("order", f"{item} is created by its stage, not by a command")
    if run.case.instances:
        return Refusal("order", "the case has already been created")
    run.create(run.case)
    return None


def _apply(run: Run, verb: str, instance: Instance) -> None:
    if verb == "manualStart":
        run.activate(instance, verb)
    elif verb == "reenable":
        run.enable(instance, verb)
    elif verb in ("complete", "terminate", "occur", "close"):
        run.finish(instance, verb)
    elif verb == "suspend":
        run.suspend(instance, verb)
    elif verb in ("resume", "reactivate"):
        _resume(run, verb, instance)
    else:
        run.move(instance, verb)


def _resume(run: Run, verb: str, instance: Instance) -> None:
    slot: Slot = instance.home
    slot.closed = slot.closed and slot.item.family != "case"
    if slot.scope.running:
        was_over = instance.state not in (SUSPENDED, FAILED)
        run.resume(instance, verb)
        if slot.item.is_stage and not was_over:
            run.watch_completion(instance)
    else:
        run.move(instance, verb)
        run.suspend_with_parent(instance)


def _not_ready(run: Run, verb: str, item: Item, sources: tuple[str, ...]) -> Refusal:
    slots = [slot for slot in run.homes(item) if slot.scope.running and slot.instances]
    if not slots or (ENABLED in sources and slots[0].find(AVAILABLE)):
        return Waiting(run).not_started(item)
    wanted = " or ".join(sources)
    return Refusal("order", f"{item} is {state_of(slots[0])}, and `{verb}` needs it {wanted}")

"""A case model as the paradigm of an activity."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lab.cmmn import steps
from lab.cmmn.commands import perform
from lab.cmmn.elements import elements_of
from lab.cmmn.lifecycle import ACTIVE, ENDED, SUSPENDED
from lab.cmmn.model import CaseModel, Item
from lab.cmmn.reach import unreachable
from lab.cmmn.run import Run
from lab.cmmn.state import INITIAL, Frozen, Slot
from lab.cmmn.timers import Timer
from lab.cmmn.waiting import Prerequisites, Waiting, state_of
from lab.cmmn.wiring import Wiring
from lab.errors import ModelError
from lab.paradigm import Ask, Command, Condition, ModelElement, Move, Refusal, Transition

_WHOLE_CASE = {
    "begin": "create",
    "suspend": "suspend",
    "resume": "reactivate",
    "terminate": "terminate",
}
_FOR_STEPS = ("request", "force", "succeed", "fail")
_FOR_ITEMS = ("manualStart", "complete", "disable", "reenable", "plan", "occur", "rework")
_NEWS = ("succeed", "fail", "occur")


class _Undo(NamedTuple):
    """The case before the last request, kept until anything else moves, in case that step fails."""

    step: str
    tree: Frozen
    stale: frozenset[Condition] = frozenset()


class State(NamedTuple):
    tree: Frozen = INITIAL
    undo: _Undo | None = None
    held: tuple[Command, ...] = ()
    """Results and events that came while the case was suspended."""
    unanswered: frozenset[str] = frozenset()
    """Non-blocking steps that completed when asked for, and may yet turn out to have failed."""


class ActivityCase:
    """Implements `lab.paradigm.Paradigm`."""

    def __init__(self, model: CaseModel) -> None:
        self.model = model
        self.initial = State()
        self.elements: Mapping[str, ModelElement] = elements_of(model)
        self.conditions: Sequence[Condition] = model.conditions
        self.items: Mapping[str, Item] = {item.name: item for item in model.items}
        self.timers: Mapping[str, Timer] = {i.name: i.timer for i in model.items if i.timer}
        self._steps = [item for item in model.items if item.family == "task"]
        self._wiring = Wiring(model, activity=True)
        self._check()

    def step(self, state: State, command: Command, ask: Ask) -> Move:
        verb, target = command.verb, command.target
        if refusal := self._unknown(verb, target):
            return Move(state, (), refusal)
        run = Run(self._wiring, state.tree, ask)
        suspended = run.case.find(SUSPENDED) is not None
        if suspended and verb in _NEWS:
            return Move(state._replace(held=(*state.held, command)))
        if suspended and verb in ("force", "rework"):
            return self._in_turn(state, (Command("resume"), command), ask)
        if verb == "fail":
            run = self._fail(run, state, self.items[target], ask)
        elif refusal := self._perform(run, command):
            return Move(state, (), refusal)
        if verb != "release":
            # A stage must not complete over an instance that was just put back into it.
            run.settle(self.items[target].path if verb in ("rework", "fail") and target else ())
        transitions = tuple(Transition(item.name, *rest) for item, *rest in run.changes)
        after = self._after(state, command, run)
        if verb == "resume" and state.held:
            move = self._in_turn(after, state.held, ask)
            return move._replace(transitions=transitions + move.transitions)
        return Move(after, transitions)

    def askable(self, state: State) -> Sequence[str]:
        run = Run(self._wiring, state.tree, _hope)
        return [step.name for step in self._steps if self._is_askable(run, state, step)]

    def states(self, state: State) -> Mapping[str, str]:
        """An element that has no instance yet is left out."""
        run = Run(self._wiring, state.tree, _hope)
        found: dict[str, str] = {}
        slots: list[Slot] = [run.case]
        for slot in slots:
            if slot.instances:
                found[slot.item.name] = state_of(slot)
            for instance in tuple(slot.instances):  # one of a stage's equal copies will do
                slots += run.slots(instance)
        return found

    def prerequisites(self, state: State, name: str) -> Prerequisites:
        return Waiting(Run(self._wiring, state.tree, _hope)).prerequisites(self.items[name])

    def unreachable(self) -> Mapping[str, str]:
        """The elements that can never start, each with the cause."""
        return unreachable(self.model)

    def _perform(self, run: Run, command: Command) -> Refusal | None:
        verb, item = command.verb, self.items.get(command.target, self.model.root)
        if verb == "request":
            return steps.request(run, item)
        if verb == "submit":
            return _submit(run)
        if verb == "recheck":
            run.recheck(command.stale)
        elif verb == "force":
            steps.force(run, item)
        elif verb == "succeed":
            steps.succeed(run, item)
        elif verb == "release":
            steps.release(run)
        elif verb == "rework":
            steps.rework(run, item)
        elif verb in _WHOLE_CASE:
            return _control(run, verb)
        elif item.family == "case":
            return Refusal("order", "the case completes only when its owner releases it")
        else:
            return perform(run, verb, item)
        return None

    def _fail(self, run: Run, state: State, step: Item, ask: Ask) -> Run:
        if state.undo and state.undo.step == step.name:
            run = Run(self._wiring, state.undo.tree, ask)
            run.recheck(state.undo.stale)
            steps.fault(run, step)
        elif step.name in state.unanswered:
            steps.fault(run, step)
            steps.rework(run, step)
        else:
            steps.withdraw(run, step)
        return run

    def _after(self, state: State, command: Command, run: Run) -> State:
        tree, unanswered = run.top.contents(), state.unanswered
        if command.verb in ("succeed", "fail"):
            unanswered -= {command.target}
        elif command.verb in _FOR_STEPS and not self.items[command.target].blocking:
            unanswered |= {command.target}
        held = state.held if run.case.find(SUSPENDED) else ()
        return State(tree, self._undo(state, command, tree), held, unanswered)

    def _undo(self, state: State, command: Command, tree: Frozen) -> _Undo | None:
        if command.verb in ("request", "force"):
            return _Undo(command.target, state.tree)
        undo = state.undo
        answered = command.verb in ("succeed", "fail") and undo and undo.step == command.target
        if undo is None or answered or tree != state.tree:
            return None
        # What was waiting before the request, and is not now, would miss this change of data.
        missed = self._waiting(undo.tree, command.stale) - self._waiting(tree, command.stale)
        return undo._replace(stale=undo.stale | missed)

    def _waiting(self, tree: Frozen, conditions: frozenset[Condition]) -> frozenset[Condition]:
        run = Run(self._wiring, tree, _hope)
        return frozenset(
            condition
            for condition in conditions
            if (watch := self._wiring.by_condition.get(condition))
            and any(run.is_waiting(scope, watch) for scope in run.scopes(watch.item))
        )

    def _in_turn(self, state: State, commands: Sequence[Command], ask: Ask) -> Move:
        transitions: tuple[Transition, ...] = ()
        for command in commands:
            move = self.step(state, command, ask)
            assert isinstance(move.state, State)
            state, transitions = move.state, transitions + move.transitions
        return Move(state, transitions)

    def _is_askable(self, run: Run, state: State, step: Item) -> bool:
        slots = [slot for slot in run.homes(step) if slot.scope.running]
        if any(steps.way_in(run, slot) for slot in slots):
            return True
        if len(step.path) == 2 and not step.planning:
            return False
        try:
            return steps.request(Run(self._wiring, state.tree, _hope), step) is None
        except ModelError:  # a loop that only real answers would end
            return True

    def _unknown(self, verb: str, target: str) -> Refusal | None:
        item = self.items.get(target)
        if verb in _FOR_STEPS and (item is None or item.family != "task"):
            return Refusal("unknown", f"the model has no step `{target}`")
        if verb == "occur" and (item is None or item.family != "listener"):
            return Refusal("unknown", f"the model has no listener `{target}`")
        if verb in _FOR_ITEMS and item is None and (target or verb != "rework"):
            return Refusal("unknown", f"the model has no item `{target}`")
        if verb not in (*_FOR_STEPS, *_FOR_ITEMS, *_WHOLE_CASE, "recheck", "submit", "release"):
            return Refusal("unknown", f"a case has no command `{verb}`")
        return None

    def _check(self) -> None:
        names = {step.name for step in self._steps}
        for item in self.model.items:
            if item.tag == "decisionTask" and item.decision is None:
                help = "give it a `decisionRef`"
                raise ModelError(f"{item} does not name its decision", item.place, help)
            criteria = (*item.entries, *item.exits)
            events = [(p.source, p.event) for c in criteria for p in c.parts if not p.items]
            if item.timer and (trigger := item.timer.trigger) and trigger.is_file_item:
                events.append((trigger.source, trigger.event))
            for source, event in events:
                if event != "update" or source not in names:
                    raise ModelError(
                        f"{item} waits for `{event}` of the case file item `{source}`, "
                        "which never happens in an activity",
                        item.place,
                        "a request updates the item that is named like its step; "
                        "to wait for data, use an ifPart or an event listener",
                    )


def _hope(condition: Condition) -> bool:
    """The answer that stands least in a step's way."""
    return condition.role != "exit"


def _submit(run: Run) -> Refusal | None:
    case = run.case.find(ACTIVE)
    if case is None:
        return Waiting(run).not_started(run.case.item)
    obstacles = list(steps.obstacles(run, case))
    return Waiting(run).held_open(obstacles) if obstacles else None


def _control(run: Run, verb: str) -> Refusal | None:
    root = run.case.item
    if verb == "resume" and run.case.find(*ENDED):
        return Waiting(run).not_started(root)
    if verb == "terminate" and run.case.find(SUSPENDED):
        perform(run, "reactivate", root)
    return perform(run, _WHOLE_CASE[verb], root)
